//! mpi4py's suite, on its wheel or on a build from source.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::bench::{Bench, complaint, execute};
use super::trial::{Cases, Trial};
use crate::workspace;

/// The one module that needs a network namespace, and so a job of its own.
const APART: &str = "test_dynproc";
/// The name of the job that runs all the others, and its time limit.
const TOGETHER: (&str, u64) = ("all_other_modules", 1200);
/// This case demands that a library which answers MPI 3.1, as ours does for Open MPI's programs,
/// lack the large-count calls.
const NOT_FOR_OPEN_MPI: &str = "testContiguousBigMPI";
const SKIPPED_ON_MPICH: &str = include_str!("../../mpi4py/skipped_on_mpich.txt");

/// The wheel has an extension for MPICH's ABI and one for Open MPI's, and takes the one that fits
/// the library. For the standard ABI, mpi4py is built from source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Abi {
    Mpich,
    OpenMpi,
    Standard,
}

/// One run of the suite's `main.py`.
struct Job {
    main: PathBuf,
    /// Where mpi4py is, if it is not the wheel.
    package: Option<PathBuf>,
    abi: Abi,
    name: String,
    ranks: usize,
}

/// With `by_module`, each module is a job. That costs many start-ups, but one crash hides nothing
/// else.
pub fn trials<'a>(
    bench: &'a Bench,
    rank_counts: &[usize],
    abi: Abi,
    by_module: bool,
) -> Result<Vec<Trial<'a>>> {
    let suite = match abi {
        Abi::OpenMpi => "mpi4py-openmpi",
        Abi::Mpich | Abi::Standard => "mpi4py",
    };
    let tests = bench.cache.mpi4py_sources()?.join("test");
    let files = workspace::files(&tests, "py")?;
    let modules = files.iter().filter_map(|file| file.file_stem()?.to_str());
    let names = match by_module {
        true => modules.filter(|it| it.starts_with("test_")).collect(),
        false => vec![APART, TOGETHER.0],
    };
    let build = || bench.cache.mpi4py_from_source(&bench.prefix);
    let package = (abi == Abi::Standard).then(build).transpose()?;
    let mut trials = Vec::new();
    for &ranks in rank_counts {
        for &name in &names {
            let job = Job {
                main: tests.join("main.py"),
                package: package.clone(),
                abi,
                name: name.into(),
                ranks,
            };
            let body = move |directory: &Path| job.run(bench, directory);
            trials.push(Trial::new(suite, name, ranks, Box::new(body)));
        }
    }
    Ok(trials)
}

impl Job {
    fn command(&self, bench: &Bench) -> Result<Command> {
        let (selection, seconds) = match self.name == TOGETHER.0 {
            true => (vec!["-e", APART], Some(TOGETHER.1)),
            false => (vec![self.name.as_str()], None),
        };
        let mut command = bench.mpiexec(&self.name, self.ranks, seconds)?;
        command
            .arg(bench.cache.mpi4py_python()?)
            .arg(workspace::root().join("xtask/mpi4py/list_skips.py"))
            .arg(&self.main)
            .args(["--verbose", "--no-builddir"])
            .args(selection)
            .env("OPENBLAS_NUM_THREADS", "1")
            // The tests of files sync thousands of times. Python falls back if it cannot write here.
            .env("TMPDIR", "/dev/shm")
            .envs(self.package.iter().map(|path| ("PYTHONPATH", path)));
        if self.abi == Abi::OpenMpi {
            command.env("MPI4PY_LIBMPI", bench.prefix.join("lib/libmpi.so.40"));
            command.args(["-x", NOT_FOR_OPEN_MPI]);
        }
        Ok(command)
    }

    fn run(&self, bench: &Bench, directory: &Path) -> Result<Cases> {
        let ended = execute(&mut self.command(bench)?, directory)?;
        let failure = |line: &&str| line.starts_with("FAIL: ") || line.starts_with("ERROR: ");
        let cause = ended.stderr.lines().find(failure);
        let cause = cause.map_or(complaint(&ended), String::from);
        ensure!(ended.status.success(), "{cause}");
        self.check_banner(&ended.stderr)?;
        if self.abi != Abi::OpenMpi {
            // There is no list if nothing was skipped.
            let skipped = fs::read_to_string(directory.join("skipped.txt")).unwrap_or_default();
            let extra = beyond_mpich(&skipped, self.ranks);
            ensure!(extra.is_empty(), "it skipped what MPICH runs: {extra:?}");
        }
        cases(&ended.stderr).context("it printed no summary")
    }

    /// Each rank starts by printing its number, and the path of each package.
    fn check_banner(&self, output: &str) -> Result<()> {
        let ranks = self.ranks;
        ensure!(
            output.contains(&format!("[{}@", ranks - 1)),
            "the world did not have {ranks} ranks"
        );
        if let Some(package) = &self.package {
            let path = package.to_string_lossy();
            ensure!(output.contains(&*path), "mpi4py did not come from {path}");
        }
        Ok(())
    }
}

/// The lines of a `skipped.txt` whose cases MPICH runs. A rank count that MPICH was not tried at is
/// judged by the next lower one.
fn beyond_mpich(skipped: &str, ranks: usize) -> BTreeSet<&str> {
    let rows = SKIPPED_ON_MPICH.lines().filter(|it| !it.starts_with('#'));
    let listed = rows.filter_map(|row| row.split_once(':'));
    let pairs: BTreeSet<(usize, &str)> = listed
        .flat_map(|(case, counts)| {
            let counts = counts.split_whitespace().flat_map(str::parse);
            counts.map(move |count| (count, case))
        })
        .collect();
    let tried = pairs.iter().map(|pair| pair.0).rfind(|&it| it <= ranks);
    let is_listed = |line: &str| {
        let pair = tried.zip(line.split('\t').next());
        pair.is_some_and(|pair| pairs.contains(&pair))
    };
    skipped.lines().filter(|line| !is_listed(line)).collect()
}

/// Reads the first summary that unittest printed.
fn cases(output: &str) -> Option<Cases> {
    let number_after = |lead: &str| {
        let rest = output.split_once(lead)?.1;
        rest.split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse()
            .ok()
    };
    Some(Cases {
        run: number_after("Ran ")?,
        skipped: number_after("skipped=").unwrap_or(0),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skip_is_judged_by_its_name_and_the_rank_count() {
        let line = "test_comm_inter.TestIntercomm.testMerge\tmpi-world-size<2";
        assert!(beyond_mpich(line, 1).is_empty());
        for ranks in [2, 4] {
            assert_eq!(beyond_mpich(line, ranks), [line].into());
        }
    }

    #[test]
    fn the_summary_gives_the_counts() {
        let output = "Ran 41 tests in 0.1s\n\nOK (skipped=3)\n";
        assert_eq!(
            cases(output),
            Some(Cases {
                run: 41,
                skipped: 3
            })
        );
        assert_eq!(cases("Segmentation fault"), None);
    }
}
