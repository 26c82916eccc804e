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

        /// Runs every linter and every test.
        cmd test {}
    }
}
