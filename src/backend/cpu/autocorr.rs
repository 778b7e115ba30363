//! The autocorrelation screen: the highest lag in the cosine transform of a spectrum's powers.
//!
//! As in [`crate::search::autocorr`], the even bins and then the odd ones in reverse are
//! transformed. At the usual length they are a real R by C matrix:
//!
//! 1. Two strips go down the columns at once, as real and imaginary parts, and are then parted.
//! 2. Only rows k ≤ R/2 go on, since the others are their conjugates. They give X at j = m·R + k.
//! 3. X·exp(iπj / 2L) has half of lag j as its real part, and half of lag L - j as its imaginary
//!    part. One of the two is below L/2, and so is wanted.

use std::sync::Arc;

use rustfft::{Fft, FftPlanner};

use super::fft::{Columns, Complexes, Twist};
use super::powers::Layout;
use super::simd::{Vector, transpose, vectorised};
use crate::math::{self, Complex32, phase};
use crate::search::autocorr::lag_powers;

const HEIGHT: usize = 512;
const WIDTH: usize = 256;
const FFT_LEN: usize = HEIGHT * WIDTH;

/// Scores spectra of one length.
pub enum Autocorr<V> {
    Usual(Box<Cosines<V>>),
    General(Arc<dyn Fft<f32>>),
}

impl<V: Vector> Autocorr<V> {
    pub fn new(fft_len: usize) -> Self {
        match fft_len {
            FFT_LEN => Self::Usual(Box::new(Cosines::new())),
            _ => Self::General(FftPlanner::new().plan_fft_inverse(fft_len)),
        }
    }

    /// The highest lag's power over the mean, for the spectrum at the start of `powers`.
    pub fn score(&mut self, powers: &[V], layout: Layout) -> f32 {
        match self {
            Self::Usual(cosines) => {
                assert_eq!(layout.rows, HEIGHT / 2);
                cosines.sum_over_rows(powers);
                cosines.sum_over_columns()
            }
            Self::General(transform) => {
                let mut bins = vec![0.0; transform.len().max(V::LANES)];
                for (vector, powers) in powers[..bins.len() / V::LANES].iter().enumerate() {
                    bins[layout.first_bin::<V>(vector)..][..V::LANES]
                        .copy_from_slice(powers.lanes());
                }
                let lags = lag_powers(&bins[..transform.len()], &**transform);
                math::largest(&lags[1..]) / (math::sum(&lags) / transform.len() as f32)
            }
        }
    }
}

pub struct Cosines<V> {
    first: Columns<V>,
    /// The first pass's output for each pair of strips, with row 0 again as row R.
    halfway: Vec<[Complexes<V>; HEIGHT + 1]>,
    twist: Twist<V>,
    second: Columns<V>,
    /// For each m, the factor that leaves the wanted lag in the real part.
    turns: [Complex32; WIDTH],
    lags: [V; WIDTH],
}

impl<V: Vector> Cosines<V> {
    const STRIPS: usize = WIDTH / V::LANES;

    fn new() -> Self {
        let mut twist = Twist::new(WIDTH, HEIGHT / 2 / V::LANES + 1);
        let bin = 1 << (64 - FFT_LEN.ilog2());
        twist.set_slopes(bin / 4, bin);
        let turn = |m: usize| {
            let turn = phase::cis((1 << 30) / WIDTH as u32 * m as u32);
            if m < WIDTH / 2 { turn } else { turn * -Complex32::I }
        };
        Self {
            first: Columns::new::<32, 16>(),
            halfway: vec![[Complexes::zero(); HEIGHT + 1]; Self::STRIPS / 2],
            twist,
            second: Columns::new::<16, 16>(),
            turns: std::array::from_fn(turn),
            lags: [V::zero(); WIDTH],
        }
    }

