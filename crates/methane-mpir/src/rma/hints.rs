//! A window's info hints. Its routes are as fast without any promise, so those are only recorded.

use super::{Flavor, Window};
use crate::Info;
use crate::info::{MEMORY_ASSERTION, MEMORY_KINDS};

pub(super) const NONCONTIGUOUS: &str = "alloc_shared_noncontig";

const FLAGS: [&str; 3] = ["no_locks", "same_size", "same_disp_unit"];
const ORDERING: &str = "accumulate_ordering";
const ORDERINGS: [&str; 4] = ["rar", "raw", "war", "waw"];
const OPS: &str = "accumulate_ops";
const GRANULARITY: &str = "mpi_accumulate_granularity";

impl Window {
    /// The hints in use.
    pub fn info(&self) -> Info {
        self.hints.lock().clone()
    }

    /// Takes the hints of `info` that it knows, and keeps its others.
    pub fn set_info(&self, info: &Info) {
        adopt(&mut self.hints.lock(), info);
    }
}

/// The hints of a new window.
pub(super) fn initial(flavor: Flavor, given: &Info) -> Info {
    let mut hints = Info::from_iter(FLAGS.map(|key| (key, false)));
    hints.set(ORDERING, ORDERINGS.join(","));
    hints.extend([(OPS, "same_op_no_op"), (GRANULARITY, "0"), MEMORY_KINDS]);
    if matches!(flavor, Flavor::Allocate | Flavor::Shared) {
        hints.set(NONCONTIGUOUS, flavor == Flavor::Allocate);
    }
    hints.extend(given.get(MEMORY_ASSERTION).map(|it| (MEMORY_ASSERTION, it)));
    adopt(&mut hints, given);
    hints
}

/// A value that makes no sense counts as not given.
fn adopt(hints: &mut Info, given: &Info) {
    let flags = FLAGS
        .into_iter()
        .chain(hints.get(NONCONTIGUOUS).map(|_| NONCONTIGUOUS));
    hints.extend(flags.filter_map(|key| Some((key, given.flag(key)?))));
    hints.extend(
        given
            .parse::<usize>(GRANULARITY)
            .map(|it| (GRANULARITY, it)),
    );
    let text = |key| Some(given.get(key)?.to_lowercase().replace(' ', ""));
    let is_ordering = |it: &String| it == "none" || it.split(',').all(|o| ORDERINGS.contains(&o));
    hints.extend(text(ORDERING).filter(is_ordering).map(|it| (ORDERING, it)));
    let is_ops = |it: &String| it == "same_op" || it == "same_op_no_op";
    hints.extend(text(OPS).filter(is_ops).map(|it| (OPS, it)));
}
