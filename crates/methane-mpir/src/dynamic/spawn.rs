//! Spawning, from both sides. The root has a world started, learns the address of its rank 0, and
//! calls that rank, which waits for it as it starts.

use methane_device::{Card, Context, ProcessId, RankMap, WorldId};
use methane_pmi::{Newborn, Spawner};
use serde::{Deserialize, Serialize};

use super::Command;
use super::contact::{Contact, Link, await_note};
use crate::{Channel, Comm, Courier, Group, Process, Result, ensure, error};

/// What became of one command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// How many processes were asked for.
    pub asked: usize,
    /// How many of them run.
    pub started: usize,
}

/// What became of a spawn, which is the same on every parent.
#[derive(Debug)]
pub struct Spawned {
    /// The intercommunicator to the new world.
    pub comm: Result<Comm>,
    /// One for each command, unless the root could not give them.
    pub tallies: Vec<Tally>,
}

/// Where the root calls a new world, and where the two leaders then talk.
fn contexts(world: WorldId) -> [Context; 2] {
    ["call", "link"].map(|purpose| Context::of_world(world).derive(("spawn", purpose)))
}

impl Comm {
    /// Starts one new world of these commands, and waits until its processes have initialised MPI.
    /// `commands` is called at `root` alone.
    pub fn spawn(&self, root: usize, commands: impl FnOnce() -> Result<Vec<Command>>) -> Spawned {
        let (process, mut tallies) = (self.process(), Vec::new());
        let spawn = || {
            let link = self.is_root(root)?.then(|| {
                self.check_not_revoked()?;
                process.beget(&commands()?, &mut tallies)
            });
            let courier = self.courier(self.next_sequence());
            let own = link.is_some().then(|| Ok(tallies.clone()));
            // The meeting is held whatever happens, since the children wait for it.
            tallies = process
                .block_on(courier.broadcast(root, own))
                .unwrap_or_default();
            process.meet((self.group(), courier), root, link)
        };
        let comm = spawn();
        if comm.is_err() {
            tallies.iter_mut().for_each(|tally| tally.started = 0);
        }
        Spawned { comm, tallies }
    }
}

impl Process {
    fn beget(&self, commands: &[Command], tallies: &mut Vec<Tally>) -> Result<Link> {
        tallies.extend(commands.iter().map(|it| Tally {
            asked: it.count,
            started: 0,
        }));
        let commands: Vec<_> = commands
            .iter()
            .map(Command::for_launcher)
            .collect::<Result<_>>()?;
        for (tally, command) in tallies.iter_mut().zip(&commands) {
            tally.started = command.ranks as usize;
        }
        ensure!(
            tallies.iter().any(|it| it.started > 0),
            Spawn,
            "there is no process to start"
        );

        let Newborn { world, size, card } = self.start_world(commands)?;
        let card = Card::from_bytes(&card).map_err(|cause| error!(Spawn, "{cause}"))?;
        self.prepare_to_reach(std::slice::from_ref(&card))?;
        let table = self.device().table_or_new(WorldId(world), size);
        let who = Group::new(RankMap::of_world(&table).strided(0, 1, 1)).roster();
        let (eldest, [call, link]) = (Contact { who, card }.open(self)?, contexts(table.world()));
        eldest.post(call, &Contact::of(self));
        Ok((eldest, link))
    }

    /// Makes the intercommunicator to the parents, if this process was spawned.
    pub(crate) fn meet_parents(&self) -> Result<()> {
        let Some(launcher) = self.launcher().filter(|it| it.parent().is_some()) else {
            return Ok(());
        };
        let (group, rank, world) = (
            self.world_group(),
            self.world_rank(),
            self.device().me().world,
        );
        let context = Context::of_world(world).derive("siblings");
        let courier = Courier::new(Channel::new(self.device(), context, group.map(), rank), 0);
        let link = (rank == 0).then(|| self.await_root(world, launcher.spawner()));
        match self.meet((group, courier), 0, link) {
            Ok(parent) => *self.dynamic().parent.lock() = Some(parent),
            // A failure to initialise would abort the surviving parents too.
            Err(error) if launcher.keeps_survivors() => {
                tracing::warn!(%error, "cannot meet the parents");
                std::process::exit(1)
            }
            Err(error) => {
                return Err(error!(
                    Spawn,
                    "cannot meet the parents: {}",
                    error.message()
                ));
            }
        }
        Ok(())
    }

    fn await_root(&self, world: WorldId, spawner: Option<Spawner>) -> Result<Link> {
        let [call, link] = contexts(world);
        let from = spawner.map(|it| ProcessId {
            world: WorldId(it.world),
            index: it.rank,
        });
        let root: Option<Contact> = await_note(self, from, call, self.patience(None))?;
        let root = root.ok_or_else(|| error!(Spawn, "their root did not call in time"))?;
        Ok((root.open(self)?, link))
    }

    /// The intercommunicator to the parents of a spawned process. Only the first call gets it.
    pub fn take_parent(&self) -> Option<Comm> {
        self.dynamic().parent.lock().take()
    }
}
