//! Serves the ranks of one node: seats them, takes their cards, and knows which are active.

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::time::Duration;

use methane_pmi::protocol::{self, CardTable, FromRank, Seat, ToRank};
use methane_pmi::{Birth, Job, Notice, Placement};
use rustix::event::{PollFd, PollFlags};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::Errno;
use rustix::process::Pid;

use super::connection::Connection;
use crate::message::{Event, Events, Plan};

/// How soon to try a greeting again. Nothing signals that the kernel would now take it.
const RETRY: Duration = Duration::from_millis(10);

const CONGESTED: &str = "waiting to greet a rank: this user's processes have more descriptors in \
    transit over unix sockets than `ulimit -n` allows";

/// One rank's place. Programs that a wrapper runs one after another each take it in turn.
struct Place {
    seat: Seat,
    connection: Option<Connection>,
    is_active: bool,
    was_taken: bool,
}

pub(super) struct Server {
    address: String,
    listener: UnixListener,
    job: Job,
    placement: Placement,
    cards: File,
    /// In order of rank.
    places: Vec<Place>,
    /// Processes to which the kernel would not yet carry the card file, oldest first.
    ungreeted: VecDeque<Connection>,
    has_told_of_congestion: bool,
    /// Processes that have not yet said who they are.
    newcomers: Vec<Connection>,
    /// Ranks that have aborted and wait to be hung up on, or `None` once they need not wait.
    aborters: Option<Vec<Connection>>,
    /// Processes that wait for a new world, by ticket.
    petitioners: BTreeMap<u64, Connection>,
    tickets: u64,
    events: Events,
}

