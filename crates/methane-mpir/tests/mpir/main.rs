//! The upper layer, on simulated machines.

mod communicators;
