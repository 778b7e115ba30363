//! A narrowband candidate in words.

use crate::narrowband::merge::Candidate;
use crate::report::words::odds;
use crate::text::general;

/// Its place, its details and its odds.
pub fn describe(candidate: &Candidate) -> String {
    let parts = [place(candidate), details(candidate), odds(candidate.significance)];
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("; ")
}

/// Where and when it was seen, and its drift.
pub fn place(candidate: &Candidate) -> String {
    let Candidate { detection_frequency_hz, time_s, drift_hz_per_s, .. } = candidate;
    format!(
        "{detection_frequency_hz:.2} Hz and {time_s:.1} s, drifting by {drift_hz_per_s:+.4} Hz/s"
    )
}

/// What is known of a candidate beyond its line.
pub fn details(candidate: &Candidate) -> String {
    let measured = |name, value: Option<f64>, digits, unit| {
        value
            .filter(|&value| value != 0.0)
            .map(|value| format!("{name} {} {unit}", general(value, digits)))
    };
    let beam = |follows| {
        if follows { "rises and falls with the beam" } else { "does not follow the beam" }
    };
    let parts = [
        measured("period", candidate.period_s, 5, "s"),
        measured("delay", candidate.delay_s, 5, "s"),
        measured("width", candidate.width_hz, 2, "Hz"),
        measured("bend", candidate.bend_hz_per_s2, 2, "Hz/s²"),
        measured("in a comb with steps of", candidate.comb_spacing_hz, 5, "Hz"),
        candidate.follows_beam.map(|follows| beam(follows).into()),
        candidate.notched.then(|| "bright".into()),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}
