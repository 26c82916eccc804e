//! Derived datatypes, as typed selections from a buffer.
//!
//! Every distance is a whole number of elements, so a layout can neither expose padding nor cut
//! an element in two.

use std::marker::PhantomData;

use methane_datatype::{Buffer, BufferMut, Datatype, Distributed, Order};
use methane_mpir::{ensure, error};

use super::{overlap, writable};
use crate::watch::Meter;
use crate::{Data, Element, Owned, Result, Room};

/// Which elements of a buffer of `T` take part in a call, and in what order: a derived datatype.
///
/// Start from [`element`](Self::element), and build on it. The two ends of a message may have
/// different layouts. Making one takes time, so keep it; clones are cheap.
///
/// ```
/// use methane::Layout;
///
/// let matrix = [1, 2, 3, 4, 5, 6, 7, 8, 9];
/// let column = Layout::element().vector(3, 1, 3)?;
/// methane::run(|world| {
///     let mut middle = [0; 3];
///     let me = world.rank();
///     world.send_receive(column.of(&matrix[1..]), me, &mut middle, me, 0)?;
///     assert_eq!(middle, [2, 5, 8]);
///     Ok(())
/// })?;
/// # Ok::<(), methane::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Layout<T> {
    pub(crate) datatype: Datatype,
    element: PhantomData<fn(T) -> T>,
}

impl<T: Element> Layout<T> {
    fn new(datatype: methane_datatype::Result<Datatype>) -> Result<Self> {
        let (datatype, element) = (datatype?, PhantomData);
        Ok(Self { datatype, element })
    }

    fn bytes(elements: isize) -> Result<isize> {
        let bytes = elements.checked_mul(size_of::<T>() as isize);
        bytes.ok_or_else(|| error!(Count, "a distance of {elements} elements is too long"))
    }

    /// One element.
    pub fn element() -> Self {
        let (datatype, element) = (T::datatype().clone(), PhantomData);
        Self { datatype, element }
    }

    /// `count` copies in a row.
    pub fn repeat(&self, count: usize) -> Result<Self> {
        Self::new(Datatype::contiguous(count, &self.datatype))
    }

    /// `count` blocks of `length` copies, whose starts are `stride` elements apart.
    pub fn vector(&self, count: usize, length: usize, stride: isize) -> Result<Self> {
        let stride = Self::bytes(stride)?;
        Self::new(Datatype::hvector(count, length, stride, &self.datatype))
    }

    /// Blocks, each given as the element at which it starts and its number of copies.
    pub fn indexed(&self, blocks: impl IntoIterator<Item = (isize, usize)>) -> Result<Self> {
        let (starts, lengths): (Vec<_>, Vec<_>) = blocks.into_iter().unzip();
        let starts = Self::all_bytes(starts)?;
        Self::new(Datatype::hindexed(&lengths, &starts, &self.datatype))
    }

    /// The same selection, `elements` further on.
    pub fn at(&self, elements: isize) -> Result<Self> {
        self.indexed([(elements, 1)])
    }

    /// Several layouts, one after another in the message, all from the start of the buffer.
    pub fn join(parts: &[Self]) -> Result<Self> {
        let parts: Vec<_> = parts.iter().map(|part| part.datatype.clone()).collect();
        let (lengths, starts) = (vec![1; parts.len()], vec![0; parts.len()]);
        Self::new(Datatype::structure(&lengths, &starts, &parts))
    }

    /// The box of `subsizes` at `starts`, in an array of `sizes` copies.
    pub fn subarray(
        &self,
        sizes: &[usize],
        subsizes: &[usize],
        starts: &[usize],
        order: Order,
    ) -> Result<Self> {
        let cell = &self.datatype;
        Self::new(Datatype::subarray(sizes, subsizes, starts, order, cell))
    }

    /// The part of an array of copies that falls to `rank`, when it is dealt out to `size` ranks.
    pub fn distributed(
        &self,
        size: usize,
        rank: usize,
        dimensions: &[Distributed],
        order: Order,
    ) -> Result<Self> {
        let cell = &self.datatype;
        Self::new(Datatype::darray(size, rank, dimensions, order, cell))
    }

    /// The same selection, whose copies are `extent` elements apart.
    pub fn resized(&self, extent: isize) -> Result<Self> {
        Self::new(self.datatype.resized(0, Self::bytes(extent)?))
    }

    fn all_bytes(distances: Vec<isize>) -> Result<Vec<isize>> {
        distances.into_iter().map(Self::bytes).collect()
    }

