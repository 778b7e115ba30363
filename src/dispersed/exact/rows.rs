//! Powers through time, a row for each sub-band.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::plane::{COUNT, Plane};
use crate::compute::simd::Tier;

/// Bins of up to 2² samples are summed from a plane whenever they are read. Stored as floats, they
/// would take one and a half times the plane's own memory, and all longer bins take half of it.
const MOST_LEVEL_OF_COUNTS: u32 = 2;

/// The excess of each bin over the mean of the noise. Past the ends of a row it is zero.
/// Clones share their cells.
#[derive(Clone, Debug)]
pub struct Rows {
    /// The number of each row's first cell, from the piece's first own bin or sample.
    pub first: i64,
    /// From the highest frequency down.
    pub cells: Cells,
}

#[derive(Clone, Debug)]
pub enum Cells {
    /// A cell is a bin. All rows are equally long.
    Floats(Arc<Vec<Vec<f32>>>),
    /// A cell is a sample, and a bin is 2^`level` of them.
    Counts { plane: Arc<Plane>, level: u32 },
}

impl Default for Rows {
    fn default() -> Self {
        Self::of_floats(0, Vec::new())
    }
}

impl Rows {
    pub fn of_floats(first: i64, rows: Vec<Vec<f32>>) -> Self {
        Self { first, cells: Cells::Floats(Arc::new(rows)) }
    }

    /// A bin for each sample of a plane, whose first `lead` come before the piece's own.
    pub fn of_plane(plane: Arc<Plane>, lead: usize) -> Self {
        Self { first: -(lead as i64), cells: Cells::Counts { plane, level: 0 } }
    }

    /// The memory of rows of floats, to be used again.
    pub fn into_floats(self) -> Vec<Vec<f32>> {
        match self.cells {
            Cells::Floats(rows) => Arc::into_inner(rows).unwrap_or_default(),
            Cells::Counts { .. } => Vec::new(),
        }
    }

    /// The number of rows.
    pub fn count(&self) -> usize {
        match &self.cells {
            Cells::Floats(rows) => rows.len(),
            Cells::Counts { plane, .. } => plane.variances.len(),
        }
    }

    /// Calls `update(bin, excess)` on each of `bins` that a row has a value for, from the bin
    /// `first` on. Gives the places of those bins.
    #[inline(always)]
    fn update(
        &self,
        row: usize,
        first: i64,
        bins: &mut [f32],
        update: impl Fn(&mut f32, f32),
    ) -> Range<usize> {
        match &self.cells {
            Cells::Floats(rows) => {
                in_bins::<_, 1>(&rows[row], first - self.first, bins, |cells| cells[0], update)
            }
            Cells::Counts { plane, level } => {
                let (counts, skipped) = (plane.row(row), (first << level) - self.first);
                match level {
                    0 => in_bins::<_, 1>(counts, skipped, bins, excess_of, update),
                    1 => in_bins::<_, 2>(counts, skipped, bins, excess_of, update),
                    _ => in_bins::<_, 4>(counts, skipped, bins, excess_of, update),
                }
            }
        }
    }

    /// Copies a row's bins from `first` on.
    #[inline(always)]
    pub fn copy(&self, row: usize, first: i64, bins: &mut [f32]) {
        let held = self.update(row, first, bins, |bin, excess| *bin = excess);
        bins[..held.start].fill(0.0);
        bins[held.end..].fill(0.0);
    }

    /// The sums of some rows over `bins`, each row read at its shift. They are added in order.
    #[inline(always)]
    pub fn sum(&self, rows: Range<usize>, shifts: &[i32], bins: &Range<i64>) -> Vec<f32> {
        let mut sums = vec![0.0; (bins.end - bins.start) as usize];
        for row in rows {
            let first = bins.start + i64::from(shifts[row]);
            self.update(row, first, &mut sums, |sum, excess| *sum += excess);
        }
        sums
    }

