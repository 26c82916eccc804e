//! Making contact and delivering frames. Order and contents are checked as each frame arrives.

use super::Cluster;
use crate::{Endpoint, Sent, WorldId};

/// The name, the limits and the hooks are as documented.
pub fn name_and_limits_are_sound(cluster: &mut Cluster) {
    let [_, b] = cluster.start();
    let limits = cluster.limits();
    assert!((256..=limits.frame).contains(&limits.fragment));
    let transport = cluster.nodes[b].awake();
    assert_eq!(transport.limits(), limits);
    assert!((256..=limits.fragment).contains(&transport.packed_fragment()));
    assert!(!transport.name().is_empty());
    assert_eq!(transport.name(), transport.name().to_lowercase());
    assert!(!transport.has_pending_work());
    transport.communicator_made(1, 2).expect("a communicator");
    transport.communicator_freed(1);
}

/// The side that did not connect learns who did, and needs no address to answer.
pub fn first_contact_is_announced_and_can_be_answered(cluster: &mut Cluster) {
    let [a, b] = cluster.acquainted_pair();
    assert_eq!(cluster.record(b).announced, [cluster.nodes[a].process]);
    assert_eq!(cluster.connect(a, b), Endpoint(0));
    assert_eq!(cluster.connect(b, a), Endpoint(0));
}

/// Every pair connects both ways before anybody polls.
pub fn both_sides_may_connect_at_once(cluster: &mut Cluster) {
    let nodes = cluster.start::<4>();
    for from in nodes {
        for (place, to) in nodes.into_iter().filter(|&to| to != from).enumerate() {
            assert_eq!(cluster.connect(from, to), Endpoint(place as u32));
            cluster.send(from, to, [0, 200, 7]);
        }
    }
    cluster.deliver();
    cluster.linger();
}

/// Processes with the same index in different worlds are kept apart.
pub fn other_worlds_are_reached_by_address(cluster: &mut Cluster) {
    let [a, b, c] = [(); 3].map(|()| cluster.start_in(WorldId(fastrand::u64(..)), 0));
    cluster.exchange(a, b);
    cluster.exchange(b, c);
    cluster.exchange(c, a);
    assert_eq!(cluster.record(a).endpoints.len(), 2);
}

/// All small lengths, and those around each power of two and each limit.
pub fn every_size_arrives_intact_and_in_order(cluster: &mut Cluster) {
    let [a, b] = cluster.acquainted_pair();
    let limits = cluster.limits();
    let edges = (8..30).map(|power| 1 << power);
    let edges = edges.chain([limits.fragment, limits.eager, limits.frame]);
    let lens = (0..256).chain(edges.flat_map(|edge| [edge.saturating_sub(1), edge, edge + 1]));
    let lens = lens.filter(|&len| len <= limits.frame);
    cluster.send(a, b, lens.clone());
    cluster.send(b, a, lens);
    cluster.deliver();
}

/// So do the frames that only `try_send` takes.
pub fn the_longest_whole_frames_arrive(cluster: &mut Cluster) {
    let [a, b] = cluster.acquainted_pair();
    let longest = cluster.nodes[a].awake().longest_whole();
    cluster.send(a, b, [longest, longest - 1, 8].repeat(12));
    cluster.deliver();
}

/// A sender that outruns its receiver is told so, and goes on when there is room.
pub fn a_flood_is_held_back_and_then_delivered(cluster: &mut Cluster) {
    let [a, b] = cluster.acquainted_pair();
    cluster.fill_link(a, b);
    cluster.send(a, b, [8; 3000]);
    cluster.linger();
    cluster.nodes[b].frozen = false;
    cluster.deliver();
}

/// A sender may go away to compute once a frame is done, or once it has no pending work.
pub fn a_frame_needs_only_the_polls_that_it_asks_for(cluster: &mut Cluster) {
    let [a, b] = cluster.start();
    cluster.connect(a, b);
    let (receiver, frame) = (cluster.nodes[b].process, cluster.limits().frame);
    for len in [8, 8, frame, 0, 256, frame] {
        cluster.nodes[a].awake();
        match cluster.nodes[a].try_send(receiver, len) {
            Sent::Done => {}
            Sent::Held => cluster.flush(a),
            Sent::Busy => {
                cluster.send(a, b, [len]);
                cluster.flush(a);
            }
        }
        cluster.nodes[a].frozen = true;
        cluster.deliver();
        cluster.nodes[a].frozen = false;
    }
}

/// One frame gets through while another peer keeps its link full.
pub fn a_flood_does_not_starve_another_peer(cluster: &mut Cluster) {
    const FLOOD: usize = 200_000;
    let [flooder, receiver] = cluster.acquainted_pair();
    let [quiet] = cluster.start();
    cluster.exchange(quiet, receiver);
    cluster.nodes[receiver].record.pauses = true;
    cluster.send(flooder, receiver, std::iter::repeat_n(256, FLOOD));
    cluster.until("the flood", |it| it.received(flooder, receiver) > 10);
    cluster.send(quiet, receiver, [8]);
    cluster.until("the quiet peer", |it| it.received(quiet, receiver) == 2);
    assert!(cluster.received(flooder, receiver) < FLOOD as u64);
}

/// Seeded bursts among four processes, two of which ask for a pause after every frame, and two
/// of which peek.
pub fn random_traffic_survives_pauses(cluster: &mut Cluster) {
    let nodes = cluster.start::<4>();
    let frame = cluster.limits().frame;
    let longest = cluster.nodes[0].awake().longest_whole().max(frame);
    cluster.nodes[1].peeks = true;
    cluster.nodes[2].peeks = true;
    cluster.nodes[0].record.pauses = true;
    cluster.nodes[1].record.pauses = true;
    let mut rng = fastrand::Rng::with_seed(5);
    for _ in 0..200 {
        let from = rng.usize(..nodes.len());
        let to = (from + rng.usize(1..nodes.len())) % nodes.len();
        cluster.connect(from, to);
        for _ in 0..rng.usize(1..10) {
            cluster.send(
                from,
                to,
                [rng.usize(..=longest.min(2 * frame)) >> rng.u32(..12)],
            );
        }
        cluster.nodes[rng.usize(..nodes.len())].work();
    }
    cluster.deliver();
}

/// An address that was cut short fails at once, or as a loss.
pub fn a_damaged_address_is_an_error(cluster: &mut Cluster) {
    let [a, b] = cluster.start();
    if cluster.nodes[b].address.is_empty() {
        return;
    }
    cluster.kill(b);
    cluster.nodes[b].address.truncate(1);
    if cluster.try_connect(a, b).is_ok() {
        cluster.send(a, b, [1]);
        cluster.await_loss(a, b);
    }
}
