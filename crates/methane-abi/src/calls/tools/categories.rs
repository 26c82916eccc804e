//! Categories: one of all the control variables, and one of all the performance variables.

use super::performance::COUNTERS;
use super::{at, give, give_count, give_index, give_text};
use crate::prelude::*;

struct Category {
    name: &'static str,
    description: &'static str,
    controls: usize,
    counters: usize,
}

const CATEGORIES: &[Category] = &[
    Category {
        name: "settings",
        description: "The METHANE_* environment variables.",
        controls: methane_settings::ALL.len(),
        counters: 0,
    },
    Category {
        name: "device",
        description: "The state of this process's communication.",
        controls: 0,
        counters: COUNTERS.len(),
    },
];

/// `MPI_T_category_get_num`.
pub fn get_num(count: Out) -> Result<()> {
    give_count(CATEGORIES.len(), count)
}

/// `MPI_T_category_changed`: they never do.
pub fn changed(update_number: Out) -> Result<()> {
    give_count(0, update_number)
}

/// `MPI_T_category_get_index`.
pub fn get_index(name: String, index: Out) -> Result<()> {
    give_index(
        CATEGORIES.iter().position(|category| category.name == name),
        index,
    )
}

/// `MPI_T_category_get_info`.
pub fn get_info(
    index: i32,
    name: Text,
    name_length: Option<Out>,
    description: Text,
    description_length: Option<Out>,
    controls: Option<Out>,
    counters: Option<Out>,
    categories: Option<Out>,
) -> Result<()> {
    let category = at(CATEGORIES, index)?;
    give(&[
        (controls, category.controls.to_c()),
        (counters, category.counters.to_c()),
        (categories, 0),
    ]);
    give_text(category.name, name, name_length)?;
    give_text(category.description, description, description_length)
}

/// `MPI_T_category_get_cvars`.
pub fn get_cvars(index: i32, room: usize, indices: Array) -> Result<()> {
    Ok(indices.write(0..at(CATEGORIES, index)?.controls.min(room))?)
}

/// `MPI_T_category_get_pvars`.
pub fn get_pvars(index: i32, room: usize, indices: Array) -> Result<()> {
    Ok(indices.write(0..at(CATEGORIES, index)?.counters.min(room))?)
}

/// `MPI_T_category_get_categories`, `MPI_T_category_get_events`: none has any.
pub fn get_others(index: i32, _: Rest) -> Result<()> {
    at(CATEGORIES, index).map(drop)
}

/// `MPI_T_category_get_num_events`.
pub fn get_num_events(index: i32, count: Out) -> Result<()> {
    at(CATEGORIES, index).map(|_| count.set(0))
}
