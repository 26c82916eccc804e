#![doc = include_str!("../README.md")]

mod alarm;
mod environment;
mod fabric;
mod library;
mod lifeline;
mod loans;
mod netmod;
mod object;
mod operation;
mod outbox;
mod packet;
mod peer;
mod provider;
mod receipts;
mod style;
mod sys;
mod transfers;

pub use netmod::Ofi;
pub use provider::{Options, has_hardware};

/// Random bits, for values that a stranger must not guess.
fn random() -> u64 {
    let mut bytes = [0; 8];
    let flags = rustix::rand::GetRandomFlags::empty();
    rustix::io::retry_on_intr(|| rustix::rand::getrandom(&mut bytes, flags))
        .expect("the kernel gives random bytes");
    u64::from_ne_bytes(bytes)
}
