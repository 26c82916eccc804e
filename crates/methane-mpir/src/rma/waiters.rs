//! The ranks of other nodes that are waiting for a lock on this one, and their server's part in it.

use std::collections::VecDeque;
use std::task::Waker;

use methane_datatype::Buffer;
use methane_device::SendOptions;

use super::wire::{GRANT, REFUSED};
use super::{Core, Lock};
use crate::Plane;

/// The ranks and their locks, oldest first.
#[derive(Default)]
pub(super) struct Waiters(VecDeque<(usize, Lock)>);

impl Waiters {
    pub fn add(&mut self, core: &Core, rank: usize, lock: Lock) {
        core.own.control.set_queue(true);
        self.0.push_back((rank, lock));
    }

    /// Grants every lock that can be, and refuses those that a dead rank is in the way of. A shared
    /// lock may pass an exclusive one, since its rank may be what the present holders wait for.
    /// While any rank is left waiting, a death wakes `waker`.
    #[inline]
    pub fn review(&mut self, core: &Core, waker: &Waker) {
        if self.0.is_empty() {
            return;
        }
        core.device().wake_on_trouble(waker);
        let control = core.own.control;
        self.0.retain(|&(rank, lock)| {
            if core.check_alive(rank).is_err() {
                return false;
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
        });
        if self.0.is_empty() {
            control.set_queue(false);
            core.device().forget_waker(waker);
        }
    }
}
