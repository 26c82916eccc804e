//! The C and Fortran tests of MPICH's suite.

mod build;
mod exceptions;
mod fortran;
mod testlist;

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::bench::{Bench, complaint, execute};
use super::trial::{Cases, Standing, Trial};
use build::Builder;
use exceptions::Remedy;
use testlist::Entry;

const DIRECTORIES: &str = "attr coll comm datatype errhan errors group info init io mpi_t part pt2pt rma spawn threads topo";

/// One run, and what the exceptions say of it.
struct Test {
    entry: Entry,
    remedy: Option<Remedy>,
}

/// Either the `large` runs alone, or the others with the large ones counted as not run.
pub fn trials(bench: &Bench, large: bool) -> Result<Vec<Trial<'_>>> {
    let suite = bench.cache.mpich_suite()?;
    let builder = Arc::new(Builder::new(suite.clone(), bench)?);
    let has_fortran = bench.prefix.join("include/mpif.h").exists();
    let fortran = fortran::DIRECTORIES.split(' ').filter(|_| has_fortran);
    let mut entries = Vec::new();
    for directory in DIRECTORIES.split(' ').chain(fortran) {
        testlist::read(&suite, directory, &mut entries)?;
    }
    entries.retain(|entry| entry.large || !large);

    let exceptions = exceptions::read()?;
    let trial = |entry: Entry| {
        let remedy = exceptions.get(&entry.name()).cloned();
        Test { entry, remedy }.into_trial(bench, Arc::clone(&builder), large)
    };
    Ok(entries.into_iter().map(trial).collect())
}

impl Test {
    fn into_trial(self, bench: &Bench, builder: Arc<Builder>, large: bool) -> Trial<'_> {
        let entry = &self.entry;
        let top = entry.directory.split('/').next().unwrap_or_default();
        let variant = format!("on {} {}", entry.ranks, entry.arguments.join(" "));
        Trial {
            group: format!("mpich {top}"),
            name: entry.name(),
            variant: variant.trim_end().into(),
            standing: match self.remedy {
                Some(Remedy::LeaveOut) => Standing::Excepted,
                _ if entry.large && !large => Standing::Deferred,
                Some(_) => Standing::Adjusted,
                None => Standing::AsShipped,
            },
            gigabytes: entry.gigabytes,
            body: Box::new(move |directory| self.run(bench, &builder, directory)),
        }
    }

    fn run(&self, bench: &Bench, builder: &Builder, directory: &Path) -> Result<Cases> {
        self.build(builder, &directory.join(&self.entry.program))?;
        let ended = execute(&mut self.command(bench)?, directory)?;
        if self.entry.must_fail {
            ensure!(
                !ended.status.success(),
                "the job should have ended with an error"
            );
        } else {
            // Only rank 0 says so. Several worlds of one rank would each say it.
            let verdicts = ended.stdout.to_lowercase().matches("no errors").count();
            ensure!(
                ended.status.success() && verdicts == 1,
                "{}",
                complaint(&ended)
            );
        }
        Ok(Cases::ONE)
    }

    fn build(&self, builder: &Builder, output: &Path) -> Result<()> {
        let (directory, program) = (&self.entry.directory, &self.entry.program);
        let edit = match &self.remedy {
            Some(Remedy::Edit(script)) => Some(script.as_str()),
            _ => None,
        };
        match fortran::binding(directory) {
            Some(binding) => {
                ensure!(edit.is_none(), "only C tests can be edited");
                builder.build_fortran(binding, directory, program, output)
            }
            None => builder.build_c(directory, program, edit, output),
        }
    }

    fn command(&self, bench: &Bench) -> Result<Command> {
        let entry = &self.entry;
        let limit = entry.seconds.filter(|_| !entry.must_fail);
        let mut command = bench.mpiexec(&entry.name(), entry.ranks, limit)?;
        if entry.directory.ends_with("spawn") {
            // They pass without spawning if the universe has no room, as on a machine of few cores.
            command.args(["-usize", "64"]);
        }
        if let Some(seconds) = entry.seconds.filter(|_| entry.must_fail) {
            // It passes if the launcher ends it, as the suite's own runner asks for.
            command.env("MPIEXEC_TIMEOUT", seconds.to_string());
        }
        command.envs(entry.settings.iter().cloned());
        if let Some(Remedy::Set(name, value)) = &self.remedy {
            command.env(name, value);
        }
        // Tests that spawn look for themselves in the working directory.
        command
            .args(&entry.launcher_arguments)
            .arg(format!("./{}", entry.program))
            .args(&entry.arguments);
        Ok(command)
    }
}
