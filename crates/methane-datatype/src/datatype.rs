//! A datatype and its measures.

use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use crate::plan::{Runs, Tiling};
use crate::shape::Shape;
use crate::{Error, Predefined, Recipe, Result};

/// How deep constructors may nest. Walking and dropping a type recurse, so this bounds the stack.
const MAX_DEPTH: usize = 2000;

/// Where the data of an element lies in memory, and what it is made of. It is ready for use once
/// made, and never changes. Clones share their description.
#[derive(Clone)]
pub struct Datatype {
    // What a message needs is here, so that the contiguous case follows no pointer.
    size: usize,
    extent: isize,
    true_lower_bound: isize,
    true_extent: isize,
    /// The largest count whose packed form is the memory itself.
    dense_count: usize,
    basic: Option<Predefined>,
    derived: Option<Arc<Derived>>,
}

struct Derived {
    layout: Layout,
    recipe: Recipe,
    depth: usize,
    label: AtomicUsize,
}

struct Layout {
    shape: Shape,
    /// The elements of a buffer, one extent apart.
    elements: Tiling,
}

impl Layout {
    #[inline(always)]
    fn new(mut shape: Shape) -> Self {
        let elements = Tiling::new(shape.plan.clone(), shape.extent());
        shape.pad();
        Self { shape, elements }
    }
}

static PREDEFINED: [Datatype; Predefined::ALL.len()] = {
    let mut table = [const { Datatype::named(Predefined::Byte) }; Predefined::ALL.len()];
    let mut index = 0;
    while index < table.len() {
        let named = Datatype::named(Predefined::ALL[index]);
        std::mem::forget(std::mem::replace(&mut table[index], named));
        index += 1;
    }
    table
};

/// Constants that need the heap, and so are worked out on first use.
static PREDEFINED_LAYOUTS: [OnceLock<Box<Layout>>; Predefined::ALL.len()] =
    [const { OnceLock::new() }; Predefined::ALL.len()];

const fn dense_count(one_run: bool, size: usize, extent: isize) -> usize {
    if one_run && (size == 0 || size as isize == extent) {
        usize::MAX
    } else {
        one_run as usize
    }
}

impl Datatype {
    const fn named(predefined: Predefined) -> Self {
        let (size, true_extent) = (predefined.size(), predefined.true_extent());
        let extent = true_extent.next_multiple_of(predefined.alignment()) as isize;
        Self {
            size,
            extent,
            true_lower_bound: 0,
            true_extent: true_extent as isize,
            dense_count: dense_count(size == true_extent, size, extent),
            basic: Some(predefined),
            derived: None,
        }
    }

