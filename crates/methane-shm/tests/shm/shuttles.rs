//! Payloads in blocks that pass back and forth: no block ever has two writers.

use methane_transport::{Endpoint, Header, Limits, Sent, Transport};

use crate::rank::{PEER, Rank, numbered_pages};

/// A frame that only `seed` gives, and that is too long for its line.
fn payload(seed: u64) -> Vec<u8> {
    numbered_pages(seed, [33, 5000, 32 << 10][seed as usize % 3])
}

/// Sends up to `most` frames without polling, and returns how many were taken.
fn burst(rank: &mut Rank, to: Endpoint, first: u64, most: u64) -> u64 {
    let mut is_taken = |&seed: &u64| {
        rank.transport
            .try_send(to, &Header([seed; 3]), &payload(seed))
            != Sent::Busy
    };
    (first..first + most).take_while(&mut is_taken).count() as u64
}

fn expect(rank: &mut Rank, first: u64, count: u64) {
    for seed in first..first + count {
        let (header, bytes) = rank.receive().unwrap();
        assert!(header == Header([seed; 3]) && bytes == payload(seed));
    }
}

/// Both sides write before either reads, so a block that both held would be spoiled.
fn cross(ends: [(&mut Rank, Endpoint); 2], round: u64) {
    let [(left, to_right), (right, to_left)] = ends;
    let (first, second) = (round * 1000, round * 1000 + 500);
    let rightwards = burst(left, to_right, first, 1 + round * 7 % 45);
    let leftwards = burst(right, to_left, second, 1 + round * 11 % 45);
    assert!(rightwards > 0 && leftwards > 0);
    expect(right, first, rightwards);
    expect(left, second, leftwards);
}

/// Connects, and returns what each side calls the other once both have heard a frame.
fn meet(caller: &mut Rank, callee: &mut Rank) -> [Endpoint; 2] {
    let out = caller.connect(&callee.transport.address());
    caller.send(out, [0; 3], &[]);
    callee.receive().unwrap();
    let back = callee.connect(&caller.transport.address());
    callee.send(back, [0; 3], &[]);
    caller.receive().unwrap();
    [out, back]
}

#[test]
fn uneven_bursts_cross_intact() {
    let [mut left, mut right] = Rank::pair();
    for round in 0..30 {
        cross([(&mut left, PEER), (&mut right, PEER)], round);
    }
}

#[test]
fn unread_frames_survive_a_disconnect_and_the_traffic_after_it() {
    let [mut left, mut right] = [Rank::open(), Rank::open()];
    // Enough connections to use up all of a home's shuttles.
    for round in 0..12 {
        let [out, back] = meet(&mut left, &mut right);
        cross([(&mut left, out), (&mut right, back)], round);
        let before = burst(&mut left, out, 0, 25);
        left.transport.disconnect(out);
        let out = left.connect(&right.transport.address());
        let after = burst(&mut left, out, before, 25);
        expect(&mut right, 0, before + after);
    }
    assert!(left.heard.lost.is_empty() && right.heard.lost.is_empty());
}

#[test]
fn a_dead_peer_s_last_frames_survive_traffic_with_another() {
    let mut hub = Rank::open();
    for round in 0..4 {
        let [mut doomed, mut bystander] = [Rank::open(), Rank::open()];
        let [out, back] = meet(&mut hub, &mut doomed);
        let [aside, _] = meet(&mut hub, &mut bystander);
        cross([(&mut hub, out), (&mut doomed, back)], round + 2);
        let last = burst(&mut doomed, back, 0, 40);
        drop(doomed);
        let others = burst(&mut hub, aside, 100, 40);
        expect(&mut bystander, 100, others);
        expect(&mut hub, 0, last);
        hub.until(|heard| !heard.lost.is_empty());
        hub.heard.lost.clear();
        bystander.transport.close();
    }
}

/// Any frame that is refused goes in pieces, which mixes up the shuttles for later ones.
#[test]
fn long_frames_that_cross_go_uncut_and_arrive_intact() {
    let (mut ranks, mut rng, mut uncut) = (Rank::pair(), fastrand::Rng::with_seed(3), 0);
    let Limits { frame, eager, .. } = ranks[0].transport.limits();
    for round in 0..200 {
        let sent = ranks.each_mut().map(|rank| {
            let data = numbered_pages(round, rng.usize(2 * frame..=eager));
            match (rank.transport).try_send_uncut(PEER, &Header::default(), &data) {
                Sent::Busy => (data.chunks(frame)).for_each(|piece| rank.send(PEER, [0; 3], piece)),
                Sent::Done | Sent::Held => uncut += 1,
            }
            data
        });
        for (rank, data) in ranks.iter_mut().rev().zip(sent) {
            let mut came = Vec::new();
            while came.len() < data.len() {
                came.extend(rank.receive().unwrap().1);
            }
            assert!(came == data);
        }
    }
    assert!(uncut > 200, "{uncut}");
}
