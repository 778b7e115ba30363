//! Pulses: one segment folded at every period.

use rayon::prelude::*;

use super::locate::Measurement;
use super::{Finding, Job, Site};
use crate::math;
use crate::multibeam::plan::{Family, Folds};
use crate::sah::signal::Detail;

/// The powers that one thread folds at a time. The longest usual segment has 5e8 in all.
const POWERS_PER_SHARE: usize = 1 << 22;

/// A segment gives the fold with the best score, then the one to report, which may be another.
pub(super) fn search(job: &Job, site: Site) -> Vec<Finding> {
    let (settings, pair) = (&job.setup.settings, job.pair(site));
    let length = job.plan.length(pair);
    let spectra = length.segments().spectra(site.segment as usize);
    let powers = job.series(pair, site.index as usize, spectra.clone());
    let mean = math::mean(&powers);

    let finding = |fold: &Fold, peak: &Peak, reportable| {
        let period = fold.period_spectra() as f32;
        let printed = fold.sums.len() < settings.pulse_pot_length;
        let measured = Measurement {
            score: peak.score(),
            reportable,
            offset_s: job.seconds(site, (spectra.start + spectra.len() / 2) as f64 + 0.5),
            frequency_hz: job.bin_hz(site, site.index as usize),
            peak_power: peak.top / mean - 1.0,
            mean_power: mean,
            detail: Detail::Pulse {
                period_s: f64::from(job.seconds(site, f64::from(period)) as f32),
                snr: f64::from(peak.snr),
                threshold: f64::from(peak.snr_threshold),
                profile_len: fold.sums.len(),
                profile: if printed { fold.profile(peak.top, mean) } else { Vec::new() },
            },
        };
        job.locate(site, measured)
    };

    let (folds, display) = (length.folds(), settings.pulse_display_thresh as f32);
    let leaders_of = |periods: &[Period]| {
        let [mut best, mut reported] = <[Leader; 2]>::default();
        let judge = |fold: &Fold| {
            if let Some(peak) = fold.peak(mean, display) {
                best.challenge(peak.score(), || finding(fold, &peak, false));
                reported.challenge(peak.top - peak.level, || finding(fold, &peak, true));
            }
        };
        job.tier.vectorise(
            #[inline(always)]
            || fold_at(periods, &powers, folds.levels, judge),
        );
        [best, reported]
    };
    let periods = periods(folds);
    let shares = periods.par_chunks(POWERS_PER_SHARE.div_ceil(powers.len())).map(leaders_of);
    let leaders = shares.reduce(Default::default, |[a, b], [c, d]| [a.or_later(c), b.or_later(d)]);
    leaders.into_iter().filter_map(|leader| leader.finding).collect()
}

/// The first fold with the highest merit, if that is above 0.
#[derive(Default)]
struct Leader {
    merit: f32,
    finding: Option<Finding>,
}

impl Leader {
    fn challenge(&mut self, merit: f32, finding: impl FnOnce() -> Finding) {
        if merit > self.merit {
            *self = Self { merit, finding: Some(finding()) };
        }
    }

    fn or_later(self, later: Self) -> Self {
        if later.merit > self.merit { later } else { self }
    }
}

/// A family, and one of its values of p.
type Period<'a> = (&'a Family, usize);

/// One level of one period.
pub struct Fold<'a> {
    family: &'a Family,
    period: usize,
    level: usize,
    sums: &'a [f32],
    highest: f32,
}

/// A fold's highest element, per power summed.
struct Peak {
    top: f32,
    /// The `top` that a reported pulse passes.
    level: f32,
    snr: f32,
    snr_threshold: f32,
}

impl Peak {
    fn score(&self) -> f32 {
        self.snr / self.snr_threshold
    }
}

/// Visits every fold in the stock order: by family, then by falling period, then by level.
pub fn for_each_fold(powers: &[f32], folds: &Folds, visit: impl FnMut(&Fold)) {
    fold_at(&periods(folds), powers, folds.levels, visit);
}

/// A lower bound on a segment's best score, from as many periods as fold in a millisecond.
pub fn best_of_a_few_folds(powers: &[f32], folds: &Folds) -> f32 {
    let periods = periods(folds);
    let step = (periods.len() * powers.len()).div_ceil(1 << 20);
    let few = Vec::from_iter(periods.into_iter().step_by(step.max(1)));
    let mean = math::mean(powers);
    let mut best = 0.0f32;
    fold_at(&few, powers, folds.levels, |fold| best = best.max(fold.rough_score(mean)));
    best
}

fn periods(folds: &Folds) -> Vec<Period<'_>> {
    let families = folds.families().iter();
    families.flat_map(|family| family.periods.clone().rev().map(move |p| (family, p))).collect()
}

#[inline(always)]
fn fold_at(periods: &[Period], powers: &[f32], levels: usize, mut visit: impl FnMut(&Fold)) {
    let mut sums = Vec::new();
    for &(family, period) in periods {
        let stretch = |number| &powers[family.start(number, period)..];
        let first = &powers[..period / (family.stretches - 1)];
        let first_three = first.iter().zip(stretch(1)).zip(stretch(2));
        sums.resize(first.len(), 0.0);
        for (sum, ((a, b), c)) in sums.iter_mut().zip(first_three) {
            *sum = a + b + c;
        }
        for number in 3..family.stretches {
            add(&mut sums, stretch(number));
        }
        for level in 0..levels {
            visit(&Fold { family, period, level, sums: &sums, highest: math::largest(&sums) });
            // An odd length loses its middle element.
            let half = sums.len() / 2;
            let (front, back) = sums.split_at_mut(half);
            add(front, &back[back.len() - half..]);
            sums.truncate(half);
        }
    }
}

#[inline(always)]
fn add(sums: &mut [f32], terms: &[f32]) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += term;
    }
}

impl Fold<'_> {
    fn terms(&self) -> f32 {
        self.family.terms(self.level) as f32
    }

    fn threshold(&self) -> f32 {
        self.family.threshold(self.period / (self.family.stretches - 1), self.level)
    }

    fn period_spectra(&self) -> f64 {
        self.period as f64 / ((self.family.stretches - 1) << self.level) as f64
    }

    /// The score up to rounding, (M - A·μ) / ((X - A)·μ), for the highest element M.
    pub fn rough_score(&self, mean: f32) -> f32 {
        (self.highest / mean - self.terms()) / (self.threshold() - self.terms())
    }

    /// The peak, if it scores more than `display`, with the stock app's f32 rounding.
    fn peak(&self, mean: f32, display: f32) -> Option<Peak> {
        let (terms, highest) = (self.terms(), self.highest);
        let gate = ((self.threshold() - terms) * display + terms) * mean;
        (highest > gate).then(|| {
            let top = highest / terms;
            let level = (gate / terms - mean) * (1.0 / display) + mean;
            let snr = |power: f32| (power - mean) * terms.sqrt() / mean;
            Peak { top, level, snr: snr(top), snr_threshold: snr(level) }
        })
    }

    fn profile(&self, top: f32, mean: f32) -> Vec<u8> {
        let high = ((top / mean) * mean) * self.terms();
        let low = self.sums.iter().copied().fold(high, f32::min);
        self.sums.iter().map(|sum| ((sum - low) * (255.0 / (high - low))) as u8).collect()
    }
}
