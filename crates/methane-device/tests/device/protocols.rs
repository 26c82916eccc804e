//! Flow control, cancellation, loss and the release of tables.

use std::future::poll_fn;
use std::task::Poll;

use methane_datatype::{Buffer, BufferMut};
use methane_device::simulation::{Network, Options};
use methane_device::{Context, Device, Fault, Member, Pattern, SendOptions, Transfer};

use crate::{envelope, member, pattern, run, world};

const SYNCHRONOUS: SendOptions = SendOptions {
    synchronous: true,
    mark: 0,
    cookie: 0,
};

fn send<'a>(device: &'a Device, tag: u32, data: &'a [u8], options: SendOptions) -> Transfer<'a> {
    let me = device.me().index;
    device.send(
        member(device, 1 - me),
        envelope(me, tag),
        Buffer::from_bytes(data),
        options,
    )
}

fn receive<'a>(device: &'a Device, tag: u32, room: &'a mut [u8]) -> Transfer<'a> {
    let from = member(device, 1 - device.me().index);
    let pattern = envelope(from.index, tag).into();
    device.receive(Some(from.id()), pattern, BufferMut::from_bytes(room), 0)
}

fn pair(seed: u64) -> (Network, Vec<std::sync::Arc<Device>>) {
    let network = Network::new(seed, Options::default());
    let devices = world(&network, 1, 2);
    (network, devices)
}

#[test]
fn a_flood_sends_only_envelopes_once_credit_is_spent_and_its_last_message_is_received_first() {
    const MESSAGES: u32 = 30_000;
    let (network, devices) = pair(1);
    let data = pattern(0, 250);
    run(&network, &devices, async |device| {
        if device.me().index == 0 {
            let start = |tag| send(device, tag, &data, SendOptions::default());
            for send in (0..MESSAGES).map(start).collect::<Vec<_>>() {
                assert_eq!(send.await.fault, None);
            }
            return;
        }
        for tag in (0..MESSAGES).rev() {
            let mut room = [0; 250];
            receive(device, tag, &mut room).await;
            assert_eq!(room, *data);
            if tag == MESSAGES - 1 {
                let stored = network.traffic(devices[0].me(), device.me()).bytes;
                assert!(stored < 4 << 20, "{stored} bytes came unasked");
            }
        }
    });
}

#[test]
fn a_synchronous_send_waits_for_its_receive() {
    let (network, devices) = pair(2);
    run(&network, &devices, async |device| {
        if device.me().index == 0 {
            let mut first = send(device, 1, b"first", SYNCHRONOUS);
            send(device, 2, b"", SYNCHRONOUS).await;
            poll_fn(|context| {
                assert!(std::pin::Pin::new(&mut first).poll(context).is_pending());
                Poll::Ready(())
            })
            .await;
            send(device, 3, b"", SYNCHRONOUS).await;
            first.await;
        } else {
            for tag in [2, 3, 1] {
                assert_eq!(receive(device, tag, &mut [0; 5]).await.fault, None);
            }
        }
    });
}

#[test]
fn a_cancelled_transfer_moves_nothing() {
    for (seed, len) in [0, 100, 100_000].into_iter().enumerate() {
        let (network, devices) = pair(seed as u64);
        run(&network, &devices, async |device| {
            if device.me().index == 0 {
                let data = pattern(0, len);
                let unwanted = send(device, 1, &data, SYNCHRONOUS);
                unwanted.cancel();
                assert!(unwanted.await.cancelled);
                send(device, 2, b"go", SendOptions::default()).await;
                send(device, 1, b"real", SendOptions::default()).await;
            } else {
                let mut room = [0; 4];
                let unwanted = receive(device, 2, &mut room);
                unwanted.cancel();
                assert!(unwanted.await.cancelled);
                assert_eq!(receive(device, 2, &mut room).await.len, 2);
                receive(device, 1, &mut room).await;
                assert_eq!(&room, b"real");
            }
        });
    }
}

#[test]
fn a_death_at_any_step_gives_whole_data_or_a_fault() {
    let mut faults = 0;
    for seed in 0..300 {
        let options = Options {
            direct: seed % 2 == 0,
            ..Options::default()
        };
        let network = Network::new(seed, options);
        let devices = world(&network, 1, 2);
        network.kill_within(devices[1].me(), 60);
        let outputs = run(&network, &devices, async |device| {
            let mut lost = false;
            for len in [8, 1500, 20_000, 8] {
                let (data, mut room) = (pattern(len, len), vec![0; len]);
                let sent = send(device, 0, &data, SendOptions::default());
                let received = receive(device, 0, &mut room).await;
                assert!(received.fault.is_some() || room == data, "seed {seed}");
                for fault in [received.fault, sent.await.fault].into_iter().flatten() {
                    assert!(matches!(*fault, Fault::Lost { .. }), "seed {seed}: {fault}");
                    lost = true;
                }
            }
            lost
        });
        faults += usize::from(outputs[0].unwrap());
    }
    assert!(faults > 30, "only {faults} deaths came in time to matter");
}

#[test]
fn freeing_a_context_releases_those_who_sent_to_it() {
    let (network, devices) = pair(3);
    run(&network, &devices, async |device| {
        if device.me().index == 0 {
            assert_eq!(
                send(device, 1, &pattern(0, 100_000), SYNCHRONOUS)
                    .await
                    .fault,
                None
            );
        } else {
            let anything = Pattern::new(Context::UNIVERSAL, None, None);
            assert_eq!(
                poll_fn(|_| device.probe(None, anything)).await.unwrap().len,
                100_000
            );
            device.communicator_freed(Context::UNIVERSAL);
            assert!(device.probe(None, anything).is_pending());
        }
    });
}

#[test]
fn a_world_s_peers_go_with_its_table() {
    let network = Network::new(4, Options::default());
    let devices = [1, 2].map(|id| world(&network, id, 1).remove(0));
    run(&network, &devices, async |device| {
        let other = devices
            .iter()
            .find(|other| other.me() != device.me())
            .unwrap();
        let table = device.table_or_new(other.me().world, 1);
        table.learn(0, other.card());
        let to = Member {
            table: &table,
            index: 0,
        };
        let sent = device.send(to, envelope(0, 0), Buffer::from_bytes(b"hi"), SYNCHRONOUS);
        let mut room = [0; 2];
        device
            .receive(
                None,
                envelope(0, 0).into(),
                BufferMut::from_bytes(&mut room),
                0,
            )
            .await;
        sent.await;
        assert_eq!(
            (&room, device.table_count(), device.peer_count()),
            (b"hi", 2, 1)
        );
    });
    for device in devices {
        device.release_tables();
        assert_eq!((device.table_count(), device.peer_count()), (1, 0));
    }
}

#[test]
fn a_revocation_ends_a_whole_backlog() {
    let (network, devices) = pair(5);
    run(&network, &devices, async |device| {
        if device.me().index == 0 {
            let start = |tag| send(device, tag, b"unwanted", SYNCHRONOUS);
            let backlog: Vec<_> = (0..50_000).map(start).collect();
            device.revoke(Context::UNIVERSAL);
            for send in backlog {
                assert_eq!(send.await.fault.as_deref(), Some(&Fault::Revoked));
            }
        }
    });
}
