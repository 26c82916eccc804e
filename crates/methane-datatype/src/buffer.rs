//! Memory described by an address, a count and a datatype, read and written in packed form.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use methane_hw::copy::copy_raw;

use crate::plan::{FROM_PACKED, TO_PACKED, Transfer};
use crate::{Datatype, Error, Predefined, Primitive, Result};

/// Room on the stack for a piece of packed data, small enough to stay in the first cache.
#[repr(align(64))]
pub(crate) struct Piece(MaybeUninit<[u8; Self::LEN]>);

impl Piece {
    pub(crate) const LEN: usize = 8192;

    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self(MaybeUninit::uninit())
    }

    pub(crate) fn start(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }
}

/// Elements to read.
#[derive(Clone, Copy, Debug)]
pub struct Buffer<'a> {
    base: *const u8,
    count: usize,
    datatype: &'a Datatype,
}

/// Elements to write. Copies of it alias and may go to any thread, as copies of a pointer do, so
/// every call that writes through one is `unsafe`:
///
/// ```compile_fail,E0133
/// let mut byte = [0];
/// let room = methane_datatype::BufferMut::from_bytes(&mut byte);
/// std::thread::scope(|threads| {
///     threads.spawn(|| room.unpack(0, &[1]));
///     room.unpack(0, &[2]);
/// });
/// ```
#[derive(Clone, Copy, Debug)]
pub struct BufferMut<'a>(Buffer<'a>, PhantomData<&'a mut [u8]>);

// SAFETY: a buffer is a borrow of plain bytes, which safe code can only read, and of a datatype,
// which is `Sync`.
unsafe impl Send for Buffer<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Buffer<'_> {}

impl<'a> Buffer<'a> {
    /// `count` elements at `base`, which is null if the datatype holds absolute addresses.
    ///
    /// # Safety
    /// The data of the elements is readable for `'a`, and initialised if it is ever read.
    /// [`Datatype::packed_size`] accepts `count`.
    #[inline]
    pub const unsafe fn new(base: *const u8, count: usize, datatype: &'a Datatype) -> Self {
        Self {
            base,
            count,
            datatype,
        }
    }

    /// A buffer of no bytes.
    #[inline]
    pub const fn empty() -> Self {
        Self::from_bytes(&[])
    }

    /// Bytes, as `MPI_BYTE`.
    #[inline]
    pub const fn from_bytes(bytes: &'a [u8]) -> Self {
        // SAFETY: the slice is borrowed for `'a`.
        unsafe { Self::new(bytes.as_ptr(), bytes.len(), Datatype::of(Predefined::Byte)) }
    }

    /// Numbers, as their predefined type.
    #[inline]
    pub const fn from_slice<T: Primitive>(values: &'a [T]) -> Self {
        // SAFETY: the slice is borrowed for `'a`, and `Primitive` vouches for the layout.
        unsafe {
            Self::new(
                values.as_ptr().cast(),
                values.len(),
                Datatype::of(T::PREDEFINED),
            )
        }
    }

    /// The address that displacements count from.
    #[inline]
    pub fn base(&self) -> *const u8 {
        self.base
    }

