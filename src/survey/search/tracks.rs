//! The track search of a piece, and probing one along lines that a cadence predicts.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::Search;
use crate::compute::device::Compute;
use crate::error::Result;
use crate::math::Complex32;
use crate::math::line::Line;
use crate::recording::{Data, Rectangle, Slot, Subbands, Voltages};
use crate::survey::detection::{Detection, Merged, SignalKind, TrackShape};
use crate::survey::hits::{Hits, Probed, Reason, Shortfall};
use crate::survey::piece::Piece;
use crate::survey::plan::PieceIndex;
use crate::tracks::{self, Settings, Track};

/// Where a signal should lie in a scan, on that recording's axes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prediction {
    pub line: Line,
    pub frequency_error_hz: f64,
    pub drift_error_hz_per_s: f64,
    pub width_hz: f64,
}

impl Prediction {
    /// Whether a piece answers for it.
    pub fn lies_in(&self, rectangle: &Rectangle) -> bool {
        (rectangle.own_hz.low..rectangle.own_hz.high)
            .contains(&self.line.at(rectangle.times_s.middle()))
    }
}

/// Nominal seconds of one core. The coarse drift rates grow with the square of the coherence.
pub fn cost_s(settings: &Settings, slot: &Slot) -> f64 {
    let sample_s = match slot.subbands {
        Subbands::Powers { .. } | Subbands::Whole { .. } => {
            25e-9 + 0.5e-9 * settings.max_drift_hz_per_s
        }
        Subbands::Voltages { .. } => {
            let longer = settings.coherence_s.map_or(1.0, |seconds| seconds / 3.4);
            let drift = settings.max_drift_hz_per_s;
            // By default, faster drifts get shorter spectra, which cost far less.
            let deep = settings.coherence_s.map_or(drift.min(2.0 * drift.sqrt()), |_| drift);
            90e-9 + 55e-9 * deep * longer * longer
        }
    };
    sample_s * slot.piece_len() as f64
}

pub fn search(
    piece: &Piece,
    cleaned: Option<Voltages>,
    settings: &Settings,
    compute: &Compute,
    hits: &mut Hits,
) -> Result<()> {
    let middle_hz = piece.rectangle().middle_hz;
    let Some(live) = live_polarisations(piece, hits) else { return Ok(()) };
    let own_hz = piece.answers_for_hz().shifted(-middle_hz);
    let data = cleaned.map(Data::Voltages).map_or(Cow::Borrowed(&piece.data), Cow::Owned);
    let found = tracks::search(data, own_hz, settings, compute)?;
    hits.expected_by_chance = found.expected_by_chance;
    hits.faintest_strength = Some(found.faintest_strength).filter(|&strength| strength > 0.0);
    hits.blanked_hz = found.blanked_hz.iter().map(|band| band.shifted(middle_hz)).collect();
    hits.detections =
        found.tracks.into_iter().map(|track| detection(track, piece, &live)).collect();
    if found.crowded {
        let kinds = [SignalKind::Track].into();
        hits.shortfalls.push(Shortfall { polarisation: live[0], kinds, reason: Reason::Crowded });
    }
    Ok(())
}

pub fn probe(piece: &Piece, predictions: &[Prediction], hits: &mut Hits) {
    let rectangle = piece.rectangle();
    let Some(live) = live_polarisations(piece, hits) else { return };
    let ours =
        Vec::from_iter((0..predictions.len()).filter(|&n| predictions[n].lies_in(&rectangle)));
    let in_piece = |&index: &usize| {
        let Prediction { line, frequency_error_hz, drift_error_hz_per_s, width_hz } =
            predictions[index];
        let line = Line {
            time_s: line.time_s - rectangle.times_s.low,
            frequency_hz: line.frequency_hz - rectangle.middle_hz,
            ..line
        };
        tracks::Prediction { line, frequency_error_hz, drift_error_hz_per_s, width_hz }
    };
    let answers = tracks::probe(&piece.data, &Vec::from_iter(ours.iter().map(in_piece)));
    let probed = |(line, (track, excess))| Probed {
        line,
        track: Detection { excess, ..detection(track, piece, &live) },
    };
    hits.probed = ours
        .into_iter()
        .zip(answers)
        .filter(|(_, (track, _))| track.span_s > 0.0)
        .map(probed)
        .collect();
}

/// The polarisations that hold something, if any do. The others are noted in the hits.
fn live_polarisations(piece: &Piece, hits: &mut Hits) -> Option<Vec<usize>> {
    let has_signal: Vec<bool> = match &piece.data {
        Data::Powers(powers) => vec![powers.values.iter().any(|&power| power != powers.values[0])],
        Data::Voltages(voltages) => {
            let is_live = |samples: &Vec<Complex32>| samples.iter().any(|&z| z != Complex32::ZERO);
            voltages.polarisations.iter().map(is_live).collect()
        }
    };
    let mut live = Vec::new();
    for (&polarisation, has_signal) in piece.pass.slot.polarisations.iter().zip(has_signal) {
        if has_signal {
            live.push(polarisation);
        } else if !matches!(piece.pass.search, Search::Probe(_)) {
            hits.shortfalls.push(Shortfall::silent(polarisation, &piece.pass.search));
        }
    }
    (!live.is_empty()).then_some(live)
}

fn detection(track: Track, piece: &Piece, polarisations: &[usize]) -> Detection {
    let Rectangle { times_s: scan_s, middle_hz, width_hz, .. } = piece.rectangle();
    Detection {
        piece: PieceIndex::default(),
        kind: SignalKind::Track,
        notched: false,
        time_s: scan_s.low + track.time_s,
        span_s: track.span_s,
        frequency_hz: middle_hz + track.offset_hz,
        drift_hz_per_s: track.drift_hz_per_s,
        fft_len: (width_hz / track.bin_hz).round() as usize,
        bin_hz: track.bin_hz,
        power: track.power,
        excess: track.excess,
        period_s: None,
        delay_s: None,
        peer_gap_hz: None,
        track: Some(Box::new(TrackShape {
            width_hz: track.width_hz,
            bend_hz_per_s2: track.bend_hz_per_s2,
            drift_error_hz_per_s: track.drift_error_hz_per_s,
            snr: track.snr,
            strength: track.strength,
            scan_s,
            profile: track.profile,
        })),
        cutout: None,
        merged: Merged::one(SignalKind::Track, polarisations),
    }
}
