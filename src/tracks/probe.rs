//! Judging a scan on lines that another scan predicts.

use super::chance::rarity;
use super::fit::{self, Fit, Grid};
use super::path::Path;
use super::scan::Scan;
use super::trace::{self, Trace};
use super::{Prediction, Track};
use crate::math::Span;

/// With more drifts or frequencies to try than these, the boxes are made wider.
const MOST_DRIFTS: f64 = 128.0;
const MOST_PLACES: f64 = 64.0;

/// The best track near a prediction, and the -ln of the chance that noise gives one as good.
pub fn probe(scan: &dyn Scan, carriers: &[Trace], prediction: &Prediction) -> (Track, f64) {
    let extent = scan.extent();
    let ticks = extent.all();
    let span_s = extent.span_s(&ticks);
    let line = prediction.line;
    let path = Path {
        time_s: line.time_s,
        offset_hz: line.frequency_hz,
        drift_hz_per_s: line.drift_hz_per_s,
        bend_hz_per_s2: 0.0,
    };
    let error_hz = prediction.frequency_error_hz.min(extent.band_hz);
    let fan_hz = prediction.drift_error_hz_per_s * span_s;
    let is_on_line = |carrier: &&Trace| {
        let near_hz = error_hz + fan_hz / 2.0 + prediction.width_hz + carrier.reach_hz;
        let near = carrier
            .course
            .iter()
            .filter(|point| (point.offset_hz - path.at(point.time_s)).abs() <= near_hz);
        2 * near.count() > carrier.course.len()
    };
    if let Some(carrier) =
        carriers.iter().filter(is_on_line).max_by(|a, b| a.track.excess.total_cmp(&b.track.excess))
    {
        return (carrier.track.clone(), carrier.track.excess);
    }

    let allowed = extent.widths_hz(&ticks, path.drift_hz_per_s);
    let width_hz = (prediction.width_hz + extent.smear_hz(path.drift_hz_per_s))
        .max(4.0 * fan_hz / MOST_DRIFTS)
        .clamp(allowed.low, allowed.high);
    let step_hz = (width_hz / 2.0).max(2.0 * fan_hz / MOST_DRIFTS);
    // One spectrum reaches only a few of the widest boxes to each side.
    let places = (error_hz / allowed.high).ceil().clamp(1.0, MOST_PLACES);
    let grid = Grid {
        drifts: 1 + 2 * (fan_hz / step_hz).ceil() as usize,
        bends: 1,
        step_hz,
        widths_hz: Span { low: width_hz, high: 4.0 * width_hz },
        slack_hz: error_hz / places,
    };
    let score = |fit: &Fit| {
        let trials =
            3.0 * (1.0 + 6.0 * error_hz / fit.width_hz) * (1.0 + 4.0 * fan_hz / fit.width_hz);
        rarity(fit.terms, fit.mean) - libm::log(trials)
    };
    let best_at = |place: usize| {
        let offset_hz = path.offset_hz - error_hz + (2 * place + 1) as f64 * grid.slack_hz;
        fit::best(scan, Path { offset_hz, ..path }, &ticks, grid, score)
    };
    let fits = (0..places as usize).map(best_at);
    let fit = fits.max_by(|a, b| a.score.total_cmp(&b.score)).expect("there is a place");
    // Bursts on the line are not the signal.
    let rarity = if trace::is_burst(scan, &fit) { 0.0 } else { fit.score.max(0.0) };
    (trace::track_of(scan, &fit, &fit), rarity)
}
