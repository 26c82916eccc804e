//! Spawning.

use std::sync::OnceLock;

use methane_mpir::device::Context;
use methane_mpir::dynamic::{Command, Spawned};

use crate::errors::{codes, introduce};
use crate::prelude::*;

/// `MPI_Comm_spawn`.
pub fn comm_spawn(
    command: LazyText,
    argv: Pointers,
    maxprocs: Lazy<usize>,
    info: Lazy<Info>,
    root: isize,
    comm: Handle<Comm>,
    new: New<Comm>,
    errcodes: Array,
) -> Result<()> {
    let commands = || {
        Ok(vec![Command {
            program: command.bytes()?,
            arguments: argv.arguments()?,
            count: maxprocs.get()?,
            info: info.get()?,
        }])
    };
    report(comm.spawn(root as usize, commands), comm, new, errcodes)
}

/// `MPI_Comm_spawn_multiple`.
pub fn comm_spawn_multiple(
    count: Lazy<usize>,
    programs: Pointers,
    argvs: Pointers,
    maxprocs: Array,
    infos: Array,
    root: isize,
    comm: Handle<Comm>,
    new: New<Comm>,
    errcodes: Array,
) -> Result<()> {
    let commands = || {
        let count = count.get()?;
        let command = |(index, (count, info))| {
            Ok(Command {
                program: programs.text(index)?.bytes()?,
                arguments: argvs.list(index).arguments()?,
                count,
                info,
            })
        };
        let rows = maxprocs.read(count)?.into_iter().zip(infos.read(count)?);
        rows.enumerate().map(command).collect()
    };
    report(comm.spawn(root as usize, commands), comm, new, errcodes)
}

fn report(spawned: Spawned, comm: Handle<Comm>, new: New<Comm>, errcodes: Array) -> Result<()> {
    if !errcodes.is(abi().errcodes_ignore) {
        let code = |is_started| {
            if is_started {
                0
            } else {
                codes::number(Class::Spawn)
            }
        };
        let tallies = spawned.tallies.iter();
        let codes = tallies.flat_map(|it| (0..it.asked).map(|index| code(index < it.started)));
        errcodes.write(codes.collect::<Vec<_>>())?;
    }
    new.set_result(comm, spawned.comm)
}

/// `MPI_Comm_get_parent`: null once that communicator has been freed or disconnected.
pub fn comm_get_parent(parent: New<Comm>) -> Result<()> {
    static PARENT: OnceLock<Result<Option<(Raw, Context)>, Error>> = OnceLock::new();
    let first = PARENT.get_or_init(|| {
        let comm = runtime::process().take_parent();
        let handle = comm.map(Handle::insert).transpose()?;
        let named = handle.inspect(|handle| introduce(handle.annex(), "MPI_COMM_PARENT"));
        Ok(named.map(|handle| (handle.raw(), handle.context())))
    });
    // A freed handle's value may have been given to another communicator.
    let is_live =
        |&(raw, context): &_| Handle::<Comm>::find(raw).is_some_and(|it| it.context() == context);
    let live = first.clone()?.filter(is_live);
    parent.set_raw(live.map_or(abi().comm_null, |(raw, _)| raw));
    Ok(())
}
