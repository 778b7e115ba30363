//! Turning a screen's rough values into bounds on the exact ones.

use super::Limits;
use crate::multibeam::exact::gaussian::Series;
use crate::multibeam::exact::triplet::triplets;
use crate::multibeam::plan::GaussianModel;
use crate::sah::signal::Kind;

/// How far a backend's scores may lie from the exact ones.
#[derive(Clone, Copy, Debug)]
pub struct Margin {
    /// The relative error among bins of like power.
    pub relative: f32,
    /// The error in any bin's amplitude, as a share of the loudest amplitude. The host's backends
    /// take for that the whole spectrum's power in one bin, and the GPU its largest bin.
    pub leakage: f32,
}

/// The relative error allowed for at one site.
#[derive(Clone, Copy, Debug)]
pub struct Slack(pub f32);

impl Margin {
    /// The slack of a site that is judged by its own `mean` power.
    ///
    /// A transform's error follows its strongest signal, and beside a carrier smoothing pushes
    /// bins far down. `loudest` is the largest total power of any spectrum of the pair.
    pub fn slack(self, mean: f32, loudest: f32) -> Slack {
        Slack(self.relative + self.leakage * (loudest / mean).sqrt())
    }
}

impl Slack {
    /// Whether the site is so faint that nothing can be said of it.
    pub fn is_blind(self) -> bool {
        self.0 > 0.25 || self.0.is_nan()
    }

    /// A bound on a spike's, an autocorrelation's or a pulse's exact score.
    pub fn bound(self, score: f32) -> f32 {
        if self.is_blind() || score.is_nan() {
            f32::INFINITY
        } else {
            score + self.0 * score.abs().max(1.0)
        }
    }

    /// A score at or under which no [`bound`](Self::bound) passes `floor`.
    pub fn least_score(self, floor: f32) -> f32 {
        (floor / (1.0 + self.0)).min(floor - self.0)
    }

    /// A bound on the triplets of a segment, if it may have any.
    pub fn triplet_bound(self, powers: &[f32], mean: f32, threshold: f32) -> Option<f32> {
        let level = threshold * mean;
        let any = self.is_blind()
            || triplets(powers, level * (1.0 - self.0), level * (1.0 + self.0)).next().is_some();
        any.then(|| self.bound(crate::math::largest(powers) / mean))
    }

    /// A bound on the Gaussians of a series, if it must be flagged.
    ///
    /// The stock app's trial is left out: it only discards, and no margin covers its choice.
    pub fn gaussian_bound(
        self,
        model: &GaussianModel,
        series: &Series,
        limits: &Limits,
    ) -> Option<f32> {
        if self.is_blind() {
            return Some(f32::INFINITY);
        }
        let (lower, higher) = (f64::from(1.0 - self.0), f64::from(1.0 + self.0));
        if f64::from(series.largest()) <= model.power_thresh * lower {
            return None;
        }
        let least_crest = (1.0 + limits.gaussian_peak) * (1.0 - self.0);
        let bound = series
            .bumps()
            .filter(|bump| bump.baseline + bump.peak >= bump.baseline * least_crest)
            .map(|bump| series.chi_squares(bump))
            .filter(|(chi, _)| chi * lower <= model.chi_thresh)
            .map(|(chi, null_chi)| model.score(chi * lower, null_chi * higher))
            .fold(f32::NEG_INFINITY, f32::max);
        (limits.gate_pending || bound >= limits.floor[Kind::Gaussian]).then_some(bound)
    }
}
