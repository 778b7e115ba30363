//! The Gaussian screen: three tests on a strip of bins at once, each rarer than the last. The few
//! series that pass them all are fitted one by one.
//!
//! 1. Some point must pass the power threshold.
//! 2. The peak at some position must be high enough over its baseline.
//! 3. The chi-squares there must meet the [`FitCriteria`].

use super::matrix::Column;
use super::sites::{Sites, VECTOR_SLACK};
use crate::compute::simd::{Mask, Vector, unroll, vectorised};
use crate::multibeam::exact::gaussian::Series;
use crate::multibeam::plan::GaussianModel;
use crate::multibeam::screen::criteria::FitCriteria;
use crate::sah::signal::Kind;

const LOWER: f32 = 1.0 - VECTOR_SLACK;
const HIGHER: f32 = 1.0 + VECTOR_SLACK;

/// The positions whose peaks are found together.
const BLOCK: usize = 8;

pub struct Gaussians<'a, V> {
    model: &'a GaussianModel,
    /// K·w, for the points within h of a position.
    peak_weights: Vec<f32>,
    root_weights: Vec<f32>,
    /// For each position, the least Σ K·w·v as a multiple of the sum of its baseline's points.
    levels: Vec<[f32; BLOCK]>,
    /// The least peaks that those were worked out for.
    peaks: Option<[f32; 2]>,
    /// The series, after 2h zeros and before as many and a block more.
    points: Vec<V>,
    /// The sum of all that comes before each of those.
    before: Vec<V>,
}

impl<'a, V: Vector> Gaussians<'a, V> {
    pub fn new(model: &'a GaussianModel) -> Self {
        let h = model.half_width;
        let padded = model.points + 4 * h + BLOCK + 1;
        Self {
            model,
            peak_weights: (0..=2 * h)
                .map(|i| model.peak_scale * model.weights[i.abs_diff(h)])
                .collect(),
            root_weights: model.weights.iter().map(|weight| weight.sqrt()).collect(),
            levels: vec![[f32::MAX; BLOCK]; model.positions.len().div_ceil(BLOCK)],
            peaks: None,
            points: vec![V::zero(); padded],
            before: vec![V::zero(); padded],
        }
    }

    /// Sets the least peak, in baselines, of any fit; and that of one whose points within h all
    /// lie in the series.
    pub fn require_peaks(&mut self, least: f32, least_if_whole: f32) {
        if self.peaks.replace([least, least_if_whole]) == Some([least, least_if_whole]) {
            return;
        }
        let model = self.model;
        for (position, level) in model.positions.clone().zip(self.levels.as_flattened_mut()) {
            let core = model.around(position, model.half_width);
            let peak = if core.len() == self.peak_weights.len() { least_if_whole } else { least };
            let weight: f32 =
                core.map(|i| model.peak_scale * model.weights[i.abs_diff(position)]).sum();
            *level = match model.baseline_points(position) {
                0 => f32::MAX,
                points => ((1.0 + peak) * LOWER - 1.0 + weight) / points as f32,
            };
        }
    }

    /// Screens a strip of bins.
    pub fn screen(&mut self, column: Column<V>, criteria: &FitCriteria, sites: &mut Sites) {
        vectorised!(V, {
            let (model, limits, strip) = (self.model, sites.limits, column.strip);
            let spectra_per_point = column.spectra / model.points;
            let (total, highest) = self.sum_points(column, spectra_per_point);
            let mean = total * V::splat(1.0 / (spectra_per_point * model.points) as f32);
            let level = V::splat(model.power_thresh as f32 * LOWER / model.points as f32);
            let mut suspects = highest.reaches(total * level) & strip.searched;
            if suspects.any() && !limits.gate_pending {
                suspects = self.fitting(suspects, total, spectra_per_point, criteria);
            }
            for lane in (suspects | sites.faint(mean)) & strip.searched {
                let series = Series::new(model, &column.lane(lane));
                let bound = sites.slack(mean.lanes()[lane]).gaussian_bound(model, &series, limits);
                sites.flag(Kind::Gaussian, strip.bin(lane), 0, bound);
            }
            sites.count(strip);
        })
    }

