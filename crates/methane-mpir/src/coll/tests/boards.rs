//! Blocking collectives on a board, with a thread for each rank and real shared memory.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use methane_datatype::{Buffer, BufferMut, Op};
use methane_device::{Node, WorldId, simulation};
use methane_settings::{COLL_SCAN, EAGER, Settings};

use super::cases::{Case, Form, Kind};
use super::results::{GOVERNED, algorithms, cases};
use crate::coll::*;
use crate::{Class, Comm, Process, Request, Result, World};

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
        crowded: true,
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
    (0..=128).for_each(|_| comm.perform(Barrier).unwrap());
}

fn leave(world: &Comm) {
    world.perform(Barrier).unwrap();
    world.device().close();
}

fn check(comm: &Comm, case: Case) -> Result<()> {
    let form = Form::Blocking;
    comm.process().block_on(Case { form, ..case }.check(comm))
}

fn kinds() -> Vec<Kind> {
    Vec::from_iter(GOVERNED.iter().flat_map(|(_, kinds)| kinds.iter().copied()))
}

#[test]
fn every_algorithm_gives_what_the_reference_does() {
    let most = GOVERNED
        .iter()
        .map(|(setting, _)| algorithms(setting).len())
        .max();
    for (turn, ranks) in (0..most.unwrap()).flat_map(|turn| [(turn, 3), (turn, 6)]) {
        let forced = GOVERNED
            .iter()
            .filter_map(|(setting, _)| Some((setting.name, *algorithms(setting).get(turn)?)));
        run(ranks, Settings::parse(forced).unwrap(), move |world| {
            for case in cases(&kinds(), world.size(), turn as u64) {
                check(world, case).unwrap();
            }
        });
    }
}

#[test]
fn so_do_the_choices_for_many_ranks_and_for_long_messages() {
    for (ranks, pairs) in [(18, 1), (18, 70), (3, 1100), (3, 17_001)] {
        run(ranks, Settings::default(), move |world| {
            for (turn, kind) in kinds().into_iter().enumerate() {
                let (root, in_place, layouts) = (turn % 3, turn % 2 == 1, turn % 3);
                check(
                    world,
                    Case {
                        root,
                        in_place,
                        layouts,
                        ..Case::plain(kind, pairs)
                    },
                )
                .unwrap();
            }
        });
    }
}

#[test]
fn an_alltoall_that_outgrows_the_board_goes_in_pieces() {
    run(3, Settings::default(), |world| {
        for layouts in 0..3 {
            let case = Case::plain(Kind::Alltoall, 180_001);
            check(world, Case { layouts, ..case }).unwrap();
        }
        let is_odd = world.rank() == 1;
        let expected = if is_odd {
            Class::Other
        } else {
            Class::Truncate
        };
        assert_eq!(
            long_alltoall(world, usize::from(is_odd))
                .unwrap_err()
                .class(),
            expected
        );
        long_alltoall(world, 0).unwrap();
    });
}

