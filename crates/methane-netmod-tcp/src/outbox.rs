//! What a connection has accepted and the kernel has not yet taken.

use std::collections::VecDeque;
use std::io;

use methane_transport::{Region, Token};
use socket2::Socket;

use crate::record::{PREFIX, Record};
use crate::socket;

/// The most that an empty outbox keeps allocated.
const KEPT_CAPACITY: usize = 256 << 10;

const PAGE: usize = 4096;

/// A user's buffer that is written in place, after the first `position` copied bytes.
struct Loan {
    position: usize,
    unwritten: Region,
    token: Token,
}

#[derive(Default)]
pub struct Outbox {
    /// Copied records. Those before `start` have been written.
    pub bytes: Vec<u8>,
    start: usize,
    /// The loan that is being written.
    loan: Option<Loan>,
    /// Those still to begin, which records may overtake.
    lent: VecDeque<(Region, Token)>,
}

impl Outbox {
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty() && self.lent.is_empty()
    }

    pub fn has_loans(&self) -> bool {
        self.is_in_loan() || !self.lent.is_empty()
    }

    pub fn is_in_loan(&self) -> bool {
        self.loan.is_some()
    }

    /// Queues `source`, which stays readable until `token` is returned, as the answer to a fetch.
    pub fn lend(&mut self, source: Region, token: Token) {
        self.lent.push_back((source, token));
    }

    /// Gives the next loan its place after the copied records, unless one is being written.
    pub fn begin_loan(&mut self) {
        if let Some((unwritten, token)) = self.lent.pop_front_if(|_| self.loan.is_none()) {
            self.introduce(Record::Data, unwritten.start);
            self.loan = Some(Loan {
                position: self.bytes.len(),
                unwritten,
                token,
            });
        }
    }

    /// Queues the record that `data` will follow, in place.
    ///
    /// The kernel starts to fill a socket at the start of a page. On AMD's processors its copy is
    /// up to twice as slow if the target's place in its page is just past the source's, which is
    /// where a lone prefix would put a page-aligned buffer. Padding moves the two apart, in both
    /// directions, since the receiver's buffer tends to be aligned like the sender's.
    pub fn introduce(&mut self, record: Record, data: *const u8) {
        while is_near(self.bytes.len() - self.start + PREFIX, data.addr()) {
            self.bytes.extend_from_slice(&Record::Padding.encode());
        }
        self.bytes.extend_from_slice(&record.encode());
    }

    /// Writes everything and then `extra` in one call, copying what the kernel does not take.
    /// No loan may have begun. Returns how many bytes were written.
    pub fn write_with(&mut self, socket: &Socket, extra: &[u8]) -> io::Result<usize> {
        let copied = &self.bytes[self.start..];
        let written = socket::send(socket, copied, extra)?;
        let unwritten = &extra[written.saturating_sub(copied.len())..];
        self.start += written.min(copied.len());
        self.reclaim();
        methane_transport::copy::append(&mut self.bytes, unwritten);
        Ok(written)
    }

    /// Writes up to the end of the loan, in one call. Returns how many bytes were written,
    /// and the loan's token if it is finished.
    pub fn write(&mut self, socket: &Socket) -> io::Result<(usize, Option<Token>)> {
        let Some(loan) = &mut self.loan else {
            return Ok((self.write_with(socket, &[])?, None));
        };
        let copied = &self.bytes[self.start..loan.position];
        let Region { start, len } = &mut loan.unwritten;
        let lent = match *len {
            0 => &[],
            // SAFETY: the region is readable until its token is returned, as `lend` requires.
            len => unsafe { std::slice::from_raw_parts(*start, len) },
        };
        let written = socket::send(socket, copied, lent)?;
        let from_loan = written.saturating_sub(copied.len());
        (*start, *len) = (start.wrapping_add(from_loan), *len - from_loan);
        self.start += written - from_loan;

        let whole = written == copied.len() + lent.len();
        let finished = self.loan.take_if(|_| whole).map(|loan| loan.token);
        self.reclaim();
        Ok((written, finished))
    }

    /// Reuses the room of written bytes. During a loan, `bytes` is never empty.
    fn reclaim(&mut self) {
        if self.start > self.bytes.len() / 2 && self.loan.is_none() {
            self.bytes.drain(..std::mem::take(&mut self.start));
            if self.bytes.is_empty() {
                self.bytes.shrink_to(KEPT_CAPACITY);
            }
        }
    }

    /// The tokens of the loans that will now never be written.
    pub fn into_tokens(self) -> impl Iterator<Item = Token> {
        let waiting = self.lent.into_iter().map(|(_, token)| token);
        self.loan.map(|loan| loan.token).into_iter().chain(waiting)
    }
}

/// Whether two places differ, within their pages, by less than a cache line.
fn is_near(a: usize, b: usize) -> bool {
    let distance = (a.wrapping_sub(b) % PAGE).min(b.wrapping_sub(a) % PAGE);
    (1..methane_transport::cache::LINE).contains(&distance)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_little_padding_keeps_data_clear_of_its_source() {
        for place in 0..PAGE {
            let mut outbox = Outbox::default();
            outbox.introduce(Record::Data, std::ptr::without_provenance(7 * PAGE + place));
            assert!(!is_near(outbox.bytes.len(), place) && outbox.bytes.len() <= 5 * PREFIX);
            assert!(outbox.bytes.ends_with(&Record::Data.encode()));
        }
    }
}
