//! A rank that a test drives by hand, and whose lifeline it can cut.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use methane_netmod_ofi::{Ofi, Options};
use methane_netmod_tcp::Tcp;
use methane_transport::*;

use crate::lifeline::{Tap, Tapped};

/// A provider, and whether the strictest modes are forced on it.
pub type Setup = (&'static str, bool);

pub const TCP: [Setup; 2] = [("tcp;ofi_rxm", false), ("tcp;ofi_rxm", true)];
pub const UDP: [Setup; 2] = [("udp;ofi_rxd", false), ("udp;ofi_rxd", true)];

/// The first peer of any rank.
pub const PEER: Endpoint = Endpoint(0);

/// What a source holds while it is lent, and what its owner writes to a buffer that is back.
const SENT: u8 = 1;
pub const REUSED: u8 = 2;

#[derive(Default)]
pub struct Heard {
    pub frames: usize,
    /// Whether each transfer succeeded.
    pub transfers: Vec<bool>,
    pub losses: usize,
    /// How many of those were of the first peer. A slow poll may report the others with it.
    first_peer_losses: usize,
    /// That of the last loss.
    pub cause: String,
    pub is_holding: bool,
}

impl Sink for Heard {
    fn connected(&mut self, _: Endpoint, _: ProcessId) {}

    fn frame(&mut self, _: Endpoint, _: &Header, _: &[u8]) -> Flow {
        self.frames += 1;
        Flow::Continue
    }

    fn transferred(&mut self, _: Token, result: Result<(), Error>) {
        self.transfers.push(result.is_ok());
    }

    fn lost(&mut self, peer: Endpoint, cause: Error) {
        self.first_peer_losses += usize::from(peer == PEER);
        self.losses += 1;
        self.cause = cause.to_string();
    }

    fn holding(&mut self) {
        self.is_holding = true;
    }
}

pub struct Rank {
    pub process: ProcessId,
    pub ofi: Ofi,
    /// After the netmod, so that it outlives any loan.
    pub buffer: Vec<u8>,
    tap: Arc<Mutex<Tap>>,
    pub heard: Heard,
}

impl Rank {
    pub fn open(world: u64, index: u32, options: &Options) -> Self {
        let (world, tap) = (WorldId(world), Arc::<Mutex<Tap>>::default());
        let process = ProcessId { world, index };
        let tcp = Tcp::open(process, &methane_netmod_tcp::Options::loopback([7; 32])).unwrap();
        let lifeline = Tapped {
            tcp,
            tap: tap.clone(),
        };
        Self {
            process,
            ofi: Ofi::open(process, Box::new(lifeline), options).unwrap(),
            buffer: Vec::new(),
            tap,
            heard: Heard::default(),
        }
    }

    pub fn poll(&mut self) -> &Heard {
        self.ofi.poll(&mut self.heard);
        &self.heard
    }

    /// Polls, and says whether it then has no pending work.
    pub fn is_idle(&mut self) -> bool {
        self.poll();
        !self.ofi.has_pending_work()
    }

    pub fn meet(&mut self, other: &mut Self) {
        let to = self
            .ofi
            .connect(other.process, &other.ofi.address())
            .unwrap();
        eventually(|| {
            self.poll();
            other.poll();
            self.ofi.try_send(to, &Header::default(), &[]) != Sent::Busy
        });
        let frames = other.heard.frames + 1;
        eventually(|| self.is_idle() & (other.poll().frames == frames));
    }

    /// Polls, and says for how long it could then sleep.
    pub fn sleep(&mut self) -> Sleep {
        self.poll();
        let sleep = self.ofi.begin_sleep();
        self.ofi.end_sleep();
        sleep
    }

    /// Sends a frame to the first peer.
    pub fn send(&mut self, len: usize) -> Sent {
        self.ofi.try_send(PEER, &Header::default(), &vec![0; len])
    }

    pub fn cut(&mut self, peer: Endpoint) {
        self.tap.lock().unwrap().cut = Some(peer);
    }

    /// Has all that it sends to `peer`, its first, vanish during `work`, by giving it a wrong cookie.
    pub fn unheard_by(&mut self, peer: &mut Self, work: impl FnOnce(&mut Self, &mut Self)) {
        let (introduction, card) = peer.tap.lock().unwrap().last_sent.clone();
        let Header([kind, endpoint, cookie]) = introduction;
        self.hear(Header([kind, endpoint, cookie ^ 1 << 32]), card.clone());
        work(self, peer);
        self.hear(introduction, card);
    }

    fn hear(&mut self, header: Header, payload: Vec<u8>) {
        self.tap.lock().unwrap().forged = Some((PEER, header, payload));
        eventually(|| {
            self.poll();
            self.tap.lock().unwrap().forged.is_none()
        });
    }

    fn lend(&mut self, byte: u8, len: usize) -> Region {
        self.buffer = vec![byte; len];
        let start = self.buffer.as_mut_ptr();
        Region { start, len }
    }

    pub fn expose(&mut self, len: usize) -> Option<Key> {
        let source = self.lend(SENT, len);
        // SAFETY: the buffer outlives the netmod, and is changed only once it has been reported.
        unsafe { self.ofi.direct()?.expose(PEER, source, Token(0)) }
    }

    pub fn fetch(&mut self, key: Key, len: usize) -> bool {
        let target = self.lend(0, len);
        // SAFETY: as above.
        (self.ofi.direct()).is_some_and(|it| unsafe { it.fetch(PEER, key, target, Token(0)) })
    }

    /// Loses the peer, and writes to the buffer as soon as it is back.
    pub fn lose_peer(&mut self) {
        self.cut(PEER);
        eventually(|| !self.poll().transfers.is_empty());
        assert_eq!(
            (&self.heard.transfers[..], self.heard.first_peer_losses),
            (&[false][..], 1)
        );
        self.buffer.fill(REUSED);
    }
}

/// Whether the library is 1.18 or later, whose `tcp` can be closed during a read.
pub fn is_recent() -> bool {
    // This has the netmod load it, with the variables that it sets first.
    drop(Rank::open(1, 0, &options(UDP[0])));
    // SAFETY: the names are C strings, and the function has this type in every release.
    let version: extern "C" fn() -> u32 = unsafe {
        let library = libc::dlopen(c"libfabric.so.1".as_ptr(), libc::RTLD_NOW);
        std::mem::transmute(libc::dlsym(library, c"fi_version".as_ptr()))
    };
    version() >= (1 << 16 | 18)
}

/// The setup that is used as a stream, in libfabric 1.17 or later.
pub fn stream() -> Setup {
    if is_recent() { ("tcp", false) } else { TCP[0] }
}

pub fn options((provider, strict): Setup) -> Options {
    Options {
        provider: Some(provider.into()),
        loopback: true,
        strict,
        ..Options::default()
    }
}

/// Two ranks that have met, the first of world 1.
pub fn pair(second_world: u64, options: &Options) -> (Rank, Rank) {
    let (mut a, mut b) = (
        Rank::open(1, 0, options),
        Rank::open(second_world, 1, options),
    );
    a.meet(&mut b);
    (a, b)
}

pub fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain");
        std::thread::sleep(Duration::from_micros(200));
    }
}
