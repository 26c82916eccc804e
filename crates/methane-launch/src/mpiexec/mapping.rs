//! Decides how many ranks each program has, and on which host each runs.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use methane_hw::{Level, Topology};
use methane_job::Binding;

use super::command_line::{CommandLine, count};
use super::host_list::HostEntry;

/// How ranks are dealt out. By default they fill each host's slots in turn.
#[derive(Debug, Default)]
pub(super) struct Policy {
    /// Gives every host this many slots.
    pub per_host: Option<u32>,
    /// Gives each host one rank in turn.
    is_by_node: bool,
}

/// Where the ranks go.
#[derive(Debug, Default)]
pub(super) struct Mapped {
    /// The ranks on each host. It is empty if no host was named.
    pub hosts: BTreeMap<String, Vec<u32>>,
    /// The slots that were offered, if they are more than were taken.
    pub slots: Option<u32>,
    /// The host of each slot that was named and not taken.
    pub spare: Vec<String>,
}

impl Policy {
    /// Applies `--map-by`, such as `node`, `ppr:2:socket` or `slot:PE=4`.
    pub(super) fn map_by(&mut self, text: &str, binding: &mut Binding) -> Result<()> {
        let text = text.to_lowercase();
        let mut parts = text.split(':');
        match parts.next().unwrap_or_default() {
            "node" => self.is_by_node = true,
            "ppr" => {
                let (each, level) = parts.next().zip(parts.next()).context("write ppr:N:node")?;
                self.per_host = Some(count(each)?.saturating_mul(objects_here(level)?));
            }
            // Binding already spreads a host's ranks evenly over each level.
            name if name.is_empty() || name == "slot" || Level::named(name).is_some() => {}
            name => bail!("{name:?} is not one of slot, node, core, numa, package, ppr:N:node"),
        }
        for modifier in parts.flat_map(|part| part.split(',')) {
            match modifier.split_once('=') {
                Some(("pe", cores)) => *binding = Binding::To(Level::Core, count(cores)?),
                None if ["oversubscribe", "span", "hwtcpus"].contains(&modifier) => {}
                _ => bail!("{modifier:?} is not one of PE=N, OVERSUBSCRIBE, SPAN, HWTCPUS"),
            }
        }
        Ok(())
    }

    /// The host of each slot, in the order in which ranks take them.
    fn order<'a>(&self, entries: &'a [HostEntry]) -> Vec<&'a str> {
        let mut hosts: Vec<_> = entries
            .iter()
            .map(|it| (it.name.as_str(), it.slots))
            .collect();
        if self.is_by_node || self.per_host.is_some() {
            hosts = merged(hosts);
        }
        let slots = hosts.into_iter().flat_map(|(name, slots)| {
            (0..self.per_host.unwrap_or(slots)).map(move |slot| (slot, name))
        });
        let mut slots: Vec<_> = slots.collect();
        if self.is_by_node {
            slots.sort_by_key(|&(slot, _)| slot);
        }
        slots.into_iter().map(|(_, name)| name).collect()
    }
}

/// How many objects of a level a host has, taking the others to be like this one.
fn objects_here(name: &str) -> Result<u32> {
    let level = Level::named(name).with_context(|| format!("{name:?} is no part of a host"))?;
    let objects = match level {
        Level::Machine => 1,
        _ => Topology::load().usable_parts(level).len() as u32,
    };
    ensure!(objects > 0, "no {name} is known on this host");
    Ok(objects)
}

/// Adds up the slots of each host, at its first mention.
fn merged(mentions: Vec<(&str, u32)>) -> Vec<(&str, u32)> {
    let mut totals = BTreeMap::<_, u32>::new();
    for &(name, slots) in &mentions {
        let total = totals.entry(name).or_default();
        *total = total.saturating_add(slots);
    }
    mentions
        .iter()
        .filter_map(|(name, _)| totals.remove_entry(name))
        .collect()
}

/// Fills in the programs' numbers of ranks, and places the ranks.
///
/// A program with no hosts of its own goes on through those of the first program, or else through
/// `default_hosts`. When the slots run out they are dealt again.
pub(super) fn map(
    line: &mut CommandLine,
    default_hosts: fn() -> Result<Vec<HostEntry>>,
) -> Result<Mapped> {
    let mut shared = std::mem::take(&mut line.sections[0].hosts);
    if shared.is_empty() {
        shared = default_hosts()?;
    }
    let are_named = !shared.is_empty() || line.sections.iter().any(|it| !it.hosts.is_empty());
    if shared.is_empty() {
        let name = "localhost".into();
        shared.push(HostEntry { name, slots: 1 });
    }
    let shared = line.policy.order(&shared);
    let mut next_shared = shared.iter().copied().cycle();
    let (mut mapped, mut size) = (Mapped::default(), 0);
    let is_alone = line.sections.len() == 1;
    for section in &mut line.sections {
        let own = line.policy.order(&section.hosts);
        let ranks = &mut section.program.ranks;
        if *ranks == 0 {
            *ranks = if is_alone {
                shared.len()
            } else {
                own.len().max(1)
            } as u32;
        }
        let next = |index: usize| match own.len() {
            0 => next_shared.next(),
            slots => Some(own[index % slots]),
        };
        let slots = (0..*ranks as usize).map_while(next);
        for (host, rank) in slots.zip(size..).filter(|_| are_named) {
            mapped.hosts.entry(host.to_string()).or_default().push(rank);
        }
        size = size
            .checked_add(*ranks)
            .context("there are too many ranks")?;
    }
    mapped.slots = Some(shared.len() as u32).filter(|&slots| slots > size);
    let spare = shared.len().saturating_sub(size as usize);
    mapped.spare = next_shared
        .take(spare)
        .filter(|_| are_named)
        .map(String::from)
        .collect();
    Ok(mapped)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The one-letter host of each rank.
    fn hosts(arguments: &str) -> String {
        let mut line = CommandLine::parse(arguments.split(' ').map(Into::into).collect()).unwrap();
        let mapped = map(&mut line, || Ok(Vec::new())).unwrap().hosts;
        let pairs = mapped
            .iter()
            .flat_map(|(host, ranks)| ranks.iter().map(move |rank| (rank, &host[..1])));
        BTreeMap::from_iter(pairs).into_values().collect()
    }

    #[test]
    fn ranks_are_dealt_out_as_asked() {
        for (arguments, expected) in [
            ("-n 2 p", ""),
            ("-host a:2,b p", "aab"),
            ("-host a,b,a p", "aba"),
            ("-host a:2,b -n 7 p", "aabaaba"),
            ("-host a:3,b,c:2 --map-by node p", "abcaca"),
            ("-host a,a,b -ppn 3 p", "aaabbb"),
            ("-H a:9,b:9 --map-by ppr:2:node:PE=1 -np 3 p", "aab"),
            ("-host a,b -n 1 p : -n 2 q", "aba"),
            ("-n 2 -host a p : -host b:3 q : -n1 r", "aabbba"),
            ("p : -host b q", "lb"),
        ] {
            assert_eq!(hosts(arguments), expected, "{arguments}");
        }
    }
}
