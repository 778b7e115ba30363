//! What a screen must not miss.

use super::FlaggedSite;
use crate::multibeam::exact::Finding;
use crate::sah::signal::{Kind, PerKind};

/// A snapshot of what the collector still wants. Limits only tighten as a run goes on, so an old
/// snapshot flags too much but loses nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// A finding matters if its score reaches this.
    pub floor: PerKind<f32>,
    /// A Gaussian must also have a peak of this many times its baseline.
    pub gaussian_peak: f32,
    /// No Gaussian has been fitted yet, and the first one sets the gate whatever it scores. So flag
    /// every series that may have a point over the power threshold, with a bound of minus infinity
    /// if nothing else in it matters.
    pub gate_pending: bool,
}

impl Limits {
    /// Whether a screen under these limits had to flag a site with this bound.
    pub fn call_for(&self, &FlaggedSite { site, bound }: &FlaggedSite) -> bool {
        bound >= self.floor[site.kind] || (site.kind == Kind::Gaussian && self.gate_pending)
    }

    /// Whether a screen under these limits had to bound this finding's score.
    pub fn cover(&self, finding: &Finding) -> bool {
        let (kind, signal) = (finding.site.kind, &finding.signal);
        let high = kind != Kind::Gaussian
            || signal.peak_power >= signal.mean_power * f64::from(self.gaussian_peak);
        high && finding.score >= self.floor[kind]
    }
}
