//! Watching shared memory for work that comes with no message.
//!
//! A vigil is looked at in every round of progress. It ends when it has long found nothing, and
//! before any thread sleeps, so it is for those who can fall back on a message.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{BiasedLock, Device};

/// A vigil ends after this many looks in vain, which take some tens of microseconds.
const LOOKS: u32 = 4096;

/// Something to look at. Any thread may call it, and it must not make progress.
pub trait Vigil: Send {
    /// Does the work that has come, and says whether there was any.
    fn look(&mut self) -> bool;

    /// Arranges that further work comes with a message. Says `false` if it cannot yet.
    fn end(&mut self) -> bool;
}

#[derive(Default)]
pub(crate) struct Vigils {
    any: AtomicBool,
    /// Each with its looks in vain.
    kept: BiasedLock<Vec<(Box<dyn Vigil>, u32)>>,
}

impl Device {
    /// Starts a vigil. Only a [`Service`](crate::Service) brings the helper thread to it.
    pub fn begin_vigil(&self, vigil: Box<dyn Vigil>) {
        let mut kept = self.vigils.kept.lock();
        kept.push((vigil, 0));
        self.vigils.any.store(true, Relaxed);
        drop(kept);
        self.notify();
    }

    /// Has each vigil take a look, and says whether any found work.
    #[inline(always)]
    pub fn keep_vigils(&self) -> bool {
        self.vigils.any() && self.vigils.look()
    }

    /// Ends the vigils that can end, and says whether that was all of them.
    pub fn end_vigils(&self) -> bool {
        !self.vigils.any() || self.vigils.retain(|(vigil, _)| !vigil.end())
    }
}

impl Vigils {
    #[inline(always)]
    pub fn any(&self) -> bool {
        self.any.load(Relaxed)
    }

    #[inline(never)]
    fn look(&self) -> bool {
        let mut found = false;
        self.retain(|(vigil, in_vain)| {
            let has_found = vigil.look();
            found |= has_found;
            *in_vain = if has_found { 0 } else { *in_vain + 1 }.min(LOOKS);
            *in_vain < LOOKS || !vigil.end()
        });
        found
    }

    /// Says whether none is left.
    #[inline(always)]
    fn retain(&self, keep: impl FnMut(&mut (Box<dyn Vigil>, u32)) -> bool) -> bool {
        let mut kept = self.kept.lock();
        kept.retain_mut(keep);
        self.any.store(!kept.is_empty(), Relaxed);
        kept.is_empty()
    }
}
