//! The figures of a group, and what follows from them.

use super::entrant::Entrant;
use super::groups::{Goal, Group, Job};
use super::readings::Reading;
use super::row::Row;

/// Methane is near the floor if it takes at most this many times as long.
const NEAR: f64 = 1.2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Met,
    /// The floor misses the target too, and Methane is near it.
    NearTheFloor,
    NotMet,
    /// Some job of Methane's did not run to its end.
    Incomplete,
}

/// A geometric mean.
#[derive(Clone, Copy)]
pub struct Mean {
    pub value: f64,
    pub cases: usize,
}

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
        Some(self.mean_of(|row| row.ratio(Entrant::Methane))?.value)
    }

    /// The geometric mean of a figure, over the cases that have it.
    pub fn mean_of(&self, figure: impl Fn(&Row) -> Option<f64>) -> Option<Mean> {
        let logarithms: Vec<_> = self.rows.iter().filter_map(figure).map(f64::ln).collect();
        let cases = logarithms.len();
        let value = (logarithms.iter().sum::<f64>() / cases as f64).exp();
        (cases > 0).then_some(Mean { value, cases })
    }

    /// The verdict, if the figures give one.
    pub fn verdict(&self) -> Option<Verdict> {
        Some(if !self.complete() {
            Verdict::Incomplete
        } else if self.met()? {
            Verdict::Met
        } else if self.is_near_a_floor_that_misses() == Some(true) {
            Verdict::NearTheFloor
        } else {
            Verdict::NotMet
        })
    }

    /// A floor that lacks some case cannot show the target to be out of reach.
    fn is_near_a_floor_that_misses(&self) -> Option<bool> {
        let (floor, over) = (
            self.mean_of(Row::floor_ratio)?,
            self.mean_of(Row::over_floor)?,
        );
        let misses = floor.value < self.group.goal.ratio()?;
        Some(over.cases >= self.ratios().len() && misses && over.value <= NEAR)
    }

    /// Whether Methane reached the group's goal, if the figures tell.
    fn met(&self) -> Option<bool> {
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
                let mut reading = Reading::microseconds(case, value);
                reading.unit = unit.into();
                results.record(entrant, reading);
            }
        }
        assert_eq!(results.ratios(), [8.0, 0.5]);
        assert_eq!(results.worst_first()[0].case, "count");
        assert!((results.mean().unwrap() - 2.0).abs() < 1e-12);
    }

    /// Each case has the times of Methane, of a peer and, if there is a third, of the floor.
    fn verdict(cases: &[&[f64]]) -> Option<Verdict> {
        let mut results = Results::new(&GROUP);
        for (case, times) in cases.iter().enumerate() {
            for (entrant, &time) in [Methane, Intel, Floor].into_iter().zip(*times) {
                results.record(entrant, Reading::microseconds(&case.to_string(), time));
            }
        }
        results.verdict()
    }

    #[test]
    fn a_miss_is_excused_only_near_a_floor_that_misses_too() {
        use Verdict::{Met, NearTheFloor, NotMet};
        for (why, cases, expected) in [
            ("met, however far", &[&[4.0, 10.0, 1.0][..]][..], Met),
            ("19% over", &[&[11.9, 15.0, 10.0]], NearTheFloor),
            ("21% over", &[&[12.1, 15.0, 10.0]], NotMet),
            ("the floor meets it", &[&[11.0, 21.0, 10.0]], NotMet),
            (
                "near in the mean",
                &[&[14.0, 15.0, 10.0], &[10.0, 15.0, 10.0]],
                NearTheFloor,
            ),
            ("a peer is the floor", &[&[13.0, 10.0, 13.0]], NotMet),
            (
                "a slow bare case is no credit",
                &[&[15.0, 15.0, 10.0], &[10.0, 15.0, 30.0]],
                NotMet,
            ),
            (
                "a case has no floor",
                &[&[11.0, 15.0, 10.0], &[11.0, 15.0]],
                NotMet,
            ),
        ] {
            assert_eq!(verdict(cases), Some(expected), "{why}");
        }
        assert_eq!(verdict(&[&[1.0]]), None);
    }
}