    /// The number of elements.
    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    /// The type of the elements.
    #[inline]
    pub fn datatype(&self) -> &'a Datatype {
        self.datatype
    }

    /// The length of the packed form in bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.count * self.datatype.size()
    }

    /// Whether there is no data.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The first byte, if the packed form is the memory itself. It may be null in an empty buffer.
    #[inline]
    pub fn contiguous(&self) -> Option<*const u8> {
        let first = self.base.wrapping_offset(self.datatype.true_lower_bound());
        self.datatype.is_contiguous(self.count).then_some(first)
    }

    /// The packed form, if that is the memory itself.
    #[inline(always)]
    pub fn as_bytes(&self) -> Option<&'a [u8]> {
        let first = NonNull::new(self.contiguous()?.cast_mut()).unwrap_or(NonNull::dangling());
        // SAFETY: a contiguous buffer is so many readable bytes, and is null only if it has none.
        Some(unsafe { NonNull::slice_from_raw_parts(first, self.len()).as_ref() })
    }

    /// A copy that is made where this stands. To pass the original to a function on a rare path
    /// would have it put in memory on every path.
    #[inline(always)]
    pub fn anew(self) -> Self {
        // With no arithmetic at all, the compiler would take this for the original.
        let base = self.base.wrapping_add(0);
        Self { base, ..self }
    }

    /// `count` of the elements, from element `first`.
    ///
    /// # Panics
    /// If they are not all in the buffer.
    #[inline(always)]
    pub fn slice(&self, first: usize, count: usize) -> Self {
        assert!(
            first <= self.count && count <= self.count - first,
            "slice beyond the buffer"
        );
        let distance = (first as isize).wrapping_mul(self.datatype.extent());
        Self {
            base: self.base.wrapping_offset(distance),
            count,
            datatype: self.datatype,
        }
    }

    /// The memory of a contiguous buffer as `count` elements of another type, which must lie in it.
    pub fn view(&self, count: usize, datatype: &'a Datatype) -> Result<Self> {
        let (span, len) = (datatype.span(count)?, self.len());
        match self.contiguous() {
            Some(base) if span.start >= 0 && span.end as usize <= len => Ok(Self {
                base,
                count,
                datatype,
            }),
            Some(_) => Err(Error::Argument(format!(
                "the elements span bytes {span:?} of a buffer of {len}"
            ))),
            None => Err(Error::Argument(
                "a buffer with holes cannot be viewed as another type".into(),
            )),
        }
    }

    /// Fills `packed` with the packed form, from byte `offset` of it.
    ///
    /// # Panics
    /// If that reaches beyond [`len`](Self::len).
    #[inline(always)]
    pub fn pack(&self, offset: usize, packed: &mut [u8]) {
        self.check_range(offset, packed.len());
        // SAFETY: the range was checked, and `packed` is writable.
        unsafe { self.pack_raw(offset, packed.as_mut_ptr(), packed.len()) }
    }

    /// The whole packed form.
    pub fn to_vec(&self) -> Vec<u8> {
        let mut packed = vec![0; self.len()];
        self.pack(0, &mut packed);
        packed
    }

    /// The same, with an error in place of an abort if there is no memory for it.
    pub fn try_to_vec(&self) -> Result<Vec<u8>> {
        let (mut packed, len) = (Vec::new(), self.len());
        (packed.try_reserve_exact(len)).map_err(|_| Error::OutOfMemory(len))?;
        // SAFETY: there is room for the packed form, which fills it.
        unsafe {
            self.pack_raw(0, packed.as_mut_ptr(), len);
            packed.set_len(len);
        }
        Ok(packed)
    }

    #[inline(always)]
    fn check_range(&self, offset: usize, len: usize) {
        assert!(
            offset.saturating_add(len) <= self.len(),
            "bytes beyond the buffer"
        );
    }

    /// # Safety
    /// The range lies in the packed form, and `packed` is writable for `len` bytes.
    #[inline(always)]
    pub(crate) unsafe fn pack_raw(&self, offset: usize, packed: *mut u8, len: usize) {
        // SAFETY: the caller vouches for the range, and `new` for the memory.
        unsafe {
            match self.contiguous() {
                Some(first) => copy_raw(packed, first.wrapping_add(offset), len),
                None => self.transfer::<TO_PACKED>(offset, packed, len),
            }
        }
    }

    /// Out of line and by value, so that the contiguous case keeps a buffer in registers.
    #[inline(never)]
    unsafe fn transfer<const PACK: bool>(self, offset: usize, packed: *mut u8, len: usize) {
        let transfer = Transfer {
            memory: self.base.cast_mut(),
            packed,
            offset,
            len,
        };
        // SAFETY: the callers' contracts make up that of `Transfer`.
        unsafe { self.datatype.tiling().transfer::<PACK>(transfer) }
    }
}

impl<'a> BufferMut<'a> {
    /// `count` elements at `base`, which is null if the datatype holds absolute addresses.
    ///
    /// # Safety
    /// As for [`Buffer::new`], and the data may be overwritten with any bytes for `'a`.
    #[inline]
    pub const unsafe fn new(base: *mut u8, count: usize, datatype: &'a Datatype) -> Self {
        Self(
            Buffer {
                base,
                count,
                datatype,
            },
            PhantomData,
        )
    }

    /// A buffer of no bytes.
    #[inline]
    pub const fn empty() -> Self {
        Self(Buffer::empty(), PhantomData)
    }

    /// Bytes, as `MPI_BYTE`.
    #[inline]
    pub const fn from_bytes(bytes: &'a mut [u8]) -> Self {
        // SAFETY: the slice is borrowed for `'a`.
        unsafe {
            Self::new(
                bytes.as_mut_ptr(),
                bytes.len(),
                Datatype::of(Predefined::Byte),
            )
        }
    }

    /// Numbers, as their predefined type.
    #[inline]
    pub const fn from_slice<T: Primitive>(values: &'a mut [T]) -> Self {
        // SAFETY: the slice is borrowed for `'a`, and any bytes make a `Primitive`.
        unsafe {
            Self::new(
                values.as_mut_ptr().cast(),
                values.len(),
                Datatype::of(T::PREDEFINED),
            )
        }
    }

