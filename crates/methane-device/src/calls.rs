//! The calls that start a transfer, probe for a message, or act on a request.

use std::hint::cold_path;
use std::task::Poll;

use methane_datatype::{Buffer, BufferMut};
use methane_transport::ProcessId;

use crate::engine::{Engine, Message, Need, Started, Whole};
use crate::{
    Completion, Context, Device, Envelope, Fault, Fold, Manner, Member, Pattern, Probed, RequestId,
    SendOptions, Transfer, UnfinishedSend,
};

impl Device {
    /// As [`with_sends`](Self::with_sends), for work that starts a transfer.
    #[inline(always)]
    fn start(&self, work: impl FnOnce(&mut Engine) -> Started) -> Transfer<'_> {
        let (started, need) = self.with(
            #[inline(always)]
            |engine| {
                let (started, need) = (work(engine), engine.need());
                self.helper.ask_if_holding(engine);
                (started, need)
            },
        );
        Transfer::new(self, started, need > Need::Never)
    }

    /// Starts a send. Sends to one process match in the order in which they were started.
    #[inline(always)]
    pub fn send<'a>(
        &'a self,
        to: Member<'_>,
        envelope: Envelope,
        buffer: Buffer<'a>,
        options: SendOptions,
    ) -> Transfer<'a> {
        let whole = Whole::new(envelope, options.mark);
        if !options.synchronous && self.send_whole(to, envelope.context, &whole, buffer) {
            return Transfer::done(self);
        }
        cold_path();
        self.send_in_turn(to, &whole, buffer.anew(), options)
    }

    /// Does the whole of such a send, if there is nothing to it but to copy it out. Otherwise it
    /// does nothing, and gives `false`.
    pub fn send_at_once(&self, to: Member<'_>, envelope: Envelope, buffer: Buffer<'_>) -> bool {
        self.send_whole(to, envelope.context, &Whole::new(envelope, 0), buffer)
    }

    #[inline(always)]
    fn send_whole(
        &self,
        to: Member<'_>,
        context: Context,
        whole: &Whole,
        buffer: Buffer<'_>,
    ) -> bool {
        let sent = self.at_once(
            #[inline(always)]
            |engine| {
                if engine.may_be_revoked(context) {
                    return None;
                }
                let peer = engine.recent_route(to)?;
                engine.send_whole::<false>(peer, whole, buffer)?;
                self.helper.ask_if_holding(engine);
                Some(())
            },
        );
        sent.is_some()
    }

    #[inline(never)]
    fn send_in_turn<'a>(
        &'a self,
        to: Member<'_>,
        whole: &Whole,
        buffer: Buffer<'a>,
        options: SendOptions,
    ) -> Transfer<'a> {
        self.start(|engine| engine.send(to, whole, buffer, options))
    }

    /// Starts a receive. If the pattern names a source, `from` is that process, and its loss ends
    /// the receive. The cookie is given back in the completion.
    #[inline(always)]
    pub fn receive<'a>(
        &'a self,
        from: Option<ProcessId>,
        pattern: Pattern,
        buffer: BufferMut<'a>,
        cookie: u32,
    ) -> Transfer<'a> {
        self.start(
            #[inline(always)]
            |engine| engine.receive(from, pattern, buffer, cookie),
        )
    }

    /// Gives the request of such a receive, if there is nothing to do but to post it.
    ///
    /// # Safety
    /// As for [`Transfer::into_request`].
    #[inline(always)]
    pub unsafe fn post_at_once(
        &self,
        from: Option<ProcessId>,
        pattern: Pattern,
        buffer: BufferMut<'_>,
        cookie: u32,
    ) -> Option<RequestId> {
        self.at_once(
            #[inline(always)]
            |engine| engine.post_at_once(from, pattern, buffer, cookie),
        )
    }

    /// As [`receive`](Self::receive), and blocks until it is over.
    #[inline(always)]
    pub fn receive_now(
        &self,
        from: Option<Member<'_>>,
        pattern: Pattern,
        buffer: BufferMut<'_>,
        cookie: u32,
    ) -> Completion {
        let mut completion = Completion::default();
        if self.take_into(from, &pattern, &buffer, &mut completion) {
            completion.cookie = cookie;
            return completion.take();
        }
        self.receive_posted(from, &pattern, &buffer, cookie, &mut completion);
        completion.take()
    }

    #[inline(never)]
    fn receive_posted(
        &self,
        from: Option<Member<'_>>,
        pattern: &Pattern,
        buffer: &BufferMut<'_>,
        cookie: u32,
        completion: &mut Completion,
    ) {
        *completion = self
            .receive(from.map(Member::id), *pattern, *buffer, cookie)
            .wait();
    }

    #[inline(always)]
    fn take_into(
        &self,
        from: Option<Member<'_>>,
        pattern: &Pattern,
        buffer: &BufferMut<'_>,
        completion: &mut Completion,
    ) -> bool {
        let taken = self.take(
            from,
            pattern,
            buffer,
            Manner::Block,
            #[inline(always)]
            |message: Probed, data: &[u8]| {
                // SAFETY: the buffer is lent to the receive, and so to nothing else.
                let fits = unsafe { buffer.unpack_whole(data) };
                (completion.source, completion.tag) =
                    (message.envelope.source, message.envelope.tag);
                (completion.len, completion.mark) = (message.len, message.mark);
                fits
            },
        );
        taken == Poll::Ready(true)
    }

    /// Starts a receive that combines the message with an operand, in place of storing it.
    pub fn receive_folding<'a>(
        &'a self,
        from: Option<ProcessId>,
        pattern: Pattern,
        fold: Fold<'a>,
    ) -> Transfer<'a> {
        self.start(|engine| engine.receive_folding(from, pattern, fold))
    }

    /// Looks at the message that a receive would match now, without making progress.
    #[inline(always)]
    pub fn probe(&self, from: Option<ProcessId>, pattern: Pattern) -> Poll<Result<Probed, Fault>> {
        ready(self.with(
            #[inline(always)]
            |engine| engine.probe(from, pattern),
        ))
    }

    /// As [`probe`](Self::probe), but takes the message out of reach of other receives.
    #[inline(always)]
    pub fn claim(
        &self,
        from: Option<ProcessId>,
        pattern: Pattern,
    ) -> Poll<Result<(Message, Probed), Fault>> {
        ready(self.with(
            #[inline(always)]
            |engine| engine.claim(from, pattern),
        ))
    }

    /// As [`probe`](Self::probe), but drops the message. Unlike a receive, it needs no request.
    pub fn skip(&self, from: Option<ProcessId>, pattern: Pattern) -> Poll<Result<(), Fault>> {
        ready(self.with_sends(|engine| engine.skip(from, pattern)))
    }

    /// Starts to receive a message that this device's [`claim`](Self::claim) gave.
    pub fn receive_claimed<'a>(
        &'a self,
        message: Message,
        buffer: BufferMut<'a>,
        cookie: u32,
    ) -> Transfer<'a> {
        self.start(|engine| engine.receive_claimed(message, buffer, cookie))
    }

    /// Whether a request is over, without making progress. `None` if there is no such request.
    #[inline(always)]
    pub fn is_complete(&self, id: RequestId) -> Option<bool> {
        self.locked.lock().engine.is_complete(id)
    }

    /// How many of `ids` in a row name requests that are not over. It takes the lock only once.
    #[inline(always)]
    pub fn count_pending(&self, ids: impl Iterator<Item = RequestId>) -> usize {
        self.locked.lock().engine.count_pending(ids)
    }

    /// What a request has to report so far, and whether it is over. It stays alive.
    pub fn inspect(&self, id: RequestId) -> Option<(Completion, bool)> {
        let engine = &mut self.locked.lock().engine;
        let over = engine.is_complete(id)?;
        Some((engine.completion(id), over))
    }

    /// Has `waker` woken when a request is over. Check for that again afterwards.
    pub fn wake_when_complete(&self, id: RequestId, waker: &std::task::Waker) {
        let replaced = self.with(|engine| {
            let pending = engine.is_complete(id) == Some(false);
            pending.then(|| engine.waker(id).replace(waker.clone()))
        });
        // To drop a waker may be to drop a task, which may call the device.
        drop(replaced);
    }

    /// Cancels a request if it is not too late. Either way it still has to be waited for.
    pub fn cancel(&self, id: RequestId) {
        self.with_sends(|engine| engine.cancel(id));
    }

    /// As [`cancel`](Self::cancel), for the request that `current` names while none can be freed.
    pub fn cancel_current(&self, current: impl FnOnce() -> Option<RequestId>) {
        self.with_sends(|engine| current().map(|id| engine.cancel(id)));
    }

    /// Lets a request run to its end unobserved.
    pub fn detach(&self, id: RequestId) {
        self.with(|engine| engine.detach(id));
    }

    /// The sends that still need their buffers, whoever holds their requests.
    pub fn unfinished_sends(&self) -> Vec<UnfinishedSend> {
        self.with(|engine| engine.unfinished_sends())
    }

    /// Waits until the transfers in a context that were [detached](Self::detach) are over.
    pub async fn drain_detached(&self, context: Context) {
        let check = |task: &mut std::task::Context| {
            let replaced = self.with(|engine| {
                let id = engine.find_detached(context)?;
                Some(engine.waker(id).replace(task.waker().clone()))
            });
            replaced.map_or(Poll::Ready(()), |_| Poll::Pending)
        };
        std::future::poll_fn(check).await;
    }
}

#[inline(always)]
fn ready<T>(found: Result<Option<T>, Fault>) -> Poll<Result<T, Fault>> {
    found.transpose().map_or(Poll::Pending, Poll::Ready)
}
