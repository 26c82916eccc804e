//! The target's side of the route by messages: one task that serves requests in order of arrival.
//!
//! It trusts no request: each place is checked against the window again.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::Poll;

use methane_datatype::{Buffer, BufferMut, Datatype, Op};
use methane_device::{Completion, Fault, Fold, Runs, SendOptions, Service, Task};
use rustc_hash::FxHashSet;

use super::update::Update;
use super::waiters::Waiters;
use super::wire::{
    HEADER, Header, IN_ORDER, INLINE, INLINE_BETWEEN_NODES, INLINE_DATATYPE, Kind, REFUSED,
};
use super::{Core, Lock};
use crate::Plane;

/// Room for operands or results up to this size is kept for the next request.
const KEPT: usize = 4 << 20;

/// A server that runs until this is dropped.
pub(super) struct Running {
    core: Arc<Core>,
    task: Task<()>,
    _service: Service,
}

impl Running {
    pub fn start(core: &Arc<Core>) -> Self {
        let device = core.comm.process().device();
        let server = Server {
            core: core.clone(),
            waiters: Waiters::default(),
            refused: FxHashSet::default(),
            last_datatype: None,
            operands: Vec::new(),
            results: Vec::new(),
        };
        Self {
            core: core.clone(),
            task: device.spawn(Runs::Anywhere, Box::pin(server.run())),
            _service: Service::new(device),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let (comm, (tag, stop)) = (&self.core.comm, Header::bare(Kind::Stop).encode());
        let requests = comm.channel(Plane::Requests);
        let stop = Buffer::from_bytes(&stop);
        requests
            .send(comm.rank(), tag, stop, SendOptions::default())
            .wait();
        comm.device().block_on(self.task.clone());
        // A vigil would keep the core alive.
        while !comm.device().end_vigils() {
            comm.device().progress();
        }
    }
}

struct Server {
    core: Arc<Core>,
    waiters: Waiters,
    /// The ranks, other than mates, that have not been told of a refusal.
    refused: FxHashSet<usize>,
    /// An encoding and its datatype, since programs tend to use one many times.
    last_datatype: Option<(Vec<u8>, Datatype)>,
    operands: Vec<u8>,
    results: Vec<u8>,
}

/// A request, and the encoded datatype and the data that came in it.
#[derive(Clone, Copy)]
struct Job<'a> {
    core: &'a Core,
    origin: usize,
    header: Header,
    encoding: &'a [u8],
    inline: &'a [u8],
}

impl Server {
    async fn run(mut self) {
        let core = self.core.clone();
        let inline = if core.has_strangers() {
            INLINE_BETWEEN_NODES
        } else {
            INLINE
        };
        let mut inbox = vec![0; HEADER + INLINE_DATATYPE + inline];
        loop {
            let arrival = self.next_request(&mut inbox).await;
            if arrival.fault.as_deref() == Some(&Fault::TooManyRequests) {
                give_way().await;
            }
            let origin = arrival.source as usize;
            let is_sound = arrival.fault.is_none() && origin < core.peers.len();
            let request = is_sound.then(|| Header::decode(arrival.tag, &inbox[..arrival.len]));
            let Some((header, encoding, inline)) = request.flatten() else {
                continue;
            };
            if header.kind == Kind::Stop && origin == core.comm.rank() {
                return;
            }
            self.serve(Job {
                core: &core,
                origin,
                header,
                encoding,
                inline,
            })
            .await;
        }
    }

    async fn next_request(&mut self, inbox: &mut [u8]) -> Completion {
        let requests = self.core.comm.channel(Plane::Requests);
        let mut request = requests.receive(None, None, BufferMut::from_bytes(inbox), 0);
        poll_fn(|context| {
            self.waiters.review(&self.core, context.waker());
            Pin::new(&mut request).poll(context)
        })
        .await
    }