    /// The same elements, to read.
    #[inline]
    pub fn as_buffer(&self) -> Buffer<'a> {
        self.0
    }

    /// The address that displacements count from.
    #[inline]
    pub fn base(&self) -> *mut u8 {
        self.0.base.cast_mut()
    }

    /// The number of elements.
    #[inline]
    pub fn count(&self) -> usize {
        self.0.count
    }

    /// The type of the elements.
    #[inline]
    pub fn datatype(&self) -> &'a Datatype {
        self.0.datatype
    }

    /// The length of the packed form in bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there is no data.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// See [`Buffer::contiguous`].
    #[inline]
    pub fn contiguous(&self) -> Option<*mut u8> {
        self.0.contiguous().map(<*const u8>::cast_mut)
    }

    /// See [`Buffer::slice`].
    #[inline(always)]
    pub fn slice(&self, first: usize, count: usize) -> Self {
        Self(self.0.slice(first, count), PhantomData)
    }

    /// See [`Buffer::view`].
    pub fn view(&self, count: usize, datatype: &'a Datatype) -> Result<Self> {
        Ok(Self(self.0.view(count, datatype)?, PhantomData))
    }

    /// Stores `packed` as the bytes from `offset` of the packed form. Holes are never written.
    ///
    /// # Panics
    /// If that reaches beyond [`len`](Self::len).
    ///
    /// # Safety
    /// No other thread is using the bytes that it writes, and no reference to them is live.
    #[inline(always)]
    pub unsafe fn unpack(&self, offset: usize, packed: &[u8]) {
        self.0.check_range(offset, packed.len());
        // SAFETY: the range was checked, and `packed` is readable.
        unsafe { self.unpack_raw(offset, packed.as_ptr(), packed.len()) }
    }

    /// # Safety
    /// The range lies in the packed form, and `packed` is readable for `len` bytes.
    #[inline(always)]
    pub(crate) unsafe fn unpack_raw(&self, offset: usize, packed: *const u8, len: usize) {
        // SAFETY: the caller vouches for the range, and `new` for the memory.
        unsafe {
            match self.contiguous() {
                Some(first) => copy_raw(first.wrapping_add(offset), packed, len),
                None => self
                    .0
                    .transfer::<FROM_PACKED>(offset, packed.cast_mut(), len),
            }
        }
    }

    /// As [`Buffer::anew`].
    #[inline(always)]
    pub fn anew(self) -> Self {
        Self(self.0.anew(), PhantomData)
    }

    /// Stores a whole message, unless it is too long or is seen to end inside a basic element.
    ///
    /// # Safety
    /// As for [`unpack`](Self::unpack).
    #[inline(always)]
    pub unsafe fn unpack_whole(&self, packed: &[u8]) -> bool {
        let (len, room) = (packed.len(), self.len());
        let fits = len == room
            || len < room
                && (self.contiguous().is_some() || self.datatype().elements(len).is_some());
        if fits {
            // SAFETY: the bytes fit, and the caller's promise.
            unsafe { self.unpack_raw(0, packed.as_ptr(), len) }
        }
        fits
    }

    /// Copies as a message from `source` would, as far as the shorter of the two reaches.
    ///
    /// # Safety
    /// As for [`unpack`](Self::unpack).
    #[inline(always)]
    pub unsafe fn copy_from(&self, source: Buffer<'_>) {
        let len = self.len().min(source.len());
        match (self.contiguous(), source.contiguous()) {
            // SAFETY: both are `len` bytes of memory.
            (Some(to), Some(from)) => unsafe { copy_raw(to, from, len) },
            // SAFETY: as above, and the caller's promise.
            _ => unsafe { self.copy_scattered(source.base, source.count, source.datatype) },
        }
    }

    /// It takes words, or the contiguous case would put the source in memory too, and stall on that.
    #[inline(never)]
    unsafe fn copy_scattered(&self, base: *const u8, count: usize, datatype: &Datatype) {
        let source = Buffer {
            base,
            count,
            datatype,
        };
        let len = self.len().min(source.len());
        // SAFETY: both packed forms have `len` bytes, and no step exceeds a piece.
        unsafe {
            if let Some(to) = self.contiguous() {
                return source.pack_raw(0, to, len);
            }
            if let Some(from) = source.contiguous() {
                return self.unpack_raw(0, from, len);
            }
            let mut piece = Piece::new();
            for offset in (0..len).step_by(Piece::LEN) {
                let step = Piece::LEN.min(len - offset);
                source.pack_raw(offset, piece.start(), step);
                self.unpack_raw(offset, piece.start(), step);
            }
        }
    }
}
