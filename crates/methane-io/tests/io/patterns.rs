//! Random views, buffers and hints, against a model that places each byte by itself.

use std::fs;

use fastrand::Rng;
use methane_datatype::{Buffer, BufferMut, Datatype};
use methane_io::{At, Coordination, Data, Whence};
use methane_mpir::Info;

use crate::{BYTE, machine, open, together, view_bytes, view_in_turn};

const OLD: u8 = 0xee;
const UNTOUCHED: u8 = 0xdd;

/// One rank's part in a case.
struct Part {
    /// Its bytes in each tile.
    places: Vec<isize>,
    offset: usize,
    data: Vec<u8>,
    /// The distance between its bytes in memory.
    spacing: usize,
}

struct Case {
    displacement: usize,
    extent: usize,
    parts: Vec<Part>,
    info: Info,
    coordination: Coordination,
}

impl Case {
    fn new(random: &mut Rng) -> Self {
        let (ranks, block) = (random.usize(1..=5), random.usize(1..=4));
        let owners = ranks + random.usize(..2);
        let (blocks, regular) = (owners * random.usize(1..=4), random.bool());
        let owner = |index| {
            if regular {
                index % owners
            } else {
                random.usize(..owners)
            }
        };
        let owners: Vec<_> = (0..blocks).map(owner).collect();
        let part = |rank| {
            let places = (0..blocks * block).filter(|byte| owners[byte / block] == rank);
            let places: Vec<_> = places.map(|byte| byte as isize).collect();
            let len = if places.is_empty() {
                0
            } else {
                random.usize(..60)
            };
            Part {
                places,
                offset: random.usize(..12),
                data: (0..len).map(|_| random.u8(1..UNTOUCHED)).collect(),
                spacing: random.usize(1..=2),
            }
        };
        Self {
            parts: (0..ranks).map(part).collect(),
            displacement: random.usize(..9),
            extent: blocks * block,
            info: Self::hints(random),
            coordination: if random.usize(..4) == 0 {
                Coordination::Independent
            } else {
                Coordination::Collective
            },
        }
    }

    fn hints(random: &mut Rng) -> Info {
        let mut info = Info::from_iter([
            ("cb_buffer_size", random.usize(16..200)),
            ("striping_unit", random.usize(1..40)),
            ("cb_nodes", random.usize(1..5)),
        ]);
        if random.bool() {
            info.extend([("romio_cb_read", "enable"), ("romio_cb_write", "enable")]);
        }
        info
    }

    /// The offset in the file of each byte of a part.
    fn offsets(&self, part: &Part) -> Vec<usize> {
        let size = part.places.len();
        let place = |at: usize| {
            self.displacement + at / size * self.extent + part.places[at % size] as usize
        };
        (part.offset..part.offset + part.data.len())
            .map(place)
            .collect()
    }

    fn filetype(&self, part: &Part) -> Datatype {
        let bytes = Datatype::hindexed_block(1, &part.places, BYTE).unwrap();
        bytes.resized(0, self.extent as isize).unwrap()
    }
}

fn spread(bytes: &[u8], part: &Part) -> Vec<u8> {
    let mut memory = vec![UNTOUCHED; part.data.len() * part.spacing];
    for (slot, &byte) in memory.iter_mut().step_by(part.spacing).zip(bytes) {
        *slot = byte;
    }
    memory
}

/// Runs a case on a file that starts as `before`. It gives the file, and each rank's count and memory.
fn run(seed: u64, case: &Case, before: &[u8], writes: bool) -> (Vec<u8>, Vec<(usize, Vec<u8>)>) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("file");
    fs::write(&path, before).unwrap();
    let mut simulation = machine(seed);
    simulation.ranks_per_node = [1, 2, 5][seed as usize % 3];
    let results = simulation.run(case.parts.len(), async |world| {
        let (file, part) = (
            open(world, &path, &case.info).await.unwrap(),
            &case.parts[world.rank()],
        );
        view_bytes(&file, case.displacement, &case.filetype(part))
            .await
            .unwrap();
        let mut memory = spread(if writes { &part.data } else { &[] }, part);
        let element = BYTE.resized(0, part.spacing as isize).unwrap();
        let room = BufferMut::from_bytes(&mut memory)
            .view(part.data.len(), &element)
            .unwrap();
        let data = if writes {
            Data::Write(room.as_buffer())
        } else {
            Data::Read(room)
        };
        let access = file.access(At::Offset(part.offset as u64), case.coordination, data);
        let moved = access.unwrap().await.unwrap();
        file.close().await.unwrap();
        (moved, memory)
    });
    (fs::read(path).unwrap(), results)
}

