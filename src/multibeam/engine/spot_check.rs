//! Holding a few of a batch's bounds to the exact scores.
//!
//! Confirming sees only what a device flags, and a wrong de-chirp keeps a spectrum's energy. So the
//! host names sites that must be flagged however low they score. A device that drops flags leaves
//! them out, and one that computes other spectra gives them other scores.

use std::ops::RangeInclusive;

use rayon::prelude::*;

use crate::error::{ErrorKind, Result};
use crate::math;
use crate::multibeam::exact::gaussian::Series;
use crate::multibeam::exact::{Job, Site, pulse};
use crate::multibeam::screen::Screened;
use crate::sah::signal::Kind;

/// How far a bound may fall short of its score, which beside a carrier in bin 0 is mostly rounding.
const SHORTFALL: f32 = 0.01;
/// How far it may pass a spike's score: the widest margin, and as much again for the error that
/// the margin covers. An autocorrelation has twice that.
const SPIKE_LEAD: f32 = 0.025;
/// How far a chi-square may be off. Near a peak of zero it is very sensitive to rounding.
const CHI_FACTOR: f64 = 1.1;

/// The spots of a batch, each with its bound if it was flagged.
pub struct SpotChecks(Vec<(Site, Option<f32>)>);

impl SpotChecks {
    pub fn of(screened: &Screened) -> Self {
        let bound = |site| screened.flags.iter().find(|flag| flag.site == site).map(|f| f.bound);
        Self(screened.spots.iter().map(|&site| (site, bound(site))).collect())
    }

    /// Makes the checks on this thread.
    pub fn check_in_turn(&self, job: &Job) -> Result<()> {
        self.0.iter().try_for_each(|&(site, bound)| check(job, site, bound))
    }

    /// Makes the checks on the current thread pool.
    pub fn check_at_once(&self, job: &Job) -> Result<()> {
        self.0.par_iter().try_for_each(|&(site, bound)| check(job, site, bound))
    }
}

/// Fails unless a site has a bound that agrees with the exact search.
fn check(job: &Job, site: Site, bound: Option<f32>) -> Result<()> {
    let Some(allowed) = allowed_bounds(job, site) else { return Ok(()) };
    let Site { kind, pair, .. } = site;
    let cause = match bound {
        Some(bound) if allowed.contains(&bound) => return Ok(()),
        Some(bound) => format!("has a bound of {bound}, which is not within {allowed:?}"),
        None => "was not flagged".into(),
    };
    Err(ErrorKind::Fault
        .because(format_args!("the {kind} that was spot-checked in pair {pair} {cause}")))
}

/// `None` if the site has no score, as when its samples are all zero.
///
/// Spikes and autocorrelations are held from both sides. The screens of the other kinds may bound
/// a score loosely, so they are held from below.
fn allowed_bounds(job: &Job, site: Site) -> Option<RangeInclusive<f32>> {
    let pair = job.pair(site);
    let length = job.plan.length(pair);
    let series = |spectra| job.series(pair, site.index as usize, spectra);
    let segment = || series(length.segments().spectra(site.segment as usize));
    let highest = || job.search(site, &mut 0.0).first().map(|finding| finding.score);
    let (score, lead) = match site.kind {
        Kind::Spike => (highest()?, SPIKE_LEAD),
        Kind::Autocorr => (highest()?, 2.0 * SPIKE_LEAD),
        Kind::Gaussian => (first_fit(job, &series(0..length.spectra))?, f32::INFINITY),
        Kind::Pulse => (pulse::best_of_a_few_folds(&segment(), length.folds()), f32::INFINITY),
        Kind::Triplet => {
            let powers = segment();
            (math::largest(&powers) / math::mean(&powers), f32::INFINITY)
        }
    };
    let scale = score.abs().max(1.0);
    score.is_finite().then_some(score - SHORTFALL * scale..=score + lead * scale)
}

/// A low estimate of the score of the fit at a series' first position.
fn first_fit(job: &Job, powers: &[f32]) -> Option<f32> {
    let model = job.plan.gaussian();
    let series = Series::new(model, powers);
    let bump = series.bumps().next().filter(|bump| bump.position == model.positions.start)?;
    let (chi, null_chi) = series.chi_squares(bump);
    (chi + null_chi).is_finite().then(|| model.score(chi * CHI_FACTOR, null_chi / CHI_FACTOR))
}
