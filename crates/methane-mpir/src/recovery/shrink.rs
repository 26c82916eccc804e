//! A communicator of the survivors.

use crate::{Comm, Group, Result, ensure};

impl Comm {
    /// Starts to make a communicator of the members that have not failed, in their present order.
    /// It works on a revoked communicator, and every survivor gets the same groups.
    pub fn shrink(&self) -> impl Future<Output = Result<Comm>> + Send + use<> {
        let (number, agreement) = self.agree_in_turn(0);
        let comm = self.clone();
        async move {
            let failed = agreement.await.failed;
            let survivors = |group: &Group| {
                let is_alive =
                    |&rank: &usize| failed.rank_of(group.map().member(rank).id()).is_none();
                group.pick((0..group.size()).filter(is_alive))
            };
            let (context, local) = (
                comm.context().derive(("shrink", number)),
                survivors(comm.group()),
            );
            if !comm.is_inter() {
                return Comm::intra(comm.process(), context, local);
            }
            let remote = survivors(comm.peers());
            ensure!(
                remote.size() > 0,
                ProcFailed,
                "all of the remote group has failed"
            );
            Comm::inter(comm.process(), context, local, remote)
        }
    }
}
