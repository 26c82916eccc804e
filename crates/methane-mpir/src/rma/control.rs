//! A rank's control block: the words through which the ranks of a node lock its part of a window.
//!
//! Every lock names its holders, so that a waiter can tell when one has died. An attempt that fails
//! changes nothing, and gives a rank that is in its way.

use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use methane_device::{Presence, cache};

/// The words in a pair of cache lines, which the processor fetches together.
const LINE: usize = 16;

/// Who has the whole memory for an update.
const UPDATER: usize = 0;
/// The rank at which the block's owner is updating one element.
const VISITING: usize = LINE;
/// The owner's presence plus one, or zero while nobody has asked for it.
const PRESENCE: usize = 2 * LINE;
/// Whether the owner is keeping that up to date.
const SHOWING: usize = PRESENCE + 1;
/// Who holds the exclusive lock.
const WRITER: usize = 3 * LINE;
/// How many ranks of the node are waiting for a lock.
const WAITING: usize = WRITER + 1;
/// Whether the owner's server has requests for a lock in its queue.
const QUEUED: usize = WRITER + 2;
/// One rank of the node that waits for the exclusive lock, and above [`NAME`] how many have before.
const NEXT_WRITER: usize = WRITER + 3;
/// From here, a bit for each rank that holds a shared lock. Then comes a tally for each mate.
const READERS: usize = WRITER + 4;

/// The bits of [`NEXT_WRITER`] that name a rank.
const NAME: u64 = u32::MAX as u64;

/// Set in a tally when the server has refused a request.
const REFUSED: u64 = 1 << 63;

/// The kinds of lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lock {
    /// Other ranks may hold shared locks at the same time.
    Shared,
    /// No other rank holds any.
    Exclusive,
}

/// One wait of one rank for the exclusive lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Writer {
    pub rank: usize,
    /// Tells it from the rank's other waits.
    pub turn: u32,
}

/// Where a control block lies. A word that names a rank holds that rank plus one.
#[derive(Clone, Copy)]
pub(super) struct Control {
    words: NonNull<AtomicU64>,
    ranks: u32,
    seats: u32,
}

// SAFETY: it is a shared reference to atomics.
unsafe impl Send for Control {}
// SAFETY: as for `Send`.
unsafe impl Sync for Control {}

impl Control {
    /// The bytes in a block, for a window of `ranks` of which `seats` are on the node.
    pub fn len(ranks: usize, seats: usize) -> usize {
        (first_tally(ranks) + seats).next_multiple_of(LINE) * size_of::<u64>()
    }

    /// # Safety
    /// `start` is aligned, and leads to [`len`](Self::len) bytes that began as zeros and are used
    /// for nothing else. They outlive the result and its copies.
    pub unsafe fn at(start: NonNull<u8>, ranks: usize, seats: usize) -> Self {
        Self {
            words: start.cast(),
            ranks: ranks as u32,
            seats: seats as u32,
        }
    }

    #[inline(always)]
    fn word(&self, index: usize) -> &AtomicU64 {
        assert!(index <= READERS || index < first_tally(self.ranks as usize) + self.seats as usize);
        // SAFETY: the word lies in the block, for which the caller of `at` vouches.
        unsafe { self.words.add(index).as_ref() }
    }

    /// The rank that a word names. The program can scribble on the block, so it is kept in range.
    fn named(&self, word: u64) -> usize {
        (word - 1).min(u64::from(self.ranks) - 1) as usize
    }

    #[inline(always)]
    fn claim(&self, index: usize, rank: usize) -> Result<(), usize> {
        let word = self.word(index);
        let claimed = word.compare_exchange(0, rank as u64 + 1, SeqCst, Relaxed);
        claimed.map(drop).map_err(|holder| self.named(holder))
    }

    #[inline(always)]
    fn check_free(&self, index: usize) -> Result<(), usize> {
        match self.word(index).load(SeqCst) {
            0 => Ok(()),
            holder => Err(self.named(holder)),
        }
    }

    /// Asks for the only copy of the locks' line, which a look and then a mark would fetch twice.
    #[inline(always)]
    pub fn draw_locks(&self) {
        cache::prepare_write(self.word(WRITER));
    }

    /// Takes a lock for `rank`. Looking first keeps a waiter from disturbing anybody.
    #[inline]
    pub fn try_lock(&self, rank: usize, lock: Lock) -> Result<(), usize> {
        self.check_available(lock)?;
        self.mark(rank, lock)
    }

    /// Looks whether a lock could be taken.
    #[inline(always)]
    pub fn check_available(&self, lock: Lock) -> Result<(), usize> {
        self.check_free(WRITER)?;
        match lock {
            Lock::Shared => Ok(()),
            Lock::Exclusive => self.check_no_readers(),
        }
    }

