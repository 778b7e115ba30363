//! The pictures that hits carry, so that the report needs no recording.

use rayon::prelude::*;

use crate::math::phase::{self, Sweep};
use crate::math::{self, Complex32, Span};
use crate::narrowband::algorithm::Algorithm;
use crate::narrowband::algorithm::Piece;
use crate::narrowband::detection::{Detection, SignalKind};
use crate::narrowband::findings::{Cutout, Findings};
use crate::narrowband::merge::cluster;
use crate::recording::{Cut, Data, Pooling, Rectangle};
use crate::tracks::Prediction;

/// The leading signals of a piece get a picture.
const CUTOUTS_IN_A_PIECE: usize = 32;
/// A probe draws its first lines in a piece, which are those of the best events. Any of them may turn
/// out to lead, but a picture of voltages costs a transform of the whole piece.
const LINES_DRAWN_IN_POWERS: usize = 4096;
const LINES_DRAWN_IN_VOLTAGES: usize = 32;
/// Chance gives a detection this far past its threshold in few pieces.
const NOTABLE_EXCESS: f64 = 4.0;
const COLUMNS: usize = 65;

/// Adds the pictures of the data as they were before any cleaning.
pub fn draw(piece: &Piece, hits: &mut Findings) {
    let mut cuts = Vec::new();
    let clusters = cluster(hits.detections.clone());
    let placed = clusters.iter().filter(|cluster| cluster.lead.kind != SignalKind::Autocorr);
    // Half of the pictures go first to signals that drift, which a crowd of carriers would outrank.
    let (mut chosen, mut others) = (Vec::new(), Vec::new());
    for cluster in placed {
        let drifts = cluster.line().drift_hz_per_s.abs() > 4.0 * cluster.drift_error_hz_per_s();
        if drifts && chosen.len() < CUTOUTS_IN_A_PIECE / 2 { &mut chosen } else { &mut others }
            .push(cluster);
    }
    for cluster in chosen.into_iter().chain(others).take(CUTOUTS_IN_A_PIECE) {
        let is_lead = |found: &&mut Detection| {
            (found.kind, found.line()) == (cluster.lead.kind, cluster.lead.line())
        };
        if let Some(lead) = hits.detections.iter_mut().find(is_lead) {
            lead.cutout = Some(cuts.len());
            let cut = Cut { line: cluster.line(), ..cut_around(lead, piece) };
            cuts.push((cut, lead.clone()));
        }
    }
    if let Algorithm::Probe(predictions) = &piece.pass.search.algorithm {
        let most = if piece.pass.slot.streams.is_empty() {
            LINES_DRAWN_IN_POWERS
        } else {
            LINES_DRAWN_IN_VOLTAGES
        };
        for probed in hits.probed.iter_mut().take(most) {
            probed.track.cutout = Some(cuts.len());
            cuts.push((cut_along(&predictions[probed.line], &probed.track), probed.track.clone()));
        }
    }
    hits.cutouts = cuts.par_iter().map(|(cut, found)| cutout(cut, found, piece)).collect();

    let is_notable = clusters.first().is_some_and(|best| best.excess() >= NOTABLE_EXCESS);
    if is_notable || !hits.transmitters.is_empty() {
        let rectangle = piece.rectangle();
        hits.whole = Some(Cut::whole(&rectangle, 256, 48).of(&rectangle, &piece.data));
    }
}

