//! A bound on every lag of every rate, from the lags of the coarse rates about it.
//!
//! In a spectrum with the mean power μ, let q(f) = |X(γ, f)|²/μ - 1, and sum over the L bins from s on:
//!
//! ```text
//! Z(γ, s, j) = Σ q(f)·exp(iπ·f·j/L) / √L,     y = Re(exp(iπ·j·(½ - s)/L)·Z).
//! ```
//!
//! Lag j of the cosine transform is 2μ√L·y. Lag 0 is 2μL, and is part of the mean that a lag is
//! judged by, so the lag's score is at most y².
//!
//! **Even lags.** Z is the samples' autocorrelation at the delays j/2 and L - j/2, and these two
//! *parts* meet with a phase that the shift sets: Z = B₁(γ, j) + exp(2πi·s)·B₂(γ, j). So they are half
//! the sum and half the difference of Z at a whole and at a half s. Samples that lie x·L apart turn
//! against each other by at most x·(1 - x)/2 for each unit of γ, and x is under ¼. So the parts are
//! smooth in γ, and a *stencil* of twelve coarse rates gives them.
//!
//! **Odd lags.** Their wave changes sign from one end of the band to the other. So a bin's term
//! changes sign as the bin crosses the band's *edge*, which moves with s. Replace the sharp edge by
//! a [`smooth_edge`], at the rate's own s rounded down. That makes the odd lag a sum of the even ones
//! about it, with the weights [`taper`]/(π·distance), and the stencil is right for each of those.
//! Two things remain, which [`Allowance`] bounds:
//!
//! - Each transform has a sharp edge of its own. That moves its Z by at most
//!   D = Σ |sharp(f) - smooth(f)|·|q(f)| / √L, to which only the bins near the edges add.
//! - Among the even lags are negative ones, whose second part turns the other way. It is that of the
//!   positive lag, conjugated, so together they come to at most R = Σ |B₂(2d)|·taper(d)/(π·(d + ½)).

use std::f64::consts::{PI, SQRT_2, TAU};
use std::sync::LazyLock;

use super::coarse::SPACING;
use super::least_squares::{KNOTS, inverse, knot};
use crate::multibeam::plan::Length;

/// The one FFT length whose lags are bounded in this way.
pub const FFT_LEN: usize = 131_072;

/// The coarse rates that a rate is interpolated from, and how many precede its interval.
pub const STENCIL: usize = 12;
pub const STENCIL_BEFORE: usize = STENCIL / 2 - 1;
/// The steps into which [`STENCILS`] cuts an interval.
pub const STENCIL_STEPS: usize = 256;
/// The longest delay x that the stencil is made for. The smooth edge adds a little to ¼.
const LONGEST_DELAY: f64 = 0.265;

/// The allowance of every lag. The stencil errs by 1.2e-4 of a part, and no part passes √L.
pub const STENCIL_ERROR: f32 = 0.05;

/// Within half an interval, the stencil's weights stray from a straight line between their values at
/// its ends by less than this in all. So no norm of the parts passes its larger value at those ends
/// by more than this share of its largest value on the stencil.
pub const CHORD: f32 = 0.22;

/// The standard deviation of the smooth edge, in bins. A sharper edge has less D and more R.
const EDGE_WIDTH: f64 = 12.0;
/// Beyond so many bins, the smooth edge is sharp to 1e-7.
pub const EDGE_REACH: usize = 64;
/// The bins on each side of a coarse rate's edge that D may need.
pub const EDGE_BINS: usize = 256;

/// Whether a length's lags can be bounded. The later a spectrum, the faster its edge moves.
pub fn suits(length: &Length) -> bool {
    let farthest_edge = SPACING * (STENCIL / 2 * length.spectra) as f64;
    length.fft_len == FFT_LEN && farthest_edge + (EDGE_REACH + 16) as f64 <= EDGE_BINS as f64
}

