//! Ranks under the real Hydra, Open MPI's `mpirun` and Slurm, and `mpiexec` inside Slurm.

use std::collections::BTreeSet;
use std::process::Command;

use methane_system_tests::{Cluster, Run, Slurm, find_tool};

use crate::{MPIEXEC, mpiexec, sorted, with_words};

tests![
    hydra,
    open_mpi,
    srun,
    mpiexec_in_an_allocation,
    slurm_s_spelling_of_a_node_is_kept
];

/// Checks a launcher, given a way to run three ranks with some more words.
fn check(launch: impl Fn(&str) -> Command, nodes: &str) {
    let told = launch("@ tell").run().succeeds().stdout;
    assert_eq!(
        sorted(&told),
        format!("0/3 0 {nodes}|1/3 0 {nodes}|2/3 0 {nodes}")
    );

    let secrets = launch("@ secret").run().succeeds().stdout;
    assert_eq!(BTreeSet::from_iter(secrets.lines()).len(), 1);

    let children = launch("@ parent")
        .arg("$RANK play tell")
        .run()
        .succeeds()
        .stdout;
    assert_eq!(children, "0/1 0 0\n".repeat(3));

    let aborted = launch("@ last aborts 7").run();
    assert!(!matches!(aborted.status.code(), Some(0 | 124)), "{aborted}");
}

fn hydra() {
    let Some(hydra) = find_tool("mpiexec.hydra") else {
        return;
    };
    let Some(cluster) = Cluster::start(2) else {
        return;
    };
    let launch = |words: &str| {
        with_words(
            cluster.command(Cluster::FRONT, &hydra),
            &format!("-iface eth0 {words}"),
        )
    };
    check(|words| launch(&format!("-n 3 {words}")), "000");
    check(|words| launch(&format!("-pmi-port -n 3 {words}")), "000");

    let told = launch("-hosts host0,host1 -n 2 @ tell : -n 1 @ tell")
        .run()
        .succeeds();
    assert_eq!(sorted(&told.stdout), "0/3 0 010|1/3 0 010|2/3 1 010");

    let cpus = launch("-bind-to hwthread -n 2 @ cpus")
        .run()
        .succeeds()
        .stdout;
    assert!(cpus == "2\n2\n" || methane_hw::usable_cpus() < 2, "{cpus}");
}

fn open_mpi() {
    let Some(mpirun) = find_tool("mpirun.openmpi") else {
        return;
    };
    let Some(cluster) = Cluster::start(0) else {
        return;
    };
    let launch = |words: &str| {
        let words = format!("--allow-run-as-root --oversubscribe {words}");
        with_words(cluster.command(Cluster::FRONT, &mpirun), &words)
    };
    check(|words| launch(&format!("-n 3 {words}")), "000");
    let told = launch("-n 1 @ tell : -n 1 @ tell").run().succeeds();
    assert_eq!(sorted(&told.stdout), "0/2 0 00|1/2 1 00");
}

fn srun() {
    let Some(slurm) = Slurm::start(2) else { return };
    let srun = |words: &str| with_words(slurm.command("srun"), &format!("-N 2 -n 3 {words}"));
    check(|words| srun(&format!("--mpi=pmi2 {words}")), "001");
    check(
        |words| srun(&format!("--mpi=pmix -m cyclic {words}")),
        "010",
    );
    srun("--mpi=none @ tell")
        .run()
        .exits_with(2)
        .says("give srun --mpi=pmi2");
}

fn mpiexec_in_an_allocation() {
    let Some(slurm) = Slurm::start(2) else { return };
    let mut salloc = slurm.command("salloc");
    salloc.args(["-N", "2", "-n", "3", "-m", "cyclic", MPIEXEC]);
    let body = "echo $($RANK play tell) $(hostname) $SLURMD_NODENAME";
    let outcome = with_words(salloc, "sh -c").arg(body).run().succeeds();
    let expected = "0/3 0 001 host0 host0|1/3 0 001 host0 host0|2/3 0 001 host1 host1";
    assert_eq!(sorted(&outcome.stdout), expected);

    // The agent has the CPUs of both its ranks, and they still learn their own share.
    let mut salloc = slurm.command("salloc");
    salloc.args(["-N", "1", "-n", "2", "-c", "2", MPIEXEC, "sh", "-c"]);
    salloc.arg("echo $SLURM_CPUS_ON_NODE $SLURM_CPUS_PER_TASK");
    salloc.envs([("SRUN_CPUS_PER_TASK", "2"), ("SLURM_LABELIO", "1")]);
    assert_eq!(salloc.run().succeeds().stdout, "4 2\n4 2\n");
}

fn slurm_s_spelling_of_a_node_is_kept() {
    let mut job = mpiexec("-host gpu-b -launcher-exec");
    job.args([r#"sh -c 'echo "$@" >&2' srun"#, "true"]);
    job.env("SLURM_JOB_NODELIST", "GPU-a,GPU-b");
    job.run().exits_with(1).says("--nodelist=GPU-b ");
}
