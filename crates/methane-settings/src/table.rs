//! Every setting that there is.

/// The values that a setting takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Values {
    /// `on` or `off`; also `1`, `true`, `yes` and their opposites.
    Switch,
    /// One of these words.
    OneOf(&'static [&'static str]),
    /// A whole number that is not negative.
    Number,
    /// A whole number from the first to the second.
    Between(u64, u64),
    /// Levels, Methane's own targets, and `target=level` pairs, separated by commas.
    LogFilter,
    /// Text that its reader checks.
    Text,
}

/// One environment variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setting {
    /// The variable's name.
    pub name: &'static str,
    /// What it may be set to.
    pub values: Values,
    /// Its value when unset. Empty text leaves the choice to Methane.
    pub default: &'static str,
    /// What it does, in a sentence.
    pub purpose: &'static str,
}

/// Variables with this prefix pass between Methane's own processes, and are not settings.
pub const INTERNAL_PREFIX: &str = "METHANE_INTERNAL_";

macro_rules! settings {
    ($($name:ident: $values:expr, $default:literal, $purpose:literal;)*) => {
        $(
            #[doc = $purpose]
            pub const $name: Setting = Setting {
                name: concat!("METHANE_", stringify!($name)),
                values: $values,
                default: $default,
                purpose: $purpose,
            };
        )*

        /// All the settings.
        pub const ALL: &[Setting] = &[$($name),*];
    };
}

settings! {
    LOG: Values::LogFilter, "",
        "What to trace on standard error: a level such as `debug`, or `target=level` pairs.";

    INITIAL_ERRHANDLER: Values::OneOf(&[
            "mpi_errors_are_fatal", "mpi_errors_abort", "mpi_errors_return",
        ]), "mpi_errors_are_fatal",
        "The error handler of the predefined communicators, and of calls made while there are none.";

    SHM: Values::Switch, "on",
        "Whether ranks on one node talk through shared memory.";

    SINGLE_COPY: Values::Switch, "on",
        "Whether large messages on one node are copied straight between the two processes.";

    HUGE_PAGES: Values::Switch, "on",
        "Whether buffers that keep carrying large messages on one node are moved onto huge pages.";

    EAGER: Values::Switch, "on",
        "Whether a short send may finish before it is matched. If off, any send can be cancelled.";

    NETMOD: Values::OneOf(&["auto", "tcp", "ofi"]), "auto",
        "The network transport.";

    INTERFACE: Values::Text, "",
        "The network interfaces to use, by name, address or subnet, separated by commas.";

    HOST_TIMEOUT: Values::Between(1, 86_400), "30",
        "The seconds of silence after which another host counts as lost.";

    CONNECT_TIMEOUT: Values::Number, "60",
        "The seconds for which MPI_Comm_connect waits to be accepted, or 0 for no limit.";

    NAME_DIRECTORY: Values::Text, "",
        "Where published service names are kept, if not in ~/.methane/names.";

    DEADLOCK: Values::OneOf(&["end", "report"]), "end",
        "Whether mpiexec ends a deadlocked job, or only reports it and leaves it for a debugger.";

    DEADLOCK_SECONDS: Values::Number, "1",
        "The seconds that a deadlock must last before mpiexec acts on it.";

    OFI_STRICT: Values::Switch, "off",
        "Whether any libfabric provider is used as the strictest hardware would be. For tests.";

    COLL_BARRIER: Values::OneOf(&[
            "auto", "dissemination", "linear", "star", "node_aware",
        ]), "auto",
        "The algorithm for barriers.";

    COLL_BCAST: Values::OneOf(&[
            "auto", "linear", "binomial", "scatter_allgather", "node_aware",
        ]), "auto",
        "The algorithm for broadcasts.";

    COLL_GATHER: Values::OneOf(&["auto", "linear", "binomial"]), "auto",
        "The algorithm for `MPI_Gather`.";

    COLL_SCATTER: Values::OneOf(&["auto", "linear", "binomial"]), "auto",
        "The algorithm for `MPI_Scatter`.";

    COLL_ALLGATHER: Values::OneOf(&[
            "auto", "linear", "bruck", "recursive_doubling", "ring", "star", "node_aware",
        ]), "auto",
        "The algorithm for `MPI_Allgather`.";

    COLL_ALLGATHERV: Values::OneOf(&["auto", "linear", "bruck", "ring"]), "auto",
        "The algorithm for `MPI_Allgatherv`.";

    COLL_ALLTOALL: Values::OneOf(&["auto", "linear", "bruck", "pairwise", "star"]), "auto",
        "The algorithm for `MPI_Alltoall`.";

    COLL_ALLTOALLV: Values::OneOf(&["auto", "linear", "pairwise"]), "auto",
        "The algorithm for `MPI_Alltoallv` and `MPI_Alltoallw`.";

    COLL_REDUCE: Values::OneOf(&[
            "auto", "linear", "binomial", "rabenseifner", "shares", "pooled", "node_aware",
        ]), "auto",
        "The algorithm for `MPI_Reduce`.";

    COLL_ALLREDUCE: Values::OneOf(&[
            "auto", "linear", "recursive_doubling", "rabenseifner", "ring", "shares", "star",
            "pooled", "node_aware",
        ]), "auto",
        "The algorithm for `MPI_Allreduce`.";

    COLL_REDUCE_SCATTER: Values::OneOf(&[
            "auto", "linear", "pairwise", "recursive_halving", "star", "pooled",
        ]), "auto",
        "The algorithm for reduce-scatters.";

    COLL_SCAN: Values::OneOf(&["auto", "chain", "linear", "recursive_doubling"]), "auto",
        "The algorithm for scans.";
}
