//! Packing into the user's own buffers, natively or in external32.

use std::borrow::Cow;

use methane_datatype::Predefined;

use crate::prelude::*;

/// `MPI_Pack`.
#[inline(always)]
pub fn pack(
    inbuf: Buffer,
    outbuf: Address,
    Count(outsize): Count,
    position: Out,
    comm: Raw,
) -> Result<()> {
    check_communicator(comm)?;
    let packed = claim(outbuf, outsize, position, inbuf.len())?;
    // SAFETY: the caller of the call lends the memory to it alone.
    unsafe { packed.copy_from(inbuf) };
    Ok(())
}

/// `MPI_Unpack`.
#[inline(always)]
pub fn unpack(
    inbuf: Address,
    Count(insize): Count,
    position: Out,
    outbuf: BufferMut,
    comm: Raw,
) -> Result<()> {
    check_communicator(comm)?;
    let packed = claim(inbuf, insize, position, outbuf.len())?;
    // SAFETY: the caller of the call lends the memory to it alone.
    unsafe { outbuf.copy_from(packed.as_buffer()) };
    Ok(())
}

/// `MPI_Pack_size`.
pub fn pack_size(Count(incount): Count, datatype: &Type, comm: Raw, size: Out) -> Result<()> {
    check_communicator(comm)?;
    size.set(datatype.packed_size(incount)?);
    Ok(())
}

/// `MPI_Pack_external`.
pub fn pack_external(
    datarep: Cow<str>,
    inbuf: Buffer,
    outbuf: Address,
    Count(outsize): Count,
    position: Out,
) -> Result<()> {
    let len = external_size(&datarep, inbuf.count(), inbuf.datatype())?;
    let external = claim(outbuf, outsize, position, len)?;
    if len > 0 {
        // SAFETY: it is `len` bytes of the caller's, which the standard keeps apart from `inbuf`.
        inbuf.pack_external(unsafe { std::slice::from_raw_parts_mut(external.base(), len) });
    }
    Ok(())
}

/// `MPI_Unpack_external`.
pub fn unpack_external(
    datarep: Cow<str>,
    inbuf: Address,
    Count(insize): Count,
    position: Out,
    outbuf: BufferMut,
) -> Result<()> {
    let len = external_size(&datarep, outbuf.count(), outbuf.datatype())?;
    let external = claim(inbuf, insize, position, len)?;
    if len > 0 {
        // SAFETY: it is `len` bytes of the caller's, which the standard keeps apart from `outbuf`.
        unsafe { outbuf.unpack_external(std::slice::from_raw_parts(external.base(), len)) };
    }
    Ok(())
}

/// `MPI_Pack_external_size`.
pub fn pack_external_size(
    datarep: Cow<str>,
    Count(incount): Count,
    datatype: &Type,
    size: Out,
) -> Result<()> {
    size.set(external_size(&datarep, incount, datatype)?);
    Ok(())
}

/// The packed form is the same for every communicator, so that is all there is to do with one.
#[inline(always)]
fn check_communicator(comm: Raw) -> Result<()> {
    Kind::Comm.annex(comm)?;
    Ok(())
}

/// The next `len` bytes of a packed buffer, which `position` then moves past.
#[inline(always)]
fn claim(buffer: Address, size: usize, position: Out, len: usize) -> Result<BufferMut<'static>> {
    let start: usize = position.get()?;
    let end = start + len;
    ensure!(
        end <= size,
        Truncate,
        "{len} bytes from position {start} do not fit in a packed buffer of {size}"
    );
    let claimed = buffer
        .buffer_mut(end, Datatype::of(Predefined::Packed))?
        .slice(start, len);
    position.set(end);
    Ok(claimed)
}

fn external_size(datarep: &str, count: usize, datatype: &Datatype) -> Result<usize> {
    ensure!(
        datarep.eq_ignore_ascii_case("external32"),
        UnsupportedDatarep,
        "datarep is {datarep:?}, but only \"external32\" can be packed"
    );
    // No type is larger outside than inside, so this rules out overflow.
    datatype.packed_size(count)?;
    Ok(count * datatype.external_size())
}
