//! The C calls that conversions make for themselves, and the raising of their errors.

use std::ffi::{CString, c_char, c_void};

use crate::constants::*;
use crate::conversion::Kind;
use crate::frame::{Frame, Word};
use crate::handles;

/// Takes the start and length of a run of bytes, and the handle and size of the basic type there.
type Visitor<'a> = &'a mut dyn FnMut(usize, usize, i32, usize);

unsafe extern "C-unwind" {
    safe fn PMPI_Comm_rank(comm: Word, rank: &mut i32) -> i32;
    safe fn PMPI_Comm_size(comm: Word, size: &mut i32) -> i32;
    safe fn PMPI_Comm_remote_size(comm: Word, size: &mut i32) -> i32;
    safe fn PMPI_Comm_test_inter(comm: Word, flag: &mut i32) -> i32;
    safe fn PMPI_Topo_test(comm: Word, topology: &mut i32) -> i32;
    safe fn PMPI_Cartdim_get(comm: Word, dimensions: &mut i32) -> i32;
    safe fn PMPI_Graph_neighbors_count(comm: Word, rank: i32, count: &mut i32) -> i32;
    safe fn PMPI_Dist_graph_neighbors_count(
        comm: Word,
        sources: &mut i32,
        destinations: &mut i32,
        weighted: &mut i32,
    ) -> i32;

    // These are for array sections, and so have MPICH's handles.
    fn methane_for_each_run(
        datatype: Word,
        count: usize,
        visit: unsafe extern "C" fn(*mut c_void, isize, usize, Word, usize),
        state: *mut c_void,
    );
    pub safe fn PMPI_Type_get_extent(datatype: i32, lb: &mut isize, extent: &mut isize) -> i32;
    pub safe fn PMPI_Type_get_true_extent(datatype: i32, lb: &mut isize, extent: &mut isize)
    -> i32;
    pub safe fn PMPI_Type_create_hvector_c(
        count: usize,
        blocklength: usize,
        stride: isize,
        oldtype: i32,
        newtype: &mut i32,
    ) -> i32;
    pub fn PMPI_Type_create_struct_c(
        count: usize,
        blocklengths: *const usize,
        displacements: *const isize,
        types: *const i32,
        newtype: &mut i32,
    ) -> i32;
    pub safe fn PMPI_Type_commit(datatype: &mut i32) -> i32;
    pub safe fn PMPI_Type_free(datatype: &mut i32) -> i32;

    safe fn PMPI_Add_error_code(class: i32, code: &mut i32) -> i32;
    fn PMPI_Add_error_string(code: i32, text: *const c_char) -> i32;
    safe fn PMPI_Comm_call_errhandler(comm: Word, code: i32) -> i32;
    safe fn PMPI_Win_call_errhandler(win: Word, code: i32) -> i32;
    safe fn PMPI_File_call_errhandler(file: Word, code: i32) -> i32;
}

/// An error code that has already been through its handler.
pub struct Raised(pub i32);

/// The outcome of a C call.
pub fn check(code: i32) -> Result<(), Raised> {
    if code == 0 { Ok(()) } else { Err(Raised(code)) }
}

/// The one integer that a call gives.
fn ask(call: impl FnOnce(&mut i32) -> i32) -> Result<i32, Raised> {
    let mut answer = 0;
    check(call(&mut answer)).map(|()| answer)
}

/// Both spawns end with the root, the communicator and two results.
pub fn is_root_of_spawn(frame: &Frame) -> Result<bool, Raised> {
    let root = frame.given.len() - 4;
    let rank = ask(|rank| PMPI_Comm_rank(frame.words[root + 1], rank))?;
    Ok(rank as Word == frame.words[root])
}

/// How many ranks a communicator can send to.
pub fn peers(comm: Word) -> Result<i32, Raised> {
    match ask(|flag| PMPI_Comm_test_inter(comm, flag))? {
        0 => ask(|size| PMPI_Comm_size(comm, size)),
        _ => ask(|size| PMPI_Comm_remote_size(comm, size)),
    }
}

/// How many sources and destinations this rank has. There are none without a topology.
pub fn neighbors(comm: Word) -> Result<[i32; 2], Raised> {
    let topology = ask(|topology| PMPI_Topo_test(comm, topology))? as Word;
    let mut counts = [0; 2];
    if topology == MPI_CART {
        counts.fill(2 * ask(|dimensions| PMPI_Cartdim_get(comm, dimensions))?);
    } else if topology == MPI_GRAPH {
        let rank = ask(|rank| PMPI_Comm_rank(comm, rank))?;
        counts.fill(ask(|count| PMPI_Graph_neighbors_count(comm, rank, count))?);
    } else if topology == MPI_DIST_GRAPH {
        let [sources, destinations] = &mut counts;
        ask(|weighted| PMPI_Dist_graph_neighbors_count(comm, sources, destinations, weighted))?;
    }
    Ok(counts)
}

/// Visits `count` elements of a datatype that has no data below its start, in order.
pub fn for_each_run(datatype: i32, count: usize, mut visitor: Visitor) {
    unsafe extern "C" fn visit(
        state: *mut c_void,
        start: isize,
        length: usize,
        basic: Word,
        size: usize,
    ) {
        // SAFETY: it is the state that is given below.
        let visitor = unsafe { &mut *state.cast::<Visitor>() };
        visitor(start as usize, length, basic as i32, size);
    }
    // SAFETY: the state outlives the call, and is what `visit` takes.
    unsafe { methane_for_each_run(datatype as Word, count, visit, (&raw mut visitor).cast()) };
}

/// Raises `MPI_ERR_BUFFER` with this message, on the object of the call.
#[cold]
pub fn refuse_buffer(frame: &Frame, message: String) -> Raised {
    let mut code = MPI_ERR_BUFFER as i32;
    if PMPI_Add_error_code(code, &mut code) == 0 {
        let message = CString::new(message).unwrap_or_default();
        // SAFETY: it is a C string.
        unsafe { PMPI_Add_error_string(code, message.as_ptr()) };
    }
    let own = handles::to_c(Kind::Comm, MPI_COMM_SELF as i32);
    // A window that is still to be made is no subject, and its call has a communicator.
    match [Kind::Comm, Kind::Win, Kind::File].map(|kind| frame.first_of(kind)) {
        [None, Some(win), _] => PMPI_Win_call_errhandler(win, code),
        [None, _, Some(file)] => PMPI_File_call_errhandler(file, code),
        [comm, ..] => PMPI_Comm_call_errhandler(comm.unwrap_or(own), code),
    };
    Raised(code)
}
