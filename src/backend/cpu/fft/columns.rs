//! The transform of one strip of columns, in two passes through the first-level cache.

use std::cell::Cell;

use super::super::simd::Vector;
use super::Complexes;
use super::butterfly::butterfly;
use crate::math::{Complex32, phase};

/// Transforms strips of one height.
pub struct Columns<V> {
    /// The work space, in which a caller may leave the input.
    pub rows: Vec<Complexes<V>>,
    /// exp(2πi·k·i / (A·B)) at k·B + i.
    twiddles: Vec<Complex32>,
}

impl<V: Vector> Columns<V> {
    /// For a height of A·B.
    pub fn new<const A: usize, const B: usize>() -> Self {
        let twiddle = |index: usize| {
            let turns = (index / B * (index % B)) as f64 / (A * B) as f64;
            phase::cis((phase::fixed(turns) >> 32) as u32)
        };
        Self { rows: vec![Complexes::zero(); A * B], twiddles: (0..A * B).map(twiddle).collect() }
    }

    /// Takes row j·B + i from `input(j, i, what rows holds there)`, with j changing fastest, and
    /// gives row m·A + k of its transform to `output(m, k, _)`.
    #[inline(always)]
    pub fn transform<const A: usize, const B: usize>(
        &mut self,
        input: impl Fn(usize, usize, Complexes<V>) -> Complexes<V>,
        mut output: impl FnMut(usize, usize, Complexes<V>),
    ) {
        assert!(self.rows.len() == A * B);
        let rows = Cell::from_mut(&mut self.rows[..]).as_slice_of_cells();
        let twiddles = &self.twiddles[..A * B];
        for i in 0..B {
            butterfly::<V, A>(
                #[inline(always)]
                |j| input(j, i, rows[j * B + i].get()),
                #[inline(always)]
                |k, z| rows[k * B + i].set(z),
            );
        }
        for k in 0..A {
            butterfly::<V, B>(
                #[inline(always)]
                |i| match (i, rows[k * B + i].get()) {
                    (0, z) => z,
                    (_, z) => z * Complexes::splat(twiddles[k * B + i]),
                },
                #[inline(always)]
                |m, z| output(m, k, z),
            );
        }
    }
}
