//! Sharing the folding of a survey among processes.
//!
//! Nearly all its time goes into one pass over every trial, after which few periods are left. A shard makes
//! that pass for some groups of trials, and stores the periods that it leaves. A merge then folds only those,
//! and so gets the very folds that it would have found alone.

use serde::{Deserialize, Serialize};

use super::segment::Segment;
use crate::dispersed::Screened;
use crate::error::Result;
use crate::survey::{Folder, Shard, Store, parse_versioned, pass_id};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct File {
    format_version: u32,
    groups: Vec<Screened>,
}

/// Names the files of a segment by all that they follow from. `digests` are those of its pieces' samples.
pub fn key(segment: Segment, digests: &[Option<u32>]) -> String {
    let passes = Vec::from_iter(segment.passes.iter().map(|pass| &pass.id));
    format!("folds-{}", pass_id((passes, digests)))
}

pub fn save(
    folder: &Folder,
    key: &str,
    Shard { index, count }: Shard,
    groups: Vec<Screened>,
) -> Result<()> {
    let json = serde_json::to_vec(&File { format_version: FORMAT_VERSION, groups })
        .expect("it has no maps");
    folder.save_share(&format!("{key}.{index}-of-{count}"), &json)
}

/// What any shards have stored. The groups of a damaged file are merely folded again.
pub fn load(store: &Store, key: &str) -> Vec<Screened> {
    let files =
        store.shares(key).filter_map(|json| parse_versioned::<File>(&json, FORMAT_VERSION).ok());
    files.flat_map(|file| file.groups).collect()
}
