//! Carries the job's input to rank 0, where that rank cannot simply inherit it.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::time::Duration;

use crossbeam_channel::Sender;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::getpgrp;
use rustix::termios::tcgetpgrp;

use crate::coordinator::Input;
use crate::message::CHUNK_SIZE;
use crate::spawn_thread;

/// Starts reading `source`. It reads one more piece for each message on the returned channel.
pub(crate) fn forward(source: OwnedFd, inputs: Sender<Input>) -> io::Result<Sender<()>> {
    let (taken, permits) = crossbeam_channel::unbounded();
    let source = File::from(source);
    spawn_thread("stdin", move || {
        loop {
            let piece = read(&source);
            let is_last = piece.is_empty();
            if inputs.send(Input::Stdin(piece)).is_err() || is_last || permits.recv().is_err() {
                break;
            }
        }
    })?;
    Ok(taken)
}

/// The next piece of input, which is empty at its end or if it cannot be read.
fn read(mut source: &File) -> Vec<u8> {
    let mut piece = vec![0; CHUNK_SIZE];
    let length = loop {
        let _ = poll(&mut [PollFd::new(source, PollFlags::IN)], None);
        // Reading a terminal from the background would stop this process.
        if tcgetpgrp(source).is_ok_and(|foreground| foreground != getpgrp()) {
            std::thread::sleep(Duration::from_millis(200));
            continue;
        }
        match source.read(&mut piece) {
            Err(error)
                if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock) => {}
            result => break result.unwrap_or(0),
        }
    };
    piece.truncate(length);
    piece
}
