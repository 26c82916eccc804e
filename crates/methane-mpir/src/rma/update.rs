//! Atomic updates of memory that this process can load and store.
//!
//! One aligned word is updated by a hardware atomic. Anything else claims the target's whole memory
//! and runs the vector kernels, which is many times quicker than an atomic for each element. The two
//! exclude each other: a rank says in its own control block which target it is visiting for a word,
//! and a claimant waits for the visitors to leave. So ranks that share a counter contend only for it.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

use methane_datatype::{Buffer, BufferMut, Category, Op, Predefined, PredefinedOp};

use super::control::Control;
use super::{Core, apart};
use crate::Result;

/// The longest type that can be compared and swapped.
const WIDEST: usize = 16;

/// How long a claimant waits for a visitor, which may have lost its core, before it withdraws.
const SPINS: u32 = 256;

/// What becomes of the target's elements.
#[derive(Clone, Copy)]
pub(super) enum Change<'a> {
    /// They are combined with these, which `MPI_NO_OP` ignores.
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

/// An element that a hardware atomic can update.
#[derive(Clone, Copy)]
struct Word {
    len: usize,
    predefined: Predefined,
}

/// The whole of a rank's memory, until this is dropped.
pub(super) struct Claim(Control);

impl Drop for Claim {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.end_update();
    }
}

impl Core {
    /// Updates the memory of the mate `rank`.
    #[inline(always)]
    pub(super) fn update(&self, rank: usize, target: BufferMut, update: Update) -> Result<()> {
        let Ok(_claim) = self.try_claim(rank) else {
            return apart(move || self.insist(|| self.try_update(rank, target, &update)));
        };
        update.apply(target);
        Ok(())
    }

    /// Updates it now, or gives a rank that is in the way.
    #[inline(always)]
    pub(super) fn try_update(
        &self,
        rank: usize,
        target: BufferMut,
        update: &Update,
    ) -> Result<(), usize> {
        self.try_on_word(rank, target, update).unwrap_or_else(|| {
            let _claim = self.try_claim(rank)?;
            update.apply(target);
            Ok(())
        })
    }

    /// The same by a hardware atomic, if one will do and no other thread is making a visit.
    #[inline(always)]
    pub(super) fn try_on_word(
        &self,
        rank: usize,
        target: BufferMut,
        update: &Update,
    ) -> Option<Result<(), usize>> {
        let (own, control) = (self.own.control, self.control_of(rank));
        let word = update.word(target)?;
        if !own.begin_visit(rank) {
            std::hint::cold_path();
            return None;
        }
        let visited = control.check_no_updater();
        if visited.is_ok() {
            // SAFETY: it is on one word, and no claimant is at work.
            unsafe { update.apply_to_word(target, word) };
        }
        own.end_visit();
        Some(visited)
    }

    /// Keeps every other update away from the memory of the mate `rank`.
    #[inline(always)]
    pub(super) fn try_claim(&self, rank: usize) -> Result<Claim, usize> {
        let control = self.control_of(rank);
        control.try_begin_update(self.comm.rank())?;
        let claim = Claim(control);
        for &mate in &self.mates {
            let visitor = self.control_of(mate);
            if visitor.is_visiting(rank) && stays(visitor, rank) {
                return Err(mate);
            }
        }
        Ok(claim)
    }

    #[inline(always)]
    pub(super) fn control_of(&self, rank: usize) -> Control {
        self.mate(rank).control
    }
}

#[cold]
fn stays(visitor: Control, rank: usize) -> bool {
    (0..SPINS).all(|_| visitor.is_visiting(rank))
}

impl Update<'_> {
    /// Applies it to memory that nobody else is updating, and gives how many of its first bytes it has
    /// written.
    #[inline(always)]
    pub fn apply(&self, target: BufferMut) -> usize {
        match self.change {
            Change::Combine(op, data) => {
                self.report(target.as_buffer());
                // SAFETY: nobody else is updating it.
                unsafe { Op::of(op).reduce(data, target) };
                if op == PredefinedOp::NoOp {
                    0
                } else {
                    data.len()
                }
            }
            Change::Swap { value, compare } => {
                // The result may lie where either operand does.
                let [value, compare] = [packed(value), packed(compare)];
                let is_equal = packed(target.as_buffer()) == compare;
                self.report(target.as_buffer());
                if !is_equal {
                    return 0;
                }
                // SAFETY: nobody else is updating it.
                unsafe { target.copy_from(Buffer::from_bytes(&value)) };
                target.len()
            }
        }
    }

    #[inline(always)]
    fn report(&self, before: Buffer) {
        if let Some(result) = self.result {
            // SAFETY: the result is the access's own.
            unsafe { result.copy_from(before) };
        }
    }

    /// What the target is, if that is one aligned element of a word, and each buffer is a word too.
    #[inline(always)]
    fn word(&self, target: BufferMut) -> Option<Word> {
        let len = target.len();
        let is_word = |it: Buffer| it.len() == len && it.contiguous() == Some(it.base());
        let has_operands = match self.change {
            Change::Combine(op, data) => op == PredefinedOp::NoOp || is_word(data),
            Change::Swap { value, compare } => is_word(value) && is_word(compare),
        };
        let is_on_one_word = target.count() == 1
            && matches!(len, 4 | 8)
            && target.base().addr() & (len - 1) == 0
            && is_word(target.as_buffer())
            && has_operands
            && self.result.is_none_or(|it| is_word(it.as_buffer()));
        let predefined = target.datatype().predefined().filter(|_| is_on_one_word)?;
        Some(Word { len, predefined })
    }

    /// # Safety
    /// The target is that [`word`](Self::word), whose other updates are all atomic.
    #[inline(always)]
    unsafe fn apply_to_word(&self, target: BufferMut, word: Word) {
        let datatype = target.datatype();
        let is_integer = word.predefined.category() == Category::Integer;
        macro_rules! apply {
            ($Atomic:ty, $Word:ty) => {{
                // SAFETY: the caller's promise.
                let atomic = unsafe { <$Atomic>::from_ptr(target.base().cast()) };
                // SAFETY: each operand is a word.
                let number = |it: Buffer| unsafe { it.base().cast::<$Word>().read_unaligned() };
                let combined = move |op, data, mut held: $Word| {
                    // SAFETY: one element of the type is a word.
                    let element = unsafe { BufferMut::new((&raw mut held).cast(), 1, datatype) };
                    // SAFETY: the element is a local variable.
                    unsafe { Op::of(op).reduce(data, element) };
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
                    Change::Combine(op, data) => apart(move || {
                        let next = |held| combined(op, data, held);
                        (atomic.fetch_update(SeqCst, SeqCst, next)).unwrap_or_else(|held| held)
                    }),
                    Change::Swap { value, compare } => atomic
                        .compare_exchange(number(compare), number(value), SeqCst, SeqCst)
                        .unwrap_or_else(|held| held),
                };
                if let Some(result) = self.result {
                    // SAFETY: so is the result.
                    unsafe { result.base().cast::<$Word>().write_unaligned(before) };
                }
            }};
        }
        match word.len {
            4 => apply!(AtomicU32, u32),
            _ => apply!(AtomicU64, u64),
        }
    }
}

/// The start of a buffer's packed form, padded with zeros.
#[inline(always)]
fn packed(buffer: Buffer) -> [u8; WIDEST] {
    let mut bytes = [0; WIDEST];
    // SAFETY: the bytes are a local variable.
    unsafe { BufferMut::from_bytes(&mut bytes).copy_from(buffer) };
    bytes
}
