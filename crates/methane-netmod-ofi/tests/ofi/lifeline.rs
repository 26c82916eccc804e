//! A lifeline that a test can listen to, and make say what it likes.

use std::os::fd::BorrowedFd;
use std::sync::{Arc, Mutex};

use methane_netmod_tcp::Tcp;
use methane_transport::*;

#[derive(Default)]
pub struct Tap {
    /// A peer for the next poll to lose, though both it and the fabric still work.
    pub cut: Option<Endpoint>,
    /// A frame for the next poll to deliver.
    pub forged: Option<(Endpoint, Header, Vec<u8>)>,
    pub last_sent: (Header, Vec<u8>),
}

pub struct Tapped {
    pub tcp: Tcp,
    pub tap: Arc<Mutex<Tap>>,
}

impl Netmod for Tapped {}

impl Transport for Tapped {
    fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        let mut tap = self.tap.lock().unwrap();
        if let Some(peer) = tap.cut.take() {
            sink.lost(peer, Error::PeerLost);
        }
        if let Some((from, header, payload)) = tap.forged.take() {
            sink.frame(from, &header, &payload);
        }
        self.tcp.poll(sink)
    }

    fn name(&self) -> &'static str {
        self.tcp.name()
    }

    fn address(&self) -> Vec<u8> {
        self.tcp.address()
    }

    fn limits(&self) -> Limits {
        self.tcp.limits()
    }

    fn connect(&mut self, peer: ProcessId, address: &[u8]) -> Result<Endpoint, Error> {
        self.tcp.connect(peer, address)
    }

    fn try_send_with(
        &mut self,
        to: Endpoint,
        header: Header,
        len: usize,
        fill: &mut dyn FnMut(&mut [u8]),
    ) -> Sent {
        self.tcp.try_send_with(to, header, len, &mut |payload| {
            fill(payload);
            self.tap.lock().unwrap().last_sent = (header, payload.to_vec());
        })
    }

    fn has_pending_work(&self) -> bool {
        self.tcp.has_pending_work()
    }

    fn wake_handle(&self) -> Option<BorrowedFd<'_>> {
        self.tcp.wake_handle()
    }

    fn begin_sleep(&mut self) -> Sleep {
        self.tcp.begin_sleep()
    }

    fn end_sleep(&mut self) {
        self.tcp.end_sleep();
    }

    fn disconnect(&mut self, endpoint: Endpoint) {
        self.tcp.disconnect(endpoint);
    }

    fn close(&mut self) {
        self.tcp.close();
    }
}
