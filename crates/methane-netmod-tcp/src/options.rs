//! What the caller chooses.

use std::time::Duration;

use methane_transport::Error;

use crate::interfaces;

/// Where to listen. Loopback is always included, for peers on the same host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Interfaces {
    /// Nowhere else, so that other hosts cannot connect.
    Loopback,
    /// On every interface that is up.
    All,
    /// On those in this list, by name (`eth0`), address or subnet (`10.1.0.0/16`), best first.
    Named(Vec<String>),
}

impl Interfaces {
    /// The interfaces in a list separated by commas, or `None` if it names none.
    pub fn parse(list: &str) -> Option<Self> {
        let names = list.split(',').map(str::trim).filter(|it| !it.is_empty());
        let names: Vec<_> = names.map(str::to_owned).collect();
        (!names.is_empty()).then_some(Self::Named(names))
    }

    /// Whether, on this host, they amount to loopback alone.
    pub fn is_only_loopback(&self) -> Result<bool, Error> {
        Ok(self.addresses()?.is_empty())
    }

    /// This host's addresses on them, other than loopback's.
    pub fn addresses(&self) -> Result<Vec<std::net::IpAddr>, Error> {
        interfaces::choose(&self.present()?, self)
    }

    /// The list as given, and the names of the interfaces that its addresses and subnets select.
    pub fn names(&self) -> Result<Vec<String>, Error> {
        let Self::Named(words) = self else {
            return Ok(Vec::new());
        };
        let mut selected = self.present()?;
        selected.retain(|interface| words.iter().any(|word| interface.is_called(word)));
        let names = selected.into_iter().map(|interface| interface.name);
        Ok(words.iter().cloned().chain(names).collect())
    }

    /// This host's interfaces. Loopback needs no scan.
    pub(crate) fn present(&self) -> Result<Vec<interfaces::Interface>, Error> {
        match self {
            Self::Loopback => Ok(Vec::new()),
            _ => interfaces::scan(),
        }
    }
}

/// How to open a [`Tcp`](crate::Tcp).
#[derive(Clone)]
pub struct Options {
    /// Known to the processes of this world, and to nobody else.
    pub secret: [u8; 32],
    /// Where to listen.
    pub interfaces: Interfaces,
    /// How long another host's kernel may stay silent before the host counts as lost.
    pub timeout: Duration,
}

impl Options {
    /// For processes on one host.
    pub fn loopback(secret: [u8; 32]) -> Self {
        Self {
            secret,
            interfaces: Interfaces::Loopback,
            timeout: Duration::from_secs(30),
        }
    }
}
