//! What each parameter is in Fortran, and how it becomes the C one.

use super::conversion::Conversion::{self, *};
use super::conversion::{self, Kind};
use super::{Abi, Binding, Procedure};
use crate::calls::Direction::{In, InOut, Out};
use crate::calls::{Parameter, Width};
use crate::kinds::Shape;

pub const ADDRESS: &str = "integer(MPI_ADDRESS_KIND)";
const CHOICE: &str = "type(*)";

/// A dummy argument.
pub struct Dummy<'a> {
    pub name: &'a str,
    /// How the converter is told of it.
    pub parameter: conversion::Parameter,
    /// `None` for a parameter that only C has.
    pub data_type: Option<String>,
    /// What follows the type, each with its comma.
    pub attributes: String,
    pub dimensions: &'static str,
}

impl<'a> Dummy<'a> {
    pub fn new(procedure: &Procedure, parameter: &'a Parameter) -> Self {
        let (data_type, conversion) = match parameter.kind.shape {
            _ if is_only_in_c(procedure, parameter) => (None, Unchanged),
            _ if is_choice(procedure, parameter) => {
                (Some(CHOICE.into()), choice(procedure, parameter))
            }
            Shape::Number(..) => some(number(procedure, parameter)),
            Shape::Handle => some(handle(procedure, parameter)),
            Shape::Status if procedure.is_f08() || parameter.kind.name == "F08_status" => {
                some(("type(MPI_Status)", Status))
            }
            Shape::Status => some(("integer", Status)),
            Shape::Function if procedure.is_f08() => {
                let interface = parameter.kind.c_type(procedure.width);
                some((
                    format!("procedure({interface})"),
                    callback(procedure, parameter),
                ))
            }
            Shape::Function => some(("external", callback(procedure, parameter))),
            Shape::Memory(..) if parameter.kind.name == "ranges" => some(("integer", Unchanged)),
            Shape::Memory(..) if parameter.kind.name == "pointer" => {
                some(pointer(procedure, parameter))
            }
            Shape::Memory(..) => some(("character(*)", string(parameter))),
        };
        let is_its_kind = |kind: &Kind| format!("{kind:?}") == parameter.kind.name;
        Self {
            name: &parameter.name,
            attributes: attributes(procedure, parameter, conversion),
            dimensions: dimensions(procedure, parameter),
            data_type,
            parameter: conversion::Parameter {
                conversion,
                kind: Kind::ALL
                    .into_iter()
                    .find(is_its_kind)
                    .unwrap_or(Kind::Other),
                is_written: parameter.direction != In,
            },
        }
    }

    /// Whether it is a buffer of any type.
    pub fn is_choice(&self) -> bool {
        self.data_type.as_deref() == Some(CHOICE)
    }
}

impl Procedure<'_> {
    fn is_f08(&self) -> bool {
        self.binding == Binding::F08
    }

    pub(super) fn is_collective(&self) -> bool {
        matches!(self.chapter, "collectives" | "neighborhoods")
    }

    fn gives_request(&self) -> bool {
        self.call.parameters.iter().any(|it| it.is(Out, "Request"))
    }

    /// Whether it uses its buffers after it has returned.
    fn keeps_buffers(&self) -> bool {
        let name = &self.call.name;
        self.gives_request()
            || self.chapter == "one_sided"
            || name.ends_with("_begin")
            || name.contains("attach")
    }
}

fn some((text, conversion): (impl Into<String>, Conversion)) -> (Option<String>, Conversion) {
    (Some(text.into()), conversion)
}

fn is_only_in_c(procedure: &Procedure, parameter: &Parameter) -> bool {
    matches!(&*parameter.name, "argc" | "argv") && procedure.chapter != "processes"
}

fn is_choice(procedure: &Procedure, parameter: &Parameter) -> bool {
    parameter.kind.name == "buffer"
        || parameter.name == "base" && parameter.kind.name == "pointer"
        || parameter.name == "buffer_addr" && !procedure.is_f08()
}

