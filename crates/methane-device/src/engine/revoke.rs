//! Revoking a context, and suspending its wildcard receives.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustc_hash::FxHashSet;

use super::peer::Outgoing;
use super::request::{Phase, Request};
use super::wire::Frame;
use super::{Engine, Fault, RequestId, State};
use crate::{Context, Member, Pattern};

/// The revoked contexts. A job that has recovered keeps some for good, such as its first world's.
#[derive(Default)]
pub(super) struct Revoked {
    contexts: FxHashSet<Context>,
    /// A bit for each, so that a send on another context seldom has to look.
    sieve: u64,
    /// Whether there are any, for a look without the lock.
    any: Arc<AtomicBool>,
}

impl Revoked {
    #[inline(always)]
    fn bit(context: Context) -> u64 {
        1 << (context.words()[1] % 64)
    }

    #[inline(always)]
    fn covers(&self, context: Context) -> bool {
        // It takes words, or every send would put its envelope in memory and stall reading it back.
        #[cold]
        #[inline(never)]
        fn look_up(revoked: &Revoked, low: u64, high: u64) -> bool {
            let context = Context::from_words([low, high]);
            context.is_revocable() && revoked.contexts.contains(&context.plane(0))
        }
        let [low, high] = context.words();
        self.may_cover(context) && look_up(self, low, high)
    }

    #[inline(always)]
    fn may_cover(&self, context: Context) -> bool {
        self.sieve & Self::bit(context) != 0
    }

    fn insert(&mut self, context: Context) -> bool {
        self.sieve |= Self::bit(context);
        self.any.store(true, Ordering::Relaxed);
        self.contexts.insert(context)
    }

    fn remove(&mut self, context: Context) {
        // With more, few bits would be cleared.
        if self.contexts.remove(&context) && self.contexts.len() < 64 {
            self.sieve = self
                .contexts
                .iter()
                .fold(0, |sieve, &it| sieve | Self::bit(it));
            self.any.store(self.sieve != 0, Ordering::Relaxed);
        }
    }
}

impl Engine {
    /// Ends every transfer in a context, now and from now on. Returns whether that is new.
    pub fn revoke(&mut self, context: Context) -> bool {
        let new = self.state.revoke(context);
        self.flush();
        new
    }

    pub fn is_revoked(&self, context: Context) -> bool {
        self.state.is_revoked(context)
    }

    pub fn any_revoked(&self) -> Arc<AtomicBool> {
        self.state.trouble.revoked.any.clone()
    }

    /// If not, it is not revoked.
    #[inline(always)]
    pub fn may_be_revoked(&self, context: Context) -> bool {
        self.state.trouble.revoked.may_cover(context)
    }

    /// Has another process revoke a context too, unless it is lost.
    pub fn tell_revoked(&mut self, to: Member<'_>, context: Context) {
        if let Ok(peer) = self.route(to) {
            self.state
                .enqueue(peer, Outgoing::Control(Frame::Revoke(context)));
            self.flush();
        }
    }

    /// The contexts that other processes have revoked since the last call.
    pub fn take_revocations(&mut self) -> Vec<Context> {
        std::mem::take(&mut self.state.trouble.revocations)
    }

    /// While a context is suspended, a wait for a receive from any source ends without a message.
    pub fn suspend_wildcards(&mut self, context: Context, suspend: bool) {
        let state = &mut self.state;
        if !suspend {
            state.trouble.suspended.remove(&context);
        } else if state.trouble.suspended.insert(context) {
            state.events += 1;
            let posted = state.requests.pending().filter(|r| state.is_interrupted(r));
            for waker in posted.filter_map(|request| request.waker.as_ref()) {
                waker.wake_by_ref();
            }
        }
    }
}

impl State {
    #[inline(always)]
    pub(super) fn is_revoked(&self, context: Context) -> bool {
        self.trouble.revoked.covers(context)
    }

    /// For a context that is freed, in which nothing more can be started.
    pub(super) fn forget_revocation(&mut self, context: Context) {
        let trouble = &mut self.trouble;
        if trouble.any {
            trouble.revoked.remove(context);
            trouble.any = !trouble.lost.is_empty() || !trouble.revoked.contexts.is_empty();
        }
    }

    pub(super) fn is_suspended(&self, pattern: &Pattern) -> bool {
        pattern.source().is_none() && self.trouble.suspended.contains(&pattern.context())
    }

    /// Whether a request is a receive that may never match, though it stays posted.
    #[cold]
    pub(super) fn is_interrupted(&self, request: &Request) -> bool {
        request.phase == Phase::Posted && self.is_suspended(&request.pattern)
    }

    pub(super) fn on_revoke(&mut self, context: Context) {
        let is_new = self.revoke(context);
        if self.freed.holds(context) {
            self.forget_revocation(context);
        } else if is_new {
            self.trouble.revocations.push(context);
        }
    }

    /// A receive that has matched runs to its end. A send that has left is asked back, and is over
    /// only when its receiver has let go of the buffer.
    fn revoke(&mut self, context: Context) -> bool {
        if !self.trouble.revoked.insert(context) {
            return false;
        }
        self.announce_trouble();
        let is_doomed = |request: &&Request| match request.phase {
            Phase::Posted => self.is_revoked(request.pattern.context()),
            Phase::Reading | Phase::Fetching | Phase::Routine => false,
            _ => self.is_revoked(request.protocol.envelope.context),
        };
        let doomed = self.requests.pending().filter(is_doomed);
        for id in doomed.map(|request| request.id).collect::<Vec<RequestId>>() {
            self.requests[id].completion.fault = Some(Box::new(Fault::Revoked));
            self.cancel(id);
        }
        true
    }
}
