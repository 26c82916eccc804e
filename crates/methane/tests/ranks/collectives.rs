//! Collectives that move data.

use methane::{Class, Comm, InPlace, Layout, Partition, Result, Root};

use crate::class_of;
use crate::communicators::evens_and_odds;

/// Rank r's block is r copies of r.
fn staircase(world: &Comm) -> (Vec<usize>, Partition) {
    let all = (0..world.size()).flat_map(|rank| vec![rank; rank]);
    (all.collect(), Partition::from_counts(0..world.size()))
}

#[methane::test(ranks = [1, 4])]
fn equal_blocks_reach_their_places(world: &Comm) -> Result<()> {
    let (rank, size, root) = (world.rank(), world.size(), world.size() - 1);
    let ranks: Vec<_> = (0..size).collect();
    assert_eq!(world.broadcast_value(rank, root)?, root);
    assert_eq!(world.allgather_value(rank)?, ranks);
    let gathered = world.gather_value(rank, root)?;
    assert_eq!(gathered, if rank == root { &ranks[..] } else { &[] });

    let mut own = rank;
    match rank == root {
        true => world.scatter(&gathered, InPlace, root)?,
        false => world.scatter(&[], &mut own, root)?,
    }
    assert_eq!(own, rank);

    let mut row = vec![rank; size];
    world.alltoall(InPlace, &mut row)?;
    assert_eq!(row, ranks);
    Ok(())
}

#[methane::test(ranks = [1, 4])]
fn unequal_blocks_work_out_their_counts(world: &Comm) -> Result<()> {
    let (rank, (all, blocks)) = (world.rank(), staircase(world));
    let own = world.scatter_vec(&all, &blocks, 0)?;
    assert_eq!(own, vec![rank; rank]);
    assert_eq!(world.allgather_vec(&own)?, (all.clone(), blocks.clone()));
    let (gathered, _) = world.gather_vec(&own, 0)?;
    assert_eq!(gathered, if rank == 0 { &all[..] } else { &[] });

    let (mine, sources) = world.alltoall_vec(&all, &blocks)?;
    assert_eq!(mine, vec![rank; rank * world.size()]);
    assert_eq!(sources.counts(), vec![rank; world.size()]);

    let mut copy = gathered;
    world.broadcast_vec(&mut copy, 0)?;
    assert_eq!(copy, all);
    Ok(())
}

#[methane::test(ranks = 3)]
fn layouts_transpose_a_matrix(world: &Comm) -> Result<()> {
    let rank = world.rank();
    let column = Layout::element().vector(2, 1, 3)?;
    let matrix = [0, 1, 2, 3, 4, 5];
    let mut own = [9; 2];
    world.scatter(column.resized(1)?.of(&matrix).times(3), &mut own, 0)?;
    assert_eq!(own, [rank, rank + 3]);

    let columns = [column.at(0)?, column.at(1)?, column.at(2)?];
    let whole = vec![Layout::element().repeat(2)?; 3];
    let mut again = [9; 6];
    world.alltoallw(&own, &mut again, &whole, &columns)?;
    assert_eq!(again, matrix);
    Ok(())
}

#[methane::test(ranks = 3)]
fn the_other_forms_agree_with_the_blocking_one(world: &Comm) -> Result<()> {
    let (rank, (all, _)) = (world.rank(), staircase(world));
    let own = vec![rank; rank];
    let owned = world.iallgatherv(own.clone(), vec![9; 3], &staircase(world).1)?;
    let mut persistent = world.allgatherv_init(own.clone(), vec![9; 3], &staircase(world).1)?;
    let (mut scoped, mut word) = ([9; 3], [rank; 2]);
    world.scope(|scope| {
        scope.iallgatherv(&own, &mut scoped, &staircase(world).1)?;
        scope.ibroadcast(&mut word, 1)?;
        scope.ibarrier()?.wait()
    })?;
    assert_eq!((&scoped[..], word), (&all[..], [1; 2]));
    assert_eq!(owned.wait()?.1, all);
    for _ in 0..2 {
        persistent.buffers()?.1.fill(9);
        persistent.start()?;
        persistent.wait()?;
        assert_eq!(persistent.buffers()?.1, all);
    }
    drop(world.iallgather(vec![rank], vec![9; 3])?);
    world.barrier()
}

#[methane::test(ranks = 5)]
fn collectives_cross_an_intercommunicator(world: &Comm) -> Result<()> {
    let inter = evens_and_odds(world)?;
    let root = match world.rank() {
        1 => Root::Here,
        3 => Root::Null,
        _ => Root::Rank(0),
    };
    let (evens, blocks) = inter.gather_vec(&[world.rank()], root)?;
    assert_eq!(
        evens,
        if world.rank() == 1 {
            &[0, 2, 4][..]
        } else {
            &[]
        }
    );
    let back = inter.scatter_vec(&evens, &blocks, root)?;
    assert_eq!(
        back.first().copied(),
        Some(world.rank()).filter(|rank| rank % 2 == 0)
    );

    let others = inter.allgather_value(world.rank())?;
    assert_eq!(others, [&[1, 3][..], &[0, 2, 4]][world.rank() % 2]);
    Ok(())
}

#[methane::test(ranks = 2)]
fn counts_that_do_not_fit_are_errors(world: &Comm) -> Result<()> {
    let mut room = [0; 3];
    let mut gather = |blocks| class_of(world.allgatherv(&1, &mut room, &blocks));
    assert_eq!(gather(Partition::from_counts([1])), Class::Count);
    assert_eq!(gather(Partition::from_counts([1, 3])), Class::Count);
    assert_eq!(
        gather(Partition::from_counts([usize::MAX, 2])),
        Class::Count
    );
    assert_eq!(gather(Partition::from_ranges([1..3, 0..2])), Class::Arg);
    assert_eq!(class_of(world.allgather(&1, &mut room)), Class::Count);
    assert_eq!(class_of(world.broadcast(&mut room, 2)), Class::Root);

    world.allgatherv(
        &(1 + world.rank() as i32),
        &mut room,
        &Partition::from_ranges([2..3, 0..1]),
    )?;
    assert_eq!(room, [2, 0, 1]);
    Ok(())
}
