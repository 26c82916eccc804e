//! From the device's contexts and processes to the program's communicators, ranks and calls.

use std::cmp::Reverse;
use std::time::Duration;

use methane_device::{Context, Fault, ProcessId, Side, Snapshot, Unmatched};
use methane_pmi::testimony::{Communicator, Message, Peer, Prospect, Stall, Traffic, Wait};
use methane_settings::{DEADLOCK, DEADLOCK_SECONDS};

use crate::coll::Ticket;
use crate::{Comm, Plane, Process};

const MOST_WAITS: usize = 8;
const MOST_UNRECEIVED: usize = 4;
const MOST_COMMUNICATORS: usize = 32;

pub(super) fn stall(process: &Process, threads: usize, prospect: Option<Prospect>) -> Stall {
    let snapshot = process.device().snapshot();
    let call = process.binding().map(|binding| binding.latest_call());
    let mut waits = waits(process, &snapshot, call);
    let mut unreceived = unreceived(process, &snapshot, &waits);
    let is_abridged = waits.len() > MOST_WAITS || unreceived.len() > MOST_UNRECEIVED;
    waits.truncate(MOST_WAITS);
    unreceived.truncate(MOST_UNRECEIVED);
    let (settings, lost) = (process.settings(), snapshot.lost.iter());
    Stall {
        call: call.map(str::to_owned),
        threads,
        prospect: prospect.or(snapshot.is_moving.then_some(Prospect::Transfer)),
        communicators: communicators(process, &waits, &unreceived)
            .iter()
            .map(communicator)
            .collect(),
        waits,
        unreceived,
        is_abridged,
        traffic: traffic(process, &snapshot),
        lost: lost.filter_map(|&id| world_rank(process, id)).collect(),
        first_loss: first_loss(process, &snapshot),
        patience: Duration::from_secs(settings.number(&DEADLOCK_SECONDS).unwrap_or_default()),
        is_spared: settings.text(&DEADLOCK) == "report",
    }
}

pub(super) fn traffic(process: &Process, snapshot: &Snapshot) -> Vec<Traffic> {
    let of_world = |&(id, sent, received): &_| {
        Some(Traffic {
            peer: world_rank(process, id)?,
            sent,
            received,
        })
    };
    snapshot.traffic.iter().filter_map(of_world).collect()
}

fn first_loss(process: &Process, snapshot: &Snapshot) -> Option<(u32, String)> {
    let Some(Fault::Lost { process: id, cause }) = &snapshot.first_loss else {
        return None;
    };
    Some((world_rank(process, *id)?, cause.to_string()))
}

fn world_rank(process: &Process, other: ProcessId) -> Option<u32> {
    (other.world == process.device().me().world).then_some(other.index)
}

/// The library's own steps are listed only for want of anything that the program would know.
fn waits(process: &Process, snapshot: &Snapshot, call: Option<&str>) -> Vec<Wait> {
    let may_probe = call.is_none_or(|call| call.ends_with("robe"));
    let pending = snapshot.pending.iter();
    let current = pending.filter(|it| it.side != Side::Probe || may_probe);
    let mut waits = Vec::new();
    for wait in current.filter_map(|it| wait(process, it)) {
        if wait.message().is_some() || !waits.contains(&wait) {
            waits.push(wait);
        }
    }
    if !waits.iter().all(|wait| matches!(wait, Wait::Other(_))) {
        waits.retain(|wait| !matches!(wait, Wait::Other(_)));
    }
    waits.sort_by_key(|wait| wait.message().is_some());
    waits
}

fn wait(process: &Process, it: &Unmatched) -> Option<Wait> {
    let context = it.pattern.context();
    let is_on = |plane: Plane| context == context.plane(plane as u8);
    let purpose = match process.comm_of(context) {
        Some(comm) if is_on(Plane::PointToPoint) => {
            let rank = match it.side {
                Side::Send => it
                    .peer
                    .and_then(|to| Some(comm.peers().rank_of(to)? as u32)),
                Side::Receive | Side::Probe => it.pattern.source(),
            };
            let message = message(process, it, rank);
            return Some(match it.side {
                Side::Receive => Wait::Receive(message),
                Side::Probe => Wait::Probe(message),
                Side::Send => Wait::Send(message),
            });
        }
        Some(comm) if is_on(Plane::Collective) || is_on(Plane::Local) => {
            return Some(match it.pattern.tag()? {
                tag if Ticket::CLOSING.covers(tag) => Wait::Finalize,
                tag => Wait::Collective(id(context), comm.collective_tagged(tag)),
            });
        }
        Some(comm) if is_on(Plane::Creation) => {
            let collective = comm.collective_tagged(it.pattern.tag()?);
            return Some(Wait::Collective(id(context), collective));
        }
        _ if is_on(Plane::Leaders) => "to join two groups",
        None if is_on(Plane::Creation) => "to make the same call with the same group and tag",
        Some(_) if is_on(Plane::Pairing) || is_on(Plane::Partitions) => "in a partitioned transfer",
        Some(_) if !context.is_revocable() => "to reach an agreement",
        Some(_) => "on a window",
        None => "on a communicator that is freed, or not yet made",
    };
    // A receive from any source on these planes is a service's, and always posted.
    let rank = world_rank(process, it.peer?)?;
    Some(Wait::Other(format!("for rank {rank}, {purpose}")))
}

fn message(process: &Process, it: &Unmatched, rank: Option<u32>) -> Message {
    let world_rank = it.peer.and_then(|peer| world_rank(process, peer));
    Message {
        communicator: id(it.pattern.context()),
        peer: rank.map(|rank| Peer { rank, world_rank }),
        tag: it.pattern.tag(),
        bytes: it.len,
    }
}

/// The program's own messages, starting with those that come nearest to one of its receives.
fn unreceived(process: &Process, snapshot: &Snapshot, waits: &[Wait]) -> Vec<Message> {
    let own = snapshot.stored.iter().filter(|it| {
        let context = it.pattern.context();
        context == context.plane(Plane::PointToPoint as u8) && process.comm_of(context).is_some()
    });
    let mut messages: Vec<_> = own
        .map(|it| message(process, it, it.pattern.source()))
        .collect();
    messages.sort_by_cached_key(|message| {
        let patterns = waits.iter().take(MOST_WAITS).filter_map(Wait::pattern);
        patterns.map(|it| it.objections(message).len()).min()
    });
    messages
}

fn communicators(process: &Process, waits: &[Wait], unreceived: &[Message]) -> Vec<Comm> {
    let is_named = |comm: &Comm| {
        let id = id(comm.context());
        let mut messages = waits.iter().filter_map(Wait::message).chain(unreceived);
        messages.any(|message| message.communicator == id)
            || (waits.iter()).any(|wait| matches!(wait, Wait::Collective(on, _) if *on == id))
    };
    let mut comms = process.lookout().all();
    comms.sort_by_cached_key(|comm| Reverse((is_named(comm), comm.peers().size())));
    comms.truncate(MOST_COMMUNICATORS);
    comms
}

fn communicator(comm: &Comm) -> Communicator {
    Communicator {
        id: id(comm.context()),
        name: comm.name(),
        size: comm.peers().size() as u32,
        rank: comm.rank() as u32,
        started: comm.collectives_started(),
        recent: comm.recent_collectives(),
    }
}

fn id(context: Context) -> u128 {
    let [low, high] = context.plane(0).words();
    u128::from(high) << 64 | u128::from(low)
}
