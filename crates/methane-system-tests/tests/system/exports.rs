//! The names that the libraries export: the whole of MPI 5.0, and the calls that it has removed.

use std::collections::BTreeSet;
use std::fs;

use libtest_mimic::Trial;
use methane_system_tests::{Installation, Run, bounded};

/// The C functions of MPI 5.0, with the large-count twins.
const STANDARD_CALLS: usize = 690;

/// Removed in MPI 3.0, and still imported by binaries.
const REMOVED: [&str; 10] = [
    "MPI_Address",
    "MPI_Errhandler_create",
    "MPI_Errhandler_get",
    "MPI_Errhandler_set",
    "MPI_Type_extent",
    "MPI_Type_hindexed",
    "MPI_Type_hvector",
    "MPI_Type_lb",
    "MPI_Type_struct",
    "MPI_Type_ub",
];

pub fn tests() -> Vec<Trial> {
    tests![each_library_has_every_call_under_both_names]
}

/// The functions that a library defines.
fn functions(library: &str) -> BTreeSet<String> {
    let path = Installation::staged().prefix().join("lib").join(library);
    let mut nm = bounded("nm");
    let symbols = nm.args(["--dynamic", "--defined-only"]).arg(path).run();
    let name = |line: &str| Some(line.split_once(" T ")?.1.to_owned());
    symbols.succeeds().stdout.lines().filter_map(name).collect()
}

/// The calls that `mpi.h` declares, without extensions.
fn declared() -> BTreeSet<String> {
    let path = Installation::staged().prefix().join("include/mpi.h");
    let header = fs::read_to_string(path).unwrap();
    let name = |line: &str| {
        let (name, _) = line.split_once(" PMPI_")?.1.split_once('(')?;
        Some(format!("MPI_{name}"))
    };
    header.lines().filter_map(name).collect()
}

fn each_library_has_every_call_under_both_names() {
    let calls = declared();
    assert!(REMOVED.iter().all(|&name| calls.contains(name)));
    assert_eq!(calls.len() - REMOVED.len(), STANDARD_CALLS);
    for library in ["libmpi.so.12", "libmpi_abi.so.1"] {
        let exported = functions(library);
        let names = calls.iter().flat_map(|it| [it.clone(), format!("P{it}")]);
        let missing = Vec::from_iter(names.filter(|name| !exported.contains(name)));
        assert!(missing.is_empty(), "{library} lacks {missing:?}");
    }
}
