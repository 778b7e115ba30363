//! What a Gaussian fit must show to reach a score, in terms that are cheap to test.

use super::Limits;
use crate::multibeam::plan::{GaussianModel, Length, Plan};
use crate::sah::signal::Kind;

/// No fit that fails one of these scores `floor`.
#[derive(Clone, Debug, Default)]
pub struct FitCriteria {
    pub floor: f32,
    /// The least chi-square of the flat line.
    pub null_chi: f32,
    /// The least amount by which that exceeds the curve's.
    pub lead: f32,
    /// For each of the plan's lengths, the least peak in baselines: see [`greatest_lead`].
    pub peaks: Vec<f32>,
}

impl FitCriteria {
    /// The criteria of `limits`, worked out again only if the floor has moved.
    pub fn kept_in<'a>(cache: &'a mut Option<Self>, plan: &Plan, limits: &Limits) -> &'a Self {
        cache.take_if(|criteria| criteria.floor != limits.floor[Kind::Gaussian]);
        cache.get_or_insert_with(|| Self::new(plan, limits))
    }

    pub fn new(plan: &Plan, limits: &Limits) -> Self {
        const STEPS: u8 = 64;
        let floor = limits.floor[Kind::Gaussian];
        let Some(model) = &plan.gaussian else { return Self { floor, ..Self::default() } };
        // Within a step, the line needs no less than at its start, and the curve has no more than
        // at its end.
        let chi = |step: u8| model.chi_thresh * f64::from(step) / f64::from(STEPS);
        let lead = |step| least_null_chi(model, chi(step), floor) - chi(step + 1);
        let lead = (0..STEPS).map(lead).fold(f64::INFINITY, f64::min);
        let least_peak = |length: &Length| {
            let spectra_per_point = (length.spectra / model.points).max(1) as f64;
            let peaks = (1..100).map(|tenths| 0.1 * f64::from(tenths));
            let too_low = |&peak: &f64| greatest_lead(model, peak, spectra_per_point) < lead;
            peaks.take_while(too_low).last().map_or(f32::NEG_INFINITY, |peak| peak as f32)
        };
        Self {
            floor,
            null_chi: model.least_null_chi(floor),
            lead: lead as f32,
            peaks: plan.lengths.iter().map(least_peak).collect(),
        }
    }
}

/// A flat line's chi-square below which a fit with `chi` does not score `floor`.
fn least_null_chi(model: &GaussianModel, chi: f64, floor: f32) -> f64 {
    let (mut low, mut high) = (0.0, 2.0 * model.null_chi_thresh + 2.0);
    for _ in 0..12 {
        let middle = 0.5 * (low + high);
        if model.score(chi, middle) < floor { low = middle } else { high = middle }
    }
    low
}

/// The most by which the line's chi-square can exceed that of a curve that fits, whose peak is ρ
/// baselines and has all its points within h.
///
/// In baselines, let d be the curve's residuals, w its shape, z = 1 + 2√(ρ·w) its noise and
/// g = ρ·w/z. The lead is (R/G)·Σ g·(ρ·w + 2·d), and two facts bound Σ g·d:
///
/// - The curve fits, so Σ d²/z is at most Q = `chi_thresh`·G/R.
/// - The peak is measured over the points within h, so there Σ w·d = ρ·Σ (w - w²).
///
/// Take λ·w from g at those points, which leaves a remainder r. By Cauchy and Schwarz,
/// Σ g·d ≤ λ·ρ·Σ (w - w²) + √(Q·Σ r²·z). Any λ will do, and g's height makes r small.
fn greatest_lead(model: &GaussianModel, peak: f64, spectra_per_point: f64) -> f64 {
    let lambda = peak / (1.0 + 2.0 * peak.sqrt());
    let (mut certain, mut remainder) = (0.0, 0.0);
    for (distance, &w) in model.weights.iter().enumerate() {
        let (w, sides) = (f64::from(w), if distance == 0 { 1.0 } else { 2.0 });
        let lambda = if distance <= model.half_width { lambda } else { 0.0 };
        let z = 1.0 + 2.0 * (peak * w).sqrt();
        let g = peak * w / z;
        certain += sides * peak * (g * w + 2.0 * lambda * (w - w * w));
        remainder += sides * (g - lambda * w).powi(2) * z;
    }
    let reduced = spectra_per_point / model.points as f64;
    reduced * (certain + 2.0 * (model.chi_thresh / reduced * remainder).sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::Random;
    use crate::multibeam::exact::gaussian::Series;
    use crate::multibeam::synth::Recipe;

    /// Climbs from noise toward the series with the greatest lead for its peak.
    #[test]
    fn no_fit_leads_by_more_than_its_peak_allows() {
        let random = &mut Random::new(7);
        for angle_range_deg in [0.23, 0.42, 1.1] {
            let plan =
                Plan::new(&Recipe { angle_range_deg, ..Recipe::default() }.header().unwrap())
                    .unwrap();
            let model = plan.gaussian();
            let share = |powers: &[f32]| {
                let series = Series::new(model, powers);
                let bump = series.bumps().find(|bump| bump.position == 30).unwrap();
                let ((chi, null_chi), peak) = (series.chi_squares(bump), bump.peak / bump.baseline);
                let counts = chi <= model.chi_thresh && peak > 1.0;
                if counts { (null_chi - chi) / greatest_lead(model, peak.into(), 1.0) } else { 0.0 }
            };
            let curve = |i: usize| 1.0 + 3.0 * model.weights[i.abs_diff(30)];
            let (mut powers, mut best) = ((0..model.points).map(curve).collect::<Vec<_>>(), 0.0);
            for _ in 0..10_000 {
                let mut trial = powers.clone();
                trial[random.bits() as usize % model.points] *= random.between(0.7, 1.4) as f32;
                if share(&trial) > best {
                    (best, powers) = (share(&trial), trial);
                }
            }
            assert!((0.7..=1.0).contains(&best), "angle range {angle_range_deg}: {best}");
        }
    }
}
