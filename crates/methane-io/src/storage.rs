//! One process's descriptor of a file, and the system calls on it.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use methane_mpir::{Class, Result};
use parking_lot::Mutex;
use rustix::fs::{CWD, FallocateFlags, SeekFrom, fallocate, seek};

use crate::file_system::{FileSystem, Kind, ask_server, refusal};
use crate::layout::LIMIT;
use crate::scatter::{FEWEST, SPACING, scatter, take_cluster};
use crate::{Direction, Mode};

/// The shortest write for which reserving space first pays.
const WORTH_RESERVING: usize = 256 << 10;

pub struct Storage {
    file: fs::File,
    /// A descriptor that can be mapped, if there is one to be had.
    mappable: OnceLock<Option<fs::File>>,
    path: PathBuf,
    pub system: FileSystem,
    /// Whether this process has changed the file since it last flushed it.
    dirty: AtomicBool,
    /// A lock belongs to the descriptor, so the threads that share one take turns.
    turn: Mutex<()>,
}

impl Storage {
    /// Opens the file. `permissions` are for a new one.
    pub fn open(path: &Path, mode: Mode, permissions: u32) -> Result<Self> {
        let open = || {
            let file = OpenOptions::new()
                .read(!mode.contains(Mode::WRITE_ONLY))
                .write(!mode.contains(Mode::READ_ONLY))
                .create(mode.contains(Mode::CREATE))
                .create_new(mode.contains(Mode::CREATE | Mode::EXCLUSIVE))
                .mode(permissions)
                .open(path)?;
            Ok(Self {
                system: FileSystem::of(&file)?,
                file,
                mappable: OnceLock::new(),
                // The working directory may change before the file is deleted.
                path: std::path::absolute(path)?,
                dirty: AtomicBool::new(false),
                turn: Mutex::new(()),
            })
        };
        open().map_err(|cause| refusal("open", path, cause))
    }

