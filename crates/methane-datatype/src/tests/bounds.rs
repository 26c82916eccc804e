//! Sizes and bounds in the standard's examples and at the limits.

use super::of;
use crate::Predefined::{self, *};
use crate::{Argument, Category, Datatype, Distributed, Distribution, Error, Order, Recipe};

fn measures(datatype: &Datatype) -> (usize, isize, isize) {
    (datatype.size(), datatype.lower_bound(), datatype.extent())
}

#[test]
fn a_struct_is_padded_to_its_strictest_member() {
    let record = Datatype::structure(&[1, 1], &[0, 8], &[of(Double), of(Char)]).unwrap();
    assert_eq!(measures(&record), (9, 0, 16));
    assert_eq!(
        measures(&Datatype::vector(3, 1, -2, &record).unwrap()),
        (27, -64, 80)
    );
    assert_eq!(
        measures(&Datatype::indexed(&[3, 1], &[4, 0], &record).unwrap()),
        (36, 0, 112)
    );
}

#[test]
fn an_extent_covers_the_padding_of_its_parts() {
    let inner = Datatype::hvector(2, 1, 5, &of(Int)).unwrap();
    assert_eq!(measures(&inner), (8, 0, 12));
    assert_eq!(
        measures(&Datatype::hvector(2, 1, 13, &inner).unwrap()),
        (16, 0, 28)
    );
}

#[test]
fn markers_set_the_bounds_and_pass_outwards() {
    let marked = Datatype::structure(&[1; 3], &[-3, 0, 6], &[of(Lb), of(Int), of(Ub)]).unwrap();
    assert_eq!(measures(&marked), (4, -3, 9));
    assert_eq!(
        measures(&Datatype::contiguous(2, &marked).unwrap()),
        (8, -3, 18)
    );
    let beyond = Datatype::structure(&[1, 1], &[0, 100], &[marked, of(Int)]).unwrap();
    assert_eq!((measures(&beyond), beyond.true_extent()), ((8, -3, 9), 104));
}

#[test]
fn pairs_are_laid_out_as_in_c() {
    let pairs =
        [FloatInt, DoubleInt, LongInt, ShortInt, LongDoubleInt].map(|pair| measures(&of(pair)));
    assert_eq!(
        pairs,
        [(8, 0, 8), (12, 0, 16), (12, 0, 16), (6, 0, 8), (20, 0, 32)]
    );
    assert_eq!(Predefined::value_index(Double, Int), Some(DoubleInt));
    assert_eq!(Predefined::value_index(Double, Byte), None);
}

#[test]
fn huge_regular_types_cost_nothing_to_make_or_seek() {
    let rows = Datatype::vector(1 << 30, 1, 2, &of(Int)).unwrap();
    let planes = Datatype::vector(1 << 20, 1, 3, &rows).unwrap();
    assert_eq!(planes.size(), 1 << 52);
    let last = Vec::from_iter(planes.runs(1, planes.size() - 3));
    assert_eq!(last, [(planes.extent() - 3, 3)]);
    assert_eq!(planes.elements(planes.size() - 4), Some((1 << 50) - 1));
    assert_eq!(
        of(Int).runs(usize::MAX, 6).next(),
        Some((6, usize::MAX - 6))
    );
}

#[test]
fn arithmetic_that_overflows_is_an_error() {
    let (int, most) = (&of(Int), isize::MAX);
    let attempts = [
        Datatype::contiguous(1 << 61, int),
        Datatype::hvector(1 << 61, 1, 0, int),
        Datatype::vector(2, 1, most / 2, int),
        Datatype::hindexed(&[1], &[most - 3], int),
        Datatype::hindexed_block(1, &[-most, most - 8], int),
        Datatype::subarray(&[1 << 31; 2], &[1; 2], &[0; 2], Order::C, int),
        int.resized(1, most),
    ];
    attempts
        .into_iter()
        .for_each(|attempt| assert_eq!(attempt.unwrap_err(), Error::Overflow));
    assert_eq!(int.resized(0, most).unwrap().span(3), Err(Error::Overflow));
}

