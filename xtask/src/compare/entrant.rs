//! Those who are measured: where each comes from, and the settings that it runs best with.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::groups::Setup;
use crate::cache::{Cache, MPICH_VERSION, OPEN_MPI_VERSION};
use crate::install::{self, Profile};
use crate::linking;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Entrant {
    Methane,
    Mpich,
    OpenMpi,
    Intel,
    /// Processes with no library between them.
    Floor,
    /// Methane through its Rust API.
    Rust,
}

use Entrant::{Floor, Intel, Methane, Mpich, OpenMpi, Rust};

impl Entrant {
    pub const ALL: [Self; 6] = [Methane, Mpich, OpenMpi, Intel, Floor, Rust];
    pub const PEERS: [Self; 3] = [Mpich, OpenMpi, Intel];

    pub fn named(name: &str) -> Result<Self> {
        let found = Self::ALL
            .into_iter()
            .find(|it| it.name().eq_ignore_ascii_case(name));
        found.with_context(|| {
            format!(
                "`{name}` is none of {}",
                Self::ALL.map(Self::name).join(", ")
            )
        })
    }

    pub fn name(self) -> &'static str {
        ["methane", "mpich", "openmpi", "intel", "floor", "rust"][self as usize]
    }

    pub fn title(self) -> &'static str {
        [
            "Methane",
            "MPICH",
            "Open MPI",
            "Intel MPI",
            "Floor",
            "Rust API",
        ][self as usize]
    }

    /// What links a program that includes `mpif.h`.
    pub fn fortran_library(self) -> &'static str {
        if self == OpenMpi {
            "-lmpi_mpifh"
        } else {
            "-lmpifort"
        }
    }

    /// Builds or fetches it, and returns its prefix.
    pub fn obtain(self, cache: &Cache) -> Result<PathBuf> {
        match self {
            Methane => install::stage(Profile::Release),
            Mpich => cache.conda("mpich", MPICH_VERSION),
            OpenMpi => cache.conda("openmpi", OPEN_MPI_VERSION),
            Intel => cache.intel_mpi(),
            Floor | Rust => Ok(PathBuf::new()),
        }
    }

    /// Adds its launcher to `command`, which must be one that runs its arguments. The floor
    /// starts its own ranks.
    pub fn launch(self, command: &mut Command, prefix: &Path, setup: Setup) -> Result<()> {
        let ranks = match setup {
            Setup::Crowded(ranks) => {
                command.args(["taskset", "--cpu-list", &two_cpus()?]);
                ranks
            }
            _ => 2,
        };
        if self == Floor {
            command.env("FLOOR_RANKS", ranks.to_string());
            apply(command, self.settings_for(setup));
            return Ok(());
        }
        command.arg(prefix.join("bin/mpiexec"));
        linking::select_library(command, prefix);
        if self == Intel {
            command
                .env("I_MPI_ROOT", prefix)
                .env("FI_PROVIDER_PATH", prefix.join("lib"));
        }
        for settings in [LOOPBACK, self.usual_settings(), self.settings_for(setup)] {
            apply(command, settings);
        }
        command.args(["-n", &ranks.to_string()]);
        Ok(())
    }

    /// Variables, written `NAME=VALUE`, and arguments of `mpiexec`.
    fn usual_settings(self) -> &'static str {
        match self {
            Methane | Floor | Rust => "",
            Mpich => "-iface lo MPIR_CVAR_CH4_CMA_ENABLE=1",
            OpenMpi => "--allow-run-as-root OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,sm",
            Intel => "-iface lo I_MPI_FABRICS=shm",
        }
    }

    /// What is added to the usual settings, or overrides them.
    fn settings_for(self, setup: Setup) -> &'static str {
        match (self, setup) {
            (Methane | OpenMpi, Setup::Pinned) => "--bind-to core",
            (Methane, Setup::NoAttach) => "--bind-to core METHANE_SINGLE_COPY=off",
            (Methane, Setup::Libfabric) => {
                "--bind-to core METHANE_SHM=off METHANE_NETMOD=ofi FI_PROVIDER=tcp"
            }
            (Methane, Setup::Tcp) => "--bind-to core METHANE_SHM=off METHANE_NETMOD=tcp",
            (Floor, Setup::NoAttach) => "FLOOR_NO_ATTACH=1",
            (Floor, Setup::Tcp | Setup::Libfabric) => "FLOOR_TCP=1",
            (Methane | Mpich, Setup::Crowded(_)) | (Floor | Rust, _) => "",
            (Mpich, Setup::Pinned) => "-bind-to core",
            (Mpich, Setup::NoAttach) => "-bind-to core MPIR_CVAR_CH4_CMA_ENABLE=0",
            (Mpich, Setup::Tcp) => "-bind-to core MPIR_CVAR_NOLOCAL=1 UCX_TLS=tcp,self",
            (OpenMpi, Setup::NoAttach) => "--bind-to core OMPI_MCA_smsc=^cma",
            (OpenMpi, Setup::Tcp) => "--bind-to core OMPI_MCA_btl=self,tcp",
            (OpenMpi, Setup::Crowded(_)) => {
                "--oversubscribe --bind-to none OMPI_MCA_mpi_yield_when_idle=1"
            }
            (Intel, Setup::Pinned | Setup::NoAttach) => "I_MPI_PIN_DOMAIN=core",
            (Intel, Setup::Tcp) => "I_MPI_PIN_DOMAIN=core I_MPI_FABRICS=ofi FI_PROVIDER=tcp",
            (_, Setup::Libfabric) => self.settings_for(Setup::Tcp),
            (Intel, Setup::Crowded(_)) => "I_MPI_PIN=off I_MPI_THREAD_YIELD=2 I_MPI_SPIN_COUNT=1",
        }
    }
}

fn apply(command: &mut Command, settings: &str) {
    for word in settings.split_whitespace() {
        match word.split_once('=') {
            Some((variable, value)) => command.env(variable, value),
            None => command.arg(word),
        };
    }
}

/// Keeps the peers' traffic on this machine. Methane does that by itself.
const LOOPBACK: &str = "FI_TCP_IFACE=lo UCX_NET_DEVICES=lo OMPI_MCA_btl_tcp_if_include=lo";

/// The first two CPUs that this process may use, as `taskset` takes them.
fn two_cpus() -> Result<String> {
    let status = fs::read_to_string("/proc/self/status")?;
    let list = status
        .lines()
        .find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
    let mut cpus = Vec::new();
    for range in list
        .context("the kernel does not say which CPUs are allowed")?
        .trim()
        .split(',')
    {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        cpus.extend((first.parse::<u32>()?..=last.parse()?).map(|cpu| cpu.to_string()));
    }
    cpus.truncate(2);
    Ok(cpus.join(","))
}
