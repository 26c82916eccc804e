//! Short puts and gets that wait to go through the kernel together. In a list, each costs a quarter
//! of what a system call of its own would.

use methane_datatype::{Buffer, BufferMut, Datatype, Predefined};
use methane_device::{PeerMemory, PeerRegion, Region};

use super::access::{Action, Place};
use super::errand::bytes;

/// A longer list is hardly cheaper for each access.
const LONGEST: usize = 64;

/// An access of a kind that may wait.
#[derive(Clone, Copy)]
pub(super) enum Plain<'a> {
    Put(Buffer<'a>),
    Get(BufferMut<'a>),
}

impl<'a> Plain<'a> {
    pub fn of(action: Action<'a>) -> Option<Self> {
        match action {
            Action::Put(data) => Some(Self::Put(data)),
            Action::Get(room) => Some(Self::Get(room)),
            Action::Update(_) => None,
        }
    }
}

/// The accesses that wait for one target.
#[derive(Default)]
pub(super) struct Batch {
    /// Where the puts go, as offsets in the target's memory, and all their data.
    puts: Vec<PeerRegion>,
    data: Vec<u8>,
    /// Likewise where the gets come from, and their rooms.
    gets: Vec<PeerRegion>,
    rooms: Vec<Region>,
}

impl Batch {
    /// Adds an access to the contiguous bytes at `address` in the window, unless its room has holes.
    pub fn add(&mut self, access: Plain, address: usize, len: usize) -> Option<()> {
        match access {
            Plain::Put(data) => {
                let (before, len) = (self.data.len(), data.len());
                self.data.resize(before + len, 0);
                data.pack(0, &mut self.data[before..]);
                self.puts.push(PeerRegion { address, len });
            }
            Plain::Get(room) => {
                let start = room.contiguous()?;
                self.rooms.push(Region { start, len });
                self.gets.push(PeerRegion { address, len });
            }
        }
        Some(())
    }

    pub fn is_full(&self) -> bool {
        self.puts.len() + self.gets.len() >= LONGEST
    }

    /// Does the accesses, on memory that starts at `base`. `None` if the kernel refuses any.
    ///
    /// # Safety
    /// The rooms are still valid, and the accesses lie in a window there.
    pub unsafe fn copy(&mut self, memory: &dyn PeerMemory, base: usize) -> Option<()> {
        let (start, len) = (self.data.as_mut_ptr(), self.data.len());
        // SAFETY: the caller's promise.
        unsafe {
            if !self.puts.is_empty() {
                (memory.write(&[Region { start, len }], &joined(&self.puts, base))).ok()?;
            }
            if !self.gets.is_empty() {
                memory.read(&joined(&self.gets, base), &self.rooms).ok()?;
            }
        }
        Some(())
    }

    /// The accesses, as they would be made to `rank` one by one.
    ///
    /// # Safety
    /// The rooms are still valid.
    pub unsafe fn accesses(&self, rank: usize) -> impl Iterator<Item = (Action<'_>, Place<'_>)> {
        let datatype = Datatype::of(Predefined::Byte);
        let puts = self.puts.iter().scan(&self.data[..], |data, put| {
            Some(Action::Put(Buffer::from_bytes(data.split_off(..put.len)?)))
        });
        // SAFETY: the caller's promise.
        let get = |room: &Region| unsafe { bytes(*room) };
        let place = move |region: &PeerRegion| Place {
            rank,
            offset: region.address as isize,
            count: region.len,
            datatype,
        };
        let actions = puts.chain(self.rooms.iter().map(get).map(Action::Get));
        actions.zip(self.puts.iter().chain(&self.gets).map(place))
    }
}

/// The addresses of some offsets. The kernel's cost is by the region, so those that touch are one.
fn joined(regions: &[PeerRegion], base: usize) -> Vec<PeerRegion> {
    let rows = regions.chunk_by(|left, right| left.address + left.len == right.address);
    let join = |row: &[PeerRegion]| PeerRegion {
        address: base + row[0].address,
        len: row.iter().map(|region| region.len).sum(),
    };
    rows.map(join).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refused_batch_gives_back_each_access_with_its_own_data() {
        let (mut batch, mut room) = (Batch::default(), [0; 3]);
        let get = Plain::Get(BufferMut::from_bytes(&mut room));
        let [first, second] = [&b"ab"[..], b"cdef"].map(|it| Plain::Put(Buffer::from_bytes(it)));
        for (access, offset, len) in [(first, 8, 2), (get, 50, 3), (second, 10, 4)] {
            batch.add(access, offset, len).unwrap();
        }
        let (address, len) = (108, 6);
        assert_eq!(joined(&batch.puts, 100), [PeerRegion { address, len }]);

        let describe = |(action, place): (Action, Place)| {
            let mut bytes = vec![0; place.count];
            if let Action::Put(data) = action {
                data.pack(0, &mut bytes);
            }
            (place.offset, bytes)
        };
        // SAFETY: the room is still there.
        let accesses: Vec<_> = unsafe { batch.accesses(1) }.map(describe).collect();
        assert_eq!(
            accesses,
            [(8, b"ab".into()), (10, b"cdef".into()), (50, vec![0; 3])]
        );
    }
}
