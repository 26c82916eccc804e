//! One reliable datagram endpoint, with its address vector and completion queue.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::os::fd::BorrowedFd;
use std::ptr::null_mut;

use methane_transport::{Error, Region};

use crate::library::{LONGEST_TRANSFER, Library};
use crate::object::{Object, Registration};
use crate::provider::{Info, Options, STRICT_MODES};
use crate::style::Style;
use crate::sys::*;

/// The most completions that one call returns.
const BATCH: usize = 32;

/// Room for an endpoint's name, in any provider.
const LONGEST_NAME: usize = 256;

/// Where a peer reads exposed memory.
#[derive(Clone, Copy)]
pub struct Remote {
    pub address: u64,
    pub key: u64,
}

/// What to do with a buffer. Peers are named by their place in the address vector.
#[derive(Clone, Copy)]
pub enum Verb {
    Receive,
    Send(u64),
    Read(u64, Remote),
    /// Sends a user's buffer, with this tag.
    Push(u64, u64),
    /// Receives the push with this tag.
    Catch(u64),
}

/// The context of a finished operation, and how many bytes it received.
pub type Completion = (usize, Result<usize, Error>);

/// The fields close in the order given.
pub struct Fabric {
    endpoint: Option<Object<fid_ep>>,
    queue: Object<fid_cq>,
    addresses: Object<fid_av>,
    domain: Object<fid_domain>,
    fabric: Object<fid_fabric>,
    library: &'static Library,
    modes: c_int,
    key_mask: u64,
    wait_fd: Option<c_int>,
    pub provider: String,
    longest_injection: usize,
    pub longest_transfer: usize,
    /// Whether it is safe to [`stop`](Self::stop) during a transfer.
    pub can_stop_transfers: bool,
    pub style: &'static Style,
    pub uses_sockets: bool,
}

impl Fabric {
    pub fn open(options: &Options) -> Result<Self, Error> {
        let chosen = Info::choose(options)?;
        let (library, info, none) = (chosen.library, chosen.first, null_mut());
        let style = chosen.style(options);
        // SAFETY: each call is given the entry that the library made and an open parent. All zeros
        // are the default attributes.
        unsafe {
            let attributes = (*info).domain_attr;
            (*(*info).tx_attr).op_flags = style.completion;
            let fabric = Object::open(library, "open the fabric", |out| {
                (library.fabric)((*info).fabric_attr, out, none)
            })?;
            let domain = Object::open(library, "open the fabric's domain", |out| {
                ((*(*fabric.0).ops).domain)(fabric.0, info, out, none)
            })?;
            let addresses = Object::open(library, "open an address vector", |out| {
                ((*(*domain.0).ops).av_open)(domain.0, &mut std::mem::zeroed(), out, none)
            })?;
            let (queue, wait_fd) = open_queue(library, &domain)?;
            let endpoint = Object::open(library, "open a fabric endpoint", |out| {
                ((*(*domain.0).ops).endpoint)(domain.0, info, out, none)
            })?;
            library.check("bind the address vector", endpoint.bind(&addresses, 0))?;
            library.check("bind the queue", endpoint.bind(&queue, FI_SEND | FI_RECV))?;
            library.check("enable the fabric endpoint", endpoint.enable())?;
            Ok(Self {
                endpoint: Some(endpoint),
                queue,
                addresses,
                domain,
                fabric,
                library,
                modes: (*attributes).mr_mode | if options.strict { STRICT_MODES } else { 0 },
                key_mask: u64::MAX >> (65 - 8 * (*attributes).mr_key_size.clamp(1, 8)),
                wait_fd,
                can_stop_transfers: !style.reads || chosen.can_stop_reads(),
                style,
                uses_sockets: chosen.uses_sockets(),
                provider: chosen.candidates().map(|it| it.provider).collect(),
                longest_injection: (*(*info).tx_attr).inject_size,
                longest_transfer: (*(*info).ep_attr).max_msg_size.min(LONGEST_TRANSFER),
            })
        }
    }

    fn endpoint(&self) -> Result<&Object<fid_ep>, Error> {
        self.endpoint.as_ref().ok_or_else(stopped)
    }

    /// Closes the endpoint, which discards its operations and those of peers on it. Nothing else
    /// does: by fi_mr(3), an operation whose registration is closed may still touch the memory.
    pub fn stop(&mut self) {
        // SAFETY: the endpoint is open, and is forgotten once it is closed.
        let closes = |it: &mut Object<_>| unsafe { (it.calls().close)(it.fid()) } == 0;
        std::mem::forget(self.endpoint.take_if(closes));
    }

    /// Whether the provider has agreed to [`stop`](Self::stop).
    pub fn is_stopped(&self) -> bool {
        self.endpoint.is_none()
    }

