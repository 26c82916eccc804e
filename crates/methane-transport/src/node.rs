//! Memory that the processes of one node reach without each other's help, for one-sided windows.

use crate::{Error, Region};

/// Shares memory among the processes that a [`Shm`](crate::Shm) reaches. No call needs the other
/// process to poll, and any thread may make one.
pub trait NodeMemory: Send + Sync {
    /// Makes `len` zeroed bytes, aligned to a page, that other processes can map.
    fn create(&self, len: usize) -> Result<Box<dyn Segment>, Error>;

    /// Maps the segment with this [`Segment::ticket`]. It needs no cross-memory attach, but fails
    /// if its maker is hidden from this process, as in another pid namespace.
    fn map(&self, ticket: &[u8]) -> Result<Box<dyn Segment>, Error>;

    /// The ticket of a segment made here that holds all of `bytes`, and their offset in it.
    fn find(&self, bytes: Region) -> Option<(Vec<u8>, usize)>;

    /// What a peer passes to [`attach`](Self::attach). It is under 60 bytes long.
    fn ticket(&self) -> Vec<u8>;

    /// The private memory of the process with this [`ticket`](Self::ticket), if the system lets
    /// this one both read and write it.
    fn attach(&self, ticket: &[u8]) -> Option<Box<dyn PeerMemory>>;
}

/// Shared memory, mapped until this is dropped. It outlives its maker.
pub trait Segment: Send + Sync {
    /// Where it lies in this process.
    fn region(&self) -> Region;

    /// What a peer passes to [`NodeMemory::map`]. It is under 60 bytes long.
    fn ticket(&self) -> Vec<u8>;

    /// Gives up the descriptor behind the ticket, once every peer has mapped the segment.
    fn expire_ticket(&mut self);

    /// Keeps this process's stores to itself from now on, as a forked child should. A page that it
    /// has not written still shows those of others. It fails once the ticket has expired.
    fn unshare(&mut self) -> Result<(), Error>;

    /// Drops it. In the process that made it, while its ticket is valid, that frees its pages though
    /// others have it mapped.
    ///
    /// # Safety
    /// No process uses it any more.
    unsafe fn discard(self: Box<Self>);
}

/// Contiguous bytes of another process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PeerRegion {
    /// The address there of the first byte.
    pub address: usize,
    /// How many bytes.
    pub len: usize,
}

/// Another process's address space. Both lists of a call hold the same number of bytes, cut in
/// any way. A call that fails may have copied some of them.
pub trait PeerMemory: Send + Sync {
    /// Copies `from` the peer `into` this process.
    ///
    /// # Safety
    /// `into` is writable and otherwise unused during the call.
    unsafe fn read(&self, from: &[PeerRegion], into: &[Region]) -> Result<(), Error>;

    /// Copies `from` this process `into` the peer.
    ///
    /// # Safety
    /// The peer has set `into` aside for this.
    unsafe fn write(&self, from: &[Region], into: &[PeerRegion]) -> Result<(), Error>;
}
