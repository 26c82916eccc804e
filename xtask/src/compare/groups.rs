//! What is measured: the groups, the jobs that make them up, and what Methane aims for in each.

use Goal::{Bounds, Ratio};
use Setup::{Crowded, Libfabric, NoAttach, Pinned, Tcp};

/// Cases that are judged together.
pub struct Group {
    pub name: &'static str,
    pub goal: Goal,
    pub jobs: &'static [Job],
}

pub enum Goal {
    /// The geometric mean of the ratios to the best peer is at least this.
    Ratio(f64),
    /// Each of these cases is at least as good as its figure.
    Bounds(&'static [(&'static str, f64)]),
}

impl Goal {
    pub fn ratio(&self) -> Option<f64> {
        match *self {
            Ratio(target) => Some(target),
            Bounds(_) => None,
        }
    }
}

/// One launch of one program.
pub struct Job {
    pub program: Program,
    pub setup: Setup,
}

#[derive(Clone, Copy)]
pub enum Program {
    /// `benches/mpi/SOURCE.c`, compiled with this macro defined, and asked for this suite.
    C {
        source: &'static str,
        define: &'static str,
        suite: &'static str,
    },
    /// A suite of a C source, and its twin in `through_rust.rs`, on Methane alone.
    Twins(&'static str, &'static str),
    /// A program that does nothing, timed from outside.
    Empty,
    /// One of Intel's prebuilt benchmarks, with its arguments.
    Imb(&'static str, &'static str),
    /// The benchmark that goes through mpi4py.
    Python,
}

/// Where the ranks run, and how they talk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Setup {
    /// Two ranks, each on its own core.
    Pinned,
    /// The same, without cross-memory attach.
    NoAttach,
    /// The same, over TCP on loopback.
    Tcp,
    /// The same, with Methane using libfabric's `tcp` provider.
    Libfabric,
    /// This many ranks on two CPUs.
    Crowded(usize),
}

pub const POINT_TO_POINT: &str = "point_to_point";

/// The sources whose calls the floor has.
pub const ON_THE_FLOOR: [&str; 4] = [POINT_TO_POINT, "collectives", "neighbors", "one_sided"];

const fn job(source: &'static str, suite: &'static str, setup: Setup) -> Job {
    Job {
        program: Program::C {
            source,
            define: "BLOCKING",
            suite,
        },
        setup,
    }
}

const fn pair(suite: &'static str) -> Job {
    job(POINT_TO_POINT, suite, Pinned)
}

const fn whole(source: &'static str) -> Job {
    job(source, "all", Pinned)
}

const fn form(source: &'static str, define: &'static str) -> Job {
    Job {
        program: Program::C {
            source,
            define,
            suite: "all",
        },
        setup: Pinned,
    }
}

const fn crowd(ranks: usize) -> Job {
    job("collectives", "all", Crowded(ranks))
}

const fn pinned(program: Program) -> Job {
    Job {
        program,
        setup: Pinned,
    }
}

const fn group(name: &'static str, goal: Goal, jobs: &'static [Job]) -> Group {
    Group { name, goal, jobs }
}

const COLLECTIVES: &[Job] = &[
    whole("collectives"),
    form("collectives", "NONBLOCKING"),
    form("collectives", "PERSISTENT"),
    whole("neighbors"),
    form("neighbors", "NONBLOCKING"),
    form("neighbors", "PERSISTENT"),
];

const MEMORY: &[(&str, f64)] = &[
    ("resident after MPI_Init", 8.0),
    ("resident per communicator", 1024.0),
    ("communicators", 1e6),
];

const IMB: &[Job] = &[
    pinned(Program::Imb(
        "IMB-P2P",
        "PingPong PingPing -pause 0 -iter 400",
    )),
    pinned(Program::Imb(
        "IMB-MPI1",
        "Sendrecv Exchange Bcast Allreduce Alltoall -iter 2000",
    )),
];

