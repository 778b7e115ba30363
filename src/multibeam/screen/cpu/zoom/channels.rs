//! Cutting one spectrum's samples into channels: a polyphase filter bank.
//!
//! ```text
//! samples [row][column] -- de-chirp, filter the rows --> [m][column] -- transpose --> [column][m]
//!                       -- sum over the columns --> [channel][m] -- transpose --> [m][channel]
//! ```
//!
//! The de-chirp is split between rows and columns as in [`super::super::four_step`].

use super::super::samples::Samples;
use super::filter::{Filter, PHASES, REACH, ROWS};
use super::{BINS, SPAN};
use crate::compute::fft::{Columns, Complexes, Twiddles, shuffled};
use crate::compute::pages::Pages;
use crate::compute::simd::{MOST_LANES, Vector, prefetch, transpose, unroll, vectorised};
use crate::math::phase::{self, Sweep};

/// The width of the copy of the samples that is read. Each row here is one or more of its rows.
const STORED_WIDTH: usize = 128;
const PADDED_SPAN: usize = SPAN.next_multiple_of(MOST_LANES);
const STEPS: usize = SPAN / PHASES;

pub struct Channels<V> {
    dechirp: Twiddles<V>,
    /// One strip, de-chirped, between zeros.
    rows: Vec<Complexes<V>>,
    filtered: Vec<Complexes<V>>,
    /// For each strip of m, a row for each column.
    transposed: Vec<Complexes<V>>,
    width: usize,
    columns: Columns,
    sum_over_columns: fn(&mut Self, Sweep),
    strips: Pages<[Complexes<V>; SPAN]>,
}

impl<V: Vector> Channels<V> {
    pub fn new(fft_len: usize) -> Self {
        match fft_len / BINS {
            128 => Self::with_radices::<8, 16>(),
            256 => Self::with_radices::<16, 16>(),
            _ => Self::with_radices::<32, 16>(),
        }
    }

    /// For A·B channels.
    fn with_radices<const A: usize, const B: usize>() -> Self {
        let (zero, strips) = (Complexes::zero(), A * B / V::LANES);
        Self {
            dechirp: Twiddles::new(BINS, strips),
            rows: vec![zero; (STEPS - 1) * ROWS + REACH],
            filtered: vec![zero; PADDED_SPAN],
            transposed: vec![zero; PADDED_SPAN * strips],
            width: A * B,
            columns: Columns::new::<A, B>(),
            sum_over_columns: Self::sum_over_columns::<A, B>,
            strips: Pages::from_fn(strips, |_| [zero; SPAN]),
        }
    }

    pub fn fft_len(&self) -> usize {
        self.width * BINS
    }

    /// The strips of channels. Sample 20·j + i is at 19·i + j, the order in which it is read.
    pub fn strips(&self) -> &[[Complexes<V>; SPAN]] {
        &self.strips
    }

    pub fn cut(&mut self, samples: &Samples<V>, filter: &Filter<V>, spectrum: usize, chirp: u64) {
        let (width, start) = (self.width, spectrum * self.fft_len());
        let sweep = Sweep { quadratic: chirp, linear: chirp.wrapping_mul(2 * start as u64) };
        self.dechirp.set_slopes(|r, c| chirp.wrapping_mul((2 * width * r * c) as u64));
        self.dechirp.set_sweep(|r| sweep.at(r * width));
        let (stored, stored_strips) = (samples.strips(STORED_WIDTH), STORED_WIDTH / V::LANES);
        for (strip, weights) in filter.0.iter().enumerate() {
            let first = strip % stored_strips * (stored.len() / stored_strips)
                + start / STORED_WIDTH
                + strip / stored_strips;
            self.dechirp(strip, &stored[first..], width / STORED_WIDTH);
            self.filter(weights);
            self.transpose(strip);
        }
        (self.sum_over_columns)(self, sweep);
    }

    fn dechirp(&mut self, strip: usize, samples: &[Complexes<V>], stride: usize) {
        vectorised!(V, {
            let factors = self.dechirp.strip(strip, BINS);
            for (r, row) in self.rows[REACH - ROWS..][..BINS].iter_mut().enumerate() {
                prefetch(samples.as_ptr().wrapping_add((r + 16) * stride));
                *row = samples[r * stride] * factors.at(r);
            }
        })
    }

    fn filter(&mut self, weights: &[[V; PHASES]; REACH]) {
        vectorised!(V, {
            for (step, filtered) in self.filtered[..SPAN].as_chunks_mut().0.iter_mut().enumerate() {
                let mut sums = [Complexes::<V>::zero(); PHASES];
                // The rows that are not zero.
                let first = (REACH - ROWS).saturating_sub(step * ROWS);
                let rows = &self.rows[step * ROWS + first..REACH - ROWS + BINS];
                for (row, weights) in rows.iter().zip(&weights[first..]) {
                    unroll!(phase in 0..PHASES => {
                        sums[phase].re = sums[phase].re.add_product(row.re, weights[phase]);
                        sums[phase].im = sums[phase].im.add_product(row.im, weights[phase]);
                    });
                }
                *filtered = sums;
            }
        })
    }

    fn transpose(&mut self, strip: usize) {
        vectorised!(V, {
            let transposed = self.transposed.chunks_exact_mut(self.width);
            for (rows, transposed) in self.filtered.chunks_exact(V::LANES).zip(transposed) {
                let tile = &mut transposed[strip * V::LANES..][..V::LANES];
                transpose(|m| rows[m].re, |column, re| tile[column].re = re);
                transpose(|m| rows[m].im, |column, im| tile[column].im = im);
            }
        })
    }

    fn sum_over_columns<const A: usize, const B: usize>(&mut self, sweep: Sweep) {
        let factors: Vec<_> = (0..A * B).map(|c| phase::cis((sweep.at(c) >> 32) as u32)).collect();
        vectorised!(V, {
            let factors = &factors[..A * B];
            for (strip, rows) in self.transposed.chunks_exact_mut(A * B).enumerate() {
                for (row, &factor) in rows.iter_mut().zip(factors) {
                    *row = *row * Complexes::splat(factor);
                }
                self.columns.transform::<V, A, B>(rows);
                for (first, samples) in (0..).step_by(V::LANES).zip(&mut *self.strips) {
                    let mut tile = [Complexes::zero(); MOST_LANES];
                    let channel = |lane| &rows[shuffled::<B, A>(first + lane)];
                    transpose(|lane| channel(lane).re, |m, re| tile[m].re = re);
                    transpose(|lane| channel(lane).im, |m, im| tile[m].im = im);
                    for (m, &sample) in (strip * V::LANES..SPAN).zip(&tile[..V::LANES]) {
                        samples[m % 20 * (SPAN / 20) + m / 20] = sample;
                    }
                }
            }
        })
    }
}
