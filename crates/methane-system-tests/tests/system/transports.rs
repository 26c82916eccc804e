//! Which transports a job opens, where they listen, and what stray clients can do to them.

use std::collections::BTreeSet;
use std::process::Command;

use libtest_mimic::Trial;
use methane_system_tests::{Abi, Cluster, Installation, Program, Run};

pub fn tests() -> Vec<Trial> {
    tests![
        a_job_on_one_machine_listens_on_no_port,
        without_shared_memory_it_listens_on_loopback_only,
        hosts_that_are_only_played_listen_on_loopback_only,
        stray_clients_do_not_disturb_a_running_job,
        an_unknown_interface_is_named,
        three_hosts_of_two_ranks_talk_over_each_netmod,
        a_rank_sleeps_on_both_transports_and_loads_libfabric_only_if_asked,
        libfabric_reads_large_messages_unless_survivors_are_kept,
        over_libfabric_no_rank_waits_for_the_next_call_of_another,
        only_the_named_interface_is_listened_on,
        a_host_that_is_cut_off_fails_the_receive_that_waits_for_it,
        a_rank_that_computes_admits_more_callers_than_its_backlog_holds,
    ]
}

fn program() -> Program {
    Program::compile("programs/listeners.c", Abi::Mpich)
}

/// Gives a job these settings, whatever those of the test run.
fn with<'a>(job: &'a mut Command, shm: &str, netmod: &str) -> &'a mut Command {
    job.env("METHANE_SHM", shm)
        .env("METHANE_NETMOD", netmod)
        .env_remove("METHANE_INTERFACE")
}

/// Runs a job, and returns the addresses on which its ranks listened.
fn listeners(job: &mut Command) -> Vec<String> {
    let output = job.run().succeeds().stdout;
    let addresses = output.lines().filter_map(|line| line.rsplit(' ').next());
    Vec::from_iter(addresses.map(String::from).collect::<BTreeSet<_>>())
}

fn a_job_on_one_machine_listens_on_no_port() {
    for netmod in ["auto", "tcp", "ofi"] {
        assert!(listeners(with(&mut program().on(3), "on", netmod)).is_empty());
    }
}

fn without_shared_memory_it_listens_on_loopback_only() {
    for netmod in ["auto", "ofi"] {
        let addresses = listeners(with(&mut program().on(2), "off", netmod));
        assert_eq!(addresses, ["127.0.0.1"]);
    }
}

fn hosts_that_are_only_played_listen_on_loopback_only() {
    let mut job = Installation::staged().command("mpiexec");
    job.args(["-launcher", "fork", "-host", "a,b", "-n", "2"]);
    job.arg(program().path());
    assert_eq!(listeners(with(&mut job, "on", "auto")), ["127.0.0.1"]);
}

fn stray_clients_do_not_disturb_a_running_job() {
    let mut job = program().on(3);
    let outcome = with(&mut job, "off", "tcp").arg("strays").run().succeeds();
    assert_eq!(outcome.stderr, "");
}

fn an_unknown_interface_is_named() {
    let mut job = program().on(2);
    with(&mut job, "off", "tcp").env("METHANE_INTERFACE", "pigeon0");
    let outcome = job.run().says("no network interface matches pigeon0");
    assert!(!outcome.says("lo (127.0.0.1)").status.success());
}

fn three_hosts_of_two_ranks_talk_over_each_netmod() {
    let Some(cluster) = Cluster::start(3) else {
        return;
    };
    for netmod in ["auto", "ofi"] {
        let addresses = listeners(with(&mut program().across(&cluster, 6), "on", netmod));
        let expected = ["10.77.0.10", "10.77.0.11", "10.77.0.12", "127.0.0.1"];
        assert_eq!(addresses, expected);
    }
}

/// No test host has a fabric.
fn a_rank_sleeps_on_both_transports_and_loads_libfabric_only_if_asked() {
    let program = Program::compile("programs/sleeper.c", Abi::Mpich);
    let Some(cluster) = Cluster::start(2) else {
        return;
    };
    for (netmod, expected) in [("auto", "without"), ("ofi", "with")] {
        let outcome = with(&mut program.across(&cluster, 3), "on", netmod).run();
        outcome
            .succeeds()
            .says(&format!("slept {expected} libfabric"));
    }
}

fn libfabric_reads_large_messages_unless_survivors_are_kept() {
    let program = Program::compile("c/processes/disconnect.c", Abi::Mpich);
    for (tolerance, reads) in [("no", true), ("ulfm", false)] {
        let mut job = Installation::staged().command("mpiexec");
        job.args(["--with-ft", tolerance, "-n", "2"])
            .arg(program.path());
        // The one software provider that makes reads in every release.
        with(&mut job, "off", "ofi").env("FI_PROVIDER", "udp;ofi_rxd");
        job.env("METHANE_LOG", "methane_netmod_ofi=trace");
        let log = job.run().succeeds().says("chose a fabric").stderr;
        assert_eq!(log.contains("reading remotely"), reads, "{log}");
    }
}

fn over_libfabric_no_rank_waits_for_the_next_call_of_another() {
    let program = Program::compile("programs/absentee.c", Abi::Mpich);
    let mut job = program.on(2);
    with(&mut job, "off", "ofi").env("FI_PROVIDER", "tcp");
    job.run().succeeds();
}

fn only_the_named_interface_is_listened_on() {
    let Some(cluster) = Cluster::start(2) else {
        return;
    };
    cluster.shell("host0", "ip address add 10.78.0.1/24 dev eth0");
    cluster.shell("host1", "ip address add 10.78.0.2/24 dev eth0");
    let mut job = program().across(&cluster, 2);
    with(&mut job, "on", "tcp").env("METHANE_INTERFACE", "10.78.0.0/16");
    assert_eq!(listeners(&mut job), ["10.78.0.1", "10.78.0.2", "127.0.0.1"]);
}

fn a_host_that_is_cut_off_fails_the_receive_that_waits_for_it() {
    let program = Program::compile("programs/cut_off.c", Abi::Mpich);
    let Some(cluster) = Cluster::start(2) else {
        return;
    };
    // The ranks get a network of their own, so that the launcher's stays whole.
    cluster.shell("host0", "ip address add 10.78.0.1/24 dev eth0");
    cluster.shell("host1", "ip address add 10.78.0.2/24 dev eth0");
    let mut job = program.across(&cluster, 2);
    with(&mut job, "on", "tcp")
        .env("METHANE_INTERFACE", "10.78.0.0/24")
        .env("METHANE_HOST_TIMEOUT", "2")
        .arg("ip route add blackhole 10.78.0.1/32");
    job.run().exits_with(7).says("rank 1 was lost");
}

fn a_rank_that_computes_admits_more_callers_than_its_backlog_holds() {
    let program = Program::compile("programs/late_root.c", Abi::Mpich);
    let Some(cluster) = Cluster::start(2) else {
        return;
    };
    cluster.shell("host0", "echo 1 > /proc/sys/net/core/somaxconn");
    let mut job = program.across(&cluster, 8);
    with(&mut job, "on", "tcp").env("METHANE_HOST_TIMEOUT", "4");
    job.arg("7").run().succeeds();
}
