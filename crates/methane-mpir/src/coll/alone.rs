//! Collectives on one rank, as on `MPI_COMM_SELF` or in a serial run. Each is at most one copy.

use methane_datatype::{Buffer, BufferMut};

use super::steps::overwrite;
use super::*;
use crate::Comm;

/// What a checked call comes to on one rank.
pub enum Chore<'a> {
    Nothing,
    Copy(Buffer<'a>, BufferMut<'a>),
    /// It has to take its steps, like any other.
    Steps,
}

impl<'a> Chore<'a> {
    /// A call that is in place lacks one of the two.
    #[inline(always)]
    fn copy(data: Option<Buffer<'a>>, room: Option<BufferMut<'a>>) -> Self {
        match (data, room) {
            (Some(data), Some(room)) => Self::Copy(data.anew(), room.anew()),
            _ => Self::Nothing,
        }
    }
}

pub trait Alone {
    fn chore(&self) -> Chore<'_>;
}

macro_rules! chores {
    ($($($kind:ty),+ => |$call:pat_param| $chore:expr;)*) => {$($(
        impl Alone for $kind {
            #[inline(always)]
            fn chore(&self) -> Chore<'_> {
                let $call = self;
                $chore
            }
        }
    )+)*};
}

chores! {
    Barrier, Bcast<'_>, Exscan<'_> => |_| Chore::Nothing;
    Allreduce<'_>, Reduce<'_>, ReduceScatter<'_>, ReduceScatterBlock<'_>, Scan<'_>,
    Allgather<'_>, Alltoall<'_>, Gather<'_> => |call| Chore::copy(call.data, Some(call.result));
    Allgatherv<'_>, Gatherv<'_> => |call| Chore::copy(call.data, Some(call.result[0]));
    Alltoallv<'_> => |call| Chore::copy(call.data.map(|data| data[0]), Some(call.result[0]));
    Scatter<'_> => |call| Chore::copy(Some(call.data), call.result);
    Scatterv<'_> => |call| Chore::copy(Some(call.data[0]), call.result);
    NeighborAllgather<'_>, NeighborAlltoall<'_> => |_| Chore::Steps;
}

impl Comm {
    /// Does a checked call, if this is the only rank and it will succeed. It then takes no place in
    /// the order of collectives, since no other rank counts them.
    #[inline(always)]
    pub(super) fn did_alone(&self, call: &impl Alone) -> bool {
        if self.peers().size() > 1 || self.is_inter() || self.device().is_any_revoked() {
            return false;
        }
        match call.chore() {
            Chore::Nothing => {}
            Chore::Copy(data, room) if data.len() == room.len() => overwrite(room, data),
            Chore::Copy(..) | Chore::Steps => return false,
        }
        true
    }
}
