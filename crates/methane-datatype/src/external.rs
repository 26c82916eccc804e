//! The portable representation external32 (MPI 5.0, 15.5.2): big-endian, unpadded, with fixed sizes.

use std::collections::HashMap;

use methane_hw::copy::copy_bytes;

use crate::predefined::{Form, Scalar};
use crate::{Buffer, BufferMut, Category, Datatype, Predefined, Result};

/// The most packed bytes that are converted at a time, however long an element is.
const BATCH: usize = 64 << 10;

impl Datatype {
    /// The bytes of one element in external32.
    pub fn external_size(&self) -> usize {
        self.shape().external_size
    }

    /// The layout of this type in a file whose representation gives each basic type the size
    /// `size_of`, as bytes. Displacements in elements scale with it, and those in bytes do not.
    pub fn represented(&self, size_of: &dyn Fn(Predefined) -> usize) -> Result<Self> {
        self.represented_once(size_of, &mut HashMap::new())
    }

    /// `done` has the results so far by identity, since a type may be a part many times over.
    fn represented_once(
        &self,
        size_of: &dyn Fn(Predefined) -> usize,
        done: &mut HashMap<usize, Self>,
    ) -> Result<Self> {
        if let Some(known) = done.get(&self.identity()) {
            return Ok(known.clone());
        }
        let laid = match self.recipe() {
            Some(recipe) if !recipe.children().is_empty() => {
                let mut recipe = recipe.clone();
                for child in recipe.children_mut() {
                    *child = child.represented_once(size_of, done)?;
                }
                Self::new(recipe)?
            }
            _ => self.as_bytes(size_of)?,
        };
        done.insert(self.identity(), laid.clone());
        Ok(laid)
    }

    /// A type with no parts, as the bytes that it takes in a file.
    fn as_bytes(&self, size_of: &dyn Fn(Predefined) -> usize) -> Result<Self> {
        if self.size() == 0 {
            return Ok(self.clone());
        }
        let mut size = 0_usize;
        self.for_each_basic(1, &mut |basic, _| {
            size = size.saturating_add(size_of(basic))
        });
        Self::contiguous(size, Self::of(Predefined::Byte))
    }
}

impl Buffer<'_> {
    /// Writes all the elements in external32.
    ///
    /// # Panics
    /// If `external` is shorter than the count times [`Datatype::external_size`].
    pub fn pack_external(&self, mut external: &mut [u8]) {
        // The batch holds a range of the packed form, of which the start has been converted.
        let (mut batch, mut held, mut next) = (vec![0; BATCH.min(self.len())], 0..0, 0);
        for_each_number(self.datatype(), self.count(), &mut |_, scalar, width| {
            if next + scalar.size() > held.end {
                held = next..self.len().min(next + BATCH);
                self.pack(next, &mut batch[..held.len()]);
            }
            let native = &batch[next - held.start..][..scalar.size()];
            let field = external
                .split_off_mut(..width)
                .expect("room for the external form");
            field.copy_from_slice(&export(scalar, native).to_be_bytes()[16 - width..]);
            next += scalar.size();
        });
    }
}

impl BufferMut<'_> {
    /// Reads all the elements from external32.
    ///
    /// # Panics
    /// If `external` is shorter than the count times [`Datatype::external_size`].
    ///
    /// # Safety
    /// As for [`unpack`](Self::unpack).
    pub unsafe fn unpack_external(&self, mut external: &[u8]) {
        let (mut batch, mut done) = (Vec::with_capacity(BATCH.min(self.len())), 0);
        let mut store = |batch: &mut Vec<u8>| {
            // SAFETY: the caller's promise.
            unsafe { self.unpack(done, batch) };
            done += batch.len();
            batch.clear();
        };
        for_each_number(
            self.datatype(),
            self.count(),
            &mut |category, scalar, width| {
                if batch.len() + scalar.size() > BATCH {
                    store(&mut batch);
                }
                let field = external
                    .split_off(..width)
                    .expect("the whole external form");
                let bits = import(category, scalar, field);
                batch.extend_from_slice(&bits.to_le_bytes()[..scalar.size()]);
            },
        );
        store(&mut batch);
    }
}

/// Visits each real number or integer with its category and its external width.
fn for_each_number(
    datatype: &Datatype,
    count: usize,
    visit: &mut impl FnMut(Category, Scalar, usize),
) {
    datatype.for_each_basic(count, &mut |basic, repeats| {
        if let Form::One(scalar) | Form::Two(scalar) = basic.form() {
            let parts = basic.size() / scalar.size();
            let (category, width) = (basic.category(), basic.external_size() / parts);
            (0..repeats * parts).for_each(|_| visit(category, scalar, width));
        }
    });
}

const _: () = assert!(
    cfg!(target_endian = "little"),
    "numbers are read lowest byte first"
);

/// The x87 format has the exponent of binary128, an explicit leading bit, and 49 fewer bits.
const DROPPED_BITS: u32 = 49;
const LEADING_BIT: u128 = 1 << 63;

fn export(scalar: Scalar, native: &[u8]) -> u128 {
    let mut bytes = [0; 16];
    copy_bytes(&mut bytes[..native.len()], native);
    let bits = u128::from_le_bytes(bytes);
    match scalar {
        Scalar::F80 => bits >> 64 << 112 | (bits % LEADING_BIT) << DROPPED_BITS,
        _ => bits,
    }
}

fn import(category: Category, scalar: Scalar, field: &[u8]) -> u128 {
    // Of the types that are narrower outside, only `long` is signed.
    let negative = scalar == Scalar::I64 && field[0] >= 0x80;
    let mut bytes = [if negative { 0xff } else { 0 }; 16];
    copy_bytes(&mut bytes[16 - field.len()..], field);
    let bits = u128::from_be_bytes(bytes);
    if scalar == Scalar::F80 {
        narrow(bits)
    } else if category == Category::Logical {
        // Outside, all but 0 is true. Compilers count on 1.
        u128::from(bits != 0)
    } else {
        bits
    }
}

/// Rounds binary128 to the nearest x87 number, ties to even.
fn narrow(quad: u128) -> u128 {
    const INFINITY: u128 = 0x7fff << 112;
    let (sign, magnitude) = (quad >> 127, quad & (u128::MAX >> 1));
    let rounded = if magnitude > INFINITY {
        // A NaN must stay one, even if its payload is all in the dropped bits.
        magnitude >> DROPPED_BITS | LEADING_BIT >> 1
    } else {
        let odd = magnitude >> DROPPED_BITS & 1;
        (magnitude + (1 << (DROPPED_BITS - 1)) - 1 + odd) >> DROPPED_BITS
    };
    let exponent = rounded / LEADING_BIT;
    let leading = if exponent == 0 { 0 } else { LEADING_BIT };
    sign << 79 | exponent << 64 | leading | (rounded % LEADING_BIT)
}
