//! The one place that sees the whole job: it completes exchanges, and decides when and why the
//! job ends. It never blocks on a node or on output.

mod hangs;
mod hosts;
mod offspring;
mod verdict;

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use methane_pmi::{Birth, Job, Newborn, Notice};
use rustix::process::Signal;

use crate::console::Console;
use crate::hang::Detector;
use crate::message::{Event, Order, World};
use crate::{Cause, Exit, Failure, Spec, stdin};
use hosts::Hosts;
use offspring::{Ending, Petition};
pub(crate) use offspring::{Lineage, Offspring};
use verdict::Verdict;

/// How long the other ranks get to finish what they are printing, after one has failed.
const AFTER_FAILURE: Duration = Duration::from_millis(100);
/// How long they get if the failed rank had finalized, so that they may be about to end too. Also
/// how long the exit status of a rank that has vanished may take to follow.
const AFTER_LEAVING: Duration = Duration::from_secs(1);
/// How long ranks get to act on `SIGINT`, and hosts to confirm a kill.
const AFTER_INTERRUPT: Duration = Duration::from_secs(3);
/// How long they get to write a checkpoint, if one has ended after `SIGTERM`.
const AFTER_TERMINATE: Duration = Duration::from_secs(10);

pub(crate) enum Input {
    /// From the host with this index.
    Event(usize, Event),
    Stdin(Vec<u8>),
    Signal(Signal),
    Kill,
    /// Something other than a rank or a host has failed.
    Failed(Failure),
    /// Say what the ranks are doing: to this asker, or else to the user.
    Describe(Option<Sender<String>>),
    /// The console has written all that it was given.
    Written,
    /// To the head, from any world.
    Petition(Petition),
    /// The answer to the petition with this ticket, from the host with this index.
    Spawned(usize, u64, Birth),
    /// This rank of the world with this job id has died. It goes to the head, and on to all.
    Obituary(u64, u32),
    /// To the head: the world with this number is over.
    WorldEnded(u32, Ending),
}

#[derive(Clone, Copy, Default)]
struct Rank {
    has_exited: bool,
    /// It left while active.
    has_vanished: bool,
    /// The survivors have been told of its death.
    is_mourned: bool,
}

pub(crate) struct Coordinator {
    job: Job,
    lineage: Lineage,
    offspring: Offspring,
    own_inputs: Sender<Input>,
    hosts: Hosts,
    console: Console,
    stdin_permits: Option<Sender<()>>,
    ranks: Vec<Rank>,
    exits: usize,
    /// The cards given to the exchange in progress.
    cards: Vec<Option<Vec<u8>>>,
    cards_given: usize,
    keep_survivors: bool,
    first_death: Option<Failure>,
    time_limit: Option<(Instant, Duration)>,
    verdict: Verdict,
    detector: Detector,
    usage: Option<std::sync::mpsc::Sender<crate::Usage>>,
    is_terminating: bool,
    is_interrupted: bool,
    /// When to stop waiting for hosts, once the job has been killed.
    abandon_at: Option<Instant>,
}

impl Coordinator {
    /// Starts a world. Only the head has no `console` yet.
    pub(crate) fn start(
        mut spec: Spec,
        lineage: Lineage,
        console: Option<Console>,
        inputs: &Sender<Input>,
    ) -> io::Result<Self> {
        let world = World {
            number: lineage.number,
            job: Job::random()?,
            parent: lineage.parent,
        };
        let mut hosts = Hosts::new(&spec)?;
        crate::node::grow_table(hosts.local_ranks());
        let console = console.map_or_else(|| Console::start(&mut spec, inputs.clone()), Ok)?;
        // Ranks are not in the terminal's foreground group, so they could not read from it.
        let forwarded = spec
            .stdin
            .take_if(|it| it.is_terminal() || hosts.is_rank_zero_remote());
        hosts.start(&mut spec, world, forwarded.is_some(), inputs, &console)?;
        let end = |limit| Some((Instant::now().checked_add(limit)?, limit));
        Ok(Self {
            job: world.job,
            offspring: Offspring::new(&spec, world.number, hosts.size()),
            lineage,
            own_inputs: inputs.clone(),
            console,
            stdin_permits: forwarded
                .map(|it| stdin::forward(it, inputs.clone()))
                .transpose()?,
            ranks: vec![Rank::default(); hosts.size()],
            exits: 0,
            cards: vec![None; hosts.size()],
            cards_given: 0,
            detector: Detector::new(hosts.size(), spec.keep_survivors),
            usage: spec.usage,
            hosts,
            keep_survivors: spec.keep_survivors,
            first_death: None,
            time_limit: spec.timeout.and_then(end),
            verdict: Verdict::default(),
            is_terminating: false,
            is_interrupted: false,
            abandon_at: None,
        })
    }

