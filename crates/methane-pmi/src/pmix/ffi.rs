//! The few types and calls of libpmix that a client needs, which are the same from PMIx 2 on.
//! A test checks every layout, constant and key against the header.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::PathBuf;

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};

use crate::{Error, Result};

const LIBRARY: &str = "libpmix.so.2";

pub(super) const JOB_SIZE: &CStr = c"pmix.job.size";
pub(super) const UNIV_SIZE: &CStr = c"pmix.univ.size";
pub(super) const APPNUM: &CStr = c"pmix.appnum";
pub(super) const NODEID: &CStr = c"pmix.nodeid";
pub(super) const OPTIONAL: &CStr = c"pmix.optional";
pub(super) const COLLECT_DATA: &CStr = c"pmix.collect";

pub(super) const RANK_WILDCARD: u32 = u32::MAX - 1;
pub(super) const SCOPE_GLOBAL: u8 = 3;
pub(super) const BOOL: u16 = 1;
pub(super) const UINT32: u16 = 14;
pub(super) const BYTE_OBJECT: u16 = 27;

/// `pmix_proc_t`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Process {
    pub namespace: [u8; 256],
    pub rank: u32,
}

/// `pmix_value_t`.
#[repr(C)]
pub(super) struct Value {
    pub kind: u16,
    pub data: Data,
}

#[repr(C)]
pub(super) union Data {
    pub flag: bool,
    pub number: u32,
    pub bytes: Bytes,
    _largest: [usize; 3],
}

/// `pmix_byte_object_t`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Bytes {
    pub start: *mut u8,
    pub length: usize,
}

/// `pmix_info_t`.
#[repr(C)]
pub(super) struct Info {
    key: [u8; 512],
    flags: u32,
    value: Value,
}

impl Info {
    /// The directive `name`, switched on.
    pub(super) fn enabled(name: &CStr) -> Self {
        let mut key = [0; 512];
        key[..name.count_bytes()].copy_from_slice(name.to_bytes());
        let value = Value {
            kind: BOOL,
            data: Data { flag: true },
        };
        Self {
            key,
            flags: 0,
            value,
        }
    }
}

type Key = *const c_char;

pub(super) struct Calls {
    pub init: unsafe extern "C" fn(*mut Process, *const Info, usize) -> c_int,
    pub put: unsafe extern "C" fn(u8, Key, *const Value) -> c_int,
    pub commit: unsafe extern "C" fn() -> c_int,
    pub fence: unsafe extern "C" fn(*const Process, usize, *const Info, usize) -> c_int,
    pub get:
        unsafe extern "C" fn(*const Process, Key, *const Info, usize, *mut *mut Value) -> c_int,
    pub abort: unsafe extern "C" fn(c_int, *const c_char, *const c_void, usize) -> c_int,
    pub finalize: unsafe extern "C" fn(*const Info, usize) -> c_int,
    error_string: unsafe extern "C" fn(c_int) -> *const c_char,
}

impl Calls {
    /// Loads the library for good, since it runs a thread of its own.
    pub(super) fn load() -> Result<Self> {
        let prefixes = ["PMIX_INSTALL_PREFIX", "PMIX_PREFIX", "OPAL_PREFIX"].map(std::env::var_os);
        let paths = prefixes
            .into_iter()
            .flatten()
            .map(|it| PathBuf::from(it).join("lib").join(LIBRARY));
        let path = paths
            .into_iter()
            .find(|path| path.exists())
            .unwrap_or(LIBRARY.into());
        // SAFETY: this is the library that the launcher expects its ranks to load. Its plug-ins
        // look for its symbols globally.
        let library = unsafe { Library::open(Some(path), RTLD_LAZY | RTLD_GLOBAL) };
        let calls = library.and_then(|library| Self::find(Box::leak(library.into())));
        calls.map_err(|error| {
            Error::Launcher(format!(
                "{error}; put the directory of {LIBRARY} in LD_LIBRARY_PATH"
            ))
        })
    }

