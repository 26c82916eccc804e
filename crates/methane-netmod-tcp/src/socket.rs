//! Socket options, and what the kernel knows about a connection.
//!
//! Another host is lost when its *kernel* stops answering, so a process that computes or is stopped
//! never is. Keep-alive probes cover an idle connection. `TCP_USER_TIMEOUT` would cover the rest,
//! but it also ends a connection whose window merely stays full, so [`is_silent`] does that job.

use std::ffi::c_int;
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::os::fd::AsRawFd;
use std::time::Duration;

use rustix::net::{RecvFlags, recv};
use socket2::{Domain, Socket, TcpKeepalive, Type};

/// Caps the back-off of retransmissions and window probes, from Linux 6.15.
const TCP_RTO_MAX_MS: c_int = 44;

/// A stream socket for `address`, whose settings accepted connections inherit.
pub fn open(address: SocketAddr, timeout: Duration) -> io::Result<Socket> {
    let socket = Socket::new(
        Domain::for_address(address),
        Type::STREAM.nonblocking(),
        None,
    )?;
    socket.set_tcp_nodelay(true)?;
    if address.ip().is_loopback() {
        // Nothing is congested on loopback, and a default that paces packets only slows it.
        socket.set_tcp_congestion(b"reno").ok();
    } else {
        probe_for_life(&socket, timeout)?;
    }
    Ok(socket)
}

fn probe_for_life(socket: &Socket, timeout: Duration) -> io::Result<()> {
    let seconds = |parts: u64, most| (timeout.as_secs() / parts).clamp(1, most);
    let (idle, interval) = (seconds(2, 32_767), seconds(8, 32_767));
    let probes = timeout.as_secs().saturating_sub(idle).div_ceil(interval);
    let keepalive = TcpKeepalive::new()
        .with_time(Duration::from_secs(idle))
        .with_interval(Duration::from_secs(interval))
        .with_retries(probes.clamp(2, 127) as u32);
    socket.set_tcp_keepalive(&keepalive)?;

    let longest = seconds(4, 120) as c_int * 1000;
    let (fd, value) = (socket.as_raw_fd(), (&raw const longest).cast());
    // SAFETY: the value is an int, of the length given. An older kernel refuses it harmlessly.
    unsafe { libc::setsockopt(fd, libc::IPPROTO_TCP, TCP_RTO_MAX_MS, value, 4) };
    Ok(())
}

/// Whether the other host has left repeated packets unanswered, and said nothing for `timeout`.
pub fn is_silent(socket: &Socket, timeout: Duration) -> bool {
    // SAFETY: the struct is plain integers.
    let mut info: libc::tcp_info = unsafe { std::mem::zeroed() };
    let (fd, mut len) = (socket.as_raw_fd(), size_of_val(&info) as libc::socklen_t);
    let value = (&raw mut info).cast();
    // SAFETY: the kernel writes at most `len` bytes. If it fails, the zeros mean "not silent".
    unsafe { libc::getsockopt(fd, libc::IPPROTO_TCP, libc::TCP_INFO, value, &mut len) };
    info.tcpi_retransmits.max(info.tcpi_probes) >= 2
        && Duration::from_millis(info.tcpi_last_ack_recv.into()) >= timeout
}

/// Whether written bytes are still waiting to be sent.
pub fn has_unsent(socket: &Socket) -> bool {
    queue_length(socket, libc::SIOCOUTQNSD as _) > 0
}

/// Whether written bytes are still waiting to be sent or acknowledged.
pub fn has_unacknowledged(socket: &Socket) -> bool {
    queue_length(socket, libc::TIOCOUTQ) > 0
}

fn queue_length(socket: &Socket, request: libc::Ioctl) -> c_int {
    let mut bytes: c_int = 0;
    // SAFETY: both requests write one int.
    unsafe { libc::ioctl(socket.as_raw_fd(), request, &mut bytes) };
    bytes
}

/// Counts a call that could do nothing yet as having moved no bytes.
pub fn or_nothing(result: io::Result<usize>) -> io::Result<usize> {
    use io::ErrorKind::{Interrupted, WouldBlock};
    match result {
        Err(error) if matches!(error.kind(), WouldBlock | Interrupted) => Ok(0),
        other => other,
    }
}

/// Reads what has arrived into `room`, which is not empty. The end of the stream is an error.
pub fn receive(socket: &Socket, room: &mut [u8]) -> io::Result<usize> {
    count_read(recv(socket, room, RecvFlags::empty()).map(|(_, count)| count))
}

/// The same, for memory that may never have been written.
pub fn receive_uninit(socket: &Socket, room: &mut [MaybeUninit<u8>]) -> io::Result<usize> {
    count_read(recv(socket, room, RecvFlags::empty()).map(|(_, count)| count))
}

fn count_read(result: rustix::io::Result<usize>) -> io::Result<usize> {
    match result {
        Ok(0) => Err(io::ErrorKind::UnexpectedEof.into()),
        other => or_nothing(other.map_err(Into::into)),
    }
}

/// Writes as much of two pieces as fits.
pub fn send(socket: &Socket, first: &[u8], second: &[u8]) -> io::Result<usize> {
    or_nothing(if second.is_empty() {
        socket.send_with_flags(first, libc::MSG_NOSIGNAL)
    } else {
        let pieces = [IoSlice::new(first), IoSlice::new(second)];
        socket.send_vectored_with_flags(&pieces, libc::MSG_NOSIGNAL)
    })
}

/// Writes a message of the handshake, for which a new connection always has room.
pub fn send_whole(socket: &Socket, message: &[u8]) -> io::Result<()> {
    let whole = socket.send_with_flags(message, libc::MSG_NOSIGNAL)? == message.len();
    whole.then_some(()).ok_or(io::ErrorKind::WriteZero.into())
}
