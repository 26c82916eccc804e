//! What is behind an `MPI_Comm` and an `MPI_Message`.

use methane_mpir::{Comm, Message};

use crate::Raw;
use crate::errors::Owner;
use crate::handles::{Kind, Object};

// SAFETY: the only type of this kind.
unsafe impl Object for Comm {
    const KIND: Kind = Kind::Comm;

    /// The cookie leads from a request back to the error handler.
    fn note_handle(&self, handle: Raw) {
        self.set_cookie(Owner::cookie_of(handle));
    }
}

// SAFETY: the only type of this kind.
unsafe impl Object for Message {
    const KIND: Kind = Kind::Message;
}
