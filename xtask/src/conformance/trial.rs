//! One run of one test, of any suite.

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};

use super::bench;
use crate::workspace;

/// The cases within the tests that passed. A test that does not count its own is one case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cases {
    pub run: usize,
    pub skipped: usize,
}

impl Cases {
    pub const ONE: Self = Self { run: 1, skipped: 0 };
}

/// How a test is to be treated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    AsShipped,
    /// It is run with what the exceptions give it.
    Adjusted,
    /// The exceptions leave it out.
    Excepted,
    /// It is left for `--large`.
    Deferred,
}

#[derive(Clone, Copy)]
pub enum Outcome {
    Passed(Cases),
    PassedAdjusted(Cases),
    Failed,
    Excepted,
    NotRun,
}

/// Runs a test in the empty directory that it is given.
type Body<'a> = Box<dyn Fn(&Path) -> Result<Cases> + Sync + 'a>;

pub struct Trial<'a> {
    /// Its row in the table.
    pub group: String,
    /// What `--only` knows it by. Runs of one program share it.
    pub name: String,
    /// What tells this run from the others of its name.
    pub variant: String,
    pub standing: Standing,
    /// The memory that it needs, if that is much.
    pub gigabytes: Option<f64>,
    pub body: Body<'a>,
}

impl<'a> Trial<'a> {
    /// A test of a suite that has a row for each number of ranks.
    pub fn new(suite: &str, name: &str, ranks: usize, body: Body<'a>) -> Self {
        Self {
            group: format!("{suite} on {ranks}"),
            name: name.into(),
            variant: format!("on {ranks}"),
            standing: Standing::AsShipped,
            gigabytes: None,
            body,
        }
    }

    /// Runs it if it is to be run and the machine allows, and then prints a line on how it went.
    pub fn run(&self, number: usize) -> Outcome {
        let passed = match self.standing {
            Standing::AsShipped => Outcome::Passed,
            Standing::Adjusted => Outcome::PassedAdjusted,
            Standing::Excepted => return Outcome::Excepted,
            Standing::Deferred => return Outcome::NotRun,
        };
        let title = format!("{} {}", self.name, self.variant);
        if let Err(error) = bench::ensure_possible(&self.name, self.gigabytes) {
            println!("not run {title}: {error:#}");
            return Outcome::NotRun;
        }
        let start = Instant::now();
        let directory = format!("conformance/{}-{number}", self.name);
        match self.run_in(&directory) {
            Ok(cases) => {
                println!("ok      {title} ({:.1} s)", start.elapsed().as_secs_f64());
                passed(cases)
            }
            Err(error) => {
                let cause = format!("{error:#}");
                let cause = cause.lines().next().unwrap_or_default();
                println!("FAILED  {title}: {cause:.200}; see target/{directory}");
                Outcome::Failed
            }
        }
    }

    /// The directory is kept only if the test fails.
    fn run_in(&self, directory: &str) -> Result<Cases> {
        let directory = workspace::scratch(directory)?;
        let cases = (self.body)(&directory).inspect_err(|error| {
            let _ = fs::write(directory.join("error.txt"), format!("{error:#}\n"));
        })?;
        fs::remove_dir_all(directory)?;
        Ok(cases)
    }
}

/// The tests and directories that `--only` names. If it names none, that is all of them.
pub struct Selection<'a>(pub Vec<&'a str>);

impl Selection<'_> {
    pub fn has(&self, test: &str) -> bool {
        self.0.is_empty() || self.0.iter().any(|name| Path::new(test).starts_with(name))
    }

    /// Checks that every name selects something.
    pub fn ensure_known(&self, trials: &[Trial]) -> Result<()> {
        for &name in &self.0 {
            let alone = Selection(vec![name]);
            ensure!(
                trials.iter().any(|trial| alone.has(&trial.name)),
                "there is no test or directory `{name}`"
            );
        }
        Ok(())
    }
}
