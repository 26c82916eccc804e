//! One-sided communication, through memory and through messages.

use std::panic::{AssertUnwindSafe, catch_unwind};

use methane::reduction::{Max, Sum};
use methane::window::{Lock, Window};
use methane::{AnyBits, Class, Comm, Element, Layout, Result};

use crate::{LONG, class_of, ring};

/// One window of each kind that has elements from the start.
fn windows<T: AnyBits>(world: &Comm, zero: T, len: usize) -> Result<[Window<T>; 2]> {
    Ok([
        Window::allocate(world, len)?,
        Window::create(world, vec![zero; len])?,
    ])
}

fn fences_complete_puts_and_gets(world: &Comm) -> Result<()> {
    let ((previous, next), rank) = (ring(world), world.rank());
    let evens = Layout::element().vector(LONG / 2, 1, 2)?;
    for mut window in windows(world, 0, LONG)? {
        window.fence(|epoch| epoch.put(vec![rank + 1; LONG / 2], (next, 1, &evens)))?;
        assert_eq!(window.to_vec()?, [0, previous + 1].repeat(LONG / 2));
        let mut room = [9; 3];
        window.fence(|epoch| epoch.get(&mut room, (next, 1)))?;
        assert_eq!(room, [rank + 1, 0, rank + 1]);
        window.close()?;
    }
    Ok(())
}

fn updates_are_atomic(world: &Comm) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    for window in windows(world, 0, 4)? {
        let (ticket, won, old) = window.lock_all(|epoch| {
            epoch.accumulate(vec![rank], (0, 1), Max)?;
            let won = epoch.compare_and_swap(0, 7, (0, 2))? == 0;
            let old = epoch.swap(1, (0, 3))?;
            epoch.flush_all()?;
            Ok((epoch.fetch_and_op(1, (0, 0), Sum)?, won, old))
        })?;
        let sums = world.allreduce_value([1 << ticket, usize::from(won), old], Sum)?;
        assert_eq!(sums, [(1 << size) - 1, 1, size - 1]);

        let mut all = [0; 4];
        window.lock(0, Lock::Exclusive, |epoch| {
            assert_eq!(epoch.read((0, 2))?, 7);
            assert_eq!(epoch.iget(vec![0], (0, 0))?.wait()?, [size]);
            epoch.get_accumulate(&[0; 4], &mut all, (0, 0), Sum)
        })?;
        assert_eq!(all, [size, size - 1, 7, 1]);
        window.close()?;
    }
    Ok(())
}

/// Each rank writes rows of one value to rank 0, and must never read a mixture.
fn overlapping_accesses_never_tear(world: &Comm) -> Result<()> {
    const ROW: usize = 4096;
    for window in windows(world, [0; ROW], 1)? {
        for round in 0..40 {
            let (row, mut seen) = (
                [[round * world.size() + world.rank(); ROW]],
                [[[0; ROW]]; 2],
            );
            window.store(&row, (0, 0))?;
            window.load(&mut seen[0], (0, 0))?;
            window.lock_all(|epoch| {
                epoch.put(&row, (0, 0))?;
                epoch.get(&mut seen[1], (0, 0))
            })?;
            assert!(seen.iter().all(|[row]| *row == [row[0]; ROW]));
        }
        window.close()?;
    }
    Ok(())
}

fn accesses_work(world: &Comm) -> Result<()> {
    fences_complete_puts_and_gets(world)?;
    updates_are_atomic(world)?;
    overlapping_accesses_never_tear(world)
}

#[methane::test(ranks = [1, 3])]
fn accesses_work_on_one_node(world: &Comm) -> Result<()> {
    accesses_work(world)
}

#[methane::test(ranks = 3, env = [("METHANE_SHM", "off")])]
fn accesses_work_over_tcp(world: &Comm) -> Result<()> {
    accesses_work(world)
}

#[methane::test(ranks = 3)]
fn neighbours_expose_and_access_each_other(world: &Comm) -> Result<()> {
    let ((previous, next), all) = (ring(world), world.group());
    let mut window = Window::create(world, vec![9])?;
    let (origins, targets) = (all.include(&[previous])?, all.include(&[next])?);
    window.expose_and_access(&origins, &targets, |epoch| {
        epoch.put(vec![world.rank()], (next, 0))
    })?;
    assert_eq!(window.into_vec()?, [previous]);
    Ok(())
}

#[methane::test(ranks = 2)]
fn threads_load_and_store_at_one_rank(world: &Comm) -> Result<()> {
    let (window, other) = (Window::create(world, vec![0; 2])?, 1 - world.rank());
    let count_up = |place| {
        for step in 1..50_u32 {
            let mut seen = 0_u32;
            window.store(&step, (other, place)).unwrap();
            window.load(&mut seen, (other, place)).unwrap();
            assert_eq!(seen, step);
        }
    };
    std::thread::scope(|threads| {
        threads.spawn(|| count_up(0));
        count_up(1);
    });
    assert_eq!(window.into_vec()?, [49, 49]);
    Ok(())
}

fn unwind() -> Result<()> {
    std::panic::resume_unwind(Box::new(()))
}

#[track_caller]
fn assert_unwinds(work: impl FnOnce() -> Result<()>) {
    assert!(catch_unwind(AssertUnwindSafe(work)).is_err());
}

