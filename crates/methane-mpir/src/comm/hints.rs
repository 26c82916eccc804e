//! A communicator's info hints.

use super::Comm;
use crate::Info;
use crate::info::{MEMORY_ASSERTION, MEMORY_KINDS};

/// What a program may promise. Matching is as fast without these, so they are only recorded.
const ASSERTIONS: [&str; 5] = [
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
    "mpi_assert_strict_persistent_collective_ordering",
];

impl Comm {
    /// The hints in use.
    pub fn info(&self) -> Info {
        let mut info = Info::from_iter(ASSERTIONS.map(|key| (key, false)));
        info.extend([MEMORY_KINDS]);
        info.extend(self.0.hints.lock().iter());
        info
    }

    /// Takes the hints of `info` that it knows, and keeps its others.
    pub fn set_info(&self, info: &Info) {
        if info.is_empty() {
            return;
        }
        let flags = ASSERTIONS
            .iter()
            .filter_map(|key| Some((key, info.flag(key)?)));
        let mut hints = self.0.hints.lock();
        hints.extend(flags);
        hints.extend(
            info.get(MEMORY_ASSERTION)
                .map(|kinds| (MEMORY_ASSERTION, kinds)),
        );
    }
}
