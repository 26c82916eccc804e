//! What Methane knows about the machine that it runs on.
//!
//! ```
//! use methane_hw::{CpuSet, Level, Topology};
//!
//! let topology = Topology::load();
//! let shares = topology.divide(1).unwrap();
//! assert_eq!(&shares[0], topology.usable());
//! assert_eq!(topology.containing(Level::Machine, &CpuSet::binding()), Some(0));
//! assert!(methane_hw::usable_cpus() <= CpuSet::binding().len());
//! ```

pub mod cache;
pub mod copy;
mod cpu_set;
mod division;
mod host;
#[cfg(feature = "hwloc")]
mod hwloc;
mod plugins;
pub mod streaming;
mod topology;
mod warmer;

pub use cpu_set::CpuSet;
pub use host::{host_id, usable_cpus};
pub use plugins::{skip_plugins, spare_child_from_skipping};
pub use topology::{Level, Topology};
pub use warmer::Warmer;
