//! What Methane knows about the machine that it runs on.
//!
//! ```
//! assert!(methane_hw::usable_cpus() >= 1);
//! assert_eq!(methane_hw::host_id(), methane_hw::host_id());
//! ```

#![forbid(unsafe_code)]

mod host;

pub use host::{host_id, usable_cpus};
