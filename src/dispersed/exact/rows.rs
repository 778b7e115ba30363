//! Powers through time, a row for each sub-band.

use std::ops::Range;

use rayon::prelude::*;

/// The excess of each bin over the mean of the noise. Past the ends of a row it is zero.
#[derive(Clone, Debug, Default)]
pub struct Rows {
    /// The number of each row's first bin, from the piece's first own bin.
    pub first: i64,
    /// From the highest frequency down. All are equally long.
    pub rows: Vec<Vec<f32>>,
}

impl Rows {
    /// The places in `bins` that a row has values for, and those values.
    #[inline(always)]
    fn held(&self, row: usize, first: i64, len: usize) -> (Range<usize>, &[f32]) {
        let values = &self.rows[row];
        let skipped = first - self.first;
        let [start, end] =
            [0, values.len() as i64].map(|at| (at - skipped).clamp(0, len as i64) as usize);
        (start..end, &values[skipped.clamp(0, values.len() as i64) as usize..][..end - start])
    }

    /// Copies a row's bins from `first` on.
    #[inline(always)]
    pub fn copy(&self, row: usize, first: i64, bins: &mut [f32]) {
        let (places, values) = self.held(row, first, bins.len());
        bins[..places.start].fill(0.0);
        bins[places.end..].fill(0.0);
        bins[places].copy_from_slice(values);
    }

    /// The sums of some rows over `bins`, each row read at its shift. They are added in order.
    pub fn sum(&self, rows: Range<usize>, shifts: &[i32], bins: &Range<i64>) -> Vec<f32> {
        let mut sums = vec![0.0; (bins.end - bins.start) as usize];
        for row in rows {
            let (places, values) = self.held(row, bins.start + i64::from(shifts[row]), sums.len());
            sums[places].iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
        }
        sums
    }

    /// The same powers in bins twice as long.
    pub fn in_pairs(&self) -> Self {
        let lone = self.first.rem_euclid(2) as usize;
        let halve = |row: &Vec<f32>| {
            let (head, tail) = row.split_at(lone.min(row.len()));
            let (pairs, rest) = tail.as_chunks();
            let mut bins = Vec::with_capacity(pairs.len() + 2);
            bins.extend(head);
            bins.extend(pairs.iter().map(|[a, b]| a + b));
            bins.extend(rest);
            bins
        };
        Self { first: self.first.div_euclid(2), rows: self.rows.par_iter().map(halve).collect() }
    }
}
