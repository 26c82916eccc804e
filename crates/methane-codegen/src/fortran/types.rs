//! Writing what `mpi_f08` repeats for each type: handles, comparisons, `MPI_Sizeof` and callbacks.

use super::parameters::ADDRESS;
use crate::entry_points::join;
use crate::kinds::NARROW_HANDLES;

const COMPARISONS: [(&str, &str); 2] = [("eq", "=="), ("neq", "/=")];

/// The end of the name of each `MPI_Sizeof`, and the type that it takes.
const SIZED: [(&str, &str); 12] = [
    ("character", "character"),
    ("logical", "logical"),
    ("xint8", "integer(1)"),
    ("xint16", "integer(2)"),
    ("xint32", "integer(4)"),
    ("xint64", "integer(8)"),
    ("xreal32", "real(4)"),
    ("xreal64", "real(8)"),
    ("xreal128", "real(16)"),
    ("xcomplex32", "complex(4)"),
    ("xcomplex64", "complex(8)"),
    ("xcomplex128", "complex(16)"),
];

pub fn handles() -> impl Iterator<Item = &'static str> {
    NARROW_HANDLES.into_iter().chain(["File"])
}

pub fn declarations() -> String {
    let mut text = String::new();
    for kind in handles() {
        text += &format!("type, bind(c), public :: MPI_{kind}\n  integer :: MPI_VAL\nend type\n");
    }
    let mut generic = |name: &str, specifics: String| {
        text += &format!("interface {name}\n  module procedure {specifics}\nend interface\n");
    };
    for (name, operator) in COMPARISONS {
        let specifics = join(handles(), |kind| format!("MPI_{kind}_{name}"));
        generic(&format!("operator({operator})"), specifics);
    }
    generic(
        "MPI_Sizeof",
        join(SIZED, |it| format!("MPI_Sizeof_{}", it.0)),
    );
    text
}

pub fn procedures() -> String {
    let mut text = String::new();
    for kind in handles() {
        for (name, operator) in COMPARISONS {
            text += &format!(
                "elemental logical function MPI_{kind}_{name}(a, b)
                   type(MPI_{kind}), intent(in) :: a, b
                   MPI_{kind}_{name} = a%MPI_VAL {operator} b%MPI_VAL
                 end function\n"
            );
        }
    }
    for (name, data_type) in SIZED {
        text += &format!(
            "subroutine MPI_Sizeof_{name}(x, size, ierror)
               {data_type}, intent(in) :: x(..)
               integer, intent(out) :: size
               integer, optional, intent(out) :: ierror
               size = storage_size(x) / 8
               if (present(ierror)) ierror = 0
             end subroutine\n"
        );
    }
    text
}

/// The abstract interfaces that come in families, and the predefined procedures that have them.
pub fn callbacks() -> String {
    let (mut bodies, mut predefined) = (String::new(), String::new());
    for (kind, handle) in [("Comm", "Comm"), ("Type", "Datatype"), ("Win", "Win")] {
        bodies += &attribute_callbacks(kind, handle);
        predefined += &format!(
            "procedure(MPI_{kind}_copy_attr_function) :: MPI_{kind}_null_copy_fn, MPI_{kind}_dup_fn
             procedure(MPI_{kind}_delete_attr_function) :: MPI_{kind}_null_delete_fn\n"
        );
    }
    for kind in ["Comm", "File", "Session", "Win"] {
        bodies += &format!(
            "subroutine MPI_{kind}_errhandler_function(handle, error_code)
               import
               type(MPI_{kind}) :: handle
               integer :: error_code
             end subroutine\n"
        );
    }
    for (twin, count) in [("", "integer"), ("_c", "integer(MPI_COUNT_KIND)")] {
        bodies += &counted_callbacks(twin, count);
        predefined += &format!(
            "procedure(MPI_Datarep_conversion_function{twin}) :: MPI_CONVERSION_FN_NULL{twin}\n"
        );
    }
    format!("abstract interface\n{bodies}end interface\n{predefined}")
}

fn attribute_callbacks(kind: &str, handle: &str) -> String {
    format!(
        "subroutine MPI_{kind}_copy_attr_function(old, keyval, state, value_in, value_out, flag, ierror)
           import
           type(MPI_{handle}) :: old
           integer :: keyval, ierror
           {ADDRESS} :: state, value_in, value_out
           logical :: flag
         end subroutine
         subroutine MPI_{kind}_delete_attr_function(owner, keyval, attribute_val, state, ierror)
           import
           type(MPI_{handle}) :: owner
           integer :: keyval, ierror
           {ADDRESS} :: attribute_val, state
         end subroutine\n"
    )
}

fn counted_callbacks(twin: &str, count: &str) -> String {
    format!(
        "subroutine MPI_User_function{twin}(invec, inoutvec, len, datatype)
           import
           type(c_ptr), value :: invec, inoutvec
           {count} :: len
           type(MPI_Datatype) :: datatype
         end subroutine
         subroutine MPI_Datarep_conversion_function{twin}(userbuf, datatype, count, filebuf, position, state, ierror)
           import
           type(c_ptr), value :: userbuf, filebuf
           type(MPI_Datatype) :: datatype
           {count} :: count
           integer(MPI_OFFSET_KIND) :: position
           {ADDRESS} :: state
           integer :: ierror
         end subroutine\n"
    )
}
