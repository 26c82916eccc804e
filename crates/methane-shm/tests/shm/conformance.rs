//! The suite that every transport passes, with each fallback in turn.

use methane_shm::{Options, SharedMemory};

mod by_default {
    use super::*;

    methane_transport::conformance_suite!(|me| SharedMemory::open(me, Options::default()).unwrap());
}

mod in_a_sandbox {
    use super::*;

    const OPTIONS: Options = Options {
        peers: 0,
        crowded: false,
        single_copy: false,
        huge_pages: false,
        tracer: None,
        membarrier: false,
    };

    methane_transport::conformance_suite!(|me| SharedMemory::open(me, OPTIONS).unwrap());
}
