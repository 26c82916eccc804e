//! Virtual topologies.

pub mod cartesian;
pub mod distributed;
pub mod graph;

use methane_mpir::topology::Topology;

use crate::prelude::*;

/// `MPI_Topo_test`.
pub fn topo_test(comm: &Comm, status: Out) -> Result<()> {
    status.set(comm.topology().map(|topology| match topology {
        Topology::Cartesian(_) => abi().cart,
        Topology::Graph(_) => abi().graph,
        Topology::Distributed(_) => abi().dist_graph,
    }));
    Ok(())
}
