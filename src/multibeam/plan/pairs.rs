//! The list of drift rates at each FFT length.

use super::{Geometry, Length};
use crate::error::{ErrorKind, Result};
use crate::math::round_half_up;
use crate::sah::signal::Kind;
use crate::sah::workunit::ChirpRange;

/// The most pairs in a plan: a hundred times a real unit's.
const MAX_PAIRS: f64 = 2e7;

/// A set of searches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Searches(u8);

impl Searches {
    pub(super) fn from_fn(mut runs: impl FnMut(Kind) -> bool) -> Self {
        Self(Kind::ALL.into_iter().map(|kind| u8::from(runs(kind)) << kind as u8).sum())
    }

    /// Whether this search is in the set.
    pub fn has(self, kind: Kind) -> bool {
        self.0 & 1 << kind as u8 != 0
    }

    /// Whether some search follows a bin through time, and so needs every power kept.
    pub fn follow_bins(self) -> bool {
        self.has(Kind::Gaussian) || self.has(Kind::Pulse) || self.has(Kind::Triplet)
    }
}

/// One drift rate at one FFT length. Each pair that drifts has a mirror with the opposite drift
/// and the same searches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pair {
    /// The drift rate, in the plan's steps.
    pub steps: i32,
    /// An index into the plan's lengths.
    pub length: u8,
    /// The searches that run.
    pub searches: Searches,
}

/// The unit step in Hz/s, and the pairs in the order of work.
pub(super) fn list(
    geometry: &Geometry,
    lengths: &[Length],
    chirps: &[ChirpRange],
) -> Result<(f64, Vec<Pair>)> {
    let unit_step = lengths.iter().map(|length| length.step_hz_per_s).fold(f64::INFINITY, f64::min);
    // Every range starts from zero, so at each length the widest holds all the others.
    let limit_of = |length: &Length| {
        let ranges = chirps.iter().filter(|range| range.lengths & length.fft_len != 0);
        ranges.map(|range| range.limit_hz_per_s).reduce(f64::max)
    };

    let count: f64 = lengths
        .iter()
        .filter_map(|length| Some(2.0 * limit_of(length)? / length.step_hz_per_s))
        .sum();
    let fastest = lengths.iter().filter_map(limit_of).fold(0.0, f64::max);
    if !(count <= MAX_PAIRS && fastest / unit_step < f64::from(i32::MAX)) {
        return Err(ErrorKind::Header.because(format_args!(
            "<chirp_limit> and <chirp_resolution> ask for {count:.1e} pairs of drift rate and FFT length, \
             in steps of {unit_step:.1e} Hz/s; the limits are {MAX_PAIRS:e} pairs and 2^31 steps"
        )));
    }

    let mut pairs = Vec::with_capacity(count as usize + lengths.len());
    for (index, length) in (0..).zip(lengths) {
        let Some(limit) = limit_of(length) else { continue };
        let step = length.step_hz_per_s;
        // A drift scan's steps are twice as fine as pulses need.
        let odd_searches = Searches::from_fn(|kind| {
            length.searches.has(kind) && !(kind == Kind::Pulse && geometry.drifting)
        });
        // Repeated addition, not multiplication: the rounding decides the last rate.
        let rates = std::iter::successors(Some(0.0), |rate| Some(rate + step));
        for (j, rate) in rates.take_while(|&rate| rate <= limit).enumerate() {
            let searches = if j % 2 == 0 { length.searches } else { odd_searches };
            let steps = round_half_up(rate / unit_step) as i32;
            pairs.push(Pair { steps, length: index, searches });
            if j > 0 {
                pairs.push(Pair { steps: -steps, length: index, searches });
            }
        }
    }
    pairs.sort_by_key(|pair| (pair.steps.abs(), pair.steps < 0, pair.length));
    pairs.dedup_by_key(|pair| (pair.steps, pair.length));
    Ok((unit_step, pairs))
}
