//! The client of PMI-1, which Hydra, Flux and `srun --mpi=pmi2` all serve.

mod mapping;
mod wire;

use std::fs::File;
use std::io;
use std::net::TcpStream;
use std::os::fd::{BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use rustix::fs::{FileType, fstat};
use rustix::io::{FdFlags, fcntl_getfd, fcntl_setfd};

use crate::detect::number;
use crate::launcher::{Launcher, lock, show};
use crate::protocol::{self, Seat};
use crate::{Error, Job, Placement, Result};
use wire::Wire;

pub(crate) const NAME: &str = "a PMI-1 launcher (Hydra, Flux or srun --mpi=pmi2)";

/// The most hexadecimal digits in one value. Slurm reads a whole request in 1,024 bytes.
const LONGEST_VALUE: usize = 768;

/// Follows each piece of a value but the last.
const MORE: char = '+';

pub(crate) struct Pmi1 {
    wire: Mutex<Wire>,
    seat: Seat,
    space: String,
    digits_per_piece: usize,
    /// How many exchanges are over. A key may be put only once, so each has its own.
    exchanges: AtomicU32,
}

/// Takes the socket whose number is in `PMI_FD`, and keeps it from this process's children.
pub(crate) fn inherited_socket(number: &str) -> Result<File> {
    let closed = || Error::Launcher(format!("PMI_FD is {number}, which is no inherited socket"));
    let raw = number.parse::<RawFd>().ok().filter(|&raw| raw >= 0);
    let raw = raw.ok_or_else(closed)?;
    // SAFETY: the calls below only fail if the descriptor is not open.
    let fd = unsafe { BorrowedFd::borrow_raw(raw) };
    let is_socket = fstat(fd).is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode).is_socket());
    if !is_socket || fcntl_getfd(fd) != Ok(FdFlags::empty()) {
        return Err(closed());
    }
    fcntl_setfd(fd, FdFlags::CLOEXEC).map_err(io::Error::from)?;
    // SAFETY: the launcher gave it to this library, and the flag shows that it was not yet taken.
    Ok(unsafe { File::from_raw_fd(raw) })
}

impl Pmi1 {
    pub(crate) fn over_socket(socket: File) -> Result<Self> {
        Self::start(Wire::new(socket), number("PMI_RANK")?, number("PMI_SIZE")?)
    }

    /// Joins through Hydra's `-pmi-port`, where the server says which rank this is.
    pub(crate) fn over_port(port: &str, id: &str) -> Result<Self> {
        let socket = TcpStream::connect(port)?;
        socket.set_nodelay(true)?;
        let mut wire = Wire::new(OwnedFd::from(socket).into());
        wire.request(&format!("cmd=initack pmiid={id}"), "initack")?;
        let size = wire.reply("set")?.number("size")?;
        let rank = wire.reply("set")?.number("rank")?;
        wire.reply("set")?;
        Self::start(wire, rank, size)
    }

    fn start(mut wire: Wire, rank: u32, size: u32) -> Result<Self> {
        if rank >= size {
            return Err(Error::Launcher(format!(
                "there is no rank {rank} of {size}"
            )));
        }
        let init = "cmd=init pmi_version=1 pmi_subversion=1";
        wire.request(init, "response_to_init")?;
        let longest = wire.request("cmd=get_maxes", "maxes")?;
        let longest = longest.number("vallen_max")? as usize;
        let appnum = wire.request("cmd=get_appnum", "appnum")?;
        let universe = wire.request("cmd=get_universe_size", "universe_size")?;
        let space = wire.request("cmd=get_my_kvsname", "my_kvsname")?;
        Ok(Self {
            seat: Seat {
                rank,
                size,
                // Both are -1 when unknown.
                appnum: appnum.number("appnum").unwrap_or(0),
                universe_size: universe.number("size").ok().filter(|&all| all >= size),
                ..Seat::default()
            },
            space: space.field("kvsname")?.to_owned(),
            digits_per_piece: longest.saturating_sub(2).clamp(2, LONGEST_VALUE),
            wire: Mutex::new(wire),
            exchanges: AtomicU32::new(0),
        })
    }

