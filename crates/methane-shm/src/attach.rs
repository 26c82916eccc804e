//! Cross-memory attach: copying straight to or from another process's private memory.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytemuck::Zeroable;
use libc::iovec;
use methane_transport::copy::{copy_raw, kernel_stumbles};
use methane_transport::{Error, PeerMemory, PeerRegion, Region, tick};
use rustix::io::Errno;

use crate::address::Name;
use crate::cache::LINE;
use crate::link::last_errno;

/// Why a transfer with a living peer was given up, so that a shortage is not taken for a death.
const SEVERED: &str = "the connection was dropped for want of descriptors or memory";

/// The most pieces that the kernel takes in a call.
const MOST_PIECES: usize = libc::UIO_MAXIOV as usize;

/// The bytes of a stage. It stays in a core's cache, and `malloc` does not map so few anew.
const STAGE: usize = 96 << 10;

/// A transport's name, at an address that its peers know. Finding it there proves that a process
/// id means the right process, whatever the pid namespace.
#[repr(C)]
pub struct Beacon {
    name: Name,
    /// Peers write here to learn whether they may.
    scratch: AtomicU64,
}

impl Beacon {
    pub fn new(name: Name) -> Box<Self> {
        let scratch = AtomicU64::new(0);
        Box::new(Self { name, scratch })
    }

    pub fn address(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }

    pub fn name(&self) -> Name {
        self.name
    }
}

impl Drop for Beacon {
    fn drop(&mut self) {
        // SAFETY: the field is ours. The write is volatile because only other processes read it.
        unsafe { (&raw mut self.name).write_volatile(Name::zeroed()) };
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

impl Direction {
    /// Puts something of this process's and the peer's in the order destination, source.
    pub fn order<T>(self, here: T, there: T) -> (T, T) {
        match self {
            Self::Read => (here, there),
            Self::Write => (there, here),
        }
    }
}

/// A process whose memory this one may read and write.
pub struct Attachment {
    pid: i32,
    beacon: usize,
    name: Name,
    /// When the beacon was last seen. A dead peer's id may since have gone to another process.
    verified: AtomicU64,
}

impl Attachment {
    /// Tries both directions, since a sandbox may forbid either.
    pub fn probe(pid: i32, beacon: usize, name: Name) -> Result<Self, Errno> {
        let verified = AtomicU64::new(0);
        let attachment = Self {
            pid,
            beacon,
            name,
            verified,
        };
        let mut word = 0_u64;
        let here = piece((&raw mut word).expose_provenance(), size_of_val(&word));
        let scratch = beacon.wrapping_add(std::mem::offset_of!(Beacon, scratch));
        let there = piece(scratch, here.iov_len);
        // SAFETY: the word is there to be written, and `copy` first checks whose it is.
        unsafe { attachment.copy(Direction::Write, &mut [here], &mut [there]) }?;
        Ok(attachment)
    }

    fn verify(&self) -> Result<(), Errno> {
        let now = tick();
        if self.verified.load(Relaxed) != now {
            let mut name = Name::zeroed();
            let here = piece((&raw mut name).expose_provenance(), size_of::<Name>());
            // SAFETY: `here` is the local variable.
            match unsafe {
                self.call(
                    Direction::Read,
                    &[here],
                    &[piece(self.beacon, here.iov_len)],
                )
            } {
                Ok(_) if name == self.name => self.verified.store(now, Relaxed),
                Ok(_) | Err(Errno::FAULT) => return Err(Errno::SRCH),
                Err(errno) => return Err(errno),
            }
        }
        Ok(())
    }

    /// Copies between two lists of equally many bytes, and uses them up.
    ///
    /// # Safety
    /// The side that is written has been set aside for it.
    pub unsafe fn copy(
        &self,
        direction: Direction,
        here: &mut [iovec],
        there: &mut [iovec],
    ) -> Result<(), Errno> {
        self.verify()?;
        if let (&mut [here], &mut [there]) = (&mut *here, &mut *there)
            && let (to, from) = direction.order(here.iov_base, there.iov_base)
            && here.iov_len == there.iov_len
            && kernel_stumbles(to.addr(), from.addr(), here.iov_len)
        {
            // SAFETY: the caller's promise.
            return unsafe { self.copy_by_stages(direction, here, there.iov_base.addr()) };
        }
        // SAFETY: the caller's promise.
        unsafe { self.copy_straight(direction, here, there) }
    }

    /// Goes through a buffer that is aligned like the peer's.
    ///
    /// # Safety
    /// As for [`copy`](Self::copy), with as many bytes `there` as `here`.
    unsafe fn copy_by_stages(
        &self,
        direction: Direction,
        here: iovec,
        there: usize,
    ) -> Result<(), Errno> {
        let mut room = Vec::<u8>::with_capacity(here.iov_len.min(STAGE) + LINE);
        let start = room.as_mut_ptr();
        let stage = start.wrapping_add(there.wrapping_sub(start.addr()) % LINE);
        for done in (0..here.iov_len).step_by(STAGE) {
            let len = STAGE.min(here.iov_len - done);
            let own = here.iov_base.cast::<u8>().wrapping_add(done);
            let staged = &mut [piece(stage.expose_provenance(), len)];
            // SAFETY: the stage has room for these bytes, and the caller vouches for the rest.
            unsafe {
                if direction == Direction::Write {
                    copy_raw(stage, own, len);
                }
                self.copy_straight(
                    direction,
                    staged,
                    &mut [piece(there.wrapping_add(done), len)],
                )?;
                if direction == Direction::Read {
                    copy_raw(own, stage, len);
                }
            }
        }
        Ok(())
    }

    /// # Safety
    /// As for [`copy`](Self::copy).
    unsafe fn copy_straight(
        &self,
        direction: Direction,
        mut here: &mut [iovec],
        mut there: &mut [iovec],
    ) -> Result<(), Errno> {
        let mut copied = 0;
        loop {
            (here, there) = (skip(here, copied), skip(there, copied));
            match (here.is_empty(), there.is_empty()) {
                (true, true) => return Ok(()),
                // SAFETY: the caller's promise.
                (false, false) => copied = unsafe { self.call(direction, here, there) }?,
                _ => return Err(Errno::INVAL),
            }
        }
    }

    /// One system call, which may stop short but copies something.
    unsafe fn call(
        &self,
        direction: Direction,
        here: &[iovec],
        there: &[iovec],
    ) -> Result<usize, Errno> {
        let call = match direction {
            Direction::Read => libc::process_vm_readv,
            Direction::Write => libc::process_vm_writev,
        };
        let count = |list: &[iovec]| list.len().min(MOST_PIECES) as libc::c_ulong;
        let (local, remote) = (here.as_ptr(), there.as_ptr());
        // SAFETY: the lists are as long as stated, and the caller vouches for what they name.
        match unsafe { call(self.pid, local, count(here), remote, count(there), 0) } {
            ..0 => Err(last_errno()),
            0 => Err(Errno::FAULT),
            copied => Ok(copied as usize),
        }
    }

    unsafe fn copy_lists(
        &self,
        direction: Direction,
        here: &[Region],
        there: &[PeerRegion],
    ) -> Result<(), Error> {
        let local = |region: &Region| piece(region.start.expose_provenance(), region.len);
        let remote = |region: &PeerRegion| piece(region.address, region.len);
        let mut here: Vec<_> = here.iter().map(local).collect();
        let mut there: Vec<_> = there.iter().map(remote).collect();
        // SAFETY: the caller's promise.
        unsafe { self.copy(direction, &mut here, &mut there) }.map_err(copy_error)
    }
}

impl PeerMemory for Attachment {
    unsafe fn read(&self, from: &[PeerRegion], into: &[Region]) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.copy_lists(Direction::Read, into, from) }
    }

