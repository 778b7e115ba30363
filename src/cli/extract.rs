//! `waterhole extract`

use std::path::PathBuf;

use super::{Status, output};
use crate::error::Result;
use crate::sciences::with_science;
use crate::survey::{Folder, extract};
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
        let (folder, recording) = (Folder::new(&self.folder), self.recording.as_deref());
        let written = with_science!(folder.listed_search_name(), S => extract::<S>(&folder, rank, recording, output));
        for path in written? {
            output::note(format_args!("wrote {}", printable(&path.to_string_lossy())));
        }
        Ok(Status::Success)
    }
}
