//! Sleeping, waking and the helper thread, over real shared memory within one process.

#![cfg(feature = "shm")]

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, mpsc};
use std::task::Poll;
use std::thread;
use std::time::Duration;

use methane_datatype::{Buffer, BufferMut};
use methane_device::{Device, Node, Runs, SendOptions, Service, WorldId, simulation};
use methane_shm::SharedMemory;
use methane_transport::Shm;

use crate::holding::{Holding, PAGES};
use crate::{envelope, member, pattern};

/// Runs `test` on two new devices, and fails if it takes over a minute.
fn with_pair(test: impl FnOnce([Arc<Device>; 2]) + Send + 'static) {
    with_pair_over(|shm| Box::new(shm), test);
}

fn with_pair_over(
    wrap: fn(SharedMemory) -> Box<dyn Shm>,
    test: impl FnOnce([Arc<Device>; 2]) + Send + 'static,
) {
    with_pair_on(true, wrap, test);
}

fn with_pair_on(
    crowded: bool,
    wrap: fn(SharedMemory) -> Box<dyn Shm>,
    test: impl FnOnce([Arc<Device>; 2]) + Send + 'static,
) {
    let node = Node {
        id: 0,
        crowded_cpus: if crowded { 2 } else { 0 },
    };
    // SAFETY: the tests leak no transfer, and share no buffer.
    let devices = unsafe { simulation::neighbours(WorldId(fastrand::u64(..)), 2, node, wrap) };
    let devices = devices.unwrap().try_into().ok().unwrap();
    let (done, finished) = mpsc::channel();
    thread::spawn(move || {
        test(devices);
        done.send(())
    });
    finished.recv_timeout(Duration::from_secs(60)).unwrap();
}

fn send(device: &Device, to: u32, tag: u32, data: &[u8]) {
    let envelope = envelope(device.me().index, tag);
    let sent = device.send(
        member(device, to),
        envelope,
        Buffer::from_bytes(data),
        SendOptions::default(),
    );
    assert_eq!(sent.wait().fault, None);
}

fn receive(device: &Device, from: u32, tag: u32, len: usize) -> Vec<u8> {
    let mut room = vec![0; len];
    let receive = device.receive(
        None,
        envelope(from, tag).into(),
        BufferMut::from_bytes(&mut room),
        0,
    );
    assert_eq!(receive.wait().len, len);
    room
}

#[test]
fn many_threads_each_get_their_own_messages_through_pauses_that_make_them_sleep() {
    with_pair(|devices| {
        thread::scope(|scope| {
            for (device, tag) in devices.iter().flat_map(|d| (0..4).map(move |tag| (d, tag))) {
                scope.spawn(move || {
                    let (me, mut rng) = (device.me().index, fastrand::Rng::with_seed(tag.into()));
                    for round in 0..120 {
                        let data = pattern(round, [8, 5000, 200_000][rng.usize(..3)]);
                        let pause = Duration::from_micros(rng.u64(..4000).saturating_sub(2000));
                        if round as u32 % 2 == me {
                            thread::sleep(pause);
                            send(device, 1 - me, tag, &data);
                        } else {
                            assert!(receive(device, 1 - me, tag, data.len()) == data);
                        }
                    }
                });
            }
        });
    });
}

#[test]
fn a_sleeping_thread_is_woken_by_a_send_from_its_own_process() {
    with_pair(|[device, _other]| {
        thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(Duration::from_millis(30));
                send(&device, 0, 0, b"me");
            });
            assert_eq!(receive(&device, 0, 0, 2), b"me");
        });
    });
}

#[test]
fn a_large_message_is_received_while_its_receiver_is_away() {
    with_pair(|[sender, receiver]| {
        let (data, mut room) = (pattern(1, 1 << 20), vec![0; 1 << 20]);
        let posted = receiver.receive(
            None,
            envelope(0, 0).into(),
            BufferMut::from_bytes(&mut room),
            0,
        );
        // SAFETY: the room is not used again until the request has been waited for.
        let request = unsafe { posted.into_request() }.unwrap().unwrap();
        send(&sender, 1, 0, &data);
        assert_eq!(receiver.wait(request).unwrap().len, data.len());
        assert!(room == data);
    });
}

