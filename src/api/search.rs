//! Recordings to search, and where and on what to search them.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde::de::DeserializeOwned;

use super::found::{Found, Pulse, Tone};
use super::job::{Watch, conclude};
use super::settings::{PulseSettings, ToneSettings, require};
use crate::compute::device::Options;
use crate::error::{ErrorKind, Result};
use crate::narrowband::Narrowband;
use crate::pulses::Pulses;
use crate::recording::{Hints, Input};
use crate::survey::{Folder, Machine, Request, Science};

/// The flags that messages advise, and the fields that stand for them here.
const FIELDS: [(&str, &str); 8] = [
    ("--sample-rate", "sample_rate_hz"),
    ("--center-frequency", "center_hz"),
    ("--output", "folder"),
    ("--max-drift", "max_drift_hz_per_s"),
    ("--cadence", "cadence"),
    ("--dm", "dm"),
    ("--period", "period_s"),
    ("--resolution", "resolution_s"),
];

/// Some recordings, ready to be searched for tones or for pulses. Nothing is printed.
///
/// ```
/// use waterhole::{PulseSettings, Search};
///
/// let search = Search::new(["wu-samples/pulsar_74MHz_25ksps.cu8"]);
/// let found = search.pulses(&PulseSettings::new(0.0..=100.0))?;
/// println!("{}", found.verdict);
/// assert!(found.candidates[0].snr > 10.0);
/// # Ok::<(), waterhole::Error>(())
/// ```
#[non_exhaustive]
pub struct Search {
    /// The recordings of the target or, in a cadence, all the scans in the order observed.
    pub recordings: Vec<Input>,
    /// Samples a second, in place of what a file says.
    pub sample_rate_hz: Option<f64>,
    /// The sky frequency in the middle of the band, in place of what a file says.
    pub center_hz: Option<f64>,
    /// The search folder that gets the lists, and from which a stopped search resumes. With none, the hits
    /// stay in memory, and only large voltages pass through the system's temporary files.
    pub folder: Option<PathBuf>,
    /// What to search on.
    pub options: Options,
    /// Set it from any thread to end the search, with [`ErrorKind::Stopped`].
    pub stop: Arc<AtomicBool>,
    /// Is told the share that is done, from any thread. The probes of a cadence, and folding, count from 0 again.
    pub progress: Box<dyn Fn(f64) + Send + Sync>,
}

impl Search {
    /// All of some recordings, on the best device.
    pub fn new(recordings: impl IntoIterator<Item: Into<Input>>) -> Self {
        Self {
            recordings: recordings.into_iter().map(Into::into).collect(),
            sample_rate_hz: None,
            center_hz: None,
            folder: None,
            options: Options::default(),
            stop: Arc::default(),
            progress: Box::new(|_| {}),
        }
    }

    /// Searches for narrowband signals, and follows them through a cadence.
    pub fn tones(&self, settings: &ToneSettings) -> Result<Found<Tone>> {
        self.run::<Narrowband, _>(settings.checked()?)
    }

    /// Searches for dispersed pulses, single and repeating.
    pub fn pulses(&self, settings: &PulseSettings) -> Result<Found<Pulse>> {
        self.run::<Pulses, _>(settings.checked()?)
    }

    fn run<S: Science, C: DeserializeOwned>(&self, settings: S::Settings) -> Result<Found<C>> {
        if self.recordings.is_empty() {
            return Err(ErrorKind::Input.because("there are no recordings to search"));
        }
        require("sample_rate_hz", self.sample_rate_hz, 1e-6..=1e10)?;
        require("center_hz", self.center_hz, -1e13..=1e13)?;
        let folder = self.folder.as_ref().map_or_else(Folder::in_memory, Folder::new);
        let request = Request {
            hints: Hints {
                sample_rate_hz: self.sample_rate_hz,
                center_hz: self.center_hz,
                ..Hints::default()
            },
            ..Request::new(self.recordings.clone(), settings, folder)
        };
        let options = Options { stop: Arc::clone(&self.stop), ..self.options.clone() };
        let found =
            conclude::<S, C>(&request, Machine::new(vec![options])?, &Watch::new(&self.progress))
                .map_err(|error| error.kind().because(in_our_words(error.to_string())))?;
        Ok(Found { warnings: found.warnings.into_iter().map(in_our_words).collect(), ..found })
    }
}

fn in_our_words(message: String) -> String {
    FIELDS.iter().fold(message, |text, (flag, field)| text.replace(flag, field))
}
