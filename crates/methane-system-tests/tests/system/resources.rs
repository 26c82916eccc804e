//! A program that uses every part of the library leaks nothing, and when it runs short of something
//! the job ends with a message that says of what.

use std::fs;
use std::process::Command;

use libtest_mimic::Trial;
use methane_system_tests::{
    Abi, Installation, Outcome, Program, Run, bounded, find_tool, scratch_directory,
};

const TCP: [(&str, &str); 2] = [("METHANE_SHM", "off"), ("METHANE_NETMOD", "tcp")];

pub fn tests() -> Vec<Trial> {
    tests![
        valgrind_finds_no_error_and_no_leak,
        too_few_descriptors,
        a_rank_raises_its_soft_limit_on_descriptors,
        too_little_memory,
        a_full_disk,
    ]
}

fn program() -> Program {
    Program::compile("programs/tour.c", Abi::Mpich)
}

/// The program under `wrapper` on each rank.
fn job(ranks: &str, wrapper: &[&str]) -> Command {
    let mut mpiexec = Installation::staged().command("mpiexec");
    mpiexec.args(["-n", ranks]).args(wrapper);
    mpiexec.arg(program().path());
    mpiexec
}

fn valgrind_finds_no_error_and_no_leak() {
    if find_tool("valgrind").is_none() {
        return;
    }
    let valgrind = ["valgrind", "-q", "--leak-check=full", "--error-exitcode=9"];
    for transport in [&[][..], &TCP] {
        let mut job = job("2", &valgrind);
        job.envs(transport.iter().copied());
        job.current_dir(scratch_directory("valgrind"))
            .run()
            .succeeds();
    }
}

/// Runs the jobs in order until one succeeds. Each before it must say one of `causes`, in any case.
fn check_shortage(name: &str, jobs: impl Iterator<Item = Command>, causes: &[&str]) {
    for (tried, mut job) in jobs.enumerate() {
        let directory = scratch_directory(name);
        let temporary = directory.join("tmp");
        fs::create_dir(&temporary).unwrap();
        job.envs([
            ("METHANE_DEADLOCK_SECONDS", "0"),
            ("METHANE_HOST_TIMEOUT", "2"),
        ]);
        let outcome = job.env("TMPDIR", &temporary).current_dir(&directory).run();
        fs::remove_dir(temporary).expect("a temporary file is left");
        assert_no_process_in(&directory);
        if outcome.status.success() {
            return assert!(tried > 0, "nothing was short for {outcome}");
        }
        check_message(&outcome, causes);
    }
    panic!("the job never had enough {name}");
}

fn check_message(outcome: &Outcome, causes: &[&str]) {
    let said = outcome.stderr.to_lowercase();
    let is_orderly = matches!(outcome.status.code(), Some(1..124));
    let is_clear = causes.iter().any(|cause| said.contains(cause));
    assert!(is_orderly && is_clear, "{outcome}");
}

fn assert_no_process_in(directory: &std::path::Path) {
    let directory = directory.canonicalize().unwrap();
    for process in fs::read_dir("/proc").unwrap().flatten() {
        let is_there = fs::read_link(process.path().join("cwd")).is_ok_and(|it| it == directory);
        assert!(!is_there, "{process:?} outlived its job");
    }
}

fn too_few_descriptors() {
    for transport in [&[][..], &TCP] {
        let jobs = (4..64).map(|limit| {
            let mut job = job("3", &["prlimit", &format!("--nofile={limit}")]);
            job.envs(transport.iter().copied());
            job
        });
        check_shortage(
            "descriptors",
            jobs,
            &["too many open files", "want of descriptors"],
        );
    }
}

fn a_rank_raises_its_soft_limit_on_descriptors() {
    job("12", &["sh", "-c", r#"ulimit -Sn 20; exec "$0""#])
        .env("METHANE_SHM", "on")
        .current_dir(scratch_directory("soft-limit"))
        .run()
        .succeeds();
}

fn too_little_memory() {
    let jobs = (1..100).map(|steps| {
        let mut job = job("3", &[]);
        job.arg((steps * 2048).to_string());
        job
    });
    let causes = ["cannot allocate", "descriptors or memory", "mpi_err_no_mem"];
    check_shortage("memory", jobs, &causes);
}

/// The working directory, `TMPDIR` and `/dev/shm` are one small file system, listed at the end.
fn a_full_disk() {
    const SCRIPT: &str = "mount -t tmpfs -o size=64k small /dev/shm && cd /dev/shm && \
                          { TMPDIR=/dev/shm \"$@\"; status=$?; ls -A; exit $status; }";
    let in_namespace = || {
        let mut unshare = bounded("unshare");
        unshare.args(["--map-root-user", "--mount"]);
        unshare
    };
    if !in_namespace().arg("true").run().status.success() {
        return eprintln!("skipped: a small disk needs the right to create namespaces");
    }
    let mut job = in_namespace();
    job.args(["sh", "-c", SCRIPT, "sh"])
        .arg(Installation::staged().prefix().join("bin/mpiexec"));
    let outcome = job.args(["-n", "3"]).arg(program().path()).run();
    check_message(&outcome, &["no space left"]);
    assert_eq!(outcome.stdout, "tour.data\n", "{outcome}");
    outcome.says("MPI_File_write_all: MPI_ERR_NO_SPACE");
}
