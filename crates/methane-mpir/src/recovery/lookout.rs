//! Bringing news of deaths and revocations to the communicators that it concerns.

use std::future::poll_fn;
use std::os::fd::BorrowedFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::task::Poll;

use dashmap::DashMap;
use methane_device::{Context, Device, Obituaries, ProcessId, Runs, Service, WorldId};
use methane_pmi::testimony::Testimony;
use methane_pmi::{Client, Notice};

use super::remains::Remains;
use crate::comm::WeakComm;
use crate::{Comm, Session};

/// A process's communicators, and the task that watches over them.
pub(crate) struct Lookout {
    /// A session stays known while its communicator is being dropped.
    comms: DashMap<Context, (WeakComm, Option<Session>), rustc_hash::FxBuildHasher>,
    /// Whether there has been any news, which a new communicator has to catch up on.
    troubled: AtomicBool,
    /// In a job that outlives its ranks, news is acted on even while the program computes.
    service: Option<Service>,
    launcher: Option<Arc<Client>>,
    pub remains: Remains,
}

impl Lookout {
    pub fn start(device: &Arc<Device>, launcher: Option<&Arc<Client>>) -> Arc<Self> {
        let service = launcher
            .filter(|client| client.keeps_survivors())
            .map(|client| {
                device.subscribe(Box::new(Notices(client.clone(), device.me().world)));
                Service::new(device)
            });
        let lookout = Arc::new(Self {
            comms: DashMap::with_hasher_and_shard_amount(Default::default(), 4),
            troubled: AtomicBool::new(false),
            service,
            launcher: launcher.cloned(),
            remains: Remains::default(),
        });
        let task = keep_watch(Arc::downgrade(&lookout), Arc::downgrade(device));
        device.spawn(Runs::Anywhere, Box::pin(task));
        lookout
    }

    /// Whether the job goes on when a rank dies.
    pub fn expects_deaths(&self) -> bool {
        self.service.is_some()
    }

    pub fn add(&self, comm: &Comm) {
        let session = comm.group().session().cloned();
        (self.comms).insert(comm.context(), (comm.downgrade(), session));
        if self.expects_deaths() {
            watch_strangers(comm);
        }
        if self.troubled.load(Ordering::SeqCst) {
            catch_up(comm);
        }
    }

    pub fn remove(&self, context: Context) {
        self.comms.remove(&context);
    }

    /// The launcher confirms each loss, or else ends this process.
    fn report_doubts(&self, device: &Device) {
        if let Some(launcher) = &self.launcher {
            let doubted = device.doubted().into_iter();
            doubted.for_each(|it| launcher.testify(Testimony::Lost(it.index)));
        }
    }

    /// Forgets them all, and frees the table.
    pub fn vacate(&self) {
        self.comms.clear();
        self.comms.shrink_to_fit();
    }

    /// The live communicator that a context, of any plane, belongs to.
    pub fn find(&self, context: Context) -> Option<Comm> {
        self.comms.get(&context.plane(0))?.0.upgrade()
    }

    pub fn session_of(&self, context: Context) -> Option<Session> {
        self.comms.get(&context)?.1.clone()
    }

    /// They are collected first, since to drop one takes a lock of the map.
    pub fn all(&self) -> Vec<Comm> {
        self.comms
            .iter()
            .filter_map(|entry| entry.0.upgrade())
            .collect()
    }
}

/// The launcher tells only of its own world, so the deaths of others must show on a connection.
fn watch_strangers(comm: &Comm) {
    let (device, peers) = (comm.device(), comm.peers().map());
    let world = device.me().world;
    if peers.tables().iter().any(|table| table.world() != world) {
        let strangers = peers.iter().filter(|member| member.id().world != world);
        strangers.for_each(|member| device.watch(member));
    }
}

fn catch_up(comm: &Comm) {
    comm.review_wildcards();
    if comm.device().is_revoked(comm.context()) {
        comm.pass_on_revocation();
    }
}

/// It holds nothing alive, so that the process can go.
fn keep_watch(lookout: Weak<Lookout>, device: Weak<Device>) -> impl Future<Output = ()> + Send {
    let mut deaths = 0;
    poll_fn(move |context| {
        let (Some(lookout), Some(device)) = (lookout.upgrade(), device.upgrade()) else {
            return Poll::Ready(());
        };
        device.wake_on_trouble(context.waker());
        let (revocations, lost) = (device.take_revocations(), device.lost().len());
        if lost > 0 || !revocations.is_empty() {
            lookout.troubled.store(true, Ordering::SeqCst);
        }
        if std::mem::replace(&mut deaths, lost) != lost {
            lookout.report_doubts(&device);
            // A new death may have cut the path of an earlier revocation.
            lookout.all().iter().for_each(catch_up);
            lookout.remains.review(&device);
        } else {
            let revoked = revocations.into_iter().filter_map(|it| lookout.find(it));
            revoked.for_each(|comm| comm.pass_on_revocation());
        }
        Poll::Pending
    })
}

/// The launcher's word on the ranks of the worlds that it runs.
struct Notices(Arc<Client>, WorldId);

impl Obituaries for Notices {
    fn wake_handle(&self) -> Option<BorrowedFd<'_>> {
        self.0.notice_fd()
    }

    fn take(&mut self) -> Option<Vec<ProcessId>> {
        let dead = |notice| match notice {
            Notice::Died(index) => ProcessId {
                world: self.1,
                index,
            },
            Notice::DiedAbroad { world, rank } => ProcessId {
                world: WorldId(world),
                index: rank,
            },
        };
        let notices = self.0.take_notices().ok()?.into_iter();
        Some(notices.map(dead).collect())
    }
}
