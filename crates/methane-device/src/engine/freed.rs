//! Contexts whose communicators have been freed, and the messages that come too late for them.
//!
//! A message may also come before its communicator is made, so the freed ones have to be remembered.
//! Only their other members could say for how long, so it is done for the latest few thousand.

use std::collections::VecDeque;

use methane_datatype::BufferMut;
use rustc_hash::FxHashSet;

use super::request::Phase;
use super::{Engine, RequestId, State};
use crate::{Context, Pattern};

const REMEMBERED: usize = 4096;

#[derive(Default)]
pub(super) struct Freed {
    contexts: FxHashSet<Context>,
    oldest_first: VecDeque<Context>,
    /// The context last seen not to be one of them, which spares a run of messages the look-up.
    living: Option<Context>,
}

impl Freed {
    fn insert(&mut self, context: Context) {
        if self.oldest_first.len() == REMEMBERED
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.contexts.remove(&oldest);
        }
        self.contexts.insert(context);
        self.oldest_first.push_back(context);
        self.living = None;
    }

    pub fn holds(&self, context: Context) -> bool {
        self.contexts.contains(&context.plane(0))
    }
}

impl Engine {
    /// Drops the messages of a context that has gone, now and as they come, and releases their
    /// senders, who can still cancel them. Its pending receives can still match.
    pub fn discard(&mut self, context: Context) {
        self.state.freed.insert(context);
        self.state.forget_revocation(context);
        for plane in 0..Context::PLANES {
            let pattern = Pattern::new(context.plane(plane), None, None);
            while !self.state.unexpected.is_empty()
                && let Some(message) = self.state.unexpected.find(&pattern)
            {
                self.state.turn_away_stored(message);
            }
        }
        self.answer();
    }

    /// The contexts that have a receive that is still to match.
    pub fn awaited(&self) -> FxHashSet<Context> {
        if self.state.posted.is_empty() {
            return FxHashSet::default();
        }
        let posted = self
            .state
            .requests
            .pending()
            .filter(|it| it.phase == Phase::Posted);
        posted.map(|request| request.pattern.context()).collect()
    }
}

impl State {
    /// For a whole message that no receive has matched: one that throws it away, if its context is freed.
    #[inline(always)]
    pub(super) fn drain(&mut self, context: Context) -> Option<RequestId> {
        #[cold]
        fn look_up(state: &mut State, context: Context) -> Option<RequestId> {
            if !state.freed.holds(context) {
                state.freed.living = Some(context);
                return None;
            }
            let request = state.requests.open(Phase::Posted, 0)?;
            request.memory.lend(BufferMut::empty().as_buffer());
            request.detached = true;
            Some(request.id)
        }
        if self.freed.contexts.is_empty() || self.freed.living == Some(context) {
            return None;
        }
        look_up(self, context)
    }
}
