//! The copies of array sections that requests work on: those of nonblocking and persistent
//! collectives, and of partitioned messages. Each is given to its request in the C library, which
//! calls back whichever language starts, completes or frees that.

use std::ops::Range;
use std::sync::Mutex;

use crate::c::{Raised, refuse_buffer};
use crate::frame::Frame;
use crate::lock;
use crate::sections::Packed;

pub struct Kept {
    copy: Packed,
    /// Whether its operation has started, and the results have not been handed back.
    is_active: bool,
    /// Empty unless the request is a partitioned one.
    partitions: Vec<Partition>,
}

struct Partition {
    bytes: Range<usize>,
    is_handed_back: bool,
}

/// In place of a partition's number.
const WHOLE: usize = usize::MAX;

#[repr(C)]
struct Hooks {
    state: *mut Mutex<Kept>,
    take_in: extern "C" fn(&Mutex<Kept>, usize),
    hand_back: extern "C" fn(&Mutex<Kept>, usize),
    free: extern "C" fn(Box<Mutex<Kept>>),
}

#[expect(improper_ctypes, reason = "C only passes the state back")]
unsafe extern "C" {
    fn methane_stage_request(request: *mut i32, hooks: &Hooks) -> bool;
}

/// Gives the copies of a call that has succeeded to the request in its last argument. One that is
/// refused is never freed, since the operation is at work on it.
pub fn give_to_request(frame: &mut Frame) -> Result<(), Raised> {
    let states = std::mem::take(&mut frame.copies).into_iter();
    for state in Vec::from_iter(states.map(|kept| Box::into_raw(Box::new(Mutex::new(kept))))) {
        let hooks = Hooks {
            state,
            take_in,
            hand_back,
            free,
        };
        // SAFETY: the variable holds a request, and the state is behind a lock.
        if !unsafe { methane_stage_request(frame.given[frame.given.len() - 1].pointer(), &hooks) } {
            let message = "the request cannot be given the copy of an array section";
            return Err(refuse_buffer(frame, message.into()));
        }
    }
    Ok(())
}

extern "C" fn take_in(kept: &Mutex<Kept>, partition: usize) {
    match partition {
        WHOLE => lock(kept).start(),
        number => lock(kept).take_in_partition(number),
    }
}

extern "C" fn hand_back(kept: &Mutex<Kept>, partition: usize) {
    match partition {
        WHOLE => lock(kept).finish(),
        number => lock(kept).hand_back_partition(number),
    }
}

extern "C" fn free(_: Box<Mutex<Kept>>) {}

impl Kept {
    /// One whose operation has not started.
    pub fn new(copy: Packed, partitions: Vec<Range<usize>>) -> Self {
        let partition = |bytes| Partition {
            bytes,
            is_handed_back: true,
        };
        Self {
            copy,
            is_active: false,
            partitions: partitions.into_iter().map(partition).collect(),
        }
    }

    pub fn start(&mut self) {
        self.is_active = true;
        self.copy.take_in();
        for partition in &mut self.partitions {
            partition.is_handed_back = false;
        }
    }

    fn take_in_partition(&mut self, number: usize) {
        if let Some(partition) = self.partitions.get(number) {
            self.copy.take_in_part(partition.bytes.clone());
        }
    }

    fn finish(&mut self) {
        if std::mem::take(&mut self.is_active) {
            match self.partitions.len() {
                0 => self.copy.hand_back(),
                count => (0..count).for_each(|number| self.hand_back_partition(number)),
            }
        }
    }

    /// Only once, since the program may change a partition that has arrived.
    fn hand_back_partition(&mut self, number: usize) {
        if let Some(partition) = self.partitions.get_mut(number)
            && !std::mem::replace(&mut partition.is_handed_back, true)
        {
            self.copy.hand_back_part(partition.bytes.clone());
        }
    }
}
