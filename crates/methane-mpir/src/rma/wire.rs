//! The messages between an origin and a target's server.
//!
//! A request is one message: what to do is in its tag, so that the place and eight bytes of data
//! share a cache line. A derived datatype comes before the data. If either is long, it follows in a
//! message of its own.
//! Replies come in the order of the requests, apart from grants of locks.

use methane_datatype::{Buffer, BufferMut, Datatype, Op, Predefined, PredefinedOp};
use methane_device::{Completion, Mark};

use super::Lock;
use super::access::{Action, Place};
use super::update::{Change, Update};
use crate::{Error, Outcome, Result, ensure, error};

/// The bytes before a request's data.
pub(super) const HEADER: usize = size_of::<[u64; 3]>();

/// Data up to this long is copied into its request, which is quicker than a second message.
pub(super) const INLINE: usize = 4096;

/// Between nodes a second message costs a system call, which is worth more copying.
pub(super) const INLINE_BETWEEN_NODES: usize = 32 << 10;

/// The encoding of a derived datatype is copied into its request up to this length.
pub(super) const INLINE_DATATYPE: usize = 256;

/// The tag of payloads and of ordered replies.
pub(super) const IN_ORDER: u32 = 0;
/// The tag of the reply to a request for a lock.
pub(super) const GRANT: u32 = 1;

/// Marks a reply: this request or an earlier one was refused, or the lock's holder is dead.
pub(super) const REFUSED: Mark = 1;

const DERIVED: u8 = u8::MAX;
const APART: u8 = 1;
const RECEIPT: u8 = 2;

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident,)*) => {
        /// What a request asks for.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Kind {
            $($(#[$doc])* $kind,)*
        }

        const KINDS: &[Kind] = &[$(Kind::$kind),*];
    };
}

kinds! {
    Put,
    Get,
    Accumulate,
    GetAccumulate,
    /// Its data is the new value, then the one to compare with.
    Swap,
    /// Its data is a [list](super::list) of accesses, and its count the bytes that they fetch.
    List,
    /// The same, where they fetch nothing.
    WriteList,
    /// Only a reply, which shows that the earlier requests have been served.
    Flush,
    LockShared,
    LockExclusive,
    UnlockShared,
    UnlockExclusive,
    /// Another look at the queue for locks, and a watch on the origin's hatch.
    Nudge,
    /// The end of the server, from its own process.
    Stop,
}

impl Kind {
    pub fn lock(lock: Lock) -> Self {
        match lock {
            Lock::Shared => Self::LockShared,
            Lock::Exclusive => Self::LockExclusive,
        }
    }

    pub fn unlock(lock: Lock) -> Self {
        match lock {
            Lock::Shared => Self::UnlockShared,
            Lock::Exclusive => Self::UnlockExclusive,
        }
    }

    /// Whether it gets a reply in order.
    #[inline(always)]
    pub fn is_answered(self) -> bool {
        use Kind::*;
        matches!(
            self,
            Get | GetAccumulate | Swap | List | Flush | UnlockShared | UnlockExclusive
        )
    }
}

/// A request without its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Header {
    pub kind: Kind,
    pub op: PredefinedOp,
    pub offset: isize,
    pub count: usize,
    /// The target's datatype, or the length of its encoding.
    pub datatype: Result<Predefined, usize>,
    /// Whether the data is in a message of its own.
    pub is_apart: bool,
    /// Whether it gets a reply whatever its kind, which spares its origin a flush.
    pub wants_receipt: bool,
}

impl Header {
    #[inline(always)]
    pub fn is_answered(&self) -> bool {
        self.wants_receipt || self.kind.is_answered()
    }

    /// A request that touches no memory.
    #[inline(always)]
    pub fn bare(kind: Kind) -> Self {
        Self {
            kind,
            op: PredefinedOp::NoOp,
            offset: 0,
            count: 0,
            datatype: Ok(Predefined::Byte),
            is_apart: false,
            wants_receipt: false,
        }
    }

