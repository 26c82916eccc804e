//! Tests of the shared-memory transport.

mod conformance;
