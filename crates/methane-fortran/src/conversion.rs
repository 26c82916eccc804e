//! The ways in which a Fortran argument becomes a C argument. The generator compiles this file too.

/// The most parameters that a call may have.
pub const MOST: usize = 13;

/// How a stub describes one parameter.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Parameter {
    pub conversion: Conversion,
    pub kind: Kind,
    /// Whether the call writes it.
    pub is_written: bool,
}

/// The kind of a handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    Request,
    Message,
    Comm,
    Win,
    File,
    Group,
    Info,
    Errhandler,
    Session,
    Op,
    Datatype,
    /// The parameter is no handle.
    Other,
}

impl Kind {
    /// In the order of their numbers.
    #[rustfmt::skip]
    pub const ALL: [Self; 12] = {
        use Kind::*;
        [Request, Message, Comm, Win, File, Group, Info, Errhandler, Session, Op, Datatype, Other]
    };
}

/// What is done to one argument. Fortran passes each by reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Conversion {
    /// C takes the same reference.
    Unchanged,
    /// An `INTEGER`, `LOGICAL` or handle that C takes by value.
    Integer,
    /// A 64-bit integer that C takes by value.
    Long,
    /// The address of a buffer, or one of the constants that stand for one.
    Buffer,
    /// One status or several, which may be ignored.
    Status,
    /// An array of weights or error codes, or one of the constants that stand for one.
    List,

    /// A handle that C takes by value, with 64 bits.
    Handle,
    /// Such a handle that the call may change.
    HandleVariable,
    /// Such a handle that the call gives.
    NewHandle,
    /// As many such handles as the first argument says.
    Handles,
    /// The same, at the root of a spawn only.
    RootHandles,
    /// Room for as many as the argument three before says.
    NewHandles,
    /// A datatype for each rank that the communicator can send to.
    PeerTypes,
    /// A datatype for each neighbour that sends to this rank.
    SourceTypes,
    /// A datatype for each neighbour that this rank sends to.
    DestinationTypes,
    /// A procedure that C calls with such a handle, and with no state of ours.
    Callback,

    /// An array section, of which only the first element counts.
    SectionStart,
    /// A section that is used until the call returns.
    SectionBlocking,
    /// The same, where the next two arguments describe all that is used.
    SectionCounted,
    /// A section that is used until the call's request completes.
    SectionNonblocking,
    /// A section that is used each time that the call's request is started.
    SectionPersistent,
    /// The same, in partitions.
    SectionPartitioned,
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
