//! The figures of one case, of which those that were taken on the same machine count.

use std::collections::BTreeMap;

use super::entrant::Entrant;
use super::readings::Reading;

/// Whether two distances between the CPUs are near enough for figures to be compared.
pub fn is_same_distance(one: f64, other: f64) -> bool {
    one.max(other) <= 2.0 * one.min(other)
}

/// One case, with each entrant's value in each round.
pub struct Row {
    pub case: String,
    pub unit: String,
    samples: BTreeMap<Entrant, Vec<Reading>>,
}

impl Row {
    pub fn new(reading: &Reading) -> Self {
        Self {
            case: reading.case.clone(),
            unit: reading.unit.clone(),
            samples: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, entrant: Entrant, reading: Reading) {
        self.samples.entry(entrant).or_default().push(reading);
    }

    /// The distance at which the most entrants were measured, and then the most often.
    pub fn distance(&self) -> Option<f64> {
        let support = |&distance: &f64| {
            let counts = || {
                self.samples
                    .keys()
                    .map(|&it| self.values_at(it, distance).count())
            };
            (
                counts().filter(|&count| count > 0).count(),
                counts().sum::<usize>(),
            )
        };
        let own = self.samples.get(&Entrant::Methane)?;
        own.iter().filter_map(|it| it.distance).max_by_key(support)
    }

    fn values_at(&self, entrant: Entrant, distance: f64) -> impl Iterator<Item = f64> {
        let is_there =
            move |it: &&Reading| it.distance.is_some_and(|it| is_same_distance(it, distance));
        self.samples[&entrant]
            .iter()
            .filter(is_there)
            .map(|it| it.value)
    }

    /// Whether those of `entrants` that have figures all have one at the row's distance.
    pub fn is_fair_among(&self, entrants: &[Entrant]) -> bool {
        let distance = self.distance();
        let has_one = |&entrant: &Entrant| {
            distance.is_some_and(|at| self.values_at(entrant, at).next().is_some())
        };
        let mut measured = entrants.iter().filter(|it| self.samples.contains_key(it));
        !self.samples.contains_key(&Entrant::Methane) || measured.all(has_one)
    }

    /// Whether its ratio compares figures from one distance.
    pub fn is_fair(&self) -> bool {
        let rivals = Entrant::PEERS.into_iter().chain([Entrant::Rust]);
        let timed = rivals.filter_map(|it| Some((it, self.median(it)?)));
        let best = timed.min_by(|a, b| {
            self.advantage(1.0, a.1)
                .total_cmp(&self.advantage(1.0, b.1))
        });
        best.is_none_or(|(entrant, _)| self.is_fair_among(&[entrant]))
    }

    /// The median of an entrant's figures at the row's distance, or of all if it has none there.
    pub fn median(&self, entrant: Entrant) -> Option<f64> {
        let all = self.samples.get(&entrant)?;
        let mut values: Vec<_> = self
            .distance()
            .into_iter()
            .flat_map(|at| self.values_at(entrant, at))
            .collect();
        if values.is_empty() {
            values.extend(all.iter().map(|it| it.value));
        }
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
    pub fn advantage(&self, own: f64, other: f64) -> f64 {
        if self.unit == "alive" {
            own / other
        } else {
            other / own
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Entrant::{Intel, Methane};
    use super::*;

    #[test]
    fn only_figures_from_one_distance_are_compared() {
        let reading = |value, distance| Reading {
            case: "time".into(),
            value,
            unit: "us".into(),
            distance,
        };
        let mut row = Row::new(&reading(0.0, None));
        for (value, distance) in [(1.0, 0.06), (1.0, 0.05), (4.0, 0.3)] {
            row.add(Methane, reading(value, Some(distance)));
        }
        row.add(Intel, reading(9.0, None));
        assert!(!row.is_fair());
        row.add(Intel, reading(6.0, Some(0.28)));
        assert!(row.is_fair());
        assert_eq!((row.distance(), row.ratio(Methane)), (Some(0.3), Some(1.5)));
    }
}
