//! Derived elements, layouts and packing.

use methane::{
    AnyBits, Class, Comm, Distributed, Distribution, Element, Layout, Order, Result, pack,
    pack_external, unpack, unpack_external,
};

use crate::{class_of, ring};

#[derive(Clone, Copy, Debug, Default, PartialEq, Element, AnyBits)]
pub struct Particle {
    pub species: u8,
    pub position: [f64; 2],
    pub charge: Labelled<i16>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Element, AnyBits)]
pub struct Labelled<T>(pub u8, pub T);

#[derive(Clone, Copy, Element, AnyBits)]
struct Nothing;

fn particle(seed: usize) -> Particle {
    Particle {
        species: seed as u8,
        position: [seed as f64, 0.5],
        charge: Labelled(3, -(seed as i16)),
    }
}

/// The indices that a layout selects from a buffer of 24.
fn selected(layout: &Layout<u8>) -> Result<Vec<u8>> {
    pack(layout.of((0..24).collect::<Vec<u8>>()))
}

#[methane::test(ranks = 2)]
fn structs_travel_without_their_padding(world: &Comm) -> Result<()> {
    let (previous, next) = ring(world);
    let own: Vec<_> = (0..6).map(|index| particle(world.rank() + index)).collect();
    let mut room = [Particle::default(); 3];
    let odd = Layout::element().vector(3, 1, 2)?;
    let status = world.send_receive(odd.of(&own[1..]), next, &mut room, previous, 0)?;
    assert_eq!(status.bytes(), 3 * (1 + 16 + 3));
    assert_eq!(room, [1, 3, 5].map(|index| particle(previous + index)));

    let status = world.send_receive(&[Nothing; 2], next, &mut Nothing, previous, 0)?;
    assert_eq!(status.count::<Nothing>()?, 0);
    Ok(())
}

#[test]
fn each_instance_of_a_generic_struct_has_its_own_type() -> Result<()> {
    assert_eq!(pack(&Labelled(1, 2_u8))?, [1, 2]);
    assert_eq!(pack(&Labelled(1, [true, false]))?, [1, 1, 0]);
    assert_eq!(pack(&Labelled(1, 'a'))?.len(), 5);
    Ok(())
}

#[test]
fn layouts_select_what_they_say() -> Result<()> {
    let one = Layout::element();
    let column = one.vector(3, 1, 4)?;
    assert_eq!((column.count(), column.extent()), (3, 9));
    assert_eq!(selected(&column.at(1)?)?, [1, 5, 9]);
    assert_eq!(
        selected(&column.resized(1)?.repeat(2)?)?,
        [0, 4, 8, 1, 5, 9]
    );
    assert_eq!(selected(&one.indexed([(7, 2), (3, 1)])?)?, [7, 8, 3]);
    assert_eq!(
        selected(&Layout::join(&[one.at(23)?, column])?)?,
        [23, 0, 4, 8]
    );
    let boxed = |order| one.subarray(&[4, 6], &[2, 1], &[1, 2], order);
    assert_eq!(selected(&boxed(Order::C)?)?, [8, 14]);
    assert_eq!(selected(&boxed(Order::Fortran)?)?, [9, 10]);
    let cyclic = Distributed {
        size: 12,
        distribution: Distribution::Cyclic,
        block: Some(2),
        processes: 3,
    };
    assert_eq!(
        selected(&one.distributed(3, 1, &[cyclic], Order::C)?)?,
        [2, 3, 8, 9]
    );
    Ok(())
}

#[test]
fn a_view_is_accepted_exactly_when_it_fits() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(8);
    let buffer: Vec<_> = (0..16).map(particle).collect();
    for _ in 0..500 {
        let (count, stride, start) = (
            random.usize(1..6),
            random.isize(-5..6),
            random.isize(-2..18),
        );
        let layout = Layout::element().vector(count, 1, stride)?.at(start)?;
        let indices = (0..count as isize).map(|step| (start + step * stride) as usize);
        let expected: Option<Vec<_>> = indices.map(|index| buffer.get(index).copied()).collect();
        assert_eq!(
            pack(layout.of(&buffer)).ok(),
            expected.map(pack).transpose()?
        );
    }
    Ok(())
}

#[test]
fn impossible_views_are_errors() -> Result<()> {
    let (one, buffer) = (Layout::element(), [0_u64; 4]);
    assert_eq!(class_of(pack(one.of(&buffer).times(5))), Class::Buffer);
    assert_eq!(
        class_of(pack(one.of(&buffer).times(usize::MAX))),
        Class::Count
    );
    assert_eq!(
        class_of(pack(one.of(one.repeat(2)?.of(&buffer)))),
        Class::Type
    );
    assert_eq!(class_of(one.at(isize::MAX)), Class::Count);
    Ok(())
}

#[test]
fn packed_bytes_unpack() -> Result<()> {
    let packed = [pack(&particle(4))?, pack("rest")?].concat();
    let mut room = Particle::default();
    assert_eq!(unpack(&packed, &mut room)?, b"rest");
    assert_eq!(room, particle(4));
    assert_eq!(class_of(unpack(&packed[..3], &mut room)), Class::Truncate);

    assert_eq!(pack_external(&0x0102_u16)?, [1, 2]);
    assert_eq!(
        unpack_external(&pack_external(&particle(9))?, &mut room)?,
        []
    );
    assert_eq!(room, particle(9));
    Ok(())
}
