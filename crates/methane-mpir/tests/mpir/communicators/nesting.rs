//! Seeded nestings of every constructor, against a model of plain vectors.

use std::collections::BTreeMap;

use fastrand::Rng;
use methane_mpir::device::ProcessId;
use methane_mpir::simulation::Simulation;
use methane_mpir::topology::{Adjacency, Axis, Edge, Graph, Grid};
use methane_mpir::{Comm, Group, Info, SplitType, Tag};
use rustc_hash::FxHashMap;

use super::{check_in_use, nodes_of};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Call {
    Dup,
    Split,
    SplitByNode,
    Create,
    Merge,
    CreateGroup,
    FromGroup,
    Inter,
    InterFromGroups,
    Columns,
    Graph,
    Adjacent,
    Distributed,
}

use Call::{
    Adjacent, Columns, Create, CreateGroup, Distributed, Dup, FromGroup, Inter, InterFromGroups,
    Merge, Split, SplitByNode,
};

const ON_INTER: &[Call] = &[Dup, Split, SplitByNode, Create, Merge, Merge];
const ON_INTRA: &[Call] = &[
    Dup,
    Split,
    SplitByNode,
    Create,
    CreateGroup,
    FromGroup,
    Inter,
    InterFromGroups,
    Columns,
    Call::Graph,
    Adjacent,
    Distributed,
];

/// An intercommunicator's two groups. An intracommunicator's second is empty.
type Sides = [Vec<ProcessId>; 2];

/// A communicator, the call that is made on it, and what should come of that.
struct Plan {
    sides: Sides,
    call: Call,
    is_last: bool,
    /// Each member's colour and key.
    ballots: FxHashMap<ProcessId, (Option<u32>, i32)>,
    children: BTreeMap<u32, Plan>,
}

struct Planner {
    rng: Rng,
    nodes: FxHashMap<ProcessId, u32>,
}

impl Planner {
    fn plan(&mut self, sides: Sides, depth: usize) -> Plan {
        let calls = if sides[1].is_empty() {
            ON_INTRA
        } else {
            ON_INTER
        };
        let call = self.rng.choice(calls).copied();
        let call = call
            .filter(|_| sides[0].len() + sides[1].len() > 1)
            .unwrap_or(Dup);
        let (mut ballots, mut results) = (FxHashMap::default(), BTreeMap::<u32, Sides>::new());
        for (side, members) in sides.iter().enumerate() {
            for (rank, &member) in members.iter().enumerate() {
                ballots.insert(member, self.ballot(call, &sides, side, rank));
            }
            let mut sorted = members.clone();
            sorted.sort_by_key(|member| ballots[member].1);
            for member in sorted {
                let (colour, key) = ballots[&member];
                let side = match call {
                    Inter | InterFromGroups => key as usize,
                    Merge => 0,
                    _ => side,
                };
                colour
                    .into_iter()
                    .for_each(|it| results.entry(it).or_default()[side].push(member));
            }
        }
        let stays_inter = !sides[1].is_empty() && call != Merge;
        results.retain(|_, sides| depth > 0 && !(stays_inter && sides.contains(&Vec::new())));
        let children = results
            .into_iter()
            .map(|(colour, sides)| (colour, self.plan(sides, depth - 1)));
        Plan {
            children: children.collect(),
            sides,
            call,
            is_last: depth == 0,
            ballots,
        }
    }

    fn ballot(
        &mut self,
        call: Call,
        sides: &Sides,
        side: usize,
        rank: usize,
    ) -> (Option<u32>, i32) {
        let size = sides[side].len();
        let (stays, key) = (self.rng.u32(..12) > 0, self.rng.i32(-3..3));
        match call {
            Dup | Merge | Adjacent | Distributed => (Some(0), 0),
            Create if !sides[1].is_empty() => (stays.then_some(0), key),
            Split | Create | CreateGroup | FromGroup => (stays.then(|| self.rng.u32(..5) / 4), key),
            SplitByNode => (stays.then_some(self.nodes[&sides[side][rank]]), key),
            Inter | InterFromGroups => (Some(0), if rank < 2 { rank as i32 } else { key & 1 }),
            Columns => ((rank < size / 2 * 2).then_some(rank as u32 % 2), 0),
            Call::Graph => ((rank + 1 < size).then_some(0), 0),
        }
    }
}

/// The group of some members of `comm`.
fn part(comm: &Comm, members: &[ProcessId]) -> Group {
    let ranks = members
        .iter()
        .map(|&member| comm.group().rank_of(member).unwrap());
    comm.group().include(&Vec::from_iter(ranks)).unwrap()
}

impl Plan {
    /// The members of a side that have this colour, in the order of their keys.
    fn fellows(&self, side: usize, colour: Option<u32>) -> Vec<ProcessId> {
        let mut members = self.sides[side].clone();
        members.retain(|member| colour.is_some() && self.ballots[member].0 == colour);
        members.sort_by_key(|member| self.ballots[member].1);
        members
    }

