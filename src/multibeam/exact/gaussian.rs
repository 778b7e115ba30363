//! Gaussians: one bin's power through the whole unit, fitted with the beam's shape.

use super::locate::Measurement;
use super::{Finding, Job, Site};
use crate::math;
use crate::multibeam::plan::GaussianModel;
use crate::sah::signal::Detail;

/// `gate` is 0 until the first position of the run is fitted, and the model's gate ever after.
/// Without the stock app's quirk it is set from the start, and the order of work plays no part.
pub(super) fn search(job: &Job, site: Site, gate: &mut f32) -> Vec<Finding> {
    let (model, pair) = (job.plan.gaussian(), job.pair(site));
    let powers = job.series(pair, site.index as usize, 0..job.plan.length(pair).spectra);
    let series = Series::new(model, &powers);
    let max_power = series.largest();
    let stands_out = f64::from(max_power) > model.power_thresh;
    let is_gated = job.setup.quirks.gates_gaussians;
    if !stands_out || (is_gated && *gate != 0.0 && series.fails_trial(*gate)) {
        return Vec::new();
    }
    if !is_gated {
        *gate = model.gate();
    }

    let mut findings = Vec::new();
    for bump in series.bumps() {
        if bump.peak < bump.baseline * *gate {
            continue;
        }
        *gate = model.gate();
        let (chisqr, null_chisqr) = series.chi_squares(bump);
        if chisqr <= model.chi_thresh {
            let high = f64::from(bump.peak) >= f64::from(bump.baseline) * model.peak_thresh;
            let share = (bump.position as f64 + 0.5) / model.points as f64;
            let measured = Measurement {
                score: model.score(chisqr, null_chisqr),
                reportable: high && null_chisqr >= model.null_chi_thresh,
                offset_s: share * f64::from(job.setup.duration_s() as f32),
                frequency_hz: job.bin_hz(site, site.index as usize),
                peak_power: bump.peak,
                mean_power: bump.baseline,
                detail: Detail::Gaussian {
                    sigma: f64::from(model.sigma),
                    chisqr,
                    null_chisqr,
                    max_power: f64::from(max_power),
                    profile: series.profile(),
                },
            };
            findings.push(job.locate(site, measured));
        }
    }
    findings
}

/// One bin's powers, summed down to the model's points and scaled to a mean of 1.
pub struct Series<'a> {
    model: &'a GaussianModel,
    values: Vec<f32>,
    total: f32,
    /// R, the spectra in a point.
    spectra_per_point: f32,
}

/// The curve that a series suggests at one position.
#[derive(Clone, Copy, Debug)]
pub struct Bump {
    /// The point at which the curve peaks.
    pub position: usize,
    /// The mean of the points far from the peak.
    pub baseline: f32,
    /// The curve's height over the baseline.
    pub peak: f32,
}

impl<'a> Series<'a> {
    /// The series of a bin with one power for each spectrum.
    pub fn new(model: &'a GaussianModel, powers: &[f32]) -> Self {
        let spectra_per_point = powers.len() / model.points;
        let points = powers.chunks_exact(spectra_per_point).take(model.points);
        let mut values: Vec<f32> = points.map(math::sum).collect();
        let scale = 1.0 / f64::from(math::mean(&values));
        values.iter_mut().for_each(|value| *value = (f64::from(*value) * scale) as f32);
        Self {
            model,
            total: math::sum(&values),
            values,
            spectra_per_point: spectra_per_point as f32,
        }
    }

    /// The highest point.
    pub fn largest(&self) -> f32 {
        math::largest(&self.values)
    }

    /// The curve at each of the model's positions.
    pub fn bumps(&self) -> impl Iterator<Item = Bump> {
        self.model.positions.clone().filter_map(|position| self.bump(position))
    }

    fn bump(&self, position: usize) -> Option<Bump> {
        let model = self.model;
        let outside = Some(model.baseline_points(position)).filter(|&points| points > 0)?;
        let near: f32 = self.values[model.around(position, 2 * model.half_width)].iter().sum();
        let baseline = (self.total - near) / outside as f32;
        let weighted = |i: usize| (self.values[i] - baseline) * model.weights[i.abs_diff(position)];
        let peak =
            model.peak_scale * model.around(position, model.half_width).map(weighted).sum::<f32>();
        Some(Bump { position, baseline, peak })
    }

    /// The stock app's one trial, where h neighbouring points sum highest. It may discard a series
    /// that would fit well elsewhere.
    fn fails_trial(&self, gate: f32) -> bool {
        let (width, positions) = (self.model.half_width, &self.model.positions);
        if width == 0 {
            return false;
        }
        let (mut sum, mut highest, mut end) = (0.0, 0.0, 0);
        for (i, value) in self.values.iter().enumerate() {
            sum += value;
            if i >= width {
                sum -= self.values[i - width];
            }
            if sum > highest {
                (highest, end) = (sum, i);
            }
        }
        let position = end.saturating_sub(width / 2).clamp(positions.start, positions.end - 1);
        self.bump(position).is_some_and(|bump| bump.peak < bump.baseline * gate * 0.5)
    }

    /// The reduced chi-squares of the curve and of a flat line. Both use the curve's noise.
    ///
    /// In the wings `expected` exceeds 1 by a few units in the last place, and the root magnifies
    /// that rounding, so it must be computed in f32 as written.
    pub fn chi_squares(&self, Bump { position, baseline, peak }: Bump) -> (f64, f64) {
        let (mut fitted, mut flat) = (0.0f32, 0.0f32);
        for (i, value) in self.values.iter().enumerate() {
            let expected =
                f64::from((baseline + peak * self.model.weights[i.abs_diff(position)]) / baseline);
            let observed = f64::from(value / baseline);
            let noise = 2.0 * (expected.max(1.0) - 1.0).sqrt() + 1.0;
            let term =
                |error: f64| (f64::from(self.spectra_per_point) * (error * error) / noise) as f32;
            fitted += term(observed - expected);
            flat += term(observed - 1.0);
        }
        let points = self.values.len() as f32;
        (f64::from(fitted / points), f64::from(flat / points))
    }

    fn profile(&self) -> Vec<u8> {
        let step = self.largest() / 255.0;
        self.values.iter().map(|value| (value / step - 0.5).ceil() as u8).collect()
    }
}
