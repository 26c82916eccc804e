//! The simulator's own tests.

mod scheduler;
