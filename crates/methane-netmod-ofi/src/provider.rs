//! Choosing a provider, and one of its domains.

use std::ffi::c_int;
use std::ptr::{null, null_mut};

use methane_transport::Error;

use crate::library::{API_VERSION, Library, text};
use crate::style::{DATAGRAM, STREAM, Style};
use crate::sys::*;

/// Every rule about registering memory that this netmod can follow.
pub const STRICT_MODES: c_int =
    FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;

/// Providers that run over the kernel's sockets.
const SOFTWARE: [&str; 4] = ["tcp", "udp", "net", "sockets"];

/// Providers that cannot leave the node.
const NODE_LOCAL: [&str; 2] = ["shm", "sm2"];

/// How to open an [`Ofi`](crate::Ofi). libfabric's own `FI_PROVIDER` narrows the choice too.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The provider's full name, such as `tcp;ofi_rxm`. By default, libfabric's first choice.
    pub provider: Option<String>,
    /// The names of the domains to prefer, such as `mlx5_0` or `eth1`.
    pub domains: Vec<String>,
    /// Keeps providers that use sockets to the loopback interface. Otherwise they avoid it.
    pub loopback: bool,
    /// Rules out providers that use sockets.
    pub hardware_only: bool,
    /// Whether the job goes on after a loss, so that large messages must go in frames. Otherwise
    /// they move directly, and to lose a peer during such a transfer may be to lose all.
    pub outlives_peers: bool,
    /// Treats any provider as the strictest hardware, above all in registering memory. For tests.
    pub strict: bool,
}

/// Whether this machine has a fabric's device. It costs far less than asking libfabric.
pub fn has_hardware() -> bool {
    let has_entries = |path| std::fs::read_dir(path).is_ok_and(|mut it| it.next().is_some());
    ["/sys/class/infiniband", "/sys/class/cxi"]
        .into_iter()
        .any(has_entries)
}

/// A list of `fi_info` that is ours to free.
pub struct Info {
    pub library: &'static Library,
    pub first: *mut fi_info,
}

impl Info {
    /// The best description of an endpoint that `options` allow.
    pub fn choose(options: &Options) -> Result<Self, Error> {
        // The old name for three of the modes is the one way to make a provider insist on them.
        let offered = Self::offered(if options.strict {
            FI_MR_BASIC
        } else {
            STRICT_MODES
        })?;
        let mut candidates: Vec<_> = offered.candidates().collect();
        candidates.sort_by_key(|it| !options.domains.contains(&it.domain));
        if let Some(chosen) = candidates.iter().find(|it| it.suits(options)) {
            tracing::debug!(chosen.provider, chosen.domain, "chose a fabric");
            return Self::copy_of(offered.library, chosen.info);
        }
        let describe = |it: &Candidate| format!("{} on {}", it.provider, it.domain);
        let mut offered: Vec<_> = candidates.iter().map(describe).collect();
        offered.sort();
        offered.dedup();
        Err(Error::Unavailable(format!(
            "no libfabric provider fits {options:?}; it offers {}",
            offered.join(", ")
        )))
    }

    /// A copy of one entry, or a blank one for null.
    fn copy_of(library: &'static Library, info: *const fi_info) -> Result<Self, Error> {
        // SAFETY: `info` is null or an entry of a live list.
        let first = unsafe { (library.dupinfo)(info) };
        let code = if first.is_null() { -libc::ENOMEM } else { 0 };
        library.check("describe a fabric", code)?;
        Ok(Self { library, first })
    }

    fn offered(modes: c_int) -> Result<Self, Error> {
        let library = Library::get()?;
        let hints = Self::copy_of(library, null())?;
        let mut first = null_mut();
        // SAFETY: a blank entry has all its attribute structs.
        let code = unsafe {
            let hints = &mut *hints.first;
            hints.caps = FI_MSG | FI_TAGGED | FI_RMA | FI_SEND | FI_RECV | FI_READ | FI_REMOTE_READ;
            hints.mode = FI_CONTEXT | FI_CONTEXT2;
            (*hints.ep_attr).r#type = FI_EP_RDM;
            (*hints.tx_attr).op_flags = FI_TRANSMIT_COMPLETE;
            (*hints.domain_attr).threading = FI_THREAD_DOMAIN;
            (*hints.domain_attr).resource_mgmt = FI_RM_ENABLED;
            (*hints.domain_attr).mr_mode = modes;
            (library.getinfo)(API_VERSION, null(), null(), 0, hints, &mut first)
        };
        library.check("find a libfabric provider with messages and reads", code)?;
        Ok(Self { library, first })
    }

    /// Whether an endpoint of the first entry can be closed during a read. Before libfabric 1.18,
    /// these two providers then free the read twice, and crash.
    pub fn can_stop_reads(&self) -> bool {
        let is_frail = |it: Candidate| ["tcp", "net"].contains(&it.core());
        self.library.version >= (1 << 16 | 18) || !self.candidates().next().is_some_and(is_frail)
    }

    /// How to use the first entry.
    pub fn style(&self, options: &Options) -> &'static Style {
        let is_stream = |it: Candidate| match it.provider.as_str() {
            "tcp" => true,
            "tcp;ofi_rxm" => self.library.has_eager_rxm,
            _ => false,
        };
        match !options.strict && self.candidates().next().is_some_and(is_stream) {
            true => &STREAM,
            false => &DATAGRAM,
        }
    }

    /// Whether the first entry runs over the kernel's sockets.
    pub fn uses_sockets(&self) -> bool {
        (self.candidates().next()).is_some_and(|it| SOFTWARE.contains(&it.core()))
    }

    pub fn candidates(&self) -> impl Iterator<Item = Candidate> {
        // SAFETY: the list is well formed, and lives as long as `self`.
        let entries = unsafe { std::iter::successors(self.first.as_ref(), |it| it.next.as_ref()) };
        // SAFETY: every entry has its attribute structs, whose names are C strings.
        entries.map(|info| unsafe {
            Candidate {
                info,
                provider: text((*info.fabric_attr).prov_name),
                domain: text((*info.domain_attr).name),
            }
        })
    }
}

impl Drop for Info {
    fn drop(&mut self) {
        // SAFETY: the list is ours, and is not used again.
        unsafe { (self.library.freeinfo)(self.first) }
    }
}

pub struct Candidate {
    info: *const fi_info,
    pub provider: String,
    domain: String,
}

impl Candidate {
    /// The provider under any layers, such as `tcp` in `tcp;ofi_rxm`.
    fn core(&self) -> &str {
        self.provider.split(';').next().unwrap_or_default()
    }

    fn suits(&self, options: &Options) -> bool {
        let core = self.core();
        let named = (options.provider.as_ref()).is_none_or(|name| *name == self.provider);
        let place_fits =
            options.domains.contains(&self.domain) || (self.domain == "lo") == options.loopback;
        let software_fits = place_fits && !options.hardware_only;
        named && !NODE_LOCAL.contains(&core) && (software_fits || !SOFTWARE.contains(&core))
    }
}
