//! The taps of a vector of rates or spectra at once: see [`crate::multibeam::screen::sharing::taps`].

use std::f32::consts::TAU;

use crate::compute::fft::Complexes;
use crate::compute::simd::{Vector, vectorised};
use crate::multibeam::screen::sharing::taps::TapFit;

/// The taps for each lane's offset, in bins, and bend.
pub fn taps<V: Vector, const N: usize>(fit: &TapFit<N>, offset: V, bend: V) -> [Complexes<V>; N] {
    vectorised!(V, {
        let mut taps = [Complexes::zero(); N];
        for (row, &u) in fit.matrix.iter().zip(&fit.knots) {
            let g = cis(offset.add_product(bend, V::splat(0.5 * u)) * V::splat(TAU * u));
            for (tap, &element) in taps.iter_mut().zip(row) {
                *tap = tap.add_product(g, Complexes::splat(element));
            }
        }
        taps
    })
}

/// exp(i·angle) to 1e-6, for angles up to π: Taylor's series at a quarter of it, squared twice.
#[inline(always)]
fn cis<V: Vector>(angle: V) -> Complexes<V> {
    let x = angle * V::splat(0.25);
    let (mut cos, mut sin) = (V::splat(1.0), V::splat(1.0));
    for n in [8.0, 6.0, 4.0, 2.0] {
        cos = V::splat(1.0).sub_product(cos, x * x * V::splat(1.0 / (n * (n - 1.0))));
        sin = V::splat(1.0).sub_product(sin, x * x * V::splat(1.0 / (n * (n + 1.0))));
    }
    let quarter = Complexes { re: cos, im: sin * x };
    let half = quarter * quarter;
    half * half
}

/// A vector with a value for each lane.
#[inline(always)]
pub fn by_lane<V: Vector>(mut value: impl FnMut(usize) -> f32) -> V {
    let mut vector = V::zero();
    vector.lanes_mut().iter_mut().enumerate().for_each(|(lane, place)| *place = value(lane));
    vector
}
