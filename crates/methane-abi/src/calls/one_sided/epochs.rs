//! Opening, flushing and closing epochs.

use methane_mpir::Group;
use methane_mpir::rma::Lock;

use crate::prelude::*;

/// Whether `assertions` holds `wanted`, and nothing but the standard's assertions.
#[inline(always)]
fn asserts(assertions: i32, wanted: i32) -> Result<bool> {
    let abi = abi();
    let known = abi.mode_nocheck
        | abi.mode_nostore
        | abi.mode_noput
        | abi.mode_noprecede
        | abi.mode_nosucceed;
    ensure!(
        assertions & !known == 0,
        Assert,
        "assert is {assertions:#x}, which is not made of MPI_MODE_ assertions"
    );
    Ok(assertions & wanted != 0)
}

/// `MPI_Win_fence`.
#[inline]
pub fn win_fence(assertions: i32, win: &Window) -> Result<()> {
    Ok(win.fence(asserts(assertions, abi().mode_nosucceed)?)?)
}

/// `MPI_Win_post`.
#[inline]
pub fn win_post(origins: &Group, assertions: i32, win: &Window) -> Result<()> {
    Ok(win.post(origins, asserts(assertions, abi().mode_nocheck)?)?)
}

/// `MPI_Win_start`.
#[inline]
pub fn win_start(targets: &Group, assertions: i32, win: &Window) -> Result<()> {
    Ok(win.start(targets, asserts(assertions, abi().mode_nocheck)?)?)
}

/// `MPI_Win_complete`.
#[inline]
pub fn win_complete(win: &Window) -> Result<()> {
    Ok(win.complete()?)
}

/// `MPI_Win_wait`.
#[inline]
pub fn win_wait(win: &Window) -> Result<()> {
    Ok(win.wait()?)
}

/// `MPI_Win_test`.
pub fn win_test(win: &Window, flag: Out) -> Result<()> {
    flag.set(win.test()?);
    Ok(())
}

/// `MPI_Win_lock`.
#[inline]
pub fn win_lock(lock_type: i32, rank: Destination, assertions: i32, win: &Window) -> Result<()> {
    let is_shared = lock_type == abi().lock_shared;
    ensure!(
        is_shared || lock_type == abi().lock_exclusive,
        LockType,
        "lock_type is {lock_type}, neither MPI_LOCK_SHARED nor MPI_LOCK_EXCLUSIVE"
    );
    let lock = if is_shared {
        Lock::Shared
    } else {
        Lock::Exclusive
    };
    Ok(win.lock(rank, lock, asserts(assertions, abi().mode_nocheck)?)?)
}

/// `MPI_Win_unlock`.
#[inline]
pub fn win_unlock(rank: Destination, win: &Window) -> Result<()> {
    Ok(win.unlock(rank)?)
}

/// `MPI_Win_lock_all`.
pub fn win_lock_all(assertions: i32, win: &Window) -> Result<()> {
    Ok(win.lock_all(asserts(assertions, abi().mode_nocheck)?)?)
}

/// `MPI_Win_unlock_all`.
pub fn win_unlock_all(win: &Window) -> Result<()> {
    Ok(win.unlock_all()?)
}

/// `MPI_Win_flush`.
#[inline(always)]
pub fn win_flush(rank: Destination, win: &Window) -> Result<()> {
    Ok(win.flush(rank)?)
}

/// `MPI_Win_flush_local`.
#[inline(always)]
pub fn win_flush_local(rank: Destination, win: &Window) -> Result<()> {
    Ok(win.flush_local(rank)?)
}

/// `MPI_Win_flush_all`.
#[inline]
pub fn win_flush_all(win: &Window) -> Result<()> {
    Ok(win.flush_all()?)
}

/// `MPI_Win_flush_local_all`.
pub fn win_flush_local_all(win: &Window) -> Result<()> {
    Ok(win.flush_local_all()?)
}

/// `MPI_Win_sync`.
#[inline]
pub fn win_sync(win: &Window) -> Result<()> {
    win.sync();
    Ok(())
}
