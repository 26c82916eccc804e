//! One loop over packed elements, and the table of its instances by operation and type.

use half::{bf16, f16};

use super::PredefinedOp as Op;
use super::number::{
    Band, Bor, Bxor, Complex, Land, Located, Lor, Lxor, Max, Maxloc, Min, Minloc, Operator, Prod,
    Sum,
};
use super::wide::{LongDouble, Quad};
use crate::predefined::{Form, Scalar};
use crate::{Category, Predefined};

/// A predefined operation on one representation.
#[derive(Clone, Copy)]
pub(super) struct Kernel(unsafe fn(*const u8, *const u8, *mut u8, usize));

static TABLE: [[Option<Kernel>; Op::ALL.len()]; Predefined::ALL.len()] = {
    let mut table = [[None; Op::ALL.len()]; Predefined::ALL.len()];
    let mut cell = 0;
    while cell < Predefined::ALL.len() * Op::ALL.len() {
        let (row, column) = (cell / Op::ALL.len(), cell % Op::ALL.len());
        table[row][column] = choose(Op::ALL[column], Predefined::ALL[row]);
        cell += 1;
    }
    table
};

impl Kernel {
    #[inline]
    pub(super) fn find(op: Op, basic: Predefined) -> Option<Self> {
        TABLE[basic as usize][op as usize]
    }

    /// Combines the whole elements in `len` bytes.
    ///
    /// # Safety
    /// All three are valid for `len` bytes. They need no alignment, and `out` may be an operand.
    #[inline]
    pub(super) unsafe fn run(self, left: *const u8, right: *const u8, out: *mut u8, len: usize) {
        // SAFETY: every kernel has this contract.
        unsafe { self.0(left, right, out, len) }
    }
}

/// The kernel of an operator for whichever of the listed representations `$scalar` is.
macro_rules! instance {
    ($operator:ty, $scalar:expr, $($pattern:pat => $run:ident $element:ty),*) => {
        match $scalar {
            $($pattern => Some(Kernel($run::<$element, $operator>)),)*
            _ => None,
        }
    };
}

/// Wrapping arithmetic and logic ignore the sign, so those kernels are shared.
macro_rules! integer {
    ($operator:ty, $scalar:expr) => {
        instance!($operator, $scalar, I8 | U8 => vector u8, I16 | U16 => vector u16,
            I32 | U32 => vector u32, I64 | U64 => vector u64, I128 => scalar i128)
    };
}

macro_rules! ordered {
    ($operator:ty, $scalar:expr) => {
        instance!($operator, $scalar, I8 => vector i8, U8 => vector u8, I16 => vector i16,
            U16 => vector u16, I32 => vector i32, U32 => vector u32, I64 => vector i64,
            U64 => vector u64, I128 => scalar i128)
    };
}

macro_rules! real {
    ($operator:ty, $scalar:expr) => {
        instance!($operator, $scalar, F16 => halves f16, Bf16 => vector bf16, F32 => vector f32,
            F64 => vector f64, F80 => scalar LongDouble, F128 => scalar Quad)
    };
}

macro_rules! located {
    ($operator:ty, $scalars:expr) => {
        instance!($operator, $scalars,
            (I16, I32) => scalar Located<i16, i32>, (I32, I32) => scalar Located<i32, i32>,
            (I64, I32) => scalar Located<i64, i32>, (F32, I32) => scalar Located<f32, i32>,
            (F64, I32) => scalar Located<f64, i32>, (F80, I32) => scalar Located<LongDouble, i32>,
            (F128, I32) => scalar Located<Quad, i32>, (F32, F32) => scalar Located<f32, f32>,
            (F64, F64) => scalar Located<f64, f64>)
    };
}

