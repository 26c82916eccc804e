//! Keyvals and attributes, on communicators, datatypes and windows alike.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use methane_mpir::device::BiasedLock;

use crate::handles::Annex;
use crate::prelude::*;

type Keyval = methane_mpir::attributes::Keyval<Raw, Attribute, Failure>;
type Void = *const c_void;
type CopyFunction = unsafe extern "C-unwind" fn(i64, i32, Void, Void, *mut Void, *mut i32) -> i32;
type DeleteFunction = unsafe extern "C-unwind" fn(i64, i32, Void, Void) -> i32;

/// The numbers of users' keyvals: above the standard ABI's predefined ones, and below MPICH's.
const NUMBERS: std::ops::Range<i32> = 0x1000..0x2400_0000;

static NEXT: AtomicI32 = AtomicI32::new(NUMBERS.start);
static KEYVALS: BiasedLock<BTreeMap<i32, Registration>> = BiasedLock::new(BTreeMap::new());

/// Frees the table at exit if the program has freed its keyvals, for valgrind's sake.
pub(crate) fn vacate() {
    let mut keyvals = KEYVALS.lock();
    // An empty map keeps its root until it is cleared.
    if keyvals.is_empty() {
        keyvals.clear();
    }
}

/// A number stays valid after it is freed, for as long as attributes have it.
struct Registration {
    kind: Kind,
    keyval: Weak<Keyval>,
    until_freed: Option<Arc<Keyval>>,
}

/// What the user gave to make a keyval.
struct Callbacks {
    number: i32,
    copy: Option<Callback>,
    delete: Option<Callback>,
    extra_state: Address,
}

impl Callbacks {
    fn copy(&self, owner: Raw, value: &Attribute) -> Result<Option<Attribute>> {
        let callback = match self.copy {
            None => return Ok(None),
            Some(callback) if callback.is(abi().comm_dup_fn) => return Ok(Some(value.clone())),
            Some(callback) => callback,
        };
        let (state, mut copy, mut flag) = (self.extra_state.get(), ptr::null(), 0);
        // SAFETY: the user gave it as a copy callback.
        let code = unsafe {
            let function = callback.function::<CopyFunction>();
            function(
                owner.value(),
                self.number,
                state,
                value.for_c(),
                &mut copy,
                &mut flag,
            )
        };
        Failure::check(code, "attribute copy")?;
        Ok((flag != 0).then(|| Attribute::address(copy)))
    }

    fn delete(&self, owner: Raw, value: &Attribute) -> Result<()> {
        // SAFETY: the user gave it as a delete callback.
        let code = self.delete.map_or(0, |callback| unsafe {
            let function = callback.function::<DeleteFunction>();
            function(
                owner.value(),
                self.number,
                value.for_c(),
                self.extra_state.get(),
            )
        });
        Failure::check(code, "attribute delete")
    }
}

impl Drop for Callbacks {
    fn drop(&mut self) {
        KEYVALS.lock().remove(&self.number);
    }
}

/// `MPI_*_create_keyval`, `MPI_Keyval_create`.
pub fn create_keyval(
    kind: Kind,
    copy: Option<Callback>,
    delete: Option<Callback>,
    keyval: Out,
    extra_state: Address,
) -> Result<()> {
    let number = NEXT.fetch_add(1, Relaxed);
    ensure!(
        NUMBERS.contains(&number),
        Keyval,
        "all {} keyvals have been used",
        NUMBERS.len()
    );
    let copier = Arc::new(Callbacks {
        number,
        copy,
        delete,
        extra_state,
    });
    let deleter = copier.clone();
    let created = Keyval::new(
        number,
        move |owner, value| copier.copy(owner, value),
        move |owner, value| deleter.delete(owner, value),
    );
    let registration = Registration {
        kind,
        keyval: Arc::downgrade(&created),
        until_freed: Some(created),
    };
    KEYVALS.lock().insert(number, registration);
    keyval.set(number);
    Ok(())
}

/// `MPI_*_free_keyval`, `MPI_Keyval_free`.
pub fn free_keyval(kind: Kind, keyval: Out) -> Result<()> {
    let number = keyval.get()?;
    // Held to the end, so that the last reference does not go while the map is locked.
    let _alive = find(kind, number)?;
    if let Some(registration) = KEYVALS.lock().get_mut(&number) {
        registration.until_freed = None;
    }
    keyval.set(abi().keyval_invalid);
    Ok(())
}

/// `MPI_*_set_attr`, `MPI_Attr_put`.
pub fn set_attr(kind: Kind, object: Raw, keyval: i32, value: Address) -> Result<()> {
    let value = Attribute::address(value.get::<c_void>());
    kind.annex(object)?
        .attributes()
        .set(object, &find(kind, keyval)?, value)
}

/// `MPI_*_get_attr`, `MPI_Attr_get`.
#[inline(always)]
pub fn get_attr(kind: Kind, object: Raw, keyval: i32, value: OutAddress, flag: Out) -> Result<()> {
    let annex = kind.annex(object)?;
    let found = match annex.attributes().get(keyval, Attribute::for_c) {
        None => preset(kind, annex, keyval)?,
        found => found,
    };
    flag.set(found.is_some());
    if let Some(found) = found {
        value.set(found);
    }
    Ok(())
}

/// The value under a keyval that the user has set nothing under.
fn preset(kind: Kind, annex: &Annex, keyval: i32) -> Result<Option<Void>> {
    let found = match kind {
        _ if predefined_for(keyval) != Some(kind) => find(kind, keyval).and(Ok(None))?,
        // They describe the process, so every communicator has them.
        Kind::Comm => runtime::attributes().preset(keyval),
        _ => annex.preset(keyval),
    };
    Ok(found.as_ref().map(Attribute::for_c))
}

/// `MPI_*_delete_attr`, `MPI_Attr_delete`.
pub fn delete_attr(kind: Kind, object: Raw, keyval: i32) -> Result<()> {
    kind.annex(object)?
        .attributes()
        .delete(object, &find(kind, keyval)?)
}

/// A keyval that the user made for this kind of object.
fn find(kind: Kind, number: i32) -> Result<Arc<Keyval>> {
    let keyvals = KEYVALS.lock();
    let registration = keyvals.get(&number).filter(|it| it.kind == kind);
    let found = registration.and_then(|it| it.keyval.upgrade());
    found.ok_or_else(|| refusal(kind, number).into())
}

#[cold]
fn refusal(kind: Kind, number: i32) -> Error {
    match predefined_for(number) == Some(kind) {
        true => error!(
            Keyval,
            "the keyval {number:#x} is predefined, and can only be read"
        ),
        false => error!(Keyval, "{number:#x} is not a keyval for a {}", kind.noun()),
    }
}

fn predefined_for(keyval: i32) -> Option<Kind> {
    if NUMBERS.contains(&keyval) {
        return None;
    }
    let abi = abi();
    let of_comms = [
        abi.tag_ub,
        abi.host,
        abi.io,
        abi.wtime_is_global,
        abi.appnum,
        abi.universe_size,
        abi.lastusedcode,
    ];
    let of_windows = [
        abi.win_base,
        abi.win_size,
        abi.win_disp_unit,
        abi.win_create_flavor,
        abi.win_model,
    ];
    let of_comm = of_comms.contains(&keyval).then_some(Kind::Comm);
    of_comm.or(of_windows.contains(&keyval).then_some(Kind::Win))
}
