//! The Gaussian screen: four tests on a strip of bins at once, each rarer than the last. The few
//! series that pass them all are fitted one by one.
//!
//! Write o for the points over a position's baseline, w for the curve, ρ for its peak over the
//! baseline, and z = 1 + 2√(ρw) ≥ 1 for the noise.
//!
//! 1. Some point must pass the power threshold.
//! 2. ρ must reach the limits' peak.
//! 3. The flat line must fit badly, and its chi-square is at most (R/G)·Σ(o - 1)².
//! 4. The curve must fit better than the line by some *lead*. The chi-squares differ by
//!    (R/G)·Σ g·(2o - 2 - ρw), where g = ρw/z lies between γ·w and γ·√w for γ = ρ/(1 + 2√ρ).
//!    So the lead is at most (R/G)·γ·Σ(2√w·o - 2w - ρw²).

use std::ops::Range;

use super::super::Limits;
use super::segment::lane_of;
use super::simd::{Mask, Vector, vectorised};
use super::sites::{Sites, Strip, VECTOR_SLACK};
use crate::plan::GaussianModel;
use crate::search::gaussian::Series;
use crate::signal::Kind;

const LOWER: f32 = 1.0 - VECTOR_SLACK;
const HIGHER: f32 = 1.0 + VECTOR_SLACK;

/// The least that a fit must show to score `floor`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Demands {
    pub floor: f32,
    null_chi: f32,
    lead: f32,
}

impl Demands {
    pub fn new(model: &GaussianModel, floor: f32) -> Self {
        const STEPS: usize = 64;
        let least_null_chi = |chi: f64| {
            let (mut low, mut high) = (0.0, 2.0 * model.null_chi_thresh + 2.0);
            for _ in 0..12 {
                let middle = 0.5 * (low + high);
                *if model.score(chi, middle) < floor { &mut low } else { &mut high } = middle;
            }
            low as f32 / HIGHER
        };
        // Within a step, the line does no better than at its start, or the curve than at its end.
        let chi = |step: usize| model.chi_thresh * step as f64 / STEPS as f64;
        let lead = |step| least_null_chi(chi(step)) - chi(step + 1) as f32 / LOWER;
        let lead = (0..STEPS).map(lead).fold(f32::INFINITY, f32::min);
        Self { floor, null_chi: least_null_chi(0.0), lead }
    }
}

struct Position {
    centre: usize,
    /// The points that give the peak.
    core: Range<usize>,
    /// The points that the baseline leaves out.
    near: Range<usize>,
    /// One over the number of the others.
    baseline_scale: f32,
    /// K·Σw over the core.
    core_weight: f32,
    /// Σw and Σw² over all points.
    moments: [f32; 2],
}

pub struct Gaussians<'a, V> {
    model: &'a GaussianModel,
    positions: Vec<Position>,
    /// K·w and √w, from G - 1 points before the peak to as many after it.
    peak_weights: Vec<f32>,
    root_weights: Vec<f32>,
    points: Vec<V>,
    /// The sum of the points before each.
    before: Vec<V>,
    /// The positions that have passed the first three tests, with their baselines and peaks.
    bumps: Vec<(usize, Mask, V, V)>,
}

impl<'a, V: Vector> Gaussians<'a, V> {
    pub fn new(model: &'a GaussianModel) -> Self {
        let position = |centre: usize| {
            let weight = |i: usize| model.weights[i.abs_diff(centre)];
            let core = model.around(centre, model.half_width);
            Position {
                centre,
                core_weight: model.peak_scale * core.clone().map(weight).sum::<f32>(),
                core,
                near: model.around(centre, 2 * model.half_width),
                baseline_scale: 1.0 / model.baseline_points(centre) as f32,
                moments: [1, 2].map(|n| (0..model.points).map(|i| weight(i).powi(n)).sum()),
            }
        };
        let centres = model.positions.clone().filter(|&centre| model.baseline_points(centre) > 0);
        let curve = model.weights.iter().rev().chain(&model.weights[1..]);
        Self {
            model,
            positions: centres.map(position).collect(),
            peak_weights: curve.clone().map(|weight| model.peak_scale * weight).collect(),
            root_weights: curve.map(|weight| weight.sqrt()).collect(),
            points: vec![V::zero(); model.points],
            before: vec![V::zero(); model.points + 1],
            bumps: vec![(0, Mask::default(), V::zero(), V::zero()); model.points],
        }
    }

