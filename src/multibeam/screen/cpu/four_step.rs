//! De-chirping and transforming one spectrum, in two passes over a matrix.
//!
//! Sample n = r·C + c of a spectrum lies in row r and column c of an R by C matrix.
//!
//! ```text
//! samples [r][c] -- de-chirp, sum over r --> [k][c] -- transpose --> [c][k]
//!                -- twiddle, sum over c  --> [m][k], which is bin m·R + k
//! ```
//!
//! In a spectrum that starts at sample t, the de-chirp's phase is q·(t + n)². Less a constant, that
//! is s(r·C) + 2·q·C·r·c + s(c), where s(x) = q·x² + 2·q·t·x. The last term waits for the twiddles.
//!
//! Every matrix is stored strip by strip, and its rows stay in the order that a transform leaves.

use super::powers::{BinOrder, Summary};
use super::samples::Samples;
use crate::compute::fft::{Columns, Complexes, Twiddles, shuffled};
use crate::compute::simd::{Vector, prefetch, transpose, vectorised};
use crate::math::phase::Sweep;

/// How far ahead the samples are asked for: enough to cover the wait for main memory.
const ROWS_AHEAD: usize = 256;

pub struct FourStep<V> {
    pub order: BinOrder,
    chirp: u64,
    height: usize,
    width: usize,
    first: Pass<V, SumOverRows<V>>,
    second: Pass<V, SumOverColumns<V>>,
    /// The first pass's output.
    halfway: Vec<Complexes<V>>,
    /// One strip of the second pass.
    rows: Vec<Complexes<V>>,
}

type SumOverRows<V> = fn(&mut FourStep<V>, Sweep, &[Complexes<V>], usize);
type SumOverColumns<V> = fn(&mut FourStep<V>, Sweep, &mut [V]) -> Summary;

struct Pass<V, F> {
    twiddles: Twiddles<V>,
    columns: Columns,
    run: F,
}

impl<V: Vector> FourStep<V> {
    /// `None` for a length that is too short or too long.
    ///
    /// Each width needs its own copy of the samples, so there are few.
    pub fn new(fft_len: usize) -> Option<Self> {
        let plan = match fft_len {
            256 => Self::with_radices::<4, 4, 4, 4>,
            512 => Self::with_radices::<8, 4, 4, 4>,
            1024 => Self::with_radices::<8, 8, 4, 4>,
            2048 => Self::with_radices::<4, 4, 8, 16>,
            4096 => Self::with_radices::<8, 4, 8, 16>,
            8192 => Self::with_radices::<8, 8, 8, 16>,
            16_384 => Self::with_radices::<8, 16, 8, 16>,
            32_768 => Self::with_radices::<16, 16, 8, 16>,
            65_536 => Self::with_radices::<16, 16, 16, 16>,
            131_072 => Self::with_radices::<32, 16, 16, 16>,
            _ => return None,
        };
        Some(plan())
    }

    /// For R = A·B and C = X·Y.
    fn with_radices<const A: usize, const B: usize, const X: usize, const Y: usize>() -> Self {
        let (height, width) = (A * B, X * Y);
        let mut twiddles = Twiddles::new(width, height / V::LANES);
        let bin = 1u64 << (64 - (height * width).ilog2());
        twiddles.set_slopes(|c, k| {
            bin.wrapping_mul((shuffled::<Y, X>(c) * shuffled::<A, B>(k)) as u64)
        });
        let bin = |place: usize| {
            let (strip, m) = (place / V::LANES / (X * Y), place / V::LANES % (X * Y));
            shuffled::<X, Y>(m) * A * B + shuffled::<A, B>(strip * V::LANES + place % V::LANES)
        };
        Self {
            order: BinOrder { fft_len: height * width, bin },
            chirp: 0,
            height,
            width,
            first: Pass {
                twiddles: Twiddles::new(height, width / V::LANES),
                columns: Columns::new::<A, B>(),
                run: Self::sum_over_rows::<A, B>,
            },
            second: Pass {
                twiddles,
                columns: Columns::new::<X, Y>(),
                run: Self::sum_over_columns::<X, Y>,
            },
            rows: vec![Complexes::zero(); width],
            halfway: vec![Complexes::zero(); height * width / V::LANES],
        }
    }

