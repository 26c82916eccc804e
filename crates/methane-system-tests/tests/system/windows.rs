//! Windows whose ranks are spread unevenly over nodes, and windows that lose a rank.

use std::process::Command;

use libtest_mimic::Trial;
use methane_system_tests::{Abi, Installation, Program, Run};

pub fn tests() -> Vec<Trial> {
    tests![
        ranks_on_and_off_the_node_share_locks_and_atomics,
        no_call_waits_for_a_dead_holder,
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
    for source in ["c/rma/atomics.c", "c/rma/transfers.c"] {
        let program = Program::compile(source, Abi::Mpich);
        spread(&program, "a:2,b:2", &["-n", "4"]).run().succeeds();
    }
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