    /// The header for an access, unless no predefined type would do for its place.
    #[inline(always)]
    pub fn plain(parts: &Parts, place: Place) -> Option<Self> {
        let (count, datatype) = (place.count, place.datatype);
        if let Some(predefined) = datatype.predefined() {
            return Some(parts.header(place.offset, count, Ok(predefined)));
        }
        let element = match parts.is_update() {
            true => datatype.basic()?,
            false => Predefined::Byte,
        };
        let is_dense = Datatype::of(element).is_contiguous(2) && datatype.is_contiguous(count);
        is_dense.then(|| parts.header(place.first(), place.len() / element.size(), Ok(element)))
    }

    /// All of it but the numbers.
    #[inline(always)]
    pub fn tag(&self) -> u32 {
        let datatype = self.datatype.map_or(DERIVED, |predefined| predefined as u8);
        let flags = u8::from(self.is_apart) * APART + u8::from(self.wants_receipt) * RECEIPT;
        u32::from_le_bytes([self.kind as u8, self.op as u8, datatype, flags])
    }

    /// The tag, and the start of the message.
    pub fn encode(&self) -> (u32, [u8; HEADER]) {
        let encoding = self.datatype.err().unwrap_or(0);
        let numbers = [self.offset as usize, self.count, encoding];
        (self.tag(), bytemuck::cast(numbers))
    }

    /// The header with this tag and these numbers.
    #[inline(always)]
    pub fn of(tag: u32, [offset, count, encoding]: [usize; 3]) -> Option<Self> {
        let [kind, op, datatype, flags] = tag.to_le_bytes();
        let predefined = Predefined::ALL.get(usize::from(datatype));
        Some(Self {
            kind: *KINDS.get(usize::from(kind))?,
            op: *PredefinedOp::ALL.get(usize::from(op))?,
            offset: offset as isize,
            count,
            datatype: predefined.copied().ok_or(encoding),
            is_apart: flags & APART != 0,
            wants_receipt: flags & RECEIPT != 0,
        })
    }

    /// The header of a message, and as much of an encoded datatype and of data as come after it.
    pub fn decode(tag: u32, message: &[u8]) -> Option<(Self, &[u8], &[u8])> {
        let (numbers, rest) = message.split_first_chunk::<HEADER>()?;
        let header = Self::of(tag, bytemuck::cast(*numbers))?;
        let len = header.datatype.err().filter(|&len| len <= INLINE_DATATYPE);
        let (datatype, data) = rest.split_at_checked(len.unwrap_or(0))?;
        Some((header, datatype, data))
    }

    /// Its elements, in the memory of `rank`.
    #[inline(always)]
    pub fn place<'a>(&self, rank: usize, datatype: &'a Datatype) -> Place<'a> {
        Place {
            rank,
            offset: self.offset,
            count: self.count,
            datatype,
        }
    }

    /// What an update with this data does to `memory`, if that makes sense.
    #[inline(always)]
    pub fn change<'a>(&self, data: &'a [u8], memory: BufferMut) -> Option<Change<'a>> {
        if self.kind == Kind::Swap {
            let (value, compare) = data.split_at_checked(memory.len())?;
            let [value, compare] = [value, compare].map(Buffer::from_bytes);
            return Some(Change::Swap { value, compare });
        }
        Op::of(self.op).check(memory.datatype()).ok()?;
        Some(Change::Combine(self.op, Buffer::from_bytes(data)))
    }
}

/// An action as it travels.
#[derive(Clone, Copy)]
pub(super) struct Parts<'a> {
    pub kind: Kind,
    pub op: PredefinedOp,
    pub data: [Buffer<'a>; 2],
    /// The place for the reply.
    pub room: BufferMut<'a>,
}

impl<'a> Parts<'a> {
    /// Those of a request that touches no memory.
    #[inline(always)]
    pub fn bare(kind: Kind) -> Self {
        Self {
            kind,
            op: PredefinedOp::NoOp,
            data: [Buffer::empty(); 2],
            room: BufferMut::empty(),
        }
    }

