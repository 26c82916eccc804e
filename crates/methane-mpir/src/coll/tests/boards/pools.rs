//! Reductions that go pool by pool. The even ranks make one pool, and the odd ranks the other.

use methane_datatype::{Datatype, Predefined};
use methane_settings::COLL_REDUCE_SCATTER;

use super::*;
use crate::Class;

/// Too few for a rank to wait for its turn, and enough.
const SHORT: usize = 300;
const LONG: usize = 10_000;

/// Numbers whose sum depends on their order.
fn number(rank: usize, call: usize) -> f64 {
    let mut random = fastrand::Rng::with_seed((call << 8 | rank) as u64);
    (random.f64() - 0.5) * 10_f64.powi(random.i32(-4..4))
}

/// Sums them, and checks that each pool has gone round from just after the root, or after rank 0.
fn sum(world: &Comm, call: usize, count: usize, root: Option<usize>) -> Result<()> {
    let (own, mut sums) = (vec![number(world.rank(), call); count], vec![0.0; count]);
    let (data, op) = (Some(Buffer::from_slice(&own)), &Op::SUM);
    let result = BufferMut::from_slice(&mut sums);
    match root.map(Root::Rank) {
        Some(root) => world.perform(Reduce {
            data,
            result,
            op,
            root,
        })?,
        None => world.perform(Allreduce { data, result, op })?,
    }
    let order = (1..=world.size()).map(|turn| (root.unwrap_or(0) + turn) % world.size());
    let total_of = |pool| -> f64 {
        let ranks = order.clone().filter(|rank| rank % 2 == pool);
        ranks.map(|rank| number(rank, call)).sum()
    };
    if root.is_none_or(|root| root == world.rank()) {
        let expected = total_of(0) + total_of(1);
        assert!(sums.iter().all(|&sum| sum == expected), "call {call}");
    }
    Ok(())
}

#[test]
fn the_order_of_a_sum_is_fixed_however_the_ranks_come() {
    run(9, Settings::default(), |world| {
        let mut random = fastrand::Rng::with_seed(world.rank() as u64);
        for call in 0..2000 {
            (0..random.u32(..3)).for_each(|_| thread::yield_now());
            let count = if call % 50 < 2 { 2 * LONG } else { SHORT };
            sum(world, call, count, (call % 2 == 0).then_some(call % 9)).unwrap();
        }
    });
}

#[test]
fn a_vector_that_outgrows_the_board_goes_in_pieces() {
    run(4, Settings::default(), |world| {
        let pairs = board::LONGEST / 16 + 1;
        for (kind, pairs) in [(Kind::Reduce, pairs), (Kind::ReduceScatter, pairs / 3)] {
            for (form, in_place) in [
                (Form::Blocking, false),
                (Form::Blocking, true),
                (Form::Nonblocking, true),
            ] {
                let case = Case {
                    root: 1,
                    form,
                    in_place,
                    ..Case::plain(kind, pairs)
                };
                world.process().block_on(case.check(world)).unwrap();
            }
        }
    });
}

#[test]
fn elements_of_any_size_are_reduced() {
    run(4, Settings::default(), |world| {
        let most = board::LONGEST / 8;
        for (count, numbers) in [(1, 2 * most), (3, most * 5 / 8), (2 * most / 1001, 1001)] {
            let element = Datatype::contiguous(numbers, Datatype::of(Predefined::Uint64)).unwrap();
            let own = vec![1_u64 << world.rank(); count * numbers];
            let mut sums = vec![0_u64; own.len()];
            // SAFETY: each vector holds that many elements.
            let (data, result) = unsafe {
                (
                    Some(Buffer::new(own.as_ptr().cast(), count, &element)),
                    BufferMut::new(sums.as_mut_ptr().cast(), count, &element),
                )
            };
            let op = &Op::SUM;
            world.perform(Allreduce { data, result, op }).unwrap();
            assert!(sums.iter().all(|&sum| sum == 0b1111));
        }
    });
}

#[test]
fn a_pooled_reduction_can_be_the_first_step_of_another_collective() {
    let settings = Settings::parse([(COLL_REDUCE_SCATTER.name, "star")]).unwrap();
    run(5, settings, |world| {
        check(world, Case::plain(Kind::ReduceScatterBlock, SHORT)).unwrap();
    });
}

#[test]
fn a_wrong_length_fails_wherever_a_total_is_read_and_the_next_call_is_right() {
    run(5, Settings::default(), |world| {
        for (odd, count) in (0..5).flat_map(|odd| [(odd, SHORT), (odd, LONG)]) {
            let own = count + usize::from(world.rank() == odd);
            sum(world, 0, own, None).unwrap_err();
            assert_eq!(sum(world, 1, own, Some(2)).is_err(), world.rank() == 2);
            sum(world, 2, count, None).unwrap();
        }
    });
}

#[test]
fn a_death_fails_wherever_a_total_is_read() {
    for dead in 0..4 {
        let program = move |world: Comm| {
            if world.rank() == dead {
                return;
            }
            for count in [SHORT, LONG] {
                let class = |root| sum(&world, 0, count, root).err().map(|it| it.class());
                let root = (dead + 1) % 4;
                assert_eq!(class(None), Some(Class::ProcFailed));
                assert_eq!(
                    class(Some(root)),
                    (world.rank() == root).then_some(Class::ProcFailed)
                );
            }
            world.perform(Barrier).unwrap_err();
            world.device().close();
        };
        run_with(4, |_| Settings::default(), program);
    }
}

#[test]
fn a_revocation_ends_the_wait_for_a_turn() {
    run(5, Settings::default(), |world| {
        let comm = warm_duplicate(world);
        if world.rank() == 2 {
            thread::sleep(NAP);
            comm.revoke();
        }
        assert_eq!(
            sum(&comm, 0, LONG, None).unwrap_err().class(),
            Class::Revoked
        );
    });
}
