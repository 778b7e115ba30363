//! The two parts of every lag of one coarse rate, from its powers.
//!
//! Bin 256·r + c lies in row r and column c of a matrix, with the whole bins as real parts and the half
//! bins as imaginary ones. Lag j = ρ + 1024·m needs the turn exp(2πi·j·bin / 2L):
//!
//! 1. The columns are transformed once for the even ρ, and once, turned by half a step, for the odd.
//! 2. Only ρ ≤ 512 go on, parted into the whole and the half bins, since the others are their conjugates.
//! 3. The rows are transformed, and m from -64 to 63 are kept. A negative lag stands for its opposite.

use super::super::zoom::{BINS, HalfBins};
use crate::compute::fft::{Columns, Complexes, Twiddles, shuffled};
use crate::compute::pages::Pages;
use crate::compute::simd::{MOST_LANES, Vector, transpose, vectorised};
use crate::math::{Complex32, phase};
use crate::multibeam::screen::sharing::lags::FFT_LEN;

const WIDTH: usize = BINS;
const HEIGHT: usize = FFT_LEN / WIDTH;
/// The rows of a strip, and a gap that spreads the strips over the cache's sets.
const PITCH: usize = HEIGHT + 3;
/// The vectors of lags that a strip of ρ gives.
pub const KEPT: usize = WIDTH / 2;
/// One 2L-th of a turn.
const HALF_BIN: u64 = (1 << 63) / FFT_LEN as u64;

/// The parts are kept in 16 bits, in which they may reach ±16. Noise reaches about 4.
const RANGE: f32 = 16.0;
const STEPS: f32 = 32_768.0 / RANGE;

/// B₁ and B₂ of a vector of lags.
#[derive(Clone, Copy)]
pub struct Packed<V: Vector>([V::Words; 2]);

impl<V: Vector> Packed<V> {
    #[inline(always)]
    pub fn new(parts: [Complexes<V>; 2]) -> Self {
        let (middle, steps) = (V::splat(32_768.5), V::splat(STEPS));
        let [a, b] = parts;
        Self([
            V::pack([middle.add_product(a.re, steps), middle.add_product(a.im, steps)]),
            V::pack([middle.add_product(b.re, steps), middle.add_product(b.im, steps)]),
        ])
    }

    #[inline(always)]
    pub fn parts(self) -> [Complexes<V>; 2] {
        let (least, step) = (V::splat(-RANGE), V::splat(1.0 / STEPS));
        let ([a, b], [c, d]) = (V::unpack(self.0[0]), V::unpack(self.0[1]));
        [
            Complexes { re: least.add_product(a, step), im: least.add_product(b, step) },
            Complexes { re: least.add_product(c, step), im: least.add_product(d, step) },
        ]
    }
}

pub struct Parts<V> {
    /// The powers, and in the end the odd ρ.
    strips: Pages<[Complexes<V>; PITCH]>,
    even: Pages<[Complexes<V>; PITCH]>,
    first: Columns,
    half_steps: [Complex32; HEIGHT],
    twiddles: Twiddles<V>,
    second: Columns,
    /// One strip of the second pass, for the whole bins and for the half bins.
    rows: Box<[[Complexes<V>; WIDTH]; 2]>,
}

impl<V: Vector> Parts<V> {
    /// The strips of odd ρ. Those of even ρ follow, and are one more, which holds 512.
    pub const ODD_STRIPS: usize = HEIGHT / 2 / V::LANES;
    pub const STRIPS: usize = 2 * Self::ODD_STRIPS + 1;

    pub fn new() -> Self {
        let mut twiddles = Twiddles::new(WIDTH, Self::ODD_STRIPS + 1);
        twiddles.set_slopes(|column, half_residue| {
            HALF_BIN.wrapping_mul((2 * column * half_residue) as u64)
        });
        let strips = || Pages::from_fn(WIDTH / V::LANES, |_| [Complexes::zero(); PITCH]);
        Self {
            strips: strips(),
            even: strips(),
            first: Columns::new::<32, 16>(),
            half_steps: std::array::from_fn(|row| {
                phase::cis(row as u32 * ((1 << 31) / HEIGHT as u32))
            }),
            twiddles,
            second: Columns::new::<16, 16>(),
            rows: Box::new([[Complexes::zero(); WIDTH]; 2]),
        }
    }

    /// The lag in a lane of one of a strip's vectors.
    pub fn lag(strip: usize, vector: usize, lane: usize) -> i64 {
        let (first, is_odd) = match strip.checked_sub(Self::ODD_STRIPS) {
            None => (strip * V::LANES, 1),
            Some(strip) => (strip * V::LANES, 0),
        };
        (2 * (first + lane) + is_odd + 2 * HEIGHT * vector) as i64 - (HEIGHT * KEPT) as i64
    }

    /// Takes the powers of a strip of channels, less their `mean`. The first is that of `first_bin`,
    /// modulo the length, which is a multiple of the lanes.
    pub fn take(&mut self, half_bins: &HalfBins<V>, first_bin: usize, mean: f32) {
        vectorised!(V, {
            let (strips, mean) = (&mut self.strips[..WIDTH / V::LANES], V::splat(mean));
            for (k, powers) in
                (0..BINS).step_by(V::LANES).zip(half_bins.powers.chunks_exact(V::LANES))
            {
                let mut whole = [V::zero(); MOST_LANES];
                transpose(|row| powers[row][0] - mean, |channel, powers| whole[channel] = powers);
                let (row, strip) = ((first_bin + k) / WIDTH, (first_bin + k) % WIDTH / V::LANES);
                let rows = &mut strips[strip];
                transpose(
                    |row| powers[row][1] - mean,
                    #[inline(always)]
                    |channel, half| {
                        rows[(row + channel) % HEIGHT] = Complexes { re: whole[channel], im: half }
                    },
                );
            }
        })
    }

