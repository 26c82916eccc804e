//! Splits by type on two nodes, each of two sockets with two cores of two threads.

use methane_mpir::hardware::{CpuSet, Hardware, Level, Topology};
use methane_mpir::{Comm, Info, RESOURCE_TYPE, SplitType};

use super::{indices, nodes_of};

/// The CPUs of each node's ranks: two threads of a core, another core, a socket, and everything.
const BINDINGS: [std::ops::Range<u32>; 5] = [0..1, 1..2, 2..4, 4..8, 0..8];

fn tree() -> Topology {
    let objects = |width: u32| {
        Vec::from_iter((0..8 / width).map(|n| CpuSet::from_iter(n * width..(n + 1) * width)))
    };
    Topology::of(
        [
            (Level::Machine, 8),
            (Level::Package, 4),
            (Level::Core, 2),
            (Level::Thread, 1),
        ]
        .map(|(level, width)| (level, objects(width))),
    )
}

fn on_machine<T>(program: impl AsyncFn(&Comm) -> T) -> Vec<T> {
    nodes_of(5).run(10, async |world| {
        let binding = Some(BINDINGS[world.rank() % 5].clone().collect());
        world.process().simulate_hardware(Hardware {
            tree: tree(),
            binding,
        });
        program(world).await
    })
}

/// The members of the communicator of each rank of the first node, or none.
fn split(kind: SplitType, hint: impl Fn(usize) -> (&'static str, &'static str)) -> Vec<Vec<u32>> {
    let mut groups = on_machine(async |world| {
        let info = Info::from_iter([hint(world.rank())]);
        let made = world.split_type(Some(kind), 0, &info).await.unwrap();
        made.map_or_else(Vec::new, |comm| indices(comm.group()))
    });
    groups.truncate(5);
    groups
}

const NODE: &[u32] = &[0, 1, 2, 3, 4];
const SOCKET: &[u32] = &[0, 1, 2];
const NONE: &[u32] = &[];

#[test]
fn a_guided_split_leaves_out_those_that_span_several() {
    for kind in [SplitType::HardwareGuided, SplitType::ResourceGuided] {
        let by = |name| split(kind, |_| (RESOURCE_TYPE, name));
        assert_eq!(by("mpi_shared_memory"), [NODE; 5]);
        assert_eq!(by("hwloc://Package"), [SOCKET, SOCKET, SOCKET, &[3], NONE]);
        assert_eq!(by(" core "), [&[0, 1], &[0, 1], &[2][..], NONE, NONE]);
        assert_eq!(by("L3Cache"), [NONE; 5]);
        assert_eq!(by("teapot"), [NONE; 5]);
    }
    let by_set = |name| split(SplitType::ResourceGuided, |_| ("mpi_pset_name", name));
    assert_eq!(by_set("mpi://SELF"), [[0], [1], [2], [3], [4]]);
    assert_eq!(by_set("mpi://WORLD")[0].len(), 10);
}

#[test]
fn open_mpis_levels_leave_them_alone() {
    let by = |kind| split(kind, |_| ("", ""));
    assert_eq!(
        by(SplitType::Level(Level::Package)),
        [SOCKET, SOCKET, SOCKET, &[3], &[4]]
    );
    assert_eq!(by(SplitType::Level(Level::Machine)), [NODE; 5]);
    assert_eq!(by(SplitType::Cluster)[0].len(), 10);
}

#[test]
fn the_hint_to_a_shared_split_counts_only_if_all_give_it() {
    let core = &[0, 1][..];
    let by_core = split(SplitType::Shared, |_| ("shmem_topo", "core"));
    assert_eq!(by_core, [core, core, &[2], &[3, 4], &[3, 4]]);
    let mixed = split(SplitType::Shared, |rank| {
        ("shmem_topo", ["core", "socket"][rank % 2])
    });
    assert_eq!(mixed, [NODE; 5]);
}

#[test]
fn unguided_splits_walk_down_the_tree() {
    let paths = on_machine(async |world| {
        let (mut comm, mut path) = (world.clone(), Vec::new());
        let (kind, info) = (Some(SplitType::HardwareUnguided), Info::new());
        while let Some(part) = comm.split_type(kind, 0, &info).await.unwrap() {
            path.push(format!(
                "{} {}",
                part.info().get(RESOURCE_TYPE).unwrap(),
                part.size()
            ));
            comm = part;
        }
        path.join(", ").replace("hwloc://", "")
    });
    assert_eq!(paths[1], "Machine 5, Package 3, Core 2, PU 1");
    assert_eq!(paths[8], "Machine 5, Package 1");
    assert_eq!(paths[9], "Machine 5");
}

#[test]
fn resource_info_tells_what_confines_a_process() {
    let infos = on_machine(async |world| world.process().hardware().info());
    let flags = Vec::from_iter(infos[3].iter().map(|(key, flag)| format!("{key} {flag}")));
    assert_eq!(
        flags.join(", ").replace("hwloc://", ""),
        "Machine true, Package true, Core false, PU false"
    );
}
