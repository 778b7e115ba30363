//! The stock collector: every reportable signal in order, up to the limit, and five bests.

use serde::{Deserialize, Serialize};

use super::{Collector, Interest};
use crate::multibeam::exact::{Finding, Job, Site};
use crate::multibeam::plan::GaussianModel;
use crate::multibeam::screen::FlaggedSite;
use crate::sah::result::Analysis;
use crate::sah::signal::{Kind, PerKind};

/// What the stock app would have found so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// The reported signals, in order.
    pub reported: Vec<Finding>,
    /// The highest score of each kind, and the earliest among equals.
    pub best: PerKind<Option<Finding>>,
    /// From this site on, only reportable Gaussians compete for best.
    first_gaussian: Option<Site>,
}

impl Tally {
    /// The outcome of a finished run. An overflow has no bests, since the search was cut short.
    pub fn analysis(&self, job: &Job) -> Analysis {
        let overflowed = self.is_full(job);
        let signal = |finding: &Finding| finding.signal.clone();
        Analysis {
            signals: self.reported.iter().map(signal).collect(),
            best: self.best.0.iter().flatten().filter(|_| !overflowed).map(signal).collect(),
            overflowed,
        }
    }

    fn best_score(&self, kind: Kind) -> f32 {
        let initial = if kind == Kind::Gaussian { GaussianModel::LEAST_SCORE } else { 0.0 };
        self.best[kind].as_ref().map_or(initial, |best| best.score)
    }

    /// Whether a finding that is not reportable can be the best of its kind.
    fn competes_unreported(&self, site: Site) -> bool {
        site.kind != Kind::Gaussian || self.first_gaussian.is_none_or(|first| site < first)
    }
}

impl Collector for Tally {
    fn floor(&self, job: &Job, kind: Kind) -> f32 {
        let report_floor = job.plan.report_floor[kind];
        let lower = report_floor.min(self.best_score(kind));
        match kind {
            Kind::Triplet => report_floor,
            Kind::Gaussian if !self.wants_low_gaussians() => report_floor,
            Kind::Pulse => lower.max(job.setup.settings.pulse_display_thresh as f32),
            _ => lower,
        }
    }

    fn wants_low_gaussians(&self) -> bool {
        self.first_gaussian.is_none()
    }

    fn interest(&self, job: &Job, &FlaggedSite { site, bound }: &FlaggedSite) -> Interest {
        if bound >= job.plan.report_floor[site.kind] {
            Interest::InOrder
        } else if site.kind != Kind::Triplet
            && bound >= self.best_score(site.kind)
            && self.competes_unreported(site)
        {
            Interest::HighestFirst
        } else {
            Interest::None
        }
    }

    fn offer(&mut self, job: &Job, finding: Finding) {
        let (site, kind) = (finding.site, finding.site.kind);
        if self.is_full(job) {
            return;
        }
        if finding.reportable {
            self.reported.push(finding.clone());
            if kind == Kind::Gaussian {
                self.first_gaussian.get_or_insert(site);
            }
        }
        let wins_tie = self.best[kind]
            .as_ref()
            .is_some_and(|best| finding.score == best.score && site < best.site);
        if (finding.reportable || self.competes_unreported(site))
            && (finding.score > self.best_score(kind) || wins_tie)
        {
            self.best[kind] = Some(finding);
        }
    }

    fn is_full(&self, job: &Job) -> bool {
        job.setup.quirks.stops_when_full && self.reported.len() >= job.setup.settings.max_signals
    }
}