    /// Runs the head to the end of the job, and reports how that came about.
    pub(crate) fn run(mut self, inputs: &Receiver<Input>) -> Result<(), Failure> {
        self.await_end(inputs);
        let (console, is_interrupted) = (self.console.clone(), self.is_interrupted);
        let death = self.first_death.take();
        let ending = self.conclude();
        let failure = ending.failure.map(|(failure, _)| failure);
        if let Some(failure) = failure.as_ref().filter(|&it| *it != Failure::OutputClosed) {
            console.remark(failure);
        }
        drop(console);
        let unwritten = await_console(inputs, is_interrupted);
        let death = death.filter(|_| !ending.has_survivors);
        failure.or(death).or(unwritten).map_or(Ok(()), Err)
    }

    /// Runs a spawned world to its end.
    fn supervise(mut self, inputs: &Receiver<Input>) -> Ending {
        self.await_end(inputs);
        self.conclude()
    }

    fn await_end(&mut self, inputs: &Receiver<Input>) {
        while !(self.hosts.all_finished() && self.offspring.all_ended()) {
            let limit = self.time_limit.map(|(end, _)| end);
            let deadlines = [
                limit,
                self.verdict.deadline(),
                self.detector.deadline(),
                self.abandon_at,
            ];
            let input = match deadlines.into_iter().flatten().min() {
                Some(deadline) => inputs.recv_deadline(deadline).ok(),
                None => inputs.recv().ok(),
            };
            input.into_iter().for_each(|input| self.handle(input));
            self.keep_time(Instant::now());
        }
    }

    /// A world that fails before its ranks have joined is an error of the spawn, not of the job.
    fn conclude(mut self) -> Ending {
        let failure = self.verdict.into_failure();
        let cause = failure
            .as_ref()
            .map(|(failure, _)| failure)
            .or(self.first_death.as_ref());
        let silent = "the processes ended without calling MPI_Init";
        if self
            .lineage
            .answer(|| Err(cause.map_or(silent.into(), Failure::to_string)))
        {
            return Ending::default();
        }
        let all_died = self.ranks.iter().all(|rank| rank.is_mourned);
        Ending {
            failure: failure.map(|(failure, since)| (failure.in_world(self.lineage.number), since)),
            has_survivors: !all_died || self.offspring.has_survivors,
        }
    }

    fn all_exited(&self) -> bool {
        self.exits == self.ranks.len() && self.offspring.all_ended()
    }

    fn keep_time(&mut self, now: Instant) {
        if let Some((_, limit)) = self.time_limit.take_if(|(end, _)| *end <= now) {
            self.describe(None);
            self.verdict.blame(Failure::TimedOut(limit), Duration::ZERO);
        }
        self.watch_for_deadlock(now);
        if self.verdict.close_if_due(self.all_exited()) {
            self.offspring.tell(|| Input::Kill);
            self.hosts.broadcast(&Order::Kill);
            self.abandon_at = Some(now + AFTER_INTERRUPT);
        }
        if self.abandon_at.take_if(|time| *time <= now).is_some() {
            self.hosts.abandon(self.is_interrupted);
        }
    }

    fn handle(&mut self, input: Input) {
        if let Input::Signal(signal) = input {
            self.offspring.tell(|| Input::Signal(signal));
        }
        match input {
            Input::Event(host, event) => self.observe(host, event),
            Input::Stdin(piece) => self.hosts.send_to_rank_zero(Order::Input(piece)),
            Input::Signal(Signal::INT) if !self.is_interrupted => {
                self.interrupt(AFTER_INTERRUPT);
                self.hosts.broadcast(&Order::Signal(Signal::INT.as_raw()));
            }
            Input::Signal(Signal::INT) | Input::Kill => self.interrupt(Duration::ZERO),
            // Only a reader that has stalled can be keeping the job alive.
            Input::Signal(Signal::TERM) if self.all_exited() => self.interrupt(Duration::ZERO),
            Input::Signal(signal) => {
                self.is_terminating |= signal == Signal::TERM;
                self.hosts.broadcast(&Order::Signal(signal.as_raw()));
            }
            Input::Failed(failure) => self.verdict.blame(failure, Duration::ZERO),
            Input::Written => {}
            Input::Describe(asker) => self.describe(asker),
            Input::Petition(petition) if self.verdict.is_closed() => {
                (petition.reply)(Err("the job is ending".into()))
            }
            Input::Petition(petition) => {
                self.offspring
                    .start(petition, &self.console, &self.own_inputs)
            }
            Input::Spawned(host, ticket, birth) => {
                self.hosts.send(host, Order::Spawned(ticket, birth))
            }
            Input::Obituary(world, rank) => {
                self.offspring.tell(|| Input::Obituary(world, rank));
                if world != self.job.id {
                    self.hosts
                        .broadcast(&Order::Notify(Notice::DiedAbroad { world, rank }));
                }
            }
            Input::WorldEnded(number, ending) => self.world_ended(number, ending),
        }
    }

