//! The arguments of one call, while they are converted.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;

use crate::conversion::{Kind, MOST, Parameter};
use crate::deferred::Kept;

/// One argument of a C function: an integer or an address.
pub type Word = isize;

/// One argument of a Fortran call. One is made only by a stub, whose caller promises that it is what
/// the standard asks for. That promise is what makes the methods safe, so each conversion reads its
/// argument only as the type that it describes.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Reference(*mut c_void);

impl Reference {
    #[inline(always)]
    pub fn pointer<T>(self) -> *mut T {
        self.0.cast()
    }

    #[inline(always)]
    pub fn word(self) -> Word {
        word(self.0)
    }

    /// The element at `index` of the array that starts here.
    pub fn element<T>(self, index: usize) -> Self {
        Self(self.pointer::<T>().wrapping_add(index).cast())
    }

    #[inline(always)]
    pub fn get<T: Copy>(self) -> T {
        // SAFETY: the promise of the stub's caller.
        unsafe { self.pointer::<T>().read() }
    }

    #[inline(always)]
    pub fn set<T: Copy>(self, value: T) {
        // SAFETY: the promise of the stub's caller.
        unsafe { self.pointer::<T>().write(value) }
    }

    /// An `INTEGER` if `narrow`, or else an address-sized integer.
    #[inline(always)]
    pub fn integer(self, narrow: bool) -> Word {
        if narrow {
            self.get::<i32>() as Word
        } else {
            self.get()
        }
    }
}

/// An address, as an argument.
#[inline(always)]
pub fn word<T>(pointer: *const T) -> Word {
    pointer.expose_provenance() as Word
}

/// The address that an argument holds.
#[inline(always)]
pub fn pointer<T>(word: Word) -> *mut T {
    ptr::with_exposed_provenance_mut(word as usize)
}

pub type Cells = [Cell<[Word; 2]>; MOST];

/// A call that needs more than its words.
pub struct Frame<'a> {
    pub parameters: &'a [Parameter],
    pub given: &'a [Reference],
    /// What C will be given.
    pub words: [Word; MOST],
    /// For each argument, a word that C may be lent, and what that held before the call.
    pub cells: &'a Cells,
    /// The copies of sections that the call's request is to have.
    pub copies: Vec<Kept>,
    sequels: Vec<Box<dyn FnOnce(bool)>>,
}

impl<'a> Frame<'a> {
    pub fn new(
        parameters: &'a [Parameter],
        given: &'a [Reference],
        words: [Word; MOST],
        cells: &'a Cells,
    ) -> Self {
        Self {
            parameters,
            cells,
            given,
            words,
            copies: Vec::new(),
            sequels: Vec::new(),
        }
    }

    /// The first argument, as the length of the call's arrays.
    pub fn count(&self) -> usize {
        self.words[0].try_into().unwrap_or(0)
    }

    /// The first handle of this kind, which must be one that C takes by value.
    pub fn first_of(&self, kind: Kind) -> Option<Word> {
        let index = self.parameters.iter().position(|it| it.kind == kind)?;
        Some(self.words[index])
    }

    /// Runs `sequel` after the call, telling it whether the call succeeded.
    pub fn afterwards(&mut self, sequel: impl FnOnce(bool) + 'static) {
        self.sequels.push(Box::new(sequel));
    }

    /// Lends `values` to C for the length of the call, and gives their address.
    pub fn lend<T: 'static>(&mut self, values: Vec<T>) -> Word {
        self.lend_then(values, |_| ())
    }

    /// The same, with `sequel` to read them if the call succeeds.
    pub fn lend_then<T: 'static>(
        &mut self,
        mut values: Vec<T>,
        sequel: impl FnOnce(&[T]) + 'static,
    ) -> Word {
        let address = word(values.as_mut_ptr());
        self.afterwards(move |succeeded| {
            if succeeded {
                sequel(&values);
            }
        });
        address
    }

    /// Ends the call.
    pub fn finish(self, succeeded: bool) {
        for sequel in self.sequels {
            sequel(succeeded);
        }
    }
}
