//! Point-to-point communication.

mod buffered;
mod envelope;
mod exchange;
mod probe;
mod recall;
mod receive;
mod send;

pub use buffered::{Attachment, SendBuffer};
pub use envelope::{Destination, Source, Tag};
pub use probe::Message;
pub use send::Mode;
