//! When large messages go without frames, and that no transfer outlasts the loan of a buffer.

use methane_netmod_ofi::Options;
use methane_transport::{Direct, Header, Key, Region, Sleep, Token, Transport};

use crate::rank::{
    PEER, REUSED, Rank, Setup, TCP, UDP, eventually, is_recent, options, pair, stream,
};

/// More than the sockets under a provider hold.
const LONG: usize = 32 << 20;

/// The setups that must make reads.
fn readers() -> impl Iterator<Item = Setup> {
    UDP.into_iter().chain(is_recent().then_some(TCP[1]))
}

/// The setups that must move large messages without frames.
fn movers() -> impl Iterator<Item = Setup> {
    readers().chain([stream()])
}

/// A sender, and a receiver whose fetch from it has begun and cannot end unless both poll.
fn amid_a_transfer(setup: Setup) -> (Rank, Rank) {
    let (mut sender, mut receiver) = pair(1, &options(setup));
    begin_a_transfer(&mut sender, &mut receiver);
    (sender, receiver)
}

fn begin_a_transfer(sender: &mut Rank, receiver: &mut Rank) {
    assert!(receiver.fetch(sender.expose(LONG).unwrap(), LONG));
    eventually(|| {
        sender.poll();
        receiver.poll();
        receiver.buffer[0] != 0
    });
}

/// Polls both until the second has heard of the loss too.
fn let_the_transfer_go_on(cut: &mut Rank, other: &mut Rank) {
    eventually(|| {
        cut.poll();
        other.poll().losses == 1
    });
}

#[test]
fn a_large_message_within_a_world_takes_no_frame() {
    const LEN: usize = 300_001;
    for setup in movers() {
        let (mut sender, mut receiver) = pair(1, &options(setup));
        assert!(
            receiver.fetch(sender.expose(LEN).unwrap(), LEN),
            "{setup:?}"
        );
        eventually(|| (sender.poll().transfers == [true]) & (receiver.poll().transfers == [true]));
        assert!(receiver.buffer == sender.buffer, "{setup:?}");
        assert_eq!((sender.heard.frames, receiver.heard.frames), (0, 1));
    }
}

#[test]
fn more_fetches_than_the_provider_has_room_for_do_not_stop_each_other() {
    let mut ranks: [Rank; 2] = pair(1, &options(stream())).into();
    let lend = |rank: &mut Rank| Region {
        start: rank.buffer.as_mut_ptr(),
        len: 1,
    };
    let keys = ranks.each_mut().map(|rank| {
        rank.buffer = vec![0];
        let source = lend(rank);
        // SAFETY: the buffer outlives the netmod, and what it holds does not matter.
        Vec::from_iter(
            (0..3000).map(|_| unsafe { rank.ofi.expose(PEER, source, Token(0)) }.unwrap()),
        )
    });
    let accepted = [0, 1].map(|side| {
        let (target, ofi) = (lend(&mut ranks[side]), &mut ranks[side].ofi);
        // SAFETY: as above.
        keys[1 - side]
            .iter()
            .filter(|&&key| unsafe { ofi.fetch(PEER, key, target, Token(1)) })
            .count()
    });
    // The later `tcp` provider has room for any number.
    assert!(is_recent() || accepted.iter().all(|&it| it < keys[0].len()));
    let all = vec![true; accepted[0] + accepted[1]];
    let [a, b] = &mut ranks;
    eventually(|| (a.poll().transfers == all) & (b.poll().transfers == all));
}

#[test]
fn a_provider_offers_reads_only_if_they_can_be_cut_off() {
    let offers_reads = Rank::open(1, 0, &options(TCP[1])).ofi.direct().is_some();
    assert_eq!(offers_reads, is_recent());
}

#[test]
fn no_read_is_made_with_a_peer_that_may_be_outlived() {
    for setup in [TCP, UDP].concat() {
        for (world, outlives_peers) in [(1, true), (2, false)] {
            let options = Options {
                outlives_peers,
                ..options(setup)
            };
            let (mut a, mut b) = pair(world, &options);
            assert_eq!(a.expose(1 << 20), None, "{setup:?}");
            assert!(!b.fetch(Key::default(), 1 << 20), "{setup:?}");
        }
    }
}

#[test]
fn a_lost_peer_that_lives_cannot_write_to_a_target_that_is_back() {
    for setup in movers() {
        let (mut sender, mut receiver) = amid_a_transfer(setup);
        receiver.lose_peer();
        let_the_transfer_go_on(&mut receiver, &mut sender);
        assert!(receiver.buffer == vec![REUSED; LONG], "{setup:?}");
    }
}

#[test]
fn a_lost_peer_that_lives_cannot_read_a_source_that_is_back() {
    for setup in movers() {
        let (mut sender, mut receiver) = amid_a_transfer(setup);
        sender.lose_peer();
        let_the_transfer_go_on(&mut sender, &mut receiver);
        assert!(!receiver.buffer.contains(&REUSED), "{setup:?}");
    }
}

#[test]
fn once_the_fabric_is_closed_every_peer_is_told_and_the_rank_can_sleep() {
    for setup in movers() {
        let (mut sender, mut receiver) = pair(1, &options(setup));
        let [mut bystander, mut newcomer] = [2, 3].map(|it| Rank::open(1, it, &options(setup)));
        sender.meet(&mut bystander);
        if setup == stream() {
            begin_a_transfer(&mut sender, &mut receiver);
        } else {
            sender.expose(1 << 20).unwrap();
        }
        sender.lose_peer();
        eventually(|| (sender.poll().losses == 2) & (bystander.poll().losses == 1));

        let to = newcomer
            .ofi
            .connect(sender.process, &sender.ofi.address())
            .unwrap();
        eventually(|| {
            sender.poll();
            _ = newcomer.ofi.try_send(to, &Header::default(), &[]);
            newcomer.poll().losses == 1
        });
        eventually(|| sender.sleep() != Sleep::No && !sender.ofi.has_pending_work());
    }
}

#[test]
fn a_push_that_has_not_begun_is_given_up_without_closing_the_fabric() {
    let (mut sender, mut receiver) = pair(1, &options(stream()));
    assert!(receiver.fetch(sender.expose(1 << 20).unwrap(), 1 << 20));
    let (mut offerer, _other) = pair(1, &options(stream()));
    offerer.expose(1 << 20).unwrap();
    for mut survivor in [receiver, offerer] {
        survivor.lose_peer();
        survivor.meet(&mut Rank::open(1, 2, &options(stream())));
        assert_eq!(survivor.heard.losses, 1);
    }
}

#[test]
fn a_request_for_more_than_was_offered_is_a_loss() {
    let (mut sender, mut receiver) = pair(1, &options(stream()));
    assert!(receiver.fetch(sender.expose(1000).unwrap(), 1001));
    eventually(|| (sender.poll().losses == 1) & (receiver.poll().losses == 1));
    assert_eq!(
        [sender.heard.transfers, receiver.heard.transfers],
        [[false]; 2]
    );
    assert_eq!(receiver.buffer, [0; 1001]);
}
