//! How ranks are started, what they inherit, and how they find each other.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::IoSlice;
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;

use methane_hw::{CpuSet, Level, Topology};
use methane_system_tests::{Run, Running, bounded, find_tool};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

use crate::{MPIEXEC, mpiexec, script, shell, sorted, with_words};

tests![
    programs_joined_by_colons_make_one_world,
    each_job_has_one_secret_of_its_own,
    no_launcher_gives_a_world_of_one,
    a_launcher_that_cannot_be_joined_is_named,
    a_wrapper_may_close_descriptors_and_run_programs_in_turn,
    children_of_ranks_are_jobs_of_their_own,
    many_ranks_fit_in_few_descriptors,
    a_job_waits_while_too_many_descriptors_are_in_transit,
    a_job_tells_its_status_across_pid_namespaces,
    a_local_job_touches_no_network_and_no_file,
    arguments_and_variables_arrive_exactly,
    programs_are_found_and_run_in_their_directories,
    a_missing_program_is_one_error,
    mistakes_are_named,
    inherited_cpus_are_divided_unless_ranks_outnumber_cores,
    binding_follows_the_hardware_tree,
    a_saved_hardware_tree_does_not_widen_the_inherited_cpus,
];

fn programs_joined_by_colons_make_one_world() {
    let outcome = mpiexec("--oversubscribe --allow-run-as-root -n 2 @ tell : -np 1 @ tell").run();
    assert_eq!(
        sorted(&outcome.succeeds().stdout),
        "0/3 0 000|1/3 0 000|2/3 1 000"
    );
}

fn each_job_has_one_secret_of_its_own() {
    let both = [0, 1]
        .map(|_| mpiexec("-n 3 @ secret").run().succeeds().stdout)
        .concat();
    assert_eq!(both.lines().count(), 6);
    assert_eq!(BTreeSet::from_iter(both.lines()).len(), 2);
}

fn no_launcher_gives_a_world_of_one() {
    // A batch script has the job's variables, but is not one of several tasks.
    let outcome = shell("SLURM_NTASKS=4 SLURM_PROCID=0 $RANK play tell").run();
    assert_eq!(outcome.succeeds().stdout, "0/1 0 0\n");
}

fn a_launcher_that_cannot_be_joined_is_named() {
    for (variables, name) in [
        ("SLURM_STEP_NUM_TASKS=2", "srun --mpi=pmi2"),
        ("OMPI_COMM_WORLD_SIZE=2", "Open MPI's mpirun"),
        ("PMI_FD=0 PMI_RANK=0 PMI_SIZE=2", "Hydra"),
    ] {
        shell(&format!("{variables} $RANK play tell"))
            .run()
            .exits_with(2)
            .says(name);
    }
}

fn a_wrapper_may_close_descriptors_and_run_programs_in_turn() {
    let wrapper =
        "for fd in $(seq 3 99); do eval exec $fd'>&-'; done; $RANK play tell; $RANK play tell";
    let outcome = mpiexec("-n 2 bash -c").arg(wrapper).run().succeeds();
    assert_eq!(
        sorted(&outcome.stdout),
        "0/2 0 00|0/2 0 00|1/2 0 00|1/2 0 00"
    );
}

fn children_of_ranks_are_jobs_of_their_own() {
    let children = "$RANK play tell && $MPIEXEC -n 3 $RANK play tell | grep ^2";
    let outcome = mpiexec("-n 2 @ parent").arg(children).run().succeeds();
    assert_eq!(
        sorted(&outcome.stdout),
        "0/1 0 0|0/1 0 0|2/3 0 000|2/3 0 000"
    );
}

fn many_ranks_fit_in_few_descriptors() {
    shell("ulimit -n 1024; $MPIEXEC -n 256 $RANK play quiet")
        .run()
        .succeeds();
    shell("ulimit -Sn 40; $MPIEXEC -n 20 $RANK play quiet")
        .run()
        .succeeds();
    shell("ulimit -n 40; $MPIEXEC -n 20 true")
        .run()
        .exits_with(1)
        .says("ulimit");
}

