//! When frames share a packet, and when a sender learns that they have arrived.

use std::time::{Duration, Instant};

use methane_transport::{Header, Sent, Transport};

use crate::rank::{PEER, Rank, TCP, UDP, eventually, options, pair, stream};

#[test]
fn a_burst_takes_more_frames_than_the_window_has_packets() {
    const BURST: usize = 200;
    for setup in [TCP, UDP].concat() {
        let (mut sender, mut receiver) = pair(1, &options(setup));
        let mut sent = 1;
        // A sender that is interrupted makes no burst, so it may need another try.
        eventually(|| {
            let send = |_: &_| sender.ofi.try_send(PEER, &Header::default(), &[1]) != Sent::Busy;
            let taken = (0..BURST).take_while(send).count();
            sent += taken;
            eventually(|| (receiver.poll().frames == sent) & sender.is_idle());
            taken == BURST
        });
    }
}

#[test]
fn a_long_packet_is_pending_work_until_the_receiver_has_read_it_and_said_so() {
    let (mut sender, mut receiver) = pair(1, &options(stream()));
    assert_eq!(sender.send(5000), Sent::Held);
    for _ in 0..10 {
        assert!(!sender.is_idle());
        std::thread::sleep(Duration::from_millis(1));
    }
    eventually(|| receiver.poll().frames == 2);
    assert!(receiver.heard.is_holding && receiver.ofi.has_pending_work());
    eventually(|| receiver.is_idle());
    eventually(|| sender.is_idle());
}

#[test]
fn a_conversation_in_short_frames_leaves_nothing_to_the_helper() {
    let (mut speaker, mut listener) = pair(1, &options(stream()));
    for len in [0, 8, 100, 4096].repeat(5) {
        let frames = listener.heard.frames + 1;
        assert_eq!(speaker.send(len), Sent::Done);
        eventually(|| speaker.is_idle() & (listener.poll().frames == frames));
        assert!(!listener.heard.is_holding && !listener.ofi.has_pending_work());
        std::mem::swap(&mut speaker, &mut listener);
    }
}

#[test]
fn a_receiver_that_is_long_away_is_asked_for_its_receipts_and_not_lost() {
    let (mut sender, mut receiver) = pair(1, &options(stream()));
    let (start, mut sent) = (Instant::now(), 1);
    eventually(|| {
        sent += usize::from(sender.ofi.try_send(PEER, &Header::default(), &[]) != Sent::Busy);
        sender.poll();
        start.elapsed() > Duration::from_millis(1200)
    });
    assert!(sent <= 66, "{sent} packets were unconfirmed");
    eventually(|| (receiver.poll().frames == sent) & sender.is_idle() & receiver.is_idle());
    assert_eq!((sender.heard.losses, receiver.heard.losses), (0, 0));
}

#[test]
fn peers_that_use_a_provider_in_different_styles_lose_each_other() {
    let (provider, _) = stream();
    let [mut a, mut b] = [0, 1].map(|it| Rank::open(1, it, &options((provider, it == 1))));
    a.ofi.connect(b.process, &b.ofi.address()).unwrap();
    b.ofi.connect(a.process, &a.ofi.address()).unwrap();
    assert_eq!(a.ofi.try_send(PEER, &Header::default(), &[]), Sent::Busy);
    eventually(|| (a.poll().losses == 1) & (b.poll().losses == 1));
    assert!(b.heard.cause.contains("as a stream"));
}
