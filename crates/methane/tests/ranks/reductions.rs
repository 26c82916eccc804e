//! Reductions, by name and by closure.

use methane::reduction::{
    BitAnd, BitOr, BitXor, Commutative, Located, LogicalAnd, LogicalOr, LogicalXor, Max, Min,
    Product, Sum, reduce_local,
};
use methane::{AnyBits, Class, Comm, Element, InPlace, Layout, Result};

use crate::class_of;
use crate::data::Labelled;

/// The map x ↦ ax + b. Composition is associative but not commutative.
fn compose([a, b]: [u64; 2], [c, d]: [u64; 2]) -> [u64; 2] {
    [a * c, b * c + d]
}

#[derive(Clone, Copy, Debug, PartialEq, Element, AnyBits)]
#[repr(C, align(64))]
struct Aligned([u64; 8]);

#[methane::test(ranks = 3)]
fn named_operations_do_what_they_say(world: &Comm) -> Result<()> {
    let own = [3_u32, 6, 7][world.rank()];
    assert_eq!(world.allreduce_value(own, Sum)?, 16);
    assert_eq!(world.allreduce_value(own as f32, Product)?, 126.0);
    assert_eq!(world.allreduce_value([own, 9 - own], Min)?, [3, 2]);
    assert_eq!(world.allreduce_value(i128::from(own), Max)?, 7);
    assert_eq!(world.allreduce_value(own, BitAnd)?, 2);
    assert_eq!(world.allreduce_value(own, BitOr)?, 7);
    assert_eq!(world.allreduce_value(own, BitXor)?, 2);
    assert_eq!(world.allreduce_value(own % 2, LogicalAnd)?, 0);
    assert_eq!(world.allreduce_value(own, LogicalOr)?, 1);
    assert_eq!(world.allreduce_value(own % 2, LogicalXor)?, 0);
    assert_eq!((world.all(own > 3)?, world.any(own > 3)?), (false, true));

    let (value, index) = ([2.0_f32, 1.0, 2.0][world.rank()], world.rank());
    assert_eq!(
        world.allreduce_value(Located { value, index }, Min)?.index,
        1
    );
    assert_eq!(
        world.allreduce_value(Located { value, index }, Max)?.index,
        0
    );
    Ok(())
}

#[methane::test(ranks = [1, 5])]
fn closures_get_operands_in_rank_order(world: &Comm) -> Result<()> {
    let map = |rank: usize| [rank as u64 + 2, rank as u64];
    let up_to = |end| (0..end).map(map).reduce(compose);
    let (rank, whole) = (world.rank(), up_to(world.size()));
    assert_eq!(
        world.reduce_value(map(rank), compose, 0)?,
        whole.filter(|_| rank == 0)
    );
    assert_eq!(Some(world.scan_value(map(rank), compose)?), up_to(rank + 1));
    assert_eq!(world.exscan_value(map(rank), compose)?, up_to(rank));

    let mut long = vec![map(rank); 5000];
    world.allreduce(InPlace, &mut long, compose)?;
    assert_eq!(long, vec![whole.unwrap(); 5000]);
    Ok(())
}

#[methane::test(ranks = 3)]
fn closures_work_on_padded_aligned_and_strided_operands(world: &Comm) -> Result<()> {
    let add = |a: Labelled<u64>, b: Labelled<u64>| Labelled(a.0 + b.0, a.1 + b.1);
    let mut padded = [Labelled(1, 2); 20];
    world.allreduce(InPlace, &mut padded, Commutative(add))?;
    assert_eq!(padded, [Labelled(3, 6); 20]);

    let mut aligned = [Aligned([world.rank() as u64; 8]); 3];
    world.allreduce(InPlace, &mut aligned, |_: Aligned, last: Aligned| last)?;
    assert_eq!(aligned, [Aligned([2; 8]); 3]);

    let (evens, mut sums) = (Layout::element().resized(2)?, [0; 2]);
    world.allreduce(
        evens.of(&[1, 5, 2]).times(2),
        &mut sums,
        |a: i32, b: i32| a + b,
    )?;
    assert_eq!(sums, [3, 6]);
    Ok(())
}

