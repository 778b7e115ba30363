//! The probe of a cadence: judging a scan on lines that another scan predicts, however faint the signal
//! there.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::chance::rarity;
use super::filterbank::Waterfall;
use super::fit::{self, Fit, Grid};
use super::path::Path;
use super::scan::{Extent, Scan, TimeBins};
use super::settings::Settings;
use super::trace::{self, Trace};
use super::track::{PROFILE_PARTS, Track};
use super::voltages::prepare;
use crate::compute::simd::Tier;
use crate::math::Span;
use crate::math::line::Line;
use crate::recording::Data;

/// The most drifts that are tried around a line, beyond which the steps and the boxcars are made wider, and
/// the most frequencies around which a spectrum is taken.
const MOST_DRIFTS: f64 = 128.0;
const MOST_PLACES: f64 = 64.0;

/// A known track is another signal if it parts from a line by this many channels more than the
/// line's own uncertainty.
const PARTING_CHANNELS: f64 = 3.0;
/// A signal that lies along a line keeps this share of its mean power without its brightest parts.
const LASTING_SHARE: f64 = 0.1;

/// Where a signal should lie.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prediction {
    pub line: Line,
    /// How far from the line it may lie in the middle of the scan.
    pub frequency_error_hz: f64,
    /// How far its drift may differ.
    pub drift_error_hz_per_s: f64,
    pub width_hz: f64,
    /// Whether the scan points away from the target, where even a signal that comes and goes counts.
    pub is_off: bool,
    /// The tracks that the search found near the line.
    pub known: Vec<Known>,
}

/// A track that the search found in the same scan.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Known {
    /// Its tangent in the middle of its span.
    pub line: Line,
    pub bend_hz_per_s2: f64,
    pub span_s: f64,
    pub width_hz: f64,
    /// The band in which its power was summed.
    pub bin_hz: f64,
    pub snr: f64,
}

/// What lies on a predicted line.
pub struct Answer {
    /// The best track within the line's errors, however faint.
    pub track: Track,
    /// The −ln of the chance that noise gives as good a track there, or 0 if the signal only crosses the
    /// line.
    pub rarity: f64,
    /// The share of the cells around the line that could have shown a signal.
    pub live_share: f64,
}

/// An answer for each prediction, which is in the piece's own times and offsets. Data that hold no
/// noise give none.
pub fn probe(data: &Data, predictions: &[Prediction]) -> Vec<Answer> {
    let tier = Tier::available()[0];
    let drifts = predictions.iter().map(|prediction| prediction.line.drift_hz_per_s.abs());
    let max_drift_hz_per_s = drifts.fold(0.0, f64::max);
    let answers = match data {
        // Bright carriers are gone from prepared voltages, and a faint one crosses a line in seconds.
        Data::Voltages(voltages) => {
            let settings = Settings { max_drift_hz_per_s, coherence_s: None, leniency: 1.0 };
            prepare(Cow::Borrowed(voltages), &settings, tier).map(|(_, prepared)| {
                let answer = |prediction: &Prediction| {
                    let mut answer = best_near(&prepared.bands, &prepared.carriers, prediction);
                    answer.live_share *= 1.0
                        - share_within(&prepared.blanked_hz, prediction, prepared.bands.extent());
                    answer
                };
                predictions.iter().map(answer).collect()
            })
        }
        Data::Channels(_) => unreachable!("only the search for pulses takes a whole band"),
        Data::Powers(powers) => Waterfall::new(powers, max_drift_hz_per_s, tier).map(|mut scan| {
            let answer = |prediction: &Prediction| {
                let others = prediction
                    .known
                    .iter()
                    .filter_map(|track| track.footprint(prediction, scan.extent()));
                scan.without(&Vec::from_iter(others), |scan| best_near(scan, &[], prediction))
            };
            predictions.iter().map(answer).collect()
        }),
    };
    answers.unwrap_or_default()
}