fn choice(procedure: &Procedure, parameter: &Parameter) -> Conversion {
    let (name, is_collective) = (&*procedure.call.name, procedure.is_collective());
    let takes_only_address = name.ends_with("_end")
        || matches!(
            name,
            "MPI_Get_address"
                | "MPI_Free_mem"
                | "MPI_Win_detach"
                | "MPI_Fetch_and_op"
                | "MPI_Compare_and_swap"
        );
    // A collective's count may be for each rank, or be ignored.
    let is_counted = !is_collective && has_count_and_datatype(procedure, parameter);
    match () {
        _ if parameter.name == "buffer_addr" => Discarded,
        _ if !procedure.is_mpich_f08() => Buffer,
        _ if takes_only_address => SectionStart,
        _ if !procedure.keeps_buffers() && is_counted => SectionCounted,
        _ if !procedure.keeps_buffers() => SectionBlocking,
        _ if procedure.chapter == "partitioned" => SectionPartitioned,
        _ if is_collective && !name.ends_with("_init") => SectionNonblocking,
        _ if is_collective && name != "MPI_Bcast_init" => SectionPersistent,
        _ if has_count_and_datatype(procedure, parameter) => SectionTyped,
        _ => SectionContiguous,
    }
}

fn has_count_and_datatype(procedure: &Procedure, buffer: &Parameter) -> bool {
    let mut triples = procedure.call.parameters.windows(3);
    triples.any(|it| it[0].name == buffer.name && it[1].is_scalar() && it[2].is(In, "Datatype"))
}

fn number(procedure: &Procedure, parameter: &Parameter) -> (&'static str, Conversion) {
    let data_type = match &*parameter.kind.c_type(procedure.width) {
        "MPI_Aint" if procedure.is_from_first_version() => {
            let conversion = match parameter {
                _ if parameter.array => NarrowList,
                _ if parameter.is_scalar() => Integer,
                _ => Narrow,
            };
            return ("integer", conversion);
        }
        "MPI_Aint" => ADDRESS,
        "MPI_Count" => "integer(MPI_COUNT_KIND)",
        "MPI_Offset" => "integer(MPI_OFFSET_KIND)",
        _ if parameter.kind.name == "logical" => "logical",
        _ => "integer",
    };
    let conversion = match &*parameter.name {
        _ if parameter.is_scalar() && data_type.ends_with("KIND)") => Long,
        _ if parameter.is_scalar() => Integer,
        _ if parameter.kind.name == "weight" => List,
        "array_of_errcodes" => List,
        "index" if procedure.chapter == "requests" => Index,
        "array_of_indices" => Indices,
        "buflen" | "pset_len" => Room,
        _ => Unchanged,
    };
    (data_type, conversion)
}

fn handle(procedure: &Procedure, parameter: &Parameter) -> (String, Conversion) {
    let kind = &*parameter.kind.name;
    let conversion = match kind {
        _ if procedure.abi == Abi::OpenMpi || kind == "File" => wide_handle(procedure, parameter),
        _ if parameter.is_scalar() => Integer,
        _ => Unchanged,
    };
    match procedure.binding {
        Binding::Integers => ("integer".into(), conversion),
        Binding::F08 => (format!("type(MPI_{kind})"), conversion),
    }
}

/// A handle that is a pointer in C.
fn wide_handle(procedure: &Procedure, parameter: &Parameter) -> Conversion {
    let is_neighborly = procedure.chapter == "neighborhoods";
    match (&*parameter.name, parameter.direction) {
        _ if parameter.is_scalar() => Handle,
        (_, InOut) if !parameter.array => HandleVariable,
        (_, Out) if !parameter.array => NewHandle,
        (_, Out) => NewHandles,
        ("array_of_info", _) => RootHandles,
        ("sendtypes", _) if is_neighborly => DestinationTypes,
        ("recvtypes", _) if is_neighborly => SourceTypes,
        ("sendtypes" | "recvtypes", _) => PeerTypes,
        _ => Handles,
    }
}

