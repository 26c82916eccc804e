//! `methane status`: each `mpiexec` describes its job to whoever of its user connects to it.
//!
//! The socket is abstract, so nothing is left behind. Both ends check the other's user.

use std::io::{self, Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use methane_job::{Controller, Spec, peer_of_own_user};
use rustix::process::geteuid;

/// How long either end waits for the other, which may have been stopped.
const PATIENCE: Duration = Duration::from_secs(10);

fn stem() -> String {
    format!("methane-status-{}-", geteuid().as_raw())
}

fn address(pid: u32) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("{}{pid}", stem()))
}

/// What a job runs, in a few words.
pub(crate) fn title(spec: &Spec) -> String {
    let programs = spec.programs.iter();
    let words = programs.map(|it| format!("-n {} {:?}", it.ranks, it.path));
    Vec::from_iter(words).join(" : ")
}

/// Answers questions about `job` for as long as this process lives.
pub(crate) fn serve(title: String, job: Controller) -> io::Result<()> {
    let (pid, start) = (std::process::id(), Instant::now());
    let listener = UnixListener::bind_addr(&address(pid)?)?;
    let answer = move |mut asker: UnixStream| {
        peer_of_own_user(&asker)?;
        asker.set_write_timeout(Some(PATIENCE))?;
        let (seconds, worlds) = (start.elapsed().as_secs(), job.describe().concat());
        write!(
            asker,
            "mpiexec {title}, process {pid}, after {seconds} s:{worlds}"
        )
    };
    let serve = move || {
        listener
            .incoming()
            .map_while(Result::ok)
            .for_each(|it| _ = answer(it))
    };
    std::thread::Builder::new().spawn(serve).map(drop)
}

/// Describes the job of one `mpiexec`, or of each that this user runs on this host.
pub(crate) fn ask(pid: Option<u32>) -> Result<String> {
    if let Some(pid) = pid {
        return ask_one(pid);
    }
    let sockets = std::fs::read("/proc/net/unix").context("cannot list the running jobs")?;
    let pids = launchers(&String::from_utf8_lossy(&sockets), &stem());
    let answers = pids
        .into_iter()
        .map(|pid| ask_one(pid).unwrap_or_else(|it| format!("{it:#}")));
    let text = answers.reduce(|text, answer| format!("{text}\n\n{answer}"));
    Ok(text.unwrap_or_else(|| "You have no mpiexec running on this host.".to_owned()))
}

fn ask_one(pid: u32) -> Result<String> {
    let connect = || {
        let socket = UnixStream::connect_addr(&address(pid)?)?;
        peer_of_own_user(&socket).map(|_| socket)
    };
    let mut socket =
        connect().with_context(|| format!("process {pid} is no mpiexec of yours on this host"))?;
    let mut text = String::new();
    socket.set_read_timeout(Some(PATIENCE))?;
    let read = socket.read_to_string(&mut text);
    read.with_context(|| format!("mpiexec {pid} does not answer, and may be stopped"))?;
    Ok(text)
}

/// The process ids that follow `stem` in the kernel's table of unix sockets.
fn launchers(sockets: &str, stem: &str) -> std::collections::BTreeSet<u32> {
    let names = sockets.lines().filter_map(|line| line.split_once(" @"));
    names
        .filter_map(|(_, name)| name.strip_prefix(stem)?.parse().ok())
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_this_user_s_launchers_are_found_and_each_once() {
        let sockets = "Num RefCount Protocol Flags Type St Inode Path\n\
            0: 2 0 10000 1 01 11 @methane-status-7-412\n\
            0: 3 0 00000 1 03 12 @methane-status-7-412\n\
            0: 2 0 10000 1 01 13 @methane-status-70-5\n\
            0: 2 0 10000 1 01 14 /run/methane-status-7-6\n\
            0: 2 0 10000 1 01 15 @methane-status-7-39\n";
        let found = super::launchers(sockets, "methane-status-7-");
        assert_eq!(Vec::from_iter(found), [39, 412]);
    }
}
