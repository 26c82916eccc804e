//! Control variables: the `METHANE_*` settings, as text. They are set in the environment alone.

use methane_datatype::Predefined;
use methane_settings::{ALL, Settings};

use super::{Item, at, give, give_count, give_index, give_text, refusal, tools};
use crate::prelude::*;

/// `MPI_T_cvar_get_num`.
pub fn get_num(count: Out) -> Result<()> {
    give_count(ALL.len(), count)
}

/// `MPI_T_cvar_get_index`.
pub fn get_index(name: String, index: Out) -> Result<()> {
    give_index(ALL.iter().position(|setting| setting.name == name), index)
}

/// `MPI_T_cvar_get_info`.
pub fn get_info(
    index: i32,
    name: Text,
    name_length: Option<Out>,
    verbosity: Option<Out>,
    datatype: Option<Out>,
    enumeration: Option<Out>,
    description: Text,
    description_length: Option<Out>,
    bind: Option<Out>,
    scope: Option<Out>,
) -> Result<()> {
    let setting = at(ALL, index)?;
    give(&[
        (verbosity, abi().t_verbosity_user_basic.into()),
        (datatype, Type::handle_of(Predefined::Char).to_c()),
        (enumeration, abi().t_enum_null.value()),
        (bind, abi().t_bind_no_object.into()),
        (scope, abi().t_scope_readonly.into()),
    ]);
    give_text(setting.name, name, name_length)?;
    give_text(setting.purpose, description, description_length)
}

/// `MPI_T_cvar_handle_alloc`.
pub fn handle_alloc(index: i32, _object: Address, handle: Out, count: Out) -> Result<()> {
    at(ALL, index)?;
    let index = index as usize;
    count.set(value(index)?.len() + 1);
    handle.set(tools()?.add(Item::Control { index }));
    Ok(())
}

/// `MPI_T_cvar_handle_free`.
pub fn handle_free(handle: Out) -> Result<()> {
    let raw = handle.get()?;
    index_of(raw)?;
    tools()?.items.remove(&raw);
    handle.set(abi().t_cvar_handle_null);
    Ok(())
}

/// `MPI_T_cvar_read`.
pub fn read(handle: i64, buffer: Text) -> Result<()> {
    buffer.write(value(index_of(handle)?)?, i32::MAX)?;
    Ok(())
}

/// `MPI_T_cvar_write`.
pub fn write(handle: i64, _: Rest) -> Result<()> {
    index_of(handle)?;
    Err(refusal(abi().t_err_cvar_set_never))
}

fn index_of(handle: i64) -> Result<usize> {
    match tools()?.items.get(&handle) {
        Some(&Item::Control { index }) => Ok(index),
        _ => Err(refusal(abi().t_err_invalid_handle)),
    }
}

/// A setting's value. It never changes, since the count that went with a handle must hold.
fn value(index: usize) -> Result<&'static str> {
    static SETTINGS: std::sync::LazyLock<Option<Settings>> = std::sync::LazyLock::new(|| {
        let in_use = runtime::launched_process().map(|process| process.settings().clone());
        in_use.or_else(|| Settings::from_env().ok())
    });
    let settings = SETTINGS
        .as_ref()
        .ok_or_else(|| refusal(abi().t_err_not_accessible))?;
    Ok(settings.text(&ALL[index]))
}
