//! The curve that a source traces as the beam crosses it, and the score of a fit to it.

use std::ops::Range;

use crate::math::gamma::Tail;
use crate::math::round_half_up;
use crate::multibeam::setup::Setup;

/// The beam's shape in a series of `points` powers, and the thresholds of a fit.
#[derive(Debug)]
pub struct GaussianModel {
    /// G, the points in a series.
    pub points: usize,
    /// The beam's standard deviation in points, which the stock app uses as a half width.
    pub sigma: f32,
    /// h: the peak is measured within h points of a position, and the baseline beyond 2h.
    pub half_width: usize,
    /// The positions tried, except those with no baseline: see [`Self::baseline_points`].
    pub positions: Range<usize>,
    /// The curve at each distance from its peak.
    pub weights: Vec<f32>,
    /// K, one over the sum of the weights within h points.
    pub peak_scale: f32,
    /// A series is fitted only if some point passes this multiple of its mean.
    pub power_thresh: f64,
    /// A reported peak's least height, in units of its baseline.
    pub peak_thresh: f64,
    /// The largest chi-square of a fit.
    pub chi_thresh: f64,
    /// The least chi-square of a flat line, for a fit to be reported.
    pub null_chi_thresh: f64,
    fit_tail: Tail,
    null_tail: Tail,
    score_offset: f32,
}

impl GaussianModel {
    /// The best score before any fit is found.
    pub const LEAST_SCORE: f32 = -12.0;

    /// `None` if the beam is so wide that no position can be fitted.
    pub(super) fn new(setup: &Setup) -> Option<Self> {
        const WIDTHS_PER_SIGMA: f32 = 2.35482;
        let settings = &setup.settings;
        let (points, g) = (settings.gauss_pot_length, settings.gauss_pot_length as f64);
        let sigma_angle = setup.beam_width / f64::from(WIDTHS_PER_SIGMA);
        let sigma = (sigma_angle / (setup.angle_range / g)) as f32;
        let half_width = round_half_up(f64::from(sigma)) as usize;
        if half_width >= points || sigma * sigma == 0.0 {
            return None;
        }
        let first = round_half_up(settings.pot_t_offset * f64::from(sigma)) as usize;
        // The stock app has 0.693 for ln 2.
        let weight =
            |i: usize| libm::exp(-(0.693 * (i * i) as f64) / f64::from(sigma * sigma)) as f32;
        let weights: Vec<f32> = (0..points).map(weight).collect();
        let total: f32 = (0..=2 * half_width).map(|i| weights[i.abs_diff(half_width)]).sum();
        let (fit_tail, null_tail) = (Tail::new((g - 2.0) / 2.0), Tail::new((g - 1.0) / 2.0));
        let model = Self {
            points,
            sigma,
            half_width,
            positions: first..points.saturating_sub(first),
            weights,
            peak_scale: 1.0 / total,
            power_thresh: settings.gauss_power_thresh,
            peak_thresh: settings.gauss_peak_power_thresh,
            chi_thresh: settings.gauss_chi_sq_thresh,
            null_chi_thresh: settings.gauss_null_chi_sq_thresh,
            fit_tail,
            null_tail,
            score_offset: null_tail.log_chance(settings.gauss_null_chi_sq_thresh * g / 2.0)
                - fit_tail.log_chance(settings.gauss_chi_sq_thresh * g / 2.0),
        };
        let fits_somewhere =
            model.positions.clone().any(|position| model.baseline_points(position) > 0);
        (fits_somewhere && model.score_offset.is_finite()).then_some(model)
    }

    /// The points within `reach` of a position.
    pub fn around(&self, position: usize, reach: usize) -> Range<usize> {
        position.saturating_sub(reach)..(position + reach + 1).min(self.points)
    }

    /// How many points lie more than 2h from a position. With none, the position is skipped.
    pub fn baseline_points(&self, position: usize) -> usize {
        self.points - self.around(position, 2 * self.half_width).len()
    }

    /// D once it is set: a position is fitted only if its peak reaches D times its baseline.
    pub fn gate(&self) -> f32 {
        (self.peak_thresh / 3.0) as f32
    }

    /// The log of how much likelier the curve is than a flat line, less that at the thresholds.
    /// It falls with `chi` and rises with `null_chi`.
    pub fn score(&self, chi: f64, null_chi: f64) -> f32 {
        let log_chance = |tail: Tail, chi: f64| {
            tail.log_chance((chi * self.points as f64 / 2.0).max(tail.least_level()))
        };
        self.score_offset + log_chance(self.fit_tail, chi) - log_chance(self.null_tail, null_chi)
    }

    /// The least score of a reported fit: zero, up to rounding, for the usual thresholds.
    pub(super) fn report_floor(&self) -> f32 {
        self.score(self.chi_thresh, self.null_chi_thresh)
    }

    /// A flat line's chi-square below which not even a perfect fit scores `floor`.
    pub fn least_null_chi(&self, floor: f32) -> f32 {
        let (mut low, mut high) = (0.0, 2.0 * self.null_chi_thresh + 2.0);
        for _ in 0..20 {
            let middle = 0.5 * (low + high);
            if self.score(0.0, middle) < floor { low = middle } else { high = middle }
        }
        low as f32
    }
}
