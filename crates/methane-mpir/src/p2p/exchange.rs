//! A send and a receive at once.

use methane_datatype::{Buffer, BufferMut};
use methane_device::Runs;

use crate::{
    Comm, Destination, Lent, LentMut, Mode, Outcome, Request, Result, Source, Status, Tag,
};

impl Comm {
    /// Sends and receives, in whichever order the two can go. With no `data`, what is in `room`
    /// is sent, and then replaced.
    pub async fn sendreceive(
        &self,
        (data, to, send_tag): (Option<Buffer<'_>>, Destination, Tag),
        (room, from, receive_tag): (BufferMut<'_>, Source, Option<Tag>),
    ) -> Outcome {
        let copy = data.is_none().then(|| room.as_buffer().try_to_vec());
        let copy = match copy.transpose() {
            Ok(copy) => copy,
            Err(error) => return Err::<(), _>(error.into()).into(),
        };
        let data = data.unwrap_or_else(|| Buffer::from_bytes(copy.as_deref().unwrap_or_default()));
        // The send goes first, since the peer is waiting for it and no poll comes in between.
        let started = self.check_source(from).and_then(|_| {
            let send = self.start_send(data, to, send_tag, Mode::Standard)?;
            Ok((send, self.start_receive(room, from, receive_tag)?))
        });
        let (send, receive) = match started {
            Ok(both) => both,
            Err(error) => return Err::<(), _>(error).into(),
        };
        let mut outcome = match receive {
            Some(receive) => Outcome::from(receive.await),
            None => Status::FROM_NULL.into(),
        };
        outcome.result = outcome.result.and(Outcome::from(send.await).result);
        outcome
    }

    /// Starts a [`sendreceive`](Self::sendreceive) that outlasts the call.
    pub fn isendreceive(
        &self,
        (data, to, send_tag): (Option<Lent>, Destination, Tag),
        (room, from, receive_tag): (LentMut, Source, Option<Tag>),
    ) -> Result<Request> {
        self.check_destination(to)?;
        self.check_source(from)?;
        let comm = self.clone();
        Ok(Request::spawn(self.device(), Runs::Anywhere, async move {
            let send = (data.as_ref().map(Lent::get), to, send_tag);
            comm.sendreceive(send, (room.get(), from, receive_tag))
                .await
        }))
    }
}
