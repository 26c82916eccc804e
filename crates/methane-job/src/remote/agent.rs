//! The far end: a node that takes its orders on standard input.

use std::io::{self, Write};
use std::sync::Arc;

use crossbeam_channel::{Receiver, select};

use super::{GREETING, Report, lines};
use crate::message::{Chunk, Event, Plan, WAITING_CHUNKS};
use crate::node::NodeHandle;
use crate::spawn_thread;

/// Runs one host's part of a job for the coordinator at the other end of this process's standard
/// input and output. The ranks are killed if the coordinator goes away.
pub fn serve_as_agent() -> io::Result<()> {
    writeln!(io::stdout(), "{GREETING}")?;
    let plan: Plan = lines::read(&mut io::stdin().lock())?;
    crate::node::grow_table(plan.ranks.len());
    let (event_sender, events) = crossbeam_channel::unbounded();
    let (chunk_sender, chunks) = crossbeam_channel::bounded(WAITING_CHUNKS);
    let post = Arc::new(move |event| _ = event_sender.send(event));
    // The spare sender keeps the channel open, so that only an event ends the reports.
    let node = NodeHandle::start(plan, None, post, chunk_sender.clone())?;
    spawn_thread("orders", move || {
        while let Ok(order) = lines::read(&mut io::stdin().lock()) {
            node.send(order);
        }
    })?;
    report(&events, &chunks, &mut io::stdout().lock())
}

fn report(
    events: &Receiver<Event>,
    chunks: &Receiver<Chunk>,
    sink: &mut impl Write,
) -> io::Result<()> {
    loop {
        let next = select! {
            recv(events) -> event => event.map(Report::Event),
            recv(chunks) -> chunk => chunk.map(Report::Output),
        };
        match next.map_err(io::Error::other)? {
            last @ Report::Event(Event::Finished) => {
                for chunk in chunks.try_iter() {
                    lines::write(sink, &Report::Output(chunk))?;
                }
                return lines::write(sink, &last);
            }
            next => lines::write(sink, &next)?,
        }
    }
}
