//! The table that maps the handles of one kind to their entries.
//!
//! Looking up takes no lock and writes nothing. A slot holds the whole handle that it answers to,
//! so a freed or made-up handle, or one of another kind, finds nothing.
//!
//! A handle that the table makes is the same 32 bits in every ABI, and so also its Fortran value.
//! From the top: a set bit, 4 bits of kind, 6 of generation and 21 of index. Sign-extended, it is
//! never the address of anything.

use std::collections::VecDeque;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI64, AtomicPtr};

use methane_mpir::device::BiasedLock;

use crate::{Raw, abi};

const INDEX_BITS: u32 = 21;
const GENERATION_BITS: u32 = 6;
const GENERATIONS: i64 = ((1 << GENERATION_BITS) - 1) << INDEX_BITS;
const CHUNK: usize = 1024;
const HASHES: usize = 256;
/// One run of slots for the library's own constants, and one for the program's copies of them.
const PREDEFINED: usize = 2 * HASHES;

/// How many freed slots wait before the oldest is reused. A stale handle can be taken for a new one
/// only after 64 times as many objects have come and gone.
const QUARANTINE: usize = 64;

/// The most objects of one kind that can exist at once.
pub const CAPACITY: usize = 1 << INDEX_BITS;

pub struct Table {
    /// Open addressing, by a hash that is perfect for the datatypes and operations of each ABI.
    predefined: [Slot; PREDEFINED],
    /// Each is null or a leaked array of `CHUNK` slots.
    chunks: [AtomicPtr<Slot>; CAPACITY / CHUNK],
    unused: BiasedLock<Unused>,
}

struct Slot {
    /// Zero while empty. Stored with release after `entry`, and loaded with acquire before it.
    handle: AtomicI64,
    entry: AtomicPtr<()>,
}

struct Unused {
    /// The handles that the freed slots will have next, the oldest first.
    freed: VecDeque<Raw>,
    /// The first index never used.
    next: usize,
}

impl Unused {
    fn release(&mut self, handle: Raw) {
        let generation = (handle.value() + (1 << INDEX_BITS)) & GENERATIONS;
        let next = Raw::new(handle.value() & !GENERATIONS | generation);
        self.freed.push_back(next);
    }
}

impl Slot {
    const fn empty() -> Self {
        Self {
            handle: AtomicI64::new(0),
            entry: AtomicPtr::new(ptr::null_mut()),
        }
    }

    #[inline(always)]
    fn holds(&self, handle: Raw) -> bool {
        self.handle.load(Acquire) == handle.value()
    }

    /// The handle 0 finds an empty slot, which has none.
    #[inline(always)]
    fn entry(&self) -> Option<NonNull<()>> {
        NonNull::new(self.entry.load(Relaxed))
    }
}

impl Table {
    pub const fn new() -> Self {
        Self {
            predefined: [const { Slot::empty() }; PREDEFINED],
            chunks: [const { AtomicPtr::new(ptr::null_mut()) }; CAPACITY / CHUNK],
            unused: BiasedLock::new(Unused {
                freed: VecDeque::new(),
                next: 0,
            }),
        }
    }

    /// The entry of a live handle.
    #[inline(always)]
    pub fn get(&self, handle: Raw) -> Option<NonNull<()>> {
        let predefined = &self.predefined[hash(handle)];
        // Read first, or the three ways to a slot would be joined ahead of one read.
        let (is_there, entry) = (predefined.holds(handle), predefined.entry());
        if is_there {
            return entry;
        }
        std::hint::cold_path();
        self.find(handle)?.entry()
    }

    /// The same, for a kind of which none is predefined.
    #[inline(always)]
    pub fn get_made(&self, handle: Raw) -> Option<NonNull<()>> {
        self.slot(handle).filter(|slot| slot.holds(handle))?.entry()
    }

    /// A new handle with the given 4 bits of kind, which finds nothing until it is filled.
    pub fn reserve(&self, kind: u8) -> Option<Raw> {
        let mut unused = self.unused.lock();
        let index = unused.next;
        if unused.freed.len() > QUARANTINE || index == CAPACITY {
            return unused.freed.pop_front();
        }
        if index.is_multiple_of(CHUNK) {
            let chunk = Vec::from_iter((0..CHUNK).map(|_| Slot::empty())).leak();
            self.chunks[index / CHUNK].store(chunk.as_mut_ptr(), Release);
        }
        unused.next += 1;
        let top = (0x10 | i64::from(kind)) << (INDEX_BITS + GENERATION_BITS);
        Some(Raw::from_bits(top | index as i64))
    }

    /// Gives a reserved handle its entry.
    pub fn fill(&self, handle: Raw, entry: NonNull<()>) {
        publish(self.slot(handle), handle, entry);
    }

    /// Gives back a handle that is reserved but not filled.
    pub fn release(&self, handle: Raw) {
        self.unused.lock().release(handle);
    }

    /// Gives one of the ABI's constants its entry.
    pub fn predefine(&self, handle: Raw, entry: NonNull<()>) {
        let _one_at_a_time = self.unused.lock();
        let empty = self.probes(handle).find(|slot| slot.holds(Raw::new(0)));
        publish(empty, handle, entry);
    }

