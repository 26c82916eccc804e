//! The prebuilt applications: where each comes from, its input, and its answer.

use std::env::consts::ARCH;
use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::job::{Job, Own};
use crate::cache::Cache;
use crate::process::Run;
use crate::system::require_debian;
use crate::workspace;

/// One run of an application, in an empty directory.
pub struct Setting<'a> {
    pub cache: &'a Cache,
    pub directory: &'a Path,
    pub ranks: usize,
}

pub struct Application {
    pub name: &'static str,
    /// The numbers of ranks that it can run on.
    pub ranks: RangeInclusive<usize>,
    /// Installs it if need be, and writes its input.
    pub prepare: fn(&Setting) -> Result<Job>,
    /// The lines that must be the same on any MPI. An error if the application found one itself.
    pub answer: fn(&Setting, &str) -> Result<String>,
}

macro_rules! applications {
    ($($name:literal: $ranks:expr, $prepare:expr, $answer:expr;)*) => {
        &[$(Application { name: $name, ranks: $ranks, prepare: $prepare, answer: $answer }),*]
    };
}

const ANY: RangeInclusive<usize> = 1..=usize::MAX;

const ALL: &[Application] = applications! {
    "netpipe/mpich": 2..=2, |_| netpipe("netpipe-mpich2", "/usr/bin/NPmpich2", Own::Mpich), netpipe_answer;
    "netpipe/openmpi": 2..=2, |_| netpipe("netpipe-openmpi", "/usr/bin/NPopenmpi", Own::OpenMpi), netpipe_answer;
    "hpcc": ANY, hpcc, hpcc_answer;
    "h5py": ANY, h5py, marked_answer;
    "scalapack/mpich": ANY, |setting| scalapack(setting, "mpich", Own::Mpich), scalapack_answer;
    "scalapack/openmpi": ANY, |setting| scalapack(setting, "openmpi", Own::OpenMpi), scalapack_answer;
    "mumps": ANY, mumps, mumps_answer;
    "lammps": ANY, lammps, marked_answer;
    "petsc": ANY, petsc, marked_answer;
};

/// Those that can run on this many ranks. PETSc is left out where there is no micromamba.
pub fn able_to_run(ranks: usize) -> impl Iterator<Item = &'static Application> {
    let has_conda = Command::new("micromamba").arg("--version").read().is_ok();
    if !has_conda {
        println!("not run petsc on {ranks}: it needs micromamba");
    }
    let is_possible = move |it: &&Application| has_conda || it.name != "petsc";
    ALL.iter()
        .filter(move |it| it.ranks.contains(&ranks))
        .filter(is_possible)
}

fn input(name: &str) -> PathBuf {
    workspace::root().join("xtask/applications").join(name)
}

fn lines_with(text: &str, parts: &[&str]) -> String {
    let is_wanted = |line: &&str| parts.iter().any(|part| line.contains(part));
    Vec::from_iter(text.lines().filter(is_wanted)).join("\n")
}

/// Our own inputs mark the lines that matter.
fn marked_answer(_: &Setting, output: &str) -> Result<String> {
    Ok(lines_with(output, &["answer: "]))
}

/// A copy of an input file in which some lines, counted from 1, are replaced.
fn adapt(from: &str, to: &Path, changes: &[(usize, &str)]) -> Result<()> {
    let text = fs::read_to_string(from).with_context(|| format!("cannot read {from}"))?;
    let mut lines = Vec::from_iter(text.lines());
    for &(number, line) in changes {
        let old = lines.get_mut(number - 1);
        *old.with_context(|| format!("{from} has no line {number}"))? = line;
    }
    Ok(fs::write(to, lines.join("\n") + "\n")?)
}

/// The process grid that is nearest to a square.
fn grid(ranks: usize) -> [String; 2] {
    let rows = (1..=ranks.isqrt()).rfind(|&rows| ranks.is_multiple_of(rows));
    let rows = rows.unwrap_or(1);
    [rows, ranks / rows].map(|side| side.to_string())
}

fn netpipe(package: &str, program: &str, own: Own) -> Result<Job> {
    require_debian(package, program)?;
    Ok(Job::new(own, program).args(["-i", "-n", "5", "-u", "1048576"]))
}

