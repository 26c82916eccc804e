#![doc = include_str!("../README.md")]

mod fabric;
mod netmod;
mod network;
mod scheduler;

pub use netmod::Sim;
pub use network::{Communicators, Network, Options, Traffic};
pub use scheduler::{Rank, Step, Stuck};
