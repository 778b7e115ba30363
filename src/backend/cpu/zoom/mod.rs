//! The spectra of many neighbouring drift rates, which share most of their transform.
//!
//! Within one spectrum, neighbouring rates move a signal by only a few bins. So the samples are
//! de-chirped once, at a group's middle rate, and cut into *channels* of 256 bins, each sampled
//! 320 times a spectrum. Each rate then needs only a short de-chirp and a 320-point transform of
//! each channel, a channel to a lane, with no tables of twiddles and no transposes.
//!
//! Let z be the samples at the middle rate, and δ a rate's difference from it. Take u as the time
//! from the middle T of the spectrum. The rest of the de-chirp's phase, δ·(T + u)², is δ·u² and a
//! shift of 2·δ·T·L bins. Most of the shift only renames the bins; call the remainder f. Then bin k
//! of channel c is
//!
//! ```text
//! Σ z[n]·exp(2πi·c·n·256/L)·g(n),   where g(n) = exp(2πi·(δ·u² + (k + f)·n/L)).
//! ```
//!
//! g turns slowly, so its values at every D = L/320 samples give it: g(n) = Σ g(m·D)·φ(n/D - m),
//! for a windowed sinc φ. Exchanging the two sums leaves Σ y[c][m]·g(m·D), in which the channels
//! y[c][m] = Σ z[n]·exp(2πi·c·n·256/L)·φ(n/D - m) depend on neither δ nor k.

mod channels;
mod filter;

use std::ops::RangeInclusive;

pub use filter::Filter;

use super::fft::{Columns, Complexes};
use super::powers::{Layout, Summary};
use super::samples::Samples;
use super::simd::{Vector, flat, prefetch, transpose, unroll, vectorised};
use crate::math::Complex32;
use crate::math::phase::Sweep;
use channels::Channels;

/// The FFT lengths that can be zoomed.
pub const LENGTHS: RangeInclusive<usize> = 32_768..=131_072;

/// The bins of a channel.
const BINS: usize = 256;
/// A channel's samples in one spectrum.
const POINTS: usize = 320;
/// The width of φ, in those samples. They spill half as far past each end of the spectrum.
const TAPS: usize = 60;
/// A channel's samples in all.
const SPAN: usize = POINTS + TAPS;
/// φ is true to 3e-5 for 14 bins past a channel's edges. Up to 8 go to f, and these to δ·u².
const DRIFT_BINS: f64 = 6.0;

/// The rows in which the powers are laid out.
const ROWS: usize = 256;

/// The largest difference between two [chirps](crate::plan::Plan::chirp) of one group.
pub fn widest_group(fft_len: usize) -> u64 {
    // At the spectrum's ends, δ·u² has a frequency of δ·L² bins.
    crate::math::phase::fixed(2.0 * DRIFT_BINS / (fft_len as f64).powi(2))
}

pub struct Zoom<V> {
    channels: Channels<V>,
    middle_chirp: u64,
    /// T, in samples.
    middle_sample: u64,
    /// The real and the imaginary parts of g, for the lowest k.
    factors: [Vec<V>; 2],
    columns: Columns<V>,
    /// One strip's powers, a row for each k.
    tile: Box<[V; BINS]>,
}

impl<V: Vector> Zoom<V> {
    pub fn new(fft_len: usize) -> Self {
        Self {
            channels: Channels::new(fft_len),
            middle_chirp: 0,
            middle_sample: 0,
            factors: [(); 2].map(|()| vec![V::zero(); SPAN.div_ceil(V::LANES)]),
            columns: Columns::new::<16, 20>(),
            tile: Box::new([V::zero(); BINS]),
        }
    }

    pub fn layout(&self) -> Layout {
        Layout { rows: ROWS, row_len: self.channels.fft_len() / ROWS }
    }

    /// Makes ready for one spectrum at the rates around `middle_chirp`.
    pub fn aim(
        &mut self,
        samples: &Samples<V>,
        filter: &Filter<V>,
        spectrum: usize,
        middle_chirp: u64,
    ) {
        let fft_len = self.channels.fft_len();
        self.middle_chirp = middle_chirp;
        self.middle_sample = (spectrum * fft_len + fft_len / 2) as u64;
        self.channels.cut(samples, filter, spectrum, middle_chirp);
    }

