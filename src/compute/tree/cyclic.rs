//! The tree over evenly spaced rows that wrap around: the fast folding algorithm.
//!
//! The number of rows changes with every period, so no [`Tree`](super::Tree) is planned. A stretch of
//! n rows has the totals 0 to n − 1, and all stretches of one size share a table of their parts.

use std::collections::BTreeMap;

use super::lines::PARTS;
use super::sums::Summand;
use crate::compute::simd::Tier;

/// The cells that are added at once. A row repeats this many of its first cells after its last.
const ALIGNMENT: usize = 32;
/// The whole sums that are made before any is read, since reading across fresh stores is slow.
const AT_ONCE: usize = 8;

/// The row of a stretch that holds a part, and the cell of it that goes into cell 0.
type Parts = [(u32, u32); PARTS];

/// One thread's memory for folds.
pub struct Cyclic<T> {
    tier: Tier,
    /// A stack: the sums of the quarters of a stretch, then those of the quarters of the quarter in hand, and so
    /// on. The short stretches thus all use the same few rows, which stay in the cache. A row of zeros comes last.
    memory: Vec<T>,
}

/// The shape of one fold.
struct Shape {
    tier: Tier,
    period: usize,
    /// The row of zeros, which stands in for a missing part.
    zeros: usize,
    /// The cells from one row to the next in memory.
    stride: usize,
    /// How far a vector goes around a row.
    step: usize,
    /// For each size of stretch, the parts of each total.
    tables: BTreeMap<usize, Vec<Parts>>,
}

/// The sizes of the quarters of a stretch. Some are 0 if it has fewer than four rows.
fn quarters(rows: usize) -> [usize; PARTS] {
    let [upper, lower] = [rows / 2, rows - rows / 2];
    [upper / 2, upper - upper / 2, lower / 2, lower - lower / 2]
}

/// Division by one number, as a multiplication. It is exact under 2⁴⁸.
fn divider(divisor: usize) -> impl Fn(usize) -> usize {
    let reciprocal = 1.0 / divisor as f64;
    move |value| ((value as i64 as f64 + 0.5) * reciprocal) as i32 as usize
}

/// For each total of a stretch, the total of its upper half and the shift of its lower half.
fn halves(rows: usize) -> Vec<[usize; 2]> {
    if rows < 2 {
        return vec![[0, 0]];
    }
    let divide = divider(2 * (rows - 1));
    let rounded = |total: usize, row: usize| divide(2 * total * row + rows - 1);
    (0..rows).map(|total| [rounded(total, rows / 2 - 1), rounded(total, rows / 2)]).collect()
}

impl Shape {
    fn plan(&mut self, rows: usize) {
        if rows < 2 || self.tables.contains_key(&rows) {
            return;
        }
        let sizes = quarters(rows);
        let [whole, upper_half, lower_half] = [rows, rows / 2, rows - rows / 2].map(halves);
        let turns = divider(self.period);
        let parts = |total: usize| {
            let [upper, jump] = whole[total];
            let [first, upper_jump] = upper_half[upper];
            let [third, lower_jump] = lower_half[total - jump];
            let totals = [first, upper - upper_jump, third, total - jump - lower_jump];
            let wrapped = |shift: usize| shift - turns(shift) * self.period;
            let shifts = [0, wrapped(upper_jump), wrapped(jump), wrapped(jump + lower_jump)];
            let starts = [0, sizes[0], rows / 2, rows / 2 + sizes[2]];
            std::array::from_fn(|part| match sizes[part] {
                0 => (u32::MAX, 0),
                _ => ((starts[part] + totals[part]) as u32, shifts[part] as u32),
            })
        };
        let table = (0..rows).map(parts).collect();
        self.tables.insert(rows, table);
        sizes.into_iter().for_each(|size| self.plan(size));
    }

    /// Leaves the sums of the quarters of a stretch in the memory, from its row `top` on. Later rows are overwritten.
    fn make_quarters<T: Summand>(
        &self,
        series: &[T],
        memory: &mut [T],
        first: usize,
        rows: usize,
        top: usize,
    ) {
        let (start, from) = (first, top + rows);
        let mut first = first;
        for rows in quarters(rows) {
            let to = (top + first - start) * self.stride;
            if rows == 1 {
                let row = &series[first * self.period..][..self.period];
                memory[to..][..self.period].copy_from_slice(row);
                for again in memory[to + self.period..][..ALIGNMENT].chunks_mut(self.period) {
                    again.copy_from_slice(&row[..again.len()]);
                }
            } else if rows > 1 {
                self.make_quarters(series, memory, first, rows, from);
                let table = &self.tables[&rows];
                self.tier.vectorise(
                    #[inline(always)]
                    || {
                        for (total, parts) in table.iter().enumerate() {
                            self.add(memory, parts, from, to + total * self.stride, self.stride);
                        }
                    },
                );
            }
            first += rows;
        }
    }

