//! `cargo xtask compare`: the same programs on Methane, on its peers and on no library at all.
//!
//! The entrants take turns within each round, so that a slow spell of the machine falls on all of
//! them, and each is judged by its median.

mod entrant;
mod groups;
mod plots;
mod readings;
mod results;
mod rounds;
mod row;
mod runner;
mod tables;

use std::collections::btree_map::{BTreeMap, Entry};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::cache::Cache;
use crate::flags::{self, Compare};
use entrant::Entrant;
use groups::Group;
use results::Results;
use runner::Runner;

const FLOOR: &str =
    "The floor of a case is the least time of the bare program and of every library.";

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
            rounds::measure(&runner, job, rounds, &mut results)?;
        }
        println!(
            "\n{}{}",
            tables::cases(&results),
            notes(&results, usize::MAX)
        );
        all.push(results);
    }
    println!("A ratio is how many times better Methane is than the best peer, or Rust than C.");
    println!("{FLOOR}\n");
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

/// What a reader of a group's figures should know, with at most `lines` lines to a note.
fn notes(results: &Results, lines: usize) -> String {
    let mut text = String::new();
    for (entrant, note) in &results.notes {
        let note: Vec<_> = note.lines().take(lines).collect();
        text += &format!("- {}, {}\n", entrant.title(), note.join("\n"));
    }
    let unfair = results.rows.iter().filter(|row| !row.is_fair()).count();
    if unfair > 0 {
        text += &format!(
            "- In {unfair} of the cases, the two sides of the ratio were never measured at one distance\n"
        );
    }
    text
}

fn write_report(directory: &Path, all: &[Results]) -> Result<()> {
    fs::create_dir_all(directory)?;
    let mut cases = format!(
        "# Every measured case\n\nWritten by `cargo xtask compare --report`. Figures are medians. A \
         ratio is how many times better\nMethane is than the best peer, and the worst comes first.\n{FLOOR}\n",
    );
    for results in all {
        let table = tables::cases(results).markdown();
        cases += &format!(
            "\n## {}\n\n{table}\n{}",
            results.group.name,
            notes(results, 1)
        );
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
