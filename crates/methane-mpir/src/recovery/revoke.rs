//! Revoking a communicator.
//!
//! The caller tells every member itself, since those that have freed the communicator pass nothing
//! on. In case it dies part way, each member that hears also tells the 2 lg p members at a power
//! of two from it, passing over those that it knows to be dead.

use std::collections::HashSet;

use methane_device::Fault;

use crate::{Comm, Result};

impl Comm {
    /// Ends every operation on the communicator with an error, on every member, except agreeing
    /// and shrinking. Only one member need call it.
    pub fn revoke(&self) {
        let device = self.device();
        if device.revoke(self.context()) {
            let everyone = self.everyone();
            for member in everyone
                .map()
                .iter()
                .filter(|member| member.id() != device.me())
            {
                device.tell_revoked(member, self.context());
            }
            device.leave();
        }
    }

    /// Whether this process knows it to be revoked.
    pub fn is_revoked(&self) -> bool {
        self.device().progress();
        self.device().is_revoked(self.context())
    }

    /// For a call that needs no message, and so would not otherwise find out.
    #[inline(always)]
    pub(crate) fn check_not_revoked(&self) -> Result<()> {
        if self.device().is_any_revoked() && self.device().is_revoked(self.context()) {
            Err(Fault::Revoked.into())
        } else {
            Ok(())
        }
    }

    /// Gives a communicator that has been made from this one, unless this is revoked. Members that
    /// have not heard of that may have the new one too, so it is then revoked in turn.
    pub(crate) fn unless_orphaned(&self, child: Self) -> Result<Self> {
        self.check_not_revoked().inspect_err(|_| child.revoke())?;
        Ok(child)
    }

    pub(super) fn pass_on_revocation(&self) {
        let (device, everyone) = (self.device(), self.everyone());
        let lost: HashSet<_> = device.lost().into_iter().collect();
        let living = everyone
            .map()
            .iter()
            .filter(|member| !lost.contains(&member.id()));
        let living: Vec<_> = living.collect();
        let me = living.iter().position(|member| member.id() == device.me());
        let (me, size) = (me.unwrap_or_default(), living.len());
        for distance in (0..).map(|power| 1 << power).take_while(|&d| d < size) {
            for rank in [(me + distance) % size, (me + size - distance) % size] {
                device.tell_revoked(living[rank], self.context());
            }
        }
    }
}