    /// Puts `len` cells of a sum at `to`. The rows of its parts are counted from `first_row`.
    #[inline(always)]
    fn add<T: Summand>(
        &self,
        memory: &mut [T],
        parts: &Parts,
        first_row: usize,
        to: usize,
        len: usize,
    ) {
        let Self { period, step, zeros, .. } = *self;
        assert!(to + len <= memory.len() && (zeros + 1) * self.stride <= memory.len());
        let rows =
            parts.map(|(row, _)| first_row.saturating_add(row as usize).min(zeros) * self.stride);
        let mut cells = parts.map(|(_, shift)| shift as usize);
        let memory = memory.as_mut_ptr();
        for vector in 0..len / ALIGNMENT {
            // SAFETY: a cell is under the period, and a row has `ALIGNMENT` more than that.
            let read = |part: usize| unsafe {
                *memory.add(rows[part]).add(cells[part]).cast::<[T; ALIGNMENT]>()
            };
            let (mut a, b, c, d) = (read(0), read(1), read(2), read(3));
            for i in 0..ALIGNMENT {
                a[i] = a[i].plus(b[i]).plus(c[i].plus(d[i]));
            }
            // SAFETY: the sum lies within the memory, and an array is aligned as its cells.
            unsafe { *memory.add(to).add(vector.wrapping_mul(ALIGNMENT)).cast() = a };
            for cell in &mut cells {
                // Short of the row's end, the second of these wraps around and is the larger.
                let next = cell.wrapping_add(step);
                *cell = next.min(next.wrapping_sub(period));
            }
        }
    }
}

impl<T: Summand> Cyclic<T> {
    pub fn new(tier: Tier) -> Self {
        Self { tier, memory: Vec::new() }
    }

    /// Cuts a series into two or more rows of `period` cells, and sums them for
    /// each total from 0 up. Every tier gives the same bits.
    ///
    /// `take(first_total, sums, len)` gets a few totals at a time, in runs of `len` cells that go on
    /// around for `overhang` cells or more. It should be `#[inline(always)]`.
    pub fn fold(
        &mut self,
        series: &[T],
        period: usize,
        overhang: usize,
        mut take: impl FnMut(usize, &[T], usize),
    ) {
        let rows = series.len() / period;
        assert!(rows >= 2);
        let stride = (period + ALIGNMENT).next_multiple_of(ALIGNMENT);
        let (tier, step) = (self.tier, ALIGNMENT % period);
        let largest_quarter = |&rows: &usize| (rows > 1).then(|| rows.div_ceil(PARTS));
        let zeros = std::iter::successors(Some(rows), largest_quarter).sum();
        let mut shape = Shape { tier, period, zeros, stride, step, tables: BTreeMap::new() };
        shape.plan(rows);

        let len = (period + overhang).next_multiple_of(ALIGNMENT);
        let sums = (zeros + 1) * stride;
        self.memory.resize(self.memory.len().max(sums + AT_ONCE * len + 64), T::default());
        let unaligned = self.memory.as_ptr().align_offset(64).min(64);
        let memory = &mut self.memory[unaligned..];
        memory[sums - stride..sums].fill(T::default());
        shape.make_quarters(series, memory, 0, rows, 0);
        self.tier.vectorise(
            #[inline(always)]
            || {
                for (chunk, table) in shape.tables[&rows].chunks(AT_ONCE).enumerate() {
                    for (i, parts) in table.iter().enumerate() {
                        shape.add(memory, parts, 0, sums + i * len, len);
                    }
                    take(chunk * AT_ONCE, &memory[sums..][..table.len() * len], len);
                }
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::tree::{Anchor, shifts};
    use crate::math::random::Random;

    #[test]
    fn a_fold_sums_along_the_shifts_of_the_tree() {
        let mut random = Random::new(1);
        for tier in Tier::available() {
            let mut cyclic = Cyclic::new(tier);
            for (rows, period) in [(83, 17), (2, 16), (3, 128), (9, 255), (64, 33), (21, 131)] {
                let series =
                    Vec::from_iter((0..rows * period + 5).map(|_| random.bits() as i16 % 300));
                let times = Vec::from_iter((0..rows).map(|row| row as f64));
                let mut folds = 0;
                let mut check = |total: usize, sums: &[i16]| {
                    let shifts = shifts(&times, total as i32, Anchor::First);
                    let at = |row: usize, cell| {
                        series[row * period + (cell + shifts[row] as usize) % period]
                    };
                    let plain = (0..period + 40)
                        .map(|cell| (0..rows).map(|row| at(row, cell)).sum::<i16>());
                    assert_eq!(sums[..period + 40], Vec::from_iter(plain), "{rows} rows on {tier}");
                    folds += 1;
                };
                cyclic.fold(&series, period, 40, |first, sums, len| {
                    (first..).zip(sums.chunks(len)).for_each(|(total, sums)| check(total, sums))
                });
                assert_eq!(folds, rows);
            }
        }
    }
}
