#![doc = include_str!("../README.md")]

mod address;
mod connection;
mod context;
mod dial;
mod handshake;
mod inbox;
mod interfaces;
mod lobby;
mod netmod;
mod options;
mod outbox;
mod peer;
mod poller;
mod record;
mod socket;

pub use netmod::Tcp;
pub use options::{Interfaces, Options};
