//! Memory for one-sided windows, which a peer reaches without its owner's help.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;

use bytemuck::{Pod, Zeroable};
use methane_transport::{Error, NodeMemory, PeerMemory, Region, Segment};

use crate::address::Name;
use crate::attach::{Attachment, Beacon};
use crate::memfd::Mapping;

/// Names a descriptor of the segment's maker, and the file that it must turn out to be.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct SegmentTicket {
    pid: u32,
    descriptor: i32,
    file: [u64; 2],
    len: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct ProcessTicket {
    name: Name,
    pid: u64,
    beacon: u64,
}

pub struct Node {
    pub beacon: Box<Beacon>,
    pub single_copy: bool,
}

/// Shared segments for a process that has no transport. It attaches to no other's private memory.
pub fn shared_segments() -> impl NodeMemory {
    Node {
        beacon: Beacon::new(Name::zeroed()),
        single_copy: false,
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
        Ok(Box::new(Shared {
            mapping,
            ticket,
            file: Some(file),
        }))
    }

    fn map(&self, ticket: &[u8]) -> Result<Box<dyn Segment>, Error> {
        let ticket: SegmentTicket = bytemuck::try_pod_read_unaligned(ticket)
            .map_err(|_| Error::Malformed("ticket for shared memory"))?;
        let file = redeem(&ticket).map_err(Error::during("open a peer's shared memory"))?;
        Ok(Box::new(Shared {
            mapping: Mapping::open(&file, (ticket.len as usize).max(1))?,
            ticket,
            file: None,
        }))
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

/// The descriptor may by now stand for another file, such as a device that is not safe to open.
fn redeem(ticket: &SegmentTicket) -> io::Result<OwnedFd> {
    let check = |found: Metadata| match identity(&found) == ticket.file {
        true => Ok(()),
        false => Err(io::Error::from(io::ErrorKind::NotFound)),
    };
    let path = format!("/proc/{}/fd/{}", ticket.pid, ticket.descriptor);
    check(fs::metadata(&path)?)?;
    let file = File::options().read(true).write(true).open(&path)?;
    check(file.metadata()?)?;
    Ok(file.into())
}

struct Shared {
    mapping: Mapping,
    ticket: SegmentTicket,
    file: Option<File>,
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
        self.file = None;
    }
}
