//! Room, descriptors and mappings: enough of each, and all given back.

use std::fs;
use std::time::{Duration, Instant};

use methane_transport::{Endpoint, Error, Header, Sent, Sleep, Transport};
use rustix::process::{Resource, Rlimit, setrlimit};

use crate::rank::{PEER, Rank, numbered_pages};
use crate::spawn::Child;

/// Sends frames of `len` bytes until one is refused, and returns how many were not.
fn flood(rank: &mut Rank, to: Endpoint, len: usize) -> u64 {
    let mut refused = |seed| {
        let payload = numbered_pages(seed, len);
        rank.transport.try_send(to, &Header::default(), &payload) == Sent::Busy
    };
    (0..).find(|&seed| refused(seed)).unwrap()
}

fn drain(rank: &mut Rank, frames: u64, len: usize) {
    for seed in 0..frames {
        assert!(rank.receive().unwrap().1 == numbered_pages(seed, len));
    }
}

#[test]
fn peers_that_do_not_poll_take_no_room_from_one_that_does() {
    let mut sender = Rank::open();
    let largest = sender.transport.limits().frame;
    let mut stuffed = |len| {
        let peer = Rank::open();
        let to = sender.connect(&peer.transport.address());
        (peer, flood(&mut sender, to, len))
    };
    let computing: Vec<_> = (0..20).map(|_| stuffed(largest)).collect();
    for len in [8, 200, largest] {
        let mut peer = Rank::open();
        let to = sender.connect(&peer.transport.address());
        for _ in 0..3 {
            let frames = flood(&mut sender, to, len);
            assert!(frames >= if len == largest { 1 } else { 241 });
            drain(&mut peer, frames, len);
        }
    }
    for (mut peer, frames) in computing {
        drain(&mut peer, frames, largest);
    }
}

#[test]
fn a_sender_that_is_refused_again_sleeps_until_there_is_room() {
    let [mut sender, mut receiver] = Rank::pair();
    let frames = flood(&mut sender, PEER, 8);
    assert_eq!(sender.transport.begin_sleep(), Sleep::UntilWoken);
    assert_eq!(flood(&mut sender, PEER, 8), 0);
    assert!(!sender.is_woken_within(Duration::ZERO));
    drain(&mut receiver, frames, 8);
    assert!(sender.is_woken_within(Duration::ZERO));
}

#[test]
fn peers_that_share_a_tone_are_all_heard() {
    alone(|| {
        let mut hub = Rank::open();
        let mut spokes: Vec<_> = (0..66).map(|_| Rank::open()).collect();
        for spoke in &mut spokes {
            spoke.connect(&hub.transport.address());
        }
        hub.until(|heard| heard.peers.len() == spokes.len());
        for &endpoint in &hub.heard.peers.clone() {
            hub.send(endpoint, [0; 3], &[]);
        }
        for (number, spoke) in (0..).zip(&mut spokes) {
            spoke.receive().unwrap();
            hub.transport.begin_sleep();
            hub.transport.end_sleep();
            spoke.send(PEER, [number; 3], &[]);
            assert_eq!(hub.receive().unwrap().0, Header([number; 3]));
        }
    });
}

/// How many descriptors and shared mappings this process has.
fn holdings() -> (usize, usize) {
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let descriptors = fs::read_dir("/proc/self/fd").unwrap().count();
    (descriptors, maps.matches("memfd:methane").count())
}

/// Runs a test where no other opens or closes anything.
fn alone(test: impl FnOnce()) {
    let mut parent = Rank::open();
    let child = Child::spawn(&parent, |_rank| test());
    child.succeeds();
    parent.transport.close();
}

#[test]
fn a_disconnect_gives_back_every_descriptor_and_mapping() {
    alone(|| {
        let [mut first, mut second] = [Rank::open(), Rank::open()];
        let before = holdings();
        for _ in 0..10 {
            let to = first.connect(&second.transport.address());
            first.send(to, [0; 3], &[1; 1000]);
            first.transport.disconnect(to);
            second.receive().unwrap();
            let start = Instant::now();
            while holdings() != before {
                assert!(start.elapsed().as_secs() < 60, "{:?}", holdings());
                first.poll();
                second.poll();
            }
        }
        assert!(first.heard.lost.is_empty() && second.heard.lost.is_empty());
    });
}

#[test]
fn running_out_of_descriptors_is_an_error_on_both_sides() {
    alone(|| {
        let [mut caller, mut callee] = [Rank::open(), Rank::open()];
        caller.connect(&callee.transport.address());
        let limit = Rlimit {
            current: Some(64),
            maximum: Some(64),
        };
        setrlimit(Resource::Nofile, limit).unwrap();
        let _hoard: Vec<_> = std::iter::from_fn(|| fs::File::open("/dev/null").ok()).collect();
        callee.until(|heard| !heard.lost.is_empty());
        assert!(matches!(callee.heard.lost[..], [Error::System { .. }]));
        caller.until(|heard| !heard.lost.is_empty());
    });
}
