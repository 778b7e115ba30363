//! Transforms of an odd length, one to a lane, with the same bits on every processor.
//!
//! Nothing here is fused, and no lane meets another, so the width of the vectors does not matter.

use super::Complexes;
use crate::compute::simd::{Vector, unroll};
use crate::math::Complex32;

/// The unscaled transform with a positive exponent, by Stockham's method: one pass for each factor.
pub struct OddTransform {
    /// exp(2πi·k / length) at k.
    pub roots: Vec<Complex32>,
    /// The length's primes, in the order of their passes.
    pub factors: Vec<usize>,
}

impl OddTransform {
    /// The primes that a length may have.
    pub const PRIMES: [usize; 4] = [3, 5, 7, 11];

    /// The transform of this length, if it has no other primes.
    pub fn new(len: usize) -> Option<Self> {
        let factors = Self::factors(len)?;
        let root = |k: usize| {
            let (sin, cos) = libm::sincos(std::f64::consts::TAU * k as f64 / len as f64);
            Complex32::new(cos as f32, sin as f32)
        };
        Some(Self { roots: (0..len).map(root).collect(), factors })
    }

    /// The prime factors of a length, if all are among [`Self::PRIMES`].
    pub fn factors(mut len: usize) -> Option<Vec<usize>> {
        let mut factors = Vec::new();
        for prime in Self::PRIMES {
            while len.is_multiple_of(prime) {
                factors.push(prime);
                len /= prime;
            }
        }
        (len == 1).then_some(factors)
    }

    /// Transforms `points`, but for any padding after them. `spare` is as long, and is left with nothing of use.
    #[inline(always)]
    pub fn apply<V: Vector>(&self, points: &mut Vec<Complexes<V>>, spare: &mut Vec<Complexes<V>>) {
        let mut stride = 1;
        for &factor in &self.factors {
            match factor {
                3 => self.pass::<V, 3>(stride, points, spare),
                5 => self.pass::<V, 5>(stride, points, spare),
                7 => self.pass::<V, 7>(stride, points, spare),
                _ => self.pass::<V, 11>(stride, points, spare),
            }
            std::mem::swap(points, spare);
            stride *= factor;
        }
    }

    /// Splits each of `stride` interleaved transforms into P that are a P-th as long.
    #[inline(always)]
    fn pass<V: Vector, const P: usize>(
        &self,
        stride: usize,
        from: &[Complexes<V>],
        to: &mut [Complexes<V>],
    ) {
        let part = self.roots.len() / P;
        let roots: [Complex32; P] = std::array::from_fn(|k| self.roots[k * part]);
        for start in (0..part).step_by(stride) {
            for offset in 0..stride {
                butterfly(
                    #[inline(always)]
                    |r| from[start + offset + r * part],
                    &roots,
                    #[inline(always)]
                    |k, sum| {
                        let Complex32 { re, im } = self.roots[start * k];
                        let [turned, _] =
                            sum.scaled(V::splat(re)).plus_minus_i(sum.scaled(V::splat(im)));
                        to[start * P + offset + k * stride] = turned;
                    },
                );
            }
        }
    }
}

/// The transform of P points. Points r and P - r share a cosine and have opposite sines, and so
/// do outputs k and P - k, which saves three quarters of the products.
#[inline(always)]
fn butterfly<V: Vector, const P: usize>(
    point: impl Fn(usize) -> Complexes<V>,
    roots: &[Complex32; P],
    mut output: impl FnMut(usize, Complexes<V>),
) {
    let first = point(0);
    let mut total = first;
    let mut sums = [first; P];
    let mut gaps = [first; P];
    unroll!(r in 0..P / 2 => {
        let [low, high] = [point(r + 1), point(P - 1 - r)];
        [sums[r], gaps[r]] = [low + high, low - high];
        total = total + sums[r];
    });
    output(0, total);
    unroll!(k in 0..P / 2 => {
        let mut even = first;
        let mut odd = Complexes::zero();
        unroll!(r in 0..P / 2 => {
            let root = roots[(r + 1) * (k + 1) % P];
            even = even + sums[r].scaled(V::splat(root.re));
            odd = odd + gaps[r].scaled(V::splat(root.im));
        });
        let [low, high] = even.plus_minus_i(odd);
        output(k + 1, low);
        output(P - 1 - k, high);
    });
}
