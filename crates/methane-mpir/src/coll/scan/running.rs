//! A step of the scans on a board: the rank adds its vector in place to the sum that the rank below
//! has left. So a call has one buffer for all ranks, and rank 0 can be many calls ahead.

use methane_datatype::Buffer;

use super::Prefix;
use crate::coll::merge::Reduction;
use crate::coll::steps::{Steps, overwrite};

/// Does rank 0's part, if the board and the operation allow. Its result is not written.
#[inline(always)]
pub fn began(steps: &mut Steps<'_>, own: &Reduction<'_>) -> bool {
    let board = steps.board.as_mut();
    board.is_some_and(|it| own.adder().is_some() && it.begin_sum(&steps.team, own.data))
}

/// Does another rank's part, if the sum is there. If patient, it first waits for the rank below.
#[inline(always)]
pub fn continued(
    steps: &mut Steps<'_>,
    own: &Reduction<'_>,
    prefix: Prefix,
    is_patient: bool,
) -> bool {
    steps.board.is_some() && add(steps, own, prefix, is_patient)
}

#[inline(never)]
fn add(steps: &mut Steps<'_>, own: &Reduction<'_>, prefix: Prefix, is_patient: bool) -> bool {
    let (rank, size) = steps.place();
    let copy = match prefix {
        Prefix::Exclusive if own.is_in_place() => steps.copy_if_in_place(own),
        _ => None,
    };
    // A lack of memory for that copy spoils the steps too.
    let (false, Some(board), Some(adder)) = (steps.is_spoiled(), &mut steps.board, own.adder())
    else {
        return false;
    };
    let data = own.or_from(&copy).data;
    board.continue_sum(
        &steps.team,
        own.data.len(),
        is_patient,
        #[inline(always)]
        |sum| {
            if prefix == Prefix::Inclusive {
                adder.add(sum, data);
            }
            overwrite(own.result, Buffer::from_bytes(sum));
            if prefix == Prefix::Exclusive && rank + 1 < size {
                adder.add(sum, data);
            }
        },
    )
}
