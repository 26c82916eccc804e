//! When a communicator gets a board.

use std::sync::Arc;

use methane_settings::EAGER;

use super::*;

#[test]
fn any_one_kind_of_call_gets_a_board() {
    let in_step = Arc::new(std::sync::Barrier::new(4));
    run(4, Settings::default(), move |world| {
        for kind in [
            Kind::Bcast,
            Kind::Scan,
            Kind::Gather,
            Kind::Reduce,
            Kind::Scatterv,
            Kind::Alltoallv,
        ] {
            let (comm, case) = (
                world.dup().unwrap(),
                Case {
                    root: 2,
                    ..Case::plain(kind, 1)
                },
            );
            until_open(&comm, || {
                check(&comm, case).unwrap();
                // A rank that is far behind would make an attempt fail.
                in_step.wait();
            });
            assert!(comm.board().is_open(), "{kind:?}");
            (0..20).for_each(|_| check(&comm, case).unwrap());
        }
    });
}

#[test]
fn a_root_does_not_wait_for_the_others_while_a_board_is_made() {
    let root_is_done = Arc::new(std::sync::Barrier::new(3));
    run(3, Settings::default(), move |world| {
        // The second is two attempts ahead of the rank that makes the memory.
        for (root, ahead) in [(0, 140), (1, 300)] {
            let (comm, case) = (
                world.dup().unwrap(),
                Case {
                    root,
                    ..Case::plain(Kind::Bcast, 1)
                },
            );
            (0..120).for_each(|_| check(&comm, case).unwrap());
            for is_root in [true, false] {
                if is_root == (world.rank() == root) {
                    (120..ahead).for_each(|_| check(&comm, case).unwrap());
                }
                root_is_done.wait();
            }
            warm_up(&comm);
            assert!(comm.board().is_open());
            check(&comm, case).unwrap();
        }
    });
}

#[test]
fn no_rank_has_a_board_unless_all_can() {
    let settings_of =
        |rank| Settings::parse([(EAGER.name, if rank == 1 { "off" } else { "on" })]).unwrap();
    run_with(3, settings_of, |world| {
        assert!(!world.board().is_open());
        check(&world, Case::plain(Kind::Allreduce, 1)).unwrap();
        leave(&world);
    });
}

#[test]
fn a_process_has_only_so_many_boards_at_once() {
    run(3, Settings::default(), |world| {
        let mut comms = Vec::from_iter((0..8).map(|_| world.dup().unwrap()));
        comms.iter().for_each(warm_up);
        assert_eq!(
            comms.iter().position(|comm| !comm.board().is_open()),
            Some(7)
        );
        comms.swap_remove(0);
        warm_up(&comms[0]);
        assert!(comms[0].board().is_open());
    });
}
