//! What a search of recordings gives.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::survey::listing::Cutout;

/// The outcome of a search. `docs/candidates.md` and `docs/pulses.md` explain every field of the JSON.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Found<Candidate> {
    /// Whether there is anything to look at, with all that is unfinished and every cap that was reached.
    pub verdict: String,
    /// A clause for each way in which the search is not whole.
    pub caveats: Vec<String>,
    /// Best first.
    pub candidates: Vec<Candidate>,
    /// The signals of a cadence through all its scans, best first.
    #[serde(default)]
    pub events: Vec<Event>,
    /// What is wrong with the recordings, or had to be assumed.
    #[serde(skip)]
    pub warnings: Vec<String>,
    /// Under their ranks, the pictures of the candidates that have one: the leading ones of each piece.
    #[serde(skip)]
    pub cutouts: BTreeMap<usize, Cutout>,
    /// All that is known, as the text of `candidates.json`.
    #[serde(skip)]
    pub json: String,
    /// The text of `report.html`.
    #[serde(skip)]
    pub report: String,
}

/// A narrowband signal.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Tone {
    /// Its place in the list, from 1.
    pub rank: usize,
    /// The name of the recording that has it.
    pub recording: String,
    /// `track`, or the kind that MultiBeam found it as.
    pub kind: String,
    /// Its sky frequency at the recording's first sample.
    pub frequency_hz: f64,
    /// Its Doppler drift.
    pub drift_hz_per_s: f64,
    /// −log₁₀ of the number as good that noise alone gives in the whole search.
    pub significance: f64,
    /// For a track, its power over that of the noise in 1 Hz.
    pub strength: Option<f64>,
    /// The reasons to set it aside, such as `zero_drift`.
    pub flags: Vec<String>,
}

/// One line through the scans of a cadence.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// Its place in the list, from 1.
    pub rank: usize,
    /// `clean`, `local` or `undecided`.
    pub verdict: String,
    /// Its sky frequency at the first scan's start.
    pub frequency_hz: f64,
    /// Its Doppler drift.
    pub drift_hz_per_s: f64,
    /// As a [`Tone`]'s.
    pub significance: f64,
    /// The reasons to set it aside.
    pub flags: Vec<String>,
}

/// A dispersed pulse, or a fold of many.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Pulse {
    /// Its place in the list, from 1.
    pub rank: usize,
    /// The name of the recording that has it.
    pub recording: String,
    /// When it passes the top of the band, from the recording's first sample.
    pub time_s: f64,
    /// Its dispersion measure, in pc/cm³.
    pub dm: f64,
    /// The width of the boxcar that suits it best.
    pub width_s: f64,
    /// Only a fold has one.
    pub period_s: Option<f64>,
    /// By how many standard deviations it lies above the noise.
    pub snr: f64,
    /// As a [`Tone`]'s.
    pub significance: f64,
    /// The reasons to set it aside, such as `undispersed`.
    pub flags: Vec<String>,
}
