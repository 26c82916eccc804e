//! Results as tables, for the terminal and in Markdown.

use super::entrant::Entrant;
use super::groups::Goal;
use super::results::Results;
use super::row::Row;
use crate::table::Table;

/// Every case of a group, worst first.
pub fn cases(results: &Results) -> Table {
    let measured = |&it: &Entrant| results.rows.iter().any(|row| row.median(it).is_some());
    let entrants: Vec<_> = Entrant::ALL.into_iter().filter(measured).collect();
    let titles = entrants.iter().map(|entrant| entrant.title());
    let mut table = Table::new(
        [results.group.name, "Unit"]
            .into_iter()
            .chain(titles)
            .chain(["Distance", "Ratio"]),
    );
    for row in results.worst_first() {
        let medians = entrants.iter().map(|&entrant| figure(row.median(entrant)));
        let labels = [row.case.clone(), row.unit.replace("us", "µs")];
        table.push(labels.into_iter().chain(medians).chain([
            row.distance().map_or("-".into(), |it| format!("{it:.2}")),
            ratio(row.ratio(Entrant::Methane)),
        ]));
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
    match (results.complete(), results.met()) {
        (false, _) => "incomplete",
        (true, Some(true)) => "met",
        (true, Some(false)) => "not met",
        (true, None) => "-",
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
