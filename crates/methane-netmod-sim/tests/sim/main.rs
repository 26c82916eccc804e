//! The simulator's own tests.

mod conformance;
mod scheduler;
