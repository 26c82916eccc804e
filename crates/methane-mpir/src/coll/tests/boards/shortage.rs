//! Ranks that have no request left.

use methane_device::SendOptions;

use super::*;
use crate::{Class, Plane};

fn with_no_request_left<T>(comm: &Comm, call: impl FnOnce() -> T) -> T {
    let channel = comm.channel(Plane::PointToPoint);
    simulation::cap_requests(comm.device(), true);
    let receive = || channel.receive(Some(comm.rank()), None, BufferMut::empty(), 0);
    // SAFETY: the rooms are empty.
    let taken = std::iter::from_fn(|| unsafe { receive().into_request() }.ok()?);
    let (taken, result) = (Vec::from_iter(taken), call());
    simulation::cap_requests(comm.device(), false);
    for id in taken {
        comm.device().cancel(id);
        comm.device().wait(id);
    }
    result
}

#[test]
fn a_wait_for_a_note_needs_no_request() {
    run(3, Settings::default(), |world| {
        for call in 0..3 {
            if world.rank() == 1 {
                with_no_request_left(world, || bcast(world, call, 100)).unwrap();
            } else {
                thread::sleep(5 * NAP);
                bcast(world, call, 100).unwrap();
            }
        }
    });
}

/// The root goes round its notes, and would otherwise write none in the call that has no room.
#[test]
fn a_wait_for_the_slowest_rank_needs_no_request() {
    run(3, Settings::default(), |world| {
        let calls = || (0..1100).for_each(|call| bcast(world, call, 8).unwrap());
        if world.rank() == 0 {
            with_no_request_left(world, calls);
        } else {
            thread::sleep(10 * NAP);
            calls();
        }
    });
}

/// The root has used up its credit with rank 1, so even an empty message would need a request.
#[test]
fn a_writer_that_cannot_wake_a_reader_reports_it() {
    run(3, Settings::default(), |world| {
        let comm = warm_duplicate(world);
        if comm.rank() != 0 {
            let failure = bcast(&comm, 0, 100).err();
            return assert!(failure.is_none_or(|it| it.class() == Class::Revoked));
        }
        let (channel, bytes) = (comm.channel(Plane::PointToPoint), [0; 1024]);
        let send = |len| {
            channel.send(
                1,
                0,
                Buffer::from_bytes(&bytes[..len]),
                SendOptions::default(),
            )
        };
        let lens = [(bytes.len(), 4200), (0, 100)].map(|(len, count)| vec![len; count]);
        let _unreceived = Vec::from_iter(lens.concat().into_iter().map(send));
        thread::sleep(10 * NAP);
        let result = with_no_request_left(&comm, || bcast(&comm, 0, 100));
        comm.revoke();
        assert_eq!(result.unwrap_err().class(), Class::NoMem);
    });
}
