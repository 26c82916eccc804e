//! An application's command, and how it is launched on its own MPI and on Methane.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::thread;

use anyhow::Result;

use crate::conformance::bench::Bench;
use crate::system;

/// Each rank's loader logs to a file of this name, with the process id as its extension.
pub const LOADER_LOG: &str = "loader";

/// What makes the peers give up a core that they share. MPICH 4.0 has no such setting.
const YIELDING: [&str; 3] = [
    "OMPI_MCA_mpi_yield_when_idle=1",
    "OMPI_MCA_hwloc_base_binding_policy=none",
    "MPIR_CVAR_ENABLE_HEAVY_YIELD=1",
];

/// The MPI that an application was built with.
pub enum Own {
    Mpich,
    OpenMpi,
    /// The MPICH in this prefix, which the application's run path names.
    Conda(PathBuf),
}

pub struct Job {
    own: Own,
    words: Vec<OsString>,
}

impl Job {
    pub fn new(own: Own, program: impl Into<OsString>) -> Self {
        let words = vec![program.into()];
        Self { own, words }
    }

    pub fn args(mut self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.words.extend(words.into_iter().map(Into::into));
        self
    }

    /// Its own launcher, kept to this machine.
    pub fn on_own_mpi(&self, bench: &Bench, ranks: usize) -> Result<Command> {
        system::require(&[system::HYDRA, system::MPIRUN])?;
        let mut command = bench.bounded(None);
        command.args(["FI_TCP_IFACE=lo", "UCX_NET_DEVICES=lo"]);
        if ranks > thread::available_parallelism()?.get() {
            command.args(YIELDING);
        }
        match &self.own {
            Own::Mpich => command.args(["mpiexec.hydra", "-iface", "lo"]),
            Own::Conda(prefix) => command
                .arg(prefix.join("bin/mpiexec"))
                .args(["-iface", "lo"]),
            Own::OpenMpi => command
                .args(["mpirun.openmpi", "--oversubscribe", "--allow-run-as-root"])
                .args([
                    "--mca",
                    "btl",
                    "self,vader",
                    "--mca",
                    "oob_tcp_if_include",
                    "lo",
                ]),
        };
        command.args(["-n", &ranks.to_string()]).args(&self.words);
        Ok(command)
    }

    /// Our launcher, with no variable set for it.
    pub fn on_methane(&self, bench: &Bench, ranks: usize, is_logged: bool) -> Command {
        let mut command = bench.bounded(None);
        command.arg(bench.prefix.join("bin/mpiexec"));
        if matches!(self.own, Own::Conda(_)) {
            command.args(["--preload", "mpich"]);
        }
        command.args(["-n", &ranks.to_string()]);
        if is_logged {
            command.args(["env", "LD_DEBUG=files"]);
            command.arg(format!("LD_DEBUG_OUTPUT={LOADER_LOG}"));
        }
        command.args(&self.words);
        command
    }
}
