//! Files that many ranks read and write together.
//!
//! ```
//! use methane::file::{At, File, Mode};
//!
//! # let directory = tempfile::tempdir().unwrap();
//! # let path = directory.path().join("ranks");
//! methane::run(|world| {
//!     let file = File::open(world, &path, Mode::CREATE | Mode::WRITE_ONLY)?;
//!     // At the shared pointer, a collective write goes in rank order.
//!     file.write_all(format!("rank {}\n", world.rank()).as_str(), At::Shared)?;
//!     file.close()
//! })?;
//! # Ok::<(), methane::Error>(())
//! ```

use std::any::type_name;
use std::path::Path;

use methane_io::Coordination::{self, Collective, Independent};
use methane_io::Data::{Read, Write};
pub use methane_io::{At, Displacement, Mode, Whence};
use methane_mpir::error;

use crate::point_to_point::stamp;
use crate::request::{Kind, Outstanding, Started};
use crate::runtime::{block_on, check_running};
use crate::watch::call;
use crate::{
    Comm, Data, Element, Group, Info, Layout, Request, Result, Room, Scope, Scoped, Status,
};

/// The form that numbers take in a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Representation {
    /// As in memory.
    #[default]
    Native,
    /// The standard's portable form.
    External32,
}

/// An open file. Offsets count bytes until a [view](Self::set_view) is set, and then its elements.
#[must_use = "only `close` reports whether the file was written"]
pub struct File {
    inner: methane_io::File,
    accesses: Outstanding,
}

/// All ranks make these calls together, and all get the same result. Those that can fail first
/// wait for the file's accesses under way, even ones whose requests were dropped.
impl File {
    /// Opens a file on the ranks of an intracommunicator.
    pub fn open(comm: &Comm, path: impl AsRef<Path>, mode: Mode) -> Result<Self> {
        Self::open_with(comm, path.as_ref(), mode, &Info::new())
    }

    /// As [`open`](Self::open), with hints.
    pub fn open_with(comm: &Comm, path: &Path, mode: Mode, info: &Info) -> Result<Self> {
        call!("File::open");
        let inner = block_on(methane_io::File::open(&comm.inner, path, mode, info))?;
        let accesses = Outstanding::new();
        Ok(Self { inner, accesses })
    }

    /// Closes it.
    pub fn close(self) -> Result<()> {
        call!("File::close");
        block_on(self.settled()?.clone().close())
    }

    /// Shows this rank only the elements of `layout`, laid end to end from `start`. Both kinds of
    /// pointer go back to zero. A struct needs `#[repr(C)]`, since the file takes on its layout.
    pub fn set_view<T: Element>(
        &self,
        start: Displacement,
        layout: &Layout<T>,
        representation: Representation,
    ) -> Result<()> {
        call!("File::set_view");
        let representation = match representation {
            Representation::Native => methane_io::Representation::Native,
            Representation::External32 => methane_io::Representation::External32,
        };
        let (element, tile, info) = (T::datatype(), &layout.datatype, &Info::new());
        let set = block_on(
            self.settled()?
                .set_view(start, element, tile, representation, info),
        );
        set.map_err(|cause| match element.runs(1, 0).is_sorted() {
            true => cause,
            false => error!(
                Type,
                "{} needs `#[repr(C)]` to be in a view",
                type_name::<T>()
            ),
        })
    }

    /// Sends every rank's writes to the device.
    pub fn sync(&self) -> Result<()> {
        call!("File::sync");
        block_on(self.settled()?.sync())
    }

    /// Cuts or extends it to `size` bytes.
    pub fn set_size(&self, size: u64) -> Result<()> {
        call!("File::set_size");
        block_on(self.settled()?.set_size(size))
    }

    /// Makes sure that its first `size` bytes have space, extending it if need be.
    pub fn preallocate(&self, size: u64) -> Result<()> {
        call!("File::preallocate");
        block_on(self.settled()?.preallocate(size))
    }

    /// Sets whether accesses that overlap take effect one after the other.
    pub fn set_atomic(&self, atomic: bool) -> Result<()> {
        call!("File::set_atomic");
        block_on(self.settled()?.set_atomic(atomic))
    }