    /// What a peer passes to [`insert`](Self::insert).
    pub fn name(&self) -> Result<Vec<u8>, Error> {
        let (mut name, mut len) = (vec![0; LONGEST_NAME], LONGEST_NAME);
        let endpoint = self.endpoint()?;
        // SAFETY: the call writes at most `len` bytes.
        let code =
            unsafe { ((*(*endpoint.0).cm).getname)(endpoint.fid(), name.as_mut_ptr(), &mut len) };
        name.truncate(len);
        self.library.check("name the endpoint", code).map(|()| name)
    }

    pub fn insert(&self, name: &[u8]) -> Result<u64, Error> {
        self.endpoint()?;
        let mut padded = name.to_vec();
        padded.resize(LONGEST_NAME, 0);
        let (av, mut place) = (self.addresses.0, FI_ADDR_UNSPEC);
        // SAFETY: the call reads one name, for which there are enough bytes.
        let count =
            unsafe { ((*(*av).ops).insert)(av, padded.as_ptr(), 1, &mut place, 0, null_mut()) };
        (count == 1)
            .then_some(place)
            .ok_or(Error::Malformed("fabric address"))
    }

    /// Forgets a peer with which no operation is under way.
    pub fn remove(&self, mut place: u64) {
        let av = self.addresses.0;
        // SAFETY: the place came from `insert`.
        unsafe { ((*(*av).ops).remove)(av, &mut place, 1, 0) };
    }

    fn register(&self, region: Region, access: u64) -> Result<Registration, Error> {
        // A key is all that guards the memory, so where it is ours to choose it is hard to guess.
        let key = crate::random() & self.key_mask;
        let (domain, Region { start, len }) = (&self.domain, region);
        // SAFETY: the domain is open. Registering does not touch the bytes.
        let object = Object::open(self.library, "register memory", |out| unsafe {
            ((*(*domain.0).mr).reg)(domain.fid(), start, len, access, 0, key, 0, out, null_mut())
        })?;
        if self.modes & FI_MR_ENDPOINT != 0 {
            // A provider on which the mode was forced has no such calls.
            let optional = |code| if code == -FI_ENOSYS { 0 } else { code };
            (self.library).check("bind memory", optional(object.bind(self.endpoint()?, 0)))?;
            (self.library).check("enable memory", optional(object.enable()))?;
        }
        Ok(Registration(object))
    }

    /// Registers memory for this process's own operations, if the provider wants that.
    pub fn register_local(
        &self,
        region: Region,
        access: u64,
    ) -> Result<Option<Registration>, Error> {
        let wanted = self.modes & FI_MR_LOCAL != 0 && region.len > 0;
        wanted.then(|| self.register(region, access)).transpose()
    }

    /// Lets peers read `region` for as long as the registration lives.
    pub fn expose(&self, region: Region) -> Result<(Registration, Remote), Error> {
        let registration = self.register(region, FI_REMOTE_READ)?;
        let by_address = self.modes & FI_MR_VIRT_ADDR != 0;
        let address = if by_address { region.start as u64 } else { 0 };
        let key = registration.fields().key;
        Ok((registration, Remote { address, key }))
    }

    /// Starts an operation. `false` means that the provider has no room for it yet. A push or
    /// a catch moves `padding` ahead of its region.
    ///
    /// # Safety
    /// Both regions, and 64 bytes at `context`, are the provider's until the completion with that
    /// context, or until the fabric [is stopped](Self::is_stopped).
    pub unsafe fn post(
        &self,
        verb: Verb,
        [padding, region]: [Region; 2],
        registration: Option<&Registration>,
        context: *mut c_void,
    ) -> Result<bool, Error> {
        let descriptor = registration.map_or(null_mut(), |it| it.fields().mem_desc);
        let (ep, Region { start, len }) = (self.endpoint()?.0, region);
        let pieces = [padding, region].map(|it| libc::iovec {
            iov_base: it.start.cast(),
            iov_len: it.len,
        });
        let (pieces, count) = (pieces.as_ptr(), pieces.len());
        // SAFETY: the caller's promise.
        let code = unsafe {
            let (messages, memory, tagged) = (&*(*ep).msg, &*(*ep).rma, &*(*ep).tagged);
            match verb {
                Verb::Receive => {
                    (messages.recv)(ep, start, len, descriptor, FI_ADDR_UNSPEC, context)
                }
                Verb::Send(to) => (messages.send)(ep, start, len, descriptor, to, context),
                Verb::Read(from, Remote { address, key }) => {
                    (memory.read)(ep, start, len, descriptor, from, address, key, context)
                }
                Verb::Push(to, tag) => {
                    (tagged.sendv)(ep, pieces, null_mut(), count, to, tag, context)
                }
                Verb::Catch(tag) => (tagged.recvv)(
                    ep,
                    pieces,
                    null_mut(),
                    count,
                    FI_ADDR_UNSPEC,
                    tag,
                    0,
                    context,
                ),
            }
        };
        self.was_taken(code)
    }

