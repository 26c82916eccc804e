//! Cuts a connection's bytes into records, and steers long data into the user's buffers.

#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::io;
use std::mem::MaybeUninit;

use methane_transport::copy::copy_raw;
use methane_transport::{Endpoint, Partial, Parts, Region, Token};
use socket2::Socket;

use crate::record::{PREFIX, Record};
use crate::socket;

const BUFFER: usize = 256 << 10;
const MOST_SPARE_BUFFERS: usize = 4;

/// From this length on, a second system call costs less than a second copy.
const LONG_FRAME: usize = 60 << 10;
const _: () = assert!(LONG_FRAME > methane_transport::NEVER_IN_PARTS);

/// How far to read ahead when long data may come next, since that much is copied twice.
const LOOK_AHEAD: usize = 512;

/// A long frame is expected until this many short records have followed the last one.
const MEMORY: u8 = 4;

/// The next thing that has arrived.
pub enum Arrival<'a> {
    Record(Record, &'a [u8]),
    Part(Partial, &'a [u8]),
    Fetched(Token),
    Nonsense,
}

/// What the next bytes are.
#[derive(Clone, Copy, Default)]
enum Next {
    #[default]
    Record,
    /// The rest of a frame.
    Part(Partial),
    /// Data for the first target.
    Fetched,
}

#[derive(Default)]
pub struct Inbox {
    /// Empty unless some bytes, those from `start` to `end`, have been read and not taken.
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// The length of the record at `start`, if it is known to be incomplete.
    awaited: usize,
    /// What is still to be filled of each target, in the order of the answers.
    fetches: VecDeque<(Region, Token)>,
    next: Next,
    /// For how many more records a long frame is expected.
    expects_long: u8,
}

impl Inbox {
    /// Expects data for `target`, which is writable and unused until `token` is returned.
    pub fn expect(&mut self, target: Region, token: Token) {
        self.fetches.push_back((target, token));
    }

    pub fn has_fetches(&self) -> bool {
        !self.fetches.is_empty()
    }

    /// Whether the last read ended inside long data, more of which may well have arrived.
    pub fn is_within_data(&self) -> bool {
        !matches!(self.next, Next::Record)
    }

    /// Reads once, and returns whether anything came. Then take every arrival, and `recycle`.
    pub fn read(
        &mut self,
        socket: &Socket,
        spare: &mut Vec<Vec<u8>>,
        from: Endpoint,
        sink: Option<&mut dyn Parts>,
    ) -> io::Result<bool> {
        let mut known = self.awaited;
        match (self.next, sink) {
            (Next::Fetched, _) => return self.read_fetched(socket),
            (Next::Part(frame), Some(sink)) => {
                known = frame.len - frame.offset;
                if let Some(room) = sink.room(from, frame) {
                    let len = known.min(room.len());
                    let count = socket::receive_uninit(socket, &mut room[..len])?;
                    if count > 0 {
                        sink.placed(from, frame, count);
                        self.pass(frame, count);
                    }
                    return Ok(count > 0);
                }
            }
            _ => {}
        }
        self.make_room(spare);
        let limit = match self.has_fetches() || self.expects_long > 0 {
            true => (self.buffer.len()).min(self.start + known + LOOK_AHEAD),
            false => self.buffer.len(),
        };
        let count = socket::receive(socket, &mut self.buffer[self.end..limit])?;
        self.end += count;
        Ok(count > 0)
    }

    fn read_fetched(&mut self, socket: &Socket) -> io::Result<bool> {
        let target = &mut self.fetches[0].0;
        // SAFETY: the target is writable and otherwise unused, as `expect` requires.
        let room: &mut [MaybeUninit<u8>] =
            unsafe { std::slice::from_raw_parts_mut(target.start.cast(), target.len) };
        let count = socket::receive_uninit(socket, room)?;
        advance(target, count);
        Ok(count > 0)
    }

    /// Sees to it that the buffer can hold the awaited record, and a good deal in any case.
    fn make_room(&mut self, spare: &mut Vec<Vec<u8>>) {
        let needed = self.awaited.max(BUFFER / 4);
        if self.buffer.is_empty() {
            self.buffer = spare.pop().unwrap_or_else(|| vec![0; BUFFER]);
        } else if self.start + needed > self.buffer.len() {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
            self.buffer.resize(needed.max(self.buffer.len()), 0);
        }
    }

    /// A long frame that is incomplete comes in parts, if `in_parts`.
    #[inline]
    pub fn take(&mut self, in_parts: bool) -> Option<Arrival<'_>> {
        match self.next {
            Next::Record => {}
            Next::Part(frame) => return self.part(frame),
            Next::Fetched => return self.fill(),
        }
        let prefix = self.buffer[self.start..self.end].first_chunk()?;
        let Some(record) = Record::decode(*prefix) else {
            return Some(Arrival::Nonsense);
        };
        let (header, len) = match record {
            Record::Frame(header, len) => (header, len),
            _ => Default::default(),
        };
        self.awaited = PREFIX + len;
        let payload = self.start + PREFIX..self.start + self.awaited;
        let (is_long, is_whole) = (in_parts && len >= LONG_FRAME, payload.end <= self.end);
        if !(is_whole || is_long && payload.start < self.end) {
            return None;
        }
        self.awaited = 0;
        self.expects_long = match is_long {
            true => MEMORY,
            false => self.expects_long.saturating_sub(1),
        };
        if !is_whole {
            self.start = payload.start;
            let offset = 0;
            return self.part(Partial {
                header,
                len,
                offset,
            });
        }
        self.start = payload.end;
        if record == Record::Data && self.has_fetches() {
            self.next = Next::Fetched;
            return self.fill();
        }
        Some(Arrival::Record(record, &self.buffer[payload]))
    }

    /// What has been read of the rest of a frame.
    fn part(&mut self, frame: Partial) -> Option<Arrival<'_>> {
        let part = self.start..self.end.min(self.start + frame.len - frame.offset);
        self.start = part.end;
        self.pass(frame, part.len());
        (!part.is_empty()).then(|| Arrival::Part(frame, &self.buffer[part]))
    }

    fn pass(&mut self, mut frame: Partial, count: usize) {
        frame.offset += count;
        self.next = match frame.offset < frame.len {
            true => Next::Part(frame),
            false => Next::Record,
        };
    }

    /// Moves what was read ahead into the first target.
    fn fill(&mut self) -> Option<Arrival<'_>> {
        let target = &mut self.fetches.front_mut()?.0;
        let early = &self.buffer[self.start..self.end.min(self.start + target.len)];
        // SAFETY: the target is writable, as `expect` requires, and at least this long.
        unsafe { copy_raw(target.start, early.as_ptr(), early.len()) };
        advance(target, early.len());
        self.start += early.len();
        let (_, token) = self.fetches.pop_front_if(|(target, _)| target.len == 0)?;
        self.next = Next::Record;
        Some(Arrival::Fetched(token))
    }

    /// Gives the buffer back if it holds nothing.
    pub fn recycle(&mut self, spare: &mut Vec<Vec<u8>>) {
        if self.start == self.end && !self.buffer.is_empty() {
            (self.start, self.end) = (0, 0);
            spare.push(std::mem::take(&mut self.buffer));
            spare.truncate(MOST_SPARE_BUFFERS);
        }
    }

    /// The tokens of the fetches that will now never finish.
    pub fn into_tokens(self) -> impl Iterator<Item = Token> {
        self.fetches.into_iter().map(|(_, token)| token)
    }
}

fn advance(region: &mut Region, count: usize) {
    region.start = region.start.wrapping_add(count);
    region.len -= count;
}