impl Known {
    /// The cells to mask for this track: its path, its rows and how far it reaches to each side. `None` if
    /// the track may be the predicted signal itself.
    ///
    /// The parting is measured over the track's own span, or a brief one could hide itself. The skirts
    /// of a tone of S/N s in one cell fall as s/(πk)², so they reach the noise at k = √s/3 channels.
    fn footprint(&self, prediction: &Prediction, extent: &Extent) -> Option<(Path, TimeBins, f64)> {
        let Line { time_s, frequency_hz, drift_hz_per_s } = self.line;
        let (channel_hz, scan_s) = (extent.bin_hz(&extent.all()), extent.span_s(&extent.all()));
        let parting_hz =
            (drift_hz_per_s - prediction.line.drift_hz_per_s).abs() * self.span_s.min(scan_s);
        if parting_hz <= prediction.drift_error_hz_per_s * scan_s + PARTING_CHANNELS * channel_hz {
            return None;
        }
        let cell_snr = self.snr / (self.span_s / extent.time_bin_s).sqrt();
        let skirts_hz = (1.5 + cell_snr.max(0.0).sqrt() / 3.0) * channel_hz;
        let reach_hz = skirts_hz + 0.5 * (self.width_hz + extent.smear_hz(drift_hz_per_s));
        let path = Path {
            time_s,
            offset_hz: frequency_hz,
            drift_hz_per_s,
            bend_hz_per_s2: self.bend_hz_per_s2,
        };
        // One more row at each end holds what was too faint to count toward its span.
        let row = |side: f64| {
            (((time_s + side * 0.5 * self.span_s) / extent.time_bin_s + side).round() as usize)
                .min(extent.time_bins)
        };
        Some((path, row(-1.0)..row(1.0), reach_hz))
    }
}

/// The share of a scan for which a line lies in any of some bands.
fn share_within(bands_hz: &[Span], prediction: &Prediction, extent: &Extent) -> f64 {
    let swept_hz = prediction.line.through_span(extent.times_s(&extent.all())).widened(1e-3);
    bands_hz.iter().map(|&band_hz| swept_hz.within(band_hz).width().max(0.0)).sum::<f64>()
        / swept_hz.width()
}

/// Whether a fit lies along its line, and does not only cross it.
///
/// The brightest quarter of a target's scan is left out for that. In an off scan it is only an eighth,
/// or a local signal that comes and goes would pass for absent.
fn lasts(scan: &dyn Scan, fit: &Fit, is_off: bool) -> bool {
    let parts = scan.extent().parts(&fit.time_bins, PROFILE_PARTS);
    let mut boxcars =
        Vec::from_iter(parts.iter().map(|part| fit::along(scan, fit.path, part, fit.width_hz)));
    boxcars.sort_by(|a, b| b.snr().total_cmp(&a.snr()));
    let rise = |boxcars: &[Fit]| {
        let sum = |term: fn(&Fit) -> f64| boxcars.iter().map(term).sum::<f64>();
        sum(|part| (part.mean - 1.0) * part.terms) / sum(|part| part.terms)
    };
    let brightest = (boxcars.len() / if is_off { 8 } else { 4 }).max(1);
    boxcars.len() < 3 || rise(&boxcars[brightest..]) > LASTING_SHARE * rise(&boxcars)
}

/// The best track near a prediction.
fn best_near(scan: &dyn Scan, carriers: &[Trace], prediction: &Prediction) -> Answer {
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
        return Answer {
            track: carrier.track.clone(),
            rarity: carrier.track.excess,
            live_share: 1.0,
        };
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
    let rarity = if lasts(scan, &fit, prediction.is_off) { fit.score.max(0.0) } else { 0.0 };
    let bins = ((2.0 * error_hz + width_hz) / extent.bin_hz(&time_bins)).ceil() as usize;
    let live_share = scan.weight(path, &time_bins, bins).live_share;
    Answer { track: trace::track_of(scan, &fit, &fit), rarity, live_share }
}