    /// Sets the points, and gives their sum and the highest.
    #[inline(always)]
    fn sum_points(&mut self, column: Column<V>, spectra_per_point: usize) -> (V, V) {
        let (first, count) = (2 * self.model.half_width, self.model.points);
        let points = &mut self.points[first..][..count];
        let (so_far, past_end) = self.before[first + 1..].split_at_mut(count);
        let (mut total, mut highest) = (V::zero(), V::zero());
        for (i, (point, so_far)) in points.iter_mut().zip(so_far).enumerate() {
            let mut sum = column.at(i * spectra_per_point);
            for spectrum in 1..spectra_per_point {
                sum = sum + column.at(i * spectra_per_point + spectrum);
            }
            (total, highest) = (total + sum, highest.max(sum));
            (*point, *so_far) = (sum, total);
        }
        past_end.fill(total);
        (total, highest)
    }

    /// The `lanes` that pass tests 2 and 3.
    #[inline(always)]
    fn fitting(
        &self,
        lanes: Mask,
        total: V,
        spectra_per_point: usize,
        criteria: &FitCriteria,
    ) -> Mask {
        let (model, h) = (self.model, self.model.half_width);
        let mut fitting = Mask::default();
        for (first, levels) in model.positions.clone().step_by(BLOCK).zip(&self.levels) {
            let mut weighted = [V::zero(); BLOCK];
            for (points, &weight) in self.points[first + h..].windows(BLOCK).zip(&self.peak_weights)
            {
                unroll!(i in 0..BLOCK => weighted[i] = weighted[i].add_product(points[i], V::splat(weight)));
            }
            let (before, after) =
                (&self.before[first..][..BLOCK], &self.before[first + 4 * h + 1..][..BLOCK]);
            let (mut far, mut lead) = ([total; BLOCK], V::splat(-1.0));
            unroll!(i in 0..BLOCK => {
                far[i] = total - after[i] + before[i];
                lead = lead.max(weighted[i].sub_product(far[i], V::splat(levels[i])));
            });
            if !(lanes & lead.reaches(V::zero())).any() {
                continue;
            }
            for (i, position) in (first..model.positions.end).take(BLOCK).enumerate() {
                let high = lanes & weighted[i].reaches(far[i] * V::splat(levels[i]));
                if high.any() && model.baseline_points(position) > 0 {
                    fitting =
                        fitting | (high & self.fits(position, far[i], spectra_per_point, criteria));
                }
            }
        }
        fitting
    }

    /// Test 3, given the sum of the baseline's points. See [`Series::chi_squares`].
    fn fits(
        &self,
        position: usize,
        far: V,
        spectra_per_point: usize,
        criteria: &FitCriteria,
    ) -> Mask {
        vectorised!(V, {
            let (model, one) = (self.model, V::splat(1.0));
            let points = &self.points[2 * model.half_width..][..model.points];
            let scale = V::splat(model.baseline_points(position) as f32) / far;
            let mut peak = V::zero();
            for i in model.around(position, model.half_width) {
                let weight = model.peak_scale * model.weights[i.abs_diff(position)];
                peak = peak.add_product(points[i] * scale - one, V::splat(weight));
            }
            let root = peak.max(V::zero()).sqrt() * V::splat(2.0);
            let (mut chi, mut null_chi) = (V::zero(), V::zero());
            for (i, &point) in points.iter().enumerate() {
                let distance = i.abs_diff(position);
                let weight = one / one.add_product(root, V::splat(self.root_weights[distance]));
                let flat = point * scale - one;
                let fitted = flat.sub_product(peak, V::splat(model.weights[distance]));
                chi = chi.add_product(fitted * fitted, weight);
                null_chi = null_chi.add_product(flat * flat, weight);
            }
            let reduced = spectra_per_point as f32 / model.points as f32;
            let (chi, null_chi) =
                (chi * V::splat(reduced * LOWER), null_chi * V::splat(reduced * HIGHER));
            V::splat(model.chi_thresh as f32).reaches(chi)
                & null_chi.reaches(V::splat(criteria.null_chi))
                & (null_chi - chi).reaches(V::splat(criteria.lead))
        })
    }
}
