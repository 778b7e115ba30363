//! The factors exp(2πi·(slope(row)·column + sweep(row))) of a matrix, from tables that stay in cache.
//!
//! Both the de-chirp and the twiddles between the passes of a long transform have this form.

use super::Complexes;
use crate::compute::simd::{Vector, flat, vectorised};
use crate::math::Complex32;

/// A factor is that of its strip's first column, times that of its lane in the first strip.
pub struct Twiddles<V> {
    /// The first strip, without the sweep.
    by_lane: Vec<Complexes<V>>,
    /// The first column of each strip in turn, without the sweep, a row to a lane.
    by_strip: Vec<Complexes<V>>,
    /// The sweep, a row to a lane.
    sweep: Vec<Complexes<V>>,
    /// The real and the imaginary parts of one strip's first column.
    current: [Vec<V>; 2],
}

/// The factors of one strip.
#[derive(Clone, Copy)]
pub struct Factors<'a, V> {
    by_lane: &'a [Complexes<V>],
    re: &'a [f32],
    im: &'a [f32],
}

impl<V: Vector> Twiddles<V> {
    /// Factors that are all 1.
    pub fn new(height: usize, strips: usize) -> Self {
        let (one, vectors) = (Complexes::splat(Complex32::ONE), height / V::LANES);
        Self {
            by_lane: vec![one; height],
            by_strip: vec![one; strips * vectors],
            sweep: vec![one; vectors],
            current: [vec![V::zero(); vectors], vec![V::zero(); vectors]],
        }
    }

    /// Sets slope(row)·column, in units of 2^-64 turn.
    ///
    /// Rows may be in any order, and columns in any in which a strip's number and a lane's add.
    pub fn set_slopes(&mut self, phase: impl Fn(usize, usize) -> u64) {
        vectorised!(V, {
            for (row, factors) in self.by_lane.iter_mut().enumerate() {
                *factors = Complexes::cis(|lane| phase(row, lane));
            }
            for (strip, column) in self.by_strip.chunks_mut(self.sweep.len()).enumerate() {
                for (i, factors) in column.iter_mut().enumerate() {
                    *factors = Complexes::cis(|lane| phase(i * V::LANES + lane, strip * V::LANES));
                }
            }
        })
    }

    /// Sets sweep(row), in the same units.
    pub fn set_sweep(&mut self, phase: impl Fn(usize) -> u64) {
        vectorised!(V, {
            for (i, factors) in self.sweep.iter_mut().enumerate() {
                *factors = Complexes::cis(|lane| phase(i * V::LANES + lane));
            }
        })
    }

    /// The factors of the first `height` rows of a strip, which are all of them.
    ///
    /// Taking the height from the caller lets the compiler drop the checks of the row.
    #[inline(always)]
    pub fn strip(&mut self, strip: usize, height: usize) -> Factors<'_, V> {
        let [re, im] = &mut self.current;
        let column = &self.by_strip[strip * self.sweep.len()..];
        for i in 0..self.sweep.len() {
            Complexes { re: re[i], im: im[i] } = column[i] * self.sweep[i];
        }
        Factors {
            by_lane: &self.by_lane[..height],
            re: &flat(re)[..height],
            im: &flat(im)[..height],
        }
    }
}

impl<V: Vector> Factors<'_, V> {
    #[inline(always)]
    pub fn at(self, row: usize) -> Complexes<V> {
        self.by_lane[row] * Complexes::splat(Complex32::new(self.re[row], self.im[row]))
    }
}
