//! Blocking sends, receives and probes.

use methane::{Class, Comm, Result, Source, Tag};

use crate::{LONG, class_of, ring};

#[methane::test(ranks = [1, 3])]
fn a_ring_passes_short_and_long_messages(world: &Comm) -> Result<()> {
    let (previous, next) = ring(world);
    for len in [0, 1, LONG] {
        let (own, mut room) = (vec![world.rank(); len], vec![9; len]);
        let status = world.send_receive(&own, next, &mut room, previous, 5)?;
        assert_eq!(room, vec![previous; len]);
        assert_eq!((status.source(), status.tag()), (Some(previous), 5));
        assert_eq!(status.count::<usize>()?, len);

        world.send_receive_replace(&mut room, previous, next, 6)?;
        assert_eq!(room, own);
    }
    Ok(())
}

#[methane::test(ranks = 3, env = [("METHANE_SHM", "off")])]
fn a_server_answers_whoever_asks_over_tcp(world: &Comm) -> Result<()> {
    if world.rank() > 0 {
        world.send_synchronous(&world.rank(), 0, 10 + world.rank() as u32)?;
        assert_eq!(world.receive_vec::<u8>(0, 0)?.0, b"hello");
        return Ok(());
    }
    for _ in 1..world.size() {
        let (client, status) = world.receive_value::<usize>(Source::Any, Tag::Any)?;
        assert_eq!(status.tag() as usize, 10 + client);
        world.send("hello", status.source(), 0)?;
    }
    Ok(())
}

#[methane::test(ranks = 2)]
fn buffered_sends_do_not_wait(world: &Comm) -> Result<()> {
    let other = 1 - world.rank();
    world.send_buffered(vec![world.rank(); LONG], other, 0)?;
    assert_eq!(world.receive_vec::<usize>(other, 0)?.0, vec![other; LONG]);
    Ok(())
}

#[methane::test(ranks = 2)]
fn probes_see_and_take_messages(world: &Comm) -> Result<()> {
    if world.rank() == 0 {
        return (1..4).try_for_each(|len| world.send(vec![7_u16; len], 1, 0));
    }
    assert_eq!(world.probe(0, 0)?.count::<u16>()?, 1);
    assert_eq!(world.try_probe(0, 1)?, None);
    let first = world.try_matched_probe(0, Tag::Any)?.unwrap();
    let second = world.matched_probe(Source::Any, 0)?;
    assert_eq!(world.receive_vec::<u16>(0, 0)?.0, [7; 3]);
    assert_eq!(second.ireceive(vec![0_u16; 2])?.wait()?.0, [7; 2]);
    assert_eq!(first.receive(&mut 0_u16)?.bytes(), 2);
    Ok(())
}

#[methane::test(ranks = 1)]
fn nothing_goes_to_or_comes_from_nowhere(world: &Comm) -> Result<()> {
    let mut room = 4;
    let status = world.send_receive(&1, None, &mut room, None, 0)?;
    assert_eq!((room, status.source(), status.bytes()), (4, None, 0));
    Ok(())
}

#[methane::test(ranks = 2)]
fn the_wrong_type_or_length_is_an_error(world: &Comm) -> Result<()> {
    assert_eq!(class_of(world.send(&0, 2, 0)), Class::Rank);
    assert_eq!(class_of(world.send(&0, 0, Tag::MAX + 1)), Class::Tag);
    if world.rank() == 0 {
        return (0..3).try_for_each(|_| world.send(&[1_u8; 6], 1, 0));
    }
    assert_eq!(class_of(world.receive_value::<u64>(0, 0)), Class::Type);
    assert_eq!(class_of(world.receive_vec::<u32>(0, 0)), Class::Type);
    let mut room = [0_u8; 6];
    assert_eq!(
        class_of(world.receive(&mut room[..4], 0, 0)),
        Class::Truncate
    );
    assert_eq!(room[4..], [0, 0]);
    Ok(())
}

#[methane::test(ranks = 2)]
fn a_library_s_world_leaves_the_program_s_sends_alone(world: &Comm) -> Result<()> {
    let (long, peer) = (vec![7_u8; 1 << 20], 1 - world.rank());
    let send = world.isend(long.clone(), peer, 0)?;
    methane::init()?.finalize();
    assert!(world.receive_vec::<u8>(peer, 0)?.0 == long);
    send.wait().map(drop)
}
