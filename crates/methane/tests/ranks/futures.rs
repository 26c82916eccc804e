//! Requests as futures.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use methane::reduction::Sum;
use methane::{Comm, InPlace, Result};

use crate::{LONG, ring};

fn under_tokio<T>(future: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build();
    runtime.unwrap().block_on(future)
}

#[methane::test(ranks = 3)]
fn tasks_of_one_thread_exchange_and_reduce(world: &Comm) -> Result<()> {
    let (previous, next) = ring(world);
    under_tokio(async {
        let receive = tokio::spawn(world.ireceive(vec![9; LONG], previous, 0)?);
        let add = |a: usize, b: usize| a + b;
        let below = tokio::spawn(world.iscan(InPlace, vec![1], add)?);
        world.isend(vec![world.rank(); LONG], next, 0)?.await?;
        assert_eq!(receive.await.unwrap()?.0, vec![previous; LONG]);
        assert_eq!(below.await.unwrap()?.1, [world.rank() + 1]);

        let mut sum = world.allreduce_init(vec![1], vec![0], Sum)?;
        sum.start()?;
        sum.finished().await?;
        assert_eq!(sum.buffers()?.1, [3]);
        assert_eq!(world.iagree(6 | world.rank() as u32)?.await.flag, 6);
        assert_eq!(world.ishrink()?.await?.size(), 3);
        Ok(())
    })
}

#[methane::test(ranks = 1)]
fn a_timeout_cancels_a_receive(world: &Comm) -> Result<()> {
    under_tokio(async {
        let receive = world.ireceive(vec![0], 0, 0)?;
        assert!(
            tokio::time::timeout(Duration::from_millis(5), receive)
                .await
                .is_err()
        );
        world.send_buffered(&1, 0, 0)?;
        assert_eq!(world.ireceive(vec![0], 0, 0)?.await?.0, [1]);
        Ok(())
    })
}

struct Counting(Thread, AtomicUsize);

impl Wake for Counting {
    fn wake(self: Arc<Self>) {
        self.1.fetch_add(1, Ordering::SeqCst);
        self.0.unpark();
    }
}

#[methane::test(ranks = 2)]
fn a_future_is_woken_once_when_its_message_comes(world: &Comm) -> Result<()> {
    if world.rank() == 0 {
        world.receive_value::<u8>(1, 0)?;
        thread::sleep(Duration::from_millis(50));
        return world.send(&8, 1, 0);
    }
    let wakes = Arc::new(Counting(thread::current(), AtomicUsize::new(0)));
    let waker = Waker::from(wakes.clone());
    let mut receive = std::pin::pin!(world.ireceive(vec![0], 0, 0)?);
    let mut poll = || receive.as_mut().poll(&mut Context::from_waker(&waker));
    assert!(poll().is_pending());
    world.send(&0_u8, 0, 0)?;
    while wakes.1.load(Ordering::SeqCst) == 0 {
        thread::park();
    }
    assert!(matches!(poll(), Poll::Ready(Ok((room, _))) if room == [8]));
    assert_eq!(wakes.1.load(Ordering::SeqCst), 1);
    Ok(())
}

/// Calls MPI as an executor that runs its tasks in `wake` would, and then panics.
struct Unruly(Comm, mpsc::Sender<()>);

impl Wake for Unruly {
    fn wake(self: Arc<Self>) {
        assert!(self.0.try_probe(0, 1).unwrap().is_none());
        self.1.send(()).unwrap();
        std::panic::resume_unwind(Box::new(()));
    }
}

#[methane::test(ranks = 1)]
fn a_waker_may_call_mpi_and_its_panic_reaches_no_other_call(world: &Comm) -> Result<()> {
    let (woken, wakes) = mpsc::channel();
    let waker = Waker::from(Arc::new(Unruly(world.clone(), woken)));
    for value in [1, 2] {
        let mut receive = world.ireceive(vec![0], 0, 0)?;
        let polled = std::pin::Pin::new(&mut receive).poll(&mut Context::from_waker(&waker));
        assert!(polled.is_pending());
        world.send_synchronous(&value, 0, 0)?;
        wakes.recv_timeout(Duration::from_secs(60)).unwrap();
        assert_eq!(receive.wait()?.0, [value]);
    }
    Ok(())
}