    /// The powers are a matrix of R/2 rows and 2C columns, so two of their strips make one of ours.
    fn sum_over_rows(&mut self, powers: &[V]) {
        vectorised!(V, {
            let (powers, _) = powers.as_chunks::<HEIGHT>();
            for (strip, halfway) in self.halfway.iter_mut().enumerate() {
                let (ours, mirror) = (&powers[strip], &powers[Self::STRIPS - 1 - strip]);
                self.first.transform::<32, 16>(
                    #[inline(always)]
                    |j, i, _| {
                        let row = if j < 16 { j * 16 + i } else { HEIGHT - 1 - (j * 16 + i) };
                        let [evens, odds] = ours[row].unzip(ours[HEIGHT / 2 + row]);
                        let [mirror_evens, mirror_odds] =
                            mirror[row].unzip(mirror[HEIGHT / 2 + row]);
                        if j < 16 {
                            Complexes { re: evens, im: mirror_evens }
                        } else {
                            Complexes { re: mirror_odds.reverse(), im: odds.reverse() }
                        }
                    },
                    #[inline(always)]
                    |m, k, z| halfway[m * 32 + k] = z,
                );
                halfway[HEIGHT] = halfway[0];
            }
        })
    }

    fn sum_over_columns(&mut self) -> f32 {
        vectorised!(V, {
            let last_strip = HEIGHT / 2 / V::LANES;
            let (mut highest, mut total) = (V::zero(), 0.0);
            for strip in 0..=last_strip {
                self.part(strip * V::LANES);
                let (factors, turns, lags) =
                    (self.twist.strip(strip, WIDTH), &self.turns, &mut self.lags);
                self.second.transform::<16, 16>(
                    #[inline(always)]
                    |j, i, z| z * factors.at(j * 16 + i),
                    #[inline(always)]
                    |m, k, z| lags[m * 16 + k] = (z * Complexes::splat(turns[m * 16 + k])).re,
                );
                if strip == 0 {
                    // Lag 0 counts in the mean alone, and lag L/2 not at all.
                    total += std::mem::take(&mut lags[0].lanes_mut()[0]).powi(2);
                    lags[WIDTH / 2].lanes_mut()[0] = 0.0;
                }
                let mut sums = V::zero();
                for &[a, b, c, d] in lags.as_chunks().0 {
                    let [a, b, c, d] = [a * a, b * b, c * c, d * d];
                    highest = highest.max(a.max(b).max(c.max(d)));
                    sums = sums + ((a + b) + (c + d));
                }
                // Rows 0 and R/2 hold each of their lags twice, and those past R/2 hold none anew.
                total += match strip {
                    0 => sums.sum() - 0.5 * sums.lanes()[0],
                    _ if strip == last_strip => 0.5 * sums.lanes()[0],
                    _ => sums.sum(),
                };
            }
            highest.largest() / (total / FFT_LEN as f32)
        })
    }

    /// Parts the pairs of strips in the rows from `first_row`, and transposes them for the second
    /// pass: Z[k] + conj Z[R - k] is twice the real strip's transform, and their difference 2i
    /// times the imaginary strip's.
    #[inline(always)]
    fn part(&mut self, first_row: usize) {
        // The column, within its strip, that unzipping left in a lane.
        let column = |lane: usize| lane / 4 * 2 + lane % 2 + lane / 2 % 2 * (V::LANES / 2);
        let last = V::LANES - 1;
        for (strip, halfway) in self.halfway.iter().enumerate() {
            let up = &halfway[first_row..][..V::LANES];
            let down = &halfway[HEIGHT - first_row - last..][..V::LANES];
            let tile = &mut self.second.rows[strip * V::LANES..][..V::LANES];
            transpose(
                #[inline(always)]
                |k| up[k].re + down[last - k].re,
                |c, x| tile[column(c)].re = x,
            );
            transpose(
                #[inline(always)]
                |k| up[k].im - down[last - k].im,
                |c, x| tile[column(c)].im = x,
            );
            let tile = &mut self.second.rows[(Self::STRIPS - 1 - strip) * V::LANES..][..V::LANES];
            transpose(
                #[inline(always)]
                |k| up[k].im + down[last - k].im,
                |c, x| tile[column(c)].re = x,
            );
            transpose(
                #[inline(always)]
                |k| down[last - k].re - up[k].re,
                |c, x| tile[column(c)].im = x,
            );
        }
    }
}
