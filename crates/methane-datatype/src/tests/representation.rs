//! external32, against bytes worked out from the standard.

use super::of;
use crate::Predefined::{self, *};
use crate::{Buffer, BufferMut, Category, Datatype, Scratch};

fn export(datatype: &Datatype, count: usize, native: &[u8]) -> Vec<u8> {
    let mut external = vec![0; count * datatype.external_size()];
    Buffer::from_bytes(native)
        .view(count, datatype)
        .unwrap()
        .pack_external(&mut external);
    external
}

fn import(datatype: &Datatype, count: usize, external: &[u8]) -> Vec<u8> {
    let mut native = vec![0; datatype.span(count).unwrap().len()];
    let room = BufferMut::from_bytes(&mut native)
        .view(count, datatype)
        .unwrap();
    // SAFETY: nothing else has the memory.
    unsafe { room.unpack_external(external) };
    native
}

#[test]
fn numbers_are_big_endian_with_fixed_sizes() {
    let check = |basic, native: &[u8], external: &[u8]| {
        assert_eq!(export(&of(basic), 1, native), external, "{basic:?}");
        assert_eq!(import(&of(basic), 1, external), native, "{basic:?}");
    };
    check(Long, &(-2_i64).to_ne_bytes(), &[0xff, 0xff, 0xff, 0xfe]);
    check(
        UnsignedLong,
        &0x8000_0001_u64.to_ne_bytes(),
        &[0x80, 0, 0, 1],
    );
    check(Wchar, &0x20ac_u32.to_ne_bytes(), &[0x20, 0xac]);
    check(ShortInt, &[1, 2, 0, 0, 3, 4, 5, 6], &[2, 1, 6, 5, 4, 3]);
    check(
        CFloatComplex,
        &[1, 2, 3, 4, 5, 6, 7, 8],
        &[4, 3, 2, 1, 8, 7, 6, 5],
    );
}

#[test]
fn a_logical_is_true_if_any_bit_is_set() {
    let is_logical = |basic: &&Predefined| basic.category() == Category::Logical;
    for &basic in Predefined::ALL.iter().filter(is_logical) {
        let size = basic.size();
        for bits in (0..8 * size).map(|bit| 1 << bit).chain([0, u128::MAX]) {
            assert_eq!(
                import(&of(basic), 1, &bits.to_be_bytes()[16 - size..]),
                u128::from(bits != 0).to_le_bytes()[..size],
                "{bits:#x} as {basic:?}"
            );
        }
    }
    let record = Datatype::structure(&[1, 1], &[0, 1], &[CBool, Uint8].map(of)).unwrap();
    assert_eq!(import(&record, 2, &[2, 3, 0, 4]), [1, 3, 0, 4]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn long_double_travels_as_binary128() {
    let narrowed = |quad: u128| import(&of(LongDouble), 1, &quad.to_be_bytes());
    let (x87, quad) = (0xc000_c000_u128 << 48, 0xc000_8000_u128 << 96); // -3
    assert_eq!(
        export(&of(LongDouble), 1, &x87.to_ne_bytes()),
        quad.to_be_bytes()
    );
    assert_eq!(narrowed(quad), x87.to_ne_bytes());
    let (just_under_two, two) = ((0x4000 << 112) - 1, 0x4000_8000_u128 << 48);
    assert_eq!(narrowed(just_under_two), two.to_ne_bytes());
    assert_eq!(
        narrowed(0x7fff << 112 | 1),
        (0x7fff_c000_u128 << 48).to_ne_bytes()
    );
}

#[test]
fn a_long_array_of_structs_round_trips() {
    let record =
        Datatype::structure(&[1, 3, 1], &[0, 10, 16], &[Long, Short, DoubleInt].map(of)).unwrap();
    let mut external = vec![0; 3000 * (4 + 6 + 12)];
    fastrand::Rng::with_seed(1).fill(&mut external);
    let native = import(&record, 3000, &external);
    assert_eq!(export(&record, 3000, &native), external);
    let whole = Datatype::contiguous(3000, &record).unwrap();
    assert_eq!(import(&whole, 1, &external), native);
    assert_eq!(export(&whole, 1, &native), external);
    let nothing = Scratch::new(0, &record).unwrap();
    // SAFETY: nothing else has the memory.
    unsafe { nothing.buffer().unpack_external(&[]) };
}

#[test]
fn a_file_layout_scales_displacements_in_elements_only() {
    let runs = |datatype: crate::Result<Datatype>| {
        Vec::from_iter(
            datatype
                .unwrap()
                .represented(&Predefined::external_size)
                .unwrap()
                .runs(1, 0),
        )
    };
    assert_eq!(
        runs(Datatype::vector(2, 1, 3, &of(Long))),
        [(0, 4), (12, 4)]
    );
    assert_eq!(
        runs(Datatype::hvector(2, 1, 24, &of(Long))),
        [(0, 4), (24, 4)]
    );
}

#[test]
fn a_part_that_recurs_is_laid_out_once() {
    let doubled = |part: Datatype, _| {
        let places = [0, part.extent()];
        Datatype::structure(&[1, 1], &places, &[part.clone(), part]).unwrap()
    };
    let (tree, asked) = ((0..12).fold(of(Long), doubled), std::cell::Cell::new(0));
    let laid = tree.represented(&|basic| {
        asked.set(asked.get() + 1);
        basic.external_size()
    });
    assert_eq!((laid.unwrap().size(), asked.get()), (4 << 12, 1));
}