/// The limit spares root, but not inside a user namespace.
fn a_job_waits_while_too_many_descriptors_are_in_transit() {
    if !shell("unshare --map-root-user true").run().status.success() {
        return eprintln!("skipped: cannot make a user namespace");
    }
    let (sender, receiver) = UnixStream::pair().unwrap();
    let file = tempfile::tempfile().unwrap();
    let descriptors = [file.as_fd(); 64];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(64))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    let text = [IoSlice::new(b"!")];
    sendmsg(&sender, &text, &mut control, SendFlags::empty()).unwrap();

    let mut job = Running::start(shell(
        "ulimit -n 48; unshare --map-root-user $MPIEXEC -n 2 $RANK play tell 2>&1",
    ));
    let remark = job.read_until(b'\n');
    assert!(remark.contains("descriptors in transit"), "{remark}");
    drop(receiver);
    let (code, told, _) = job.finish();
    assert_eq!((code, &*sorted(&told)), (Some(0), "0/2 0 00|1/2 0 00"));
}

/// To the asker, the launcher's process id is zero.
fn a_job_tells_its_status_across_pid_namespaces() {
    if !shell("unshare --pid --fork true").run().status.success() {
        return eprintln!("skipped: cannot make a pid namespace");
    }
    let mut job = script("", "unshare --pid --fork $METHANE status $PPID");
    job.env("METHANE", env!("CARGO_BIN_EXE_methane"));
    job.run().succeeds().says("rank 0 is running");
}

fn a_local_job_touches_no_network_and_no_file() {
    let Some(strace) = find_tool("strace") else {
        return;
    };
    let mut traced = bounded(strace);
    traced
        .args(["-f", "-e", "trace=%network,%file", MPIEXEC])
        .env("TMPDIR", "/nonexistent");
    let calls = with_words(traced, "-n 2 @ quiet")
        .run()
        .succeeds()
        .says("AF_UNIX")
        .stderr;
    for sign in [
        "AF_INET",
        "AF_NETLINK",
        "resolv.conf",
        "/etc/hosts",
        "O_CREAT",
        "mkdir",
        "/sys/bus/pci",
    ] {
        assert!(!calls.contains(sign), "{sign} in {calls}");
    }
}

fn arguments_and_variables_arrive_exactly() {
    let show =
        r#"echo "$PMI_RANK/$PMI_SIZE $MPI_LOCALRANKID/$MPI_LOCALNRANKS $A $B $C $D [$0] [$1]""#;
    let mut job = script("-x A=a=1 -genv B b -env C c -x D", show);
    job.args([
        "-n $x", "", ":", "-x", "A=2", "-env", "B=own", "sh", "-c", show,
    ])
    .env("D", "d");
    let expected = "0/2 0/2 a=1 b c d [-n $x] []|1/2 1/2 2 own  d [sh] []";
    assert_eq!(sorted(&job.run().succeeds().stdout), expected);

    let mut job = mpiexec("printf %s");
    assert_eq!(
        job.arg(OsStr::from_bytes(b"\xff")).output().unwrap().stdout,
        b"\xff"
    );

    let outcome = script(
        "-x LD_LIBRARY_PATH=/theirs",
        "echo $LD_LIBRARY_PATH $HWLOC_PLUGINS_PATH",
    )
    .run();
    let lib = std::path::Path::new(MPIEXEC)
        .parent()
        .unwrap()
        .with_file_name("lib");
    assert_eq!(outcome.stdout, format!("{}:/theirs\n", lib.display()));
}

fn programs_are_found_and_run_in_their_directories() {
    let directory = tempfile::tempdir().unwrap();
    let jobs = "mkdir sub; echo 'basename $PWD' > where; chmod +x where; \
                $MPIEXEC -wdir sub ./where && $MPIEXEC -wdir sub where && $MPIEXEC -wdir none true";
    let outcome = shell(jobs).current_dir(&directory).run().exits_with(1);
    assert_eq!(outcome.says("cannot work in none").stdout, "sub\nsub\n");
}

