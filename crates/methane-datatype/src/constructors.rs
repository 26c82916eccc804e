//! MPI's constructors by name. Each copies its arguments into a [`Recipe`], which also makes the
//! Fortran kinds. All fail on inconsistent arguments, and on sizes or bounds that overflow.

use crate::{Datatype, Distributed, Order, Recipe, Result, Section};

impl Datatype {
    /// A distinct type with the same type map.
    pub fn dup(&self) -> Result<Self> {
        Self::new(Recipe::Dup {
            child: self.clone(),
        })
    }

    /// `count` elements in a row.
    pub fn contiguous(count: usize, child: &Self) -> Result<Self> {
        Self::new(Recipe::Contiguous {
            count,
            child: child.clone(),
        })
    }

    /// `count` blocks of `length` elements, `stride` elements apart.
    pub fn vector(count: usize, length: usize, stride: isize, child: &Self) -> Result<Self> {
        Self::new(Recipe::Vector {
            count,
            length,
            stride,
            child: child.clone(),
        })
    }

    /// `count` blocks of `length` elements, `stride` bytes apart.
    pub fn hvector(count: usize, length: usize, stride: isize, child: &Self) -> Result<Self> {
        Self::new(Recipe::Hvector {
            count,
            length,
            stride,
            child: child.clone(),
        })
    }

    /// Blocks of any lengths, at displacements in elements.
    pub fn indexed(lengths: &[usize], displacements: &[isize], child: &Self) -> Result<Self> {
        Self::new(Recipe::Indexed {
            lengths: lengths.into(),
            displacements: displacements.into(),
            child: child.clone(),
        })
    }

    /// Blocks of any lengths, at displacements in bytes.
    pub fn hindexed(lengths: &[usize], displacements: &[isize], child: &Self) -> Result<Self> {
        Self::new(Recipe::Hindexed {
            lengths: lengths.into(),
            displacements: displacements.into(),
            child: child.clone(),
        })
    }

    /// Blocks of one length, at displacements in elements.
    pub fn indexed_block(length: usize, displacements: &[isize], child: &Self) -> Result<Self> {
        Self::new(Recipe::IndexedBlock {
            length,
            displacements: displacements.into(),
            child: child.clone(),
        })
    }

    /// Blocks of one length, at displacements in bytes.
    pub fn hindexed_block(length: usize, displacements: &[isize], child: &Self) -> Result<Self> {
        Self::new(Recipe::HindexedBlock {
            length,
            displacements: displacements.into(),
            child: child.clone(),
        })
    }

    /// Blocks of any lengths and types, at displacements in bytes.
    pub fn structure(
        lengths: &[usize],
        displacements: &[isize],
        children: &[Self],
    ) -> Result<Self> {
        Self::new(Recipe::Struct {
            lengths: lengths.into(),
            displacements: displacements.into(),
            children: children.into(),
        })
    }

    /// A box within an array. Its extent is the whole array's.
    pub fn subarray(
        sizes: &[usize],
        subsizes: &[usize],
        starts: &[usize],
        order: Order,
        child: &Self,
    ) -> Result<Self> {
        let lens = [sizes.len(), subsizes.len(), starts.len()];
        if lens != [sizes.len(); 3] {
            let message = format!("the sizes, subsizes and starts have unequal lengths {lens:?}");
            return Err(crate::Error::Argument(message));
        }
        let section = |axis: usize| Section {
            size: sizes[axis],
            subsize: subsizes[axis],
            start: starts[axis],
        };
        Self::new(Recipe::Subarray {
            dimensions: (0..sizes.len()).map(section).collect(),
            order,
            child: child.clone(),
        })
    }

    /// The part of an array that falls to process `rank` of `size`. Its extent is the whole array's.
    pub fn darray(
        size: usize,
        rank: usize,
        dimensions: &[Distributed],
        order: Order,
        child: &Self,
    ) -> Result<Self> {
        Self::new(Recipe::Darray {
            size,
            rank,
            dimensions: dimensions.into(),
            order,
            child: child.clone(),
        })
    }

    /// The same data with other bounds.
    pub fn resized(&self, lower_bound: isize, extent: isize) -> Result<Self> {
        Self::new(Recipe::Resized {
            lower_bound,
            extent,
            child: self.clone(),
        })
    }
}
