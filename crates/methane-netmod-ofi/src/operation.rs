//! Operations on the fabric, and the memory that the provider uses while they are under way.

use methane_transport::{Error, Region};
use rustc_hash::FxHashMap;

use crate::fabric::{Completion, Fabric, Verb};
use crate::object::Registration;
use crate::packet::{Badge, Prefix};
use crate::sys::{FI_RECV, FI_SEND};

/// On AMD's processors a copy is up to twice as slow if the target's place in its page is just past
/// the source's. Users' buffers and those of sockets start near the start of one, and a header
/// would do just that. So what is copied between the two is moved by half a page.
pub const PAGE: usize = 4096;

/// How many windows of finished sends keep their registered buffers for the next ones.
const SPARE_WINDOWS: usize = 4;

pub struct Operation {
    pub verb: Verb,
    pub region: Region,
    /// Our badge for the peer that it concerns. A receive concerns none.
    pub owner: Option<Badge>,
    /// The number of the offer that a transfer belongs to.
    pub offer: u64,
    registration: Option<Registration>,
    /// The memory of a packet's region, or the padding of a push or a catch.
    buffer: Vec<u8>,
    /// The provider's scratch space, whose address names the operation.
    context: Vec<u64>,
}

impl Operation {
    pub fn new(verb: Verb, region: Region, registration: Option<Registration>) -> Self {
        Self {
            verb,
            region,
            owner: None,
            offer: 0,
            registration,
            buffer: Vec::new(),
            context: vec![0; 8],
        }
    }

    /// A push or a catch, whose provider needs no registration.
    pub fn padded(verb: Verb, padding: usize, region: Region) -> Self {
        Self {
            // Not every provider takes a piece that is empty.
            buffer: vec![0; padding.max(1)],
            ..Self::new(verb, region, None)
        }
    }

    fn for_packet(fabric: &Fabric) -> Result<Self, Error> {
        let len = fabric.style.longest_packet;
        let mut buffer = vec![0; len + PAGE];
        let skipped = (PAGE / 2).wrapping_sub(buffer.as_ptr().addr()) % PAGE;
        let start = buffer.as_mut_ptr().wrapping_add(skipped);
        let region = Region { start, len };
        let registration = fabric.register_local(region, FI_SEND | FI_RECV)?;
        let operation = Self::new(Verb::Receive, region, registration);
        Ok(Self {
            buffer,
            ..operation
        })
    }

    /// A packet's memory, from the start of its region.
    pub fn bytes(&mut self) -> &mut [u8] {
        let skipped = self.region.start.addr() - self.buffer.as_ptr().addr();
        &mut self.buffer[skipped..]
    }

    /// The length of the message that a catch expects.
    pub fn padded_len(&self) -> usize {
        self.buffer.len() + self.region.len
    }
}

/// The fabric, and the operations that it has been given.
pub struct Operations {
    /// Counts the transport's polls.
    pub polls: u64,
    posted: FxHashMap<usize, Operation>,
    /// Receives that are to be posted again.
    idle_receives: Vec<Operation>,
    spare: Vec<Operation>,
    completions: Vec<Completion>,
    /// Last, since registrations must go first.
    pub fabric: Fabric,
}

impl Operations {
    pub fn new(fabric: Fabric) -> Result<Self, Error> {
        let receives = (0..fabric.style.window).map(|_| Operation::for_packet(&fabric));
        let mut operations = Self {
            polls: 0,
            posted: FxHashMap::default(),
            idle_receives: receives.collect::<Result<_, _>>()?,
            spare: Vec::new(),
            completions: Vec::new(),
            fabric,
        };
        operations.post_receives();
        Ok(operations)
    }

    /// A packet with no records.
    pub fn packet(&mut self) -> Result<Operation, Error> {
        let spare = self.spare.pop();
        let mut packet = spare.map_or_else(|| Operation::for_packet(&self.fabric), Ok)?;
        packet.region.len = size_of::<Prefix>();
        Ok(packet)
    }

    /// Starts an operation, or gives it back if the provider has no room yet.
    pub fn post(&mut self, mut operation: Operation) -> Result<Option<Operation>, Error> {
        let context = operation.context.as_mut_ptr().cast();
        let (start, len) = (operation.buffer.as_mut_ptr(), operation.buffer.len());
        let (verb, regions) = (operation.verb, [Region { start, len }, operation.region]);
        // SAFETY: the context and the buffer are on the heap, and kept until the completion or the
        // stop. A transfer's region is lent until its token is reported.
        if !unsafe { (self.fabric).post(verb, regions, operation.registration.as_ref(), context) }?
        {
            return Ok(Some(operation));
        }
        self.posted.insert(context.addr(), operation);
        Ok(None)
    }

    /// Makes up for a receive that a lost peer's packet may have begun to fill, and never will.
    pub fn add_receive(&mut self) {
        if !self.fabric.is_stopped() {
            self.idle_receives
                .extend(Operation::for_packet(&self.fabric));
        }
    }

    /// Posts the idle receives unless there is just one, which the others can cover for a while.
    pub fn post_receives_if_short(&mut self) {
        if self.idle_receives.len() > 1 {
            self.post_receives();
        }
    }

    pub fn post_receives(&mut self) {
        while let Some(receive) = self.idle_receives.pop() {
            match self.post(receive) {
                Ok(None) => {}
                Ok(Some(receive)) => return self.idle_receives.push(receive),
                Err(error) => tracing::warn!(%error, "cannot post a receive"),
            }
        }
    }

    /// The next operation to finish, with the length that it received. `may_ask` allows one call
    /// to the provider, and is cleared by it.
    pub fn finished(&mut self, may_ask: &mut bool) -> Option<(Operation, Result<usize, Error>)> {
        if self.completions.is_empty() && std::mem::take(may_ask) {
            self.fabric.complete(&mut self.completions);
            self.completions.reverse();
        }
        loop {
            let (context, result) = self.completions.pop()?;
            if let Some(operation) = self.posted.remove(&context) {
                return Some((operation, result));
            }
        }
    }

    /// Keeps a finished operation's buffer for another.
    pub fn recycle(&mut self, operation: Operation) {
        let most_spare = SPARE_WINDOWS * self.fabric.style.window;
        match operation.verb {
            Verb::Receive => self.idle_receives.push(operation),
            Verb::Send(_) if self.spare.len() < most_spare => self.spare.push(operation),
            _ => {}
        }
    }

    /// Whether the provider has a transfer with this peer, and so may touch a user's buffer.
    pub fn is_transferring(&self, owner: Badge) -> bool {
        let mut posted = self.posted.values();
        posted.any(|it| it.owner == Some(owner) && !matches!(it.verb, Verb::Send(_)))
    }

    /// Ends the catches for this peer that no push has reached.
    pub fn cancel_catches(&mut self, owner: Badge) {
        for operation in self.posted.values_mut() {
            if operation.owner == Some(owner) && matches!(operation.verb, Verb::Catch(_)) {
                self.fabric.cancel(operation.context.as_mut_ptr().cast());
            }
        }
    }

    /// Ends every operation, with every peer, if the provider agrees.
    pub fn stop(&mut self) {
        self.fabric.stop();
        if self.fabric.is_stopped() {
            self.posted.clear();
            self.idle_receives.clear();
        }
    }
}

impl Drop for Operations {
    fn drop(&mut self) {
        self.stop();
        // Any that are left, a provider that has refused to stop may still write to.
        self.posted.drain().for_each(std::mem::forget);
    }
}
