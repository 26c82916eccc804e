//! A real Slurm on test hosts, with its controller on the login host.

use std::ffi::OsStr;
use std::process::Command;

use crate::{Cluster, Run, bounded, find_tool};

/// A cluster whose hosts are Slurm nodes of four CPUs each.
pub struct Slurm(Cluster);

impl Slurm {
    /// Starts Slurm on `hosts` hosts. Where that cannot be done, it says why and gives `None`.
    pub fn start(hosts: usize) -> Option<Self> {
        for tool in ["munged", "slurmctld", "slurmd", "srun"] {
            find_tool(tool)?;
        }
        let mut cluster = Cluster::start(hosts)?;
        start_munge(&mut cluster);
        cluster.write("slurm.conf", &configuration(&cluster), 0o644);
        cluster.daemon(Cluster::FRONT, &[&"slurmctld", &"-D", &"-c"]);
        cluster.await_success(Cluster::FRONT, "ss -Htln sport 6817 | grep -q .");
        for host in cluster.names() {
            // Its steps detach themselves, so only a namespace of process ids ends them with it.
            let slurmd =
                format!("exec unshare --pid --kill-child --mount-proc slurmd -D -N {host}");
            cluster.daemon(&host, &[&"sh", &"-c", &slurmd]);
        }
        let all_idle = format!("test $(sinfo -hNo %t | grep -cx idle) = {hosts}");
        cluster.await_success(Cluster::FRONT, &all_idle);
        Some(Self(cluster))
    }

    /// A program such as `srun` or `salloc` on the login host, bounded in time.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.0.command(Cluster::FRONT, program)
    }
}

fn start_munge(cluster: &mut Cluster) {
    let option = |name: &str| {
        format!(
            "--{name}={}",
            cluster.file(&format!("munge.{name}")).display()
        )
    };
    let [key, socket, pid, seed] = ["key-file", "socket", "pid-file", "seed-file"].map(option);
    let mut mungekey = bounded(find_tool("mungekey").expect("it comes with munged"));
    mungekey
        .arg("--keyfile")
        .arg(cluster.file("munge.key-file"))
        .run()
        .succeeds();
    // It would refuse a socket that only this user can reach, unless forced.
    cluster.daemon(
        Cluster::FRONT,
        &[
            &"munged",
            &"--foreground",
            &"--force",
            &key,
            &socket,
            &pid,
            &seed,
        ],
    );
    cluster.await_success(Cluster::FRONT, &format!("munge --no-input {socket}"));
}

fn configuration(cluster: &Cluster) -> String {
    let here = cluster.file("");
    let (here, front) = (here.display(), Cluster::address(Cluster::FRONT));
    let mut text = format!(
        "ClusterName=test\nSlurmctldHost=front({front})\nSlurmUser=root\n\
         AuthInfo=socket={here}munge.socket\nStateSaveLocation={here}state\n\
         SlurmdSpoolDir=/run/slurmd\nTmpFS=/run\nMailProg=/bin/true\n\
         ProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\nSelectType=select/cons_tres\n\
         SelectTypeParameters=CR_CPU\nSlurmdParameters=config_overrides\nReturnToService=2\n\
         MessageTimeout=60\nPartitionName=all Nodes=ALL Default=YES\n"
    );
    for host in cluster.names() {
        text += &format!(
            "NodeName={host} NodeAddr={} CPUs=4\n",
            Cluster::address(&host)
        );
    }
    text
}
