//! The layout of a message on the fabric: a prefix, and then any number of records.

use bytemuck::{Pod, Zeroable};
use methane_transport::{Error, Header};

/// What a packet of one frame adds to the payload.
pub const OVERHEAD: usize = size_of::<Prefix>() + size_of::<Record>();

/// What a receiver told one sender to put on its packets. Those without it are dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Badge {
    /// The receiver's endpoint for the sender.
    pub endpoint: u64,
    pub cookie: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Prefix {
    pub badge: Badge,
    /// Counts one sender's packets, which may complete out of order.
    pub sequence: u32,
    /// What the sender has had from the receiver, as [`Receipts`](crate::receipts::Receipts) count.
    pub receipt: u32,
}

impl Prefix {
    /// Splits a packet.
    pub fn read(packet: &[u8]) -> Option<(Self, &[u8])> {
        split(packet)
    }
}

/// A frame, with its header and payload.
pub const FRAME: u32 = 0;
/// The offer whose number is the header's first word has been read.
pub const FETCHED: u32 = 1;
/// A receive is posted for that offer. The second word is its length.
pub const WANTED: u32 = 2;
/// A receipt is overdue. The first word counts what was sent before this.
pub const ENQUIRY: u32 = 3;

/// What precedes a payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Record {
    pub kind: u32,
    len: u32,
    pub header: [u64; 3],
}

impl Record {
    /// `len` is that of a payload that fits a packet.
    pub fn new(kind: u32, Header(header): Header, len: usize) -> Self {
        let len = len as u32;
        Self { kind, len, header }
    }

    /// A record of the netmod's own, which has no payload.
    pub fn remark(kind: u32, [first, second]: [u64; 2]) -> Self {
        Self::new(kind, Header([first, second, 0]), 0)
    }

    /// Its header, if it is of the one kind that is expected.
    pub fn words_of(&self, kind: u32) -> Result<[u64; 3], Error> {
        let words = (self.kind == kind).then_some(self.header);
        words.ok_or(Error::Malformed("packet"))
    }

    /// The room that it takes, with a payload that is padded to keep the next one aligned.
    pub fn extent(&self) -> usize {
        size_of::<Self>() + (self.len as usize).next_multiple_of(align_of::<Self>())
    }

    /// Writes itself at the start of `room`, and returns the place of its payload.
    pub fn write<'a>(&self, room: &'a mut [u8]) -> &'a mut [u8] {
        let (start, rest) = room[..self.extent()].split_at_mut(size_of::<Self>());
        start.copy_from_slice(bytemuck::bytes_of(self));
        let (payload, padding) = rest.split_at_mut(self.len as usize);
        // The buffer last held another peer's packet.
        padding.fill(0);
        payload
    }
}

/// The whole records among the bytes after a prefix, each with its payload.
pub fn records(mut bytes: &[u8]) -> impl Iterator<Item = (Record, &[u8])> {
    std::iter::from_fn(move || {
        let (record, rest) = split::<Record>(bytes)?;
        bytes = bytes.get(record.extent()..)?;
        Some((record, &rest[..record.len as usize]))
    })
}

fn split<T: Pod>(bytes: &[u8]) -> Option<(T, &[u8])> {
    let (start, rest) = bytes.split_at_checked(size_of::<T>())?;
    Some((bytemuck::pod_read_unaligned(start), rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packet_that_is_cut_anywhere_gives_only_its_whole_records() {
        let (mut bytes, mut written, mut ends) = (Vec::new(), Vec::new(), Vec::new());
        for len in [0, 1, 8, 13, 0] {
            let record = Record::new(FRAME, Header([len as u64; 3]), len);
            let mut room = vec![0xff; record.extent()];
            record.write(&mut room).fill(7);
            bytes.extend(room);
            written.push((record, &[7; 13][..len]));
            ends.push(bytes.len());
        }
        assert!(!bytes.contains(&0xff), "old bytes would be sent");
        for cut in 0..=bytes.len() {
            let whole = ends.iter().filter(|&&end| end <= cut).count();
            assert_eq!(records(&bytes[..cut]).collect::<Vec<_>>(), written[..whole]);
        }
    }
}
