//! Inquiries about the library and the machine, and timers.

use rustix::time::{ClockId, Timespec, clock_getres, clock_gettime};

use crate::prelude::*;

/// `MPI_Get_version`.
pub fn get_version(version: Out, subversion: Out) -> Result<()> {
    version.set(abi().version);
    subversion.set(abi().subversion);
    Ok(())
}

/// `MPI_Get_library_version`.
pub fn get_library_version(version: Text, length: Out) -> Result<()> {
    let text = concat!("Methane ", env!("CARGO_PKG_VERSION"));
    length.set(version.write(text, abi().max_library_version_string)?);
    Ok(())
}

/// `MPI_Get_processor_name`.
pub fn get_processor_name(name: Text, length: Out) -> Result<()> {
    length.set(name.write(&runtime::host_name(), abi().max_processor_name)?);
    Ok(())
}

/// `MPI_Wtime`: seconds on a clock that all the processes of a machine share.
pub fn wtime() -> f64 {
    seconds(clock_gettime(ClockId::Monotonic))
}

/// `MPI_Wtick`.
pub fn wtick() -> f64 {
    seconds(clock_getres(ClockId::Monotonic))
}

fn seconds(time: Timespec) -> f64 {
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

/// `MPI_Aint_add`.
pub fn aint_add(base: i64, displacement: i64) -> i64 {
    base.wrapping_add(displacement)
}

/// `MPI_Aint_diff`.
pub fn aint_diff(first: i64, second: i64) -> i64 {
    first.wrapping_sub(second)
}

/// `MPI_Pcontrol`: only a profiling library gives it a meaning.
pub fn pcontrol(_level: i32) -> Result<()> {
    Ok(())
}

/// `MPIX_Query_*_support`: buffers are in host memory only.
pub fn query_support() -> i32 {
    0
}

/// `MPIX_GPU_query_support`.
pub fn gpu_query_support(gpu_type: i32, is_supported: Out) -> Result<()> {
    let known = [
        abi().gpu_support_cuda,
        abi().gpu_support_ze,
        abi().gpu_support_hip,
    ];
    ensure!(
        known.contains(&gpu_type),
        Arg,
        "gpu_type is {gpu_type}, which is no MPIX_GPU_SUPPORT_ constant"
    );
    is_supported.set(query_support());
    Ok(())
}
