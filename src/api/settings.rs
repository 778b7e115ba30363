//! What a program chooses of a search. The rest is as the commands have it by default.

use std::ops::RangeInclusive;

use crate::error::{ErrorKind, Result};
use crate::math::Span;
use crate::narrowband::{self, COHERENCES_S, MAX_DRIFTS_HZ_PER_S, Searches};
use crate::{dispersed, pulses};

/// How to search for drifting tones.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ToneSettings {
    /// The fastest drift to search, up and down. It is 4 by default.
    pub max_drift_hz_per_s: f64,
    /// Whether voltages also get SETI@home's five searches, which take far longer. They do by default.
    pub multibeam: bool,
    /// The longest spectrum of the track search, in place of 2 to 4 s. A longer one finds fainter tones.
    pub coherence_s: Option<f64>,
    /// Sky frequencies of known interference.
    pub masks_hz: Vec<RangeInclusive<f64>>,
    /// Whether the recordings are scans of a target and of other parts of the sky, in the order observed.
    pub cadence: bool,
}

impl Default for ToneSettings {
    fn default() -> Self {
        Self {
            max_drift_hz_per_s: narrowband::Settings::default().scope.max_drift_hz_per_s,
            multibeam: true,
            coherence_s: None,
            masks_hz: Vec::new(),
            cadence: false,
        }
    }
}

impl ToneSettings {
    pub(super) fn checked(&self) -> Result<narrowband::Settings> {
        let drifts = [self.max_drift_hz_per_s];
        require("max_drift_hz_per_s", drifts, MAX_DRIFTS_HZ_PER_S)?;
        require("coherence_s", self.coherence_s, COHERENCES_S)?;
        let mut settings = narrowband::Settings {
            searches: if self.multibeam { Searches::All } else { Searches::Tracks },
            coherence_s: self.coherence_s,
            ..narrowband::Settings::default()
        };
        settings.scope.max_drift_hz_per_s = self.max_drift_hz_per_s;
        settings.scope.masks = masks_hz(&self.masks_hz)?;
        settings.scope.is_cadence = self.cadence;
        Ok(settings)
    }
}

/// How to search for dispersed pulses.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PulseSettings {
    /// The dispersion measures, in pc/cm³.
    pub dm: RangeInclusive<f64>,
    /// The periods at which to fold as well.
    pub period_s: Option<RangeInclusive<f64>>,
    /// The finest bins are the longest within this. It is 64 µs by default.
    pub resolution_s: f64,
    /// The widest single pulse. It is 0.1 s by default.
    pub max_width_s: f64,
    /// Sky frequencies of known interference.
    pub masks_hz: Vec<RangeInclusive<f64>>,
}

impl PulseSettings {
    /// A search for single pulses at these dispersion measures.
    pub fn new(dm: RangeInclusive<f64>) -> Self {
        let dispersed::Settings { resolution_s, max_width_s, .. } =
            dispersed::Settings::new(Span::ALL);
        Self { dm, period_s: None, resolution_s, max_width_s, masks_hz: Vec::new() }
    }

    pub(super) fn checked(&self) -> Result<pulses::Settings> {
        require("resolution_s", [self.resolution_s], dispersed::TIMES_S)?;
        require("max_width_s", [self.max_width_s], dispersed::TIMES_S)?;
        let period_s =
            self.period_s.as_ref().map(|range| span("period_s", range, dispersed::TIMES_S));
        let period_s = period_s.transpose()?;
        let search = dispersed::Settings {
            period_s,
            baseline_s: dispersed::Settings::baseline_for(period_s.map_or(0.0, |span| span.high)),
            resolution_s: self.resolution_s,
            max_width_s: self.max_width_s,
            masks_hz: masks_hz(&self.masks_hz)?,
            ..dispersed::Settings::new(span(
                "dm",
                &self.dm,
                -dispersed::MOST_DM..=dispersed::MOST_DM,
            )?)
        };
        Ok(pulses::Settings { search, injection: None, scope: pulses::Scope::default() })
    }
}

/// Requires the values of the field of this name to lie within some limits.
pub(super) fn require(
    name: &str,
    values: impl IntoIterator<Item = f64>,
    limits: RangeInclusive<f64>,
) -> Result<()> {
    match values.into_iter().find(|value| !limits.contains(value)) {
        None => Ok(()),
        Some(value) => Err(ErrorKind::Input.because(format_args!(
            "{name} is {value}, not from {} to {}",
            limits.start(),
            limits.end()
        ))),
    }
}

fn span(name: &str, range: &RangeInclusive<f64>, limits: RangeInclusive<f64>) -> Result<Span> {
    let (low, high) = (*range.start(), *range.end());
    require(name, [low], limits.clone())?;
    require(&format!("the end of {name}"), [high], low..=*limits.end())?;
    Ok(Span { low, high })
}

fn masks_hz(bands_hz: &[RangeInclusive<f64>]) -> Result<Vec<Span>> {
    let band = |range| span("masks_hz", range, f64::NEG_INFINITY..=f64::INFINITY).map(Span::closed);
    bands_hz.iter().map(band).collect()
}
