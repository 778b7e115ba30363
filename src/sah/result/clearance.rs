//! How near its threshold a signal lies.

use std::fmt;

use serde::Serialize;

use crate::sah::signal::{Detail, Signal};
use crate::sah::workunit::Settings;
use crate::text::general;

/// One test that a reported signal passes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Clearance {
    measure: &'static str,
    value: f64,
    threshold: f64,
    /// Whether the value must stay below the threshold.
    #[serde(skip)]
    ceiling: bool,
}

impl Clearance {
    fn over(measure: &'static str, value: f64, threshold: f64) -> Self {
        Self { measure, value, threshold, ceiling: false }
    }

    /// Above 1 if the test is passed.
    pub fn ratio(self) -> f64 {
        if self.ceiling { self.threshold / self.value } else { self.value / self.threshold }
    }
}

impl fmt::Display for Clearance {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { measure, value, threshold, ceiling } = *self;
        let side = if value < threshold { "under" } else { "over" };
        let bound = if ceiling { "limit" } else { "threshold" };
        let percent = general(100.0 * (value / threshold - 1.0).abs(), 3);
        let [value, threshold] = [value, threshold].map(|number| general(number, 7));
        write!(f, "{measure} {value} is {percent}% {side} its {bound} of {threshold}")
    }
}

impl Signal {
    /// The test that this signal passes most narrowly, or fails most widely.
    pub(crate) fn clearance(&self, settings: &Settings) -> Clearance {
        let peak = |threshold| Clearance::over("peak_power", self.peak_power, threshold);
        match self.detail {
            Detail::Spike => peak(settings.spike_thresh),
            Detail::Autocorr { .. } => peak(settings.autocorr_thresh),
            Detail::Triplet { .. } => peak(settings.triplet_thresh),
            Detail::Pulse { snr, threshold, .. } => Clearance::over("snr", snr, threshold),
            Detail::Gaussian { chisqr, null_chisqr, .. } => {
                let height = self.peak_power / self.mean_power;
                let fit = Clearance::over("chisqr", chisqr, settings.gauss_chi_sq_thresh);
                let others = [
                    Clearance::over(
                        "peak_power/mean_power",
                        height,
                        settings.gauss_peak_power_thresh,
                    ),
                    Clearance::over("null_chisqr", null_chisqr, settings.gauss_null_chi_sq_thresh),
                ];
                let narrower =
                    |a: Clearance, b: Clearance| if b.ratio() < a.ratio() { b } else { a };
                others.into_iter().fold(Clearance { ceiling: true, ..fit }, narrower)
            }
        }
    }
}
