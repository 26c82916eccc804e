//! From a table and an index to a peer: connecting on first use, and letting go with the table.

use std::sync::Arc;

use methane_transport::{Endpoint, Error, ProcessId};

use super::peer::{Peer, PeerId};
use super::{Engine, Fault, link};
use crate::Member;
use crate::address::Tables;

/// Routes are kept in pages, so that memory follows the peers in use and not the world's size.
const PAGE: usize = 64;

type Page = [Option<PeerId>; PAGE];

/// The route that was last used for each place in a page, which spares the walk to it.
struct Recent {
    keys: [u64; PAGE],
    peers: [PeerId; PAGE],
}

impl Recent {
    const NONE: Self = Self {
        keys: [u64::MAX; PAGE],
        peers: [PeerId(0); PAGE],
    };

    #[inline(always)]
    fn key_and_place(Member { table, index }: Member<'_>) -> (u64, usize) {
        (
            (table.slot as u64) << 32 | u64::from(index),
            index as usize % PAGE,
        )
    }

    #[inline(always)]
    fn get(&self, member: Member<'_>) -> Option<PeerId> {
        let (key, place) = Self::key_and_place(member);
        (self.keys[place] == key).then_some(self.peers[place])
    }
}

pub(super) struct Routes {
    pub tables: Arc<Tables>,
    recent: Recent,
    by_slot: Vec<Vec<Option<Box<Page>>>>,
    /// Peers whose table has gone, but which a request or a stored message still names.
    leavers: Vec<PeerId>,
}

impl Routes {
    pub fn new(tables: Arc<Tables>) -> Self {
        Self {
            tables,
            recent: Recent::NONE,
            by_slot: Vec::new(),
            leavers: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn get(&mut self, member: Member<'_>) -> Option<PeerId> {
        match self.recent.get(member) {
            None => self.look_up(member),
            found => found,
        }
    }

    #[cold]
    fn look_up(&mut self, member: Member<'_>) -> Option<PeerId> {
        let (key, place) = Recent::key_and_place(member);
        let pages = self.by_slot.get(member.table.slot)?;
        let peer = pages.get(member.index as usize / PAGE)?.as_ref()?[place]?;
        (self.recent.keys[place], self.recent.peers[place]) = (key, peer);
        Some(peer)
    }

    fn set(&mut self, member: Member<'_>, peer: PeerId) {
        let (slot, index) = (member.table.slot, member.index as usize);
        self.by_slot
            .resize_with(self.by_slot.len().max(slot + 1), Vec::new);
        let pages = &mut self.by_slot[slot];
        pages.resize_with(pages.len().max(index / PAGE + 1), || None);
        let page = pages[index / PAGE].get_or_insert_with(|| Box::new([None; PAGE]));
        page[index % PAGE] = Some(peer);
        self.leavers.retain(|&leaver| leaver != peer);
    }

    /// Credit from a world that has no table is a parting frame that crossed this side's own. It
    /// must not keep alive the connection that it has opened again.
    pub fn note_credit(&mut self, peer: PeerId, process: ProcessId) {
        if self.tables.get(process.world).is_none() {
            self.let_go(peer);
        }
    }

    fn let_go(&mut self, peer: PeerId) {
        if !self.leavers.contains(&peer) {
            self.leavers.push(peer);
        }
    }

    #[inline(always)]
    pub fn has_leavers(&self) -> bool {
        !self.leavers.is_empty()
    }
}

impl Engine {
    /// The peer for a process, if that is known with no search.
    #[inline(always)]
    pub fn recent_route(&self, member: Member<'_>) -> Option<PeerId> {
        self.routes.recent.get(member)
    }

    /// The peer for a process, connecting to it if need be.
    pub(super) fn route(&mut self, member: Member<'_>) -> Result<PeerId, Fault> {
        if let Some(peer) = self.routes.get(member) {
            return Ok(peer);
        }
        let process = member.id();
        if let Some(fault) = self.state.trouble.lost.get(&process) {
            return Err(fault.clone());
        }
        let peer = match self.state.peers.find(process) {
            Some(peer) => peer,
            None => {
                let found = self.connect(member);
                let (index, endpoint) = found.map_err(|cause| self.state.lose(process, &cause))?;
                let peer = Peer::new(process, index, endpoint, &self.state);
                let peer = self.state.peers.insert(peer);
                link::assign(&mut self.links[index].peers, endpoint, Some(peer));
                peer
            }
        };
        self.routes.set(member, peer);
        Ok(peer)
    }

    /// Connects through the first link that reaches the process, so shared memory goes first.
    fn connect(&mut self, member: Member<'_>) -> Result<(usize, Endpoint), Error> {
        let process = member.id();
        if process == self.me {
            return Ok((0, self.links[0].transport().connect(process, &[])?));
        }
        let card = member.card()?;
        for (index, link) in self.links.iter_mut().enumerate() {
            if let Some(address) = link.address_in(&card) {
                let transport = link.transport();
                tracing::debug!(%process, transport = transport.name(), "connecting");
                return Ok((index, transport.connect(process, address)?));
            }
        }
        let theirs: Vec<_> = card.addresses.iter().map(|(name, _)| name).collect();
        let ours: Vec<_> = self.transports().map(|link| link.name()).collect();
        let cause = format!("none of its transports {theirs:?} is reached by one of {ours:?}");
        Err(Error::Unreachable(cause))
    }

    /// Forgets the routes of tables that have gone, and lets go of their worlds' peers.
    pub fn release_tables(&mut self) {
        while let Some((slot, world)) = self.routes.tables.next_released() {
            self.routes.recent = Recent::NONE;
            if let Some(pages) = self.routes.by_slot.get_mut(slot) {
                *pages = Vec::new();
            }
            let of_world = self
                .state
                .peers
                .ids()
                .filter(|(p, _)| Some(p.world) == world);
            for peer in of_world.map(|(_, peer)| peer).collect::<Vec<_>>() {
                if self.state.peers[peer].owed > 0 {
                    self.state.return_credit(peer);
                }
                self.routes.let_go(peer);
            }
        }
        if self.routes.has_leavers() {
            self.flush();
            self.drop_leavers();
        }
    }

    pub(super) fn drop_leavers(&mut self) {
        self.routes.leavers.retain(|&id| {
            let peer = &self.state.peers[id];
            let in_use = peer.uses > 0 || peer.listed;
            if !in_use {
                let link = &mut self.links[peer.link];
                link.transport().disconnect(peer.endpoint);
                link::assign(&mut link.peers, peer.endpoint, None);
                self.state.peers.remove(id);
            }
            in_use
        });
    }

    /// How many processes it holds a connection to.
    pub fn peer_count(&self) -> usize {
        self.state.peers.ids().len()
    }
}
