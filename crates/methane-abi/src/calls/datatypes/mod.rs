//! Datatypes: their life, their measures, and the elements in a status.

pub mod constructors;
pub mod contents;
pub mod kinds;
pub mod pack;

use crate::objects::Lease;
use crate::prelude::*;

/// `MPI_Type_commit`.
#[inline]
pub fn type_commit(datatype: Owned<Type>) -> Result<()> {
    datatype.commit();
    Ok(())
}

/// `MPI_Type_dup`.
pub fn type_dup(oldtype: Handle<Type>, newtype: New<Type>) -> Result<()> {
    newtype.set_null();
    let (duplicate, handle) = (Type::from(oldtype.dup()?), Reserved::new()?);
    if oldtype.is_committed() {
        duplicate.commit();
    }
    oldtype.copy_attributes_to(&handle)?;
    newtype.set_raw(handle.fill(duplicate).raw());
    Ok(())
}

/// `MPI_Type_free`.
pub fn type_free(datatype: Owned<Type>) -> Result<()> {
    ensure!(
        !kinds::is_kind(&datatype),
        Type,
        "the datatype of a Fortran kind cannot be freed"
    );
    Ok(Lease::from_user(datatype.give_up()?).map(drop)?)
}

/// `MPI_Type_size`, `MPI_Type_size_x`.
#[inline]
pub fn type_size(datatype: &Type, size: Out) -> Result<()> {
    size.set(datatype.size());
    Ok(())
}

/// `MPI_Type_get_extent`, `MPI_Type_get_extent_x`.
#[inline]
pub fn type_get_extent(datatype: &Type, lb: Out, extent: Out) -> Result<()> {
    type_lb(datatype, lb)?;
    type_extent(datatype, extent)
}

/// `MPI_Type_get_true_extent`, `MPI_Type_get_true_extent_x`.
pub fn type_get_true_extent(datatype: &Type, true_lb: Out, true_extent: Out) -> Result<()> {
    true_lb.set(datatype.true_lower_bound());
    true_extent.set(datatype.true_extent());
    Ok(())
}

/// `MPI_Type_extent`.
#[inline]
pub fn type_extent(datatype: &Type, extent: Out) -> Result<()> {
    extent.set(datatype.extent());
    Ok(())
}

/// `MPI_Type_lb`.
#[inline]
pub fn type_lb(datatype: &Type, displacement: Out) -> Result<()> {
    displacement.set(datatype.lower_bound());
    Ok(())
}

/// `MPI_Type_ub`.
pub fn type_ub(datatype: &Type, displacement: Out) -> Result<()> {
    displacement.set(datatype.lower_bound() + datatype.extent());
    Ok(())
}

/// `MPI_Get_address`, `MPI_Address`.
pub fn get_address(location: Address, address: Out) -> Result<()> {
    address.set(location.get::<u8>().addr() as isize);
    Ok(())
}

/// `MPI_Get_elements`, `MPI_Get_elements_x`.
pub fn get_elements(status: StatusRef, datatype: &Type, count: Out) -> Result<()> {
    count.set(datatype.elements(status.bytes()));
    Ok(())
}

/// `MPI_Status_set_elements`, `MPI_Status_set_elements_x`.
pub fn status_set_elements(status: StatusRef, datatype: &Type, Count(count): Count) -> Result<()> {
    let bytes = datatype
        .bytes_of_elements(count)
        .filter(|&bytes| isize::try_from(bytes).is_ok());
    status.set_bytes(
        bytes.ok_or_else(|| error!(Count, "no message of this datatype has {count} elements"))?,
    );
    Ok(())
}
