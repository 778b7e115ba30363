//! The transform of one strip of any power of two, with the same bits on every tier and on a GPU.
//!
//! It decimates in frequency, in passes of radix 8 and then of radix 4. No product is fused with a
//! sum, and a lane holds a whole transform, so the width of a vector changes nothing.

use super::Complexes;
use super::butterfly::unfused;
use crate::compute::simd::{Routine, Tier, Vector, load, store, transpose, unroll, vectorised};
use crate::math::{Complex32, phase};

/// Transforms strips of one length, in place.
pub struct Strip {
    len: usize,
    /// All passes but the last, which turns nothing.
    passes: Vec<Pass>,
    last_radix: usize,
    /// The lowest row of the result that each butterfly of the last pass gives.
    results: Vec<u32>,
    /// Where each row of the result is left.
    pub places: Vec<u32>,
}

struct Pass {
    radix: usize,
    /// For a span of S rows, exp(2πi·i·r / S) at i·radix + r.
    twiddles: Vec<Complex32>,
}

/// exp(2πi·k / n), for n a power of two.
pub fn turn(k: usize, n: usize) -> Complex32 {
    phase::cis((((k as u64) << 32) / n as u64) as u32)
}

impl Strip {
    /// The shortest transform.
    pub const LEAST: usize = 16;

    pub fn new(len: usize) -> Self {
        assert!(len.is_power_of_two() && len >= Self::LEAST);
        let fours = [0, 2, 1][len.ilog2() as usize % 3];
        let eights = (len.ilog2() as usize - 2 * fours) / 3;
        let radices = [vec![8; eights], vec![4; fours]].concat();
        let (&last_radix, earlier) = radices.split_last().expect("there are two passes or more");
        let mut span = len;
        let mut passes = Vec::new();
        for &radix in earlier {
            let twiddles = (0..span).map(|n| turn(n / radix * (n % radix), span)).collect();
            passes.push(Pass { radix, twiddles });
            span /= radix;
        }
        let place = |mut k: usize| {
            let reverse_digit = |place: usize, radix: &usize| {
                let digit = k % radix;
                k /= radix;
                place * radix + digit
            };
            radices.iter().fold(0, reverse_digit) as u32
        };
        let places: Vec<u32> = (0..len).map(place).collect();
        let mut results = vec![0; len / last_radix];
        for k in 0..results.len() {
            results[places[k] as usize / last_radix] = k as u32;
        }
        Self { len, passes, last_radix, results, places }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Starts a transform whose row n is `input(n)`.
    #[inline(always)]
    pub fn first_pass<V: Vector>(
        &self,
        rows: &mut [Complexes<V>],
        input: impl Fn(usize) -> Complexes<V>,
    ) {
        self.passes[0].run(rows, Some(input));
    }

    /// Starts the transform of `rows` themselves.
    #[inline(always)]
    pub fn first_pass_in_place<V: Vector>(&self, rows: &mut [Complexes<V>]) {
        self.passes[0].in_place(rows);
    }

    /// Ends a transform, and gives row k of the result to `output(k, _, its place in rows)`.
    #[inline(always)]
    pub fn other_passes<V: Vector>(
        &self,
        rows: &mut [Complexes<V>],
        output: impl FnMut(usize, Complexes<V>, &mut Complexes<V>),
    ) {
        for pass in &self.passes[1..] {
            pass.in_place(rows);
        }
        match self.last_radix {
            8 => self.last_pass::<V, 8>(rows, output),
            _ => self.last_pass::<V, 4>(rows, output),
        }
    }

    #[inline(always)]
    fn last_pass<V: Vector, const R: usize>(
        &self,
        rows: &mut [Complexes<V>],
        mut output: impl FnMut(usize, Complexes<V>, &mut Complexes<V>),
    ) {
        let step = self.results.len();
        for (rows, &lowest) in rows.as_chunks_mut::<R>().0.iter_mut().zip(&self.results) {
            let x = unfused::<V, R>(
                #[inline(always)]
                |r| rows[r],
            );
            unroll!(r in 0..R => output(lowest as usize + r * step, x[r], &mut rows[r]));
        }
    }

    /// Transforms `rows`, and leaves row k of the result at `places[k]`.
    #[inline(always)]
    pub fn in_place<V: Vector>(&self, rows: &mut [Complexes<V>]) {
        self.first_pass_in_place(rows);
        self.other_passes(
            rows,
            #[inline(always)]
            |_, z, place| *place = z,
        );
    }

    /// Transforms each run of [`len`](Self::len) samples in place.
    pub fn each(&self, tier: Tier, samples: &mut [Complex32]) {
        struct Each<'a>(&'a Strip, &'a mut [Complex32]);
        impl Routine for Each<'_> {
            type Output = ();

            fn run<V: Vector>(self) {
                let Self(strip, samples) = self;
                let mut rows = vec![Complexes::<V>::zero(); strip.len];
                for runs in samples.chunks_mut(V::LANES * strip.len) {
                    strip.side_by_side(runs, &mut rows);
                }
            }
        }
        assert!(samples.len().is_multiple_of(self.len));
        tier.run(Each(self, samples));
    }

