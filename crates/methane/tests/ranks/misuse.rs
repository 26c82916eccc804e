//! Safe programs that try to make the library touch memory that is not its own.

use std::panic::{AssertUnwindSafe, catch_unwind};

use methane::window::Window;
use methane::{Class, Comm, Layout, Result};
use tracing::{Event, Metadata, Subscriber, span};

use crate::{LONG, class_of};

#[methane::test(ranks = 2)]
fn no_element_is_received_into_twice(world: &Comm) -> Result<()> {
    let (one, mut room) = (Layout::<u64>::element(), [0; 4]);
    let column = one.vector(2, 1, 2)?.resized(1)?;
    for _checked_then_remembered in 0..2 {
        world.allgather(&[world.rank() as u64; 2], column.of(&mut room).times(2))?;
        assert_eq!(room, [0, 1, 0, 1]);
        let three = column.of(vec![0; 5]).times(3);
        assert_eq!(class_of(world.receive(three, None, 0)), Class::Arg);

        let (apart, together) = ([one.at(0)?, one.at(1)?], [one.at(1)?, one.at(1)?]);
        world.alltoallw(&[7, 7], &mut room, &together, &apart)?;
        let refused = world.alltoallw(&[7, 7], &mut room, &apart, &together);
        assert!(refused.unwrap_err().to_string().contains("element 1 would"));
    }
    let endless = one.vector(1 << 40, 1, 0)?;
    let refused = world.receive(endless.of(&mut room), None, 0);
    assert_eq!(class_of(refused), Class::Arg);
    Ok(())
}

#[methane::test(ranks = 2)]
fn ranks_that_make_different_kinds_of_window_stay_within_them(world: &Comm) -> Result<()> {
    let other = 1 - world.rank();
    let window = match world.rank() {
        0 => Window::allocate(world, LONG)?,
        _ => Window::create(world, vec![0_u64; 2])?,
    };
    window.store(&7_u64, (other, 1))?;
    assert_eq!(class_of(window.store(&7_u64, (1, 2))), Class::RmaRange);
    world.barrier()?;
    assert_eq!(window.to_vec()?[..2], [0, 7]);
    window.close()
}

#[methane::test(ranks = 2)]
fn a_panic_finishes_the_forgotten_requests_of_its_scope(world: &Comm) -> Result<()> {
    let (other, mut room) = (1 - world.rank(), vec![0_u64; LONG]);
    let unwound = catch_unwind(AssertUnwindSafe(|| {
        world.scope(|scope| -> Result<()> {
            std::mem::forget(scope.ireceive(&mut room, other, 0)?);
            panic!("with a receive posted")
        })
    }));
    assert!(unwound.is_err());
    world.barrier()?;
    let mut later = vec![0_u64; LONG];
    world.send_receive(vec![1_u64; LONG], other, &mut later, other, 0)?;
    assert_eq!((room[0], later[LONG - 1]), (0, 1));
    Ok(())
}

struct Panicking;

impl Subscriber for Panicking {
    fn event(&self, _: &Event<'_>) {
        panic!("the log is broken");
    }

    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

/// The send is logged once its buffer is on offer, and before there is a request to keep that.
#[methane::test(ranks = 2)]
#[should_panic(expected = "SIGABRT")]
fn a_panic_in_the_log_cannot_free_a_buffer_in_flight(world: &Comm) {
    world.barrier().unwrap();
    let _log = tracing::subscriber::set_default(Panicking);
    let _request = world.isend(vec![0_u64; LONG], 1 - world.rank(), 0);
}
