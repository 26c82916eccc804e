//! Frames arrive whole and in order, and neither side sleeps through what it waits for.

use std::ptr::NonNull;
use std::sync::Arc;

use loom::thread;

use super::bell::Bell;
use super::explore;
use super::ring::{Body, Control, INLINE, Reader, Ring, Slot, Writer};
use super::sync::{AtomicU64, Ordering::SeqCst, UnsafeCell, fence};

/// The memory of a ring. Each model joins its threads before it drops this.
struct Memory {
    control: Box<Control>,
    slots: Vec<Slot>,
}

impl Memory {
    fn new(slots: usize) -> Self {
        let slot = |_| Slot {
            stamp: AtomicU64::new(0),
            body: UnsafeCell::new(Body {
                header: Default::default(),
                inline: [0; INLINE],
            }),
        };
        Self {
            control: Box::default(),
            slots: (0..slots).map(slot).collect(),
        }
    }

    fn ends(&self, barriers: bool) -> (Writer, Reader) {
        let slots = NonNull::from(self.slots.as_slice()).cast();
        // SAFETY: the memory is zeroed, and outlives the two ends.
        let ring = unsafe { Ring::new(NonNull::from(&*self.control), slots, self.slots.len()) };
        (Writer::new(ring), Reader::new(ring, barriers))
    }
}

/// Sends `value`, and returns whether the reader had to be woken.
fn send(writer: &mut Writer, value: u64, bell: &Bell) -> bool {
    assert!(writer.has_room());
    // SAFETY: there is room.
    let knock = unsafe { writer.push(0, |body| body.header.0[0] = value) };
    knock && writer.knock().is_some_and(|tone| bell.ring(tone))
}

fn receive(reader: &mut Reader) -> Option<u64> {
    reader.arrived()?;
    // SAFETY: a frame has arrived.
    let word = unsafe { reader.peek(|body| body.header.0[0]) };
    reader.pop();
    Some(word)
}

/// Stops watching the ring, and returns whether it was still empty.
fn cool(reader: &mut Reader, tone: u64) -> bool {
    let _heavy = reader.cool(tone);
    fence(SeqCst);
    reader.arrived().is_none()
}

#[test]
fn a_slot_is_written_again_only_after_it_was_read() {
    explore(|| {
        let memory = Memory::new(1);
        let (mut writer, mut reader) = memory.ends(true);
        let bell = Bell::default();
        send(&mut writer, 1, &bell);
        let writing = thread::spawn(move || {
            writer.refresh();
            writer.has_room() && !send(&mut writer, 2, &bell)
        });
        assert_eq!(receive(&mut reader), Some(1));
        assert!(!reader.publish());
        let early = receive(&mut reader);
        let sent = writing.join().unwrap();
        assert_eq!(early.or_else(|| receive(&mut reader)), sent.then_some(2));
    });
}

#[test]
fn a_reader_that_sleeps_is_woken_by_a_frame() {
    for hot in [false, true] {
        explore(move || {
            let memory = Memory::new(1);
            let (mut writer, mut reader) = memory.ends(hot);
            reader.heat();
            let bell = Arc::new(Bell::default());
            let their_bell = bell.clone();
            let writing = thread::spawn(move || send(&mut writer, 1, &their_bell));
            let sleeps = bell.doze() && cool(&mut reader, 5);
            let woken = writing.join().unwrap();
            assert!(!sleeps || woken);
        });
    }
}

#[test]
fn a_frame_in_an_unwatched_ring_is_found_by_its_tone() {
    explore(|| {
        let memory = Memory::new(1);
        let (mut writer, mut reader) = memory.ends(false);
        assert!(cool(&mut reader, 5));
        let bell = Arc::new(Bell::default());
        let their_bell = bell.clone();
        let writing = thread::spawn(move || send(&mut writer, 1, &their_bell));
        let sleeps = bell.doze();
        if !sleeps {
            assert!(bell.answer().eq([5]) && reader.knocked());
            assert_eq!(receive(&mut reader), Some(1));
        }
        assert_eq!(writing.join().unwrap(), sleeps);
    });
}

#[test]
fn one_of_two_writers_wakes_a_sleeper() {
    explore(|| {
        let bell = Arc::new(Bell::default());
        assert!(bell.doze());
        let their_bell = bell.clone();
        let other = thread::spawn(move || their_bell.ring(1));
        assert_ne!(bell.ring(2), other.join().unwrap());
        assert!(bell.answer().eq([1, 2]));
    });
}

#[test]
fn a_writer_that_sleeps_is_woken_by_room() {
    for barriers in [false, true] {
        explore(move || {
            let memory = Memory::new(1);
            let (mut writer, mut reader) = memory.ends(barriers);
            send(&mut writer, 1, &Bell::default());
            let bell = Arc::new(Bell::default());
            let their_bell = bell.clone();
            let reading = thread::spawn(move || {
                assert_eq!(receive(&mut reader), Some(1));
                reader.publish() && their_bell.nudge()
            });
            assert!(bell.doze());
            writer.want_room();
            fence(SeqCst);
            let sleeps = writer.refresh() == 0;
            let woken = reading.join().unwrap();
            assert!(!sleeps || woken);
        });
    }
}