#[test]
fn a_peer_is_paged_for_a_stalled_transfer_but_not_for_a_message_that_it_has_yet_to_send() {
    with_pair_on(false, Holding::around, |[waiter, dawdler]| {
        let data = pattern(1, 1 << 20);
        let (ask, receives) = mpsc::channel();
        thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(Duration::from_millis(30));
                send(&dawdler, 0, 0, b"late");
                for () in receives {
                    thread::sleep(Duration::from_millis(30));
                    receive(&dawdler, 0, 0, data.len());
                }
            });
            let mut room = vec![0; data.len()];
            let room = BufferMut::from_bytes(&mut room);
            let from = Some(dawdler.me());
            waiter.receive(from, envelope(1, 0).into(), room, 0).wait();
            assert_eq!(PAGES.get(), 0);
            while PAGES.get() == 0 {
                ask.send(()).unwrap();
                send(&waiter, 1, 0, &data);
            }
            drop(ask);
        });
    });
}

#[test]
fn a_service_answers_while_its_program_is_away() {
    with_pair(|[client, server]| {
        let (_service, device) = (Service::new(&server), server.clone());
        let echo = async move {
            for _ in 0..3 {
                let mut word = [0; 4];
                device
                    .receive(
                        None,
                        envelope(0, 0).into(),
                        BufferMut::from_bytes(&mut word),
                        0,
                    )
                    .await;
                let reply = Buffer::from_bytes(&word);
                device
                    .send(
                        member(&device, 0),
                        envelope(1, 0),
                        reply,
                        SendOptions::default(),
                    )
                    .await;
            }
        };
        server.spawn(Runs::Anywhere, Box::pin(echo));
        for word in [b"ping", b"pong", b"done"] {
            send(&client, 1, 0, word);
            assert_eq!(receive(&client, 1, 0, 4), word);
        }
    });
}

#[test]
fn a_synchronous_send_ends_though_its_receiver_leaves_with_the_answer_held_back() {
    with_pair_over(Holding::around, |[sender, receiver]| {
        let options = SendOptions {
            synchronous: true,
            ..SendOptions::default()
        };
        let data = Buffer::from_bytes(b"early");
        let early = sender.send(member(&sender, 1), envelope(0, 0), data, options);
        send(&sender, 1, 1, b"late");
        assert_eq!(receive(&receiver, 0, 1, 4), b"late");
        assert_eq!(receive(&receiver, 0, 0, 5), b"early");
        assert_eq!(early.wait().fault, None);
    });
}

#[test]
fn a_panic_during_a_wait_withdraws_the_receive() {
    with_pair(|[device, _other]| {
        let mut is_first = true;
        let panics_later = std::future::poll_fn(move |context| {
            if !std::mem::take(&mut is_first) {
                resume_unwind(Box::new(()));
            }
            context.waker().wake_by_ref();
            Poll::<()>::Pending
        });
        device.spawn(Runs::OnUserThreads, Box::pin(panics_later));
        let mut room = [0; 4];
        let buffer = BufferMut::from_bytes(&mut room);
        let posted = device.receive(None, envelope(0, 0).into(), buffer, 0);
        assert!(catch_unwind(AssertUnwindSafe(|| posted.wait())).is_err());

        send(&device, 0, 0, b"late");
        device.progress();
        assert_eq!(room, [0; 4]);
        assert_eq!(receive(&device, 0, 0, 4), b"late");
    });
}

#[test]
fn the_messages_of_a_process_declared_lost_have_no_gap() {
    const BACKLOG: usize = 500;
    with_pair(|[sender, receiver]| {
        (0..BACKLOG).for_each(|_| send(&sender, 1, 0, b"in time"));
        receiver.declare_lost(sender.me(), "it is said to be dead");
        send(&sender, 1, 0, &pattern(0, 40_000));
        send(&sender, 1, 0, b"too late");
        while receiver.progress() {}

        let next = || {
            let mut room = [0; 8];
            let buffer = BufferMut::from_bytes(&mut room);
            let posted = receiver.receive(Some(sender.me()), envelope(0, 0).into(), buffer, 0);
            let completion = posted.wait();
            completion.fault.is_none().then_some(completion.len)
        };
        assert_eq!(std::iter::from_fn(next).collect::<Vec<_>>(), [7; BACKLOG]);
    });
}

#[test]
fn closing_waits_for_a_task_that_the_helper_is_running() {
    with_pair(|[device, _peer]| {
        let _service = methane_device::Service::new(&device);
        let ((begun, has_begun), mut is_first_poll) = (mpsc::channel(), true);
        let slow = std::future::poll_fn(move |context| {
            if std::mem::take(&mut is_first_poll) {
                context.waker().wake_by_ref();
                return std::task::Poll::Pending;
            }
            begun.send(()).unwrap();
            thread::sleep(Duration::from_millis(100));
            std::task::Poll::Ready(())
        });
        let task = device.spawn(methane_device::Runs::Anywhere, Box::pin(slow));
        has_begun.recv().unwrap();
        device.close();
        assert!(task.is_finished());
    });
}
