//! Ranks that are far ahead of others, or far behind.

use std::sync::Arc;

use super::*;
use crate::Request;

#[test]
fn a_root_that_runs_ahead_overwrites_nothing_and_sleepers_are_woken() {
    run(3, Settings::default(), |world| {
        let too_long = board::LONGEST + 1;
        for (calls, len) in [
            (2200, 8),
            (1100, 1000),
            (12, 600_000),
            (4, 1 << 20),
            (2, too_long),
        ] {
            for late in 0..3 {
                thread::sleep(NAP * u32::from(world.rank() == late));
                (0..calls).for_each(|call| bcast(world, call, len).unwrap());
            }
        }
    });
}

#[test]
fn a_late_short_block_does_not_hold_up_a_long_one_while_the_root_is_away() {
    let long_is_sent = Arc::new(std::sync::Barrier::new(3));
    run(3, Settings::default(), move |world| {
        let mut blocks = [0, 8, 1 << 20].map(|len| vec![0; len]);
        let own = vec![1; blocks[world.rank()].len()];
        let rooms = blocks.each_mut().map(|block| BufferMut::from_bytes(block));
        let (data, result, root) = (Some(Buffer::from_bytes(&own)), &rooms[..], Root::Rank(0));
        // SAFETY: the request is waited for below.
        let start = || unsafe { world.start(Gatherv { data, result, root }) }.unwrap();
        let finish = |request: Request| request.wait(world.device()).result.unwrap();
        if world.rank() == 2 {
            finish(start());
            long_is_sent.wait();
        } else {
            let early = (world.rank() == 0).then(start);
            long_is_sent.wait();
            finish(early.unwrap_or_else(start));
        }
        assert!(
            blocks
                .concat()
                .iter()
                .all(|&byte| byte == u8::from(world.rank() == 0))
        );
    });
}
