//! What the user chooses of a search for tracks.

use serde::{Deserialize, Serialize};

/// How to search.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The fastest Doppler drift to either side.
    pub max_drift_hz_per_s: f64,
    /// The coherence time: the longest spectrum that is screened, at every drift. By default it is 2 to 4 s,
    /// and drifts beyond 4 Hz/s may get shorter spectra only. A filterbank has no use for it.
    pub coherence_s: Option<f64>,
    /// How many times as many chance tracks as usual are let through.
    pub leniency: f64,
}