    /// Takes a lock without looking first. Readers and writers each make their mark and then look
    /// for the other's, so at least one of them sees a clash. It withdraws its mark, which may have
    /// turned others away meanwhile.
    #[inline(always)]
    pub fn mark(&self, rank: usize, lock: Lock) -> Result<(), usize> {
        let clash = match lock {
            Lock::Shared => {
                self.word(READERS + rank / 64).fetch_or(bit(rank), SeqCst);
                self.check_free(WRITER)
            }
            Lock::Exclusive => {
                self.claim(WRITER, rank)?;
                self.check_no_readers()
            }
        };
        clash.inspect_err(|_| self.unlock(rank, lock))
    }

    #[inline]
    fn check_no_readers(&self) -> Result<(), usize> {
        let mut first = 0;
        while first < self.ranks as usize {
            // SAFETY: the block has a bit for each rank.
            let readers = unsafe { self.words.add(READERS + first / 64).as_ref() }.load(SeqCst);
            if readers != 0 {
                return Err(self.named(first as u64 + u64::from(readers.trailing_zeros()) + 1));
            }
            first += 64;
        }
        Ok(())
    }

    /// Gives a lock back, which on x86-64 is also a full memory fence.
    #[inline]
    pub fn unlock(&self, rank: usize, lock: Lock) {
        match lock {
            Lock::Shared => self.word(READERS + rank / 64).fetch_and(!bit(rank), SeqCst),
            Lock::Exclusive => self.word(WRITER).swap(0, SeqCst),
        };
    }

    /// Runs `wait`, during which [`is_contended`](Self::is_contended) holds.
    pub fn contend<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.word(WAITING).fetch_add(1, Relaxed);
        let result = wait();
        self.word(WAITING).fetch_sub(1, Relaxed);
        result
    }

    /// Whether anybody is waiting for a lock.
    #[inline]
    pub fn is_contended(&self) -> bool {
        self.word(WAITING).load(Relaxed) != 0 || self.has_queue()
    }

    /// Tells the server that `rank` waits for the exclusive lock, unless another mate has.
    pub fn announce_writer(&self, rank: usize) {
        let name = |word| (word & NAME == 0).then(|| word + rank as u64 + 1);
        let _ = self.word(NEXT_WRITER).fetch_update(Relaxed, Relaxed, name);
    }

    /// Ends the announcement of `rank`, if it has made one.
    pub fn retire_writer(&self, rank: usize) {
        let next =
            |word: u64| (word & NAME == rank as u64 + 1).then(|| (word | NAME).wrapping_add(1));
        let _ = self.word(NEXT_WRITER).fetch_update(Relaxed, Relaxed, next);
    }

    pub fn next_writer(&self) -> Option<Writer> {
        let word = self.word(NEXT_WRITER).load(Relaxed);
        (word & NAME != 0).then(|| Writer {
            rank: self.named(word & NAME),
            turn: (word >> NAME.count_ones()) as u32,
        })
    }

    /// The server sets this before it tries a lock, and a mate reads it after unlocking: so either
    /// the server gets the lock, or the mate knows to tell it.
    pub fn set_queue(&self, has_queue: bool) {
        self.word(QUEUED).store(has_queue.into(), SeqCst);
    }

    #[inline]
    pub fn has_queue(&self) -> bool {
        self.word(QUEUED).load(SeqCst) != 0
    }

    /// Claims the whole memory for an update by `rank`, who then waits for visitors to leave.
    #[inline]
    pub fn try_begin_update(&self, rank: usize) -> Result<(), usize> {
        self.check_free(UPDATER)?;
        self.claim(UPDATER, rank)
    }

    #[inline]
    pub fn end_update(&self) {
        self.word(UPDATER).store(0, Release);
    }

    #[inline(always)]
    pub fn check_no_updater(&self) -> Result<(), usize> {
        self.check_free(UPDATER)
    }

    /// Says that the owner is about to update one element at `target`, unless another of its
    /// threads has said the like.
    #[inline(always)]
    pub fn begin_visit(&self, target: usize) -> bool {
        self.claim(VISITING, target).is_ok()
    }

    #[inline(always)]
    pub fn end_visit(&self) {
        self.word(VISITING).store(0, Release);
    }

    #[inline]
    pub fn is_visiting(&self, target: usize) -> bool {
        self.word(VISITING).load(SeqCst) == target as u64 + 1
    }

    pub fn set_presence(&self, presence: Presence) {
        self.word(PRESENCE).store(presence as u64 + 1, Relaxed);
    }

    #[inline]
    pub fn is(&self, presence: Presence) -> bool {
        self.word(PRESENCE).load(Relaxed) == presence as u64 + 1
    }

    /// Whether the caller is the first to want a presence that is not being shown, and so has to
    /// nudge the owner. Until that is served, the owner counts as away.
    #[inline]
    pub fn ask_for_presence(&self) -> bool {
        let (word, away) = (self.word(PRESENCE), Presence::Away as u64 + 1);
        word.load(Relaxed) == 0 && word.compare_exchange(0, away, SeqCst, Relaxed).is_ok()
    }

    /// Whether the owner has been asked for its presence, and is now to start showing it.
    pub fn begin_showing(&self) -> bool {
        self.word(PRESENCE).load(SeqCst) != 0 && self.word(SHOWING).swap(1, SeqCst) == 0
    }

    pub fn end_showing(&self) {
        // In this order, so that the nudge of whoever asks next finds it ended.
        self.word(SHOWING).store(0, SeqCst);
        self.word(PRESENCE).store(0, SeqCst);
    }

    #[inline]
    fn tally(&self, seat: u32) -> &AtomicU64 {
        self.word(first_tally(self.ranks as usize) + seat as usize)
    }

    /// Counts one more of a mate's requests as served.
    pub fn count_served(&self, seat: u32, refused: bool) {
        if refused {
            self.tally(seat).fetch_or(REFUSED, Relaxed);
        }
        self.tally(seat).fetch_add(1, Release);
    }

    /// How many of a mate's requests have been served.
    #[inline]
    pub fn served(&self, seat: u32) -> u64 {
        self.tally(seat).load(Acquire) & !REFUSED
    }

    /// Whether one of them has been refused since this was last asked.
    #[inline]
    pub fn take_refusal(&self, seat: u32) -> bool {
        let tally = self.tally(seat);
        tally.load(Relaxed) & REFUSED != 0 && tally.fetch_and(!REFUSED, Relaxed) & REFUSED != 0
    }
}

