//! Blocking collectives on a board, with a thread for each rank and real shared memory.

mod lengths;
mod losses;
mod opening;
mod pacing;
mod pools;
mod results;
mod shortage;

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use methane_datatype::{Buffer, BufferMut, Op};
use methane_device::{Node, WorldId, simulation};
use methane_settings::{COLL_SCAN, Settings};

use super::cases::{Case, Form, Kind};
use crate::coll::*;
use crate::{Comm, Process, Result, World};

/// Longer than a wait stays awake.
const NAP: Duration = Duration::from_millis(20);

/// Runs `program` on the crowded ranks of a world that has had its chance to get a board.
fn run_with(
    ranks: u32,
    settings_of: impl Fn(u32) -> Settings,
    program: impl Fn(Comm) + Clone + Send + 'static,
) {
    let node = Node {
        id: 0,
        crowded_cpus: 2,
    };
    // SAFETY: the tests leak no future, and share no buffer.
    let devices = unsafe {
        simulation::neighbours(WorldId(fastrand::u64(..)), ranks, node, |shm| Box::new(shm))
    };
    let (done, finished) = mpsc::channel();
    for (device, rank) in devices.unwrap().into_iter().zip(0..) {
        let (process, done, program) = (
            Process::new(device, settings_of(rank)),
            done.clone(),
            program.clone(),
        );
        thread::spawn(move || {
            let world = World::open(&process).unwrap().comm;
            drop(process);
            warm_up(&world);
            program(world);
            done.send(())
        });
    }
    drop(done);
    for _ in 0..ranks {
        finished.recv_timeout(Duration::from_secs(120)).unwrap();
    }
}

/// The same, where all ranks go on to the end and have a board.
fn run(ranks: u32, settings: Settings, program: impl Fn(&Comm) + Clone + Send + 'static) {
    run_with(
        ranks,
        |_| settings.clone(),
        move |world| {
            assert!(world.board().is_open());
            program(&world);
            leave(&world);
        },
    );
}

fn warm_up(comm: &Comm) {
    until_open(comm, || comm.perform(Barrier).unwrap());
}

/// A duplicate on which every rank has finished warming up, so that it may be revoked.
fn warm_duplicate(world: &Comm) -> Comm {
    let comm = world.dup().unwrap();
    warm_up(&comm);
    world.perform(Barrier).unwrap();
    comm
}

/// Repeats a collective until there is a board, or for four attempts at one. All ranks stop together.
fn until_open(comm: &Comm, call: impl Fn()) {
    let wanting = (0..1100).take_while(|_| !comm.board().is_open());
    wanting.for_each(|_| call());
}

fn leave(world: &Comm) {
    world.perform(Barrier).unwrap();
    world.device().close();
}

fn check(comm: &Comm, case: Case) -> Result<()> {
    let form = Form::Blocking;
    comm.process().block_on(Case { form, ..case }.check(comm))
}

/// An alltoall of such blocks outgrows a board.
const LONG_BLOCK: usize = board::LONGEST / 2;

fn alltoall(world: &Comm, block: usize) -> Result<()> {
    let blocks = vec![0; block * world.size()];
    let mut rooms = blocks.clone();
    let data = Some(Buffer::from_bytes(&blocks));
    let result = BufferMut::from_bytes(&mut rooms);
    world.perform(Alltoall { data, result })
}

/// Broadcasts from rank 0 bytes that tell the calls apart.
fn bcast(world: &Comm, call: usize, len: usize) -> Result<()> {
    let sent = vec![call as u8; len];
    let mut bytes = if world.rank() == 0 {
        sent.clone()
    } else {
        vec![!call as u8; len]
    };
    let (buffer, root) = (BufferMut::from_bytes(&mut bytes), Root::Rank(0));
    world.perform(Bcast { buffer, root })?;
    assert!(bytes == sent, "call {call}, of {len} bytes");
    Ok(())
}

/// Scans numbers that tell the calls and the ranks apart, and checks the result.
fn scan(world: &Comm, call: u64, count: usize, is_exclusive: bool) -> Result<()> {
    let number = |rank: usize| call << 32 | 1 << rank;
    let (own, mut sums) = (vec![number(world.rank()); count], vec![0_u64; count]);
    let (data, op) = (Some(Buffer::from_slice(&own)), &Op::SUM);
    let result = BufferMut::from_slice(&mut sums);
    match is_exclusive {
        true => world.perform(Exscan { data, result, op })?,
        false => world.perform(Scan { data, result, op })?,
    }
    let below: u64 = (0..world.rank() + usize::from(!is_exclusive))
        .map(number)
        .sum();
    assert!(sums.iter().all(|&sum| sum == below), "call {call}");
    Ok(())
}

fn linear_scans() -> Settings {
    Settings::parse([(COLL_SCAN.name, "linear")]).unwrap()
}
