//! The portable representation external32 (MPI 5.0, 15.5.2): big-endian, unpadded, with fixed sizes.

use std::borrow::Cow;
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
        // These bytes are a range of the packed form, of which the start has been converted.
        let mut batch = Cow::Borrowed(self.as_bytes().unwrap_or_default());
        let (mut held, mut next) = (0..batch.len(), 0);
        for_each_row(self.datatype(), self.count(), |row| {
            if next + row.native_len() > held.end {
                held = next..self.len().min(next + BATCH);
                batch.to_mut().resize(held.len(), 0);
                self.pack(next, batch.to_mut());
            }
            let fields = external.split_off_mut(..row.external_len());
            let native = &batch[next - held.start..][..row.native_len()];
            row.export(native, fields.expect("room for the external form"));
            next += native.len();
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
        let (mut batch, mut held, mut done) = (vec![0; BATCH.min(self.len())], 0, 0);
        let mut store = |batch: &[u8]| {
            // SAFETY: the caller's promise.
            unsafe { self.unpack(done, batch) };
            done += batch.len();
        };
        for_each_row(self.datatype(), self.count(), |row| {
            if held + row.native_len() > BATCH {
                store(&batch[..std::mem::take(&mut held)]);
            }
            let fields = external.split_off(..row.external_len());
            let native = &mut batch[held..][..row.native_len()];
            row.import(fields.expect("the whole external form"), native);
            held += native.len();
        });
        store(&batch[..held]);
    }
}

/// Real numbers or integers of one type, that follow each other in the packed form.
#[derive(Clone, Copy)]
struct Row {
    category: Category,
    scalar: Scalar,
    /// The external bytes of each.
    width: usize,
    count: usize,
}

/// Visits all the numbers, in rows that each fit a batch.
fn for_each_row(datatype: &Datatype, count: usize, mut visit: impl FnMut(Row)) {
    datatype.for_each_basic(count, &mut |basic, repeats| {
        let (scalar, parts) = match basic.form() {
            Form::One(scalar) => (scalar, 1),
            Form::Two(scalar) => (scalar, 2),
            Form::Both(..) | Form::Marker => return,
        };
        let (category, width) = (basic.category(), basic.external_size() / parts);
        let mut left = repeats * parts;
        while left > 0 {
            let count = left.min(BATCH >> scalar.size().ilog2());
            visit(Row {
                category,
                scalar,
                width,
                count,
            });
            left -= count;
        }
    });
}

impl Row {
    fn native_len(self) -> usize {
        self.count * self.scalar.size()
    }

    fn external_len(self) -> usize {
        self.count * self.width
    }

    fn export(self, native: &[u8], fields: &mut [u8]) {
        if !self.reverse(native, fields) {
            let numbers = native.chunks(self.scalar.size());
            for (number, field) in numbers.zip(fields.chunks_mut(self.width)) {
                copy_bytes(
                    field,
                    &export(self.scalar, number).to_be_bytes()[16 - self.width..],
                );
            }
        }
    }

    fn import(self, fields: &[u8], native: &mut [u8]) {
        if !self.reverse(fields, native) {
            let numbers = native.chunks_mut(self.scalar.size());
            for (number, field) in numbers.zip(fields.chunks(self.width)) {
                let bits = import(self.category, self.scalar, field);
                copy_bytes(number, &bits.to_le_bytes()[..number.len()]);
            }
        }
    }

    /// Converts either way, if the two forms differ only in the order of their bytes.
    fn reverse(self, from: &[u8], to: &mut [u8]) -> bool {
        self.width == self.scalar.size()
            && self.category != Category::Logical
            && reverse_each(self.width, from, to)
    }
}

/// Copies numbers with their bytes reversed, if they have the width of a machine word or less.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn reverse_each(width: usize, from: &[u8], to: &mut [u8]) -> bool {
    macro_rules! each {
        ($word:ty) => {
            for (from, to) in from.as_chunks().0.iter().zip(to.as_chunks_mut().0) {
                *to = <$word>::from_le_bytes(*from).to_be_bytes();
            }
        };
    }
    match width {
        1 => each!(u8),
        2 => each!(u16),
        4 => each!(u32),
        8 => each!(u64),
        _ => return false,
    }
    true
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
