//! `candidates.csv`. New columns go at the end, since scripts may count them.

use std::io::{self, Write};

use crate::survey::Candidate;
use crate::text::spreadsheet_text;

type Column = (&'static str, fn(&Candidate) -> String);

const COLUMNS: [Column; 27] = [
    ("rank", |c| c.rank.to_string()),
    ("recording", |c| spreadsheet_text(&c.recording)),
    ("kind", |c| c.kind.to_string()),
    ("frequency_hz", |c| format!("{:.3}", c.frequency_hz)),
    ("drift_hz_per_s", |c| format!("{:.5}", c.drift_hz_per_s)),
    ("significance", |c| format!("{:.2}", c.significance)),
    ("power", |c| format!("{:.3}", c.power)),
    ("flags", Candidate::flag_words),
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
];

pub fn write(candidates: &[Candidate], file: &mut dyn Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(file);
    table.write_record(COLUMNS.map(|(name, _)| name))?;
    for candidate in candidates {
        table.write_record(COLUMNS.map(|(_, cell)| cell(candidate)))?;
    }
    table.flush()
}

pub fn words(items: impl IntoIterator<Item: ToString>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(" ")
}
