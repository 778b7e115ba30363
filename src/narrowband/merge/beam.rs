//! Whether a track in a drift scan rises and falls as a source in the beam would.

use std::f64::consts::LN_2;

use super::emitter::Emitter;

/// One model must fit better than the other by this much in chi-square.
const TELLING_CHI_SQUARE: f64 = 4.0;
/// No real beam is a Gaussian to better than this share of its peak.
const BEAM_ERROR: f64 = 0.05;
/// The times of transit that are tried, in each crossing.
const STEPS: f64 = 16.0;

/// A track's strength in one part of a scan.
struct Sample {
    time_s: f64,
    strength: f64,
    /// One over its variance.
    weight: f64,
}

/// Compares a steady source with one that crosses a Gaussian beam in `crossing_s`. `None` if it has
/// no track, or is too faint to tell.
pub fn follows_beam(emitter: &Emitter, crossing_s: f64) -> Option<bool> {
    let mut samples = Vec::new();
    for track in emitter.cluster.marks.iter().filter_map(|mark| mark.track.as_deref()) {
        let parts = track.profile.len() as f64;
        let peak = track.profile.iter().fold(0.0, |peak, &strength| f64::from(strength).max(peak));
        let part_s = track.scan_s.width() / parts;
        // The noise's own scatter, its beat with the signal, and the beam's error.
        let variance = |strength: f32| {
            parts * (track.strength / track.snr).powi(2)
                + (track.strength + f64::from(strength)).max(0.0) / part_s
                + (BEAM_ERROR * peak).powi(2)
        };
        samples.extend(track.profile.iter().zip(0..).map(|(&strength, part)| Sample {
            time_s: track.scan_s.low + (f64::from(part) + 0.5) / parts * track.scan_s.width(),
            strength: strength.into(),
            weight: variance(strength).recip(),
        }));
    }
    // A source peaks within a crossing of where it was strongest.
    let lead_s = emitter.track()?.scan_s.middle();
    let transit = |step: i32| {
        let peak_s = lead_s + f64::from(step) / STEPS * crossing_s;
        chi_square(&samples, |time_s| {
            libm::exp(-4.0 * LN_2 * ((time_s - peak_s) / crossing_s).powi(2))
        })
    };
    let beam = (-STEPS as i32..=STEPS as i32).map(transit).fold(f64::INFINITY, f64::min);
    let steady = chi_square(&samples, |_| 1.0);

    // Chi-square has a mean of n and a variance of 2n.
    let count = samples.len() as f64;
    if beam > count + 5.0 * (2.0 * count).sqrt() || beam > steady + TELLING_CHI_SQUARE {
        Some(false)
    } else {
        (beam + TELLING_CHI_SQUARE < steady).then_some(true)
    }
}

/// The chi-square of the samples against the multiple of `gain` that fits them best.
fn chi_square(samples: &[Sample], gain: impl Fn(f64) -> f64) -> f64 {
    let sum =
        |term: &dyn Fn(&Sample) -> f64| samples.iter().map(|s| s.weight * term(s)).sum::<f64>();
    let scale = sum(&|s| s.strength * gain(s.time_s)) / sum(&|s| gain(s.time_s).powi(2));
    sum(&|s| (s.strength - scale * gain(s.time_s)).powi(2))
}
