//! One-sided communication.

pub mod access;
pub mod epochs;
pub mod windows;
