//! Copies hwloc's tree into plain data.
//!
//! Only this module may use hwloc2, and only these calls of it: others that it declares safe
//! crash, cannot represent newer kinds of object, or return sets that die with the topology.

use hwloc2::{ObjectType, TopologyObject};

use crate::{CpuSet, Level, Topology};

pub(crate) fn load() -> Option<Topology> {
    let tree = hwloc2::Topology::new()?;
    let copies = |kind| objects(&tree, kind).into_iter().map(cpus_of).collect();
    let mut levels: [Vec<CpuSet>; _] = Level::ALL.map(|level| match level {
        Level::Machine => copies(ObjectType::Machine),
        Level::Package => copies(ObjectType::Package),
        Level::Numa => numa_domains(&tree),
        Level::L3 => copies(ObjectType::L3Cache),
        Level::L2 => copies(ObjectType::L2Cache),
        Level::L1 => copies(ObjectType::L1Cache),
        Level::Core => copies(ObjectType::Core),
        Level::Thread => copies(ObjectType::PU),
    });
    if levels[Level::Core as usize].is_empty() {
        levels[Level::Core as usize] = levels[Level::Thread as usize].clone();
    }
    let all = levels[Level::Machine as usize].first()?;
    // hwloc is not asked for the binding: with a tree from `HWLOC_XMLFILE` it answers "everywhere".
    let usable = match std::env::var_os("HWLOC_SYNTHETIC") {
        Some(machine) if !machine.is_empty() => all.clone(),
        _ => all.intersection(&CpuSet::binding()),
    };
    Some(Topology { levels, usable })
}

fn objects(tree: &hwloc2::Topology, kind: ObjectType) -> Vec<&TopologyObject> {
    let depth = tree.depth_for_type(&kind);
    depth.map_or(Vec::new(), |depth| tree.objects_at_depth(depth))
}

fn cpus_of(object: &TopologyObject) -> CpuSet {
    object.cpuset().into_iter().flatten().collect()
}

/// Groups the threads by the memory that is local to them. NUMA nodes hang beside the tree, where
/// hwloc2 cannot list them.
fn numa_domains(tree: &hwloc2::Topology) -> Vec<CpuSet> {
    let memory = |thread: &TopologyObject| Vec::from_iter(thread.nodeset().into_iter().flatten());
    objects(tree, ObjectType::PU)
        .chunk_by(|a, b| memory(a) == memory(b))
        .map(|threads| threads.iter().map(|thread| thread.os_index()).collect())
        .collect()
}
