//! The messages between an origin and a target's server.
//!
//! A request is one message: what to do is in its tag, so that the place and eight bytes of data
//! share a cache line. A derived datatype and long data follow it, each in a message of its own.
//! Replies come in the order of the requests, apart from grants of locks.

use methane_datatype::{Predefined, PredefinedOp};
use methane_device::{Completion, Mark};

use super::Lock;
use crate::{Error, Outcome, Result, ensure, error};

/// The bytes before a request's data.
pub(super) const HEADER: usize = size_of::<[u64; 3]>();

/// Data up to this long is copied into its request, which is quicker than a second message.
pub(super) const INLINE: usize = 4096;

/// The tag of payloads and of ordered replies.
pub(super) const IN_ORDER: u32 = 0;
/// The tag of the reply to a request for a lock.
pub(super) const GRANT: u32 = 1;

/// Marks a reply: this request or an earlier one was refused, or the lock's holder is dead.
pub(super) const REFUSED: Mark = 1;

const DERIVED: u8 = u8::MAX;
const APART: u8 = 1;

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
    /// Only a reply, which shows that the earlier requests have been served.
    Flush,
    LockShared,
    LockExclusive,
    UnlockShared,
    UnlockExclusive,
    /// Another look at the queue for locks.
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
    pub fn is_answered(self) -> bool {
        use Kind::*;
        matches!(
            self,
            Get | GetAccumulate | Swap | Flush | UnlockShared | UnlockExclusive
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
}

impl Header {
    /// A request that touches no memory.
    pub fn bare(kind: Kind) -> Self {
        Self {
            kind,
            op: PredefinedOp::NoOp,
            offset: 0,
            count: 0,
            datatype: Ok(Predefined::Byte),
            is_apart: false,
        }
    }

    /// The tag, and the start of the message.
    pub fn encode(&self) -> (u32, [u8; HEADER]) {
        let datatype = self.datatype.map_or(DERIVED, |predefined| predefined as u8);
        let tag = [
            self.kind as u8,
            self.op as u8,
            datatype,
            self.is_apart.into(),
        ];
        let words = [
            self.offset as usize,
            self.count,
            self.datatype.err().unwrap_or(0),
        ];
        (u32::from_le_bytes(tag), bytemuck::cast(words))
    }

    /// The header of a message, and the data after it.
    pub fn decode(tag: u32, message: &[u8]) -> Option<(Self, &[u8])> {
        let [kind, op, datatype, flags] = tag.to_le_bytes();
        let (words, data) = message.split_first_chunk::<HEADER>()?;
        let [offset, count, encoding]: [usize; 3] = bytemuck::cast(*words);
        let header = Self {
            kind: *KINDS.get(usize::from(kind))?,
            op: *PredefinedOp::ALL.get(usize::from(op))?,
            offset: offset as isize,
            count,
            datatype: Predefined::ALL
                .get(usize::from(datatype))
                .copied()
                .ok_or(encoding),
            is_apart: flags == APART,
        };
        Some((header, data))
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
        let datatypes = Predefined::ALL.iter().copied().map(Ok).chain([Err(77)]);
        for (index, datatype) in datatypes.enumerate() {
            let header = Header {
                kind: KINDS[index % KINDS.len()],
                op: PredefinedOp::ALL[index % PredefinedOp::ALL.len()],
                offset: -(index as isize),
                count: index << 40,
                datatype,
                is_apart: index % 2 == 0,
            };
            let (tag, start) = header.encode();
            let message = [&start[..], b"data"].concat();
            assert_eq!(Header::decode(tag, &message), Some((header, &b"data"[..])));
            assert_eq!(Header::decode(tag, &start[1..]), None);
        }
    }
}
