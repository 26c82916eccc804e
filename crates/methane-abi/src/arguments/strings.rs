//! C strings, on their way in and out.

use std::borrow::Cow;
use std::ffi::{CStr, OsStr, OsString, c_char};
use std::os::unix::ffi::OsStrExt;

use methane_mpir::Result;

use super::{Argument, Name, Out, null_pointer};
use crate::entry::Pointer;

/// A string's bytes, for file names and the like.
impl Argument<Pointer> for &CStr {
    unsafe fn convert(pointer: Pointer, name: Name) -> Result<Self> {
        if pointer.address.is_null() {
            return Err(null_pointer(name));
        }
        // SAFETY: the caller's promise.
        Ok(unsafe { CStr::from_ptr(pointer.address.cast()) })
    }
}

impl Argument<Pointer> for Cow<'_, str> {
    unsafe fn convert(pointer: Pointer, name: Name) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { <&CStr>::convert(pointer, name) }.map(CStr::to_string_lossy)
    }
}

impl Argument<Pointer> for String {
    unsafe fn convert(pointer: Pointer, name: Name) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Cow::convert(pointer, name) }.map(Cow::into_owned)
    }
}

/// A string that some ranks ignore. Nothing is checked until it is read.
#[derive(Clone, Copy)]
pub struct LazyText(*const c_char, Name);

impl LazyText {
    /// Its bytes, for a file name or an argument.
    pub fn bytes(self) -> Result<OsString> {
        if self.0.is_null() {
            return Err(null_pointer(self.1));
        }
        // SAFETY: it is read only where the standard has the caller give a string.
        Ok(OsStr::from_bytes(unsafe { CStr::from_ptr(self.0) }.to_bytes()).into())
    }

    /// Its text.
    pub fn get(self) -> Result<String> {
        Ok(self.bytes()?.to_string_lossy().into_owned())
    }
}

impl Argument<Pointer> for LazyText {
    unsafe fn convert(pointer: Pointer, name: Name) -> Result<Self> {
        Ok(Self(pointer.address.cast(), name))
    }
}

/// An array of strings, or of such arrays. Nothing is checked until it is read.
#[derive(Clone, Copy)]
pub struct Pointers(*const *const c_char, Name);

impl Pointers {
    /// The string at `index`.
    pub fn text(self, index: usize) -> Result<LazyText> {
        if self.0.is_null() {
            return Err(null_pointer(self.1));
        }
        // SAFETY: the standard has the caller give an array that is this long.
        Ok(LazyText(unsafe { self.0.add(index).read() }, self.1))
    }

    /// The array at `index`. All those of `MPI_ARGVS_NULL` are `MPI_ARGV_NULL`.
    pub fn list(self, index: usize) -> Self {
        self.text(index)
            .map_or(self, |element| Self(element.0.cast(), self.1))
    }

    /// The strings before the null pointer that ends them. `MPI_ARGV_NULL` has none.
    pub fn arguments(self) -> Result<Vec<OsString>> {
        let strings = (0..).map_while(|index| self.text(index).ok().filter(|it| !it.0.is_null()));
        strings.map(LazyText::bytes).collect()
    }
}

impl Argument<Pointer> for Pointers {
    unsafe fn convert(pointer: Pointer, name: Name) -> Result<Self> {
        Ok(Self(pointer.address.cast(), name))
    }
}

/// The caller's room for a string. Nothing is checked until it is written.
#[derive(Clone, Copy)]
pub struct Text(*mut c_char, Name);

impl Text {
    /// Whether it is a null pointer.
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// Writes as much of `text` as fits in `room` bytes with a terminator, and gives that length.
    pub fn write(self, text: &str, room: i32) -> Result<usize> {
        let Ok(limit) = usize::try_from(room.saturating_sub(1)) else {
            return Ok(0);
        };
        if self.is_null() {
            return Err(null_pointer(self.1));
        }
        let length = text.len().min(limit);
        // SAFETY: the caller of the call gave `room` bytes.
        unsafe {
            self.0
                .copy_from_nonoverlapping(text.as_ptr().cast(), length);
            self.0.add(length).write(0);
        }
        Ok(length)
    }

    /// Writes `text` into the room that `length` states, and sets `length` to the room it needs.
    pub fn write_sized(self, text: &str, length: Out) -> Result<()> {
        self.write(text, length.get::<usize>()? as i32)?;
        length.try_set(text.len() + 1)
    }
}

impl Argument<Pointer> for Text {
    unsafe fn convert(pointer: Pointer, name: Name) -> Result<Self> {
        Ok(Self(pointer.address.cast(), name))
    }
}
