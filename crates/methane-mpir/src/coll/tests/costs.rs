//! At 1,024 ranks, each algorithm sends the messages and bytes that its stated cost implies.

use methane_datatype::{Buffer, BufferMut, Op};
use methane_device::ProcessId;
use methane_settings::*;

use super::{forcing, halves};
use crate::coll::*;
use crate::simulation::{Network, Options, Simulation, Traffic};
use crate::{Comm, Result};

const P: usize = 1024;
const LG: usize = 10;

/// The algorithms with p² messages run on this many ranks, to keep the tests short.
const FEW: usize = 64;

/// A machine on which every message is one frame.
fn machine(setting: &Setting, algorithm: &str) -> Simulation {
    let mut options = Options::default();
    options.limits.frame = 1 << 16;
    options.limits.fragment = 1 << 16;
    options.limits.eager = 1 << 16;
    // SAFETY: the tests leak no future, and share no buffer.
    let mut simulation = unsafe { Simulation::on(Network::new(1, options)) };
    if algorithm == "pooled" {
        (simulation.ranks_per_node, simulation.crowded) = (FEW, true);
    }
    forcing(simulation, setting, algorithm)
}

/// The messages and the bytes between the pairs of world ranks that `counts`.
fn traffic(simulation: &Simulation, counts: impl Fn(usize, usize) -> bool) -> (usize, usize) {
    let add = |(frames, bytes), (from, to, traffic): (ProcessId, ProcessId, Traffic)| {
        let share = usize::from(counts(from.index as usize, to.index as usize));
        (
            frames + share * traffic.frames as usize,
            bytes + share * traffic.bytes as usize,
        )
    };
    simulation
        .network
        .all_traffic()
        .into_iter()
        .fold((0, 0), add)
}

/// Runs the collective of a setting on blocks of one byte, or on a vector of a byte a rank.
async fn call(setting: &Setting, comm: &Comm, root: Root) -> Result<()> {
    let (vector, mut room) = (
        vec![1_u8; comm.peers().size()],
        vec![0_u8; comm.peers().size()],
    );
    let (all, result) = (
        Buffer::from_slice(&vector),
        BufferMut::from_slice(&mut room),
    );
    let (data, block, op, team) = (Some(all), Some(all.slice(0, 1)), &Op::SUM, comm.team());
    let share = result.slice(0, 1);
    match *setting {
        COLL_BARRIER => team.barrier().await,
        COLL_BCAST => team.bcast(result, root).await,
        COLL_GATHER => {
            team.run(Gather {
                data: block,
                result,
                root,
            })
            .await
        }
        COLL_SCATTER => {
            team.run(Scatter {
                data: all,
                result: Some(share),
                root,
            })
            .await
        }
        COLL_ALLGATHER => team.allgather(block, result).await,
        COLL_ALLTOALL => team.alltoall(data, result).await,
        COLL_REDUCE => {
            team.run(Reduce {
                data,
                result,
                op,
                root,
            })
            .await
        }
        COLL_ALLREDUCE => team.allreduce(data, result, op).await,
        COLL_REDUCE_SCATTER => {
            team.run(ReduceScatterBlock {
                data,
                result: share,
                op,
            })
            .await
        }
        _ => team.run(Scan { data, result, op }).await,
    }
}

macro_rules! costs {
    ($($test:ident: $setting:ident $algorithm:literal, $ranks:expr => $messages:expr, $bytes:expr;)*) => {$(
        #[test]
        fn $test() {
            let simulation = machine(&$setting, $algorithm);
            simulation.run($ranks, async |world| call(&$setting, world, 0.into()).await.unwrap());
            assert_eq!(traffic(&simulation, |_, _| true), ($messages, $bytes));
        }
    )*};
}

const PAIRS: usize = FEW * (FEW - 1);

