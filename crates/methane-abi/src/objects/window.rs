//! What is behind an `MPI_Win`.

pub use methane_mpir::rma::Window;

use crate::handles::{Kind, Object};

// SAFETY: the only type of this kind.
unsafe impl Object for Window {
    const KIND: Kind = Kind::Win;
}
