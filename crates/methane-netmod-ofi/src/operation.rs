//! Operations on the fabric, and the memory that the provider uses while they are under way.

use std::collections::HashMap;

use methane_transport::{Error, Region};

use crate::fabric::{Completion, Fabric, Registration, Verb};
use crate::packet::{Badge, LONGEST_PACKET};
use crate::sys::{FI_RECV, FI_SEND};

/// How many receives are kept posted.
const RECEIVES: usize = 64;

/// How many finished sends keep their registered buffers for the next ones.
const MOST_SPARE: usize = 256;

pub struct Operation {
    pub verb: Verb,
    pub region: Region,
    /// Our badge for the peer that it concerns. A receive concerns none.
    pub owner: Option<Badge>,
    /// The number of the offer that a read belongs to.
    pub offer: u64,
    registration: Option<Registration>,
    /// The memory of `region`, for a packet.
    pub buffer: Vec<u8>,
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

    fn for_packet(fabric: &Fabric) -> Result<Self, Error> {
        let mut buffer = vec![0; LONGEST_PACKET];
        let (start, len) = (buffer.as_mut_ptr(), buffer.len());
        let region = Region { start, len };
        let registration = fabric.register_local(region, FI_SEND | FI_RECV)?;
        let operation = Self::new(Verb::Receive, region, registration);
        Ok(Self {
            buffer,
            ..operation
        })
    }
}

/// The fabric, and the operations that it has been given.
pub struct Operations {
    posted: HashMap<usize, Operation>,
    /// Receives that are to be posted again.
    idle_receives: Vec<Operation>,
    spare: Vec<Operation>,
    completions: Vec<Completion>,
    /// Last, since registrations must go first.
    pub fabric: Fabric,
}

impl Operations {
    pub fn new(fabric: Fabric) -> Result<Self, Error> {
        let receives = (0..RECEIVES).map(|_| Operation::for_packet(&fabric));
        let mut operations = Self {
            posted: HashMap::new(),
            idle_receives: receives.collect::<Result<_, _>>()?,
            spare: Vec::new(),
            completions: Vec::new(),
            fabric,
        };
        operations.post_receives();
        Ok(operations)
    }

    /// An operation with a buffer for one packet.
    pub fn packet(&mut self) -> Result<Operation, Error> {
        (self.spare.pop()).map_or_else(|| Operation::for_packet(&self.fabric), Ok)
    }

    /// Starts an operation, or gives it back if the provider has no room yet.
    pub fn post(&mut self, mut operation: Operation) -> Result<Option<Operation>, Error> {
        let context = operation.context.as_mut_ptr().cast();
        let (verb, region) = (operation.verb, operation.region);
        // SAFETY: the context and a packet's buffer are on the heap, and kept until the completion
        // or the stop. A read's target is lent until its token is reported.
        if !unsafe { (self.fabric).post(verb, region, operation.registration.as_ref(), context) }? {
            return Ok(Some(operation));
        }
        self.posted.insert(context.addr(), operation);
        Ok(None)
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
        match operation.verb {
            Verb::Receive => self.idle_receives.push(operation),
            Verb::Send(_) if self.spare.len() < MOST_SPARE => self.spare.push(operation),
            Verb::Send(_) | Verb::Read(..) => {}
        }
    }

    /// Whether the provider has a read from this peer, and so may write to its target.
    pub fn is_reading(&self, owner: Badge) -> bool {
        let mut posted = self.posted.values();
        posted.any(|it| it.owner == Some(owner) && matches!(it.verb, Verb::Read(..)))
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
