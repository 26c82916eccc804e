//! Runs a list of trials, and counts what became of each group.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{iter, thread};

use anyhow::{Result, ensure};

use super::trial::{Cases, Outcome, Trial};
use crate::table::Table;

const HEADINGS: [&str; 8] = [
    "Tests",
    "Passed",
    "Passed adjusted",
    "Failed",
    "Excepted",
    "Not run",
    "Cases",
    "Skipped cases",
];

#[derive(Default)]
struct Tally {
    passed: usize,
    adjusted: usize,
    failed: usize,
    excepted: usize,
    not_run: usize,
    cases: Cases,
}

impl Tally {
    fn add(&mut self, outcome: Outcome) {
        *match outcome {
            Outcome::Passed(_) => &mut self.passed,
            Outcome::PassedAdjusted(_) => &mut self.adjusted,
            Outcome::Failed => &mut self.failed,
            Outcome::Excepted => &mut self.excepted,
            Outcome::NotRun => &mut self.not_run,
        } += 1;
        if let Outcome::Passed(cases) | Outcome::PassedAdjusted(cases) = outcome {
            self.cases.run += cases.run;
            self.cases.skipped += cases.skipped;
        }
    }

    /// In the order of the headings.
    fn counts(&self) -> [usize; 7] {
        [
            self.passed,
            self.adjusted,
            self.failed,
            self.excepted,
            self.not_run,
            self.cases.run,
            self.cases.skipped,
        ]
    }
}

/// Runs the trials, `jobs` at a time, and prints their table. Any failure is an error.
pub fn judge(trials: &[Trial], jobs: usize) -> Result<()> {
    let tallies = run_all(trials, jobs);
    let mut table = Table::new(HEADINGS);
    for (group, tally) in &tallies {
        let counts = tally.counts().map(|count| count.to_string());
        table.push(iter::once(group.to_string()).chain(counts));
    }
    print!("\n{table}");
    let failed: usize = tallies.values().map(|tally| tally.failed).sum();
    ensure!(failed == 0, "{failed} tests failed");
    Ok(())
}

fn run_all<'a>(trials: &'a [Trial], jobs: usize) -> BTreeMap<&'a str, Tally> {
    const POISONED: &str = "no thread panics with the lock";
    let next = AtomicUsize::new(0);
    let tallies = Mutex::new(BTreeMap::<_, Tally>::new());
    let work = || {
        loop {
            let number = next.fetch_add(1, Ordering::Relaxed);
            let Some(trial) = trials.get(number) else {
                break;
            };
            let outcome = trial.run(number);
            let mut tallies = tallies.lock().expect(POISONED);
            tallies.entry(&*trial.group).or_default().add(outcome);
        }
    };
    thread::scope(|scope| {
        for _ in 1..jobs {
            scope.spawn(work);
        }
        work();
    });
    tallies.into_inner().expect(POISONED)
}
