//! Buffers. A [`Buffer`] or [`BufferMut`] is checked before the call; [`Data`] and [`Address`]
//! are for those that the standard ignores at some ranks.

use methane_datatype::{Buffer, BufferMut, Datatype, Predefined};
use methane_mpir::{Error, Result, error};

use super::{Argument, Count, Name, convert};
use crate::entry::{Pointer, RawData};
use crate::objects::Type;
use crate::{Raw, abi};

/// A `void *`, unchecked.
#[derive(Clone, Copy)]
pub struct Address(usize, Name);

impl Address {
    /// The pointer.
    #[inline(always)]
    pub fn get<T>(self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.0)
    }

    /// Whether it is a constant such as `abi().buffer_automatic`.
    #[inline(always)]
    pub fn is(self, constant: Raw) -> bool {
        self.0 as i64 == constant.value()
    }

    /// Whether it is `MPI_IN_PLACE`.
    #[inline(always)]
    pub fn is_in_place(self) -> bool {
        self.is(abi().in_place)
    }

    /// The elements here, to read.
    #[inline(always)]
    pub fn buffer(self, count: usize, datatype: &Datatype) -> Result<Buffer<'_>> {
        Ok(self.buffer_mut(count, datatype)?.as_buffer())
    }

    /// As many elements here as `other` has, and of its type.
    #[inline(always)]
    pub fn buffer_like<'a>(self, other: BufferMut<'a>) -> Result<Buffer<'a>> {
        self.buffer(other.count(), other.datatype())
    }

    /// The elements here, to write.
    #[inline(always)]
    pub fn buffer_mut(self, count: usize, datatype: &Datatype) -> Result<BufferMut<'_>> {
        self.displaced(0, count, datatype)
    }

    /// The elements that are `offset` bytes further on. Only this address can be a sentinel.
    #[inline(always)]
    pub fn displaced(
        self,
        offset: isize,
        count: usize,
        datatype: &Datatype,
    ) -> Result<BufferMut<'_>> {
        let bytes = datatype.packed_size(count)?;
        // One comparison finds the null pointer and every ABI's sentinels, which lie around it.
        if self.0.wrapping_add(2) <= 4 {
            std::hint::cold_path();
            let is_bottom = self.0 == 0 && datatype.true_lower_bound().wrapping_add(offset) != 0;
            if bytes > 0 && !is_bottom {
                return Err(no_buffer(self.0, self.1, bytes));
            }
        }
        let start = Self(self.0.wrapping_add_signed(offset), self.1);
        // SAFETY: the size was checked, and the caller of the call vouches for the memory.
        Ok(unsafe { BufferMut::new(start.get(), count, datatype) })
    }
}

#[cold]
fn no_buffer(address: usize, name: Name, bytes: usize) -> Error {
    match Address(address, name).is_in_place() {
        true => error!(Buffer, "{name} cannot be MPI_IN_PLACE here"),
        false => error!(
            Buffer,
            "{name} is {address:#x}, but is to hold {bytes} bytes"
        ),
    }
}

impl Argument<Pointer> for Address {
    #[inline(always)]
    unsafe fn convert(pointer: Pointer, name: Name) -> Result<Self> {
        Ok(Self(pointer.address.expose_provenance(), name))
    }
}

/// A buffer with its count and datatype, each checked only when it is used.
#[derive(Clone, Copy)]
pub struct Data {
    /// The buffer.
    pub address: Address,
    count: i64,
    /// The handle of the datatype.
    pub handle: Raw,
}

impl Data {
    /// Whether the buffer is `MPI_IN_PLACE`.
    #[inline(always)]
    pub fn is_in_place(self) -> bool {
        self.address.is_in_place()
    }

    /// The same count and datatype at another address, as for the `sendbuf` of a reduction.
    #[inline(always)]
    pub fn at(self, address: Address) -> Self {
        Self { address, ..self }
    }

    /// The count.
    #[inline(always)]
    pub fn count(self) -> Result<usize> {
        convert(self.count, "the count").map(|Count(count)| count)
    }

    /// The datatype, which is committed. It lasts until the user frees it: an operation that
    /// outlives the call clones it.
    #[inline(always)]
    pub fn datatype<'a>(self) -> Result<&'a Datatype> {
        match Type::committed(self.handle) {
            Some(datatype) => Ok(datatype),
            // Programs written on MPICH send no elements of the null datatype.
            None if self.count == 0 && self.handle == abi().datatype_null => {
                std::hint::cold_path();
                Ok(Datatype::of(Predefined::Byte))
            }
            None => Err(Type::refusal(self.handle, "the datatype")),
        }
    }

    /// The elements, to read.
    #[inline(always)]
    pub fn buffer<'a>(self) -> Result<Buffer<'a>> {
        self.address.buffer(self.count()?, self.datatype()?)
    }

    /// The elements, to write.
    #[inline(always)]
    pub fn buffer_mut<'a>(self) -> Result<BufferMut<'a>> {
        self.address.buffer_mut(self.count()?, self.datatype()?)
    }

    #[inline(always)]
    fn new(raw: RawData, name: Name) -> Self {
        Self {
            address: Address(raw.address.expose_provenance(), name),
            count: raw.count,
            handle: Raw::new(raw.datatype),
        }
    }
}

impl Argument<RawData> for Data {
    #[inline(always)]
    unsafe fn convert(raw: RawData, name: Name) -> Result<Self> {
        Ok(Self::new(raw, name))
    }
}

impl Argument<RawData> for Buffer<'_> {
    #[inline(always)]
    unsafe fn convert(raw: RawData, name: Name) -> Result<Self> {
        Data::new(raw, name).buffer()
    }
}

impl Argument<RawData> for BufferMut<'_> {
    #[inline(always)]
    unsafe fn convert(raw: RawData, name: Name) -> Result<Self> {
        Data::new(raw, name).buffer_mut()
    }
}
