//! Cuts a connection's bytes into records, and steers fetched data into the user's buffers.

use std::collections::VecDeque;
use std::io;
use std::mem::MaybeUninit;

use methane_transport::{Region, Token};
use socket2::Socket;

use crate::record::{LONGEST_FRAME, PREFIX, Record};
use crate::socket;

const LONGEST_RECORD: usize = PREFIX + LONGEST_FRAME;
const BUFFER: usize = 3 * LONGEST_RECORD;
const MOST_SPARE_BUFFERS: usize = 4;

/// How far to read ahead when fetched data may come next, since that much is copied twice.
const LOOK_AHEAD: usize = 4096;

/// The next thing that has arrived whole.
pub enum Arrival<'a> {
    Record(Record, &'a [u8]),
    Fetched(Token),
    Nonsense,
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
    /// Whether the next bytes belong to the first target.
    filling: bool,
}

impl Inbox {
    /// Expects data for `target`, which is writable and unused until `token` is returned.
    pub fn expect(&mut self, target: Region, token: Token) {
        self.fetches.push_back((target, token));
    }

    pub fn has_fetches(&self) -> bool {
        !self.fetches.is_empty()
    }

    /// Reads once, and returns whether anything came. Then take every arrival, and `recycle`.
    pub fn read(&mut self, socket: &Socket, spare: &mut Vec<Vec<u8>>) -> io::Result<bool> {
        if self.filling {
            let target = &mut self.fetches[0].0;
            // SAFETY: the target is writable and otherwise unused, as `expect` requires.
            let room: &mut [MaybeUninit<u8>] =
                unsafe { std::slice::from_raw_parts_mut(target.start.cast(), target.len) };
            let count = socket::receive_uninit(socket, room)?;
            advance(target, count);
            return Ok(count > 0);
        }
        if self.buffer.is_empty() {
            self.buffer = spare.pop().unwrap_or_else(|| vec![0; BUFFER]);
        } else if self.start + LONGEST_RECORD > BUFFER {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        let limit = match self.has_fetches() {
            true => BUFFER.min(self.start + self.awaited + LOOK_AHEAD),
            false => BUFFER,
        };
        let count = socket::receive(socket, &mut self.buffer[self.end..limit])?;
        self.end += count;
        Ok(count > 0)
    }

    #[inline]
    pub fn take(&mut self) -> Option<Arrival<'_>> {
        if self.filling {
            return self.fill();
        }
        let prefix = self.buffer[self.start..self.end].first_chunk()?;
        let Some(record) = Record::decode(*prefix) else {
            return Some(Arrival::Nonsense);
        };
        self.awaited = match record {
            Record::Frame(_, len) => PREFIX + len,
            _ => PREFIX,
        };
        let payload = self.start + PREFIX..self.start + self.awaited;
        if payload.end > self.end {
            return None;
        }
        (self.start, self.awaited) = (payload.end, 0);
        self.filling = record == Record::Data && self.has_fetches();
        if self.filling {
            return self.fill();
        }
        Some(Arrival::Record(record, &self.buffer[payload]))
    }

    /// Moves what was read ahead into the first target.
    fn fill(&mut self) -> Option<Arrival<'_>> {
        let target = &mut self.fetches.front_mut()?.0;
        let early = &self.buffer[self.start..self.end.min(self.start + target.len)];
        // SAFETY: the target is writable, as `expect` requires, and at least this long.
        unsafe { std::ptr::copy_nonoverlapping(early.as_ptr(), target.start, early.len()) };
        advance(target, early.len());
        self.start += early.len();
        let (_, token) = self.fetches.pop_front_if(|(target, _)| target.len == 0)?;
        self.filling = false;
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
