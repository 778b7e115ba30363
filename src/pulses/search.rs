//! How one piece is searched for pulses.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::settings::Scope;
use super::sightings;
use crate::compute::device::Compute;
use crate::dispersed::{self, Band, Found, Planted, Samples, Settings};
use crate::error::{ErrorKind, Result};
use crate::math::Span;
use crate::recording::{Data, Slot, Subbands};
use crate::survey::{self, Aim, Cost, Search, Sighting};

/// The bins of series to fold that one piece's hits may carry. Each takes at most 1⅔ bytes, which keeps
/// a file under [`survey::MOST_HITS_BYTES`].
pub const MOST_SERIES_IN_PIECE: u64 = 1 << 24;

pub type Plan = survey::Plan<Pulses>;
pub type Pass = survey::Pass<Pulses>;

/// A [`PulseSearch`] as a pass stores it: `"search": {"pulses": ...}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pulses {
    search: Named,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Named {
    pulses: PulseSearch,
}

impl From<PulseSearch> for Pulses {
    fn from(pulses: PulseSearch) -> Self {
        Self { search: Named { pulses } }
    }
}

impl Pulses {
    pub(super) fn pulses(&self) -> &PulseSearch {
        &self.search.pulses
    }
}

/// The fields of a piece's hits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    pub pulses: Found,
}

impl Search for Pulses {
    const NAMES: &[&str] = &["pulses"];
    type Scope = Scope;
    type Findings = Findings;

    fn name(&self) -> &'static str {
        "pulses"
    }

    fn title(&self) -> &'static str {
        "Pieces"
    }

    fn method(&self) -> u32 {
        dispersed::METHOD
    }

    fn is_valid(&self, slot: &Slot) -> bool {
        self.pulses().is_valid(slot)
    }

    fn own_times_s(&self, slot: &Slot) -> Span {
        Slot { rows: self.pulses().own.clone(), ..slot.clone() }.times_s()
    }

    fn cost(&self, slot: &Slot) -> Cost {
        let dispersed::Cost { all_s, host_s, gpu_s, memory_bytes, gpu_bytes } =
            self.pulses().cost(slot);
        Cost { core_s: all_s, host_s, gpu_s, memory_bytes, gpu_bytes }
    }

    fn check(&self, slot: &Slot, _: isize, findings: &Findings) -> Result<()> {
        let search = self.pulses();
        if search.plan(slot).is_ok_and(|plan| findings.pulses.is_valid(&plan, search.own_len())) {
            return Ok(());
        }
        Err(ErrorKind::Input.because("its dispersed pulses cannot be real"))
    }

    fn looks_for(&self) -> Aim {
        sightings::aim(&self.pulses().settings)
    }

    fn sightings(&self, slot: &Slot, findings: &Findings) -> Vec<Sighting> {
        let start_s = self.pulses().start_s(slot);
        let sighting = |pulse| sightings::one(pulse, start_s, slot.band_hz.high);
        findings.pulses.pulses.iter().map(sighting).collect()
    }
}

/// How one piece is to be searched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PulseSearch {
    pub settings: Settings,
    /// For voltages, the middle of each channel, from the highest down.
    pub centres_hz: Vec<f64>,
    /// The rows of the slot in which its boxcars start.
    pub own: Range<u64>,
    /// The length of the whole stretch, up to that beyond which the plan stays the same.
    pub samples: u64,
    /// The pulses to inject. Their times run from the recording's first sample.
    pub planted: Vec<Planted>,
}

impl PulseSearch {
    pub fn band(centres_hz: &[f64], slot: &Slot) -> Band {
        let Subbands::Whole { row_s, channel_hz, channels } = slot.subbands else {
            unreachable!("a valid pass of this search has the whole band");
        };
        let even =
            (0..channels).map(|channel| slot.band_hz.high - (channel as f64 + 0.5) * channel_hz);
        let is_powers = slot.streams.is_empty();
        Band {
            centres_hz: if is_powers { even.collect() } else { centres_hz.to_vec() },
            channel_hz,
            sample_s: row_s,
            polarisations: slot.streams.len() / channels,
        }
    }

    pub fn plan(&self, slot: &Slot) -> Result<dispersed::Plan> {
        dispersed::Plan::new(
            Self::band(&self.centres_hz, slot),
            self.settings.clone(),
            self.samples,
        )
    }

    pub fn own_len(&self) -> u64 {
        self.own.end - self.own.start
    }

    /// When its own rows start, from the recording's first sample.
    pub fn start_s(&self, slot: &Slot) -> f64 {
        slot.origin_s + self.own.start as f64 / slot.row_rate_hz()
    }

    /// Whether a label from a foreign file could have been planned.
    pub fn is_valid(&self, slot: &Slot) -> bool {
        let Subbands::Whole { channels, .. } = slot.subbands else { return false };
        let has_channels = slot.streams.is_empty()
            || (self.centres_hz.len() == channels
                && slot.streams.len() == channels * slot.polarisations.len());
        let fits = |plan: dispersed::Plan| {
            let held_s = slot.times_s().width();
            let least = if plan.band.is_coherent() { dispersed::LEAST_SAMPLES } else { 2 };
            slot.row_count() >= least
                && self.own_len() >= plan.alignment()
                && self.planted.iter().all(|pulse| pulse.is_valid(&plan, held_s))
                && plan.folds.series_len(self.own_len()) <= MOST_SERIES_IN_PIECE
        };
        has_channels
            && slot.rows.start <= self.own.start
            && self.own.start < self.own.end
            && self.own.end <= slot.rows.end
            && self.plan(slot).is_ok_and(fits)
    }

    /// The nominal time and memory that a piece takes, with a GPU and without.
    pub fn cost(&self, slot: &Slot) -> dispersed::Cost {
        let cost = |plan: dispersed::Plan| plan.cost(self.own_len(), slot.row_count() as u64);
        self.plan(slot).map(cost).unwrap_or_default()
    }

    pub fn search(&self, slot: &Slot, data: Data, seed: u64, compute: &Compute) -> Result<Found> {
        let start_s = self.start_s(slot);
        let piece = dispersed::Piece {
            samples: match data {
                Data::Voltages(voltages) => Samples::Voltages(voltages.polarisations),
                Data::Channels(channels) => Samples::Powers(channels),
                Data::Powers(_) => unreachable!("a whole band comes channel by channel"),
            },
            own: (self.own.start - slot.rows.start) as usize
                ..(self.own.end - slot.rows.start) as usize,
            seed,
            planted: self
                .planted
                .iter()
                .map(|&pulse| Planted { time_s: pulse.time_s - start_s, ..pulse })
                .collect(),
        };
        dispersed::search(&self.plan(slot)?, piece, compute)
    }
}
