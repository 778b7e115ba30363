//! Whether a filterbank's integers are signed. No header settles it: SIGPROC marks unsigned bytes
//! with `signed` = 1, PRESTO marks signed ones so, and many writers mark neither.
//!
//! Codes lie on a ring, and the two readings cut it at opposite places:
//!
//! ```text
//!   ... 253 254 255 | 0 1 2 ...        ... 125 126 127 | 128 129 130 ...
//!    unsigned numbers end here             signed numbers end here
//! ```
//!
//! A channel's noise steps to and fro across the cut of the wrong reading, and never across that of
//! the right one.

use super::array::Kind;

/// Gaussian noise takes a step of over four times its mean step once in 700 times. Longer ones are
/// mostly RFI or pulses, which may leap to any code.
const LONGEST_STEP: f32 = 4.0;
/// Fewer crossings may be chance leaps of RFI.
const FEWEST_CROSSINGS: usize = 4;

/// The kind that runs of integers show, when each is read as unsigned. `None` if they cross neither
/// cut, when the two readings differ at most by a constant in each channel, or cross both alike.
pub fn shown_by(runs: &[Vec<f32>], bits: u64) -> Option<Kind> {
    let ring = (1_u64 << bits) as f32;
    let length = |[from, to]: [f32; 2]| (to - from).abs().min(ring - (to - from).abs());
    let (mut across_zero, mut across_middle) = (0, 0);
    for run in runs {
        let steps = || run.array_windows().copied();
        let mean_step = steps().map(length).sum::<f32>() / steps().len().max(1) as f32;
        for [from, to] in steps().filter(|&step| length(step) <= LONGEST_STEP * mean_step) {
            let (low, high) = (from.min(to), from.max(to));
            // Unsigned writers put the least code in a dropout, and the greatest where they clip.
            let is_at_limit = low == 0.0 || (high == ring - 1.0 && low > 1.0);
            if high - low > 0.5 * ring {
                across_zero += usize::from(!is_at_limit);
            } else if (low..high).contains(&(0.5 * ring - 0.5)) {
                across_middle += usize::from(!is_at_limit);
            }
        }
    }
    let outweighs = |one: usize, other: usize| one >= 2 * other + FEWEST_CROSSINGS;
    match outweighs(across_zero, across_middle) {
        true => Some(Kind::Signed),
        false => outweighs(across_middle, across_zero).then_some(Kind::Unsigned),
    }
}
