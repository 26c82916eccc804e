//! Writing the constants, which have MPICH's values.

use anyhow::{Context, Result};

use super::{Binding, types};
use crate::constants::{Constant, Constants, Value};
use crate::{NOTICE, Output};

const KINDS: [(&str, u8); 4] = [("INTEGER", 4), ("ADDRESS", 8), ("COUNT", 8), ("OFFSET", 8)];

/// The predefined keyvals, each of which MPICH numbers one higher in Fortran.
const KEYVALS: &str = "MPI_TAG_UB MPI_HOST MPI_IO MPI_WTIME_IS_GLOBAL MPI_APPNUM MPI_LASTUSEDCODE \
    MPI_UNIVERSE_SIZE MPI_WIN_BASE MPI_WIN_SIZE MPI_WIN_DISP_UNIT MPI_WIN_CREATE_FLAVOR MPI_WIN_MODEL";

/// The other constants that the converter needs.
const CONVERTED: &str = "MPI_ARGVS_NULL MPI_ARGV_NULL MPI_BOTTOM MPI_BUFFER_AUTOMATIC \
    MPI_COMM_SELF MPI_ERRCODES_IGNORE MPI_ERR_BUFFER MPI_F_STATUS_SIZE MPI_IN_PLACE \
    MPI_MAX_LIBRARY_VERSION_STRING MPI_REQUEST_NULL MPI_STATUSES_IGNORE MPI_STATUS_IGNORE \
    MPI_UNDEFINED MPI_UNWEIGHTED MPI_WEIGHTS_EMPTY";

/// The named constants of a binding. Those of `mpif.h` fit the 72 columns of fixed form.
pub(super) fn declare(constants: &Constants, binding: Binding) -> Result<String> {
    let line = |data_type: &str, name: &str, value: String| {
        format!("      {data_type}, parameter :: {name} = {value}\n")
    };
    let kinds =
        KINDS.map(|(of, kind)| line("integer", &format!("MPI_{of}_KIND"), kind.to_string()));
    let mut text = kinds.concat();
    for row in constants
        .rows
        .iter()
        .filter(|it| !it.name.starts_with("MPI_T_"))
    {
        let Some(value) = c_value(constants, row)? else {
            continue;
        };
        let (name, value) = in_fortran(&row.name, value);
        let c_type = &*row.c_type;
        let is_handle = types::handles().any(|kind| c_type.strip_prefix("MPI_") == Some(kind));
        if is_handle && binding == Binding::F08 {
            text += &line(
                &format!("type({c_type})"),
                &name,
                format!("{c_type}({value})"),
            );
        } else if is_handle || c_type == "int" {
            text += &line("integer", &name, value.to_string());
        } else if c_type == "MPI_Offset" {
            text += &line("integer(8)", &name, value.to_string());
        }
    }
    Ok(text)
}

/// The C values that `methane-fortran` is compiled with.
pub fn for_converter(constants: &Constants) -> Result<Output> {
    let mut text = format!("//! {NOTICE}\n\n");
    for name in CONVERTED.split(' ').chain(KEYVALS.split(' ')) {
        let row = constants.rows.iter().find(|row| row.name == name);
        let value = c_value(constants, row.context(name)?)?.context(name)?;
        text += &format!("pub const {name}: isize = {value};\n");
    }
    Ok(Output::new("methane-fortran/src/generated.rs", text))
}

/// Arrays count from 1 in Fortran, and strings have no terminator.
fn in_fortran(name: &str, value: i32) -> (String, i32) {
    match name.strip_prefix("MPI_F_") {
        Some("STATUS_SIZE") => ("MPI_STATUS_SIZE".into(), value),
        Some(field) => (format!("MPI_{field}"), value + 1),
        None if name.starts_with("MPI_MAX_") => (name.into(), value - 1),
        None if KEYVALS.split(' ').any(|keyval| keyval == name) => (name.into(), value + 1),
        None => (name.into(), value),
    }
}

fn c_value(constants: &Constants, constant: &Constant) -> Result<Option<i32>> {
    let column = constants.abis.iter().position(|abi| abi == "mpich");
    let column = column.context("the table has no column for MPICH")?;
    let (Value::Number(text) | Value::Variable(text)) = constant.value(column) else {
        return Ok(None);
    };
    Ok(Some(match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16)? as i32,
        None => text.parse()?,
    }))
}