    /// These rows, downsampled to bins twice as long.
    pub fn in_pairs(&self) -> Self {
        let (level, len) = match &self.cells {
            Cells::Counts { plane, level } if *level < MOST_LEVEL_OF_COUNTS => {
                let cells = Cells::Counts { plane: Arc::clone(plane), level: level + 1 };
                return Self { cells, ..self.clone() };
            }
            Cells::Counts { plane, level } => (level + 1, plane.len()),
            Cells::Floats(rows) => (1, rows[0].len()),
        };
        let first = self.first >> level;
        let count = ((self.first + len as i64 - 1) >> level) + 1 - first;
        let skipped = (first << level) - self.first;
        let halve = |row: usize| {
            let mut bins = vec![0.0; count as usize];
            let set = |bin: &mut f32, excess| *bin = excess;
            Tier::available()[0].vectorise(
                #[inline(always)]
                || match &self.cells {
                    Cells::Floats(rows) => {
                        let sum = |cells: &[f32]| cells.iter().sum();
                        in_bins::<_, 2>(&rows[row], skipped, &mut bins, sum, set)
                    }
                    Cells::Counts { plane, .. } => {
                        const SAMPLES: usize = 2 << MOST_LEVEL_OF_COUNTS;
                        in_bins::<_, SAMPLES>(plane.row(row), skipped, &mut bins, excess_of, set)
                    }
                },
            );
            bins
        };
        Self::of_floats(first, (0..self.count()).into_par_iter().map(halve).collect())
    }
}

#[inline(always)]
fn excess_of(counts: &[i16]) -> f32 {
    counts.iter().map(|&count| i32::from(count)).sum::<i32>() as f32 * COUNT
}

/// Calls `update(bin, excess(its cells))` on each bin that has any cell, and gives the places of
/// those bins. A bin is `N` cells, and the first starts at the cell `skipped`, which may be negative.
#[inline(always)]
fn in_bins<T, const N: usize>(
    cells: &[T],
    skipped: i64,
    bins: &mut [f32],
    excess: impl Fn(&[T]) -> f32,
    update: impl Fn(&mut f32, f32),
) -> Range<usize> {
    let ends = [skipped, skipped + (N * bins.len()) as i64];
    let [start, end] = ends.map(|cell| cell.clamp(0, cells.len() as i64) as usize);
    if start == end {
        return 0..0;
    }
    let lead = (start as i64 - skipped) as usize;
    let places = lead / N..(lead + end - start).div_ceil(N);
    let (head, rest) =
        cells[start..end].split_at((lead.next_multiple_of(N) - lead).min(end - start));
    let (whole, tail) = rest.as_chunks::<N>();
    if !head.is_empty() {
        update(&mut bins[places.start], excess(head));
    }
    for (bin, cells) in bins[lead.div_ceil(N)..].iter_mut().zip(whole) {
        update(bin, excess(cells));
    }
    if !tail.is_empty() {
        update(&mut bins[places.end - 1], excess(tail));
    }
    places
}

#[cfg(test)]
#[test]
fn a_bin_of_any_length_is_the_sum_of_the_samples_that_a_row_has_in_it() {
    let mut plane = Plane::new(1, 77);
    let excesses = Vec::from_iter((0..77).map(|sample| (sample * sample % 31) as f32 * COUNT));
    plane.par_rows_mut().for_each(|mut row| row.store(0, &excesses));
    let mut rows = Rows::of_plane(Arc::new(plane), 13);
    for level in 0..6 {
        let mut bins = [f32::NAN; 100];
        rows.copy(0, -20, &mut bins);
        for (bin, found) in (-20..).zip(bins) {
            let held = (-13..).zip(&excesses).filter(|(sample, _)| sample >> level == bin);
            assert_eq!(found, held.map(|(_, excess)| excess).sum::<f32>(), "{bin} at {level}");
        }
        rows = rows.in_pairs();
    }
}
