//! Groups as they travel in messages.

use std::sync::Arc;

use methane_device::{AvTable, Card, MapForm, Member, RankMap, WorldId};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Group, Origin, Visit};
use crate::{Process, Result, ensure};

/// The members of a group by their compact ids. A regular group of any size takes some 20 bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Roster {
    /// The id and size of each world.
    worlds: SmallVec<[(u64, u32); 1]>,
    runs: SmallVec<[Run; 1]>,
}

/// Members of one world at equal distances.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Run {
    /// A position in the list of worlds.
    world: u32,
    first: u32,
    stride: i32,
    len: u32,
}

impl Run {
    fn index(self, step: u32) -> i64 {
        i64::from(self.first) + i64::from(self.stride) * i64::from(step)
    }

    /// Takes in a further member, if it is in line.
    fn extend(&mut self, world: u32, index: u32) -> bool {
        if self.world != world {
            return false;
        }
        if self.len == 1 {
            self.stride = index.wrapping_sub(self.first) as i32;
        }
        let in_line = self.index(self.len) == index.into();
        self.len += u32::from(in_line);
        in_line
    }

    fn fits(self, table: &AvTable) -> bool {
        let inside = |step| (0..table.size().into()).contains(&self.index(step));
        self.len > 0 && self.stride != 0 && inside(0) && inside(self.len - 1)
    }
}

impl Group {
    /// Its form in a message. Identical groups have equal rosters.
    pub fn roster(&self) -> Roster {
        let (map, tables) = (self.map(), self.map().tables());
        let position = |member: Member| tables.iter().position(|t| Arc::ptr_eq(t, member.table));
        // Two members tell all of a formula.
        let is_formula = map.form() == MapForm::Formula;
        let mut runs = SmallVec::<[Run; 1]>::new();
        for member in map.iter().take(if is_formula { 2 } else { map.len() }) {
            let world = position(member).expect("a map holds its members' tables") as u32;
            if !runs
                .last_mut()
                .is_some_and(|run| run.extend(world, member.index))
            {
                runs.push(Run {
                    world,
                    first: member.index,
                    stride: 1,
                    len: 1,
                });
            }
        }
        if let (true, [run]) = (is_formula, &mut runs[..]) {
            run.len = map.len() as u32;
        }
        let worlds = tables.iter().map(|table| (table.world().0, table.size()));
        Roster {
            worlds: worlds.collect(),
            runs,
        }
    }

    /// Records the address and node of each member, so that this process can reach them.
    pub fn learn(&self, cards: Vec<Card>) -> Result<()> {
        let (given, size) = (cards.len(), self.size());
        ensure!(
            given == size,
            Other,
            "{given} addresses came for a group of {size}"
        );
        for (member, card) in self.map().iter().zip(cards) {
            member.table.learn(member.index, card);
        }
        Ok(())
    }
}

impl Roster {
    /// The group that it lists. A world that is new to the process gets a table with no addresses,
    /// which lasts as long as some group names it.
    pub fn to_group(&self, process: &Process) -> Result<Group> {
        let device = process.device();
        let is_home = |world| WorldId(world) == device.me().world;
        let table = |&(world, size): &(u64, u32)| match is_home(world) {
            true => device.world().clone(),
            false => device.table_or_new(WorldId(world), size),
        };
        let tables: SmallVec<[_; 1]> = self.worlds.iter().map(table).collect();
        let fits = |run: &Run| {
            tables
                .get(run.world as usize)
                .is_some_and(|table| run.fits(table))
        };
        ensure!(
            self.runs.iter().all(fits),
            Other,
            "a peer sent a malformed group"
        );

        let members = |&run: &Run| {
            let table = &tables[run.world as usize];
            (0..run.len).map(move |step| Member {
                table,
                index: run.index(step) as u32,
            })
        };
        let map = match self.runs[..] {
            [
                Run {
                    world,
                    first,
                    stride,
                    len,
                },
            ] => RankMap::of_world(&tables[world as usize]).strided(
                first as usize,
                stride as isize,
                len as usize,
            ),
            _ => self.runs.iter().flat_map(members).collect(),
        };
        let is_abroad = self.worlds.iter().any(|&(world, _)| !is_home(world));
        let visit = is_abroad.then(|| Visit(Arc::downgrade(device)));
        Ok(Group::of(
            map,
            Origin {
                session: None,
                visit,
            },
        ))
    }
}