#[methane::test(ranks = 2)]
fn a_panic_closes_every_kind_of_epoch(world: &Comm) -> Result<()> {
    let (rank, other) = (world.rank(), 1 - world.rank());
    let peer = world.group().include(&[other])?;
    for mut window in windows(world, 0, 3)? {
        assert_unwinds(|| window.fence(|epoch| epoch.put(&1, (other, 0)).and_then(|()| unwind())));
        assert_unwinds(|| {
            window.expose_and_access(&peer, &peer, |epoch| {
                epoch.put(&2, (other, 1)).and_then(|()| unwind())
            })
        });
        for origin in 0..2 {
            assert_unwinds(|| match rank == origin {
                true => window.access(&peer, |epoch| {
                    epoch.put(&3, (other, 2)).and_then(|()| unwind())
                }),
                false => window.expose(&peer, unwind),
            });
        }
        assert_eq!(window.to_vec()?, [1, 2, 3]);
        // One rank's panic leaves it in step with the other.
        let alone = || window.fence(|_| if rank == 0 { unwind() } else { Ok(()) });
        assert_eq!(catch_unwind(AssertUnwindSafe(alone)).is_err(), rank == 0);
        window.close()?;
    }
    Ok(())
}

#[methane::test(ranks = 2)]
fn targets_outside_the_window_are_refused_before_anything_is_posted(world: &Comm) -> Result<()> {
    let alone = world.split(world.rank() as u32, 0)?.unwrap();
    let mut window = Window::<u8>::allocate(&alone, 1)?;
    let refused = window.expose_and_access(&alone.group(), &world.group(), |_| Ok(()));
    assert_eq!(class_of(refused), Class::Group);
    window.close()
}

#[methane::test(ranks = 2)]
fn structs_are_copied_and_their_padding_reads_as_zero(world: &Comm) -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Element, AnyBits)]
    #[repr(C)]
    struct Padded(u8, u32);

    let other = 1 - world.rank();
    for window in windows(world, Padded(0, 0), 2)? {
        window.store(&Padded(1, 2), (other, 1))?;
        world.barrier()?;
        assert_eq!(window.to_vec()?, [Padded(0, 0), Padded(1, 2)]);
        window.close()?;
    }

    if world.rank() == 0 {
        return Window::create(world, vec![Padded(1, u32::MAX)])?.close();
    }
    let (window, mut bytes) = (Window::<u8>::create(world, vec![])?, [9; 8]);
    window.load(&mut bytes, (0, 0))?;
    assert_eq!(bytes, [1, 0, 0, 0, 255, 255, 255, 255]);
    window.close()
}

#[methane::test(ranks = 2)]
fn a_shared_window_is_loaded_and_stored(world: &Comm) -> Result<()> {
    let (rank, other) = (world.rank(), 1 - world.rank());
    let window = Window::allocate_shared(world, 2)?;
    window.store(&(rank + 5), (other, 1))?;
    assert_eq!(class_of(window.store(&[0; 2], (other, 1))), Class::RmaRange);
    assert_eq!(
        class_of(window.load(&mut [0], (rank, usize::MAX))),
        Class::RmaRange
    );
    world.barrier()?;
    assert_eq!(window.to_vec()?, [0, other + 5]);
    assert_eq!(class_of(window.into_vec()), Class::RmaFlavor);
    Ok(())
}

#[methane::test(ranks = 2)]
fn a_dynamic_window_reaches_only_what_is_attached(world: &Comm) -> Result<()> {
    let other = 1 - world.rank();
    let window = Window::dynamic(world)?;
    let own = window.attach(vec![world.rank()])?;
    let address = world.allgather_value(own)?[other];
    assert_eq!(
        window.lock_all(|epoch| epoch.read((other, address)))?,
        other
    );
    world.barrier()?;
    window.detach(own)?;
    world.barrier()?;
    let refused = window.lock_all(|epoch| epoch.iput(&[1], (other, address))?.wait());
    assert_eq!(class_of(refused), Class::RmaRange);
    window.close()
}

#[methane::test(ranks = 2, env = [("METHANE_SHM", "off")])]
fn an_epoch_that_fails_or_panics_lets_go_of_its_buffers(world: &Comm) -> Result<()> {
    let other = 1 - world.rank();
    let window = Window::create(world, vec![3_u64; LONG])?;
    let outside = window.lock_all(|epoch| epoch.put(&[1], (other, LONG)));
    assert_eq!(class_of(outside), Class::RmaRange);

    let mut room = vec![0; LONG];
    assert_unwinds(|| {
        window.lock_all(|epoch| epoch.get(&mut room, (other, 0)).and_then(|()| unwind()))
    });
    assert_eq!(room, vec![3; LONG]);
    // The panic has also given up the locks.
    window.lock(other, Lock::Exclusive, |_| Ok(()))?;
    window.close()
}

#[methane::test(ranks = 3, timeout = 30, env = [("METHANE_SHM", "off")])]
fn an_access_that_fails_is_reported_by_its_own_epoch(world: &Comm) -> Result<()> {
    let ((previous, next), window) = (ring(world), Window::dynamic(world)?);
    let addresses = world.allgather_value(window.attach(vec![7_u64])?)?;
    let (good, bad) = ((previous, addresses[previous]), (next, addresses[next] + 8));
    let load = || window.load(&mut [0], good);
    let read = || window.lock(previous, Lock::Shared, |epoch| epoch.read(good).map(drop));
    for meanwhile in [&load as &dyn Fn() -> Result<()>, &read] {
        let refused = window.lock(next, Lock::Shared, |epoch| {
            epoch.get(vec![0], bad)?;
            meanwhile().unwrap();
            Ok(())
        });
        assert_eq!(class_of(refused), Class::RmaRange);
    }
    let refused = window.lock_all(|epoch| {
        epoch.get(vec![0], bad)?;
        assert_eq!(epoch.read(good).unwrap(), 7);
        Ok(())
    });
    assert_eq!(class_of(refused), Class::RmaRange);
    window.lock_all(|_| Ok(()))?;
    window.close()
}
