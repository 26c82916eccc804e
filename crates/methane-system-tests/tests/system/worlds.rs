//! Jobs of several worlds: what becomes of spawned ones, and how separate jobs meet.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use libtest_mimic::Trial;
use methane_system_tests::{
    Abi, Cluster, Installation, Outcome, Program, Run, Slurm, bounded, find_tool, scratch_directory,
};

pub fn tests() -> Vec<Trial> {
    tests![
        a_job_lasts_as_long_as_its_descendants,
        finalizing_waits_for_connected_worlds,
        an_exit_handler_may_finalize,
        a_failed_child_ends_the_job_and_is_blamed,
        a_killed_parent_leaves_no_child,
        children_run_on_the_hosts_that_are_named_or_spare,
        ranks_spawn_under_hydra,
        ranks_spawn_under_open_mpi,
        ranks_spawn_under_slurm,
        jobs_on_one_machine_meet_with_no_ip_socket,
        jobs_on_two_hosts_meet_only_at_a_port_that_admits_them,
        a_probe_ends_with_the_death_of_another_job,
        a_solver_replaces_its_dead_ranks,
    ]
}

fn family() -> Program {
    Program::compile("programs/family.c", Abi::Mpich)
}

fn service() -> Program {
    Program::compile("programs/service.c", Abi::Mpich)
}

fn mpiexec() -> PathBuf {
    Installation::staged().prefix().join("bin/mpiexec")
}

/// The family under `mpiexec`, which starts the children, and alone, when it has to.
fn launched_and_alone() -> [Command; 2] {
    [family().on(2), bounded(family().path())]
}

fn sorted_lines(outcome: &Outcome) -> Vec<&str> {
    let mut lines: Vec<_> = outcome.stdout.lines().collect();
    lines.sort_unstable();
    lines
}

fn a_job_lasts_as_long_as_its_descendants() {
    for mut job in launched_and_alone() {
        let outcome = job.arg("descend").run().succeeds();
        assert_eq!(outcome.stdout.matches("child 0 on").count(), 2, "{outcome}");
        assert_eq!(outcome.says("child 1 on").stderr, "");
    }
}

fn finalizing_waits_for_connected_worlds() {
    for mut job in launched_and_alone() {
        job.current_dir(scratch_directory("worlds/stay"));
        job.arg("stay").run().succeeds();
    }
}

fn an_exit_handler_may_finalize() {
    for mut job in launched_and_alone() {
        let outcome = job.arg("at_exit").run().succeeds();
        assert_eq!(outcome.says("child 0 on").says("child 1 on").stderr, "");
    }
}

fn a_failed_child_ends_the_job_and_is_blamed() {
    for (mode, status) in [("exit", 3), ("abort", 7), ("kill", 137), ("late", 4)] {
        for mut job in launched_and_alone() {
            let outcome = job.arg(mode).run().exits_with(status);
            assert_eq!(outcome.stderr.lines().count(), 1, "{outcome}");
            outcome.says("in spawned world 1, rank 1");
        }
    }
}

