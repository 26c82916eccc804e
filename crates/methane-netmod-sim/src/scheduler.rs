//! Steps ranks in a seeded order. A step costs the same however many ranks wait.

use std::collections::HashMap;

use methane_transport::ProcessId;

use crate::Network;
use crate::fabric::NodeId;

/// What one step of a rank achieved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Its program is over. It is still stepped when something arrives for it.
    Finished,
    /// It got further, and may get further still.
    Moved,
    /// It can do nothing until something arrives, or a full link has room.
    Idle,
}

/// A process, and a function that polls its netmod and runs its program a little further.
pub type Rank<'a> = (ProcessId, Box<dyn FnMut() -> Step + 'a>);

/// Some ranks never finished: nothing could move, or the step limit was reached.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("with seed {seed}, these are stuck after {steps} steps: {ranks:?}")]
pub struct Stuck {
    /// The living ranks that did not finish.
    pub ranks: Vec<ProcessId>,
    /// The seed that replays the run.
    pub seed: u64,
    /// How many steps were taken.
    pub steps: u64,
}

struct Task<'a> {
    rank: Rank<'a>,
    node: NodeId,
    finished: bool,
    ready: bool,
}

struct Scheduler<'a> {
    network: &'a Network,
    tasks: Vec<Task<'a>>,
    by_node: HashMap<NodeId, usize>,
    ready: Vec<usize>,
}

impl Network {
    /// Steps `ranks` until nothing can move. A rank that was killed is never stepped again.
    pub fn run<'a>(&'a self, ranks: Vec<Rank<'a>>) -> Result<(), Stuck> {
        let task = |rank: Rank<'a>| Task {
            node: self.fabric().node_of(rank.0),
            rank,
            finished: false,
            ready: true,
        };
        let tasks: Vec<_> = ranks.into_iter().map(task).collect();
        let mut scheduler = Scheduler {
            network: self,
            by_node: tasks.iter().map(|task| task.node).zip(0..).collect(),
            ready: (0..tasks.len()).collect(),
            tasks,
        };
        scheduler.run()
    }
}

impl Scheduler<'_> {
    fn run(&mut self) -> Result<(), Stuck> {
        let limit = self.network.fabric().options.step_limit;
        let last_step = self.network.steps().saturating_add(limit);
        loop {
            while self.network.steps() < last_step
                && let Some(index) = self.pick()
            {
                self.step(index);
            }
            let waiting = self.unfinished();
            if waiting.is_empty() {
                return Ok(());
            }
            if self.network.steps() >= last_step || !self.unblock(&waiting) {
                let fabric = self.network.fabric();
                return Err(Stuck {
                    ranks: waiting.iter().map(|&i| self.tasks[i].rank.0).collect(),
                    seed: fabric.seed,
                    steps: fabric.steps,
                });
            }
        }
    }

    /// Carries out the deaths that are due, and draws one of the ranks that have work.
    fn pick(&mut self) -> Option<usize> {
        let mut fabric = self.network.fabric();
        while let Some(&(step, node)) = fabric.doomed.first()
            && step <= fabric.steps
        {
            fabric.doomed.pop_first();
            fabric.kill(node);
        }
        while let Some(node) = fabric.woken.pop_first() {
            if let Some(&index) = self.by_node.get(&node)
                && !std::mem::replace(&mut self.tasks[index].ready, true)
            {
                self.ready.push(index);
            }
        }
        let choice = fabric.rng.choice(0..self.ready.len())?;
        let index = self.ready.swap_remove(choice);
        self.tasks[index].ready = false;
        Some(index)
    }

    fn step(&mut self, index: usize) {
        let task = &mut self.tasks[index];
        if self.network.fabric().is_dead(task.node) {
            return;
        }
        let polls = self.network.fabric().nodes[task.node].polls;
        let step = (task.rank.1)();
        task.finished |= step == Step::Finished;

        let mut fabric = self.network.fabric();
        fabric.steps += 1;
        let node = &fabric.nodes[task.node];
        // Only its own polls bring a delayed event closer.
        if step == Step::Moved || (node.polls > polls && !node.inbox.is_empty()) {
            fabric.woken.insert(task.node);
        }
    }

    fn unfinished(&self) -> Vec<usize> {
        let fabric = self.network.fabric();
        let waits = |task: &Task| !task.finished && !fabric.is_dead(task.node);
        (0..self.tasks.len())
            .filter(|&index| waits(&self.tasks[index]))
            .collect()
    }

    /// The last resorts when all wait: a test may have signalled a rank behind the network's back,
    /// or a death may be still to come. Returns whether either helped.
    fn unblock(&mut self, waiting: &[usize]) -> bool {
        waiting.iter().for_each(|&index| self.step(index));
        let some_finished = self.unfinished().len() < waiting.len();
        let mut fabric = self.network.fabric();
        if some_finished || !fabric.woken.is_empty() {
            return true;
        }
        let next = fabric.doomed.pop_first();
        next.map(|(_, node)| fabric.kill(node)).is_some()
    }
}
