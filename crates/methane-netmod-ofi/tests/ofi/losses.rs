//! What a stream does about a packet that never arrives, or only in part.

use methane_transport::{Endpoint, Sent, Sleep, Transport};

use crate::rank::{Rank, eventually, options, pair, stream};

fn expect_a_lost_packet(mut sender: Rank, mut receiver: Rank) {
    eventually(|| (sender.poll().losses == 1) & (receiver.poll().losses == 1));
    assert!(receiver.heard.cause.contains("lost a packet"));
    assert_eq!(receiver.heard.frames, 1);
}

#[test]
fn the_loss_of_the_last_packet_is_found_by_an_enquiry() {
    let (mut sender, mut receiver) = pair(1, &options(stream()));
    sender.unheard_by(&mut receiver, |it, _| assert_ne!(it.send(8), Sent::Busy));
    expect_a_lost_packet(sender, receiver);
}

#[test]
fn a_frame_that_follows_a_lost_one_is_not_delivered() {
    let (mut sender, mut receiver) = pair(1, &options(stream()));
    sender.unheard_by(&mut receiver, |it, _| assert_ne!(it.send(8), Sent::Busy));
    assert_ne!(sender.send(8), Sent::Busy);
    expect_a_lost_packet(sender, receiver);
}

#[test]
fn the_loss_of_a_push_is_found_by_an_enquiry() {
    let (mut sender, mut receiver) = pair(1, &options(stream()));
    let key = sender.expose(1000).unwrap();
    sender.unheard_by(&mut receiver, |sender, receiver| {
        assert!(receiver.fetch(key, 1000));
        eventually(|| sender.poll().transfers == [true]);
    });
    expect_a_lost_packet(sender, receiver);
}

#[test]
fn a_sender_that_leaves_unconfirmed_has_each_frame_delivered_once() {
    for unheard in 0..=3 {
        let (mut sender, mut receiver) = pair(1, &options(stream()));
        let send = |sender: &mut Rank, count| {
            for _ in 0..count {
                assert_eq!(sender.send(4096), Sent::Done);
                eventually(|| sender.is_idle());
            }
        };
        send(&mut sender, 3 - unheard);
        sender.unheard_by(&mut receiver, |it, _| send(it, unheard));
        sender.ofi.close();
        drop(sender);
        eventually(|| receiver.poll().frames >= 4);
        eventually(|| receiver.sleep() == Sleep::UntilWoken);
        assert_eq!((receiver.heard.frames, receiver.heard.losses), (4, 0));
    }
}

#[test]
fn peers_that_are_lost_amid_a_packet_do_not_use_up_the_receives() {
    /// More than the receives that are posted at first.
    const LOSSES: u32 = 10;
    let open = |index| Rank::open(1, index, &options(stream()));
    let (mut receiver, mut silent) = (open(0), Vec::new());
    for index in 0..LOSSES {
        let mut sender = open(1 + index);
        sender.meet(&mut receiver);
        fill_the_socket(&mut sender);
        (0..1000).for_each(|_| _ = receiver.poll());
        receiver.cut(Endpoint(index));
        eventually(|| receiver.poll().losses == 1 + index as usize);
        silent.push(sender);
    }
    open(1 + LOSSES).meet(&mut receiver);
}

/// Leaves a packet written in part, as long as the sender is not polled again.
fn fill_the_socket(sender: &mut Rank) {
    let longest = sender.ofi.limits().frame;
    while sender.send(longest) != Sent::Busy {
        sender.poll();
    }
}
