//! What the libraries say when a program goes wrong, what they log, and how they may be hosted.

use libtest_mimic::Trial;
use methane_system_tests::{
    Abi, Installation, Outcome, Program, Run, bounded, scratch_directory, sources,
};

pub fn tests() -> Vec<Trial> {
    tests![
        a_fatal_error_names_the_rank_the_call_and_the_values,
        a_freed_communicator_stays_fatal_to_its_requests,
        calls_outside_init_and_finalize_are_errors,
        the_launcher_chooses_the_initial_handler,
        an_abort_keeps_its_code_and_the_last_output,
        the_log_shows_each_call,
        a_bad_setting_is_named,
        an_error_handler_may_throw,
        a_program_may_unload_it,
    ]
}

fn program() -> Program {
    Program::compile("programs/mistakes.c", Abi::Mpich)
}

fn fatal(mistake: &str) -> Outcome {
    let outcome = program().on(2).arg(mistake).run();
    let is_orderly = matches!(outcome.status.code(), Some(1..100));
    assert!(is_orderly, "{outcome}");
    outcome
}

fn a_fatal_error_names_the_rank_the_call_and_the_values() {
    let outcome = fatal("truncate")
        .says("rank 1")
        .says("MPI_Recv: MPI_ERR_TRUNCATE");
    let outcome = outcome.says("12 bytes").says(" 8");
    assert_eq!(outcome.stderr.lines().count(), 1, "{outcome}");
    fatal("null").says("MPI_Comm_size: MPI_ERR_ARG: size is a null pointer");
}

fn a_freed_communicator_stays_fatal_to_its_requests() {
    fatal("freed").says("MPI_Wait: MPI_ERR_TRUNCATE");
}

fn calls_outside_init_and_finalize_are_errors() {
    fatal("early").says("MPI_Comm_rank: MPI_ERR_OTHER: called before MPI was initialised");
    fatal("late").says("MPI_Send: MPI_ERR_OTHER: called after MPI was finalised");
}

fn the_launcher_chooses_the_initial_handler() {
    let program = program();
    let mut mpiexec = Installation::staged().command("mpiexec");
    mpiexec.args(["-n", "2", "-initial-errhandler", "mpi_errors_return"]);
    mpiexec.arg(program.path()).arg("truncate").run().succeeds();
}

fn an_abort_keeps_its_code_and_the_last_output() {
    let outcome = fatal("abort").exits_with(42).says("rank 1");
    assert!(outcome.stdout.contains("last words"), "{outcome}");
}

fn the_log_shows_each_call() {
    let quiet = program().on(1).run().succeeds();
    assert_eq!(quiet.stderr, "");
    let logged = program().on(1).env("METHANE_LOG", "debug").run();
    logged.succeeds().says("MPI_Comm_rank").says("MPI_Finalize");
}

fn a_bad_setting_is_named() {
    let mut alone = bounded(program().path());
    let outcome = alone.env("METHANE_LOGG", "debug").run();
    assert!(!outcome.status.success(), "{outcome}");
    outcome.says("METHANE_LOGG is not a setting; the nearest is METHANE_LOG");
}

fn an_error_handler_may_throw() {
    let (installation, source) = (
        Installation::staged(),
        sources().join("programs/throwing.cpp"),
    );
    let directory = scratch_directory("throwing");
    let binary = directory.join("throwing");
    let mut compiler = installation.command("mpicxx");
    compiler
        .args(["-Wall", "-Wextra", "-Werror", "-o"])
        .arg(&binary)
        .arg(source)
        .run()
        .succeeds();
    let mut job = installation.command("mpiexec");
    job.args(["-n", "1"]).arg(binary).current_dir(directory);
    job.run().succeeds();
}

fn a_program_may_unload_it() {
    let installation = Installation::staged();
    let binary = scratch_directory("unloading").join("unloading");
    let mut cc = bounded("cc");
    cc.args(["-Wall", "-Wextra", "-Werror", "-pthread", "-o"]);
    cc.arg(&binary).arg(sources().join("programs/unloading.c"));
    cc.arg("-ldl").run().succeeds();
    for name in ["libmpi.so.12", "libmpi_abi.so.1", "libmpi.so.40"] {
        let mut job = installation.command("mpiexec");
        job.args(["-n", "2"]).arg(&binary);
        job.arg(installation.prefix().join("lib").join(name));
        assert_eq!(job.run().succeeds().stdout, "unloaded\n".repeat(2));
    }
}
