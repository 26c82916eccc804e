//! The short accesses of a burst, which wait to be done together: by the target, as one errand or
//! request, or else by the kernel, for a quarter of a system call each.

use methane_datatype::{Buffer, BufferMut, Datatype, Predefined};
use methane_device::Region;

use super::access::{Action, Place};
use super::errand::bytes;
use super::hatch::TRAY;
use super::list;
use super::wire::{Header, Kind, Parts};

/// A longer list is hardly cheaper for each access.
const LONGEST: usize = 64;

/// The accesses that wait for one target.
#[derive(Default)]
pub(super) struct Batch {
    list: Vec<u8>,
    count: usize,
    /// Whether it is for the target to do, however long that takes.
    pub is_for_server: bool,
    /// Whether it has more than puts and gets. It then fits a tray, and no update may overtake it.
    pub has_updates: bool,
    /// Where the results go, and the place through which they all come.
    rooms: Vec<Region>,
    fetched: Vec<u8>,
}

impl Batch {
    pub fn len(&self) -> usize {
        self.count
    }

    pub fn fetches(&self) -> bool {
        !self.rooms.is_empty()
    }

    /// Whether it has room for another access to `len` bytes. One that the target may have to do, as
    /// when it `is_for_target`, must fit an errand or a request.
    #[inline(always)]
    pub fn can_take(&self, parts: &Parts, len: usize, is_for_target: bool) -> bool {
        let results = if parts.kind.is_answered() { len } else { 0 };
        let added = list::entry_len(parts.data_len()) + results;
        let needs_tray =
            is_for_target || parts.is_update() || self.has_updates || self.is_for_server;
        self.count < LONGEST
            && (!needs_tray || self.list.len() + self.fetched.len() + added <= TRAY)
    }

    /// Adds an access to contiguous bytes, unless its room has holes or it needs a derived datatype.
    #[inline(always)]
    pub fn add(&mut self, parts: &Parts, place: Place) -> Option<()> {
        let (start, before) = (parts.room.contiguous()?, self.list.len());
        let len = place.len();
        let header = match parts.is_update() {
            true => Header::plain(parts, place)?,
            false => parts.header(place.first(), len, Ok(Predefined::Byte)),
        };
        if parts.kind.is_answered() {
            self.rooms.push(Region { start, len });
            self.fetched.resize(self.fetched.len() + len, 0);
        }
        (self.list).resize(before + list::entry_len(parts.data_len()), 0);
        list::write(&mut self.list[before..], header, parts).expect("the access is short");
        self.count += 1;
        self.has_updates |= parts.is_update();
        Some(())
    }

    /// All of it, as one access to `rank`.
    pub fn whole(&mut self, rank: usize) -> (Parts<'_>, Place<'static>) {
        let place = bytes_at(rank, 0, self.fetched.len());
        let mut parts = Parts::bare(match self.fetches() {
            true => Kind::List,
            false => Kind::WriteList,
        });
        parts.data[0] = Buffer::from_bytes(&self.list);
        parts.room = BufferMut::from_bytes(&mut self.fetched);
        (parts, place)
    }

    /// Its [list], and the place for its results.
    pub fn contents(&mut self) -> (&[u8], &mut [u8]) {
        (&self.list, &mut self.fetched)
    }

    /// Gives the rooms their data, once the accesses have been done.
    ///
    /// # Safety
    /// The rooms are still valid.
    pub unsafe fn deliver(&self) {
        let mut fetched = &self.fetched[..];
        for &room in &self.rooms {
            let own;
            (own, fetched) = fetched.split_at(room.len);
            // SAFETY: the caller's promise, and a room is its access's own.
            unsafe { bytes(room).copy_from(Buffer::from_bytes(own)) };
        }
    }

    /// The accesses, if it has no updates, as they would be made to `rank` one by one.
    ///
    /// # Safety
    /// The rooms are still valid.
    pub unsafe fn accesses(&self, rank: usize) -> impl Iterator<Item = (Action<'_>, Place<'_>)> {
        let mut rooms = self.rooms.iter();
        list::entries(&self.list).map_while(move |(header, data)| {
            let action = match header.kind {
                // SAFETY: the caller's promise.
                Kind::Get => Action::Get(unsafe { bytes(*rooms.next()?) }),
                _ => Action::Put(Buffer::from_bytes(data)),
            };
            Some((action, bytes_at(rank, header.offset, header.count)))
        })
    }

    pub fn clear(&mut self) {
        self.list.clear();
        self.rooms.clear();
        self.fetched.clear();
        (self.count, self.is_for_server, self.has_updates) = (0, false, false);
    }
}

pub(super) fn bytes_at(rank: usize, offset: isize, count: usize) -> Place<'static> {
    Place {
        rank,
        offset,
        count,
        datatype: Datatype::of(Predefined::Byte),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refused_batch_gives_back_each_access_with_its_own_data() {
        let (mut batch, mut room) = (Batch::default(), [0; 3]);
        let get = Action::Get(BufferMut::from_bytes(&mut room));
        let [first, second] = [&b"ab"[..], b"cdef"].map(|it| Action::Put(Buffer::from_bytes(it)));
        for (action, offset, len) in [(first, 8, 2), (get, 50, 3), (second, 10, 4)] {
            batch
                .add(&Parts::of(action), bytes_at(1, offset, len))
                .unwrap();
        }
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
            [(8, b"ab".into()), (50, vec![0; 3]), (10, b"cdef".into())]
        );
    }
}
