//! Events, their sources, and enumerations. The standard lets a library have none of them, and
//! Methane has none: raising events would slow the message path. So no index or handle is valid.

use super::{give_count, give_index, refusal, tools};
use crate::prelude::*;

/// `MPI_T_event_get_num`, `MPI_T_source_get_num`.
pub fn get_num(count: Out) -> Result<()> {
    give_count(0, count)
}

/// `MPI_T_event_get_index`.
pub fn get_index(_name: String, index: Out) -> Result<()> {
    give_index(None, index)
}

/// `MPI_T_event_get_info`, `MPI_T_event_handle_alloc`, `MPI_T_source_get_info`,
/// `MPI_T_source_get_timestamp`.
pub fn with_index(_: Rest) -> Result<()> {
    tools().and(Err(refusal(abi().t_err_invalid_index)))
}

/// `MPI_T_enum_get_*`, `MPI_T_event_callback_*_info`, `MPI_T_event_handle_*_info`,
/// `MPI_T_event_handle_free`, `MPI_T_event_register_callback`, `MPI_T_event_set_dropped_handler`,
/// `MPI_T_event_copy`, `MPI_T_event_read`, `MPI_T_event_get_source`, `MPI_T_event_get_timestamp`.
pub fn with_handle(_: Rest) -> Result<()> {
    tools().and(Err(refusal(abi().t_err_invalid_handle)))
}
