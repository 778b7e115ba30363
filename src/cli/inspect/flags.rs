//! The arguments of `inspect`.

use std::path::PathBuf;

use crate::cli::recording::RecordingFlags;

/// Describe a recording or a work unit, or list a result's signals
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  waterhole inspect drift-scan.wu
  waterhole inspect drift-scan.result.sah --csv > signals.csv")]
pub struct Inspect {
    /// A recording, or a work unit or a result, which may be gzipped
    pub file: PathBuf,
    /// Print the description as JSON
    #[arg(long)]
    pub json: bool,
    /// Print a result's signals as CSV
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,
    #[command(flatten)]
    pub recording: RecordingFlags,
}
