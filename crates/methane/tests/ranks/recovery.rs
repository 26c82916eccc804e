//! Carrying on after a death.

use methane::reduction::Sum;
use methane::{Class, Comm, Result, Source};

use crate::class_of;

/// Ends the last rank without a word, once all have come this far.
fn lose_last(world: &Comm) -> Result<()> {
    world.agree(0)?;
    if world.rank() == world.size() - 1 {
        std::process::exit(9);
    }
    Ok(())
}

#[methane::test(ranks = 4, keep_survivors)]
fn survivors_shrink_and_go_on(world: &Comm) -> Result<()> {
    lose_last(world)?;
    let class = class_of(world.allreduce_value(1, Sum));
    assert!([Class::ProcFailed, Class::Revoked].contains(&class));
    world.revoke()?;
    assert!(world.is_revoked());

    let agreement = world.agree(!(1 << world.rank()))?;
    assert_eq!(agreement.flag, !0b111);
    assert_eq!(agreement.failed.translate(0, &world.group())?, Some(3));
    assert_eq!(world.shrink()?.allreduce_value(1, Sum)?, 3);
    Ok(())
}

#[methane::test(ranks = 2, keep_survivors)]
fn an_interrupted_receive_lets_go_of_its_buffer(world: &Comm) -> Result<()> {
    let receive = world.ireceive(vec![0], Source::Any, 0)?;
    lose_last(world)?;
    assert_eq!(class_of(receive.wait()), Class::ProcFailed);
    assert_eq!(world.acknowledge_failed(world.failed().size()), 1);

    world.send_buffered(&5, 0, 0)?;
    assert_eq!(world.receive_value::<i32>(Source::Any, 0)?.0, 5);
    Ok(())
}

#[methane::test(ranks = 1)]
fn a_buffered_send_fails_on_a_revoked_communicator(world: &Comm) -> Result<()> {
    let comm = world.dup()?;
    comm.revoke()?;
    assert_eq!(class_of(comm.send_buffered(&1, 0, 0)), Class::Revoked);
    Ok(())
}

#[methane::test(ranks = 3)]
fn a_revocation_ends_the_making_of_a_communicator_of_a_group(world: &Comm) -> Result<()> {
    let parent = world.dup()?;
    if world.rank() == 0 {
        std::thread::sleep(std::time::Duration::from_millis(20));
        parent.revoke()?;
    } else {
        assert_eq!(
            class_of(parent.create_group(&parent.group(), 0)),
            Class::Revoked
        );
    }
    world.barrier()
}
