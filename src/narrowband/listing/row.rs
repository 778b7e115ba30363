//! A narrowband candidate in the tables.

use std::collections::BTreeSet;

use super::words::details;
use crate::narrowband::detection::SignalKind;
use crate::narrowband::merge::{Candidate, Flag};
use crate::report::html::Cell;
use crate::report::plot::Symbol;
use crate::survey::listing::{Column, Field, Row, words};
use crate::text::spreadsheet_text;

impl From<SignalKind> for Symbol {
    fn from(kind: SignalKind) -> Self {
        Self { name: kind.name(), title: kind.title() }
    }
}

impl Row for Candidate {
    type Flag = Flag;
    const RANGED: &str = "Frequency (Hz)";
    const TERMS: &[(&str, &str)] = &[
        (
            "Frequency, At",
            "Where and when it was seen best. Times count from the recording's first sample.",
        ),
        (
            "Drift",
            "How fast its frequency changes. The Earth's turning makes any source in the sky drift, by up \
         to 0.16 Hz/s at 1420 MHz.",
        ),
        ("Power", "Its peak over the noise, in one frequency bin."),
        ("Width", "The width of its line at half power."),
        (
            "Bend",
            "How fast its drift changes, as that of a satellite or a warming oscillator does.",
        ),
        (
            "Bright",
            "It was strong enough to hide others, so it was measured first, and then replaced by noise \
         while the search went on.",
        ),
    ];

    fn fields() -> Vec<Field<Self>> {
        vec![
            ("rank", |c| c.rank.to_string()),
            ("recording", |c| spreadsheet_text(&c.recording)),
            ("kind", |c| c.kind.to_string()),
            ("frequency_hz", |c| format!("{:.3}", c.frequency_hz)),
            ("drift_hz_per_s", |c| format!("{:.5}", c.drift_hz_per_s)),
            ("significance", |c| format!("{:.2}", c.significance)),
            ("power", |c| format!("{:.3}", c.power)),
            ("flags", Self::flag_words),
            ("notched", |c| c.notched.to_string()),
            ("start_s", |c| format!("{:.3}", c.start_s)),
            ("end_s", |c| format!("{:.3}", c.end_s)),
            ("time_s", |c| format!("{:.3}", c.time_s)),
            ("detection_frequency_hz", |c| format!("{:.3}", c.detection_frequency_hz)),
            ("resolution_hz", |c| format!("{:.4}", c.resolution_hz)),
            ("period_s", |c| words(c.period_s)),
            ("delay_s", |c| words(c.delay_s)),
            ("ra_hours", |c| words(c.ra_hours)),
            ("dec_degrees", |c| words(c.dec_degrees)),
            ("detections", |c| c.detections.to_string()),
            ("kinds", |c| words(&c.kinds)),
            ("polarisations", |c| words(&c.polarisations)),
            ("width_hz", |c| words(c.width_hz.map(|hz| format!("{hz:.3}")))),
            ("bend_hz_per_s2", |c| words(c.bend_hz_per_s2.map(|bend| format!("{bend:.6}")))),
            ("snr", |c| words(c.snr.map(|snr| format!("{snr:.2}")))),
            ("strength", |c| words(c.strength.map(|strength| format!("{strength:.3}")))),
            ("follows_beam", |c| words(c.follows_beam)),
            ("event", |c| words(c.event)),
            ("drift_error_hz_per_s", |c| format!("{:.5}", c.drift_error_hz_per_s)),
            ("comb", |c| words(c.comb)),
            ("comb_spacing_hz", |c| words(c.comb_spacing_hz.map(|hz| format!("{hz:.3}")))),
            ("barycentric_frequency_hz", |c| c.barycentric.frequency_text()),
            ("barycentric_drift_hz_per_s", |c| c.barycentric.drift_text()),
        ]
    }

    fn columns() -> Vec<Column<Self>> {
        vec![
            Column::brief("Frequency (Hz)", |c| Cell::Number(c.detection_frequency_hz, 2)),
            Column::brief("At (s)", |c| Cell::Number(c.time_s, 1)),
            Column::brief("Drift (Hz/s)", |c| Cell::Number(c.drift_hz_per_s, 4)),
            Column::full("± (Hz/s)", |c| Cell::Number(c.drift_error_hz_per_s, 4)),
            Column::full("Power", |c| Cell::Number(c.power, 1)),
            Column::full("From (s)", |c| Cell::Number(c.start_s, 1)),
            Column::full("To (s)", |c| Cell::Number(c.end_s, 1)),
            Column::full("Details", |c| Cell::Text(details(c))),
            Column::full("Recording", |c| Cell::Text(c.recording.clone())),
        ]
    }

    fn rank(&self) -> usize {
        self.rank
    }

    fn significance(&self) -> f64 {
        self.significance
    }

    fn flags(&self) -> &BTreeSet<Flag> {
        &self.flags
    }

    fn kind(&self) -> (Symbol, &'static str) {
        (self.kind.into(), self.kind.meaning())
    }

    fn time_s(&self) -> f64 {
        self.time_s
    }

    fn parent(&self) -> Option<usize> {
        self.comb.filter(|&rank| rank != self.rank)
    }

    /// Modulation sets a signal aside only if it is not seen to drift.
    fn deserves_a_look(&self) -> bool {
        let drifts = self.drift_hz_per_s.abs() > 3.0 * self.drift_error_hz_per_s;
        self.is_convincing() && self.flags.iter().all(|&flag| flag == Flag::Modulated && drifts)
    }

    fn file_stem(&self) -> String {
        format!("{:.0}Hz_{:.0}s", self.detection_frequency_hz, self.time_s)
    }
}
