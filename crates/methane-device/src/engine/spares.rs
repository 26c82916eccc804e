//! The buffers of stored messages, kept for later ones.
//!
//! The allocator would give their pages back to the system, and to fault them in again costs
//! several times the copy. The allocator also keeps few short blocks at hand.

use super::stored::SHORT;

/// The most bytes that are kept, and the most buffers of one class.
const MOST: usize = 4 << 20;
const MOST_ALIKE: usize = 1024;

const CLASSES: usize = (MOST / SHORT).ilog2() as usize + 1;

#[derive(Default)]
pub(super) struct Spares {
    /// By the logarithm of their capacity. The latest is used first, since it may be in the cache.
    classes: [Vec<Vec<u8>>; CLASSES],
    bytes: usize,
}

impl Spares {
    /// An empty buffer with room for `len` bytes, and for less than twice that.
    pub fn take(&mut self, len: usize) -> Vec<u8> {
        let spare = class_of(len).and_then(|class| self.pop(class));
        (spare.filter(|it| it.capacity() >= len)).unwrap_or_else(|| Vec::with_capacity(len))
    }

    pub fn keep(&mut self, mut buffer: Vec<u8>) {
        let has_room = |&class: &usize| self.classes[class].len() < MOST_ALIKE;
        let Some(class) = class_of(buffer.capacity()).filter(has_room) else {
            return;
        };
        // The lengths that a program has finished with must not crowd out its present ones.
        while self.bytes + buffer.capacity() > MOST {
            let mut others = (0..CLASSES).rev().filter(|&other| other != class);
            if others.find_map(|other| self.pop(other)).is_none() {
                return;
            }
        }
        buffer.clear();
        self.bytes += buffer.capacity();
        self.classes[class].push(buffer);
    }

    fn pop(&mut self, class: usize) -> Option<Vec<u8>> {
        let spare = self.classes[class].pop()?;
        self.bytes -= spare.capacity();
        Some(spare)
    }
}

fn class_of(len: usize) -> Option<usize> {
    let class = (len / SHORT).checked_ilog2()? as usize;
    (len <= MOST).then_some(class)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_is_used_again_even_after_other_lengths_have_filled_the_store() {
        let mut spares = Spares::default();
        (0..2 * MOST / 5000).for_each(|_| spares.keep(vec![1; 5000]));
        let buffer = vec![1; 200_000];
        let start = buffer.as_ptr();
        spares.keep(buffer);
        let again = spares.take(150_000);
        assert_eq!((again.as_ptr(), again.capacity()), (start, 200_000));
    }

    #[test]
    fn buffers_fit_and_what_is_kept_stays_bounded() {
        let (mut spares, mut random) = (Spares::default(), fastrand::Rng::with_seed(1));
        let mut taken = Vec::new();
        for _ in 0..5000 {
            if taken.is_empty() || random.bool() {
                let len = random.usize(1..=2 * MOST).div_ceil(1 << random.u32(..16));
                let mut buffer = spares.take(len);
                assert!(buffer.is_empty() && (len..2 * len).contains(&buffer.capacity()));
                buffer.push(1);
                taken.push(buffer);
            } else {
                spares.keep(taken.swap_remove(random.usize(..taken.len())));
            }
            let kept: usize = spares.classes.iter().flatten().map(Vec::capacity).sum();
            assert!(kept == spares.bytes && kept <= MOST);
        }
    }
}
