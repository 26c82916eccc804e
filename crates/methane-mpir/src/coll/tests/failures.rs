//! A failed step strands nobody, and no rank reports success with a wrong result.

use methane_datatype::{Buffer, BufferMut, Op};
use methane_settings::{COLL_BCAST, COLL_GATHER};

use super::cases::{Case, Form, Kind};
use super::results::{GOVERNED, algorithms};
use super::{forcing, halves};
use crate::coll::{Gather, Root};
use crate::simulation::{Simulation, machine};
use crate::{Class, Comm, Result};

/// The class of each living rank's error, once `victim` has died within some steps.
fn with_a_death(
    simulation: &Simulation,
    (victim, steps): (usize, u64),
    program: impl AsyncFn(&Comm) -> Result<()>,
) -> Vec<Option<Class>> {
    let comms = simulation.world(7);
    simulation
        .network
        .kill_within(comms[victim].device().me(), steps);
    let mut results = simulation
        .run_on(&comms, program)
        .expect("nobody is stranded");
    results.remove(victim);
    results
        .into_iter()
        .map(|result| result.unwrap().err().map(|error| error.class()))
        .collect()
}

#[test]
fn a_death_at_any_moment_leaves_each_result_right_or_an_error() {
    for (setting, kinds) in GOVERNED {
        for (algorithm, seed) in algorithms(&setting)
            .iter()
            .flat_map(|a| (0..8).map(move |s| (a, s)))
        {
            let mut simulation = forcing(machine(seed as u64), &setting, algorithm);
            (simulation.ranks_per_node, simulation.crowded) = match *algorithm {
                "node_aware" => (3, false),
                "pooled" => (7, true),
                _ => (1, false),
            };
            let case = Case {
                root: 2,
                form: [Form::Awaited, Form::Nonblocking][seed % 2],
                commutes: seed % 3 != 0,
                ..Case::plain(kinds[seed % kinds.len()], 4)
            };
            let crosses = seed >= 6 && !matches!(case.kind, Kind::Scan | Kind::Exscan);
            let classes = with_a_death(
                &simulation,
                (seed % 7, 1 + 5 * seed as u64),
                async |world| {
                    case.check(&if crosses {
                        halves(world, 3)
                    } else {
                        world.clone()
                    })
                    .await
                },
            );
            assert!(
                classes
                    .iter()
                    .flatten()
                    .all(|&class| class == Class::ProcFailed)
            );
        }
    }
}

#[test]
fn a_death_spoils_only_its_own_subtree_of_a_broadcast() {
    let simulation = forcing(machine(1), &COLL_BCAST, "binomial");
    let comms = simulation.world(8);
    simulation.network.kill(comms[4].device().me());
    let results = simulation.run_on(&comms, async |world| {
        Case::plain(Kind::Bcast, 1).check(world).await.is_ok()
    });
    let [right, wrong] = [Some(true), Some(false)];
    assert_eq!(
        results.unwrap()[1..],
        [right, right, right, None, wrong, wrong, wrong]
    );
}

#[test]
fn a_block_that_is_too_long_is_reported_at_the_root_of_an_intercommunicator_gather() {
    for algorithm in ["linear", "binomial"] {
        let classes = forcing(machine(2), &COLL_GATHER, algorithm).run(6, async |world| {
            let (block, mut all) = ([0_u8; 2], [0_u8; 4]);
            let call = Gather {
                data: Some(Buffer::from_bytes(
                    &block[..1 + usize::from(world.rank() == 5)],
                )),
                result: BufferMut::from_bytes(&mut all),
                root: [Root::Here, Root::Null]
                    .get(world.rank())
                    .map_or(Root::Rank(0), |&root| root),
            };
            let inter = halves(world, 2);
            let result = inter.team().run(call).await;
            inter.barrier().await.unwrap();
            result.err().map(|error| error.class())
        });
        assert_eq!(classes[..2], [Some(Class::Truncate), None]);
    }
}

#[test]
fn bad_arguments_are_refused_before_any_message() {
    machine(3).run(2, async |world| {
        let (team, inter, mut numbers) = (world.team(), halves(world, 1), [0.0_f64; 3]);
        let room = BufferMut::from_slice(&mut numbers);
        let (other, same) = (Some(Buffer::from_slice(&[0.0_f64])), Some(room.as_buffer()));
        let refusals = [
            (team.bcast(room, 2).await, Class::Root),
            (team.bcast(room, Root::Here).await, Class::Root),
            (team.allgather(other, room).await, Class::Count),
            (team.allreduce(other, room, &Op::SUM).await, Class::Count),
            (team.allreduce(same, room, &Op::SUM).await, Class::Buffer),
            (team.allreduce(None, room, &Op::BAND).await, Class::Op),
            (inter.team().alltoall(None, room).await, Class::Buffer),
            (Case::plain(Kind::Scan, 1).check(&inter).await, Class::Comm),
        ];
        for (result, class) in refusals {
            assert_eq!(result.unwrap_err().class(), class);
        }
    });
}