/// The pairs of MPI 5.0, 6.9.2, and as in MPICH, characters and logic on Fortran's integers.
const fn choose(op: Op, basic: Predefined) -> Option<Kernel> {
    use Category::{Byte, Integer, Logical, Real};
    use Form::{Both, One, Two};
    use Scalar::*;
    match (op, basic.category(), basic.form()) {
        (Op::Max, Integer, One(number)) => ordered!(Max, number),
        (Op::Min, Integer, One(number)) => ordered!(Min, number),
        (Op::Sum, Integer, One(number)) => integer!(Sum, number),
        (Op::Prod, Integer, One(number)) => integer!(Prod, number),
        (Op::Max, Real, One(number)) => real!(Max, number),
        (Op::Min, Real, One(number)) => real!(Min, number),
        (Op::Sum, Real, One(number)) | (Op::Sum, _, Two(number)) => real!(Sum, number),
        (Op::Prod, Real, One(number)) => real!(Prod, number),
        (Op::Prod, _, Two(part)) => instance!(Prod, part, F16 => scalar Complex<f16>,
            F32 => vector Complex<f32>, F64 => vector Complex<f64>,
            F80 => scalar Complex<LongDouble>, F128 => scalar Complex<Quad>),
        (Op::Land, Integer | Logical, One(number)) => integer!(Land, number),
        (Op::Lor, Integer | Logical, One(number)) => integer!(Lor, number),
        (Op::Lxor, Integer | Logical, One(number)) => integer!(Lxor, number),
        (Op::Band, Integer | Byte, _) => Some(Kernel(vector::<u8, Band>)),
        (Op::Bor, Integer | Byte, _) => Some(Kernel(vector::<u8, Bor>)),
        (Op::Bxor, Integer | Byte, _) => Some(Kernel(vector::<u8, Bxor>)),
        (_, _, Both(value, index)) => match (op, value.form(), index.form()) {
            (Op::Minloc, One(value), One(index)) => located!(Minloc, (value, index)),
            (Op::Maxloc, One(value), One(index)) => located!(Maxloc, (value, index)),
            _ => None,
        },
        _ => None,
    }
}

/// The bytes that the vector loop combines in a step.
const STEP: usize = 128;

/// The same, in what is left after those steps.
const SHORT_STEP: usize = 32;

/// From this many bytes, vectors of 512 bits are quicker than those of 256.
#[cfg(target_arch = "x86_64")]
const WIDE_FROM: usize = 512;

/// One element at a time. The safety contract of every loop here is [`Kernel::run`]'s.
#[inline(always)]
unsafe fn scalar<T, O: Operator<T>>(left: *const u8, right: *const u8, out: *mut u8, len: usize) {
    for index in 0..len / size_of::<T>() {
        // SAFETY: the element lies within `len` bytes, and any bytes make a `T`.
        unsafe {
            let left = left.cast::<T>().add(index).read_unaligned();
            let right = right.cast::<T>().add(index).read_unaligned();
            out.cast::<T>()
                .add(index)
                .write_unaligned(O::apply(left, right));
        }
    }
}

