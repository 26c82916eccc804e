//! A queue with no arithmetic for wrapping round, which would double the cost of each use.

/// With less room than this, a queue would be tidied too often.
const LEAST_ROOM: usize = 128;

/// First in, first out. What has been taken stays in the vector until its room is needed.
pub(super) struct Fresh<T> {
    entries: Vec<T>,
    taken: usize,
}

impl<T> Default for Fresh<T> {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            taken: 0,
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

    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        self.pop_if(|_| true)
    }
}
