//! Collectives on strings of bytes whose lengths only their senders know.
//!
//! The lengths go first. The bytes then go by an algorithm that does not depend on them, so a rank
//! that missed the lengths still takes the same steps as the others.

use methane_datatype::{Buffer, BufferMut};

use super::steps::Steps;
use super::{Allgather, Allgatherv, Call, Root, Team, bcast};
use crate::{Result, error};

impl Team<'_> {
    /// Every rank's bytes, in rank order. On an intercommunicator they are the other group's.
    pub async fn allgather_bytes(self, mine: &[u8]) -> Result<Vec<Vec<u8>>> {
        let mut steps = Steps::new(self);
        let (length, mut lengths) = ([mine.len()], vec![0_usize; self.peer_count()]);
        let data = Some(Buffer::from_slice(&length));
        let result = BufferMut::from_slice(&mut lengths);
        Allgather { data, result }.run(&mut steps).await;

        let mut all: Vec<_> = lengths.iter().map(|&len| steps.room_for(len)).collect();
        let rooms: Vec<_> = all.iter_mut().map(|b| BufferMut::from_bytes(b)).collect();
        let (data, result) = (Some(Buffer::from_bytes(mine)), &rooms[..]);
        Allgatherv { data, result }.run(steps.on(self)).await;
        steps.result().map(|()| all)
    }

    /// The root's bytes. Those that other ranks pass are ignored.
    pub async fn bcast_bytes(self, mut bytes: Vec<u8>, root: impl Into<Root>) -> Result<Vec<u8>> {
        let root = root.into();
        let is_root = root.check(&self)?;
        let mut steps = Steps::new(self);
        let mut length = [if is_root { bytes.len() } else { 0 }];
        bcast::of_any_length(&mut steps, BufferMut::from_slice(&mut length), root).await;
        if !is_root {
            bytes = steps.room_for(length[0]);
        }
        bcast::of_any_length(steps.on(self), BufferMut::from_bytes(&mut bytes), root).await;
        steps.result().map(|()| bytes)
    }
}

impl Steps<'_> {
    /// Room for a length that came in a message, or none if that cannot be trusted.
    fn room_for(&mut self, len: usize) -> Vec<u8> {
        let mut room = Vec::new();
        if !self.is_spoiled() {
            match room.try_reserve_exact(len) {
                Ok(()) => room.resize(len, 0),
                Err(_) => self.spoil(error!(NoMem, "there is no memory for {len} bytes")),
            }
        }
        room
    }
}
