//! Atomic updates of memory that this process can load and store.
//!
//! One aligned word is updated by a hardware atomic. Anything else claims the target's whole memory
//! and runs the vector kernels, which is many times quicker than an atomic for each element. The two
//! exclude each other: a rank says in its own control block which target it is visiting for a word,
//! and a claimant waits for the visitors to leave. So ranks that share a counter contend only for it.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

use methane_datatype::{Buffer, BufferMut, Category, Op, PredefinedOp};

use super::Core;
use super::control::Control;

/// The longest type that can be compared and swapped.
pub(super) const WIDEST: usize = 16;

/// How long a claimant waits for a visitor, which may have lost its core, before it withdraws.
const SPINS: u32 = 256;

/// What becomes of the target's elements.
#[derive(Clone, Copy)]
pub(super) enum Change<'a> {
    /// They are combined with these.
    Combine(PredefinedOp, Buffer<'a>),
    /// The one element becomes `value` if it equals `compare`.
    Swap {
        value: Buffer<'a>,
        compare: Buffer<'a>,
    },
}

/// A change, and the place for what the target held before it.
#[derive(Clone, Copy)]
pub(super) struct Update<'a> {
    pub change: Change<'a>,
    pub result: Option<BufferMut<'a>>,
}

/// The whole of a rank's memory, until this is dropped.
pub(super) struct Claim(Control);

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.end_update();
    }
}

impl Core {
    /// Updates the memory of the mate `rank`, or gives a rank that is in the way.
    #[inline(always)]
    pub(super) fn try_update(
        &self,
        rank: usize,
        target: BufferMut,
        update: &Update,
    ) -> Result<(), usize> {
        if let Some(word) = update.single_word(target) {
            let own = self.own().control;
            if own.begin_visit(rank) {
                let is_free = self.control_of(rank).check_no_updater();
                // SAFETY: the word is the target's one element, and aligned.
                let visited = is_free.map(|()| unsafe { update.apply_to_word(word, target) });
                own.end_visit();
                return visited;
            }
        }
        let _claim = self.try_claim(rank)?;
        update.apply(target);
        Ok(())
    }

    /// Keeps every other update away from the memory of the mate `rank`.
    pub(super) fn try_claim(&self, rank: usize) -> Result<Claim, usize> {
        let control = self.control_of(rank);
        control.try_begin_update(self.comm.rank())?;
        let claim = Claim(control);
        let stays = |&mate: &usize| (0..SPINS).all(|_| self.control_of(mate).is_visiting(rank));
        self.mates
            .iter()
            .copied()
            .find(stays)
            .map_or(Ok(claim), Err)
    }

    #[inline(always)]
    pub(super) fn control_of(&self, rank: usize) -> Control {
        self.peers[rank].mate.expect("it is a mate").control
    }
}

impl Update<'_> {
    /// Applies it to memory that nobody else is updating.
    pub fn apply(&self, target: BufferMut) {
        match self.change {
            Change::Combine(op, data) => {
                self.report(target.as_buffer());
                Op::of(op).reduce(data, target);
            }
            Change::Swap { value, compare } => {
                // The result may lie where either operand does.
                let [value, compare] = [value, compare].map(packed::<WIDEST>);
                let is_equal = packed(target.as_buffer()) == compare;
                self.report(target.as_buffer());
                if is_equal {
                    target.copy_from(Buffer::from_bytes(&value));
                }
            }
        }
    }

    #[inline(always)]
    fn report(&self, before: Buffer) {
        if let Some(result) = self.result {
            result.copy_from(before);
        }
    }

    /// The target's address, if it is one predefined element that a hardware atomic can update.
    #[inline(always)]
    fn single_word(&self, target: BufferMut) -> Option<*mut u8> {
        let (word, len) = (target.contiguous()?, target.len());
        let is_one = target.count() == 1 && target.datatype().predefined().is_some();
        let is_whole = match self.change {
            Change::Combine(op, data) => op == PredefinedOp::NoOp || data.len() == len,
            Change::Swap { .. } => true,
        };
        let fits = matches!(len, 4 | 8) && word.addr() & (len - 1) == 0;
        (is_one && is_whole && fits).then_some(word)
    }

    /// # Safety
    /// `word` is what [`single_word`](Self::single_word) gave for `target`.
    #[inline(always)]
    unsafe fn apply_to_word(&self, word: *mut u8, target: BufferMut) {
        let datatype = target.datatype();
        let is_integer = datatype.basic().map(|it| it.category()) == Some(Category::Integer);
        macro_rules! apply {
            ($Atomic:ty, $Word:ty) => {{
                // SAFETY: the caller's promise; every other update of it is atomic or kept away.
                let atomic = unsafe { <$Atomic>::from_ptr(word.cast()) };
                let number = |buffer| <$Word>::from_ne_bytes(packed(buffer));
                let combined = |op, data, mut held: $Word| {
                    // SAFETY: one element of the type is a word.
                    let element = unsafe { BufferMut::new((&raw mut held).cast(), 1, datatype) };
                    Op::of(op).reduce(data, element);
                    Some(held)
                };
                let before = match self.change {
                    Change::Combine(PredefinedOp::NoOp, _) => atomic.load(SeqCst),
                    Change::Combine(PredefinedOp::Replace, data) => {
                        atomic.swap(number(data), SeqCst)
                    }
                    Change::Combine(PredefinedOp::Sum, data) if is_integer => {
                        atomic.fetch_add(number(data), SeqCst)
                    }
                    Change::Combine(op, data) => atomic
                        .fetch_update(SeqCst, SeqCst, |held| combined(op, data, held))
                        .unwrap_or_else(|held| held),
                    Change::Swap { value, compare } => atomic
                        .compare_exchange(number(compare), number(value), SeqCst, SeqCst)
                        .unwrap_or_else(|held| held),
                };
                self.report(Buffer::from_bytes(&before.to_ne_bytes()));
            }};
        }
        match target.len() {
            4 => apply!(AtomicU32, u32),
            _ => apply!(AtomicU64, u64),
        }
    }
}

/// The start of a buffer's packed form, padded with zeros.
#[inline(always)]
fn packed<const LEN: usize>(buffer: Buffer) -> [u8; LEN] {
    let mut bytes = [0; LEN];
    BufferMut::from_bytes(&mut bytes).copy_from(buffer);
    bytes
}
