//! Seeded random traffic of every size, mode and layout, with every byte checked.

use fastrand::Rng;
use methane_datatype::{Buffer, BufferMut, Datatype, Predefined};
use methane_device::simulation::{Network, Options};
use methane_device::{Device, Fault, SendOptions};
use methane_transport::Limits;

use crate::{envelope, member, pattern, run, world};

const RANKS: u32 = 3;
const HOLE: u8 = 255;

struct Message {
    from: u32,
    to: u32,
    tag: u32,
    len: usize,
    room: usize,
    synchronous: bool,
    /// Whether the receiver's bytes have holes between them.
    scattered: bool,
}

fn plan(rng: &mut Rng) -> Vec<Message> {
    let message = |_| {
        let scale = [1, 300, 3000, 30_000][rng.usize(..4)];
        let len = rng.usize(..scale);
        Message {
            from: rng.u32(..RANKS),
            to: rng.u32(..RANKS),
            tag: rng.u32(..3),
            len,
            room: [0, len / 2, len, len, len + 9][rng.usize(..5)],
            synchronous: rng.u8(..4) == 0,
            scattered: rng.u8(..4) == 0,
        }
    };
    (0..40).map(message).collect()
}

/// Starts this rank's sends and receives, with polls in between so that some messages come early.
async fn play(device: &Device, plan: &[Message], mut rng: Rng) {
    let me = device.me().index;
    let byte = Datatype::of(Predefined::Byte);
    let spaced = Datatype::resized(byte, 0, 2).unwrap();
    let sent: Vec<_> = plan
        .iter()
        .enumerate()
        .map(|(n, m)| pattern(n, m.len))
        .collect();
    let mut rooms: Vec<_> = plan.iter().map(|m| vec![HOLE; 2 * m.room]).collect();

    let (mut sends, mut receives) = (Vec::new(), Vec::new());
    for ((message, data), room) in plan.iter().zip(&sent).zip(&mut rooms) {
        let envelope = envelope(message.from, message.tag);
        if message.from == me {
            let options = SendOptions {
                synchronous: message.synchronous,
                mark: message.tag as u8,
                cookie: 0,
            };
            sends.push(device.send(
                member(device, message.to),
                envelope,
                Buffer::from_bytes(data),
                options,
            ));
        }
        (0..rng.u8(..3)).for_each(|_| _ = device.progress());
        if message.to == me {
            let datatype = if message.scattered { &spaced } else { byte };
            // SAFETY: the vector has two bytes for each element, and outlives the receive.
            let room = unsafe { BufferMut::new(room.as_mut_ptr(), message.room, datatype) };
            receives.push((message, device.receive(None, envelope.into(), room, 0)));
        }
    }
    for send in sends {
        assert_eq!(send.await.fault, None);
    }
    for (
        &Message {
            from,
            tag,
            len,
            room,
            ..
        },
        receive,
    ) in receives
    {
        let done = receive.await;
        assert_eq!((done.source, done.tag, done.mark), (from, tag, tag as u8));
        assert_eq!(done.len, len.min(room));
        let truncated = (len > room).then_some(Fault::Truncated { sent: len, room });
        assert_eq!(done.fault.map(|fault| *fault), truncated);
    }

    for ((message, data), room) in plan
        .iter()
        .zip(&sent)
        .zip(&rooms)
        .filter(|((m, _), _)| m.to == me)
    {
        let mut expected = vec![HOLE; room.len()];
        let places = expected
            .iter_mut()
            .step_by(1 + usize::from(message.scattered));
        places
            .zip(data)
            .take(message.room)
            .for_each(|(place, byte)| *place = *byte);
        assert!(*room == expected, "wrong bytes from rank {}", message.from);
    }
}

#[test]
fn every_message_arrives_whole_and_in_order() {
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let options = Options {
            limits: Limits {
                frame: 1024,
                fragment: 256,
                eager: 2048,
            },
            capacity: rng.usize(1..8),
            direct: rng.bool(),
            ..Options::default()
        };
        let network = Network::new(seed, options);
        let plan = plan(&mut rng);
        let devices = world(&network, 1, RANKS as usize);
        run(&network, &devices, async |device| {
            play(device, &plan, rng.clone()).await
        });
    }
}
