//! The rounds of one job.
//!
//! The host of a virtual machine moves its CPUs about, and the time that a cache line takes between
//! two of them can change fourfold. That distance is measured between runs, and a round during
//! which it changed is run again, since its entrants did not have the same machine.

use std::mem;
use std::process::Command;

use anyhow::Result;

use super::entrant::Entrant;
use super::groups::Job;
use super::readings::Reading;
use super::results::Results;
use super::runner::{Ending, Runner};
use crate::workspace;

/// The change in distance that spoils a round.
const TOLERANCE: f64 = 2.0;
const SPARE_ROUNDS: usize = 2;

#[derive(Default)]
struct Round {
    readings: Vec<(Entrant, Vec<Reading>)>,
    distances: Vec<f64>,
}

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
    let (mut wanted, mut spare) = (rounds, SPARE_ROUNDS);
    while wanted > 0 && !queue.is_empty() {
        let mut round = run_round(runner, job, &mut queue, results)?;
        let moved =
            extremes(&round.distances).is_some_and(|(least, most)| most > TOLERANCE * least);
        if moved && spare > 0 && queue.len() > 1 {
            spare -= 1;
            // Those who dropped out will get no other figures.
            round
                .readings
                .retain(|(entrant, _)| queue.iter().all(|(next, _)| next != entrant));
        } else {
            wanted -= 1;
            results.distances.extend(round.distances);
        }
        for (entrant, readings) in round.readings {
            for Reading { case, unit, value } in readings {
                results.record(entrant, job.qualified(&case), unit, value);
            }
        }
    }
    Ok(())
}

/// Runs each entrant once, and leaves those who go on in the queue, in the opposite order.
fn run_round(
    runner: &Runner,
    job: &Job,
    queue: &mut Vec<(Entrant, Command)>,
    results: &mut Results,
) -> Result<Round> {
    let mut round = Round::default();
    round.distances.extend(runner.distance());
    for (entrant, mut command) in mem::take(queue) {
        let (readings, ending) = runner.run(job, &mut command)?;
        round.distances.extend(runner.distance());
        if !readings.is_empty() && ending != Ending::CutShort {
            queue.insert(0, (entrant, command));
        }
        round.readings.push((entrant, readings));
        match ending {
            Ending::Finished => {}
            Ending::CutShort => results.note(entrant, job, "cut short"),
            Ending::Failed(why) => results.note(entrant, job, &why),
        }
    }
    Ok(round)
}

/// The least and the greatest of `values`.
pub fn extremes(values: &[f64]) -> Option<(f64, f64)> {
    let values = || values.iter().copied();
    values().reduce(f64::min).zip(values().reduce(f64::max))
}
