//! The cosine transform of a spectrum's powers at the usual length, in place.
//!
//! As in [`crate::multibeam::exact::autocorr`], the even bins and then the odd ones in reverse are
//! transformed. Here they are a real R by C matrix:
//!
//! 1. Two strips go down the columns at once, as real and imaginary parts, and are then parted.
//! 2. Only rows k ≤ R/2 go on, since the others are their conjugates. They give X at j = m·R + k.
//! 3. X·exp(iπj / 2L) has half of lag j as its real part, and half of lag L - j as its imaginary
//!    part. One of the two is below L/2, and so is wanted.

use crate::compute::fft::{Columns, Complexes, Twiddles, shuffled};
use crate::compute::simd::{Vector, transpose, vectorised};
use crate::math::{Complex32, phase};

const HEIGHT: usize = 512;
const WIDTH: usize = 256;
pub const FFT_LEN: usize = HEIGHT * WIDTH;

/// The rows of a strip, and a gap that spreads the strips over the cache's sets.
const PITCH: usize = HEIGHT + 3;

pub struct Cosines<V> {
    /// Each strip of the left half, with its mirror image in the right half.
    strips: Vec<[Complexes<V>; PITCH]>,
    first: Columns,
    twiddles: Twiddles<V>,
    second: Columns,
    /// One strip of the second pass.
    rows: [Complexes<V>; WIDTH],
    /// For each m, the factor that leaves the wanted lag in the real part.
    turns: [Complex32; WIDTH],
}

impl<V: Vector> Cosines<V> {
    const STRIPS: usize = WIDTH / V::LANES;

    pub fn new() -> Self {
        let mut twiddles = Twiddles::new(WIDTH, HEIGHT / 2 / V::LANES + 1);
        let quarter_bin = 1u64 << (62 - FFT_LEN.ilog2());
        twiddles.set_slopes(|c, k| {
            quarter_bin.wrapping_mul(((4 * shuffled::<16, 16>(c) + 1) * k) as u64)
        });
        let turn = |place: usize| {
            let m = shuffled::<16, 16>(place);
            let turn = phase::cis((1 << 30) / WIDTH as u32 * m as u32);
            if m < WIDTH / 2 { turn } else { turn * -Complex32::I }
        };
        Self {
            strips: vec![[Complexes::zero(); PITCH]; Self::STRIPS / 2],
            first: Columns::new::<32, 16>(),
            twiddles,
            second: Columns::new::<16, 16>(),
            rows: [Complexes::zero(); WIDTH],
            turns: std::array::from_fn(turn),
        }
    }

    /// Takes the powers from a `bin` that is a multiple of the lanes, modulo the length.
    ///
    /// Row r of the matrix and row R - 1 - r hold the even and the odd bins of one run of 2C. So the
    /// two vectors of the run that belong to a strip are left in those rows, to be unzipped.
    #[inline(always)]
    pub fn set(&mut self, bin: usize, powers: V) {
        let (run, vector) = (bin % FFT_LEN / (2 * WIDTH), bin % (2 * WIDTH) / V::LANES);
        let (strip, row) = (vector / 2, if vector % 2 == 0 { run } else { HEIGHT - 1 - run });
        if strip < Self::STRIPS / 2 {
            self.strips[strip][row].re = powers;
        } else {
            self.strips[Self::STRIPS - 1 - strip][row].im = powers;
        }
    }

    /// The highest lag's power over the mean. It uses up the powers that were set.
    pub fn score(&mut self) -> f32 {
        self.sum_over_rows();
        self.sum_over_columns()
    }

    fn sum_over_rows(&mut self) {
        vectorised!(V, {
            for rows in &mut self.strips {
                let (top, bottom) = rows[..HEIGHT].split_at_mut(HEIGHT / 2);
                for (top, bottom) in top.iter_mut().zip(bottom.iter_mut().rev()) {
                    let [evens, odds] = top.re.unzip(bottom.re);
                    let [mirror_evens, mirror_odds] = top.im.unzip(bottom.im);
                    *top = Complexes { re: evens, im: mirror_evens };
                    *bottom = Complexes { re: mirror_odds.reverse(), im: odds.reverse() };
                }
                self.first.transform::<V, 32, 16>(rows);
            }
        })
    }

    fn sum_over_columns(&mut self) -> f32 {
        vectorised!(V, {
            let last_strip = HEIGHT / 2 / V::LANES;
            let (mut highest, mut total) = (V::zero(), 0.0);
            for strip in 0..=last_strip {
                self.part(strip * V::LANES);
                let (factors, turns) = (self.twiddles.strip(strip, WIDTH), &self.turns);
                self.second.transform_with::<V, 16, 16>(
                    &mut self.rows,
                    #[inline(always)]
                    |j, i, z| z * factors.at(i * 16 + j),
                    #[inline(always)]
                    |m, k, z, place| {
                        let lag = (z * Complexes::splat(turns[k * 16 + m])).re;
                        place.update(|z| Complexes { re: lag, ..z });
                    },
                );
                if strip == 0 {
                    // Lag 0 counts in the mean alone, and lag L/2 not at all.
                    total += std::mem::take(&mut self.rows[0].re.lanes_mut()[0]).powi(2);
                    self.rows[shuffled::<16, 16>(WIDTH / 2)].re.lanes_mut()[0] = 0.0;
                }
                let mut sums = V::zero();
                for [a, b, c, d] in self.rows.as_chunks().0 {
                    let [a, b, c, d] = [a.re * a.re, b.re * b.re, c.re * c.re, d.re * d.re];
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
    /// pass: `Z[k] + conj Z[R - k]` is twice the real strip's transform, and their difference 2i
    /// times the imaginary strip's.
    #[inline(always)]
    fn part(&mut self, first_row: usize) {
        // The column, within its strip, that unzipping left in a lane.
        let column = |lane: usize| lane / 4 * 2 + lane % 2 + lane / 2 % 2 * (V::LANES / 2);
        let place = |k: usize| shuffled::<16, 32>(k % HEIGHT);
        let (first, mirror) = (place(first_row), place(HEIGHT - first_row));
        let last_mirror = place(HEIGHT - first_row - V::LANES);
        for (strip, rows) in self.strips.iter().enumerate() {
            let (ups, downs) = (
                &rows[first..][..16 * (V::LANES - 1) + 1],
                &rows[last_mirror..][..16 * (V::LANES - 1) + 1],
            );
            let up = |k: usize| &ups[16 * k];
            let down = |k: usize| if k == 0 { &rows[mirror] } else { &downs[16 * (V::LANES - k)] };
            let tile = &mut self.rows[strip * V::LANES..][..V::LANES];
            transpose(
                #[inline(always)]
                |k| up(k).re + down(k).re,
                |c, x| tile[column(c)].re = x,
            );
            transpose(
                #[inline(always)]
                |k| up(k).im - down(k).im,
                |c, x| tile[column(c)].im = x,
            );
            let tile = &mut self.rows[(Self::STRIPS - 1 - strip) * V::LANES..][..V::LANES];
            transpose(
                #[inline(always)]
                |k| up(k).im + down(k).im,
                |c, x| tile[column(c)].re = x,
            );
            transpose(
                #[inline(always)]
                |k| down(k).re - up(k).re,
                |c, x| tile[column(c)].im = x,
            );
        }
    }
}
