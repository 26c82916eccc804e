//! `mpiexec --profile`, `mpiexec --trace` and `methane info`.

use std::process::Command;

use libtest_mimic::Trial;
use methane_system_tests::{Abi, Installation, Program, Run, scratch_directory};

pub fn tests() -> Vec<Trial> {
    tests![
        the_table_and_the_trace_hold_every_call,
        a_deadlocked_job_has_a_profile_too,
        a_trace_that_cannot_be_written_stops_the_job_from_starting,
        info_shows_what_a_job_would_use,
    ]
}

fn mpiexec(options: &[&str], source: &str) -> Command {
    let mut job = Installation::staged().command("mpiexec");
    job.args(options)
        .arg(Program::compile(source, Abi::Mpich).path());
    job
}

/// The table with single spaces between its columns.
fn squeeze(table: &str) -> String {
    Vec::from_iter(table.split_whitespace()).join(" ")
}

fn the_table_and_the_trace_hold_every_call() {
    let path = scratch_directory("trace").join("a trace.json");
    let options = ["-n", "3", "--profile", "--trace", path.to_str().unwrap()];
    let table = squeeze(
        &mpiexec(&options, "programs/unbalanced.c")
            .run()
            .succeeds()
            .stderr,
    );
    for part in [
        "profile of 3 ranks",
        "MPI_Allreduce 30 30.0 KiB",
        "MPI_Send 1 32 B",
        "MPI_Barrier 3 0 B",
        "MPI_Finalize 3",
        "%: rank 1 spent",
    ] {
        assert!(table.contains(part), "no {part:?} in {table}");
    }

    let trace = std::fs::read_to_string(path).unwrap();
    let events: Vec<serde_json::Value> = serde_json::from_str(&trace).unwrap();
    let named = |name: &'static str| events.iter().filter(move |event| event["name"] == name);
    assert_eq!(named("MPI_Allreduce").count(), 30);
    let [send, receive] = ["MPI_Send", "MPI_Recv"].map(|name| named(name).next().unwrap());
    let process = named("process_name").find(|it| it["pid"] == receive["pid"]);
    assert_eq!(process.unwrap()["args"]["name"], "rank 1");
    assert_eq!(send["args"]["bytes"], 32);
    // No rank leaves the barrier before rank 1 has slept, on the one clock that they all share.
    let time = |event: &serde_json::Value, key: &str| event[key].as_f64().unwrap();
    for barrier in named("MPI_Barrier") {
        assert!(time(barrier, "ts") + time(barrier, "dur") > time(receive, "ts") + 1.5e6);
    }
}

fn a_deadlocked_job_has_a_profile_too() {
    let mut job = mpiexec(&["-n", "2", "--profile"], "programs/deadlocks.c");
    let table = squeeze(&job.arg("wrong_tag").run().exits_with(123).stderr);
    assert!(table.contains("MPI_Send 1 4 B"), "{table}");
}

fn a_trace_that_cannot_be_written_stops_the_job_from_starting() {
    let mut job = Installation::staged().command("mpiexec");
    let outcome = job
        .args(["--trace", "/dev/null/trace", "-n", "1", "echo", "ran"])
        .run();
    let outcome = outcome
        .exits_with(1)
        .says("cannot write the trace to \"/dev/null/trace\"");
    assert_eq!(outcome.stdout, "");
}

fn info_shows_what_a_job_would_use() {
    let mut info = Installation::staged().command("methane");
    info.arg("info")
        .env("METHANE_SHM", "off")
        .env("METHANE_INTERFACE", "lo");
    let text = squeeze(&info.env("METHANE_NETMOD", "tcp").run().succeeds().stdout);
    for part in [
        "MPICH (libmpi.so.12)",
        "Features shm, tcp, ofi, hwloc",
        "shm off, by METHANE_SHM",
        "tcp between nodes, on loopback alone",
        "ofi off, by METHANE_NETMOD",
        "METHANE_DEADLOCK end",
    ] {
        assert!(text.contains(part), "no {part:?} in {text}");
    }
}
