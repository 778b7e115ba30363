//! The distribution of one cell of noise, and the value that marks a masked cell.

use crate::rfi::baseline::trimmed_deviation;

/// A masked cell holds exactly the mean of the noise, so it moves no sum, and the mask
/// needs no memory. A live cell has this very value about once in a million.
pub const MASKED: f32 = 1.0;

/// The fewest channels in a tile, which share one measurement of a row's gain. The measurement's
/// error then adds at most 0.4% to a cell's variance.
pub const TILE: usize = 256;

/// A flattened cell's weight: 0 if it is masked, and otherwise 1.
#[inline(always)]
pub fn weight(cell: f32) -> f32 {
    if cell == MASKED { 0.0 } else { 1.0 }
}

/// Whether a raw power was recorded. Readers put zero for one that was not.
#[inline(always)]
pub fn is_recorded(power: f32) -> bool {
    // Positive floats are ordered as their bits are, so one comparison tests both ends.
    const LEAST: u32 = f32::MIN_POSITIVE.to_bits();
    power.to_bits().wrapping_sub(LEAST) < f32::INFINITY.to_bits() - LEAST
}

/// The mean of n powers of Gaussian noise follows Gamma(n)/n, whose mean is 1 and variance 1/n.
#[derive(Clone, Copy)]
pub struct Gamma {
    pub variance: f32,
}

impl Gamma {
    /// A first estimate, good to some 10%, from the ratios of cells two bins apart. Such a ratio does
    /// not depend on the level. For cells a and b, (a − b)/(a + b) has a variance of 1/(2n + 1).
    pub fn roughly(powers: &[f32]) -> Self {
        const PAIRS: usize = 1 << 13;
        let pairs = powers.iter().zip(powers.iter().skip(2)).step_by((powers.len() / PAIRS) | 1);
        let live = pairs.filter(|&(&a, &b)| is_recorded(a) && is_recorded(b));
        let deviation = trimmed_deviation(live.map(|(a, b)| (a - b) / (a + b)).collect());
        let terms = 0.5 * ((deviation * deviation).recip() - 1.0);
        Self { variance: terms.recip().clamp(1e-12, 1.0) }
    }

    /// The power that lies `z` Gaussian standard deviations up the distribution, by Wilson and
    /// Hilferty's rule that the cube root of a gamma variable is nearly Gaussian.
    pub fn quantile(self, z: f32) -> f32 {
        let root = 1.0 - self.variance / 9.0 + z * self.variance.sqrt() / 3.0;
        root * root * root
    }

    /// The power that one cell of noise in 100,000 passes. Higher ones take no part in any estimate.
    pub fn clip(self) -> f32 {
        self.quantile(4.3)
    }

    /// A cell that is so far above its local level holds a bright signal, however wrong that level is.
    pub fn bright(self) -> f32 {
        3.0 * self.clip()
    }

    /// The mean and the standard deviation of a cell's logarithm: the first terms of ψ(n) − ln n and
    /// of √ψ′(n).
    pub fn of_logarithm(self) -> (f32, f32) {
        let v = self.variance;
        (-v / 2.0 - v * v / 12.0, (v + v * v / 2.0 + v * v * v / 6.0).sqrt())
    }
}

/// Sums N terms of each pair of values, in an order that suits vectors of any width.
#[inline(always)]
pub fn sums<const N: usize>(
    a: &[f32],
    b: &[f32],
    terms: impl Fn(f32, f32) -> [f32; N],
) -> [f32; N] {
    const LANES: usize = 16;
    const BLOCK: usize = TILE / LANES;
    let mut lanes = [[0.0; LANES]; N];
    let (a_rows, a_rest) = a.as_chunks::<LANES>();
    let (b_rows, b_rest) = b[..a.len()].as_chunks::<LANES>();
    // The terms are stored and then added, since the compiler vectorises each loop but not both in one.
    let mut stored = [[[0.0; LANES]; BLOCK]; N];
    for (a, b) in a_rows.chunks(BLOCK).zip(b_rows.chunks(BLOCK)) {
        for (place, (&a, &b)) in
            (0..BLOCK * LANES).zip(a.as_flattened().iter().zip(b.as_flattened()))
        {
            let terms = terms(a, b);
            for index in 0..N {
                stored[index].as_flattened_mut()[place] = terms[index];
            }
        }
        for (sums, stored) in lanes.iter_mut().zip(&stored) {
            for terms in &stored[..a.len()] {
                for lane in 0..LANES {
                    sums[lane] += terms[lane];
                }
            }
        }
    }
    let mut totals = lanes.map(|sums| sums.iter().sum::<f32>());
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        totals.iter_mut().zip(terms(a, b)).for_each(|(total, term)| *total += term);
    }
    totals
}