    /// The datatype of a predefined type.
    #[inline]
    pub const fn of(predefined: Predefined) -> &'static Self {
        &PREDEFINED[predefined as usize]
    }

    /// Makes the type that a recipe describes. The named constructors all end here.
    pub fn new(recipe: Recipe) -> Result<Self> {
        let children = recipe
            .children()
            .iter()
            .filter_map(|child| child.derived.as_ref());
        let depth = 1 + children.map(|child| child.depth).max().unwrap_or(0);
        if depth > MAX_DEPTH {
            return Err(Error::Argument(format!(
                "datatypes nest at most {MAX_DEPTH} deep"
            )));
        }
        let shape = recipe.shape()?;
        let (size, extent, data) = (shape.size(), shape.extent(), shape.data());
        Ok(Self {
            size,
            extent,
            true_lower_bound: data.start,
            true_extent: data.end - data.start,
            dense_count: dense_count(shape.plan.run_count() <= 1, size, extent),
            basic: shape.basic,
            derived: Some(Arc::new(Derived {
                layout: Layout::new(shape),
                recipe,
                depth,
                label: AtomicUsize::new(0),
            })),
        })
    }

    /// Which predefined type this is, if it is one.
    #[inline]
    pub fn predefined(&self) -> Option<Predefined> {
        self.basic.filter(|_| self.derived.is_none())
    }

    /// How a derived type was made.
    pub fn recipe(&self) -> Option<&Recipe> {
        self.derived.as_ref().map(|derived| &derived.recipe)
    }

    /// The one predefined type that all the data has, if there is one.
    #[inline]
    pub fn basic(&self) -> Option<Predefined> {
        self.basic
    }

    /// The bytes of data in one element.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// The distance from one element to the next.
    #[inline]
    pub fn extent(&self) -> isize {
        self.extent
    }

    /// Where an element begins, relative to its address.
    #[inline]
    pub fn lower_bound(&self) -> isize {
        self.derived
            .as_ref()
            .map_or(0, |derived| derived.layout.shape.lower_bound())
    }

    /// The displacement of the lowest byte of data.
    #[inline]
    pub fn true_lower_bound(&self) -> isize {
        self.true_lower_bound
    }

    /// The bytes from the lowest byte of data to the highest.
    #[inline]
    pub fn true_extent(&self) -> isize {
        self.true_extent
    }

    /// Whether the packed form of `count` elements is their memory, from the true lower bound.
    #[inline]
    pub fn is_contiguous(&self, count: usize) -> bool {
        count <= self.dense_count
    }

    /// The bytes of data in `count` elements.
    #[inline]
    pub fn packed_size(&self, count: usize) -> Result<usize> {
        match count.checked_mul(self.size) {
            Some(bytes) if isize::try_from(bytes).is_ok() => Ok(bytes),
            _ => Err(Error::Overflow),
        }
    }

    /// The displacements between which the data of `count` elements lies.
    #[inline]
    pub fn span(&self, count: usize) -> Result<Range<isize>> {
        if self.packed_size(count)? == 0 {
            return Ok(0..0);
        }
        let span = || {
            let last = (count as isize - 1).checked_mul(self.extent)?;
            let start = self.true_lower_bound.checked_add(last.min(0))?;
            Some(start..start.checked_add(self.true_extent.checked_add(last.checked_abs()?)?)?)
        };
        span().ok_or(Error::Overflow)
    }

    /// The displacement and length of each stretch of memory in `count` elements, in packed order
    /// from byte `offset`. Stretches that touch are joined. Any `count` is allowed, so
    /// `usize::MAX` tiles the type without end, as a file view does.
    pub fn runs(&self, count: usize, offset: usize) -> Runs<'_> {
        Runs::new(self.tiling(), offset..count.saturating_mul(self.size))
    }

    /// An upper bound on the number of [`runs`](Self::runs) in one element.
    pub fn run_count(&self) -> usize {
        self.shape().plan.run_count()
    }

    /// What the layer above last noted on this derived type or a clone of it, or zero. Unlike
    /// anything kept with a handle, it is still there when a recipe gives the type back.
    pub fn label(&self) -> usize {
        self.derived
            .as_ref()
            .map_or(0, |derived| derived.label.load(Ordering::Acquire))
    }

    /// Sets the [`label`](Self::label) of a derived type.
    pub fn set_label(&self, label: usize) {
        if let Some(derived) = &self.derived {
            derived.label.store(label, Ordering::Release);
        }
    }

    /// A number that clones share, and that no other live type has.
    pub fn identity(&self) -> usize {
        std::ptr::from_ref(self.layout()).addr()
    }

    pub(crate) fn shape(&self) -> &Shape {
        &self.layout().shape
    }

    #[inline]
    pub(crate) fn tiling(&self) -> &Tiling {
        &self.layout().elements
    }

    fn layout(&self) -> &Layout {
        match (&self.derived, self.basic) {
            (Some(derived), _) => &derived.layout,
            (None, Some(named)) => PREDEFINED_LAYOUTS[named as usize]
                .get_or_init(|| Box::new(Layout::new(Shape::named(named)))),
            (None, None) => unreachable!("a type is predefined or derived"),
        }
    }
}

impl fmt::Debug for Datatype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.recipe() {
            Some(recipe) => recipe.fmt(f),
            None => f.write_str(self.basic.map_or("", Predefined::name)),
        }
    }
}
