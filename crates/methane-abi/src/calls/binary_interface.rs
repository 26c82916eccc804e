//! Inquiries about the ABI, and what a Fortran layer on top of it may tell the library.

use std::sync::Mutex;

use crate::lock;
use crate::prelude::*;

/// `MPI_Abi_get_version`: -1 in both, for any ABI but the standard's.
pub fn abi_get_version(major: Out, minor: Out) -> Result<()> {
    major.set(abi().abi_version);
    minor.set(abi().abi_subversion);
    Ok(())
}

/// `MPI_Abi_get_info`.
pub fn abi_get_info(info: New<InfoObject>) -> Result<()> {
    let keys = ["mpi_aint_size", "mpi_count_size", "mpi_offset_size"];
    info.set(Info::from_iter(keys.map(|key| (key, size_of::<i64>()))))?;
    Ok(())
}

/// The sizes of the Fortran types, which Methane's predefined datatypes are built with.
const FORTRAN_SIZES: [(&str, usize); 4] = [
    ("mpi_logical_size", 4),
    ("mpi_integer_size", 4),
    ("mpi_real_size", 4),
    ("mpi_double_precision_size", 8),
];

const FORTRAN_TYPES: &str = "logical1 logical2 logical4 logical8 logical16 \
    integer1 integer2 integer4 integer8 integer16 real2 real4 real8 real16 \
    complex4 complex8 complex16 complex32 double_complex";

/// What a Fortran layer on top of the library has told it.
static FORTRAN_INFO: Mutex<Option<Info>> = Mutex::new(None);
static FORTRAN_BOOLEANS_SET: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// `MPI_Abi_get_fortran_info`: in any ABI but the standard's, the null handle until it is set.
/// The optional types of such a program depend on which version's header it was built with.
pub fn abi_get_fortran_info(info: New<InfoObject>) -> Result<()> {
    if abi().abi_version < 0 && lock(&FORTRAN_INFO).is_none() {
        info.set_null();
        return Ok(());
    }
    let mut hints = Info::from_iter(FORTRAN_SIZES);
    hints.extend(
        FORTRAN_TYPES
            .split(' ')
            .map(|name| (format!("mpi_{name}_supported"), true)),
    );
    hints.extend(lock(&FORTRAN_INFO).iter().flat_map(Info::iter));
    info.set(hints)?;
    Ok(())
}

/// `MPI_Abi_set_fortran_info`: once, and only with the sizes that the library is built with.
pub fn abi_set_fortran_info(info: &InfoObject) -> Result<()> {
    let hints = info.hints().clone();
    for (key, size) in FORTRAN_SIZES {
        let given = hints.parse(key).unwrap_or(size);
        ensure!(
            given == size,
            Abi,
            "{key} is {given}, but the library is built for {size}"
        );
    }
    let mut told = lock(&FORTRAN_INFO);
    ensure!(told.is_none(), Abi, "the Fortran info is already set");
    *told = Some(hints);
    Ok(())
}

/// `MPI_Abi_get_fortran_booleans`: the reductions give 1 and 0.
pub fn abi_get_fortran_booleans(
    size: usize,
    truth: Address,
    falsehood: Address,
    is_set: Out,
) -> Result<()> {
    // SAFETY: the caller of the call lends the memory to it alone.
    unsafe {
        logical(truth, size)?.unpack(0, &1_u128.to_le_bytes()[..size]);
        logical(falsehood, size)?.unpack(0, &0_u128.to_le_bytes()[..size]);
    }
    is_set.set(true);
    Ok(())
}

/// `MPI_Abi_set_fortran_booleans`: once for each size, and only with the library's own values.
pub fn abi_set_fortran_booleans(size: usize, truth: Address, falsehood: Address) -> Result<()> {
    for (address, value) in [(truth, 1_u128), (falsehood, 0)] {
        let given = logical(address, size)?.as_buffer().to_vec();
        let agrees = given == value.to_le_bytes()[..size];
        ensure!(
            agrees,
            Abi,
            "a logical has the bytes {given:?}, but the library is built for {value}"
        );
    }
    let mut sizes = lock(&FORTRAN_BOOLEANS_SET);
    ensure!(
        !sizes.contains(&size),
        Abi,
        "the logicals of {size} bytes are already set"
    );
    sizes.push(size);
    Ok(())
}

fn logical(address: Address, size: usize) -> Result<BufferMut<'static>> {
    ensure!(
        size.is_power_of_two() && size <= 16,
        Arg,
        "no logical has {size} bytes"
    );
    Ok(address.buffer_mut(size, Datatype::of(methane_datatype::Predefined::Byte))?)
}
