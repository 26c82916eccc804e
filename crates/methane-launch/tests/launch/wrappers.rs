//! The compiler wrappers, in an installation with an awkward name and a library of one function.

use std::fs;
use std::path::Path;

use methane_system_tests::{Outcome, Run};

use crate::shell;

tests![
    programs_link_and_run_from_a_moved_prefix,
    questions_are_answered,
    fortran_refuses_the_standard_abi
];

const INSTALL: &str = r#"
    mkdir -p "$P/bin" "$P/lib" "$P/include/mpi_abi"
    cp "$MPICC" "$P/bin/mpicc"
    ln -s mpicc "$P/bin/mpicc_abi"
    ln -s "$P/bin/mpicc" elsewhere
"#;

fn run_in(directory: &Path, prefix: &str, script: &str) -> Outcome {
    let mut command = shell(&format!(
        "set -e; unset MPICH_CC OMPI_CC; {INSTALL}\n{script}"
    ));
    command
        .env("P", prefix)
        .env("MPICC", env!("CARGO_BIN_EXE_mpicc"));
    command.current_dir(directory).run()
}

fn programs_link_and_run_from_a_moved_prefix() {
    let directory = tempfile::tempdir().unwrap();
    let program = "#include <mpi.h>\nint abi(void);\nint main(void) { return abi() != ABI; }\n";
    fs::write(directory.path().join("main.c"), program).unwrap();
    let script = r#"
        echo '#define ABI 1' > "$P/include/mpi.h"
        echo '#define ABI 2' > "$P/include/mpi_abi/mpi.h"
        echo 'int abi(void) { return 1; }' | cc -shared -xc - -o "$P/lib/libmpi.so"
        echo 'int abi(void) { return 2; }' | cc -shared -xc - -o "$P/lib/libmpi_abi.so"
        ./elsewhere -v
        ./elsewhere -Werror -c main.c; ./elsewhere main.o; ./a.out
        "$P/bin/mpicc" -mpi-abi main.c; ./a.out
        eval "$("$P/bin/mpicc_abi" -show main.c -o shown)"; ./shown
    "#;
    run_in(directory.path(), "my $mpi, moved", script).succeeds();
}

fn questions_are_answered() {
    let directory = tempfile::tempdir().unwrap();
    let script = "for question in -show '-show -c a.c -cc=gcc' -showme:compile --showme:link \
                  '--showme:libs -mpi-abi'; do ./elsewhere $question; done; MPICH_CC=no-cc ./elsewhere a.c";
    let outcome = run_in(directory.path(), "p", script)
        .exits_with(1)
        .says("cannot run no-cc");
    let here = directory.path().canonicalize().unwrap();
    assert_eq!(
        outcome.stdout.replace(here.to_str().unwrap(), ""),
        "cc -I/p/include -L/p/lib -Wl,-rpath,/p/lib -lmpi\n\
         gcc -I/p/include -c a.c\n\
         -I/p/include\n\
         -L/p/lib -Wl,-rpath,/p/lib -lmpi\n\
         mpi_abi\n"
    );
}

fn fortran_refuses_the_standard_abi() {
    let mpifort = env!("CARGO_BIN_EXE_mpifort");
    (crate::bounded(mpifort).args(["-mpi-abi", "main.f90"]).run())
        .exits_with(1)
        .says("built only for MPICH's ABI");
}
