//! Deadlocks are ended and explained, and jobs that only look stuck are left alone.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use libtest_mimic::Trial;
use methane_system_tests::{Abi, Cluster, Installation, Outcome, Program, Run};
use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};

const DEADLOCKED: i32 = 123;
const TCP: &str = "-genv METHANE_SHM off -genv METHANE_NETMOD tcp";

/// A case of `deadlocks.c`, the options of its job, and lines that the report must hold.
type Deadlock = (&'static str, &'static str, &'static [&'static str]);

#[rustfmt::skip]
const DEADLOCKS: &[Deadlock] = &[
    ("both_receive", "-n 2", &[
        "rank 0 waits in MPI_Recv\n    to receive from rank 1 with tag 7 on MPI_COMM_WORLD",
        "rank 1 waits in MPI_Recv\n    to receive from rank 0 with tag 7 on MPI_COMM_WORLD",
        "in a cycle: 0 -> 1 -> 0.",
    ]),
    ("both_send", "-n 2", &["to send 1048576 bytes to rank 1 with tag 0", "use MPI_Sendrecv"]),
    ("ring", "-n 7", &[
        "ranks 0-6 wait in MPI_Ssend\n    to send 4 bytes to (own rank +1) mod 7 with tag 3",
        "0 -> 1 -> 2 -> ... -> 6 -> 0.",
    ]),
    ("after_traffic", "-n 2", &["0 -> 1 -> 0"]),
    ("after_traffic", "-n 2 -launcher fork -host a,b", &["rank 1 on b waits in MPI_Recv"]),
    ("wrong_tag", "-n 2", &[
        "not received: 4 bytes from rank 0 with tag 8 on MPI_COMM_WORLD (only the tag differs)",
        "Rank 0 is already in MPI_Finalize, but rank 1 waits for it.",
    ]),
    ("wrong_communicator", "-n 2", &["with tag 0 on halo (only the communicator differs)"]),
    ("nobody_sends", "-n 3", &[
        "ranks 0-2 wait in MPI_Recv\n    to receive from any rank with any tag",
    ]),
    ("probe", "-n 1", &["waits in MPI_Probe\n    for a message from rank 0 with tag 5"]),
    ("wait_for_all", "-n 2", &[
        "rank 0 waits in MPI_Waitall\n    to receive from rank 1 with tag 1 on MPI_COMM_WORLD\n  r",
    ]),
    ("skipped_barrier", "-n 5", &[
        "ranks 0-1, 3-4 wait in MPI_Barrier",
        "rank 2 waits in MPI_Finalize",
        "Collective 1 on MPI_COMM_WORLD has not been called by rank 2.",
    ]),
    ("different_collectives", "-n 4", &[
        "Collective 2 on MPI_COMM_WORLD is mismatched: ranks 0-2 called Allreduce; rank 3 called Barrier.",
    ]),
    ("different_roots", "-n 2", &["rank 0 called Bcast with root 1; rank 1 called Bcast with root 0."]),
    ("crossed_communicators", "-n 2", &[
        "rank 0 waits in MPI_Wait\n    for collective 1 (Barrier) on rows",
        "Collective 1 on columns has not been called by rank 0.",
    ]),
    ("reversed_ranks", "-n 2", &["from rank 0 (world rank 1) with tag 0 on unnamed communicator 1"]),
    ("skipped_split", "-n 2", &["rank 0 waits in MPI_Comm_split", "has not been called by rank 1."]),
    ("skipped_group", "-n 3", &[
        "rank 2 waits in MPI_Comm_create_group\n    for rank 0, to make the same call with the same group and tag",
    ]),
    ("held_lock", "-n 2", &["rank 0 waits in MPI_Recv", "rank 1 waits in MPI_Win_"]),
    ("two_threads", "-n 2", &["rank 0 waits in 2 threads", "rank 1 with tag 7", "rank 1 with tag 8"]),
    ("survivors", "-n 3 --with-ft ulfm", &["rank 2 has died", "0 -> 1 -> 0"]),
    ("exited_peer", "-n 2", &["Rank 1 has exited, but rank 0 waits for it."]),
];

/// Cases of `near_deadlocks.c`, with more options.
const NEAR_DEADLOCKS: &[(&str, &str)] = &[
    ("computing", ""),
    ("late_thread", ""),
    ("generalized_request", ""),
    ("polling", ""),
    ("message_in_flight", ""),
    ("message_in_flight", TCP),
    ("slow_rally", ""),
];

