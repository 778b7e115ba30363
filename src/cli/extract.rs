//! `waterhole extract`

use std::path::PathBuf;

use super::{Status, output};
use crate::error::Result;
use crate::narrowband::extract_event;
use crate::sciences::with_science;
use crate::survey::{Folder, Listed};
use crate::text::printable;

/// Write a candidate's own samples, as SigMF or, from a filterbank, as a .fil
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  waterhole extract found/ 3 -o third        writes third.sigmf-meta and third.sigmf-data

For a tone that is about 10 kHz through one scan. For a pulse it is the whole band through the sweep,
and for a fold through 16 turns. SigMF holds 32-bit floats, and opens in inspectrum or with
numpy.fromfile(..., numpy.complex64). A .fil opens in blimpy.")]
pub struct Extract {
    /// The output folder of a search or a merge
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The candidate's rank
    rank: usize,
    /// The rank is that of a cadence's event: write each of its scans, as NAME.1, NAME.2 and so on
    #[arg(long, conflicts_with = "recording")]
    event: bool,
    /// The files' path, less their suffixes
    #[arg(short, long, value_name = "NAME")]
    output: PathBuf,
    /// The recording, if it has moved since the search
    #[arg(long, value_name = "PATH")]
    recording: Option<PathBuf>,
}

impl Extract {
    pub(super) fn run(self) -> Result<Status> {
        let Self { rank, ref output, .. } = self;
        let folder = Folder::new(&self.folder);
        let written = if self.event {
            extract_event(&folder, rank, output)
        } else {
            let listed = Listed::read(&folder)?;
            let candidate = listed.entry("candidates", rank)?;
            let recording = listed.recording(candidate, self.recording.as_deref())?;
            with_science!(listed.search_name(), S => Listed::write::<S>(&recording, candidate.clone(), output))
        };
        for path in written? {
            output::note(format_args!("wrote {}", printable(&path.to_string_lossy())));
        }
        Ok(Status::Success)
    }
}