    async fn serve(&mut self, job: Job<'_>) {
        let (core, origin, kind) = (job.core, job.origin, job.header.kind);
        let control = core.own.control;
        if let Some(mate) = core.peers[origin].mate {
            if kind == Kind::Nudge {
                self.core.watch_hatch(mate.seat);
                core.show_presence();
            }
            while core.empty_hatch(mate.seat).is_pending() {
                give_way().await;
            }
        }
        let (mut is_refused, is_answered) = (false, job.header.is_answered());
        match kind {
            Kind::LockShared => self.waiters.add(core, origin, Lock::Shared),
            Kind::LockExclusive => self.waiters.add(core, origin, Lock::Exclusive),
            Kind::UnlockShared => control.unlock(origin, Lock::Shared),
            Kind::UnlockExclusive => control.unlock(origin, Lock::Exclusive),
            Kind::Flush | Kind::Nudge | Kind::Stop => {}
            _ => match self.access(job).await {
                Some(()) if job.header.wants_receipt => {}
                Some(()) => return job.count(false),
                None => is_refused = true,
            },
        }
        if is_refused && (is_answered || core.peers[origin].mate.is_none()) {
            self.refused.insert(origin);
        }
        if is_answered {
            self.reply(job, Buffer::empty()).await;
        }
        job.count(is_refused && !is_answered);
    }

    /// Does an access and sends its reply, or does neither. Either way it takes every payload.
    async fn access(&mut self, job: Job<'_>) -> Option<()> {
        let (core, header) = (job.core, job.header);
        if matches!(header.kind, Kind::List | Kind::WriteList) {
            return self.access_each(job).await;
        }
        let derived;
        let datatype = match header.datatype {
            Ok(predefined) => Some(Datatype::of(predefined)),
            Err(len) => {
                derived = self.receive_datatype(job, len).await;
                derived.as_ref()
            }
        };
        let place = datatype.map(|datatype| header.place(core.comm.rank(), datatype));
        let Some(memory) = place.and_then(|place| core.checked_memory(place)) else {
            job.skip_data().await;
            return None;
        };
        match header.kind {
            Kind::Put if header.is_apart => drop(job.receive(memory).await?),
            // SAFETY: whoever puts has promised that no other access meets this one.
            Kind::Put => unsafe { memory.copy_from(Buffer::from_bytes(job.inline)) },
            Kind::Get => self.reply(job, memory.as_buffer()).await,
            _ => return self.update(job, memory).await,
        }
        Some(())
    }

    async fn access_each(&mut self, job: Job<'_>) -> Option<()> {
        job.skip_data().await;
        let mut results = std::mem::take(&mut self.results);
        let room = room_in(&mut results, job.header.count.min(INLINE))?;
        let attempt = || job.core.run_list(job.inline, room).transpose();
        let fetched = job.persist(attempt).await??;
        if job.header.kind.is_answered() {
            self.reply(job, Buffer::from_bytes(&results[..fetched]))
                .await;
        }
        self.results = results;
        Some(())
    }

    async fn receive_datatype(&mut self, job: Job<'_>, len: usize) -> Option<Datatype> {
        let encoding = match len <= INLINE_DATATYPE {
            true => job.encoding,
            false => job.receive_bytes(&mut self.operands, len).await?,
        };
        if self
            .last_datatype
            .as_ref()
            .is_none_or(|(last, _)| last != encoding)
        {
            self.last_datatype = Some((encoding.to_vec(), Datatype::decode(encoding).ok()?));
        }
        self.last_datatype
            .as_ref()
            .map(|(_, datatype)| datatype.clone())
    }

    async fn update(&mut self, job: Job<'_>, memory: BufferMut<'_>) -> Option<()> {
        if let Some(fold) = job.fold_into(memory) {
            return job.receive_folding(fold).await;
        }
        let (mut operands, mut results) = (
            std::mem::take(&mut self.operands),
            std::mem::take(&mut self.results),
        );
        let data = match job.header.is_apart {
            true => job.receive_bytes(&mut operands, memory.len()).await?,
            false => job.inline,
        };
        let fetches = job.header.kind.is_answered();
        let room = room_in(&mut results, if fetches { memory.len() } else { 0 })?;
        let update = Update {
            change: job.header.change(data, memory)?,
            result: fetches.then_some(BufferMut::from_bytes(room)),
        };
        let rank = job.core.comm.rank();
        job.persist(|| job.core.try_update(rank, memory, &update))
            .await?;
        if let Some(result) = update.result {
            self.reply(job, result.as_buffer()).await;
        }
        let keep = |room: Vec<u8>| if room.len() <= KEPT { room } else { Vec::new() };
        (self.operands, self.results) = (keep(operands), keep(results));
        Some(())
    }

