//! A transport that batches as TCP does, but always: each frame waits for the next poll.
//! It also counts pages.

#![cfg(feature = "shm")]

use std::cell::Cell;
use std::collections::VecDeque;
use std::os::fd::BorrowedFd;
use std::sync::Arc;

use methane_shm::SharedMemory;
use methane_transport::{
    Endpoint, Error, Header, Limits, NodeMemory, ProcessId, Sent, Shm, Sink, Sleep, Transport,
};

thread_local! {
    /// How often this thread has paged a peer.
    pub static PAGES: Cell<usize> = const { Cell::new(0) };
}

pub struct Holding {
    inner: SharedMemory,
    held: VecDeque<(Endpoint, Header, Vec<u8>)>,
}

impl Holding {
    pub fn around(inner: SharedMemory) -> Box<dyn Shm> {
        let held = VecDeque::new();
        Box::new(Self { inner, held })
    }
}

impl Transport for Holding {
    fn name(&self) -> &'static str {
        self.inner.name()
    }

    fn address(&self) -> Vec<u8> {
        self.inner.address()
    }

    fn limits(&self) -> Limits {
        self.inner.limits()
    }

    fn connect(&mut self, peer: ProcessId, address: &[u8]) -> Result<Endpoint, Error> {
        self.inner.connect(peer, address)
    }

    fn try_send_with(
        &mut self,
        to: Endpoint,
        header: Header,
        len: usize,
        fill: &mut dyn FnMut(&mut [u8]),
    ) -> Sent {
        let mut payload = vec![0; len];
        fill(&mut payload);
        self.held.push_back((to, header, payload));
        Sent::Held
    }

    fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        while let Some((to, header, payload)) = self.held.front()
            && self.inner.try_send(*to, header, payload) != Sent::Busy
        {
            self.held.pop_front();
        }
        self.inner.poll(sink)
    }

    fn has_pending_work(&self) -> bool {
        !self.held.is_empty() || self.inner.has_pending_work()
    }

    fn wake_handle(&self) -> Option<BorrowedFd<'_>> {
        self.inner.wake_handle()
    }

    fn begin_sleep(&mut self) -> Sleep {
        match self.held.is_empty() {
            true => self.inner.begin_sleep(),
            false => Sleep::No,
        }
    }

    fn end_sleep(&mut self) {
        self.inner.end_sleep();
    }

    fn page(&mut self, _peer: Endpoint) {
        PAGES.set(PAGES.get() + 1);
    }

    fn disconnect(&mut self, endpoint: Endpoint) {
        self.inner.disconnect(endpoint);
    }

    fn close(&mut self) {
        self.inner.close();
    }
}

impl Shm for Holding {
    fn reaches(&self, address: &[u8]) -> bool {
        self.inner.reaches(address)
    }

    fn node_memory(&self) -> Arc<dyn NodeMemory> {
        self.inner.node_memory()
    }
}
