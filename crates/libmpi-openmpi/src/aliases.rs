//! Open MPI 4's names for the persistent collectives, from before they were standard.

macro_rules! aliases {
    ($($old:ident = $standard:ident,)*) => {
        // Only ever jumped to, so the parameters do not matter.
        unsafe extern "C-unwind" {
            $(fn $standard();)*
        }
        $(methane_abi::export!($old = $standard);)*
    };
}

aliases! {
    MPIX_Allgather_init = PMPI_Allgather_init,
    MPIX_Allgatherv_init = PMPI_Allgatherv_init,
    MPIX_Allreduce_init = PMPI_Allreduce_init,
    MPIX_Alltoall_init = PMPI_Alltoall_init,
    MPIX_Alltoallv_init = PMPI_Alltoallv_init,
    MPIX_Alltoallw_init = PMPI_Alltoallw_init,
    MPIX_Barrier_init = PMPI_Barrier_init,
    MPIX_Bcast_init = PMPI_Bcast_init,
    MPIX_Exscan_init = PMPI_Exscan_init,
    MPIX_Gather_init = PMPI_Gather_init,
    MPIX_Gatherv_init = PMPI_Gatherv_init,
    MPIX_Neighbor_allgather_init = PMPI_Neighbor_allgather_init,
    MPIX_Neighbor_allgatherv_init = PMPI_Neighbor_allgatherv_init,
    MPIX_Neighbor_alltoall_init = PMPI_Neighbor_alltoall_init,
    MPIX_Neighbor_alltoallv_init = PMPI_Neighbor_alltoallv_init,
    MPIX_Neighbor_alltoallw_init = PMPI_Neighbor_alltoallw_init,
    MPIX_Reduce_init = PMPI_Reduce_init,
    MPIX_Reduce_scatter_init = PMPI_Reduce_scatter_init,
    MPIX_Reduce_scatter_block_init = PMPI_Reduce_scatter_block_init,
    MPIX_Scan_init = PMPI_Scan_init,
    MPIX_Scatter_init = PMPI_Scatter_init,
    MPIX_Scatterv_init = PMPI_Scatterv_init,
}
