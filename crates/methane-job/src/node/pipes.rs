//! The threads that move the ranks' input and output, and that may block on either.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::OwnedFd;

use crossbeam_channel::Sender;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{ioctl_fionread, retry_on_intr};

use super::mailbox::{Mail, Postbox};
use crate::message::{CHUNK_SIZE, Chunk, Event, Events, Stream};
use crate::spawn_thread;

/// The reading end of one rank's standard output or error.
pub(super) struct Pipe {
    world: u32,
    rank: u32,
    stream: Stream,
    file: File,
}

impl Pipe {
    pub(super) fn new(world: u32, rank: u32, stream: Stream, fd: OwnedFd) -> Self {
        let file = fd.into();
        Self {
            world,
            rank,
            stream,
            file,
        }
    }

    /// Passes on what is in the pipe now, and says whether there was anything.
    fn pass_on(&self, output: &Sender<Chunk>) -> bool {
        let waiting = ioctl_fionread(&self.file).unwrap_or(0);
        let mut bytes = Vec::with_capacity(CHUNK_SIZE.min(waiting as usize));
        let _ = (&self.file).take(waiting).read_to_end(&mut bytes);
        let has_any = !bytes.is_empty();
        self.send(bytes, output);
        has_any
    }

    fn send(&self, bytes: Vec<u8>, output: &Sender<Chunk>) {
        let Self {
            world,
            rank,
            stream,
            ..
        } = *self;
        // If nobody takes output any more, the job is about to be killed.
        let _ = output.send(Chunk {
            world,
            rank,
            stream,
            bytes,
        });
    }
}

/// The thread that reads the ranks' output. It posts [`Mail::Drained`] when it ends.
pub(super) struct OutputPump {
    running: Option<PipeWriter>,
}

impl OutputPump {
    pub(super) fn start(
        pipes: Vec<Pipe>,
        output: Sender<Chunk>,
        postbox: Postbox,
    ) -> io::Result<Self> {
        let (stopped, running) = io::pipe()?;
        spawn_thread("output", move || {
            pump(pipes, &stopped, &output);
            postbox.post(Mail::Drained);
        })?;
        let running = Some(running);
        Ok(Self { running })
    }

    /// Ends the thread once it has passed on what is in the pipes now.
    pub(super) fn stop(&mut self) {
        self.running = None;
    }
}

fn pump(mut pipes: Vec<Pipe>, stopped: &PipeReader, output: &Sender<Chunk>) {
    while !pipes.is_empty() {
        let mut sources = vec![PollFd::new(stopped, PollFlags::IN)];
        sources.extend(
            pipes
                .iter()
                .map(|pipe| PollFd::new(&pipe.file, PollFlags::IN)),
        );
        let has_failed = retry_on_intr(|| poll(&mut sources, None)).is_err();
        let ready: Vec<_> = sources.iter().map(|it| !it.revents().is_empty()).collect();
        if has_failed || ready[0] {
            break;
        }
        // A pipe that is ready and empty is at its end.
        let mut ready = ready[1..].iter();
        pipes.retain(|pipe| ready.next() == Some(&false) || pipe.pass_on(output));
    }
    for pipe in pipes.iter().filter(|pipe| pipe.pass_on(output)) {
        pipe.send(Vec::new(), output);
    }
}

/// Starts a thread that writes pieces of input to rank 0, up to the first empty one.
pub(super) fn feed(mut pipe: PipeWriter, events: Events) -> io::Result<Sender<Vec<u8>>> {
    let (sender, pieces) = crossbeam_channel::unbounded::<Vec<u8>>();
    spawn_thread("input", move || {
        for piece in pieces {
            if piece.is_empty() || pipe.write_all(&piece).is_err() {
                break;
            }
            events(Event::InputTaken);
        }
    })?;
    Ok(sender)
}
