//! The shared file pointer. Rank 0 keeps it, and a task there answers the other ranks even while
//! the program computes. There is no lock, so a rank that dies holds nobody up.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use methane_datatype::{Buffer, BufferMut};
use methane_mpir::device::{Completion, Runs, SendOptions, Service};
use methane_mpir::{Class, Comm, Outcome, Plane, Result, Tag};

use crate::agreement::explain;

const KEEPER: usize = 0;

pub struct SharedPointer {
    comm: Comm,
    /// In etypes. Only the keeper's counts.
    value: Arc<AtomicUsize>,
    /// Numbers this rank's requests, so that each gets its own answer.
    requests: AtomicU32,
    service: Option<Service>,
}

impl SharedPointer {
    pub fn new(comm: &Comm, start: usize) -> Self {
        let value = Arc::new(AtomicUsize::new(start));
        let service = (comm.rank() == KEEPER && comm.size() > 1).then(|| {
            let device = comm.process().device();
            device.spawn(Runs::Anywhere, Box::pin(serve(comm.clone(), value.clone())));
            Service::new(device)
        });
        Self {
            comm: comm.clone(),
            value,
            requests: AtomicU32::new(0),
            service,
        }
    }

    /// The value, at the keeper.
    pub fn get(&self) -> usize {
        self.value.load(Relaxed)
    }

    /// Sets it, at the keeper.
    pub fn set(&self, value: usize) {
        self.value.store(value, Relaxed);
    }

    /// Moves it on, at the keeper, and gives where it was.
    pub fn add(&self, etypes: usize) -> usize {
        self.value.fetch_add(etypes, Relaxed)
    }

    /// Moves it on from any rank, and gives where it was.
    pub async fn advance(&self, etypes: usize) -> Result<usize> {
        if self.comm.rank() == KEEPER {
            return Ok(self.add(etypes));
        }
        let tag = self.requests.fetch_add(1, Relaxed) & Tag::MAX.get();
        let (request, mut answer) = ([etypes], [0]);
        let channel = self.comm.channel(Plane::PointToPoint);
        let answered = channel.receive(
            Some(KEEPER),
            Some(tag),
            BufferMut::from_slice(&mut answer),
            0,
        );
        let asked = channel.send(
            KEEPER,
            tag,
            Buffer::from_slice(&request),
            SendOptions::default(),
        );
        let (asked, answered) = (asked.await, answered.await);
        result_of(asked).and(result_of(answered)).map_err(explain)?;
        Ok(answer[0])
    }
}

impl Drop for SharedPointer {
    /// An empty request ends the task.
    fn drop(&mut self) {
        if self.service.is_some() {
            let channel = self.comm.channel(Plane::PointToPoint);
            drop(channel.send(KEEPER, 0, Buffer::empty(), SendOptions::default()));
        }
    }
}

async fn serve(comm: Comm, value: Arc<AtomicUsize>) {
    let channel = comm.channel(Plane::PointToPoint);
    loop {
        let mut request = [0];
        let asked = channel
            .receive(None, None, BufferMut::from_slice(&mut request), 0)
            .await;
        let (from, tag, len) = (asked.source as usize, asked.tag, asked.len);
        match result_of(asked) {
            Ok(()) if len == 0 => return,
            Ok(()) => {
                let answer = [value.fetch_add(request[0], Relaxed)];
                channel
                    .send(
                        from,
                        tag,
                        Buffer::from_slice(&answer),
                        SendOptions::default(),
                    )
                    .await;
            }
            // The survivors are still served.
            Err(error) if error.class() == Class::ProcFailed => {
                comm.acknowledge_failed(usize::MAX);
            }
            Err(_) => return comm.revoke(),
        }
    }
}

fn result_of(completion: Completion) -> Result<()> {
    Outcome::from(completion).result
}
