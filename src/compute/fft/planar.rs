//! Transforms of any power of two, whose bits are the same with every set of vector instructions.
//!
//! A *planar* array of N complex numbers is N real parts and then N imaginary parts. It is taken
//! as a matrix of H rows and W columns. The columns are transformed, turned by exp(2πi·k·c / N) and
//! transposed, and then the columns of that are transformed. A lane always holds one column, and no
//! product is fused with a sum, so the width of a vector changes nothing. Nothing is scaled.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

use super::Complexes;
use super::strip::{Strip, turn};
use crate::compute::pages;
use crate::compute::simd::{
    MOST_LANES, Routine, Tier, Vector, load, store, transpose, unroll, vectorised,
};
use crate::math::Complex32;

/// Values of f32 that start at the edge of a cache line, so that no vector straddles two.
#[derive(Debug, Default)]
pub struct Floats {
    room: Vec<f32>,
    len: usize,
}

impl Floats {
    pub fn zeros(len: usize) -> Self {
        let mut room = vec![0.0; len + MOST_LANES];
        pages::advise(&mut room);
        Self { room, len }
    }

    fn start(&self) -> usize {
        self.room.as_ptr().addr().wrapping_neg() % 64 / size_of::<f32>()
    }
}

impl Deref for Floats {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.room[self.start()..][..self.len]
    }
}

impl DerefMut for Floats {
    fn deref_mut(&mut self) -> &mut [f32] {
        let start = self.start();
        &mut self.room[start..][..self.len]
    }
}

/// The transforms of planar arrays of one length.
#[derive(Clone)]
pub struct Planar {
    tables: Arc<Tables>,
    tier: Tier,
}

struct Tables {
    len: usize,
    down: Strip,
    across: Strip,
    /// exp(2πi·k·c / N), planar, in strips of 16 columns.
    turns: Floats,
}

impl Planar {
    /// The shortest length.
    pub const LEAST: usize = 1024;

    /// The transforms of `len` points, a power of two from [`Self::LEAST`] up.
    pub fn new(len: usize, tier: Tier) -> Self {
        static KEPT: Mutex<BTreeMap<usize, Arc<Tables>>> = Mutex::new(BTreeMap::new());
        assert!(len.is_power_of_two() && len >= Self::LEAST);
        let mut kept = KEPT.lock().expect("making tables does not panic");
        Self {
            tables: Arc::clone(kept.entry(len).or_insert_with(|| Tables::new(len).into())),
            tier,
        }
    }

    /// `spectrum[k]` = Σ `samples[n]`·exp(-2πi·k·n / N).
    pub fn forward(&self, samples: &[f32], spectrum: &mut [f32]) {
        self.run(samples, None, spectrum);
    }

    /// `samples[n]` = Σ `spectrum[k]`·`factors[k]`·exp(2πi·k·n / N).
    ///
    /// If `samples` has room for N values only, it gets the powers of those.
    pub fn inverse(&self, spectrum: &[f32], factors: &[f32], samples: &mut [f32]) {
        self.run(spectrum, Some(factors), samples);
    }

    fn run(&self, input: &[f32], factors: Option<&[f32]>, output: &mut [f32]) {
        let tables = &*self.tables;
        with_scratch(4 * tables.len + 2 * tables.across.len(), |scratch| {
            self.tier.run(Transform { tables, input, factors, output, scratch });
        });
    }
}

impl Tables {
    fn new(len: usize) -> Self {
        let height = 1 << (len.ilog2() / 2);
        let mut turns = Floats::zeros(2 * len);
        for place in 0..len {
            let column = place / (MOST_LANES * height) * MOST_LANES + place % MOST_LANES;
            let turn = turn(place / MOST_LANES % height * column, len);
            turns[place] = turn.re;
            turns[len + place] = turn.im;
        }
        Self { len, down: Strip::new(height), across: Strip::new(len / height), turns }
    }
}

/// Lends this thread's scratch space, which holds anything.
fn with_scratch(len: usize, work: impl FnOnce(&mut [f32])) {
    thread_local!(static SCRATCH: RefCell<Floats> = RefCell::default());
    SCRATCH.with_borrow_mut(|scratch| {
        if scratch.len < len {
            *scratch = Floats::zeros(len);
        }
        work(&mut scratch[..len]);
    });
}

/// Aligned floats, as vectors of complex numbers.
#[inline(always)]
fn complexes<V: Vector>(floats: &mut [f32]) -> &mut [Complexes<V>] {
    // SAFETY: any bits are valid in a vector, and in an f32.
    let (before, vectors, _) = unsafe { floats.align_to_mut() };
    assert!(before.is_empty());
    vectors
}

struct Transform<'a> {
    tables: &'a Tables,
    input: &'a [f32],
    /// Without these, the transform is the forward one.
    factors: Option<&'a [f32]>,
    output: &'a mut [f32],
    scratch: &'a mut [f32],
}

