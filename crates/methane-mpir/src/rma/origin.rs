//! The origin's side of the route by messages: sending requests, and knowing when they are complete.
//!
//! Each target has one queue of what is still awaited, retired from the front. A flush waits until
//! all that was in the queue has been retired, by whichever thread.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::atomic::{Ordering, fence};
use std::task::{Poll, Waker};

use methane_datatype::{Buffer, BufferMut, Predefined, PredefinedOp};
use methane_device::{BiasedLock, Device, RequestId, Runs, SendOptions, Task, Transfer};

use super::Core;
use super::access::{Action, Place};
use super::update::{Change, Update};
use super::wire::{self, Header, IN_ORDER, INLINE, Kind};
use crate::{Error, Outcome, Plane, Request, Result};

/// An origin with this much awaited from one target waits for half of it, which bounds its memory.
const BACKLOG: usize = 512;

/// How far an access has to have got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    /// Its buffers can be used.
    Local,
    /// It has also taken effect.
    Remote,
}

pub(super) struct Origin(BiasedLock<State>);

struct State {
    routes: Box<[Route]>,
    /// The ranks whose routes may have anything to complete or report.
    active: Vec<usize>,
    /// Room in which to put a request together.
    draft: Vec<u8>,
}

#[derive(Default)]
struct Route {
    awaited: VecDeque<Awaited>,
    retired: u64,
    /// How many requests have been sent.
    sent: u64,
    /// Whether nothing that is awaited would show that the last write has taken effect.
    is_unconfirmed: bool,
    is_active: bool,
    /// The first failure since the last was reported.
    error: Option<Error>,
}

enum Awaited {
    /// A transfer, with the bytes that it sends if they are not the program's.
    Transfer { id: RequestId, _bytes: Vec<u8> },
    /// The transfers of an access that has a request.
    Task(Task<Outcome>),
    /// A mate's tally reaching this number.
    Served(u64),
}

impl Origin {
    pub fn new(ranks: usize) -> Self {
        Self(BiasedLock::new(State {
            routes: (0..ranks).map(|_| Route::default()).collect(),
            active: Vec::new(),
            draft: Vec::new(),
        }))
    }

    /// Sends a request that touches no memory.
    pub fn order(&self, core: &Core, rank: usize, kind: Kind) {
        self.0.lock().order(core, rank, kind);
        core.device().leave();
    }

    /// Sends the request for an access. If it is `tracked` and not yet complete here, it gets a
    /// request of the program's too. Failures are reported on completion.
    ///
    /// # Safety
    /// The action's buffers stay valid until it is complete.
    pub unsafe fn send(
        &self,
        core: &Core,
        action: Action,
        place: Place,
        tracked: bool,
    ) -> Option<Request> {
        let mut state = self.0.lock();
        let before = state.routes[place.rank].awaited.len();
        // SAFETY: the caller's promise.
        unsafe { state.send(core, action, place) };
        let route = &mut state.routes[place.rank];
        let is_awaited = route.awaited.len() > before;
        let request = (tracked && is_awaited).then(|| route.bundle(core, place.rank, before));
        if route.awaited.len() >= BACKLOG {
            let goal = route.end() - BACKLOG as u64 / 2;
            drop(state);
            self.wait_for(core, place.rank, goal);
        }
        request
    }

    /// How many requests have been sent to a rank.
    pub fn sent(&self, rank: usize) -> u64 {
        self.0.lock().routes.get(rank).map_or(0, |route| route.sent)
    }

    /// Completes the accesses to a rank that is not mapped.
    pub fn complete(&self, core: &Core, rank: usize, extent: Extent) -> Result<()> {
        let goal = self.0.lock().begin_flush(core, rank, extent);
        self.wait_for(core, rank, goal);
        self.0.lock().routes[rank].error.take().map_or(Ok(()), Err)
    }

    /// Completes the accesses to every rank, even after a failure.
    pub fn complete_all(&self, core: &Core, extent: Extent) -> Result<()> {
        fence(Ordering::SeqCst);
        let mut state = self.0.lock();
        if state.active.is_empty() {
            return Ok(());
        }
        let active = smallvec::SmallVec::<[_; 8]>::from_slice(&state.active);
        let begin = |rank| (rank, state.begin_flush(core, rank, extent));
        let goals: smallvec::SmallVec<[_; 8]> = active.into_iter().map(begin).collect();
        drop(state);
        for (rank, goal) in goals {
            self.wait_for(core, rank, goal);
        }

        let State { routes, active, .. } = &mut *self.0.lock();
        let mut result = Ok(());
        active.retain(|&rank| {
            let route = &mut routes[rank];
            if let (Some(error), Ok(())) = (route.error.take(), &result) {
                result = Err(error);
            }
            route.is_active = route.is_unconfirmed || !route.awaited.is_empty();
            route.is_active
        });
        result
    }

