//! Doubly linked lists of small numbers, each of which is on one list at most.

/// An entry's neighbours, as places in the table.
#[derive(Clone, Copy)]
struct Links {
    previous: u32,
    next: u32,
}

/// Each list is a ring through its head, and an entry that is on none is a ring by itself. So an
/// entry leaves its list in constant time, with no test and no need to know which list that is.
pub(super) struct Lists {
    /// The heads, and then the entries.
    table: Vec<Links>,
    heads: u32,
}

impl Lists {
    pub fn new(count: usize) -> Self {
        let mut lists = Self {
            table: Vec::new(),
            heads: count as u32,
        };
        lists.extend_to(count);
        lists
    }

    /// How many lists there are.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.heads as usize
    }

    #[inline(always)]
    pub fn first(&self, list: usize) -> Option<u32> {
        self.table[list].next.checked_sub(self.heads)
    }

    pub fn last(&self, list: usize) -> Option<u32> {
        self.table[list].previous.checked_sub(self.heads)
    }

    #[inline(always)]
    pub fn after(&self, entry: u32) -> Option<u32> {
        let links = self.table[(self.heads + entry) as usize];
        links.next.checked_sub(self.heads)
    }

    #[inline(always)]
    pub fn before(&self, entry: u32) -> Option<u32> {
        let links = self.table[(self.heads + entry) as usize];
        links.previous.checked_sub(self.heads)
    }

    /// The first entry of a list that `wanted` accepts.
    #[inline(always)]
    pub fn find(&self, list: usize, wanted: impl Fn(u32) -> bool) -> Option<u32> {
        let mut entry = self.first(list)?;
        while !wanted(entry) {
            entry = self.after(entry)?;
        }
        Some(entry)
    }

    pub fn entries(&self, list: usize) -> impl Iterator<Item = u32> {
        std::iter::successors(self.first(list), |&entry| self.after(entry))
    }

    /// Adds an entry that is on no list to the end of one.
    #[inline(always)]
    pub fn append(&mut self, list: usize, entry: u32) {
        let (place, next) = (self.heads + entry, list as u32);
        if place as usize >= self.table.len() {
            self.extend_to(place as usize + 1);
        }
        let table = &mut self.table[..];
        let previous = std::mem::replace(&mut table[list].previous, place);
        table[place as usize] = Links { previous, next };
        table[previous as usize].next = place;
    }

    /// Takes an entry off its list, if it is on one.
    #[inline(always)]
    pub fn unlink(&mut self, entry: u32) {
        let (table, place) = (&mut self.table[..], self.heads + entry);
        if let Some(links) = table.get_mut(place as usize) {
            let Links { previous, next } = std::mem::replace(links, alone(place));
            table[previous as usize].next = next;
            table[next as usize].previous = previous;
        }
    }

    #[cold]
    fn extend_to(&mut self, len: usize) {
        let new = self.table.len() as u32..len as u32;
        self.table.extend(new.map(alone));
    }
}

#[inline(always)]
fn alone(place: u32) -> Links {
    Links {
        previous: place,
        next: place,
    }
}