fn netpipe_answer(_: &Setting, output: &str) -> Result<String> {
    ensure!(!output.contains("failed"), "its integrity check failed");
    let passed = output.matches("Integrity check passed").count();
    ensure!(passed > 0, "it checked nothing");
    Ok(format!("{passed} sizes passed"))
}

fn hpcc(setting: &Setting) -> Result<Job> {
    require_debian("hpcc", "/usr/bin/hpcc")?;
    let [rows, columns] = grid(setting.ranks);
    adapt(
        "/usr/share/doc/hpcc/examples/_hpccinf.txt",
        &setting.directory.join("hpccinf.txt"),
        &[(6, "320"), (11, &rows), (12, &columns)],
    )?;
    Ok(Job::new(Own::OpenMpi, "/usr/bin/hpcc"))
}

fn hpcc_answer(setting: &Setting, _: &str) -> Result<String> {
    let report = fs::read_to_string(setting.directory.join("hpccoutf.txt"))?;
    ensure!(report.contains("Success=1"), "it does not report success");
    let mut keys = vec!["CommWorldProcs=", "PTRANS_residual=", "residual checks"];
    // On more ranks it posts several wildcard receives, and drops a few updates by chance when it
    // cancels them, on any MPI. Its own verdict allows for that.
    if setting.ranks <= 4 {
        keys.push("RandomAccess_Errors=");
    }
    Ok(lines_with(&report, &keys))
}

fn h5py(_: &Setting) -> Result<Job> {
    let module = "/usr/lib/python3/dist-packages/h5py/_debian_h5py_mpi";
    require_debian("python3-h5py-mpi", module)?;
    Ok(Job::new(Own::OpenMpi, "/usr/bin/python3").args([input("columns.py")]))
}

fn scalapack(setting: &Setting, build: &str, own: Own) -> Result<Job> {
    let program = format!("/usr/lib/{ARCH}-linux-gnu/scalapack/{build}-tests/xdlu");
    require_debian("scalapack-mpi-test", &program)?;
    let [rows, columns] = grid(setting.ranks);
    // The last line turns refinement off, which reads uninitialised memory.
    adapt(
        "/usr/share/scalapack/LU.dat",
        &setting.directory.join("LU.dat"),
        &[(14, "1"), (15, &rows), (16, &columns), (18, "F")],
    )?;
    Ok(Job::new(own, program))
}

fn scalapack_answer(_: &Setting, output: &str) -> Result<String> {
    ensure!(output.contains("PASSED"), "no test passed");
    ensure!(!output.contains("FAILED"), "a residual is too large");
    Ok(lines_with(output, &[" tests completed", " tests skipped"]))
}

/// It calls MPI from Fortran, and reads its matrix from the standard input.
fn mumps(_: &Setting) -> Result<Job> {
    require_debian("mumps-test", "/usr/lib/mumps/dsimpletest")?;
    let script = "exec /usr/lib/mumps/dsimpletest < /usr/lib/mumps/input_simpletest_real";
    Ok(Job::new(Own::OpenMpi, "sh").args(["-c", script]))
}

fn mumps_answer(_: &Setting, output: &str) -> Result<String> {
    let solution = lines_with(output, &["Solution is"]);
    let values = solution
        .split(' ')
        .filter_map(|word| word.parse::<f64>().ok());
    Ok(String::from_iter(
        values.map(|value| format!("{value:.9} ")),
    ))
}

fn lammps(_: &Setting) -> Result<Job> {
    require_debian("lammps", "/usr/bin/lmp")?;
    let job = Job::new(Own::OpenMpi, "/usr/bin/lmp");
    Ok(job.args(["-in"]).args([input("melt.lammps")]))
}

fn petsc(setting: &Setting) -> Result<Job> {
    let wanted = "petsc4py petsc=*=*real* mpich";
    let prefix = setting.cache.conda_environment("petsc4py", wanted)?;
    let python = prefix.join("bin/python");
    Ok(Job::new(Own::Conda(prefix), python).args([input("laplace.py")]))
}
