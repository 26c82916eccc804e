//! Chooses the CPUs of each rank on a node.

use methane_hw::{CpuSet, Topology};

use super::Trouble;
use crate::Binding;
use crate::message::{Event, Events, Plan};

/// The CPUs of each of the plan's ranks, or `None` to leave them unbound.
pub(super) fn shares(plan: &Plan, events: &Events) -> Result<Option<Vec<CpuSet>>, Trouble> {
    let ranks = plan.ranks.len();
    let shares = match plan.binding {
        Binding::None => None,
        Binding::Divide if ranks == 1 => None,
        Binding::Divide => Topology::load().divide(ranks),
        Binding::To(level, width) => {
            let shares = Topology::load().spread(ranks, level, width as usize);
            Some(shares.ok_or_else(|| Trouble {
                reason: format!("cannot bind to a {}: none is known here", level.name()),
                status: 1,
            })?)
        }
    };
    for (local, rank) in plan
        .ranks
        .iter()
        .enumerate()
        .filter(|_| plan.report_bindings)
    {
        events(Event::Remark(match &shares {
            Some(shares) => format!("rank {rank} is bound to CPUs {}", shares[local]),
            None => format!("rank {rank} is not bound"),
        }));
    }
    Ok(shares)
}
