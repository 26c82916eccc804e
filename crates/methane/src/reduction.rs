//! The operations that reductions apply.
//!
//! The named ones use vector instructions. Any associative closure `Fn(T, T) -> T` serves too, and
//! gets its operands in rank order. A floating-point result has the same bits on every rank. A
//! lone operand is only copied, so a logical operation may then give a value other than 0 or 1.
//!
//! ```
//! use methane::reduction::{Commutative, Sum};
//!
//! methane::run(|world| {
//!     assert_eq!(world.allreduce_value(1, Sum)?, world.size());
//!     let widest = |a: [f64; 2], b: [f64; 2]| [a[0].min(b[0]), a[1].max(b[1])];
//!     assert_eq!(world.allreduce_value([0.0, 1.0], Commutative(widest))?, [0.0, 1.0]);
//!     Ok(())
//! })?;
//! # Ok::<(), methane::Error>(())
//! ```

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use methane_datatype::{Buffer, BufferMut, Op, PredefinedOp};
use methane_mpir::ensure;

use self::sealed::Operation;
use crate::data::zeroed;
use crate::{AnyBits, Data, Element, Result, Room, runtime};

/// An associative operation on `T`: one of this module's, or a closure.
///
/// A closure that panics ends the job, since the other ranks could never finish.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot reduce `{T}`",
    note = "a closure needs its types spelled out: `|a: {T}, b: {T}| ...`"
)]
pub trait Reduction<T> {
    #[doc(hidden)]
    fn into_op(self) -> Operation;
}

mod sealed {
    use super::{Cow, Op};

    /// No other crate can name it, and so none can supply an operation that unwinds.
    pub struct Operation(pub(super) Cow<'static, Op>);

    impl std::ops::Deref for Operation {
        type Target = Op;

        #[inline(always)]
        fn deref(&self) -> &Op {
            &self.0
        }
    }
}

/// A number, or an array of numbers, which is reduced element by element.
pub trait Number: AnyBits {}

/// An integer, or an array of integers.
pub trait Integer: Number {}

macro_rules! mark {
    ($marker:ident: $($number:ty),*) => {
        $(impl $marker for $number {})*
        impl<T: $marker, const N: usize> $marker for [T; N] {}
    };
}

mark!(Integer: i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, usize);
mark!(Number: i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, usize,
    half::f16, half::bf16, f32, f64);

macro_rules! named {
    ($($(#[$doc:meta])* $name:ident = $op:ident for $operand:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name;

        impl<T: $operand> Reduction<T> for $name {
            #[inline(always)]
            fn into_op(self) -> Operation {
                Operation(Cow::Borrowed(Op::of(PredefinedOp::$op)))
            }
        }
    )*};
}

named! {
    /// The sum. Integers wrap round.
    Sum = Sum for Number;
    /// The product. Integers wrap round.
    Product = Prod for Number;
    /// The least.
    Min = Min for Number;
    /// The greatest.
    Max = Max for Number;
    /// The bits that all operands have.
    BitAnd = Band for Integer;
    /// The bits that any operand has.
    BitOr = Bor for Integer;
    /// The bits that an odd number of operands have.
    BitXor = Bxor for Integer;
    /// Nonzero if no operand is zero, or else zero.
    LogicalAnd = Land for Integer;
    /// Nonzero if some operand is not zero, or else zero.
    LogicalOr = Lor for Integer;
    /// Nonzero if an odd number of operands are not zero, or else zero.
    LogicalXor = Lxor for Integer;
}

/// A value and where it was found, for [`Min`] and [`Max`]. Of equal values the lowest index wins,
/// as with `MPI_MINLOC` and `MPI_MAXLOC`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Element, AnyBits)]
#[repr(C)]
pub struct Located<T> {
    /// What is compared.
    pub value: T,
    /// Where it is: a rank, say.
    pub index: usize,
}

impl<T: AnyBits + PartialOrd> Reduction<Located<T>> for Min {
    fn into_op(self) -> Operation {
        of_closure(true, |a: Located<T>, b| {
            if (b.value, b.index) < (a.value, a.index) {
                b
            } else {
                a
            }
        })
    }
}

impl<T: AnyBits + PartialOrd> Reduction<Located<T>> for Max {
    fn into_op(self) -> Operation {
        of_closure(true, |a: Located<T>, b| {
            if (b.value, a.index) > (a.value, b.index) {
                b
            } else {
                a
            }
        })
    }
}

/// A closure whose operands may be taken in any order, which allows faster algorithms.
#[derive(Clone, Copy, Debug)]
pub struct Commutative<F>(pub F);

impl<T: AnyBits, F: Fn(T, T) -> T + Send + Sync + 'static> Reduction<T> for F {
    fn into_op(self) -> Operation {
        of_closure(false, self)
    }
}

impl<T: AnyBits, F: Fn(T, T) -> T + Send + Sync + 'static> Reduction<T> for Commutative<F> {
    fn into_op(self) -> Operation {
        of_closure(true, self.0)
    }
}

