//! The objects behind handles, one file for each kind.

mod attribute;
mod comm;
mod datatype;
mod file;
mod generalized;
mod group;
mod info;
mod operation;
mod request;
mod window;

pub use attribute::Attribute;
pub use comm::share_comm;
pub(crate) use datatype::Lease;
pub use datatype::Type;
pub use generalized::Program;
pub use info::InfoObject;
pub use operation::Operation;
pub use request::{Listed, NewRequest, RequestHandle};
pub use window::Window;

/// Gives the constants that need no running MPI their objects.
pub(crate) fn predefine() {
    datatype::predefine();
    group::predefine();
    info::predefine();
    operation::predefine();
}