    /// Blocks until a route has retired `goal` entries.
    fn wait_for(&self, core: &Core, rank: usize, goal: u64) {
        let check = || {
            let route = &mut self.0.lock().routes[rank];
            route.retire(core, rank);
            if route.retired >= goal {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        };
        if check().is_pending() {
            match core.peers[rank].mate {
                Some(_) => core.device().watch_until(check),
                None => core.device().wait_until(check),
            }
        }
    }
}

impl State {
    fn order(&mut self, core: &Core, rank: usize, kind: Kind) {
        // SAFETY: no buffer holds any bytes.
        unsafe { self.request(core, rank, Header::bare(kind), &[], BufferMut::empty()) }
    }

    /// # Safety
    /// The action's buffers stay valid until it is complete.
    unsafe fn send(&mut self, core: &Core, action: Action, place: Place) {
        let (none, no_room, no_op) = (Buffer::empty(), BufferMut::empty(), PredefinedOp::NoOp);
        let (kind, op, data, room) = match action {
            Action::Put(data) => (Kind::Put, no_op, [data, none], no_room),
            Action::Get(room) => (Kind::Get, no_op, [none, none], room),
            Action::Update(Update { change, result }) => match (change, result) {
                (Change::Combine(op, data), None) => (Kind::Accumulate, op, [data, none], no_room),
                (Change::Combine(op, data), Some(room)) => {
                    (Kind::GetAccumulate, op, [data, none], room)
                }
                (Change::Swap { value, compare }, room) => {
                    (Kind::Swap, no_op, [value, compare], room.unwrap_or(no_room))
                }
            },
        };
        let (mut header, encoding) = describe(kind, place);
        (header.op, header.is_apart) = (op, data[0].len() > INLINE);
        let inline = if header.is_apart { &[] } else { &data[..] };
        // SAFETY: the caller's promise.
        unsafe { self.request(core, place.rank, header, inline, room) };

        let (route, payloads) = (
            &mut self.routes[place.rank],
            core.comm.channel(Plane::Payloads),
        );
        let (rank, options) = (place.rank, SendOptions::default());
        if let Some(encoding) = encoding {
            let transfer = payloads.send(rank, IN_ORDER, Buffer::from_bytes(&encoding), options);
            // SAFETY: the route keeps the encoding for as long as the transfer.
            if let Some(id) = unsafe { route.start(transfer) } {
                route.keep(id, encoding);
            }
        }
        if header.is_apart {
            let transfer = payloads.send(rank, IN_ORDER, data[0], options);
            // SAFETY: the caller's promise.
            if let Some(id) = unsafe { route.start(transfer) } {
                route.keep(id, Vec::new());
            }
        }
    }

    /// Sends a request with `data` in it, having posted the receive for any reply.
    ///
    /// # Safety
    /// `room` stays valid until the reply has been retired.
    unsafe fn request(
        &mut self,
        core: &Core,
        rank: usize,
        header: Header,
        data: &[Buffer],
        room: BufferMut,
    ) {
        let (tag, start) = header.encode();
        self.draft.clear();
        self.draft.extend_from_slice(&start);
        for part in data {
            let at = self.draft.len();
            self.draft.resize(at + part.len(), 0);
            part.pack(0, &mut self.draft[at..]);
        }

        let route = &mut self.routes[rank];
        if !std::mem::replace(&mut route.is_active, true) {
            self.active.push(rank);
        }
        route.sent += 1;
        route.is_unconfirmed |= matches!(header.kind, Kind::Put | Kind::Accumulate);
        if header.kind.is_answered() {
            // A mate's refusals show in its tally, and not in its replies.
            route.is_unconfirmed &= core.peers[rank].mate.is_some();
            let replies = core.comm.channel(Plane::Replies);
            let reply = replies.receive(Some(rank), Some(IN_ORDER), room, 0);
            // SAFETY: the caller's promise.
            if let Some(id) = unsafe { route.start(reply) } {
                route.keep(id, Vec::new());
            }
        }
        let (requests, draft) = (core.comm.channel(Plane::Requests), &mut self.draft);
        let request = requests.send(rank, tag, Buffer::from_bytes(draft), SendOptions::default());
        // SAFETY: the route keeps the draft for as long as the transfer.
        if let Some(id) = unsafe { route.start(request) } {
            route.keep(id, std::mem::take(draft));
        }
    }

