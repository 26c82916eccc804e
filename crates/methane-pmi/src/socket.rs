//! Socket calls inside a user's program, whose signals may interrupt them and must not be raised.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::{SocketAddr, UnixStream};

use rustix::io::retry_on_intr;
use rustix::net::{SendFlags, send};

/// Connects, waiting for as long as the listener's backlog is full.
pub(crate) fn connect(address: &SocketAddr) -> io::Result<UnixStream> {
    loop {
        match UnixStream::connect_addr(address) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

/// Writes all of `bytes`, without the `SIGPIPE` that would kill a C program.
pub(crate) fn send_all(socket: impl AsFd, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        let sent = retry_on_intr(|| send(&socket, bytes, SendFlags::NOSIGNAL))?;
        bytes = &bytes[sent..];
    }
    Ok(())
}
