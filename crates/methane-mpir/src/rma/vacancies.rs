//! The arenas of freed windows, which later ones move into. To make, map and unmap one takes several
//! times as long as all else in a window's life.
//!
//! Each rank names an arena that it has finished with. If all the ranks of a node name the same,
//! and no other has had it mapped, then nobody is using it.

use std::collections::VecDeque;
use std::sync::Arc;

use methane_device::Segment;
use parking_lot::Mutex;

use super::arena::{Arena, Plan};

/// How many arenas are remembered, whether or not their windows have been freed.
const MOST: usize = 8;

/// An arena is not kept if its ranks have allocated more bytes than this in it.
const LONGEST_PARTS: usize = 2 << 20;

/// The latest arenas, the oldest first, each with the number of its seats.
#[derive(Default)]
pub(super) struct Vacancies(Mutex<VecDeque<(Arc<Arena>, usize)>>);

/// An arena that this process has finished with.
pub(super) struct Vacancy {
    pub segment: Box<dyn Segment>,
    seats: usize,
}

impl Vacancies {
    /// Keeps a new window's arena beyond its end, if that is worth while.
    pub fn remember(&self, arena: &Arc<Arena>, plan: &Plan) {
        if matches!(**arena, Arena::Shared(_)) && plan.len - plan.parts[0] <= LONGEST_PARTS {
            let mut latest = self.0.lock();
            if latest.len() == MOST {
                latest.pop_front();
            }
            latest.push_back((arena.clone(), plan.parts.len()));
        }
    }

    pub fn take(&self) -> Option<Vacancy> {
        let mut latest = self.0.lock();
        let place = (latest.iter()).rposition(|(arena, _)| Arc::strong_count(arena) == 1)?;
        let (arena, seats) = latest.remove(place)?;
        match Arc::into_inner(arena)? {
            Arena::Shared(segment) => Some(Vacancy { segment, seats }),
            Arena::Private(_) => None,
        }
    }
}

impl Vacancy {
    /// Whether the ranks of a plan can move in, given the tickets that they name.
    pub fn suits<'a>(&self, plan: &Plan, mut named: impl Iterator<Item = &'a [u8]>) -> bool {
        let ticket = self.segment.ticket();
        self.seats == plan.parts.len()
            && plan.len <= self.segment.region().len
            && named.all(|other| other == ticket)
    }
}
