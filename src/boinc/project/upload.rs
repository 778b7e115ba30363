//! A result from a volunteer's computer.

use std::path::Path;

use sha2::{Digest, Sha256};

use super::agreement::disagreement;
use super::bounds::RESULT_BYTES;
use crate::boinc::bundle::{self, HITS_BYTES, JOB_PREFIX};
use crate::error::{ErrorKind, Result};
use crate::files;
use crate::sah::result::ResultFile;
use crate::sah::validate::{Comparison, Verdict};
use crate::sciences::with_science;
use crate::survey::Search;

/// Comparing takes time in the square of this. A real signal's block has over 350 bytes.
const MOST_SIGNALS: usize = RESULT_BYTES as usize / 350;

/// A whole, well-formed upload.
pub enum Upload {
    /// The result of a work unit.
    Result {
        /// Its signals.
        result: ResultFile,
        /// All of it.
        text: String,
    },
    /// The hits of a survey's job.
    Hits {
        /// A hash of all that they say, however they were packed.
        digest: [u8; 32],
    },
}

impl Upload {
    /// Reads a file, gzipped or not. The error is [`ErrorKind::Read`] only if the server is at fault.
    pub fn open(path: &Path) -> Result<Self> {
        // A server names an upload after its job.
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let survey_job = Some(&*name).filter(|name| name.starts_with(JOB_PREFIX));
        let bytes = Self::read(path)?;
        let upload = match survey_job.is_some() || bundle::is_bundle(path) {
            true => {
                with_science!(bundle::search_name(path), S => parse_hits::<S>(&bytes, survey_job))
            }
            false => parse_result(&bytes).map(|result| Self::Result {
                result,
                text: String::from_utf8_lossy(&bytes).into(),
            }),
        };
        upload.map_err(|error| error.in_file(path))
    }

    /// Whether either of two uploads may be kept for both, and a line that says why.
    pub fn agrees_with(&self, other: &Self) -> (bool, String) {
        match (self, other) {
            (Self::Result { result, text }, Self::Result { result: theirs, text: their_text }) => {
                let verdict = Comparison::new(result, theirs).verdict();
                match (verdict, disagreement(text, their_text)) {
                    (Verdict::StronglySimilar, None) => (true, verdict.to_string()),
                    (Verdict::StronglySimilar, Some(cause)) => {
                        (false, format!("Not alike: {cause}"))
                    }
                    _ => (false, verdict.to_string()),
                }
            }
            (Self::Hits { digest }, Self::Hits { digest: theirs }) if digest == theirs => {
                (true, "The hits are equal".into())
            }
            (Self::Hits { .. }, Self::Hits { .. }) => (false, "The hits differ".into()),
            _ => (false, "One is a work unit's result, and the other holds a survey's hits".into()),
        }
    }

    /// The unpacked contents of a file that is small enough.
    pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
        // With its folder there, a missing file was never sent. Without, a disk may be unmounted.
        let folder_is_there = path.with_file_name(".").is_dir();
        if folder_is_there && path.try_exists().is_ok_and(|exists| !exists || !path.is_file()) {
            return Err(ErrorKind::Input.because("no such file was uploaded").in_file(path));
        }
        files::read(path, if bundle::is_bundle(path) { HITS_BYTES } else { RESULT_BYTES })
    }
}

fn parse_hits<S: Search>(bytes: &[u8], job: Option<&str>) -> Result<Upload> {
    let mut digest = Sha256::new();
    let manifest = bundle::read_hits::<S>(bytes, |_, _, hits| {
        digest.update(serde_json::to_vec(&hits).expect("hits have no maps"));
        Ok(())
    })?;
    if job.is_some_and(|job| !job.contains(&manifest.digest())) {
        return Err(ErrorKind::Input.because("it holds the hits of another job"));
    }
    Ok(Upload::Hits { digest: digest.finalize().into() })
}

fn parse_result(bytes: &[u8]) -> Result<ResultFile> {
    let refuse = |cause: &str| Err(ErrorKind::Input.because(cause));
    if files::is_gzip(bytes) {
        return refuse("it is gzipped twice");
    }
    let result = ResultFile::parse(bytes)?;
    if result.entries().len() > MOST_SIGNALS {
        return refuse(&format!("it has more than {MOST_SIGNALS} signals"));
    }
    let at_limit = |limit| result.reported().count() == limit;
    if !result.closed && !result.header().is_ok_and(|header| at_limit(header.settings.max_signals))
    {
        return refuse("it is cut off: it has neither </result> nor the signals of an overflow");
    }
    Ok(result)
}
