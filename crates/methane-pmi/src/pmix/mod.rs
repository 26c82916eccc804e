//! The client of PMIx, for `srun --mpi=pmix` and Open MPI's `mpirun`.

mod ffi;

use std::ffi::{CStr, CString};
use std::ptr::{self, NonNull};

use crate::protocol::Seat;
use crate::store::Store;
use crate::{Error, Placement, Result};
use ffi::{Bytes, Calls, Data, Info, Process, Value};

pub(crate) const NAME: &str = "a PMIx launcher (Open MPI's mpirun or srun --mpi=pmix)";

pub(crate) struct Pmix {
    calls: Calls,
    own: Process,
    seat: Seat,
}

/// A value that the library allocated.
struct Fetched(NonNull<Value>);

impl Pmix {
    pub(crate) fn join() -> Result<Self> {
        let calls = Calls::load()?;
        let mut own = Process {
            namespace: [0; 256],
            rank: 0,
        };
        // SAFETY: `own` is there to be filled in, and no directives are given.
        calls.check("PMIx_Init", unsafe {
            (calls.init)(&mut own, ptr::null(), 0)
        })?;
        let mut pmix = Self {
            calls,
            own,
            seat: Seat::default(),
        };
        let size = pmix
            .number(ffi::RANK_WILDCARD, ffi::JOB_SIZE)
            .filter(|&size| own.rank < size);
        let size = size.ok_or_else(|| Error::Launcher("it gives no size for the job".into()))?;
        pmix.seat = Seat {
            rank: own.rank,
            size,
            appnum: pmix.number(own.rank, ffi::APPNUM).unwrap_or(0),
            universe_size: pmix
                .number(ffi::RANK_WILDCARD, ffi::UNIV_SIZE)
                .filter(|&all| all >= size),
            ..Seat::default()
        };
        Ok(pmix)
    }

    fn fetch(&self, rank: u32, key: &CStr, directives: &[Info]) -> Result<Fetched> {
        let (process, mut value) = (Process { rank, ..self.own }, ptr::null_mut());
        let first = directives
            .first()
            .map_or(ptr::null(), |_| directives.as_ptr());
        // SAFETY: every pointer is valid for the call, and the count is the slice's own.
        let status = unsafe {
            (self.calls.get)(&process, key.as_ptr(), first, directives.len(), &mut value)
        };
        self.calls.check("PMIx_Get", status)?;
        NonNull::new(value).map(Fetched).ok_or(Error::NoCard(rank))
    }

    /// A number that came with the job. One that did not is not waited for.
    fn number(&self, rank: u32, key: &CStr) -> Option<u32> {
        self.fetch(rank, key, &[Info::enabled(ffi::OPTIONAL)])
            .ok()?
            .number()
    }
}

impl Store for Pmix {
    fn seat(&self) -> Seat {
        self.seat
    }

    fn put(&self, key: &str, value: &[u8]) -> Result<()> {
        let bytes = Bytes {
            start: value.as_ptr().cast_mut(),
            length: value.len(),
        };
        let (key, value) = (
            c_string(key)?,
            Value {
                kind: ffi::BYTE_OBJECT,
                data: Data { bytes },
            },
        );
        // SAFETY: the library copies the key and the bytes, and changes neither.
        let status = unsafe { (self.calls.put)(ffi::SCOPE_GLOBAL, key.as_ptr(), &value) };
        self.calls.check("PMIx_Put", status)
    }

    fn fence(&self) -> Result<()> {
        // SAFETY: the library is initialised.
        let status = unsafe { (self.calls.commit)() };
        self.calls.check("PMIx_Commit", status)?;
        // With the data collected, a card can still be had after its rank's host has gone.
        let collect = Info::enabled(ffi::COLLECT_DATA);
        let everyone = Process {
            rank: ffi::RANK_WILDCARD,
            ..self.own
        };
        // SAFETY: each pointer is to the one element that its count claims.
        let status = unsafe { (self.calls.fence)(&everyone, 1, &collect, 1) };
        self.calls.check("PMIx_Fence", status)
    }

    fn get(&self, rank: u32, key: &str) -> Result<Vec<u8>> {
        let value = self.fetch(rank, &c_string(key)?, &[])?;
        value.bytes().map(<[u8]>::to_vec).ok_or(Error::NoCard(rank))
    }

    fn placement(&self) -> Option<Placement> {
        let nodes = (0..self.seat.size).map(|rank| self.number(rank, ffi::NODEID));
        nodes
            .collect::<Option<Vec<_>>>()
            .map(Placement::from_labels)
    }

    fn abort(&self, status: u8) {
        // SAFETY: the message is a C string, and an empty list of processes means all of them.
        unsafe { (self.calls.abort)(status.into(), c"aborted".as_ptr(), ptr::null(), 0) };
    }

    fn finalize(&self) {
        // SAFETY: no directives are given. Later calls fail cleanly.
        unsafe { (self.calls.finalize)(ptr::null(), 0) };
    }
}

impl Fetched {
    fn data(&self, kind: u16) -> Option<&Data> {
        // SAFETY: the value is valid, and is this object's alone.
        let value = unsafe { self.0.as_ref() };
        (value.kind == kind).then_some(&value.data)
    }

    fn number(&self) -> Option<u32> {
        // SAFETY: the kind says which field holds the data.
        self.data(ffi::UINT32).map(|data| unsafe { data.number })
    }

    fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: the kind says which field holds the data.
        let Bytes { start, length } = unsafe { self.data(ffi::BYTE_OBJECT)?.bytes };
        // SAFETY: the value owns `length` bytes at `start`.
        (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start, length) })
    }
}

impl Drop for Fetched {
    fn drop(&mut self) {
        let bytes = self.bytes().map_or(ptr::null(), <[u8]>::as_ptr);
        // SAFETY: both came from malloc. Older libraries have only a macro that does the same.
        unsafe {
            libc::free(bytes.cast_mut().cast());
            libc::free(self.0.as_ptr().cast());
        }
    }
}

fn c_string(key: &str) -> Result<CString> {
    Ok(CString::new(key).map_err(std::io::Error::from)?)
}
