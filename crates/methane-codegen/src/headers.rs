//! Writing each ABI's `mpi.h`.

use std::fmt::Write;

use anyhow::Result;

use crate::calls::{Call, Chapter, Width};
use crate::constants::{Constant, Constants, Value};
use crate::entry_points::join;
use crate::{NOTICE, Output};

pub fn generate(
    abi: &str,
    column: usize,
    constants: &Constants,
    chapters: &[Chapter],
) -> Result<Output> {
    let preludes = crate::table().join("preludes");
    let types = crate::read(&preludes.join(format!("{abi}.h")))?;
    let callbacks = crate::read(&preludes.join("callbacks.h"))?;
    let mut text = format!("/* {NOTICE} */\n{types}\n{callbacks}\n");
    text.extend(constants.rows.iter().map(|row| definition(row, column)));

    // The standard ABI has no `MPI_Fint`, and so none of the calls that mention it.
    let has_fortran_types = types.contains("MPI_Fint");
    for chapter in chapters {
        writeln!(text, "\n/* {} */\n", chapter.name.replace('_', " "))?;
        for call in &chapter.calls {
            for (name, width) in call.twins() {
                let (result, parameters) = prototype(call, width);
                let is_fortran = [&result, &parameters]
                    .iter()
                    .any(|part| part.contains("MPI_Fint") || part.contains("MPI_F08"));
                if has_fortran_types || !is_fortran {
                    writeln!(text, "{result} {name}({parameters});")?;
                    writeln!(text, "{result} P{name}({parameters});")?;
                }
            }
        }
    }
    text += "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n";
    Ok(Output::new(&format!("libmpi-{abi}/include/mpi.h"), text))
}

fn definition(constant: &Constant, column: usize) -> String {
    let Constant { name, c_type, .. } = constant;
    match constant.value(column) {
        Value::Missing | Value::Object(..) => String::new(),
        Value::Variable(_) => format!("extern {c_type} const {name};\n"),
        Value::Number(number) if c_type == "int" && number.starts_with('-') => {
            format!("#define {name} ({number})\n")
        }
        Value::Number(number) if c_type == "int" => format!("#define {name} {number}\n"),
        Value::Number(value) | Value::Function(value) => {
            format!("#define {name} (({c_type}){value})\n")
        }
    }
}

/// The result type and the parameter list.
fn prototype(call: &Call, width: Width) -> (String, String) {
    let result = call.result.as_ref();
    let result = result.map_or("int".to_owned(), |kind| kind.c_type(width));
    let list = join(call.parameters_of(width), |parameter| {
        parameter.c_declaration(width)
    });
    match list {
        _ if call.variadic => (result, list + ", ..."),
        _ if list.is_empty() => (result, "void".to_owned()),
        _ => (result, list),
    }
}
