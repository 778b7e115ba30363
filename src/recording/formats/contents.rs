//! What a reader finds in a recording's files.

use std::path::PathBuf;

use super::claims::Claims;
use crate::recording::medium::Medium;
use crate::recording::{Filterbank, Motion, Position, Stream};
use crate::text::sexagesimal;

/// The most interleaved channels, or channels of a GUPPI block.
pub const MOST_CHANNELS: u64 = 1 << 16;

/// What a recording's files say.
#[derive(Debug, Default)]
pub struct Contents {
    pub name: String,
    pub files: Vec<PathBuf>,
    /// Its bytes, if it has no files.
    pub memory: Option<Medium>,
    pub format: String,
    pub telescope: String,
    pub target: String,
    pub header: Claims,
    pub position: Option<Position>,
    pub beam_degrees: Option<f64>,
    pub motion: Option<Motion>,
    pub reference_dm: Option<f64>,
    pub barycentric: bool,
    pub streams: Vec<Stream>,
    pub filterbank: Option<Filterbank>,
    pub warnings: Vec<String>,
    pub obstacle: Option<String>,
}

impl Contents {
    /// Sets the position from a header's right ascension, which is in hours unless it is over 24.
    /// Some writers, such as the Allen Telescope Array's, put degrees under the same `key`.
    pub(super) fn point_at(&mut self, key: &str, ra: f64, dec_degrees: f64) {
        let is_degrees = ra > 24.0;
        self.position = Position::checked(if is_degrees { ra / 15.0 } else { ra }, dec_degrees);
        if self.position.is_none() {
            self.warnings.push(format!(
                "the header's position ({key} {ra}, declination {dec_degrees}) is off the sky: see \
                 --ra and --dec"
            ));
        } else if is_degrees {
            self.warnings
                .push(format!("{key} is {ra}, which is over 24, so it is taken as degrees"));
        }
    }

    /// The same from text, such as `12:30:36`, if both parts can be read.
    pub(super) fn point_at_text(&mut self, key: &str, ra: &str, dec: &str) {
        if let (Some(ra), Some(dec)) = (sexagesimal(ra), sexagesimal(dec)) {
            self.point_at(key, ra, dec);
        }
    }
}
