//! Makes a test of each Fortran program in `tests/fortran`, where Fortran is installed.

use std::fs;
use std::path::Path;

use libtest_mimic::Trial;
use methane_system_tests::{
    Abi, Directives, Installation, Program, Run, scratch_directory, sources,
};

use crate::c_programs::{entries, stem};

pub fn tests() -> Vec<Trial> {
    let is_program = |path: &Path| path.extension().is_some_and(|it| it == "f" || it == "f90");
    let programs = entries(&sources().join("fortran")).filter(|path| is_program(path));
    let trials = programs.map(|path| crate::trial("fortran", &stem(&path), move || run(&path)));
    trials.collect()
}

/// Whether the installation has Fortran. If not, it says that the test is skipped.
pub fn is_installed() -> bool {
    let header = Installation::staged().prefix().join("include/mpif.h");
    if !header.exists() {
        eprintln!("skipped: Methane was installed without a Fortran compiler");
    }
    header.exists()
}

fn run(source: &Path) {
    if !is_installed() {
        return;
    }
    let text = fs::read_to_string(source).expect("cannot read the test");
    let directives = Directives::parse(&text.replace("! ranks:", "// ranks:"));
    let within = source.strip_prefix(sources()).expect("it is a test");
    let program = Program::compile(within, Abi::Mpich);
    for ranks in directives.expect("the test has no rank counts").ranks {
        let directory = scratch_directory(&format!("fortran/{}", stem(source)));
        program.on(ranks).current_dir(directory).run().succeeds();
    }
}
