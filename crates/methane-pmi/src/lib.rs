//! Finds the other ranks of a job through whichever launcher started this process.
//!
//! ```
//! let client = methane_pmi::connect()?;
//! client.exchange(b"where to find me")?;
//!
//! let next = (client.rank() + 1) % client.size();
//! assert_eq!(client.card(next)?, b"where to find me");
//! assert!(client.placement().node_of(next) < client.placement().nodes());
//! client.finalize();
//! # Ok::<(), methane_pmi::Error>(())
//! ```

mod ancestry;
mod c_stdout;
mod client;
mod detect;
mod error;
mod launcher;
mod native;
mod placement;
mod pmi1;
mod pmix;
pub mod protocol;
mod singleton;
mod socket;
mod spawn;
mod store;
pub mod testimony;
mod tripwire;
mod vitals;

pub use client::{Client, exit_status_of_abort};
pub use detect::{connect, is_launcher_variable};
pub use error::{Error, Result};
pub use placement::Placement;
pub use protocol::{Job, Notice};
pub use spawn::{Birth, Command, Newborn, Parent, Spawner};
pub use tripwire::Tripwire;
pub use vitals::{has_died, is_exiting, process_statistic};
