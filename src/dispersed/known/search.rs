//! Adding the nights of a pulsar, when the recorder's clock and crystal may be wrong.
//!
//! A crystal that runs fast by e makes the pulse come e·t late, t after the first sample. A wrong start
//! time shifts the whole night. Each of three cases is tried, and the significance pays for them all.

use std::f64::consts::{LN_10, SQRT_2};

use rayon::prelude::*;
use serde::Serialize;

use super::parts::{BINS, Part, Profile};
use super::template::{Filtered, Template, independent, rarity};
use crate::math::gamma::Tail;

/// The largest error of a crystal that is tried. The cheapest are sold as good to this.
const WORST_CRYSTAL: f64 = 1e-4;
/// The most trial errors to each side of 0. A longer fold tries a narrower range.
const MOST_ERRORS: f64 = 2048.0;
/// From one trial error to the next, the end of a night moves by so many deviations of the narrowest pulse.
const ERROR_STEP: f64 = 3.0;
/// The deviation of the widest pulse, in bins. At half height that is a fifth of a turn.
const WIDEST: f64 = 46.0;
/// The pairs of parts from which the noise of a night is measured.
const MEASURED: usize = 512;

/// What is assumed of the recorder, from the strictest assumption to the loosest.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Clocks {
    /// The start times agree, and one crystal served all. The profiles are added.
    Good,
    /// Each start time is off by its own amount, and one crystal served all.
    StartsDiffer,
    /// Each night has its own start time and its own crystal.
    AllDiffer,
}

/// One recording, of at least one part.
pub struct Night<'a> {
    /// In order of time, each with the turns by which its pulse is known to come late.
    pub parts: Vec<(&'a Part, f64)>,
    /// The length of a bin of its series.
    pub bin_s: f64,
}

/// The best fit under one assumption.
#[derive(Clone)]
pub struct Solution {
    pub clocks: Clocks,
    /// −log₁₀ of the chance that noise gives as much under any of the assumptions.
    pub significance: f64,
    /// The number of its template.
    template: usize,
    /// For each night, its crystal's error and the bin of its pulse.
    pub nights: Vec<(f64, usize)>,
}

/// The best peak of one night, or of all together, at one trial error and width.
#[derive(Clone, Copy)]
struct Peak {
    error: f64,
    bin: usize,
    snr: f64,
}

/// The errors and widths that are tried on some nights.
pub struct Trials<'a> {
    pub nights: &'a [Night<'a>],
    period_s: f64,
    templates: Vec<Template>,
    errors: Vec<f64>,
    /// From one trial error of the crystal to the next.
    pub error_step: f64,
    /// For each night and template, how many times wider its noise spreads than its weights say.
    spreads: Vec<Vec<f64>>,
    /// For each night and then for all together, the variance of the times of the parts.
    variances_s2: Vec<f64>,
}

