//! The sequence of basic types in a datatype, displacements aside.

use crate::predefined::Form;
use crate::{Category, Datatype, Predefined, Recipe};

impl Datatype {
    /// The basic elements in the first `bytes` of a packed message, or `None` if they end inside
    /// one. This is `MPI_Get_elements`, for which a pair such as `MPI_2INT` is two.
    pub fn elements(&self, bytes: usize) -> Option<usize> {
        self.convert(bytes, Self::size, Self::element_count)
    }

    /// The packed bytes of the first `elements` basic elements, as `MPI_Status_set_elements`
    /// needs; `None` if the type has no data or they overflow.
    pub fn bytes_of_elements(&self, elements: usize) -> Option<usize> {
        self.convert(elements, Self::element_count, Self::size)
    }

    /// The basic elements in one element of this type.
    pub fn element_count(&self) -> usize {
        self.shape().elements
    }

    /// Measures by `to` the start of a message whose measure by `from` is `amount`.
    fn convert(
        &self,
        amount: usize,
        from: fn(&Self) -> usize,
        to: fn(&Self) -> usize,
    ) -> Option<usize> {
        let (mut rest, mut total) = (amount, 0_usize);
        let mut members;
        let mut blocks = &[(usize::MAX, self)][..];
        loop {
            let mut partial = None;
            for &(count, member) in blocks {
                let whole = rest
                    .checked_div(from(member))
                    .map_or(count, |fit| fit.min(count));
                total = total.checked_add(whole.checked_mul(to(member))?)?;
                rest -= whole * from(member);
                if whole < count {
                    partial = Some(member);
                    break;
                }
            }
            if rest == 0 {
                return Some(total);
            }
            members = partial?.members();
            blocks = &members;
        }
    }

    /// Calls `visit` with each basic type in `count` elements and how often it repeats, in packed
    /// order. Pairs are taken apart.
    pub fn for_each_basic(&self, count: usize, visit: &mut dyn FnMut(Predefined, usize)) {
        if self.size() == 0 || count == 0 {
            return;
        }
        if let Some(basic) = self
            .basic()
            .filter(|basic| basic.category() != Category::Pair)
        {
            return visit(basic, count * self.element_count());
        }
        let members = self.members();
        for _ in 0..count {
            members
                .iter()
                .for_each(|(count, member)| member.for_each_basic(*count, visit));
        }
    }

    /// The blocks that make up a type with data, one level down. A basic element has none.
    fn members(&self) -> Vec<(usize, &Self)> {
        let repeats = |member: &Self| self.size() / member.size();
        match (self.basic(), self.recipe()) {
            (Some(basic), Some(_)) => vec![(repeats(Self::of(basic)), Self::of(basic))],
            (
                None,
                Some(Recipe::Struct {
                    lengths, children, ..
                }),
            ) => lengths.iter().copied().zip(children).collect(),
            (None, Some(recipe)) => recipe
                .children()
                .iter()
                .map(|child| (repeats(child), child))
                .collect(),
            (named, None) => match named.map(Predefined::form) {
                Some(Form::Both(value, index)) => vec![(1, Self::of(value)), (1, Self::of(index))],
                _ => Vec::new(),
            },
        }
    }
}
