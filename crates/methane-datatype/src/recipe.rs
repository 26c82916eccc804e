//! A constructor with its arguments: the type map that they make, and the envelope and contents
//! that MPI reports of them.

use crate::array::{darray, subarray};
use crate::encoding::{Field, Reader, Writer};
use crate::fortran::{floating_kind, integer_kind};
use crate::shape::{Shape, scale};
use crate::{Datatype, Distributed, Distribution, Error, Order, Result, Section};

macro_rules! recipes {
    ($($(#[$doc:meta])* $variant:ident { $($field:ident: $type:ty),* })*) => {
        /// How a derived type is made. The fields are the arguments of the call in MPI 5.0, 5.1.
        #[derive(Clone, Debug)]
        #[expect(missing_docs, reason = "the standard defines the arguments")]
        pub enum Recipe {
            $($(#[$doc])* $variant { $($field: $type),* },)*
        }

        /// Which constructor a [`Recipe`] calls.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Combiner {
            $($(#[$doc])* $variant,)*
        }

        impl Recipe {
            /// Which constructor this is.
            pub fn combiner(&self) -> Combiner {
                match self {
                    $(Self::$variant { .. } => Combiner::$variant,)*
                }
            }

            pub(crate) fn write(&self, writer: &mut Writer) {
                self.combiner().write(writer);
                match self {
                    $(Self::$variant { $($field),* } => { $($field.write(writer);)* })*
                }
            }

            pub(crate) fn read(reader: &mut Reader<'_>) -> Result<Self> {
                Ok(match Combiner::read(reader)? {
                    $(Combiner::$variant => Self::$variant { $($field: Field::read(reader)?),* },)*
                })
            }
        }

        crate::encoding::choice!(Combiner: $($variant),*);
    };
}

recipes! {
    /// `MPI_Type_dup`
    Dup { child: Datatype }
    /// `MPI_Type_contiguous`
    Contiguous { count: usize, child: Datatype }
    /// `MPI_Type_vector`: the stride is in extents of the child.
    Vector { count: usize, length: usize, stride: isize, child: Datatype }
    /// `MPI_Type_create_hvector`: the stride is in bytes.
    Hvector { count: usize, length: usize, stride: isize, child: Datatype }
    /// `MPI_Type_indexed`: displacements are in extents of the child.
    Indexed { lengths: Vec<usize>, displacements: Vec<isize>, child: Datatype }
    /// `MPI_Type_create_hindexed`: displacements are in bytes.
    Hindexed { lengths: Vec<usize>, displacements: Vec<isize>, child: Datatype }
    /// `MPI_Type_create_indexed_block`: displacements are in extents of the child.
    IndexedBlock { length: usize, displacements: Vec<isize>, child: Datatype }
    /// `MPI_Type_create_hindexed_block`: displacements are in bytes.
    HindexedBlock { length: usize, displacements: Vec<isize>, child: Datatype }
    /// `MPI_Type_create_struct`
    Struct { lengths: Vec<usize>, displacements: Vec<isize>, children: Vec<Datatype> }
    /// `MPI_Type_create_subarray`
    Subarray { dimensions: Vec<Section>, order: Order, child: Datatype }
    /// `MPI_Type_create_darray`
    Darray { size: usize, rank: usize, dimensions: Vec<Distributed>, order: Order, child: Datatype }
    /// `MPI_Type_create_resized`
    Resized { lower_bound: isize, extent: isize, child: Datatype }
    /// `MPI_Type_create_f90_real`
    F90Real { precision: Option<i32>, range: Option<i32> }
    /// `MPI_Type_create_f90_complex`
    F90Complex { precision: Option<i32>, range: Option<i32> }
    /// `MPI_Type_create_f90_integer`
    F90Integer { range: i32 }
}

/// One argument of a constructor, other than a datatype.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// An `int` in both forms of the call.
    Integer(isize),
    /// An `int`, or an `MPI_Count` in the large-count form.
    Count(isize),
    /// An `MPI_Aint`, or an `MPI_Count` in the large-count form.
    Address(isize),
    /// `MPI_ORDER_*`, an `int`.
    Order(Order),
    /// `MPI_DISTRIBUTE_*`, an `int`.
    Distribution(Distribution),
    /// `MPI_DISTRIBUTE_DFLT_DARG`, an `int`.
    DefaultBlock,
    /// `MPI_UNDEFINED`, an `int`.
    Undefined,
}

impl Recipe {
    /// The datatypes among the arguments.
    pub fn children(&self) -> &[Datatype] {
        match self {
            Self::Struct { children, .. } => children,
            Self::F90Real { .. } | Self::F90Complex { .. } | Self::F90Integer { .. } => &[],
            with_child!(child) => std::slice::from_ref(child),
        }
    }

    pub(crate) fn children_mut(&mut self) -> &mut [Datatype] {
        match self {
            Self::Struct { children, .. } => children,
            Self::F90Real { .. } | Self::F90Complex { .. } | Self::F90Integer { .. } => &mut [],
            with_child!(child) => std::slice::from_mut(child),
        }
    }

    /// The other arguments, in the order of the call, as `MPI_Type_get_contents` returns them.
    pub fn arguments(&self) -> Vec<Argument> {
        use Argument::{Address, Count, Integer};
        let size = |value: usize| Count(value as isize);
        let blocks = |lengths: &[usize], displacements: &[isize], unit: fn(isize) -> Argument| {
            let lengths = lengths.iter().map(|&length| size(length));
            let count = std::iter::once(size(displacements.len()));
            count
                .chain(lengths)
                .chain(displacements.iter().map(|&at| unit(at)))
                .collect()
        };
        match self {
            Self::Dup { .. } => vec![],
            Self::Contiguous { count, .. } => vec![size(*count)],
            Self::Vector {
                count,
                length,
                stride,
                ..
            } => vec![size(*count), size(*length), Count(*stride)],
            Self::Hvector {
                count,
                length,
                stride,
                ..
            } => vec![size(*count), size(*length), Address(*stride)],
            Self::Indexed {
                lengths,
                displacements,
                ..
            } => blocks(lengths, displacements, Count),
            Self::Hindexed {
                lengths,
                displacements,
                ..
            }
            | Self::Struct {
                lengths,
                displacements,
                ..
            } => blocks(lengths, displacements, Address),
            Self::IndexedBlock {
                length,
                displacements,
                ..
            } => blocks(&[*length], displacements, Count),
            Self::HindexedBlock {
                length,
                displacements,
                ..
            } => blocks(&[*length], displacements, Address),
            Self::Subarray {
                dimensions, order, ..
            } => array_arguments(
                dimensions,
                *order,
                &[
                    |section| Count(section.size as isize),
                    |section| Count(section.subsize as isize),
                    |section| Count(section.start as isize),
                ],
            ),
            Self::Darray {
                size,
                rank,
                dimensions,
                order,
                ..
            } => {
                let rest = array_arguments(
                    dimensions,
                    *order,
                    &[
                        |axis| Count(axis.size as isize),
                        |axis| Argument::Distribution(axis.distribution),
                        |axis| axis.block.map_or(Argument::DefaultBlock, Integer),
                        |axis| Integer(axis.processes as isize),
                    ],
                );
                [vec![Integer(*size as isize), Integer(*rank as isize)], rest].concat()
            }
            Self::Resized {
                lower_bound,
                extent,
                ..
            } => vec![Address(*lower_bound), Address(*extent)],
            Self::F90Real { precision, range } | Self::F90Complex { precision, range } => {
                let digits = |value: &Option<i32>| {
                    value.map_or(Argument::Undefined, |value| Integer(value as isize))
                };
                vec![digits(precision), digits(range)]
            }
            Self::F90Integer { range } => vec![Integer(*range as isize)],
        }
    }

    pub(crate) fn shape(&self) -> Result<Shape> {
        match self {
            Self::Dup { child } => Ok(child.shape().clone()),
            Self::Contiguous { count, child } => block(*count, child),
            Self::Vector {
                count,
                length,
                stride,
                child,
            } => block(*length, child)?.repeated(*count, scale(*stride, child.extent())?),
            Self::Hvector {
                count,
                length,
                stride,
                child,
            } => block(*length, child)?.repeated(*count, *stride),
            Self::Indexed {
                lengths,
                displacements,
                child,
            } => indexed(lengths, displacements, child.extent(), child),
            Self::Hindexed {
                lengths,
                displacements,
                child,
            } => indexed(lengths, displacements, 1, child),
            Self::IndexedBlock {
                length,
                displacements,
                child,
            } => child.shape().scattered(
                displacements.iter().map(|&at| (*length, at)),
                child.extent(),
            ),
            Self::HindexedBlock {
                length,
                displacements,
                child,
            } => child
                .shape()
                .scattered(displacements.iter().map(|&at| (*length, at)), 1),
            Self::Struct {
                lengths,
                displacements,
                children,
            } => structure(lengths, displacements, children),
            Self::Subarray {
                dimensions,
                order,
                child,
            } => subarray(dimensions, *order, child),
            Self::Darray {
                size,
                rank,
                dimensions,
                order,
                child,
            } => darray(*size, *rank, dimensions, *order, child),
            Self::Resized {
                lower_bound,
                extent,
                child,
            } => child.shape().clone().resized(*lower_bound, *extent),
            Self::F90Real { precision, range } => {
                floating_kind(*precision, *range).map(|[real, _]| Shape::named(real))
            }
            Self::F90Complex { precision, range } => {
                floating_kind(*precision, *range).map(|[_, complex]| Shape::named(complex))
            }
            Self::F90Integer { range } => integer_kind(*range).map(Shape::named),
        }
    }
}

/// The pattern of every recipe that has one child.
macro_rules! with_child {
    ($child:ident) => {
        Self::Dup { $child }
            | Self::Contiguous { $child, .. }
            | Self::Vector { $child, .. }
            | Self::Hvector { $child, .. }
            | Self::Indexed { $child, .. }
            | Self::Hindexed { $child, .. }
            | Self::IndexedBlock { $child, .. }
            | Self::HindexedBlock { $child, .. }
            | Self::Subarray { $child, .. }
            | Self::Darray { $child, .. }
            | Self::Resized { $child, .. }
    };
}
use with_child;

/// The number of dimensions, each column for all of them, and the order.
fn array_arguments<T>(
    dimensions: &[T],
    order: Order,
    columns: &[fn(&T) -> Argument],
) -> Vec<Argument> {
    let mut arguments = vec![Argument::Integer(dimensions.len() as isize)];
    arguments.extend(
        columns
            .iter()
            .flat_map(|column| dimensions.iter().map(column)),
    );
    arguments.push(Argument::Order(order));
    arguments
}

fn block(length: usize, child: &Datatype) -> Result<Shape> {
    child.shape().repeated(length, child.extent())
}

fn indexed(
    lengths: &[usize],
    displacements: &[isize],
    unit: isize,
    child: &Datatype,
) -> Result<Shape> {
    same_length(lengths.len(), "block lengths", displacements)?;
    child.shape().scattered(
        lengths.iter().copied().zip(displacements.iter().copied()),
        unit,
    )
}

fn structure(lengths: &[usize], displacements: &[isize], children: &[Datatype]) -> Result<Shape> {
    same_length(lengths.len(), "block lengths", displacements)?;
    same_length(children.len(), "datatypes", displacements)?;
    let field =
        |index: usize| block(lengths[index], &children[index])?.shifted(displacements[index]);
    Shape::joined(&mut (0..children.len()).map(field))
}

fn same_length(len: usize, what: &str, displacements: &[isize]) -> Result<()> {
    match displacements.len() {
        blocks if blocks == len => Ok(()),
        blocks => Err(Error::Argument(format!(
            "there are {len} {what} for {blocks} displacements"
        ))),
    }
}
