//! Finding the metadata and the samples, as two files or in one archive.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha512};

use super::metadata::Metadata;
use crate::error::Result;
use crate::files::{self, MAX_FILE_BYTES};
use crate::recording::formats::Contents;
use crate::recording::formats::bytes::suffix;
use crate::recording::{unreadable, unusable};

pub struct Dataset {
    pub metadata: Metadata,
    /// The file that holds the samples.
    pub file: PathBuf,
    /// Their place in it.
    pub bytes: Range<u64>,
}

impl Dataset {
    pub fn open(path: &Path, contents: &mut Contents) -> Result<Self> {
        if suffix(path) == "sigmf" { open_archive(path) } else { open_pair(path, contents) }
    }

    /// Reads every byte, and holds them to `core:sha512`.
    pub fn verify(&self, warnings: &mut Vec<String>) -> Result<()> {
        let Some(stated) = &self.metadata.global.sha512 else {
            warnings.push("--verify checks nothing: the metadata has no core:sha512".into());
            return Ok(());
        };
        match self.sha512().map_err(unreadable)?.eq_ignore_ascii_case(stated.trim()) {
            true => Ok(()),
            false => Err(unusable(
                "the SHA-512 of the samples is not core:sha512: they are damaged or cut off",
            )),
        }
    }

    fn sha512(&self) -> io::Result<String> {
        let mut file = File::open(&self.file)?;
        file.seek(SeekFrom::Start(self.bytes.start))?;
        let mut samples = file.take(self.bytes.end.saturating_sub(self.bytes.start));
        let mut hasher = Sha512::new();
        let mut buffer = vec![0; 1 << 18];
        while let len @ 1.. = samples.read(&mut buffer)? {
            hasher.update(&buffer[..len]);
        }
        Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
    }
}

fn open_pair(path: &Path, contents: &mut Contents) -> Result<Dataset> {
    let is_metadata = suffix(path) == "sigmf-meta";
    let meta = if is_metadata { path.to_owned() } else { path.with_extension("sigmf-meta") };
    let metadata = Metadata::parse(&files::read(&meta, MAX_FILE_BYTES)?)?;
    // `core:dataset` is a name in the same folder, never a path.
    let data = match metadata.global.dataset.as_deref().and_then(Path::file_name) {
        Some(name) => path.with_file_name(name),
        None => path.with_extension("sigmf-data"),
    };
    let bytes = data.metadata().map_err(|cause| unreadable(cause).in_file(&data))?.len();
    contents.files = vec![meta, data.clone()];
    Ok(Dataset { metadata, file: data, bytes: 0..bytes })
}

fn open_archive(path: &Path) -> Result<Dataset> {
    let (mut metas, mut datas) = (Vec::new(), Vec::new());
    let mut list = || {
        let file = File::open(path)?;
        let end = file.metadata()?.len();
        for entry in tar::Archive::new(file).entries_with_seek()? {
            let entry = entry?;
            let name = entry.path()?.into_owned();
            // macOS stores each file's attributes under its name, behind "._".
            if name.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._")) {
                continue;
            }
            let start = entry.raw_file_position();
            match suffix(&name).as_str() {
                "sigmf-data" => datas.push(start..start.saturating_add(entry.size()).min(end)),
                "sigmf-meta" => {
                    let mut json = Vec::new();
                    entry.take(MAX_FILE_BYTES).read_to_end(&mut json)?;
                    metas.push(json);
                }
                _ => {}
            }
        }
        io::Result::Ok(())
    };
    list().map_err(|cause| unusable(format_args!("not a plain tar archive: {cause}")))?;
    match (&metas[..], &datas[..]) {
        ([json], [bytes]) => Ok(Dataset {
            metadata: Metadata::parse(json)?,
            file: path.to_owned(),
            bytes: bytes.clone(),
        }),
        _ => Err(unusable(format_args!(
            "the archive holds {} .sigmf-meta and {} .sigmf-data files, not one of each: \
             unpack it with tar, and name one recording",
            metas.len(),
            datas.len()
        ))),
    }
}
