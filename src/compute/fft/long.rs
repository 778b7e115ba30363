//! One transform of a power of two, spread over the lanes, with the bits of rustfft's scalar code.
//!
//! Results were first made with that code, and must keep their bytes. So this makes the same sums in
//! the same order and fuses none: it decimates in time, from transforms of 8 or 16 points, in passes
//! of radix 4. Only the order of the butterflies differs.
//!
//! The samples are a matrix of R rows and C columns, n = row·C + column, where C is the largest power
//! of 4 that is at most √len. A *block* is as many neighbouring columns, or k, as there are lanes.
//!
//! ```text
//! early passes: transform each column, a column to a lane         -> bin k of each column, k < R
//! between:      [block of k][column, digits reversed][lane: k]
//! late passes:  for each k, combine the C columns, a k to a lane  -> bins k, k + R, k + 2R, ...
//! ```
//!
//! Each pass joins four transforms, the *quarters*, into one that is four times as long.

use super::Complexes;
use super::butterfly::{four, unfused};
use crate::compute::simd::{
    MOST_LANES, Routine, Tier, Vector, transpose, unroll, vectorised, with_room,
};
use crate::math::Complex32;

/// The real parts and the imaginary parts of the factors for some neighbouring k.
type Factors = [[f32; MOST_LANES]; 2];

pub struct Long {
    rows: usize,
    columns: usize,
    /// The points in each of the first transforms: 8 or 16.
    base: usize,
    /// exp(2πi·k / 16), for k under 4.
    sixteenths: [Complex32; 4],
    /// The three factors of each bin of a quarter, for one early pass after another.
    early: Vec<[Complex32; 3]>,
    /// The same for the late passes, for one block of k after another.
    late: Vec<[Factors; 3]>,
}

/// exp(2πi·k / n), rounded from f64.
fn turn(k: usize, n: usize) -> Complex32 {
    let (sin, cos) = libm::sincos(std::f64::consts::TAU / n as f64 * k as f64);
    Complex32::new(cos as f32, sin as f32)
}

/// The lengths of the transforms that each pass puts together in fours, on the way to `len`.
fn quarters(shortest: usize, len: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(shortest), |quarter| Some(4 * quarter)).take_while(move |&q| q < len)
}

/// A number under `count`, a power of 4, with its digits in base 4 in the opposite order.
#[inline(always)]
fn reversed(number: usize, count: usize) -> usize {
    // Reverse all the bits, and then swap the two of each digit back.
    let bits = ((number as u64) << 32).reverse_bits() >> (32 - count.ilog2());
    ((bits & 0x5555_5555) << 1 | (bits >> 1) & 0x5555_5555) as usize
}

impl Long {
    /// `None` unless `len` is a power of two that fills the lanes both ways.
    pub fn new(len: usize) -> Option<Self> {
        if !len.is_power_of_two() || len < MOST_LANES * MOST_LANES {
            return None;
        }
        let columns = 1 << (len.ilog2() / 4 * 2);
        let rows = len / columns;
        let base = if len.ilog2().is_multiple_of(2) { 16 } else { 8 };
        let mut early = Vec::new();
        for quarter in quarters(base, rows) {
            early.extend((0..quarter).map(|k| [1, 2, 3].map(|q| turn(q * k, 4 * quarter))));
        }
        let mut late = Vec::new();
        for first_k in (0..rows).step_by(MOST_LANES) {
            for quarter in quarters(1, columns) {
                let factors = |m: usize, q: usize| {
                    let turns: [_; MOST_LANES] = std::array::from_fn(|lane| {
                        turn(q * (first_k + lane + m * rows), 4 * quarter * rows)
                    });
                    [turns.map(|z| z.re), turns.map(|z| z.im)]
                };
                late.extend((0..quarter).map(|m| [1, 2, 3].map(|q| factors(m, q))));
            }
        }
        let sixteenths = std::array::from_fn(|k| turn(k, 16));
        Some(Self { rows, columns, base, sixteenths, early, late })
    }