    /// How many elements it selects.
    pub fn count(&self) -> usize {
        let size = self.datatype.size();
        size.checked_div(T::datatype().size()).unwrap_or(0)
    }

    /// The number of elements from one copy to the next.
    pub fn extent(&self) -> isize {
        let extent = self.datatype.extent();
        extent.checked_div(size_of::<T>() as isize).unwrap_or(0)
    }

    /// Applies it to a buffer. The call that is given the view checks that it fits and, if it
    /// is to be filled or reduced, that no element is in it twice.
    pub fn of<B: Data<Item = T>>(&self, buffer: B) -> View<B> {
        View {
            buffer,
            datatype: self.datatype.clone(),
            copies: 1,
        }
    }

    /// Applies each of `layouts` to the whole of a buffer of `T`.
    pub(crate) fn each<'a>(layouts: &'a [Self], whole: Buffer<'a>) -> Result<Vec<Buffer<'a>>> {
        let view = |layout: &'a Self| select(whole, T::datatype(), 1, &layout.datatype);
        layouts.iter().map(view).collect()
    }

    /// As [`each`](Self::each), for writing.
    pub(crate) fn each_mut<'a>(
        layouts: &'a [Self],
        whole: BufferMut<'a>,
    ) -> Result<Vec<BufferMut<'a>>> {
        let parts = Self::each(layouts, whole.as_buffer())?;
        overlap::check_blocks(&parts, T::datatype())?;
        let parts = parts.into_iter();
        // SAFETY: each is a part of writable memory.
        Ok(parts.map(|part| unsafe { writable(part) }).collect())
    }
}

/// A buffer seen through a [`Layout`].
#[derive(Clone, Debug)]
pub struct View<B> {
    buffer: B,
    datatype: Datatype,
    copies: usize,
}

impl<B> View<B> {
    /// Repeats the layout. A collective deals out whole copies, and counts in them.
    pub fn times(self, copies: usize) -> Self {
        Self { copies, ..self }
    }

    /// The whole buffer.
    pub fn into_inner(self) -> B {
        self.buffer
    }
}

/// `copies` of a layout of `element`s, if they lie within `whole`.
fn select<'a>(
    whole: Buffer<'a>,
    element: &Datatype,
    copies: usize,
    layout: &'a Datatype,
) -> Result<Buffer<'a>> {
    let is_plain = whole.datatype().identity() == element.identity();
    ensure!(is_plain, Type, "a layout cannot be applied to a view");
    layout.packed_size(copies)?;
    let (span, size) = (layout.span(copies)?, element.extent().max(1));
    let [first, last] = [span.start, span.end - 1].map(|byte| byte.div_euclid(size));
    let len = whole.count();
    ensure!(
        span.is_empty() || (span.start >= 0 && (last as usize) < len),
        Buffer,
        "the layout reaches from element {first} to {last} of a buffer of {len}"
    );
    // SAFETY: the layout selects whole elements, and all of them are in `whole`.
    Ok(unsafe { Buffer::new(whole.base(), copies, layout) })
}

// SAFETY: it is a checked selection from data.
unsafe impl<B: Data> Data for View<B> {
    type Item = B::Item;

    fn buffer(&self) -> Result<Buffer<'_>> {
        let (meter, whole) = (Meter::new(), self.buffer.buffer()?);
        select(whole, B::Item::datatype(), self.copies, &self.datatype)
            .inspect(|part| meter.read(part.len()))
    }

    fn operands(&self) -> Result<Buffer<'_>> {
        let part = self.buffer()?;
        overlap::check_view(part, B::Item::datatype(), "reduced").map(|()| part)
    }
}

// SAFETY: it is a checked selection from room.
unsafe impl<B: Room> Room for View<B> {
    fn buffer_mut(&mut self) -> Result<BufferMut<'_>> {
        let (meter, whole) = (Meter::new(), self.buffer.buffer_mut()?.as_buffer());
        let part = select(whole, B::Item::datatype(), self.copies, &self.datatype)?;
        overlap::check_view(part, B::Item::datatype(), "filled")?;
        meter.read(part.len());
        // SAFETY: it is a part of writable memory.
        Ok(unsafe { writable(part) })
    }
}

// SAFETY: it holds for the buffer.
unsafe impl<B: Owned> Owned for View<B> {
    type Slices<'a> = B::Slices<'a>;

    fn slices(&mut self) -> B::Slices<'_> {
        self.buffer.slices()
    }
}
