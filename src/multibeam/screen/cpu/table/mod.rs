//! The powers of many rates from one table of half bins: see [`crate::multibeam::screen::sharing::taps`].
//!
//! The table is far larger than a core's cache. So it is swept a *tile* of bins at a time, through all
//! the spectra, and every rate takes its turn at a tile before the next.
//!
//! A half bin is two i16 in the place of one f32, and so is a tap. That halves the loads, and one
//! instruction does two of the multiplications.

mod rate;

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use rustfft::{Fft, FftPlanner};

pub use rate::Rate;

use super::super::margin::Margin;
use super::matrix::Matrix;
use super::powers::Summary;
use super::taps::{by_lane, taps};
use crate::compute::pages::Pages;
use crate::compute::simd::{Vector, load, unroll, vectorised};
use crate::math::phase::Sweep;
use crate::math::{self, Complex32};
use crate::multibeam::exact::Job;
use crate::multibeam::plan::Length;
use crate::multibeam::screen::sharing::taps::{TABLE_FIT, TABLE_REACH, TABLE_TAPS, emphasis};
use crate::multibeam::screen::sharing::{Shift, bend_of_chirp, chirp_of_bend};
use crate::sah::signal::Kind;

/// How far the scores from a table may lie from the exact ones. Its leakage is a share of the largest
/// half bin: twice the taps' ε, since a power errs by twice its amplitude's share.
pub const MARGIN: Margin = Margin { relative: 1e-3, leakage: 1e-3 };
/// With a power of more than this many means, too many sites would be faint, and a table is not used.
const LOUDEST: f32 = 50.0;
/// What 1 is in a tap. No tap reaches 2, and their sizes add up to under 4, so no sum overflows.
const TAP_SCALE: f32 = 16_384.0;

/// A table costs as much as it saves on about this many rates.
pub const FEWEST_RATES: usize = 12;
/// With more rates, their taps would crowd a tile out of the cache, and threads would wait for the last table.
pub const MOST_RATES: usize = 96;
/// A tile's powers take about this much, if they are at least so many vectors wide.
const TILE_BYTES: usize = 64 << 10;
const NARROWEST_TILE: usize = 4;

/// Whether tables can serve a length.
pub fn suits(length: &Length) -> bool {
    (1024..=16_384).contains(&length.fft_len)
        && length.searches.follow_bins()
        && !length.searches.has(Kind::Autocorr)
}

/// The largest difference between two chirps of one table.
pub fn widest_group(fft_len: usize) -> u64 {
    chirp_of_bend(2.0 * TABLE_REACH, fft_len)
}

/// Transforms the spectra of one length at their whole and their half bins.
pub struct Transform {
    fft: Arc<dyn Fft<f32>>,
    /// For the whole and the half bins, the emphasis times the turn that moves the bins.
    factors: [Vec<Complex32>; 2],
}

impl Transform {
    pub fn new(fft_len: usize) -> Self {
        let factors = |half: u32| {
            let factor = |n: usize| {
                let turn = math::phase::cis(half * n as u32 * ((1 << 31) / fft_len as u32));
                turn * emphasis(n as f64 / fft_len as f64 - 0.5) as f32
            };
            (0..fft_len).map(factor).collect()
        };
        Self { fft: FftPlanner::new().plan_fft_inverse(fft_len), factors: [0, 1].map(factors) }
    }
}

/// How one rate's bins follow from the table in one spectrum.
#[derive(Clone, Copy)]
pub struct Step {
    /// For the real part and for the imaginary one, the pair of i16 that each half bin is multiplied by.
    taps: [[f32; TABLE_TAPS]; 2],
    /// Bin b is made from the half bins 2b + `first` on.
    first: u32,
}

pub struct Table<V> {
    chirp: u64,
    fft_len: usize,
    spectra: usize,
    /// For each spectrum, a row of whole bins and one of half bins. Each goes on round to the start
    /// for as far as a tile may need.
    half_bins: Pages<f32>,
    pitch: usize,
    /// The vectors in a tile.
    width: usize,
    /// What turns a sum's power into a bin's.
    power_scale: f32,
    /// The largest power of any half bin.
    pub loudest: f32,
    vector: PhantomData<V>,
}

impl<V: Vector> Table<V> {
    pub fn new() -> Self {
        let half_bins = Pages::from_fn(0, |_| 0.0);
        Self {
            chirp: 0,
            fft_len: 0,
            spectra: 0,
            half_bins,
            pitch: 0,
            width: 0,
            power_scale: 0.0,
            loudest: 0.0,
            vector: PhantomData,
        }
    }

