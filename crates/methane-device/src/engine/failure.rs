//! Losing a process. Whatever depends on it ends with a fault, now and from now on.

use std::fmt::Display;

use methane_transport::ProcessId;

use super::peer::Arriving;
use super::request::{Phase, Request};
use super::{Engine, Fault, State};

impl Engine {
    /// Takes a process to be dead, on somebody else's word.
    pub fn declare_lost(&mut self, process: ProcessId, cause: &dyn Display) {
        self.state.lose(process, cause);
    }

    /// The processes that are known to be lost, in no order.
    pub fn lost(&self) -> impl Iterator<Item = ProcessId> {
        self.state.lost.keys().copied()
    }
}

impl State {
    /// Returns the fault that operations with the process now get. Messages from it that have
    /// arrived whole can still be received.
    #[cold]
    pub(super) fn lose(&mut self, process: ProcessId, cause: &dyn Display) -> Fault {
        let fault = self.lost.entry(process).or_insert_with(|| {
            tracing::info!(%process, %cause, "lost");
            let cause = cause.to_string().into();
            Fault::Lost { process, cause }
        });
        let fault = fault.clone();
        self.events += 1;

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
