//! A [list] of accesses, done to a mate's window in two system calls.

use std::ops::Range;

use methane_datatype::{BufferMut, Datatype};
use methane_device::{PeerMemory, PeerRegion, Region};

use super::list;
use super::wire::{Header, Kind};

/// The kernel reads the bytes between two gets in less time than it finds a page.
const WIDEST_GAP: usize = 2 << 10;

/// A mate's window, in which every access of a list lies.
pub(super) struct Remote<'a> {
    pub memory: &'a dyn PeerMemory,
    pub base: usize,
}

impl Remote<'_> {
    /// Does a list of puts and gets. `None` if the kernel refuses any.
    ///
    /// # Safety
    /// They have passed their checks, and `fetched` is as long as the gets.
    pub unsafe fn copy(&self, list: &[u8], fetched: &mut [u8]) -> Option<()> {
        let (mut puts, mut gets) = (Copies::default(), Copies::default());
        let (mut fetched, mut gap) = (fetched.as_mut_ptr(), [0; WIDEST_GAP]);
        let ignored = gap.as_mut_ptr();
        for (header, data) in list::entries(list) {
            let address = self.base.wrapping_add_signed(header.offset);
            if header.kind == Kind::Get {
                gets.bridge(address, ignored);
                gets.add(address, fetched, header.count);
                fetched = fetched.wrapping_add(header.count);
            } else {
                puts.add(address, data.as_ptr().cast_mut(), data.len());
            }
        }
        // SAFETY: the caller's promise, and the bytes here are not otherwise in use.
        unsafe { self.write(&puts).and_then(|()| self.read(&gets)) }
    }

    /// Does any list to a copy of the bytes that it touches, and puts back those that it changes.
    /// `None` if the kernel refuses before anything has changed; otherwise, whether it went on.
    ///
    /// # Safety
    /// The accesses have passed their checks, and nobody else is updating the window.
    pub unsafe fn update(&self, list: &[u8], fetched: &mut [u8]) -> Option<bool> {
        let mut image = Image::of(list::entries(list).map(|(header, _)| touched(header)));
        let (mut reads, mut gap) = (Copies::default(), [0; WIDEST_GAP]);
        let (start, ignored) = (image.bytes.as_mut_ptr(), gap.as_mut_ptr());
        for (span, at) in &image.spans {
            reads.bridge(self.base + span.start, ignored);
            reads.add(self.base + span.start, start.wrapping_add(*at), span.len());
        }
        // SAFETY: the caller's promise, and the image holds every span.
        unsafe { self.read(&reads)? };

        // Bytes that the list leaves alone are not its to write, if another rank puts to them.
        let changed = image.run(list, fetched)?;
        let (mut writes, start) = (Copies::default(), image.bytes.as_mut_ptr());
        for span in joined(changed.into_iter()) {
            let here = start.wrapping_add(image.find(span.start));
            writes.add(self.base + span.start, here, span.len());
        }
        // SAFETY: likewise, since an access changes only bytes that it touches.
        Some(unsafe { self.write(&writes) }.is_some())
    }

    unsafe fn read(&self, copies: &Copies) -> Option<()> {
        // SAFETY: the caller's promise.
        let read = || unsafe { self.memory.read(&copies.there, &copies.here) }.is_ok();
        (copies.here.is_empty() || read()).then_some(())
    }

    unsafe fn write(&self, copies: &Copies) -> Option<()> {
        // SAFETY: the caller's promise.
        let write = || unsafe { self.memory.write(&copies.here, &copies.there) }.is_ok();
        (copies.here.is_empty() || write()).then_some(())
    }
}

/// The bytes of the window that an entry is for.
fn touched(header: Header) -> Range<usize> {
    let (start, element) = (
        header.offset as usize,
        header.datatype.map_or(0, |it| it.size()),
    );
    start..start + header.count * element
}

/// The bytes of some ranges, in order, as ranges that do not touch.
fn joined(ranges: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut ranges = Vec::from_iter(ranges.filter(|range| !range.is_empty()));
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        if touches {
            last.end = last.end.max(next.end);
        }
        touches
    });
    ranges
}

/// Some bytes of a window, with the gaps closed.
struct Image {
    /// Where each run of them is in the window, and where it starts here.
    spans: Vec<(Range<usize>, usize)>,
    bytes: Vec<u8>,
}

