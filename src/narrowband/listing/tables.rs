//! The tables of a narrowband survey, beside that of its candidates.

use crate::math::Span;
use crate::narrowband::findings::Reason;
use crate::narrowband::inject::Recovery;
use crate::narrowband::merge::{Catalogue, CutShort};
use crate::report::html::Cell;
use crate::survey::listing::{Place, Table};

/// How many planted signals came back, with a row for each width and strength.
pub fn recovery(title: &'static str, cells: &[Recovery]) -> Table {
    let alike = |a: &Recovery, b: &Recovery| (a.strength, a.width_hz) == (b.strength, b.width_hz);
    let first = cells.chunk_by(alike).next().unwrap_or_default();
    let drifts = first.iter().map(|cell| format!("{} Hz/s", cell.drift_hz_per_s));
    let row = |cells: &[Recovery]| {
        let counts = cells.iter().map(|cell| format!("{}/{}", cell.recovered, cell.planted));
        let labels = [cells[0].width_hz, cells[0].strength].map(|value| value.to_string());
        labels.into_iter().chain(counts).map(Cell::Text).collect()
    };
    Table {
        title,
        note: "Strength is a signal's power over that of the noise in 1 Hz.".into(),
        headings: ["Width (Hz)", "Strength"].map(String::from).into_iter().chain(drifts).collect(),
        rows: cells.chunk_by(alike).map(row).collect(),
        ..Table::default()
    }
}

/// Every searched rectangle in which a signal may have been missed, and why.
pub fn left_out(catalogue: &Catalogue) -> Table {
    let headings = ["Why", "From (Hz)", "To (Hz)", "From (s)", "To (s)", "Recording"];
    let row = |why: String, frequencies_hz: Span, times_s: Span, recording: &str| {
        let numbers = [frequencies_hz.low, frequencies_hz.high, times_s.low, times_s.high];
        let numbers = numbers.map(|number| Cell::Number(number, 0));
        Vec::from_iter(
            [Cell::Words(why)].into_iter().chain(numbers).chain([Cell::Text(recording.into())]),
        )
    };
    let why = |piece: &CutShort| match piece.reason {
        Reason::NoNoise => format!("no noise in polarisation {}", piece.polarisation),
        Reason::Crowded => {
            let kinds = Vec::from_iter(piece.kinds.iter().map(|kind| kind.name())).join(", ");
            format!("too crowded for the weakest of: {kinds}")
        }
    };
    let short = (catalogue.cut_short.iter())
        .map(|piece| row(why(piece), piece.frequencies_hz, piece.times_s, &piece.recording));
    let blanked = catalogue.blanked.iter().flat_map(|scan| {
        let why = "blanked for some or all of this time";
        scan.frequencies_hz
            .iter()
            .map(move |&band| row(why.into(), band, scan.times_s, scan.recording))
    });
    Table {
        title: "Left out",
        note: "A faint signal here may have been missed.".into(),
        headings: headings.map(String::from).into(),
        rows: short.chain(blanked).collect(),
        place: Place::Last,
        ..Table::default()
    }
}
