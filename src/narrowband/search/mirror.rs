//! Taking the mirror image out of a piece that was cut from real samples.

use crate::math::{Complex32, Span};
use crate::narrowband::algorithm::Piece;
use crate::recording::{Data, Subbands};
use crate::rfi::replace_mirror;

/// Replaces the mirror image with noise. A piece of complex samples is left as it is, and so is one that lies
/// wholly within the recording's band.
pub fn replace(piece: &mut Piece) {
    let slot = &piece.pass.slot;
    let rectangle = piece.rectangle();
    // Real samples hold a band of half their rate.
    let is_real = matches!(slot.subbands, Subbands::Voltages { rate_hz, .. } if slot.band_hz.width() < 0.75 * rate_hz);
    let Span { low, high } = slot.band_hz.shifted(-rectangle.middle_hz);
    let kept = Span { low: low / rectangle.width_hz, high: high / rectangle.width_hz };
    // The searches make noise of their own from the piece's seed, and this must be other noise.
    let seeds = Vec::from_iter(slot.polarisations.iter().map(|&number| piece.seed(number) << 16));
    if let Data::Voltages(voltages) = &mut piece.data
        && is_real
        && !kept.holds(Span::around(0.0, 0.5))
    {
        for (samples, seed) in voltages.polarisations.iter_mut().zip(seeds) {
            if samples.iter().any(|&sample| sample != Complex32::ZERO) {
                replace_mirror(samples, kept, seed);
            }
        }
    }
}
