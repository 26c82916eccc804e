//! The near end: the command that reaches an agent, with a thread for each direction.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use rustix::process::{Pid, Signal, kill_process_group};

use super::pulse::{self, Incoming, Patience};
use super::{GREETING, Report, lines};
use crate::message::{Chunk, Event, Events, Order, Plan};
use crate::{slurm, spawn_thread};

/// The coordinator's handle on a node on another host. Dropping it hangs up.
pub(crate) struct RemoteHandle {
    orders: Sender<Order>,
    command: Option<Child>,
    progress: Arc<Progress>,
}

#[derive(Default)]
struct Progress {
    has_greeted: AtomicBool,
    has_finished: AtomicBool,
}

impl RemoteHandle {
    /// Runs `command`. Whatever goes wrong with it arrives as [`Event::Broken`].
    pub(crate) fn start(
        command: &[OsString],
        plan: Plan,
        events: Events,
        output: Sender<Chunk>,
    ) -> io::Result<Self> {
        let (orders, waiting) = crossbeam_channel::unbounded();
        let mut handle = Self {
            orders,
            command: None,
            progress: Arc::default(),
        };
        let tool = command[0].display().to_string();
        let mut child = match spawn(command) {
            Ok(child) => child,
            Err(error) => {
                give_up(&events, format!("cannot run {tool}: {error}"));
                return Ok(handle);
            }
        };
        let pipes = child.stdin.take().zip(child.stdout.take());
        handle.command = Some(child);
        let (stdin, stdout) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let listener = Listener {
            source: BufReader::new(Incoming::new(stdout)),
            timeout: plan.host_timeout,
            ranks: plan.ranks.clone(),
            progress: handle.progress.clone(),
            events,
            output,
        };
        spawn_thread("agent-in", move || send_orders(stdin, &plan, &waiting))?;
        spawn_thread("agent-out", move || listener.run(&tool))?;
        Ok(handle)
    }

    pub(crate) fn send(&self, order: Order) {
        let ends_job = match order {
            Order::Signal(number) => [Signal::INT, Signal::TERM]
                .map(Signal::as_raw)
                .contains(&number),
            _ => matches!(order, Order::Kill),
        };
        if ends_job && !self.progress.has_greeted.load(Ordering::Relaxed) {
            self.hang_up();
        }
        let _ = self.orders.send(order);
    }

    fn hang_up(&self) {
        if let Some(command) = &self.command {
            let _ = kill_process_group(Pid::from_child(command), Signal::KILL);
        }
    }
}

impl Drop for RemoteHandle {
    fn drop(&mut self) {
        // After a proper finish the command ends by itself, and `srun` must, to close its step.
        if !self.progress.has_finished.load(Ordering::Relaxed) {
            self.hang_up();
        }
        if let Some(mut command) = self.command.take() {
            let _ = spawn_thread("agent-end", move || command.wait());
        }
    }
}

fn spawn(words: &[OsString]) -> io::Result<Child> {
    let mut command = Command::new(&words[0]);
    command
        .args(&words[1..])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    for name in slurm::RANK_VARIABLES {
        command.env_remove(name);
    }
    // In a group of its own, it does not get the Ctrl-C that it is to carry to the ranks.
    command.process_group(0).spawn()
}

fn give_up(events: &Events, reason: String) {
    events(Event::Broken { reason, status: 1 });
    events(Event::Finished);
}

fn send_orders(mut sink: ChildStdin, plan: &Plan, orders: &Receiver<Order>) -> io::Result<()> {
    block_sigpipe();
    lines::write(&mut sink, plan)?;
    loop {
        match orders.recv_timeout(pulse::beat(plan.host_timeout)) {
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            order => lines::write(&mut sink, &order.ok())?,
        }
    }
}

/// Keeps this thread's writes to a command that has ended from killing a C program that spawns.
fn block_sigpipe() {
    // SAFETY: the set is initialised before it is read, and only this thread's mask changes.
    unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigemptyset(&mut signals);
        libc::sigaddset(&mut signals, libc::SIGPIPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, &signals, std::ptr::null_mut());
    }
}

struct Listener {
    source: BufReader<Incoming>,
    timeout: Duration,
    ranks: Vec<u32>,
    progress: Arc<Progress>,
    events: Events,
    output: Sender<Chunk>,
}

impl Listener {
    fn run(mut self, tool: &str) {
        if !self.await_greeting() {
            let reason = format!("cannot be reached: {tool} ended without starting {GREETING}");
            return give_up(&self.events, reason);
        }
        self.progress.has_greeted.store(true, Ordering::Relaxed);
        self.source.get_mut().patience = Some(Patience::with_agent(self.timeout));
        if let Err(error) = self.relay() {
            let seconds = self.timeout.as_secs();
            give_up(
                &self.events,
                match error.kind() {
                    io::ErrorKind::UnexpectedEof => format!("lost its connection through {tool}"),
                    io::ErrorKind::TimedOut => {
                        format!("has been silent for {seconds} s (METHANE_HOST_TIMEOUT)")
                    }
                    _ => format!("its agent cannot be understood: {error}"),
                },
            );
        }
    }

    fn await_greeting(&mut self) -> bool {
        let mut lines = (&mut self.source).split(b'\n').map_while(Result::ok);
        lines.any(|line| line.ends_with(GREETING.as_bytes()))
    }

    fn relay(&mut self) -> io::Result<()> {
        loop {
            match lines::read(&mut self.source)? {
                Report::Output(chunk) => _ = self.output.send(chunk),
                Report::Beat => {}
                Report::Event(Event::Finished) => {
                    self.progress.has_finished.store(true, Ordering::Relaxed);
                    (self.events)(Event::Finished);
                    return Ok(());
                }
                Report::Event(
                    Event::Card { rank, .. }
                    | Event::Aborted { rank, .. }
                    | Event::Testimony(rank, _)
                    | Event::Vanished(rank)
                    | Event::Exited { rank, .. },
                ) if self.ranks.binary_search(&rank).is_err() => {
                    return Err(io::Error::other(format!("rank {rank} is not on this host")));
                }
                Report::Event(event) => (self.events)(event),
            }
        }
    }
}
