//! The transports that a real job can use. Cargo features only add to this list.

use std::sync::Arc;

#[cfg(feature = "tcp")]
use methane_netmod_tcp::Interfaces;
use methane_pmi::Client;
use methane_settings::{NETMOD, Settings};
use methane_transport::{Error, Netmod, NodeMemory, ProcessId, Shm};

use crate::Node;

/// Who can reach a netmod, unless the settings name its interfaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exposure<'a> {
    /// Only processes on this host.
    ThisHost,
    /// Other hosts too, on every interface.
    OtherHosts,
    /// Other hosts too, on these interfaces, whatever the settings name.
    Interfaces(&'a str),
}

type OpenShm = fn(ProcessId, &Client, &Settings, Node) -> Result<Box<dyn Shm>, Error>;
type OpenNetmod = fn(ProcessId, &Client, &Settings, Exposure) -> Result<Box<dyn Netmod>, Error>;

const SHM: &[OpenShm] = &[
    #[cfg(feature = "shm")]
    shm,
];

/// In order of preference.
const NETMODS: &[(&str, OpenNetmod)] = &[
    #[cfg(feature = "ofi")]
    ("ofi", ofi),
    #[cfg(feature = "tcp")]
    ("tcp", tcp),
];

/// The transport within the node, unless it is left out or turned off.
pub(crate) fn open_shm(
    me: ProcessId,
    client: &Client,
    settings: &Settings,
    node: Node,
) -> Result<Option<Box<dyn Shm>>, Error> {
    let open = SHM
        .first()
        .filter(|_| settings.is_on(&methane_settings::SHM));
    open.map(|open| open(me, client, settings, node))
        .transpose()
}

/// A way to share memory within the node even if messages do not go that way, unless it is left out.
pub fn shared_segments() -> Option<Arc<dyn NodeMemory>> {
    #[cfg(feature = "shm")]
    return Some(Arc::new(methane_shm::shared_segments()));
    #[cfg(not(feature = "shm"))]
    None
}

/// The transport for peers that shared memory does not reach: the first that is wanted and opens.
pub fn open_netmod(
    me: ProcessId,
    client: &Client,
    settings: &Settings,
    exposure: Exposure,
) -> Result<Box<dyn Netmod>, Error> {
    let wanted = settings.text(&NETMOD);
    let mut failure = Error::Unavailable(format!(
        "a netmod is needed, and this build has none that fits {}={wanted}",
        NETMOD.name
    ));
    for (name, open) in NETMODS.iter().filter(|it| ["auto", it.0].contains(&wanted)) {
        match open(me, client, settings, exposure) {
            Ok(netmod) => return Ok(netmod),
            Err(error) => {
                tracing::debug!(netmod = name, %error, "passed over");
                failure = error;
            }
        }
    }
    Err(failure)
}

#[cfg(feature = "shm")]
fn shm(
    me: ProcessId,
    client: &Client,
    settings: &Settings,
    node: Node,
) -> Result<Box<dyn Shm>, Error> {
    let placement = client.placement();
    let options = methane_shm::Options {
        peers: placement.ranks_on(placement.node_of(me.index)) - 1,
        single_copy: settings.is_on(&methane_settings::SINGLE_COPY),
        huge_pages: settings.is_on(&methane_settings::HUGE_PAGES),
        crowded: node.is_crowded(),
        tracer: client.launcher_pid(),
        ..Default::default()
    };
    Ok(Box::new(methane_shm::SharedMemory::open(me, options)?))
}

#[cfg(feature = "tcp")]
fn tcp(
    me: ProcessId,
    client: &Client,
    settings: &Settings,
    exposure: Exposure,
) -> Result<Box<dyn Netmod>, Error> {
    let options = methane_netmod_tcp::Options {
        secret: client.job().secret,
        interfaces: interfaces(settings, exposure),
        timeout: settings.host_timeout(),
    };
    Ok(Box::new(methane_netmod_tcp::Tcp::open(me, &options)?))
}

/// A job on one machine cannot be reached from others, unless the user names an interface.
#[cfg(feature = "tcp")]
fn interfaces(settings: &Settings, exposure: Exposure) -> Interfaces {
    let list = match exposure {
        Exposure::Interfaces(list) => list,
        _ => settings.text(&methane_settings::INTERFACE),
    };
    match Interfaces::parse(list) {
        Some(named) => named,
        None if exposure == Exposure::OtherHosts => Interfaces::All,
        None => Interfaces::Loopback,
    }
}

#[cfg(feature = "ofi")]
fn ofi(
    me: ProcessId,
    client: &Client,
    settings: &Settings,
    exposure: Exposure,
) -> Result<Box<dyn Netmod>, Error> {
    let interfaces = interfaces(settings, exposure);
    let loopback = interfaces.is_only_loopback()?;
    let hardware_only = settings.text(&NETMOD) != "ofi";
    // Loading the library is slow, so it is not done on the off chance.
    if hardware_only && (loopback || !methane_netmod_ofi::has_hardware()) {
        return Err(Error::Unavailable("there is no fabric to use".into()));
    }
    let options = methane_netmod_ofi::Options {
        provider: None,
        domains: interfaces.names()?,
        loopback,
        hardware_only,
        outlives_peers: client.keeps_survivors(),
        strict: settings.is_on(&methane_settings::OFI_STRICT),
    };
    let lifeline = tcp(me, client, settings, exposure)?;
    Ok(Box::new(methane_netmod_ofi::Ofi::open(
        me, lifeline, &options,
    )?))
}
