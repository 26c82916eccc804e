//! The ways in which a job fails, and how each is put to the user.

use std::fmt;
use std::time::Duration;

use rustix::process::Signal;
use serde::{Deserialize, Serialize};

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    /// It exited with this status.
    Status(u8),
    /// The signal with this number killed it.
    Signal(i32),
}

/// How a rank failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// It was killed, or exited with a status other than 0.
    Ended(Exit),
    /// It left while other ranks might still need it.
    Unfinalized,
    /// It left without joining the ranks that wait for it.
    NeverJoined,
    /// It asked for the job to end.
    Aborted {
        /// The status that it asked for.
        status: u8,
        /// Its own account, which may be empty.
        message: String,
    },
}

/// The first thing that went wrong with a job.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// A rank failed.
    #[error("{}", describe(*rank, host.as_deref(), cause))]
    Rank {
        /// The rank.
        rank: u32,
        /// Its host, if the job named its hosts.
        host: Option<String>,
        /// What happened to it.
        cause: Cause,
    },
    /// A program could not be started, or a host could not be reached or was lost.
    #[error("{}{reason}", host.as_ref().map_or(String::new(), |host| format!("host {host}: ")))]
    Host {
        /// The host, if the job named its hosts.
        host: Option<String>,
        /// What happened.
        reason: String,
        /// As from a shell: 127 for a missing program, and 126 for one that cannot be run.
        status: u8,
    },
    /// A world that a rank had spawned failed.
    #[error("in spawned world {0}, {1}")]
    Spawned(u32, Box<Failure>),
    /// No rank could ever go on. The text says who waited for whom.
    #[error("deadlock: every rank waits, and nothing can wake any of them{0}")]
    Deadlocked(String),
    /// The job ran for longer than it was allowed to.
    #[error("the job was still running after {} s, its time limit", .0.as_secs_f64())]
    TimedOut(Duration),
    /// The job was told to stop.
    #[error("the job was interrupted")]
    Interrupted,
    /// Whatever was reading the job's output has stopped.
    #[error("the job's output was closed")]
    OutputClosed,
    /// The job's output could not be written.
    #[error("cannot write the job's output: {0}")]
    Output(String),
}

impl Cause {
    fn status(&self) -> u8 {
        match *self {
            Self::Ended(Exit::Status(status)) | Self::Aborted { status, .. } => status,
            Self::Ended(Exit::Signal(number)) => status_of_signal(number),
            Self::Unfinalized | Self::NeverJoined => 1,
        }
    }
}

impl Failure {
    /// The same failure, said of the world with this number.
    pub(crate) fn in_world(self, number: u32) -> Self {
        match (number, self) {
            (1.., own @ (Self::Rank { .. } | Self::Host { .. } | Self::Deadlocked(_))) => {
                Self::Spawned(number, own.into())
            }
            (_, other) => other,
        }
    }

    pub(crate) fn is_abort(&self) -> bool {
        match self {
            Self::Rank { cause, .. } => matches!(cause, Cause::Aborted { .. }),
            Self::Spawned(_, failure) => failure.is_abort(),
            _ => false,
        }
    }

    /// The exit status that stands for this failure. It is 0 only if a rank aborted with 0.
    pub fn status(&self) -> u8 {
        match self {
            Self::Rank { cause, .. } => cause.status(),
            Self::Host { status, .. } => *status,
            Self::Spawned(_, failure) => failure.status(),
            Self::Deadlocked(_) => 123,
            Self::TimedOut(_) => 124,
            Self::Interrupted => status_of_signal(Signal::INT.as_raw()),
            Self::OutputClosed => status_of_signal(Signal::PIPE.as_raw()),
            Self::Output(_) => 1,
        }
    }
}

fn status_of_signal(number: i32) -> u8 {
    128 | number as u8
}

fn describe(rank: u32, host: Option<&str>, cause: &Cause) -> String {
    let name = format!("rank {rank}");
    let place = host.map_or(String::new(), |host| format!(" on {host}"));
    let what = match cause {
        Cause::Ended(exit) => exit.to_string(),
        Cause::Unfinalized => "ended without calling MPI_Finalize".to_owned(),
        Cause::NeverJoined => "ended without calling MPI_Init, where the others wait".to_owned(),
        Cause::Aborted { status, message } => match message.trim_end() {
            "" => format!("aborted the job with status {status}"),
            message if message.to_lowercase().contains(&name) => return message.to_owned(),
            message => format!("aborted the job: {message}"),
        },
    };
    format!("{name}{place} {what}")
}

const SIGNAL_NAMES: [(Signal, &str); 16] = [
    (Signal::HUP, "SIGHUP"),
    (Signal::INT, "SIGINT"),
    (Signal::QUIT, "SIGQUIT"),
    (Signal::ILL, "SIGILL, illegal instruction"),
    (Signal::TRAP, "SIGTRAP"),
    (Signal::ABORT, "SIGABRT"),
    (Signal::BUS, "SIGBUS, bus error"),
    (Signal::FPE, "SIGFPE, arithmetic error"),
    (Signal::KILL, "SIGKILL"),
    (Signal::USR1, "SIGUSR1"),
    (Signal::SEGV, "SIGSEGV, segmentation fault"),
    (Signal::USR2, "SIGUSR2"),
    (Signal::PIPE, "SIGPIPE"),
    (Signal::ALARM, "SIGALRM"),
    (Signal::TERM, "SIGTERM"),
    (Signal::XCPU, "SIGXCPU, out of CPU time"),
];

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Status(status) => write!(f, "exited with status {status}"),
            Self::Signal(number) => {
                write!(f, "was killed by signal {number}")?;
                let known = SIGNAL_NAMES.iter().find(|(it, _)| it.as_raw() == number);
                known.map_or(Ok(()), |(_, name)| write!(f, " ({name})"))
            }
        }
    }
}