#[methane::test(ranks = 3)]
fn reduce_scatters_deal_out_the_result(world: &Comm) -> Result<()> {
    let (rank, mut block) = (world.rank(), 0);
    world.reduce_scatter_block(&[0, 1, 2], &mut block, Sum)?;
    assert_eq!(block, 3 * rank);
    let request = world.ireduce_scatter(vec![1, 2, 2], vec![0; rank], &[0, 1, 2], Sum)?;
    assert_eq!(request.wait()?.1, vec![3 * rank; rank]);
    Ok(())
}

#[methane::test(ranks = 2)]
fn a_result_that_is_too_short_is_an_error(world: &Comm) -> Result<()> {
    assert_eq!(
        class_of(world.allreduce(&[1, 2], &mut [0], Sum)),
        Class::Count
    );
    let pair = Layout::element().repeat(2)?;
    assert_eq!(
        class_of(world.allreduce(pair.of(&[1, 2]), &mut 0, Sum)),
        Class::Type
    );
    Ok(())
}

#[test]
fn a_local_reduction_needs_no_job() -> Result<()> {
    let mut result = [10, 20];
    reduce_local(&[1, 2], &mut result, Sum)?;
    assert_eq!(result, [11, 22]);
    assert_eq!(class_of(reduce_local(&[1], &mut result, Sum)), Class::Count);
    Ok(())
}

struct PanicsWhenDropped(usize);

impl Drop for PanicsWhenDropped {
    fn drop(&mut self) {
        std::panic::resume_unwind(Box::new(()));
    }
}

#[methane::test(ranks = 2)]
fn a_panic_in_dropping_a_closure_reaches_no_call(world: &Comm) -> Result<()> {
    let captured = PanicsWhenDropped(0);
    let add = move |a: usize, b: usize| a + b + std::convert::identity(&captured).0;
    assert_eq!(world.iallreduce(vec![1], vec![0], add)?.wait()?.1, [2]);
    Ok(())
}

#[methane::test(ranks = 4, timeout = 30)]
fn data_that_names_an_element_twice_is_refused(world: &Comm) -> Result<()> {
    let (still, mut sums) = (Layout::<u64>::element().resized(0)?, [0; 4]);
    let data = |copies| still.of(vec![1]).times(copies);
    let refused = world.allreduce(data(4), &mut sums, Sum).unwrap_err();
    assert!(refused.to_string().contains("0 would be reduced twice"));
    for refused in [
        world.reduce(data(4), &mut sums, Sum, 0),
        world.scan(data(4), &mut sums, Sum),
        world.iexscan(data(4), vec![0; 4], Sum).map(drop),
        world.reduce_scatter_block(data(4), &mut [0], Sum),
        world.reduce_scatter(data(4), &mut [0], &[1; 4], Sum),
        world.allreduce_init(data(4), vec![0; 4], Sum).map(drop),
    ] {
        assert_eq!(class_of(refused), Class::Arg);
    }
    // One copy names its element once, on either side.
    world.allreduce(data(1), &mut sums[0], Sum)?;
    assert_eq!(sums[0], 4);
    world.reduce_scatter_block(&[1, 2, 3, 4], still.of(&mut sums), Sum)?;
    assert_eq!(sums[0], 4 * (world.rank() as u64 + 1));
    Ok(())
}

#[methane::test(ranks = 2, timeout = 30)]
#[should_panic(expected = "the closure of a reduction panicked")]
fn a_panic_ends_the_job_before_its_payload_is_dropped(world: &Comm) -> Result<()> {
    let fail = |_: i32, _: i32| -> i32 { std::panic::panic_any(PanicsWhenDropped(0)) };
    world.allreduce_value(1, fail).map(drop)
}
