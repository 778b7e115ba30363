//! `waterhole inspect`

mod recording;
mod result;
mod unit;

use std::path::PathBuf;

use serde_json::{Value, json};

use super::Status;
use super::recording::RecordingFlags;
use super::table::Table;
use crate::batch::Content;
use crate::error::{ErrorKind, Result};
use crate::files::{self, MAX_FILE_BYTES};
use crate::report::words;
use crate::sah::result::ResultFile;
use crate::sah::workunit::{Header, WorkUnit};

/// Describe a recording or a work unit, or list a result's signals
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  waterhole inspect drift-scan.wu
  waterhole inspect drift-scan.result.sah --csv > signals.csv")]
pub struct Inspect {
    /// A recording, or a work unit or a result, which may be gzipped
    file: PathBuf,
    /// Print the description as JSON
    #[arg(long)]
    json: bool,
    /// Print a result's signals as CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    recording: RecordingFlags,
}

impl Inspect {
    pub(super) fn run(self) -> Result<Status> {
        if self.is_recording() {
            return recording::show(&self);
        }
        let bytes = files::read(&self.file, MAX_FILE_BYTES)?;
        self.describe(&bytes).map_err(|error| error.in_file(&self.file))?;
        Ok(Status::Success)
    }

    /// A pipe can be read only once, and holds no recording.
    fn is_recording(&self) -> bool {
        let is_other = |head: Vec<u8>| !head.is_empty() && Content::announced_by(&head).is_none();
        let is_empty = self.file.metadata().is_ok_and(|file| file.len() == 0);
        self.file.is_file()
            && Content::promised_by(&self.file).is_none()
            && (is_empty || files::head(&self.file).is_ok_and(is_other))
    }

    fn describe(&self, bytes: &[u8]) -> Result<()> {
        match Content::announced_by(bytes).or_else(|| Content::promised_by(&self.file)) {
            Some(Content::Result) => result::show(&ResultFile::parse(bytes)?, self),
            Some(Content::Unit) if self.csv => {
                Err(ErrorKind::Input.because("--csv lists signals, and a work unit has none yet"))
            }
            Some(Content::Unit) | None => unit::show(&WorkUnit::parse(bytes)?, self.json),
        }
    }
}

fn observation(header: &Header, more: Option<(&'static str, String)>) -> Table {
    let name = ("Work unit", header.name.clone());
    Table::of_facts([name].into_iter().chain(words::observation(header)).chain(more))
}

fn observation_json(header: &Header) -> Value {
    json!({
        "name": header.name,
        "telescope": header.receiver,
        "recording": header.tape,
        "start_jd": header.start_jd,
        "ra_hours": header.track[0].ra_hours,
        "dec_degrees": header.track[0].dec_degrees,
        "angle_range_degrees": header.angle_range_degrees,
        "beam_width_degrees": header.beam_in_band_degrees(),
        "lowest_frequency_hz": header.lowest_hz(),
        "sample_rate_hz": header.sample_rate_hz,
        "samples": header.sample_count,
        "bits_per_sample": header.depth.bits(),
    })
}
