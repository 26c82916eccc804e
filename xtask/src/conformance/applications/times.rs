//! Times each prebuilt application on Methane and on its own MPI, from launch to exit.

use std::path::Path;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};

use super::Side;
use super::catalogue::{self, Application};
use crate::conformance::bench::{Bench, OUT_OF_TIME};
use crate::conformance::trial::Selection;
use crate::table::Table;
use crate::workspace;

const RANKS_PER_CORE: [usize; 2] = [1, 4];
/// A run that takes longer is recorded as that.
const LIMIT_SECONDS: u64 = 20;
/// The best of this many runs counts, or of fewer once they have taken `ENOUGH_SECONDS`.
const RUNS: usize = 3;
const ENOUGH_SECONDS: f64 = 3.0;

/// Writes the times to `file`, as a Markdown table.
pub fn record(bench: &Bench, only: &Selection, file: &Path) -> Result<()> {
    let cores = thread::available_parallelism()?.get();
    let limit = bench.seconds.unwrap_or(LIMIT_SECONDS);
    let bench = &Bench {
        seconds: Some(limit),
        ..bench.clone()
    };
    let headings = [
        "Application",
        "Ranks",
        "Ranks per core",
        "Methane",
        "Its own MPI",
        "Ratio",
    ];
    let mut table = Table::new(headings);
    for per_core in RANKS_PER_CORE {
        let ranks = per_core * cores;
        for application in catalogue::able_to_run(ranks).filter(|it| only.has(it.name)) {
            let name = application.name;
            let times =
                time(bench, application, ranks).with_context(|| format!("{name} on {ranks}"))?;
            let row = [name.into(), ranks.to_string(), per_core.to_string()];
            let row = [row, cells(times, limit)].concat();
            println!("{}", row.join("  "));
            table.push(row);
        }
    }
    print!("\n{table}");
    fs::write(file, table.markdown()).with_context(|| format!("cannot write {file:?}"))
}

/// The best time on Methane and on its own MPI, or infinity. The two take turns, since a machine's
/// speed drifts.
fn time(bench: &Bench, application: &Application, ranks: usize) -> Result<[f64; 2]> {
    let (mut times, mut answers) = ([Vec::new(), Vec::new()], Vec::new());
    for _ in 0..RUNS {
        for (side, times) in [Side::Methane, Side::Own].into_iter().zip(&mut times) {
            if times.iter().sum::<f64>() > ENOUGH_SECONDS {
                continue;
            }
            let directory = workspace::scratch("conformance/times")?;
            match super::run(bench, application, ranks, side, &directory) {
                Ok((answer, seconds)) => {
                    answers.push(answer);
                    times.push(seconds);
                }
                Err(error) if error.to_string() == OUT_OF_TIME => times.push(f64::INFINITY),
                Err(error) => return Err(error),
            }
        }
    }
    answers.dedup();
    ensure!(answers.len() <= 1, "the answers differ: {answers:?}");
    Ok(times.map(|times| times.into_iter().fold(f64::INFINITY, f64::min)))
}

/// Both times, and how many times faster Methane is.
fn cells([ours, theirs]: [f64; 2], limit: u64) -> [String; 3] {
    let seconds = |time: f64| match time.is_finite() {
        true => format!("{time:.2} s"),
        false => format!("over {limit} s"),
    };
    let ratio = match (ours.is_finite(), theirs.is_finite()) {
        (true, true) => format!("{:.2}x", theirs / ours),
        (true, false) => format!("over {:.0}x", (limit as f64 / ours).floor()),
        (false, _) => "-".into(),
    };
    [seconds(ours), seconds(theirs), ratio]
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_run_that_is_cut_short_gives_a_bound() {
        assert_eq!(super::cells([0.5, 1.0], 20), ["0.50 s", "1.00 s", "2.00x"]);
        assert_eq!(
            super::cells([3.0, f64::INFINITY], 20),
            ["3.00 s", "over 20 s", "over 6x"]
        );
    }
}
