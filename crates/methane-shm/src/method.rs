//! Chooses how to move each large message, by timing the program under both ways.
//!
//! One copy by the kernel is not always quicker than two by the processes. It pins every page, which
//! some machines do slowly. And it leaves half of each buffer in the other core's cache, so a program
//! that rewrites what it sends and reads what it receives may pay three times what the copy saved.
//! So what is timed is not the copy, but the whole of the time from one message to the next.
//! On crowded cores that time is mostly other ranks', and only the copies tell the ways apart.

use std::ops::RangeInclusive;
use std::time::Instant;

use crate::stopwatch::Reading;

/// Lengths are grouped by their logarithm. The first and the last class take in the rest.
const SMALLEST_CLASS: u32 = 18;
const CLASSES: usize = 10;

/// Messages are timed in laps. The first few of a lap find the caches set for the other method, and
/// the rest make whole iterations of a program that gets one, two, three or six in each.
const WARMING: u32 = 3;
const TIMED: u32 = 6;

/// The laps between trials of the other method, which grow fourfold with each that it loses.
const GAPS: RangeInclusive<u32> = 8..=128;

/// The laps before the first trial. The earliest messages meet cold caches and new pages.
const FIRST_GAP: u32 = 3;

/// A relay has no hidden cost, so it is preferred unless a split wins by more than laps vary.
const SPLIT_HANDICAP: f32 = 1.08;

/// A trial ends at once if one copy takes this many times the favourite's time between messages.
/// The first two are not judged: with the caches set for the other method, they can take four times as long.
const HOPELESS: f32 = 1.5;

/// When laps have become this much longer since the last trial, the program has changed.
const SLOWDOWN: f32 = 1.3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// Each process copies half, straight from buffer to buffer.
    Split,
    /// The sender copies parcels into its pool while the receiver copies earlier ones out.
    #[default]
    Relay,
}

