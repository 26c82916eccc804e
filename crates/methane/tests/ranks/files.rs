//! Files.

use methane::file::{At, Displacement, File, Mode, Representation, Whence};
use methane::{Class, Comm, Info, Layout, Result};

use crate::{class_of, scratch_path};

#[methane::test(ranks = 3)]
fn views_interleave_the_ranks(world: &Comm) -> Result<()> {
    let ((_directory, path), rank) = (scratch_path(world)?, world.rank() as u16);
    let file = File::open(world, &path, Mode::CREATE | Mode::READ_WRITE)?;
    let every_third = Layout::<u16>::element().at(rank as isize)?.resized(3)?;
    file.set_view(
        Displacement::Bytes(0),
        &every_third,
        Representation::External32,
    )?;
    file.write_all(&rank, At::Individual)?;
    file.iwrite_all(vec![rank + 3], At::Individual)?.wait()?;
    assert_eq!(file.position()?, 2);
    file.sync()?;
    assert_eq!(
        std::fs::read(&path).unwrap(),
        [0, 0, 0, 1, 0, 2, 0, 3, 0, 4, 0, 5]
    );

    let mut room = [9_u16; 3];
    let status =
        world.scope(|scope| Ok(scope.iread_all(&file, &mut room, At::Offset(0))?.wait()?.1))?;
    assert_eq!((status.count::<u16>()?, room), (2, [rank, rank + 3, 9]));
    file.seek(-1, Whence::End)?;
    assert_eq!(
        file.iread(vec![0_u16], At::Individual)?.wait()?.0,
        [rank + 3]
    );
    file.close()
}

#[methane::test(ranks = 3)]
fn the_shared_pointer_gives_each_rank_its_own_place(world: &Comm) -> Result<()> {
    let (_directory, path) = scratch_path(world)?;
    assert_eq!(
        class_of(File::open(world, &path, Mode::READ_ONLY)),
        Class::NoSuchFile
    );
    let file = File::open(world, &path, Mode::CREATE | Mode::READ_WRITE)?;
    file.preallocate(8)?;
    file.set_atomic(true)?;
    file.write(&(world.rank() as u8 + 1), At::Shared)?;
    file.seek_shared(0, Whence::Current)?;
    assert_eq!((file.shared_position()?, file.size()?), (3, 8));
    file.set_size(4)?;

    let mut all = [9_u8; 4];
    file.read(&mut all, At::Offset(0))?;
    all.sort();
    assert_eq!(all, [0, 1, 2, 3]);
    file.close()
}

#[derive(Clone, Copy, methane::Element)]
struct Reordered(u8, f64, u32);

#[methane::test(ranks = 2)]
fn a_view_of_a_reordered_struct_says_what_to_do(world: &Comm) -> Result<()> {
    let (_directory, path) = scratch_path(world)?;
    let file = File::open(world, &path, Mode::CREATE | Mode::READ_WRITE)?;
    let (start, layout) = (Displacement::Bytes(0), Layout::<Reordered>::element());
    let refused = file.set_view(start, &layout, Representation::Native);
    let shown = format!("{:?}", refused.unwrap_err());
    assert!(shown.starts_with("MPI_ERR_TYPE: ") && shown.contains("Reordered needs `#[repr(C)]`"));
    file.close()
}

#[methane::test(ranks = 3, timeout = 30)]
fn syncing_and_closing_wait_for_a_dropped_write(world: &Comm) -> Result<()> {
    const EACH: usize = 1 << 14;
    let ((_directory, path), rank) = (scratch_path(world)?, world.rank());
    let many_rounds = [
        ("romio_cb_write", "enable"),
        ("cb_buffer_size", "512"),
        ("striping_unit", "512"),
    ];
    let mode = Mode::CREATE | Mode::WRITE_ONLY;
    let file = File::open_with(world, &path, mode, &Info::from_iter(many_rounds))?;
    let every_third = Layout::<u8>::element().at(rank as isize)?.resized(3)?;
    file.set_view(Displacement::Bytes(0), &every_third, Representation::Native)?;
    let holds = |row: [u8; 3]| std::fs::read(&path).unwrap() == row.repeat(EACH);

    drop(file.iwrite_all(vec![rank as u8 + 1; EACH], At::Offset(0))?);
    file.sync()?;
    assert!(holds([1, 2, 3]));
    world.barrier()?;
    drop(file.iwrite_all(vec![rank as u8 + 4; EACH], At::Offset(0))?);
    file.close()?;
    assert!(holds([4, 5, 6]));
    world.barrier()
}
