//! Attributes: values that users cache on communicators, datatypes and windows.
//!
//! The store is generic over the owner `O` that callbacks are told of, the value `V` and the
//! error `E`. Callbacks may call MPI, and so run with no lock held.

use std::sync::Arc;

use methane_device::BiasedLock;

type CopyCallback<O, V, E> = dyn Fn(O, &V) -> Result<Option<V>, E> + Send + Sync;
type DeleteCallback<O, V, E> = dyn Fn(O, &V) -> Result<(), E> + Send + Sync;
type List<O, V, E> = Vec<(Arc<Keyval<O, V, E>>, V)>;

/// A key. It lives as long as its creator or any attribute holds it.
pub struct Keyval<O, V, E> {
    number: i32,
    copy: Box<CopyCallback<O, V, E>>,
    delete: Box<DeleteCallback<O, V, E>>,
}

impl<O, V, E> Keyval<O, V, E> {
    /// A key with a number that no other has. Its `copy` gives a duplicate's value, if it is to
    /// have one, and its `delete` is told of each value that goes.
    pub fn new(
        number: i32,
        copy: impl Fn(O, &V) -> Result<Option<V>, E> + Send + Sync + 'static,
        delete: impl Fn(O, &V) -> Result<(), E> + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            number,
            copy: Box::new(copy),
            delete: Box::new(delete),
        })
    }
}

/// The attributes of one object, in the order in which they were set.
pub struct Attributes<O, V, E>(BiasedLock<List<O, V, E>>);

impl<O, V, E> Default for Attributes<O, V, E> {
    fn default() -> Self {
        Self(BiasedLock::default())
    }
}

impl<O: Copy, V: Clone, E> Attributes<O, V, E> {
    /// What `read` makes of the value under the key with this number. It must not call MPI.
    #[inline(always)]
    pub fn get<T>(&self, number: i32, read: impl FnOnce(&V) -> T) -> Option<T> {
        let list = self.0.lock();
        let found = list.iter().find(|(key, _)| key.number == number);
        found.map(|(_, value)| read(value))
    }

    /// Sets a value, and deletes the one that it replaces. That one stays if its callback fails.
    pub fn set(&self, owner: O, key: &Arc<Keyval<O, V, E>>, value: V) -> Result<(), E> {
        self.replace(owner, key, Some(value))
    }

    /// Deletes the value under a key, if there is one. It stays if the callback fails.
    pub fn delete(&self, owner: O, key: &Arc<Keyval<O, V, E>>) -> Result<(), E> {
        self.replace(owner, key, None)
    }

    /// The list changes first, so that other threads never find a replaced value missing, and a
    /// callback that deletes its own attribute does not recur for ever.
    fn replace(&self, owner: O, key: &Arc<Keyval<O, V, E>>, new: Option<V>) -> Result<(), E> {
        let is_it = |(known, _): &(Arc<_>, V)| Arc::ptr_eq(known, key);
        let mut list = self.0.lock();
        let old = (list.iter().rposition(is_it)).map(|index| (index, list.remove(index)));
        list.extend(new.map(|value| (key.clone(), value)));
        drop(list);
        let Some((index, (key, value))) = old else {
            return Ok(());
        };
        (key.delete)(owner, &value).inspect_err(|_| {
            let mut list = self.0.lock();
            list.retain(|entry| !is_it(entry));
            let index = index.min(list.len());
            list.insert(index, (key.clone(), value.clone()));
        })
    }

    /// Deletes every value, the last set first, until a callback fails.
    pub fn clear(&self, owner: O) -> Result<(), E> {
        while let Some(key) = self.last_key() {
            self.delete(owner, &key)?;
        }
        Ok(())
    }

    /// Gives a duplicate the values that the copy callbacks choose, until one fails.
    pub fn copy_to(&self, owner: O, duplicate: &Self) -> Result<(), E> {
        let list = self.0.lock().clone();
        for (key, value) in list {
            if let Some(copy) = (key.copy)(owner, &value)? {
                duplicate.0.lock().push((key, copy));
            }
        }
        Ok(())
    }

    fn last_key(&self) -> Option<Arc<Keyval<O, V, E>>> {
        self.0.lock().last().map(|(key, _)| key.clone())
    }
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;

    use super::*;

    type Store = Attributes<(), i32, &'static str>;

    #[test]
    fn values_go_in_reverse_order_and_a_refused_one_stays() {
        let deleted = Arc::new(Mutex::new(Vec::new()));
        let store = Store::default();
        let keys = [-1, 2, 3].map(|value| {
            let deleted = deleted.clone();
            let delete = move |(), value: &i32| {
                deleted.lock().push(*value);
                if *value < 0 { Err("refused") } else { Ok(()) }
            };
            let key = Keyval::new(value, |(), _| Ok(None), delete);
            store.set((), &key, value).unwrap();
            key
        });
        assert_eq!(store.clear(()), Err("refused"));
        assert_eq!(*deleted.lock(), [3, 2, -1]);
        assert_eq!(
            keys.map(|key| store.get(key.number, i32::clone)),
            [Some(-1), None, None]
        );
    }

    #[test]
    fn a_value_is_never_missing_while_it_is_replaced() {
        let (store, key) = (
            Store::default(),
            Keyval::new(1, |(), _| Ok(None), |(), _| Ok(())),
        );
        store.set((), &key, 0).unwrap();
        std::thread::scope(|scope| {
            let writer = scope.spawn(|| (1..50_000).try_for_each(|it| store.set((), &key, it)));
            while !writer.is_finished() {
                assert!(store.get(1, i32::clone).is_some());
            }
        });
    }

    #[test]
    fn a_copy_callback_may_use_the_store() {
        let (store, duplicate) = (Arc::new(Store::default()), Store::default());
        let private = Keyval::new(1, |(), _| Ok(None), |(), _| Ok(()));
        let inner_store = Arc::downgrade(&store);
        let copy = move |(), _: &i32| Ok(inner_store.upgrade().unwrap().get(1, i32::clone));
        let shared = Keyval::new(2, copy, |(), _| Ok(()));
        store.set((), &private, 7).unwrap();
        store.set((), &shared, 1).unwrap();

        store.copy_to((), &duplicate).unwrap();
        assert_eq!(duplicate.get(2, i32::clone), Some(7));
        assert_eq!(duplicate.get(1, i32::clone), None);
    }
}
