//! What the search of one piece gave. The file is JSON in gzip, whose checksum shows any damage.

use serde::{Deserialize, Serialize};

use super::plan::Pass;
use super::search::Search;
use super::stored::{damaged, parse_versioned};
use crate::error::{ErrorKind, Result};
use crate::files;

const FORMAT_VERSION: u32 = 2;
/// The longest file, after gunzip. A very crowded piece gives a few megabytes.
pub const MOST_HITS_BYTES: u64 = 32 << 20;

/// Merging and the report read these, and never a recording.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(bound = "")]
pub struct Hits<S: Search> {
    format_version: u32,
    /// The piece's name.
    pub piece: String,
    /// A checksum of the values that the piece was made from.
    pub source_digest: u32,
    #[serde(flatten)]
    pub findings: S::Findings,
}

impl<S: Search> Hits<S> {
    pub fn new(piece: String, source_digest: u32, findings: S::Findings) -> Self {
        Self { format_version: FORMAT_VERSION, piece, source_digest, findings }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        files::gzip(&serde_json::to_vec(self).expect("hits have no maps"))
    }

    /// Reads a file's bytes. They may be foreign: [`check`](Self::check) them before use.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            piece: String,
            source_digest: u32,
        }
        let not_gzip = || ErrorKind::Input.because("it is damaged, or is not a file of hits");
        let json = files::gunzip(bytes, MOST_HITS_BYTES)?.ok_or_else(not_gzip)?;
        // The findings are read by themselves, since serde would copy a flattened field's text into a tree first.
        let Head { piece, source_digest } = parse_versioned(&json, FORMAT_VERSION)?;
        Ok(Self::new(piece, source_digest, serde_json::from_slice(&json).map_err(damaged)?))
    }

    /// Requires the hits to be those of one piece, and to say nothing that it could not give.
    pub fn check(&self, pass: &Pass<S>, subband: isize) -> Result<()> {
        if self.piece != pass.piece_name(subband) {
            let cause = format!("it holds the hits of another piece, {}", self.piece);
            return Err(ErrorKind::Input.because(cause));
        }
        pass.search.check(&pass.slot, subband, &self.findings)
    }
}
