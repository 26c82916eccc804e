//! Deaths and revocations.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use super::*;
use crate::Class;

/// With no launcher, only ranks that have exchanged messages notice a death. Four all have.
#[test]
fn a_death_spoils_a_scan_only_above_it() {
    run_with(
        4,
        |_| linear_scans(),
        |world| {
            if world.rank() == 1 {
                return;
            }
            for call in 0..300 {
                let class = scan(&world, call, 5, call % 2 == 0)
                    .err()
                    .map(|it| it.class());
                assert_eq!(class, (world.rank() > 1).then_some(Class::ProcFailed));
            }
            world.perform(Barrier).unwrap_err();
            world.device().close();
        },
    );
}

#[test]
fn a_death_strands_nobody() {
    run_with(
        4,
        |_| Settings::default(),
        |world| {
            if world.rank() == 3 {
                return;
            }
            let error = check(&world, Case::plain(Kind::Allreduce, 1)).unwrap_err();
            assert_eq!(error.class(), Class::ProcFailed);
            assert_eq!(
                alltoall(&world, LONG_BLOCK).unwrap_err().class(),
                Class::ProcFailed
            );
            // The root goes round its notes twice, and the dead rank reads none of them.
            (0..2200).for_each(|call| bcast(&world, call, 100).unwrap());
            world.device().close();
        },
    );
}

#[test]
fn a_revocation_ends_the_waits_for_notes() {
    run(3, Settings::default(), |world| {
        let comm = warm_duplicate(world);
        if world.rank() == 0 {
            thread::sleep(NAP);
            comm.revoke();
        }
        assert_eq!(comm.perform(Barrier).unwrap_err().class(), Class::Revoked);
    });
}

/// Rank 1 comes just after the revocation, of which it has not heard.
#[test]
fn a_scan_that_a_revocation_overtakes_is_right_or_fails() {
    let revoked = Arc::new(AtomicU32::new(0));
    run(3, linear_scans(), move |world| {
        for round in 1..=30 {
            let comm = world.dup().unwrap();
            warm_up(&comm);
            world.perform(Barrier).unwrap();
            if world.rank() == 1 {
                while revoked.load(Ordering::Acquire) < round {
                    thread::yield_now();
                }
                thread::sleep(Duration::from_micros(5) * round);
            }
            if let Err(error) = scan(&comm, round.into(), 5, false) {
                assert_eq!(error.class(), Class::Revoked);
            }
            if world.rank() == 0 {
                thread::sleep(NAP / 4);
                comm.revoke();
                revoked.store(round, Ordering::Release);
            }
            world.perform(Barrier).unwrap();
        }
    });
}
