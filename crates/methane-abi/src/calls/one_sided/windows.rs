//! Making, asking about and freeing windows, and memory for them.

use std::sync::Arc;

use methane_mpir::Group;
use methane_mpir::device::Region;
use methane_mpir::rma::{Flavor, Memory};

use crate::prelude::*;

/// `MPI_Alloc_mem`.
#[inline]
pub fn alloc_mem(size: usize, info: Info, base: OutAddress) -> Result<()> {
    base.set(
        runtime::process()
            .allocator()
            .allocate(size, &info)?
            .as_ptr(),
    );
    Ok(())
}

/// `MPI_Free_mem`.
#[inline]
pub fn free_mem(base: Address) -> Result<()> {
    let start = base.get::<u8>();
    if !start.is_null() {
        // SAFETY: the caller of the call is done with the memory.
        unsafe { runtime::process().allocator().free(start) }?;
    }
    Ok(())
}

/// `MPI_Win_create`.
pub fn win_create(
    base: Address,
    size: i64,
    unit: i64,
    info: Info,
    comm: &Comm,
    win: New<Window>,
) -> Result<()> {
    // SAFETY: the caller of the call keeps the memory until it frees the window.
    publish(
        unsafe { Window::create(comm, region(base, size)?, check_unit(unit)?, &info) }?,
        win,
    )
}

/// `MPI_Win_allocate`.
pub fn win_allocate(
    size: i64,
    unit: i64,
    info: Info,
    comm: &Comm,
    base: OutAddress,
    win: New<Window>,
) -> Result<()> {
    let window = Window::allocate(comm, check_size(size)?, check_unit(unit)?, &info)?;
    base.set(window.memory().region.start);
    publish(window, win)
}

/// `MPI_Win_allocate_shared`.
pub fn win_allocate_shared(
    size: i64,
    unit: i64,
    info: Info,
    comm: &Comm,
    base: OutAddress,
    win: New<Window>,
) -> Result<()> {
    let window = Window::allocate_shared(comm, check_size(size)?, check_unit(unit)?, &info)?;
    base.set(window.memory().region.start);
    publish(window, win)
}

/// `MPI_Win_create_dynamic`.
pub fn win_create_dynamic(info: Info, comm: &Comm, win: New<Window>) -> Result<()> {
    publish(Window::dynamic(comm, &info)?, win)
}

/// Gives a window its handle and its predefined attributes.
fn publish(window: Window, win: New<Window>) -> Result<()> {
    let Memory { region, unit } = window.memory();
    let flavor = match window.flavor() {
        Flavor::Create => abi().win_flavor_create,
        Flavor::Allocate => abi().win_flavor_allocate,
        Flavor::Shared => abi().win_flavor_shared,
        Flavor::Dynamic => abi().win_flavor_dynamic,
    };
    let int = |value| Attribute::Int(Arc::new(value));
    let handle = win.set(window)?;
    for (keyval, value) in [
        (abi().win_base, Attribute::address(region.start)),
        (
            abi().win_size,
            Attribute::Aint(Arc::new(region.len as isize)),
        ),
        (
            abi().win_disp_unit,
            int(unit.try_into().unwrap_or(abi().undefined)),
        ),
        (abi().win_create_flavor, int(flavor)),
        (abi().win_model, int(abi().win_unified)),
    ] {
        handle.annex().add_preset(keyval, value);
    }
    Ok(())
}

fn check_size(size: i64) -> Result<usize> {
    ensure!(size >= 0, Size, "size is {size}, but cannot be negative");
    Ok(size as usize)
}

fn check_unit(unit: i64) -> Result<usize> {
    ensure!(unit > 0, Disp, "disp_unit is {unit}, but must be positive");
    Ok(unit as usize)
}

fn region(base: Address, size: i64) -> Result<Region> {
    let (start, len) = (base.get(), check_size(size)?);
    Ok(Region { start, len })
}

/// `MPI_Win_attach`.
pub fn win_attach(win: &Window, base: Address, size: i64) -> Result<()> {
    // SAFETY: the caller of the call keeps the memory until it detaches it.
    Ok(unsafe { win.attach(region(base, size)?) }?)
}

/// `MPI_Win_detach`.
pub fn win_detach(win: &Window, base: Address) -> Result<()> {
    Ok(win.detach(base.get())?)
}

/// `MPI_Win_shared_query`.
pub fn win_shared_query(
    win: &Window,
    rank: Destination,
    size: Out,
    unit: Out,
    base: OutAddress,
) -> Result<()> {
    let memory = win.shared_memory(rank)?;
    size.set(memory.region.len);
    base.set(memory.region.start);
    Ok(unit.try_set(memory.unit)?)
}

/// `MPI_Win_get_group`.
pub fn win_get_group(win: &Window, group: New<Group>) -> Result<()> {
    Ok(group.set_group(win.group().clone())?)
}

/// `MPI_Win_get_info`.
pub fn win_get_info(win: &Window, info: New<InfoObject>) -> Result<()> {
    info.set(win.info())?;
    Ok(())
}

/// `MPI_Win_set_info`.
pub fn win_set_info(win: &Window, info: Info) -> Result<()> {
    win.set_info(&info);
    Ok(())
}

/// `MPI_Win_free`: the window goes even if a rank has failed.
pub fn win_free(win: Owned<Window>) -> Result<()> {
    match win.close() {
        Err(error) if error.class() == Class::RmaSync => Err(error.into()),
        closed => win.free_after(closed.map_err(Failure::from)),
    }
}
