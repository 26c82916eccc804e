//! Seeded streams, sound and damaged, that reach an inbox in pieces of any length.

use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use fastrand::Rng;
use methane_transport::{Header, Payload};

use super::*;
use crate::record::{LONGEST_FRAME, append_frame};

type Frames = Vec<(Header, Vec<u8>)>;

/// Keeps the frames that come, and offers room of random lengths for some of their parts.
struct Heard {
    frames: Frames,
    room: Vec<MaybeUninit<u8>>,
    rng: Rng,
}

impl Parts for Heard {
    fn part(&mut self, _: Endpoint, frame: Partial, bytes: &[u8]) {
        if frame.offset == 0 {
            self.frames.push((frame.header, Vec::new()));
        }
        let (header, payload) = self.frames.last_mut().unwrap();
        assert_eq!((*header, payload.len()), (frame.header, frame.offset));
        assert!((1..=frame.len - frame.offset).contains(&bytes.len()));
        payload.extend(bytes);
    }

    fn room(&mut self, _: Endpoint, _: Partial) -> Option<&mut [MaybeUninit<u8>]> {
        let len = self.rng.usize(1..=self.room.len());
        self.rng.bool().then(|| &mut self.room[..len])
    }

    fn placed(&mut self, from: Endpoint, frame: Partial, count: usize) {
        // SAFETY: all of the room was written when it was made.
        let bytes = unsafe { std::slice::from_raw_parts(self.room.as_ptr().cast(), count) };
        self.part(from, frame, &Vec::from(bytes));
    }
}

fn random_stream(rng: &mut Rng) -> (Frames, Vec<u8>) {
    let (mut frames, mut stream) = (Vec::new(), Vec::new());
    for _ in 0..8 {
        let edge = [0, LOOK_AHEAD, LONG_FRAME, BUFFER - PREFIX, LONGEST_FRAME][rng.usize(..5)];
        let len = match rng.bool() {
            true => (edge + rng.usize(..3)).saturating_sub(1).min(LONGEST_FRAME),
            false => rng.usize(..=LONGEST_FRAME) >> rng.u32(..16),
        };
        let mut payload = Vec::from_iter((0..251).map(|_| rng.u8(..))).repeat(len / 251 + 1);
        payload.truncate(len);
        let header = Header([(); 3].map(|()| rng.u64(..)));
        append_frame(&mut stream, header, Payload::Ready(&payload));
        frames.push((header, payload));
    }
    (frames, stream)
}

/// The frames in a stream, up to its end or the first thing that is no record.
fn hear(mut stream: &[u8], in_parts: bool, rng: &mut Rng) -> Frames {
    let (mut writer, reader) = UnixStream::pair().unwrap();
    reader.set_nonblocking(true).unwrap();
    let reader = Socket::from(OwnedFd::from(reader));
    let (mut inbox, mut spare, from) = (Inbox::default(), Vec::new(), Endpoint(0));
    let mut heard = Heard {
        frames: Vec::new(),
        room: vec![MaybeUninit::new(0); 100_000],
        rng: rng.fork(),
    };
    while !stream.is_empty() {
        let len = stream.len().min(1 + (rng.usize(..60_000) >> rng.u32(..16)));
        writer.write_all(stream.split_off(..len).unwrap()).unwrap();
        loop {
            let sink = in_parts.then_some(&mut heard as &mut dyn Parts);
            if !inbox.read(&reader, &mut spare, from, sink).unwrap() {
                break;
            }
            while let Some(arrival) = inbox.take(in_parts) {
                match arrival {
                    Arrival::Record(Record::Frame(header, _), payload) => {
                        heard.frames.push((header, payload.into()));
                    }
                    Arrival::Part(frame, bytes) => heard.part(from, frame, bytes),
                    Arrival::Record(..) | Arrival::Fetched(_) => {}
                    Arrival::Nonsense => return heard.frames,
                }
            }
            assert!(inbox.buffer.len() <= PREFIX + LONGEST_FRAME);
            inbox.recycle(&mut spare);
        }
    }
    heard.frames
}

#[test]
fn frames_arrive_intact_however_the_stream_is_cut() {
    for seed in 0..100 {
        let mut rng = Rng::with_seed(seed);
        let (frames, stream) = random_stream(&mut rng);
        assert!(
            hear(&stream, seed % 4 > 0, &mut rng) == frames,
            "seed {seed}"
        );
    }
}

#[test]
fn a_damaged_prefix_spares_earlier_frames_and_costs_bounded_memory() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let (frames, mut stream) = random_stream(&mut rng);
        let sound = &frames[..rng.usize(..frames.len())];
        let prefix: usize = sound.iter().map(|(_, it)| PREFIX + it.len()).sum();
        stream[prefix + rng.usize(..5)] ^= 1 << rng.u32(..8);
        let heard = hear(&stream, rng.bool(), &mut rng);
        assert!(heard.starts_with(sound), "seed {seed}");
    }
}
