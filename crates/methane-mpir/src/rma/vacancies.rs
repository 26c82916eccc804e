//! The arenas of freed windows, which later ones move into. To make, map and unmap one takes several
//! times as long as all else in a window's life.
//!
//! Each rank names an arena that it has finished with. If all the ranks of a node name the same,
//! and no other has had it mapped, then nobody is using it.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::arena::{Arena, Plan};

/// How many arenas are remembered, whether or not their windows have been freed.
const MOST: usize = 8;

/// An arena is not kept if its ranks have allocated more bytes than this in it.
const LONGEST_PARTS: usize = 2 << 20;

/// The latest arenas, the oldest first.
#[derive(Default)]
pub(super) struct Vacancies(Mutex<VecDeque<(Arc<Arena>, Notice)>>);

/// An arena that this process has finished with.
pub(super) struct Vacancy {
    pub arena: Arena,
    pub notice: Notice,
}

/// What is known of a shared arena.
pub(super) struct Notice {
    pub ticket: Vec<u8>,
    len: usize,
    seats: usize,
}

impl Vacancies {
    /// Keeps a new window's arena beyond its end, if that is worth while.
    pub fn remember(&self, arena: &Arc<Arena>, plan: &Plan) {
        if let Arena::Shared(segment) = &**arena
            && plan.len - plan.parts[0] <= LONGEST_PARTS
        {
            let notice = Notice {
                ticket: segment.ticket(),
                len: segment.region().len,
                seats: plan.parts.len(),
            };
            let mut latest = self.0.lock();
            if latest.len() == MOST {
                latest.pop_front();
            }
            latest.push_back((arena.clone(), notice));
        }
    }

    pub fn take(&self) -> Option<Vacancy> {
        let mut latest = self.0.lock();
        let place = (latest.iter()).rposition(|(arena, _)| Arc::strong_count(arena) == 1)?;
        let (arena, notice) = latest.remove(place)?;
        Arc::into_inner(arena).map(|arena| Vacancy { arena, notice })
    }
}

impl Notice {
    /// Whether the ranks of a plan can move in, given the tickets that they name.
    pub fn suits<'a>(&self, plan: &Plan, mut named: impl Iterator<Item = &'a [u8]>) -> bool {
        self.seats == plan.parts.len()
            && plan.len <= self.len
            && named.all(|other| other == self.ticket)
    }
}