const IMB_NBC: &[Job] = &[pinned(Program::Imb(
    "IMB-NBC",
    "Ibcast Iallreduce Ialltoall -iter 400",
))];

const RUST: &[Job] = &[
    pinned(Program::Twins(POINT_TO_POINT, "latency")),
    pinned(Program::Twins(POINT_TO_POINT, "rate")),
    pinned(Program::Twins("collectives", "allreduce")),
];

/// The groups that run when none is named. A ratio of 1 asks only that Methane be no slower.
pub const USUAL: &[Group] = &[
    group("latency", Ratio(1.2), &[pair("latency")]),
    group("medium", Ratio(1.0), &[pair("medium")]),
    group("bandwidth", Ratio(2.0), &[pair("bandwidth")]),
    group("slices", Ratio(2.0), &[pair("slices")]),
    group(
        "no-attach",
        Ratio(1.0),
        &[job(POINT_TO_POINT, "bandwidth", NoAttach)],
    ),
    group("rate", Ratio(2.5), &[pair("rate")]),
    group("habits", Ratio(1.0), &[whole("habits")]),
    group("threads", Ratio(2.0), &[pair("threads")]),
    group(
        "many-threads",
        Ratio(1.0),
        &[job("threads", "threads", Pinned)],
    ),
    group("growth", Ratio(1.2), &[whole("growth")]),
    group("overlap", Ratio(1.0), &[whole("overlap")]),
    group("queues", Ratio(20.0), &[whole("queues")]),
    group("datatypes", Ratio(3.0), &[whole("datatypes")]),
    group("collectives", Ratio(2.0), COLLECTIVES),
    group("communicators", Ratio(5.0), &[whole("communicators")]),
    group("one-sided", Ratio(2.0), &[whole("one_sided")]),
    group(
        "mutual",
        Ratio(1.0),
        &[whole("mutual"), job("mutual", "all", Crowded(5))],
    ),
    group("local", Ratio(1.0), &[whole("local")]),
    group("files", Ratio(2.0), &[whole("files")]),
    group("files-alone", Ratio(1.0), &[job("files", "alone", Pinned)]),
    group(
        "crowded",
        Ratio(2.5),
        &[crowd(3), crowd(7), crowd(12), crowd(64)],
    ),
    group(
        "tcp",
        Ratio(2.0),
        &[
            job(POINT_TO_POINT, "tcp", Tcp),
            job("communicators", "tcp", Tcp),
        ],
    ),
    group(
        "libfabric",
        Ratio(1.0),
        &[job(POINT_TO_POINT, "tcp", Libfabric)],
    ),
    group("startup", Ratio(20.0), &[pinned(Program::Empty)]),
    group("memory", Bounds(MEMORY), &[whole("memory")]),
    group("rust", Ratio(0.95), RUST),
    group("fortran", Ratio(1.0), &[whole("fortran")]),
    group("imb", Ratio(1.0), IMB),
    group("imb-nbc", Ratio(1.0), IMB_NBC),
    group("mpi4py", Ratio(1.0), &[pinned(Program::Python)]),
];

/// The groups that are too slow to run unless they are named.
pub const SLOW: &[Group] = &[group("huge", Ratio(2.0), &[pair("huge")])];

impl Job {
    /// Its name, in a note on why it did not run to its end.
    pub fn name(&self) -> String {
        let program = match self.program {
            Program::C {
                source,
                define: "BLOCKING",
                ..
            } => source.into(),
            Program::C { source, define, .. } => format!("{} {source}", define.to_lowercase()),
            Program::Twins(_, suite) => suite.into(),
            Program::Empty => "empty".into(),
            Program::Imb(binary, _) => binary.into(),
            Program::Python => "mpi4py".into(),
        };
        self.qualified(&program)
    }

    /// A name that its program printed, told apart from the same name at other rank counts.
    pub fn qualified(&self, name: &str) -> String {
        match self.setup {
            Crowded(ranks) => format!("{name} on {ranks} ranks"),
            Pinned | NoAttach | Tcp | Libfabric => name.into(),
        }
    }
}
