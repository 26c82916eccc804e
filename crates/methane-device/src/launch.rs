//! Building the device of a process that a launcher started.

use std::sync::{Arc, OnceLock};

use methane_pmi::{Client, Parent};
use methane_settings::{EAGER, Settings};
use methane_transport::{Error, Netmod, ProcessId, WorldId};

use crate::engine::Engine;
use crate::{Card, Device, Directory, Exposure, Node, Parts, Place, open_netmod, transports};

/// Why a process could not join its job.
#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    /// The launcher failed.
    #[error(transparent)]
    Launcher(#[from] methane_pmi::Error),
    /// No transport could be opened.
    #[error(transparent)]
    Transport(#[from] Error),
}

/// Opens a netmod that is not built in, given the process and the job's secret.
pub type OwnNetmod<'a> =
    Box<dyn FnOnce(ProcessId, [u8; 32]) -> Result<Box<dyn Netmod>, Error> + 'a>;

/// Opens the transports that the job needs, and trades addresses with its other ranks.
///
/// # Safety
/// As for [`Device::new`].
pub unsafe fn launch(
    client: &Arc<Client>,
    settings: &Settings,
    own: Option<OwnNetmod<'_>>,
) -> Result<Arc<Device>, LaunchError> {
    let me = ProcessId {
        world: WorldId(client.job().id),
        index: client.rank(),
    };
    let placement = client.placement();
    let place = place_in_crowd(client);
    let node = Node {
        id: methane_hw::host_id(),
        crowded_cpus: place.map_or(0, |it| it.cpus as u32),
    };
    let shm = transports::open_shm(me, client, settings, node)?;
    let exposure = if placement.nodes() > 1 || client.parent() == Some(Parent::Far) {
        Some(Exposure::OtherHosts)
    } else {
        let has_peers = client.size() > 1 || client.parent().is_some();
        (shm.is_none() && has_peers).then_some(Exposure::ThisHost)
    };
    let netmod = match own {
        Some(open) => Some(open(me, client.job().secret)),
        None => exposure.map(|exposure| open_netmod(me, client, settings, exposure)),
    };
    let directory = Launcher {
        client: client.clone(),
        nodes: (0..placement.nodes()).map(|_| OnceLock::new()).collect(),
    };
    let parts = Parts {
        me,
        world_size: client.size(),
        directory: Box::new(directory),
        node,
        place: place.unwrap_or_default(),
        shm,
        netmod: netmod.transpose()?,
        helper_thread: true,
    };
    // SAFETY: the caller's promise.
    let device = unsafe { Device::new(parts) };
    if !settings.is_on(&EAGER) {
        device.with(Engine::forgo_credit);
    }
    let card = device.card();
    let transports: Vec<_> = card.addresses.iter().map(|(name, _)| name).collect();
    tracing::info!(%me, launcher = client.launcher(), ?transports, crowded = node.is_crowded(), "joining");
    client.exchange(&card.to_bytes())?;
    Ok(device)
}

/// `None` unless the ranks on this node outnumber its usable CPUs.
fn place_in_crowd(client: &Client) -> Option<Place> {
    let (placement, rank) = (client.placement(), client.rank());
    let node = placement.node_of(rank);
    let of = placement.ranks_on(node) as usize;
    let cpus = client.usable_cpus_of_job_on_node();
    let cpus = cpus.unwrap_or_else(methane_hw::usable_cpus);
    (of > cpus).then(|| Place {
        index: placement.members(node).take_while(|&it| it < rank).count(),
        of,
        cpus,
    })
}

/// The launch world, as its launcher knows it.
struct Launcher {
    client: Arc<Client>,
    /// Each node as its lowest rank describes it, so that all ranks agree.
    nodes: Vec<OnceLock<Node>>,
}

impl Directory for Launcher {
    fn card(&self, index: u32) -> Result<Card, Error> {
        let bytes = self.client.card(index);
        Card::from_bytes(&bytes.map_err(|error| Error::Unreachable(error.to_string()))?)
    }

    fn node(&self, index: u32) -> Node {
        let placement = self.client.placement();
        let node = placement.node_of(index);
        // Without its launcher the job is ending, and any distinct id will do.
        let nameless = Node {
            id: node.into(),
            ..Node::default()
        };
        let fetch = || {
            self.card(placement.leader(node))
                .map_or(nameless, |card| card.node)
        };
        *self.nodes[node as usize].get_or_init(fetch)
    }

    fn only_node(&self) -> Option<Node> {
        (self.nodes.len() == 1).then(|| self.node(0))
    }
}
