//! How processes find each other, and tell whether they can share memory.

use std::fs;
use std::hash::Hash;
use std::os::unix::fs::MetadataExt;

use bytemuck::{Pod, Zeroable};
use methane_transport::Error;
use rustix::rand::{GetRandomFlags, getrandom};
use siphasher::sip128::{Hasher128, SipHasher};

/// Changes with the layout of anything that processes share.
const PROTOCOL: u32 = 1;

/// Names one transport, for all time. It is drawn at random.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Name([u8; 16]);

impl Name {
    pub fn random() -> Result<Self, Error> {
        let mut bytes = [0; 16];
        rustix::io::retry_on_intr(|| getrandom(&mut bytes, GetRandomFlags::empty()))
            .map_err(Error::during("draw a random name"))?;
        Ok(Self(bytes))
    }

    /// The name of its socket, in the abstract namespace.
    pub fn socket(self) -> String {
        format!("methane-{:032x}", u128::from_le_bytes(self.0))
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Address {
    /// A digest of everything that two processes must have in common.
    pub node: [u8; 16],
    pub name: Name,
}

impl Address {
    pub fn new() -> Result<Self, Error> {
        Ok(Self {
            node: node(),
            name: Name::random()?,
        })
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        bytemuck::try_pod_read_unaligned(bytes)
            .map_err(|_| Error::Malformed("shared-memory address"))
    }
}

/// Abstract sockets belong to a network namespace of a running kernel. The host name tells apart
/// virtual machines that were cloned while running, and serves where `/proc` is missing.
fn node() -> [u8; 16] {
    let boot = fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let network = fs::metadata("/proc/thread-self/ns/net").map_or(0, |link| link.ino());
    let user = rustix::process::geteuid().as_raw();
    let system = rustix::system::uname();
    let mut digest = SipHasher::new();
    (PROTOCOL, boot, network, user, system.nodename().to_bytes()).hash(&mut digest);
    digest.finish128().as_bytes()
}