    /// Screens a strip, given its power in each spectrum.
    pub fn screen(&mut self, strip: Strip, powers: &[V], demands: Demands, sites: &mut Sites) {
        vectorised!(V, {
            let (model, limits) = (self.model, sites.limits);
            let spectra_per_point = powers.len() / model.points;
            let (total, highest, squares) = self.sum_points(powers, spectra_per_point);
            let mean = total * V::splat(1.0 / (spectra_per_point * model.points) as f32);
            let level = V::splat(model.power_thresh as f32 * LOWER / model.points as f32);
            let mut suspects = highest.reaches(total * level) & strip.searched;
            if suspects.any() && !limits.gate_pending {
                let scale = model.points as f32 / spectra_per_point as f32;
                let bumps = self.find_bumps(suspects, squares, limits, scale * demands.null_chi);
                suspects = self.leading(bumps, scale * demands.lead);
            }
            for lane in (suspects | sites.faint(mean)) & strip.searched {
                let series = Series::new(model, &lane_of(powers, lane));
                let bound = sites.slack(mean.lanes()[lane]).gaussian_bound(model, &series, limits);
                sites.flag(Kind::Gaussian, strip.first_bin + lane, 0, bound);
            }
            sites.count(strip);
        })
    }

    /// Sets the points, and gives their sum, the highest, and the sum of their squares.
    #[inline(always)]
    fn sum_points(&mut self, powers: &[V], spectra_per_point: usize) -> (V, V, V) {
        let [mut total, mut highest, mut squares] = [V::zero(); 3];
        let sums = self.points.iter_mut().zip(&mut self.before[1..]);
        for ((point, so_far), spectra) in sums.zip(powers.chunks_exact(spectra_per_point)) {
            let mut sum = spectra[0];
            for &power in &spectra[1..] {
                sum = sum + power;
            }
            (total, highest, squares) =
                (total + sum, highest.max(sum), squares.add_product(sum, sum));
            (*point, *so_far) = (sum, total);
        }
        (total, highest, squares)
    }

    /// Tests 2 and 3, where Σ(o - 1)² must reach `misfit`. Gives the number of positions that pass.
    #[inline(always)]
    fn find_bumps(&mut self, lanes: Mask, squares: V, limits: &Limits, misfit: f32) -> usize {
        let points = self.points.len();
        let total = self.before[points];
        let least_peak = V::splat((1.0 + limits.gaussian_peak) * LOWER - 1.0);
        let mut count = 0;
        for (index, position) in self.positions.iter().enumerate() {
            let near = self.before[position.near.end] - self.before[position.near.start];
            let baseline = (total - near) * V::splat(position.baseline_scale);
            let weights = &self.peak_weights[points - 1 + position.core.start - position.centre..];
            let mut peak = baseline * V::splat(-position.core_weight);
            for (&point, &weight) in self.points[position.core.clone()].iter().zip(weights) {
                peak = peak.add_product(point, V::splat(weight));
            }
            // Σ(v - m)² ≥ misfit·m², multiplied out.
            let needed = (total + total).add_product(baseline, V::splat(misfit - points as f32));
            let passed =
                lanes & peak.reaches(baseline * least_peak) & squares.reaches(baseline * needed);
            self.bumps[count] = (index, passed, baseline, peak);
            count += usize::from(passed.any());
        }
        count
    }

    /// Test 4 on the first `bumps` bumps, where G/R times the lead must reach `lead`.
    #[inline(always)]
    fn leading(&self, bumps: usize, lead: f32) -> Mask {
        let mut leading = Mask::default();
        for &(index, passed, baseline, peak) in &self.bumps[..bumps] {
            let Position { centre, moments: [weight, square_weight], .. } = self.positions[index];
            let weights = &self.root_weights[self.points.len() - 1 - centre..];
            let mut sums = [V::zero(); 4];
            let (fours, rest) = self.points.as_chunks::<4>();
            for (points, weights) in fours.iter().zip(weights.as_chunks::<4>().0) {
                for i in 0..4 {
                    sums[i] = sums[i].add_product(points[i], V::splat(weights[i]));
                }
            }
            for (&point, &weight) in rest.iter().zip(&weights[4 * fours.len()..]) {
                sums[0] = sums[0].add_product(point, V::splat(weight));
            }
            let scale = V::splat(1.0) / baseline;
            let (observed, rho) =
                (((sums[0] + sums[1]) + (sums[2] + sums[3])) * scale, peak * scale);
            let sum = (observed + observed - V::splat(2.0 * weight))
                .sub_product(rho, V::splat(square_weight));
            let noise = V::splat(1.0).add_product(rho.sqrt(), V::splat(2.0));
            leading = leading | (passed & (rho * sum).reaches(noise * V::splat(lead)));
        }
        leading
    }
}
