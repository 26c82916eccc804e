//! What Methane's launcher and its ranks say to each other.
//!
//! The launcher listens on an abstract unix socket named in [`ADDRESS`], so a wrapper that closes
//! descriptors does no harm. It greets a process of its own user with one byte that carries the
//! *card file*, and all that follows is frames. The cards of each exchange are added to that file,
//! once for the whole node, so fetching a card needs no request.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;

use rustix::io::retry_on_intr;
use rustix::rand::{GetRandomFlags, getrandom};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Birth, Command, Parent, Placement, Spawner};

/// The variable that names the launcher's socket.
pub const ADDRESS: &str = "METHANE_INTERNAL_LAUNCHER";

/// The variable that says which rank a process was started as.
pub const RANK: &str = "METHANE_INTERNAL_RANK";

/// The byte that greets a rank. It changes whenever the messages do.
pub const VERSION: u8 = 4;

/// The `PMI_FD` that the launcher gives its ranks. No descriptor has this number, so a program that
/// loads MPICH's own library fails instead of running as many worlds of one.
pub const NO_PMI_FD: &str = "2147483647";

/// What the processes of one job share.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    /// Tells this job from others. It is no secret.
    pub id: u64,
    /// Known only to the job's own processes.
    pub secret: [u8; 32],
}

impl Job {
    /// A new identity and secret, from the kernel's generator.
    pub fn random() -> io::Result<Self> {
        let (mut id, mut secret) = ([0; 8], [0; 32]);
        // Requests of up to 256 bytes are never cut short, but may be interrupted just after boot.
        for bytes in [&mut id[..], &mut secret] {
            retry_on_intr(|| getrandom(&mut *bytes, GetRandomFlags::empty()))?;
        }
        let id = u64::from_le_bytes(id);
        Ok(Self { id, secret })
    }
}

impl std::fmt::Debug for Job {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Job({:016x})", self.id)
    }
}

/// A process's place in its job.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Seat {
    /// The process's rank.
    pub rank: u32,
    /// The number of ranks.
    pub size: u32,
    /// Which of the job's programs it runs.
    pub appnum: u32,
    /// How many processes could usefully run in all.
    pub universe_size: Option<u32>,
    /// The CPUs that the ranks on its node have between them.
    pub usable_cpus: Option<u32>,
    /// The process that started the ranks on its node.
    pub launcher_pid: Option<u32>,
    /// Whether the job goes on when a rank dies.
    pub keeps_survivors: bool,
    /// The process that spawned the job, which waits to meet it.
    pub parent: Option<Parent>,
    /// Which process that is, if the launcher would tell of its death.
    pub spawner: Option<Spawner>,
}

/// From a rank to the launcher.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum FromRank {
    /// The first message: asks to be this rank.
    Join(u32),
    /// The first and only message of a connection on which this rank asks for a new world.
    Spawn(u32, Vec<Command>),
    /// The rank has armed its tripwire.
    Armed,
    /// Gives the rank's card to the next exchange.
    Card(Vec<u8>),
    /// Says whether an exit now would be a failure.
    Active(bool),
    /// Tells of the rank's waits or calls.
    Testimony(crate::testimony::Testimony),
    /// Ends the job.
    Abort {
        /// The job's exit status.
        status: u8,
        /// What to tell the user.
        message: String,
    },
}

/// From the launcher to a rank.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ToRank {
    /// The process is now this rank.
    Seated {
        /// Its place.
        seat: Seat,
        /// The job's identity.
        job: Job,
        /// Where the ranks are.
        placement: Placement,
        /// Where its [`Tripwire`](crate::Tripwire) is in the card file, if it is to arm one.
        tripwire: Option<u64>,
    },
    /// A living process is that rank already, so this one is its child.
    Taken,
    /// Every rank has given its card, and they are here in the card file.
    Exchanged(CardTable),
    /// The answer to [`FromRank::Spawn`].
    Spawned(Birth),
    /// News that the rank did not ask for.
    Notice(Notice),
}

/// News from the launcher.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Notice {
    /// This rank has failed or, after finalizing, exited. The job goes on without it.
    Died(u32),
    /// The same, of a rank of another world that the launcher runs.
    DiedAbroad {
        /// That world's job id.
        world: u64,
        /// The rank.
        rank: u32,
    },
}

/// Puts a census number at the start of the card file, where it is before any card.
pub fn write_census(cards: &File, number: u64) -> io::Result<()> {
    cards.write_all_at(&number.to_le_bytes(), 0)
}

/// The latest census number. A read that is torn by a write may give one that was never written.
pub fn read_census(cards: &File) -> io::Result<u64> {
    let mut number = [0; 8];
    cards.read_exact_at(&mut number, 0)?;
    Ok(u64::from_le_bytes(number))
}

/// The position in the card file of one exchange: the bounds of each card, then the cards.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct CardTable(u64);

impl CardTable {
    /// Adds `cards`, in order of rank, to the end of `file`.
    pub fn append(mut file: &File, cards: &[Vec<u8>]) -> io::Result<Self> {
        let start = file.seek(SeekFrom::End(0))?;
        let mut bound = start + 8 * (cards.len() as u64 + 1);
        let mut bytes = bound.to_le_bytes().to_vec();
        for card in cards {
            bound += card.len() as u64;
            bytes.extend(bound.to_le_bytes());
        }
        bytes.extend(cards.concat());
        file.write_all(&bytes)?;
        Ok(Self(start))
    }

    /// Reads the card of `rank`, which must be in the job.
    pub fn read(self, file: &File, rank: u32) -> io::Result<Vec<u8>> {
        let mut bounds = [[0; 8]; 2];
        file.read_exact_at(bounds.as_flattened_mut(), self.0 + 8 * u64::from(rank))?;
        let [start, end] = bounds.map(u64::from_le_bytes);
        let mut card = vec![0; end.saturating_sub(start) as usize];
        file.read_exact_at(&mut card, start)?;
        Ok(card)
    }
}

/// Encodes `message` as a frame: four bytes of length, then the message.
pub fn frame(message: &impl Serialize) -> Vec<u8> {
    let mut frame =
        postcard::to_extend(message, vec![0; 4]).expect("a vector takes any of our messages");
    let length = frame.len() as u32 - 4;
    frame[..4].copy_from_slice(&length.to_le_bytes());
    frame
}

/// Removes the first frame from `bytes` and decodes it, if all of it has arrived.
pub fn take_frame<M: DeserializeOwned>(bytes: &mut Vec<u8>) -> io::Result<Option<M>> {
    let mut rest = bytes.as_slice();
    match read_frame(&mut rest) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
        result => {
            bytes.drain(..bytes.len() - rest.len());
            result.map(Some)
        }
    }
}

/// Reads one frame, and no byte beyond it.
pub fn read_frame<M: DeserializeOwned>(mut source: impl Read) -> io::Result<M> {
    let mut length = [0; 4];
    source.read_exact(&mut length)?;
    let length = u64::from(u32::from_le_bytes(length));
    // Memory follows the bytes that arrive, not the length that is claimed.
    let mut body = Vec::with_capacity(length.min(4096) as usize);
    if source.take(length).read_to_end(&mut body)? as u64 != length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    postcard::from_bytes(&body)
        .map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error.to_string()))
}
