//! Subtracting clean carriers, so that a faint tone beside or across one is still found.
//!
//! Blanking a carrier takes several hertz. One that keeps to its path is instead mixed down to 0 Hz,
//! where its amplitude and phase change slowly, and only that slow part is taken away.

use crate::compute::fft::hann;
use crate::math::{Complex32, Span, phase};
use crate::tracks::path::Path;
use crate::tracks::trace::Trace;

/// Each subtraction costs two passes over the samples, so any further carriers are blanked.
const MOST_CARRIERS: usize = 8;
/// The most power of a carrier, over the noise in a bin of a frame. What subtraction leaves of a
/// brighter one would stand out of the noise.
const MOST_POWER: f64 = 1e6;
/// The mixed samples are averaged in this many blocks a frame, and smoothed over two frames.
const BLOCKS: usize = 64;
/// The reach of a subtraction, in bins of a frame. The smoothing is a Hann window two frames long, whose
/// response falls to half its power 0.36 bins from the carrier. Whatever lies within about that reach goes
/// with the carrier.
const REACH_BINS: f64 = 0.4;

/// The carriers to subtract: the strongest of those that are narrow, keep to their path and last through the
/// scan.
pub fn clean_ones(carriers: &[Trace], scan_s: f64) -> Vec<Trace> {
    let is_clean = |Trace { track, course, .. }: &&Trace| {
        track.power < MOST_POWER
            && track.span_s > scan_s - 1.0 / track.bin_hz
            && track.width_hz < track.bin_hz
            && track.path().scatter_hz(course) < 0.1 * track.bin_hz
    };
    let marked = |carrier: &Trace| Trace { spares_neighbours: true, ..carrier.clone() };
    let mut clean = Vec::from_iter(carriers.iter().filter(is_clean).map(marked));
    clean.sort_by(|a, b| b.track.power.total_cmp(&a.track.power));
    clean.truncate(MOST_CARRIERS);
    clean
}

/// The band that a carrier's subtraction takes from the search. `None` if the carrier drifts, since no
/// frequency is then lost for long.
pub fn lost_hz(Trace { track, .. }: &Trace) -> Option<Span> {
    let reach_hz = REACH_BINS * track.bin_hz;
    let stays = track.drift_hz_per_s.abs() * track.span_s < 4.0 * reach_hz;
    stays.then(|| Span::around(track.offset_hz, reach_hz))
}

pub fn subtract(samples: &mut [Complex32], path: Path, rate_hz: f64, frame_len: usize) {
    let len = (frame_len / BLOCKS).max(1);
    // Within a block the drift is too slight to matter.
    let mixer = |block: usize| {
        let start_s = (block * len) as f64 / rate_hz;
        let fixed = |turns: f64| (phase::fixed(turns) >> 32) as u32;
        let start = fixed(path.turns_at(start_s));
        let step = fixed(path.at(start_s + 0.5 * len as f64 / rate_hz) / rate_hz);
        (0..len as u32).map(move |n| phase::cis(step.wrapping_mul(n).wrapping_add(start)))
    };
    let mean = |(block, samples): (usize, &[Complex32])| {
        let mixed = samples.iter().zip(mixer(block)).map(|(sample, factor)| sample * factor);
        mixed.sum::<Complex32>() / len as f32
    };
    let means = Vec::from_iter(samples.chunks_exact(len).enumerate().map(mean));

    // The amplitude where a block starts, from the blocks to either side.
    let window = hann(4 * BLOCKS);
    let amplitude = |block: usize| {
        let near = block.saturating_sub(BLOCKS)..means.len().min(block + BLOCKS);
        let weight = |other: usize| window[2 * (other + BLOCKS - block) + 1];
        let sum: Complex32 = near.clone().map(|other| means[other] * weight(other)).sum();
        sum / near.map(weight).sum::<f32>()
    };
    let amplitudes = Vec::from_iter((0..=samples.len().div_ceil(len)).map(amplitude));
    for (block, (samples, [from, to])) in
        samples.chunks_mut(len).zip(amplitudes.array_windows()).enumerate()
    {
        let slope = (to - from) / len as f32;
        for (n, (sample, factor)) in samples.iter_mut().zip(mixer(block)).enumerate() {
            *sample -= (from + slope * n as f32) * factor.conj();
        }
    }
}
