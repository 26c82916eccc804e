//! Watching calls begin and end, for `METHANE_LOG` and for profiles. While nobody watches, no call
//! comes here.

use std::cell::Cell;
use std::sync::OnceLock;
use std::time::Instant;

use methane_mpir::{Result, error};
use methane_settings::{LOG, Settings};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::{Call, RawData, recorder};
use crate::arguments::{Argument, Data};
use crate::errors::Failure;
use crate::runtime;

/// When the watching began, if it has.
static EPOCH: OnceLock<Instant> = OnceLock::new();

thread_local! {
    /// The size of the buffer of this thread's innermost call, or `None` outside any call.
    static BYTES: Cell<Option<u64>> = const { Cell::new(None) };
}

/// A call in progress.
#[derive(Clone, Copy)]
pub(super) struct Observation {
    /// In nanoseconds from the epoch.
    began: u64,
    /// What [`BYTES`] held for the call around it.
    outer: Option<u64>,
}

/// Starts whatever the settings and the launcher ask for.
pub(crate) fn start_observing(settings: &Settings) -> Result<()> {
    let filter = settings.text(&LOG);
    if is_observing() {
        return Ok(());
    }
    if !filter.is_empty() {
        start_logging(filter)?;
    }
    if recorder::start() || !filter.is_empty() {
        EPOCH.get_or_init(Instant::now);
    }
    Ok(())
}

fn start_logging(filter: &str) -> Result<()> {
    let targets: Targets = filter
        .parse()
        .map_err(|cause| error!(Arg, "{} cannot be {filter:?}: {cause}", LOG.name))?;
    let output = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    // A Rust program that has a subscriber of its own keeps it.
    let _ = tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(output).with(targets),
    );
    Ok(())
}

pub(crate) fn is_observing() -> bool {
    EPOCH.get().is_some()
}

pub(super) fn now() -> Option<u64> {
    EPOCH.get().map(|epoch| epoch.elapsed().as_nanos() as u64)
}

pub(super) fn begin(call: &'static Call) -> Option<Observation> {
    let began = now()?;
    tracing::trace!(target: "methane_abi", pid = std::process::id(), "{} begins", call.name);
    let outer = BYTES.replace(Some(0));
    Some(Observation { began, outer })
}

/// Takes the first buffer that holds anything as the size of the call being watched, if one is.
#[inline(always)]
pub(crate) fn measure(raw: RawData) {
    #[cold]
    fn note(raw: RawData) -> Option<()> {
        BYTES.get().filter(|&bytes| bytes == 0)?;
        // SAFETY: no memory of the caller's is touched, and the handle is checked.
        let data = unsafe { Data::convert(raw, "") }.ok()?;
        BYTES.set(Some(data.buffer().ok()?.len() as u64));
        Some(())
    }
    if !runtime::is_gate_open() {
        note(raw);
    }
}

impl Observation {
    #[cold]
    pub(super) fn end(self, call: &'static Call, failure: Option<&Failure>) {
        let nanoseconds = now().map_or(0, |now| now - self.began);
        let (name, bytes) = (call.name, BYTES.replace(self.outer).unwrap_or_default());
        recorder::add(name, self.began, nanoseconds, bytes, self.outer.is_some());
        if matches!(name, "MPI_Finalize" | "MPI_Session_finalize") {
            recorder::flush();
        }
        let pid = std::process::id;
        match failure {
            None => tracing::debug!(target: "methane_abi", pid = pid(), nanoseconds, "{name}"),
            Some(failure) => {
                tracing::info!(target: "methane_abi", pid = pid(), "{name} fails: {}", failure.error())
            }
        }
    }
}
