//! `MPI_Dims_create`: the most even grid for a number of processes.

use std::cmp::Reverse;

use crate::{Result, ensure};

/// Fills in the zeros of `dims`, in falling order, so that the product of all is `size`. Of all the
/// ways, it takes the one with the least difference between the largest and the smallest.
///
/// ```
/// let mut dims = [0, 3, 0, 0];
/// methane_mpir::topology::balance_dims(48, &mut dims).unwrap();
/// assert_eq!(dims, [4, 3, 2, 2]);
/// ```
pub fn balance_dims(size: usize, dims: &mut [usize]) -> Result<()> {
    ensure!(size > 0, Dims, "a grid needs at least one process");
    let mut rest = size;
    for &given in dims.iter().filter(|&&given| given > 0) {
        ensure!(
            rest.is_multiple_of(given),
            Dims,
            "the dimensions {dims:?} do not divide {size}"
        );
        rest /= given;
    }
    let free = dims.iter().filter(|&&given| given == 0).count();
    ensure!(
        free > 0 || rest == 1,
        Dims,
        "the dimensions {dims:?} do not make {size}"
    );

    let mut search = Search {
        divisors: divisors(rest),
        chosen: Vec::new(),
        best: None,
    };
    search.extend(rest, free);
    let factors = search.best.map(|best| best.rising.0).unwrap_or_default();
    let mut factors = factors.into_iter().rev();
    for slot in dims.iter_mut().filter(|slot| **slot == 0) {
        *slot = factors.next().unwrap_or(1);
    }
    Ok(())
}

/// One way to factor the number. The lesser of two is the more even.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Factors {
    /// The largest less the smallest.
    spread: usize,
    ones: usize,
    /// Those above one. Of equal spreads, that whose small factors are larger wins.
    rising: Reverse<Vec<usize>>,
}

/// Tries the falling sequences of factors, the most even first.
struct Search {
    divisors: Vec<usize>,
    chosen: Vec<usize>,
    best: Option<Factors>,
}

impl Search {
    /// Spreads `rest` over `free` more factors.
    fn extend(&mut self, rest: usize, free: usize) {
        if let Some(&largest) = self.chosen.first() {
            let spread = largest.saturating_sub(self.smallest_at_best(rest, free));
            if self.best.as_ref().is_some_and(|best| spread > best.spread) {
                return;
            }
            if rest == 1 {
                let rising = Reverse(self.chosen.iter().rev().copied().collect());
                let found = Factors {
                    spread,
                    ones: free,
                    rising,
                };
                self.best = self.best.take().into_iter().chain([found]).min();
                return;
            }
        }
        let limit = self.chosen.last().copied().unwrap_or(rest);
        for index in 1..self.divisors.partition_point(|&divisor| divisor <= limit) {
            let factor = self.divisors[index];
            if rest.is_multiple_of(factor) && power(factor, free) >= rest {
                self.chosen.push(factor);
                self.extend(rest / factor, free - 1);
                self.chosen.pop();
            }
        }
    }

    /// A bound on the smallest factor, which is exact once `rest` is one.
    fn smallest_at_best(&self, rest: usize, free: usize) -> usize {
        if free == 0 {
            return self.chosen[self.chosen.len() - 1];
        }
        self.divisors[self
            .divisors
            .partition_point(|&divisor| power(divisor, free) <= rest)
            - 1]
    }
}

fn power(base: usize, exponent: usize) -> usize {
    base.saturating_pow(exponent.min(usize::BITS as usize) as u32)
}

fn divisors(number: usize) -> Vec<usize> {
    let small = (1..=number.isqrt()).filter(|&divisor| number.is_multiple_of(divisor));
    let mut all = Vec::from_iter(small.flat_map(|divisor| [divisor, number / divisor]));
    all.sort_unstable();
    all.dedup();
    all
}
