//! Taking what has been found out of a series, so that it gives no further folds.

use crate::math::{self, Span};

/// The phases in which a pulsar is masked.
const PHASES: usize = 128;

/// Its times are those at the top of the band.
#[derive(Clone, Copy)]
pub enum Mask {
    /// `time_s` is that of one of its peaks.
    Pulsar { period_s: f64, time_s: f64, width_s: f64 },
    /// The times at which any trial may see a single pulse.
    Burst(Span),
}

impl Mask {
    /// `first_s` is the time of the first bin.
    pub fn apply(self, series: &mut [f32], first_s: f64, bin_s: f64) {
        let in_bins = |time_s: f64| (time_s - first_s) / bin_s;
        match self {
            Self::Pulsar { period_s, time_s, width_s } => {
                mask_pulsar(series, period_s / bin_s, in_bins(time_s), width_s / period_s);
            }
            Self::Burst(Span { low, high }) => {
                let bins = series.iter_mut().take(in_bins(high) as usize + 2);
                bins.skip(in_bins(low) as usize).for_each(|bin| *bin = 0.0);
            }
        }
    }
}

/// Sets the bins of its `peak`, and any others in which it shines in this trial, to the mean of the
/// rest. `period` and `peak` are in bins, and `duty` is the pulse's share of a turn.
fn mask_pulsar(series: &mut [f32], period: f64, peak: f64, duty: f64) {
    let phase_of = |bin: usize| (bin as f64 / period * PHASES as f64) as usize % PHASES;
    let mut sums = [0.0; PHASES];
    let mut counts = [0.0f64; PHASES];
    for (bin, &value) in series.iter().enumerate() {
        sums[phase_of(bin)] += f64::from(value);
        counts[phase_of(bin)] += 1.0;
    }
    let profile: [f32; PHASES] =
        std::array::from_fn(|phase| (sums[phase] / counts[phase].max(1.0).sqrt()) as f32);
    let middle = math::median(&mut profile.clone());
    let width = (math::round_half_up(duty * PHASES as f64) as usize).max(1);
    let around = |phase: usize, before: usize, len: usize| {
        (0..len).map(move |i| (phase + PHASES + i - before) % PHASES)
    };
    let mut shines: [bool; PHASES] = std::array::from_fn(|phase| {
        around(phase, width / 2, width).map(|phase| profile[phase] - middle).sum::<f32>()
            > 3.0 * (width as f32).sqrt()
    });
    shines[phase_of(peak.rem_euclid(period) as usize)] = true;
    let is_masked: [bool; PHASES] =
        std::array::from_fn(|phase| around(phase, width, 2 * width + 1).any(|phase| shines[phase]));
    let of_rest = |values: &[f64; PHASES]| {
        (0..PHASES).filter(|&phase| !is_masked[phase]).map(|phase| values[phase]).sum::<f64>()
    };
    let mean = (of_rest(&sums) / of_rest(&counts).max(1.0)) as f32;
    series
        .iter_mut()
        .enumerate()
        .filter(|(bin, _)| is_masked[phase_of(*bin)])
        .for_each(|(_, value)| *value = mean);
}
