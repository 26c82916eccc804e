//! Shares out the usable CPUs among ranks.

use crate::{CpuSet, Level, Topology};

impl Topology {
    /// Cuts the usable cores, in the tree's order, into `ranks` runs that differ by at most one
    /// core. A number of ranks that the packages divide leaves no rank astride two of them.
    ///
    /// Gives `None` if ranks outnumber cores.
    pub fn divide(&self, ranks: usize) -> Option<Vec<CpuSet>> {
        let cores = self.usable_parts(Level::Core);
        let cut = |rank| rank * cores.len() / ranks;
        let share = |rank| {
            cores[cut(rank)..cut(rank + 1)]
                .iter()
                .flat_map(CpuSet::iter)
        };
        (ranks <= cores.len()).then(|| (0..ranks).map(|rank| share(rank).collect()).collect())
    }

    /// Gives each of `ranks` ranks `width` neighbouring objects of `level`, spread evenly over the
    /// machine. Ranks share objects if there are too few.
    ///
    /// Gives `None` if the machine has no such level.
    pub fn spread(&self, ranks: usize, level: Level, width: usize) -> Option<Vec<CpuSet>> {
        let objects = self.usable_parts(level);
        let share = |rank| {
            let from_first = objects.iter().cycle().skip(rank * objects.len() / ranks);
            let taken = from_first.take(width.min(objects.len()));
            taken.flat_map(CpuSet::iter).collect()
        };
        (!objects.is_empty()).then(|| (0..ranks).map(share).collect())
    }

    /// What is usable of each object at `level`, for those that have any usable CPU.
    pub fn usable_parts(&self, level: Level) -> Vec<CpuSet> {
        let objects = self.objects(level).iter();
        let parts = objects.map(|object| object.intersection(&self.usable));
        parts.filter(|part| !part.is_empty()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two packages of three cores, numbered as Linux does: core `c` has threads `c` and `c + 6`.
    fn machine(usable: impl IntoIterator<Item = u32>) -> Topology {
        let cores = |range: std::ops::Range<u32>| range.flat_map(|core| [core, core + 6]).collect();
        let mut topology = Topology::flat(usable.into_iter().collect());
        topology.levels[Level::Package as usize] = vec![cores(0..3), cores(3..6)];
        topology.levels[Level::Core as usize] = (0..6).map(|core| cores(core..core + 1)).collect();
        topology
    }

    fn shown(shares: Option<Vec<CpuSet>>) -> String {
        let shares: Vec<_> = shares.iter().flatten().map(CpuSet::to_string).collect();
        shares.join(" ")
    }

    #[test]
    fn cores_are_divided_whole_and_evenly() {
        assert_eq!(shown(machine(0..12).divide(2)), "0-2,6-8 3-5,9-11");
        assert_eq!(shown(machine(0..12).divide(4)), "0,6 1-2,7-8 3,9 4-5,10-11");
        assert_eq!(machine(0..12).divide(7), None);
    }

    #[test]
    fn only_inherited_cpus_are_given_out() {
        assert_eq!(shown(machine([1, 4, 10]).divide(2)), "1 4,10");
        assert_eq!(shown(machine(3..6).spread(2, Level::Package, 1)), "3-5 3-5");
    }

    #[test]
    fn ranks_are_spread_over_a_level() {
        assert_eq!(shown(machine(0..12).spread(2, Level::Core, 1)), "0,6 3,9");
        assert_eq!(
            shown(machine(0..6).spread(3, Level::Core, 2)),
            "0-1 2-3 4-5"
        );
        assert_eq!(
            shown(machine(0..6).spread(3, Level::Package, 1)),
            "0-2 0-2 3-5"
        );
        assert_eq!(machine(0..6).spread(2, Level::L3, 1), None);
    }

    #[test]
    fn a_set_is_in_one_object_or_in_none() {
        let package_of =
            |cpus: [u32; 2]| machine(0..12).containing(Level::Package, &cpus.into_iter().collect());
        assert_eq!(package_of([3, 11]), Some(1));
        assert_eq!(package_of([2, 3]), None);
    }
}
