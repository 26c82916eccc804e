//! Refusing to receive through layouts that name an element twice, since two ranks or threads
//! could then write it at once. A reduction's data is checked too, since partial results are kept
//! in its layout.
//!
//! A check sorts the runs of memory, so its verdict is remembered.

use std::cell::RefCell;
use std::collections::VecDeque;

use methane_datatype::{Buffer, Datatype};
use methane_mpir::error;

use crate::Result;

/// How many lists of layouts a thread remembers.
const REMEMBERED: usize = 16;

thread_local! {
    /// The lists that have passed. They keep their types alive, and so their identities distinct.
    static PASSED: RefCell<VecDeque<Vec<Datatype>>> = RefCell::default();
}

/// Checks the copies of one layout, whose label is the most copies that have passed. An error
/// says how the element would be `used`.
#[inline]
pub(super) fn check_view(view: Buffer<'_>, element: &Datatype, used: &str) -> Result<()> {
    if view.contiguous().is_none() && view.datatype().label() < view.count() {
        check(&[view], element, used)?;
        view.datatype().set_label(view.count());
    }
    Ok(())
}

/// Checks one copy of each of several layouts, all from the start of one buffer.
pub(super) fn check_blocks(blocks: &[Buffer<'_>], element: &Datatype) -> Result<()> {
    let layouts = || blocks.iter().map(Buffer::datatype);
    let is_same = |list: &Vec<Datatype>| {
        let identities = list.iter().map(Datatype::identity);
        identities.eq(layouts().map(Datatype::identity))
    };
    if PASSED.try_with(|passed| passed.borrow().iter().any(is_same)) != Ok(true) {
        check(blocks, element, "filled")?;
        // This fails only while the thread exits.
        let _ = PASSED.try_with(|passed| {
            let mut passed = passed.borrow_mut();
            passed.truncate(REMEMBERED - 1);
            passed.push_front(layouts().cloned().collect());
        });
    }
    Ok(())
}

#[cold]
fn check(parts: &[Buffer<'_>], element: &Datatype, used: &str) -> Result<()> {
    let mut runs = Vec::new();
    for part in parts {
        // A part with more runs than it spans bytes overlaps within that many.
        let most = part.datatype().span(part.count())?.len() + 1;
        runs.extend(part.datatype().runs(part.count(), 0).take(most));
    }
    runs.sort_unstable();
    let overlaps = |pair: &&[(isize, usize)]| pair[1].0 < pair[0].0 + pair[0].1 as isize;
    runs.windows(2).find(overlaps).map_or(Ok(()), |pair| {
        let twice = pair[1].0 / element.extent();
        Err(error!(Arg, "element {twice} would be {used} twice"))
    })
}
