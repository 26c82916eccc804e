//! The Rust numbers that have a predefined type.

use crate::Predefined;

/// A Rust type laid out as a predefined type.
///
/// # Safety
/// The type has the size of `PREDEFINED` and no padding, and every bit pattern is a value.
pub unsafe trait Primitive: Copy + Send + Sync + 'static {
    /// The predefined type with the same representation.
    const PREDEFINED: Predefined;
}

macro_rules! primitives {
    ($($rust:ty => $predefined:ident),*) => {$(
        // SAFETY: a plain number, whose size the assertion below checks.
        unsafe impl Primitive for $rust {
            const PREDEFINED: Predefined = Predefined::$predefined;
        }
        const _: () = assert!(size_of::<$rust>() == Predefined::$predefined.size());
    )*};
}

primitives! {
    i8 => Int8, u8 => Uint8, i16 => Int16, u16 => Uint16, i32 => Int32, u32 => Uint32,
    i64 => Int64, u64 => Uint64, i128 => Integer16, isize => Aint, usize => Uint64,
    half::f16 => Float16, half::bf16 => Bfloat16, f32 => Float, f64 => Double
}
