//! The transports that a real job can use. Cargo features only add to this list.

use methane_pmi::Client;
use methane_settings::{NETMOD, Settings};
use methane_transport::{Error, Netmod, ProcessId, Shm};

type Open<T> = fn(ProcessId, &Client, &Settings) -> Result<Box<T>, Error>;

const SHM: &[Open<dyn Shm>] = &[
    #[cfg(feature = "shm")]
    shm,
];

/// In order of preference.
const NETMODS: &[(&str, Open<dyn Netmod>)] = &[
    #[cfg(feature = "tcp")]
    ("tcp", tcp),
];

/// The transport within the node, unless it is left out or turned off.
pub(crate) fn open_shm(
    me: ProcessId,
    client: &Client,
    settings: &Settings,
) -> Result<Option<Box<dyn Shm>>, Error> {
    let open = SHM
        .first()
        .filter(|_| settings.is_on(&methane_settings::SHM));
    open.map(|open| open(me, client, settings)).transpose()
}

/// The transport for peers that shared memory does not reach.
pub(crate) fn open_netmod(
    me: ProcessId,
    client: &Client,
    settings: &Settings,
) -> Result<Box<dyn Netmod>, Error> {
    let wanted = settings.text(&NETMOD);
    let found = NETMODS
        .iter()
        .find(|(name, _)| wanted == "auto" || wanted == *name);
    let missing = || Error::Unavailable(format!("this build has no netmod that fits {wanted:?}"));
    found.ok_or_else(missing)?.1(me, client, settings)
}

#[cfg(feature = "shm")]
fn shm(me: ProcessId, client: &Client, settings: &Settings) -> Result<Box<dyn Shm>, Error> {
    let options = methane_shm::Options {
        single_copy: settings.is_on(&methane_settings::SINGLE_COPY),
        tracer: client.launcher_pid(),
        ..Default::default()
    };
    Ok(Box::new(methane_shm::SharedMemory::open(me, options)?))
}

#[cfg(feature = "tcp")]
fn tcp(me: ProcessId, client: &Client, _: &Settings) -> Result<Box<dyn Netmod>, Error> {
    let options = methane_netmod_tcp::Options::loopback(client.job().secret);
    Ok(Box::new(methane_netmod_tcp::Tcp::open(me, &options)?))
}
