//! Deaths, orderly closes and disconnects.

use super::Cluster;

/// What a process flushed before it died still arrives, and others carry on.
pub fn a_death_is_reported_once_after_the_last_frame(cluster: &mut Cluster) {
    let [a, b] = cluster.acquainted_pair();
    let [c] = cluster.start();
    cluster.exchange(a, c);
    cluster.send(a, b, [100; 3]);
    cluster.flush(a);
    cluster.kill(a);
    cluster.await_loss(b, a);
    cluster.await_loss(c, a);
    assert!(cluster.caught_up(a, b));
    cluster.exchange(b, c);
    cluster.linger();
    cluster.flush(b);
}

/// A sender does not wait for ever for room.
pub fn a_death_reaches_a_busy_sender(cluster: &mut Cluster) {
    let [a, b] = cluster.acquainted_pair();
    cluster.fill_link(a, b);
    cluster.linger();
    cluster.kill(b);
    cluster.await_loss(a, b);
    cluster.flush(a);
}

/// Contact with a process that is already dead fails at once, or as a loss.
pub fn a_death_reaches_a_later_connector(cluster: &mut Cluster) {
    let [a, b] = cluster.start();
    cluster.kill(b);
    if cluster.try_connect(a, b).is_ok() {
        cluster.send(a, b, [1]);
        cluster.await_loss(a, b);
    }
    cluster.flush(a);
}

/// A process that waits to receive from another needs to send nothing to hear of its death.
pub fn a_death_reaches_a_peer_that_only_connected(cluster: &mut Cluster) {
    let [a, b] = cluster.start();
    cluster.connect(a, b);
    cluster.linger();
    cluster.kill(b);
    cluster.await_loss(a, b);
}

/// A process may send, close and exit, having never heard from its peer.
pub fn closing_delivers_everything_and_is_no_loss(cluster: &mut Cluster) {
    let [a, b] = cluster.start();
    let frame = cluster.limits().frame;
    cluster.connect(a, b);
    cluster.send(a, b, [frame, 0, frame, 8, frame, 8]);
    cluster.close(a);
    cluster.deliver();
    cluster.linger();
    assert!(cluster.record(b).lost.is_empty());
}

/// Frames for a process that closes, or has closed, are dropped without harm to its own.
pub fn closing_with_frames_unread_is_no_loss(cluster: &mut Cluster) {
    let [a, b] = cluster.acquainted_pair();
    cluster.send(a, b, [200; 3]);
    cluster.flush(a);
    cluster.send(b, a, [8; 3]);
    cluster.nodes[b].work();
    cluster.nodes[a].awake().close();
    cluster.nodes[a].transport = None;
    cluster.send(b, a, [8; 3]);
    cluster.deliver();
    cluster.linger();
    cluster.flush(b);
    assert!(cluster.record(b).lost.is_empty());
}

/// Both sides disconnect, over and over, and the endpoint numbers stay small.
pub fn either_side_may_connect_again_after_a_disconnect(cluster: &mut Cluster) {
    let [mut a, mut b] = cluster.acquainted_pair();
    for _ in 0..10 {
        cluster.disconnect(a, b);
        cluster.disconnect(b, a);
        cluster.exchange(b, a);
        (a, b) = (b, a);
    }
    cluster.linger();
    assert!(cluster.connect(a, b).0 < 10);
}

/// One side disconnects with frames under way, and both go on sending.
pub fn a_disconnect_keeps_the_order_of_frames(cluster: &mut Cluster) {
    let [a, b] = cluster.acquainted_pair();
    for _ in 0..5 {
        cluster.send(a, b, [100; 3]);
        cluster.until("three sends", |it| it.nodes[a].outbox.is_empty());
        cluster.disconnect(a, b);
        cluster.connect(a, b);
        cluster.send(a, b, [100; 3]);
        cluster.deliver();

        cluster.disconnect(a, b);
        cluster.send(b, a, [100; 3]);
        cluster.deliver();
    }
    cluster.linger();
}
