//! Finding a listed candidate's recording again, to cut out its data.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::folder::Folder;
use super::lists::{JSON, Lists};
use super::science::Science;
use crate::error::{ErrorKind, Result};
use crate::files;

impl Folder {
    /// The name of the search that its lists are of, which tells their science.
    pub fn listed_search_name(&self) -> String {
        Lists::new(self).search_name()
    }
}

/// Writes the data of the candidate of a rank in a folder's list, and returns the files' paths.
/// `elsewhere` is the recording's path, if it has moved since the search.
pub fn extract<S: Science>(
    folder: &Folder,
    rank: usize,
    elsewhere: Option<&Path>,
    name: &Path,
) -> Result<Vec<PathBuf>> {
    #[derive(Deserialize)]
    struct List {
        candidates: Vec<Value>,
    }
    let path = folder.path.join(JSON);
    let refuse = |cause: String| ErrorKind::Input.because(cause).in_file(&path);
    let List { candidates } = serde_json::from_slice(&files::read(&path, u64::MAX - 1)?)
        .map_err(|cause| refuse(format!("it is not a list of candidates: {cause}")))?;
    let candidate =
        (candidates.iter().find(|candidate| candidate["rank"] == rank)).ok_or_else(|| {
            refuse(format!("it has no rank {rank}: its last is {}", candidates.len()))
        })?;
    let source = folder.sources()?.into_iter().find(|source| candidate["recording"] == source.name);
    let source = source.ok_or_else(|| {
        let cause = "it does not say where its recordings are. A live search keeps only what is in samples/";
        ErrorKind::Input.because(cause).in_file(&folder.path)
    })?;
    let recording = source.open(elsewhere)?;
    files::make_way(&name.with_added_extension("sigmf-meta"))?;
    let scratch = name.parent().unwrap_or(Path::new("."));
    Ok(S::extract(&recording, 0.0, &[(candidate.clone(), name.to_owned())], scratch)?.concat())
}
