//! The track search of a piece.

use std::borrow::Cow;

use crate::compute::device::Compute;
use crate::error::Result;
use crate::math::Complex32;
use crate::narrowband::algorithm::Algorithm;
use crate::narrowband::algorithm::Piece;
use crate::narrowband::detection::{Detection, Merged, SignalKind, TrackShape};
use crate::narrowband::findings::{Findings, Reason, Shortfall};
use crate::recording::{Data, Rectangle, Voltages};
use crate::survey::PieceIndex;
use crate::tracks::{self, Settings, Track};

pub fn search(
    piece: &Piece,
    cleaned: Option<Voltages>,
    settings: &Settings,
    compute: &Compute,
    hits: &mut Findings,
) -> Result<()> {
    let middle_hz = piece.rectangle().middle_hz;
    let Some(live) = live_polarisations(piece, hits) else { return Ok(()) };
    let own_hz = piece.answers_for_hz().shifted(-middle_hz);
    let data = cleaned.map(Data::Voltages).map_or(Cow::Borrowed(&piece.data), Cow::Owned);
    let found = tracks::search(data, own_hz, settings, compute)?;
    hits.expected_by_chance = found.expected_by_chance;
    hits.faintest_strength = Some(found.faintest_strength).filter(|&strength| strength > 0.0);
    hits.faintest_fast_strength = hits.faintest_strength.and(Some(found.faintest_fast_strength));
    hits.blanked_hz = found.blanked_hz.iter().map(|band| band.shifted(middle_hz)).collect();
    hits.detections =
        found.tracks.into_iter().map(|track| detection(track, piece, &live)).collect();
    if found.crowded {
        let kinds = [SignalKind::Track].into();
        hits.shortfalls.push(Shortfall { polarisation: live[0], kinds, reason: Reason::Crowded });
    }
    Ok(())
}

/// The polarisations that hold something, if any do. The others are noted in the hits.
pub fn live_polarisations(piece: &Piece, hits: &mut Findings) -> Option<Vec<usize>> {
    let has_signal: Vec<bool> = match &piece.data {
        Data::Channels(_) => unreachable!("only the search for pulses takes a whole band"),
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
        } else if !matches!(piece.pass.search.algorithm, Algorithm::Probe(_)) {
            hits.shortfalls.push(piece.pass.search.algorithm.silent(polarisation));
        }
    }
    (!live.is_empty()).then_some(live)
}

pub fn detection(track: Track, piece: &Piece, polarisations: &[usize]) -> Detection {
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
