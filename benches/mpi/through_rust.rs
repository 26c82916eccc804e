//! The latency, rate and allreduce cases of the C benchmarks, through the Rust API. It takes the
//! same arguments, times in the same way and prints the same lines as `measure.c`.

use std::time::Instant;

use methane::reduction::{Max, Sum};
use methane::{AnyBits, Comm, Result};

const LATENCY_SIZES: [usize; 9] = [1, 8, 33, 64, 200, 512, 1000, 3000, 4096];
const RATE_SIZES: [usize; 4] = [1, 8, 33, 200];
const ALLREDUCE_COUNTS: [usize; 4] = [1, 125, 4097, 128 * 1024];
const WINDOW: usize = 64;
const SAMPLES: usize = 5;
const LAST_WARM_BATCH: usize = 512;
const WARM_SECONDS: f64 = 0.2;
const PAGE: usize = 4096;

struct Bench<'a> {
    world: &'a Comm,
    seconds_per_case: f64,
    filter: &'a str,
}

/// One iteration of a case, on what is to be sent and the room for what is received.
trait Step<T>: Fn(&Comm, &[T], &mut [T]) -> Result<()> {}
impl<T, F: Fn(&Comm, &[T], &mut [T]) -> Result<()>> Step<T> for F {}

fn pingpong(world: &Comm, outbox: &[u8], inbox: &mut [u8]) -> Result<()> {
    if world.rank() == 0 {
        world.send(outbox, 1, 0)?;
        world.receive(inbox, 1, 0).map(drop)
    } else {
        world.receive(inbox, 0, 0)?;
        world.send(outbox, 0, 0)
    }
}

fn exchange(world: &Comm, outbox: &[u8], inbox: &mut [u8]) -> Result<()> {
    let peer = 1 - world.rank();
    world.send_receive(outbox, peer, inbox, peer, 0).map(drop)
}

fn move_window(world: &Comm, outbox: &[u8], inbox: &mut [u8]) -> Result<()> {
    let (peer, bytes) = (1 - world.rank(), outbox.len().max(inbox.len()) / WINDOW);
    world.scope(|scope| {
        for room in inbox.chunks_mut(bytes) {
            scope.ireceive(room, peer, 1)?;
        }
        for data in outbox.chunks(bytes) {
            scope.isend(data, peer, 1)?;
        }
        Ok(())
    })
}

/// A burst of messages one way, then an empty reply.
fn window(world: &Comm, outbox: &[u8], inbox: &mut [u8]) -> Result<()> {
    if world.rank() == 0 {
        move_window(world, outbox, &mut [])?;
        world.receive(&mut inbox[..0], 1, 0).map(drop)
    } else {
        move_window(world, &[], inbox)?;
        world.send(&outbox[..0], 0, 0)
    }
}

fn allreduce(world: &Comm, data: &[f64], result: &mut [f64]) -> Result<()> {
    world.allreduce(data, result, Sum)
}

