//! What the user asks of the search for dispersed pulses.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::band::Band;
use crate::math::Span;
use crate::rfi::whiten::Spectrum;

/// The fewest turns that are folded.
pub const LEAST_TURNS: u64 = 8;

/// The limits of the settings.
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
    /// The finest bins are the longest within this.
    pub resolution_s: f64,
    /// The widest single pulse.
    pub max_width_s: f64,
    /// Slower changes of power are taken for the receiver's.
    pub baseline_s: f64,
    /// The most candidates of each kind that noise may give, on average.
    pub false_alarms: f64,
    /// Whether radar is blanked.
    pub blank: bool,
    /// The sky frequencies to leave out.
    pub masks_hz: Vec<Span>,
}

impl Settings {
    /// The samples beyond which a longer recording has the same plan.
    pub fn ample_samples(&self, band: &Band) -> u64 {
        let sweep_s = self.dm.high.max(-self.dm.low) * band.sweep_s();
        let turns_s = self.period_s.map_or(0.0, |period_s| LEAST_TURNS as f64 * period_s.high);
        let ample_s = 2.0 * sweep_s.max(turns_s).max(32.0 * self.max_width_s);
        ((ample_s / band.sample_s) as u64).max(Spectrum::LEAST_SAMPLES as u64)
    }

    pub(super) fn are_valid(&self) -> bool {
        let periods_s = self.period_s.into_iter().flat_map(|span| [span.low, span.high]);
        let mut times_s = periods_s.chain([self.resolution_s, self.max_width_s, self.baseline_s]);
        times_s.all(|time_s| TIMES_S.contains(&time_s))
            && self.dm.width() >= 0.0
            && Span::around(0.0, MOST_DM).holds(self.dm)
            && FALSE_ALARMS.contains(&self.false_alarms)
    }
}
