//! Groups, sessions and the constructors of communicators.

use methane::{Class, Comm, Info, Likeness, ProcessSet, RankRange, Result, Session, SplitType};

use crate::class_of;

/// The intercommunicator between the even ranks and the odd ones.
pub fn evens_and_odds(world: &Comm) -> Result<Comm> {
    let parity = world.rank() % 2;
    let half = world.split(parity as u32, 0)?.unwrap();
    half.create_inter(0, world, 1 - parity, 0)
}

/// The world ranks of a communicator's peers.
fn members(comm: Option<Comm>, world: &Comm) -> Result<Vec<usize>> {
    comm.map_or(Ok(vec![]), |comm| comm.allgather_value(world.rank()))
}

#[methane::test(ranks = 4)]
fn groups_are_ordered_sets(world: &Comm) -> Result<()> {
    let all = world.group();
    let (first, last, stride) = (3, 0, -2);
    let odds = all.include_ranges(&[RankRange {
        first,
        last,
        stride,
    }])?;
    let evens = all.exclude_ranges(&[RankRange {
        first,
        last,
        stride,
    }])?;
    assert_eq!(odds.rank(), [None, Some(1), None, Some(0)][world.rank()]);
    assert_eq!(odds.translate(0, &all)?, Some(3));
    assert_eq!(odds.union(&evens).compare(&all), Likeness::Similar);
    assert_eq!(
        all.difference(&odds).compare(&all.exclude(&[1, 3])?),
        Likeness::Identical
    );
    assert_eq!(odds.intersection(&evens).size(), 0);
    assert_eq!(class_of(all.include(&[4])), Class::Rank);
    Ok(())
}

#[methane::test(ranks = 4)]
fn constructors_choose_and_order_members(world: &Comm) -> Result<()> {
    let rank = world.rank();
    assert_eq!(world.dup()?.compare(world), Likeness::Congruent);
    let chosen = world.group().include(&[3, 1])?;
    let expected = if rank % 2 == 1 { vec![3, 1] } else { vec![] };
    let split = world.split((rank % 2 == 1).then_some(7), -(rank as i32))?;
    assert_eq!(members(split, world)?, expected);
    assert_eq!(members(world.create(&chosen)?, world)?, expected);
    if rank % 2 == 1 {
        assert_eq!(members(world.create_group(&chosen, 0)?, world)?, expected);
    }

    assert_eq!(world.split_shared()?.size(), 4);
    let node = Info::from_iter([("mpi_hw_resource_type", "mpi_shared_memory")]);
    let kind = (rank > 0).then_some(SplitType::HardwareGuided);
    let guided = world.split_type(kind, 0, &node)?;
    assert_eq!(guided.map(|comm| comm.size()), kind.map(|_| 3));
    Ok(())
}

#[methane::test(ranks = 5)]
fn intercommunicators_join_and_merge(world: &Comm) -> Result<()> {
    let inter = evens_and_odds(world)?;
    let (own, remote) = (inter.group(), inter.remote_group()?);
    assert!(inter.is_inter());
    assert_eq!(own.size() + inter.peer_count(), 5);
    assert_eq!(class_of(world.remote_group()), Class::Comm);
    let merged = inter.merge(world.rank().is_multiple_of(2))?;
    assert_eq!(members(Some(merged), world)?, [1, 3, 0, 2, 4]);

    let again = Comm::inter_from_groups((&own, 0), (&remote, 0), "again")?.unwrap();
    assert_eq!(again.compare(&inter), Likeness::Congruent);
    Ok(())
}

#[methane::test(ranks = 3)]
fn sessions_work_beside_the_world(world: &Comm) -> Result<()> {
    for _ in 0..2 {
        let session = Session::open()?;
        assert_eq!(
            session.info().get("thread_level"),
            Some("MPI_THREAD_MULTIPLE")
        );
        let comm = Comm::from_group(&session.group(ProcessSet::World), "test")?;
        assert_eq!(members(comm, world)?, [0, 1, 2]);
    }
    world.barrier()
}

#[methane::test(ranks = 2)]
fn threads_use_their_own_communicators_at_once(world: &Comm) -> Result<()> {
    let comms = [world.dup()?, world.dup()?];
    std::thread::scope(|threads| {
        for comm in &comms {
            threads.spawn(|| {
                let reversed = comm.split(0, -(comm.rank() as i32)).unwrap();
                assert_eq!(members(reversed, world).unwrap(), [1, 0]);
            });
        }
    });
    Ok(())
}

#[methane::test(ranks = 1)]
fn names_hints_and_attributes_stay_with_a_communicator(world: &Comm) -> Result<()> {
    assert_eq!(world.name(), "MPI_COMM_WORLD");
    world.set_info(&Info::from_iter([("mpi_assert_no_any_tag", "true")]));
    assert_eq!(world.info().flag("mpi_assert_no_any_tag"), Some(true));

    world.set_attribute(1_u8, true);
    world.set_attribute("private", false);
    let duplicate = world.dup()?;
    assert_eq!(duplicate.name(), "");
    assert_eq!(duplicate.attribute::<&str>(), None);
    assert_eq!(duplicate.remove_attribute::<u8>().as_deref(), Some(&1));
    assert_eq!(duplicate.attribute::<u8>(), None);
    assert_eq!(world.clone().attribute::<u8>().as_deref(), Some(&1));
    Ok(())
}
