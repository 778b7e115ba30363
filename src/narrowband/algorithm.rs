//! The three ways in which a narrowband piece is searched, and what each costs.

use serde::{Deserialize, Serialize};

use super::detection::SignalKind;
use super::findings::{Findings, Reason, Shortfall};
use super::inject::Planted;
use super::settings::{COHERENCES_S, LENIENCIES, MAX_DRIFTS_HZ_PER_S, Scope};
use super::sightings;
use crate::error::Result;
use crate::multibeam::scene::Scene;
use crate::recording::{Rectangle, Slot, Subbands};
use crate::sah::signal::Kind;
use crate::sah::workunit;
use crate::survey::{self, Aim, Cost, Scan, Search, Sighting};
use crate::tracks::{self, Prediction};

/// Raise this whenever the hits of a MultiBeam piece change.
const MULTIBEAM_METHOD: u32 = 4;

pub type Plan = survey::Plan<Narrowband>;
pub type Pass = survey::Pass<Narrowband>;
pub type Piece = survey::Piece<Narrowband>;

/// How a narrowband piece is to be searched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Narrowband {
    #[serde(rename = "search")]
    pub(super) algorithm: Algorithm,
    /// The signals to add before searching.
    pub(super) planted: Vec<Planted>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Algorithm {
    Tracks(tracks::Settings),
    #[serde(rename = "multibeam")]
    MultiBeam(MultiBeamSettings),
    /// Not a search but a question: what lies on these lines, however faint?
    Probe(Vec<Prediction>),
}

impl Algorithm {
    /// The pass of a slot of the scan of this index, with those of `planted` that lie in the slot.
    pub fn pass(self, index: usize, scan: &Scan, slot: Slot, planted: &[Planted]) -> Pass {
        let planted = planted.iter().filter(|tone| tone.is_in(&slot)).copied().collect();
        Pass::new(index, scan, slot, Narrowband { algorithm: self, planted })
    }

    /// What is lost of a polarisation that holds no noise.
    pub fn silent(&self, polarisation: usize) -> Shortfall {
        let kinds = match self {
            Self::MultiBeam(_) => Kind::ALL.map(SignalKind::from).into(),
            _ => [SignalKind::Track].into(),
        };
        Shortfall { polarisation, kinds, reason: Reason::NoNoise }
    }
}

impl Search for Narrowband {
    const NAMES: &[&str] = &["tracks", "multibeam", "probe"];
    type Scope = Scope;
    type Findings = Findings;

    fn name(&self) -> &'static str {
        match self.algorithm {
            Algorithm::Tracks(_) => "tracks",
            Algorithm::MultiBeam(_) => "multibeam",
            Algorithm::Probe(_) => "probe",
        }
    }

    fn title(&self) -> &'static str {
        match self.algorithm {
            Algorithm::Tracks(_) => "Tracks",
            Algorithm::MultiBeam(_) => "MultiBeam",
            Algorithm::Probe(_) => "Probes",
        }
    }

    fn method(&self) -> u32 {
        match self.algorithm {
            Algorithm::Tracks(_) => tracks::METHOD,
            Algorithm::Probe(_) => tracks::PROBE_METHOD,
            Algorithm::MultiBeam(_) => MULTIBEAM_METHOD,
        }
    }

    /// What the name of a pass is a digest of. Stored folders hold hits under that name, so the order of the
    /// fields and the empty text must stay.
    fn identity(&self, checksum: u32, slot: &Slot) -> impl Serialize {
        (checksum, slot, &self.algorithm, self.methods(), &self.planted, "")
    }

    fn is_valid(&self, slot: &Slot) -> bool {
        let usual = |max_drift: f64, leniency: f64| {
            MAX_DRIFTS_HZ_PER_S.contains(&max_drift) && LENIENCIES.contains(&leniency)
        };
        match &self.algorithm {
            _ if matches!(slot.subbands, Subbands::Whole { .. }) => false,
            Algorithm::Tracks(settings) => {
                usual(settings.max_drift_hz_per_s, settings.leniency)
                    && settings.coherence_s.is_none_or(|seconds| COHERENCES_S.contains(&seconds))
            }
            Algorithm::MultiBeam(settings) => {
                usual(settings.max_drift_hz_per_s, settings.leniency)
                    && settings.beam_crossing_s.is_none_or(|seconds| seconds > 0.0)
                    && slot.row_count().is_power_of_two()
            }
            // Only a merge makes these, so no file holds one.
            Algorithm::Probe(_) => false,
        }
    }

    fn needs_start_up(&self) -> bool {
        !matches!(self.algorithm, Algorithm::Probe(_))
    }

    fn wants(&self, piece: &Rectangle) -> bool {
        match &self.algorithm {
            Algorithm::Probe(lines) => lines.iter().any(|line| lies_in(line, piece)),
            _ => true,
        }
    }

    fn cost(&self, slot: &Slot) -> Cost {
        /// Reading and filtering one sample or power.
        const CUTTING_S: f64 = 20e-9;
        /// The share of the time that stays on the processor when a GPU screens tracks in voltages.
        const HOST_SHARE: f64 = 0.3;
        // The track search holds the piece, its sub-bands and the cells of one drift rate. Of a
        // filterbank it holds the piece, its flattened copy and the cells.
        let (searching_s, bytes_per_value) = match &self.algorithm {
            Algorithm::Tracks(settings) if slot.streams.is_empty() => {
                (tracks_s(settings, slot), 12)
            }
            Algorithm::Tracks(settings) => (tracks_s(settings, slot), 24),
            Algorithm::MultiBeam(settings) => (settings.cost_s(slot), 32),
            Algorithm::Probe(_) => (0.0, 32),
        };
        let core_s = CUTTING_S * slot.piece_len() as f64 + searching_s;
        let host_s = if slot.streams.is_empty() || searching_s == 0.0 {
            core_s
        } else {
            HOST_SHARE * core_s
        };
        // While a piece is flattened, a GPU holds it, its spectra, and its sub-bands twice over.
        let is_flattened =
            matches!(self.algorithm, Algorithm::Tracks(_)) && !slot.streams.is_empty();
        let gpu_bytes = if is_flattened { 48 * slot.piece_len() + (64 << 20) } else { 0 };
        Cost {
            core_s,
            host_s,
            gpu_s: 0.0,
            gpu_bytes,
            memory_bytes: bytes_per_value * slot.piece_len(),
        }
    }

    fn check(&self, slot: &Slot, subband: isize, findings: &Findings) -> Result<()> {
        findings.check(&slot.rectangle(subband))
    }

    fn looks_for(&self) -> Aim {
        let drifting = |what, most: f64| format!("{what} that drift by up to {most} Hz/s");
        let signals = match &self.algorithm {
            Algorithm::Tracks(settings) => drifting("faint tones", settings.max_drift_hz_per_s),
            Algorithm::MultiBeam(settings) => {
                drifting("SETI@home's five kinds of signals", settings.max_drift_hz_per_s)
            }
            Algorithm::Probe(_) => "tones on predicted lines".into(),
        };
        Aim { signals, left_to_merging: None }
    }

    fn sightings(&self, slot: &Slot, findings: &Findings) -> Vec<Sighting> {
        sightings::all(findings, slot.times_s().width())
    }
}

