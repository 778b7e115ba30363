//! What a user asks to have searched.

use super::folder::Folder;
use super::plan::{Scan, Shard};
use crate::error::{ErrorKind, Result};
use crate::recording::{Choices, Hints, Input, Recording};

/// Recordings, the part of them to search, and the settings of one science.
pub struct Request<Settings> {
    /// The recordings of the target or, in a cadence, all the scans in the order observed.
    pub recordings: Vec<Input>,
    /// Recordings of other parts of the sky, whose signals are local.
    pub off: Vec<Input>,
    /// What is known of them all. The time and the position are not those of `off`.
    pub hints: Hints,
    /// The part of each to search.
    pub choices: Choices,
    pub settings: Settings,
    /// The share of the pieces that this process searches.
    pub shard: Shard,
    pub folder: Folder,
}

impl<Settings> Request<Settings> {
    /// A search of all of some recordings.
    pub fn new(
        recordings: impl IntoIterator<Item: Into<Input>>,
        settings: Settings,
        folder: Folder,
    ) -> Self {
        Self {
            recordings: recordings.into_iter().map(Into::into).collect(),
            off: Vec::new(),
            hints: Hints::default(),
            choices: Choices::default(),
            settings,
            shard: Shard::WHOLE,
            folder,
        }
    }

    /// Reads the headers. Returns the recordings, and a scan for each.
    pub(super) fn open(&self) -> Result<(Vec<Recording>, Vec<Scan>)> {
        let mut recordings = Recording::open_all(&self.recordings, &self.hints)?;
        let off_hints = Hints { start: None, position: None, ..self.hints.clone() };
        let mut off = Recording::open_all(&self.off, &off_hints)?;
        Recording::name_apart(&mut off, &recordings);
        if let Some(twice) = Recording::first_among(&off, &recordings) {
            return Err(ErrorKind::Input
                .because("it is also given with --off")
                .in_file(&twice.path));
        }
        let first_off = recordings.len();
        recordings.append(&mut off);
        let scan = |(index, recording): (usize, &Recording)| {
            Ok(Scan {
                observation: recording.observation.clone(),
                checksum: recording.checksum()?,
                is_off: index >= first_off,
                warnings: Vec::new(),
            })
        };
        let scans = recordings.iter().enumerate().map(scan).collect::<Result<_>>()?;
        Ok((recordings, scans))
    }
}
