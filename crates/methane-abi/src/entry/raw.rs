//! Arguments as they cross from a library into this crate: widened, so that one function serves
//! every ABI and both twins, and not yet checked.

use std::ffi::c_void;
use std::ptr;

/// Any integer or handle.
pub type Scalar = i64;

/// A C pointer to anything but integers or handles.
pub type Void = *mut c_void;

/// A callback that takes large counts.
#[repr(transparent)]
pub struct LargeFunction(Void);

/// What a call passes for a pointer that only its large-count twin has.
pub const ABSENT: Void = ptr::null_mut();

/// Stands for all the remaining parameters, in a function that has no use for them.
#[derive(Clone, Copy)]
pub struct Rest;

/// Any pointer.
#[derive(Clone, Copy)]
pub struct Pointer {
    pub(crate) address: Void,
    /// Whether the integers or handles behind it have 64 bits rather than 32.
    pub(crate) wide: bool,
}

impl Pointer {
    /// # Safety
    /// It points to more than `index` integers.
    #[inline(always)]
    pub(crate) unsafe fn load(self, index: usize) -> Scalar {
        // SAFETY: the caller's promise.
        unsafe {
            match self.wide {
                true => self.address.cast::<i64>().add(index).read_unaligned(),
                false => self
                    .address
                    .cast::<i32>()
                    .add(index)
                    .read_unaligned()
                    .into(),
            }
        }
    }

    /// # Safety
    /// It points to more than `index` writable integers.
    #[inline(always)]
    pub(crate) unsafe fn store(self, index: usize, value: Scalar) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.wide {
                true => self.address.cast::<i64>().add(index).write_unaligned(value),
                false => self
                    .address
                    .cast::<i32>()
                    .add(index)
                    .write_unaligned(value as i32),
            }
        }
    }

    /// Whether `store` would keep the value.
    #[inline(always)]
    pub(crate) fn fits(self, value: Scalar) -> bool {
        self.wide || i32::try_from(value).is_ok()
    }
}

impl<T> From<*mut T> for Pointer {
    #[inline(always)]
    fn from(address: *mut T) -> Self {
        Self {
            address: address.cast(),
            wide: size_of::<T>() == size_of::<i64>(),
        }
    }
}

impl From<LargeFunction> for Pointer {
    fn from(LargeFunction(address): LargeFunction) -> Self {
        Self {
            address,
            wide: true,
        }
    }
}

/// The handle that a pointer points to, or 0.
///
/// # Safety
/// The pointer is null or readable.
pub unsafe fn behind<T: Copy + Into<Scalar>>(handle: *mut T) -> Scalar {
    // SAFETY: the caller's promise.
    unsafe { handle.as_ref() }.map_or(0, |&handle| handle.into())
}

/// A buffer with its count and datatype.
#[derive(Clone, Copy)]
pub struct RawData {
    pub(crate) address: Void,
    pub(crate) count: Scalar,
    pub(crate) datatype: Scalar,
}

impl<C: Into<Scalar>, H: Into<Scalar>> From<(Void, C, H)> for RawData {
    #[inline(always)]
    fn from((address, count, datatype): (Void, C, H)) -> Self {
        Self {
            address,
            count: count.into(),
            datatype: datatype.into(),
        }
    }
}

/// The parameters in which the forms of an operation differ.
#[derive(Clone, Copy)]
pub enum RawForm {
    /// The status, if the call has one.
    Blocking(Option<Pointer>),
    /// The request.
    Nonblocking(Pointer),
    /// The info object, if the call has one, and the request.
    Persistent(Option<Scalar>, Pointer),
}

impl RawForm {
    /// A blocking call.
    #[inline(always)]
    pub fn blocking() -> Self {
        Self::Blocking(None)
    }

    /// A blocking call with a status.
    #[inline(always)]
    pub fn blocking_with(status: Void) -> Self {
        Self::Blocking(Some(status.into()))
    }

    /// A nonblocking call.
    #[inline(always)]
    pub fn nonblocking<H>(request: *mut H) -> Self {
        Self::Nonblocking(request.into())
    }

    /// A persistent call.
    #[inline(always)]
    pub fn persistent<H>(request: *mut H) -> Self {
        Self::Persistent(None, request.into())
    }

    /// A persistent call with an info object.
    #[inline(always)]
    pub fn persistent_with<H: Into<Scalar>>(info: H, request: *mut H) -> Self {
        Self::Persistent(Some(info.into()), request.into())
    }
}
