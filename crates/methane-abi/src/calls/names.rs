//! The names of communicators, datatypes and windows.

use crate::prelude::*;

/// `MPI_*_set_name`.
pub fn set_name(kind: Kind, object: Raw, name: String) -> Result<()> {
    let end = name.floor_char_boundary(abi().max_object_name as usize - 1);
    let name = name[..end].trim_end_matches(' ');
    kind.annex(object)?.set_name(name);
    if kind == Kind::Comm {
        // For reports of hangs, which cannot reach the annex.
        Handle::<Comm>::find(object).inspect(|comm| comm.set_name(name));
    }
    Ok(())
}

/// `MPI_*_get_name`: the null handles have their own.
pub fn get_name(kind: Kind, object: Raw, name: Text, length: Out) -> Result<()> {
    let text = match object == kind.null() {
        true => format!("MPI_{kind:?}_NULL").to_uppercase(),
        false => kind.annex(object)?.name(),
    };
    length.set(name.write(&text, abi().max_object_name)?);
    Ok(())
}
