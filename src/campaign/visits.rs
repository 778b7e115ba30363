//! Knowing a line again on another visit, by its barycentric frequency and drift.

use crate::narrowband::Event;

/// Two visits show one line within this share of its frequency, which allows for the receiver's oscillator.
const SAME_FREQUENCY: f64 = 1e-6;
/// Beside the errors of two drifts, so much in Hz/s allows for their bends.
const SAME_DRIFT: f64 = 0.01;

pub fn are_one_line(a: &Event, b: &Event) -> bool {
    let line = |event: &Event| {
        event.barycentric.barycentric_frequency_hz.zip(event.barycentric.barycentric_drift_hz_per_s)
    };
    let error_hz_per_s = a.drift_error_hz_per_s + b.drift_error_hz_per_s;
    line(a).zip(line(b)).is_some_and(|(ours, theirs)| {
        (ours.0 - theirs.0).abs() <= SAME_FREQUENCY * ours.0
            && (ours.1 - theirs.1).abs() <= SAME_DRIFT + 3.0 * error_hz_per_s
    })
}