/// With the widest instructions that the processor has, unless there is too little to do.
unsafe fn vector<T, O: Operator<T>>(left: *const u8, right: *const u8, out: *mut u8, len: usize) {
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,f16c")]
    unsafe fn avx2<T, O: Operator<T>>(left: *const u8, right: *const u8, out: *mut u8, len: usize) {
        // SAFETY: the contract is the same.
        unsafe { steps::<T, O>(left, right, out, len) }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,f16c")]
    unsafe fn avx512<T, O: Operator<T>>(
        left: *const u8,
        right: *const u8,
        out: *mut u8,
        len: usize,
    ) {
        // SAFETY: the contract is the same.
        unsafe { steps::<T, O>(left, right, out, len) }
    }

    let whole = len - len % SHORT_STEP;
    // SAFETY: the two parts make up `len`, and the processor's features are checked.
    unsafe {
        scalar::<T, O>(
            left.wrapping_add(whole),
            right.wrapping_add(whole),
            out.wrapping_add(whole),
            len % SHORT_STEP,
        );
        if whole == 0 {
            return;
        }
        #[cfg(target_arch = "x86_64")]
        if whole >= WIDE_FROM && has_wide_vectors() {
            return avx512::<T, O>(left, right, out, whole);
        } else if has_vectors() {
            return avx2::<T, O>(left, right, out, whole);
        }
        steps::<T, O>(left, right, out, whole);
    }
}

/// Whole steps, and then whole short ones.
#[inline(always)]
unsafe fn steps<T, O: Operator<T>>(left: *const u8, right: *const u8, out: *mut u8, len: usize) {
    let at = len - len % STEP;
    // SAFETY: the two parts make up `len`.
    unsafe {
        steps_of::<T, O, STEP>(left, right, out, at);
        steps_of::<T, O, SHORT_STEP>(left.add(at), right.add(at), out.add(at), len % STEP);
    }
}

/// Steps of `N` bytes. The compiler will not vectorise a loop whose output may be its input, so each
/// step goes through a local array, which it then keeps in registers.
#[inline(always)]
unsafe fn steps_of<T, O: Operator<T>, const N: usize>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    len: usize,
) {
    const { assert!(N.is_multiple_of(size_of::<T>())) };
    for step in 0..len / N {
        let mut result = std::mem::MaybeUninit::<[u8; N]>::uninit();
        let result = result.as_mut_ptr().cast();
        // SAFETY: the step lies within `len` bytes, and `scalar` fills `result`.
        unsafe {
            scalar::<T, O>(left.add(step * N), right.add(step * N), result, N);
            out.add(step * N).copy_from_nonoverlapping(result, N);
        }
        // This keeps it from vectorising across the steps too, with gathers, which is far slower.
        std::hint::black_box(());
    }
}

/// As [`vector`], for binary16, whose conversions the compiler does not vectorise by itself.
/// Single precision is wide enough that rounding twice gives the correctly rounded result.
unsafe fn halves<T, O: Operator<T> + Operator<f32>>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    len: usize,
) {
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,f16c")]
    unsafe fn f16c<O: Operator<f32>>(left: *const u8, right: *const u8, out: *mut u8, len: usize) {
        use std::arch::x86_64::*;
        for at in (0..len).step_by(size_of::<__m128i>()) {
            // SAFETY: `len` is a whole number of steps, and a register holds eight floats.
            unsafe {
                let widened =
                    |from: *const u8| _mm256_cvtph_ps(_mm_loadu_si128(from.add(at).cast()));
                let (left, mut right) = (widened(left), widened(right));
                let result = (&raw mut right).cast();
                scalar::<f32, O>(
                    (&raw const left).cast(),
                    result,
                    result,
                    size_of::<__m256>(),
                );
                _mm_storeu_si128(
                    out.add(at).cast(),
                    _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(right),
                );
            }
        }
    }

    let whole = if has_vectors() {
        len - len % size_of::<[f16; 8]>()
    } else {
        0
    };
    // SAFETY: the two parts make up `len`, and the processor's features are checked.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if whole > 0 {
            f16c::<O>(left, right, out, whole);
        }
        scalar::<T, O>(
            left.wrapping_add(whole),
            right.wrapping_add(whole),
            out.wrapping_add(whole),
            len - whole,
        );
    }
}

/// Whether the processor has more than its architecture's baseline, which the kernels can use.
#[inline]
fn has_vectors() -> bool {
    cfg_select! {
        target_arch = "x86_64" => is_x86_feature_detected!("avx2") && is_x86_feature_detected!("f16c"),
        _ => false,
    }
}

/// The processors from before VBMI2 lower their clock for these, which costs the program more.
#[cfg(target_arch = "x86_64")]
fn has_wide_vectors() -> bool {
    is_x86_feature_detected!("avx512vbmi2")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
        && has_vectors()
}