    fn put(&self, key: &str, value: &[u8]) -> Result<()> {
        // The leading letter keeps an empty value from being an empty field.
        let text = format!("x{}", wire::to_hex(value));
        let mut rest = text.as_str();
        for index in 0.. {
            let piece;
            (piece, rest) = rest.split_at(rest.len().min(self.digits_per_piece));
            let mut put = format!(
                "cmd=put kvsname={} key={key}-{index} value={piece}",
                self.space
            );
            put.extend((!rest.is_empty()).then_some(MORE));
            lock(&self.wire).request(&put, "put_result")?;
            if rest.is_empty() {
                break;
            }
        }
        Ok(())
    }

    fn get_text(&self, key: &str) -> Result<String> {
        let get = format!("cmd=get kvsname={} key={key}", self.space);
        let reply = lock(&self.wire).request(&get, "get_result")?;
        Ok(reply.field("value")?.to_owned())
    }

    fn get(&self, key: &str) -> Result<Vec<u8>> {
        let mut text = String::new();
        for index in 0.. {
            text += &self.get_text(&format!("{key}-{index}"))?;
            if !text.ends_with(MORE) {
                break;
            }
            text.pop();
        }
        let value = text.strip_prefix('x').and_then(wire::from_hex);
        value.ok_or_else(|| Error::Launcher(format!("it changed the value of {key}")))
    }

    /// The launcher's own account of the nodes, which all ranks have or all lack.
    fn stated_placement(&self) -> Option<Placement> {
        let mapping = self.get_text("PMI_process_mapping").ok()?;
        mapping::parse(&mapping, self.seat.size)
    }
}

impl Launcher for Pmi1 {
    fn name(&self) -> &'static str {
        NAME
    }

    fn seat(&self) -> Seat {
        self.seat
    }

    fn exchange(&self, card: &[u8]) -> Result<(Job, Placement)> {
        let (round, rank) = (self.exchanges.load(Ordering::Relaxed) + 1, self.seat.rank);
        let host_key = |rank| format!("methane-host-{round}-{rank}");
        let job_key = format!("methane-job-{round}");
        let stated = self.stated_placement();
        if stated.is_none() {
            let system = rustix::system::uname();
            self.put(&host_key(rank), system.nodename().to_bytes())?;
        }
        if rank == 0 {
            self.put(&job_key, &protocol::frame(&Job::random()?))?;
        }
        self.put(&card_key(round, rank), card)?;
        lock(&self.wire).request("cmd=barrier_in", "barrier_out")?;
        self.exchanges.store(round, Ordering::Relaxed);

        let job = protocol::read_frame(self.get(&job_key)?.as_slice())?;
        if let Some(placement) = stated {
            return Ok((job, placement));
        }
        let hosts = (0..self.seat.size).map(|rank| self.get(&host_key(rank)));
        let hosts = hosts.collect::<Result<Vec<_>>>()?;
        Ok((job, Placement::from_labels(hosts)))
    }

    fn card(&self, rank: u32) -> Result<Vec<u8>> {
        self.get(&card_key(self.exchanges.load(Ordering::Relaxed), rank))
    }

    fn abort(&self, status: u8, message: &str) {
        show(message);
        // If another thread is waiting on the server, the exit alone must end the job.
        if let Ok(wire) = self.wire.try_lock() {
            let _ = wire.send(&format!("cmd=abort exitcode={status}"));
        }
    }

    fn finalize(&self) {
        // The process is on its way out, and could do nothing about a failure.
        let _ = lock(&self.wire).request("cmd=finalize", "finalize_ack");
    }
}

fn card_key(round: u32, rank: u32) -> String {
    format!("methane-card-{round}-{rank}")
}
