//! Spawning and connecting.

use std::os::unix::net::{UnixListener, UnixStream};

use methane::dynamic::Command;
use methane::{Class, Comm, Info, Result, World};

use crate::{class_of, scratch_path};

#[methane::test(ranks = 2)]
fn spawned_ranks_meet_their_parents(world: &World) -> Result<()> {
    let (inter, others) = match world.take_parent() {
        Some(parents) => (parents, 2),
        None => {
            assert_eq!(
                class_of(world.spawn(0, &[Command::new("/no/such", 1)])),
                Class::Spawn
            );
            let again = Command::new(std::env::current_exe().unwrap(), 3);
            (
                world.spawn(0, &[again.arguments(std::env::args_os().skip(1))])?,
                3,
            )
        }
    };
    assert_eq!(
        inter.allgather_value(world.rank())?,
        Vec::from_iter(0..others)
    );
    inter.disconnect()
}

#[methane::test(ranks = 2)]
fn a_client_finds_a_server_by_name(world: &World) -> Result<()> {
    let service = format!(
        "methane-test-{}",
        world.broadcast_value(std::process::id(), 0)?
    );
    let inter = if world.rank() == 0 {
        let port = world.open_port(&Info::new())?;
        world.publish_name(&service, &port)?;
        world.barrier()?;
        let inter = world.self_comm().accept(0, port.name())?;
        world.unpublish_name(&service, &port)?;
        inter
    } else {
        world.barrier()?;
        world
            .self_comm()
            .connect(0, &world.lookup_name(&service)?, &Info::new())?
    };
    assert_eq!(inter.allgather_value(world.rank())?, [1 - world.rank()]);
    assert_eq!(class_of(world.lookup_name(&service)), Class::Name);
    inter.disconnect()
}

#[methane::test(ranks = 2)]
fn the_ends_of_a_socket_join(world: &Comm) -> Result<()> {
    let (_directory, path) = scratch_path(world)?;
    let listener = (world.rank() == 0).then(|| UnixListener::bind(&path).unwrap());
    world.barrier()?;
    let socket = listener.map_or_else(|| UnixStream::connect(&path), |it| Ok(it.accept()?.0));
    let inter = Comm::join(socket.unwrap())?;
    assert_eq!(inter.allgather_value(world.rank())?, [1 - world.rank()]);
    Ok(())
}