impl Server {
    pub(super) fn new(plan: &Plan, events: Events) -> io::Result<Self> {
        let address = format!("methane-launcher-{:016x}", Job::random()?.id);
        let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&address)?)?;
        listener.set_nonblocking(true)?;
        let (size, cpus) = (plan.size(), methane_hw::usable_cpus() as u32);
        let place = |&rank: &u32| Place {
            seat: Seat {
                rank,
                size,
                appnum: plan.appnum(rank) as u32,
                universe_size: plan.universe_size.or(Some(size.max(cpus))),
                usable_cpus: Some(cpus),
                launcher_pid: Some(std::process::id()),
                keeps_survivors: plan.keep_survivors,
                parent: plan.world.parent,
                spawner: plan.world.spawner,
            },
            connection: None,
            is_active: false,
            was_taken: false,
        };
        let cards = memfd_create("methane-cards", MemfdFlags::CLOEXEC)?.into();
        protocol::write_census(&cards, 0)?;
        Ok(Self {
            address,
            listener,
            cards,
            places: plan.ranks.iter().map(place).collect(),
            ungreeted: VecDeque::new(),
            has_told_of_congestion: false,
            newcomers: Vec::new(),
            aborters: Some(Vec::new()),
            job: plan.world.job,
            placement: plan.placement.clone(),
            petitioners: BTreeMap::new(),
            tickets: 0,
            events,
        })
    }

    pub(super) fn address(&self) -> &str {
        &self.address
    }

    /// The processes that are ranks now, which differ from those started if there are wrappers.
    pub(super) fn member_pids(&self, is_meant: &dyn Fn(u32) -> bool) -> Vec<Pid> {
        let places = self.places.iter().filter(|place| is_meant(place.seat.rank));
        places
            .filter_map(|place| Some(place.connection.as_ref()?.pid()))
            .collect()
    }

    fn members(&self) -> impl Iterator<Item = &Connection> {
        self.places.iter().flat_map(|place| &place.connection)
    }

    /// What to wait on: the members, then the newcomers, then the listener.
    pub(super) fn sources(&self) -> Vec<PollFd<'_>> {
        let connections = self
            .members()
            .chain(&self.newcomers)
            .map(Connection::source);
        connections
            .chain([PollFd::new(&self.listener, PollFlags::IN)])
            .collect()
    }

    /// How soon to [`serve`](Self::serve) even if no source is ready.
    pub(super) fn patience(&self) -> Option<Duration> {
        (!self.ungreeted.is_empty()).then_some(RETRY)
    }

    /// Serves those of the [`sources`](Self::sources) that are `ready`.
    pub(super) fn serve(&mut self, ready: &[bool]) -> io::Result<()> {
        let mut ready = ready.iter().copied();
        let taken = (0..self.places.len()).filter(|&index| self.places[index].connection.is_some());
        let speaking: Vec<_> = taken.filter(|_| ready.next() == Some(true)).collect();
        speaking.into_iter().for_each(|index| self.listen_to(index));
        for newcomer in std::mem::take(&mut self.newcomers) {
            match ready.next() {
                Some(true) => self.interview(newcomer),
                _ => self.newcomers.push(newcomer),
            }
        }
        if ready.next() == Some(true) {
            self.accept()?;
        }
        self.greet();
        Ok(())
    }

    fn accept(&mut self) -> io::Result<()> {
        loop {
            match self.listener.accept() {
                Ok((socket, _)) => self.ungreeted.extend(Connection::admit(socket)),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(()),
                Err(error) => return Err(error),
            }
        }
    }

    /// The limit on descriptors in transit counts all of a user's processes, so the first contacts
    /// between the ranks of any job can use it up for a while.
    fn greet(&mut self) {
        while let Some(newcomer) = self.ungreeted.pop_front() {
            match newcomer.greet(&self.cards) {
                Ok(()) => self.interview(newcomer),
                Err(Errno::TOOMANYREFS) => {
                    if !std::mem::replace(&mut self.has_told_of_congestion, true) {
                        (self.events)(Event::Remark(CONGESTED.to_owned()));
                    }
                    return self.ungreeted.push_front(newcomer);
                }
                Err(_) => {}
            }
        }
    }

    fn interview(&mut self, mut newcomer: Connection) {
        match newcomer.receive() {
            Some(FromRank::Join(rank)) => {
                if let Some(index) = self.index_of(rank) {
                    self.seat(index, newcomer);
                }
            }
            Some(FromRank::Spawn(rank, commands)) => {
                self.tickets += 1;
                let ticket = self.tickets;
                self.petitioners.insert(ticket, newcomer);
                (self.events)(Event::Spawn {
                    ticket,
                    rank,
                    commands,
                });
            }
            None if !newcomer.is_closed() => self.newcomers.push(newcomer),
            _ => {}
        }
    }

    fn seat(&mut self, index: usize, mut newcomer: Connection) {
        // The last holder may have left only just now.
        self.listen_to(index);
        let place = &mut self.places[index];
        if place.connection.is_some() {
            return newcomer.send(&protocol::frame(&ToRank::Taken));
        }
        let wanted = place.seat.keeps_survivors;
        let tripwire = wanted.then(|| newcomer.lay_tripwire(&self.cards)).flatten();
        newcomer.send(&protocol::frame(&ToRank::Seated {
            tripwire,
            seat: place.seat,
            job: self.job,
            placement: self.placement.clone(),
        }));
        // The parents meet only the first program that a wrapper runs.
        place.seat.parent = None;
        (place.connection, place.is_active, place.was_taken) = (Some(newcomer), true, true);
    }

    fn index_of(&self, rank: u32) -> Option<usize> {
        self.places
            .binary_search_by_key(&rank, |it| it.seat.rank)
            .ok()
    }

    /// Acts on all that the holder of a place has sent, and on its hanging up.
    fn listen_to(&mut self, index: usize) {
        let Some(mut connection) = self.places[index].connection.take() else {
            return;
        };
        let rank = self.places[index].seat.rank;
        while let Some(message) = connection.receive() {
            match message {
                FromRank::Card(card) => (self.events)(Event::Card { rank, card }),
                FromRank::Active(is_active) => self.places[index].is_active = is_active,
                FromRank::Testimony(it) => (self.events)(Event::Testimony(rank, it)),
                FromRank::Abort { status, message } => {
                    self.places[index].is_active = false;
                    if let Some(aborters) = &mut self.aborters {
                        aborters.push(connection);
                    }
                    return (self.events)(Event::Aborted {
                        rank,
                        status,
                        message,
                    });
                }
                FromRank::Armed => connection.watch_tripwire(),
                FromRank::Join(_) | FromRank::Spawn(..) => {}
            }
        }
        if connection.is_closed() {
            self.vacate(index);
        } else {
            connection.send(&[]);
            self.places[index].connection = Some(connection);
        }
    }

    fn vacate(&mut self, index: usize) {
        let place = &mut self.places[index];
        place.connection = None;
        if std::mem::take(&mut place.is_active) {
            (self.events)(Event::Vanished(place.seat.rank));
        }
    }

    /// Reports the ranks that are dying. Their peers can notice that before this process would.
    pub(super) fn call_roll(&mut self) {
        (0..self.places.len()).for_each(|index| self.vacate_if_dying(index));
        (self.events)(Event::RollCalled);
    }

    pub(super) fn release_aborters(&mut self) {
        self.aborters = None;
    }

    fn vacate_if_dying(&mut self, index: usize) {
        let connection = self.places[index].connection.as_ref();
        if connection.is_some_and(Connection::is_dying) {
            self.listen_to(index);
            self.vacate(index);
        }
    }

    /// Hears the last words of `rank`, whose process has ended, and says whether it ever joined.
    pub(super) fn settle(&mut self, rank: u32) -> bool {
        self.index_of(rank).is_some_and(|index| {
            // A child that it forked may be holding its socket open.
            self.listen_to(index);
            self.vacate(index);
            self.places[index].was_taken
        })
    }

    pub(super) fn exchanged(&mut self, cards: &[Vec<u8>]) -> io::Result<()> {
        let table = CardTable::append(&self.cards, cards)?;
        self.broadcast(&ToRank::Exchanged(table));
        Ok(())
    }

    pub(super) fn spawned(&mut self, ticket: u64, birth: Birth) {
        if let Some(mut petitioner) = self.petitioners.remove(&ticket) {
            petitioner.send(&protocol::frame(&ToRank::Spawned(birth)));
        }
    }

    pub(super) fn take_census(&self, number: u64) -> io::Result<()> {
        protocol::write_census(&self.cards, number)
    }

    pub(super) fn notify(&mut self, notice: Notice) {
        self.broadcast(&ToRank::Notice(notice));
    }

    fn broadcast(&mut self, message: &ToRank) {
        let frame = protocol::frame(message);
        for connection in self.places.iter_mut().flat_map(|it| &mut it.connection) {
            connection.send(&frame);
        }
    }
}