fn a_killed_parent_leaves_no_child() {
    // A process that nobody has reaped yet has no executable.
    let is_running = |pid| std::fs::read_link(format!("/proc/{pid}/exe")).is_ok();
    for mut job in launched_and_alone() {
        let outcome = job.arg("orphan").run();
        assert_eq!(outcome.stdout.lines().count(), 2, "{outcome}");
        let end = Instant::now() + Duration::from_secs(60);
        while outcome.stdout.lines().map(String::from).any(is_running) {
            assert!(Instant::now() < end, "a child outlived {outcome}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

fn children_run_on_the_hosts_that_are_named_or_spare() {
    let Some(cluster) = Cluster::start(2) else {
        return;
    };
    let launched = |options: &str| {
        let mut job = cluster.command(Cluster::FRONT, mpiexec());
        job.args(options.split(' ')).arg(family().path());
        job.env_remove("METHANE_SHM");
        job
    };
    let alone = cluster.command(Cluster::FRONT, family().path());
    let mut on_loopback = launched("-n 2");
    on_loopback.envs([("METHANE_SHM", "off"), ("METHANE_NETMOD", "tcp")]);
    for (mut job, hint, [first, second]) in [
        (on_loopback, "host0", ["host0", "host0"]),
        (launched("-n 2"), "host1,host0", ["host1", "host0"]),
        (launched("-n 1 -host host0:2,host1"), "", ["host0", "host1"]),
        (launched("-n 1 -host host1"), "", ["host1", "host1"]),
        (alone, "host0", ["host0", "host0"]),
    ] {
        let outcome = job.args(["linger", hint]).run().succeeds();
        let expected = [
            format!("child 0 on {first}"),
            format!("child 1 on {second}"),
        ];
        assert_eq!(sorted_lines(&outcome), expected);
    }
}

/// Spawns under a launcher that starts only the first world: to a good end, and then to a bad one.
fn spawn_under(launcher: impl Fn() -> Command, options: &str, hint: &str, hosts: [&str; 2]) {
    let run = |mode| {
        let mut job = launcher();
        job.args(options.split(' ')).arg(family().path());
        job.args([mode, hint]).run()
    };
    let expected = [0, 1].map(|rank| format!("child {rank} on {}", hosts[rank]));
    assert_eq!(sorted_lines(&run("linger").succeeds()), expected);
    // Only the root watches the children, and another parent may notice the loss first.
    let failed = run("exit");
    let reasons = ["in spawned world 1, rank 1", "MPIX_ERR_PROC_FAILED"];
    assert!(
        reasons.iter().any(|it| failed.stderr.contains(it)),
        "{failed}"
    );
    assert!(!matches!(failed.status.code(), Some(0 | 124)), "{failed}");
}

fn ranks_spawn_under_hydra() {
    if let Some((hydra, cluster)) = find_tool("mpiexec.hydra").zip(Cluster::start(0)) {
        let hydra = || cluster.command(Cluster::FRONT, &hydra);
        spawn_under(hydra, "-iface lo -n 2", "", [Cluster::FRONT; 2]);
    }
}

fn ranks_spawn_under_open_mpi() {
    if let Some((mpirun, cluster)) = find_tool("mpirun.openmpi").zip(Cluster::start(0)) {
        let mpirun = || cluster.command(Cluster::FRONT, &mpirun);
        let options = "--allow-run-as-root --oversubscribe -n 2";
        spawn_under(mpirun, options, "", [Cluster::FRONT; 2]);
    }
}

fn ranks_spawn_under_slurm() {
    if let Some(slurm) = Slurm::start(2) {
        let (srun, named) = (|| slurm.command("srun"), ["host1", "host0"]);
        for options in ["--mpi=pmi2 -N 2 -n 2", "--mpi=pmix -N 2 -n 2"] {
            spawn_under(srun, options, "", ["host0"; 2]);
            spawn_under(srun, options, &named.join(","), named);
        }
    }
}

fn with_names<'a>(job: &'a mut Command, names: &Path) -> &'a mut Command {
    job.env("METHANE_NAME_DIRECTORY", names)
        .env("METHANE_SHM", "on")
        .env_remove("METHANE_INTERFACE")
}

/// Runs both jobs at once, and gives the client's output.
fn meet(server: &mut Command, client: &mut Command, names: &Path) -> String {
    std::thread::scope(|scope| {
        scope.spawn(|| with_names(server, names).run().succeeds());
        with_names(client, names)
            .arg("call")
            .run()
            .succeeds()
            .stdout
    })
}

fn jobs_on_one_machine_meet_with_no_ip_socket() {
    let names = scratch_directory("worlds/one-machine");
    with_names(&mut service().on(1), &names)
        .arg("publish")
        .run()
        .exits_with(137);
    let said = meet(service().on(2).arg("serve"), &mut service().on(3), &names);
    assert_eq!(said, "met 2 without IP\n".repeat(3));
    let said = meet(
        bounded(service().path()).arg("serve"),
        &mut bounded(service().path()),
        &names,
    );
    assert_eq!(said, "met 1 without IP\n");
}

fn a_probe_ends_with_the_death_of_another_job() {
    let names = scratch_directory("worlds/probe");
    let run = |role| with_names(&mut service().on(6), &names).arg(role).run();
    std::thread::scope(|scope| {
        scope.spawn(|| run("vanish").exits_with(137));
        run("probe").succeeds();
    });
}

fn jobs_on_two_hosts_meet_only_at_a_port_that_admits_them() {
    let Some(cluster) = Cluster::start(2) else {
        return;
    };
    let names = scratch_directory("worlds/two-hosts");
    let job = |host| {
        let mut job = cluster.command(host, mpiexec());
        with_names(&mut job, &names)
            .args(["-n", "2"])
            .arg(service().path());
        job
    };
    let address = Cluster::address("host0");
    let said = meet(
        job("host0").args(["serve", &address]),
        &mut job("host1"),
        &names,
    );
    assert_eq!(said, "met 2 with IP\n".repeat(2));

    let mut server = job("host0")
        .arg("serve")
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let refused = job("host1").arg("call").run();
    job("host0").arg("call").run().succeeds();
    assert!(server.wait().unwrap().success());
    assert!(
        !refused
            .says("open it with METHANE_INTERFACE")
            .status
            .success()
    );
}

/// The dead are a first rank, the root that replaced it, and then a replacement.
fn a_solver_replaces_its_dead_ranks() {
    let solver = Program::compile("programs/resilient_solver.c", Abi::Mpich);
    let solve = |deaths: &[&str]| {
        let mut job = bounded(mpiexec());
        job.args(["--with-ft", "ulfm", "-n", "3"])
            .arg(solver.path());
        job.args(deaths).run().succeeds()
    };
    let (calm, troubled) = (solve(&[]), solve(&["1@70", "0@220", "2@410"]));
    assert_eq!(
        troubled.stdout,
        calm.stdout.replace("0 repairs", "3 repairs")
    );
    assert_eq!(troubled.stderr.lines().count(), 3, "{troubled}");
    troubled
        .says("3 repairs")
        .says("in spawned world 2, rank 0 was killed");
}
