//! Who drives the engine, and how they wait: spin briefly, then sleep in the kernel.

mod background;
mod courtesy;
mod helper;
mod hoard;
mod manner;
mod patience;
mod presence;
mod sleep;
mod spread;
mod stall;
mod standing;
mod take;
mod task;
mod turn;
mod vigil;
mod wait;

pub(crate) use courtesy::Courtesy;
pub(crate) use helper::Helper;
pub use helper::Service;
pub use hoard::Hoard;
pub(crate) use hoard::Hoards;
pub use manner::Manner;
pub(crate) use patience::Stamina;
pub use presence::{Onlooker, Presence};
pub(crate) use sleep::Sleepers;
pub use spread::Place;
pub use stall::Witness;
pub(crate) use task::Tasks;
pub use task::{Runs, Task};
pub use vigil::Vigil;
pub(crate) use vigil::Vigils;
