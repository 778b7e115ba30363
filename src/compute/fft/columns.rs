//! The transform of one strip of columns, in place, in two passes through the first-level cache.

use std::cell::Cell;

use super::Complexes;
use super::butterfly::butterfly;
use crate::compute::simd::Vector;
use crate::math::{Complex32, phase};

/// Transforms strips of A·B rows.
pub struct Columns {
    /// exp(2πi·k·i / (A·B)) at k·B + i.
    twiddles: Vec<Complex32>,
}

impl Columns {
    pub fn new<const A: usize, const B: usize>() -> Self {
        let twiddle = |index: usize| {
            let turns = (index / B * (index % B)) as f64 / (A * B) as f64;
            phase::cis_of_turns(turns)
        };
        Self { twiddles: (0..A * B).map(twiddle).collect() }
    }

    /// Transforms `rows`, and leaves row m·A + k of the result at k·B + m: see [`shuffled`].
    #[inline(always)]
    pub fn transform<V: Vector, const A: usize, const B: usize>(&self, rows: &mut [Complexes<V>]) {
        self.transform_with::<V, A, B>(rows, |_, _, z| z, |_, _, z, place| place.set(z));
    }

    /// Takes row j·B + i from `input(j, i, rows[j·B + i])`, with j changing fastest, and gives row
    /// m·A + k of the result to `output(m, k, _, rows[k·B + m])`, with m changing fastest.
    #[inline(always)]
    pub fn transform_with<V: Vector, const A: usize, const B: usize>(
        &self,
        rows: &mut [Complexes<V>],
        input: impl Fn(usize, usize, Complexes<V>) -> Complexes<V>,
        mut output: impl FnMut(usize, usize, Complexes<V>, &Cell<Complexes<V>>),
    ) {
        let rows = Cell::from_mut(&mut rows[..A * B]).as_slice_of_cells();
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
                |m, z| output(m, k, z, &rows[k * B + m]),
            );
        }
    }
}

/// The row of the result that a transform leaves at `place`.
///
/// With A and B exchanged, it is the row of the input that is read at that turn.
#[inline(always)]
pub fn shuffled<const A: usize, const B: usize>(place: usize) -> usize {
    place % B * A + place / B
}
