//! Two hosts, which are network namespaces joined by a cable and to nothing else.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::process::Command;
use std::time::{Duration, Instant};

use methane_netmod_tcp::{Interfaces, Options};
use methane_transport::Sent;
use rustix::thread::UnshareFlags;

use crate::rank::{Rank, current_namespace, enter, eventually};

const TIMEOUT: Duration = Duration::from_secs(2);

struct Host(File);

impl Host {
    fn new() -> Option<Self> {
        // SAFETY: the table of descriptors is not among what is unshared.
        unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWNET) }.ok()?;
        let up = Command::new("ip")
            .args(["link", "set", "lo", "up"])
            .status();
        up.ok()?.success().then(|| Self(current_namespace()))
    }

    fn ip(&self, arguments: &str) {
        enter(&self.0);
        let status = Command::new("ip").args(arguments.split(' ')).status();
        assert!(status.unwrap().success(), "ip {arguments}");
    }

    fn rank(&self, index: u32, interfaces: Interfaces) -> Rank {
        enter(&self.0);
        let options = Options {
            secret: [7; 32],
            interfaces,
            timeout: TIMEOUT,
        };
        let mut rank = Rank::open(index, &options);
        rank.namespace = Some(current_namespace());
        rank
    }
}

/// Runs `test` on a thread of its own, with two hosts that each have `addresses` on `eth0`, in
/// which `N` stands for 1 or 2.
fn with_hosts(addresses: &'static [&str], test: fn(&Host, &Host)) {
    let run = move || {
        let (Some(first), Some(second)) = (Host::new(), Host::new()) else {
            return eprintln!("skipped: cannot make network namespaces with `ip`");
        };
        let other = format!("/proc/{}/fd/{}", std::process::id(), second.0.as_raw_fd());
        first.ip(&format!("link add eth0 type veth peer eth0 netns {other}"));
        for (host, number) in [(&first, "1"), (&second, "2")] {
            for address in addresses {
                host.ip(&format!(
                    "addr add dev eth0 {}",
                    address.replace('N', number)
                ));
            }
            host.ip("link set eth0 up");
        }
        for host in [&first, &second] {
            enter(&host.0);
            let is_up = |it: &if_addrs::Interface| it.name == "eth0" && it.is_oper_up();
            eventually(|| if_addrs::get_if_addrs().unwrap().iter().any(is_up));
        }
        test(&first, &second);
    };
    std::thread::spawn(run).join().unwrap();
}

fn talking_pair(first: &Host, second: &Host) -> (Rank, Rank) {
    let (mut a, mut b) = (
        first.rank(0, Interfaces::All),
        second.rank(1, Interfaces::All),
    );
    a.deliver(&mut b);
    b.deliver(&mut a);
    (a, b)
}

/// Makes a host's packets for `ip` vanish without any error.
fn black_hole(host: &Host, ip: &str) {
    host.ip(&format!(
        "neigh replace {ip} dev eth0 lladdr 02:00:00:00:00:99"
    ));
}

/// Sends to a peer that does not read, until the sender has been busy for a while.
fn fill_window(from: &mut Rank, to: &Rank) -> usize {
    let (mut sent, mut refusals) = (0, 0);
    eventually(|| {
        while from.send(to, &[0; 60_000]) != Sent::Busy {
            (sent, refusals) = (sent + 1, 0);
        }
        from.poll();
        refusals += 1;
        refusals > 50
    });
    sent
}

#[test]
fn hosts_with_only_ipv6_talk() {
    with_hosts(&["fd77::N/64 nodad"], |first, second| {
        let (a, _) = talking_pair(first, second);
        assert!(a.tcp.listeners()[1].is_ipv6());
    });
}

#[test]
fn a_shared_address_and_a_dead_one_are_passed_over() {
    let addresses = &["172.17.0.1/16", "10.1.0.N/24", "10.2.0.N/24"];
    with_hosts(addresses, |first, second| {
        black_hole(first, "10.1.0.2");
        let (_, b) = talking_pair(first, second);
        assert_eq!(b.tcp.listeners().len(), 4);
    });
}

#[test]
fn giving_up_lists_what_was_tried() {
    with_hosts(&["10.1.0.N/24", "10.N0.0.1/24"], |first, second| {
        black_hole(first, "10.1.0.2");
        let (mut a, b) = (
            first.rank(0, Interfaces::All),
            second.rank(1, Interfaces::All),
        );
        assert_eq!(a.send(&b, &[]), Sent::Held);
        let cause = a.await_loss();
        for part in [
            "rank 1",
            "10.1.0.2:",
            "timed out",
            "10.20.0.1:",
            "unreachable",
        ] {
            assert!(cause.contains(part), "{cause}");
        }

        let hidden = second.rank(2, Interfaces::Loopback);
        assert_eq!(a.send(&hidden, &[]), Sent::Held);
        assert!(a.await_loss().contains("on another host"));
    });
}

#[test]
fn a_lost_host_is_noticed_whether_idle_or_sending() {
    with_hosts(&["10.1.0.N/24"], |first, second| {
        let (mut sending, mut idle) = talking_pair(first, second);
        black_hole(first, "10.1.0.2");
        black_hole(second, "10.1.0.1");
        assert_ne!(sending.send(&idle, b"unanswered"), Sent::Busy);
        assert_eq!(sending.await_loss(), "the process is gone");
        assert_eq!(idle.await_loss(), "the process is gone");
    });
}

#[test]
fn a_full_window_is_no_death_until_the_host_is_lost() {
    with_hosts(&["10.1.0.N/24"], |first, second| {
        let (mut a, mut b) = talking_pair(first, second);
        let sent = fill_window(&mut a, &b);
        // Nor is a handshake that stays unanswered.
        let computing = second.rank(2, Interfaces::All);
        assert_eq!(a.send(&computing, &[]), Sent::Held);
        let end = Instant::now() + 3 * TIMEOUT;
        eventually(|| !a.poll() && Instant::now() > end);
        eventually(|| !(a.poll() | b.poll()) && b.heard.frames == 1 + sent);
        assert_eq!(a.heard.losses, [""; 0]);

        fill_window(&mut a, &b);
        black_hole(first, "10.1.0.2");
        let causes = [a.await_loss(), a.await_loss()];
        assert!(causes.contains(&"the process is gone".to_owned()));
    });
}

#[test]
fn a_process_that_was_declared_dead_cannot_return() {
    with_hosts(&["10.1.0.N/24"], |first, second| {
        let (mut a, b) = talking_pair(first, second);
        drop(b);
        a.await_loss();
        let mut again = second.rank(1, Interfaces::All);
        assert_eq!(again.send(&a, &[]), Sent::Held);
        eventually(|| !(a.poll() | again.poll()) && !again.heard.losses.is_empty());
        assert_eq!(a.heard.frames, 1);
    });
}
