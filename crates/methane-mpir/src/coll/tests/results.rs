//! Every algorithm gives what the naive reference does.

use std::cell::Cell;

use methane_datatype::{Buffer, BufferMut, Op};
use methane_settings::*;

use super::cases::{Case, Form, Kind};
use super::{forcing, halves};
use crate::coll::Root;
use crate::simulation::{Simulation, machine};

/// Each setting, and the collectives that it governs.
pub const GOVERNED: [(Setting, &[Kind]); 12] = [
    (COLL_BARRIER, &[Kind::Barrier]),
    (COLL_BCAST, &[Kind::Bcast]),
    (COLL_GATHER, &[Kind::Gather, Kind::Gatherv]),
    (COLL_SCATTER, &[Kind::Scatter, Kind::Scatterv]),
    (COLL_ALLGATHER, &[Kind::Allgather]),
    (COLL_ALLGATHERV, &[Kind::Allgatherv]),
    (COLL_ALLTOALL, &[Kind::Alltoall]),
    (COLL_ALLTOALLV, &[Kind::Alltoallv]),
    (COLL_REDUCE, &[Kind::Reduce]),
    (COLL_ALLREDUCE, &[Kind::Allreduce]),
    (
        COLL_REDUCE_SCATTER,
        &[Kind::ReduceScatter, Kind::ReduceScatterBlock],
    ),
    (COLL_SCAN, &[Kind::Scan, Kind::Exscan]),
];

/// The values of a setting, `auto` among them.
pub fn algorithms(setting: &Setting) -> &'static [&'static str] {
    match setting.values {
        Values::OneOf(names) => names,
        _ => unreachable!("an algorithm is chosen by its name"),
    }
}

/// Cases for each kind: in place or not, with each sort of operation, and one that is empty.
pub fn cases(kinds: &[Kind], ranks: usize, seed: u64) -> Vec<Case> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut case = |kind, turn: usize| Case {
        kind,
        pairs: if turn == 4 {
            0
        } else {
            [1, 3, 20][random.usize(..3)]
        },
        root: random.usize(..ranks),
        in_place: turn & 1 == 1,
        commutes: turn & 2 == 0,
        form: [Form::Awaited, Form::Nonblocking, Form::Persistent][random.usize(..3)],
        layouts: random.usize(..3),
    };
    let turns = kinds
        .iter()
        .flat_map(|&kind| (0..5).map(move |turn| (kind, turn)));
    turns.map(|(kind, turn)| case(kind, turn)).collect()
}

fn check_on(simulation: &Simulation, nodes: impl Iterator<Item = usize>, cases: &[Case]) {
    let nodes = Vec::from_iter(nodes.map(|id| simulation.node(id)));
    let outcome = simulation.run_on(&simulation.world_on(&nodes), async |world| {
        for case in cases {
            case.check(world).await.unwrap();
        }
    });
    outcome.unwrap_or_else(|stuck| panic!("{stuck:?} in {cases:?}"));
}

fn check_algorithms((setting, kinds): (Setting, &[Kind])) {
    for (algorithm, ranks) in algorithms(&setting)
        .iter()
        .flat_map(|&a| (1..=17).map(move |n| (a, n)))
    {
        println!("{algorithm} on {ranks} ranks");
        let seed = (ranks * 31 + algorithm.len()) as u64;
        let mut simulation = forcing(machine(seed), &setting, algorithm);
        simulation.crowded = ranks % 3 == 0 || algorithm == "pooled";
        let cases = cases(kinds, ranks, seed);
        let per_node = if algorithm == "node_aware" { 3 } else { ranks };
        check_on(&simulation, (0..ranks).map(|rank| rank / per_node), &cases);
        if algorithm == "node_aware" {
            check_on(&simulation, (0..ranks).map(|rank| rank % 3), &cases);
        }
    }
}

macro_rules! each_collective {
    ($($test:ident $row:literal),*) => {$(
        #[test]
        fn $test() {
            check_algorithms(GOVERNED[$row]);
        }
    )*};
}

each_collective! {
    barriers 0, bcasts 1, gathers 2, scatters 3, allgathers 4, allgathervs 5, alltoalls 6,
    alltoallvs 7, reduces 8, allreduces 9, reduce_scatters 10, scans 11
}

#[test]
fn long_messages_take_the_algorithms_meant_for_them() {
    for (setting, kinds) in GOVERNED {
        let is_one_vector = [COLL_BCAST, COLL_REDUCE, COLL_ALLREDUCE, COLL_SCAN].contains(&setting);
        let pairs = if is_one_vector { 17_001 } else { 601 };
        let long = |&kind| Case {
            root: 3,
            ..Case::plain(kind, pairs)
        };
        check_on(&machine(1), 0..5, &Vec::from_iter(kinds.iter().map(long)));
    }
}

