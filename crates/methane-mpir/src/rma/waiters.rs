//! The ranks of other nodes that are waiting for a lock on this one, and their server's part in it.

use std::collections::VecDeque;
use std::task::Waker;
use std::time::{Duration, Instant};

use methane_datatype::Buffer;
use methane_device::SendOptions;

use super::control::Writer;
use super::wire::{GRANT, REFUSED};
use super::{Core, Lock};
use crate::Plane;

/// After this many milliseconds of a writer's wait, the spells of [`is_spell`] start again.
const CYCLE: u128 = 1023;

#[derive(Default)]
pub(super) struct Waiters {
    /// Oldest first.
    queue: VecDeque<Waiter>,
    /// The writer that new readers defer to, and since when.
    next: Option<(Writer, Instant)>,
    /// Counts requests, to give each queued writer a turn of its own.
    turns: u32,
}

struct Waiter {
    rank: usize,
    lock: Lock,
    turn: u32,
    /// A reader defers only to the writer that was next when it came, so writers cannot starve it.
    behind: Option<Writer>,
}

impl Waiters {
    pub fn add(&mut self, core: &Core, rank: usize, lock: Lock) {
        core.own.control.set_queue(true);
        let behind = match lock {
            Lock::Shared => self.next_writer(core),
            Lock::Exclusive => None,
        };
        self.turns = self.turns.wrapping_add(1);
        self.queue.push_back(Waiter {
            rank,
            lock,
            turn: self.turns,
            behind,
        });
    }

    /// Grants every lock that can be, and refuses those that a dead rank is in the way of. A shared
    /// lock is held back for an exclusive one only in spells, and passes it in between, since its
    /// rank may be what the present holders wait for.
    /// While any rank is left waiting, a death wakes `waker`.
    #[inline]
    pub fn review(&mut self, core: &Core, waker: &Waker) {
        if self.queue.is_empty() {
            return;
        }
        core.device().wake_on_trouble(waker);
        let control = core.own.control;
        let (favoured, mut is_holding_back) = (self.favoured(core), false);
        self.queue.retain(
            |&Waiter {
                 rank, lock, behind, ..
             }| {
                if core.check_alive(rank).is_err() {
                    return false;
                }
                if behind.is_some() && behind == favoured && control.check_available(lock).is_ok() {
                    is_holding_back = true;
                    return true;
                }
                let mark = match control.try_lock(rank, lock) {
                    Ok(()) => 0,
                    Err(holder) if core.check_alive(holder).is_err() => REFUSED,
                    Err(_) => return true,
                };
                let (replies, options) = (
                    core.comm.channel(Plane::Replies),
                    SendOptions {
                        mark,
                        ..SendOptions::default()
                    },
                );
                let grant = replies.send(rank, GRANT, Buffer::empty(), options);
                // SAFETY: there is no buffer to outlive.
                if let Ok(Some(id)) = unsafe { grant.into_request() } {
                    core.device().detach(id);
                }
                false
            },
        );
        if self.queue.is_empty() {
            control.set_queue(false);
            core.device().forget_waker(waker);
        } else if is_holding_back {
            // Nothing announces the end of a spell.
            std::thread::yield_now();
            waker.wake_by_ref();
        }
    }

    /// The first writer in the queue, or else a living mate that has announced itself.
    fn next_writer(&self, core: &Core) -> Option<Writer> {
        if let Some(&Waiter { rank, turn, .. }) =
            self.queue.iter().find(|it| it.lock == Lock::Exclusive)
        {
            return Some(Writer { rank, turn });
        }
        let mate = core.own.control.next_writer()?;
        if core.check_alive(mate.rank).is_err() {
            core.own.control.retire_writer(mate.rank);
            return None;
        }
        Some(mate)
    }

    /// The next writer, if readers are being held back for it now. Its spells start when a reader
    /// first finds it waiting.
    fn favoured(&mut self, core: &Core) -> Option<Writer> {
        self.queue.iter().find(|it| it.behind.is_some())?;
        let writer = self.next_writer(core)?;
        self.next.take_if(|(last, _)| *last != writer);
        let (_, since) = self.next.get_or_insert_with(|| (writer, Instant::now()));
        is_spell(since.elapsed()).then_some(writer)
    }
}

/// Whether readers are held back when a writer has `waited` so long: in spells of 1, 4, 16, 64 and
/// 256 ms, each followed by a break of twice its length. So the writer gets in once a spell outlasts
/// the holders' epochs, and if it cannot, the readers still have two thirds of the time.
fn is_spell(waited: Duration) -> bool {
    (waited.as_millis() % CYCLE + 1).ilog2().is_multiple_of(2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spells_grow_to_a_bound_and_take_a_third_of_the_time() {
        let times = (0..2 * CYCLE as u64).map(Duration::from_millis);
        let held: Vec<_> = times.map(is_spell).collect();
        let lengths: Vec<_> = held.chunk_by(bool::eq).map(<[_]>::len).collect();
        assert!(held[0]);
        assert_eq!(lengths, [1, 2, 4, 8, 16, 32, 64, 128, 256, 512].repeat(2));
    }
}
