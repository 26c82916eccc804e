//! The sends that are still under way as a session or the world closes: those whose requests were
//! freed, and buffered ones. Afterwards the program may free their buffers, or exit.

use std::task::Poll;

use methane_device::{Context, Device, UnfinishedSend};
use parking_lot::Mutex;

use crate::{Plane, Process, Session};

/// The communicators of sessions that were freed with a send under way.
#[derive(Default)]
pub(crate) struct Leftovers(Mutex<Vec<(Context, Session)>>);

impl Leftovers {
    /// Notes that a communicator of `session` has gone.
    pub fn add(&self, device: &Device, context: Context, session: &Session) {
        let mut leftovers = self.0.lock();
        let sends = device.unfinished_sends();
        let is_sending = |context| sends.iter().any(|send| send.context == context);
        leftovers.retain(|(context, _)| is_sending(*context));
        if is_sending(context) {
            leftovers.push((context, session.clone()));
        }
    }
}

impl Process {
    /// Waits for the program's sends in a session. No session stands for the world model.
    pub(crate) fn finish_sends_of(&self, session: Option<&Session>) {
        self.device()
            .watch_until(|| match self.sends_of(session).next() {
                Some(_) => Poll::Pending,
                None => Poll::Ready(()),
            });
        let mut leftovers = self.leftovers().0.lock();
        leftovers.retain(|(_, owner)| !session.is_some_and(|it| it.is(owner)));
    }

    /// Cancels the world model's sends that nobody in this world receives. Every receive has now
    /// been posted there, and every process keeps polling.
    pub(crate) fn cancel_unreceived_sends(&self) {
        let (device, world) = (self.device(), self.device().me().world);
        // A send that has not left would be cancelled even if its receive is there.
        device.clear_backlog();
        let sends = self.sends_of(None).filter(|send| send.to.world == world);
        sends.for_each(|send| device.cancel(send.id));
    }

    fn sends_of(&self, session: Option<&Session>) -> impl Iterator<Item = UnfinishedSend> {
        let sends = self.device().unfinished_sends().into_iter();
        sends
            .filter(|send| send.context == send.context.plane(Plane::PointToPoint as u8))
            .filter(move |send| match (self.session_of(send.context), session) {
                (Some(owner), Some(session)) => owner.is(session),
                (owner, session) => owner.is_none() && session.is_none(),
            })
    }

    fn session_of(&self, context: Context) -> Option<Session> {
        self.lookout().session_of(context).or_else(|| {
            let leftovers = self.leftovers().0.lock();
            let (_, session) = leftovers.iter().find(|(freed, _)| *freed == context)?;
            Some(session.clone())
        })
    }
}
