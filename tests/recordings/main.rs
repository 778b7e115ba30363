//! `split` and `search`, on recordings with known contents.

#[path = "../common/mod.rs"]
mod common;
#[path = "../offline/work_folder.rs"]
#[allow(dead_code, reason = "these tests use a part")]
mod work_folder;

mod bad_files;
mod cadence;
mod campaigns;
mod candidates;
mod crowded_cadences;
mod extract;
mod facts;
mod filterbanks;
mod flags;
mod folders;
mod formats;
mod found;
mod gaps;
mod interference;
mod library;
mod live;
mod opened;
mod outputs;
mod pinned;
mod presto;
mod psrfits;
mod real_noise;
mod recorders;
mod sample_types;
mod shards;
mod sky;
mod split;
mod third_party;
mod tracks;
mod writers;
