//! The transport from a process to itself. It carries what cannot be [handed over](super::handover).

use std::os::fd::BorrowedFd;

use methane_transport::{
    Direct, Endpoint, Error, Header, Key, Limits, ProcessId, Region, Sent, Sink, Sleep, Token,
    Transport,
};

const SELF: Endpoint = Endpoint(0);

/// The bytes of frames that may wait for a poll.
const CAPACITY: usize = 256 << 10;

/// A longer message takes more time to copy into a frame than to be given a request.
const LONGEST_WHOLE: usize = 4 << 10;

pub(super) struct Loopback {
    me: ProcessId,
    frames: Vec<(Header, usize)>,
    payloads: Vec<u8>,
    transferred: Vec<Token>,
}

impl Loopback {
    pub fn new(me: ProcessId) -> Self {
        Self {
            me,
            frames: Vec::new(),
            payloads: Vec::new(),
            transferred: Vec::new(),
        }
    }

    /// Adds a frame if there is room. `extend` adds its `len` bytes to the payloads.
    #[inline(always)]
    fn append(&mut self, header: Header, len: usize, extend: impl FnOnce(&mut Vec<u8>)) -> Sent {
        if self.payloads.len() + size_of_val(self.frames.as_slice()) >= CAPACITY {
            return Sent::Busy;
        }
        extend(&mut self.payloads);
        self.frames.push((header, len));
        Sent::Done
    }

    #[inline(never)]
    fn deliver(&mut self, sink: &mut dyn Sink) {
        let mut start = 0;
        for (header, len) in self.frames.drain(..) {
            sink.frame(SELF, &header, &self.payloads[start..start + len]);
            start += len;
        }
        self.payloads.clear();
        for token in self.transferred.drain(..) {
            sink.transferred(token, Ok(()));
        }
    }
}

impl Transport for Loopback {
    fn name(&self) -> &'static str {
        "self"
    }

    fn address(&self) -> Vec<u8> {
        Vec::new()
    }

    fn limits(&self) -> Limits {
        Limits {
            frame: 64 << 10,
            fragment: 64 << 10,
            eager: 64 << 10,
        }
    }

    fn longest_whole(&self) -> usize {
        LONGEST_WHOLE
    }

    fn connect(&mut self, peer: ProcessId, _: &[u8]) -> Result<Endpoint, Error> {
        let another = || Error::Unreachable("it is another process".into());
        (peer == self.me).then_some(SELF).ok_or_else(another)
    }

    fn try_send_with(
        &mut self,
        _: Endpoint,
        header: Header,
        len: usize,
        fill: &mut dyn FnMut(&mut [u8]),
    ) -> Sent {
        self.append(header, len, |payloads| {
            let start = payloads.len();
            payloads.resize(start + len, 0);
            fill(&mut payloads[start..]);
        })
    }

    fn try_send(&mut self, _: Endpoint, header: &Header, payload: &[u8]) -> Sent {
        let extend = |payloads: &mut Vec<u8>| methane_hw::copy::append(payloads, payload);
        self.append(Header(header.words()), payload.len(), extend)
    }

    fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        let has_work = self.has_pending_work();
        if has_work {
            self.deliver(sink);
        }
        has_work
    }

    fn has_pending_work(&self) -> bool {
        !self.frames.is_empty() || !self.transferred.is_empty()
    }

    fn wake_handle(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    fn begin_sleep(&mut self) -> Sleep {
        if self.has_pending_work() {
            Sleep::No
        } else {
            Sleep::UntilWoken
        }
    }

    fn end_sleep(&mut self) {}

    fn disconnect(&mut self, _: Endpoint) {}

    fn close(&mut self) {}

    fn direct(&mut self) -> Option<&mut dyn Direct> {
        Some(self)
    }
}

impl Direct for Loopback {
    unsafe fn expose(&mut self, _: Endpoint, source: Region, token: Token) -> Option<Key> {
        Some(Key([source.start.expose_provenance() as u64, token.0, 0]))
    }

    fn withdraw(&mut self, _: Endpoint, _: Key) {}

    unsafe fn fetch(&mut self, _: Endpoint, key: Key, target: Region, token: Token) -> bool {
        let Key([address, sender, _]) = key;
        let source = std::ptr::with_exposed_provenance(address as usize);
        // SAFETY: the key is this process's own, and both regions are lent until reported.
        unsafe { methane_hw::copy::copy_raw(target.start, source, target.len) };
        self.transferred.extend([Token(sender), token]);
        true
    }
}