impl<'a> Trials<'a> {
    /// There is at least one night.
    pub fn new(nights: &'a [Night<'a>], period_s: f64) -> Self {
        let bins_per_s = BINS as f64 / period_s;
        // No pulse is narrower than a bin of its series, which is like a Gaussian of 0.4 of its width.
        let finest_s = nights.iter().map(|night| night.bin_s).fold(f64::MAX, f64::min);
        let narrowest = (0.4 * finest_s * bins_per_s).clamp(1.0, WIDEST);
        let deviations =
            std::iter::successors(Some(narrowest), |deviation| Some(deviation * SQRT_2));
        let templates = Vec::from_iter(
            deviations.take_while(|&deviation| deviation <= WIDEST).map(Template::new),
        );

        let parts = || nights.iter().flat_map(|night| &night.parts);
        let longest_s = parts().map(|(part, _)| part.time_s).fold(period_s, f64::max);
        let error_step = ERROR_STEP * narrowest / (bins_per_s * longest_s);
        let steps = (WORST_CRYSTAL / error_step).round().min(MOST_ERRORS) as i32;
        let spreads =
            |night: &Night| templates.iter().map(|template| night.spread(template)).collect();
        let variances_s2 = nights.iter().map(|night| variance_s2(night.parts.iter()));
        Self {
            nights,
            period_s,
            errors: (-steps..=steps).map(|step| f64::from(step) * error_step).collect(),
            error_step,
            spreads: nights.par_iter().map(spreads).collect(),
            variances_s2: variances_s2.chain([variance_s2(parts())]).collect(),
            templates,
        }
    }

    /// The largest error of a crystal that is tried, if the nights are too long for the usual range.
    pub fn narrowed_to(&self) -> Option<f64> {
        Some(MOST_ERRORS * self.error_step).filter(|&error| error < WORST_CRYSTAL)
    }

    /// The best fit under each assumption. For one night they are all the same, and one is given.
    pub fn solve(&self) -> Vec<Solution> {
        let count = self.nights.len();
        // By error and template, the peak of each night, and then that of their sum.
        let peaks: Vec<Vec<Vec<Peak>>> =
            self.errors.par_iter().map(|&error| self.peaks(error)).collect();
        let under = |clocks| {
            let with = |template: usize| {
                let best_of = |night: usize| {
                    let peaks = peaks.iter().map(|peaks| peaks[template][night]);
                    peaks.max_by(|a, b| a.snr.total_cmp(&b.snr)).expect("the error 0 is tried")
                };
                match clocks {
                    Clocks::Good => self.judge(clocks, template, &[best_of(count)]),
                    Clocks::StartsDiffer => best(
                        peaks
                            .iter()
                            .map(|peaks| self.judge(clocks, template, &peaks[template][..count])),
                    ),
                    Clocks::AllDiffer => {
                        self.judge(clocks, template, &Vec::from_iter((0..count).map(best_of)))
                    }
                }
            };
            best((0..self.templates.len()).map(with))
        };
        let mut solutions = Vec::from_iter(self.cases().iter().copied().map(under));
        solutions
            .iter_mut()
            .for_each(|solution| solution.significance = solution.significance.max(0.0));
        solutions
    }

    fn cases(&self) -> &'static [Clocks] {
        match self.nights.len() {
            1 => &[Clocks::Good],
            _ => &[Clocks::Good, Clocks::StartsDiffer, Clocks::AllDiffer],
        }
    }

    fn peaks(&self, error: f64) -> Vec<Vec<Peak>> {
        let fold = |night: &Night| {
            let mut profile = Profile::empty();
            night
                .parts
                .iter()
                .for_each(|part| profile.add(&part.0.profile, self.shift(part, error)));
            profile
        };
        let profiles = Vec::from_iter(self.nights.iter().map(fold));
        let with = |(number, template): (usize, &Template)| {
            let filter = |(profile, spreads): (&Profile, &Vec<f64>)| {
                template.filter(profile).scaled(spreads[number])
            };
            let each = Vec::from_iter(profiles.iter().zip(&self.spreads).map(filter));
            let all = each[1..].iter().fold(each[0].clone(), Filtered::plus);
            let peaks = each.iter().chain([&all]).map(|filtered| template.peak(filtered));
            peaks.map(|(bin, snr)| Peak { error, bin, snr }).collect()
        };
        self.templates.iter().enumerate().map(with).collect()
    }

    /// The bins by which the pulse comes late in a part.
    pub fn shift(&self, &(part, late): &(&Part, f64), error: f64) -> usize {
        let turns = late + error * part.time_s / self.period_s;
        ((turns * BINS as f64).round() as i64).rem_euclid(BINS as i64) as usize
    }

    /// The trial errors that count as independent at an S/N, for one night or, after the last, for all.
    fn errors(&self, template: &Template, night: usize, snr: f64) -> f64 {
        let bins_per_s = self.error_step * BINS as f64 / self.period_s;
        let correlation = template.correlation(bins_per_s * bins_per_s * self.variances_s2[night]);
        independent(self.errors.len(), correlation, snr)
    }

    /// What the peak of each night shows, or that of their sum if the clocks are good.
    ///
    /// Nights are joined by Fisher's method: the sum of −ln(chance) over n of them follows Gamma(n).
    fn judge(&self, clocks: Clocks, number: usize, peaks: &[Peak]) -> Solution {
        let (template, all) = (&self.templates[number], self.nights.len());
        let of_night = |(night, peak): (usize, &Peak)| {
            let errors = if clocks == Clocks::AllDiffer {
                self.errors(template, night, peak.snr)
            } else {
                1.0
            };
            rarity(peak.snr, template.phases(peak.snr) * errors)
        };
        let sum: f64 = peaks.iter().enumerate().map(of_night).sum();
        let tail = Tail::new(peaks.len() as f64);
        let joint = -f64::from(tail.log_chance(sum.max(tail.least_level())))
            + (sum - tail.least_level()).min(0.0);

        let snr = peaks.iter().map(|peak| peak.snr * peak.snr).sum::<f64>().sqrt();
        let errors =
            if clocks == Clocks::AllDiffer { 1.0 } else { self.errors(template, all, snr) };
        // Gaussians whose widths differ by a factor r have the correlation √(2r/(1 + r²)).
        let widths = independent(self.templates.len(), (2.0 * SQRT_2 / 3.0).sqrt(), snr);
        let trials = errors * widths * self.cases().len() as f64;
        Solution {
            clocks,
            significance: (joint - libm::log(trials)) / LN_10,
            template: number,
            nights: peaks.iter().cycle().take(all).map(|peak| (peak.error, peak.bin)).collect(),
        }
    }

    /// The S/N at which the sum of all nights, with a pulse like that of a solution, has a significance.
    pub fn snr_for(&self, solution: &Solution, significance: f64) -> f64 {
        let suffices = |&snr: &f64| {
            let peak = Peak { error: 0.0, bin: 0, snr };
            self.judge(Clocks::Good, solution.template, &[peak]).significance >= significance
        };
        (30..)
            .map(|tenths| 0.1 * f64::from(tenths))
            .find(suffices)
            .expect("significance has no bound")
    }

    /// The square of the S/N that aligning the nights of a solution makes from pure noise. The best of N
    /// trials of noise has an S/N of about √(2 ln N), and one night needs no aligning.
    pub fn bias(&self, solution: &Solution) -> f64 {
        const USUAL_SNR: f64 = 3.0;
        let template = &self.templates[solution.template];
        let trials = |night: usize| match solution.clocks {
            Clocks::Good => 1.0,
            Clocks::StartsDiffer => template.phases(USUAL_SNR),
            Clocks::AllDiffer => {
                template.phases(USUAL_SNR) * self.errors(template, night, USUAL_SNR)
            }
        };
        (1..self.nights.len()).map(|night| 2.0 * libm::log(trials(night))).sum()
    }

    /// The parts of each night as a solution has them: with the pulse in the middle of the turn, and with
    /// weights that allow for the night's measured noise. If the pulsar `is_real`, the bursts that lie in
    /// its pulse are its own, and get back what clipping took.
    pub fn aligned(
        &self,
        solution: &Solution,
        night: usize,
        is_real: bool,
    ) -> impl Iterator<Item = Part> {
        let (error, bin) = solution.nights[night];
        let gain = self.spreads[night][solution.template].powi(-2) as f32;
        let reach = self.templates[solution.template].reach();
        self.nights[night].parts.iter().map(move |placed| {
            let (mut part, shift) =
                (placed.0.clone(), (self.shift(placed, error) + bin + BINS / 2) % BINS);
            if is_real && !part.clipped.is_empty() {
                for bin in (BINS / 2 - reach..=BINS / 2 + reach).map(|bin| (bin + shift) % BINS) {
                    part.profile.sums[bin] += part.clipped[bin];
                }
            }
            let Profile { sums, weights } = &mut part.profile;
            let subbands = part.subbands.iter_mut().map(|sums| &mut sums[..]);
            for values in [&mut sums[..], &mut weights[..]].into_iter().chain(subbands) {
                values.rotate_left((shift * values.len() + BINS / 2) / BINS);
                values.iter_mut().for_each(|value| *value *= gain);
            }
            part
        })
    }

    /// The template of a solution.
    pub fn template(&self, solution: &Solution) -> &Template {
        &self.templates[solution.template]
    }

    /// The template that fits an aligned profile best.
    pub fn refit(&self, profile: &Profile) -> &Template {
        let best = self.templates.iter().max_by(|a, b| a.snr(profile).total_cmp(&b.snr(profile)));
        best.expect("the narrowest is tried")
    }
}

