//! What a connection has accepted and the kernel has not yet taken.

use std::collections::VecDeque;
use std::io;

use methane_transport::{Region, Token};
use socket2::Socket;

use crate::socket;

/// The most that an empty outbox keeps allocated.
const KEPT_CAPACITY: usize = 256 << 10;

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
    loans: VecDeque<Loan>,
}

impl Outbox {
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn has_loans(&self) -> bool {
        !self.loans.is_empty()
    }

    /// Queues `source`, which stays readable until `token` is returned, after a copied record.
    pub fn lend(&mut self, source: Region, token: Token) {
        self.loans.push_back(Loan {
            position: self.bytes.len(),
            unwritten: source,
            token,
        });
    }

    /// Writes everything and then `extra` in one call, copying what the kernel does not take.
    /// There must be no loan. Returns how many bytes were written.
    pub fn write_with(&mut self, socket: &Socket, extra: &[u8]) -> io::Result<usize> {
        let copied = &self.bytes[self.start..];
        let written = socket::send(socket, copied, extra)?;
        let unwritten = &extra[written.saturating_sub(copied.len())..];
        self.start += written.min(copied.len());
        self.reclaim();
        self.bytes.extend_from_slice(unwritten);
        Ok(written)
    }

    /// Writes up to the end of the first loan, in one call. Returns how many bytes were written,
    /// and the loan's token if it is finished.
    pub fn write(&mut self, socket: &Socket) -> io::Result<(usize, Option<Token>)> {
        let Some(loan) = self.loans.front_mut() else {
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
        let finished = self.loans.pop_front_if(|_| whole).map(|loan| loan.token);
        self.reclaim();
        Ok((written, finished))
    }

    /// Reuses the room of written bytes. While there is a loan, the outbox never looks empty.
    fn reclaim(&mut self) {
        if self.start > self.bytes.len() / 2 && self.loans.is_empty() {
            self.bytes.drain(..std::mem::take(&mut self.start));
            if self.bytes.is_empty() {
                self.bytes.shrink_to(KEPT_CAPACITY);
            }
        }
    }

    /// The tokens of the loans that will now never be written.
    pub fn into_tokens(self) -> impl Iterator<Item = Token> {
        self.loans.into_iter().map(|loan| loan.token)
    }
}
