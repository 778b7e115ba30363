//! Raising the first batches' floor of spikes, which would otherwise flag every short spectrum.
//!
//! A collector wants a spike that is not reportable only if it is the best. The best is no lower than
//! any one site's score, even one that the search has not reached yet.

use crate::multibeam::exact::{Job, Site};
use crate::multibeam::plan::Pair;
use crate::multibeam::screen::Limits;
use crate::sah::signal::Kind;

/// A spectrum of this length is quick to search, and in noise still scores about 10.
const LONGEST: usize = 16_384;

/// A score under which no spike of the whole run matters.
#[derive(Clone, Copy)]
pub struct HeadStart(f32);

impl HeadStart {
    /// Searches one spectrum with no drift.
    pub fn new(job: &Job) -> Self {
        let plan = &job.plan;
        let undrifted = &plan.pairs[..plan.pairs.partition_point(|pair| pair.steps == 0)];
        let suits =
            |&pair: &Pair| pair.searches.has(Kind::Spike) && plan.length(pair).fft_len <= LONGEST;
        let site = undrifted.iter().rposition(suits).map(|pair| Site::new(pair, Kind::Spike, 0, 0));
        let score = site.and_then(|site| Some(job.search(site, &mut 0.0).first()?.score));
        let score = score.filter(|score| score.is_finite()).unwrap_or(f32::NEG_INFINITY);
        Self(score.min(plan.report_floor[Kind::Spike]))
    }

    pub fn raise(self, mut limits: Limits) -> Limits {
        limits.floor[Kind::Spike] = limits.floor[Kind::Spike].max(self.0);
        limits
    }
}
