//! Windows whose ranks are spread unevenly over nodes, and windows that lose a rank.

use std::process::Command;

use libtest_mimic::Trial;
use methane_system_tests::{Abi, Installation, Program, Run, scratch_directory, sources};

pub fn tests() -> Vec<Trial> {
    tests![
        ranks_on_and_off_the_node_share_locks_and_atomics,
        many_ranks_with_cores_of_their_own_use_shared_lines,
        no_call_waits_for_a_dead_holder,
        no_flush_waits_for_a_target_that_died_watching,
    ]
}

/// A job in which this machine plays the given hosts.
fn spread(program: &Program, hosts: &str, options: &[&str]) -> Command {
    let mut job = Installation::staged().command("mpiexec");
    job.args(["-launcher", "fork", "-host", hosts])
        .args(options)
        .arg(program.path());
    job
}

fn ranks_on_and_off_the_node_share_locks_and_atomics() {
    for source in ["atomics", "transfers", "short", "ahead"] {
        let program = Program::compile(format!("c/rma/{source}.c"), Abi::Mpich);
        spread(&program, "a:2,b:2", &["-n", "4"]).run().succeeds();
    }
}

/// On a small machine so many ranks would be crowded, and fall back on messages.
fn many_ranks_with_cores_of_their_own_use_shared_lines() {
    let library = scratch_directory("many-cpus").join("many_cpus.so");
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-o"]);
    let source = sources().join("programs/many_cpus.c");
    compiler.arg(&library).arg(source).run().succeeds();
    for source in ["c/rma/short.c", "c/rma/atomics.c", "c/rma/ahead.c"] {
        let program = Program::compile(source, Abi::Mpich);
        let mut job = spread(&program, "localhost:5", &["-bind-to", "none", "-n", "5"]);
        job.env("LD_PRELOAD", &library).run().succeeds();
    }
}

fn no_flush_waits_for_a_target_that_died_watching() {
    let program = Program::compile("programs/dead_target.c", Abi::Mpich);
    let mut job = spread(&program, "a:2", &["--with-ft", "ulfm", "-n", "2"]);
    assert_eq!(job.run().succeeds().stdout, "survived\n");
}

fn no_call_waits_for_a_dead_holder() {
    let program = Program::compile("programs/dead_holder.c", Abi::Mpich);
    for hosts in ["a:3", "a:2,b:1", "a:1,b:2"] {
        let mut job = spread(&program, hosts, &["--with-ft", "ulfm", "-n", "3"]);
        assert_eq!(
            job.run().succeeds().stdout,
            "survived\n".repeat(2),
            "{hosts}"
        );
    }
}
