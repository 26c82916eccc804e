//! A queue with no arithmetic for wrapping round, which would double the cost of each use.

/// With less room than this, a queue would be tidied too often.
const LEAST_ROOM: usize = 128;

/// First in, first out. What has been taken stays in the vector until its room is needed.
pub(super) struct Fresh<T> {
    entries: Vec<T>,
    taken: usize,
    /// How many have been [previewed](Self::preview), if that is more.
    previewed: usize,
}

impl<T> Default for Fresh<T> {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            taken: 0,
            previewed: 0,
        }
    }
}

impl<T: Copy> Fresh<T> {
    #[inline(always)]
    pub fn push(&mut self, entry: T) {
        while self.try_push(entry).is_none() {
            self.make_room();
        }
    }

    /// Adds an entry if there is room.
    #[inline(always)]
    pub fn try_push(&mut self, entry: T) -> Option<()> {
        if self.entries.len() == self.entries.capacity() {
            return None;
        }
        self.entries.push(entry);
        Some(())
    }

    /// Frees at least as much room as it has to move entries.
    #[cold]
    fn make_room(&mut self) {
        self.previewed = self.previewed.saturating_sub(self.taken);
        self.entries.drain(..std::mem::take(&mut self.taken));
        self.entries.reserve(self.entries.len().max(LEAST_ROOM));
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.taken >= self.entries.len()
    }

    #[inline(always)]
    pub fn pop_if(&mut self, is_wanted: impl FnOnce(&T) -> bool) -> Option<T> {
        let first = *self
            .entries
            .get(self.taken)
            .filter(|&first| is_wanted(first))?;
        self.taken += 1;
        Some(first)
    }

    /// Takes back the newest entry, if it is wanted.
    pub fn unpush_if(&mut self, is_wanted: impl FnOnce(&mut T) -> bool) -> Option<T> {
        let newest = (!self.is_empty()).then(|| self.entries.pop_if(is_wanted))??;
        self.previewed = self.previewed.min(self.entries.len());
        Some(newest)
    }

    /// Shows each entry once, in order, unless it is taken first.
    #[inline(always)]
    pub fn preview(&mut self) -> Option<T> {
        let place = self.previewed.max(self.taken);
        let entry = *self.entries.get(place)?;
        self.previewed = place + 1;
        Some(entry)
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        self.pop_if(|_| true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_previewed_once_unless_it_is_taken_first() {
        let (mut fresh, mut random) = (Fresh::default(), fastrand::Rng::with_seed(1));
        let (mut pushed, mut unseen) = (0, 0);
        for _ in 0..5000 {
            match random.u8(..3) {
                0 => {
                    fresh.push(pushed);
                    pushed += 1;
                }
                1 => unseen = fresh.pop().map_or(unseen, |taken| unseen.max(taken + 1)),
                _ => {
                    assert_eq!(fresh.preview(), (unseen < pushed).then_some(unseen));
                    unseen = pushed.min(unseen + 1);
                }
            }
        }
    }
}