    unsafe fn write(&self, from: &[Region], into: &[PeerRegion]) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.copy_lists(Direction::Write, from, into) }
    }
}

pub fn piece(address: usize, len: usize) -> iovec {
    iovec {
        iov_base: std::ptr::with_exposed_provenance_mut(address),
        iov_len: len,
    }
}

/// What is left of `list` after `bytes`, starting at a piece that is not empty.
fn skip(list: &mut [iovec], mut bytes: usize) -> &mut [iovec] {
    let mut whole = 0;
    while let Some(next) = list.get_mut(whole) {
        if next.iov_len > bytes {
            *next = piece(next.iov_base.addr() + bytes, next.iov_len - bytes);
            break;
        }
        bytes -= next.iov_len;
        whole += 1;
    }
    &mut list[whole..]
}

pub fn copy_error(errno: Errno) -> Error {
    match errno {
        Errno::SRCH => Error::PeerLost,
        Errno::CONNABORTED => Error::Unreachable(SEVERED.into()),
        _ => Error::during("copy between two processes' buffers")(errno),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_by_stages_is_whole_and_touches_nothing_else() {
        let beacon = Beacon::new(Name::zeroed());
        let own = Attachment::probe(std::process::id() as i32, beacon.address(), beacon.name());
        let (own, size) = (own.unwrap(), 2 * STAGE + 200);
        let mut source: Vec<u8> = (0..size).map(|at| (at % 251) as u8 + 1).collect();
        for direction in [Direction::Read, Direction::Write] {
            for (to, from, len) in [(16, 0, 5000), (1, 70, STAGE), (63, 2, 2 * STAGE + 9)] {
                let (mut bytes, mut expected) = (vec![0; size], vec![0; size]);
                expected[to..][..len].copy_from_slice(&source[from..][..len]);
                let ends = [&mut bytes[to..], &mut source[from..]];
                let [to, from] = ends.map(|it| it.as_mut_ptr().expose_provenance());
                let (here, there) = direction.order(to, from);
                // SAFETY: both have that many bytes left.
                unsafe { own.copy_by_stages(direction, piece(here, len), there) }.unwrap();
                assert!(bytes == expected, "{len} bytes");
            }
        }
    }
}
