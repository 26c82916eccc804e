//! One "process" of a case. It checks the rules that hold in every case as events arrive.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};

use crate::{Endpoint, Error, Flow, Header, ProcessId, Sent, Sink, Sleep, Token, Transport};

/// Bytes that differ with their position and with `seed`.
pub fn pattern(seed: u64, len: usize) -> Vec<u8> {
    // A prime period, so that no misplaced power of two goes unseen.
    let mut period = vec![0; 251];
    fastrand::Rng::with_seed(seed).fill(&mut period);
    let mut bytes = period.repeat(len.div_ceil(period.len()));
    bytes.truncate(len);
    bytes
}

/// The header of the frame with this place in its sender's order. It uses every bit.
fn header(sequence: u64, len: usize) -> Header {
    Header([sequence, !(len as u64), (sequence + 1).wrapping_neg()])
}

/// What a node has heard.
#[derive(Default)]
pub struct Record {
    pub endpoints: HashMap<Endpoint, ProcessId>,
    pub announced: Vec<ProcessId>,
    pub received: HashMap<ProcessId, u64>,
    pub transfers: HashMap<Token, bool>,
    /// Each lost peer, with the number of transfers that were reported before it.
    pub lost: HashMap<ProcessId, usize>,
    pub pauses: bool,
}

impl Record {
    pub fn endpoint_of(&self, peer: ProcessId) -> Option<Endpoint> {
        let mut endpoints = self.endpoints.iter();
        endpoints.find_map(|(&endpoint, &known)| (known == peer).then_some(endpoint))
    }

    fn living(&self, endpoint: Endpoint) -> ProcessId {
        let peer = *(self.endpoints.get(&endpoint)).expect("an event for an unknown endpoint");
        assert!(!self.lost.contains_key(&peer), "an event after a loss");
        peer
    }
}

impl Sink for Record {
    fn connected(&mut self, endpoint: Endpoint, peer: ProcessId) {
        let known = self.endpoint_of(peer);
        assert!(known.is_none_or(|known| known == endpoint), "two endpoints");
        let previous = self.endpoints.insert(endpoint, peer);
        assert!(previous.is_none_or(|known| known == peer), "two peers");
        self.announced.push(peer);
    }

    fn frame(&mut self, from: Endpoint, found: &Header, payload: &[u8]) -> Flow {
        let peer = self.living(from);
        let sequence = self.received.entry(peer).or_default();
        assert_eq!(*found, header(*sequence, payload.len()), "from {peer}");
        assert!(payload == pattern(*sequence, payload.len()), "bad payload");
        *sequence += 1;
        if self.pauses {
            Flow::Pause
        } else {
            Flow::Continue
        }
    }

    fn transferred(&mut self, token: Token, result: Result<(), Error>) {
        let earlier = self.transfers.insert(token, result.is_ok());
        assert_eq!(earlier, None, "{token:?} was reported twice");
    }

    fn lost(&mut self, endpoint: Endpoint, _cause: Error) {
        let peer = self.living(endpoint);
        self.lost.insert(peer, self.transfers.len());
    }
}

pub struct Node {
    pub process: ProcessId,
    pub address: Vec<u8>,
    pub record: Record,
    /// `None` once it has died or closed.
    pub transport: Option<Box<dyn Transport>>,
    /// The receiver and length of each frame still to be sent.
    pub outbox: VecDeque<(ProcessId, usize)>,
    pub sent: HashMap<ProcessId, u64>,
    /// A frozen node takes no turns, like a process that computes.
    pub frozen: bool,
    /// Whether it peeks before each poll.
    pub peeks: bool,
    /// While it sleeps, when it must wake at the latest.
    alarm: Option<Instant>,
}

impl Node {
    pub fn new(process: ProcessId, transport: Box<dyn Transport>) -> Self {
        Self {
            process,
            address: transport.address(),
            record: Record::default(),
            transport: Some(transport),
            outbox: VecDeque::new(),
            sent: HashMap::new(),
            frozen: false,
            peeks: false,
            alarm: None,
        }
    }

    /// Its transport, awake.
    pub fn awake(&mut self) -> &mut dyn Transport {
        let transport = self.transport.as_deref_mut().expect("the node has ended");
        if self.alarm.take().is_some() {
            transport.end_sleep();
        }
        transport
    }

    /// Tries to send the next frame for `peer`, by each of the two calls in turn.
    pub fn try_send(&mut self, peer: ProcessId, len: usize) -> Sent {
        let transport = self.transport.as_mut().expect("the node has ended");
        let to = self.record.endpoint_of(peer).expect("no endpoint");
        let sequence = self.sent.entry(peer).or_default();
        let (header, payload) = (header(*sequence, len), pattern(*sequence, len));
        let sent = if sequence.is_multiple_of(2) || len > transport.limits().frame {
            transport.try_send(to, &header, &payload)
        } else {
            let mut fills = 0;
            let sent = transport.try_send_with(to, header, len, &mut |room| {
                room.copy_from_slice(&payload);
                fills += 1;
            });
            assert_eq!(fills, usize::from(sent != Sent::Busy), "calls of `fill`");
            sent
        };
        assert!(sent != Sent::Held || transport.has_pending_work());
        *sequence += u64::from(sent != Sent::Busy);
        sent
    }

    /// Polls once and sends what fits. Returns whether anything moved.
    pub fn work(&mut self) -> bool {
        self.awake();
        let mut moved = self.peeks && self.peek();
        let transport = self.transport.as_mut().expect("the node has ended");
        moved |= transport.poll(&mut self.record);
        while let Some(&(peer, len)) = self.outbox.front()
            && (self.record.lost.contains_key(&peer) || self.try_send(peer, len) != Sent::Busy)
        {
            self.outbox.pop_front();
            moved = true;
        }
        moved
    }

    /// Refuses the next frame from each peer, and then takes two. Returns whether it got any.
    fn peek(&mut self) -> bool {
        let transport = self.transport.as_mut().expect("the node has ended");
        let (mut moved, room) = (false, crate::Warmer::new(std::ptr::null(), 3000));
        for from in Vec::from_iter(self.record.endpoints.keys().copied()) {
            assert!(!transport.peek(from, 1, &room, &mut |_, _| false));
            for looks in [1, 5] {
                let mut offers = 0;
                let peeked = transport.peek(from, looks, &room, &mut |&header, payload| {
                    self.record.frame(from, &header, payload);
                    offers += 1;
                    true
                });
                assert_eq!(offers, usize::from(peeked));
                moved |= offers > 0;
            }
        }
        moved
    }

    pub fn fall_asleep(&mut self) {
        let longest = match self.awake().begin_sleep() {
            Sleep::No => Duration::ZERO,
            Sleep::AtMost(longest) => longest,
            Sleep::UntilWoken => Duration::from_secs(3600),
        };
        self.alarm = Some(Instant::now() + longest);
    }

    pub fn is_asleep(&self) -> bool {
        let handle = self.transport.as_ref().and_then(|it| it.wake_handle());
        let (Some(alarm), Some(handle)) = (self.alarm, handle) else {
            return false;
        };
        let mut handles = [PollFd::new(&handle, PollFlags::IN)];
        let ready = rustix::event::poll(&mut handles, Some(&Timespec::default()));
        ready == Ok(0) && Instant::now() < alarm
    }
}
