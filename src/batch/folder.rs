//! Finding work units and results in folders, and the NAME that pairs them.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use memchr::memmem;

use crate::error::{ErrorKind, Result};
use crate::files;

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// A work unit.
    Unit,
    /// A result.
    Result,
}

impl Content {
    /// What a file's first bytes announce. A result repeats its unit's header, inside `<result>`.
    pub fn announced_by(head: &[u8]) -> Option<Self> {
        let tags = [(&b"<workunit"[..], Self::Unit), (b"<result>", Self::Result)];
        let found = tags.map(|(tag, content)| Some((memmem::find(head, tag)?, content)));
        found.into_iter().flatten().min_by_key(|&(at, _)| at).map(|(_, content)| content)
    }

    /// What a file's name promises: `NAME.wu` or `NAME.result.sah`, with or without `.gz`.
    pub fn promised_by(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        match name.trim_end_matches(".gz") {
            name if name.ends_with(".wu") => Some(Self::Unit),
            name if name.ends_with(".result.sah") => Some(Self::Result),
            _ => None,
        }
    }

    /// The files of this content in a folder, by name. Hidden files and subfolders are passed over.
    ///
    /// A damaged file is found by its suffix, and one named as BOINC names them by its first bytes.
    pub fn files_in(self, folder: &Path) -> Result<Vec<PathBuf>> {
        let unreadable = |cause| ErrorKind::Read.because(cause).in_file(folder);
        let (mut paths, mut others) = (Vec::new(), Vec::new());
        for entry in folder.read_dir().map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let path = entry.path();
            let hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            if hidden || path.is_dir() || files::is_stream(&path) {
                continue;
            }
            let announced = || Self::announced_by(&files::head(&path).ok()?);
            match Self::promised_by(&path).or_else(announced) {
                Some(content) if content == self => paths.push(path),
                Some(_) => {}
                None if is_companion(&path) => {}
                None => others.push(entry.file_name()),
            }
        }
        if paths.is_empty() {
            let what = if self == Self::Unit { "work units" } else { "results" };
            let cause = format!("the folder holds no {what} (subfolders are not searched)");
            return Err(ErrorKind::Input.because(cause).in_file(folder));
        }
        // A failed download with no suffix looks like any other file, and should not vanish.
        if self == Self::Unit && !others.is_empty() {
            others.sort();
            let mut names = Vec::from_iter(others.iter().take(3).map(|name| format!("{name:?}")));
            names.extend((others.len() > 3).then(|| format!("{} more", others.len() - 3)));
            tracing::info!("not taken for work units in {folder:?}: {}", names.join(", "));
        }
        paths.sort();
        Ok(paths)
    }
}

/// Whether the suffix is that of a note, a recipe or one of our outputs, which often lie by units.
fn is_companion(path: &Path) -> bool {
    let suffixes = ["md", "txt", "json", "csv", "checkpoint"];
    path.extension().is_some_and(|suffix| suffixes.iter().any(|known| suffix == *known))
}

/// A file's name less our suffixes. Any other dots are part of it, as in `16dc18ab.471.25016`.
pub fn name_of(path: &Path) -> &OsStr {
    let name = path.file_name().unwrap_or(path.as_os_str());
    ["gz", "sah", "result", "wu"].into_iter().fold(name, |name, suffix| {
        let path = Path::new(name);
        let has_suffix = path.extension().is_some_and(|last| last.eq_ignore_ascii_case(suffix));
        path.file_stem().filter(|_| has_suffix).unwrap_or(name)
    })
}

/// The results in a folder, by NAME.
pub fn results_in(folder: &Path) -> Result<BTreeMap<OsString, PathBuf>> {
    let mut results = BTreeMap::new();
    for path in Content::Result.files_in(folder)? {
        if let Some(other) = results.insert(name_of(&path).to_owned(), path.clone()) {
            let [other, path] = [&other, &path].map(|path| path.display());
            let cause = format!("{other} and {path} are results of one name: keep one of them");
            return Err(ErrorKind::Input.because(cause));
        }
    }
    Ok(results)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_loses_our_suffixes_and_no_others() {
        for (path, name) in [
            ("in/a b.wu", "a b"),
            ("a.WU.gz", "a"),
            ("a.vlar.result.sah.gz", "a.vlar"),
            ("work_unit.sah", "work_unit"),
            ("21no18aa.19740.24238.14.41.27", "21no18aa.19740.24238.14.41.27"),
            (".wu", ".wu"),
        ] {
            assert_eq!(name_of(Path::new(path)), name);
        }
    }
}
