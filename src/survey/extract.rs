//! Finding a listed candidate's recording again, to cut out its data.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::folder::Folder;
use super::listing::JSON;
use super::science::Science;
use super::source::Source;
use crate::error::{ErrorKind, Result};
use crate::files;
use crate::recording::Recording;

/// A folder's `candidates.json`, and where its recordings are.
pub struct Listed {
    path: PathBuf,
    json: Value,
    sources: Vec<Source>,
}

impl Listed {
    pub fn read(folder: &Folder) -> Result<Self> {
        let path = folder.path.join(JSON);
        let json = serde_json::from_slice(&files::read(&path, u64::MAX - 1)?).map_err(|cause| {
            ErrorKind::Input
                .because(format_args!("it is not a list of candidates: {cause}"))
                .in_file(&path)
        })?;
        Ok(Self { path, json, sources: folder.sources()? })
    }

    /// The name of the search that it is of, which tells its science.
    pub fn search_name(&self) -> &str {
        self.json["searches"][0].as_str().unwrap_or_default()
    }

    /// The entry of a rank in one of its lists, such as `candidates`.
    pub fn entry(&self, list: &str, rank: usize) -> Result<&Value> {
        let refuse = |cause: String| ErrorKind::Input.because(cause).in_file(&self.path);
        let entries =
            self.json[list].as_array().ok_or_else(|| refuse(format!("it lists no {list}")))?;
        let entry = entries.iter().find(|entry| entry["rank"] == rank);
        entry.ok_or_else(|| {
            refuse(format!("it has no rank {rank}: the last of its {list} is {}", entries.len()))
        })
    }

    /// Opens the recording that an entry names. `elsewhere` is its path, if it has moved since the search.
    pub fn recording(&self, entry: &Value, elsewhere: Option<&Path>) -> Result<Recording> {
        let source = self.sources.iter().find(|source| entry["recording"] == source.name).ok_or_else(|| {
            let cause = "its folder does not say where the recordings are. A live search keeps only what is in samples/";
            ErrorKind::Input.because(cause).in_file(&self.path)
        })?;
        source.open(elsewhere)
    }

    /// Writes the data of a candidate under a name, and returns the files' paths.
    pub fn write<S: Science>(
        recording: &Recording,
        candidate: Value,
        name: &Path,
    ) -> Result<Vec<PathBuf>> {
        files::make_way(&name.with_added_extension("sigmf-meta"))?;
        let scratch = name.parent().unwrap_or(Path::new("."));
        Ok(S::extract(recording, 0.0, &[(candidate, name.to_owned())], scratch)?.concat())
    }
}