    /// Transforms the spectrum at one rate. Its `powers` are kept only if they are wanted.
    pub fn powers(&mut self, chirp: u64, mut powers: Option<&mut [V]>) -> Summary {
        let first_bin = self.set_factors(chirp);
        let (mut highest, mut total) = (0.0f32, 0.0);
        for strip in 0..self.channels.strips().len() {
            let summary = self.transform(strip);
            (highest, total) = (highest.max(summary.highest), total + summary.total);
            if let Some(powers) = &mut powers {
                self.place(first_bin + strip * V::LANES * BINS, powers);
            }
        }
        Summary { highest, total }
    }

    /// Sets g, and gives the bin that the lowest k of channel 0 is: a multiple of the lanes.
    fn set_factors(&mut self, chirp: u64) -> usize {
        const TURN: f64 = 18_446_744_073_709_551_616.0;
        let (fft_len, delta) = (self.channels.fft_len(), chirp.wrapping_sub(self.middle_chirp));
        let shift = delta.wrapping_mul(2 * self.middle_sample) as f64 / TURN * fft_len as f64;
        let renamed = (shift / V::LANES as f64).round() as usize * V::LANES;
        let lowest = shift - renamed as f64 - (BINS / 2) as f64;
        let quadratic = delta as i64 as f64 / TURN * (fft_len as f64 / POINTS as f64).powi(2);
        let linear = lowest / POINTS as f64 - quadratic * SPAN as f64;
        let [quadratic, linear] = [quadratic, linear].map(crate::math::phase::fixed);
        let (sweep, [re, im]) = (Sweep { quadratic, linear }, &mut self.factors);
        vectorised!(V, {
            for (i, (re, im)) in re.iter_mut().zip(im).enumerate() {
                Complexes { re: *re, im: *im } =
                    Complexes::cis(|lane| sweep.at(i * V::LANES + lane));
            }
        });
        (2 * fft_len - renamed - BINS / 2) % fft_len
    }

    /// Fills the tile. The samples that spill past the transform's length wrap round.
    fn transform(&mut self, strip: usize) -> Summary {
        vectorised!(V, {
            let strips = self.channels.strips();
            let (samples, next) = (&strips[strip], strips[(strip + 1) % strips.len()].as_ptr());
            let [re, im] = &self.factors;
            let (re, im, tile) = (&flat(re)[..SPAN], &flat(im)[..SPAN], &mut *self.tile);
            let (mut highest, mut total) = (V::zero(), V::zero());
            self.columns.transform::<16, 20>(
                #[inline(always)]
                |j, i, _| {
                    let mut sum = Complexes::zero();
                    unroll!(wrap in 0..2 => if j + 16 * wrap < SPAN / 20 {
                        let j = j + 16 * wrap;
                        let (m, place) = (j * 20 + i, i * (SPAN / 20) + j);
                        prefetch(next.wrapping_add(place));
                        let factor = Complexes::splat(Complex32::new(re[m], im[m]));
                        sum = if wrap == 0 { samples[place] * factor } else { sum.add_product(samples[place], factor) };
                    });
                    sum
                },
                #[inline(always)]
                |m, k, z| {
                    if m < BINS / 16 {
                        let power = z.power();
                        (tile[m * 16 + k], highest, total) = (power, highest.max(power), total + power);
                    }
                },
            );
            Summary { highest: highest.largest(), total: total.sum() }
        })
    }

    /// Transposes the tile, whose first bin is `first_bin` modulo the length, into `powers`.
    fn place(&self, first_bin: usize, powers: &mut [V]) {
        vectorised!(V, {
            let row_len = self.layout().row_len;
            for (i, rows) in self.tile.chunks_exact(V::LANES).enumerate() {
                transpose(
                    |k| rows[k],
                    #[inline(always)]
                    |channel, column| {
                        let bin = first_bin + channel * BINS + i * V::LANES;
                        let (row, strip) =
                            ((bin >> row_len.ilog2()) % ROWS, (bin & (row_len - 1)) / V::LANES);
                        powers[strip * ROWS + row] = column;
                    },
                );
            }
        })
    }
}