    #[inline(always)]
    pub fn of(action: Action<'a>) -> Self {
        let (none, no_op) = (Buffer::empty(), PredefinedOp::NoOp);
        let (kind, op, data, room) = match action {
            Action::Put(data) => (Kind::Put, no_op, [data, none], None),
            Action::Get(room) => (Kind::Get, no_op, [none, none], Some(room)),
            Action::Update(Update { change, result }) => match (change, result) {
                (Change::Combine(PredefinedOp::NoOp, _), room) => {
                    (Kind::GetAccumulate, no_op, [none, none], room)
                }
                (Change::Combine(op, data), None) => (Kind::Accumulate, op, [data, none], None),
                (Change::Combine(op, data), room) => (Kind::GetAccumulate, op, [data, none], room),
                (Change::Swap { value, compare }, room) => {
                    (Kind::Swap, no_op, [value, compare], room)
                }
            },
        };
        Self {
            kind,
            op,
            data,
            room: room.unwrap_or(BufferMut::empty()),
        }
    }

    /// Whether an access is neither a put nor a get.
    #[inline(always)]
    pub fn is_update(&self) -> bool {
        !matches!(self.kind, Kind::Put | Kind::Get)
    }

    /// The bytes of its data.
    #[inline(always)]
    pub fn data_len(&self) -> usize {
        self.data[0].len() + self.data[1].len()
    }

    /// Packs its data into [that many](Self::data_len) bytes.
    #[inline(always)]
    pub fn pack(&self, packed: &mut [u8]) {
        let (first, second) = packed.split_at_mut(self.data[0].len());
        self.data[0].pack(0, first);
        self.data[1].pack(0, second);
    }

    /// Its header, for these elements.
    #[inline(always)]
    pub fn header(
        &self,
        offset: isize,
        count: usize,
        datatype: Result<Predefined, usize>,
    ) -> Header {
        Header {
            kind: self.kind,
            op: self.op,
            offset,
            count,
            datatype,
            is_apart: self.data[0].len() > INLINE,
            wants_receipt: false,
        }
    }
}

/// What became of a transfer to or from a target.
pub(super) fn judge(completion: Completion, rank: usize) -> Result<()> {
    let is_refused = completion.mark == REFUSED;
    Outcome::from(completion).result?;
    if is_refused {
        Err(refusal(rank))
    } else {
        Ok(())
    }
}

#[cold]
pub(super) fn refusal(rank: usize) -> Error {
    error!(
        RmaRange,
        "rank {rank} refused an access: it lies outside the memory that is attached there, \
         or that rank had no memory to serve it with"
    )
}

/// What became of a request for a lock.
pub(super) fn granted(completion: Completion, rank: usize) -> Result<()> {
    let is_granted = completion.mark != REFUSED;
    ensure!(
        is_granted,
        ProcFailed,
        "a process failed while it held a lock on rank {rank}"
    );
    Outcome::from(completion).result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_come_back_as_they_were_sent() {
        let datatypes = Predefined::ALL
            .iter()
            .copied()
            .map(Ok)
            .chain([Err(3), Err(777)]);
        for (index, datatype) in datatypes.enumerate() {
            let header = Header {
                kind: KINDS[index % KINDS.len()],
                op: PredefinedOp::ALL[index % PredefinedOp::ALL.len()],
                offset: -(index as isize),
                count: index << 40,
                datatype,
                is_apart: index % 2 == 0,
                wants_receipt: index % 3 == 0,
            };
            let (tag, start) = header.encode();
            let encoding: &[u8] = if datatype == Err(3) { b"abc" } else { b"" };
            let message = [&start[..], encoding, b"data"].concat();
            assert_eq!(
                Header::decode(tag, &message),
                Some((header, encoding, &b"data"[..]))
            );
            assert_eq!(Header::decode(tag, &start[1..]), None);
        }
    }
}