    /// Moves the shared pointer.
    pub fn seek_shared(&self, offset: i64, whence: Whence) -> Result<()> {
        call!("File::seek_shared");
        block_on(self.settled()?.seek_shared(offset, whence))
    }

    /// Changes the hints that `info` names.
    pub fn set_info(&self, info: &Info) {
        self.inner.set_info(info);
    }

    /// The file, once no access that has been started is under way.
    fn settled(&self) -> Result<&methane_io::File> {
        check_running()?;
        self.accesses.wait();
        Ok(&self.inner)
    }
}

/// Calls that one rank makes alone.
impl File {
    /// Its size in bytes.
    pub fn size(&self) -> Result<u64> {
        self.inner.size()
    }

    /// The ranks that opened it.
    pub fn group(&self) -> Group {
        Group(self.inner.group().clone())
    }

    /// The hints in use.
    pub fn info(&self) -> Info {
        self.inner.info()
    }

    /// This rank's own pointer.
    pub fn position(&self) -> Result<u64> {
        self.inner.position()
    }

    /// Moves this rank's own pointer.
    pub fn seek(&self, offset: i64, whence: Whence) -> Result<()> {
        self.inner.seek(offset, whence)
    }

    /// The shared pointer.
    pub fn shared_position(&self) -> Result<u64> {
        call!("File::shared_position");
        block_on(self.inner.shared_position())
    }

    fn access(&self, at: At, with: Coordination, data: methane_io::Data<'_>) -> Result<Status> {
        let bytes = block_on(async { self.inner.access(at, with, data)?.await })?;
        Ok(Status(methane_mpir::Status {
            bytes,
            ..Status::EMPTY.0
        }))
    }

    /// # Safety
    /// The memory stays valid, and for a read otherwise unused, until the request is over.
    unsafe fn start(
        &self,
        at: At,
        with: Coordination,
        data: methane_io::Data<'_>,
    ) -> Result<Started> {
        check_running()?;
        // SAFETY: the caller's promise.
        unsafe { self.inner.start(at, with, data) }.inspect(|task| self.accesses.add(task))
    }
}

impl std::fmt::Debug for File {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("File").field(&self.inner).finish()
    }
}

macro_rules! accesses {
    ($($(#[$doc:meta])* $name:ident, $start:ident: $with:ident $direction:ident $Buffer:ident::$get:ident;)*) => {
        /// Reads and writes. A status has the count, which for a read stops at the end of the file.
        impl File {$(
            $(#[$doc])*
            pub fn $name<B: $Buffer>(&self, mut buffer: B, at: At) -> Result<Status> {
                call!("File::", $name);
                let buffer = &mut buffer;
                self.access(at, $with, $direction(B::$get(buffer)?))
            }

            #[doc = concat!("Starts a [`", stringify!($name), "`](Self::", stringify!($name), ").")]
            pub fn $start<B>(&self, buffer: B, at: At) -> Result<Request<(B, Status)>>
            where
                B: $Buffer + Send + 'static,
            {
                call!("File::", $start);
                // SAFETY: the request keeps the buffer.
                Request::start((buffer, Status::EMPTY), Kind::Task, stamp(), |(buffer, _)| unsafe {
                    self.start(at, $with, $direction(B::$get(buffer)?))
                })
            }
        )*}

        impl<'s> Scope<'s, '_> {$(
            #[doc = concat!("Starts a [`File::", stringify!($name), "`].")]
            pub fn $start<B>(self, file: &File, buffer: B, at: At) -> Result<Scoped<'s, (B, Status)>>
            where
                B: $Buffer + 's,
            {
                call!("File::", $start);
                // SAFETY: the scope keeps the buffer.
                self.start((buffer, Status::EMPTY), stamp(), |(buffer, _)| unsafe {
                    file.start(at, $with, $direction(B::$get(buffer)?))
                })
            }
        )*}
    };
}

accesses! {
    /// Reads, alone.
    read, iread: Independent Read Room::buffer_mut;
    /// Reads together with all other ranks, which is faster if their parts interleave.
    read_all, iread_all: Collective Read Room::buffer_mut;
    /// Writes, alone.
    write, iwrite: Independent Write Data::buffer;
    /// Writes together with all other ranks, which is faster if their parts interleave.
    write_all, iwrite_all: Collective Write Data::buffer;
}
