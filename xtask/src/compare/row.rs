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
    /// The distance at which the most entrants were measured, and then the most often.
    distance: Option<f64>,
}

impl Row {
    pub fn new(reading: &Reading) -> Self {
        Self {
            case: reading.case.clone(),
            unit: reading.unit.clone(),
            samples: BTreeMap::new(),
            distance: None,
        }
    }

    pub fn add(&mut self, entrant: Entrant, reading: Reading) {
        self.samples.entry(entrant).or_default().push(reading);
        self.distance = self.commonest_distance();
    }

    pub fn distance(&self) -> Option<f64> {
        self.distance
    }

    fn commonest_distance(&self) -> Option<f64> {
        let support = |&distance: &f64| {
            let entrants = self.samples.keys();
            let counts = entrants.map(|&it| self.readings_at(it, Some(distance)).count());
            let present = counts.clone().filter(|&count| count > 0).count();
            (present, counts.sum::<usize>())
        };
        let own = self.samples.get(&Entrant::Methane)?;
        own.iter().filter_map(|it| it.distance).max_by_key(support)
    }

    fn readings_at(
        &self,
        entrant: Entrant,
        distance: Option<f64>,
    ) -> impl Iterator<Item = &Reading> {
        let is_there = move |it: &&Reading| {
            let both = it.distance.zip(distance);
            both.is_some_and(|(one, other)| is_same_distance(one, other))
        };
        self.samples[&entrant].iter().filter(is_there)
    }

    /// An entrant's readings at the row's distance, or all if it has none there, least first.
    fn counted(&self, entrant: Entrant) -> Option<Vec<&Reading>> {
        let all = self.samples.get(&entrant)?;
        let mut readings: Vec<_> = self.readings_at(entrant, self.distance).collect();
        if readings.is_empty() {
            readings.extend(all);
        }
        readings.sort_by(|a, b| a.value.total_cmp(&b.value));
        Some(readings)
    }

    /// Whether those of `entrants` that have figures all have one at the row's distance.
    pub fn is_fair_among(&self, entrants: &[Entrant]) -> bool {
        let has_one = |&it: &Entrant| self.readings_at(it, self.distance).next().is_some();
        let mut measured = entrants.iter().filter(|it| self.samples.contains_key(it));
        !self.samples.contains_key(&Entrant::Methane) || measured.all(has_one)
    }

    /// Whether its ratios compare figures from one distance.
    pub fn is_fair(&self) -> bool {
        let rivals = Entrant::PEERS.into_iter().chain([Entrant::Rust]);
        let timed = rivals.filter_map(|it| Some((it, self.median(it)?)));
        let best = timed.min_by(|a, b| {
            self.advantage(1.0, a.1)
                .total_cmp(&self.advantage(1.0, b.1))
        });
        best.is_none_or(|(entrant, _)| self.is_fair_among(&[entrant, Entrant::Floor]))
    }

    /// The median of the figures that count.
    pub fn median(&self, entrant: Entrant) -> Option<f64> {
        let sorted = self.counted(entrant)?;
        Some(
            sorted[(sorted.len() - 1) / 2]
                .value
                .midpoint(sorted[sorted.len() / 2].value),
        )
    }

    /// How the floor moved the data for its median figure.
    pub fn way(&self) -> Option<&str> {
        let sorted = self.counted(Entrant::Floor)?;
        sorted[(sorted.len() - 1) / 2].way.as_deref()
    }

    /// The least time in a case that the floor ran. A library that beats the bare program has
    /// shown that the hardware allows that too.
    pub fn floor(&self) -> Option<f64> {
        let bare = self.median(Entrant::Floor)?;
        let medians = self.samples.keys().filter_map(|&it| self.median(it));
        Some(medians.fold(bare, f64::min))
    }

    /// How many times better the floor is than the best peer.
    pub fn floor_ratio(&self) -> Option<f64> {
        self.against_peers(self.floor()?)
    }

    /// Methane's time over the floor's.
    pub fn over_floor(&self) -> Option<f64> {
        Some(self.median(Entrant::Methane)? / self.floor()?)
    }

    /// How many times better `entrant` is than the best peer. Where the Rust API took part, it is
    /// how many times better that is than `entrant`.
    pub fn ratio(&self, entrant: Entrant) -> Option<f64> {
        let own = self.median(entrant)?;
        if let Some(rust) = self.median(Entrant::Rust) {
            return Some(self.advantage(rust, own));
        }
        self.against_peers(own)
    }

    fn against_peers(&self, own: f64) -> Option<f64> {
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
    use super::Entrant::{Floor, Intel, Methane};
    use super::*;

    fn reading(value: f64, distance: f64) -> Reading {
        Reading {
            distance: Some(distance),
            ..Reading::microseconds("time", value)
        }
    }

    #[test]
    fn only_figures_from_one_distance_are_compared() {
        let unplaced = Reading::microseconds("time", 9.0);
        let mut row = Row::new(&unplaced);
        for (value, distance) in [(1.0, 0.06), (1.0, 0.05), (4.0, 0.3)] {
            row.add(Methane, reading(value, distance));
        }
        row.add(Intel, unplaced);
        assert!(!row.is_fair());
        row.add(Intel, reading(6.0, 0.28));
        assert!(row.is_fair());
        assert_eq!((row.distance(), row.ratio(Methane)), (Some(0.3), Some(1.5)));
        row.add(Floor, reading(0.5, 1.0));
        assert!(!row.is_fair());
        row.add(Floor, reading(2.0, 0.3));
        assert_eq!((row.is_fair(), row.over_floor()), (true, Some(2.0)));
    }

    #[test]
    fn a_library_that_beats_the_bare_program_is_the_floor() {
        let mut row = Row::new(&reading(0.0, 0.3));
        row.add(Methane, reading(3.0, 0.3));
        row.add(Intel, reading(2.0, 0.3));
        assert_eq!(row.floor(), None);
        row.add(Floor, reading(4.0, 0.3));
        assert_eq!(
            (row.floor_ratio(), row.over_floor()),
            (Some(1.0), Some(1.5))
        );
    }
}
