//! The command line, directory and environment of one rank.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use methane_pmi::{is_launcher_variable, protocol};

use super::Trouble;
use crate::Program;
use crate::message::Plan;

/// The command for the plan's `local`th rank, whose launcher listens at `address`.
pub(super) fn for_rank(plan: &Plan, local: usize, address: &str) -> Result<Command, Trouble> {
    let rank = plan.ranks[local];
    let program = &plan.programs[plan.appnum(rank)];
    let base = PathBuf::from(plan.directory.clone().unwrap_or(".".into()));
    let directory = program
        .directory
        .as_ref()
        .map_or(base.clone(), |it| base.join(it));
    if let Err(error) = directory.join(".").metadata() {
        let directory = directory.strip_prefix(".").unwrap_or(&directory);
        let reason = format!("cannot work in {}: {error}", directory.display());
        return Err(Trouble { reason, status: 1 });
    }

    let mut command = Command::new(locate(plan, program, &directory, &base));
    command.args(&program.arguments).current_dir(&directory);
    command.envs(&plan.environment);
    let inherited = std::env::vars_os().map(|(name, _)| name);
    for name in inherited.chain(plan.environment.keys().cloned()) {
        if name.to_str().is_some_and(is_launcher_variable) {
            command.env_remove(name);
        }
    }
    methane_hw::spare_child_from_skipping(&mut command);
    if program.directory.is_some() {
        command.env("PWD", directory.canonicalize()?);
    }
    command.envs(&program.environment);
    introduce(&mut command, plan, local, address);
    Ok(command)
}

/// Open MPI's own library would run each rank as a world of one. Asked for this component, it stops
/// in `MPI_Init` instead, and prints the name.
const NO_OPEN_MPI_COMPONENT: &str = "not_Methane__try_mpiexec_--preload_openmpi";

/// Tells the rank who it is, also under the names that scripts for other launchers read.
fn introduce(command: &mut Command, plan: &Plan, local: usize, address: &str) {
    let numbers: [(&[&str], usize); 4] = [
        (
            &[protocol::RANK, "PMI_RANK", "OMPI_COMM_WORLD_RANK"],
            plan.ranks[local] as usize,
        ),
        (&["PMI_SIZE", "OMPI_COMM_WORLD_SIZE"], plan.size() as usize),
        (&["MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK"], local),
        (
            &["MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE"],
            plan.ranks.len(),
        ),
    ];
    for (names, number) in numbers {
        command.envs(names.iter().map(|name| (name, number.to_string())));
    }
    command.env(protocol::ADDRESS, address);
    command.env("PMI_FD", protocol::NO_PMI_FD);
    if plan.size() > 1 {
        command.env("OMPI_MCA_pml", NO_OPEN_MPI_COMPONENT);
    }
}

/// What to execute from `directory`. If a shell there would not find the program, it may be in
/// that directory or in `base`, where the job was started.
fn locate(plan: &Plan, program: &Program, directory: &Path, base: &Path) -> OsString {
    let name = &program.path;
    let is_found = if name.as_bytes().contains(&b'/') {
        directory.join(name).exists()
    } else {
        let given = [&program.environment, &plan.environment].map(|it| it.get(OsStr::new("PATH")));
        let given = given.into_iter().flatten().next().cloned();
        let path = given.or(std::env::var_os("PATH")).unwrap_or_default();
        std::env::split_paths(&path).any(|entry| directory.join(entry).join(name).is_file())
    };
    let nearby = [directory, base].map(|place| place.join(name));
    let nearby = nearby.iter().find(|path| !is_found && path.is_file());
    let nearby = nearby.and_then(|path| std::path::absolute(path).ok());
    nearby.map_or(name.clone(), OsString::from)
}

pub(super) fn cannot_start(command: &Command, error: &io::Error) -> Trouble {
    let program = Path::new(command.get_program());
    let directory = command.get_current_dir().unwrap_or(Path::new("."));
    let (why, status) = match error.kind() {
        io::ErrorKind::NotFound if directory.join(program).is_file() => {
            ("its interpreter or loader does not exist".to_owned(), 126)
        }
        io::ErrorKind::NotFound => ("there is no such program".to_owned(), 127),
        _ => (error.to_string(), 126),
    };
    let reason = format!("cannot start {}: {why}", program.display());
    Trouble { reason, status }
}