    /// An origin that has died needs no reply, so a failure is ignored.
    async fn reply(&mut self, job: Job<'_>, data: Buffer<'_>) {
        let is_refused = !self.refused.is_empty() && self.refused.remove(&job.origin);
        let options = SendOptions {
            mark: if is_refused { REFUSED } else { 0 },
            ..SendOptions::default()
        };
        let replies = job.core.comm.channel(Plane::Replies);
        replies.send(job.origin, IN_ORDER, data, options).await;
    }
}

impl Job<'_> {
    /// Counts it as served, where this process and a mate can see that.
    fn count(self, is_refused: bool) {
        let served = &self.core.served[self.origin];
        served.store(served.load(Ordering::Relaxed) + 1, Ordering::Release);
        if let Some(mate) = self.core.peers[self.origin].mate {
            self.core.own.control.count_served(mate.seat, is_refused);
        }
    }

    /// Repeats `attempt` until it works, or the rank that is in its way has died.
    async fn persist<T>(self, mut attempt: impl FnMut() -> Result<T, usize>) -> Option<T> {
        loop {
            if let Poll::Ready(outcome) = self.core.try_past(&mut attempt) {
                return outcome.ok();
            }
            give_way().await;
        }
    }

    /// The way to combine a long accumulate as it arrives, which saves a pass over it. Other updates
    /// wait meanwhile, so it is not for data that has a network to cross.
    fn fold_into(self, memory: BufferMut<'_>) -> Option<Fold<'_>> {
        let (header, is_mate) = (self.header, self.core.peers[self.origin].mate.is_some());
        let op = Op::of(header.op);
        let is_fit = header.is_apart && header.kind == Kind::Accumulate && is_mate;
        (is_fit && op.check(memory.datatype()).is_ok())
            .then(|| Fold::new(op, memory.as_buffer(), memory, true))?
    }

    async fn receive_folding(self, fold: Fold<'_>) -> Option<()> {
        let (core, payloads) = (self.core, self.core.comm.channel(Plane::Payloads));
        let Some(_claim) = self.persist(|| core.try_claim(core.comm.rank())).await else {
            self.skip_data().await;
            return None;
        };
        let (process, pattern) = payloads.pattern(Some(self.origin), Some(IN_ORDER));
        let arrival = core.device().receive_folding(process, pattern, fold).await;
        arrival.fault.is_none().then_some(())
    }

    /// Receives the next payload, and gives its length.
    async fn receive(self, room: BufferMut<'_>) -> Option<usize> {
        let payloads = self.core.comm.channel(Plane::Payloads);
        let arrival = payloads
            .receive(Some(self.origin), Some(IN_ORDER), room, 0)
            .await;
        arrival.fault.is_none().then_some(arrival.len)
    }

    /// Receives the next payload, of at most `len` bytes. With no room for it, it is thrown away.
    async fn receive_bytes(self, store: &mut Vec<u8>, len: usize) -> Option<&[u8]> {
        let room = room_in(store, len).unwrap_or_default();
        let len = self.receive(BufferMut::from_bytes(room)).await?;
        Some(&room[..len])
    }

    async fn skip_data(self) {
        if self.header.is_apart {
            self.receive(BufferMut::empty()).await;
        }
    }
}

/// The first `len` bytes of `store`, which grows if need be.
fn room_in(store: &mut Vec<u8>, len: usize) -> Option<&mut [u8]> {
    if store.len() < len {
        store.try_reserve_exact(len - store.len()).ok()?;
        store.resize(len, 0);
    }
    Some(&mut store[..len])
}

/// Lets the device and other processes move before the task goes on.
async fn give_way() {
    let mut has_paused = false;
    poll_fn(|context| {
        if std::mem::replace(&mut has_paused, true) {
            return Poll::Ready(());
        }
        std::thread::yield_now();
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
