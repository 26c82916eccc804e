//! What is said over the netmod that vouches for peers.

use methane_transport::{Endpoint, Error, Flow, Header, Netmod, ProcessId, Sent, Sink, Token};

use crate::fabric::Fabric;
use crate::packet::Badge;

const INTRODUCTION: u64 = 0;

/// Tells a peer that the fabric has failed between the two.
pub const BREAKDOWN: Header = Header([1, 0, 0]);

/// Its payload is a packet that its sender, who is leaving, has had no receipt for.
const COPY: Header = Header([2, 0, 0]);

/// The header of an introduction, whose payload is made by [`card`].
pub fn introduction(badge: Badge) -> Header {
    Header([INTRODUCTION, badge.endpoint, badge.cookie])
}

/// What two processes must have in common.
fn dialect(fabric: &Fabric) -> String {
    format!("{}{}", fabric.provider, fabric.style.suffix)
}

/// Says how this process is reached on the fabric.
pub fn card(fabric: &Fabric) -> Result<Vec<u8>, Error> {
    Ok([dialect(fabric).as_bytes(), &[0], &fabric.name()?].concat())
}

/// The name on a peer's card, if it uses the same provider in the same style.
pub fn read_card<'a>(card: &'a [u8], fabric: &Fabric) -> Result<&'a [u8], Error> {
    let provider = dialect(fabric);
    let mut parts = card.splitn(2, |&byte| byte == 0);
    let theirs = String::from_utf8_lossy(parts.next().unwrap_or_default());
    parts.next().filter(|_| theirs == provider).ok_or_else(|| {
        Error::Unreachable(format!(
            "the peer's provider is {theirs}, and ours is {provider}"
        ))
    })
}

/// Sends these copies to their peers, and closes the lifeline. That waits for no peer's program.
pub fn leave<'a>(lifeline: &mut dyn Netmod, copies: impl Iterator<Item = (Endpoint, &'a [u8])>) {
    for (to, packet) in copies {
        while lifeline.try_send(to, &COPY, packet) == Sent::Busy {
            lifeline.poll(&mut Bulletin::default());
        }
    }
    while lifeline.has_pending_work() {
        lifeline.poll(&mut Bulletin::default());
    }
    lifeline.close();
}

pub enum News {
    Connected(ProcessId),
    Introduced(Badge, Vec<u8>),
    Copy(Vec<u8>),
    Closed,
    Lost(Error),
}

/// What one poll of the lifeline found.
#[derive(Default)]
pub struct Bulletin(pub Vec<(Endpoint, News)>);

impl Sink for Bulletin {
    fn connected(&mut self, endpoint: Endpoint, peer: ProcessId) {
        self.0.push((endpoint, News::Connected(peer)));
    }

    fn frame(&mut self, from: Endpoint, header: &Header, payload: &[u8]) -> Flow {
        let news = match header.0 {
            [INTRODUCTION, endpoint, cookie] => {
                News::Introduced(Badge { endpoint, cookie }, payload.to_vec())
            }
            _ if *header == COPY => News::Copy(payload.to_vec()),
            _ => News::Lost(Error::Unreachable("the fabric failed at the peer".into())),
        };
        self.0.push((from, news));
        Flow::Continue
    }

    fn transferred(&mut self, _: Token, _: Result<(), Error>) {}

    fn lost(&mut self, endpoint: Endpoint, cause: Error) {
        self.0.push((endpoint, News::Lost(cause)));
    }

    fn closed(&mut self, endpoint: Endpoint) {
        self.0.push((endpoint, News::Closed));
    }
}