    /// Uses up the powers, whose bin 0 lies at the frequency `edge`, and fills `parts` strip by strip.
    /// Gives false if some part is too large to keep.
    pub fn transform(&mut self, edge: i64, mean: f32, parts: &mut [[Packed<V>; KEPT]]) -> bool {
        self.sum_over_rows();
        // Parting doubles the sums, and so does adding the whole bins' to the half bins'.
        let scale = 0.25 / (mean * (FFT_LEN as f32).sqrt());
        let slopes =
            [2 * edge, 2 * edge + 1].map(|half_bins| (HALF_BIN / 2).wrapping_mul(half_bins as u64));
        let turns = slopes.map(|slope| {
            let turn = |vector| slope.wrapping_mul((2 * HEIGHT * vector) as u64);
            std::array::from_fn(|vector| phase::cis((turn(vector) >> 32) as u32) * scale)
        });
        let mut fits = true;
        for (strip, parts) in parts[..Self::STRIPS].iter_mut().enumerate() {
            let is_odd = strip < Self::ODD_STRIPS;
            if strip == 0 || strip == Self::ODD_STRIPS {
                self.twiddles.set_sweep(|column| HALF_BIN * (usize::from(is_odd) * column) as u64);
            }
            let among_alike = if is_odd { strip } else { strip - Self::ODD_STRIPS };
            self.part(among_alike * V::LANES, is_odd);
            let first_lags =
                |half: usize, lane| slopes[half].wrapping_mul(Self::lag(strip, 0, lane) as u64);
            fits &= self.sum_over_columns(among_alike, first_lags, &turns, parts);
        }
        fits
    }

    fn sum_over_rows(&mut self) {
        vectorised!(V, {
            for (rows, even) in self.strips.iter_mut().zip(&mut *self.even) {
                let powers = &*rows;
                self.first.transform_with::<V, 32, 16>(
                    even,
                    #[inline(always)]
                    |j, i, _| powers[16 * j + i],
                    #[inline(always)]
                    |_, _, z, place| place.set(z),
                );
                self.first.transform_with::<V, 32, 16>(
                    rows,
                    #[inline(always)]
                    |j, i, z| z * Complexes::splat(self.half_steps[16 * j + i]),
                    #[inline(always)]
                    |_, _, z, place| place.set(z),
                );
            }
        })
    }

    /// Transposes the rows from `first` on for the second pass. A row plus its mirror's conjugate is twice
    /// the whole bins' sum, and their difference 2i times the half bins'.
    fn part(&mut self, first: usize, is_odd: bool) {
        vectorised!(V, {
            let place = |row: usize| shuffled::<16, 32>(row % HEIGHT);
            let (mut ups, mut downs) = ([0; MOST_LANES], [0; MOST_LANES]);
            for lane in 0..V::LANES {
                ups[lane] = place(first + lane);
                downs[lane] = place(HEIGHT - usize::from(is_odd) - first - lane);
            }
            let [whole, half] = &mut *self.rows;
            let tiles = whole.chunks_exact_mut(V::LANES).zip(half.chunks_exact_mut(V::LANES));
            let strips = if is_odd { &self.strips } else { &self.even };
            for (rows, (whole, half)) in strips.iter().zip(tiles) {
                let up = |lane: usize| &rows[ups[lane] % HEIGHT];
                let down = |lane: usize| &rows[downs[lane] % HEIGHT];
                transpose(
                    #[inline(always)]
                    |k| up(k).re + down(k).re,
                    |c, x| whole[c].re = x,
                );
                transpose(
                    #[inline(always)]
                    |k| up(k).im - down(k).im,
                    |c, x| whole[c].im = x,
                );
                transpose(
                    #[inline(always)]
                    |k| up(k).im + down(k).im,
                    |c, x| half[c].re = x,
                );
                transpose(
                    #[inline(always)]
                    |k| down(k).re - up(k).re,
                    |c, x| half[c].im = x,
                );
            }
        })
    }

    /// Finishes one strip. Each sum is turned from its own bin 0 to the frequency 0: by `first_lags` in
    /// the first vector, and by `turns` more in the others.
    fn sum_over_columns(
        &mut self,
        strip: usize,
        first_lags: impl Fn(usize, usize) -> u64,
        turns: &[[Complex32; KEPT]; 2],
        parts: &mut [Packed<V>; KEPT],
    ) -> bool {
        vectorised!(V, {
            let factors = self.twiddles.strip(strip, WIDTH);
            for (half, (rows, turns)) in self.rows.iter_mut().zip(turns).enumerate() {
                let first = Complexes::cis(|lane| first_lags(half, lane));
                self.second.transform_with::<V, 16, 16>(
                    rows,
                    #[inline(always)]
                    |j, i, z| z * factors.at(16 * j + i),
                    #[inline(always)]
                    |m, k, z, place| {
                        if (m + 4) % 16 < 8 {
                            place.set(z * (first * Complexes::splat(turns[(m + 4) % 16 * 16 + k])));
                        }
                    },
                );
            }
            let mut largest = V::zero();
            for (vector, packed) in parts.iter_mut().enumerate() {
                let place = shuffled::<16, 16>((vector + WIDTH - KEPT / 2) % WIDTH);
                let (whole, half) = (self.rows[0][place], self.rows[1][place]);
                largest = largest.max(whole.power() + half.power());
                *packed = Packed::new([whole + half, whole - half]);
            }
            !largest.reaches(V::splat(0.49 * RANGE * RANGE)).any()
        })
    }
}
