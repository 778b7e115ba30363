//! `waterhole merge`

use std::path::PathBuf;

use super::{Status, outcome};
use crate::compute::device::Options;
use crate::error::Result;
use crate::sciences::with_science;
use crate::survey::{Folder, Store, merge_folders};

/// Make the candidates and the report from the hits in search folders
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  waterhole merge shard-0/ shard-1/ shard-2/ -o found/
  waterhole merge found/ -o found/       what a search has found so far

The folders may come in any order and repeat each other. The recordings are not needed.")]
pub struct Merge {
    /// The output folders of searches, of their shards, or of a BOINC survey
    #[arg(required = true, value_name = "DIR")]
    inputs: Vec<PathBuf>,
    /// The folder for candidates.json, candidates.csv and report.html
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

impl Merge {
    pub(super) fn run(self) -> Result<Status> {
        let store = Store::open(self.inputs.into_iter().map(Folder::new))?;
        let pool = Options::default().pool()?;
        let folder = Folder::new(self.output);
        let merged = pool.install(
            || with_science!(store.search_name(), S => merge_folders::<S>(&store, &folder)),
        );
        outcome::show(&merged?, &folder);
        Ok(Status::Success)
    }
}
