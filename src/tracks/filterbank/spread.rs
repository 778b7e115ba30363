//! How much more widely the sums along tracks spread than they would if cells were independent.
//!
//! Spectra that were smoothed in time share their noise, and so do the cells of one channel if the
//! bandpass is a little wrong. Either widens the sums along slow tracks more than along fast ones. So
//! the ratio of the variances, the *red-noise factor*, is measured for each drift and each width.

use rayon::prelude::*;

use crate::compute::simd::Tier;
use crate::rfi::baseline::trimmed_deviation;
use crate::rfi::noise::weight;
use crate::tracks::scan::Extent;

/// The sums are sampled in up to 16 windows of 2048 channels, which measures a factor to about 2%.
const WINDOWS: usize = 16;
const WINDOW: usize = 2048;
/// The widths are 1, 2, 4… 64 channels.
const WIDTHS: usize = 7;
/// A factor that lies within this many standard errors of 1 is taken as 1.
const CHANCE_ERRORS: f64 = 3.0;
/// From N independent sums, the factor has a relative error of √(2 / (N/2)), since half of them are
/// used, times 1.4 for the trimming.
const ERROR_OF_ONE_SUM: f64 = 2.8;

/// The red-noise factors of one scan. Each is 1 or more.
#[derive(Default)]
pub struct Spread {
    /// By width, for tracks that move by 0, 1, 2, 4… channels in the whole scan.
    factors: Vec<[f64; WIDTHS]>,
}

impl Spread {
    /// Measures flattened cells, for tracks that move by up to `most_channels` in the whole scan.
    pub fn measure(cells: &[f32], extent: &Extent, most_channels: f64, tier: Tier) -> Self {
        let channels = cells.len() / extent.time_bins;
        let most = (most_channels.ceil() as usize).clamp(1, channels / 2).next_power_of_two();
        let moves = [0].into_iter().chain((0..=most.ilog2()).map(|power| 1 << power));
        let count = channels.div_ceil(WINDOW).min(WINDOWS);
        let factors = |moved: usize| {
            let mut lows = [const { Vec::new() }; WIDTHS];
            for first in (0..count).map(|window| window * channels / count) {
                let len = WINDOW.min(channels / count);
                let sums = tier.vectorise(
                    #[inline(always)]
                    || sum_along(cells, channels, first..first + len, moved),
                );
                add_low_scores(sums, extent, &mut lows);
            }
            lows.map(factor)
        };
        Self { factors: Vec::from_iter(moves).into_par_iter().map(factors).collect() }
    }

    /// The factor for a boxcar of `width` channels that moves by `moved` in the whole scan.
    pub fn factor(&self, moved: f64, width: usize) -> f64 {
        // Interpolates linearly between the values that were measured at powers of two.
        let between = |place: f64, count: usize, value: &dyn Fn(usize) -> f64| {
            let below = (place.max(1.0) as u64).ilog2() as usize;
            let share = (place / (1_u64 << below) as f64 - 1.0).max(0.0);
            (1.0 - share) * value(below.min(count - 1)) + share * value((below + 1).min(count - 1))
        };
        let at = |row: usize| between(width as f64, WIDTHS, &|column| self.factors[row][column]);
        match moved.abs() {
            moved if moved < 1.0 => (1.0 - moved) * at(0) + moved * at(1),
            moved => between(moved, self.factors.len() - 1, &|row| at(row + 1)),
        }
    }
}

/// For each line that passes through a channel of `window` in mid-scan, and moves by `moved` channels in all:
/// its power above the noise, and the number of its live cells.
#[inline(always)]
fn sum_along(
    cells: &[f32],
    channels: usize,
    window: std::ops::Range<usize>,
    moved: usize,
) -> Vec<[f32; 2]> {
    let rows = cells.len() / channels;
    let [mut sums, mut counts] = [0; 2].map(|_| vec![0.0; window.len()]);
    for (row, cells) in cells.chunks(channels).enumerate() {
        let shift = (moved as f64 * ((row as f64 + 0.5) / rows as f64 - 0.5)).round() as i64;
        let first = window.start as i64 + shift;
        let skipped = ((-first).max(0) as usize).min(window.len());
        let cells = &cells[(first.max(0) as usize).min(channels)..];
        for ((sum, count), &cell) in
            sums[skipped..].iter_mut().zip(&mut counts[skipped..]).zip(cells)
        {
            *sum += cell - 1.0;
            *count += weight(cell);
        }
    }
    sums.into_iter().zip(counts).map(Into::into).collect()
}

/// Adds, for each width, the Gaussian scores of the sums that lie under the mean. Signals only raise
/// sums, so even a crowded band leaves that half of the distribution as it is.
fn add_low_scores(mut sums: Vec<[f32; 2]>, extent: &Extent, lows: &mut [Vec<f32>; WIDTHS]) {
    for (power, lows) in lows.iter_mut().enumerate() {
        let width = 1 << power;
        let terms_of_cell = (extent.terms(&(0..1), width) / width as f64) as f32;
        for &[sum, count] in sums.iter().filter(|[sum, _]| *sum < 0.0) {
            // Wilson and Hilferty: the cube root of a gamma variable is nearly Gaussian.
            let terms = terms_of_cell * count;
            let root = libm::cbrt(1.0 + f64::from(sum / count)) - 1.0;
            lows.push(3.0 * terms.sqrt() * (root as f32 + (9.0 * terms).recip()));
        }
        sums = sums.as_chunks().0.iter().map(|[a, b]| [a[0] + b[0], a[1] + b[1]]).collect();
    }
}

/// The red-noise factor, from the scores under the mean. A factor that differs significantly from 1 is raised
/// by its standard error, since too low a one costs far more in false alarms than too high a one costs in
/// sensitivity.
fn factor(lows: Vec<f32>) -> f64 {
    let error = ERROR_OF_ONE_SUM / ((2 * lows.len()) as f64).sqrt();
    let factor = f64::from(trimmed_deviation(lows)).powi(2);
    if factor > 1.0 + CHANCE_ERRORS * error { factor * (1.0 + error) } else { 1.0 }
}
