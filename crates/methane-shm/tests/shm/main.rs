//! Tests of the shared-memory transport.

mod conformance;
mod direct;
mod model;
mod node;
mod processes;
mod rank;
mod resources;
mod shuttles;
mod spawn;
