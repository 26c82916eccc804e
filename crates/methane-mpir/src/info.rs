//! Info objects: hints, as pairs of a key and a value.

use std::str::FromStr;

/// The kinds of memory that buffers may be in, which every object with hints reports.
pub const MEMORY_KINDS: (&str, &str) = ("mpi_memory_alloc_kinds", "mpi,system");
/// The key under which a program promises to use only some of those.
pub(crate) const MEMORY_ASSERTION: &str = "mpi_assert_memory_alloc_kinds";

/// Hints, in the order in which their keys were first set. Keys are case-sensitive.
///
/// ```
/// use methane_mpir::Info;
///
/// let mut info = Info::from_iter([("no_locks", "True")]);
/// info.set("cb_nodes", 4);
/// assert_eq!(info.flag("no_locks"), Some(true));
/// assert_eq!(info.parse("cb_nodes"), Some(4));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Info(Vec<(String, String)>);

impl Info {
    /// No hints.
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// The value of a key.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.position(key).map(|index| &*self.0[index].1)
    }

    /// The value of a key, if it is `true` or `false` in any case.
    pub fn flag(&self, key: &str) -> Option<bool> {
        self.get(key)?.trim().to_lowercase().parse().ok()
    }

    /// The value of a key, if it is a `T`. A hint that makes no sense counts as not given.
    pub fn parse<T: FromStr>(&self, key: &str) -> Option<T> {
        self.get(key)?.trim().parse().ok()
    }

    /// Adds a hint, or changes its value.
    pub fn set(&mut self, key: &str, value: impl ToString) {
        match self.position(key) {
            Some(index) => self.0[index].1 = value.to_string(),
            None => self.0.push((key.to_owned(), value.to_string())),
        }
    }

    /// Removes a hint, and gives its value.
    pub fn remove(&mut self, key: &str) -> Option<String> {
        self.position(key).map(|index| self.0.remove(index).1)
    }

    /// The keys and their values.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (&**key, &**value))
    }

    /// The number of keys.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no hints.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn position(&self, key: &str) -> Option<usize> {
        self.0.iter().position(|(known, _)| known == key)
    }
}

impl<K: AsRef<str>, V: ToString> Extend<(K, V)> for Info {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, hints: I) {
        for (key, value) in hints {
            self.set(key.as_ref(), value);
        }
    }
}

impl<K: AsRef<str>, V: ToString> FromIterator<(K, V)> for Info {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(hints: I) -> Self {
        let mut info = Self::new();
        info.extend(hints);
        info
    }
}
