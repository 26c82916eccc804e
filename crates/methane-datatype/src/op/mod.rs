//! Reduction operations, and how they apply to buffers of any layout.

mod kernel;
mod number;
mod wide;

use std::fmt;
use std::sync::Arc;

use crate::buffer::Piece;
use crate::{Buffer, BufferMut, Datatype, Error, Result, Scratch};
use kernel::Kernel;

/// Shorter runs are quicker to pack, combine and unpack than to combine one by one.
const LONG_RUN: usize = 256;

macro_rules! operations {
    ($($variant:ident $constant:ident),*) => {
        /// An operation that MPI names.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum PredefinedOp {
            $(#[doc = concat!("`MPI_", stringify!($constant), "`")] $variant,)*
        }

        impl PredefinedOp {
            /// Every predefined operation; `ALL[op as usize]` is `op`.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in the standard, such as `MPI_SUM`.
            pub const fn name(self) -> &'static str {
                [$(concat!("MPI_", stringify!($constant))),*][self as usize]
            }
        }

        impl Op {
            $(
                #[doc = concat!("`MPI_", stringify!($constant), "`")]
                pub const $constant: Self = Self(Function::Predefined(PredefinedOp::$variant));
            )*
        }

        static PREDEFINED: [Op; PredefinedOp::ALL.len()] = [$(Op::$constant),*];
    };
}

operations! {
    Max MAX, Min MIN, Sum SUM, Prod PROD, Land LAND, Band BAND, Lor LOR, Bor BOR, Lxor LXOR,
    Bxor BXOR, Minloc MINLOC, Maxloc MAXLOC, Replace REPLACE, NoOp NO_OP
}

/// An associative operation on elements.
#[derive(Clone)]
pub struct Op(Function);

#[derive(Clone)]
enum Function {
    Predefined(PredefinedOp),
    User(Arc<User>),
}

type UserFunction = dyn Fn(Buffer<'_>, BufferMut<'_>) + Send + Sync;

struct User {
    commutative: bool,
    function: Box<UserFunction>,
}

impl Op {
    /// A predefined operation.
    #[inline]
    pub const fn of(op: PredefinedOp) -> &'static Self {
        &PREDEFINED[op as usize]
    }

    /// An operation whose `function(input, inout)` sets each `inout` to `input op inout`. No other
    /// thread uses `inout` during the call.
    pub fn user(
        commutative: bool,
        function: impl Fn(Buffer<'_>, BufferMut<'_>) + Send + Sync + 'static,
    ) -> Self {
        Self(Function::User(Arc::new(User {
            commutative,
            function: Box::new(function),
        })))
    }

    /// Which predefined operation this is, if it is one.
    #[inline]
    pub fn predefined(&self) -> Option<PredefinedOp> {
        match self.0 {
            Function::Predefined(op) => Some(op),
            Function::User(_) => None,
        }
    }

    /// Whether applying it runs the user's code.
    #[inline]
    pub fn is_user(&self) -> bool {
        self.predefined().is_none()
    }

    /// Whether the operands may be taken in any order.
    #[inline]
    pub fn is_commutative(&self) -> bool {
        match &self.0 {
            Function::Predefined(op) => !matches!(op, PredefinedOp::Replace | PredefinedOp::NoOp),
            Function::User(user) => user.commutative,
        }
    }

    /// Checks that the operation is defined on `datatype`. A predefined one applies to a derived
    /// type that is made of one predefined type.
    #[inline(always)]
    pub fn check(&self, datatype: &Datatype) -> Result<()> {
        match (self.predefined(), datatype.basic()) {
            (None | Some(PredefinedOp::Replace | PredefinedOp::NoOp), _) => Ok(()),
            (Some(op), Some(basic)) if Kernel::find(op, basic).is_some() => Ok(()),
            (Some(op), Some(basic)) => Err(Error::UndefinedOp(op, basic)),
            (Some(_), None) if datatype.size() == 0 => Ok(()),
            (Some(op), None) => Err(Error::MixedOperands(op)),
        }
    }

    /// Sets `inout` to `input op inout`.
    ///
    /// # Safety
    /// As for [`combine`](Self::combine).
    #[inline(always)]
    pub unsafe fn reduce(&self, input: Buffer<'_>, inout: BufferMut<'_>) {
        // SAFETY: the caller's promise.
        unsafe { self.combine(input, inout.as_buffer(), inout) };
    }

    /// Sets `out` to `left op right`. `out` is either operand, or overlaps neither.
    ///
    /// A predefined operation takes its type from `out` and the operands in packed form, so their
    /// layouts may differ; it stops with the shortest buffer, and does nothing where
    /// [`check`](Self::check) fails. A user's operation needs one count and datatype in all three.
    ///
    /// # Safety
    /// No other thread is using `out`, and no reference to it is live.
    #[inline(always)]
    pub unsafe fn combine(&self, left: Buffer<'_>, right: Buffer<'_>, out: BufferMut<'_>) {
        // SAFETY: all three have at least so many packed bytes, and the caller vouches for `out`.
        unsafe {
            if let Some(kernel) = self.kernel(out.datatype())
                && let (Some(left_start), Some(right_start), Some(start)) =
                    (left.contiguous(), right.contiguous(), out.contiguous())
            {
                let len = out.len().min(left.len()).min(right.len());
                return kernel.run(left_start, right_start, start, len);
            }
            std::hint::cold_path();
            self.combine_otherwise(left.anew(), right.anew(), out.anew());
        }
    }

    #[inline(always)]
    fn kernel(&self, datatype: &Datatype) -> Option<Kernel> {
        Kernel::find(self.predefined()?, datatype.basic()?)
    }

    /// The same, where there are holes or no kernel.
    #[inline(never)]
    unsafe fn combine_otherwise(&self, left: Buffer<'_>, right: Buffer<'_>, out: BufferMut<'_>) {
        let op = match &self.0 {
            Function::Predefined(op) => *op,
            // SAFETY: the caller's promise.
            Function::User(user) => return unsafe { user.combine(left, right, out) },
        };
        let Some(kernel) = self.kernel(out.datatype()) else {
            // SAFETY: the caller's promise.
            return unsafe { select(op, left, right, out) };
        };
        let len = out.len().min(left.len()).min(right.len());
        // SAFETY: all three have at least `len` packed bytes, and the caller vouches for `out`.
        unsafe {
            match (left.contiguous(), right.contiguous(), out.contiguous()) {
                (Some(left), None, None) if is_in_long_runs(right, out) => {
                    combine_in_runs(kernel, left, out, len);
                }
                _ => combine_scattered(kernel, [left, right], out, len),
            }
        }
    }
}