#[test]
fn inconsistent_arguments_are_named() {
    let message = |attempt: crate::Result<Datatype>| attempt.unwrap_err().to_string();
    assert_eq!(
        message(Datatype::subarray(
            &[4, 5],
            &[2, 3],
            &[0, 3],
            Order::C,
            &of(Int)
        )),
        "3 elements from index 3 do not fit in dimension 1, of size 5"
    );
    let axis = Distributed {
        size: 9,
        distribution: Distribution::Block,
        block: Some(4),
        processes: 2,
    };
    let darray = |size, rank| message(Datatype::darray(size, rank, &[axis], Order::C, &of(Int)));
    assert_eq!(
        darray(2, 0),
        "2 blocks of 4 do not cover dimension 0, of size 9"
    );
    assert_eq!(darray(3, 0), "the grid has 2 processes, but size is 3");
    assert_eq!(darray(2, 2), "rank 2 is not among 2 processes");
    assert_eq!(
        message(Datatype::indexed(&[1], &[], &of(Int))),
        "there are 1 block lengths for 0 displacements"
    );
}

#[test]
fn nesting_is_bounded_and_the_deepest_type_works() {
    let deeper = |child: &Datatype| {
        Datatype::structure(
            &[1, 1],
            &[0, child.extent() + 1],
            &[child.clone(), of(Char)],
        )
        .ok()
    };
    let deepest = std::iter::successors(Some(of(Byte)), deeper)
        .last()
        .unwrap();
    assert_eq!(deepest.size(), 2001);
    let copy = Datatype::decode(&deepest.encode()).unwrap();
    let memory = [[1, 0_u8]; 2001].concat();
    assert_eq!(
        crate::Buffer::from_bytes(&memory)
            .view(1, &copy)
            .unwrap()
            .to_vec(),
        [1; 2001]
    );
}

#[test]
fn contents_give_back_the_arguments() {
    use Argument::{Address, Count, DefaultBlock, Integer};
    let arguments =
        |datatype: crate::Result<Datatype>| datatype.unwrap().recipe().unwrap().arguments();
    assert_eq!(
        arguments(Datatype::hindexed(&[0, 2], &[8, -8], &of(Int))),
        [Count(2), Count(0), Count(2), Address(8), Address(-8)]
    );
    let axis = Distributed {
        size: 9,
        distribution: Distribution::Cyclic,
        block: None,
        processes: 2,
    };
    let (cyclic, order) = (
        Argument::Distribution(axis.distribution),
        Argument::Order(Order::C),
    );
    assert_eq!(
        arguments(Datatype::darray(2, 1, &[axis], Order::C, &of(Int))),
        [
            Integer(2),
            Integer(1),
            Integer(1),
            Count(9),
            cyclic,
            DefaultBlock,
            Integer(2),
            order
        ]
    );
}

#[test]
fn fortran_kinds_take_the_smallest_type_that_fits() {
    let basic = |recipe| {
        Datatype::new(recipe)
            .ok()
            .and_then(|datatype| datatype.basic())
    };
    assert_eq!(
        basic(Recipe::F90Real {
            precision: Some(6),
            range: None
        }),
        Some(Real4)
    );
    assert_eq!(
        basic(Recipe::F90Complex {
            precision: Some(6),
            range: Some(38)
        }),
        Some(Complex16)
    );
    assert_eq!(
        basic(Recipe::F90Real {
            precision: Some(34),
            range: None
        }),
        None
    );
    assert_eq!(basic(Recipe::F90Integer { range: 10 }), Some(Integer8));
    assert_eq!(Predefined::match_size(Category::Real, 16), Some(Real16));
    assert_eq!(Predefined::match_size(Category::Integer, 3), None);
}
