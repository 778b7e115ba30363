//! What the user asks of the search for dispersed pulses.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::band::Band;
use crate::math::Span;
use crate::rfi::excision::hum::MAINS_HZ;
use crate::rfi::whiten::Spectrum;
use crate::text::general;

/// The fewest turns that are folded.
pub const LEAST_TURNS: u64 = 8;

/// The sub-bands that are stored for folding. They give a fold's DM, and its plot of phase against frequency.
const SUBBANDS: usize = 16;

/// The longest list of known periods.
pub const MOST_KNOWN_PERIODS: usize = 1000;
/// The limits of the other settings.
pub const MOST_DM: f64 = 1e5;
pub const TIMES_S: RangeInclusive<f64> = 1e-9..=1e4;
pub const FALSE_ALARMS: RangeInclusive<f64> = 1e-12..=1e3;

/// What the user asks of the search.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The dispersion measures, in pc/cm³.
    pub dm: Span,
    /// The periods to fold at.
    pub period_s: Option<Span>,
    /// For a known pulsar, the series at the lowest DM is stored in the longest bins within this, and no
    /// period is sought.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub series_bin_s: Option<f64>,
    /// The finest bins are the longest within this.
    pub resolution_s: f64,
    /// The widest single pulse.
    pub max_width_s: f64,
    /// Slower changes of power are taken for the receiver's.
    pub baseline_s: f64,
    /// The most candidates of each kind that noise may give, on average.
    pub false_alarms: f64,
    /// Whether undispersed bursts are taken out: radar, and all that the zero-DM filter takes.
    pub blank: bool,
    /// The sky frequencies to leave out.
    pub masks_hz: Vec<Span>,
    /// Whether bad channels, blips and hum are excised. Method 1 excised none.
    #[serde(default)]
    pub excise: bool,
    /// The periods of known interference.
    #[serde(default)]
    pub known_periods_s: Vec<f64>,
    /// The most sub-bands in which the series to fold are stored. Method 1 stored the whole band.
    #[serde(default = "one")]
    pub subbands: usize,
}

fn one() -> usize {
    1
}

impl Settings {
    /// The defaults, for a range of DM.
    pub fn new(dm: Span) -> Self {
        Self {
            dm,
            period_s: None,
            series_bin_s: None,
            resolution_s: 64e-6,
            max_width_s: 0.1,
            baseline_s: Self::baseline_for(0.0),
            false_alarms: 0.1,
            blank: true,
            masks_hz: Vec::new(),
            excise: true,
            known_periods_s: Vec::new(),
            subbands: SUBBANDS,
        }
    }

    /// The defaults for a known pulsar, whose turn gets 256 bins or more. The period counts only to two
    /// digits, so that a better ephemeris has the same pieces.
    pub fn for_pulsar(dm: f64, period_s: f64) -> Self {
        let period_s = general(period_s, 2).parse().unwrap_or(period_s);
        Self {
            series_bin_s: Some(period_s / 256.0),
            baseline_s: Self::baseline_for(period_s),
            ..Self::new(Span::around(dm, 0.0))
        }
    }

    /// The baseline that spares a pulsar of some period. A running median over two turns ignores a pulse
    /// that fills under half of one, and 2 s are 20 times the widest single pulse that is usually sought.
    pub fn baseline_for(period_s: f64) -> f64 {
        (2.0 * period_s).clamp(2.0, *TIMES_S.end())
    }

    /// The size of the DM that is farthest from 0.
    pub fn farthest_dm(&self) -> f64 {
        self.dm.high.max(-self.dm.low)
    }

    /// The size of the DM that is nearest to 0.
    pub fn nearest_dm(&self) -> f64 {
        self.dm.gap_to(Span::around(0.0, 0.0))
    }

    /// A DM that most of the signals which are sought exceed. Interference is told from the sky only if
    /// the band can tell this DM from 0.
    pub fn typical_dm(&self) -> f64 {
        self.nearest_dm().max(0.25 * self.farthest_dm())
    }

    /// The sweep against which the zero-DM filter judges bursts, or 0 if it is off.
    pub(super) fn filtered_sweep_s(&self, band: &Band) -> f64 {
        if self.blank && self.excise { self.typical_dm() * band.sweep_s() } else { 0.0 }
    }

    /// The frequencies whose hum is taken out of each piece. Slower trains are left to the folds, since a
    /// comb with their close teeth would need minutes of data.
    pub(super) fn hums_hz(&self) -> Vec<f64> {
        let known =
            self.known_periods_s.iter().map(|period_s| period_s.recip()).filter(|&hz| hz >= 10.0);
        MAINS_HZ.into_iter().chain(known).filter(|_| self.excise).collect()
    }

    /// The samples beyond which a longer recording has the same plan.
    pub fn ample_samples(&self, band: &Band) -> u64 {
        let sweep_s = self.farthest_dm() * band.sweep_s();
        let turns_s = self.period_s.map_or(0.0, |period_s| LEAST_TURNS as f64 * period_s.high);
        let ample_s = 2.0 * sweep_s.max(turns_s).max(32.0 * self.max_width_s);
        ((ample_s / band.sample_s) as u64).max(Spectrum::LEAST_SAMPLES as u64)
    }

    pub(super) fn are_valid(&self) -> bool {
        let periods_s = self.period_s.into_iter().flat_map(|span| [span.low, span.high]);
        let mut times_s = periods_s.chain(self.series_bin_s).chain([
            self.resolution_s,
            self.max_width_s,
            self.baseline_s,
        ]);
        times_s.all(|time_s| TIMES_S.contains(&time_s))
            && self.known_periods_s.len() <= MOST_KNOWN_PERIODS
            && self.known_periods_s.iter().all(|period_s| TIMES_S.contains(period_s))
            && [1, SUBBANDS].contains(&self.subbands)
            && self.period_s.is_none_or(|span| span.width() >= 0.0)
            && self.dm.width() >= 0.0
            && Span::around(0.0, MOST_DM).holds(self.dm)
            && FALSE_ALARMS.contains(&self.false_alarms)
    }
}
