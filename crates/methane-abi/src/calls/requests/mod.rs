//! Requests and statuses.

pub mod generalized;
pub mod several;
pub mod single;
pub mod statuses;
