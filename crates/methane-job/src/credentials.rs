//! Who is at the other end of a unix socket. Any user may connect to an abstract one.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

use rustix::process::{Pid, geteuid};

/// The process at the other end of `socket`, which must be of this user. It is `None` if it is
/// outside this process's pid namespace.
pub fn peer_of_own_user(socket: &UnixStream) -> io::Result<Option<Pid>> {
    let mut peer = libc::ucred {
        pid: 0,
        uid: 0,
        gid: 0,
    };
    let (fd, mut len) = (socket.as_raw_fd(), size_of_val(&peer) as libc::socklen_t);
    let value = (&raw mut peer).cast();
    // SAFETY: the kernel writes at most `len` bytes. The call in rustix cannot represent the zero
    // that stands for a hidden process.
    if unsafe { libc::getsockopt(fd, libc::SOL_SOCKET, libc::SO_PEERCRED, value, &mut len) } != 0 {
        return Err(io::Error::last_os_error());
    }
    match peer.uid == geteuid().as_raw() {
        true => Ok(Pid::from_raw(peer.pid)),
        false => Err(io::ErrorKind::PermissionDenied.into()),
    }
}