    fn world_ended(&mut self, number: u32, ending: Ending) {
        self.offspring.ended(number);
        self.offspring.has_survivors |= ending.has_survivors;
        if let Some(failure) = ending.failure.filter(|it| it.0 != Failure::Interrupted) {
            let grace = match (failure.0.is_abort(), self.keep_survivors) {
                (true, _) => AFTER_FAILURE,
                (false, false) => AFTER_LEAVING,
                (false, true) => Duration::MAX,
            };
            self.verdict.blame_world(failure, self.grace(grace));
        }
    }

    fn interrupt(&mut self, grace: Duration) {
        self.is_interrupted = true;
        self.verdict.blame(Failure::Interrupted, grace);
        self.abandon_at = Some(Instant::now() + grace + AFTER_INTERRUPT);
    }

    fn observe(&mut self, host: usize, event: Event) {
        match event {
            Event::Card { rank, card } => self.take_card(rank, card),
            Event::Aborted {
                rank,
                status,
                message,
            } => self.aborted(rank, Cause::Aborted { status, message }),
            Event::Vanished(rank) => self.vanished(rank),
            Event::Exited { rank, exit, joined } => self.exited(rank, exit, joined),
            Event::Spawn { ticket, commands } => {
                let (inputs, home) = (self.own_inputs.clone(), self.hosts.host(host).clone());
                let reply =
                    Box::new(move |birth| _ = inputs.send(Input::Spawned(host, ticket, birth)));
                let _ = self.lineage.head.send(Input::Petition(Petition {
                    commands,
                    home,
                    reply,
                }));
            }
            Event::Testimony(rank, testimony) => self.hear(rank, testimony),
            Event::Remark(text) => self.console.remark(text),
            Event::InputTaken => _ = self.stdin_permits.as_ref().map(|it| it.send(())),
            Event::Broken { reason, status } => self.broken(host, reason, status),
            Event::RollCalled => self.answered(host),
            Event::Finished => {
                self.hosts.finished(host);
                self.answered(host);
            }
        }
    }

    fn take_card(&mut self, rank: u32, card: Vec<u8>) {
        self.cards_given += usize::from(self.cards[rank as usize].replace(card).is_none());
        if self.cards_given == 1 {
            (0..self.ranks.len() as u32).for_each(|rank| self.check_presence(rank));
        }
        if self.cards_given == self.cards.len() {
            self.cards_given = 0;
            let cards: Vec<_> = self.cards.iter_mut().filter_map(Option::take).collect();
            let (world, size) = (self.job.id, cards.len() as u32);
            self.lineage.answer(|| {
                Ok(Newborn {
                    world,
                    size,
                    card: cards[0].clone(),
                })
            });
            self.hosts.broadcast(&Order::Exchanged(cards));
        }
    }

    /// Fails the job if others wait in an exchange that `rank` can no longer come to.
    fn check_presence(&mut self, rank: u32) {
        let is_awaited = self.cards_given > 0 && self.cards[rank as usize].is_none();
        let state = self.ranks[rank as usize];
        if is_awaited && (state.has_exited || state.is_mourned) {
            self.fail(rank, Cause::NeverJoined, AFTER_FAILURE);
        }
    }

    /// An abort may be the effect of a death that is not yet known here. The rank is kept from
    /// exiting until every host has been asked, so no death that they report is its doing.
    fn aborted(&mut self, rank: u32, cause: Cause) {
        let failure = self.hosts.rank_failure(rank, cause);
        if self
            .verdict
            .consider_abort(failure, self.grace(AFTER_LEAVING))
        {
            self.hosts.call_roll();
        }
    }

