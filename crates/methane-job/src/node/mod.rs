//! One host's part of a job: starts its ranks, serves them, and reports what becomes of them.
//!
//! A rank costs three descriptors (two pipes and its connection) and a thread that waits for it.
//! In a job that outlives its ranks, another thread waits for its tripwire.

mod binding;
mod command;
mod connection;
mod descriptors;
mod guardian;
mod mailbox;
mod pipes;
mod processes;
mod server;

use std::io;
use std::os::fd::OwnedFd;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;
use rustix::event::{Timespec, poll};
use rustix::io::Errno;
use rustix::process::Signal;

use crate::message::{Chunk, Event, Events, Order, Plan};
use crate::{Exit, spawn_thread};
pub(crate) use descriptors::grow_table;
use mailbox::{Mail, Mailbox, Postbox};
use pipes::OutputPump;
use processes::Processes;
use server::Server;

/// How long processes that the ranks left behind may go on writing output.
const LINGER: Duration = Duration::from_secs(2);

/// The coordinator's handle on a node in this process. Dropping it kills the node's ranks.
pub(crate) struct NodeHandle(Postbox);

impl NodeHandle {
    /// Starts the node on its own thread. Rank 0, if it is here, inherits `stdin`.
    pub(crate) fn start(
        plan: Plan,
        stdin: Option<OwnedFd>,
        events: Events,
        output: Sender<Chunk>,
    ) -> io::Result<Self> {
        let mailbox = Mailbox::new()?;
        let handle = Self(mailbox.postbox());
        spawn_thread("node", move || {
            let node = Node::start(plan, stdin, mailbox, &events, output);
            if let Err(Trouble { reason, status }) = node.and_then(Node::run) {
                events(Event::Broken { reason, status });
            }
            events(Event::Finished);
        })?;
        Ok(handle)
    }

    pub(crate) fn send(&self, order: Order) {
        self.0.post(Mail::Order(order));
    }
}

impl Drop for NodeHandle {
    fn drop(&mut self) {
        self.send(Order::Kill);
    }
}

/// Why a node cannot do its part, with the status that the job should end in.
struct Trouble {
    reason: String,
    status: u8,
}

impl From<io::Error> for Trouble {
    fn from(error: io::Error) -> Self {
        Self {
            reason: format!("cannot run the ranks: {error}"),
            status: 1,
        }
    }
}

struct Node {
    events: Events,
    mailbox: Mailbox,
    server: Server,
    processes: Processes,
    output: OutputPump,
    input: Option<Sender<Vec<u8>>>,
    killed: bool,
    /// When to stop waiting for the end of the output, once every rank has exited.
    linger_until: Option<Instant>,
    drained: bool,
}

impl Node {
    fn start(
        plan: Plan,
        mut stdin: Option<OwnedFd>,
        mailbox: Mailbox,
        events: &Events,
        output: Sender<Chunk>,
    ) -> Result<Self, Trouble> {
        descriptors::reserve(plan.ranks.len())?;
        let mut processes = Processes::new();
        let server = Server::new(&plan, events.clone())?;
        let shares = binding::shares(&plan, events)?;
        let mut input = None;
        if plan.forwards_input && plan.ranks.contains(&0) {
            let (reader, writer) = io::pipe()?;
            input = Some(pipes::feed(writer, events.clone())?);
            stdin = Some(reader.into());
        }
        for (local, &rank) in plan.ranks.iter().enumerate() {
            let mut command = command::for_rank(&plan, local, server.address())?;
            command.stdin(
                stdin
                    .take_if(|_| rank == 0)
                    .map_or(Stdio::null(), Stdio::from),
            );
            let share = shares.as_ref().map(|shares| &shares[local]);
            let started = processes.start(rank, &mut command, share);
            started.map_err(|error| command::cannot_start(&command, &error))?;
        }
        // Threads come last, since each one makes a fork slower.
        processes.watch(&mailbox.postbox())?;
        Ok(Self {
            events: events.clone(),
            output: OutputPump::start(
                processes.take_pipes(plan.world.number),
                output,
                mailbox.postbox(),
            )?,
            mailbox,
            server,
            processes,
            input,
            killed: false,
            linger_until: None,
            drained: false,
        })
    }

    fn run(mut self) -> Result<(), Trouble> {
        while !(self.drained && self.processes.all_exited()) {
            self.serve()?;
            while let Some(mail) = self.mailbox.take() {
                match mail {
                    Mail::Order(order) => self.obey(order)?,
                    Mail::Exited(rank, exit) => self.exited(rank, exit),
                    Mail::Drained => self.drained = true,
                }
            }
            let has_lingered = self.linger_until.is_some_and(|end| end <= Instant::now());
            if has_lingered || self.killed && self.processes.all_exited() {
                self.linger_until = None;
                self.output.stop();
            }
        }
        Ok(())
    }

    /// Waits for mail or for a rank to speak, and serves the ranks.
    fn serve(&mut self) -> io::Result<()> {
        let mut sources = self.server.sources();
        sources.push(self.mailbox.source());
        let left = self
            .linger_until
            .map(|end| end.saturating_duration_since(Instant::now()));
        let left = left.into_iter().chain(self.server.patience()).min();
        let left = left.and_then(|left| Timespec::try_from(left).ok());
        match poll(&mut sources, left.as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let ready: Vec<_> = sources.iter().map(|it| !it.revents().is_empty()).collect();
        self.server.serve(&ready)
    }

    fn obey(&mut self, order: Order) -> io::Result<()> {
        match order {
            Order::Exchanged(cards) => self.server.exchanged(&cards)?,
            Order::Spawned(ticket, birth) => self.server.spawned(ticket, birth),
            Order::Notify(notice) => self.server.notify(notice),
            Order::Signal(number) => {
                if let Some(signal) = Signal::from_named_raw(number) {
                    self.signal(signal, &|_| true);
                }
            }
            Order::Input(piece) => {
                self.input = self.input.take().filter(|it| it.send(piece).is_ok())
            }
            Order::Census(number) => self.server.take_census(number)?,
            Order::CallRoll => self.server.call_roll(),
            Order::ReleaseAborters => self.server.release_aborters(),
            Order::Kill => {
                self.killed = true;
                self.kill(&|_| true);
            }
            Order::Evict(ranks) => self.kill(&|rank| ranks.contains(&rank)),
        }
        Ok(())
    }

    fn signal(&self, signal: Signal, is_meant: &dyn Fn(u32) -> bool) {
        let members = self.server.member_pids(is_meant);
        self.processes.signal(signal, is_meant, members);
    }

    /// They are stopped first: a rank that saw another die before its own turn would complain of it.
    fn kill(&self, is_meant: &dyn Fn(u32) -> bool) {
        self.signal(Signal::STOP, is_meant);
        self.signal(Signal::KILL, is_meant);
    }

    fn exited(&mut self, rank: u32, exit: Exit) {
        let joined = self.server.settle(rank);
        (self.events)(Event::Exited { rank, exit, joined });
        self.processes.note_exit();
        if self.processes.all_exited() {
            self.linger_until = Some(Instant::now() + LINGER);
        }
    }
}
