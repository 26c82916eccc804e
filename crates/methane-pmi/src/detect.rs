//! Works out from the environment which launcher started this process, and joins it.

use std::str::FromStr;

use crate::ancestry::{RankMark, descends_from_rank};
use crate::native::{self, Native};
use crate::pmi1::{self, Pmi1};
use crate::pmix::{self, Pmix};
use crate::singleton::Singleton;
use crate::store::{Foreign, Store};
use crate::{Client, Error, Result, protocol};

/// Launchers by the variable in which they give the job's size, with advice for when they offer
/// no way to join.
const SIZE_VARIABLES: [(&str, &str, &str); 6] = [
    (
        "SLURM_STEP_NUM_TASKS",
        "Slurm's srun",
        "give srun --mpi=pmi2 or --mpi=pmix",
    ),
    ("OMPI_COMM_WORLD_SIZE", "Open MPI's mpirun", USE_OURS),
    ("MV2_COMM_WORLD_SIZE", "MVAPICH's mpirun_rsh", USE_OURS),
    ("FLUX_JOB_SIZE", "Flux", "give flux run -o pmi=simple"),
    ("PALS_LOCAL_SIZE", "HPE's PALS", "give it --pmi=pmix"),
    ("PMI_SIZE", "a PMI launcher", USE_OURS),
];
const USE_OURS: &str = "start the program with Methane's mpiexec";

/// Joins the job that this process was started in, or makes a job of one if there is none.
///
/// A child of a rank is a job of its own. It is an error if a launcher started several processes
/// and offers no way to reach them.
pub fn connect() -> Result<Client> {
    // Methane's launcher removes the variables of others, so one that is set is the nearer.
    if let Some(fd) = variable("PMI_FD").filter(|fd| fd != protocol::NO_PMI_FD) {
        return match pmi1::inherited_socket(&fd) {
            Ok(socket) => foreign(pmi1::NAME, &fd, Pmi1::over_socket(socket)),
            Err(error) => unless_child(pmi1::NAME, &fd, || Err::<Pmi1, _>(error)),
        };
    }
    if let (Some(port), Some(id)) = (variable("PMI_PORT"), variable("PMI_ID")) {
        let identity = format!("{port} {id}");
        return unless_child(pmi1::NAME, &identity, || Pmi1::over_port(&port, &id));
    }
    if let (Some(job), Some(rank)) = (variable("PMIX_NAMESPACE"), variable("PMIX_RANK")) {
        return unless_child(pmix::NAME, &format!("{job} {rank}"), Pmix::join);
    }
    if let Some(address) = variable(protocol::ADDRESS) {
        let joined = number(protocol::RANK).and_then(|rank| Native::join(&address, rank));
        return match joined.map_err(cannot_join(native::NAME))? {
            Some(native) => Client::new(Box::new(native), None),
            None => singleton(),
        };
    }
    refuse_other_launchers()?;
    singleton()
}

/// Whether `name` is a variable by which some launcher speaks to its own ranks. A launcher must
/// not let these through to the ranks that it starts.
pub fn is_launcher_variable(name: &str) -> bool {
    const PREFIXES: [&str; 3] = ["PMI_", "PMIX_", "OMPI_COMM_WORLD_"];
    let is_ours = [protocol::ADDRESS, protocol::RANK].contains(&name);
    let is_theirs = PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    is_ours || is_theirs && !name.starts_with("PMIX_MCA_")
}

fn singleton() -> Result<Client> {
    Client::new(Box::<Singleton>::default(), None)
}

fn unless_child<S: Store + 'static>(
    name: &'static str,
    identity: &str,
    join: impl FnOnce() -> Result<S>,
) -> Result<Client> {
    if descends_from_rank(identity) {
        return singleton();
    }
    foreign(name, identity, join())
}

fn foreign<S: Store + 'static>(
    name: &'static str,
    identity: &str,
    joined: Result<S>,
) -> Result<Client> {
    let launcher = Foreign::new(name, Box::new(joined.map_err(cannot_join(name))?));
    Client::new(Box::new(launcher), RankMark::new(identity))
}

fn cannot_join(launcher: &'static str) -> impl Fn(Error) -> Error {
    move |error| Error::CannotJoin {
        launcher,
        reason: match error {
            Error::Launcher(reason) => reason,
            Error::Io(error) => error.to_string(),
            other => other.to_string(),
        },
    }
}

fn refuse_other_launchers() -> Result<()> {
    for (name, launcher, advice) in SIZE_VARIABLES {
        if let Ok(size @ 2..) = number::<u32>(name) {
            let reason = format!("{name} is {size}, but there is no PMI or PMIx server; {advice}");
            return Err(Error::CannotJoin { launcher, reason });
        }
    }
    Ok(())
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The number in the variable `name`.
pub(crate) fn number<N: FromStr>(name: &str) -> Result<N> {
    let value = variable(name).unwrap_or_default();
    let number = value.trim().parse();
    number.map_err(|_| Error::Launcher(format!("{name} should be a number, not {value:?}")))
}
