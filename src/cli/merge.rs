//! `waterhole merge`

use std::path::PathBuf;

use super::backend::ThreadFlag;
use super::{Status, outcome, output, quantity};
use crate::error::Result;
use crate::sciences::with_science;
use crate::survey::{Folder, Shard, Store, merge_folders, share_merge};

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
    /// Do one share of a blind search's folding, counted from 0, such as 3/8. A later merge of DIR need not repeat it
    #[arg(long, value_name = "I/N", value_parser = quantity::shard)]
    shard: Option<Shard>,
    #[command(flatten)]
    threads: ThreadFlag,
}

impl Merge {
    pub(super) fn run(self) -> Result<Status> {
        let store = Store::open(self.inputs.into_iter().map(Folder::new))?;
        let pool = self.threads.options().pool()?;
        let (folder, bar) = (Folder::new(self.output), outcome::Bar::default());
        if let Some(shard @ Shard { index, count }) = self.shard {
            pool.install(|| with_science!(store.search_name(), S => share_merge::<S>(&store, shard, &folder, &bar)))?;
            output::say(format_args!(
                "Shard {index} of {count} is done: the same command without --shard writes the lists."
            ));
            return Ok(Status::Success);
        }
        let merged = pool.install(
            || with_science!(store.search_name(), S => merge_folders::<S>(&store, &folder, &bar)),
        );
        outcome::show(&merged?, &folder);
        Ok(Status::Success)
    }
}
