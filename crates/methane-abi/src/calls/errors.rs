//! Error handlers, classes and codes.

use crate::errors::{Handler, codes, default_file_annex, handler_of};
use crate::prelude::*;

/// `MPI_*_create_errhandler`, `MPI_Errhandler_create`.
pub fn create_errhandler(
    kind: Kind,
    function: Callback,
    errhandler: New<Errhandler>,
) -> Result<()> {
    errhandler.set(Errhandler::user(kind, function))?;
    Ok(())
}

/// `MPI_*_set_errhandler`, `MPI_Errhandler_set`.
pub fn set_errhandler(kind: Kind, object: Raw, errhandler: Handle<Errhandler>) -> Result<()> {
    annex(kind, object)?.set_errhandler(Handler::new(errhandler, kind)?);
    Ok(())
}

/// `MPI_*_get_errhandler`, `MPI_Errhandler_get`.
pub fn get_errhandler(kind: Kind, object: Raw, errhandler: New<Errhandler>) -> Result<()> {
    errhandler.set_raw(handler_of(kind, annex(kind, object)?).into_raw());
    Ok(())
}

/// `MPI_*_call_errhandler`.
pub fn call_errhandler(kind: Kind, object: Raw, code: i32) -> Result<()> {
    annex(kind, object)?;
    Err(Failure::deliberate(code))
}

/// `MPI_Errhandler_free`.
pub fn errhandler_free(errhandler: Owned<Errhandler>) -> Result<()> {
    let reference = Handler::from_raw(errhandler.handle.raw());
    errhandler.forget();
    drop(reference);
    Ok(())
}

fn annex<'a>(kind: Kind, object: Raw) -> Result<&'a Annex> {
    match kind {
        Kind::File if object == kind.null() => Ok(default_file_annex()),
        _ => Ok(kind.annex(object)?),
    }
}

/// `MPI_Error_class`.
pub fn error_class(code: i32, class: Out) -> Result<()> {
    class.set(codes::class_of(code)?);
    Ok(())
}

/// `MPI_Error_string`.
pub fn error_string(code: i32, string: Text, length: Out) -> Result<()> {
    length.set(string.write(&codes::describe(code)?, abi().max_error_string)?);
    Ok(())
}

/// `MPI_Add_error_class`.
pub fn add_error_class(class: Out) -> Result<()> {
    class.set(codes::add(None)?);
    Ok(())
}

/// `MPI_Add_error_code`.
pub fn add_error_code(class: i32, code: Out) -> Result<()> {
    code.set(codes::add(Some(class))?);
    Ok(())
}

/// `MPI_Add_error_string`.
pub fn add_error_string(code: i32, string: String) -> Result<()> {
    let (length, limit) = (string.len(), abi().max_error_string as usize);
    ensure!(
        length <= limit,
        Arg,
        "the string has {length} characters, and the limit is {limit}"
    );
    Ok(codes::set_text(code, Some(string))?)
}

/// `MPI_Remove_error_class`.
pub fn remove_error_class(class: i32) -> Result<()> {
    Ok(codes::remove(class, true)?)
}

/// `MPI_Remove_error_code`.
pub fn remove_error_code(code: i32) -> Result<()> {
    Ok(codes::remove(code, false)?)
}

/// `MPI_Remove_error_string`.
pub fn remove_error_string(code: i32) -> Result<()> {
    Ok(codes::set_text(code, None)?)
}