    /// Spare lanes repeat the last run.
    fn side_by_side<V: Vector>(&self, runs: &mut [Complex32], rows: &mut [Complexes<V>]) {
        vectorised!(V, {
            let last = runs.len() / self.len - 1;
            gather(runs, |lane| lane.min(last) * self.len, rows);
            self.in_place(rows);
            self.scatter(rows, runs);
        })
    }

    /// Sets each run of [`len`](Self::len) samples to one lane of what [`in_place`](Self::in_place) left.
    #[inline(always)]
    pub fn scatter<V: Vector>(&self, rows: &[Complexes<V>], runs: &mut [Complex32]) {
        let count = runs.len() / self.len;
        // SAFETY: a complex number is two values of f32, as in C.
        let parts: &mut [f32] = unsafe { runs.align_to_mut().1 };
        for (tile, places) in self.places[..self.len].chunks_exact(V::LANES / 2).enumerate() {
            transpose::<V>(
                #[inline(always)]
                |part| {
                    let z = rows[places[part / 2] as usize];
                    if part % 2 == 0 { z.re } else { z.im }
                },
                #[inline(always)]
                |lane, values| {
                    if lane < count {
                        // SAFETY: the tile lies within one of the runs.
                        unsafe { store(parts, 2 * lane * self.len + tile * V::LANES, values) };
                    }
                },
            );
        }
    }
}

/// Fills each lane of a strip with the samples from `first(lane)` on.
#[inline(always)]
pub fn gather<V: Vector>(
    samples: &[Complex32],
    first: impl Fn(usize) -> usize,
    rows: &mut [Complexes<V>],
) {
    let mut firsts = [0; crate::compute::simd::MOST_LANES];
    for (lane, place) in firsts[..V::LANES].iter_mut().enumerate() {
        *place = first(lane);
        assert!(*place + rows.len() <= samples.len());
    }
    // SAFETY: a complex number is two values of f32, as in C.
    let parts: &[f32] = unsafe { samples.align_to().1 };
    for (tile, rows) in rows.chunks_exact_mut(V::LANES / 2).enumerate() {
        transpose::<V>(
            #[inline(always)]
            // SAFETY: each lane's samples were seen to reach as far as the rows.
            |lane| unsafe { load(parts, 2 * firsts[lane] + tile * V::LANES) },
            #[inline(always)]
            |part, values| match part % 2 {
                0 => rows[part / 2].re = values,
                _ => rows[part / 2].im = values,
            },
        );
    }
}

impl Pass {
    fn in_place<V: Vector>(&self, rows: &mut [Complexes<V>]) {
        vectorised!(V, {
            for span in rows.chunks_exact_mut(self.twiddles.len()) {
                self.run(span, None::<fn(usize) -> _>);
            }
        })
    }

    /// Works on one span of rows, which come from `input` if there is one.
    #[inline(always)]
    fn run<V: Vector>(
        &self,
        rows: &mut [Complexes<V>],
        input: Option<impl Fn(usize) -> Complexes<V>>,
    ) {
        match self.radix {
            8 => self.of_radix::<V, 8>(rows, input),
            _ => self.of_radix::<V, 4>(rows, input),
        }
    }

    #[inline(always)]
    fn of_radix<V: Vector, const R: usize>(
        &self,
        rows: &mut [Complexes<V>],
        input: Option<impl Fn(usize) -> Complexes<V>>,
    ) {
        assert!(rows.len() == self.twiddles.len());
        let step = rows.len() / R;
        let start = rows.as_mut_ptr();
        // With i under `step` and r under R, nothing wraps. Saying so spares the checks.
        let row = |i: usize, r: usize| i.wrapping_add(r.wrapping_mul(step));
        for (i, twiddles) in self.twiddles.as_chunks::<R>().0.iter().enumerate() {
            let x = unfused::<V, R>(
                #[inline(always)]
                |r| match &input {
                    Some(input) => input(row(i, r)),
                    // SAFETY: i is under `step` and r is under R.
                    None => unsafe { start.add(row(i, r)).read() },
                },
            );
            unroll!(r in 0..R => {
                let turned = if r == 0 { x[r] } else { x[r].times(Complexes::splat(twiddles[r])) };
                // SAFETY: as above.
                unsafe { start.add(row(i, r)).write(turned) };
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::Random;

    #[test]
    fn every_tier_gives_the_same_bits_of_the_plain_sum() {
        let mut random = Random::new(1);
        for len in [16, 32, 64, 128, 256, 1024] {
            let samples = Vec::from_iter((0..19 * len).map(|_| random.noise()));
            let on_tier = |tier| {
                let mut bins = samples.clone();
                Strip::new(len).each(tier, &mut bins);
                bins
            };
            let results = Vec::from_iter(Tier::available().into_iter().map(on_tier));
            assert!(results.iter().all(|bins| *bins == results[0]));
            for (k, bin) in results[0][18 * len..].iter().enumerate() {
                let terms = samples[18 * len..].iter().enumerate();
                let plain: Complex32 = terms.map(|(n, z)| z * turn(n * k % len, len)).sum();
                assert!((bin - plain).norm() < 1e-5 * (len as f32).sqrt(), "bin {k} of {len}");
            }
        }
    }
}
