//! Probing a piece along the lines that a cadence predicts.

use super::tracks::{detection, live_polarisations};
use crate::math::line::Line;
use crate::narrowband::algorithm::{Piece, lies_in};
use crate::narrowband::detection::Detection;
use crate::narrowband::findings::{Findings, Probed};
use crate::tracks::{self, Known, Prediction};

/// Answers each line that lies in the piece. A piece that holds no noise answers none.
pub fn probe(piece: &Piece, predictions: &[Prediction], hits: &mut Findings) {
    let rectangle = piece.rectangle();
    let Some(live) = live_polarisations(piece, hits) else { return };
    let in_piece = |line: Line| Line {
        time_s: line.time_s - rectangle.times_s.low,
        frequency_hz: line.frequency_hz - rectangle.middle_hz,
        ..line
    };
    let ours = predictions.iter().enumerate().filter(|(_, line)| lies_in(line, &rectangle));
    let (indices, ours): (Vec<_>, Vec<_>) = ours
        .map(|(index, prediction)| {
            let known =
                prediction.known.iter().map(|&track| Known { line: in_piece(track.line), ..track });
            (
                index,
                Prediction {
                    line: in_piece(prediction.line),
                    known: known.collect(),
                    ..*prediction
                },
            )
        })
        .unzip();
    for (line, answer) in indices.into_iter().zip(tracks::probe(&piece.data, &ours)) {
        let track = Detection { excess: answer.rarity, ..detection(answer.track, piece, &live) };
        hits.probed.push(Probed { line, track, live_share: answer.live_share });
    }
}
