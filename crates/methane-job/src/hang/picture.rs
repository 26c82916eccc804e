//! What every rank is doing, with like ranks grouped so that the odd one stands out.

use std::collections::BTreeMap;

use super::wording::{self, Names, Teller, number};
use super::{Standing, findings};

/// No more groups than this are shown. The smallest are kept, with the largest.
const MOST_GROUPS: usize = 24;

/// Fewer ranks than this read better one by one than by their distances from their peers.
const LEAST_PATTERN: usize = 3;

/// Ranks, by the lines that describe them.
type Groups = BTreeMap<Vec<String>, Vec<u32>>;

/// Indented lines, each after a newline. `host_of` names a rank's host, if hosts have names.
pub(crate) fn draw(standings: &[Standing], host_of: &dyn Fn(u32) -> Option<String>) -> String {
    let names = Names::new(standings);
    let mut groups: Vec<_> = group(standings, &names).into_iter().collect();
    groups.sort_by_key(|(_, ranks)| ranks.len());
    let hidden = match groups.len() {
        count if count > MOST_GROUPS => groups.drain(MOST_GROUPS - 1..count - 1).collect(),
        _ => Vec::new(),
    };
    groups.sort_by_key(|(_, ranks)| ranks[0]);

    let mut lines = Vec::new();
    for (told, ranks) in groups {
        let host = host_of(ranks[0]);
        let shared = host.filter(|host| ranks.iter().all(|&it| host_of(it).as_ref() == Some(host)));
        let place = shared.map_or(String::new(), |host| format!(" on {host}"));
        let verb = verb(standings[ranks[0] as usize], &ranks);
        lines.push(format!(
            "{}{place} {verb}{}",
            wording::ranks(&ranks),
            told[0]
        ));

        lines.extend(told[1..].iter().map(|line| format!("  {line}")));
    }
    let mut others: Vec<_> = hidden.into_iter().flat_map(|(_, ranks)| ranks).collect();
    others.sort_unstable();
    if !others.is_empty() {
        lines.push(format!("not shown: {}", wording::ranks(&others)));
    }
    lines.extend(findings::find(standings, &names));
    lines.iter().flat_map(|line| ["\n  ", line]).collect()
}

fn verb(standing: Standing, ranks: &[u32]) -> &'static str {
    match standing {
        Standing::Stalled(_) => number(ranks, "waits", "wait"),
        Standing::Running => number(ranks, "is", "are"),
        Standing::Exited | Standing::Died => number(ranks, "has", "have"),
    }
}

/// Ranks that are like no other are compared again, by their distances from their peers.
fn group(standings: &[Standing], names: &Names) -> Groups {
    let gather = |ranks: &mut dyn Iterator<Item = u32>, is_relative| {
        let mut groups = Groups::new();
        for rank in ranks {
            let told = match standings[rank as usize] {
                Standing::Stalled(stall) => Teller {
                    stall,
                    names,
                    is_relative,
                }
                .lines(),
                Standing::Running => vec![" running".to_owned()],
                Standing::Exited => vec![" exited".to_owned()],
                Standing::Died => vec![" died".to_owned()],
            };
            groups.entry(told).or_default().push(rank);
        }
        groups
    };
    let mut groups = gather(&mut (0..standings.len() as u32), false);
    let mut alone: Vec<_> = groups
        .values()
        .filter(|it| it.len() == 1)
        .map(|it| it[0])
        .collect();
    alone.sort_unstable();
    let mut patterns = gather(&mut alone.into_iter(), true);
    patterns.retain(|_, ranks| ranks.len() >= LEAST_PATTERN);
    let is_in_pattern = |rank| patterns.values().any(|it| it.binary_search(&rank).is_ok());
    groups.retain(|_, ranks| !is_in_pattern(ranks[0]));
    groups.extend(patterns);
    groups
}
