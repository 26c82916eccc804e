//! Writing the exported names, each a few instructions that call the converter.

use std::collections::BTreeMap;

use super::{Binding, Procedure};
use crate::calls::Width;
use crate::entry_points::join;

/// Procedures that convert alike share a stub. Functions are written by hand.
pub fn generate(procedures: &[Procedure]) -> String {
    let (mut text, mut stubs) = (String::new(), BTreeMap::new());
    for procedure in procedures.iter().filter(|it| it.call.result.is_none()) {
        let next = format!("stub_{}", stubs.len());
        let stub = stubs.entry(definition(procedure)).or_insert_with_key(|it| {
            text += &format!("\nstatic void {next}{it}\n");
            next
        });
        for symbol in symbols(procedure) {
            text += &format!("ALIAS({symbol}, {stub})\n");
        }
    }
    text
}

/// The stub's parameters and body.
fn definition(procedure: &Procedure) -> String {
    let dummies = procedure.dummies();
    let (mut parameters, mut arguments, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
    for dummy in &dummies {
        if dummy.data_type.is_none() {
            arguments.push("0");
            continue;
        }
        parameters.push(format!("void *{}", dummy.name));
        arguments.push(dummy.name);
        if dummy.conversion.has_length() {
            lengths.push(format!("{}_length", dummy.name));
        }
    }
    let has_ierror = procedure.has_ierror();
    parameters.extend(has_ierror.then(|| "int *ierror".into()));
    parameters.extend(lengths.iter().map(|length| format!("size_t {length}")));

    let conversions = dummies.iter().map(|it| it.conversion as u8);
    // The converter makes a slice even of no arguments, so they are never a null pointer.
    arguments.extend(arguments.is_empty().then_some("0"));
    format!(
        "({}) {{\n    CALL({}, \"{}\", ARGUMENTS({}), {}, {});\n}}",
        parameters.join(", "),
        procedure.c_name(),
        String::from_iter(conversions.map(|code| format!("\\{code:o}"))),
        join(arguments, str::to_owned),
        match &lengths[..] {
            [] => "NULL".to_owned(),
            _ => format!("LENGTHS({})", lengths.join(", ")),
        },
        if has_ierror { "ierror" } else { "NULL" },
    )
}

/// The names that compilers and the versions of MPICH give a procedure.
fn symbols(procedure: &Procedure) -> Vec<String> {
    let name = procedure.call.name.to_lowercase();
    let (suffix, is_f08) = (procedure.suffix(), procedure.binding == Binding::F08);
    let mut names = vec![format!("{}{suffix}_", procedure.c_name().to_lowercase())];
    names.extend((!is_f08).then(|| format!("{name}__")));
    names.extend(
        procedure
            .has_pointer_twin()
            .then(|| format!("{name}_cptr_")),
    );
    names.extend((procedure.width == Width::Large).then(|| format!("{name}{suffix}_large_")));

    let mut symbols = names.clone();
    for name in names {
        symbols.push(format!("p{name}"));
        symbols.extend(is_f08.then(|| format!("p{}", name.replacen('_', "r_", 1))));
    }
    symbols
}