impl Image {
    fn of(ranges: impl Iterator<Item = Range<usize>>) -> Self {
        let (mut spans, mut len) = (Vec::new(), 0);
        for span in joined(ranges) {
            let at = len;
            len += span.len();
            spans.push((span, at));
        }
        let bytes = vec![0; len];
        Self { spans, bytes }
    }

    /// Where a byte of the window is here.
    fn find(&self, offset: usize) -> usize {
        let (span, at) = &self.spans[self.spans.partition_point(|(it, _)| it.end <= offset)];
        at + (offset - span.start)
    }

    /// Does a list to it, and gives the bytes of the window that each entry has written.
    fn run(&mut self, list: &[u8], mut fetched: &mut [u8]) -> Option<Vec<Range<usize>>> {
        let mut changed = Vec::new();
        for (header, data) in list::entries(list) {
            let (range, datatype) = (touched(header), Datatype::of(header.datatype.ok()?));
            let at = self.find(range.start);
            let start = self.bytes[at..at + range.len()].as_mut_ptr();
            // SAFETY: the elements of an entry in a batch are contiguous, so they are those bytes.
            let memory = unsafe { BufferMut::new(start, header.count, datatype) };
            let mut written = data.len();
            let done = list::run(header, data, memory, fetched, |memory, update| {
                written = update.apply(memory);
                Ok(())
            });
            fetched = &mut fetched[done?.ok()?..];
            changed.push(range.start..range.start + written);
        }
        Some(changed)
    }
}

/// The two lists of a system call. Its cost is by the region there, so those that touch are joined.
#[derive(Default)]
struct Copies {
    here: Vec<Region>,
    there: Vec<PeerRegion>,
}

impl Copies {
    fn add(&mut self, address: usize, start: *mut u8, len: usize) {
        self.here.push(Region { start, len });
        match self.there.last_mut() {
            Some(last) if last.address + last.len == address => last.len += len,
            _ => self.there.push(PeerRegion { address, len }),
        }
    }

    /// Has any short gap before `address` read too, into `ignored`.
    fn bridge(&mut self, address: usize, ignored: *mut u8) {
        if let Some(end) = self.there.last().map(|last| last.address + last.len)
            && let Some(gap @ 1..=WIDEST_GAP) = address.checked_sub(end)
        {
            self.add(end, ignored, gap);
        }
    }
}

#[cfg(test)]
mod tests {
    use methane_datatype::Buffer;

    use super::super::access::Action;
    use super::super::batch::{Batch, bytes_at};
    use super::super::update::{Change, Update};
    use super::super::wire::Parts;
    use super::*;

    #[test]
    fn an_image_holds_each_byte_once() {
        let image = Image::of([40..44, 8..12, 20..20, 10..16, 9..10, 16..18].into_iter());
        assert_eq!(image.spans, [(8..18, 0), (40..44, 10)]);
        assert_eq!([8, 17, 40, 43].map(|at| image.find(at)), [0, 9, 10, 13]);
    }

    #[test]
    fn a_swap_that_fails_has_nothing_to_put_back() {
        let (mut batch, mut found) = (Batch::default(), [9]);
        for (offset, compare) in [(3, [1]), (5, [0])] {
            let [value, compare] = [&[7], &compare].map(|it| Buffer::from_bytes(it));
            let result = Some(BufferMut::from_bytes(&mut found));
            let change = Change::Swap { value, compare };
            let parts = Parts::of(Action::Update(Update { change, result }));
            batch.add(&parts, bytes_at(1, offset, 1)).unwrap();
        }
        let (mut image, (list, fetched)) = (Image::of([3..4, 5..6].into_iter()), batch.contents());
        assert_eq!(image.run(list, fetched), Some(vec![3..3, 5..6]));
        assert_eq!(image.bytes, [0, 7]);
    }

    #[test]
    fn regions_are_joined_where_they_touch_or_a_short_gap_is_bridged() {
        let (mut copies, null) = (Copies::default(), std::ptr::null_mut());
        for (address, len) in [(108, 2), (110, 4), (115, 1), (9000, 1), (8990, 1)] {
            copies.bridge(address, null);
            copies.add(address, null, len);
        }
        let there =
            [(108, 8), (9000, 1), (8990, 1)].map(|(address, len)| PeerRegion { address, len });
        assert_eq!(copies.there, there);
        assert!(copies.here.iter().map(|it| it.len).eq([2, 4, 1, 1, 1, 1]));
    }
}