pub fn tests() -> Vec<Trial> {
    let mut tests = tests![
        a_deadlock_across_real_hosts_is_explained,
        a_mismatch_on_a_board_is_explained,
        a_job_with_an_open_port_is_shown_at_its_time_limit,
        status_shows_a_deadlock_that_is_left_running,
    ];
    let mut add = |name: String, test: Box<dyn FnOnce() + Send>| {
        tests.push(crate::trial(module_path!(), &name, test));
    };
    for (index, &(case, options, lines)) in DEADLOCKS.iter().enumerate() {
        let abi = Abi::ALL[index % Abi::ALL.len()];
        let test = move || explains(job("deadlocks", abi, case, options).run(), lines);
        add(format!("explains::{index}_{case}"), Box::new(test));
    }
    for (index, &(case, options)) in NEAR_DEADLOCKS.iter().enumerate() {
        let options = format!("-n 2 {options}");
        let test = move || {
            drop(
                job("near_deadlocks", Abi::Mpich, case, &options)
                    .run()
                    .succeeds(),
            )
        };
        add(format!("spares::{index}_{case}"), Box::new(test));
    }
    tests
}

fn job(source: &str, abi: Abi, case: &str, options: &str) -> Command {
    let program = Program::compile(format!("programs/{source}.c"), abi);
    let mut job = Installation::staged().command("mpiexec");
    job.args(options.split_whitespace())
        .arg(program.path())
        .arg(case);
    job.env("METHANE_DEADLOCK_SECONDS", "0");
    job
}

fn explains(outcome: Outcome, lines: &[&str]) {
    let outcome = outcome.exits_with(DEADLOCKED).says("mpiexec: deadlock");
    lines
        .iter()
        .fold(outcome, |outcome, line| outcome.says(line));
}

fn a_mismatch_on_a_board_is_explained() {
    let mut job = job("deadlocks", Abi::Mpich, "late_mismatch", "-n 4");
    // The job inherits this thread's one CPU, and so is crowded on any machine.
    let crowded = std::thread::spawn(move || {
        let mut one = CpuSet::new();
        one.set(sched_getcpu());
        sched_setaffinity(None, &one).unwrap();
        job.run()
    });
    let line = "Collective 202 on MPI_COMM_WORLD is mismatched: ranks 0-2 called Allreduce; rank 3";
    explains(crowded.join().unwrap(), &[line]);
}

fn a_deadlock_across_real_hosts_is_explained() {
    let Some(cluster) = Cluster::start(2) else {
        return;
    };
    let program = Program::compile("programs/deadlocks.c", Abi::Mpich);
    let outcome = program
        .across(&cluster, 4)
        .arg("different_collectives")
        .run();
    explains(outcome, &["rank 3 on host1 waits in MPI_Barrier"]);
}

/// On a busy machine the ranks may need a longer limit to have begun their waits.
fn a_job_with_an_open_port_is_shown_at_its_time_limit() {
    let pictured = [2, 8, 32].into_iter().any(|seconds| {
        let options = format!("-n 2 --timeout {seconds}");
        let outcome = job("near_deadlocks", Abi::Mpich, "open_port", &options).run();
        let told = outcome.exits_with(124).stderr;
        let lines = [
            "MPI_Comm_accept",
            "but a port is open",
            "rank 1 waits in MPI_Recv",
        ];
        lines.iter().all(|line| told.contains(line))
    });
    assert!(pictured);
}

fn status_shows_a_deadlock_that_is_left_running() {
    let program = Program::compile("programs/deadlocks.c", Abi::Mpich);
    let installation = Installation::staged();
    let mut job = Command::new(installation.prefix().join("bin/mpiexec"));
    job.args(["-n", "2", "--timeout", "100"])
        .arg(program.path())
        .arg("wrong_tag");
    job.env_remove("LD_LIBRARY_PATH")
        .env("METHANE_DEADLOCK", "report");
    let mut job = job
        .stdin(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let pid = job.id().to_string();
    let status = || installation.command("methane").args(["status", &pid]).run();

    let mut report = BufReader::new(job.stderr.take().unwrap()).lines();
    let first = report.next().unwrap().unwrap();
    std::thread::sleep(Duration::from_millis(300));
    let shown = status();
    job.kill().unwrap();
    job.wait().unwrap();

    assert!(first.starts_with("mpiexec: deadlock"), "{first}");
    shown
        .succeeds()
        .says("rank 1 waits in MPI_Recv")
        .says("only the tag differs");
    status().exits_with(1).says("is no mpiexec of yours");
}
