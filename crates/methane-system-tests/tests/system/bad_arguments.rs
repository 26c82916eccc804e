//! Every C function in the table of signatures, with null, stale and out-of-range arguments.

use std::fs;
use std::process::Command;

use libtest_mimic::Trial;
use methane_system_tests::{Abi, Program, Run};

pub fn tests() -> Vec<Trial> {
    tests![no_bad_argument_causes_a_crash_or_a_hang]
}

const TABLE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../methane-codegen/table/calls"
);

/// These end the process or wait for another, even with good arguments.
const UNSWEPT: &[&str] = &["MPI_Abort", "MPI_Comm_join"];

/// The letter that `bad_arguments.c` takes for a parameter.
fn letter(parameter: &str) -> char {
    let (name, kind) = parameter.split_once(": ").unwrap_or_default();
    match kind {
        "Comm" | "Datatype" | "Group" | "Info" | "Win" | "File" | "Session" | "Op"
        | "Errhandler" => kind.chars().next().unwrap(),
        "rank" if matches!(name, "source" | "dest") => 'r',
        "rank" | "Offset" | "Fint" | "Request" | "Message" => 'z',
        "int" | "count" | "Count" | "large Count" | "tag" | "Aint" | "keyval" | "logical"
        | "extent" | "displacement" => 'n',
        _ if kind.starts_with("T_") && !kind.ends_with("_function") => 'z',
        _ if kind.ends_with("_function") => 'f',
        _ => 'p',
    }
}

fn describe(signature: &str) -> Option<String> {
    let (name, rest) = signature
        .split_once('(')
        .filter(|_| signature.starts_with("MPI"))?;
    let (parameters, ending) = rest.rsplit_once(')')?;
    let parameters = parameters
        .split(", ")
        .filter(|it| it.contains(':') && !it.contains(": large"));
    let letters: String = parameters.map(letter).collect();
    (!UNSWEPT.contains(&name) && !ending.contains("->")).then(|| format!("{name}:{letters}"))
}

fn no_bad_argument_causes_a_crash_or_a_hang() {
    let chapters = fs::read_dir(TABLE)
        .unwrap()
        .map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap());
    let table: String = chapters.collect();
    let calls: Vec<_> = table.lines().filter_map(describe).collect();
    assert!(
        calls.len() > 500,
        "only {} signatures were read",
        calls.len()
    );

    let (program, directory) = (
        Program::compile("programs/bad_arguments.c", Abi::Mpich),
        tempfile::tempdir().unwrap(),
    );
    let mut sweep = Command::new(program.path());
    sweep
        .args(calls)
        .current_dir(&directory)
        .env("HOME", directory.path())
        .run()
        .succeeds();
}
