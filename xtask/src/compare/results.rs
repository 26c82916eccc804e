//! The figures of a group, and what follows from them.

use std::collections::BTreeMap;

use super::entrant::Entrant;
use super::groups::{Goal, Group, Job};

/// One case, with each entrant's value in each round.
pub struct Row {
    pub case: String,
    pub unit: String,
    samples: BTreeMap<Entrant, Vec<f64>>,
}

impl Row {
    pub fn median(&self, entrant: Entrant) -> Option<f64> {
        let mut values = self.samples.get(&entrant)?.clone();
        values.sort_by(f64::total_cmp);
        Some((values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0)
    }

    /// How many times better `entrant` is than the best peer. Where the Rust API took part, it is
    /// how many times better that is than `entrant`.
    pub fn ratio(&self, entrant: Entrant) -> Option<f64> {
        let own = self.median(entrant)?;
        if let Some(rust) = self.median(Entrant::Rust) {
            return Some(self.advantage(rust, own));
        }
        let peers = Entrant::PEERS
            .into_iter()
            .filter_map(|peer| self.median(peer));
        peers.map(|peer| self.advantage(own, peer)).reduce(f64::min)
    }

    /// Less is better, except for a count of things that are alive at once.
    fn advantage(&self, own: f64, other: f64) -> f64 {
        if self.unit == "alive" {
            own / other
        } else {
            other / own
        }
    }
}

pub struct Results {
    pub group: &'static Group,
    pub rows: Vec<Row>,
    /// Why an entrant's job did not run to its end.
    pub notes: Vec<(Entrant, String)>,
    /// The floor's latency between the runs that count, in microseconds.
    pub distances: Vec<f64>,
}

impl Results {
    pub fn new(group: &'static Group) -> Self {
        Self {
            group,
            rows: Vec::new(),
            notes: Vec::new(),
            distances: Vec::new(),
        }
    }

    pub fn record(&mut self, entrant: Entrant, case: String, unit: String, value: f64) {
        let index = self
            .rows
            .iter()
            .position(|row| row.case == case)
            .unwrap_or_else(|| {
                self.rows.push(Row {
                    case,
                    unit,
                    samples: BTreeMap::new(),
                });
                self.rows.len() - 1
            });
        self.rows[index]
            .samples
            .entry(entrant)
            .or_default()
            .push(value);
    }

    pub fn note(&mut self, entrant: Entrant, job: &Job, why: &str) {
        let note = (entrant, format!("{}: {why}", job.name()));
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// The rows from Methane's worst to its best, and then those that have no ratio.
    pub fn worst_first(&self) -> Vec<&Row> {
        let ratio = |row: &Row| row.ratio(Entrant::Methane).unwrap_or(f64::INFINITY);
        let mut rows: Vec<_> = self.rows.iter().collect();
        rows.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
        rows
    }

    /// Methane's ratio in each case that has one.
    pub fn ratios(&self) -> Vec<f64> {
        self.rows
            .iter()
            .filter_map(|row| row.ratio(Entrant::Methane))
            .collect()
    }

    /// The geometric mean of the ratios.
    pub fn mean(&self) -> Option<f64> {
        let ratios = self.ratios();
        let logarithms: f64 = ratios.iter().map(|ratio| ratio.ln()).sum();
        (!ratios.is_empty()).then(|| (logarithms / ratios.len() as f64).exp())
    }

    /// Whether Methane reached the group's goal, if the figures tell.
    pub fn met(&self) -> Option<bool> {
        match self.group.goal {
            Goal::Ratio(target) => Some(self.mean()? >= target),
            Goal::Bounds(bounds) => bounds.iter().try_fold(true, |all, &(case, bound)| {
                let row = self.rows.iter().find(|row| row.case == case)?;
                Some(row.advantage(row.median(Entrant::Methane)?, bound) >= 1.0 && all)
            }),
        }
    }

    /// Whether every one of Methane's jobs ran to its end.
    pub fn complete(&self) -> bool {
        self.notes
            .iter()
            .all(|(entrant, _)| ![Entrant::Methane, Entrant::Rust].contains(entrant))
    }
}

#[cfg(test)]
mod tests {
    use super::Entrant::{Floor, Intel, Methane, Mpich};
    use super::*;

    static GROUP: Group = Group {
        name: "test",
        goal: Goal::Ratio(2.0),
        jobs: &[],
    };

    #[test]
    fn medians_are_set_against_the_best_peer_of_each_case() {
        let mut results = Results::new(&GROUP);
        for (case, unit, entrant, values) in [
            ("time", "us", Methane, &[1.0, 50.0, 2.0][..]),
            ("time", "us", Mpich, &[16.0]),
            ("time", "us", Intel, &[30.0]),
            ("time", "us", Floor, &[0.1]),
            ("count", "alive", Methane, &[100.0]),
            ("count", "alive", Mpich, &[10.0]),
            ("count", "alive", Intel, &[200.0]),
        ] {
            for &value in values {
                results.record(entrant, case.into(), unit.into(), value);
            }
        }
        assert_eq!(results.ratios(), [8.0, 0.5]);
        assert_eq!(results.worst_first()[0].case, "count");
        assert!((results.mean().unwrap() - 2.0).abs() < 1e-12);
    }
}
