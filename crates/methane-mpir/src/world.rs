//! The world model: what `MPI_Init` opens and `MPI_Finalize` closes.

use crate::coll::Ticket;
use crate::dynamic::Parting;
use crate::{Comm, Process, Result};

/// The two predefined communicators.
pub struct World {
    /// `MPI_COMM_WORLD`.
    pub comm: Comm,
    /// `MPI_COMM_SELF`.
    pub self_comm: Comm,
}

impl World {
    /// Makes the communicators. No message is sent.
    pub fn open(process: &Process) -> Result<Self> {
        let everyone = process.world_group();
        let me = crate::Group::new(everyone.map().strided(process.world_rank(), 1, 1));
        let world = Self {
            comm: Comm::intra(process, process.next_world_context(), everyone.clone())?,
            self_comm: Comm::intra(process, process.mint_context(), me)?,
        };
        world.comm.set_name("MPI_COMM_WORLD");
        world.self_comm.set_name("MPI_COMM_SELF");
        Ok(world)
    }

    /// Waits until no process of the world, or of one connected to it, needs this one any more. A
    /// dead one needs nothing.
    pub async fn close(&self) {
        let process = self.comm.process();
        process.send_buffer().flush().await;
        process.part_from_worlds(Parting::WorldModel).await;
        let have_all_come = self.meet().await;
        // A send does not say which of several open worlds it is in.
        if process.note_world_closed() == 0 {
            if have_all_come {
                process.cancel_unreceived_sends();
            }
            process.finish_sends_of(None);
        }
        self.meet().await;
        process.device().finish_detached_receives();
        process.device().flush();
    }

    /// Says whether every living process has come. A revocation can end the wait before that.
    async fn meet(&self) -> bool {
        if self.comm.process().expects_deaths() {
            self.comm.agree(0).await;
            return true;
        }
        if self.comm.size() == 1 {
            return true;
        }
        let met = self.comm.team_for(Ticket::CLOSING).barrier().await;
        met.inspect_err(|error| tracing::info!(%error, "closing the world without every process"))
            .is_ok()
    }
}