impl Night<'_> {
    /// How many times wider than its weights say a template's S/N spreads, and at least 1. It is measured
    /// in the differences between neighbouring parts, from which a pulsar drops out.
    fn spread(&self, template: &Template) -> f64 {
        let pairs = self.parts.chunks_exact(2);
        let step = pairs.len().div_ceil(MEASURED).max(1);
        let [mut squares, mut expected] = [0.0; 2];
        for pair in pairs.step_by(step) {
            let [a, b] = [0, 1].map(|part| template.filter(&pair[part].0.profile).0);
            for ([a, va], [b, vb]) in a.into_iter().zip(b).filter(|(a, b)| a[1] > 0.0 && b[1] > 0.0)
            {
                // The difference of two heights, each weighted as it is in the night's sum.
                let weight = va * vb / (va + vb);
                squares += (weight * (a / va - b / vb)).powi(2);
                expected += weight;
            }
        }
        if squares > expected { (squares / expected).sqrt() } else { 1.0 }
    }
}

fn best(solutions: impl Iterator<Item = Solution>) -> Solution {
    solutions.max_by(|a, b| a.significance.total_cmp(&b.significance)).expect("something is tried")
}

/// The weighted variance of the times of some parts.
fn variance_s2<'a>(parts: impl Iterator<Item = &'a (&'a Part, f64)>) -> f64 {
    let [mut weights, mut times, mut squares] = [0.0; 3];
    for (part, _) in parts {
        let weight = part.profile.weight();
        weights += weight;
        times += weight * part.time_s;
        squares += weight * part.time_s * part.time_s;
    }
    (squares / weights - (times / weights).powi(2)).max(0.0)
}
