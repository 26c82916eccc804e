//! A board changes no result.

use methane_hw::CpuSet;

use super::*;
use crate::coll::tests::results::{GOVERNED, algorithms, cases};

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

/// Each writer's first trial streams a note, whichever way is quicker.
#[test]
fn blocks_that_are_streamed_to_other_cpus_arrive_among_those_that_are_not() {
    use Kind::{Allgather, Alltoall, Alltoallv, Bcast, Gather, Scatter, Scatterv};
    for kind in [
        Allgather, Alltoall, Alltoallv, Bcast, Gather, Scatter, Scatterv,
    ] {
        run(5, Settings::default(), move |world| {
            let cpus = Vec::from_iter(CpuSet::binding().iter());
            let own = CpuSet::from_iter([cpus[world.rank() % cpus.len().min(2)]]);
            rustix::thread::sched_setaffinity(None, &own.to_mask()).unwrap();
            let case = Case::plain(kind, 1001);
            (0..8).for_each(|_| check(world, Case { root: 2, ..case }).unwrap());
        });
    }
}

#[test]
fn an_alltoall_in_place_is_right_from_a_copy_and_in_rounds() {
    run(4, Settings::default(), |world| {
        for (pairs, layouts) in [1, 700, 9000].into_iter().flat_map(|it| [(it, 0), (it, 1)]) {
            let case = Case::plain(Kind::Alltoall, pairs);
            check(
                world,
                Case {
                    layouts,
                    in_place: true,
                    ..case
                },
            )
            .unwrap();
        }
    });
}

#[test]
fn an_alltoall_that_outgrows_the_board_goes_in_pieces() {
    run(3, Settings::default(), |world| {
        for layouts in 0..3 {
            let case = Case::plain(Kind::Alltoall, 180_001);
            check(world, Case { layouts, ..case }).unwrap();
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
    for (ranks, share) in [(3, 2), (7, 2), (18, 2), (9, 40), (5, 7000)] {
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
fn a_scan_is_right_whichever_lower_ranks_have_finished() {
    run(6, linear_scans(), |world| {
        for (late, count) in [(0, 1), (2, 3), (5, 700), (3, 2), (4, 30)] {
            thread::sleep(NAP * u32::from(world.rank() == late));
            (0..1200).for_each(|call| scan(world, call, count, call % 3 == 0).unwrap());
        }
    });
}

#[test]
fn a_scan_is_right_whether_or_not_a_rank_finds_the_sum_ready() {
    run(6, Settings::default(), |world| {
        let mut random = fastrand::Rng::with_seed(world.rank() as u64);
        for call in 0..600 {
            (0..random.u32(..3)).for_each(|_| thread::yield_now());
            scan(world, call, [1, 5, 300][call as usize % 3], call % 2 == 0).unwrap();
            world.perform(Barrier).unwrap();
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
