//! A send and a receive at once.

use std::sync::Arc;

use methane_datatype::{Buffer, BufferMut};
use methane_device::Transfer;

use super::recall::{Recall, Recallable};
use crate::{
    Comm, Destination, Lent, LentMut, Mode, Outcome, Request, Result, Source, Status, Tag,
};

type Outgoing<'a> = (Option<Buffer<'a>>, Destination, Tag);
type Incoming<'a> = (BufferMut<'a>, Source, Option<Tag>);

impl Comm {
    /// Sends and receives, in whichever order the two can go. With no data to send, what is in the
    /// room is sent, and then replaced.
    pub async fn sendreceive(&self, send: Outgoing<'_>, receive: Incoming<'_>) -> Outcome {
        self.exchange(send, receive, &Recall::NONE).await
    }

    /// A recall cancels the send only with the receive, since one status reports on both.
    async fn exchange(
        &self,
        send: Outgoing<'_>,
        receive: Incoming<'_>,
        recall: &Recall,
    ) -> Outcome {
        let (mut copy, (room, from, tag)) = (Vec::new(), receive);
        let started = self.start_exchange(send, receive, &mut copy);
        let started = started.and_then(|send| Ok((send, self.start_receive(room, from, tag)?)));
        let (send, receive) = match started {
            Ok(both) => both,
            Err(error) => return Err::<(), _>(error).into(),
        };
        let Some(receive) = receive else {
            let sent = recall.watch(send).await;
            let status = Status {
                cancelled: sent.cancelled,
                ..Status::FROM_NULL
            };
            return both(status.into(), sent.into());
        };
        let received = recall.watch(receive).await;
        let recall = if received.cancelled {
            recall
        } else {
            &Recall::NONE
        };
        both(received.into(), recall.watch(send).await.into())
    }

    /// The same, blocking.
    #[inline(always)]
    pub fn sendreceive_now(&self, send: Outgoing<'_>, receive: Incoming<'_>) -> Outcome {
        let (mut copy, (room, from, tag)) = (Vec::new(), receive);
        match self.start_exchange(send, receive, &mut copy) {
            Ok(send) => both(self.receive(room, from, tag), send.wait().into()),
            Err(error) => Err::<(), _>(error).into(),
        }
    }

    /// The send goes first, since the peer is waiting for it and no poll comes in between.
    #[inline(always)]
    fn start_exchange<'a>(
        &'a self,
        (data, to, send_tag): Outgoing<'a>,
        (room, from, _): Incoming<'a>,
        copy: &'a mut Vec<u8>,
    ) -> Result<Transfer<'a>> {
        self.check_source(from)?;
        let data = match data {
            Some(data) => data,
            None => {
                *copy = room.as_buffer().try_to_vec()?;
                Buffer::from_bytes(copy)
            }
        };
        self.start_send(data, to, send_tag, Mode::Standard)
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
        let exchange = Recallable::spawn(self.device(), |recall| async move {
            let send = (data.as_ref().map(Lent::get), to, send_tag);
            comm.exchange(send, (room.get(), from, receive_tag), &recall)
                .await
        });
        Ok(Request::Other(Arc::new(exchange)))
    }
}

/// The status of the receive, and the first failure of the two.
#[inline(always)]
fn both(mut received: Outcome, sent: Outcome) -> Outcome {
    received.result = received.result.and(sent.result);
    received
}
