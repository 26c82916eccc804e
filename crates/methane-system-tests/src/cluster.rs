//! Test hosts: network namespaces on one bridge, each with its own name and a real `sshd`.
//!
//! Nothing here touches the machine's own network, and everything ends when the test does: each
//! namespace and daemon is tied to a pipe from this process.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::{Run, bounded};

/// Makes a host of a new namespace, with the name in `$0`. `sshd` needs its directory in `/run`.
const BOOT: &str = "hostname $0 && ip link set lo up && mount -t tmpfs run /run && mkdir /run/sshd \
                    && echo up && read _";

/// Runs a daemon until standard input closes.
const TETHER: &str = r#""$@" </dev/null & read _; kill -s KILL $!; wait"#;

/// A process that ends when its standard input is closed.
struct Tethered(Child);

impl Drop for Tethered {
    fn drop(&mut self) {
        // This closes the input first.
        let _ = self.0.wait();
    }
}

/// A login host called `front` at 10.77.0.1, and hosts `host0`, `host1`, ... from 10.77.0.10 on.
/// Each has the interface `eth0`, and all share this machine's files and process ids.
pub struct Cluster {
    daemons: Vec<Tethered>,
    /// By name, the process that holds each host's namespaces.
    hosts: Vec<(String, Tethered)>,
    directory: TempDir,
}

impl Cluster {
    /// The name of the login host, which runs no `sshd`.
    pub const FRONT: &str = "front";

    /// Starts `hosts` hosts. Where that is not permitted, it says so and gives `None`.
    pub fn start(hosts: usize) -> Option<Self> {
        let sshd = find_tool("sshd")?;
        let ssh = find_tool("ssh")?;
        find_tool("ip")?;
        let mut cluster = Self {
            daemons: Vec::new(),
            hosts: Vec::new(),
            directory: TempDir::new().expect("cannot create a directory"),
        };
        cluster.boot(Self::FRONT.into())?;
        cluster.shell(Self::FRONT, "ip link add name eth0 type bridge");
        cluster.plug_in(Self::FRONT);
        cluster.configure_ssh(&ssh, hosts);
        for index in 0..hosts {
            cluster.add_host(format!("host{index}"), &sshd)?;
        }
        for host in cluster.names() {
            cluster.await_success(&host, "ss -Htln sport 22 | grep -q .");
        }
        Some(cluster)
    }

