//! Putting plans one after another, and finding the simplest form of the result.

use std::sync::Arc;

use super::{List, Node, Plan, Sequence};

/// A part with at most this many runs joins its neighbours' list, since a call into it would cost
/// more than its copies.
const FLATTEN_RUNS: usize = 16;

#[derive(Default)]
pub(crate) struct Joiner {
    parts: Vec<Plan>,
    /// The runs since the last part.
    runs: Vec<(isize, usize)>,
}

impl Joiner {
    pub(crate) fn with_room(runs: usize) -> Self {
        let (parts, runs) = (Vec::new(), Vec::with_capacity(runs));
        Self { parts, runs }
    }

    #[inline]
    pub(crate) fn push(&mut self, plan: Plan) {
        match plan.run_count {
            0 => {}
            1 => self.push_runs([(plan.origin, plan.size)]),
            2..=FLATTEN_RUNS => self.push_runs(plan.flatten()),
            _ => {
                self.close_runs();
                self.parts.push(plan);
            }
        }
    }

    #[inline(always)]
    pub(crate) fn push_runs(&mut self, runs: impl IntoIterator<Item = (isize, usize)>) {
        let mut runs = runs.into_iter();
        let Some(mut last) = self.runs.pop().or_else(|| runs.next()) else {
            return;
        };
        for (at, len) in runs {
            if last.0.wrapping_add_unsigned(last.1) == at {
                last.1 += len;
            } else {
                self.runs.push(std::mem::replace(&mut last, (at, len)));
            }
        }
        self.runs.push(last);
    }

    fn close_runs(&mut self) {
        let runs = std::mem::take(&mut self.runs);
        let Some(&(origin, len)) = runs.first() else {
            return;
        };
        let stride = runs
            .get(1)
            .map_or(0, |second| second.0.wrapping_sub(origin));
        let even = runs
            .windows(2)
            .all(|pair| pair[1].0.wrapping_sub(pair[0].0) == stride && pair[1].1 == len);
        self.parts.push(if even {
            Plan::run(origin, len).repeated(runs.len(), stride)
        } else {
            let list = List::new(&runs, origin);
            Plan {
                origin,
                size: list.size(),
                run_count: runs.len(),
                node: Node::List(Arc::new(list)),
            }
        });
    }

    pub(crate) fn finish(mut self) -> Plan {
        self.close_runs();
        if self.parts.len() <= 1 {
            return self.parts.pop().unwrap_or(Plan::run(0, 0));
        }
        let origin = self.parts[0].origin;
        let (mut starts, mut size, mut run_count) = (Vec::new(), 0, 0);
        for part in &mut self.parts {
            starts.push(size);
            size += part.size;
            run_count += part.run_count;
            part.origin = part.origin.wrapping_sub(origin);
        }
        let node = Node::Sequence(Arc::new(Sequence {
            parts: self.parts,
            starts,
        }));
        Plan {
            origin,
            size,
            run_count,
            node,
        }
    }
}
