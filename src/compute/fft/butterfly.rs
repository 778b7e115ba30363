//! Transforms of 4 to 32 points, as straight-line code.

use std::f32::consts::FRAC_1_SQRT_2;

use super::Complexes;
use crate::compute::simd::{Vector, unroll};
use crate::math::Complex32;

/// Transforms `N` = 4, 8, 16, 20 or 32 points. It takes every input before it gives an output.
///
/// With n = i + j·N/4 and k = r + 4·m, it sums over j, turns by exp(2πi·i·r / N), and sums over i.
/// Since 4 and 5 share no factor, n = 4·i + 5·j and k = 5·r + 16·m modulo 20 need no turns.
#[inline(always)]
pub fn butterfly<V: Vector, const N: usize>(
    input: impl Fn(usize) -> Complexes<V>,
    mut output: impl FnMut(usize, Complexes<V>),
) {
    let mut partial = [[Complexes::zero(); 8]; 4];
    unroll!(i in 0..N / 4 => {
        let n = |j: usize| (if N == 20 { 4 * i } else { i } + j * N / 4) % N;
        let points = [input(n(0)), input(n(1)), input(n(2)), input(n(3))];
        [partial[0][i], partial[1][i], partial[2][i], partial[3][i]] = four(points);
    });
    unroll!(r in 0..4 => {
        let mut x = partial[r];
        if const { N == 20 } {
            let x = five([x[0], x[1], x[2], x[3], x[4]]);
            unroll!(m in 0..5 => output((5 * r + 16 * m) % 20, x[m]));
        } else {
            unroll!(i in 0..N / 4 => x[i] = turn(x[i], i * r, N));
            if const { N == 8 } {
                [x[0], x[1]] = [x[0] + x[1], x[0] - x[1]];
            } else if const { N == 16 } {
                [x[0], x[1], x[2], x[3]] = four([x[0], x[1], x[2], x[3]]);
            } else if const { N == 32 } {
                x = eight(x);
            }
            unroll!(m in 0..N / 4 => output(r + 4 * m, x[m]));
        }
    });
}

/// The transform of R = 4 or 8 points, with the same bits on every tier.
#[inline(always)]
pub(super) fn unfused<V: Vector, const R: usize>(
    x: impl Fn(usize) -> Complexes<V>,
) -> [Complexes<V>; 8] {
    if const { R == 4 } {
        let [a, b, c, d] = four([x(0), x(1), x(2), x(3)]);
        return [a, b, c, d, a, a, a, a];
    }
    let even = four([x(0), x(2), x(4), x(6)]);
    let odd = four([x(1), x(3), x(5), x(7)]);
    let half = V::splat(FRAC_1_SQRT_2);
    let [first, third] = [odd[1], odd[3]];
    // Both are turned by an eighth, and the third by a further quarter below.
    let first = Complexes { re: (first.re - first.im) * half, im: (first.re + first.im) * half };
    let third = Complexes { re: (third.re - third.im) * half, im: (third.re + third.im) * half };
    let [two, six] = even[2].plus_minus_i(odd[2]);
    let [three, seven] = even[3].plus_minus_i(third);
    [even[0] + odd[0], even[1] + first, two, three, even[0] - odd[0], even[1] - first, six, seven]
}

/// z·exp(2πi·k / n), for constants k and n.
#[inline(always)]
fn turn<V: Vector>(z: Complexes<V>, k: usize, n: usize) -> Complexes<V> {
    if k == 0 {
        z
    } else if 4 * k == n {
        Complexes { re: V::splat(-0.0) - z.im, im: z.re }
    } else {
        let angle = std::f64::consts::TAU * k as f64 / n as f64;
        z * Complexes::splat(Complex32::new(angle.cos() as f32, angle.sin() as f32))
    }
}

#[inline(always)]
pub(super) fn four<V: Vector>([a, b, c, d]: [Complexes<V>; 4]) -> [Complexes<V>; 4] {
    let (even, odd) = (a + c, b + d);
    let [first, third] = (a - c).plus_minus_i(b - d);
    [even + odd, first, even - odd, third]
}

#[inline(always)]
fn five<V: Vector>([a, b, c, d, e]: [Complexes<V>; 5]) -> [Complexes<V>; 5] {
    // The cosines and sines of one and two fifths of a turn.
    const COS: [f32; 2] = [0.309_017, -0.809_017];
    const SIN: [f32; 2] = [0.951_056_54, 0.587_785_24];
    let (outer, inner) = (b + e, c + d);
    let (outer_gap, inner_gap) = (b - e, c - d);
    let near = a.add_scaled(outer, COS[0]).add_scaled(inner, COS[1]);
    let far = a.add_scaled(outer, COS[1]).add_scaled(inner, COS[0]);
    let near_odd = outer_gap.add_scaled(inner_gap, SIN[1] / SIN[0]);
    let far_odd = inner_gap.add_scaled(outer_gap, -SIN[1] / SIN[0]);
    [
        a + outer + inner,
        near.add_turned(near_odd, SIN[0]),
        far.add_turned(far_odd, -SIN[0]),
        far.add_turned(far_odd, SIN[0]),
        near.add_turned(near_odd, -SIN[0]),
    ]
}

#[inline(always)]
fn eight<V: Vector>(mut x: [Complexes<V>; 8]) -> [Complexes<V>; 8] {
    let (even, odd) = (four([x[0], x[2], x[4], x[6]]), four([x[1], x[3], x[5], x[7]]));
    unroll!(k in 0..4 => {
        let turned = turn(odd[k], k, 8);
        (x[k], x[k + 4]) = (even[k] + turned, even[k] - turned);
    });
    x
}