/// The callbacks that have extra state are given adapters, by that argument's conversion.
fn callback(procedure: &Procedure, parameter: &Parameter) -> Conversion {
    let is_stateless = parameter.name == "user_fn" || parameter.name.ends_with("errhandler_fn");
    if is_stateless && procedure.abi == Abi::OpenMpi {
        Callback
    } else {
        Unchanged
    }
}

fn pointer(procedure: &Procedure, parameter: &Parameter) -> (&'static str, Conversion) {
    let is_narrow = procedure.is_from_first_version();
    match (&*parameter.name, parameter.direction) {
        ("attribute_val", In) if is_narrow => ("integer", NarrowAttribute),
        ("attribute_val", _) if is_narrow => ("integer", NarrowAttributeOut),
        ("attribute_val", In) => (ADDRESS, Attribute),
        ("attribute_val", _) => (ADDRESS, AttributeOut),
        ("extra_state", _) if is_narrow => ("integer", NarrowKeyvalState),
        ("extra_state", _) if procedure.chapter == "caching" => (ADDRESS, KeyvalState),
        ("extra_state", _) if procedure.chapter == "requests" => (ADDRESS, RequestState),
        ("extra_state", _) => (ADDRESS, DatarepState),
        ("logical_true" | "logical_false", _) => ("logical", Unchanged),
        ("buffer_addr", _) => ("type(c_ptr)", Detached),
        _ if procedure.is_f08() => ("type(c_ptr)", Unchanged),
        _ => (ADDRESS, Unchanged),
    }
}

fn string(parameter: &Parameter) -> Conversion {
    match &*parameter.name {
        _ if parameter.direction == Out => TextOut,

        "argv" => Arguments,
        "array_of_commands" => Commands,
        "array_of_argv" => ArgumentLists,
        "key" | "value" | "command" | "port_name" | "service_name" => Stripped,
        _ => Text,
    }
}

fn dimensions(procedure: &Procedure, parameter: &Parameter) -> &'static str {
    match &*parameter.kind.name {
        _ if is_choice(procedure, parameter) && procedure.is_f08() => "(..)",
        _ if is_choice(procedure, parameter) => "(*)",
        "Status" if !procedure.is_f08() && parameter.array => "(MPI_STATUS_SIZE, *)",
        "Status" if !procedure.is_f08() => "(MPI_STATUS_SIZE)",
        "ranges" => "(3, *)",
        "strings" => "(*)",
        "string_lists" => "(count, *)",
        _ if parameter.array => "(*)",
        _ => "",
    }
}

/// Only `mpi_f08` states intents, since older programs count on their absence.
fn attributes(procedure: &Procedure, parameter: &Parameter, conversion: Conversion) -> String {
    if !procedure.is_f08() || parameter.kind.shape == Shape::Function {
        return String::new();
    }
    let is_choice = is_choice(procedure, parameter);
    let intent = match parameter.direction {
        _ if matches!(conversion, RequestState) || procedure.call.name == "MPI_Get_address" => "",
        _ if procedure.call.name == "MPI_Cancel" => ", intent(in)",
        In => ", intent(in)",
        _ if is_choice || matches!(conversion, Status | List) => "",
        Out => ", intent(out)",
        InOut => ", intent(inout)",
    };
    let is_asynchronous = is_choice && (procedure.keeps_buffers() || conversion == SectionStart);
    intent.to_owned()
        + if is_asynchronous {
            ", asynchronous"
        } else {
            ""
        }
}

/// Whether a compiler can tell a call's twins apart. `MPI_Aint` and `MPI_Count` are one kind.
pub fn twins_differ(procedure: &Procedure) -> bool {
    let mut kinds = procedure.call.parameters.iter().map(|it| &it.kind);
    kinds.any(|kind| kind.widens() && kind.c_type(Width::Small) == "int")
}
