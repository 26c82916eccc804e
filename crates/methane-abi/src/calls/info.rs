//! Info objects.

use std::borrow::Cow;

use crate::prelude::*;

/// `MPI_Info_create`.
pub fn info_create(info: New<InfoObject>) -> Result<()> {
    info.set(Info::new())?;
    Ok(())
}

/// `MPI_Info_create_env`: the arguments come from the system, and the result is always the same.
pub fn info_create_env(_argc: i32, _argv: Address, info: New<InfoObject>) -> Result<()> {
    info.set(InfoObject::environment())?;
    Ok(())
}

/// `MPI_Info_dup`.
pub fn info_dup(info: &InfoObject, duplicate: New<InfoObject>) -> Result<()> {
    duplicate.set(info.hints().clone())?;
    Ok(())
}

/// `MPI_Info_free`.
pub fn info_free(info: Owned<InfoObject>) -> Result<()> {
    info.free()
}

/// `MPI_Info_set`.
pub fn info_set(info: &InfoObject, key: Cow<str>, value: Cow<str>) -> Result<()> {
    let (length, limit) = (value.len(), abi().max_info_val as usize);
    ensure!(
        length <= limit,
        InfoValue,
        "the value has {length} characters, and the limit is {limit}"
    );
    info.hints().set(checked(&key)?, value);
    Ok(())
}

/// `MPI_Info_delete`.
pub fn info_delete(info: &InfoObject, key: Cow<str>) -> Result<()> {
    let removed = info.hints().remove(checked(&key)?);
    ensure!(
        removed.is_some(),
        InfoNoKey,
        "the info object has no key {key:?}"
    );
    Ok(())
}

/// `MPI_Info_get_string`.
pub fn info_get_string(
    info: &InfoObject,
    key: Cow<str>,
    room: Out,
    value: Text,
    flag: Out,
) -> Result<()> {
    room.get::<usize>()?;
    look_up(info, &key, flag, |found| value.write_sized(found, room))
}

/// `MPI_Info_get`: the length leaves out the terminator.
pub fn info_get(
    info: &InfoObject,
    key: Cow<str>,
    length: usize,
    value: Text,
    flag: Out,
) -> Result<()> {
    let room = (length as i32).saturating_add(1);
    look_up(info, &key, flag, |found| value.write(found, room).map(drop))
}

/// `MPI_Info_get_valuelen`.
pub fn info_get_valuelen(info: &InfoObject, key: Cow<str>, length: Out, flag: Out) -> Result<()> {
    look_up(info, &key, flag, |found| length.try_set(found.len()))
}

/// `MPI_Info_get_nkeys`.
pub fn info_get_nkeys(info: &InfoObject, count: Out) -> Result<()> {
    count.set(info.hints().len());
    Ok(())
}

/// `MPI_Info_get_nthkey`.
pub fn info_get_nthkey(info: &InfoObject, n: usize, key: Text) -> Result<()> {
    let hints = info.hints();
    let missing = || {
        error!(
            Arg,
            "n is {n}, but the info object has {} keys",
            hints.len()
        )
    };
    let (found, _) = hints.iter().nth(n).ok_or_else(missing)?;
    key.write(found, InfoObject::key_limit() as i32 + 1)?;
    Ok(())
}

fn checked(key: &str) -> Result<&str> {
    let (length, limit) = (key.len(), InfoObject::key_limit());
    let fits = (1..=limit).contains(&length);
    ensure!(
        fits,
        InfoKey,
        "the key has {length} characters, but must have 1 to {limit}"
    );
    Ok(key)
}

fn look_up(
    info: &InfoObject,
    key: &str,
    flag: Out,
    give: impl FnOnce(&str) -> Result<(), Error>,
) -> Result<()> {
    let hints = info.hints();
    let found = hints.get(checked(key)?);
    flag.set(found.is_some());
    Ok(found.map_or(Ok(()), give)?)
}
