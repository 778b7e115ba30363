//! Judging a scan on lines that another scan predicts.

use std::borrow::Cow;

use super::chance::rarity;
use super::filterbank::Waterfall;
use super::fit::{self, Fit, Grid};
use super::path::Path;
use super::scan::Scan;
use super::settings::Settings;
use super::trace::{self, Trace};
use super::track::Track;
use super::voltages::prepare;
use crate::compute::simd::Tier;
use crate::math::Span;
use crate::math::line::Line;
use crate::recording::Data;

/// With more drifts or frequencies to try than these, the boxcars are made wider.
const MOST_DRIFTS: f64 = 128.0;
const MOST_PLACES: f64 = 64.0;

/// Where a signal should lie, in the piece's own times and offsets.
#[derive(Clone, Copy, Debug)]
pub struct Prediction {
    pub line: Line,
    /// How far from the line it may lie in the middle of the scan.
    pub frequency_error_hz: f64,
    /// How far its drift may differ.
    pub drift_error_hz_per_s: f64,
    pub width_hz: f64,
}

/// For each prediction, the best track within its errors, however faint, and the -ln of the chance
/// that noise gives as good a one there.
pub fn probe(data: &Data, predictions: &[Prediction]) -> Vec<(Track, f64)> {
    let tier = Tier::available()[0];
    let on = |scan: &dyn Scan, carriers: &[Trace]| {
        predictions.iter().map(|prediction| best_near(scan, carriers, prediction)).collect()
    };
    let drifts = predictions.iter().map(|prediction| prediction.line.drift_hz_per_s.abs());
    let max_drift_hz_per_s = drifts.fold(0.0, f64::max);
    let probed = match data {
        Data::Voltages(voltages) => {
            let settings = Settings { max_drift_hz_per_s, coherence_s: None, leniency: 1.0 };
            prepare(Cow::Borrowed(voltages), &settings, tier)
                .map(|(_, prepared)| on(&prepared.bands, &prepared.carriers))
        }
        Data::Channels(_) => unreachable!("only the search for pulses takes a whole band"),
        Data::Powers(powers) => {
            Waterfall::new(powers, max_drift_hz_per_s, tier).map(|scan| on(&scan, &[]))
        }
    };
    probed.unwrap_or_else(|| vec![(Track::default(), 0.0); predictions.len()])
}

/// The best track near a prediction, and the -ln of the chance that noise gives one as good.
fn best_near(scan: &dyn Scan, carriers: &[Trace], prediction: &Prediction) -> (Track, f64) {
    let extent = scan.extent();
    let time_bins = extent.all();
    let span_s = extent.span_s(&time_bins);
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

    let allowed = extent.widths_hz(&time_bins, path.drift_hz_per_s);
    let width_hz = (prediction.width_hz + extent.smear_hz(path.drift_hz_per_s))
        .max(4.0 * fan_hz / MOST_DRIFTS)
        .clamp(allowed.low, allowed.high);
    let step_hz = (width_hz / 2.0).max(2.0 * fan_hz / MOST_DRIFTS);
    // One spectrum reaches only a few of the widest boxcars to each side.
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
        fit::best(scan, Path { offset_hz, ..path }, &time_bins, grid, score)
    };
    let fits = (0..places as usize).map(best_at);
    let fit = fits.max_by(|a, b| a.score.total_cmp(&b.score)).expect("there is a place");
    // Bursts on the line are not the signal.
    let rarity = if trace::is_burst(scan, &fit) { 0.0 } else { fit.score.max(0.0) };
    (trace::track_of(scan, &fit, &fit), rarity)
}
