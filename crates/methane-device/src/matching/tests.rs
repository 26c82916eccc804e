//! Both queues against a linear search, over seeded sequences of operations.

use fastrand::Rng;

use super::*;
use crate::Context;

fn envelope(rng: &mut Rng) -> Envelope {
    Envelope {
        context: Context::UNIVERSAL.plane(rng.u8(..2)),
        source: rng.u32(..3),
        tag: rng.u32(..3),
    }
}

fn pattern(rng: &mut Rng) -> Pattern {
    envelope(rng).pattern(rng.usize(..7).saturating_sub(3))
}

#[test]
fn a_message_takes_the_oldest_receive_that_accepts_it() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let (mut queue, mut model) = (Posted::default(), Vec::new());
        for step in 0..300 {
            match rng.u8(..10) {
                0..5 => {
                    let pattern = pattern(rng);
                    queue.push(pattern, step);
                    model.push((pattern, step));
                }
                5 if !model.is_empty() => {
                    let (pattern, receive) = model.remove(rng.usize(..model.len()));
                    queue.remove(pattern, receive);
                }
                _ => {
                    let envelope = envelope(rng);
                    let at = model.iter().position(|(p, _)| p.accepts(&envelope));
                    let expected = at.map(|at| model.remove(at).1);
                    let taken = queue.take_next(&envelope).or_else(|| queue.take(&envelope));
                    assert_eq!(taken, expected, "seed {seed}");
                }
            }
        }
    }
}

#[test]
fn a_receive_finds_the_oldest_message_that_it_accepts() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let (mut queue, mut model) = (Unexpected::<()>::default(), Vec::new());
        for _ in 0..300 {
            if rng.bool() {
                let envelope = envelope(rng);
                model.push((envelope, queue.push(envelope).0));
                continue;
            }
            let pattern = pattern(rng);
            let at = model.iter().position(|(e, _)| pattern.accepts(e));
            assert_eq!(queue.find(&pattern), at.map(|at| model[at].1));
            match (at, rng.u8(..4)) {
                (None, _) | (_, 0) => {}
                (Some(at), 1) => queue.hide(model.remove(at).1),
                (Some(at), _) => queue.remove(model.remove(at).1),
            }
        }
        let left = queue.iter().map(|(id, envelope, _)| (*envelope, id));
        assert_eq!(left.collect::<Vec<_>>(), model, "seed {seed}");
    }
}
