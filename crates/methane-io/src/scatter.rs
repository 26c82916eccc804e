//! Writing many short runs of a local file through a mapping of it.
//!
//! A system call for each run takes microseconds, and to put the holes back with them could undo
//! another rank's write. A mapping changes only the runs' own bytes. The kernel makes the copy,
//! so a full disk or a truncated file is an error and not a signal.

use std::fs::File;
use std::io;
use std::iter::Peekable;
use std::ops::Range;

use memmap2::MmapOptions;

/// A page costs about two system calls to map, so runs must be no further apart than this.
pub const SPACING: usize = 2 << 10;

/// So few runs cost less than to make a mapping.
pub const FEWEST: usize = 16;

/// These bound the memory that one cluster takes.
const MOST: usize = 32 << 10;
const LONGEST: usize = 8 << 20;

/// Takes the first of some runs, and those that follow it closely in ascending order.
pub fn take_cluster(
    runs: &mut Peekable<impl Iterator<Item = Range<usize>>>,
    cluster: &mut Vec<Range<usize>>,
) {
    cluster.clear();
    cluster.extend(runs.next());
    while let count @ 1..MOST = cluster.len() {
        let limit = cluster[0].start + LONGEST.min((count + 1) * SPACING);
        match runs.next_if(|run| run.start >= cluster[count - 1].end && run.end <= limit) {
            Some(run) => cluster.push(run),
            None => break,
        }
    }
}

/// Deals `bytes` out to a cluster that lies within the file, which is open for reading too. After
/// an error, any of its runs may have been written.
pub fn scatter(file: &File, cluster: &[Range<usize>], mut bytes: &[u8]) -> io::Result<()> {
    let (start, end) = (cluster[0].start, cluster[cluster.len() - 1].end);
    assert!(
        cluster
            .iter()
            .all(|run| start <= run.start && run.end <= end)
    );
    let mut options = MmapOptions::new();
    let mapping = options
        .offset(start as u64)
        .len(end - start)
        .map_raw(file)?;
    let vector = |first: *const u8, len| libc::iovec {
        iov_base: first.cast_mut().cast(),
        iov_len: len,
    };
    let place =
        |run: &Range<usize>| vector(mapping.as_ptr().wrapping_add(run.start - start), run.len());
    for runs in cluster.chunks(libc::UIO_MAXIOV as usize) {
        let (places, packed) = (Vec::from_iter(runs.iter().map(place)), bytes);
        let len = runs.iter().map(Range::len).sum();
        bytes = &bytes[len..];
        let (count, source) = (places.len() as _, vector(packed.as_ptr(), len));
        // SAFETY: the places lie in the mapping, which nothing refers to, and the source is `bytes`.
        let copied = unsafe {
            libc::process_vm_readv(libc::getpid(), places.as_ptr(), count, &source, 1, 0)
        };
        if copied != len as isize {
            return Err(io::ErrorKind::WriteZero.into());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cluster_lens(runs: impl Iterator<Item = Range<usize>>) -> Vec<usize> {
        let (mut runs, mut cluster) = (runs.peekable(), Vec::new());
        let next = || {
            take_cluster(&mut runs, &mut cluster);
            Some(cluster.len()).filter(|&len| len > 0)
        };
        std::iter::from_fn(next).collect()
    }

    #[test]
    fn clusters_end_at_wide_gaps_at_steps_back_and_at_their_bounds() {
        let spaced = |count, step| (0..count).map(move |index| index * step..index * step + 8);
        assert_eq!(cluster_lens(spaced(3, 2 * SPACING)), [1, 1, 1]);
        assert_eq!(cluster_lens(spaced(3, 16).chain(spaced(2, 16))), [3, 2]);
        assert_eq!(cluster_lens(spaced(MOST + 5, 16)), [MOST, 5]);
        assert_eq!(cluster_lens(spaced(5000, SPACING)), [4096, 904]);
    }

    #[test]
    fn runs_past_the_end_of_the_file_are_an_error_and_no_signal() {
        let file = tempfile::tempfile().unwrap();
        file.set_len(100).unwrap();
        assert!(scatter(&file, &[0..8, 1 << 17..(1 << 17) + 8], &[1; 16]).is_err());
    }
}
