//! What this transport promises of direct transfers beyond the conformance suite.

use methane_shm::Options;
use methane_transport::{Error, Region, Segment, Shm};

use crate::rank::{PEER, Rank, numbered_pages, region};

/// Enough messages for the receiver to try both methods.
const ROUNDS: u64 = 40;

/// More than the pool lends to one peer.
const LEN: usize = (1 << 20) + 77;

#[test]
fn either_side_finishes_while_the_other_does_not_poll() {
    for (first, crowded) in [(0, false), (1, false), (0, true), (1, true)] {
        let mut ranks = Rank::pair_with(Options {
            crowded,
            ..Options::default()
        });
        for round in 0..ROUNDS {
            let (mut source, mut target) = (numbered_pages(round, LEN), vec![0; LEN]);
            let key = ranks[0].expose(region(&mut source)).unwrap();
            assert!(ranks[1].fetch(key, region(&mut target)));
            ranks[first].outcome().unwrap();
            source.fill(0);
            ranks[1 - first].outcome().unwrap();
            assert!(target == numbered_pages(round, LEN));
        }
    }
}

/// A buffer that starts a little way into a new segment.
fn in_segment<'a>(rank: &Rank) -> (Box<dyn Segment>, &'a mut [u8]) {
    let segment = rank.transport.node_memory().create(LEN + 100).unwrap();
    // SAFETY: it lies in the segment, which the caller keeps for as long.
    let bytes = unsafe { std::slice::from_raw_parts_mut(segment.region().start.add(13), LEN) };
    (segment, bytes)
}

/// New segments take the addresses and descriptors of old ones, and outnumber the views.
#[test]
fn either_buffer_may_lie_in_a_segment() {
    let mut ranks = Rank::pair();
    for round in 0..48 {
        let mut segments = ranks.each_ref().map(in_segment);
        let mut private = [vec![0; LEN], vec![0; LEN]];
        let [source, target] = [0, 1].map(|side| match round >> side & 1 {
            0 => region(segments[side].1),
            _ => region(&mut private[side]),
        });
        let sent = numbered_pages(round, LEN);
        // SAFETY: both regions have this length.
        unsafe { source.start.copy_from(sent.as_ptr(), LEN) };
        let key = ranks[0].expose(source).unwrap();
        assert!(ranks[1].fetch(key, target));
        let first = (round >> 2 & 1) as usize;
        ranks[first].outcome().unwrap();
        ranks[1 - first].outcome().unwrap();
        // SAFETY: as above.
        assert!(unsafe { std::slice::from_raw_parts(target.start, LEN) } == sent);
    }
}

#[test]
fn a_discarded_segment_holds_no_pages_in_a_peer() {
    let [owner, peer] = Rank::pair();
    let (segment, bytes) = in_segment(&owner);
    bytes.fill(7);
    let view = peer.transport.node_memory().map(&segment.ticket()).unwrap();
    // SAFETY: only the view is used afterwards, and it stays mapped.
    let seen = unsafe {
        segment.discard();
        std::slice::from_raw_parts(view.region().start, view.region().len)
    };
    assert!(seen.iter().all(|&byte| byte == 0));
}

#[test]
fn a_buffer_that_cannot_be_written_fails_on_both_sides() {
    let [mut sender, mut receiver] = Rank::pair();
    let mut source = vec![1; LEN];
    let unmapped = Region {
        start: std::ptr::without_provenance_mut(8),
        len: 100,
    };
    let key = sender.expose(region(&mut source)).unwrap();
    assert!(receiver.fetch(key, unmapped));
    for rank in [&mut receiver, &mut sender] {
        assert!(matches!(rank.outcome(), Err(Error::Uncopyable)));
    }
}

#[test]
fn offers_are_declined_while_every_ledger_is_in_use() {
    let [mut sender, mut receiver] = Rank::pair();
    let (mut source, mut target) = ([5; 64], [0; 64]);
    let source = region(&mut source);
    let keys: Vec<_> = std::iter::from_fn(|| sender.expose(source)).collect();
    assert!(keys.len() > 200);

    sender.direct().withdraw(PEER, keys[0]);
    let key = sender.expose(source).unwrap();
    assert!(receiver.fetch(key, region(&mut target)));
    sender.outcome().unwrap();
    assert_eq!(
        sender.expose(source),
        None,
        "the receiver has yet to read the outcome"
    );
    receiver.outcome().unwrap();
    assert!(sender.expose(source).is_some());
    assert_eq!(target, [5; 64]);
}