/// The stencil's weights at each step of an interval, with both its ends.
pub static STENCILS: LazyLock<Vec<[f32; STENCIL]>> = LazyLock::new(|| {
    let band = SPACING * LONGEST_DELAY * (1.0 - LONGEST_DELAY);
    let frequencies: [f64; KNOTS / 2] = std::array::from_fn(|at| TAU * band * knot(at));
    let overlap = |distance: f64| frequencies.iter().map(|f| (f * distance).cos()).sum::<f64>();
    let solver = inverse::<STENCIL>(|a, b| overlap(a as f64 - b as f64));
    let weights = |step: usize| {
        let place = STENCIL_BEFORE as f64 + step as f64 / STENCIL_STEPS as f64;
        let overlaps: [f64; STENCIL] = std::array::from_fn(|k| overlap(place - k as f64));
        solver.map(|row| row.iter().zip(overlaps).map(|(a, b)| a * b).sum::<f64>() as f32)
    };
    (0..=STENCIL_STEPS).map(weights).collect()
});

/// The stencil's weights at a share of the way through an interval.
pub fn stencil(share: f32) -> [f32; STENCIL] {
    let steps = share * STENCIL_STEPS as f32;
    let step = (steps as usize).min(STENCIL_STEPS - 1);
    let (before, after) = (STENCILS[step], STENCILS[step + 1]);
    std::array::from_fn(|k| before[k] + (after[k] - before[k]) * (steps - step as f32))
}

/// The smooth edge at each half bin within [`EDGE_REACH`]: it rises from -1 to 1.
pub fn smooth_edge() -> [f32; 4 * EDGE_REACH + 1] {
    std::array::from_fn(|half_bin| {
        let bins = half_bin as f64 / 2.0 - EDGE_REACH as f64;
        libm::erf(bins / (SQRT_2 * EDGE_WIDTH)) as f32
    })
}

/// The smooth edge's spectrum at lag j is the *taper* exp(-`TAPER`·j²).
pub const TAPER: f32 =
    (0.5 * (PI * EDGE_WIDTH / FFT_LEN as f64) * (PI * EDGE_WIDTH / FFT_LEN as f64)) as f32;

/// The smooth edge's spectrum at a lag. That of a sum of lags is at most the product of theirs.
pub fn taper(lag: i64) -> f32 {
    (-TAPER * (lag as f32).powi(2)).exp()
}

/// How far an odd lag's y may lie from the stencil's, besides [`STENCIL_ERROR`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Allowance {
    /// The rate's own D, and Σ |weight|·(|cos πs|·D at whole bins + |sin πs|·D at half bins).
    pub edges: f32,
    /// 2·|sin 2πs|·Σ |weight|·R, which shrinks with the lag's taper.
    pub reversed: f32,
}

impl Allowance {
    /// All that a lag is allowed.
    pub fn of(self, lag: i64) -> f32 {
        STENCIL_ERROR + if lag % 2 == 0 { 0.0 } else { self.edges + self.reversed * taper(lag) }
    }
}

#[cfg(test)]
mod tests {
    use rustfft::num_complex::Complex64;

    use super::*;

    #[test]
    fn the_stencil_gives_any_wave_that_a_part_can_hold() {
        let mut worst = 0.0f64;
        for (step, weights) in STENCILS.iter().enumerate() {
            let place = STENCIL_BEFORE as f64 + step as f64 / STENCIL_STEPS as f64;
            for delay in (0..=100).map(|share| LONGEST_DELAY * f64::from(share) / 100.0) {
                let wave = |at: f64| Complex64::cis(PI * SPACING * delay * (1.0 - delay) * at);
                let sum: Complex64 =
                    (0..STENCIL).map(|k| wave(k as f64) * f64::from(weights[k])).sum();
                worst = worst.max((sum - wave(place)).norm());
            }
        }
        println!("the stencil errs by {worst:.1e}");
        assert!(
            worst < 1.2e-4 && worst * (FFT_LEN as f64).sqrt() < STENCIL_ERROR.into(),
            "{worst}"
        );
    }

    #[test]
    fn the_stencil_stays_near_its_chords() {
        const HALF: usize = STENCIL_STEPS / 2;
        for half in [&STENCILS[..=HALF], &STENCILS[HALF..]] {
            for (step, weights) in half.iter().enumerate() {
                let chord = |k: usize| {
                    half[0][k] + (half[HALF][k] - half[0][k]) * step as f32 / HALF as f32
                };
                let stray: f32 = (0..STENCIL).map(|k| (weights[k] - chord(k)).abs()).sum();
                assert!(stray < CHORD - 0.005, "step {step}: {stray}");
            }
        }
    }
}