    /// Sends a copy of `packet`, with no completion. `false` means that it is too long for that, or
    /// that the provider has no room.
    pub fn inject(&self, to: u64, packet: &[u8]) -> Result<bool, Error> {
        if packet.len() > self.longest_injection {
            return Ok(false);
        }
        let ep = self.endpoint()?.0;
        // SAFETY: the endpoint is open, and reads the bytes only during the call.
        self.was_taken(unsafe { ((*(*ep).msg).inject)(ep, packet.as_ptr(), packet.len(), to) })
    }

    fn was_taken(&self, code: isize) -> Result<bool, Error> {
        if code == -FI_EAGAIN as isize {
            return Ok(false);
        }
        (self.library.check("use the fabric", code as c_int)).map(|()| true)
    }

    /// Makes a receive complete with an error, unless a message has matched it.
    pub fn cancel(&self, context: *mut c_void) {
        if let Some(endpoint) = &self.endpoint {
            // SAFETY: the endpoint is open, and the context is only compared.
            unsafe { ((*(*endpoint.0).ops).cancel)(endpoint.fid(), context) };
        }
    }

    /// Drives the provider, and adds some of what has finished to `completions`.
    pub fn complete(&self, completions: &mut Vec<Completion>) {
        if self.is_stopped() {
            return;
        }
        let queue = self.queue.0;
        // SAFETY: the entries are plain data, of the queue's format, and the call writes as many as
        // it returns. The spare error entry leaves room for the fields that later releases added.
        unsafe {
            let mut room = MaybeUninit::<[fi_cq_msg_entry; BATCH]>::uninit();
            let entries = room.as_mut_ptr().cast();
            let count = ((*(*queue).ops).read)(queue, entries, BATCH);
            let finished = std::slice::from_raw_parts(entries, count.max(0) as usize);
            completions.extend(finished.iter().map(|it| (it.op_context.addr(), Ok(it.len))));

            if count == -FI_EAVAIL as isize {
                let mut errors: [fi_cq_err_entry; 2] = std::mem::zeroed();
                if ((*(*queue).ops).readerr)(queue, errors.as_mut_ptr(), 0) == 1 {
                    let failure = self
                        .library
                        .check("use the fabric", -errors[0].err.abs().max(1));
                    completions.push((errors[0].op_context.addr(), failure.map(|()| 0)));
                }
            }
        }
    }

    /// What becomes readable when there is work, after [`may_sleep`](Self::may_sleep) said yes.
    pub fn wake_handle(&self) -> Option<BorrowedFd<'_>> {
        // SAFETY: the descriptor lives as long as the queue.
        self.wait_fd.map(|fd| unsafe { BorrowedFd::borrow_raw(fd) })
    }

    pub fn may_sleep(&self) -> bool {
        let fabric = self.fabric.0;
        // SAFETY: both objects are open.
        let ask = || unsafe { ((*(*fabric).ops).trywait)(fabric, &mut self.queue.fid(), 1) };
        // A provider's queue may keep a pointer to the endpoint that it has closed.
        self.is_stopped() || self.wait_fd.is_none() || ask() == 0
    }
}

/// Why no peer can be reached once the fabric is stopped.
pub fn stopped() -> Error {
    Error::Unreachable("the fabric was closed, to end a transfer with a lost peer".into())
}

/// A completion queue, with a descriptor to sleep on if the provider has one.
fn open_queue(
    library: &Library,
    domain: &Object<fid_domain>,
) -> Result<(Object<fid_cq>, Option<c_int>), Error> {
    let open = |wait_obj| {
        // SAFETY: the domain is open, and all zeros are the default attributes.
        Object::open(library, "open a completion queue", |out| unsafe {
            let mut attributes = fi_cq_attr {
                format: FI_CQ_FORMAT_MSG,
                wait_obj,
                ..std::mem::zeroed()
            };
            ((*(*domain.0).ops).cq_open)(domain.0, &mut attributes, out, null_mut())
        })
    };
    let Ok(queue) = open(FI_WAIT_FD) else {
        return Ok((open(FI_WAIT_NONE)?, None));
    };
    let mut fd: c_int = -1;
    // SAFETY: for this kind of wait object, the command writes one int.
    let code = unsafe { (queue.calls().control)(queue.fid(), FI_GETWAIT, (&raw mut fd).cast()) };
    Ok((queue, (code == 0 && fd >= 0).then_some(fd)))
}
