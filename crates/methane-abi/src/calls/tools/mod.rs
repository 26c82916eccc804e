//! The tool interface, `MPI_T`: Methane's settings are its control variables, and its counters the
//! performance variables. This file has what they share: initialisation, handles and strings.

pub mod categories;
pub mod control;
pub mod events;
pub mod performance;

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use crate::lock;
use crate::prelude::*;

/// What a tool's handle stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Item {
    Control { index: usize },
    Session,
    Counter { session: i64, index: usize },
}

struct Tools {
    initializations: usize,
    items: BTreeMap<i64, Item>,
    /// Handles are never reused, and lie above every ABI's constants.
    last_handle: i64,
}

static TOOLS: Mutex<Tools> = Mutex::new(Tools {
    initializations: 0,
    items: BTreeMap::new(),
    last_handle: 0x1000,
});

impl Tools {
    fn add(&mut self, item: Item) -> i64 {
        self.last_handle += 1;
        self.items.insert(self.last_handle, item);
        self.last_handle
    }
}

/// The state of the interface, if it is initialised.
fn tools() -> Result<MutexGuard<'static, Tools>> {
    let tools = Some(lock(&TOOLS)).filter(|tools| tools.initializations > 0);
    tools.ok_or_else(|| refusal(abi().t_err_not_initialized))
}

fn refusal(code: i32) -> Failure {
    Failure::with_code(code, "refused")
}

/// `MPI_T_init_thread`: every level is provided.
pub fn init_thread(required: i32, provided: Out) -> Result<()> {
    lock(&TOOLS).initializations += 1;
    provided.set(super::lifecycle::thread_level(required).0);
    Ok(())
}

/// `MPI_T_finalize`.
pub fn finalize() -> Result<()> {
    let mut tools = tools()?;
    tools.initializations -= 1;
    if tools.initializations == 0 {
        tools.items.clear();
    }
    Ok(())
}

/// Gives the number of variables, categories or events.
fn give_count(count: usize, out: Out) -> Result<()> {
    tools().map(|_| out.set(count))
}

/// The variable or category at an index.
fn at<T>(list: &[T], index: i32) -> Result<&T> {
    drop(tools()?);
    let found = usize::try_from(index)
        .ok()
        .and_then(|index| list.get(index));
    found.ok_or_else(|| refusal(abi().t_err_invalid_index))
}

/// Gives the result of a search by name.
fn give_index(found: Option<usize>, out: Out) -> Result<()> {
    drop(tools()?);
    out.set(found.ok_or_else(|| refusal(abi().t_err_invalid_name))?);
    Ok(())
}

/// Gives a string, unless the caller asks only for its length or for nothing.
fn give_text(text: &str, room: Text, length: Option<Out>) -> Result<()> {
    match length {
        Some(length) if room.is_null() => length.set(text.len() + 1),
        Some(length) => room.write_sized(text, length)?,
        None => {}
    }
    Ok(())
}

/// Gives each value that the caller asks for.
fn give(values: &[(Option<Out>, i64)]) {
    for &(out, value) in values {
        out.into_iter().for_each(|out| out.set(value));
    }
}
