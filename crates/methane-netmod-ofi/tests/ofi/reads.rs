//! When large messages are read remotely, and that no read outlasts the loan of a buffer.

use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use methane_netmod_ofi::{Ofi, Options};
use methane_netmod_tcp::Tcp;
use methane_transport::*;

/// A provider, and whether the strictest modes are forced on it.
type Setup = (&'static str, bool);

const TCP: [Setup; 2] = [("tcp;ofi_rxm", false), ("tcp;ofi_rxm", true)];
const UDP: [Setup; 2] = [("udp;ofi_rxd", false), ("udp;ofi_rxd", true)];

/// The first peer of any rank.
const PEER: Endpoint = Endpoint(0);

/// More than the sockets under a provider hold.
const LONG: usize = 32 << 20;

/// What a source holds while it is lent, and what its owner writes to a buffer that is back.
const SENT: u8 = 1;
const REUSED: u8 = 2;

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
struct Heard {
    frames: usize,
    /// Whether each transfer succeeded.
    transfers: Vec<bool>,
    losses: usize,
}

impl Sink for Heard {
    fn connected(&mut self, _: Endpoint, _: ProcessId) {}

    fn frame(&mut self, _: Endpoint, _: Header, _: &[u8]) -> Flow {
        self.frames += 1;
        Flow::Continue
    }

    fn transferred(&mut self, _: Token, result: Result<(), Error>) {
        self.transfers.push(result.is_ok());
    }

    fn lost(&mut self, _: Endpoint, _: Error) {
        self.losses += 1;
    }
}

struct Rank {
    process: ProcessId,
    ofi: Ofi,
    /// After the netmod, so that it outlives any loan.
    buffer: Vec<u8>,
    cut: Arc<AtomicBool>,
    heard: Heard,
}

impl Rank {
    fn open(world: u64, index: u32, options: &Options) -> Self {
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

    fn poll(&mut self) -> &Heard {
        self.ofi.poll(&mut self.heard);
        &self.heard
    }

    fn meet(&mut self, other: &mut Self) {
        let to = self
            .ofi
            .connect(other.process, &other.ofi.address())
            .unwrap();
        eventually(|| {
            self.poll();
            other.poll();
            self.ofi.try_send(to, Header::default(), &[]) != Sent::Busy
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

    fn expose(&mut self, len: usize) -> Option<Key> {
        let source = self.lend(SENT, len);
        // SAFETY: the buffer outlives the netmod, and is changed only once it has been reported.
        unsafe { self.ofi.direct()?.expose(PEER, source, Token(0)) }
    }

    fn fetch(&mut self, key: Key, len: usize) -> bool {
        let target = self.lend(0, len);
        // SAFETY: as above.
        (self.ofi.direct()).is_some_and(|it| unsafe { it.fetch(PEER, key, target, Token(0)) })
    }

    /// Loses the peer, and writes to the buffer as soon as it is back.
    fn lose_peer(&mut self) {
        self.cut.store(true, Ordering::Relaxed);
        eventually(|| !self.poll().transfers.is_empty());
        assert_eq!(
            (&self.heard.transfers[..], self.heard.losses),
            (&[false][..], 1)
        );
        self.buffer.fill(REUSED);
    }
}

/// Whether the library is 1.18 or later, whose `tcp` can be closed during a read.
fn is_recent() -> bool {
    // This has the netmod load it, with the variables that it sets first.
    drop(Rank::open(1, 0, &options(UDP[0])));
    // SAFETY: the names are C strings, and the function has this type in every release.
    let version: extern "C" fn() -> u32 = unsafe {
        let library = libc::dlopen(c"libfabric.so.1".as_ptr(), libc::RTLD_NOW);
        std::mem::transmute(libc::dlsym(library, c"fi_version".as_ptr()))
    };
    version() >= (1 << 16 | 18)
}

/// The setups that must make reads.
fn readers() -> impl Iterator<Item = Setup> {
    UDP.into_iter()
        .chain(is_recent().then_some(TCP).into_iter().flatten())
}

fn options((provider, strict): Setup) -> Options {
    Options {
        provider: Some(provider.into()),
        loopback: true,
        strict,
        ..Options::default()
    }
}

/// Two ranks that have met, the first of world 1.
fn pair(second_world: u64, options: &Options) -> (Rank, Rank) {
    let (mut a, mut b) = (
        Rank::open(1, 0, options),
        Rank::open(second_world, 1, options),
    );
    a.meet(&mut b);
    (a, b)
}

fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain");
        std::thread::sleep(Duration::from_micros(200));
    }
}

/// A sender, and a receiver whose read from it has begun and cannot end unless both poll.
fn amid_a_read(setup: Setup) -> (Rank, Rank) {
    let (mut sender, mut receiver) = pair(1, &options(setup));
    assert!(receiver.fetch(sender.expose(LONG).unwrap(), LONG));
    for _ in 0..2 {
        receiver.poll();
        sender.poll();
    }
    (sender, receiver)
}

/// Polls both until the second has heard of the loss too.
fn let_the_read_go_on(cut: &mut Rank, other: &mut Rank) {
    eventually(|| {
        cut.poll();
        other.poll().losses == 1
    });
}

#[test]
fn a_large_message_within_a_world_is_read_and_takes_no_frame() {
    const LEN: usize = 300_001;
    for setup in readers() {
        let (mut sender, mut receiver) = pair(1, &options(setup));
        assert!(
            receiver.fetch(sender.expose(LEN).unwrap(), LEN),
            "{setup:?}"
        );
        eventually(|| (sender.poll().transfers == [true]) & (receiver.poll().transfers == [true]));
        assert!(receiver.buffer == sender.buffer, "{setup:?}");
        assert_eq!((sender.heard.frames, receiver.heard.frames), (0, 1));
    }
}

#[test]
fn a_provider_offers_reads_only_if_they_can_be_cut_off() {
    for setup in TCP {
        let offers_reads = Rank::open(1, 0, &options(setup)).ofi.direct().is_some();
        assert_eq!(offers_reads, is_recent(), "{setup:?}");
    }
}

#[test]
fn no_read_is_made_with_a_peer_that_may_be_outlived() {
    for setup in [TCP, UDP].concat() {
        for (world, outlives_peers) in [(1, true), (2, false)] {
            let options = Options {
                outlives_peers,
                ..options(setup)
            };
            let (mut a, mut b) = pair(world, &options);
            assert_eq!(a.expose(1 << 20), None, "{setup:?}");
            assert!(!b.fetch(Key::default(), 1 << 20), "{setup:?}");
        }
    }
}

#[test]
fn a_lost_peer_that_lives_cannot_write_to_a_target_that_is_back() {
    for setup in readers() {
        let (mut sender, mut receiver) = amid_a_read(setup);
        receiver.lose_peer();
        let_the_read_go_on(&mut receiver, &mut sender);
        assert!(receiver.buffer == vec![REUSED; LONG], "{setup:?}");
    }
}

#[test]
fn a_lost_peer_that_lives_cannot_read_a_source_that_is_back() {
    for setup in readers() {
        let (mut sender, mut receiver) = amid_a_read(setup);
        sender.lose_peer();
        let_the_read_go_on(&mut sender, &mut receiver);
        assert!(!receiver.buffer.contains(&REUSED), "{setup:?}");
    }
}

#[test]
fn once_the_fabric_is_closed_every_peer_is_told_and_the_rank_can_sleep() {
    for setup in readers() {
        let (mut sender, _receiver) = pair(1, &options(setup));
        let [mut bystander, mut newcomer] = [2, 3].map(|it| Rank::open(1, it, &options(setup)));
        sender.meet(&mut bystander);
        sender.expose(1 << 20).unwrap();
        sender.lose_peer();
        eventually(|| (sender.poll().losses == 2) & (bystander.poll().losses == 1));

        let to = newcomer
            .ofi
            .connect(sender.process, &sender.ofi.address())
            .unwrap();
        eventually(|| {
            sender.poll();
            _ = newcomer.ofi.try_send(to, Header::default(), &[]);
            newcomer.poll().losses == 1
        });
        eventually(|| {
            sender.poll();
            let sleep = sender.ofi.begin_sleep();
            sender.ofi.end_sleep();
            sleep != Sleep::No && !sender.ofi.has_pending_work()
        });
    }
}
