//! Ranks that disagree on a length.

use super::*;
use crate::Class;

#[test]
fn a_long_alltoall_with_a_wrong_length_fails_everywhere_and_the_next_is_right() {
    run(4, Settings::default(), |world| {
        // As many rounds, twice as many of the same length, none, and the length of a length.
        for odd in [LONG_BLOCK + 1, 2 * LONG_BLOCK, 1000, size_of::<usize>()] {
            let own = if world.rank() == 1 { odd } else { LONG_BLOCK };
            let expected = match own < odd.max(LONG_BLOCK) {
                true => Class::Truncate,
                false => Class::Other,
            };
            assert_eq!(alltoall(world, own).unwrap_err().class(), expected, "{odd}");
            alltoall(world, LONG_BLOCK).unwrap();
        }
    });
}

#[test]
fn lengths_that_take_different_rounds_are_an_error_and_the_next_call_is_right() {
    const KIB: usize = 1 << 10;
    // Each has the bytes of one round, and of several.
    let calls = [
        (Kind::Scan, 256 * KIB, 512 * KIB),
        (Kind::Exscan, 8, 768 * KIB),
        (Kind::Reduce, 4 * KIB, board::LONGEST + KIB),
        (Kind::Allreduce, 4 * KIB, board::LONGEST + KIB),
        (Kind::ReduceScatterBlock, KIB, 256 * KIB),
    ];
    run(3, Settings::default(), move |world| {
        for ((kind, one, several), odd) in calls.iter().flat_map(|&it| [0, 1, 2].map(|n| (it, n))) {
            for (own, others) in [(one, several), (several, one), (several, 2 * several)] {
                let len = if world.rank() == odd { own } else { others };
                let result = reduce_bytes(world, kind, len, &Op::SUM);
                assert!(result.is_err() || len == one, "{kind:?}");
                check(world, Case::plain(Kind::Allgather, 1)).unwrap();
            }
        }
    });
}

/// A reduction whose result has `len` bytes.
fn reduce_bytes(world: &Comm, kind: Kind, len: usize, op: &Op) -> Result<()> {
    let blocks = if kind == Kind::ReduceScatterBlock {
        world.size()
    } else {
        1
    };
    let (own, mut sums) = (vec![1_u8; len * blocks], vec![0_u8; len]);
    let (data, result) = (
        Some(Buffer::from_slice(&own)),
        BufferMut::from_slice(&mut sums),
    );
    let root = Root::Rank(0);
    match kind {
        Kind::Scan => world.perform(Scan { data, result, op }),
        Kind::Exscan => world.perform(Exscan { data, result, op }),
        Kind::Reduce => world.perform(Reduce {
            data,
            result,
            op,
            root,
        }),
        Kind::Allreduce => world.perform(Allreduce { data, result, op }),
        _ => world.perform(ReduceScatterBlock { data, result, op }),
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