    /// Ends a handle, and gives its entry to the one thread that did so.
    pub fn remove(&self, handle: Raw) -> Option<NonNull<()>> {
        let mut unused = self.unused.lock();
        let slot = self.find(handle)?;
        let entry = slot.entry()?;
        slot.handle.store(0, Relaxed);
        slot.entry.store(ptr::null_mut(), Relaxed);
        if !self.contains_predefined(slot) {
            unused.release(handle);
        }
        Some(entry)
    }

    /// Whether a handle is one of the ABI's constants.
    pub fn is_predefined(&self, handle: Raw) -> bool {
        self.find(handle)
            .is_some_and(|slot| self.contains_predefined(slot))
    }

    fn contains_predefined(&self, slot: &Slot) -> bool {
        self.predefined
            .as_ptr_range()
            .contains(&ptr::from_ref(slot))
    }

    #[inline(always)]
    fn find(&self, handle: Raw) -> Option<&Slot> {
        match self.slot(handle) {
            Some(slot) if slot.holds(handle) => Some(slot),
            _ => self.probes(handle).find(|slot| slot.holds(handle)),
        }
    }

    /// The slots that a constant may be in, the likeliest first.
    fn probes(&self, handle: Raw) -> impl Iterator<Item = &Slot> {
        let (before, after) = self.predefined.split_at(hash(handle));
        after.iter().chain(before)
    }

    /// The slot that a handle's index names.
    #[inline(always)]
    fn slot(&self, handle: Raw) -> Option<&Slot> {
        let index = handle.value() as usize % CAPACITY;
        let chunk = NonNull::new(self.chunks[index / CHUNK].load(Acquire))?;
        // SAFETY: a chunk has `CHUNK` slots and is never freed.
        Some(unsafe { chunk.add(index % CHUNK).as_ref() })
    }
}

fn publish(slot: Option<&Slot>, handle: Raw, entry: NonNull<()>) {
    let slot = slot.expect("a reserved handle has a slot, and constants are few");
    slot.entry.store(entry.as_ptr(), Relaxed);
    slot.handle.store(handle.value(), Release);
}

#[inline(always)]
fn hash(handle: Raw) -> usize {
    let value = handle.value() as usize;
    // The unit tests are linked into no library, and so have no ABI.
    if cfg!(test) || abi().objects.is_empty() {
        return (value ^ value >> 24) % HASHES;
    }
    // Such objects lie side by side, mostly 512 bytes apart: in the library's zeroed data, or below
    // the library if the program has copied them.
    let is_copy = value < ptr::from_ref(abi()).addr();
    (value >> 9) % HASHES + usize::from(is_copy) * HASHES
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(number: usize) -> NonNull<()> {
        NonNull::without_provenance((number + 1).try_into().unwrap())
    }

    fn insert(table: &Table, number: usize) -> Raw {
        let handle = table.reserve(4).unwrap();
        table.fill(handle, entry(number));
        handle
    }

    #[test]
    fn a_stale_handle_stays_stale_while_its_slot_is_reused() {
        let table = Table::new();
        let stale = insert(&table, 0);
        assert_eq!(table.remove(stale), Some(entry(0)));
        for number in 1..QUARANTINE << GENERATION_BITS {
            let handle = insert(&table, number);
            assert_eq!(table.get(stale), None);
            assert_eq!(table.remove(handle), Some(entry(number)));
            assert_eq!(table.remove(handle), None);
        }
        assert_eq!(table.unused.lock().next, QUARANTINE + 1);
    }

    #[test]
    fn made_up_handles_find_nothing() {
        let table = Table::new();
        let live = insert(&table, 0).value();
        for value in [
            0,
            1,
            -1,
            live + 1,
            live ^ 1 << 27,
            live as u32 as i64,
            i64::MIN,
        ] {
            assert_eq!(table.get(Raw::new(value)), None, "{value:#x}");
            assert_eq!(table.remove(Raw::new(value)), None, "{value:#x}");
        }
        assert_eq!(table.get(Raw::new(live)), Some(entry(0)));
    }

    #[test]
    fn constants_with_one_hash_are_all_found() {
        let table = Table::new();
        let handles = [0x1ff, 0x2ff, 0x3ff].map(Raw::new);
        for (number, &handle) in handles.iter().enumerate() {
            table.predefine(handle, entry(number));
        }
        assert_eq!(
            handles.map(|handle| table.get(handle)),
            [0, 1, 2].map(|n| Some(entry(n)))
        );
        assert!(table.is_predefined(handles[2]));
    }

    #[test]
    fn a_full_table_refuses_and_then_reuses() {
        let table = Table::new();
        let last = (0..CAPACITY)
            .map(|number| insert(&table, number))
            .max_by_key(|raw| raw.value())
            .unwrap();
        assert_eq!(table.reserve(4), None);
        assert_eq!(table.remove(last), Some(entry(CAPACITY - 1)));
        assert!(table.reserve(4).is_some_and(|handle| handle != last));
    }
}
