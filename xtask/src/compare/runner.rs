//! Builds a job's program for an entrant, runs it once, and reads what it measured.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::entrant::Entrant;
use super::groups::{Job, ON_THE_FLOOR, POINT_TO_POINT, Program, Setup};
use super::readings::{self, Reading};
use crate::cache::Cache;
use crate::process::{Run, bounded, spelled};
use crate::{linking, workspace};

/// Crowded ranks take turns, so a fair sample of them takes longer.
const CROWDED_PATIENCE: f64 = 2.0;
/// The floor may use all that this processor has, and costs no call.
const FLOOR_FLAGS: [&str; 2] = ["-march=native", "-flto"];
const IMB_SIZES: &str = "8\n1000\n100000\n1048576\n";

pub struct Runner {
    pub cache: Cache,
    pub prefixes: BTreeMap<Entrant, PathBuf>,
    pub seconds_per_case: f64,
    /// Text that a case's name must contain.
    pub filter: String,
}

/// How a run ended.
#[derive(PartialEq, Eq)]
pub enum Ending {
    Finished,
    CutShort,
    Failed(String),
}

impl Runner {
    /// The command that runs `job` on `entrant`, or `None` if the job is not for it.
    pub fn command(&self, job: &Job, entrant: Entrant) -> Result<Option<Command>> {
        let prefix = &self.prefixes[&entrant];
        let mut command = bounded(seconds_allowed(job, entrant), "env");
        let (program, suite) = match (job.program, entrant) {
            (Program::Twins(source, suite), Entrant::Methane) => {
                (vec![self.build(entrant, source, "BLOCKING")?], suite)
            }
            (Program::Twins(_, suite), Entrant::Rust) => {
                let methane = self.prefixes.get(&Entrant::Methane);
                let methane = methane.context("it needs Methane's launcher")?;
                Entrant::Methane.launch(&mut command, methane, job.setup)?;
                command.arg(build_rust()?).args(self.arguments(suite, job));
                return Ok(Some(command));
            }
            (Program::Twins(..), _) | (_, Entrant::Rust) => return Ok(None),
            (Program::C { source, .. }, Entrant::Floor) if !ON_THE_FLOOR.contains(&source) => {
                return Ok(None);
            }
            (Program::Empty | Program::Python | Program::Imb(..), Entrant::Floor)
            | (Program::Imb(..), Entrant::OpenMpi) => return Ok(None),
            (
                Program::C {
                    source,
                    define,
                    suite,
                },
                _,
            ) => (vec![self.build(entrant, source, define)?], suite),
            (Program::Empty, _) => {
                command.arg(self.build(Entrant::Floor, "stopwatch", "BLOCKING")?);
                (vec![self.build(entrant, "empty", "BLOCKING")?], "all")
            }
            (Program::Python, _) => (
                vec![
                    self.cache.mpi4py_python()?,
                    sources().join("through_mpi4py.py"),
                ],
                "all",
            ),
            (Program::Imb(binary, arguments), _) => {
                entrant.launch(&mut command, prefix, job.setup)?;
                self.add_imb(&mut command, prefix, binary, arguments)?;
                return Ok(Some(command));
            }
        };
        entrant.launch(&mut command, prefix, job.setup)?;
        if (entrant, job.setup) == (Entrant::Methane, Setup::Libfabric) {
            lend_libfabric(&mut command, prefix, &self.intel()?)?;
        }
        command.args(program).args(self.arguments(suite, job));
        Ok(Some(command))
    }

    /// Runs a job's command. What it measured counts, however it ended.
    pub fn run(&self, job: &Job, command: &mut Command) -> Result<(Vec<Reading>, Ending)> {
        let ended = command
            .current_dir(workspace::scratch("compare/run")?)
            .capture()?;
        let mut readings = match job.program {
            Program::Imb(..) => readings::of_imb(&ended.stdout),
            _ => readings::of_benchmark(&ended.stdout),
        };
        readings.retain(|reading| reading.case.contains(&self.filter));
        let missing = linking::missing_symbols(&ended.stderr).join(", ");
        let ending = if ended.status.success() {
            Ending::Finished
        } else if ended.timed_out() {
            Ending::CutShort
        } else if missing.is_empty() {
            let said: Vec<_> = ended.stderr.lines().take(6).collect();
            Ending::Failed(format!(
                "{}\n  {} from {}",
                said.join("\n  "),
                ended.status,
                spelled(command)
            ))
        } else {
            Ending::Failed(format!("missing {missing}"))
        };
        Ok((readings, ending))
    }

