//! Folding a segment into all the lengths of a family, with help from any idle thread.
//!
//! A plan starts with its longest segments, while batches are too small to occupy every thread.

use std::ops::Range;

use super::super::Proceed;
use super::folds::{LENGTHS_AT_ONCE, fold};
use crate::compute::simd::{Vector, Words};
use crate::error::Result;

/// Lengths are offered to other threads while they have more elements than this in all: about a
/// millisecond of work.
const SHARED_ELEMENTS: usize = 1 << 19;

pub struct Folding<'a, V: Vector> {
    pub words: &'a [V::Words],
    pub stretches: usize,
    pub proceed: Proceed<'a>,
}

impl<V: Vector> Folding<'_, V> {
    /// Raises `highest[level]` by the folds into each of `lens` elements. `sums` is work space.
    pub fn run(
        &self,
        lens: Range<usize>,
        sums: &mut [V::Words],
        highest: &mut [V::Words],
    ) -> Result<()> {
        if lens.len() * lens.end <= SHARED_ELEMENTS {
            let fold = [fold::<V, 3>, fold::<V, 4>, fold::<V, 5>][self.stretches - 3];
            for len in lens.clone().step_by(LENGTHS_AT_ONCE) {
                fold(self.words, len..lens.end.min(len + LENGTHS_AT_ONCE), sums, highest);
            }
            return Ok(());
        }
        (self.proceed)()?;
        let middle = lens.start + lens.len() / 2;
        let (sums_len, mut other_highest) = (sums.len(), highest.to_vec());
        let (shorter, helped) = rayon::join_context(
            |_| self.run(lens.start..middle, sums, highest),
            |context| {
                context.migrated().then(|| {
                    let mut sums = vec![self.words[0]; sums_len];
                    self.run(middle..lens.end, &mut sums, &mut other_highest)
                })
            },
        );
        shorter?;
        // With no helper, this thread goes on in the work space that it has in cache.
        helped.unwrap_or_else(|| self.run(middle..lens.end, sums, highest))?;
        for (highest, other) in highest.iter_mut().zip(other_highest) {
            *highest = highest.max(other);
        }
        Ok(())
    }
}
