//! Error codes.
//!
//! A code of Methane's is a class in its low 7 bits and a serial number above, under which the
//! message is kept until newer ones crowd it out. Users' classes and codes lie above
//! `MPI_ERR_LASTCODE`. Open MPI's ABI has no room below that for serial numbers, so there a code is
//! its class, and leads to the latest message of that class.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use methane_mpir::{Class, Error, Result, ensure, error};

use crate::{abi, lock};

const CLASS_BITS: u32 = 7;

/// Below this, the standard ABI has the codes of the tool interface.
const FIRST_SERIAL: i32 = 8;

/// How many messages are kept: as many as the standard ABI has serial numbers for.
const KEPT: usize = 120;

static MESSAGES: Mutex<VecDeque<(i32, String)>> = Mutex::new(VecDeque::new());
static ADDED: Mutex<BTreeMap<i32, Added>> = Mutex::new(BTreeMap::new());

/// The value of `MPI_LASTUSEDCODE`, which users read through a pointer.
pub(crate) static LAST_USED: AtomicI32 = AtomicI32::new(0);

/// A user's class, which is its own `class`, or code.
struct Added {
    class: i32,
    text: Option<String>,
}

/// The ABI's number for a class.
pub fn number(class: Class) -> i32 {
    let value = abi().named(class.name());
    value.expect("every ABI has every class").value() as i32
}

fn predefined(number: i32) -> Option<Class> {
    Class::ALL
        .iter()
        .copied()
        .find(|&class| self::number(class) == number)
}

/// Makes a code that leads back to an error's message.
pub(super) fn record(call: &str, error: &Error) -> i32 {
    use Class::{InStatus, Pending, ProcFailed, ProcFailedPending, Revoked};
    let class = number(error.class());
    // Programs compare these with `==`.
    if matches!(
        error.class(),
        InStatus | Pending | ProcFailed | ProcFailedPending | Revoked
    ) {
        return class;
    }
    let mut messages = lock(&MESSAGES);
    let next = messages.back().map(|(code, _)| (code >> CLASS_BITS) + 1);
    let fits = |serial: &i32| *serial <= abi().err_lastcode >> CLASS_BITS;
    let serial = next.into_iter().chain([FIRST_SERIAL]).find(fits);
    let code = serial.unwrap_or(0) << CLASS_BITS | class;
    if messages.len() == KEPT {
        messages.pop_front();
    }
    let text = format!("{}: {call}: {}", error.class().meaning(), error.message());
    messages.push_back((code, text));
    code
}

/// The class of any code.
pub fn class_of(code: i32) -> Result<i32> {
    let low = code & ((1 << CLASS_BITS) - 1);
    let is_serial = (FIRST_SERIAL << CLASS_BITS..=abi().err_lastcode).contains(&code);
    match lock(&ADDED).get(&code) {
        Some(added) => Ok(added.class),
        None if is_serial && predefined(low).is_some() => Ok(low),
        None if fixed_text(code).is_some() => Ok(code),
        None => Err(error!(Arg, "{code} is not an error code")),
    }
}

/// The standard's class that is nearest to any number.
pub(super) fn standard_class(code: i32) -> Class {
    class_of(code)
        .ok()
        .and_then(predefined)
        .unwrap_or(Class::Other)
}

/// The text of any code.
pub fn describe(code: i32) -> Result<String> {
    let class = class_of(code)?;
    if let Some(added) = lock(&ADDED).get(&code) {
        return Ok(added.text.clone().unwrap_or_default());
    }
    let messages = lock(&MESSAGES);
    let kept = messages.iter().rfind(|(known, _)| *known == code);
    let text = kept.map(|(_, text)| &**text).or(fixed_text(class));
    Ok(text.unwrap_or_default().to_owned())
}

