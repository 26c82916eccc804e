//! Results as tables, for the terminal and in Markdown.

use super::entrant::Entrant;
use super::groups::Goal;
use super::results::{Mean, Results, Verdict};
use super::row::Row;
use crate::table::Table;

/// Every case of a group, worst first.
pub fn cases(results: &Results) -> Table {
    let measured = |&it: &Entrant| results.rows.iter().any(|row| row.median(it).is_some());
    let entrants: Vec<_> = Entrant::ALL.into_iter().filter(measured).collect();
    let titles = entrants.iter().map(|entrant| entrant.title());
    let has_floor = entrants.contains(&Entrant::Floor);
    let mut table = Table::new(
        [results.group.name, "Unit"]
            .into_iter()
            .chain(titles)
            .chain(["Distance", "Ratio"])
            .chain(
                ["Over floor", "Floor's way"]
                    .into_iter()
                    .filter(|_| has_floor),
            ),
    );
    for row in results.worst_first() {
        let mut cells = vec![row.case.clone(), row.unit.replace("us", "µs")];
        cells.extend(entrants.iter().map(|&entrant| figure(row.median(entrant))));
        cells.push(row.distance().map_or("-".into(), |it| format!("{it:.2}")));
        cells.push(ratio(row.ratio(Entrant::Methane)));
        if has_floor {
            cells.extend([ratio(row.over_floor()), row.way().unwrap_or("-").into()]);
        }
        table.push(cells);
    }
    table
}

/// A line for each group.
pub fn summary(all: &[Results]) -> Table {
    let mut table = Table::new([
        "Group",
        "Cases",
        "Slower in",
        "Worst",
        "Mean",
        "Target",
        "Floor",
        "Over floor",
        "Verdict",
    ]);
    for results in all {
        let ratios = results.ratios();
        let measured = |row: &&Row| row.median(Entrant::Methane).is_some();
        table.push([
            results.group.name.into(),
            results.rows.iter().filter(measured).count().to_string(),
            ratios
                .iter()
                .filter(|&&ratio| ratio < 1.0)
                .count()
                .to_string(),
            ratio(ratios.iter().copied().reduce(f64::min)),
            ratio(results.mean()),
            target(&results.group.goal),
            floor_mean(results.mean_of(Row::floor_ratio), ratios.len()),
            floor_mean(results.mean_of(Row::over_floor), ratios.len()),
            verdict(results).into(),
        ]);
    }
    table
}

fn target(goal: &Goal) -> String {
    match goal {
        Goal::Ratio(target) => format!("{target}x"),
        Goal::Bounds(_) => "bounds".into(),
    }
}

fn verdict(results: &Results) -> &'static str {
    match results.verdict() {
        Some(Verdict::Met) => "met",
        Some(Verdict::NearTheFloor) => "near the floor",
        Some(Verdict::NotMet) => "not met",
        Some(Verdict::Incomplete) => "incomplete",
        None => "-",
    }
}

/// It says how many cases it covers, if that is fewer than `all`.
fn floor_mean(mean: Option<Mean>, all: usize) -> String {
    match mean {
        Some(Mean { value, cases }) if cases < all => format!("{} in {cases}", ratio(Some(value))),
        _ => ratio(mean.map(|mean| mean.value)),
    }
}

/// Three significant digits, or all the whole ones.
fn figure(value: Option<f64>) -> String {
    value.map_or("-".into(), |value| {
        let decimals = (2.0 - value.log10().floor()).clamp(0.0, 4.0) as usize;
        format!("{value:.decimals$}")
    })
}

fn ratio(value: Option<f64>) -> String {
    value.map_or("-".into(), |value| format!("{value:.2}x"))
}