    /// Fills the table at a chirp, for one of the plan's lengths. It is of no use if that gives false.
    pub fn fill(&mut self, job: &Job, length: usize, transform: &Transform, chirp: u64) -> bool {
        let Length { fft_len, spectra, .. } = job.plan.lengths[length];
        let width = (TILE_BYTES / size_of::<V>() / spectra).max(NARROWEST_TILE);
        let width = (1 << width.ilog2()).min(fft_len / V::LANES);
        // An odd number of cache lines spreads the spectra over the cache's sets.
        let pitch = (fft_len + width * V::LANES).next_multiple_of(32) + 16;
        if self.half_bins.len() < 2 * spectra * pitch {
            self.half_bins = Pages::from_fn(0, |_| 0.0);
            self.half_bins = Pages::from_fn(2 * spectra * pitch, |_| 0.0);
        }
        let means = &job.spectrum_means[length];
        let most_power = LOUDEST * math::mean(means);
        let scale = f32::from(i16::MAX) / most_power.sqrt();
        (self.chirp, self.fft_len, self.spectra) = (chirp, fft_len, spectra);
        (self.pitch, self.width, self.loudest) = (pitch, width, 0.0);
        self.power_scale = (scale * TAP_SCALE).powi(-2);

        let zeros = |len| vec![Complex32::ZERO; len];
        let (mut dechirped, mut bins) = (zeros(fft_len), zeros(fft_len));
        let mut scratch = zeros(transform.fft.get_inplace_scratch_len());
        let mut powers = vec![0.0; fft_len];
        vectorised!(V, {
            for (spectrum, rows) in
                self.half_bins.chunks_exact_mut(2 * pitch).take(spectra).enumerate()
            {
                let start = spectrum * fft_len;
                Sweep { quadratic: chirp, linear: 0 }.rotate(
                    &job.samples[start..][..fft_len],
                    start,
                    &mut dechirped,
                );
                for (row, factors) in rows.chunks_exact_mut(pitch).zip(&transform.factors) {
                    for ((bin, sample), factor) in bins.iter_mut().zip(&dechirped).zip(factors) {
                        *bin = sample * factor;
                    }
                    transform.fft.process_with_scratch(&mut bins, &mut scratch);
                    for ((pair, power), bin) in row.iter_mut().zip(&mut powers).zip(&bins) {
                        *pair = pair_of(bin.re * scale, bin.im * scale);
                        *power = bin.norm_sqr();
                    }
                    for start in (fft_len..pitch).step_by(fft_len) {
                        row.copy_within(..fft_len.min(pitch - start), start);
                    }
                    self.loudest = self.loudest.max(math::largest(&powers));
                }
                if self.loudest >= most_power {
                    return false;
                }
            }
            self.power_scale.is_normal()
        })
    }

    /// A rate's step in each spectrum.
    pub fn steps(&self, chirp: u64) -> Vec<Step> {
        let difference = chirp.wrapping_sub(self.chirp);
        let bend = bend_of_chirp(difference, self.fft_len) as f32;
        let half_bins = |spectrum| 2.0 * Shift::new(difference, self.fft_len, spectrum).bins();
        let mut steps = Vec::with_capacity(self.spectra);
        vectorised!(V, {
            for first in (0..self.spectra).step_by(V::LANES) {
                let past_whole = |lane| half_bins(first + lane) - half_bins(first + lane).floor();
                let offset: V = by_lane(|lane| (0.5 * past_whole(lane) - 0.25) as f32);
                let taps = taps(&TABLE_FIT, offset, V::splat(bend));
                for lane in 0..V::LANES.min(self.spectra - first) {
                    let mut step = Step { taps: [[0.0; TABLE_TAPS]; 2], first: 0 };
                    for (k, tap) in taps.iter().enumerate() {
                        let (re, im) =
                            (tap.re.lanes()[lane] * TAP_SCALE, tap.im.lanes()[lane] * TAP_SCALE);
                        (step.taps[0][k], step.taps[1][k]) = (pair_of(re, -im), pair_of(im, re));
                    }
                    step.first =
                        (half_bins(first + lane).floor() as i64 + 1 - TABLE_TAPS as i64 / 2) as u32;
                    steps.push(step);
                }
            }
            steps
        })
    }

    /// The vectors of a spectrum that each tile has.
    pub fn tiles(&self) -> impl Iterator<Item = Range<usize>> + use<V> {
        let width = self.width;
        (0..self.fft_len / V::LANES).step_by(width).map(move |first| first..first + width)
    }

    /// Sets a matrix, which is as wide as a tile, to one rate's powers there.
    pub fn sweep(&self, steps: &[Step], tile: Range<usize>, matrix: &mut Matrix<V>) -> Summary {
        vectorised!(V, {
            let (width, scale) = (tile.len(), V::splat(self.power_scale));
            let (mut highest, mut total) = (V::zero(), V::zero());
            for (spectrum, step) in steps.iter().enumerate() {
                // The even taps meet one of the spectrum's rows, and the odd taps the other.
                let row = |tap: usize| {
                    let half_bin = step.first as usize + tap;
                    let start = (tile.start * V::LANES + half_bin / 2) & (self.fft_len - 1);
                    &self.half_bins[(2 * spectrum + half_bin % 2) * self.pitch + start..]
                        [..width * V::LANES + 2]
                };
                let rows = [row(0), row(1)];
                let mut taps = [[V::zero(); TABLE_TAPS]; 2];
                unroll!(k in 0..TABLE_TAPS => {
                    (taps[0][k], taps[1][k]) = (V::splat(step.taps[0][k]), V::splat(step.taps[1][k]));
                });
                let powers = &mut matrix.row(spectrum)[..width];
                for (vector, power) in powers.iter_mut().enumerate() {
                    let mut half_bins = [V::zero(); TABLE_TAPS];
                    // SAFETY: each row reaches 2 past the last vector.
                    unroll!(k in 0..TABLE_TAPS => half_bins[k] = unsafe { load(rows[k % 2], vector * V::LANES + k / 2) });
                    let (re, im) = (
                        V::sum_of_pair_products(&half_bins, &taps[0]),
                        V::sum_of_pair_products(&half_bins, &taps[1]),
                    );
                    *power = (re * re).add_product(im, im) * scale;
                    (highest, total) = (highest.max(*power), total + *power);
                }
            }
            Summary::of_lanes(highest, total)
        })
    }
}

/// Two values of under 2^15, rounded to i16, in the bits of an f32.
#[inline(always)]
fn pair_of(low: f32, high: f32) -> f32 {
    // Adding 1.5·2^23 leaves the nearest whole number in the low bits.
    let rounded = |value: f32| (value + 12_582_912.0).to_bits();
    f32::from_bits(rounded(low) & 0xffff | rounded(high) << 16)
}
