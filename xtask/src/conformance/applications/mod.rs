//! Runs each prebuilt application on its own MPI and on Methane, and compares the answers.

mod catalogue;
mod job;
pub mod times;

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::bench::{Bench, complaint, execute};
use super::trial::{Cases, Trial};
use catalogue::{Application, Setting};
use job::LOADER_LOG;

/// How the paths of MPI's C and Fortran libraries end.
const LIBRARIES: [&str; 6] = [
    "/libmpi.so",
    "/libmpich.so",
    "/libmpifort.so",
    "/libmpichfort.so",
    "/libmpi_mpifh.so",
    "/libmpi_usempi",
];

/// What an application is run on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Own,
    Methane,
    /// Methane, with each rank logging the libraries that it loads.
    MethaneLogged,
}

pub fn trials<'a>(bench: &'a Bench, rank_counts: &[usize]) -> Vec<Trial<'a>> {
    let mut trials = Vec::new();
    for &ranks in rank_counts {
        for application in catalogue::able_to_run(ranks) {
            let body = Box::new(move |top: &Path| compare(bench, application, ranks, top));
            trials.push(Trial::new("applications", application.name, ranks, body));
        }
    }
    trials
}

/// Runs an application in an empty directory, and gives its answer and its seconds.
fn run(
    bench: &Bench,
    application: &Application,
    ranks: usize,
    side: Side,
    directory: &Path,
) -> Result<(String, f64)> {
    let setting = Setting {
        cache: &bench.cache,
        directory,
        ranks,
    };
    let job = (application.prepare)(&setting)?;
    let mut command = match side {
        Side::Own => job.on_own_mpi(bench, ranks)?,
        _ => job.on_methane(bench, ranks, side == Side::MethaneLogged),
    };
    command.envs([("OMP_NUM_THREADS", "1"), ("OPENBLAS_NUM_THREADS", "1")]);
    let start = Instant::now();
    let ended = execute(&mut command, directory)?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(ended.status.success(), "{}", complaint(&ended));
    let answer = (application.answer)(&setting, &ended.text())?;
    ensure!(!answer.is_empty(), "it gave no answer");
    Ok((answer, seconds))
}

fn compare(bench: &Bench, application: &Application, ranks: usize, top: &Path) -> Result<Cases> {
    let answer_on = |side, name: &str| {
        fs::create_dir(top.join(name))?;
        run(bench, application, ranks, side, &top.join(name)).map(|(answer, _)| answer)
    };
    let answer = answer_on(Side::MethaneLogged, "methane")?;
    ensure_loaded(&top.join("methane"), &bench.prefix, ranks)?;
    let expected = answer_on(Side::Own, "own").context("on its own MPI")?;
    ensure!(
        answer == expected,
        "the answer is {answer:?}, but {expected:?} on its own MPI"
    );
    Ok(Cases::ONE)
}

/// Checks the loader's logs: every rank started a library of ours, and none started another's.
fn ensure_loaded(directory: &Path, prefix: &Path, ranks: usize) -> Result<()> {
    let mut on_methane = 0;
    for entry in directory.read_dir()? {
        let path = entry?.path();
        if path.file_stem().is_none_or(|stem| stem != LOADER_LOG) {
            continue;
        }
        let log = fs::read_to_string(path)?;
        let started = log
            .lines()
            .filter_map(|line| line.split_once("calling init: "));
        let is_mpi = |path: &&str| LIBRARIES.iter().any(|name| path.contains(name));
        let libraries = Vec::from_iter(started.map(|(_, path)| path).filter(is_mpi));
        let are_ours = libraries.iter().all(|it| Path::new(it).starts_with(prefix));
        ensure!(are_ours, "a rank loaded {libraries:?}");
        on_methane += usize::from(!libraries.is_empty());
    }
    ensure!(
        on_methane >= ranks,
        "only {on_methane} of {ranks} ranks loaded Methane"
    );
    Ok(())
}
