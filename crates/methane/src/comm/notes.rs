//! What a program notes on a communicator: a name, and attributes whose keys are their types.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::sync::Arc;

use super::Comm;

#[derive(Default)]
pub(super) struct Notes {
    attributes: BTreeMap<TypeId, Attribute>,
}

#[derive(Clone)]
struct Attribute {
    value: Arc<dyn Any + Send + Sync>,
    inherited: bool,
}

impl Notes {
    /// The notes of a duplicate.
    pub fn inherit(&self) -> Self {
        let mut attributes = self.attributes.clone();
        attributes.retain(|_, attribute| attribute.inherited);
        Self { attributes }
    }
}

/// Names and attributes, which stay in this process.
impl Comm {
    /// Its name, which is empty until one is set.
    pub fn name(&self) -> String {
        self.inner.name()
    }

    /// Names it, also for reports of hangs.
    pub fn set_name(&self, name: &str) {
        self.inner.set_name(name);
    }

    /// Its attribute of type `T`.
    pub fn attribute<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        let notes = self.notes.lock();
        let attribute = notes.attributes.get(&TypeId::of::<T>())?;
        attribute.value.clone().downcast().ok()
    }

    /// Caches a value on it, in place of any other `T`, until it is freed. If `inherited`, its
    /// [duplicates](Self::dup) share the value.
    pub fn set_attribute<T: Any + Send + Sync>(&self, value: T, inherited: bool) {
        let (key, value) = (TypeId::of::<T>(), Arc::new(value));
        let attribute = Attribute { value, inherited };
        let replaced = self.notes.lock().attributes.insert(key, attribute);
        // Its `Drop` may use this communicator, so the lock goes first.
        drop(replaced);
    }

    /// Takes its attribute of type `T` away.
    pub fn remove_attribute<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        let attribute = self.notes.lock().attributes.remove(&TypeId::of::<T>())?;
        attribute.value.downcast().ok()
    }
}
