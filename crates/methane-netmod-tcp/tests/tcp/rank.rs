//! A netmod with a record of what it has heard, on this host or on a made-up one.

use std::fs::File;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use methane_netmod_tcp::{Options, Tcp};
use methane_transport::*;

#[derive(Default)]
pub struct Heard {
    pub frames: usize,
    pub losses: Vec<String>,
}

impl Sink for Heard {
    fn connected(&mut self, _: Endpoint, _: ProcessId) {}

    fn frame(&mut self, _: Endpoint, _: &Header, _: &[u8]) -> Flow {
        self.frames += 1;
        Flow::Continue
    }

    fn transferred(&mut self, _: Token, _: Result<(), Error>) {}

    fn lost(&mut self, _: Endpoint, cause: Error) {
        self.losses.push(cause.to_string());
    }
}

/// This thread's network namespace.
pub fn current_namespace() -> File {
    File::open("/proc/thread-self/ns/net").unwrap()
}

pub fn enter(namespace: &File) {
    rustix::thread::move_into_link_name_space(namespace.as_fd(), None).unwrap();
}

pub struct Rank {
    pub tcp: Tcp,
    pub heard: Heard,
    /// Where its sockets must be made, if not here.
    pub namespace: Option<File>,
    process: ProcessId,
}

impl Rank {
    pub fn open(index: u32, options: &Options) -> Self {
        let world = WorldId(1);
        let process = ProcessId { world, index };
        Self {
            tcp: Tcp::open(process, options).unwrap(),
            heard: Heard::default(),
            namespace: None,
            process,
        }
    }

    pub fn send(&mut self, to: &Self, payload: &[u8]) -> Sent {
        self.namespace.iter().for_each(enter);
        let endpoint = self.tcp.connect(to.process, &to.tcp.address()).unwrap();
        self.tcp.try_send(endpoint, &Header::default(), payload)
    }

    pub fn poll(&mut self) -> bool {
        self.namespace.iter().for_each(enter);
        self.tcp.poll(&mut self.heard)
    }

    /// Sends one frame and sees it arrive.
    pub fn deliver(&mut self, to: &mut Self) {
        let expected = to.heard.frames + 1;
        assert_ne!(self.send(to, b"hello"), Sent::Busy);
        eventually(|| {
            self.poll();
            to.poll();
            assert_eq!(self.heard.losses, [""; 0]);
            to.heard.frames == expected
        });
    }

    /// Polls until a peer is lost, and returns the cause.
    pub fn await_loss(&mut self) -> String {
        eventually(|| !self.poll() && !self.heard.losses.is_empty());
        self.heard.losses.remove(0)
    }
}

pub fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain");
        std::thread::sleep(Duration::from_millis(1));
    }
}
