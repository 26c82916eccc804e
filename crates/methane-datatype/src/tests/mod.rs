//! Seeded comparisons with a naive type map, and the standard's own examples.

mod bounds;
mod model;
mod properties;
mod reductions;
mod representation;

use crate::{Datatype, Predefined};

fn of(predefined: Predefined) -> Datatype {
    Datatype::of(predefined).clone()
}
