//! The rounds of one job.
//!
//! The host of a virtual machine moves its CPUs about, and the time that a cache line takes between
//! two of them can change fivefold. So each figure is kept with that distance, and rounds are added
//! while some case has not been measured at one distance by every entrant.

use std::mem;
use std::process::Command;

use anyhow::Result;

use super::entrant::Entrant;
use super::groups::Job;
use super::results::Results;
use super::row::{Row, is_same_distance};
use super::runner::{Ending, Runner};
use crate::workspace;

const SPARE_ROUNDS: usize = 3;

/// Runs every round of a job. An entrant that measures nothing or is cut short drops out.
pub fn measure(runner: &Runner, job: &Job, rounds: usize, results: &mut Results) -> Result<()> {
    let mut queue = Vec::new();
    for &entrant in runner.prefixes.keys() {
        match runner.command(job, entrant) {
            Ok(command) => queue.extend(command.map(|command| (entrant, command))),
            Err(error) => results.note(entrant, job, &format!("{error:#}")),
        }
    }
    // Two comparisons at once would spoil each other's figures.
    let _lock = workspace::lock(&runner.cache.path("measuring"))?;
    let first_row = results.rows.len();
    for round in 0..rounds + SPARE_ROUNDS {
        let entrants: Vec<_> = queue.iter().map(|&(entrant, _)| entrant).collect();
        let is_fair = |row: &Row| row.is_fair_among(&entrants);
        if round >= rounds && results.rows[first_row..].iter().all(is_fair) {
            break;
        }
        run_round(runner, job, &mut queue, results)?;
    }
    Ok(())
}

/// Runs each entrant once, and leaves those who go on in the queue, in the opposite order.
fn run_round(
    runner: &Runner,
    job: &Job,
    queue: &mut Vec<(Entrant, Command)>,
    results: &mut Results,
) -> Result<()> {
    let mut before = runner.distance();
    for (entrant, mut command) in mem::take(queue) {
        let (readings, ending) = runner.run(job, &mut command)?;
        let after = runner.distance();
        let throughout =
            after.filter(|&after| before.is_some_and(|it| is_same_distance(it, after)));
        before = after;
        if !readings.is_empty() && ending != Ending::CutShort {
            queue.insert(0, (entrant, command));
        }
        for mut reading in readings {
            reading.case = job.qualified(&reading.case);
            reading.distance = reading.distance.or(throughout);
            results.record(entrant, reading);
        }
        match ending {
            Ending::Finished => {}
            Ending::CutShort => results.note(entrant, job, "cut short"),
            Ending::Failed(why) => results.note(entrant, job, &why),
        }
    }
    Ok(())
}