    /// Asks for what is needed to know that the accesses so far are complete, and gives the goal.
    fn begin_flush(&mut self, core: &Core, rank: usize, extent: Extent) -> u64 {
        let route = &mut self.routes[rank];
        if extent == Extent::Remote && std::mem::take(&mut route.is_unconfirmed) {
            match core.peers[rank].mate {
                Some(_) => route.awaited.push_back(Awaited::Served(route.sent)),
                None => self.order(core, rank, Kind::Flush),
            }
        }
        self.routes[rank].end()
    }
}

/// The header for a place, and the encoding of its datatype if no predefined one would do.
fn describe(kind: Kind, place: Place) -> (Header, Option<Vec<u8>>) {
    let Place {
        offset,
        count,
        datatype,
        ..
    } = place;
    let header = |offset, count, datatype| Header {
        offset,
        count,
        datatype,
        ..Header::bare(kind)
    };
    if let Some(predefined) = datatype.predefined() {
        return (header(offset, count, Ok(predefined)), None);
    }
    let element = match kind {
        Kind::Put | Kind::Get => Some(Predefined::Byte),
        _ => datatype.basic(),
    };
    let is_dense = |&element: &Predefined| methane_datatype::Datatype::of(element).is_contiguous(2);
    if let Some(element) = element
        .filter(is_dense)
        .filter(|_| datatype.is_contiguous(count))
    {
        let first = offset.wrapping_add(datatype.true_lower_bound());
        return (
            header(first, count * datatype.size() / element.size(), Ok(element)),
            None,
        );
    }
    let encoding = datatype.encode();
    (header(offset, count, Err(encoding.len())), Some(encoding))
}

impl Route {
    /// How many entries will have been retired once those that are awaited now have been.
    fn end(&self) -> u64 {
        self.retired + self.awaited.len() as u64
    }

    /// The id of a transfer that is not over.
    ///
    /// # Safety
    /// Its buffer stays valid until it is.
    unsafe fn start(&mut self, transfer: Transfer) -> Option<RequestId> {
        // SAFETY: the caller's promise.
        unsafe { transfer.into_request() }.unwrap_or_else(|fault| {
            self.error.get_or_insert(fault.into());
            None
        })
    }

    fn keep(&mut self, id: RequestId, _bytes: Vec<u8>) {
        self.awaited.push_back(Awaited::Transfer { id, _bytes });
    }

    /// Turns the entries from `first` on into one, which the program can wait for too.
    fn bundle(&mut self, core: &Core, rank: usize, first: usize) -> Request {
        let (parts, comm) = (self.awaited.split_off(first), core.comm.clone());
        let task = async move {
            let mut result = Ok(());
            for part in parts {
                let poll = |waker: &Waker| part.poll(comm.device(), rank, Some(waker));
                result = result.and(poll_fn(|context| poll(context.waker())).await);
            }
            Outcome::from(result)
        };
        let task = core.device().spawn(Runs::Anywhere, Box::pin(task));
        self.awaited.push_back(Awaited::Task(task.clone()));
        Request::Task(task)
    }

    fn retire(&mut self, core: &Core, rank: usize) {
        while let Some(front) = self.awaited.front() {
            let polled = match *front {
                Awaited::Served(count) => poll_tally(core, rank, count),
                _ => front.poll(core.device(), rank, None),
            };
            match polled {
                Poll::Pending => return,
                Poll::Ready(Ok(())) => {}
                Poll::Ready(Err(error)) => drop(self.error.get_or_insert(error)),
            }
            self.awaited.pop_front();
            self.retired += 1;
        }
    }
}

impl Awaited {
    fn poll(&self, device: &Device, rank: usize, waker: Option<&Waker>) -> Poll<Result<()>> {
        match self {
            Self::Transfer { id, .. } => {
                let completion = std::task::ready!(device.poll(*id, waker));
                Poll::Ready(wire::judge(completion.unwrap_or_default(), rank))
            }
            Self::Task(task) => task
                .output()
                .map_or(Poll::Pending, |it| Poll::Ready(it.result)),
            Self::Served(_) => unreachable!("only a flush awaits a tally, and polls it itself"),
        }
    }
}

fn poll_tally(core: &Core, rank: usize, count: u64) -> Poll<Result<()>> {
    let (control, seat) = (core.control_of(rank), core.own.seat);
    // Asked first, so that a rank that served the requests before it died is not blamed.
    let alive = core.check_alive(rank);
    match control.served(seat) >= count {
        true if control.take_refusal(seat) => Poll::Ready(Err(wire::refusal(rank))),
        true => Poll::Ready(Ok(())),
        false if alive.is_ok() => Poll::Pending,
        false => Poll::Ready(alive),
    }
}
