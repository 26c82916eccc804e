//! First contact between two processes that share no communicator, and the meeting that follows.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::Poll;
use std::time::Duration;

use methane_datatype::{Buffer, BufferMut};
use methane_device::{Card, Context, Exposure, Pattern, ProcessId, Runs, SendOptions, Transfer};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::chore::Alarm;
use crate::{
    Channel, Comm, Courier, Group, Meeting, Outcome, Process, Result, Roster, ensure, error,
};

/// More than any note needs.
pub(super) const LONGEST_NOTE: usize = 4096;

/// All that it takes to call one process.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Contact {
    pub who: Roster,
    pub card: Card,
}

impl Contact {
    pub fn of(process: &Process) -> Self {
        Self {
            who: process.alone().roster(),
            card: process.device().card_for_strangers(),
        }
    }

    /// Makes the process known here, for as long as the result lasts.
    pub fn open(&self, process: &Process) -> Result<Peer> {
        let group = self.who.to_group(process)?;
        ensure!(group.size() == 1, Other, "a peer sent a malformed address");
        if process.foreign_worlds_of(&group).next().is_some() {
            group.learn(vec![self.card.clone()])?;
        }
        Ok(Peer {
            process: process.clone(),
            group,
        })
    }
}

/// One other process, with which notes can be passed.
#[derive(Clone)]
pub(super) struct Peer {
    process: Process,
    group: Group,
}

impl Peer {
    pub fn id(&self) -> ProcessId {
        self.group.map().member(0).id()
    }

    fn channel(&self, context: Context) -> Channel<'_> {
        Channel::new(self.process.device(), context, self.group.map(), 0)
    }

    /// Sends a note without waiting, since the peer may never take it. A failure shows as its loss.
    pub fn post(&self, context: Context, note: &impl Serialize) {
        let (peer, bytes) = (
            self.clone(),
            postcard::to_allocvec(note).expect("a vector takes any value"),
        );
        let sending = async move {
            let note = Buffer::from_bytes(&bytes);
            peer.channel(context)
                .send(0, 0, note, SendOptions::default())
                .await;
        };
        self.process
            .device()
            .spawn(Runs::Anywhere, Box::pin(sending));
    }

    /// Whether a note from it has arrived, or it is lost.
    pub fn has_spoken(&self, context: Context) -> bool {
        let (from, pattern) = self.channel(context).pattern(Some(0), Some(0));
        self.process.device().probe(from, pattern).is_ready()
    }
}

/// Starts to receive a note, from one process or from any.
pub(super) fn expect<'a>(
    process: &'a Process,
    from: Option<ProcessId>,
    context: Context,
    room: &'a mut [u8],
) -> Transfer<'a> {
    let pattern = Pattern::new(context, from.map(|_| 0), Some(0));
    process
        .device()
        .receive(from, pattern, BufferMut::from_bytes(room), 0)
}

/// Waits for a note, and gives `None` if none comes within `limit`.
pub(super) fn await_note<T: DeserializeOwned>(
    process: &Process,
    from: Option<ProcessId>,
    context: Context,
    limit: Option<Duration>,
) -> Result<Option<T>> {
    let alarm = limit.map(|time| Alarm::set(process, time)).transpose()?;
    let mut room = vec![0; LONGEST_NOTE];
    let mut transfer = expect(process, from, context, &mut room);
    let completion = process.block_on(poll_fn(|task| match Pin::new(&mut transfer).poll(task) {
        Poll::Pending if alarm.as_ref().is_some_and(Alarm::has_rung) => Poll::Ready(None),
        progress => progress.map(Some),
    }));
    drop(transfer);
    let read = |completion| {
        Outcome::from(completion).result?;
        postcard::from_bytes(&room).map_err(|_| error!(Other, "a peer sent a malformed note"))
    };
    completion.map(read).transpose()
}

/// What a leader has after first contact: the other leader, and a context that both know.
pub(super) type Link = (Peer, Context);

impl Process {
    /// The group of this process alone.
    pub(super) fn alone(&self) -> Group {
        self.world_group().pick([self.world_rank()])
    }

    /// Joins `group`, which `courier` reaches, to the group whose leader `leader` has a link to.
    pub(super) fn meet(
        &self,
        (group, courier): (&Group, Courier),
        leader: usize,
        link: Option<Result<Link>>,
    ) -> Result<Comm> {
        let link = link.as_ref().map(|link| {
            let (peer, context) = link.as_ref().map_err(Clone::clone)?;
            Ok((Courier::new(peer.channel(*context), 0), 0))
        });
        let meeting = Meeting {
            process: self,
            group,
            courier,
            leader,
            link,
            expects_deaths: self.expects_deaths(),
        };
        self.block_on(meeting.hold()).inspect(|comm| self.tie(comm))
    }

    /// Makes sure of a netmod, if the holder of one of `cards` would be out of reach without.
    pub(crate) fn prepare_to_reach(&self, cards: &[Card]) -> Result<()> {
        let device = self.device();
        if cards.iter().any(|card| card.node.id != device.node().id) {
            self.open_netmod(Exposure::OtherHosts)
        } else if cards.iter().all(|card| device.reaches(card)) {
            Ok(())
        } else {
            self.open_netmod(Exposure::ThisHost)
        }
    }

    /// Opens a netmod, or widens the exposure of the one that it has.
    pub(super) fn open_netmod(&self, exposure: Exposure) -> Result<()> {
        let Some(launcher) = self.launcher() else {
            return Ok(());
        };
        let (device, settings) = (self.device(), self.settings());
        let _opening = self.dynamic().opening_netmod.lock();
        let opened = match exposure {
            _ if !device.has_netmod() => {
                methane_device::open_netmod(device.me(), launcher, settings, exposure)
                    .map(|netmod| device.add_netmod(netmod))
            }
            Exposure::ThisHost => Ok(()),
            Exposure::OtherHosts => {
                device.admit_other_hosts(settings.text(&methane_settings::INTERFACE))
            }
            Exposure::Interfaces(list) => device.admit_other_hosts(list),
        };
        opened.map_err(|cause| error!(Other, "{cause}"))
    }

    /// How long to wait for a stranger to answer: the given seconds, or else the setting's.
    pub(super) fn patience(&self, seconds: Option<f64>) -> Option<Duration> {
        let usual = self.settings().number(&methane_settings::CONNECT_TIMEOUT);
        let given = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        given
            .or(usual.map(Duration::from_secs))
            .filter(|time| !time.is_zero())
    }
}