    /// The hosts' names, without the login host's.
    pub fn names(&self) -> Vec<String> {
        self.hosts[1..]
            .iter()
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// A host's address.
    pub fn address(host: &str) -> String {
        let index = host
            .strip_prefix("host")
            .and_then(|it| it.parse::<u8>().ok());
        format!("10.77.0.{}", index.map_or(1, |index| 10 + index))
    }

    /// `program` on `host`, bounded in time. Its `ssh` reaches the hosts by name.
    pub fn command(&self, host: &str, program: impl AsRef<OsStr>) -> Command {
        let mut command = bounded("nsenter");
        self.enter(host, &mut command).arg(program);
        command
    }

    /// Runs a script on `host`, which must succeed. `ip link set eth0 down` cuts the host off.
    pub fn shell(&self, host: &str, script: &str) {
        self.command(host, "sh")
            .args(["-ec", script])
            .run()
            .succeeds();
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str, mode: u32) {
        fs::write(self.file(name), text).expect("cannot write a file");
        fs::set_permissions(self.file(name), fs::Permissions::from_mode(mode))
            .expect("cannot set a mode");
    }

    /// Starts a daemon on `host`, with its output in the file `log`.
    pub(crate) fn daemon(&mut self, host: &str, words: &[&dyn AsRef<OsStr>]) {
        let log = File::options()
            .append(true)
            .create(true)
            .open(self.file("log"));
        let mut command = Command::new("nsenter");
        self.enter(host, &mut command)
            .args(["sh", "-c", TETHER, "tether"])
            .args(words);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(log.expect("cannot open the log"));
        self.daemons
            .push(Tethered(command.spawn().expect("cannot start a daemon")));
    }

    /// Runs a script on `host` again and again, until it succeeds.
    pub(crate) fn await_success(&self, host: &str, script: &str) {
        let deadline = Instant::now() + Duration::from_secs(90);
        while !self
            .command(host, "sh")
            .args(["-c", script])
            .run()
            .status
            .success()
        {
            let log = fs::read_to_string(self.file("log")).unwrap_or_default();
            assert!(
                Instant::now() < deadline,
                "`{script}` never succeeded on {host}:\n{log}"
            );
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    fn pid(&self, host: &str) -> u32 {
        let found = self.hosts.iter().find(|(name, _)| name == host);
        found
            .unwrap_or_else(|| panic!("there is no {host}"))
            .1
            .0
            .id()
    }

    /// Completes an `nsenter` command, up to the program to run.
    fn enter<'a>(&self, host: &str, nsenter: &'a mut Command) -> &'a mut Command {
        let path = std::iter::once(self.directory.path().to_owned()).chain(search_path());
        nsenter.env(
            "PATH",
            std::env::join_paths(path).expect("cannot make a PATH"),
        );
        nsenter.env("SLURM_CONF", self.file("slurm.conf"));
        nsenter.arg(format!("--target={}", self.pid(host)));
        nsenter.args(["--net", "--uts", "--mount", "--wd=.", "--"])
    }

    fn boot(&mut self, name: String) -> Option<()> {
        let mut unshare = Command::new("unshare");
        unshare.args(["--net", "--uts", "--mount", "sh", "-c", BOOT, &name]);
        unshare.env("PATH", std::env::join_paths(search_path()).ok()?);
        let holder = unshare.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut holder = Tethered(holder.expect("cannot run unshare"));
        if BufReader::new(holder.0.stdout.take()?)
            .lines()
            .next()
            .is_none()
        {
            eprintln!("skipped: test hosts need the right to create namespaces");
            return None;
        }
        self.hosts.push((name, holder));
        Some(())
    }

    fn plug_in(&self, host: &str) {
        let address = Self::address(host);
        self.shell(
            host,
            &format!("ip address add {address}/24 dev eth0; ip link set eth0 up"),
        );
    }

    fn add_host(&mut self, name: String, sshd: &Path) -> Option<()> {
        self.boot(name.clone())?;
        let pid = self.pid(&name);
        let cable =
            format!("ip link add name {name} up master eth0 type veth peer name eth0 netns {pid}");
        self.shell(Self::FRONT, &cable);
        self.plug_in(&name);
        self.daemon(&name, &[&sshd, &"-De", &"-f", &self.file("sshd_config")]);
        Some(())
    }

    /// Makes one key, for the hosts and for the user, and an `ssh` that uses no other files.
    fn configure_ssh(&self, ssh: &Path, hosts: usize) {
        let mut keygen = bounded("ssh-keygen");
        keygen
            .args(["-q", "-t", "ed25519", "-N", "", "-f"])
            .arg(self.file("key"))
            .run()
            .succeeds();
        let public = fs::read_to_string(self.file("key.pub")).expect("cannot read the key");
        self.write("known_hosts", &format!("* {public}"), 0o600);

        let here = self.directory.path().display();
        // With a home of their own, the shells read no start-up file that could print something.
        let server = format!(
            "HostKey {here}/key\nAuthorizedKeysFile {here}/key.pub\nPidFile none\n\
             StrictModes no\nUseDNS no\nPasswordAuthentication no\nSetEnv HOME={here}\n"
        );
        self.write("sshd_config", &server, 0o600);
        let mut client = format!(
            "IdentityFile {here}/key\nIdentityAgent none\nUserKnownHostsFile {here}/known_hosts\n\
             KexAlgorithms curve25519-sha256\n"
        );
        // One more name than there are hosts, for tests of a host that is down.
        for name in (0..=hosts).map(|index| format!("host{index}")) {
            client += &format!("Host {name}\nHostName {}\n", Self::address(&name));
        }
        self.write("ssh_config", &client, 0o600);
        let shim = format!(
            "#!/bin/sh\nexec {} -F {here}/ssh_config \"$@\"\n",
            ssh.display()
        );
        self.write("ssh", &shim, 0o700);
    }
}

fn search_path() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path)
        .chain(["/usr/sbin".into(), "/sbin".into()])
        .collect()
}

/// Finds a program that a test needs. If it is not installed, says that the test is skipped.
pub fn find_tool(name: &str) -> Option<PathBuf> {
    let found = search_path()
        .into_iter()
        .map(|it| it.join(name))
        .find(|it| it.is_file());
    if found.is_none() {
        eprintln!("skipped: {name} is not installed");
    }
    found
}