impl Method {
    fn other(self) -> Self {
        match self {
            Self::Split => Self::Relay,
            Self::Relay => Self::Split,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Lap {
    messages: u32,
    seconds: f32,
    bytes: usize,
}

/// A message that has come.
#[derive(Clone, Copy)]
pub struct Passage {
    pub len: usize,
    /// This may have been chosen before a trial began or ended.
    pub method: Method,
    pub time: Reading,
}

#[derive(Clone, Copy, Default)]
struct Class {
    favourite: Method,
    is_on_trial: bool,
    /// The messages of that trial, in any lap.
    tried: u32,
    lap: Lap,
    /// When the last message had come.
    last: Option<Instant>,
    /// Seconds for a byte in the favourite's last lap, and in the better of its last two.
    latest: Option<f32>,
    cost: f32,
    /// That cost at the last trial, if there has been one.
    proven: Option<f32>,
    laps: u32,
    gap: u32,
}

impl Class {
    fn method(&self) -> Method {
        match self.is_on_trial {
            true => self.favourite.other(),
            false => self.favourite,
        }
    }

    /// The seconds that a message took to copy, and those that are held against its method.
    fn charge(&mut self, time: Reading) -> [f32; 2] {
        let times = match time {
            Reading::Copying(time) => [time, time],
            Reading::Between(began, ended) => {
                let last = self.last.replace(ended).unwrap_or(began);
                [ended - last.max(began), ended - last]
            }
        };
        times.map(|time| time.as_secs_f32())
    }

    fn note(&mut self, Passage { len, method, time }: Passage) {
        let [copying, charged] = self.charge(time);
        self.tried = self.tried.saturating_add(self.is_on_trial.into());
        if self.tried > 2 && copying > HOPELESS * self.cost * len as f32 {
            return self.end_trial(None);
        }
        let lap = &mut self.lap;
        lap.messages += 1;
        if lap.messages <= WARMING {
            return;
        }
        lap.seconds += charged;
        lap.bytes += len;
        let handicap = if method == Method::Split {
            SPLIT_HANDICAP
        } else {
            1.0
        };
        let cost = handicap * lap.seconds / lap.bytes as f32;
        let share = (lap.messages - WARMING) as f32 / TIMED as f32;
        match (self.is_on_trial, share >= 1.0) {
            (true, _) if cost * share >= self.cost => self.end_trial(None),
            (true, true) => self.end_trial(Some(cost)),
            (false, true) => self.end_lap(cost),
            (_, false) => {}
        }
    }

    fn end_lap(&mut self, cost: f32) {
        self.cost = self.latest.replace(cost).unwrap_or(cost).min(cost);
        (self.lap, self.laps) = (Lap::default(), self.laps + 1);
        let has_slowed = self.proven.is_some_and(|it| self.cost > SLOWDOWN * it);
        self.is_on_trial = self.laps >= self.gap || has_slowed && self.laps >= *GAPS.start();
    }

    /// `won` is the cost of the method on trial, if it was the quicker.
    fn end_trial(&mut self, won: Option<f32>) {
        if let Some(cost) = won {
            (self.favourite, self.cost, self.gap) = (self.favourite.other(), cost, 0);
        }
        self.gap = (4 * self.gap).clamp(*GAPS.start(), *GAPS.end());
        (self.proven, self.latest) = (Some(self.cost), None);
        (self.lap, self.laps) = (Lap::default(), 0);
        (self.is_on_trial, self.tried) = (false, 0);
    }
}

/// What a receiver has learnt about messages from one peer.
#[derive(Clone, Copy, Default)]
pub struct Experience {
    classes: [Option<Class>; CLASSES],
    /// The way until there has been a trial.
    first: Method,
}

impl Experience {
    /// In a crowd a relay waits for both ranks to have their turns, so it has to prove itself.
    pub fn new(is_crowded: bool) -> Self {
        let first = match is_crowded {
            true => Method::Split,
            false => Method::Relay,
        };
        let classes = [None; CLASSES];
        Self { classes, first }
    }

    pub fn choose(&mut self, len: usize) -> Method {
        self.class(len).method()
    }

    /// Has the other method tried again soon, since the pages have changed.
    pub fn doubt(&mut self, len: usize) {
        let class = self.class(len);
        (class.laps, class.lap) = (class.gap, Lap::default());
    }

    pub fn learn(&mut self, passage: Passage) {
        let class = self.class(passage.len);
        match passage.method == class.method() && passage.len > 0 {
            true => class.note(passage),
            false => self.interrupt(passage.len),
        }
    }

    /// A message has come by a method that was not chosen here, so its lap says nothing.
    pub fn interrupt(&mut self, len: usize) {
        self.class(len).lap = Lap::default();
    }

    /// A length that is new starts with the way of the nearest that has had a trial.
    fn class(&mut self, len: usize) -> &mut Class {
        let at = class_of(len);
        let class = self.classes[at].unwrap_or_else(|| {
            let known = (0..CLASSES).filter_map(|other| Some((other, self.classes[other]?)));
            let tried = known.filter(|(_, class)| class.proven.is_some());
            let nearest = tried.min_by_key(|(other, _)| other.abs_diff(at));
            let (favourite, gap) = nearest.map_or((self.first, FIRST_GAP), |(_, class)| {
                (class.favourite, *GAPS.start())
            });
            Class {
                favourite,
                gap,
                ..Class::default()
            }
        });
        self.classes[at].insert(class)
    }
}

fn class_of(len: usize) -> usize {
    (len.max(1).ilog2().saturating_sub(SMALLEST_CLASS) as usize).min(CLASSES - 1)
}

/// What the peer has lately chosen for this process's messages. Where messages go both ways, a
/// mixture of methods can be slower than either, and two receivers that tried them in turn would
/// never find the better. So one of each pair follows the other.
#[derive(Default)]
pub struct Lead {
    class: usize,
    method: Method,
    /// For how many more messages it holds.
    left: u32,
}

impl Lead {
    pub fn new(len: usize, method: Method) -> Self {
        Self {
            class: class_of(len),
            method,
            left: WARMING + TIMED,
        }
    }

    pub fn follow(&mut self, len: usize) -> Option<Method> {
        (self.left > 0 && self.class == class_of(len)).then(|| {
            self.left -= 1;
            self.method
        })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const LEN: usize = 1 << 20;

    /// How many of 2,000 messages are relayed, given each method's microseconds up to the nth.
    fn relayed(experience: &mut Experience, micros: impl Fn(u32) -> [u64; 2]) -> usize {
        relayed_with(experience, [0, 0], micros)
    }

    /// The same, where so much of that time is each method's `copying`.
    fn relayed_with(
        experience: &mut Experience,
        copying: [u64; 2],
        micros: impl Fn(u32) -> [u64; 2],
    ) -> usize {
        let mut now = Instant::now();
        experience.class(LEN).lap = Lap::default();
        let mut relay = |turn| {
            let method = experience.choose(LEN);
            now += Duration::from_micros(micros(turn)[method as usize]);
            let began = now - Duration::from_micros(copying[method as usize]);
            experience.learn(Passage {
                len: LEN,
                method,
                time: Reading::Between(began, now),
            });
            method == Method::Relay
        };
        (0..2000).filter(|&turn| relay(turn)).count()
    }

    #[test]
    fn follows_the_quicker_method_when_the_program_changes() {
        let mut experience = Experience::default();
        assert!(relayed(&mut experience, |_| [35, 20]) > 1950);
        assert!(relayed(&mut experience, |_| [35, 70]) < 120);
        assert!(relayed(&mut experience, |_| [200, 70]) > 1900);
    }

    #[test]
    fn a_hopeless_trial_takes_three_messages() {
        let relayed = relayed_with(&mut Experience::default(), [37, 20], |_| [37, 20]);
        assert_eq!(relayed, 2000 - 4 * 3);
    }

    #[test]
    fn a_hopeless_trial_ends_despite_untimed_messages() {
        let mut experience = Experience::default();
        let mut now = Instant::now();
        let class = experience.class(LEN);
        (class.is_on_trial, class.cost) = (true, 20e-6 / LEN as f32);
        for _ in 0..3 {
            let (method, began) = (experience.choose(LEN), now);
            assert_eq!(method, Method::Split);
            now += Duration::from_micros(100);
            experience.learn(Passage {
                len: LEN,
                method,
                time: Reading::Between(began, now),
            });
            experience.interrupt(LEN);
        }
        assert_eq!(experience.choose(LEN), Method::Relay);
    }

    #[test]
    fn a_program_that_mostly_computes_is_relayed() {
        assert!(relayed(&mut Experience::default(), |_| [5010, 5030]) > 1940);
    }

    #[test]
    fn the_time_between_bursts_counts_too() {
        for burst in [2, 3, 6] {
            let micros = |turn| {
                if turn % burst == 0 {
                    [400, 100]
                } else {
                    [10, 30]
                }
            };
            assert!(relayed(&mut Experience::default(), micros) > 1940);
        }
    }

    #[test]
    fn in_a_crowd_the_cheaper_copies_win() {
        let mut experience = Experience::new(true);
        let mut relayed = |micros: [u64; 2]| {
            let relay = |_: &u32| {
                let (len, method) = (LEN, experience.choose(LEN));
                let time = Reading::Copying(Duration::from_micros(micros[method as usize]));
                experience.learn(Passage { len, method, time });
                method == Method::Relay
            };
            (0..2000).filter(relay).count()
        };
        assert!(relayed([30, 50]) < 20);
        assert!(relayed([90, 50]) > 1900);
    }

    #[test]
    fn a_doubt_brings_the_next_trial_forward() {
        let mut experience = Experience::default();
        relayed(&mut experience, |_| [35, 20]);
        experience.doubt(LEN);
        assert!(relayed(&mut experience, |_| [10, 20]) < 60);
    }

    #[test]
    fn a_lead_is_followed_for_a_while_and_at_its_own_length() {
        let mut lead = Lead::new(LEN, Method::Split);
        assert_eq!(lead.follow(2 * LEN), None);
        let followed = Vec::from_iter(std::iter::from_fn(|| lead.follow(LEN + 1)));
        assert_eq!(followed, [Method::Split; 9]);
    }

    #[test]
    fn a_new_length_needs_no_trial() {
        let mut experience = Experience::default();
        relayed(&mut experience, |_| [20, 35]);
        assert_eq!(experience.choose(8 * LEN), Method::Split);
    }

    #[test]
    fn is_not_misled_by_page_faults_or_interruptions() {
        let micros = |turn| match turn < 5 || turn % 50 == 0 {
            true => [35, 5000],
            false => [35, 20],
        };
        assert!(relayed(&mut Experience::default(), micros) > 1880);
    }
}
