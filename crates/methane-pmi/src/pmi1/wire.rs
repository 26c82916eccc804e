//! PMI-1's lines of `key=value` fields, as Flux's RFC 13 describes them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use crate::socket::send_all;
use crate::{Error, Result};

const LONGEST_LINE: u64 = 1 << 20;

/// The socket to the server. Each request is one write and waits for its reply, as Slurm needs.
pub(super) struct Wire(BufReader<File>);

/// A line from the server.
pub(super) struct Reply(String);

impl Wire {
    pub(super) fn new(socket: File) -> Self {
        Self(BufReader::new(socket))
    }

    pub(super) fn send(&self, line: &str) -> io::Result<()> {
        send_all(self.0.get_ref(), format!("{line}\n").as_bytes())
    }

    /// Reads a line, which must report the success of the command `expected`.
    pub(super) fn reply(&mut self, expected: &str) -> Result<Reply> {
        let mut line = String::new();
        (&mut self.0).take(LONGEST_LINE).read_line(&mut line)?;
        // A line that was cut short might still read as a reply, with a wrong value.
        if !line.ends_with('\n') {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        let reply = Reply(line);
        if reply.field("cmd")? != expected || reply.field("rc").is_ok_and(|rc| rc != "0") {
            return Err(reply.lacks(&format!("a successful {expected}")));
        }
        Ok(reply)
    }

    pub(super) fn request(&mut self, line: &str, expected: &str) -> Result<Reply> {
        self.send(line)?;
        self.reply(expected)
    }
}

impl Reply {
    pub(super) fn field(&self, name: &str) -> Result<&str> {
        let mut fields = self.0.split_whitespace();
        let value = fields.find_map(|field| field.strip_prefix(name)?.strip_prefix('='));
        value.ok_or_else(|| self.lacks(name))
    }

    pub(super) fn number(&self, name: &str) -> Result<u32> {
        let number = self.field(name)?.parse();
        number.map_err(|_| self.lacks(&format!("a number for {name}")))
    }

    fn lacks(&self, what: &str) -> Error {
        Error::Launcher(format!("expected {what} in {:?}", self.0.trim_end()))
    }
}

pub(super) fn to_hex(bytes: &[u8]) -> String {
    let nibbles = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    nibbles
        .filter_map(|nibble| char::from_digit(nibble.into(), 16))
        .collect()
}

pub(super) fn from_hex(text: &str) -> Option<Vec<u8>> {
    let byte = |at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok();
    (0..text.len()).step_by(2).map(byte).collect()
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;

    use super::*;

    /// The value in a server's last words.
    fn value_in(reply: &[u8]) -> Option<Vec<u8>> {
        let (mut server, client) = UnixStream::pair().unwrap();
        server.write_all(reply).unwrap();
        drop(server);
        let reply = Wire::new(OwnedFd::from(client).into()).reply("get_result");
        from_hex(reply.ok()?.field("value").ok()?)
    }

    fn random_reply(rng: &mut fastrand::Rng, rc: i8) -> (Vec<u8>, Vec<u8>) {
        let value = Vec::from_iter((0..rng.usize(..40)).map(|_| rng.u8(..)));
        let (rc, hex) = (format!("rc={rc}"), format!("value={}", to_hex(&value)));
        let mut fields = ["cmd=get_result", &rc, &hex, "msg=value", "values=00"];
        rng.shuffle(&mut fields);
        let line = fields.join(rng.choice([" ", "  ", "\t"]).unwrap()) + "\n";
        (line.into(), value)
    }

    #[test]
    fn only_a_whole_and_successful_reply_gives_its_value() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let (reply, value) = random_reply(&mut rng, 0);
            assert_eq!(value_in(&reply), Some(value));
            assert_eq!(value_in(&reply[..rng.usize(..reply.len())]), None);
            assert_eq!(value_in(&random_reply(&mut rng, -1).0), None);
        }
    }

    #[test]
    fn a_damaged_byte_never_lengthens_the_value() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..3000 {
            let (mut reply, value) = random_reply(&mut rng, 0);
            let place = rng.usize(..reply.len());
            reply[place] = rng.u8(..);
            assert!(value_in(&reply).is_none_or(|found| found.len() <= value.len()));
        }
    }
}
