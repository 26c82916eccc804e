//! The `METHANE_*` settings: one table of their names and values, and the check against it.
//!
//! ```
//! use methane_settings::{SHM, Settings};
//!
//! let settings = Settings::parse([("METHANE_SHM", "Off")]).unwrap();
//! assert!(!settings.is_on(&SHM));
//!
//! let error = Settings::parse([("METHANE_SMH", "off")]).unwrap_err();
//! assert!(error.to_string().contains("METHANE_SHM"));
//! ```

#![forbid(unsafe_code)]

mod settings;
mod table;

pub use settings::{Error, Settings};
pub use table::*;
