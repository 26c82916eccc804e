//! Which epochs a process has open on a window, and the rules for opening and closing them.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use methane_device::BiasedLock;

use super::Lock;
use crate::{Error, Group, Result, ensure, error};

/// The other ranks of an epoch. They are set under the state's lock as it opens, and read without.
pub(super) struct Partners {
    len: AtomicUsize,
    ranks: Box<[AtomicU32]>,
}

impl Partners {
    fn new(ranks: usize) -> Self {
        let (len, ranks) = (0.into(), (0..ranks).map(|_| 0.into()).collect());
        Self { len, ranks }
    }

    #[inline(always)]
    fn set(&self, group: &Group, window: &Group) -> Result<()> {
        for index in 0..group.size() {
            let member = group.map().member(index);
            let missing = move || error!(Group, "rank {index} of the group is not in the window");
            let rank = window.rank_of(member.id()).ok_or_else(missing)?;
            self.ranks[index].store(rank as u32, Relaxed);
        }
        self.len.store(group.size(), Relaxed);
        Ok(())
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        let ranks = self.ranks[..self.len.load(Relaxed)].iter();
        ranks.map(|rank| rank.load(Relaxed) as usize)
    }

    /// Takes a step for every rank, even after a failure.
    #[inline(always)]
    pub fn each(&self, mut step: impl FnMut(usize) -> Result<()>) -> Result<()> {
        let mut result = Ok(());
        for rank in self.iter() {
            if let Err(error) = step(rank) {
                result = result.and(Err(error));
            }
        }
        result
    }
}

/// The kind of access epoch.
#[derive(Clone, Copy)]
enum Mode {
    Closed,
    /// After a fence. Any other kind may take its place, since a last fence looks like any other.
    Fence,
    /// To the `targets`.
    Started,
    /// To this many targets.
    Locked(usize),
    /// Says whether the locks were really taken.
    LockedAll(bool),
}

/// A lock that the program has asked for.
#[derive(Clone, Copy)]
pub(super) struct Held {
    pub lock: Lock,
    /// Not so if the program promised that no other would clash with it.
    pub is_taken: bool,
}

struct State {
    mode: Mode,
    held: Box<[Option<Held>]>,
    /// Whether an epoch from the `origins` is open.
    is_exposed: bool,
}

/// The flags repeat what an access needs to know of the state, so that it takes no lock.
pub(super) struct Epochs {
    state: BiasedLock<State>,
    open_to_all: AtomicBool,
    open_to: Box<[AtomicBool]>,
    passive: AtomicBool,
    number: AtomicU32,
    targets: Partners,
    origins: Partners,
}

impl Epochs {
    pub fn new(ranks: usize) -> Self {
        Self {
            state: BiasedLock::new(State {
                mode: Mode::Closed,
                held: vec![None; ranks].into(),
                is_exposed: false,
            }),
            open_to_all: false.into(),
            open_to: (0..ranks).map(|_| false.into()).collect(),
            passive: false.into(),
            number: 0.into(),
            targets: Partners::new(ranks),
            origins: Partners::new(ranks),
        }
    }

    #[inline(always)]
    pub fn is_open_to(&self, rank: usize) -> bool {
        self.open_to_all.load(Relaxed) || self.open_to.get(rank).is_some_and(|it| it.load(Acquire))
    }

    #[inline(always)]
    pub fn check_access(&self, rank: usize) -> Result<()> {
        #[cold]
        fn closed(rank: usize) -> Error {
            error!(
                RmaSync,
                "no fence, start or lock has opened an epoch to rank {rank}"
            )
        }
        match self.is_open_to(rank) {
            true => Ok(()),
            false => Err(closed(rank)),
        }
    }

    #[inline(always)]
    pub fn is_passive(&self) -> bool {
        self.passive.load(Relaxed)
    }

    /// How many fences and starts there have been, wrapped round.
    pub fn number(&self) -> u32 {
        self.number.load(Relaxed)
    }

    /// The caller holds the state's lock.
    #[inline(always)]
    fn advance_number(&self) {
        self.number.store(self.number().wrapping_add(1), Relaxed);
    }

    #[inline(always)]
    pub fn check_passive(&self) -> Result<()> {
        ensure!(
            self.is_passive(),
            RmaSync,
            "no rank of the window is locked"
        );
        Ok(())
    }

    #[inline(always)]
    fn enter(&self, state: &mut State, mode: Mode) {
        let to_all = matches!(mode, Mode::Fence | Mode::LockedAll(_));
        self.open_to_all.store(to_all, Relaxed);
        let passive = matches!(mode, Mode::Locked(_) | Mode::LockedAll(_));
        self.passive.store(passive, Relaxed);
        state.mode = mode;
    }

