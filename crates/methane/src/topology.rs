//! Grids and graphs of ranks.
//!
//! ```
//! use methane::topology::{Axis, Grid, balance_dims};
//!
//! methane::run(|world| {
//!     let mut sizes = [0; 2];
//!     balance_dims(world.size(), &mut sizes)?;
//!     let torus = Grid::new(sizes.map(|size| Axis { size, periodic: true }))?;
//!     let torus = world.create_cartesian(torus, true)?.expect("the grid holds every rank");
//!
//!     let [left, right] = torus.shift(1, 1)?;
//!     let mut token = torus.rank();
//!     torus.send_receive_replace(&mut token, right, left, 0)?;
//!     assert_eq!(Some(token), left);
//!     Ok(())
//! })?;
//! # Ok::<(), methane::Error>(())
//! ```

pub use methane_mpir::topology::{
    Adjacency, Axis, Edge, Graph, Grid, Neighbour, Neighbours, Topology, balance_dims,
};

use crate::runtime::block_on;
use crate::watch::call;
use crate::{Comm, Result};

/// Topologies. With `reorder`, ranks are renumbered if that puts more neighbours on one node.
impl Comm {
    /// A communicator of its first ranks, laid out as `grid`. The others get none.
    pub fn create_cartesian(&self, grid: Grid, reorder: bool) -> Result<Option<Self>> {
        call!("Comm::create_cartesian");
        Ok(self.live()?.create_cartesian(grid, reorder)?.map(Self::new))
    }

    /// A communicator of its first ranks, joined as in `graph`. The others get none.
    pub fn create_graph(&self, graph: Graph, reorder: bool) -> Result<Option<Self>> {
        call!("Comm::create_graph");
        Ok(self.live()?.create_graph(graph, reorder)?.map(Self::new))
    }

    /// A communicator in which each rank has the edges that it gives.
    pub fn create_adjacent(&self, own: Adjacency, reorder: bool) -> Result<Self> {
        call!("Comm::create_adjacent");
        block_on(self.inner.create_adjacent(own, reorder)).map(Self::new)
    }

    /// A communicator with all the edges that any rank gives.
    pub fn create_distributed(
        &self,
        edges: &[Edge],
        weighted: bool,
        reorder: bool,
    ) -> Result<Self> {
        call!("Comm::create_distributed");
        block_on(self.inner.create_distributed(edges, weighted, reorder)).map(Self::new)
    }

    /// The slice of its grid through this rank, along the axes to `keep`.
    pub fn subgrid(&self, keep: &[bool]) -> Result<Self> {
        call!("Comm::subgrid");
        self.live()?.subgrid(keep).map(Self::new)
    }

    /// The rank that reordering would give this process in `grid`.
    pub fn map_cartesian(&self, grid: &Grid) -> Result<Option<usize>> {
        self.inner.map_cartesian(grid)
    }

    /// The rank that reordering would give this process in `graph`.
    pub fn map_graph(&self, graph: &Graph) -> Result<Option<usize>> {
        self.inner.map_graph(graph)
    }

    /// Its topology, if it has one.
    pub fn topology(&self) -> Option<&Topology> {
        self.inner.topology()
    }

    /// Its Cartesian topology.
    pub fn grid(&self) -> Result<&Grid> {
        self.inner.grid()
    }

    /// This rank's coordinates in its grid.
    pub fn coordinates(&self) -> Result<Vec<usize>> {
        Ok(self.grid()?.coordinates(self.rank())?.collect())
    }

    /// The ranks `distance` before and after this one along an axis of its grid. `None` is beyond
    /// the edge, and serves as a null source or destination.
    pub fn shift(&self, axis: usize, distance: isize) -> Result<[Option<usize>; 2]> {
        self.grid()?.shift(self.rank(), axis, distance)
    }

    /// This rank's neighbours, in the order of the blocks of a neighbourhood collective.
    pub fn neighbours(&self) -> Result<&Neighbours> {
        self.inner.neighbours()
    }
}
