//! Buffers that lie in shared segments, which a peer copies to or from with no help from the kernel.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rustix::process::{Resource, getrlimit};

use crate::memfd::Mapping;
use crate::node::{Place, SegmentTicket};

/// How many of a peer's segments stay mapped. One that its maker has discarded holds no pages.
const MOST_VIEWS: usize = 32;

/// Says where one buffer of a transfer lies. The offer or the ledger's opening publishes it.
#[repr(C, align(64))]
pub struct Signpost {
    /// The last transfer whose buffer was in a segment.
    serial: AtomicU64,
    place: [AtomicU64; WORDS],
}

const WORDS: usize = size_of::<Place>() / size_of::<u64>();

impl Signpost {
    pub fn write(&self, serial: u64, place: Place) {
        let words: [u64; WORDS] = bytemuck::cast(place);
        (self.place.iter().zip(words)).for_each(|(cell, word)| cell.store(word, Relaxed));
        self.serial.store(serial, Relaxed);
    }

    pub fn read(&self, serial: u64) -> Option<Place> {
        let words = || self.place.each_ref().map(|cell| cell.load(Relaxed));
        (self.serial.load(Relaxed) == serial).then(|| bytemuck::cast(words()))
    }
}

/// This process's mappings of one peer's segments, the newest first. A refusal is remembered too.
#[derive(Default)]
pub struct Views(VecDeque<(SegmentTicket, Option<Mapping>)>);

impl Views {
    /// The start of `len` bytes at `place`, which stay mapped until the next call.
    pub fn reach(&mut self, Place { segment, offset }: Place, len: usize) -> Option<*mut u8> {
        if offset.checked_add(len as u64)? > segment.len {
            return None;
        }
        let known = self.0.iter().position(|(ticket, _)| *ticket == segment);
        let at = known.unwrap_or_else(|| {
            self.0.retain(|(old, _)| !segment.succeeds(old));
            self.0.truncate(MOST_VIEWS - 1);
            // Under a limit on address space, peers' segments would crowd out the program's own.
            let is_ample = getrlimit(Resource::As).current.is_none();
            let view = is_ample.then(|| segment.redeem().ok()).flatten();
            self.0.push_front((segment, view));
            0
        });
        Some(self.0[at].1.as_ref()?.at(offset as usize).as_ptr())
    }
}

#[cfg(test)]
mod tests {
    use bytemuck::Zeroable;

    use super::*;

    #[test]
    fn a_segment_is_unmapped_once_its_descriptor_serves_another() {
        let mut views = Views::default();
        for file in 1..100 {
            let segment = bytemuck::cast([0_u64, 0, file, 4096]);
            assert_eq!(
                views.reach(
                    Place {
                        segment,
                        ..Place::zeroed()
                    },
                    1
                ),
                None
            );
            assert_eq!(views.0.len(), 1);
        }
    }
}
