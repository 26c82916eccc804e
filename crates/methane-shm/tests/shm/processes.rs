//! Real processes, which leave early, are killed, fork and run in sandboxes.

use std::io::Read;
use std::time::Duration;

use methane_transport::{Error, Header, Key, Sent, Transport};

use crate::rank::{PEER, Rank, numbered_pages, region};
use crate::spawn::{Child, deny_cross_memory_attach};

#[test]
fn a_first_frame_outlives_its_sender() {
    let mut rank = Rank::open();
    let child = Child::spawn(&rank, |mut rank| {
        let sent = rank
            .transport
            .try_send(PEER, &Header([1, 2, 3]), &[7; 5000]);
        assert_eq!(sent, Sent::Done);
        rank.transport.close();
    });
    child.succeeds();
    assert_eq!(rank.receive(), Some((Header([1, 2, 3]), vec![7; 5000])));
    rank.until(|heard| heard.closed == 1);
    assert!(rank.heard.lost.is_empty());
}

/// Sends a frame and a large message, or receives and checks them. `None` means a loss.
fn play_round(rank: &mut Rank, round: u64, sending: bool) -> Option<()> {
    let mut lengths = fastrand::Rng::with_seed(round);
    let small = numbered_pages(round, lengths.usize(..200));
    let mut large = numbered_pages(round, lengths.usize(1 << 19..1 << 20));
    if sending {
        let Key(key) = rank.expose(region(&mut large))?;
        rank.send(PEER, key, &small);
        return rank.outcome().ok();
    }
    let (Header(key), payload) = rank.receive()?;
    assert_eq!(payload, small);
    let mut target = vec![0; large.len()];
    rank.fetch(Key(key), region(&mut target)).then_some(())?;
    rank.outcome().ok()?;
    assert!(
        target == large,
        "success with data missing in round {round}"
    );
    Some(())
}

/// Plays `rounds`, in which the two sides take turns to send. `None` means a loss.
fn play(rank: &mut Rank, mut rounds: std::ops::Range<u64>, side: u64) -> Option<()> {
    rounds.try_for_each(|round| play_round(rank, round, round % 2 == side))
}

#[test]
fn large_messages_pass_both_ways_whether_ranks_spin_or_sleep() {
    let both_ways = |rank: &mut Rank, side| {
        for (sleeps, rounds) in [(false, 0..40), (true, 40..80)] {
            rank.sleeps = sleeps;
            play(rank, rounds, side).unwrap();
        }
    };
    let mut rank = Rank::open();
    let child = Child::spawn(&rank, |mut rank| {
        both_ways(&mut rank, 0);
        rank.transport.close();
    });
    both_ways(&mut rank, 1);
    child.succeeds();
}

#[test]
fn a_kill_at_any_moment_is_one_loss_and_no_wrong_data() {
    let mut random = fastrand::Rng::with_seed(9);
    for trial in 0..16 {
        let mut rank = Rank::open();
        rank.sleeps = trial % 2 == 0;
        let mut child = Child::spawn(&rank, |mut rank| {
            rank.sleeps = false;
            play(&mut rank, 0..u64::MAX, 0);
        });
        play(&mut rank, 0..6, 1).unwrap();
        let delay = Duration::from_micros(random.u64(..2000));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(delay);
                child.kill();
            });
            assert_eq!(play(&mut rank, 6..u64::MAX, 1), None);
        });
        rank.until(|heard| !heard.lost.is_empty());
        assert!(matches!(rank.heard.lost[..], [Error::PeerLost]));
        assert!(!rank.transport.has_pending_work());
    }
}

#[test]
fn a_death_is_seen_though_a_forked_child_keeps_the_sockets() {
    let mut rank = Rank::open();
    let mut child = Child::spawn(&rank, |mut rank| {
        rank.until(|heard| !heard.frames.is_empty());
        // SAFETY: both processes go on to do nothing but wait for the end of their input.
        if unsafe { libc::fork() } != 0 {
            rank.send(PEER, [0; 3], &[]);
        }
        let _ = std::io::stdin().read(&mut [0]);
    });
    rank.until(|heard| !heard.peers.is_empty());
    rank.send(PEER, [0; 3], &[]);
    rank.receive().unwrap();
    child.kill();
    rank.until(|heard| !heard.lost.is_empty());
}

#[test]
fn a_sandboxed_process_declines_to_fetch_but_can_be_fetched_from() {
    let mut rank = Rank::open();
    let child = Child::spawn(&rank, |mut rank| {
        deny_cross_memory_attach();
        for round in 0..8 {
            play_round(&mut rank, round, true).unwrap();
        }
        assert_eq!(play_round(&mut rank, 8, false), None);
        assert!(rank.heard.lost.is_empty() && rank.heard.outcomes.is_empty());
        rank.transport.close();
    });
    for round in 0..8 {
        play_round(&mut rank, round, false).unwrap();
    }
    assert_eq!(play_round(&mut rank, 8, true), None);
    child.succeeds();
}
