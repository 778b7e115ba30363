//! What a user chooses of a search for pulses.

use serde::{Deserialize, Serialize};

use super::inject::PulseInjection;
use super::known::Target;
use crate::dispersed;

/// All the settings.
pub struct Settings {
    /// The settings that decide a piece's hits.
    pub search: dispersed::Settings,
    pub injection: Option<PulseInjection>,
    pub scope: Scope,
}

/// The settings that only merging reads. They are stored in the plan, so a new one needs a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_pulsar: Option<Target>,
}
