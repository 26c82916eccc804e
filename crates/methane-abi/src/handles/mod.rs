//! Handles, and the arguments that use, make and free them.
//!
//! A call borrows its objects, and what outlives the call takes a clone. An object that is freed
//! meanwhile by another thread is [kept](callers) until the call is over.

mod annex;
mod kind;
mod table;

use std::marker::PhantomData;
use std::mem;
use std::ops::Deref;
use std::ptr::NonNull;

use methane_mpir::{Error, Result, error};

pub use annex::Annex;
pub use kind::Kind;

use crate::Raw;
use crate::arguments::{Argument, Name, Out, convert};
use crate::entry::Pointer;
use crate::entry::callers::{self, Era};
use crate::errors::Failure;

/// The type of the objects behind one kind of handle.
///
/// # Safety
/// No other type has the same `KIND`.
pub unsafe trait Object: Send + Sync + Sized + 'static {
    /// That kind.
    const KIND: Kind;

    /// Tells the object which handle it has been given.
    fn note_handle(&self, _handle: Raw) {}
}

#[repr(C)]
struct Entry<T> {
    annex: Annex,
    object: T,
    made: Era,
}

#[inline(always)]
fn leak<T>(annex: Annex, object: T) -> NonNull<Entry<T>> {
    let made = Era::now();
    NonNull::from(Box::leak(Box::new(Entry {
        annex,
        object,
        made,
    })))
}

/// Owns the entry of a handle that has ended. Unlike a box, it allows for other references.
struct Ended<T: Object>(Handle<T>);

impl<T: Object> Drop for Ended<T> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: it came from `leak`, and the table has given it up to this owner alone.
        drop(unsafe { Box::from_raw(self.0.entry.as_ptr()) });
    }
}

/// A live handle, which dereferences to its object.
pub struct Handle<T: 'static> {
    raw: Raw,
    /// Not a reference, since [`remove`](Self::remove) frees it while the handle is an argument.
    entry: NonNull<Entry<T>>,
}

// SAFETY: it stands for a reference to the entry, or takes the object out of it.
unsafe impl<T: Object> Send for Handle<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Object> Sync for Handle<T> {}

impl<T> Handle<T> {
    #[inline(always)]
    fn entry<'a>(self) -> &'a Entry<T> {
        // SAFETY: a table holds only entries of its kind's type, and nothing uses a handle that
        // has been removed.
        unsafe { self.entry.as_ref() }
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T: Object> Handle<T> {
    /// Gives an object a new handle.
    #[inline(always)]
    pub fn insert(object: T) -> Result<Self> {
        Ok(Reserved::new()?.fill(object))
    }

    /// Makes one of the ABI's constants the handle of an object.
    pub fn predefine(raw: Raw, object: T) -> Self {
        object.note_handle(raw);
        let entry = leak(Annex::new(), object);
        T::KIND.table().predefine(raw, entry.cast());
        Self::of(raw, entry.cast())
    }

    /// The handle with this value, if it is live.
    #[inline(always)]
    pub fn find(raw: Raw) -> Option<Self> {
        T::KIND.table().get(raw).map(|entry| Self::of(raw, entry))
    }

    /// Its value.
    #[inline(always)]
    pub fn raw(self) -> Raw {
        self.raw
    }

    /// The object, until the handle is freed.
    #[inline(always)]
    pub fn object<'a>(self) -> &'a T {
        &self.entry().object
    }

    /// The object's name, error handler and attributes.
    pub fn annex(&self) -> &Annex {
        &self.entry().annex
    }

    /// Whether it is one of the ABI's constants.
    pub fn is_predefined(self) -> bool {
        T::KIND.is_predefined(self.raw)
    }

    /// Runs the copy callbacks of its attributes, for a duplicate.
    pub fn copy_attributes_to(self, duplicate: &Reserved<T>) -> Result<(), Failure> {
        self.annex()
            .copy_attributes(self.raw, &duplicate.annex, duplicate.raw())
    }

    /// Ends the handle without running any callback. This thread may not use a copy of it
    /// afterwards, nor a reference that came from one, but the current calls of others may.
    #[inline(always)]
    pub fn retire(self) -> Result<()> {
        let ended = Ended(self.end()?);
        callers::retire(self.raw, ended.0.entry().made, ended);
        Ok(())
    }

    /// Ends it and gives up the object, where the standard lets no other call be using that.
    #[inline(always)]
    pub fn remove(self) -> Result<T> {
        // SAFETY: it came from `leak`, and the table has given it to this thread alone.
        Ok(unsafe { Box::from_raw(self.end()?.entry.as_ptr()) }.object)
    }

    #[inline(always)]
    fn end(self) -> Result<Self> {
        let entry = T::KIND.table().remove(self.raw);
        let entry = entry.ok_or_else(|| T::KIND.invalid(self.raw, "the handle"))?;
        Ok(Self::of(self.raw, entry))
    }

    /// [Removes](Self::remove) the handle with this value, unless that has already been done.
    pub fn discard(raw: Raw) {
        drop(Self::find(raw).map(Self::remove));
    }

    #[inline(always)]
    fn of(raw: Raw, entry: NonNull<()>) -> Self {
        let entry = entry.cast();
        Self { raw, entry }
    }
}

impl<T> Deref for Handle<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.entry().object
    }
}