#[test]
fn more_peers_than_a_window_holds() {
    check_on(&machine(2), 0..70, &[Case::plain(Kind::Alltoallv, 1)]);
}

#[test]
fn intercommunicators_with_unequal_sides() {
    let kinds = GOVERNED[..11]
        .iter()
        .flat_map(|(_, kinds)| kinds.iter().copied());
    let kinds: Vec<_> = kinds.collect();
    let sides = [(1, 1), (1, 4), (5, 2), (3, 8), (16, 1)];
    for ((left, right), algorithm) in sides
        .into_iter()
        .flat_map(|s| [(s, "linear"), (s, "binomial")])
    {
        let seed = (left * 20 + algorithm.len()) as u64;
        let mut simulation = machine(seed);
        let forced = [COLL_GATHER, COLL_SCATTER].map(|setting| (setting.name, algorithm));
        simulation.settings = Settings::parse(forced).unwrap();
        simulation.ranks_per_node = 3;
        let cases = cases(&kinds, left + right, seed);
        simulation.run(left + right, async |world| {
            let inter = halves(world, left);
            for case in &cases {
                case.check(&inter).await.unwrap();
            }
        });
    }
}

#[test]
fn nobody_leaves_a_barrier_before_everybody_has_entered() {
    for (algorithm, late) in algorithms(&COLL_BARRIER)
        .iter()
        .flat_map(|a| [(a, 0), (a, 4), (a, 10)])
    {
        let mut simulation = forcing(machine(3), &COLL_BARRIER, algorithm);
        simulation.ranks_per_node = 4;
        let entered = Cell::new(0);
        simulation.run(11, async |world| {
            // One rank is held up by an exchange with itself.
            for _ in 0..if world.rank() == late { 50 } else { 0 } {
                let channel = world.channel(crate::Plane::PointToPoint);
                let receive = channel.receive(Some(late), None, BufferMut::empty(), 0);
                channel
                    .send(late, 0, Buffer::empty(), Default::default())
                    .await;
                receive.await;
            }
            entered.set(entered.get() + 1);
            world.barrier().await.unwrap();
            assert_eq!(entered.get(), 11, "{algorithm}");
        });
    }
}

#[test]
fn a_floating_point_sum_has_the_same_bits_on_every_rank_and_in_every_run() {
    for algorithm in algorithms(&COLL_ALLREDUCE) {
        let sums = [1, 2].map(|seed| {
            let mut simulation = forcing(machine(seed), &COLL_ALLREDUCE, algorithm);
            simulation.crowded = *algorithm == "pooled";
            simulation.ranks_per_node = if simulation.crowded { 13 } else { 4 };
            simulation.run(13, async |world| {
                let mut random = fastrand::Rng::with_seed(world.rank() as u64);
                let mut sum =
                    [0; 30].map(|_| (random.f64() - 0.5) * 10_f64.powi(random.i32(-9..9)));
                let result = BufferMut::from_slice(&mut sum);
                world
                    .team()
                    .allreduce(None, result, &Op::SUM)
                    .await
                    .unwrap();
                sum.map(f64::to_bits)
            })
        });
        assert!(
            sums.iter().flatten().all(|sum| *sum == sums[0][0]),
            "{algorithm}"
        );
    }
}

#[test]
fn strings_of_bytes_go_under_one_ticket_while_later_collectives_overtake_them() {
    let string = |rank: usize| vec![rank as u8; rank * 100];
    machine(4).run(10, async |world| {
        let ticket = world.reserve();
        world.barrier().await.unwrap();
        let team = world.team_for(ticket);
        let all = team.allgather_bytes(&string(world.rank())).await.unwrap();
        assert_eq!(all, Vec::from_iter((0..10).map(string)));
        assert_eq!(
            team.bcast_bytes(string(world.rank()), 7).await.unwrap(),
            string(7)
        );

        let inter = halves(world, 3);
        let root = match world.rank() {
            1 => Root::Here,
            0 | 2 => Root::Null,
            _ => Root::Rank(1),
        };
        let got = inter
            .team()
            .bcast_bytes(string(world.rank()), root)
            .await
            .unwrap();
        assert_eq!(
            got,
            if root == Root::Null {
                Vec::new()
            } else {
                string(1)
            }
        );
        let own = inter.team().local().allgather_bytes(&[1]).await.unwrap();
        assert_eq!(own.len(), inter.size());
    });
}