impl Bench<'_> {
    /// The seconds that the slowest rank takes.
    fn batch(&self, step: &mut impl FnMut() -> Result<()>, iterations: usize) -> Result<f64> {
        self.world.allreduce_value(0.0, Max)?;
        let start = Instant::now();
        (0..iterations).try_for_each(|_| step())?;
        self.world
            .allreduce_value(start.elapsed().as_secs_f64(), Max)
    }

    fn warm_up(&self, step: &mut impl FnMut() -> Result<()>) -> Result<()> {
        let (mut seconds, mut batch) = (0.0, 1);
        while batch <= LAST_WARM_BATCH && seconds < WARM_SECONDS {
            seconds += self.batch(step, batch)?;
            batch *= 2;
        }
        Ok(())
    }

    /// The median seconds of one step, in batches that fill their share of the time.
    fn time(&self, mut step: impl FnMut() -> Result<()>) -> Result<f64> {
        let (share, mut iterations) = (self.seconds_per_case / (SAMPLES + 1) as f64, 1);
        self.warm_up(&mut step)?;
        let mut samples = [self.batch(&mut step, iterations)?; SAMPLES];
        while samples[0] < 0.7 * share {
            iterations = 1 + (iterations as f64 * f64::min(share / samples[0], 10.0)) as usize;
            samples[0] = self.batch(&mut step, iterations)?;
        }
        for sample in &mut samples[1..] {
            *sample = self.batch(&mut step, iterations)?;
        }
        samples.sort_by(f64::total_cmp);
        Ok(samples[SAMPLES / 2] / iterations as f64)
    }

    /// Times a case on `len` elements, and checks what rank 1 receives against `expected`.
    fn measure<T: AnyBits + From<u8> + PartialEq>(
        &self,
        (name, operations): (String, usize),
        len: usize,
        step: impl Step<T>,
        expected: fn(usize) -> T,
    ) -> Result<()> {
        if !name.contains(self.filter) {
            return Ok(());
        }
        // As in the collectives' benchmark, since the size decides whether huge pages can be had.
        let (world, room) = (self.world, self.world.size() * len + PAGE);
        let mut memory = [(); 2].map(|()| vec![T::from(0); room]);
        let [outbox, inbox] = memory.each_mut().map(|memory| {
            let start = memory.as_ptr().align_offset(PAGE);
            &mut memory[start..start + len]
        });
        for (at, element) in outbox.iter_mut().enumerate() {
            *element = pattern(at, world.rank()).into();
        }
        let seconds = self.time(|| step(world, outbox, inbox))?;
        let is_right = inbox.iter().copied().eq((0..len).map(expected));
        assert!(
            world.all(is_right || world.rank() == 0)?,
            "{name}: wrong data"
        );
        if world.rank() == 0 {
            println!("{name}\t{}\tus", 1e6 * seconds / operations as f64);
        }
        Ok(())
    }

    fn sweep(
        &self,
        case: (&str, usize),
        sizes: &[usize],
        in_flight: usize,
        step: impl Step<u8>,
    ) -> Result<()> {
        sizes.iter().try_for_each(|bytes| {
            let case = (format!("{} {bytes}", case.0), case.1);
            self.measure(case, bytes * in_flight, &step, |at| pattern(at, 0))
        })
    }

    fn run(&self, suite: &str) -> Result<()> {
        match suite {
            "latency" => {
                self.sweep(("pingpong", 2), &LATENCY_SIZES, 1, pingpong)?;
                self.sweep(("exchange", 1), &LATENCY_SIZES, 1, exchange)
            }
            "rate" => {
                self.sweep(("window", WINDOW), &RATE_SIZES, WINDOW, window)?;
                self.sweep(
                    ("windows both ways", WINDOW),
                    &RATE_SIZES,
                    WINDOW,
                    move_window,
                )
            }
            "allreduce" => ALLREDUCE_COUNTS.into_iter().try_for_each(|count| {
                let case = (format!("allreduce {}", count * size_of::<f64>()), 1);
                let sum = |at| f64::from(pattern(at, 0)) + f64::from(pattern(at, 1));
                self.measure(case, count, allreduce, sum)
            }),
            _ => panic!("there is no suite {suite:?}"),
        }
    }
}

/// A byte that depends on its position and its rank, and is never zero.
fn pattern(position: usize, rank: usize) -> u8 {
    ((position + 97 * rank) % 251 + 1) as u8
}

fn main() -> Result<()> {
    const USAGE: &str = "usage: through_rust SUITE SECONDS [FILTER], on two ranks";
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let seconds = arguments.get(1).and_then(|seconds| seconds.parse().ok());
    methane::run(|world| {
        assert_eq!(world.size(), 2, "{USAGE}");
        let bench = Bench {
            world,
            seconds_per_case: seconds.expect(USAGE),
            filter: arguments.get(2).map_or("", String::as_str),
        };
        bench.run(&arguments[0])
    })
}
