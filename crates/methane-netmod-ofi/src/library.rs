//! Loading libfabric. Everything beyond these few functions is reached through its objects' tables.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::OnceLock;

use methane_transport::Error;

use crate::environment::add_to_environment;
use crate::sys::{fi_fabric_attr, fi_info, fid_fabric};

/// The version of the interface that is asked for: 1.9.
pub const API_VERSION: u32 = 1 << 16 | 9;

/// Unless told otherwise, the library and those that it loads would install signal handlers in the
/// program, and patch its allocator to keep a cache of registrations.
const MANNERS: [(&str, &str); 4] = [
    ("IPATH_NO_BACKTRACE", "1"),
    ("HFI_NO_BACKTRACE", "1"),
    ("FI_MR_CACHE_MAX_COUNT", "0"),
    ("FI_MR_CACHE_MONITOR", "disabled"),
];

/// The longest message that is ever sent or read in one operation.
pub const LONGEST_TRANSFER: usize = 1 << 30;

/// The release in which `ofi_rxm` over `tcp` can be told to send any message as it is. Unless told,
/// it fetches those over 16 KiB by reads. The variable means nothing over other providers.
const EAGER_RXM: u32 = 1 << 16 | 17;
const EAGER_LIMIT: &str = "FI_OFI_RXM_EAGER_LIMIT";

/// With either of these off, that limit is ignored.
const EAGER_NEEDS: [&str; 2] = [
    "FI_OFI_RXM_ENABLE_DYN_RBUF",
    "FI_OFI_RXM_ENABLE_DIRECT_SEND",
];

type GetInfo = unsafe extern "C" fn(
    u32,
    *const c_char,
    *const c_char,
    u64,
    *const fi_info,
    *mut *mut fi_info,
) -> c_int;

pub struct Library {
    /// Its release, in the form of [`API_VERSION`].
    pub version: u32,
    /// Whether `tcp;ofi_rxm` sends every message with no rendezvous of its own.
    pub has_eager_rxm: bool,
    pub getinfo: GetInfo,
    pub dupinfo: unsafe extern "C" fn(*const fi_info) -> *mut fi_info,
    pub freeinfo: unsafe extern "C" fn(*mut fi_info),
    pub fabric:
        unsafe extern "C" fn(*mut fi_fabric_attr, *mut *mut fid_fabric, *mut c_void) -> c_int,
    strerror: unsafe extern "C" fn(c_int) -> *const c_char,
}

impl Library {
    /// The library, which stays loaded for good.
    pub fn get() -> Result<&'static Self, Error> {
        static LOADED: OnceLock<Result<Library, String>> = OnceLock::new();
        let loaded = LOADED.get_or_init(Self::load).as_ref();
        loaded.map_err(|cause| Error::Unavailable(format!("cannot load libfabric: {cause}")))
    }

    fn load() -> Result<Self, String> {
        add_to_environment(&MANNERS);
        // SAFETY: each symbol has its field's type at the version named, which fixes the layout of
        // the structs that it takes in every later release.
        unsafe {
            let handle = libc::dlopen(c"libfabric.so.1".as_ptr(), libc::RTLD_NOW);
            if handle.is_null() {
                return Err(text(libc::dlerror()));
            }
            let version: extern "C" fn() -> u32 = symbol(handle, c"fi_version", c"FABRIC_1.0")?;
            Ok(Self {
                version: version(),
                has_eager_rxm: version() == EAGER_RXM && make_rxm_eager(),
                getinfo: symbol(handle, c"fi_getinfo", c"FABRIC_1.3")?,
                dupinfo: symbol(handle, c"fi_dupinfo", c"FABRIC_1.3")?,
                freeinfo: symbol(handle, c"fi_freeinfo", c"FABRIC_1.3")?,
                fabric: symbol(handle, c"fi_fabric", c"FABRIC_1.1")?,
                strerror: symbol(handle, c"fi_strerror", c"FABRIC_1.0")?,
            })
        }
    }

    /// Turns a negative return code into an error.
    pub fn check(&self, action: &'static str, code: c_int) -> Result<(), Error> {
        if code >= 0 {
            return Ok(());
        }
        // SAFETY: the function returns static text for any number.
        let cause = unsafe { text((self.strerror)(-code)) };
        Err(Error::during(action)(std::io::Error::other(cause)))
    }
}

/// Returns whether that worked, which it does unless the user has tuned the provider.
fn make_rxm_eager() -> bool {
    let limit = LONGEST_TRANSFER.to_string();
    add_to_environment(&[(EAGER_LIMIT, &limit)]);
    let is_unset = |name| std::env::var_os(name).is_none();
    std::env::var(EAGER_LIMIT) == Ok(limit) && EAGER_NEEDS.into_iter().all(is_unset)
}

/// # Safety
/// `F` is the type of a pointer to the function.
unsafe fn symbol<F>(handle: *mut c_void, name: &CStr, version: &CStr) -> Result<F, String> {
    // SAFETY: the names are C strings, and the caller vouches for the type.
    unsafe {
        let address = libc::dlvsym(handle, name.as_ptr(), version.as_ptr());
        match address.is_null() {
            true => Err(text(libc::dlerror())),
            false => Ok(std::mem::transmute_copy(&address)),
        }
    }
}

/// # Safety
/// `pointer` is null or a C string.
pub unsafe fn text(pointer: *const c_char) -> String {
    if pointer.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    let text = unsafe { CStr::from_ptr(pointer) };
    text.to_string_lossy().into_owned()
}