impl Routine for Transform<'_> {
    type Output = ();

    fn run<V: Vector>(self) {
        let Self { tables, input, factors, output, scratch } = self;
        let len = tables.len;
        let (middle, strips) = scratch.split_at_mut(2 * len);
        let (middle, strips) = (complexes::<V>(middle), complexes::<V>(strips));
        assert!(input.len() == 2 * len && factors.is_none_or(|factors| factors.len() == 2 * len));
        // Exchanging the real and imaginary parts, going in and out, negates the exponent.
        let [re, im] = if factors.is_some() { [0, len] } else { [len, 0] };
        // SAFETY: `down` asks for places under `len` only, and the arrays are twice as long.
        let at = unsafe {
            #[inline(always)]
            |values: &[f32], place: usize| Complexes::<V> {
                re: load(values, re + place),
                im: load(values, im + place),
            }
        };
        match factors {
            None => tables.down(
                strips,
                middle,
                #[inline(always)]
                |place| at(input, place),
            ),
            Some(factors) => tables.down(
                strips,
                middle,
                #[inline(always)]
                |place| at(input, place).times(at(factors, place)),
            ),
        }
        if output.len() == len {
            tables.across(
                middle,
                #[inline(always)]
                // SAFETY: `across` gives places under `len` only.
                |place, z| unsafe { store(output, place, z.norm()) },
            );
        } else {
            assert!(output.len() == 2 * len);
            tables.across(
                middle,
                #[inline(always)]
                // SAFETY: as above, and the array is twice as long.
                |place, z| unsafe {
                    store(output, re + place, z.re);
                    store(output, im + place, z.im);
                },
            );
        }
    }
}

impl Tables {
    /// The first half. `middle` gets the transposed matrix, strip by strip.
    #[inline(always)]
    fn down<V: Vector>(
        &self,
        strips: &mut [Complexes<V>],
        middle: &mut [Complexes<V>],
        input: impl Fn(usize) -> Complexes<V>,
    ) {
        vectorised!(V, {
            let (height, width) = (self.down.len(), self.across.len());
            let (turns, len) = (&*self.turns, self.len);
            let places = &self.down.places;
            // Memory is read in order, which is far quicker than down its columns. A gap between the
            // strips keeps them in different sets of the cache.
            let strips = &mut strips[..width / V::LANES * (height + 1)];
            for row in (0..height).step_by(4) {
                for (strip, rows) in strips.chunks_exact_mut(height + 1).enumerate() {
                    let rows = &mut rows[row..row + 4];
                    unroll!(i in 0..4 => rows[i] = input((row + i) * width + strip * V::LANES));
                }
            }
            for (column, rows) in (0..).step_by(V::LANES).zip(strips.chunks_exact_mut(height + 1)) {
                let rows = &mut rows[..height];
                self.down.first_pass_in_place(rows);
                let strip = column / MOST_LANES * MOST_LANES * height + column % MOST_LANES;
                self.down.other_passes(
                    rows,
                    #[inline(always)]
                    |k, z, row| {
                        let place = strip + k * MOST_LANES;
                        // SAFETY: k is under the height, so the place is under `len`.
                        let (re, im) = unsafe { (load(turns, place), load(turns, len + place)) };
                        *row = z.times(Complexes { re, im });
                    },
                );
                for (tile, places) in places.chunks_exact(V::LANES).enumerate() {
                    let to = &mut middle[tile * width + column..][..V::LANES];
                    // SAFETY: every place is that of a row.
                    let row = unsafe {
                        #[inline(always)]
                        |k: usize| rows.get_unchecked(places[k] as usize)
                    };
                    transpose(|k| row(k).re, |c, re| to[c].re = re);
                    transpose(|k| row(k).im, |c, im| to[c].im = im);
                }
            }
        })
    }

    /// The second half.
    #[inline(always)]
    fn across<V: Vector>(
        &self,
        middle: &mut [Complexes<V>],
        mut output: impl FnMut(usize, Complexes<V>),
    ) {
        vectorised!(V, {
            let height = self.down.len();
            for (strip, rows) in middle.chunks_exact_mut(self.across.len()).enumerate() {
                self.across.first_pass_in_place(rows);
                self.across.other_passes(
                    rows,
                    #[inline(always)]
                    |m, z, _| output(m * height + strip * V::LANES, z),
                );
            }
        })
    }
}

/// The power spectra of short frames with no window, [`Frames::AT_ONCE`] side by side.
pub struct Frames {
    strip: Strip,
    tier: Tier,
}

impl Frames {
    /// The frames that one call transforms.
    pub const AT_ONCE: usize = MOST_LANES;

    /// For frames whose length is a power of two from 16 up.
    pub fn new(len: usize, tier: Tier) -> Self {
        assert!(len.is_power_of_two() && len >= Strip::LEAST);
        Self { strip: Strip::new(len), tier }
    }