#[test]
fn a_write_changes_its_own_bytes_and_no_others() {
    for seed in 0..100 {
        let mut random = Rng::with_seed(seed);
        let (case, before) = (Case::new(&mut random), vec![OLD; random.usize(..400)]);
        let (after, results) = run(seed, &case, &before, true);
        let mut expected = before;
        for (part, (moved, _)) in case.parts.iter().zip(results) {
            assert_eq!(moved, part.data.len(), "seed {seed}");
            for (offset, &byte) in case.offsets(part).into_iter().zip(&part.data) {
                expected.resize(expected.len().max(offset + 1), 0);
                expected[offset] = byte;
            }
        }
        assert_eq!(after, expected, "seed {seed}");
    }
}

#[test]
fn a_read_stops_at_the_end_of_the_file_and_leaves_the_rest_of_memory() {
    for seed in 100..200 {
        let mut random = Rng::with_seed(seed);
        let case = Case::new(&mut random);
        let contents: Vec<_> = (0..random.usize(..400))
            .map(|_| random.u8(..UNTOUCHED))
            .collect();
        for (part, result) in case.parts.iter().zip(run(seed, &case, &contents, false).1) {
            let there = case
                .offsets(part)
                .into_iter()
                .filter_map(|offset| contents.get(offset));
            let there: Vec<_> = there.copied().collect();
            assert_eq!(result, (there.len(), spread(&there, part)), "seed {seed}");
        }
    }
}

#[test]
fn long_transfers_are_whole_across_pieces_and_windows() {
    for seed in 0..6 {
        let mut random = Rng::with_seed(seed);
        let mut case = Case::new(&mut random);
        (case.info, case.coordination) =
            (Info::from_iter([("cb_nodes", 2)]), Coordination::Collective);
        for part in &mut case.parts {
            let len = random.usize(300_000..1_500_000) * part.places.len() / case.extent;
            part.data = (0..len).map(|_| random.u8(1..UNTOUCHED)).collect();
        }
        // With this seed the ranks share a node.
        let (after, _) = run(2, &case, &[], true);
        for (part, (_, memory)) in case.parts.iter().zip(run(2, &case, &after, false).1) {
            let stored = case.offsets(part).into_iter().map(|offset| after[offset]);
            assert!(stored.eq(part.data.iter().copied()), "seed {seed}");
            assert!(memory == spread(&part.data, part), "seed {seed}");
        }
    }
}

#[test]
fn ranks_that_are_far_apart_take_no_rounds_for_the_gap() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let info = Info::from_iter([
        ("romio_cb_write", "enable"),
        ("cb_buffer_size", "1"),
        ("striping_unit", "1"),
    ]);
    machine(1).run(2, async |world| {
        let file = open(world, file.path(), &info).await.unwrap();
        let data = Data::Write(Buffer::from_bytes(b"x"));
        assert_eq!(together(&file, world.rank() << 34, data).await, Ok(1));
        assert_eq!(file.size(), Ok((1 << 34) + 1));
    });
}

#[test]
fn tiles_that_interleave_are_written_to_their_places() {
    const ROWS: usize = 64;
    const WIDTH: usize = 1000;
    let column = Datatype::vector(ROWS, 1, WIDTH as isize, BYTE).unwrap();
    let filetype = column.resized(0, 1).unwrap();
    for len in [ROWS + 1, 3 * ROWS + 20] {
        let (path, bytes) = (
            tempfile::NamedTempFile::new().unwrap(),
            Vec::from_iter(1..=len as u8),
        );
        machine(1).run(1, async |world| {
            let file = open(world, path.path(), &Info::new()).await.unwrap();
            view_bytes(&file, 0, &filetype).await.unwrap();
            let data = Data::Write(Buffer::from_bytes(&bytes));
            assert_eq!(together(&file, 0, data).await.unwrap(), len);
        });
        let stored = fs::read(&path).unwrap();
        let found = (0..len).map(|at| stored[at % ROWS * WIDTH + at / ROWS]);
        assert_eq!(Vec::from_iter(found), bytes);
    }
}

#[test]
fn a_filetype_that_overlaps_itself_can_be_read() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, b"abcdef").unwrap();
    machine(1).run(2, async |world| {
        let file = open(world, file.path(), &Info::new()).await.unwrap();
        let sliding = Datatype::contiguous(3, BYTE)
            .unwrap()
            .resized(0, 1)
            .unwrap();
        view_bytes(&file, 1, &sliding).await.unwrap();
        let mut room = *b"..........";
        assert_eq!(
            together(&file, 1, Data::Read(BufferMut::from_bytes(&mut room))).await,
            Ok(10)
        );
        assert_eq!(&room, b"cdcdedefef");
    });
}

#[test]
fn the_end_of_a_file_is_counted_in_the_view() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, [0; 7]).unwrap();
    let ends = machine(1).run(3, async |world| {
        let file = open(world, file.path(), &Info::new()).await.unwrap();
        view_in_turn(&file, world).await.unwrap();
        file.seek(0, Whence::End).unwrap();
        let end = file.position().unwrap();
        (end, file.view().byte_offset(end).unwrap())
    });
    assert_eq!(ends, [(3, 9), (2, 7), (2, 8)]);
}
