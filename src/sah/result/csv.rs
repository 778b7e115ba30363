//! Signals as rows of a table, for spreadsheets and data frames.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde::Serialize;

use super::{Entry, ResultFile};
use crate::sah::signal::{Detail, Kind};
use crate::text::spreadsheet_text;

/// Writes the signals of any number of results as one CSV table.
pub struct SignalTable<W: Write>(csv::Writer<W>);

impl<W: Write> SignalTable<W> {
    /// A table whose heading is written with its first row.
    pub fn new(destination: W) -> Self {
        Self(csv::Writer::from_writer(destination))
    }

    /// Adds a row for each signal of a result, reported or best.
    pub fn add(&mut self, unit: &str, result: &ResultFile) -> io::Result<()> {
        let unit = spreadsheet_text(unit);
        let overflowed = result.overflowed();
        for entry in result.found() {
            self.0.serialize(Row::new(&unit, overflowed, entry))?;
        }
        self.0.flush()
    }
}

/// Whether a file is such a table, with rows of no units but those of these names.
pub fn is_table_of(file: &[u8], units: &[impl AsRef<str>]) -> bool {
    let units = BTreeSet::from_iter(units.iter().map(|unit| spreadsheet_text(unit.as_ref())));
    let is_of_one =
        |row: csv::Result<csv::StringRecord>| row.is_ok_and(|row| units.contains(&row[0]));
    file.starts_with(b"unit,kind,best,") && csv::Reader::from_reader(file).records().all(is_of_one)
}

/// A field that the kind lacks is left empty.
#[derive(Serialize)]
struct Row<'a> {
    unit: &'a str,
    kind: Kind,
    best: bool,
    peak_power: f64,
    mean_power: f64,
    time_jd: f64,
    ra_hours: f64,
    dec_degrees: f64,
    frequency_hz: f64,
    detection_frequency_hz: f64,
    drift_hz_per_s: f64,
    fft_len: usize,
    delay_s: Option<f64>,
    period_s: Option<f64>,
    snr: Option<f64>,
    threshold: Option<f64>,
    sigma: Option<f64>,
    chisqr: Option<f64>,
    null_chisqr: Option<f64>,
    overflowed: bool,
}

impl<'a> Row<'a> {
    fn new(unit: &'a str, overflowed: bool, Entry { signal, best, .. }: &Entry) -> Self {
        let row = Self {
            unit,
            overflowed,
            kind: signal.kind(),
            best: *best,
            peak_power: signal.peak_power,
            mean_power: signal.mean_power,
            time_jd: signal.time_jd,
            ra_hours: signal.ra_hours,
            dec_degrees: signal.dec_degrees,
            frequency_hz: signal.frequency_hz,
            detection_frequency_hz: signal.detection_frequency_hz,
            drift_hz_per_s: signal.drift_hz_per_s,
            fft_len: signal.fft_len,
            delay_s: None,
            period_s: None,
            snr: None,
            threshold: None,
            sigma: None,
            chisqr: None,
            null_chisqr: None,
        };
        match signal.detail {
            Detail::Spike => row,
            Detail::Autocorr { delay_s } => Self { delay_s: Some(delay_s), ..row },
            Detail::Triplet { period_s } => Self { period_s: Some(period_s), ..row },
            Detail::Pulse { period_s, snr, threshold, .. } => {
                Self { period_s: Some(period_s), snr: Some(snr), threshold: Some(threshold), ..row }
            }
            Detail::Gaussian { sigma, chisqr, null_chisqr, .. } => {
                let [sigma, chisqr, null_chisqr] = [sigma, chisqr, null_chisqr].map(Some);
                Self { sigma, chisqr, null_chisqr, ..row }
            }
        }
    }
}