/// The text of a code that the ABI defines.
fn fixed_text(code: i32) -> Option<&'static str> {
    let abi = abi();
    let others = [
        (abi.success, "no error"),
        (abi.err_lastcode, "the last predefined error code"),
        (
            abi.t_err_cannot_init,
            "the tool interface cannot be initialised",
        ),
        (abi.t_err_not_accessible, "not accessible to tools now"),
        (
            abi.t_err_not_initialized,
            "the tool interface is not initialised",
        ),
        (abi.t_err_not_supported, "not supported for tools"),
        (abi.t_err_memory, "out of memory in the tool interface"),
        (abi.t_err_invalid, "invalid use of the tool interface"),
        (abi.t_err_invalid_index, "invalid index"),
        (abi.t_err_invalid_item, "invalid item"),
        (abi.t_err_invalid_session, "invalid performance session"),
        (abi.t_err_invalid_handle, "invalid tool handle"),
        (
            abi.t_err_invalid_name,
            "no variable or category of that name",
        ),
        (abi.t_err_out_of_handles, "no more tool handles"),
        (abi.t_err_out_of_sessions, "no more performance sessions"),
        (abi.t_err_cvar_set_not_now, "the variable cannot be set now"),
        (abi.t_err_cvar_set_never, "the variable cannot be set"),
        (
            abi.t_err_pvar_no_write,
            "the variable cannot be written or reset",
        ),
        (
            abi.t_err_pvar_no_startstop,
            "the variable cannot be started or stopped",
        ),
        (
            abi.t_err_pvar_no_atomic,
            "the variable cannot be read and reset at once",
        ),
    ];
    let other = others.into_iter().find(|&(known, _)| known == code);
    other
        .map(|(_, text)| text)
        .or_else(|| predefined(code).map(Class::meaning))
}

/// Changes the users' codes, and keeps `MPI_LASTUSEDCODE` true.
fn edit<T>(change: impl FnOnce(&mut BTreeMap<i32, Added>) -> Result<T>) -> Result<T> {
    let mut added = lock(&ADDED);
    let result = change(&mut added);
    let last_class = added
        .iter()
        .rev()
        .find(|(code, added)| **code == added.class);
    LAST_USED.store(
        last_class.map_or(abi().err_lastcode, |(&code, _)| code),
        Relaxed,
    );
    result
}

/// Adds a code of a class or, given none, a class.
pub(crate) fn add(class: Option<i32>) -> Result<i32> {
    if let Some(class) = class {
        let is_class = class != 0 && class_of(class).is_ok_and(|found| found == class);
        ensure!(is_class, Arg, "{class} is not an error class");
    }
    edit(|added| {
        let code = added.keys().next_back().unwrap_or(&abi().err_lastcode) + 1;
        let class = class.unwrap_or(code);
        added.insert(code, Added { class, text: None });
        Ok(code)
    })
}

/// Sets or removes the text of a user's class or code.
pub(crate) fn set_text(code: i32, text: Option<String>) -> Result<()> {
    edit(|added| {
        let added = added.get_mut(&code).ok_or_else(|| not_added(code))?;
        ensure!(
            text.is_some() || added.text.is_some(),
            Arg,
            "the code {code} has no string"
        );
        added.text = text;
        Ok(())
    })
}

/// Removes a user's class or code, which has no text and no codes left.
pub(crate) fn remove(code: i32, is_class: bool) -> Result<()> {
    edit(|added| {
        let found = added.get(&code).ok_or_else(|| not_added(code))?;
        let wanted = if is_class { "class" } else { "code" };
        ensure!(
            (found.class == code) == is_class,
            Arg,
            "{code} was not added as an error {wanted}"
        );
        ensure!(
            found.text.is_none(),
            Arg,
            "the error {wanted} {code} still has a string"
        );
        let members = added.values().filter(|other| other.class == code).count();
        ensure!(
            members <= 1,
            Arg,
            "the error class {code} still has {} codes",
            members - 1
        );
        added.remove(&code);
        Ok(())
    })
}

fn not_added(code: i32) -> Error {
    error!(
        Arg,
        "{code} is not an error class or code that the program added"
    )
}
