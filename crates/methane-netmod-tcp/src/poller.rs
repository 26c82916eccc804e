//! One epoll set for all sockets and a timer. It is also the handle on which the process sleeps.

use std::io;
use std::ops::Deref;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use rustix::time::{self, Itimerspec, TimerfdClockId, TimerfdFlags, Timespec};
use socket2::Socket;

/// The most sockets that one poll serves. The kernel rotates those that stay ready.
const BATCH: usize = 32;

/// What a descriptor belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Timer,
    Lobby,
    Peer(usize),
}

impl From<Source> for EventData {
    fn from(source: Source) -> Self {
        Self::new_u64(match source {
            Source::Timer => 0,
            Source::Lobby => 1,
            Source::Peer(slot) => slot as u64 + 2,
        })
    }
}

impl From<EventData> for Source {
    fn from(data: EventData) -> Self {
        match data.u64() {
            0 => Self::Timer,
            1 => Self::Lobby,
            number => Self::Peer(number as usize - 2),
        }
    }
}

pub struct Poller {
    set: Arc<OwnedFd>,
    timer: OwnedFd,
    alarm: Option<Instant>,
}

impl Poller {
    pub fn new() -> io::Result<Self> {
        let set = Arc::new(epoll::create(CreateFlags::CLOEXEC)?);
        let flags = TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK;
        let timer = time::timerfd_create(TimerfdClockId::Monotonic, flags)?;
        epoll::add(&set, &timer, Source::Timer.into(), EventFlags::IN)?;
        let alarm = None;
        Ok(Self { set, timer, alarm })
    }

    pub fn handle(&self) -> BorrowedFd<'_> {
        self.set.as_fd()
    }

    /// Reports `source` whenever `socket` can be read.
    pub fn watch(&self, socket: Socket, source: Source) -> io::Result<Watched> {
        epoll::add(&self.set, &socket, source.into(), EventFlags::IN)?;
        Ok(Watched {
            socket,
            set: self.set.clone(),
            source,
            interest: EventFlags::IN,
        })
    }

    /// Adds whatever is ready now to `ready`, each with whether it can be written.
    pub fn collect(&self, ready: &mut Vec<(Source, bool)>) {
        let mut events = [libc::epoll_event { events: 0, u64: 0 }; BATCH];
        // SAFETY: there is room for as many events as are asked for. The call in rustix leaves an
        // unused argument unset, which valgrind would report in every program.
        let count =
            unsafe { libc::epoll_wait(self.set.as_raw_fd(), events.as_mut_ptr(), BATCH as _, 0) };
        ready.extend(events[..count.max(0) as usize].iter().map(|event| {
            let has_room = event.events & EventFlags::OUT.bits() != 0;
            (EventData::new_u64(event.u64).into(), has_room)
        }));
    }

    pub fn has_alarm(&self) -> bool {
        self.alarm.is_some()
    }

    /// Makes the timer ready after `delay`, which is not zero, unless it will be by then anyway.
    pub fn wake_within(&mut self, delay: Duration) {
        let due = Instant::now() + delay;
        if self.alarm.is_none_or(|alarm| due < alarm) {
            let once = Itimerspec {
                it_interval: Timespec::default(),
                it_value: delay.try_into().unwrap_or_default(),
            };
            let set = time::timerfd_settime(&self.timer, time::TimerfdTimerFlags::empty(), &once);
            self.alarm = set.is_ok().then_some(due);
        }
    }

    pub fn clear_alarm(&mut self) {
        self.alarm = None;
        rustix::io::read(&self.timer, &mut [0; 8]).ok();
    }
}

/// A socket in the set.
pub struct Watched {
    socket: Socket,
    set: Arc<OwnedFd>,
    source: Source,
    interest: EventFlags,
}

impl Watched {
    /// Whether it is reported when it can be written, too.
    pub fn awaits_room(&self) -> bool {
        self.interest.contains(EventFlags::OUT)
    }

    pub fn await_room(&mut self, wanted: bool) {
        let mut interest = EventFlags::IN;
        interest.set(EventFlags::OUT, wanted);
        self.change(self.source, interest);
    }

    /// Stops or resumes reporting a listener.
    pub fn mute(&mut self, muted: bool) {
        let mut interest = EventFlags::empty();
        interest.set(EventFlags::IN, !muted);
        self.change(self.source, interest);
    }

    pub fn hand_to(&mut self, source: Source) {
        self.change(source, self.interest);
    }

    fn change(&mut self, source: Source, interest: EventFlags) {
        if (source, interest) != (self.source, self.interest) {
            (self.source, self.interest) = (source, interest);
            // This allocates nothing, so it cannot fail for a member of the set.
            epoll::modify(&self.set, &self.socket, source.into(), interest).ok();
        }
    }
}

impl Deref for Watched {
    type Target = Socket;

    fn deref(&self) -> &Socket {
        &self.socket
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        // Closing is not enough while a forked child holds a copy of the descriptor.
        epoll::delete(&self.set, &self.socket).ok();
    }
}
