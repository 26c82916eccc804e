//! Cheap facts about the host, which need neither the hardware tree nor the network.

use std::hash::{Hash, Hasher};
use std::os::unix::fs::MetadataExt;

use siphasher::sip::SipHasher13;

/// How many CPUs the calling thread can keep busy, given its affinity and its cgroup's quota.
pub fn usable_cpus() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// A number that processes share if they can reach each other's abstract sockets: those under one
/// running kernel and in one network namespace.
pub fn host_id() -> u64 {
    let mut hasher = SipHasher13::new();
    match std::fs::read("/proc/sys/kernel/random/boot_id") {
        Ok(boot) => hasher.write(&boot),
        Err(_) => hasher.write(rustix::system::uname().nodename().to_bytes()),
    }
    let namespace = std::fs::metadata("/proc/self/ns/net");
    namespace.map_or(0, |file| file.ino()).hash(&mut hasher);
    hasher.finish()
}