    /// Sets q, in units of 2^-64 turn.
    pub fn set_chirp(&mut self, chirp: u64) {
        self.chirp = chirp;
        let slope = chirp.wrapping_mul(2 * self.width as u64);
        self.first.twiddles.set_slopes(|r, c| slope.wrapping_mul((r * c) as u64));
    }

    /// Writes the powers of one spectrum at the start of `powers`.
    pub fn powers(&mut self, samples: &Samples<V>, spectrum: usize, powers: &mut [V]) -> Summary {
        let start = (spectrum * self.height * self.width) as u64;
        let sweep = Sweep { quadratic: self.chirp, linear: self.chirp.wrapping_mul(2 * start) };
        (self.first.run)(self, sweep, samples.strips(self.width), spectrum);
        (self.second.run)(self, sweep, &mut powers[..self.halfway.len()])
    }

    fn sum_over_rows<const A: usize, const B: usize>(
        &mut self,
        sweep: Sweep,
        samples: &[Complexes<V>],
        spectrum: usize,
    ) {
        let Pass { twiddles, columns, .. } = &mut self.first;
        let (width, halfway) = (self.width, &mut self.halfway);
        twiddles.set_sweep(|r| sweep.at(r * width));
        vectorised!(V, {
            let strips = width / V::LANES;
            let (strip_len, ahead) = (samples.len() / strips, (ROWS_AHEAD / (A * B)).max(1));
            // Strips past the last are those of the next spectra.
            let start = |strip: usize| {
                (strip & (strips - 1)) * strip_len + (spectrum + (strip >> strips.ilog2())) * A * B
            };
            for (strip, rows) in halfway.chunks_exact_mut(A * B).enumerate() {
                let next = samples.as_ptr().wrapping_add(start(strip + ahead)).cast::<V>();
                let samples = &samples[start(strip)..][..A * B];
                let (factors, rows) = (twiddles.strip(strip, A * B), &mut rows[..A * B]);
                for r in 0..A * B {
                    rows[r] = samples[r] * factors.at(r);
                }
                // A later strip's samples arrive while this one is transformed.
                columns.transform_with::<V, A, B>(
                    rows,
                    #[inline(always)]
                    |j, i, z| {
                        prefetch(next.wrapping_add(i * A + j));
                        z
                    },
                    #[inline(always)]
                    |m, k, z, place| {
                        prefetch(next.wrapping_add((A + k) * B + m));
                        place.set(z);
                    },
                );
            }
        })
    }

    fn sum_over_columns<const A: usize, const B: usize>(
        &mut self,
        sweep: Sweep,
        powers: &mut [V],
    ) -> Summary {
        self.second.twiddles.set_sweep(|c| sweep.at(shuffled::<B, A>(c)));
        vectorised!(V, {
            let Pass { twiddles, columns, .. } = &mut self.second;
            let (mut highest, mut total) = (V::zero(), V::zero());
            for (strip, powers) in powers.chunks_exact_mut(A * B).enumerate() {
                for (i, tile) in self.rows.chunks_exact_mut(V::LANES).enumerate() {
                    let rows = &self.halfway[i * self.height + strip * V::LANES..][..V::LANES];
                    transpose(|k| rows[k].re, |c, re| tile[c].re = re);
                    transpose(|k| rows[k].im, |c, im| tile[c].im = im);
                }
                let (factors, powers) = (twiddles.strip(strip, A * B), &mut powers[..A * B]);
                let next = powers.as_ptr_range().end;
                columns.transform_with::<V, A, B>(
                    &mut self.rows,
                    #[inline(always)]
                    |j, i, z| {
                        prefetch(next.wrapping_add(i * A + j));
                        z * factors.at(i * A + j)
                    },
                    #[inline(always)]
                    |m, k, z, _| {
                        let power = z.power();
                        (powers[k * B + m], highest, total) =
                            (power, highest.max(power), total + power);
                    },
                );
            }
            Summary::of_lanes(highest, total)
        })
    }
}
