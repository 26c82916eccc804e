//! Sorts keys across all ranks: a sample picks the splitters, and one exchange moves the keys.

use methane::reduction::{Max, Sum};
use methane::{Comm, Partition, Result};

/// How many keys each rank puts into the sample.
const SAMPLES: usize = 32;

/// This rank's run of the sorted keys.
fn sort(world: &Comm, mut keys: Vec<u64>) -> Result<Vec<u64>> {
    keys.sort_unstable();
    let (mut sample, _) = world.allgather_vec(&evenly_spaced(&keys, SAMPLES + 1))?;
    sample.sort_unstable();
    let splitters = evenly_spaced(&sample, world.size());

    let mut counts = vec![0; world.size()];
    for key in &keys {
        counts[splitters.partition_point(|splitter| splitter < key)] += 1;
    }
    let (mut run, _) = world.alltoall_vec(&keys, &Partition::from_counts(counts))?;
    // The stable sort finds the sorted blocks, and merges them.
    run.sort();
    Ok(run)
}

/// The keys that cut a sorted list into equal `parts`.
fn evenly_spaced(sorted: &[u64], parts: usize) -> Vec<u64> {
    let cut = |part| sorted.get(part * sorted.len() / parts).copied();
    (1..parts).filter_map(cut).collect()
}

fn sort_and_check(world: &Comm, count: usize) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(world.rank() as u64);
    let keys: Vec<_> = (0..count).map(|_| random.u64(..)).collect();
    let checksum = |keys: &[u64]| {
        world.allreduce_value(keys.iter().fold(0, |sum, key| key.wrapping_add(sum)), Sum)
    };
    let before = checksum(&keys)?;
    let run = sort(world, keys)?;

    let greatest_below = world.exscan_value(run.last().copied().unwrap_or(0), Max)?;
    assert!(greatest_below.iter().chain(&run).is_sorted());
    assert_eq!(checksum(&run)?, before);
    if let Some(longest) = world.reduce_value(run.len(), Max, 0)? {
        println!(
            "sorted {} keys; the longest run has {longest}",
            count * world.size()
        );
    }
    Ok(())
}

fn main() -> Result<()> {
    methane::run(|world| sort_and_check(world, 1_000_000))
}

#[methane::test(ranks = [1, 5])]
fn it_sorts_few_keys_and_many(world: &Comm) -> Result<()> {
    [0, 1, 2000]
        .into_iter()
        .try_for_each(|count| sort_and_check(world, count))
}
