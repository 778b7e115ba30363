//! `waterhole validate`

use std::path::PathBuf;

use super::{Status, output};
use crate::error::Result;
use crate::result::ResultFile;
use crate::validate::{Comparison, Verdict};

/// Compare two results; exit 0 only if they are strongly similar
#[derive(clap::Args)]
pub struct Validate {
    /// The result to check
    result: PathBuf,
    /// The result to check it against
    reference: PathBuf,
    /// Show the table of matches even for close results
    #[arg(long)]
    table: bool,
}

impl Validate {
    pub(super) fn run(self) -> Result<Status> {
        let (result, reference) =
            (ResultFile::open(&self.result)?, ResultFile::open(&self.reference)?);
        let comparison = Comparison::new(&result, &reference);
        output::say(if self.table { format!("{comparison:#}") } else { comparison.to_string() });
        Ok(Status::of_check(comparison.verdict() == Verdict::StronglySimilar))
    }
}