    /// The microseconds that a cache line takes between the two CPUs just now.
    pub fn distance(&self) -> Option<f64> {
        let floor = self
            .build(Entrant::Floor, POINT_TO_POINT, "BLOCKING")
            .ok()?;
        let output = bounded(10, floor)
            .args(["latency", "0.0002", "pingpong 8"])
            .read()
            .ok()?;
        readings::of_benchmark(&output).first()?.distance
    }

    fn arguments(&self, suite: &str, job: &Job) -> [String; 3] {
        let patience = if matches!(job.setup, Setup::Crowded(_)) {
            CROWDED_PATIENCE
        } else {
            1.0
        };
        [
            suite.into(),
            (self.seconds_per_case * patience).to_string(),
            self.filter.clone(),
        ]
    }

    fn intel(&self) -> Result<PathBuf> {
        let given = self.prefixes.get(&Entrant::Intel).cloned();
        given.map_or_else(|| self.cache.intel_mpi(), Ok)
    }

    fn add_imb(
        &self,
        command: &mut Command,
        prefix: &Path,
        name: &str,
        arguments: &str,
    ) -> Result<()> {
        let binary = self.intel()?.join("bin").join(name);
        linking::ensure_bound(&binary, prefix)?;
        let sizes = workspace::target().join("compare/imb-sizes");
        workspace::create_parent(&sizes)?;
        fs::write(&sizes, IMB_SIZES)?;
        command
            .arg(binary)
            .args(arguments.split(' '))
            .arg("-msglen")
            .arg(sizes);
        Ok(())
    }

    /// Compiles a benchmark in the same way for every entrant, unless it is up to date.
    fn build(&self, entrant: Entrant, source: &str, define: &str) -> Result<PathBuf> {
        let name = format!(
            "compare/{}/{source}-{}",
            entrant.name(),
            define.to_lowercase()
        );
        let directory = workspace::target().join(name);
        let program = directory.join(source);
        let mut inputs = workspace::files(&sources(), "h")?;
        inputs.extend(
            [source, "measure", "distance"].map(|it| sources().join(it).with_extension("c")),
        );

        // A source may have its loops in a Fortran file of the same name.
        let loops = Some(sources().join(source).with_extension("f90")).filter(|it| it.exists());
        let mut cc = Command::new(if loops.is_some() { "gfortran" } else { "cc" });
        cc.args(["-O2", "-Wall", "-Wextra", "-D", define, "-o"])
            .arg(&program);
        cc.args(&inputs[inputs.len() - 3..]);
        if let Some(loops) = loops {
            cc.arg(&loops).arg(entrant.fortran_library());
            cc.arg("-Wno-unused-parameter").current_dir(&directory);
            inputs.push(loops);
        }
        let prefix = self
            .prefixes
            .get(&entrant)
            .filter(|_| entrant != Entrant::Floor);
        if let Some(prefix) = prefix {
            cc.arg(sources().join("job.c"))
                .arg("-I")
                .arg(prefix.join("include"));
            cc.arg("-L")
                .arg(prefix.join("lib"))
                .args(["-lmpi", "-Wl,--allow-shlib-undefined"]);
            inputs.extend([sources().join("job.c"), prefix.join("include/mpi.h")]);
        }
        if entrant == Entrant::Floor && ON_THE_FLOOR.contains(&source) {
            let floor = sources().join("floor");
            let parts = workspace::files(&floor, "c")?;
            cc.args(FLOOR_FLAGS).arg("-I").arg(floor).args(&parts);
            inputs.extend(parts);
        }
        let recipe = format!("{} {}", spelled(&cc), workspace::fingerprint(&inputs)?);
        workspace::once(&directory, &recipe, || linking::compile(&mut cc))?;
        prefix.map_or(Ok(()), |prefix| linking::ensure_bound(&program, prefix))?;
        Ok(program)
    }
}

/// Has Methane load the libfabric that Intel MPI uses, so that the two differ only above it.
fn lend_libfabric(command: &mut Command, methane: &Path, intel: &Path) -> Result<()> {
    let libraries = std::env::join_paths([methane.join("lib"), intel.join("lib")])?;
    command.env("LD_LIBRARY_PATH", libraries);
    command.env("FI_PROVIDER_PATH", intel.join("lib"));
    Ok(())
}

fn build_rust() -> Result<PathBuf> {
    workspace::cargo("build")
        .args(["--release", "--package", "methane-benches"])
        .run()?;
    Ok(workspace::target().join("release/through_rust"))
}

/// MPICH spins while crowded, so it would take hours, and is never the best peer in what it finishes.
fn seconds_allowed(job: &Job, entrant: Entrant) -> u64 {
    match job.setup {
        Setup::Crowded(ranks) if entrant == Entrant::Mpich => 5 + ranks as u64 / 4,
        _ => 120,
    }
}

fn sources() -> PathBuf {
    workspace::root().join("benches/mpi")
}
