//! What a user chooses of a narrowband search.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::inject::Injection;
use crate::math::Span;
use crate::sky::Site;

/// The limits of the settings.
pub const MAX_DRIFTS_HZ_PER_S: RangeInclusive<f64> = 0.0..=1000.0;
pub const COHERENCES_S: RangeInclusive<f64> = 0.1..=120.0;
pub const LENIENCIES: RangeInclusive<f64> = 1e-6..=1e4;

/// Which searches to run.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Searches {
    /// Both, or the track search alone for a filterbank
    #[value(skip)]
    All,
    /// Faint tones, summed through a whole scan: the fast survey
    Tracks,
    /// Spikes, Gaussians, pulses, triplets and autocorrelations
    Multibeam,
}

/// All the settings.
#[derive(Clone)]
pub struct Settings {
    pub searches: Searches,
    /// The track search's longest spectrum, in place of the usual one.
    pub coherence_s: Option<f64>,
    /// How many times the usual number of chance candidates may pass.
    pub leniency: f64,
    /// The name of a cadence's target, in place of what the headers tell.
    pub target: Option<String>,
    pub scope: Scope,
}

/// The settings that merging reads. They are stored in the plan, so a new one needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    pub max_drift_hz_per_s: f64,
    /// Slower drifts are flagged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_drift_hz_per_s: Option<f64>,
    /// Frequencies known for interference. None has an open end.
    pub masks: Vec<Span>,
    /// The signals to plant in each recording of the target.
    pub injection: Option<Injection>,
    /// Whether the scans alternate between the target and other parts of the sky.
    pub is_cadence: bool,
    /// The system equivalent flux density, which turns a strength into a flux.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sefd_jy: Option<f64>,
    /// Where the telescope stands, in place of what the headers say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub site: Option<Site>,
}

/// The flux of a tone whose power is `strength` times that of the noise in 1 Hz. A jansky is 10⁻²⁶ W/m²
/// in each hertz, and both count the two polarisations together.
pub fn flux_w_per_m2(strength: f64, sefd_jy: f64) -> f64 {
    strength * sefd_jy * 1e-26
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            searches: Searches::All,
            coherence_s: None,
            leniency: 1.0,
            target: None,
            scope: Scope {
                max_drift_hz_per_s: crate::tracks::USUAL_DRIFT,
                min_drift_hz_per_s: None,
                masks: Vec::new(),
                injection: None,
                is_cadence: false,
                sefd_jy: None,
                site: None,
            },
        }
    }
}
