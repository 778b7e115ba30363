//! A run's progress on disk. It holds nothing of the backend, so any other can carry on.
//!
//! ```text
//! waterhole checkpoint VERSION CRC-32-OF-THE-REST
//! {"unit":FINGERPRINT,"progress":{...}}
//! ```

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Progress;
use crate::error::{ErrorKind, Result};
use crate::files::{self, MAX_FILE_BYTES};
use crate::sah::workunit::WorkUnit;

const MAGIC: &str = "waterhole checkpoint";
/// The last is written. Version 1 is the same but for the head start, which it lacks.
const VERSIONS: [&str; 2] = ["1", "2"];

/// The place where one unit's progress is kept.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    path: PathBuf,
    unit: String,
}

#[derive(Serialize, Deserialize)]
struct Body<P> {
    unit: String,
    progress: P,
}

impl Checkpoint {
    /// Ties a file to a unit's header and samples, however those were stored.
    pub fn new(path: impl Into<PathBuf>, unit: &WorkUnit) -> Self {
        let mut samples = crc32fast::Hasher::new();
        for piece in unit.samples().chunks(4096) {
            let parts = piece.iter().map(|sample| [sample.re, sample.im].map(f32::to_le_bytes));
            samples.update(Vec::from_iter(parts).as_flattened().as_flattened());
        }
        let header = crc32fast::hash(unit.echo().as_bytes());
        Self { path: path.into(), unit: format!("{header:08x}{:08x}", samples.finalize()) }
    }

    /// Replaces the file by rename, so that a failure leaves the last checkpoint whole.
    pub fn save<C: Serialize>(&self, progress: &Progress<C>) -> Result<()> {
        let body = serde_json::to_string(&Body { unit: self.unit.clone(), progress });
        let body = body.map_err(|cause| ErrorKind::Write.because(cause))?;
        let checksum = crc32fast::hash(body.as_bytes());
        let [.., version] = VERSIONS;
        files::write(&self.path, format!("{MAGIC} {version} {checksum:08x}\n{body}").as_bytes())
    }

    /// The saved progress, if there is any. A damaged or foreign file gets one line in the log.
    pub fn load<C: DeserializeOwned>(&self) -> Option<Progress<C>> {
        if !self.path.exists() {
            return None;
        }
        let read = files::read(&self.path, MAX_FILE_BYTES)
            .and_then(|bytes| self.parse(&bytes).map_err(|error| error.in_file(&self.path)));
        read.inspect_err(|cause| tracing::warn!("{cause}; starting from the beginning")).ok()
    }

    /// The progress in a checkpoint's bytes.
    pub fn parse<C: DeserializeOwned>(&self, bytes: &[u8]) -> Result<Progress<C>> {
        let refuse = |cause: &str| ErrorKind::Input.because(cause);
        let text = String::from_utf8_lossy(bytes);
        let parts = text.strip_prefix(MAGIC).and_then(|rest| rest.split_once('\n'));
        let (stamp, body) = parts.ok_or_else(|| refuse("not a waterhole checkpoint"))?;
        let (version, checksum) = stamp.trim().split_once(' ').unwrap_or_default();
        if checksum != format!("{:08x}", crc32fast::hash(body.as_bytes())) {
            return Err(refuse("the checkpoint is damaged"));
        }
        if !VERSIONS.contains(&version) {
            return Err(refuse("the checkpoint is of an unknown format version"));
        }
        let body: Body<_> = serde_json::from_str(body)
            .map_err(|_| refuse("the checkpoint is of another kind of search"))?;
        (body.unit == self.unit)
            .then_some(body.progress)
            .ok_or_else(|| refuse("the checkpoint is of another work unit"))
    }
}
