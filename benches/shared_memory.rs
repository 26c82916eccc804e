//! What the shared-memory transport itself costs a frame. Both ends are on one thread, so no cache
//! line moves between cores and the time is all instructions.

use std::hint::black_box;

use criterion::Criterion;
use methane_shm::{Options, SharedMemory};
use methane_transport::{
    Endpoint, Error, Flow, Header, ProcessId, Sent, Sink, Token, Transport, WorldId,
};

#[derive(Default)]
struct Counter {
    frames: u64,
}

impl Sink for Counter {
    fn connected(&mut self, _: Endpoint, _: ProcessId) {}

    fn frame(&mut self, _: Endpoint, _: &Header, payload: &[u8]) -> Flow {
        black_box(payload);
        self.frames += 1;
        Flow::Continue
    }

    fn transferred(&mut self, _: Token, _: Result<(), Error>) {}

    fn lost(&mut self, _: Endpoint, cause: Error) {
        panic!("the other end was lost: {cause}");
    }
}

fn main() -> Result<(), Error> {
    let process = |index| ProcessId {
        world: WorldId(std::process::id().into()),
        index,
    };
    let mut sender = SharedMemory::open(process(0), Options::default())?;
    let mut receiver = SharedMemory::open(process(1), Options::default())?;
    let endpoint = sender.connect(process(1), &receiver.address())?;
    let mut counter = Counter::default();

    let mut criterion = Criterion::default().configure_from_args();
    for bytes in [8, 200, 3000] {
        let payload = vec![1; bytes];
        criterion.bench_function(&format!("send and receive {bytes} bytes"), |b| {
            b.iter(|| {
                let before = counter.frames;
                while sender.try_send(endpoint, &Header::default(), &payload) == Sent::Busy {
                    sender.poll(&mut counter);
                    receiver.poll(&mut counter);
                }
                while counter.frames == before {
                    receiver.poll(&mut counter);
                }
            })
        });
    }
    criterion.bench_function("idle poll", |b| b.iter(|| receiver.poll(&mut counter)));
    criterion.final_summary();
    Ok(())
}
