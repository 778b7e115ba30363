//! What is said of a fold.

use super::train::Ephemeris;
use crate::dispersed::cluster::Track;
use crate::dispersed::describe::Diagnostics;
use crate::math;

/// One periodic signal.
#[derive(Clone, Debug, PartialEq)]
pub struct Fold {
    /// Within the periods that were asked for.
    pub period_s: f64,
    /// One standard deviation.
    pub period_error_s: f64,
    /// When its first peak passes the top of the band.
    pub time_s: f64,
    /// Within the DMs that were asked for, unless the fold looks local.
    pub dm: f64,
    /// One standard deviation, if the series tell anything of the DM.
    pub dm_error: Option<f64>,
    /// The period and the DM that fit best, if they clearly lie outside those that were asked for.
    pub best_period_s: Option<f64>,
    pub best_dm: Option<f64>,
    /// The width of the boxcar that fits it best.
    pub width_s: f64,
    /// The length of the bins in which it was found.
    pub bin_s: f64,
    pub snr: f64,
    /// −log₁₀ of the number as good that noise gives.
    pub significance: f64,
    pub dispersion: Dispersion,
    /// Whether it lies in an eighth of the band, and is not dispersed within that.
    pub is_narrowband: bool,
    /// Whether it lies in an eighth of the time, and is not dispersed.
    pub is_brief: bool,
    /// The interference whose period it has, or a harmonic or a multiple of that.
    pub known: Option<Known>,
    /// The periods of the weaker folds that are the same signal again.
    pub harmonics_s: Vec<f64>,
    /// The data of the plots. A fold's waterfall is phase against time.
    pub diagnostics: Diagnostics,
    /// Phase against frequency: the profile of each sub-band, from the highest down.
    pub by_frequency: Vec<Vec<f32>>,
    /// The period, DM and epoch that fit best, even outside the ranges that were asked for.
    pub(super) ephemeris: Ephemeris,
}

/// What the band shows of a signal's dispersion.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(into = "&str")]
pub enum Dispersion {
    /// The low frequencies come later, as from the sky.
    Positive,
    /// The low frequencies come earlier, which nature does not make.
    Negative,
    /// All frequencies come together, and a pulsar's DM would have shown.
    Absent,
    /// The band is too narrow, or the signal too wide or too faint, to tell.
    Unknown,
}

impl From<Dispersion> for &str {
    fn from(dispersion: Dispersion) -> Self {
        match dispersion {
            Dispersion::Positive => "positive",
            Dispersion::Negative => "negative",
            Dispersion::Absent => "absent",
            Dispersion::Unknown => "unknown",
        }
    }
}

/// Interference of a known period.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Known {
    /// The mains.
    Mains {
        /// The nominal frequency of the grid.
        hz: f64,
    },
    /// One of the user's list.
    Listed {
        /// As it is listed.
        period_s: f64,
    },
}

/// A fold is dispersed only if its DM lies over so many standard errors from 0. Fits of faint pulses have wider
/// tails than a Gaussian.
const LEAST_ERRORS: f64 = 4.0;
/// A dispersed fold must also sweep for this share of its width, since a profile may change shape across the band.
const LEAST_SWEEP: f64 = 0.25;
/// A fold is undispersed only if the typical DM lies over so many standard errors above its own.
const RULED_OUT: f64 = 5.0;
/// The highest numerator and denominator of a ratio of periods that counts as harmonic.
const HIGHEST_HARMONIC: u32 = 8;

impl Known {
    /// The fundamental period of the interference.
    pub fn period_s(self) -> f64 {
        match self {
            Self::Mains { hz } => hz.recip(),
            Self::Listed { period_s } => period_s,
        }
    }
}

impl Dispersion {
    /// `sweep` is the share of the pulse's width that one unit of DM sweeps. `typical_dm` is one that a
    /// pulsar in this search would exceed.
    pub(super) fn of(dm: f64, error: Option<f64>, sweep: f64, typical_dm: f64) -> Self {
        let Some(error) = error else { return Self::Unknown };
        match dm {
            _ if dm.abs() <= LEAST_ERRORS * error || dm.abs() * sweep <= LEAST_SWEEP => {
                if dm.abs() + RULED_OUT * error < typical_dm { Self::Absent } else { Self::Unknown }
            }
            ..0.0 => Self::Negative,
            _ => Self::Positive,
        }
    }
}

impl Fold {
    /// Whether anything shows that it is interference.
    pub fn looks_local(&self) -> bool {
        matches!(self.dispersion, Dispersion::Absent | Dispersion::Negative)
            || self.is_narrowband
            || self.is_brief
            || self.known.is_some()
    }

    /// Whether a single pulse has its DM, and crosses the middle of the band on one of its peaks. The
    /// pulse's time counts from the start of the stretch, and a unit of DM sweeps the band in `sweep_s`.
    pub fn has_pulse(&self, pulse: &Track, sweep_s: f64) -> bool {
        let Ephemeris { period_s, dm, epoch_s, width_s } = self.ephemeris;
        // Where the band cannot measure the DM, the best fit wanders far more than a pulse's trial.
        let slant_s = |dm: f64| (pulse.dm - dm) * sweep_s;
        let late_s = math::wrap(pulse.time_s - epoch_s + 0.5 * slant_s(dm), period_s);
        // A single pulse may lie anywhere within the profile, and the bins blur both.
        let reach_s = width_s + 0.5 * pulse.width_s + 2.0 * self.bin_s;
        late_s.abs() <= reach_s && slant_s(dm).abs().min(slant_s(self.dm).abs()) <= 2.0 * reach_s
    }

    /// Whether a fold that was found later, in a stretch of `length_s`, is what is left of this one.
    pub(super) fn explains(&self, later: &Self, length_s: f64, sweep_s: f64) -> bool {
        if self.known.is_some() && self.known == later.known {
            return true;
        }
        let (own, other) = (self.ephemeris, later.ephemeris);
        let width_s = own.width_s.max(other.width_s);
        let has_its_dm = (own.dm - other.dm).abs() * sweep_s <= 4.0 * width_s || self.is_narrowband;
        // The time by which the two slip apart through the stretch, if a of one's turns are b of the other's.
        let slip_s = |a: u32, b: u32| {
            (f64::from(a) * own.period_s / (f64::from(b) * other.period_s) - 1.0).abs() * length_s
        };
        let mut ratios =
            (1..=HIGHEST_HARMONIC).flat_map(|a| (1..=HIGHEST_HARMONIC).map(move |b| (a, b)));
        // A signal that wanders or fades has sidelobes, within a turn or two.
        let is_sidelobe = slip_s(1, 1) <= 2.0 * own.period_s && later.snr < 0.5 * self.snr;
        let is_harmonic = slip_s(1, 1) <= 2.0 * width_s
            || later.snr < 0.7 * self.snr && ratios.any(|(a, b)| slip_s(a, b) <= 2.0 * width_s);
        has_its_dm
            && (is_sidelobe || is_harmonic)
            && (later.looks_local()
                || later.dispersion != Dispersion::Positive
                || !self.looks_local())
    }
}
