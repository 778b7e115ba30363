//! Taking keyed and modulated transmitters out of a piece, before either search sees it.

use rayon::prelude::*;

use crate::narrowband::algorithm::Algorithm;
use crate::narrowband::algorithm::Piece;
use crate::narrowband::detection::{Detection, Merged, SignalKind};
use crate::narrowband::findings::{Findings, Modulated};
use crate::recording::{Data, Voltages};
use crate::rfi::transmitter::{self, Transmitter};
use crate::survey::PieceIndex;

/// The voltages of a piece without its transmitters, which go into the hits. `None` if it has none.
pub fn take_out(piece: &Piece, hits: &mut Findings) -> Option<Voltages> {
    let (Algorithm::Tracks(_) | Algorithm::MultiBeam(_), Data::Voltages(voltages)) =
        (&piece.pass.search.algorithm, &piece.data)
    else {
        return None;
    };
    let polarisations = &piece.pass.slot.polarisations;
    let take_out = |(samples, &polarisation): (&Vec<_>, &usize)| {
        // The searches make noise of their own from the piece's seed, and this must be other noise.
        transmitter::take_out(samples, voltages.rate_hz, piece.seed(polarisation) << 32)
    };
    let taken: Vec<_> =
        voltages.polarisations.par_iter().zip(polarisations).map(take_out).collect();
    if taken.iter().all(Option::is_none) {
        return None;
    }
    let mut cleaned = Vec::new();
    for (index, taken) in taken.into_iter().enumerate() {
        let untouched = || (Vec::new(), voltages.polarisations[index].clone());
        let (found, quiet) = taken.unwrap_or_else(untouched);
        cleaned.push(quiet);
        let placed = found.iter().map(|one| on_the_sky(one, piece, polarisations[index]));
        hits.transmitters
            .extend(placed.filter(|one| one.band_hz.gap_to(piece.answers_for_hz()) == 0.0));
    }
    Some(Voltages { rate_hz: voltages.rate_hz, polarisations: cleaned })
}

fn on_the_sky(transmitter: &Transmitter, piece: &Piece, polarisation: usize) -> Modulated {
    let Transmitter {
        band_hz,
        times_s,
        filled,
        line,
        strength,
        period_s,
        bin_hz,
        drift_error_hz_per_s,
    } = *transmitter;
    let rectangle = piece.rectangle();
    let kind = if period_s.is_some() { SignalKind::Pulse } else { SignalKind::Spike };
    let detection = Detection {
        piece: PieceIndex::default(),
        kind,
        notched: true,
        time_s: rectangle.times_s.low + times_s.middle(),
        span_s: times_s.width(),
        frequency_hz: rectangle.middle_hz + line.at(times_s.middle()),
        drift_hz_per_s: line.drift_hz_per_s,
        fft_len: (rectangle.width_hz / bin_hz).round() as usize,
        bin_hz,
        power: strength / bin_hz,
        // Its energy over the noise, which is what a spike's excess comes to.
        excess: strength * filled * times_s.width(),
        period_s,
        delay_s: None,
        peer_gap_hz: None,
        track: None,
        cutout: None,
        merged: Merged::one(kind, &[polarisation]),
    };
    Modulated {
        detection,
        band_hz: band_hz.shifted(rectangle.middle_hz),
        filled,
        drift_error_hz_per_s: Some(drift_error_hz_per_s),
    }
}
