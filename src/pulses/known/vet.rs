//! Whether a peak at a known pulsar's period is local interference.

use serde::Serialize;

use crate::dispersed::Plan;
use crate::dispersed::known::SUBBAND_BINS;

/// A peak is undispersed if DM 0 gives this many times its S/N, and 1 more.
const UNDISPERSED_GAIN: f32 = 1.1;
/// The error of a crystal, within which a known period cannot be told from the pulsar's.
const CRYSTAL: f64 = 1e-4;

/// Why a peak that noise cannot explain is still no detection.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    Undispersed,
    KnownPeriod,
    /// The rest of the turn has peaks as high.
    Interference,
}

impl Doubt {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Undispersed => "it reaches all frequencies together, and so is local",
            Self::KnownPeriod => "it keeps time with one of --known-periods",
            Self::Interference => "interference has filled the rest of the turn with peaks too",
        }
    }
}

/// Whether the profiles of the sub-bands, in deviations, add better with their delays put back.
pub fn is_undispersed(subbands: &[Vec<f32>], plan: &Plan, period_s: f64) -> bool {
    // The profiles are dedispersed already. Putting back the pulsar's DM thus gives the S/N at DM 0, and
    // putting back none gives the S/N at the pulsar's DM.
    let best_snr = |dm: f64| {
        let mut sums = [0.0; SUBBAND_BINS];
        for (profile, subband) in subbands.iter().zip(&plan.folds.subbands) {
            let shift = (dm * subband.delay_s / period_s * SUBBAND_BINS as f64).round() as usize
                % SUBBAND_BINS;
            profile.iter().zip(shift..).for_each(|(value, bin)| sums[bin % SUBBAND_BINS] += value);
        }
        let boxcar = |(first, width): (usize, usize)| {
            let sum: f32 = (first..first + width).map(|bin| sums[bin % SUBBAND_BINS]).sum();
            sum / ((width * subbands.len()) as f32).sqrt()
        };
        let boxcars =
            (0..SUBBAND_BINS).flat_map(|first| [1, 2, 3, 4, 6, 9, 13].map(|width| (first, width)));
        boxcars.map(boxcar).fold(0.0, f32::max)
    };
    best_snr(plan.settings.dm.low) > UNDISPERSED_GAIN * best_snr(0.0) + 1.0
}

/// Whether a harmonic of a known period slips by under a tenth of a turn against the pulsar in so long.
pub fn keeps_time(known_s: f64, period_s: f64, length_s: f64) -> bool {
    let harmonic_hz = (known_s / period_s).round() / known_s;
    (harmonic_hz * period_s - 1.0).abs() <= CRYSTAL + 0.1 * period_s / length_s
}
