//! Memory for windows and for the program's buffers, which a peer reaches without its owner's help.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use methane_transport::{Error, NodeMemory, PeerMemory, Region, Segment};
use parking_lot::Mutex;
use rustix::fs::{FallocateFlags, fallocate};

use crate::address::Name;
use crate::attach::{Attachment, Beacon};
use crate::memfd::Mapping;

/// Names a descriptor of the segment's maker, and the file that it must turn out to be.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct SegmentTicket {
    pid: u32,
    descriptor: i32,
    file: [u64; 2],
    pub len: u64,
}

impl SegmentTicket {
    /// Whether it has the descriptor that another of its maker's had, which has therefore expired.
    pub fn succeeds(&self, other: &Self) -> bool {
        self.descriptor == other.descriptor && self.file != other.file
    }

    pub fn redeem(&self) -> Result<Mapping, Error> {
        let file = (self.open()).map_err(Error::during("open a peer's shared memory"))?;
        Mapping::open(&file, (self.len as usize).max(1))
    }

    /// The descriptor may by now stand for another file, such as a device that is not safe to open.
    fn open(&self) -> io::Result<OwnedFd> {
        let check = |found: Metadata| match identity(&found) == self.file {
            true => Ok(()),
            false => Err(io::Error::from(io::ErrorKind::NotFound)),
        };
        let path = format!("/proc/{}/fd/{}", self.pid, self.descriptor);
        check(fs::metadata(&path)?)?;
        let file = File::options().read(true).write(true).open(&path)?;
        check(file.metadata()?)?;
        Ok(file.into())
    }
}

/// A byte of a segment, as any process can find it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Place {
    pub segment: SegmentTicket,
    pub offset: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct ProcessTicket {
    name: Name,
    pid: u64,
    beacon: u64,
}

/// This process's segments whose tickets have not expired, by address.
type Offered = Arc<Mutex<BTreeMap<usize, SegmentTicket>>>;

pub struct Node {
    pub beacon: Box<Beacon>,
    pub single_copy: bool,
    offered: Offered,
}

/// Shared segments for a process that has no transport. It attaches to no other's private memory.
pub fn shared_segments() -> impl NodeMemory {
    Node::new(Name::zeroed(), false)
}

impl Node {
    pub fn new(name: Name, single_copy: bool) -> Self {
        Self {
            beacon: Beacon::new(name),
            single_copy,
            offered: Offered::default(),
        }
    }

    /// Where `bytes` start, if they are all in one segment that a peer can map.
    pub fn place_of(&self, bytes: Region) -> Option<Place> {
        let (offered, address) = (self.offered.lock(), bytes.start.addr());
        let (start, &segment) = offered.range(..=address).next_back()?;
        let offset = (address - start) as u64;
        (offset.checked_add(bytes.len as u64)? <= segment.len).then_some(Place { segment, offset })
    }
}

impl NodeMemory for Node {
    fn create(&self, len: usize) -> Result<Box<dyn Segment>, Error> {
        let (mapping, file) = Mapping::create("methane-window", len.max(1))?;
        let file = File::from(file);
        let metadata = (file.metadata()).map_err(Error::during("inspect shared memory"))?;
        let ticket = SegmentTicket {
            pid: std::process::id(),
            descriptor: file.as_raw_fd(),
            file: identity(&metadata),
            len: len as u64,
        };
        let address = mapping.at::<u8>(0).addr().get();
        self.offered.lock().insert(address, ticket);
        Ok(Box::new(Shared {
            mapping,
            ticket,
            offer: Some((file, self.offered.clone())),
            is_unshared: false,
        }))
    }

    fn map(&self, ticket: &[u8]) -> Result<Box<dyn Segment>, Error> {
        let ticket: SegmentTicket = bytemuck::try_pod_read_unaligned(ticket)
            .map_err(|_| Error::Malformed("ticket for shared memory"))?;
        Ok(Box::new(Shared {
            mapping: ticket.redeem()?,
            ticket,
            offer: None,
            is_unshared: false,
        }))
    }

    fn find(&self, bytes: Region) -> Option<(Vec<u8>, usize)> {
        let Place { segment, offset } = self.place_of(bytes)?;
        Some((bytemuck::bytes_of(&segment).to_vec(), offset as usize))
    }

    fn ticket(&self) -> Vec<u8> {
        let ticket = ProcessTicket {
            name: self.beacon.name(),
            pid: std::process::id().into(),
            beacon: self.beacon.address() as u64,
        };
        bytemuck::bytes_of(&ticket).to_vec()
    }

    fn attach(&self, ticket: &[u8]) -> Option<Box<dyn PeerMemory>> {
        let ticket: ProcessTicket = bytemuck::try_pod_read_unaligned(ticket).ok()?;
        let probe = || Attachment::probe(ticket.pid as i32, ticket.beacon as usize, ticket.name);
        Some(Box::new(self.single_copy.then(probe)?.ok()?))
    }
}

fn identity(file: &Metadata) -> [u64; 2] {
    [file.dev(), file.ino()]
}

struct Shared {
    mapping: Mapping,
    ticket: SegmentTicket,
    /// What is behind the ticket, in the process that made it.
    offer: Option<(File, Offered)>,
    is_unshared: bool,
}

impl Segment for Shared {
    fn region(&self) -> Region {
        Region {
            start: self.mapping.at(0).as_ptr(),
            len: self.ticket.len as usize,
        }
    }

    fn ticket(&self) -> Vec<u8> {
        bytemuck::bytes_of(&self.ticket).to_vec()
    }

    fn expire_ticket(&mut self) {
        if let Some((_file, offered)) = self.offer.take() {
            offered.lock().remove(&self.region().start.addr());
        }
    }

    fn unshare(&mut self) -> Result<(), Error> {
        // To map it again would lose what has been written since.
        if !self.is_unshared {
            let expired = Error::Malformed("ticket for shared memory");
            let (file, _) = self.offer.as_ref().ok_or(expired)?;
            // SAFETY: it is the mapping's file.
            unsafe { self.mapping.unshare(file) }?;
            self.is_unshared = true;
        }
        Ok(())
    }

    unsafe fn discard(self: Box<Self>) {
        // A forked child speaks only for itself.
        if let Some((file, _)) = self
            .offer
            .as_ref()
            .filter(|_| self.ticket.pid == std::process::id())
        {
            // Unlike `madvise`, this frees locked pages too. A refusal only leaves them in use.
            let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            let _ = fallocate(file, hole, 0, self.ticket.len);
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.expire_ticket();
    }
}