    fn answered(&mut self, host: usize) {
        if self.hosts.answered(host) {
            self.verdict.confirm_abort(self.grace(AFTER_FAILURE));
            self.hosts.broadcast(&Order::ReleaseAborters);
        }
    }

    fn vanished(&mut self, rank: u32) {
        self.ranks[rank as usize].has_vanished = true;
        if self.keep_survivors {
            self.mourn(rank);
        } else {
            let failure = self.hosts.rank_failure(rank, Cause::Unfinalized);
            self.verdict
                .suspect(rank, failure, self.grace(AFTER_LEAVING));
        }
    }

    fn exited(&mut self, rank: u32, exit: Exit, joined: bool) {
        self.exits += 1;
        self.detector.note_gone(rank, false);
        let state = &mut self.ranks[rank as usize];
        state.has_exited = true;
        let has_finalized = joined && !state.has_vanished && matches!(exit, Exit::Status(_));
        let cause = match exit {
            Exit::Status(0) => state.has_vanished.then_some(Cause::Unfinalized),
            _ => Some(Cause::Ended(exit)),
        };
        if self.keep_survivors && has_finalized {
            // A death may yet make it the root of somebody's last agreement.
            self.announce_death(rank);
        }
        match (cause, self.keep_survivors, has_finalized) {
            (None, ..) => {}
            (Some(cause), true, false) => self.died(rank, cause),
            (Some(cause), true, true) => self.fail(rank, cause, Duration::MAX),
            (Some(cause), false, true) => self.fail(rank, cause, AFTER_LEAVING),
            (Some(cause), false, false) => self.fail(rank, cause, AFTER_FAILURE),
        }
        self.check_presence(rank);
    }

    fn broken(&mut self, host: usize, reason: String, status: u8) {
        let failure = self.hosts.failure(host, reason, status);
        let mut ranks = self.hosts.ranks_of(host).to_vec();
        if !(self.keep_survivors && self.hosts.has_exchanged()) {
            return self.verdict.blame(failure, Duration::ZERO);
        }
        self.report_death(failure);
        ranks.retain(|&rank| !self.ranks[rank as usize].has_exited);
        self.exits += ranks.len();
        ranks.into_iter().for_each(|rank| self.mourn(rank));
    }

    fn died(&mut self, rank: u32, cause: Cause) {
        self.report_death(self.hosts.rank_failure(rank, cause));
        self.mourn(rank);
    }

    fn report_death(&mut self, death: Failure) {
        if !self.verdict.is_ending() {
            let told = death.clone().in_world(self.lineage.number);
            self.console
                .remark(format_args!("{told}; the others go on"));
            self.first_death.get_or_insert(death);
        }
    }

    fn mourn(&mut self, rank: u32) {
        if !std::mem::replace(&mut self.ranks[rank as usize].is_mourned, true) {
            self.detector.note_gone(rank, true);
            self.announce_death(rank);
            self.check_presence(rank);
        }
    }

    fn announce_death(&mut self, rank: u32) {
        self.hosts.broadcast(&Order::Notify(Notice::Died(rank)));
        let _ = self.lineage.head.send(Input::Obituary(self.job.id, rank));
    }

    fn fail(&mut self, rank: u32, cause: Cause, grace: Duration) {
        let failure = self.hosts.rank_failure(rank, cause);
        self.verdict.blame(failure, self.grace(grace));
    }

    /// Ranks that were told to end are given the time to do it their own way.
    fn grace(&self, usual: Duration) -> Duration {
        match (self.is_terminating, self.is_interrupted) {
            (true, _) => usual.max(AFTER_TERMINATE),
            (_, true) => usual.max(AFTER_INTERRUPT),
            _ => usual,
        }
    }
}

/// Waits for the last output to be written, unless the user has lost patience with its reader.
fn await_console(inputs: &Receiver<Input>, is_interrupted: bool) -> Option<Failure> {
    let patience = if is_interrupted {
        AFTER_INTERRUPT
    } else {
        Duration::MAX
    };
    let mut failure = None;
    loop {
        match inputs.recv_timeout(patience) {
            Ok(Input::Written) | Err(_) => return failure,
            Ok(Input::Signal(Signal::INT | Signal::TERM) | Input::Kill) => {
                return Some(Failure::Interrupted);
            }
            Ok(Input::Failed(error)) => failure = Some(error),
            Ok(_) => {}
        }
    }
}