    /// `powers[k][f]` = |Σ `samples[f·N + n]`·exp(-2πi·k·n / N)|².
    pub fn powers(&self, samples: &[Complex32], powers: &mut [[f32; Self::AT_ONCE]]) {
        struct Powers<'a>(&'a Frames, &'a [f32], &'a mut [f32], &'a mut [f32]);
        impl Routine for Powers<'_> {
            type Output = ();

            fn run<V: Vector>(self) {
                let Self(frames, parts, powers, scratch) = self;
                frames.of_parts::<V>(parts, powers, complexes(scratch));
            }
        }
        let len = self.strip.len();
        assert!(samples.len() == len * Self::AT_ONCE && powers.len() == len);
        // SAFETY: a complex number is two values of f32, as in C.
        let parts =
            unsafe { std::slice::from_raw_parts(samples.as_ptr().cast(), 2 * samples.len()) };
        with_scratch(2 * len * MOST_LANES, |scratch| {
            self.tier.run(Powers(self, parts, powers.as_flattened_mut(), scratch));
        });
    }

    fn of_parts<V: Vector>(&self, parts: &[f32], powers: &mut [f32], rows: &mut [Complexes<V>]) {
        vectorised!(V, {
            let len = self.strip.len();
            let rows = &mut rows[..len];
            for first in (0..Self::AT_ONCE).step_by(V::LANES) {
                for (tile, rows) in rows.chunks_exact_mut(V::LANES / 2).enumerate() {
                    transpose::<V>(
                        #[inline(always)]
                        // SAFETY: `parts` holds all the frames, and the tile lies within one.
                        |frame| unsafe { load(parts, (first + frame) * 2 * len + tile * V::LANES) },
                        // The parts are exchanged, which negates the exponent.
                        #[inline(always)]
                        |part, values| match part % 2 {
                            0 => rows[part / 2].im = values,
                            _ => rows[part / 2].re = values,
                        },
                    );
                }
                self.strip.first_pass_in_place(rows);
                self.strip.other_passes(
                    rows,
                    #[inline(always)]
                    // SAFETY: `powers` has a place for each bin of each frame.
                    |k, z, _| unsafe {
                        store(powers, k * Self::AT_ONCE + first, z.norm());
                    },
                );
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::Random;

    fn noise(len: usize) -> Vec<Complex32> {
        let mut random = Random::new(len as u64);
        (0..len).map(|_| random.noise()).collect()
    }

    fn plain(samples: &[Complex32]) -> Vec<Complex32> {
        let mut spectrum = samples.to_vec();
        rustfft::FftPlanner::new().plan_fft_forward(samples.len()).process(&mut spectrum);
        spectrum
    }

    #[test]
    fn every_tier_gives_the_same_bits_of_the_right_transform() {
        for len in (10..=20).map(|power| 1usize << power) {
            let samples = noise(len);
            let planar =
                Vec::from_iter(samples.iter().map(|z| z.re).chain(samples.iter().map(|z| z.im)));
            let factors = [vec![0.0; len], vec![1.0 / len as f32; len]].concat();
            let outputs = Vec::from_iter(Tier::available().into_iter().map(|tier| {
                let [mut spectrum, mut back, mut powers] = [2, 2, 1].map(|n| vec![0.0; n * len]);
                let fft = Planar::new(len, tier);
                fft.forward(&planar, &mut spectrum);
                fft.inverse(&spectrum, &factors, &mut back);
                fft.inverse(&spectrum, &factors, &mut powers);
                [spectrum, back, powers]
            }));
            assert!(outputs.iter().all(|output| *output == outputs[0]), "length {len}");
            let [spectrum, back, powers] = &outputs[0];
            for (k, expected) in plain(&samples).into_iter().enumerate() {
                let at = |planar: &[f32]| Complex32::new(planar[k], planar[len + k]);
                assert!((at(spectrum) - expected).norm() < 3e-6 * (len as f32).sqrt(), "{len}");
                assert!((at(back) - samples[k] * Complex32::I).norm() < 3e-6, "{len}");
                assert_eq!(powers[k], at(back).norm_sqr());
            }
        }
    }

    #[test]
    fn frames_are_transformed_side_by_side() {
        for len in [32, 64, 128, 1024] {
            let samples = noise(len * Frames::AT_ONCE);
            let outputs = Vec::from_iter(Tier::available().into_iter().map(|tier| {
                let mut powers = vec![[0.0; Frames::AT_ONCE]; len];
                Frames::new(len, tier).powers(&samples, &mut powers);
                powers
            }));
            assert!(outputs.iter().all(|output| *output == outputs[0]), "length {len}");
            for (frame, samples) in samples.chunks(len).enumerate() {
                for (powers, expected) in outputs[0].iter().zip(plain(samples)) {
                    assert!((powers[frame] - expected.norm_sqr()).abs() < 1e-5 * len as f32);
                }
            }
        }
    }
}
