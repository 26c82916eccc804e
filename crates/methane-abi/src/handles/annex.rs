//! What the C interface keeps beside an object: its name, error handler and attributes.

use std::sync::{Mutex, OnceLock};

use methane_mpir::attributes::Attributes;

use crate::errors::{Failure, Handler, Result};
use crate::objects::Attribute;
use crate::{Raw, lock};

/// An object's name, error handler and attributes. It allocates nothing until it has one of them.
#[derive(Default)]
pub struct Annex(OnceLock<Box<Details>>);

#[derive(Default)]
struct Details {
    name: Mutex<String>,
    errhandler: Mutex<Option<Handler>>,
    attributes: Attributes<Raw, Attribute, Failure>,
    presets: Mutex<Vec<(i32, Attribute)>>,
}

impl Annex {
    /// An annex with nothing in it.
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// The object's name.
    pub fn name(&self) -> String {
        let details = self.0.get();
        details.map_or_else(String::new, |details| lock(&details.name).clone())
    }

    /// Names the object.
    pub fn set_name(&self, name: &str) {
        name.clone_into(&mut lock(&self.details().name));
    }

    /// The error handler, if the object was given one.
    pub fn errhandler(&self) -> Option<Handler> {
        lock(&self.0.get()?.errhandler).clone()
    }

    /// Gives the object an error handler.
    pub fn set_errhandler(&self, handler: Handler) {
        *lock(&self.details().errhandler) = Some(handler);
    }

    /// Gives the object its parent's error handler.
    pub fn inherit_errhandler(&self, parent: &Self) {
        if let Some(handler) = parent.errhandler() {
            self.set_errhandler(handler);
        }
    }

    /// The user's attributes.
    #[inline(always)]
    pub fn attributes(&self) -> &Attributes<Raw, Attribute, Failure> {
        &self.details().attributes
    }

    /// Runs the delete callbacks of all the attributes.
    pub fn delete_attributes(&self, owner: Raw) -> Result<()> {
        self.0
            .get()
            .map_or(Ok(()), |details| details.attributes.clear(owner))
    }

    /// Runs the copy callbacks of all the attributes. If one fails, the copies made are deleted.
    pub fn copy_attributes(&self, owner: Raw, duplicate: &Self, new_owner: Raw) -> Result<()> {
        let Some(details) = self.0.get() else {
            return Ok(());
        };
        let copied = details.attributes.copy_to(owner, duplicate.attributes());
        copied.inspect_err(|_| drop(duplicate.delete_attributes(new_owner)))
    }

    /// The value of a predefined attribute.
    pub fn preset(&self, keyval: i32) -> Option<Attribute> {
        let presets = lock(&self.0.get()?.presets);
        let found = presets.iter().find(|(known, _)| *known == keyval);
        found.map(|(_, value)| value.clone())
    }

    /// Gives the object a predefined attribute, such as `abi().win_base`.
    pub fn add_preset(&self, keyval: i32, value: Attribute) {
        lock(&self.details().presets).push((keyval, value));
    }

    #[inline(always)]
    fn details(&self) -> &Details {
        self.0.get_or_init(Box::default)
    }
}
