//! One signal as the user sees it.

use std::collections::BTreeSet;

use serde::Serialize;

use super::barycentre::{Barycentric, Frame};
use super::beam::follows_beam;
use super::emitter::Emitter;
use crate::math::Span;
use crate::narrowband::detection::SignalKind;
use crate::recording::{Observation, Origin};
use crate::survey::listing;

/// A reason to doubt that a candidate comes from the sky.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub enum Flag {
    ZeroDrift,
    Dc,
    Masked,
    SeenOff,
    Injected,
    Modulated,
    Image,
    Slow,
    BeyondRange,
    Comb,
    OtherTarget,
    OtherBeam,
}

impl From<Flag> for &str {
    fn from(flag: Flag) -> Self {
        listing::Flag::name(flag)
    }
}

impl listing::Flag for Flag {
    fn name(self) -> &'static str {
        match self {
            Self::ZeroDrift => "zero_drift",
            Self::Dc => "dc",
            Self::Masked => "masked",
            Self::SeenOff => "seen_off",
            Self::Injected => "injected",
            Self::Modulated => "modulated",
            Self::Image => "image",
            Self::Slow => "slow",
            Self::BeyondRange => "beyond_range",
            Self::Comb => "comb",
            Self::OtherTarget => "other_target",
            Self::OtherBeam => "other_beam",
        }
    }

    fn meaning(self) -> &'static str {
        match self {
            Self::ZeroDrift => {
                "Its drift was measured, and is zero, like that of most transmitters on the ground."
            }
            Self::Dc => {
                "It lies at the tuning frequency, where a receiver makes a tone of its own."
            }
            Self::Masked => "It touches a band that --mask named as interference.",
            Self::SeenOff => "It is also there when the telescope points elsewhere.",
            Self::Injected => "It was planted by --inject, to measure the sensitivity.",
            Self::Modulated => {
                "It is a bright transmitter that is keyed, or that carries a voice or data."
            }
            Self::OtherTarget => {
                "Its frequency, or its comb, is also seen toward an unrelated target."
            }
            Self::OtherBeam => "Another beam has it at the same time, and not far weaker.",
            Self::Slow => "It drifts more slowly than --min-drift.",
            Self::BeyondRange => {
                "It drifts faster than --max-drift, as satellites and aircraft do."
            }
            Self::Comb => "It is one of many tones at even steps, for which the strongest stands.",
            Self::Image => {
                "A far stronger signal lies as far to the other side of the tuning frequency, and the \
             receiver has mirrored it."
            }
        }
    }
}

/// The fields are those of `candidates.json`, which `docs/candidates.md` explains.
#[derive(Clone, Debug, Serialize)]
pub struct Candidate {
    pub rank: usize,
    pub recording: String,
    pub kind: SignalKind,
    pub frequency_hz: f64,
    pub drift_hz_per_s: f64,
    pub significance: f64,
    pub power: f64,
    pub flags: BTreeSet<Flag>,
    pub notched: bool,
    pub start_s: f64,
    pub end_s: f64,
    pub time_s: f64,
    pub detection_frequency_hz: f64,
    pub resolution_hz: f64,
    pub period_s: Option<f64>,
    pub delay_s: Option<f64>,
    pub ra_hours: Option<f64>,
    pub dec_degrees: Option<f64>,
    pub detections: usize,
    pub kinds: BTreeSet<SignalKind>,
    pub polarisations: BTreeSet<usize>,
    pub width_hz: Option<f64>,
    pub bend_hz_per_s2: Option<f64>,
    pub snr: Option<f64>,
    pub strength: Option<f64>,
    pub follows_beam: Option<bool>,
    pub event: Option<usize>,
    pub drift_error_hz_per_s: f64,
    pub comb: Option<usize>,
    pub comb_spacing_hz: Option<f64>,
    #[serde(flatten)]
    pub barycentric: Barycentric,
    /// An index into the plan's scans.
    #[serde(skip)]
    pub scan: usize,
    /// An index into that scan's emitters.
    #[serde(skip)]
    pub emitter: usize,
    /// The off scan that has a like signal, and that signal's index among its emitters.
    #[serde(skip)]
    pub off_twin: Option<(usize, usize)>,
}

impl Candidate {
    /// The candidate of an emitter, with no rank, scan or flags yet. Its significance is −log₁₀ of the number
    /// of chance candidates that are as good, given that all of them number exp(`log_chance`).
    pub fn new(
        emitter: &Emitter,
        observation: &Observation,
        frame: &Frame,
        log_chance: f64,
    ) -> Self {
        let (lead, line, track) = (emitter.lead(), emitter.tangent(), emitter.track());
        let position = Some(observation.position_at(lead.time_s))
            .filter(|_| observation.position.origin != Origin::Assumed);
        let is_echo = lead.kind == SignalKind::Autocorr;
        let frequency_hz = if is_echo { lead.frequency_hz } else { line.at(0.0) };
        let (around_s, toward) = (Span::around(lead.time_s, 1.0), position.unwrap_or_default());
        Self {
            barycentric: frame.correct(frequency_hz, line.drift_hz_per_s, around_s, toward),
            rank: 0,
            recording: observation.name.clone(),
            kind: lead.kind,
            frequency_hz,
            drift_hz_per_s: line.drift_hz_per_s,
            significance: (emitter.excess - log_chance) / std::f64::consts::LN_10,
            power: lead.power,
            flags: BTreeSet::new(),
            notched: emitter.notched,
            start_s: emitter.cluster.times_s().low.max(0.0),
            end_s: emitter.cluster.times_s().high,
            time_s: lead.time_s,
            detection_frequency_hz: lead.frequency_hz,
            resolution_hz: lead.bin_hz,
            period_s: lead.period_s,
            delay_s: lead.delay_s,
            ra_hours: position.map(|position| position.ra_hours),
            dec_degrees: position.map(|position| position.dec_degrees),
            detections: emitter.merged.detections,
            kinds: emitter.merged.kinds.clone(),
            polarisations: emitter.merged.polarisations.clone(),
            width_hz: track.map(|track| track.width_hz),
            bend_hz_per_s2: track.map(|track| track.bend_hz_per_s2),
            snr: track.map(|track| track.snr),
            strength: track.map(|track| track.strength),
            follows_beam: observation
                .crossing_s()
                .and_then(|seconds| follows_beam(emitter, seconds)),
            event: None,
            drift_error_hz_per_s: emitter.drift_error_hz_per_s(),
            comb: None,
            comb_spacing_hz: None,
            scan: 0,
            emitter: 0,
            off_twin: None,
        }
    }
}