impl<T: Object> Argument<i64> for Handle<T> {
    #[inline(always)]
    unsafe fn convert(value: i64, name: Name) -> Result<Self> {
        let raw = Raw::new(value);
        Ok(Self::of(raw, T::KIND.entry(raw, name)?))
    }
}

impl<T: Object> Argument<i64> for &T {
    #[inline(always)]
    unsafe fn convert(value: i64, name: Name) -> Result<Self> {
        convert(value, name).map(Handle::object)
    }
}

/// `None` is the null handle.
impl<T: Object> Argument<i64> for Option<Handle<T>> {
    #[inline]
    unsafe fn convert(value: i64, name: Name) -> Result<Self> {
        let is_null = Raw::new(value) == T::KIND.null();
        (!is_null).then(|| convert(value, name)).transpose()
    }
}

/// A handle whose object is still to come, as in `MPI_Comm_idup`. Dropping it gives it back.
pub struct Reserved<T> {
    ticket: Ticket,
    annex: Annex,
    object: PhantomData<T>,
}

struct Ticket(Kind, Raw);

impl Drop for Ticket {
    fn drop(&mut self) {
        self.0.table().release(self.1);
    }
}

impl<T: Object> Reserved<T> {
    /// Takes a handle.
    #[inline(always)]
    pub fn new() -> Result<Self> {
        let raw = T::KIND.table().reserve(T::KIND.bits());
        Ok(Self {
            ticket: Ticket(T::KIND, raw.ok_or_else(|| exhausted(T::KIND))?),
            annex: Annex::new(),
            object: PhantomData,
        })
    }

    /// Its value.
    pub fn raw(&self) -> Raw {
        self.ticket.1
    }

    /// The name, error handler and attributes that the object will have.
    pub fn annex(&self) -> &Annex {
        &self.annex
    }

    /// Makes the handle live.
    #[inline(always)]
    pub fn fill(self, object: T) -> Handle<T> {
        object.note_handle(self.raw());
        let (raw, entry) = (self.raw(), leak(self.annex, object).cast());
        mem::forget(self.ticket);
        T::KIND.table().fill(raw, entry);
        Handle::of(raw, entry)
    }
}

#[cold]
fn exhausted(kind: Kind) -> Error {
    error!(
        NoMem,
        "all {} {} handles are in use",
        table::CAPACITY,
        kind.noun()
    )
}

/// Where the caller wants a new handle.
pub struct New<T>(Out, PhantomData<T>);

impl<T: Object> New<T> {
    /// Gives an object a handle, and the caller that handle.
    #[inline(always)]
    pub fn set(self, object: impl Into<T>) -> Result<Handle<T>> {
        Handle::insert(object.into()).inspect(|handle| self.set_raw(handle.raw))
    }

    /// Gives the caller a handle that exists.
    #[inline(always)]
    pub fn set_raw(self, raw: Raw) {
        self.0.set(raw);
    }

    /// Gives the caller the null handle, for good or in case the call fails.
    pub fn set_null(&self) {
        self.0.set(T::KIND.null());
    }
}

impl<T> Argument<Pointer> for New<T> {
    #[inline(always)]
    unsafe fn convert(pointer: Pointer, name: Name) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(Self(unsafe { Out::convert(pointer, name) }?, PhantomData))
    }
}

/// The caller's variable that holds a live handle, in a call that may free it.
pub struct Owned<T: 'static> {
    /// The handle.
    pub handle: Handle<T>,
    variable: Out,
}

impl<T: Object> Owned<T> {
    /// Deletes the attributes, nulls the variable, and [retires](Handle::retire) the handle.
    /// A predefined one is an error.
    #[inline(always)]
    pub fn free(self) -> Result<(), Failure> {
        Ok(self.give_up()?.retire()?)
    }

    /// Frees an object that has been closed, however that went. After a failure the handle lasts
    /// until its error handler has run.
    pub fn free_after(self, closed: Result<(), Failure>) -> Result<(), Failure> {
        let ending = Ending::<T>(self.give_up()?.raw, PhantomData);
        closed.map_err(|failure| failure.keeping(ending))
    }

    /// As [`free`](Self::free), but leaves the handle live.
    #[inline(always)]
    pub fn give_up(self) -> Result<Handle<T>, Failure> {
        let (handle, kind) = (self.handle, T::KIND);
        if handle.is_predefined() {
            let message = format!("a predefined {} cannot be freed", kind.noun());
            return Err(Error::new(kind.class(), message).into());
        }
        handle.annex().delete_attributes(handle.raw)?;
        self.forget();
        Ok(handle)
    }

    /// Only nulls the variable.
    pub fn forget(self) {
        self.variable.set(T::KIND.null());
    }
}

/// Ends a handle when it is dropped.
struct Ending<T: Object>(Raw, PhantomData<T>);

impl<T: Object> Drop for Ending<T> {
    fn drop(&mut self) {
        Handle::<T>::discard(self.0);
    }
}

impl<T> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.handle
    }
}

impl<T: Object> Argument<Pointer> for Owned<T> {
    #[inline(always)]
    unsafe fn convert(pointer: Pointer, name: Name) -> Result<Self> {
        // SAFETY: the caller's promise.
        let variable = unsafe { Out::convert(pointer, name) }?;
        let handle = variable.get()?;
        Ok(Self { handle, variable })
    }
}
