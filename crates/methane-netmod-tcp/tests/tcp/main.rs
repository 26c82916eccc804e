//! The TCP netmod over real sockets.

mod conformance;
mod hosts;
mod rank;
mod strangers;
