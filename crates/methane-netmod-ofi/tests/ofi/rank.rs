//! A rank that a test drives by hand, and whose lifeline it can cut.

use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use methane_netmod_ofi::{Ofi, Options};
use methane_netmod_tcp::Tcp;
use methane_transport::*;

/// A provider, and whether the strictest modes are forced on it.
pub type Setup = (&'static str, bool);

pub const TCP: [Setup; 2] = [("tcp;ofi_rxm", false), ("tcp;ofi_rxm", true)];
pub const UDP: [Setup; 2] = [("udp;ofi_rxd", false), ("udp;ofi_rxd", true)];

/// The first peer of any rank.
pub const PEER: Endpoint = Endpoint(0);

/// What a source holds while it is lent, and what its owner writes to a buffer that is back.
const SENT: u8 = 1;
pub const REUSED: u8 = 2;

/// A lifeline on which the first peer can be lost, though both it and the fabric still work.
struct Cuttable(Tcp, Arc<AtomicBool>);

impl Netmod for Cuttable {}

impl Transport for Cuttable {
    fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        if self.1.swap(false, Ordering::Relaxed) {
            sink.lost(PEER, Error::PeerLost);
        }
        self.0.poll(sink)
    }

    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn address(&self) -> Vec<u8> {
        self.0.address()
    }

    fn limits(&self) -> Limits {
        self.0.limits()
    }

    fn connect(&mut self, peer: ProcessId, address: &[u8]) -> Result<Endpoint, Error> {
        self.0.connect(peer, address)
    }

    fn try_send_with(
        &mut self,
        to: Endpoint,
        header: Header,
        len: usize,
        fill: &mut dyn FnMut(&mut [u8]),
    ) -> Sent {
        self.0.try_send_with(to, header, len, fill)
    }

    fn has_pending_work(&self) -> bool {
        self.0.has_pending_work()
    }

    fn wake_handle(&self) -> Option<BorrowedFd<'_>> {
        self.0.wake_handle()
    }

    fn begin_sleep(&mut self) -> Sleep {
        self.0.begin_sleep()
    }

    fn end_sleep(&mut self) {
        self.0.end_sleep();
    }

    fn disconnect(&mut self, endpoint: Endpoint) {
        self.0.disconnect(endpoint);
    }

    fn close(&mut self) {
        self.0.close();
    }
}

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
    cut: Arc<AtomicBool>,
    pub heard: Heard,
}

impl Rank {
    pub fn open(world: u64, index: u32, options: &Options) -> Self {
        let (world, cut) = (WorldId(world), Arc::<AtomicBool>::default());
        let process = ProcessId { world, index };
        let tcp = Tcp::open(process, &methane_netmod_tcp::Options::loopback([7; 32])).unwrap();
        Self {
            process,
            ofi: Ofi::open(process, Box::new(Cuttable(tcp, cut.clone())), options).unwrap(),
            buffer: Vec::new(),
            cut,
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
        eventually(|| {
            self.poll();
            other.poll().frames == 1 && !self.ofi.has_pending_work()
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
        self.cut.store(true, Ordering::Relaxed);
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
