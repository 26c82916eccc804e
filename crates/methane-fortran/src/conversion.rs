//! The ways in which a Fortran argument becomes a C argument. The generator compiles this file too.

/// The most parameters that a call may have.
pub const MOST: usize = 13;

/// What is done to one argument. Fortran passes each by reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Conversion {
    /// C takes the same reference.
    Unchanged,
    /// An `INTEGER`, `LOGICAL` or handle that C takes by value.
    Integer,
    /// The same, for a communicator, to whose handler the call's errors go.
    Comm,
    /// The same, for a window.
    Win,
    /// The same, for a file.
    File,
    /// A 64-bit integer that C takes by value.
    Long,
    /// The address of a buffer, or one of the constants that stand for one.
    Buffer,
    /// One status or several, which may be ignored.
    Status,
    /// An array of weights or error codes, or one of the constants that stand for one.
    List,
    /// A request that the call may complete.
    Request,
    /// As many such requests as the first argument says.
    Requests,

    /// An array section, of which only the first element counts.
    SectionStart,
    /// A section that is read before the call returns.
    SectionRead,
    /// A section that is written before the call returns.
    SectionWritten,
    /// A section that is read until the call's request completes.
    SectionReadLater,
    /// A section that is written until the call's request completes.
    SectionWrittenLater,
    /// A section that outlives the call, and that the next two arguments describe in full.
    SectionTyped,
    /// A section that must be contiguous.
    SectionContiguous,

    /// An `INTEGER` that C writes with 64 bits.
    Narrow,
    /// As many `INTEGER`s as the first argument says, which C reads with 64 bits.
    NarrowList,
    /// An address that C gives and Fortran has no use for.
    Discarded,
    /// The address of a buffer that was attached, which may be `MPI_BUFFER_AUTOMATIC`.
    Detached,
    /// An index that the call gives, which Fortran counts from 1.
    Index,
    /// As many such indices as the argument before says.
    Indices,

    /// A string, without its trailing blanks.
    Text,
    /// A string, without its leading and trailing blanks.
    Stripped,
    /// A string that the call gives.
    TextOut,
    /// The length of such a string, in which C counts the terminator.
    Room,
    /// The arguments of a spawned program.
    Arguments,
    /// As many commands to spawn as the first argument says.
    Commands,
    /// The arguments of each of those.
    ArgumentLists,

    /// An address-sized value for an attribute.
    Attribute,
    /// An `INTEGER` value for an attribute.
    NarrowAttribute,
    /// Room for an address-sized value of an attribute.
    AttributeOut,
    /// Room for an `INTEGER` value of an attribute.
    NarrowAttributeOut,
    /// The address-sized extra state of a keyval's callbacks.
    KeyvalState,
    /// The `INTEGER` extra state of a keyval's callbacks.
    NarrowKeyvalState,
    /// The extra state of a generalised request's callbacks.
    RequestState,
    /// The extra state of a data representation's callbacks.
    DatarepState,
}

impl Conversion {
    /// Whether the compiler passes a length for it, after all the arguments.
    pub fn has_length(self) -> bool {
        use Conversion::*;
        matches!(
            self,
            Text | Stripped | TextOut | Arguments | Commands | ArgumentLists
        )
    }
}
