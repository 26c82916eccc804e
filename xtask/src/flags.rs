//! The command line.

use std::path::PathBuf;

xflags::xflags! {
    /// The project's chores.
    cmd xtask {
        /// Builds Methane, and lays out a movable bin/, include/ and lib/.
        cmd install {
            /// The directory to install into.
            required --prefix dir: PathBuf
            /// Builds with the dev profile: quick to compile, slow to run.
            optional --debug
        }

        /// Makes a tarball and a wheel in target/dist, and tries each away from the checkout.
        cmd dist {
            /// Uses the dev profile.
            optional --debug
        }

        /// Runs the Rust examples in new projects, which get the crates by git URL and as packages.
        cmd crates {
            /// Only by git URL, which gives the last commit.
            optional --git
            /// Only as packages.
            optional --packages
        }

        /// Runs every linter and every test.
        cmd test {}

        /// Builds each set of transport features, and runs the C tests over each transport.
        cmd test-matrix {
            /// Only the build with every feature, and only the test of the send modes.
            optional --quick
            /// Runs only the tests whose names contain this text.
            optional --filter text: String
            /// Only the demo and IMB-MPI1, on three test hosts and under srun.
            optional --applications
        }

        /// Solves a heat flow problem on several ranks, and checks it against a serial run.
        cmd demo {
            /// The number of ranks. The default is 4.
            optional --ranks n: usize
            /// Uses the dev profile.
            optional --debug
        }

        /// Runs a seeded random mix of every kind of operation over each transport.
        cmd stress {
            /// The seconds for each transport. The default is 60.
            optional --seconds n: u64
            /// The number of ranks. The default is 5.
            optional --ranks n: usize
            /// The default is 1.
            optional --seed n: u32
            /// Runs only these, of shm, shm-two-copies, tcp and ofi.
            repeated --only names: String
            /// Uses the dev profile.
            optional --debug
        }

        /// Measures Methane beside MPICH, Open MPI, Intel MPI and the machine's floor.
        cmd compare {
            /// Runs only these groups. An unknown name lists them all.
            repeated --group names: String
            /// Runs only the cases whose names contain this text.
            optional --case text: String
            /// Runs only these, of methane, mpich, openmpi, intel and floor.
            repeated --only names: String
            /// One round, and less time for each case.
            optional --quick
            /// The number of rounds. The default is 3.
            optional --rounds n: usize
            /// Uses an existing installation, as in mpich=/opt/mpich or methane=/opt/methane.
            repeated --prefix name_and_dir: String
            /// Where downloads are kept. The default is $XTASK_CACHE, or else target/cache.
            optional --cache dir: PathBuf
            /// Also writes Markdown tables and SVG plots into this directory.
            optional --report dir: PathBuf
        }

        /// Runs other people's test suites on Methane.
        cmd conformance {
            /// One of mpi4py, mpi4py-openmpi, mpich, imb and applications. The default is all.
            optional suite: String
            /// Runs only these directories or tests, as in pt2pt, coll/allred2 or test_comm.
            repeated --only names: String
            /// The rank counts for all suites but MPICH's. The default is 2, and also 4 for
            /// applications and mpi4py-openmpi.
            repeated --ranks n: usize
            /// How many tests run at once. The default is 1.
            optional --jobs n: usize
            /// The seconds after which a test has failed. The default is the suite's, or 180.
            optional --timeout seconds: u64
            /// Only times the applications, with one and four ranks per core, into this table.
            optional --times file: PathBuf
            /// Builds mpi4py from source for the standard ABI, in place of using its wheel.
            optional --standard-abi
            /// Runs MPICH's tests that need gigabytes or many seconds, in place of the others.
            optional --large
            /// Uses the dev profile.
            optional --debug
            /// Tests an existing installation that has MPICH's ABI.
            optional --prefix dir: PathBuf
            /// Where downloads are kept. The default is $XTASK_CACHE, or else target/cache.
            optional --cache dir: PathBuf
        }
    }
}

/// The names in a repeated flag, each of whose values may hold several, separated by commas.
pub fn names(values: &[String]) -> Vec<&str> {
    values
        .iter()
        .flat_map(|value| value.split(','))
        .map(str::trim)
        .collect()
}
