//! The copies of array sections that nonblocking collectives are still working on.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::frame::{Frame, Reference, Word};
use crate::generated::MPI_REQUEST_NULL;
use crate::lock;
use crate::sections::Packed;

/// Each copy, with its request.
static COPIES: Mutex<Vec<(i32, Packed)>> = Mutex::new(Vec::new());
/// How many there are, those that a call has taken out included.
static COUNT: AtomicUsize = AtomicUsize::new(0);

#[inline(always)]
pub fn is_empty() -> bool {
    COUNT.load(Relaxed) == 0
}

/// Keeps a copy until the request in the call's last argument completes.
pub fn keep(frame: &mut Frame, copy: Packed) {
    let request = frame.given[frame.given.len() - 1];
    frame.afterwards(move |succeeded| {
        if succeeded {
            COUNT.fetch_add(1, Relaxed);
            lock(&COPIES).push((request.get(), copy));
        }
    });
}

/// Finishes the copies of those requests that the call completes. They are taken out first, since
/// another thread may be given the same handle as soon as it is free.
pub fn watch(frame: &mut Frame, requests: Reference, count: usize) -> Word {
    let mut copies = lock(&COPIES);
    for variable in (0..count).map(|index| requests.element::<i32>(index)) {
        let request: i32 = variable.get();
        for (_, copy) in copies.extract_if(.., |(owner, _)| *owner == request) {
            frame.afterwards(move |_| {
                if variable.integer(true) == MPI_REQUEST_NULL {
                    COUNT.fetch_sub(1, Relaxed);
                    copy.finish();
                } else {
                    lock(&COPIES).push((request, copy));
                }
            });
        }
    }
    requests.word()
}
