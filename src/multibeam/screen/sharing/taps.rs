//! Any bin of a nearby rate, as a short sum of half bins.
//!
//! Let `F[k]` be a spectrum's transform at the half bin k, after its samples were multiplied by some
//! e(u). A bin that lies a little from the middle of N half bins, at a rate with a little more bend,
//! differs from them by the factor g(u) = exp(2πi·(offset·u + bend·u²/2)). If the *taps* a make
//!
//! ```text
//! g(u) = e(u)·Σ a[k]·exp(iπ·(k - (N - 1)/2)·u)
//! ```
//!
//! to within ε at every u, then that bin is `Σ a[k]·F[k]` for samples that are each off by ε at most.
//! The taps are fitted to g at the knots, so they are a fixed matrix times those values.

use std::f64::consts::PI;
use std::sync::LazyLock;

use rustfft::num_complex::Complex64;

use super::least_squares::{KNOTS, inverse, knot};
use crate::math::Complex32;

/// The taps of a *table*, which gives every bin of many rates. The offset is at most ¼.
pub const TABLE_TAPS: usize = 6;
/// The most that a rate's bend may differ from its table's. ε is then under 5e-4.
pub const TABLE_REACH: f64 = 0.5;
/// A table's e(u) is exp(`EMPHASIS[0]`·u² + `EMPHASIS[1]`). The first saves two taps, and the second
/// keeps the mean power of noise.
pub const EMPHASIS: [f32; 2] = [2.5, -0.245];

/// The taps of a spike, from a coarse rate. The offset is at most ½, e(u) is 1, and ε is under 2e-4.
pub const SPIKE_TAPS: usize = 16;

/// Weights w for which every spike's taps have Σ |a|²/w ≤ 1. By Cauchy and Schwarz, no bin of any
/// rate that they reach then has more power than Σ w·|F|². They were chosen for a small sum.
pub const SPIKE_GATE: [f32; SPIKE_TAPS] = [
    0.0039, 0.0206, 0.0574, 0.105, 0.227, 0.645, 0.949, 0.991, //
    0.991, 0.949, 0.645, 0.227, 0.105, 0.0574, 0.0206, 0.0039,
];

pub static TABLE_FIT: LazyLock<TapFit<TABLE_TAPS>> =
    LazyLock::new(|| TapFit::new(emphasis, |_| 0.0));

/// Large taps are penalised as the gate would have to pay for them.
pub static SPIKE_FIT: LazyLock<TapFit<SPIKE_TAPS>> =
    LazyLock::new(|| TapFit::new(|_| 1.0, |tap| 2.5e-6 / f64::from(SPIKE_GATE[tap])));

/// A table's e(u).
pub fn emphasis(u: f64) -> f64 {
    (f64::from(EMPHASIS[0]) * u * u + f64::from(EMPHASIS[1])).exp()
}

/// What g at each knot adds to each tap.
///
/// A transform counts time from a spectrum's start, and u from its middle. So each tap also turns
/// its half bin back by a quarter turn more than the last.
pub struct TapFit<const N: usize> {
    pub knots: [f32; KNOTS],
    pub matrix: [[Complex32; N]; KNOTS],
}

impl<const N: usize> TapFit<N> {
    fn new(emphasis: fn(f64) -> f64, penalty: fn(usize) -> f64) -> Self {
        let wave = |tap: usize, at: usize| {
            let half_bins = tap as f64 - (N - 1) as f64 / 2.0;
            Complex64::from_polar(emphasis(knot(at)), PI * half_bins * knot(at))
        };
        let waves: [[_; KNOTS]; N] =
            std::array::from_fn(|tap| std::array::from_fn(|at| wave(tap, at)));
        let solver = inverse::<N>(|a, b| {
            let overlap: f64 = (0..KNOTS).map(|at| (waves[a][at] * waves[b][at].conj()).re).sum();
            overlap + if a == b { penalty(a) } else { 0.0 }
        });
        let element = |at: usize, tap: usize| {
            let sum: Complex64 = (0..N).map(|k| solver[tap][k] * waves[k][at].conj()).sum();
            let turned = sum * (-Complex64::I).powu(tap as u32);
            Complex32::new(turned.re as f32, turned.im as f32)
        };
        Self {
            knots: std::array::from_fn(|at| knot(at) as f32),
            matrix: std::array::from_fn(|at| std::array::from_fn(|tap| element(at, tap))),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::super::coarse::SPACING;
    use super::*;

    impl<const N: usize> TapFit<N> {
        fn taps(&self, offset: f64, bend: f64) -> [Complex32; N] {
            let g = |at: usize| {
                Complex32::cis((TAU * (offset + 0.5 * bend * knot(at)) * knot(at)) as f32)
            };
            std::array::from_fn(|tap| (0..KNOTS).map(|at| g(at) * self.matrix[at][tap]).sum())
        }
    }

    /// Offsets and bends from one end of their ranges to the other.
    fn grid(most_offset: f64, most_bend: f64) -> impl Iterator<Item = (f64, f64)> {
        let steps = || (-20..=20).map(|step| f64::from(step) / 20.0);
        steps().flat_map(move |x| steps().map(move |y| (most_offset * x, most_bend * y)))
    }

    /// ε, over the whole spectrum.
    fn error<const N: usize>(
        fit: &TapFit<N>,
        e: fn(f64) -> f64,
        (offset, bend): (f64, f64),
    ) -> f64 {
        let taps = fit.taps(offset, bend).map(|tap| Complex64::new(tap.re.into(), tap.im.into()));
        let error_at = |u: f64| {
            let wave =
                |k: usize| Complex64::cis(PI * (k as f64 * (u + 0.5) - (N - 1) as f64 * u / 2.0));
            let sum: Complex64 = (0..N).map(|k| taps[k] * wave(k)).sum();
            (e(u) * sum - Complex64::cis(TAU * (offset + 0.5 * bend * u) * u)).norm()
        };
        (-50..=50).map(|step| error_at(f64::from(step) / 100.0)).fold(0.0, f64::max)
    }

    #[test]
    fn taps_are_true_at_every_offset_and_bend() {
        let table = grid(0.25, TABLE_REACH).map(|place| error(&TABLE_FIT, emphasis, place));
        let spike = grid(0.5, SPACING / 2.0).map(|place| error(&SPIKE_FIT, |_| 1.0, place));
        let [table, spike] = [table.fold(0.0, f64::max), spike.fold(0.0, f64::max)];
        println!("a table's taps err by {table:.1e}, and a spike's by {spike:.1e}");
        assert!(table < 5e-4 && spike < 2e-4, "{table}, {spike}");
    }

    #[test]
    fn the_gate_covers_every_spike() {
        for (offset, bend) in grid(0.5, SPACING / 2.0) {
            let taps = SPIKE_FIT.taps(offset, bend);
            let share: f32 = taps.iter().zip(SPIKE_GATE).map(|(a, w)| a.norm_sqr() / w).sum();
            assert!(share < 0.997, "offset {offset}, bend {bend}: {share}");
        }
    }
}
