//! The data representations that a program registers.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use methane_datatype::Predefined;
use methane_io::{Custom, Reader, Representation, Writer};

use crate::lock;
use crate::prelude::*;

/// The count is an `int` or an `MPI_Count`, which are passed alike.
type Conversion =
    unsafe extern "C-unwind" fn(*const u8, i64, i64, *const u8, i64, *mut c_void) -> i32;
type FileExtent = unsafe extern "C-unwind" fn(i64, *mut isize, *mut c_void) -> i32;

static REGISTERED: Mutex<Vec<Representation>> = Mutex::new(Vec::new());

/// `MPI_Register_datarep`.
pub fn register_datarep(
    datarep: String,
    read_conversion_fn: Option<Callback>,
    write_conversion_fn: Option<Callback>,
    dtype_file_extent_fn: Callback,
    extra_state: Address,
) -> Result<()> {
    let (len, limit) = (datarep.len(), abi().max_datarep_string as usize - 1);
    ensure!(
        (1..=limit).contains(&len),
        Arg,
        "datarep has {len} bytes, and may have from 1 to {limit}"
    );
    let mut registered = lock(&REGISTERED);
    ensure!(
        find_in(&registered, &datarep).is_none(),
        DupDatarep,
        "there is already a data representation {datarep:?}"
    );
    let bind = |callback| Function {
        callback,
        state: extra_state,
    };
    let extent = bind(dtype_file_extent_fn);
    registered.push(Representation::Custom(Arc::new(Custom {
        name: datarep,
        size_of: Box::new(move |basic| extent.size_of(basic)),
        reader: read_conversion_fn.map(bind).map(Function::reader),
        writer: write_conversion_fn.map(bind).map(Function::writer),
    })));
    Ok(())
}

pub(super) fn find(name: &str) -> Result<Representation> {
    let found = find_in(&lock(&REGISTERED), name);
    Ok(found.ok_or_else(|| {
        error!(
            UnsupportedDatarep,
            "there is no data representation {name:?}"
        )
    })?)
}

fn find_in(registered: &[Representation], name: &str) -> Option<Representation> {
    Representation::named(name).or_else(|| registered.iter().find(|it| it.name() == name).cloned())
}

/// One of the user's functions, with its extra state.
#[derive(Clone, Copy)]
struct Function {
    callback: Callback,
    state: Address,
}

impl Function {
    fn reader(self) -> Reader {
        Box::new(move |room, items, file| self.convert(room.as_buffer(), items, file.as_ptr()))
    }

    fn writer(self) -> Writer {
        Box::new(move |data, items, file| self.convert(data, items, file.as_mut_ptr()))
    }

    fn convert(self, user: Buffer, items: Range<usize>, file: *const u8) -> Result<(), Error> {
        let (count, position) = (items.len() as i64, items.start as i64);
        ensure!(
            self.callback.large || count <= i32::MAX.into(),
            ValueTooLarge,
            "one element has {count} items to convert; use MPI_Register_datarep_c"
        );
        let code = with_handle(user.datatype(), |datatype| {
            // SAFETY: the user gave it as a conversion function, and both buffers hold the items.
            unsafe {
                self.callback.function::<Conversion>()(
                    user.base(),
                    datatype,
                    count,
                    file,
                    position,
                    self.state.get(),
                )
            }
        })?;
        ensure!(
            code == 0,
            Conversion,
            "the conversion function returned {code}"
        );
        Ok(())
    }

    fn size_of(self, basic: Predefined) -> Result<usize, Error> {
        let (name, mut extent) = (basic.name(), 0);
        let code = with_handle(Datatype::of(basic), |datatype| {
            // SAFETY: the user gave it as an extent function.
            unsafe {
                self.callback.function::<FileExtent>()(datatype, &mut extent, self.state.get())
            }
        })?;
        ensure!(
            code == 0,
            Conversion,
            "the extent function returned {code} for {name}"
        );
        ensure!(
            extent != abi().undefined as isize,
            ValueTooLarge,
            "the extent of {name} in the file is undefined"
        );
        usize::try_from(extent)
            .map_err(|_| error!(Conversion, "the extent of {name} in the file is {extent}"))
    }
}

/// Lends a function a handle of its own, since the program may have freed the one that it passed.
fn with_handle(datatype: &Datatype, function: impl FnOnce(i64) -> i32) -> Result<i32, Error> {
    if let Some(raw) = datatype.predefined().and_then(Type::handle_of) {
        return Ok(function(raw.value()));
    }
    let raw = Type::insert_committed(datatype)?;
    let code = function(raw.value());
    Handle::<Type>::discard(raw);
    Ok(code)
}
