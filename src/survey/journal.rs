//! The finished units of one recording under one set of choices, kept so that a search can resume.
//!
//! ```text
//! {"format_version":1}
//! {"unit":{"slot":0,"subband":-2},...}        one line for each unit
//! ```
//!
//! The file's name is a digest of all that its contents depend on. So a search with other choices
//! in the same folder neither uses nor spoils it.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Scan;
use super::examine::Outcome;
use crate::error::{Error, ErrorKind, Result};
use crate::recording::Unit;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stamp {
    format_version: u32,
}

pub struct Journal {
    path: PathBuf,
    file: File,
    pub outcomes: BTreeMap<Unit, Outcome>,
}

impl Journal {
    /// Opens or starts a scan's journal in a search folder, and holds it against other searches.
    pub fn open(folder: &Path, scan: &Scan) -> Result<Self> {
        let folder = folder.join("progress");
        let path = folder.join(format!("{}.jsonl", digest(scan)?));
        let open = || {
            fs::create_dir_all(&folder)?;
            let mut file = File::options().read(true).append(true).create(true).open(&path)?;
            // Where a file system has no locks, the search goes on without.
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                return Err(io::Error::other("another search of the same data is using it"));
            }
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            Ok((file, bytes))
        };
        let (file, bytes) = open().map_err(|cause| unwritable(cause, &path))?;
        let mut journal = Self { path, file, outcomes: BTreeMap::new() };
        journal.recover(&bytes)?;
        Ok(journal)
    }

    /// Takes every whole line. An interrupted search may have left a part of one.
    fn recover(&mut self, bytes: &[u8]) -> Result<()> {
        let mut lines = bytes.split(|&byte| byte == b'\n');
        match lines.next().and_then(|line| serde_json::from_slice(line).ok()) {
            Some(Stamp { format_version: FORMAT_VERSION }) => {}
            Some(Stamp { format_version }) => {
                let cause = format!("format version {format_version} needs a newer waterhole");
                return Err(ErrorKind::Input.because(cause).in_file(&self.path));
            }
            None => {
                let restart = File::create(&self.path).map_err(|e| unwritable(e, &self.path));
                return restart
                    .and_then(|_| self.append(&Stamp { format_version: FORMAT_VERSION }));
            }
        }
        let outcomes = lines.filter_map(|line| serde_json::from_slice::<Outcome>(line).ok());
        self.outcomes = outcomes.map(|outcome| (outcome.unit, outcome)).collect();
        let ending = if bytes.ends_with(b"\n") { "" } else { "\n" };
        self.file.write_all(ending.as_bytes()).map_err(|cause| unwritable(cause, &self.path))
    }

    pub fn record(&mut self, outcome: Outcome) -> Result<()> {
        self.append(&outcome)?;
        self.outcomes.insert(outcome.unit, outcome);
        Ok(())
    }

    fn append(&mut self, entry: &impl Serialize) -> Result<()> {
        let line = serde_json::to_string(entry).map_err(io::Error::other);
        line.and_then(|line| self.file.write_all((line + "\n").as_bytes()))
            .map_err(|cause| unwritable(cause, &self.path))
    }
}

fn unwritable(cause: io::Error, path: &Path) -> Error {
    ErrorKind::Write.because(format_args!("cannot write {}: {cause}", path.display()))
}

/// Sixteen hexadecimal digits: eight for the recording, and eight for how it is searched.
fn digest(scan: &Scan) -> Result<String> {
    let layout = &scan.layout;
    let mut search = crc32fast::Hasher::new();
    let mut add = |numbers: &[f64]| numbers.iter().for_each(|n| search.update(&n.to_le_bytes()));
    add(&[layout.choices.max_drift_hz_per_s, layout.crossing_s()]);
    for unit in layout.units() {
        let (times_s, band_hz) = (layout.times_s(unit), layout.own_band_hz(unit));
        let stream = layout.slots[unit.slot].stream as f64;
        add(&[stream, times_s.low, times_s.high, band_hz.low, band_hz.high]);
    }
    for tone in &scan.planted {
        add(&[tone.line.at(0.0), tone.line.drift_hz_per_s, tone.strength]);
    }
    Ok(format!("{:08x}{:08x}", layout.recording.checksum()?, search.finalize()))
}
