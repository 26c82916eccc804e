//! Messages as lines, since `srun` holds output back until it sees a newline.
//!
//! COBS ends a message with its only zero byte, and an exclusive or turns that into a newline.

use std::io::{self, BufRead, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

pub(super) fn write(sink: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = postcard::to_allocvec_cobs(message).map_err(invalid)?;
    swap_zero_and_newline(&mut line);
    sink.write_all(&line)?;
    sink.flush()
}

pub(super) fn read<M: DeserializeOwned>(source: &mut impl BufRead) -> io::Result<M> {
    let mut line = Vec::new();
    source.read_until(b'\n', &mut line)?;
    if !line.ends_with(b"\n") {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    swap_zero_and_newline(&mut line);
    postcard::from_bytes_cobs(&mut line).map_err(invalid)
}

fn swap_zero_and_newline(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte ^= b'\n');
}

fn invalid(error: postcard::Error) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, error.to_string())
}
