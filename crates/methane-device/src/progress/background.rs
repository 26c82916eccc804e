//! A thread that shares a core with the program, and must be prompt but take none of its signals.

use std::thread::{Builder, JoinHandle};
use std::time::Duration;

/// The shortest time slice that Linux grants. A thread that wakes interrupts one whose slices are
/// longer, where it would otherwise often wait for some milliseconds. Its share stays the same.
const SLICE: Duration = Duration::from_micros(100);

pub(super) fn spawn<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> std::io::Result<JoinHandle<T>> {
    with_signals_blocked(|| {
        Builder::new().name("methane".into()).spawn(|| {
            shorten_slices();
            work()
        })
    })
}

/// A new thread inherits the mask, so the program's signals never go to it.
fn with_signals_blocked<T>(spawn: impl FnOnce() -> T) -> T {
    // SAFETY: a zeroed `sigset_t` is valid, and the calls get valid pointers.
    unsafe {
        let (mut all, mut before) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let result = spawn();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        result
    }
}

/// A kernel before 6.12 ignores this, and a sandbox may refuse it.
fn shorten_slices() {
    if let Some(mut attributes) = scheduling() {
        attributes.sched_runtime = SLICE.as_nanos() as u64;
        // SAFETY: the attributes are as long as they say.
        unsafe { libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0) };
    }
}

/// How this thread is scheduled.
fn scheduling() -> Option<libc::sched_attr> {
    // SAFETY: zeroed attributes are valid, and the call gets their address and size.
    unsafe {
        let mut attributes: libc::sched_attr = std::mem::zeroed();
        let size = size_of_val(&attributes);
        let status = libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, size, 0);
        (status == 0).then_some(attributes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_has_short_slices_and_the_priority_of_its_starter() {
        rustix::process::nice(1).unwrap();
        let own = scheduling().unwrap();
        let its = spawn(scheduling).unwrap().join().unwrap().unwrap();
        assert_eq!(
            (its.sched_policy, its.sched_nice),
            (own.sched_policy, own.sched_nice)
        );
        // A kernel that lets no thread choose reports zero.
        let slice = own.sched_runtime.min(SLICE.as_nanos() as u64);
        assert_eq!(its.sched_runtime, slice);
        assert_eq!(scheduling().unwrap().sched_runtime, own.sched_runtime);
    }
}
