//! The figures of a group, and what follows from them.

use super::entrant::Entrant;
use super::groups::{Goal, Group, Job};
use super::readings::Reading;
use super::row::Row;

pub struct Results {
    pub group: &'static Group,
    pub rows: Vec<Row>,
    /// Why an entrant's job did not run to its end.
    pub notes: Vec<(Entrant, String)>,
}

impl Results {
    pub fn new(group: &'static Group) -> Self {
        Self {
            group,
            rows: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub fn record(&mut self, entrant: Entrant, reading: Reading) {
        let known = self.rows.iter().position(|row| row.case == reading.case);
        let index = known.unwrap_or_else(|| {
            self.rows.push(Row::new(&reading));
            self.rows.len() - 1
        });
        self.rows[index].add(entrant, reading);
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
                let (case, unit, distance) = (case.into(), unit.into(), None);
                results.record(
                    entrant,
                    Reading {
                        case,
                        value,
                        unit,
                        distance,
                    },
                );
            }
        }
        assert_eq!(results.ratios(), [8.0, 0.5]);
        assert_eq!(results.worst_first()[0].case, "count");
        assert!((results.mean().unwrap() - 2.0).abs() < 1e-12);
    }
}
