//! The objects behind handles, one file for each kind.

mod attribute;
mod datatype;
mod info;
mod operation;

pub use attribute::Attribute;
pub use datatype::Type;
pub use info::InfoObject;
pub use operation::Operation;

/// Gives the constants that need no running MPI their objects.
pub(crate) fn predefine() {
    datatype::predefine();
    info::predefine();
    operation::predefine();
}