// The sums over all ranks.
costs! {
    barrier_dissemination: COLL_BARRIER "dissemination", P => P * LG, 0;
    barrier_linear: COLL_BARRIER "linear", FEW => PAIRS, 0;
    barrier_star: COLL_BARRIER "star", P => 2 * (P - 1), 0;
    bcast_linear: COLL_BCAST "linear", P => P - 1, (P - 1) * P;
    bcast_binomial: COLL_BCAST "binomial", P => P - 1, (P - 1) * P;
    bcast_scatter_allgather: COLL_BCAST "scatter_allgather", FEW => PAIRS, PAIRS;
    gather_linear: COLL_GATHER "linear", P => P - 1, P - 1;
    gather_binomial: COLL_GATHER "binomial", P => P - 1, P / 2 * LG;
    scatter_linear: COLL_SCATTER "linear", P => P - 1, P - 1;
    scatter_binomial: COLL_SCATTER "binomial", P => P - 1, P / 2 * LG;
    allgather_linear: COLL_ALLGATHER "linear", FEW => PAIRS, PAIRS;
    allgather_ring: COLL_ALLGATHER "ring", FEW => PAIRS, PAIRS;
    allgather_bruck: COLL_ALLGATHER "bruck", P => P * LG, P * (P - 1);
    allgather_doubling: COLL_ALLGATHER "recursive_doubling", P => P * LG, P * (P - 1);
    allgather_star: COLL_ALLGATHER "star", P => 2 * (P - 1), (P - 1) * (P + 1);
    alltoall_linear: COLL_ALLTOALL "linear", FEW => PAIRS, PAIRS;
    alltoall_pairwise: COLL_ALLTOALL "pairwise", FEW => PAIRS, PAIRS;
    alltoall_star: COLL_ALLTOALL "star", FEW => 2 * (FEW - 1), 2 * PAIRS;
    alltoall_bruck: COLL_ALLTOALL "bruck", P => P * LG, P * LG * P / 2;
    reduce_linear: COLL_REDUCE "linear", P => P - 1, (P - 1) * P;
    reduce_binomial: COLL_REDUCE "binomial", P => P - 1, (P - 1) * P;
    reduce_rabenseifner: COLL_REDUCE "rabenseifner", P => P * LG + P - 1, (P + 1) * (P - 1);
    reduce_shares: COLL_REDUCE "shares", FEW => PAIRS + FEW - 1, PAIRS + FEW - 1;
    reduce_pooled: COLL_REDUCE "pooled", FEW => FEW - 1, (FEW - 1) * FEW;
    allreduce_linear: COLL_ALLREDUCE "linear", FEW => PAIRS, PAIRS * FEW;
    allreduce_doubling: COLL_ALLREDUCE "recursive_doubling", P => P * LG, P * LG * P;
    allreduce_rabenseifner: COLL_ALLREDUCE "rabenseifner", P => 2 * P * LG, 2 * P * (P - 1);
    allreduce_ring: COLL_ALLREDUCE "ring", FEW => 2 * PAIRS, 2 * PAIRS;
    allreduce_shares: COLL_ALLREDUCE "shares", FEW => 2 * PAIRS, 2 * PAIRS;
    allreduce_pooled: COLL_ALLREDUCE "pooled", FEW => 2 * FEW, 2 * FEW * FEW;
    allreduce_star: COLL_ALLREDUCE "star", P => 2 * (P - 1), 2 * (P - 1) * P;
    reduce_scatter_linear: COLL_REDUCE_SCATTER "linear", FEW => PAIRS, PAIRS;
    reduce_scatter_pairwise: COLL_REDUCE_SCATTER "pairwise", FEW => PAIRS, PAIRS;
    reduce_scatter_halving: COLL_REDUCE_SCATTER "recursive_halving", P => P * LG, P * (P - 1);
    reduce_scatter_star: COLL_REDUCE_SCATTER "star", P => 2 * (P - 1), (P - 1) * (P + 1);
    reduce_scatter_pooled: COLL_REDUCE_SCATTER "pooled", FEW => 4 * FEW - 6, FEW * FEW - 3;
    scan_chain: COLL_SCAN "chain", P => P - 1, (P - 1) * P;
    scan_linear: COLL_SCAN "linear", FEW => PAIRS / 2, PAIRS / 2 * FEW;
    scan_doubling: COLL_SCAN "recursive_doubling", P => P * LG - (P - 1), (P * LG - (P - 1)) * P;
}

#[test]
fn node_aware_forms_cross_the_network_as_one_rank_a_node_would() {
    const NODES: usize = 16;
    let rounds = NODES * NODES.ilog2() as usize;
    for (setting, crossing) in [
        (COLL_BARRIER, (rounds, 0)),
        (COLL_BCAST, (NODES - 1, (NODES - 1) * P)),
        (COLL_REDUCE, (NODES - 1, (NODES - 1) * P)),
        (COLL_ALLREDUCE, (rounds, rounds * P)),
        (COLL_ALLGATHER, (rounds, (NODES - 1) * P)),
    ] {
        let mut simulation = machine(&setting, "auto");
        simulation.ranks_per_node = P / NODES;
        let comms = simulation.world(P);
        let program = async |world: &Comm| call(&setting, world, 77.into()).await.unwrap();
        simulation.run_on(&comms, program).unwrap();
        let node = |rank| rank / simulation.ranks_per_node;
        let found = traffic(&simulation, |from, to| node(from) != node(to));
        assert_eq!(found, crossing, "{}", setting.name);
    }
}

#[test]
fn a_short_gather_crosses_an_intercommunicator_once() {
    let simulation = machine(&COLL_GATHER, "auto");
    simulation.run(P + 1, async |world| {
        let root = if world.rank() == P {
            Root::Here
        } else {
            Root::Rank(0)
        };
        call(&COLL_GATHER, &halves(world, P), root).await.unwrap();
    });
    // The critical path, (lg p + 1)α + n((p-1)/p)β + nβ, is what the two leaders receive.
    assert_eq!(traffic(&simulation, |_, to| to == 0), (LG, P - 1));
    assert_eq!(traffic(&simulation, |_, to| to == P), (1, P));
}

#[test]
fn a_long_gather_goes_straight_to_the_root_of_an_intercommunicator() {
    let simulation = machine(&COLL_GATHER, "auto");
    simulation.run(P + 1, async |world| {
        let mut all = vec![0; if world.rank() == P { 100 * P } else { 0 }];
        let call = Gather {
            data: Some(Buffer::from_bytes(&[0; 100])),
            result: BufferMut::from_bytes(&mut all),
            root: if world.rank() == P {
                Root::Here
            } else {
                Root::Rank(0)
            },
        };
        halves(world, P).team().run(call).await.unwrap();
    });
    assert_eq!(traffic(&simulation, |_, to| to == P), (P, 100 * P));
    assert_eq!(traffic(&simulation, |_, to| to != P), (0, 0));
}