    fn find(library: &'static Library) -> std::result::Result<Self, libloading::Error> {
        // SAFETY: the fields have the types that pmix.h declares, and the library is never closed.
        unsafe {
            Ok(Self {
                init: *library.get(b"PMIx_Init")?,
                put: *library.get(b"PMIx_Put")?,
                commit: *library.get(b"PMIx_Commit")?,
                fence: *library.get(b"PMIx_Fence")?,
                get: *library.get(b"PMIx_Get")?,
                abort: *library.get(b"PMIx_Abort")?,
                finalize: *library.get(b"PMIx_Finalize")?,
                error_string: *library.get(b"PMIx_Error_string")?,
            })
        }
    }

    /// Turns the `status` that `call` returned into a result.
    pub(super) fn check(&self, call: &str, status: c_int) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: it gives a static string for any number.
        let name = unsafe { CStr::from_ptr((self.error_string)(status)) };
        Err(Error::Launcher(format!(
            "{call} gave {}",
            name.to_string_lossy()
        )))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::mem::offset_of;
    use std::process::{Command, Stdio};

    use super::*;

    /// C expressions that hold if the declarations here are right.
    fn claims() -> impl Iterator<Item = String> {
        let numbers = [
            ("PMIX_RANK_WILDCARD", RANK_WILDCARD as usize),
            ("PMIX_GLOBAL", SCOPE_GLOBAL.into()),
            ("PMIX_BOOL", BOOL.into()),
            ("PMIX_UINT32", UINT32.into()),
            ("PMIX_BYTE_OBJECT", BYTE_OBJECT.into()),
            ("sizeof(pmix_scope_t)", size_of_val(&SCOPE_GLOBAL)),
            ("sizeof(pmix_data_type_t)", size_of_val(&BOOL)),
            ("sizeof(pmix_proc_t)", size_of::<Process>()),
            ("sizeof(pmix_value_t)", size_of::<Value>()),
            ("sizeof(pmix_info_t)", size_of::<Info>()),
            ("offsetof(pmix_proc_t, rank)", offset_of!(Process, rank)),
            ("offsetof(pmix_value_t, data)", offset_of!(Value, data)),
            (
                "offsetof(pmix_byte_object_t, size)",
                offset_of!(Bytes, length),
            ),
            ("offsetof(pmix_info_t, flags)", offset_of!(Info, flags)),
            ("offsetof(pmix_info_t, value)", offset_of!(Info, value)),
        ];
        let keys = [
            ("PMIX_JOB_SIZE", JOB_SIZE),
            ("PMIX_UNIV_SIZE", UNIV_SIZE),
            ("PMIX_APPNUM", APPNUM),
            ("PMIX_NODEID", NODEID),
            ("PMIX_OPTIONAL", OPTIONAL),
            ("PMIX_COLLECT_DATA", COLLECT_DATA),
        ];
        let numbers = numbers.map(|(name, value)| format!("{name} == {value}ULL"));
        let keys = keys.map(|(name, key)| format!("!__builtin_strcmp({name}, {key:?})"));
        numbers.into_iter().chain(keys)
    }

    #[test]
    fn layouts_constants_and_keys_match_the_header() {
        let mut source = String::from("#include <stddef.h>\n#include <pmix.h>\n");
        source.extend(claims().map(|claim| format!("_Static_assert({claim}, {claim:?});\n")));
        let mut compiler = Command::new("sh");
        compiler.args([
            "-c",
            "cc -fsyntax-only -w -xc - $(pkg-config --cflags pmix)",
        ]);
        let mut child = compiler.stdin(Stdio::piped()).spawn().unwrap();
        let input = child.stdin.as_mut().unwrap();
        input.write_all(source.as_bytes()).unwrap();
        assert!(child.wait().unwrap().success());
    }
}
