//! The memory that is attached to a dynamic window. Only its owner knows it, and checks each access.

use std::collections::BTreeSet;
use std::ops::Range;

use methane_datatype::Datatype;
use methane_device::Region;
use parking_lot::RwLock;

use super::{Flavor, Window};
use crate::{Result, ensure, error};

/// The start and end of each region that holds any bytes, and the start of each that does not.
#[derive(Default)]
pub(super) struct Regions {
    filled: RwLock<BTreeSet<(usize, usize)>>,
    empty: RwLock<Vec<usize>>,
}

impl Window {
    /// Opens memory to the other ranks of a dynamic window.
    ///
    /// # Safety
    /// It stays valid, and may be overwritten with any bytes, until it is detached with no access
    /// to it under way, or the window is dropped.
    pub unsafe fn attach(&self, memory: Region) -> Result<()> {
        let regions = self.regions()?;
        let (start, len) = (memory.start.expose_provenance(), memory.len);
        if len == 0 {
            regions.empty.write().push(start);
            return Ok(());
        }
        let end = start.saturating_add(len);
        let mut filled = regions.filled.write();
        let before = filled.range(..(end, 0)).next_back();
        if let Some((other, other_end)) = before.filter(|(_, other_end)| *other_end > start) {
            return Err(error!(
                RmaAttach,
                "the {len} bytes at {start:#x} overlap the {} that are attached at {other:#x}",
                other_end - other
            ));
        }
        filled.insert((start, end));
        Ok(())
    }

    /// Takes back the memory that was attached at `start`.
    pub fn detach(&self, start: *const u8) -> Result<()> {
        let (regions, start) = (self.regions()?, start.addr());
        let (mut filled, mut empty) = (regions.filled.write(), regions.empty.write());
        if let Some(index) = empty.iter().position(|&known| known == start) {
            empty.swap_remove(index);
            return Ok(());
        }
        let found = filled
            .range((start, 0)..=(start, usize::MAX))
            .next()
            .copied();
        let found = found.ok_or_else(|| error!(Base, "no memory is attached at {start:#x}"))?;
        filled.remove(&found);
        Ok(())
    }

    fn regions(&self) -> Result<&Regions> {
        ensure!(
            self.flavor() == Flavor::Dynamic,
            RmaFlavor,
            "only a dynamic window has memory attached and detached"
        );
        Ok(&self.core.regions)
    }
}

impl Regions {
    /// Whether all the data of `count` elements at `address` is attached. Their holes need not be.
    pub fn hold(&self, address: isize, count: usize, datatype: &Datatype) -> bool {
        let filled = self.filled.read();
        let covers = |bytes: Range<isize>| {
            let [mut at, end] =
                [bytes.start, bytes.end].map(|it| address.wrapping_add(it) as usize);
            let wraps = at > end;
            while at < end {
                match filled.range(..=(at, usize::MAX)).next_back() {
                    Some(&(_, region_end)) if region_end > at => at = region_end,
                    _ => return false,
                }
            }
            !wraps
        };
        let mut runs = datatype.runs(count, 0);
        datatype.span(count).is_ok_and(|span| {
            covers(span) || runs.all(|(start, len)| covers(start..start + len as isize))
        })
    }
}
