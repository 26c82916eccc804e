//! This host's addresses, and which of them to listen on.

use std::net::IpAddr;

use if_addrs::IfAddr;
use methane_transport::Error;

use crate::Interfaces;

/// Names of the bridges that container and VM software makes. They rarely lead to another host.
const BRIDGES: [&str; 6] = ["docker", "virbr", "br-", "cni", "podman", "lxcbr"];

/// The addresses that share their first `prefix` bits with `ip`.
#[derive(Clone, Copy, Debug)]
pub struct Subnet {
    pub ip: IpAddr,
    pub prefix: u32,
}

impl Subnet {
    /// Reads `10.1.0.0/16`, or a lone address.
    pub fn parse(text: &str) -> Option<Self> {
        let (ip, prefix) = text.split_once('/').unwrap_or((text, ""));
        let ip: IpAddr = ip.parse().ok()?;
        let bits = if ip.is_ipv4() { 32 } else { 128 };
        let prefix = match prefix {
            "" => bits,
            digits => digits.parse().ok().filter(|&prefix| prefix <= bits)?,
        };
        Some(Self { ip, prefix })
    }

    pub fn contains(&self, other: IpAddr) -> bool {
        let shared_bits = match (self.ip, other) {
            (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
            (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
            _ => return false,
        };
        shared_bits >= self.prefix
    }
}

/// One address of one interface.
#[derive(Clone, Debug)]
pub struct Interface {
    pub name: String,
    pub subnet: Subnet,
}

impl Interface {
    pub fn is_called(&self, word: &str) -> bool {
        self.name.eq_ignore_ascii_case(word)
            || Subnet::parse(word).is_some_and(|subnet| subnet.contains(self.subnet.ip))
    }
}

/// The addresses of the interfaces that are up, apart from those that need a scope to be used.
pub fn scan() -> Result<Vec<Interface>, Error> {
    let found = if_addrs::get_if_addrs().map_err(Error::during("list the network interfaces"))?;
    let usable = found.into_iter().filter(|it| {
        (it.is_oper_up() || it.is_loopback()) && !(it.is_link_local() && it.ip().is_ipv6())
    });
    let interface = |it: if_addrs::Interface| {
        let prefix = match &it.addr {
            IfAddr::V4(address) => address.prefixlen.into(),
            IfAddr::V6(address) => address.prefixlen.into(),
        };
        let (ip, name) = (it.ip(), it.name);
        let subnet = Subnet { ip, prefix };
        Interface { name, subnet }
    };
    Ok(usable.map(interface).collect())
}

/// The addresses besides loopback on which to listen, best first.
pub fn choose(present: &[Interface], wanted: &Interfaces) -> Result<Vec<IpAddr>, Error> {
    let mut chosen = Vec::new();
    match wanted {
        Interfaces::Loopback => {}
        Interfaces::All => {
            let is_bridge = |it: &Interface| BRIDGES.iter().any(|name| it.name.starts_with(name));
            chosen.extend(present);
            chosen.sort_by_key(|it| (is_bridge(it), it.subnet.ip.is_ipv6()));
        }
        Interfaces::Named(words) => {
            // Hosts may differ, so one list can name the interfaces of each.
            for word in words {
                chosen.extend(present.iter().filter(|it| it.is_called(word)));
            }
            if chosen.is_empty() {
                return Err(none_called(present, words));
            }
        }
    }
    let mut ips = Vec::new();
    for ip in chosen.iter().map(|it| it.subnet.ip) {
        if !ip.is_loopback() && !ips.contains(&ip) {
            ips.push(ip);
        }
    }
    Ok(ips)
}

fn none_called(present: &[Interface], words: &[String]) -> Error {
    let describe = |it: &Interface| format!("{} ({})", it.name, it.subnet.ip);
    let present: Vec<_> = present.iter().map(describe).collect();
    Error::Unavailable(format!(
        "no network interface matches {}; this host has {}",
        words.join(", "),
        present.join(", ")
    ))
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn host() -> Vec<Interface> {
        let interface = |(name, subnet): (&str, &str)| Interface {
            name: name.to_owned(),
            subnet: Subnet::parse(subnet).unwrap(),
        };
        let rows = [
            ("lo", "127.0.0.1/8"),
            ("docker0", "172.17.0.1/16"),
            ("eth0", "fd01::5/64"),
            ("eth0", "10.1.0.5/16"),
        ];
        rows.map(interface).into()
    }

    fn chosen(list: &str) -> Result<String, String> {
        let ips = choose(&host(), &Interfaces::parse(list).unwrap_or(Interfaces::All));
        (ips.map(|ips| format!("{ips:?}"))).map_err(|error| error.to_string())
    }

    #[test]
    fn bridges_come_last_unless_named() {
        assert_eq!(chosen("").unwrap(), "[10.1.0.5, fd01::5, 172.17.0.1]");
        assert_eq!(chosen(" Docker0, ,ib0").unwrap(), "[172.17.0.1]");
        assert_eq!(chosen("10.0.0.0/8,eth0").unwrap(), "[10.1.0.5, fd01::5]");
        assert_eq!(chosen("lo").unwrap(), "[]");
    }

    #[test]
    fn an_unknown_name_is_an_error_that_lists_the_known_ones() {
        let error = chosen("eht0").unwrap_err();
        assert!(error.contains("matches eht0") && error.contains("eth0 (10.1.0.5)"));
    }
}
