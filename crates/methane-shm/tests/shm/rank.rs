//! A transport with a record of what it has heard, and blocking calls on top.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use methane_shm::{Options, SharedMemory};
use methane_transport::{
    Direct, Endpoint, Error, Flow, Header, Key, ProcessId, Region, Sent, Sink, Sleep, Token,
    Transport, WorldId,
};
use rustix::event::{PollFd, PollFlags};

const TIME_LIMIT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Heard {
    pub peers: Vec<Endpoint>,
    pub frames: VecDeque<(Header, Vec<u8>)>,
    pub outcomes: VecDeque<Result<(), Error>>,
    pub closed: usize,
    pub lost: Vec<Error>,
}

impl Sink for Heard {
    fn connected(&mut self, endpoint: Endpoint, _peer: ProcessId) {
        self.peers.push(endpoint);
    }

    fn frame(&mut self, _from: Endpoint, header: &Header, payload: &[u8]) -> Flow {
        self.frames.push_back((*header, payload.to_vec()));
        Flow::Continue
    }

    fn transferred(&mut self, _token: Token, result: Result<(), Error>) {
        self.outcomes.push_back(result);
    }

    fn lost(&mut self, _endpoint: Endpoint, cause: Error) {
        self.lost.push(cause);
    }

    fn closed(&mut self, _endpoint: Endpoint) {
        self.closed += 1;
    }
}

pub struct Rank {
    pub transport: SharedMemory,
    pub heard: Heard,
    /// Whether waits sleep, rather than spin.
    pub sleeps: bool,
}

/// Ranks are told apart by their addresses, so one id serves for all.
const ID: ProcessId = ProcessId {
    world: WorldId(1),
    index: 0,
};

impl Rank {
    pub fn open() -> Self {
        Self::open_with(Options::default())
    }

    fn open_with(options: Options) -> Self {
        let options = Options {
            tracer: Some(std::process::id()),
            ..options
        };
        Self {
            transport: SharedMemory::open(ID, options).unwrap(),
            heard: Heard::default(),
            sleeps: true,
        }
    }

    /// Two ranks that know each other as [`PEER`].
    pub fn pair() -> [Self; 2] {
        Self::pair_with(Options::default())
    }

    pub fn pair_with(options: Options) -> [Self; 2] {
        let [mut first, mut second] = [options; 2].map(Self::open_with);
        first.connect(&second.transport.address());
        second.until(|heard| !heard.peers.is_empty());
        second.send(PEER, [0; 3], &[]);
        first.receive().unwrap();
        [first, second]
    }

    pub fn connect(&mut self, address: &[u8]) -> Endpoint {
        self.transport.connect(ID, address).unwrap()
    }

    pub fn poll(&mut self) -> bool {
        self.transport.poll(&mut self.heard)
    }

    /// Polls, and if that finds nothing, waits for something to change.
    fn step(&mut self, start: Instant) {
        assert!(start.elapsed() < TIME_LIMIT, "timed out");
        if self.poll() {
            return;
        } else if !self.sleeps {
            return std::thread::yield_now();
        }
        let longest = match self.transport.begin_sleep() {
            Sleep::No => Duration::ZERO,
            Sleep::AtMost(longest) => longest,
            Sleep::UntilWoken => TIME_LIMIT,
        };
        self.is_woken_within(longest);
        self.transport.end_sleep();
    }

    pub fn is_woken_within(&self, time: Duration) -> bool {
        let handle = self.transport.wake_handle().unwrap();
        let mut handles = [PollFd::new(&handle, PollFlags::IN)];
        rustix::event::poll(&mut handles, Some(&time.try_into().unwrap())) == Ok(1)
    }

    pub fn until(&mut self, done: impl Fn(&Heard) -> bool) {
        let start = Instant::now();
        while !done(&self.heard) {
            self.step(start);
        }
    }

    /// Sends a frame, unless a peer is lost first.
    pub fn send(&mut self, to: Endpoint, header: [u64; 3], payload: &[u8]) {
        let start = Instant::now();
        while self.transport.try_send(to, &Header(header), payload) == Sent::Busy
            && self.heard.lost.is_empty()
        {
            self.step(start);
        }
    }

    /// The next frame, unless a peer is lost first.
    pub fn receive(&mut self) -> Option<(Header, Vec<u8>)> {
        self.until(|heard| !heard.frames.is_empty() || !heard.lost.is_empty());
        self.heard.frames.pop_front()
    }

    pub fn outcome(&mut self) -> Result<(), Error> {
        self.until(|heard| !heard.outcomes.is_empty());
        self.heard.outcomes.pop_front().unwrap()
    }

    pub fn direct(&mut self) -> &mut dyn Direct {
        self.transport.direct().unwrap()
    }

    /// The caller keeps `source` until its outcome.
    pub fn expose(&mut self, source: Region) -> Option<Key> {
        // SAFETY: as above.
        unsafe { self.direct().expose(PEER, source, Token(0)) }
    }

    /// The caller keeps `target` until its outcome.
    pub fn fetch(&mut self, key: Key, target: Region) -> bool {
        // SAFETY: as above.
        unsafe { self.direct().fetch(PEER, key, target, Token(0)) }
    }
}

/// A rank's first peer.
pub const PEER: Endpoint = Endpoint(0);

pub fn region(bytes: &mut [u8]) -> Region {
    Region {
        start: bytes.as_mut_ptr(),
        len: bytes.len(),
    }
}

/// Bytes in which no two pages are alike.
pub fn numbered_pages(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![seed as u8 | 1; len];
    for (number, page) in (seed..).zip(bytes.chunks_mut(4096)) {
        let shown = page.len().min(8);
        page[..shown].copy_from_slice(&number.to_le_bytes()[..shown]);
    }
    bytes
}
