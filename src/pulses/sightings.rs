//! The search of one piece for pulses, in words.

use crate::dispersed::{Pulse, Settings};
use crate::report::plot::Symbol;
use crate::survey::{Aim, Sighting};
use crate::text::general;

pub fn aim(settings: &Settings) -> Aim {
    let [low, high] = [settings.dm.low, settings.dm.high].map(|dm| general(dm, 5));
    let folding = "A pulsar is seldom bright enough to show in one pulse. It shows when the \
        project folds the dedispersed series of all tasks together, and this task makes its part of them.";
    Aim {
        signals: format!("dispersed pulses at DMs of {low} to {high}"),
        left_to_merging: settings.period_s.map(|_| folding),
    }
}

/// A pulse of the piece whose own rows start at `start_s`, and whose band reaches up to `top_hz`.
pub fn one(pulse: &Pulse, start_s: f64, top_hz: f64) -> Sighting {
    let Pulse { track, snr, significance, diagnostics, .. } = pulse;
    let width_ms = general(1e3 * track.width_s, 3);
    Sighting {
        symbol: Symbol { name: "pulse", title: "Dispersed pulse" },
        noun: "single pulse",
        meaning: "One burst of power. The gas between the stars delays its lower frequencies, and \
            the dispersion measure (DM) says how much gas it has crossed. A burst from Earth has none.",
        time_s: start_s + track.time_s,
        frequency_hz: top_hz,
        source_hz: None,
        details: format!("DM {:.1}, {width_ms} ms wide, S/N {snr:.1}", track.dm),
        significance: *significance,
        waterfall: None,
        profile: diagnostics.as_ref().map(|plots| plots.profile.clone()).unwrap_or_default(),
    }
}
