//! Losing a process. Whatever depends on it ends with a fault, now and from now on.

use std::fmt::Display;
use std::os::fd::BorrowedFd;
use std::task::Waker;
use std::time::{Duration, Instant};

use methane_transport::ProcessId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::peer::Arriving;
use super::request::{Phase, Request};
use super::revoke::Revoked;
use super::{Engine, Fault, State};
use crate::{Context, Member, Obituaries};

/// A process that stays awake reads its obituaries this often, since each look is a system call.
const OBITUARY_INTERVAL: Duration = Duration::from_millis(2);

/// The most polls spent on a dead process's last messages, since the living may never pause.
const LAST_POLLS: usize = 64;

/// All that has gone wrong.
#[derive(Default)]
pub(super) struct Trouble {
    /// Whether anything is lost or revoked, which is all that the message path looks at.
    pub any: bool,
    pub lost: FxHashMap<ProcessId, Fault>,
    lost_in_order: Vec<ProcessId>,
    /// Whether obituaries have the last word on the processes of this world.
    has_arbiter: bool,
    /// Those of them that are lost, and have had no obituary yet.
    doubted: Vec<ProcessId>,
    pub revoked: Revoked,
    /// Revoked by others, and not yet passed up.
    pub revocations: Vec<Context>,
    pub suspended: FxHashSet<Context>,
    wakers: Vec<Waker>,
}

pub(super) struct Subscription {
    obituaries: Box<dyn Obituaries>,
    /// `None` once there will be no more.
    due: Option<Instant>,
}

impl Engine {
    /// Takes a process to be dead, on somebody else's word.
    pub fn declare_lost(&mut self, process: ProcessId, cause: &dyn Display) {
        if process != self.me && !self.state.trouble.lost.contains_key(&process) {
            self.give_up_transfers_with(process);
            // What it sent before it died may be waiting, and one poll delivers only so much.
            for _ in 0..LAST_POLLS {
                if !self.progress(true) {
                    break;
                }
            }
            self.state.lose(process, cause);
        }
        let doubted = &mut self.state.trouble.doubted;
        if let Some(at) = doubted.iter().position(|&it| it == process) {
            doubted.remove(at);
            self.state.announce_trouble();
        }
    }

    /// Only the transport can end direct transfers, and it hears of a large process's death late.
    fn give_up_transfers_with(&mut self, process: ProcessId) {
        if let Some(peer) = self.state.peers.find(process) {
            let peer = &self.state.peers[peer];
            if let Some(direct) = self.links[peer.link].transport().direct() {
                direct.give_up_on(peer.endpoint, methane_pmi::has_died);
            }
        }
    }

    /// The lost processes that may be alive, for all that their obituaries say.
    pub fn doubted(&self) -> &[ProcessId] {
        &self.state.trouble.doubted
    }

    /// Whether any process is lost, or any context is revoked.
    pub fn is_troubled(&self) -> bool {
        self.state.trouble.any
    }

    /// The processes that are known to be lost, in the order in which that became known.
    pub fn lost(&self) -> &[ProcessId] {
        &self.state.trouble.lost_in_order
    }

    pub fn wake_on_trouble(&mut self, waker: &Waker) {
        let wakers = &mut self.state.trouble.wakers;
        if !wakers.iter().any(|known| known.will_wake(waker)) {
            wakers.push(waker.clone());
        }
    }

    pub fn forget_waker(&mut self, waker: &Waker) {
        self.state
            .trouble
            .wakers
            .retain(|known| !known.will_wake(waker));
    }

    /// Connects to a process, so that a transport would report its death.
    pub fn watch(&mut self, member: Member<'_>) {
        // A failure to connect is recorded as a loss.
        let _ = self.route(member);
    }

    /// Watches the source of every posted receive, and of a probe. Done only before a sleep, off the
    /// message path. The launcher watches those of this process's own world, unless `own_world`.
    pub fn watch_sources(&mut self, own_world: bool) {
        if !own_world && self.routes.tables.len() == 1 {
            return;
        }
        let posted = self
            .state
            .requests
            .pending()
            .filter(|r| r.phase == Phase::Posted);
        let unwatched = posted
            .filter_map(|request| request.source)
            .chain(self.state.vain_probe.and_then(|(source, _)| source))
            .filter(|&source| {
                (own_world || source.world != self.me.world)
                    && self.state.peers.find(source).is_none()
            });
        for ProcessId { world, index } in unwatched.collect::<Vec<_>>() {
            if let Some(table) = &self.routes.tables.get(world) {
                self.watch(Member { table, index });
            }
        }
    }

    pub fn subscribe(&mut self, obituaries: Box<dyn Obituaries>) {
        let due = Some(Instant::now());
        self.state.trouble.has_arbiter = true;
        self.obituaries = Some(Subscription { obituaries, due });
    }

    /// What to sleep on for obituaries.
    pub fn obituary_handle(&self) -> Option<BorrowedFd<'_>> {
        let open = self.obituaries.as_ref().filter(|it| it.due.is_some());
        open?.obituaries.wake_handle()
    }

    /// Reads the obituaries if they are due, or if the process has just been `woken`.
    #[inline(never)]
    pub fn read_obituaries(&mut self, woken: bool) {
        let Some(Subscription { obituaries, due }) = &mut self.obituaries else {
            return;
        };
        let now = Instant::now();
        if due.is_some_and(|due| woken || due <= now) {
            let dead = obituaries.take();
            *due = dead.is_some().then(|| now + OBITUARY_INTERVAL);
            for process in dead.into_iter().flatten() {
                self.declare_lost(process, &"its launcher saw it die");
            }
        }
    }
}

impl State {
    pub(super) fn announce_trouble(&mut self) {
        self.events += 1;
        self.trouble.any = true;
        self.trouble.wakers.drain(..).for_each(Waker::wake);
    }

    /// Returns the fault that operations with the process now get. Messages from it that have
    /// arrived whole can still be received.
    #[cold]
    pub(super) fn lose(&mut self, process: ProcessId, cause: &dyn Display) -> Fault {
        let fault = self.trouble.lost.entry(process).or_insert_with(|| {
            self.trouble.lost_in_order.push(process);
            if self.trouble.has_arbiter && self.world == Some(process.world) {
                self.trouble.doubted.push(process);
            }
            tracing::info!(%process, %cause, "lost");
            let cause = cause.to_string().into();
            Fault::Lost { process, cause }
        });
        let fault = fault.clone();
        self.announce_trouble();

        let id = self.peers.find(process);
        if let Some(id) = id {
            let peer = &mut self.peers[id];
            peer.lost = Some(fault.clone());
            peer.credit = 0;
            peer.arriving = Arriving::Nothing;
            peer.outbox.clear();
            peer.streams.clear();
        }

        let is_doomed = |request: &&Request| match request.phase {
            Phase::Posted => request.source == Some(process),
            Phase::Routine => false,
            // The transport reports these, once nobody can touch the buffer any more.
            Phase::Fetching => false,
            _ if request.protocol.exposed.is_some() => false,
            _ => request.protocol.peer == id,
        };
        let doomed = self.requests.pending().filter(is_doomed);
        for id in doomed.map(|request| request.id).collect::<Vec<_>>() {
            if self.requests[id].phase == Phase::Posted {
                self.posted.remove(self.requests[id].pattern, id);
                self.unpost(id);
            }
            self.fail(id, fault.clone());
        }
        fault
    }
}