    async fn make(&self, comm: &Comm, side: usize) -> methane_mpir::Result<Option<Comm>> {
        let (process, size) = (comm.process(), comm.size());
        let (colour, key) = self.ballots[&comm.device().me()];
        let fellows = |colour| part(comm, &self.fellows(side, colour));
        match self.call {
            Dup => comm.dup().map(Some),
            Split => comm.split(colour, key).await,
            SplitByNode => {
                comm.split_type(colour.map(|_| SplitType::Shared), key, &Info::new())
                    .await
            }
            Create if comm.is_inter() => comm.create(&fellows(Some(0))).await,
            Create => comm.create(&fellows(colour)).await,
            CreateGroup => comm.create_group(&fellows(colour), Tag::default()).await,
            FromGroup => Comm::from_group(process, &fellows(colour), "nesting").await,
            Merge => comm.merge(side == 1).await.map(Some),
            Inter | InterFromGroups => self.join(comm, key as usize).await,
            Columns => {
                let grid = Grid::new([size / 2, 2].map(|size| Axis {
                    size,
                    periodic: true,
                }))?;
                let whole = comm.create_cartesian(grid, false)?;
                whole.map(|whole| whole.subgrid(&[true, false])).transpose()
            }
            Call::Graph => comm.create_graph(Graph::new(vec![0; size - 1], Vec::new())?, true),
            Adjacent => comm
                .create_adjacent(Adjacency::default(), false)
                .await
                .map(Some),
            Distributed => {
                let edge = Edge {
                    source: comm.rank(),
                    destination: 0,
                    weight: 1,
                };
                comm.create_distributed(&[edge], false, false)
                    .await
                    .map(Some)
            }
        }
    }

    /// Ranks 0 and 1 lead the two sides.
    async fn join(&self, comm: &Comm, side: usize) -> methane_mpir::Result<Option<Comm>> {
        let [own, other] = [side, 1 - side].map(|side| part(comm, &self.children[&0].sides[side]));
        if self.call == InterFromGroups {
            return Comm::inter_from_groups(comm.process(), (&own, 0), (&other, 0), "nesting")
                .await;
        }
        let half = comm.create(&own).await?.unwrap();
        half.create_inter(0, || Ok((comm, 1 - side, Tag::default())))
            .await
            .map(Some)
    }

    /// Takes one process down its branch of the plan.
    async fn follow(&self, root: &Comm) {
        let (mut plan, mut comm, me) = (self, root.clone(), root.device().me());
        loop {
            let side = usize::from(plan.sides[0].get(comm.rank()) != Some(&me));
            let is = |group: &Group, side: usize| {
                group
                    .map()
                    .iter()
                    .map(|member| member.id())
                    .eq(plan.sides[side].iter().copied())
            };
            assert_eq!(comm.is_inter(), !plan.sides[1].is_empty());
            assert!(is(comm.group(), side) && (!comm.is_inter() || is(comm.peers(), 1 - side)));
            check_in_use(&comm).await;
            if plan.is_last {
                return;
            }
            let made = plan.make(&comm, side).await.unwrap();
            let expected = plan.ballots[&me]
                .0
                .and_then(|colour| plan.children.get(&colour));
            assert_eq!(made.is_some(), expected.is_some(), "after {:?}", plan.call);
            let Some(next) = expected.zip(made) else {
                return;
            };
            (plan, comm) = next;
        }
    }
}

/// Runs one nesting on each member's handle of an intracommunicator.
pub fn check_nesting(simulation: &Simulation, comms: &[Comm], seed: u64, depth: usize) {
    let members = comms[0].group().map().iter();
    let nodes = members
        .clone()
        .map(|member| (member.id(), member.node().id as u32))
        .collect();
    let mut planner = Planner {
        rng: Rng::with_seed(seed),
        nodes,
    };
    let plan = planner.plan(
        [members.map(|member| member.id()).collect(), Vec::new()],
        depth,
    );
    let outcome = simulation.run_on(comms, async |comm| plan.follow(comm).await);
    assert!(outcome.is_ok(), "seed {seed} hangs");
}

#[test]
fn nestings_on_a_few_ranks_agree_with_the_model() {
    let simulation = nodes_of(5);
    let world = simulation.world(12);
    let alive = |comm: &Comm| {
        let told = simulation.network.communicators(comm.device().me());
        told.made - told.freed
    };
    (0..100).for_each(|seed| check_nesting(&simulation, &world, seed, 8));
    assert!(world.iter().all(|comm| alive(comm) == 1));
}

#[test]
fn a_nesting_on_1024_ranks_agrees_with_the_model() {
    let simulation = nodes_of(64);
    check_nesting(&simulation, &simulation.world(1024), 1, 10);
}
