//! The state of MPI in this process, and the gate that every call passes.

use std::sync::Once;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Acquire;

use methane_mpir::{Result, ensure};

use crate::handles::Annex;
use crate::{entry, errors, objects};

/// Whether MPI is running and nobody watches the calls.
static GATE: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub(crate) fn is_gate_open() -> bool {
    GATE.load(Acquire)
}

/// Does, once, what the first call of any kind needs.
pub(crate) fn set_up() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        errors::predefine();
        objects::predefine();
        // A bad setting is reported by the call that initialises.
        if let Ok(settings) = methane_settings::Settings::from_env() {
            drop(entry::start_observing(&settings));
        }
    });
}

pub(crate) fn ensure_running() -> Result<()> {
    ensure!(
        is_gate_open() || entry::is_observing(),
        Other,
        "MPI is not initialised"
    );
    Ok(())
}

/// Holds the predefined attributes of communicators.
pub(crate) fn attributes() -> &'static Annex {
    static ANNEX: Annex = Annex::new();
    &ANNEX
}

/// Ends the job.
pub fn abort(code: i32, message: &str) -> ! {
    eprintln!("{message}");
    std::process::exit(code)
}
