//! Anonymous shared memory, which the kernel frees when its last user has gone.

use std::os::fd::{AsFd, OwnedFd};
use std::ptr::NonNull;

use memmap2::{Advice, MmapOptions, MmapRaw, UncheckedAdvice};
use methane_transport::Error;
use rustix::fs::{self, MemfdFlags, SealFlags};
use rustix::io::Errno;
use rustix::mm::{MapFlags, ProtFlags, mmap};
use rustix::process::{Resource, getrlimit};

/// A readable and writable view of a memory file that cannot shrink, and so never faults.
pub struct Mapping(MmapRaw);

impl Mapping {
    /// Makes `len` zeroed bytes. Pages take up memory only once they are touched.
    pub fn create(label: &str, len: usize) -> Result<(Self, OwnedFd), Error> {
        let file = sealed_file(label, len as u64).map_err(Error::during("make shared memory"))?;
        Ok((Self::open(&file, len)?, file))
    }

    /// Maps the first `len` bytes of a file that [`create`](Self::create) made in any process.
    pub fn open(file: &OwnedFd, len: usize) -> Result<Self, Error> {
        let sealed = fs::fcntl_get_seals(file).is_ok_and(|seals| seals.contains(SealFlags::SHRINK));
        if !sealed || !fs::fstat(file).is_ok_and(|stat| stat.st_size as u64 >= len as u64) {
            return Err(Error::Malformed("shared memory file"));
        }
        let mapped = MmapOptions::new().len(len).map_raw(file);
        mapped.map(Self).map_err(Error::during("map shared memory"))
    }

    /// The address of the byte at `offset`.
    #[inline(always)]
    pub fn at<T>(&self, offset: usize) -> NonNull<T> {
        let address = self.0.as_mut_ptr().wrapping_add(offset);
        // SAFETY: no mapping starts at zero, and offsets lie within it.
        unsafe { NonNull::new_unchecked(address.cast()) }
    }

    /// Maps the pages of some bytes in one call. If that is refused, each is mapped on first use.
    pub fn populate(&self, offset: usize, len: usize) {
        let _ = self.0.advise_range(Advice::PopulateWrite, offset, len);
    }

    /// Has each page copied when this process first writes it.
    ///
    /// # Safety
    /// `file` is the one that is mapped.
    pub unsafe fn unshare(&self, file: impl AsFd) -> Result<(), Error> {
        let (start, len) = (self.0.as_mut_ptr().cast(), self.0.len());
        let flags = MapFlags::PRIVATE | MapFlags::FIXED | MapFlags::NORESERVE;
        // SAFETY: the same bytes come to lie in the same place.
        let mapped = unsafe {
            mmap(
                start,
                len,
                ProtFlags::READ | ProtFlags::WRITE,
                flags,
                file,
                0,
            )
        };
        mapped
            .map(drop)
            .map_err(Error::during("copy shared memory"))
    }

    /// Gives whole pages back to the system. They read as zeros afterwards, in every process.
    ///
    /// # Safety
    /// No process is using them.
    pub unsafe fn discard(&self, offset: usize, len: usize) {
        // SAFETY: the caller's promise. A refusal only leaves the memory in use.
        let _ = unsafe { (self.0).unchecked_advise_range(UncheckedAdvice::Remove, offset, len) };
    }
}

fn sealed_file(label: &str, len: u64) -> Result<OwnedFd, Errno> {
    // Going over this limit would raise a signal that ends the process.
    if (getrlimit(Resource::Fsize).current).is_some_and(|limit| limit < len) {
        return Err(Errno::FBIG);
    }
    let file = fs::memfd_create(label, MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
    fs::ftruncate(&file, len)?;
    fs::fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::SEAL)?;
    Ok(file)
}
