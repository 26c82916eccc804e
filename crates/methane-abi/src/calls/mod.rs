//! What each call does. The generator exports every `pub fn` here whose doc comment opens with the
//! names of calls.

#![allow(
    clippy::too_many_arguments,
    reason = "the standard sets the signatures"
)]

pub mod attributes;
pub mod binary_interface;
pub mod collectives;
pub mod communicators;
pub mod conversions;
pub mod datatypes;
pub mod environment;
pub mod errors;
pub mod fault_tolerance;
pub mod files;
pub mod groups;
pub mod info;
pub mod lifecycle;
pub mod names;
pub mod one_sided;
pub mod operations;
pub mod point_to_point;
pub mod processes;
pub mod requests;
pub mod sessions;
pub mod tools;
pub mod topologies;
