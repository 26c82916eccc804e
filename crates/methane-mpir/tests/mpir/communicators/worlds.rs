//! Intercommunicators between worlds that have never met.

use methane_mpir::device::{Context, MapForm, RankMap};
use methane_mpir::simulation::Simulation;
use methane_mpir::{Channel, Class, Comm, Courier, Group, Meeting, Result, Tag};

use super::nesting::check_nesting;
use super::{check_in_use, nodes_of};
use crate::machine;

/// One member's part in joining two intracommunicators, whose ranks 0 alone are told of each other.
async fn meet(comm: &Comm, other: &Group, expects_deaths: bool) -> Result<Comm> {
    let process = comm.process();
    let introduce = || {
        let leader = other.include(&[0]).unwrap();
        let known = leader.roster().to_group(process).unwrap();
        let cards = leader.map().iter().map(|member| member.card().unwrap());
        known.learn(cards.collect()).unwrap();
        known
    };
    let leader = (comm.rank() == 0).then(introduce);
    let link = |map| Courier::new(Channel::new(comm.device(), Context::UNIVERSAL, map, 0), 0);
    let meeting = Meeting {
        process,
        group: comm.group(),
        courier: comm.courier(comm.next_sequence()),
        leader: 0,
        link: leader.as_ref().map(|leader| Ok((link(leader.map()), 0))),
        expects_deaths,
    };
    meeting.hold().await
}

/// Joins two intracommunicators, and merges them.
fn unite(simulation: &Simulation, sides: [&[Comm]; 2]) -> Vec<Comm> {
    let outputs = simulation.run_on(&sides.concat(), async |comm| {
        let side = usize::from(comm.context() == sides[1][0].context());
        let inter = meet(comm, sides[1 - side][0].group(), false).await.unwrap();
        check_in_use(&inter).await;
        inter.merge(side == 1).await.unwrap()
    });
    outputs.unwrap().into_iter().flatten().collect()
}

#[test]
fn a_death_in_a_meeting_strands_nobody_in_it_or_after_it() {
    let seeds = std::env::var("RECOVERY_SEEDS").map_or(200, |count| count.parse().unwrap());
    let mut divided = 0;
    for seed in 0..seeds {
        let (simulation, mut rng) = (machine(seed), fastrand::Rng::with_seed(seed));
        let worlds = [(); 2].map(|()| simulation.world(rng.usize(1..7)));
        let everyone = worlds.concat();
        for _ in 0..rng.usize(1..3) {
            let world = &worlds[rng.usize(..2)];
            let victim = rng.usize(..world.len()).min(rng.usize(..world.len()));
            let (victim, steps) = (world[victim].device().me(), 50 * everyone.len() as u64);
            simulation.network.kill_within(victim, steps);
        }
        let outputs = simulation.run_on(&everyone, async |world| {
            let side = usize::from(world.context() == worlds[1][0].context());
            let inter = meet(world, worlds[1 - side][0].group(), true).await;
            if let Ok(inter) = &inter {
                let _ = inter.barrier().await;
            }
            inter.map_err(|error| error.class())
        });
        let outputs = outputs.unwrap_or_else(|stuck| panic!("seed {seed}: {stuck:?}"));
        let errors = Vec::from_iter(outputs.iter().flatten().map(|it| it.as_ref().err()));
        let is_death = |class: &&Class| **class == Class::ProcFailed;
        assert!(errors.iter().flatten().all(is_death), "seed {seed}");
        divided += u64::from(errors.contains(&None) && errors.iter().any(Option::is_some));
    }
    assert!(divided > 0, "no death came in the last step");
}

fn table_counts(comms: &[Comm]) -> Vec<usize> {
    comms
        .iter()
        .map(|comm| comm.device().table_count())
        .collect()
}

#[test]
fn three_worlds_unite_and_part_again() {
    let simulation = nodes_of(2);
    let worlds = [3, 4, 5].map(|size| simulation.world(size));
    let two = unite(&simulation, [&worlds[0], &worlds[1]]);
    let all = unite(&simulation, [&worlds[2], &two]);
    let map: &RankMap = all[0].group().map();
    assert_eq!(
        (map.len(), map.form(), map.tables().len()),
        (12, MapForm::Mlut, 3)
    );
    let nodes = Vec::from_iter(map.iter().map(|member| member.node().id));
    assert_eq!(nodes, [0, 0, 1, 1, 2, 0, 0, 1, 0, 0, 1, 1]);

    (0..30).for_each(|seed| check_nesting(&simulation, &all, seed, 6));
    let everyone = worlds.concat();
    assert_eq!(table_counts(&everyone), [3; 12]);
    drop(all);
    assert_eq!(
        table_counts(&everyone),
        [2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1]
    );
    drop(two);
    assert_eq!(table_counts(&everyone), [1; 12]);

    simulation
        .run_on(&everyone, async |world| world.barrier().await.unwrap())
        .unwrap();
    assert!(
        everyone
            .iter()
            .all(|world| world.device().peer_count() <= world.size())
    );
}

#[test]
fn a_group_keeps_its_world_after_the_communicator_has_gone() {
    let simulation = nodes_of(1);
    let worlds = [1, 2].map(|size| simulation.world(size));
    let both = unite(&simulation, [&worlds[0], &worlds[1]]);
    let strangers = both[0].group().exclude(&[0]).unwrap();
    drop(both);
    assert_eq!(table_counts(&worlds[0]), [2]);
    drop(strangers);
    assert_eq!(table_counts(&worlds[0]), [1]);
}

#[test]
fn addresses_reach_those_whose_leader_alone_knew_the_other_world() {
    let simulation = nodes_of(1);
    let worlds = [3, 3].map(|size| simulation.world(size));
    let alone = |world: &[Comm]| {
        let made = simulation.run_on(world, async |comm| {
            comm.split(Some(comm.rank() as u32), 0).await
        });
        made.unwrap().swap_remove(0).unwrap().unwrap().unwrap()
    };
    let leaders = unite(&simulation, [&[alone(&worlds[0])], &[alone(&worlds[1])]]);
    let outputs = simulation.run_on(&worlds.concat(), async |world| {
        let side = usize::from(world.context() == worlds[1][0].context());
        let inter = world.create_inter(0, || Ok((&leaders[side], 1 - side, Tag::default())));
        let inter = inter.await.unwrap();
        check_in_use(&inter).await;
        inter.peers().size()
    });
    assert_eq!(outputs.unwrap(), [Some(3); 6]);
}
