//! `MPI_Scan` and `MPI_Exscan`.

mod chain;
mod linear;
mod recursive_doubling;
mod running;

use methane_datatype::{Buffer, BufferMut, Op};
use methane_derive::inline_async;

use super::keep::description;
use super::merge::Reduction;
use super::reduce::check_vectors;
use super::select::{Algorithm, Collective};
use super::steps::Steps;
use super::{Call, Team};
use crate::{Result, ensure};

/// Whether a rank's result covers its own vector.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Prefix {
    Inclusive,
    Exclusive,
}

macro_rules! scan {
    ($(#[$doc:meta])* $name:ident, $prefix:expr) => {
        description! {
            $(#[$doc])*
            $name {
                /// This rank's vector, or `None` if it is in `result`.
                data: Option<Buffer<'a>>,
                /// Room for the result.
                result: BufferMut<'a>,
                /// How elements combine.
                op: &'a Op,
            }
        }

        impl Call for $name<'_> {
            #[inline(always)]
            fn check(&self, team: &Team<'_>) -> Result<()> {
                ensure!(!team.is_inter(), Comm, "a scan needs an intracommunicator");
                match self.data {
                    Some(data) if $prefix == Prefix::Exclusive && team.rank() == 0 => {
                        self.op.check(data.datatype())?;
                        team.check_apart(self.data, self.result)
                    }
                    _ => check_vectors(team, self.data, self.result, self.op),
                }
            }

            #[inline(always)]
            fn run(&self, steps: &mut Steps<'_>) -> impl Future<Output = ()> + Send {
                scan(steps, Reduction::new(self.data, self.result, self.op), $prefix)
            }

            fn op(&self) -> Option<&Op> {
                Some(self.op)
            }
        }
    };
}

scan! {
    /// Each rank gets the combination of the vectors of the ranks up to and including itself.
    Scan, Prefix::Inclusive
}

scan! {
    /// Each rank gets the combination of the vectors of the ranks below it. The result of rank 0
    /// is not written.
    Exscan, Prefix::Exclusive
}

#[inline_async]
async fn scan(steps: &mut Steps<'_>, reduction: Reduction<'_>, prefix: Prefix) {
    match reduction.select(steps, Collective::Scan) {
        _ if reduction.data.is_empty() => {}
        Algorithm::Chain => chain::scan(steps, &reduction, prefix).await,
        Algorithm::Linear => linear::scan(steps, &reduction, prefix).await,
        _ => Box::pin(recursive_doubling::scan(steps, reduction, prefix)).await,
    }
}
