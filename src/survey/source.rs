//! Where a search read its recordings, so that they can be opened again.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{ErrorKind, Result};
use crate::recording::{Fact, Hints, Observation, Origin, Recording};

/// Where a search read one of its recordings, and how. Hits do not depend on this, so shards may
/// each have a path of their own.
#[derive(Serialize, Deserialize)]
pub struct Source {
    pub name: String,
    /// The recording's absolute path, or nothing for an array.
    path: String,
    hints: Hints,
    /// A checksum of the recording's contents and of how they were read, whatever its name.
    checksum: u32,
}

impl Source {
    /// For a recording that was opened with these hints.
    pub fn of(recording: &Recording, hints: &Hints) -> Result<Self> {
        let Observation { name, sample_rate_hz, center_frequency_hz, .. } = &recording.observation;
        let path = std::path::absolute(&recording.path).unwrap_or(recording.path.clone());
        let path = if recording.is_array() { Default::default() } else { path };
        // What its name told must hold under another name too.
        let named = |fact: Fact<f64>| (fact.origin == Origin::Name).then_some(fact.value);
        let hints = Hints {
            sample_rate_hz: sample_rate_hz.and_then(named).or(hints.sample_rate_hz),
            center_hz: named(*center_frequency_hz).or(hints.center_hz),
            verify: false,
            ..hints.clone()
        };
        let checksum = recording.checksum_as("")?;
        Ok(Self { name: name.clone(), path: path.to_string_lossy().into(), hints, checksum })
    }

    /// Opens the recording as the search did. `elsewhere` is its path, if it has moved since.
    pub fn open(&self, elsewhere: Option<&Path>) -> Result<Recording> {
        if self.path.is_empty() && elsewhere.is_none() {
            return Err(ErrorKind::Input.because("it was an array, and no file").about(&self.name));
        }
        let recording = Recording::open(elsewhere.unwrap_or(self.path.as_ref()), &self.hints)?;
        if recording.checksum_as("")? != self.checksum {
            let cause =
                "it is not what was searched: it has changed since, or is another recording";
            return Err(ErrorKind::Input.because(cause).in_file(&recording.path));
        }
        Ok(recording)
    }

    /// Whether one of `others` is the same recording, though it may be read with other hints.
    pub fn is_among(&self, others: &[Self]) -> bool {
        others.iter().any(|other| other.checksum == self.checksum)
            || (others.iter().filter(|other| other.name == self.name))
                .any(|other| self.open(Some(other.path.as_ref())).is_ok())
    }
}