fn a_missing_program_is_one_error() {
    let outcome = mpiexec("-n 2 @ sleep : -n 5 no-such-program")
        .run()
        .exits_with(127);
    assert_eq!(
        outcome.stderr,
        "mpiexec: cannot start no-such-program: there is no such program\n"
    );
    let outcome = mpiexec("-n 5 /dev/null").run().exits_with(126);
    assert_eq!(outcome.stderr.lines().count(), 1);
}

fn mistakes_are_named() {
    for (words, complaint) in [
        ("", "program to run is missing"),
        ("true :", "program to run is missing"),
        ("-n", "-n: a value is missing"),
        ("-n 0 true", "\"0\" is not a whole number"),
        ("--tag-ouput true", "the nearest is --tag-output"),
        ("--bind-to cor true", "\"cor\" is not one of"),
        ("--timeout=-1 true", "not a number of seconds"),
        ("-f /nonexistent true", "cannot read /nonexistent"),
        ("-n 4 -x METHANE_SMH=off true", "the nearest is METHANE_SHM"),
    ] {
        let outcome = mpiexec(words).run().exits_with(1).says(complaint);
        assert_eq!(outcome.stderr.lines().count(), 1);
    }
    mpiexec("--help").run().succeeds().says("--bind-to");
}

fn inherited_cpus_are_divided_unless_ranks_outnumber_cores() {
    let bindings = |options: &str| {
        let outcome = script(
            options,
            "grep Cpus_allowed_list /proc/self/status | cut -f2",
        )
        .run();
        sorted(&outcome.succeeds().stdout)
    };
    let cores = Topology::load().usable_parts(Level::Core);
    let each: Vec<_> = cores.iter().map(CpuSet::to_string).collect();
    assert_eq!(
        bindings(&format!("-n {}", cores.len())),
        sorted(&each.join("\n"))
    );

    let unbound = |ranks| vec![CpuSet::binding().to_string(); ranks].join("|");
    assert_eq!(
        bindings(&format!("-n {}", cores.len() + 1)),
        unbound(cores.len() + 1)
    );
    assert_eq!(bindings("-n 2 --bind-to none"), unbound(2));

    let cpus = format!("{}\n", methane_hw::usable_cpus());
    assert_eq!(mpiexec("-n 2 @ cpus").run().stdout, cpus.repeat(2));
}

fn binding_follows_the_hardware_tree() {
    if !cfg!(feature = "hwloc") {
        mpiexec("--bind-to l3cache true")
            .run()
            .exits_with(1)
            .says("L3Cache");
        return;
    }
    for (options, expected) in [
        ("-n 2", "0-7 8-15"),
        ("-n 3", "0-3 4-9 10-15"),
        ("-n 2 --bind-to core", "0-1 8-9"),
        ("-n 4 --bind-to numa", "0-3 4-7 8-11 12-15"),
        ("-n 3 --bind-to socket", "0-7 0-7 8-15"),
        ("--map-by ppr:1:package:PE=3 --bind-to core", "0-5 8-13"),
    ] {
        let mut job = mpiexec(&format!("--report-bindings {options} true"));
        let report = job
            .env("HWLOC_SYNTHETIC", "pack:2 numa:2 core:2 pu:2")
            .run()
            .succeeds()
            .stderr;
        let cpus: Vec<_> = report
            .lines()
            .filter_map(|line| line.rsplit(' ').next())
            .collect();
        assert_eq!(cpus.join(" "), expected, "{options}");
    }
}

fn a_saved_hardware_tree_does_not_widen_the_inherited_cpus() {
    let Some(lstopo) = find_tool("lstopo-no-graphics") else {
        return;
    };
    let tree = tempfile::NamedTempFile::new().unwrap();
    let mut save = with_words(bounded(lstopo), "--force --no-io --of xml");
    save.arg(tree.path()).run().succeeds();

    let cpu = CpuSet::binding().iter().last().unwrap();
    let mut job = shell(&format!(
        "taskset -c {cpu} $MPIEXEC -n 2 grep Cpus_allowed_list /proc/self/status | cut -f2"
    ));
    let outcome = job.env("HWLOC_XMLFILE", tree.path()).run().succeeds();
    assert_eq!(outcome.stdout, format!("{cpu}\n{cpu}\n"));
}
