//! A datatype as bytes, to send to the target of a one-sided operation.
//!
//! The bytes are the recipes, children first and each once, in variable-length integers. The
//! decoder calls the ordinary constructors, so it accepts only what a local caller could make.

use std::collections::HashMap;

use crate::{
    Datatype, Distributed, Distribution, Error, Order, Predefined, Recipe, Result, Section,
};

impl Datatype {
    /// Bytes from which [`decode`](Self::decode) makes an equal type, in any process.
    pub fn encode(&self) -> Vec<u8> {
        let mut writer = Writer::default();
        writer.define(self);
        false.write(&mut writer);
        self.write(&mut writer);
        writer.bytes
    }

    /// Makes a type from its [encoding](Self::encode). Any other bytes are an error.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader {
            bytes,
            defined: Vec::new(),
        };
        while bool::read(&mut reader)? {
            let datatype = Self::new(Recipe::read(&mut reader)?)?;
            reader.defined.push(datatype);
        }
        let datatype = Self::read(&mut reader)?;
        reader
            .bytes
            .is_empty()
            .then_some(datatype)
            .ok_or(Error::Malformed("bytes follow its end"))
    }
}

#[derive(Default)]
pub(crate) struct Writer {
    bytes: Vec<u8>,
    /// The position of each derived type written so far, by identity.
    defined: HashMap<usize, usize>,
}

impl Writer {
    fn define(&mut self, datatype: &Datatype) {
        if let Some(recipe) = datatype.recipe()
            && !self.defined.contains_key(&datatype.identity())
        {
            for child in recipe.children() {
                self.define(child);
            }
            true.write(self);
            recipe.write(self);
            self.defined.insert(datatype.identity(), self.defined.len());
        }
    }
}

pub(crate) struct Reader<'a> {
    bytes: &'a [u8],
    defined: Vec<Datatype>,
}

/// A part of a recipe. Each takes at least one byte.
pub(crate) trait Field: Sized {
    fn write(&self, writer: &mut Writer);
    fn read(reader: &mut Reader<'_>) -> Result<Self>;
}

/// Seven bits a byte, lowest first; the top bit says that more follow.
impl Field for usize {
    fn write(&self, writer: &mut Writer) {
        let mut rest = *self;
        while rest >= 0x80 {
            writer.bytes.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        writer.bytes.push(rest as u8);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        let mut value = 0;
        for shift in (0..Self::BITS).step_by(7) {
            let byte = reader
                .bytes
                .split_off_first()
                .ok_or(Error::Malformed("it is cut short"))?;
            value |= Self::from(byte & 0x7f) << shift;
            if byte & 0x80 == 0 {
                return Ok(value);
            }
        }
        Err(Error::Malformed("a number is too long"))
    }
}

/// The sign goes in the lowest bit, so that small negative numbers are short too.
impl Field for isize {
    fn write(&self, writer: &mut Writer) {
        ((self << 1 ^ self >> (Self::BITS - 1)) as usize).write(writer);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        usize::read(reader).map(|bits| (bits >> 1) as Self ^ -((bits & 1) as Self))
    }
}

impl Field for i32 {
    fn write(&self, writer: &mut Writer) {
        (*self as isize).write(writer);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        isize::read(reader)?
            .try_into()
            .map_err(|_| Error::Malformed("a number is too large"))
    }
}

impl Field for bool {
    fn write(&self, writer: &mut Writer) {
        usize::from(*self).write(writer);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        pick(reader, &[false, true])
    }
}

impl<T: Field> Field for Option<T> {
    fn write(&self, writer: &mut Writer) {
        self.is_some().write(writer);
        self.iter().for_each(|value| value.write(writer));
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        bool::read(reader)?.then(|| T::read(reader)).transpose()
    }
}

impl<T: Field> Field for Vec<T> {
    fn write(&self, writer: &mut Writer) {
        self.len().write(writer);
        self.iter().for_each(|value| value.write(writer));
    }

    /// Grows as items arrive, so that a false length reserves nothing.
    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        (0..usize::read(reader)?).map(|_| T::read(reader)).collect()
    }
}

/// A predefined type's number, or past those, the position of a type defined earlier.
impl Field for Datatype {
    fn write(&self, writer: &mut Writer) {
        let derived = || Predefined::ALL.len() + writer.defined[&self.identity()];
        self.predefined()
            .map_or_else(derived, |named| named as usize)
            .write(writer);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        let number = usize::read(reader)?;
        let datatype = match Predefined::ALL.get(number) {
            Some(&named) => Some(Self::of(named)),
            None => reader.defined.get(number - Predefined::ALL.len()),
        };
        datatype
            .cloned()
            .ok_or(Error::Malformed("it uses a type that it has not defined"))
    }
}

pub(crate) fn pick<T: Copy>(reader: &mut Reader<'_>, choices: &[T]) -> Result<T> {
    choices
        .get(usize::read(reader)?)
        .copied()
        .ok_or(Error::Malformed("a tag is unknown"))
}

/// Encodes an enum without fields, whose variants are listed in order.
macro_rules! choice {
    ($type:ty: $($variant:ident),*) => {
        impl Field for $type {
            fn write(&self, writer: &mut Writer) {
                (*self as usize).write(writer);
            }

            fn read(reader: &mut Reader<'_>) -> Result<Self> {
                crate::encoding::pick(reader, &[$(Self::$variant),*])
            }
        }
    };
}
pub(crate) use choice;

macro_rules! record {
    ($type:ty: $($field:ident),*) => {
        impl Field for $type {
            fn write(&self, writer: &mut Writer) {
                $(self.$field.write(writer);)*
            }

            fn read(reader: &mut Reader<'_>) -> Result<Self> {
                Ok(Self { $($field: Field::read(reader)?),* })
            }
        }
    };
}

choice!(Order: C, Fortran);
choice!(Distribution: Block, Cyclic, None);
record!(Section: size, subsize, start);
record!(Distributed: size, distribution, block, processes);
