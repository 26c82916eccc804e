//! Watching calls begin and end, for `METHANE_LOG`. While nobody watches, no call comes here.

use std::sync::OnceLock;
use std::time::Instant;

use methane_mpir::{Result, error};
use methane_settings::{LOG, Settings};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::Call;
use crate::errors::Failure;

/// When the watching began, if it has.
static EPOCH: OnceLock<Instant> = OnceLock::new();

/// A call in progress: when it began, in nanoseconds from the epoch.
#[derive(Clone, Copy)]
pub(super) struct Observation(u64);

/// Starts whatever the settings ask for.
pub(crate) fn start_observing(settings: &Settings) -> Result<()> {
    let filter = settings.text(&LOG);
    if filter.is_empty() || is_observing() {
        return Ok(());
    }
    let targets: Targets = filter
        .parse()
        .map_err(|cause| error!(Arg, "{} cannot be {filter:?}: {cause}", LOG.name))?;
    let output = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    // A Rust program that has a subscriber of its own keeps it.
    let _ = tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(output).with(targets),
    );
    EPOCH.get_or_init(Instant::now);
    Ok(())
}

pub(crate) fn is_observing() -> bool {
    EPOCH.get().is_some()
}

fn now() -> Option<u64> {
    EPOCH.get().map(|epoch| epoch.elapsed().as_nanos() as u64)
}

pub(super) fn begin(call: &'static Call) -> Option<Observation> {
    let began = now()?;
    tracing::trace!(target: "methane_abi", pid = std::process::id(), "{} begins", call.name);
    Some(Observation(began))
}

impl Observation {
    #[cold]
    pub(super) fn end(self, call: &'static Call, failure: Option<&Failure>) {
        let nanoseconds = now().map(|now| now - self.0);
        let (name, pid) = (call.name, std::process::id());
        match failure {
            None => tracing::debug!(target: "methane_abi", pid, nanoseconds, "{name}"),
            Some(failure) => {
                tracing::info!(target: "methane_abi", pid, "{name} fails: {}", failure.error())
            }
        }
    }
}