#[inline(always)]
fn first_tally(ranks: usize) -> usize {
    (READERS + ranks.div_ceil(64)).next_multiple_of(LINE)
}

#[inline(always)]
fn bit(rank: usize) -> u64 {
    1 << (rank % 64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn presence_is_shown_from_one_asking_until_it_lapses() {
        let mut block = vec![0_u64; Control::len(2, 2) / 8];
        // SAFETY: the block is zeroed, long enough, and outlives the test.
        let control = unsafe { Control::at(NonNull::from(&mut block[..]).cast(), 2, 2) };
        for _ in 0..2 {
            assert!(!control.begin_showing());
            assert!(control.ask_for_presence() && !control.ask_for_presence());
            assert!(control.is(Presence::Away));
            assert!(control.begin_showing() && !control.begin_showing());
            control.set_presence(Presence::Polling);
            assert!(control.is(Presence::Polling) && !control.ask_for_presence());
            control.end_showing();
            assert!(!control.is(Presence::Polling));
        }
    }

    #[test]
    fn one_writer_is_announced_at_a_time_and_each_wait_has_its_own_turn() {
        let mut block = vec![0_u64; Control::len(2, 2) / 8];
        // SAFETY: the block is zeroed, long enough, and outlives the test.
        let control = unsafe { Control::at(NonNull::from(&mut block[..]).cast(), 2, 2) };
        for turn in 0..2 {
            assert_eq!(control.next_writer(), None);
            control.announce_writer(0);
            control.announce_writer(1);
            control.retire_writer(1);
            assert_eq!(control.next_writer(), Some(Writer { rank: 0, turn }));
            control.retire_writer(0);
        }
    }

    #[test]
    fn locks_agree_with_a_list_of_their_holders() {
        const RANKS: usize = 130;
        let mut block = vec![0_u64; Control::len(RANKS, 1) / 8];
        // SAFETY: the block is zeroed, long enough, and outlives the test.
        let control = unsafe { Control::at(NonNull::from(&mut block[..]).cast(), RANKS, 1) };
        let (mut random, mut holders) = (fastrand::Rng::with_seed(1), Vec::new());
        for _ in 0..5000 {
            let rank = random.usize(..RANKS);
            let lock = [Lock::Shared, Lock::Exclusive][random.usize(..2)];
            if !holders.is_empty() && (random.bool() || holders.iter().any(|&(r, _)| r == rank)) {
                let (rank, lock) = holders.swap_remove(random.usize(..holders.len()));
                control.unlock(rank, lock);
                continue;
            }
            let clashes = |held| held == Lock::Exclusive || lock == Lock::Exclusive;
            let mut obstacles = holders.iter().filter(|&&(_, held)| clashes(held));
            let is_available = control.check_available(lock).is_ok();
            assert_eq!(is_available, obstacles.clone().next().is_none());
            // To mark without looking is what a rank does that has lost a race.
            let attempt = [Control::try_lock, Control::mark][random.usize(..2)];
            match attempt(&control, rank, lock) {
                Ok(()) => {
                    assert_eq!(obstacles.next(), None);
                    holders.push((rank, lock));
                }
                Err(named) => assert!(obstacles.any(|&(holder, _)| holder == named)),
            }
        }
    }
}