    pub fn fence(&self, is_last: bool) -> Result<()> {
        let mut state = self.state.lock();
        state.check_unexposed()?;
        state.check_no_access()?;
        self.advance_number();
        self.enter(&mut state, if is_last { Mode::Closed } else { Mode::Fence });
        Ok(())
    }

    /// The gate to each target stays shut until it is [opened](Self::open).
    #[inline(always)]
    pub fn start(&self, targets: &Group, window: &Group) -> Result<&Partners> {
        let mut state = self.state.lock();
        state.check_no_access()?;
        self.targets.set(targets, window)?;
        self.advance_number();
        self.enter(&mut state, Mode::Started);
        Ok(&self.targets)
    }

    /// Gives the targets of the epoch that it closes.
    #[inline(always)]
    pub fn complete(&self) -> Result<&Partners> {
        let mut state = self.state.lock();
        let is_started = matches!(state.mode, Mode::Started);
        ensure!(is_started, RmaSync, "MPI_Win_start has not opened an epoch");
        for rank in self.targets.iter() {
            self.open_to[rank].store(false, Relaxed);
        }
        self.enter(&mut state, Mode::Closed);
        Ok(&self.targets)
    }

    /// Lets accesses through to a target of the epoch.
    #[inline(always)]
    pub fn open(&self, rank: usize) {
        self.open_to[rank].store(true, Release);
    }

    #[inline(always)]
    pub fn post(&self, origins: &Group, window: &Group) -> Result<&Partners> {
        let mut state = self.state.lock();
        state.check_unexposed()?;
        self.origins.set(origins, window)?;
        state.is_exposed = true;
        Ok(&self.origins)
    }

    /// Gives the origins of the exposure epoch, and closes that if it `is_over`.
    #[inline(always)]
    pub fn exposure(&self, is_over: bool) -> Result<&Partners> {
        let is_open = &mut self.state.lock().is_exposed;
        ensure!(*is_open, RmaSync, "MPI_Win_post has not opened an epoch");
        *is_open = !is_over;
        Ok(&self.origins)
    }

    #[inline(always)]
    pub fn lock(&self, rank: usize, held: Held) -> Result<()> {
        let mut state = self.state.lock();
        let count = match state.mode {
            Mode::Locked(count) => count,
            _ => state.check_no_access().map(|()| 0)?,
        };
        let is_new = state.held[rank].is_none();
        ensure!(is_new, RmaSync, "rank {rank} is already locked");
        state.held[rank] = Some(held);
        self.open_to[rank].store(true, Relaxed);
        self.enter(&mut state, Mode::Locked(count + 1));
        Ok(())
    }

    #[inline(always)]
    pub fn unlock(&self, rank: usize) -> Result<Held> {
        let mut state = self.state.lock();
        let (Some(held), &Mode::Locked(count)) = (state.held[rank].take(), &state.mode) else {
            return Err(error!(RmaSync, "MPI_Win_lock has not locked rank {rank}"));
        };
        self.open_to[rank].store(false, Relaxed);
        let mode = match count {
            1 => Mode::Closed,
            _ => Mode::Locked(count - 1),
        };
        self.enter(&mut state, mode);
        Ok(held)
    }

    pub fn lock_all(&self, is_taken: bool) -> Result<()> {
        let mut state = self.state.lock();
        state.check_no_access()?;
        self.enter(&mut state, Mode::LockedAll(is_taken));
        Ok(())
    }

    /// Says whether the locks were really taken.
    pub fn unlock_all(&self) -> Result<bool> {
        let mut state = self.state.lock();
        let Mode::LockedAll(is_taken) = state.mode else {
            return Err(error!(RmaSync, "MPI_Win_lock_all has not opened an epoch"));
        };
        self.enter(&mut state, Mode::Closed);
        Ok(is_taken)
    }
}

impl State {
    #[inline]
    fn check_no_access(&self) -> Result<()> {
        let opener = match self.mode {
            Mode::Closed | Mode::Fence => return Ok(()),
            Mode::Started => "MPI_Win_start",
            Mode::Locked(_) => "MPI_Win_lock",
            Mode::LockedAll(_) => "MPI_Win_lock_all",
        };
        Err(error!(
            RmaSync,
            "an epoch that {opener} opened is still open"
        ))
    }

    #[inline]
    fn check_unexposed(&self) -> Result<()> {
        ensure!(
            !self.is_exposed,
            RmaSync,
            "an epoch that MPI_Win_post opened is still open"
        );
        Ok(())
    }
}