/// Sets each element of `result` to `data op result`, with no communication.
pub fn reduce_local<T: AnyBits>(
    data: &[T],
    mut result: &mut [T],
    op: impl Reduction<T>,
) -> Result<()> {
    let (given, needed) = (data.len(), result.len());
    ensure!(
        given == needed,
        Count,
        "{given} elements cannot be combined with {needed}"
    );
    let op = op.into_op();
    op.check(T::datatype())?;
    // SAFETY: the result is borrowed exclusively.
    unsafe { op.reduce(data.buffer()?, result.buffer_mut()?) };
    Ok(())
}

fn of_closure<T: AnyBits>(
    commutative: bool,
    closure: impl Fn(T, T) -> T + Send + Sync + 'static,
) -> Operation {
    let kept = Kept(Some(closure));
    let op = Op::user(commutative, move |left, right| {
        let apply = || kept.get().map(|closure| combine(closure, left, right));
        // The payload is kept, since to drop it might panic again.
        if let Err(_payload) = catch_unwind(AssertUnwindSafe(apply)) {
            runtime::abort(101, "the closure of a reduction panicked");
        }
    });
    Operation(Cow::Owned(op))
}

/// A closure that is dropped by whichever call ends its reduction.
struct Kept<F>(Option<F>);

impl<F> Kept<F> {
    fn get(&self) -> Option<&F> {
        self.0.as_ref()
    }
}

impl<F> Drop for Kept<F> {
    fn drop(&mut self) {
        runtime::contain(|| drop(self.0.take()));
    }
}

/// Sets `right` to `closure(left, right)`. Scratch space may be aligned less than a `T`, and may
/// lack the last one's padding, so no reference is ever made to an operand.
fn combine<T: AnyBits>(closure: &impl Fn(T, T) -> T, left: Buffer<'_>, right: BufferMut<'_>) {
    let size = T::datatype().size();
    let count = left.len().min(right.len()).checked_div(size).unwrap_or(0);
    let is_plain = T::datatype().is_contiguous(2);
    if let (Some(left), Some(right), true) = (left.contiguous(), right.contiguous(), is_plain) {
        for index in 0..count {
            // SAFETY: both hold `count` values with no padding, and any bits are a `T`.
            unsafe {
                let (a, b) = (left.cast::<T>().add(index), right.cast::<T>().add(index));
                b.write_unaligned(closure(a.read_unaligned(), b.read_unaligned()));
            }
        }
        return;
    }
    let [lefts, mut rights] = [left, right.as_buffer()].map(|operands| {
        let mut copy = vec![zeroed::<T>(); count];
        // SAFETY: nothing else has the copy.
        unsafe { row(&mut copy).copy_from(operands) };
        copy
    });
    for (a, b) in lefts.into_iter().zip(&mut rights) {
        *b = closure(a, *b);
    }
    // SAFETY: an operation has its right operand to itself.
    unsafe { right.copy_from(row(&mut rights).as_buffer()) };
}

fn row<T: AnyBits>(values: &mut [T]) -> BufferMut<'_> {
    // SAFETY: the slice is borrowed, and any bits are a `T`.
    unsafe { BufferMut::new(values.as_mut_ptr().cast(), values.len(), T::datatype()) }
}