/// The nominal seconds of one core that the track search of a piece takes. The number of coarse drift rates
/// grows with the square of the coherence time.
fn tracks_s(settings: &tracks::Settings, slot: &Slot) -> f64 {
    let sample_s = match slot.subbands {
        Subbands::Powers { .. } | Subbands::Whole { .. } => {
            25e-9 + 0.5e-9 * settings.max_drift_hz_per_s
        }
        Subbands::Voltages { .. } => {
            let longer = settings.coherence_s.map_or(1.0, |seconds| seconds / 3.4);
            let drift = settings.max_drift_hz_per_s;
            // By default, faster drifts get shorter spectra, which cost far less.
            let deep = settings.coherence_s.map_or(drift.min(2.0 * drift.sqrt()), |_| drift);
            90e-9 + 55e-9 * deep * longer * longer
        }
    };
    sample_s * slot.piece_len() as f64
}

/// Whether a piece answers for a predicted line, which is on its recording's axes.
pub fn lies_in(prediction: &Prediction, piece: &Rectangle) -> bool {
    (piece.own_hz.low..piece.own_hz.high).contains(&prediction.line.at(piece.times_s.middle()))
}

/// The settings of the MultiBeam search.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MultiBeamSettings {
    pub max_drift_hz_per_s: f64,
    /// The time that a source takes to cross the beam, in a drift scan.
    pub beam_crossing_s: Option<f64>,
    pub leniency: f64,
}

impl MultiBeamSettings {
    /// One polarisation of a piece.
    pub fn scene(&self, slot: &Slot) -> Scene {
        Scene {
            sample_count: slot.row_count(),
            sample_rate_hz: slot.row_rate_hz(),
            beam_crossing_s: self.beam_crossing_s,
            max_drift_hz_per_s: self.max_drift_hz_per_s,
            leniency: self.leniency,
        }
    }

    /// The drift rates grow with the square of the longest spectrum's time, but a unit that lacks
    /// the long spectra still has the folds of the short ones.
    fn cost_s(&self, slot: &Slot) -> f64 {
        const USUAL_LONGEST_S: f64 = 13.4;
        let longer = longest_spectrum_s(slot) / USUAL_LONGEST_S;
        let sample_s = 0.5e-6 + 2e-6 * self.max_drift_hz_per_s * longer * longer.max(1.0);
        sample_s * slot.piece_len() as f64
    }
}

fn stock_settings(slot: &Slot) -> workunit::Settings {
    let steady =
        MultiBeamSettings { max_drift_hz_per_s: 0.0, beam_crossing_s: None, leniency: 1.0 };
    steady.scene(slot).stock_settings(1.0)
}

fn longest_spectrum_s(slot: &Slot) -> f64 {
    stock_settings(slot).autocorr_fftlen as f64 / slot.row_rate_hz()
}

/// A tone is a spike once its strength times the length of a spectrum passes the threshold.
pub fn faintest_spike(slot: &Slot) -> f64 {
    stock_settings(slot).spike_thresh / longest_spectrum_s(slot)
}
