//! ULFM: failed processes, revoking, agreeing and shrinking.

use methane_mpir::device::Runs;
use methane_mpir::{Group, Outcome};

use crate::prelude::*;

/// `MPIX_Comm_revoke`.
pub fn revoke(comm: &Comm) -> Result<()> {
    comm.revoke();
    Ok(())
}

/// `MPIX_Comm_is_revoked`.
pub fn is_revoked(comm: &Comm, flag: Out) -> Result<()> {
    flag.set(comm.is_revoked());
    Ok(())
}

/// `MPIX_Comm_get_failed`.
pub fn get_failed(comm: &Comm, failed: New<Group>) -> Result<()> {
    Ok(failed.set_group(comm.failed())?)
}

/// `MPIX_Comm_group_failed`.
pub fn group_failed(comm: &Comm, failed: New<Group>) -> Result<()> {
    Ok(failed.set_group(comm.failed_local())?)
}

/// `MPIX_Comm_remote_group_failed`.
pub fn remote_group_failed(comm: &Comm, failed: New<Group>) -> Result<()> {
    comm.remote_group()?;
    Ok(failed.set_group(comm.failed_peers())?)
}

/// `MPIX_Comm_get_all_failed`.
pub fn get_all_failed(comm: &Comm, failed: New<Group>) -> Result<()> {
    Ok(failed.set_group(comm.device().block_on(comm.agree(0)).failed)?)
}

/// `MPIX_Comm_ack_failed`.
pub fn ack_failed(comm: &Comm, count: usize, acknowledged: Out) -> Result<()> {
    acknowledged.set(comm.acknowledge_failed(count));
    Ok(())
}

/// `MPIX_Comm_failure_ack`.
pub fn failure_ack(comm: &Comm) -> Result<()> {
    comm.acknowledge_failed(usize::MAX);
    Ok(())
}

/// `MPIX_Comm_failure_get_acked`.
pub fn failure_get_acked(comm: &Comm, failed: New<Group>) -> Result<()> {
    Ok(failed.set_group(comm.acknowledged())?)
}

/// `MPIX_Comm_reenable_anysource`.
pub fn reenable_any_source(comm: &Comm, failed: New<Group>) -> Result<()> {
    failure_ack(comm)?;
    failure_get_acked(comm, failed)
}

/// `MPIX_Comm_anysource_enabled`.
pub fn any_source_enabled(comm: &Comm, flag: Out) -> Result<()> {
    flag.set(comm.is_any_source_enabled());
    Ok(())
}

/// `MPIX_Comm_agree`, `MPIX_Comm_iagree`.
pub fn agree(comm: &Comm, flag: Out, form: Form) -> Result<()> {
    let (agreement, flag) = (comm.agree(flag.get::<i32>()? as u32), flag.lend());
    form.run(comm, Runs::Anywhere, async move {
        let agreed = agreement.await;
        flag.get().set(agreed.flag as i32);
        agreed.result().into()
    })
}

/// `MPIX_Comm_shrink`, `MPIX_Comm_ishrink`.
pub fn shrink(comm: Handle<Comm>, new: New<Comm>, form: Form) -> Result<()> {
    let reserved = Reserved::<Comm>::new()?;
    reserved.annex().inherit_errhandler(comm.annex());
    new.set_raw(reserved.raw());
    let shrinking = comm.shrink();
    form.run(comm, Runs::OnUserThreads, async move {
        Outcome::from(shrinking.await.map(|shrunk| _ = reserved.fill(shrunk)))
    })
}
