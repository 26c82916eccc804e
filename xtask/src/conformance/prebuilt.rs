//! Runs each prebuilt application on its own MPI and on Methane, and compares the answers.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::applications::{self, Application, Setting};
use super::trial::{Bench, Cases, Trial, complaint, execute};
use crate::system;

const LOADER_LOG: &str = "loader";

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
    fn on_own_mpi(&self, bench: &Bench, ranks: usize) -> Result<Command> {
        system::require(&[system::HYDRA, system::MPIRUN])?;
        let mut command = bench.bounded(None);
        command.args(["FI_TCP_IFACE=lo", "UCX_NET_DEVICES=lo"]);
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

    /// Our launcher, with no variable set for it. Each rank logs the libraries that it loads.
    fn on_methane(&self, bench: &Bench, ranks: usize) -> Command {
        let mut command = bench.bounded(None);
        command.arg(bench.prefix.join("bin/mpiexec"));
        if matches!(self.own, Own::Conda(_)) {
            command.args(["--preload", "mpich"]);
        }
        command.args(["-n", &ranks.to_string(), "env", "LD_DEBUG=files"]);
        command.arg(format!("LD_DEBUG_OUTPUT={LOADER_LOG}"));
        command.args(&self.words);
        command
    }
}

pub fn trials(bench: &Bench) -> Vec<Trial<'_>> {
    let mut trials = Vec::new();
    for &ranks in &bench.ranks {
        let able = applications::ALL
            .iter()
            .filter(|it| it.ranks.contains(&ranks));
        trials.extend(able.map(|application| Trial {
            group: format!("applications on {ranks}"),
            name: application.name.into(),
            variant: format!("on {ranks}"),
            large: false,
            body: Box::new(move |directory| compare(bench, application, ranks, directory)),
        }));
    }
    trials
}

fn compare(bench: &Bench, application: &Application, ranks: usize, top: &Path) -> Result<Cases> {
    let run = |name: &str, launch: &dyn Fn(&Job) -> Result<Command>| {
        let (cache, directory) = (&bench.cache, &top.join(name));
        fs::create_dir(directory)?;
        let setting = Setting {
            cache,
            directory,
            ranks,
        };
        let mut command = launch(&(application.prepare)(&setting)?)?;
        command.envs([("OMP_NUM_THREADS", "1"), ("OPENBLAS_NUM_THREADS", "1")]);
        let start = Instant::now();
        let ended = execute(&mut command, directory)?;
        let seconds = start.elapsed().as_secs_f64();
        ensure!(ended.status.success(), "{}", complaint(&ended));
        let answer = (application.answer)(&setting, &ended.text())?;
        ensure!(!answer.is_empty(), "it gave no answer");
        Ok((answer, seconds))
    };
    let own = run("own", &|job| job.on_own_mpi(bench, ranks));
    let (expected, own_seconds) = own.context("on its own MPI")?;
    let (answer, seconds) = run("methane", &|job| Ok(job.on_methane(bench, ranks)))?;
    ensure_loaded(&top.join("methane"), &bench.prefix, ranks)?;
    ensure!(
        answer == expected,
        "the answer is {answer:?}, but {expected:?} on its own MPI"
    );
    let name = application.name;
    println!("        {name} on {ranks}: {seconds:.2} s, and {own_seconds:.2} s on its own MPI");
    Ok(Cases::ONE)
}

/// Checks the loader's logs: every rank started a C library of ours, and none started another's.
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
        let is_mpi = |path: &&str| path.contains("/libmpi.so") || path.contains("/libmpich.so");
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
