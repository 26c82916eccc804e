//! What the ranks of a node share besides frames: memory for windows, and pagers.

use std::time::Duration;

use methane_transport::{Error, PeerRegion, Region, Shm, Transport};

use crate::rank::{PEER, Rank, region};
use crate::spawn::{Child, deny_cross_memory_attach};

#[test]
fn a_segment_is_shared_without_cross_memory_attach() {
    let mut rank = Rank::open();
    let child = Child::spawn(&rank, |mut rank| {
        deny_cross_memory_attach();
        let node = rank.transport.node_memory();
        assert!(node.attach(&rank.receive().unwrap().1).is_none());
        let segment = node.map(&rank.receive().unwrap().1).unwrap();
        let Region { start, len } = segment.region();
        // SAFETY: the segment is mapped, and the parent waits for this process to end.
        unsafe { start.add(len - 1).write(42) };
    });
    let node = rank.transport.node_memory();
    let mut segment = node.create(10_000).unwrap();
    rank.until(|heard| !heard.peers.is_empty());
    rank.send(PEER, [0; 3], &node.ticket());
    rank.send(PEER, [0; 3], &segment.ticket());
    child.succeeds();

    segment.expire_ticket();
    assert!(node.map(&segment.ticket()).is_err());
    // SAFETY: the segment is mapped.
    assert_eq!(unsafe { segment.region().start.add(9_999).read() }, 42);
}

#[test]
fn empty_segments_work_and_damaged_tickets_do_not() {
    let node = Rank::open().transport.node_memory();
    let empty = node.create(0).unwrap();
    assert_eq!(node.map(&empty.ticket()).unwrap().region().len, 0);
    assert!(matches!(node.map(&[1, 2, 3]), Err(Error::Malformed(_))));
    let mut ticket = node.ticket();
    ticket[0] ^= 1;
    assert!(node.attach(&ticket).is_none());
}

#[test]
fn private_memory_is_copied_in_more_pieces_than_one_call_takes() {
    const PIECES: usize = 3000;
    let mut rank = Rank::open();
    let child = Child::spawn(&rank, |mut rank| {
        let mut window = vec![0; 2 * PIECES];
        let address = region(&mut window).start.expose_provenance() as u64;
        let ticket = rank.transport.node_memory().ticket();
        rank.send(PEER, [address, 0, 0], &ticket);
        rank.receive().unwrap();
        assert_eq!(std::hint::black_box(window), [9, 0].repeat(PIECES));
    });
    let (header, ticket) = rank.receive().unwrap();
    let memory = rank.transport.node_memory().attach(&ticket).unwrap();
    let place = |offset, len| PeerRegion {
        address: header.0[0] as usize + offset,
        len,
    };
    let alternate: Vec<_> = (0..PIECES).map(|piece| place(2 * piece, 1)).collect();
    let (mut nines, mut seen) = (vec![9; PIECES], vec![1; 2 * PIECES]);
    let (whole, into) = ([place(0, 2 * PIECES)], [region(&mut seen)]);
    // SAFETY: the child has set its window aside, and `seen` is this test's.
    unsafe {
        memory.write(&[region(&mut nines)], &alternate).unwrap();
        memory.read(&whole, &into).unwrap();
        assert!(memory.read(&[place(0, 1)], &into).is_err());
    }
    assert_eq!(seen, [9, 0].repeat(PIECES));
    rank.send(PEER, [0; 3], &[]);
    child.succeeds();
}

#[test]
fn a_peer_pages_a_rank_that_is_on_call() {
    let [rank, mut peer] = Rank::pair();
    let pager = rank.transport.pager();
    pager.set_on_call(true);
    let waiter = std::thread::spawn(move || pager.wait(Some(Duration::from_secs(60))));
    peer.transport.page(PEER);
    assert!(waiter.join().unwrap());
}
