//! The yardstick: the exact searches on every spectrum, series and segment of a rustfft transform.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use rayon::ThreadPool;
use rayon::prelude::*;
use rustfft::{Fft, FftPlanner};

use super::margin::{Margin, Slack};
use super::{Backend, FlaggedSite, Limits, Proceed, Receipt, Screen, Screened, Stage, StageTimes};
use crate::error::Result;
use crate::math::{self, Complex32};
use crate::multibeam::exact::gaussian::Series;
use crate::multibeam::exact::{Job, Site, autocorr, pulse};
use crate::sah::signal::Kind;

/// Thousands of times the error of an f32 transform.
const MARGIN: Margin = Margin { relative: 0.01, leakage: 1e-6 };

pub struct Reference {
    pool: Arc<ThreadPool>,
}

impl Reference {
    pub fn new(pool: &Arc<ThreadPool>) -> Self {
        Self { pool: Arc::clone(pool) }
    }
}

impl Backend for Reference {
    fn load<'a>(&'a mut self, job: &'a Job) -> Result<Box<dyn Screen + 'a>> {
        let mut planner = FftPlanner::new();
        let transforms = job
            .plan
            .lengths
            .iter()
            .map(|length| planner.plan_fft_inverse(length.fft_len))
            .collect();
        Ok(Box::new(Loaded { job, pool: &self.pool, transforms }))
    }

    fn batch_time(&self) -> Duration {
        Duration::from_millis(500)
    }
}

struct Loaded<'a> {
    job: &'a Job,
    pool: &'a ThreadPool,
    transforms: Vec<Arc<dyn Fft<f32>>>,
}

impl Screen for Loaded<'_> {
    fn screen(
        &mut self,
        pairs: Range<usize>,
        limits: &Limits,
        proceed: Proceed,
    ) -> Result<Screened> {
        let screen_pair = |index| {
            let mut pair = PairScreen {
                job: self.job,
                limits,
                index,
                flags: Vec::new(),
                receipt: Receipt::default(),
            };
            let transform = &self.transforms[usize::from(self.job.plan.pairs[index].length)];
            let times = pair.run(&**transform, proceed)?;
            Ok((pair, times))
        };
        let done: Result<Vec<_>> =
            self.pool.install(|| pairs.into_par_iter().map(screen_pair).collect());
        let mut screened = Screened::default();
        for (pair, times) in done? {
            screened.flags.extend(pair.flags);
            screened.receipts.push(pair.receipt);
            screened.times += times;
        }
        Ok(screened)
    }
}

struct PairScreen<'a> {
    job: &'a Job,
    limits: &'a Limits,
    index: usize,
    flags: Vec<FlaggedSite>,
    receipt: Receipt,
}

impl PairScreen<'_> {
    fn run(&mut self, transform: &dyn Fft<f32>, proceed: Proceed) -> Result<StageTimes> {
        proceed()?;
        let (job, pair) = (self.job, self.job.plan.pairs[self.index]);
        let (fft_len, runs) = (transform.len(), |kind| pair.searches.has(kind));
        let mut times = StageTimes::default();

        let powers: Vec<f32> = times.measure(Stage::Spectra, || {
            let mut bins = job.dechirp(pair, 0..job.plan.length(pair).spectra);
            transform.process(&mut bins);
            bins.iter().map(Complex32::norm_sqr).collect()
        });
        let totals: Vec<f32> = powers.chunks(fft_len).map(math::sum).collect();
        self.receipt.energy =
            totals.iter().map(|&total| f64::from(total)).sum::<f64>() / fft_len as f64;
        for (index, spectrum) in powers.chunks(fft_len).enumerate() {
            if runs(Kind::Spike) {
                self.peak(Kind::Spike, index, spectrum, fft_len);
            }
            if runs(Kind::Autocorr) {
                let lags = times.measure(Stage::Autocorrs, || autocorr::lag_powers(spectrum));
                self.peak(Kind::Autocorr, index, &lags, fft_len);
            }
        }

        let loudest = math::largest(&totals);
        for bin in job.plan.bins(job.plan.length(pair)).filter(|_| pair.searches.follow_bins()) {
            let series: Vec<f32> = powers[bin..].iter().step_by(fft_len).copied().collect();
            if runs(Kind::Gaussian) {
                times.measure(Stage::Gaussians, || self.gaussian(bin, &series, loudest));
            }
            if runs(Kind::Triplet) || runs(Kind::Pulse) {
                proceed()?;
                self.segments(bin, &series, loudest, &mut times);
            }
        }
        Ok(times)
    }

    fn peak(&mut self, kind: Kind, spectrum: usize, values: &[f32], fft_len: usize) {
        let first = if kind == Kind::Spike { self.job.plan.first_bin } else { 1 };
        let score = math::largest(&values[first..]) / (math::sum(values) / fft_len as f32);
        self.score(Site::new(self.index, kind, spectrum, 0), Slack(MARGIN.relative).bound(score));
    }

    fn gaussian(&mut self, bin: usize, powers: &[f32], loudest: f32) {
        let (model, slack) = (self.job.plan.gaussian(), MARGIN.slack(math::mean(powers), loudest));
        let bound = slack.gaussian_bound(model, &Series::new(model, powers), self.limits);
        self.examined(Site::new(self.index, Kind::Gaussian, bin, 0), bound);
    }

    fn segments(&mut self, bin: usize, series: &[f32], loudest: f32, times: &mut StageTimes) {
        let (plan, pair) = (&self.job.plan, self.job.plan.pairs[self.index]);
        let length = plan.length(pair);
        for segment in 0..length.segments().count {
            let powers = &series[length.segments().spectra(segment)];
            let mean = math::mean(powers);
            let slack = MARGIN.slack(mean, loudest);
            if pair.searches.has(Kind::Triplet) {
                let threshold = plan.report_floor[Kind::Triplet];
                let bound =
                    times.measure(Stage::Triplets, || slack.triplet_bound(powers, mean, threshold));
                self.examined(Site::new(self.index, Kind::Triplet, bin, segment), bound);
            }
            if pair.searches.has(Kind::Pulse) {
                let mut best = 0.0f32;
                times.measure(Stage::Pulses, || {
                    pulse::for_each_fold(powers, length.folds(), |fold| {
                        best = best.max(fold.rough_score(mean))
                    });
                });
                self.score(Site::new(self.index, Kind::Pulse, bin, segment), slack.bound(best));
            }
        }
    }

    fn score(&mut self, site: Site, bound: f32) {
        self.examined(site, (bound >= self.limits.floor[site.kind]).then_some(bound));
    }

    fn examined(&mut self, site: Site, bound: Option<f32>) {
        self.receipt.sites += 1;
        self.flags.extend(bound.map(|bound| FlaggedSite { site, bound }));
    }
}