/// An alltoall that outgrows a board, with `more` bytes in each block.
fn long_alltoall(world: &Comm, more: usize) -> Result<()> {
    let blocks = vec![0; (1_500_000 + more) * world.size()];
    let mut rooms = blocks.clone();
    let (data, result) = (
        Some(Buffer::from_bytes(&blocks)),
        BufferMut::from_bytes(&mut rooms),
    );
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

#[test]
fn a_root_that_runs_ahead_overwrites_nothing_and_sleepers_are_woken() {
    run(3, Settings::default(), |world| {
        let too_long = board::LONGEST + 1;
        for (calls, len) in [
            (600, 8),
            (300, 1000),
            (12, 600_000),
            (4, 1 << 20),
            (2, too_long),
        ] {
            for late in 0..3 {
                thread::sleep(NAP * u32::from(world.rank() == late));
                (0..calls).for_each(|call| bcast(world, call, len).unwrap());
            }
        }
    });
}

#[test]
fn floating_point_results_have_the_same_bits_with_a_board_and_without() {
    fn twice<C: Call<Kept: Call>>(world: &Comm, call: C, result: BufferMut<'_>) {
        world.perform(call).unwrap();
        let blocking = result.as_buffer().to_vec();
        // SAFETY: the request is waited for at once.
        let request = unsafe { world.start(call) }.unwrap();
        request.wait(world.device()).result.unwrap();
        assert!(blocking == result.as_buffer().to_vec());
    }
    for (ranks, share) in [(3, 2), (7, 2), (18, 2), (5, 7000)] {
        run(ranks, Settings::default(), move |world| {
            let mut random = fastrand::Rng::with_seed(world.rank() as u64);
            let number = |_| (random.f64() - 0.5) * 10_f64.powi(random.i32(-9..9));
            let vector = Vec::from_iter((0..share * world.size()).map(number));
            let mut room = vec![0.0; vector.len()];
            let (data, result) = (
                Some(Buffer::from_slice(&vector)),
                BufferMut::from_slice(&mut room),
            );
            let (op, root) = (&Op::SUM, Root::Rank(1));
            twice(world, Allreduce { data, result, op }, result);
            twice(
                world,
                Reduce {
                    data,
                    result,
                    op,
                    root,
                },
                result,
            );
            twice(world, Scan { data, result, op }, result);
            twice(world, Exscan { data, result, op }, result);
            let result = result.slice(0, share);
            twice(world, ReduceScatterBlock { data, result, op }, result);
        });
    }
}

#[test]
fn a_wrong_length_is_an_error_wherever_it_spoils_the_result() {
    run(6, Settings::default(), |world| {
        let class = |result: Result<()>| result.err().map(|error| error.class());
        let mut bytes = [0_u8; 2000];
        let room = BufferMut::from_slice(&mut bytes);
        let (len, expected) = match world.rank() {
            1 => (7, Some(Class::Truncate)),
            2 => (9, Some(Class::Other)),
            _ => (8, None),
        };
        let (buffer, root) = (room.slice(0, len), Root::Rank(0));
        assert_eq!(class(world.perform(Bcast { buffer, root })), expected);

        let result = room.slice(0, 1999 + usize::from(world.rank() == 4));
        let (data, op) = (None, &Op::SUM);
        assert_eq!(
            class(world.perform(Allreduce { data, result, op })),
            Some(Class::Truncate)
        );

        let result = room.slice(0, 7 + usize::from(world.rank() == 4));
        let expected = if world.rank() == 4 {
            Class::Other
        } else {
            Class::Truncate
        };
        assert_eq!(
            class(world.perform(Allreduce { data, result, op })),
            Some(expected)
        );
    });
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

#[test]
fn a_scan_is_right_whichever_lower_ranks_have_finished() {
    run(6, linear_scans(), |world| {
        for (late, count) in [(0, 1), (2, 3), (5, 700), (3, 2)] {
            thread::sleep(NAP * u32::from(world.rank() == late));
            (0..300).for_each(|call| scan(world, call, count, call % 3 == 0).unwrap());
        }
    });
}

#[test]
fn a_wrong_length_spoils_a_scan_from_that_rank_up() {
    run(6, linear_scans(), |world| {
        for late in 0..6 {
            thread::sleep(NAP * u32::from(world.rank() == late));
            let result = scan(world, 0, 8 + usize::from(world.rank() == 2), false);
            assert_eq!(result.is_err(), world.rank() >= 2);
            world.perform(Barrier).unwrap();
        }
    });
}

/// With no launcher, only ranks that have exchanged messages notice a death. Four all have.
#[test]
fn a_death_spoils_a_scan_only_above_it() {
    run_with(
        4,
        |_| linear_scans(),
        |world| {
            if world.rank() == 1 {
                return;
            }
            for call in 0..300 {
                let class = scan(&world, call, 5, call % 2 == 0)
                    .err()
                    .map(|it| it.class());
                assert_eq!(class, (world.rank() > 1).then_some(Class::ProcFailed));
            }
            world.perform(Barrier).unwrap_err();
            world.device().close();
        },
    );
}

#[test]
fn a_wrong_block_leaves_the_others_whole() {
    run(5, Settings::default(), |world| {
        let own = vec![world.rank() as u8; 40 + usize::from(world.rank() == 1)];
        let (mut all, data) = ([9_u8; 200], Some(Buffer::from_bytes(&own)));
        let (result, root) = (BufferMut::from_bytes(&mut all), Root::Rank(3));
        let outcome = world.perform(Gather { data, result, root });
        if world.rank() == 3 {
            assert_eq!(outcome.unwrap_err().class(), Class::Truncate);
            let is_whole = |&rank: &usize| all[40 * rank..][..40] == [rank as u8; 40];
            assert!([0, 2, 3, 4].iter().all(is_whole));
        }
    });
}

#[test]
fn roots_that_take_turns_get_and_give_the_right_data() {
    run(5, Settings::default(), |world| {
        for (kind, pairs) in [(Kind::Bcast, 1), (Kind::Gather, 9), (Kind::Scatterv, 40)] {
            for root in (0..5).rev().cycle().take(300) {
                check(
                    world,
                    Case {
                        root,
                        ..Case::plain(kind, pairs)
                    },
                )
                .unwrap();
            }
        }
    });
}

#[test]
fn a_late_short_block_does_not_hold_up_a_long_one_while_the_root_is_away() {
    let long_is_sent = Arc::new(std::sync::Barrier::new(3));
    run(3, Settings::default(), move |world| {
        let mut blocks = [0, 8, 1 << 20].map(|len| vec![0; len]);
        let own = vec![1; blocks[world.rank()].len()];
        let rooms = blocks.each_mut().map(|block| BufferMut::from_bytes(block));
        let (data, result, root) = (Some(Buffer::from_bytes(&own)), &rooms[..], Root::Rank(0));
        // SAFETY: the request is waited for below.
        let start = || unsafe { world.start(Gatherv { data, result, root }) }.unwrap();
        let finish = |request: Request| request.wait(world.device()).result.unwrap();
        if world.rank() == 2 {
            finish(start());
            long_is_sent.wait();
        } else {
            let early = (world.rank() == 0).then(start);
            long_is_sent.wait();
            finish(early.unwrap_or_else(start));
        }
        assert!(
            blocks
                .concat()
                .iter()
                .all(|&byte| byte == u8::from(world.rank() == 0))
        );
    });
}

#[test]
fn a_death_strands_nobody() {
    run_with(
        4,
        |_| Settings::default(),
        |world| {
            if world.rank() == 3 {
                return;
            }
            let error = check(&world, Case::plain(Kind::Allreduce, 1)).unwrap_err();
            assert_eq!(error.class(), Class::ProcFailed);
            assert_eq!(
                long_alltoall(&world, 0).unwrap_err().class(),
                Class::ProcFailed
            );
            // The root goes round its notes twice, and the dead rank reads none of them.
            (0..600).for_each(|call| bcast(&world, call, 100).unwrap());
            world.device().close();
        },
    );
}

#[test]
fn a_revocation_ends_the_waits_for_notes() {
    run(3, Settings::default(), |world| {
        let comm = world.dup().unwrap();
        warm_up(&comm);
        world.perform(Barrier).unwrap();
        if world.rank() == 0 {
            thread::sleep(NAP);
            comm.revoke();
        }
        assert_eq!(comm.perform(Barrier).unwrap_err().class(), Class::Revoked);
    });
}

#[test]
fn calls_that_wait_for_one_rank_get_a_board_too() {
    run(4, Settings::default(), |world| {
        for kind in [Kind::Bcast, Kind::Scatter, Kind::Scan, Kind::Exscan] {
            let (comm, case) = (
                world.dup().unwrap(),
                Case {
                    root: 2,
                    ..Case::plain(kind, 1)
                },
            );
            (0..140).for_each(|_| check(&comm, case).unwrap());
            // Once the last rank has mapped it, the next call that any rank begins has it.
            world.perform(Barrier).unwrap();
            check(&comm, case).unwrap();
            assert!(comm.board().is_open(), "{kind:?}");
            (0..20).for_each(|_| check(&comm, case).unwrap());
        }
    });
}

#[test]
fn a_root_does_not_wait_for_the_others_while_a_board_is_made() {
    let root_is_done = Arc::new(std::sync::Barrier::new(3));
    run(3, Settings::default(), move |world| {
        let comm = world.dup().unwrap();
        (0..120).for_each(|call| bcast(&comm, call, 8).unwrap());
        for is_root in [true, false] {
            if is_root == (world.rank() == 0) {
                (120..140).for_each(|call| bcast(&comm, call, 8).unwrap());
            }
            root_is_done.wait();
        }
        bcast(&comm, 140, 8).unwrap();
        assert!(comm.board().is_open());
    });
}

#[test]
fn no_rank_has_a_board_unless_all_can() {
    let settings_of =
        |rank| Settings::parse([(EAGER.name, if rank == 1 { "off" } else { "on" })]).unwrap();
    run_with(3, settings_of, |world| {
        assert!(!world.board().is_open());
        check(&world, Case::plain(Kind::Allreduce, 1)).unwrap();
        leave(&world);
    });
}

#[test]
fn a_process_has_only_so_many_boards_at_once() {
    run(3, Settings::default(), |world| {
        let mut comms = Vec::from_iter((0..8).map(|_| world.dup().unwrap()));
        comms.iter().for_each(warm_up);
        assert_eq!(
            comms.iter().position(|comm| !comm.board().is_open()),
            Some(7)
        );
        comms.swap_remove(0);
        warm_up(&comms[0]);
        assert!(comms[0].board().is_open());
    });
}
