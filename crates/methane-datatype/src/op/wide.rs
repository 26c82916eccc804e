//! The floating-point types that stable Rust lacks: IEEE binary128 and C's `long double`.

use std::arch::asm;
use std::cmp::Ordering;
use std::ops::{Add, Mul, Sub};

/// IEEE binary128, Fortran's `REAL(16)`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Quad(u128);

/// The x87 extended format in the low 80 bits.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct LongDouble(u128);

#[cfg(not(target_arch = "x86_64"))]
pub(super) type LongDouble = Quad;

// The compiler's run-time library. These take and return vector registers, which no stable
// signature can say, so they are called from assembly.
unsafe extern "C" {
    fn __addtf3();
    fn __subtf3();
    fn __multf3();
}

macro_rules! arithmetic {
    ($($trait:ident $method:ident $routine:ident $x87:literal;)*) => {$(
        impl $trait for Quad {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                let routine: unsafe extern "C" fn() = $routine;
                // SAFETY: the routine follows the C convention for two binary128 operands, and a
                // vector register is 16 plain bytes.
                unsafe {
                    let [mut left, right] = std::mem::transmute::<[Self; 2], [Register; 2]>([self, other]);
                    #[cfg(target_arch = "x86_64")]
                    asm!("call {}", in(reg) routine, inout("xmm0") left, in("xmm1") right, clobber_abi("C"));
                    #[cfg(target_arch = "aarch64")]
                    asm!("blr {}", in(reg) routine, inout("v0") left, in("v1") right, clobber_abi("C"));
                    std::mem::transmute::<Register, Self>(left)
                }
            }
        }

        #[cfg(target_arch = "x86_64")]
        impl $trait for LongDouble {
            type Output = Self;

            #[inline(always)]
            fn $method(mut self, other: Self) -> Self {
                let (significand, exponent): (u64, u64);
                // The result is read in the two parts that it is stored in, since a wider read would stall.
                // SAFETY: both operands are 16 bytes, and the x87 stack is left empty.
                unsafe {
                    asm!(
                        "fld tbyte ptr [{left}]", "fld tbyte ptr [{right}]", $x87, "fstp tbyte ptr [{left}]",
                        "mov {significand}, [{left}]", "movzx {exponent}, word ptr [{left} + 8]",
                        significand = out(reg) significand, exponent = out(reg) exponent,
                        left = in(reg) &raw mut self, right = in(reg) &raw const other,
                        out("st(0)") _, out("st(1)") _, out("st(2)") _, out("st(3)") _,
                        out("st(4)") _, out("st(5)") _, out("st(6)") _, out("st(7)") _,
                        options(nostack),
                    );
                }
                Self(u128::from(exponent) << 64 | u128::from(significand))
            }
        }
    )*};
}

#[cfg(target_arch = "x86_64")]
type Register = std::arch::x86_64::__m128i;
#[cfg(target_arch = "aarch64")]
type Register = std::arch::aarch64::uint8x16_t;

arithmetic! {
    Add add __addtf3 "faddp st(1), st";
    Sub sub __subtf3 "fsubp st(1), st";
    Mul mul __multf3 "fmulp st(1), st";
}

/// Orders a format by its bits: a sign, then a magnitude that exceeds infinity's only in a NaN.
macro_rules! order {
    ($number:ty, sign: $sign:literal, infinity: $infinity:expr) => {
        impl PartialOrd for $number {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                let key = |bits: u128| {
                    let magnitude = (bits & ((1 << $sign) - 1)) as i128;
                    let negative = bits >> $sign & 1 == 1;
                    (magnitude <= $infinity).then_some(if negative {
                        -magnitude
                    } else {
                        magnitude
                    })
                };
                Some(key(self.0)?.cmp(&key(other.0)?))
            }
        }

        impl PartialEq for $number {
            fn eq(&self, other: &Self) -> bool {
                self.partial_cmp(other) == Some(Ordering::Equal)
            }
        }
    };
}

order!(Quad, sign: 127, infinity: 0x7fff << 112);
#[cfg(target_arch = "x86_64")]
order!(LongDouble, sign: 79, infinity: 0xffff << 63);
