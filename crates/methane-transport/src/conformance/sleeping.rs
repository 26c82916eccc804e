//! What the sleepy runs of the other cases do not show. These need a wake handle.

use std::os::fd::AsRawFd;

use super::Cluster;
use crate::Sent;

fn handle(cluster: &mut Cluster, node: usize) -> Option<i32> {
    let handle = cluster.nodes[node].awake().wake_handle();
    handle.map(|handle| handle.as_raw_fd())
}

/// Turns until `node` has nothing left to do, and leaves it asleep and frozen.
fn settle(cluster: &mut Cluster, node: usize) {
    for _ in 0..1000 {
        cluster.linger();
        cluster.nodes[node].fall_asleep();
        if cluster.nodes[node].is_asleep() {
            cluster.nodes[node].frozen = true;
            return;
        }
    }
    panic!("an idle transport never sleeps");
}

/// Sleep is possible after traffic and after a death, on a handle that never changes.
pub fn an_idle_transport_stays_asleep(cluster: &mut Cluster) {
    let [a, b, c] = cluster.start();
    let Some(first) = handle(cluster, a) else {
        return;
    };
    cluster.exchange(a, b);
    cluster.exchange(c, a);
    cluster.kill(c);
    cluster.await_loss(a, c);
    settle(cluster, a);
    assert_eq!(handle(cluster, a), Some(first));
}

/// One thread may send and poll while another sleeps on the handle.
pub fn other_calls_do_not_undo_a_sleep(cluster: &mut Cluster) {
    let [a, b] = cluster.acquainted_pair();
    if handle(cluster, a).is_none() {
        return;
    }
    settle(cluster, a);
    let peer = cluster.nodes[b].process;
    let node = &mut cluster.nodes[a];
    assert_ne!(node.try_send(peer, 8), Sent::Busy);
    let transport = node.transport.as_mut().expect("the node runs");
    transport.poll(&mut node.record);
    cluster.send(b, a, [8]);
    cluster.until("a wake-up", |it| !it.nodes[a].is_asleep());
    cluster.nodes[a].frozen = false;
    cluster.deliver();
}