    /// Opens a file that another rank has opened, and may just have made.
    pub fn join(path: &Path, mode: Mode) -> Result<Self> {
        let open = || Self::open(path, mode - Mode::CREATE, 0);
        open().or_else(|error| match (error.class(), path.parent()) {
            // An NFS client remembers that a name was missing until it sees its directory change.
            (Class::NoSuchFile, Some(directory)) if ask_server(CWD, directory).is_ok() => open(),
            _ => Err(error),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn size(&self) -> Result<usize> {
        let size = match self.system.is_local() {
            // After a `stat`, Linux gives the next write a precise time, and so journals the inode.
            true => seek(&self.file, SeekFrom::End(0)),
            false => ask_server(&self.file, "").map(|found| found.stx_size),
        };
        let size = size.or_else(|_| self.file.metadata().map(|metadata| metadata.len()));
        self.check("measure", size.map(|size| size as usize))
    }

    pub fn set_size(&self, size: usize) -> Result<()> {
        let set = self.file.set_len(size as u64);
        self.check_change(format_args!("set {size} bytes as the size of"), set)
    }

    /// Gives the first `size` bytes their space. The C library writes it if the system cannot.
    pub fn allocate(&self, size: usize) -> Result<()> {
        if size == 0 {
            return Ok(());
        }
        let allocated = match allocate(&self.file, size) {
            // It then looks for the holes by reading, which a descriptor for writing does not allow.
            Err(cause) if cause.raw_os_error() == Some(libc::EBADF) => {
                self.reopen().and_then(|file| allocate(&file, size))
            }
            allocated => allocated,
        };
        self.check_change(format_args!("allocate {size} bytes for"), allocated)
    }

    /// The same file, for both reading and writing.
    fn reopen(&self) -> io::Result<fs::File> {
        let same_file = format!("/proc/self/fd/{}", self.file.as_raw_fd());
        OpenOptions::new().read(true).write(true).open(same_file)
    }

    /// Fills `room` from `offset`, and gives how much of it the file had.
    pub fn read(&self, offset: usize, room: &mut [u8]) -> Result<usize> {
        let mut done = 0;
        while done < room.len() {
            let at = offset + done;
            let read = uninterrupted(|| self.file.read_at(&mut room[done..], at as u64));
            match self.check(format_args!("read at byte {at} of"), read)? {
                0 => break,
                len => done += len,
            }
        }
        Ok(done)
    }

    /// Prepares for all of `span` to be written. ext4 otherwise accounts for new space block by
    /// block, which takes a third of the time. If this fails, the write meets the same cause and
    /// reports it.
    pub fn reserve(&self, span: &Range<usize>) {
        let grows = || self.size().is_ok_and(|size| size < span.end);
        if span.len() >= WORTH_RESERVING && self.system.kind == Kind::Ext4 && grows() {
            let (offset, len) = (span.start as u64, span.len() as u64);
            let _ = fallocate(&self.file, FallocateFlags::KEEP_SIZE, offset, len);
        }
    }

    /// Deals `bytes` out to some runs, and changes nothing between them.
    pub fn write_runs(
        &self,
        runs: impl Iterator<Item = Range<usize>>,
        mut bytes: &[u8],
    ) -> Result<()> {
        let (mut runs, mut cluster) = (runs.peekable(), Vec::new());
        while runs.peek().is_some() {
            take_cluster(&mut runs, &mut cluster);
            let own;
            (own, bytes) = bytes.split_at(cluster.iter().map(Range::len).sum());
            self.write_cluster(&cluster, own)?;
        }
        Ok(())
    }

    fn write_cluster(&self, cluster: &[Range<usize>], mut bytes: &[u8]) -> Result<()> {
        if let [.., last] = cluster
            && cluster.len() >= FEWEST
            && let Some(file) = self.mappable()
        {
            // A mapping cannot make the file longer.
            self.write(last.start, &bytes[bytes.len() - last.len()..])?;
            let scattered = scatter(file, cluster, bytes);
            self.dirty.store(true, Relaxed);
            // If not, the plain writes will either work or name the cause.
            if scattered.is_ok() {
                return Ok(());
            }
        }
        cluster.iter().try_for_each(|run| {
            let own;
            (own, bytes) = bytes.split_at(run.len());
            self.reserve(run);
            self.write(run.start, own)
        })
    }

    /// Whether [`write_runs`](Self::write_runs) may be quicker for so many than a write for each.
    pub fn gains_by_mapping(&self, runs: usize, span: &Range<usize>) -> bool {
        runs >= FEWEST && span.len() / runs <= SPACING && self.mappable().is_some()
    }

    /// Other clients of a shared file system would overwrite each other's pages.
    fn mappable(&self) -> Option<&fs::File> {
        let is_fit = || self.system.is_local() && self.file.metadata().is_ok_and(|it| it.is_file());
        let open = || is_fit().then(|| self.reopen().ok()).flatten();
        self.mappable.get_or_init(open).as_ref()
    }

    /// Writes all of `bytes` at `offset`.
    pub fn write(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        let len = bytes.len();
        let written = self.file.write_all_at(bytes, offset as u64);
        self.check_change(
            format_args!("write {len} bytes at byte {offset} of"),
            written,
        )
    }

    /// Sends this process's changes to the device.
    pub fn flush(&self) -> Result<()> {
        if !self.dirty.swap(false, Relaxed) {
            return Ok(());
        }
        match self.file.sync_data() {
            // Devices such as `/dev/null` have nothing to flush.
            Err(cause) if cause.kind() == ErrorKind::InvalidInput => Ok(()),
            Ok(()) => Ok(()),
            failed => self.check_change("flush", failed),
        }
    }

    /// Runs `access`, under a lock of `span` in atomic mode and on NFS. The kernel releases the
    /// lock of a process that dies.
    pub fn guarded<T>(
        &self,
        span: Range<usize>,
        direction: Direction,
        atomic: bool,
        access: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if span.is_empty() || !(atomic || self.system.kind == Kind::Nfs) {
            return access();
        }
        let kind = match direction {
            Direction::Read => libc::F_RDLCK,
            Direction::Write => libc::F_WRLCK,
        };
        let _turn = self.turn.lock();
        self.lock(kind, span)?;
        let result = access();
        self.lock(libc::F_UNLCK, 0..LIMIT).and(result)
    }

    fn lock(&self, kind: libc::c_int, span: Range<usize>) -> Result<()> {
        let lock = libc::flock {
            l_type: kind as libc::c_short,
            l_whence: libc::SEEK_SET as libc::c_short,
            l_start: span.start as i64,
            l_len: span.len() as i64,
            l_pid: 0,
        };
        // SAFETY: the command reads one `flock`.
        let set = || match unsafe { libc::fcntl(self.file.as_raw_fd(), libc::F_OFD_SETLKW, &lock) }
        {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        };
        self.check("lock", uninterrupted(set))
    }

    fn check<T>(&self, action: impl std::fmt::Display, result: io::Result<T>) -> Result<T> {
        result.map_err(|cause| refusal(action, &self.path, cause))
    }

    /// The same for a call that leaves something to flush. That is noted afterwards, or another
    /// thread's flush could clear the note before the change is made.
    fn check_change(&self, action: impl std::fmt::Display, result: io::Result<()>) -> Result<()> {
        self.dirty.store(true, Relaxed);
        self.check(action, result)
    }
}

fn allocate(file: &fs::File, size: usize) -> io::Result<()> {
    // SAFETY: the call takes only numbers.
    let call = || unsafe { libc::posix_fallocate(file.as_raw_fd(), 0, size as i64) };
    uninterrupted(|| match call() {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(code)),
    })
}

fn uninterrupted<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