/// Applies the two operations that only pick an operand.
unsafe fn select(op: PredefinedOp, left: Buffer<'_>, right: Buffer<'_>, out: BufferMut<'_>) {
    // SAFETY: the contract of `Op::combine`.
    unsafe {
        match op {
            PredefinedOp::Replace => out.copy_from(left),
            PredefinedOp::NoOp if right.base() != out.base() => out.copy_from(right),
            _ => {}
        }
    }
}

/// Whether `out` is `right`, and has runs of whole elements that are worth a call each.
fn is_in_long_runs(right: Buffer<'_>, out: BufferMut<'_>) -> bool {
    let datatype = out.datatype();
    let is_dense = |basic| Datatype::of(basic).is_contiguous(2);
    right.base() == out.base()
        && std::ptr::eq(right.datatype(), datatype)
        && datatype.basic().is_some_and(is_dense)
        && datatype.size() >= LONG_RUN.saturating_mul(datatype.run_count())
}

/// Combines `len` packed bytes into `inout`, where they lie.
unsafe fn combine_in_runs(kernel: Kernel, input: *const u8, inout: BufferMut<'_>, len: usize) {
    let mut done = 0;
    for (at, run) in inout.datatype().runs(inout.count(), 0) {
        let (place, step) = (inout.base().wrapping_offset(at), run.min(len - done));
        // SAFETY: both have `len` packed bytes, and the run is part of `inout`.
        unsafe { kernel.run(input.add(done), place, place, step) };
        done += step;
    }
}

/// Combines `len` packed bytes piece by piece, packing whichever buffers have holes.
unsafe fn combine_scattered(
    kernel: Kernel,
    operands: [Buffer<'_>; 2],
    out: BufferMut<'_>,
    len: usize,
) {
    let mut pieces = [Piece::new(), Piece::new()];
    let pieces = pieces.each_mut().map(Piece::start);
    // A kernel skips a partial element, which would leave the end of its piece uninitialised.
    let size = out.datatype().basic().map_or(1, |basic| basic.size());
    let (len, stride) = (len - len % size, Piece::LEN - Piece::LEN % size);
    for offset in (0..len).step_by(stride) {
        let step = stride.min(len - offset);
        // SAFETY: every buffer has `len` packed bytes, and no step exceeds a piece.
        unsafe {
            let [left, right] = [0, 1].map(|side| match operands[side].contiguous() {
                Some(first) => first.add(offset),
                None => {
                    operands[side].pack_raw(offset, pieces[side], step);
                    pieces[side].cast_const()
                }
            });
            if let Some(first) = out.contiguous() {
                kernel.run(left, right, first.add(offset), step);
            } else {
                kernel.run(left, right, pieces[1], step);
                out.unpack_raw(offset, pieces[1], step);
            }
        }
    }
}

/// Both have the safety contract of [`Op::combine`].
impl User {
    unsafe fn combine(&self, left: Buffer<'_>, right: Buffer<'_>, out: BufferMut<'_>) {
        if out.count() == 0 {
            return;
        }
        if right.base() != out.base() {
            if left.base() == out.base() {
                // SAFETY: the caller's promise.
                return unsafe { self.combine_into_left(right, out) };
            }
            // SAFETY: the caller's promise.
            unsafe { out.copy_from(right) };
        }
        (self.function)(left, out);
    }

    /// The function overwrites its right operand, so this takes a copy. Swapping the operands of a
    /// commutative one would save it, but could give ranks different bits (a maximum of 0 and -0).
    unsafe fn combine_into_left(&self, right: Buffer<'_>, out: BufferMut<'_>) {
        let Ok(copy) = Scratch::new(out.count(), out.datatype()) else {
            // With no result to report it in, this is Rust's ordinary end on exhausted memory.
            std::alloc::handle_alloc_error(std::alloc::Layout::new::<Scratch>());
        };
        // SAFETY: nothing else has the copy.
        unsafe { copy.buffer().copy_from(right) };
        (self.function)(out.as_buffer(), copy.buffer());
        // SAFETY: the caller's promise.
        unsafe { out.copy_from(copy.buffer().as_buffer()) };
    }
}

impl fmt::Debug for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            self.predefined()
                .map_or("user operation", PredefinedOp::name),
        )
    }
}
