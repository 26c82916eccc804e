//! Direct transfers. A transport that has none, or declines one, is not asked for more.

use super::Cluster;
use super::node::pattern;
use crate::{Key, Region, Token};

/// Bytes after each target, which must stay zero.
const GUARD: usize = 64;

/// An exposed buffer. Each buffer's place in the cluster's list is its token.
#[derive(Clone, Copy)]
struct Offer {
    from: usize,
    to: usize,
    key: Key,
    token: Token,
}

fn lend(cluster: &mut Cluster, mut bytes: Vec<u8>, len: usize) -> (Region, Token) {
    let start = bytes.as_mut_ptr();
    let token = Token(cluster.buffers.len() as u64);
    cluster.buffers.push(bytes);
    (Region { start, len }, token)
}

fn expose(cluster: &mut Cluster, from: usize, to: usize, len: usize) -> Option<Offer> {
    let endpoint = cluster.connect(from, to);
    let (source, token) = lend(cluster, pattern(cluster.buffers.len() as u64, len), len);
    let direct = cluster.nodes[from].awake().direct()?;
    // SAFETY: the cluster's buffers outlive its transports.
    let key = unsafe { direct.expose(endpoint, source, token) }?;
    Some(Offer {
        from,
        to,
        key,
        token,
    })
}

fn fetch(cluster: &mut Cluster, offer: Offer, len: usize) -> Option<Token> {
    let endpoint = cluster.connect(offer.to, offer.from);
    let (target, token) = lend(cluster, vec![0; len + GUARD], len);
    let direct = cluster.nodes[offer.to].awake().direct()?;
    // SAFETY: the cluster's buffers outlive its transports, and this one is read only once its
    // token has been reported.
    unsafe { direct.fetch(endpoint, offer.key, target, token) }.then_some(token)
}

/// Waits for both sides of a transfer to succeed, and checks its target.
fn finish(cluster: &mut Cluster, offer: Offer, fetch: Token) {
    for (node, token) in [(offer.to, fetch), (offer.from, offer.token)] {
        cluster.until("a transfer", |it| {
            it.record(node).transfers.contains_key(&token)
        });
        assert!(cluster.record(node).transfers[&token], "a transfer failed");
    }
    let target = &cluster.buffers[fetch.0 as usize];
    let (filled, guard) = target.split_at(target.len() - GUARD);
    assert!(filled == pattern(offer.token.0, filled.len()), "bad bytes");
    assert_eq!(guard, [0; GUARD]);
}

/// Odd lengths, and targets shorter than their offers.
pub fn transfers_fill_exactly_their_targets(cluster: &mut Cluster) {
    let [a, b] = cluster.acquainted_pair();
    let whole = [1, 4097, 300_001, 9_000_003].map(|len| (len, len));
    for (offered, wanted) in whole.into_iter().chain([(500_000, 70_001), (500_000, 0)]) {
        if let Some(offer) = expose(cluster, a, b, offered)
            && let Some(token) = fetch(cluster, offer, wanted)
        {
            finish(cluster, offer, token);
        }
    }
}

/// Many transfers run both ways at once, fetched in reverse, with frames between them.
pub fn transfers_cross_with_each_other_and_with_frames(cluster: &mut Cluster) {
    const LEN: usize = 400_003;
    let [a, b] = cluster.acquainted_pair();
    let pairs = [(a, b), (b, a)].repeat(12).into_iter();
    let offers = pairs.filter_map(|(from, to)| expose(cluster, from, to, LEN));
    let mut started = Vec::new();
    for offer in offers.collect::<Vec<_>>().into_iter().rev() {
        started.extend(fetch(cluster, offer, LEN).map(|token| (offer, token)));
        cluster.send(offer.from, offer.to, [8, 256]);
        cluster.nodes[offer.from].work();
    }
    for (offer, token) in started {
        finish(cluster, offer, token);
    }
    cluster.deliver();
}

/// Not even when its peer dies.
pub fn a_withdrawn_offer_is_not_reported(cluster: &mut Cluster) {
    let [a, b] = cluster.acquainted_pair();
    let endpoint = cluster.connect(a, b);
    for _ in 0..100 {
        if let Some(offer) = expose(cluster, a, b, 100_000)
            && let Some(direct) = cluster.nodes[a].awake().direct()
        {
            direct.withdraw(endpoint, offer.key);
        }
    }
    cluster.flush(a);
    cluster.kill(b);
    cluster.await_loss(a, b);
    assert!(cluster.record(a).transfers.is_empty());
}

/// Checks that the survivor's one transfer is reported before the loss is told.
fn reported_before_the_loss(cluster: &mut Cluster, survivor: usize, dead: usize, token: Token) {
    cluster.await_loss(survivor, dead);
    cluster.linger();
    let record = cluster.record(survivor);
    assert!(record.transfers.contains_key(&token));
    assert_eq!(record.lost[&cluster.nodes[dead].process], 1);
}

/// The sender gets its buffer back.
pub fn an_offer_to_a_dead_peer_fails(cluster: &mut Cluster) {
    let [a, b] = cluster.acquainted_pair();
    if let Some(offer) = expose(cluster, a, b, 1 << 20) {
        cluster.kill(b);
        reported_before_the_loss(cluster, a, b, offer.token);
        assert!(!cluster.record(a).transfers[&offer.token]);
    }
}

/// Unless all the bytes did arrive: here the memory of the "dead" is still there to be read.
pub fn a_fetch_from_a_dead_peer_fails(cluster: &mut Cluster) {
    const LEN: usize = 1 << 20;
    let [a, b] = cluster.acquainted_pair();
    if let Some(offer) = expose(cluster, a, b, LEN)
        && let Some(token) = fetch(cluster, offer, LEN)
    {
        cluster.kill(a);
        reported_before_the_loss(cluster, b, a, token);
        let whole = cluster.buffers[token.0 as usize][..LEN] == pattern(offer.token.0, LEN);
        assert!(whole || !cluster.record(b).transfers[&token]);
    }
}
