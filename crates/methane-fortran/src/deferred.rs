//! The copies of array sections that requests work on: those of nonblocking and persistent
//! collectives, and of partitioned messages.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use crate::Conversion::*;
use crate::c;
use crate::constants::MPI_REQUEST_NULL;
use crate::conversion::{Kind, Parameter};
use crate::frame::{Frame, Reference, Word};
use crate::lock;
use crate::sections::Packed;

struct Kept {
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

type Shared = Arc<Mutex<Kept>>;

/// The handle that the C library gives to every request that is over when its call returns.
const OVER_AT_ONCE: i32 = i32::MIN;

/// Each copy, with its request.
static COPIES: Mutex<Vec<(i32, Shared)>> = Mutex::new(Vec::new());
/// How many there are, for calls to read without the lock.
static COUNT: AtomicUsize = AtomicUsize::new(0);

#[inline(always)]
pub fn is_empty() -> bool {
    COUNT.load(Relaxed) == 0
}

/// Keeps a copy for as long as the request in the call's last argument exists.
pub fn keep(frame: &mut Frame, mut copy: Packed, is_active: bool, partitions: Vec<Range<usize>>) {
    let request = frame.given[frame.given.len() - 1];
    let partitions = Vec::from_iter(partitions.into_iter().map(|bytes| Partition {
        bytes,
        is_handed_back: false,
    }));
    frame.afterwards(move |succeeded| {
        if succeeded && request.get::<i32>() == OVER_AT_ONCE {
            copy.hand_back();
        } else if succeeded {
            let kept = Mutex::new(Kept {
                copy,
                is_active,
                partitions,
            });
            COUNT.fetch_add(1, Relaxed);
            lock(&COPIES).push((request.get(), Arc::new(kept)));
        }
    });
}

/// Does what the call needs for the copies of the requests in one of its arguments.
pub fn attend(frame: &mut Frame, index: usize) -> Word {
    let (conversion, requests) = (frame.parameters[index].conversion, frame.given[index]);
    let count = if index == 1 && matches!(conversion, Requests | Started) {
        frame.count()
    } else {
        1
    };
    for variable in (0..count).map(|position| requests.element::<i32>(position)) {
        for kept in copies_of(variable.get()) {
            match conversion {
                Started => lock(&kept).start(),
                ReadyOne | ReadyRange | ReadyList => mark_ready(frame, &mut lock(&kept)),
                Arrived => watch_partition(frame, kept),
                _ => watch(frame, variable, kept),
            }
        }
    }
    match conversion {
        Request | Requests | Started => requests.word(),
        _ => requests.integer(true),
    }
}

fn copies_of(request: i32) -> Vec<Shared> {
    let copies = lock(&COPIES);
    let owned = copies.iter().filter(|(owner, _)| *owner == request);
    owned.map(|(_, kept)| kept.clone()).collect()
}

/// Hands the results back if the request is complete after the call.
fn watch(frame: &mut Frame, variable: Reference, kept: Shared) {
    frame.afterwards(move |_| {
        let is_freed = variable.integer(true) == MPI_REQUEST_NULL;
        let is_active = lock(&kept).is_active;
        if is_active && (is_freed || c::is_complete(variable.get())) {
            lock(&kept).finish();
        }
        if is_freed {
            forget(|(_, other)| Arc::ptr_eq(other, &kept));
        }
    });
}

/// Whether a call gives a request whose handle may still have copies, which is so if C completed
/// the last request that had it.
#[inline(always)]
pub fn may_inherit(parameter: &Parameter) -> bool {
    parameter.kind == Kind::Request && parameter.conversion == Unchanged && !is_empty()
}

/// Drops such copies after a call that has succeeded, before its own are kept.
pub fn disinherit(frame: &Frame) {
    if frame.parameters.last().is_some_and(may_inherit) {
        let request: i32 = frame.given[frame.given.len() - 1].get();
        forget(|(owner, _)| *owner == request);
    }
}

fn forget(is_gone: impl FnMut(&mut (i32, Shared)) -> bool) {
    COUNT.fetch_sub(lock(&COPIES).extract_if(.., is_gone).count(), Relaxed);
}

/// Takes in the partitions that the arguments before the request name. C refuses any others.
fn mark_ready(frame: &Frame, kept: &mut Kept) {
    let (first, last) = (frame.words[0], frame.given.len() - 1);
    let numbers: Vec<Word> = match frame.parameters[last].conversion {
        ReadyOne => vec![first],
        ReadyRange => (first.max(0)..=frame.words[1].min(kept.partitions.len() as Word)).collect(),
        _ => (0..frame.count())
            .map(|position| frame.given[1].element::<i32>(position).integer(true))
            .collect(),
    };
    for number in numbers {
        if let Some(partition) = kept.partitions.get(number as usize) {
            kept.copy.take_in_part(partition.bytes.clone());
        }
    }
}

/// Hands back the partition of `(request, partition, flag)` if it has arrived.
fn watch_partition(frame: &mut Frame, kept: Shared) {
    let (number, flag) = (frame.words[1] as usize, frame.given[2]);
    frame.afterwards(move |succeeded| {
        let mut kept = lock(&kept);
        if succeeded && flag.get::<i32>() != 0 && kept.is_active {
            kept.hand_back_partition(number);
        }
    });
}

impl Kept {
    /// To start a request twice is an error, which must not disturb its operation.
    fn start(&mut self) {
        if !std::mem::replace(&mut self.is_active, true) {
            self.copy.take_in();
            for partition in &mut self.partitions {
                partition.is_handed_back = false;
            }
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
