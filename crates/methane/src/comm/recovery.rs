//! Carrying on after a rank has died.

use methane_mpir::Agreed;

use super::Comm;
use crate::request::detached;
use crate::watch::call;
use crate::{Group, Result, runtime};

/// What every survivor of an [agreement](Comm::agree) gets.
#[derive(Clone, Debug)]
pub struct Agreement {
    /// The bitwise and of the flags that were given.
    pub flag: u32,
    /// The ranks that failed before giving theirs.
    pub failed: Group,
    /// Whether every survivor had acknowledged all those failures.
    pub acknowledged: bool,
}

fn agreement(agreed: Agreed) -> Agreement {
    Agreement {
        flag: agreed.flag,
        failed: Group(agreed.failed),
        acknowledged: agreed.acknowledged,
    }
}

/// Fault tolerance. Under `mpiexec --with-ft ulfm` the job outlives a dead rank, and calls that
/// depend on that rank fail with [`Class::ProcFailed`](crate::Class::ProcFailed).
impl Comm {
    /// Makes every operation on it fail, on every rank, except agreeing and shrinking. One rank's
    /// call is enough.
    pub fn revoke(&self) -> Result<()> {
        call!("Comm::revoke");
        self.live().map(methane_mpir::Comm::revoke)
    }

    /// Whether this rank knows it to be revoked.
    pub fn is_revoked(&self) -> bool {
        self.inner.is_revoked()
    }

    /// The members that are known to have failed, in order of discovery.
    pub fn failed(&self) -> Group {
        Group(self.inner.failed())
    }

    /// Acknowledges the first `count` [failures](Self::failed), and returns how many are now
    /// acknowledged. Receives from any source work again once all are.
    pub fn acknowledge_failed(&self, count: usize) -> usize {
        self.inner.acknowledge_failed(count)
    }

    /// Gives every survivor the same answer, whoever dies meanwhile.
    pub fn agree(&self, flag: u32) -> Result<Agreement> {
        call!("Comm::agree");
        let agreed = self.live()?.agree(flag);
        Ok(agreement(runtime::process().block_on(agreed)))
    }

    /// Starts to [`agree`](Self::agree).
    pub fn iagree(&self, flag: u32) -> Result<impl Future<Output = Agreement> + Send + use<>> {
        call!("Comm::iagree");
        let agreed = detached(self.live()?.agree(flag));
        Ok(async { agreement(agreed.await) })
    }

    /// A communicator of the members that have not failed, in their present order.
    pub fn shrink(&self) -> Result<Self> {
        call!("Comm::shrink");
        runtime::block_on(self.live()?.shrink()).map(Self::new)
    }

    /// Starts to [`shrink`](Self::shrink).
    pub fn ishrink(&self) -> Result<impl Future<Output = Result<Self>> + Send + use<>> {
        call!("Comm::ishrink");
        let shrunk = detached(self.live()?.shrink());
        Ok(async { shrunk.await.map(Self::new) })
    }
}
