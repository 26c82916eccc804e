//! `cargo xtask compare`: the same programs on Methane, on its peers and on no library at all.
//!
//! The entrants take turns within each round, so that a slow spell of the machine falls on all of
//! them, and each is judged by its median.

mod entrant;
mod groups;
mod plots;
mod readings;
mod results;
mod runner;
mod tables;

use std::collections::btree_map::{BTreeMap, Entry};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::cache::Cache;
use crate::flags::{self, Compare};
use crate::workspace;
use entrant::Entrant;
use groups::{Group, Job};
use results::Results;
use runner::{Ending, Runner};

pub fn run(flags: &Compare) -> Result<()> {
    let groups = chosen_groups(&flags::names(&flags.group))?;
    let rounds = flags.rounds.unwrap_or(if flags.quick { 1 } else { 3 });
    ensure!(rounds > 0, "--rounds must be at least 1");
    let cache = Cache::new(flags.cache.as_deref())?;
    let runner = Runner {
        prefixes: prefixes(flags, &cache)?,
        cache,
        seconds_per_case: if flags.quick { 0.005 } else { 0.015 },
        filter: flags.case.clone().unwrap_or_default(),
    };

    let mut all = Vec::new();
    for group in groups {
        let mut results = Results::new(group);
        for job in group.jobs {
            measure(&runner, job, rounds, &mut results)?;
        }
        println!("\n{}{}", tables::cases(&results), notes(&results));
        all.push(results);
    }
    println!("A ratio is how many times better Methane is than the best peer.\n");
    print!("{}", tables::summary(&all));
    if let Some(directory) = &flags.report {
        write_report(directory, &all).with_context(|| format!("cannot write {directory:?}"))?;
    }
    ensure!(
        all.iter().all(Results::complete),
        "some of Methane's jobs did not run to their end"
    );
    Ok(())
}

fn chosen_groups(names: &[&str]) -> Result<Vec<&'static Group>> {
    if names.is_empty() {
        return Ok(groups::USUAL.iter().collect());
    }
    let all = || groups::USUAL.iter().chain(groups::SLOW);
    let known = all().map(|group| group.name).collect::<Vec<_>>().join(", ");
    let find = |name: &&str| {
        let group = all().find(|group| group.name.eq_ignore_ascii_case(name));
        group.with_context(|| format!("there is no group `{name}`; there are {known}"))
    };
    names.iter().map(find).collect()
}

/// The chosen entrants and their installations. A peer that cannot be had is left out.
fn prefixes(flags: &Compare, cache: &Cache) -> Result<BTreeMap<Entrant, PathBuf>> {
    let only = flags::names(&flags.only)
        .into_iter()
        .map(Entrant::named)
        .collect::<Result<Vec<_>>>()?;
    let mut prefixes = BTreeMap::new();
    for given in &flags.prefix {
        let (name, path) = given
            .split_once('=')
            .context("--prefix takes NAME=DIRECTORY")?;
        let path = fs::canonicalize(path).with_context(|| format!("cannot find {path}"))?;
        prefixes.insert(Entrant::named(name)?, path);
    }
    for entrant in Entrant::ALL {
        if !only.is_empty() && !only.contains(&entrant) {
            prefixes.remove(&entrant);
        } else if let Entry::Vacant(slot) = prefixes.entry(entrant) {
            match entrant.obtain(cache) {
                Ok(prefix) => _ = slot.insert(prefix),
                Err(error) if entrant == Entrant::Methane => return Err(error),
                Err(error) => eprintln!("Going on without {}: {error:#}", entrant.title()),
            }
        }
    }
    Ok(prefixes)
}

/// Runs every round of a job. An entrant that measures nothing or is cut short drops out.
fn measure(runner: &Runner, job: &Job, rounds: usize, results: &mut Results) -> Result<()> {
    let mut queue = Vec::new();
    for &entrant in runner.prefixes.keys() {
        match runner.command(job, entrant) {
            Ok(command) => queue.extend(command.map(|command| (entrant, command))),
            Err(error) => results.note(entrant, job, &format!("{error:#}")),
        }
    }
    // Two comparisons at once would spoil each other's figures.
    let _lock = workspace::lock(&runner.cache.path("measuring"))?;
    for _ in 0..rounds {
        for (entrant, mut command) in std::mem::take(&mut queue) {
            let (readings, ending) = runner.run(job, &mut command)?;
            if !readings.is_empty() && ending != Ending::CutShort {
                // The next round goes in the opposite order.
                queue.insert(0, (entrant, command));
            }
            for reading in readings {
                results.record(
                    entrant,
                    job.qualified(&reading.case),
                    reading.unit,
                    reading.value,
                );
            }
            match ending {
                Ending::Finished => {}
                Ending::CutShort => results.note(entrant, job, "cut short"),
                Ending::Failed(why) => results.note(entrant, job, &why),
            }
        }
    }
    Ok(())
}

fn notes(results: &Results) -> String {
    let line = |(entrant, note): &(Entrant, String)| format!("- {}, {note}\n", entrant.title());
    results.notes.iter().map(line).collect()
}

fn write_report(directory: &Path, all: &[Results]) -> Result<()> {
    fs::create_dir_all(directory)?;
    let mut cases = String::from(
        "# Every measured case\n\nWritten by `cargo xtask compare --report`. Figures are medians. A \
         ratio is how many times better\nMethane is than the best peer, and the worst comes first.\n",
    );
    for results in all {
        let table = tables::cases(results).markdown();
        cases += &format!("\n## {}\n\n{table}\n", results.group.name);
        for (entrant, note) in &results.notes {
            cases += &format!(
                "- {}, {}\n",
                entrant.title(),
                note.lines().next().unwrap_or(note)
            );
        }
    }
    for (name, contents) in [
        ("summary.md", Some(tables::summary(all).markdown())),
        ("cases.md", Some(cases)),
        ("ratios.svg", plots::ratios(all)),
        ("pingpong.svg", plots::pingpong(all)),
    ] {
        contents.map_or(Ok(()), |contents| fs::write(directory.join(name), contents))?;
    }
    Ok(())
}