    /// Transforms in place. The exponent has the sign of `sign`, which is 1 or -1.
    pub fn apply(&self, tier: Tier, sign: f32, samples: &mut [Complex32]) {
        struct Apply<'a>(&'a Long, f32, &'a mut [Complex32]);
        impl Routine for Apply<'_> {
            type Output = ();

            fn run<V: Vector>(self) {
                let Self(long, sign, samples) = self;
                with_room::<V, _>(2 * (long.rows + samples.len() / V::LANES), |room| {
                    let (block, between) = Complexes::of_pairs(room).split_at_mut(long.rows);
                    // With a negative exponent it is the conjugate of the conjugates' transform.
                    long.early_passes(samples, sign, block, between);
                    long.late_passes(between, sign, samples);
                });
            }
        }
        assert_eq!(samples.len(), self.rows * self.columns);
        tier.run(Apply(self, sign, samples));
    }

    /// Fills `between` from the samples. `block` is room for the rows of one block of columns.
    fn early_passes<V: Vector>(
        &self,
        samples: &[Complex32],
        sign: f32,
        block: &mut [Complexes<V>],
        between: &mut [Complexes<V>],
    ) {
        let Self { rows, columns, base, .. } = *self;
        vectorised!(V, {
            for first_column in (0..columns).step_by(V::LANES) {
                // The first transforms, each of rows that lie `step` apart.
                let step = rows / base;
                for lowest in 0..step {
                    let point = {
                        #[inline(always)]
                        |n: usize| {
                            let z = Complexes::<V>::read(
                                &samples[(lowest + n * step) * columns + first_column..],
                            );
                            Complexes { re: z.re, im: z.im * V::splat(sign) }
                        }
                    };
                    let bins = &mut block[reversed(lowest, step) * base..][..base];
                    match base {
                        8 => bins.copy_from_slice(&unfused::<V, 8>(point)),
                        _ => self.sixteen(point, bins),
                    }
                }
                combine(
                    block,
                    base,
                    &self.early,
                    #[inline(always)]
                    |&factor| Complexes::splat(factor),
                );
                // Transposing a tile turns a column to a lane into a k to a lane.
                for (tile, to) in block.chunks_exact(V::LANES).zip(between.chunks_mut(columns)) {
                    unroll!(part in 0..2 => transpose::<V>(
                        #[inline(always)]
                        |k| [tile[k].re, tile[k].im][part],
                        #[inline(always)]
                        |lane, values| {
                            let column = first_column + Complexes::<V>::place_read(lane);
                            let z = &mut to[reversed(column, columns)];
                            *[&mut z.re, &mut z.im][part] = values;
                        },
                    ));
                }
            }
        })
    }

    /// Combines the columns of each block of `between`, and writes the bins in their order.
    fn late_passes<V: Vector>(
        &self,
        between: &mut [Complexes<V>],
        sign: f32,
        bins: &mut [Complex32],
    ) {
        let per_block = self.late.len() / (self.rows / MOST_LANES);
        vectorised!(V, {
            for (block, first_k) in between.chunks_mut(self.columns).zip((0..).step_by(V::LANES)) {
                combine(
                    block,
                    1,
                    &self.late[first_k / MOST_LANES * per_block..],
                    #[inline(always)]
                    |[re, im]| Complexes::from_parts(re, im, first_k % MOST_LANES),
                );
                for (z, bins) in block.iter().zip(bins.chunks_exact_mut(self.rows)) {
                    Complexes { re: z.re, im: z.im * V::splat(sign) }.write(&mut bins[first_k..]);
                }
            }
        })
    }

    /// By split radix with conjugate pairs: the even points, and those at 4n + 1 and at 4n - 1.
    #[inline(always)]
    fn sixteen<V: Vector>(&self, x: impl Fn(usize) -> Complexes<V>, bins: &mut [Complexes<V>]) {
        let even = unfused::<V, 8>(
            #[inline(always)]
            |n| x(2 * n),
        );
        let mut above = four([x(1), x(5), x(9), x(13)]);
        let mut below = four([x(15), x(3), x(7), x(11)]);
        unroll!(k in 0..4 => {
            if k > 0 {
                above[k] = above[k].times(Complexes::splat(self.sixteenths[k]));
                below[k] = below[k].times(Complexes::splat(self.sixteenths[k].conj()));
            }
            let odd = above[k] + below[k];
            [bins[k], bins[k + 8]] = [even[k] + odd, even[k] - odd];
            [bins[k + 4], bins[k + 12]] = even[k + 4].plus_minus_i(above[k] - below[k]);
        });
    }
}

/// Puts the transforms of `shortest` points that fill a block together, four at a time, into one.
#[inline(always)]
fn combine<V: Vector, F>(
    block: &mut [Complexes<V>],
    shortest: usize,
    mut factors: &[[F; 3]],
    in_lanes: impl Fn(&F) -> Complexes<V>,
) {
    for quarter in quarters(shortest, block.len()) {
        let own = factors.split_off(..quarter).expect("each pass has its factors");
        for joined in block.chunks_exact_mut(4 * quarter) {
            let (low, high) = joined.split_at_mut(2 * quarter);
            let ((a, b), (c, d)) = (low.split_at_mut(quarter), high.split_at_mut(quarter));
            for (k, [once, twice, thrice]) in own.iter().enumerate() {
                [a[k], b[k], c[k], d[k]] = four([
                    a[k],
                    b[k].times(in_lanes(once)),
                    c[k].times(in_lanes(twice)),
                    d[k].times(in_lanes(thrice)),
                ]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rustfft::{FftDirection, FftPlannerScalar};

    use super::*;
    use crate::math::random::Random;

    #[test]
    fn every_tier_gives_the_bits_of_rustffts_scalar_code() {
        let mut random = Random::new(1);
        let bits = |bins: &[Complex32]| {
            Vec::from_iter(bins.iter().map(|z| [z.re, z.im].map(f32::to_bits)))
        };
        for len in (8..=20).map(|power| 1 << power) {
            let long = Long::new(len).unwrap();
            let samples = Vec::from_iter((0..len).map(|_| random.noise()));
            for (sign, direction) in [(1.0, FftDirection::Inverse), (-1.0, FftDirection::Forward)] {
                let mut expected = samples.clone();
                FftPlannerScalar::new().plan_fft(len, direction).process(&mut expected);
                for tier in Tier::available() {
                    let mut bins = samples.clone();
                    long.apply(tier, sign, &mut bins);
                    assert!(bits(&bins) == bits(&expected), "{len} points, sign {sign}, on {tier}");
                }
            }
        }
    }
}
