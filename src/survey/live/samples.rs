//! Keeping the samples of a stream's leading candidates, since the stream itself is gone.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::files;
use crate::recording::Recording;
use crate::survey::listing::Row;
use crate::survey::science::Science;

/// The candidates whose samples are kept.
const KEPT_CANDIDATES: usize = 20;

/// The files of each candidate whose samples are kept, under its name.
#[derive(Default)]
pub struct KeptSamples(Vec<(PathBuf, Vec<PathBuf>)>);

impl KeptSamples {
    /// Writes the samples of those leading candidates that a segment holds into `samples/` of a search
    /// folder. The segment starts at `origin_s`. A candidate with no flag comes before one with a flag.
    pub fn keep<S: Science>(
        &mut self,
        rows: &[impl Row],
        segment: &Recording,
        origin_s: f64,
        folder: &Path,
    ) -> Result<()> {
        let mut leading = Vec::from_iter(rows.iter().filter(|row| row.is_convincing()));
        leading.sort_by_key(|row| !row.deserves_a_look());
        let leading = leading.into_iter().take(KEPT_CANDIDATES);
        let named =
            Vec::from_iter(leading.map(|row| (row, folder.join("samples").join(row.file_stem()))));

        let fresh = named.iter().filter(|(row, name)| {
            row.time_s() >= origin_s && self.0.iter().all(|(kept, _)| kept != name)
        });
        let entry = |row| serde_json::to_value(row).expect("a candidate has no maps");
        let fresh = Vec::from_iter(fresh.map(|(row, name)| (entry(row), name.clone())));
        if !fresh.is_empty() {
            let written = S::extract(segment, origin_s, &fresh, folder)?;
            self.0.extend(fresh.into_iter().map(|(_, name)| name).zip(written));
        }

        // What has dropped out of the lead goes only when room is needed, and the oldest first.
        let surplus = self.0.len().saturating_sub(2 * KEPT_CANDIDATES);
        let dropped = self.0.extract_if(.., |(kept, _)| named.iter().all(|(_, name)| name != kept));
        dropped.take(surplus).flat_map(|(_, paths)| paths).try_for_each(|path| files::remove(&path))
    }
}