fn cut_around(found: &Detection, piece: &Piece) -> Cut {
    /// A bright spike is drawn from shorter spectra, as long as it keeps this power in each.
    const PLAIN_POWER: f64 = 12.0;
    /// A track is drawn in so few rows that it has about this signal-to-noise ratio in each.
    const PLAIN_SNR: f64 = 3.0;
    let cut = Cut {
        line: found.line(),
        bend_hz_per_s2: found.bend_hz_per_s2(),
        bin_hz: found.bin_hz,
        bins: COLUMNS,
        times_s: Span::around(found.time_s, 64.0 * found.span_s),
        rows: 64,
        pooling: if found.kind == SignalKind::Triplet { Pooling::Peak } else { Pooling::Mean },
    };
    let rectangle = piece.rectangle();
    match (&found.track, found.kind) {
        (Some(track), _) => Cut {
            bin_hz: found.bin_hz.max(0.5 * track.width_hz),
            rows: ((track.snr / PLAIN_SNR).powi(2) as usize).clamp(8, 64),
            ..cut
        },
        (_, SignalKind::Spike) => {
            let finest_hz = rectangle.width_hz / found.fft_len as f64;
            let coarsest_hz = 64.0 / rectangle.times_s.width();
            let plain_hz = finest_hz * found.power / PLAIN_POWER;
            Cut { bin_hz: plain_hz.min(coarsest_hz).max(finest_hz), ..cut }
        }
        _ => cut,
    }
}

/// Every scan is drawn along the predicted line, and wide enough to hold its error.
fn cut_along(prediction: &Prediction, found: &Detection) -> Cut {
    let reach_hz = prediction.frequency_error_hz + prediction.width_hz;
    Cut {
        line: prediction.line,
        bend_hz_per_s2: 0.0,
        bin_hz: (1.5 * prediction.width_hz).min(found.bin_hz).max(3.0 * reach_hz / COLUMNS as f64),
        bins: COLUMNS,
        times_s: Span::ALL,
        rows: 16,
        pooling: Pooling::Mean,
    }
}

/// The picture of a detection, from the polarisations that it was seen in.
fn cutout(cut: &Cut, found: &Detection, piece: &Piece) -> Cutout {
    let rectangle = piece.rectangle();
    let Data::Voltages(voltages) = &piece.data else {
        return Cutout { waterfall: cut.of(&rectangle, &piece.data), profile: Vec::new() };
    };
    let numbered = piece.pass.slot.polarisations.iter().zip(&voltages.polarisations);
    let seen_in = numbered.filter(|(number, _)| found.merged.polarisations.contains(number));
    let seen_in = Vec::from_iter(seen_in.map(|(_, samples)| &samples[..]));
    let profile = found.period_s.map(|period_s| fold(found, period_s, &rectangle, &seen_in));
    Cutout { waterfall: cut.of_samples(&rectangle, &seen_in), profile: profile.unwrap_or_default() }
}

/// The power in a detection's bin while it was seen, folded at its period.
fn fold(
    found: &Detection,
    period_s: f64,
    rectangle: &Rectangle,
    seen_in: &[&[Complex32]],
) -> Vec<f32> {
    const MOST_PHASES: usize = 64;
    let rate_hz = rectangle.width_hz;
    let start_s = rectangle.times_s.low;
    let sweep = Sweep {
        quadratic: phase::fixed(0.5 * found.drift_hz_per_s / (rate_hz * rate_hz)),
        linear: phase::fixed((found.line().at(start_s) - rectangle.middle_hz) / rate_hz),
    };
    let phases = ((period_s * found.bin_hz).round() as usize).clamp(2, MOST_PHASES);
    let mut sums = vec![0.0; phases];
    let mut counts = vec![0.0f32; phases];
    let mut rotated = vec![Complex32::ZERO; found.fft_len];
    let spectra =
        seen_in.iter().flat_map(|samples| samples.chunks_exact(found.fft_len).enumerate());
    for (spectrum, samples) in spectra {
        let since_s = (spectrum as f64 + 0.5) / found.bin_hz;
        if found.times_s().holds(Span::around(start_s + since_s, 0.0)) {
            sweep.rotate(samples, spectrum * found.fft_len, &mut rotated);
            let phase = ((since_s / period_s).fract() * phases as f64) as usize;
            sums[phase] += rotated.iter().sum::<Complex32>().norm_sqr();
            counts[phase] += 1.0;
        }
    }
    let means = Vec::from_iter(sums.iter().zip(counts).map(|(sum, count)| sum / count.max(1.0)));
    let median = math::median(&mut means.clone());
    if median > 0.0 { means.iter().map(|mean| mean / median).collect() } else { Vec::new() }
}
