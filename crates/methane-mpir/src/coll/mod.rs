//! Collective operations.

use methane_datatype::{Buffer, BufferMut};

use crate::{Comm, Outcome, Plane, Result};

impl Comm {
    /// Returns once every member has called it.
    pub async fn barrier(&self) -> Result<()> {
        let channel = self.channel(Plane::Collective);
        let tag = self.next_sequence() as u32 >> 1;
        let (rank, size) = (self.rank(), self.size());
        let mut result = Ok(());
        for distance in (0..).map(|round| 1 << round).take_while(|&d| d < size) {
            let from = Some((rank + size - distance) % size);
            let receive = channel.receive(from, Some(tag), BufferMut::empty(), 0);
            let send = channel.send(
                (rank + distance) % size,
                tag,
                Buffer::empty(),
                Default::default(),
            );
            result = result.and(Outcome::from(send.await).result);
            result = result.and(Outcome::from(receive.await).result);
        }
        result
    }
}
