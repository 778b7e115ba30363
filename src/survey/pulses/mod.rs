//! A survey for dispersed pulses.
//!
//! A piece is a stretch of time of the whole band, which overlaps the next by the sweep. A fold
//! needs the whole recording, so each piece's hits carry its part of the dedispersed series, which
//! are short, and merging folds them.

mod catalogue;
mod inject;
mod layout;
mod page;
mod publish;
mod reach;
mod run;
mod verdict;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use catalogue::{PulseCandidate, PulseCatalogue};
pub use inject::PulseInjection;
pub use layout::PulseRequest;
pub use publish::publish_pulses;
pub use reach::reach;
pub(super) use run::is_sound;

use crate::compute::device::Compute;
use crate::dispersed::{self, Band, Found, Planted, Samples, Settings};
use crate::error::Result;
use crate::recording::{Data, Slot, Subbands};

/// How one piece is to be searched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PulseSearch {
    pub settings: Settings,
    /// For voltages, the middle of each channel, from the highest down.
    centres_hz: Vec<f64>,
    /// The rows of the slot in which its boxes start.
    own: Range<u64>,
    /// The length of the whole stretch, up to that beyond which the plan stays the same.
    samples: u64,
    /// Their times run from the recording's first sample.
    planted: Vec<Planted>,
}

impl PulseSearch {
    fn band(centres_hz: &[f64], slot: &Slot) -> Band {
        let Subbands::Whole { row_s, channel_hz, channels } = slot.subbands else {
            unreachable!("a sound pass of this search has the whole band");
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

    fn plan(&self, slot: &Slot) -> Result<dispersed::Plan> {
        dispersed::Plan::new(
            Self::band(&self.centres_hz, slot),
            self.settings.clone(),
            self.samples,
        )
    }

    fn own_len(&self) -> u64 {
        self.own.end - self.own.start
    }

    /// When its own rows start, from the recording's first sample.
    fn start_s(&self, slot: &Slot) -> f64 {
        slot.origin_s + self.own.start as f64 / slot.row_rate_hz()
    }

    /// Whether a stranger's label could have been planned.
    pub fn is_sound(&self, slot: &Slot) -> bool {
        let Subbands::Whole { channels, .. } = slot.subbands else { return false };
        let has_channels = slot.streams.is_empty()
            || (self.centres_hz.len() == channels
                && slot.streams.len() == channels * slot.polarisations.len());
        let fits = |plan: dispersed::Plan| {
            let held_s = slot.times_s().width();
            let least = if plan.band.is_coherent() { dispersed::LEAST_SAMPLES } else { 2 };
            slot.row_count() >= least
                && self.own_len() >= plan.grain()
                && self.planted.iter().all(|pulse| pulse.is_sound(&plan, held_s))
                && plan.series_len(self.own_len()) <= layout::MOST_SERIES_IN_PIECE
        };
        has_channels
            && slot.rows.start <= self.own.start
            && self.own.start < self.own.end
            && self.own.end <= slot.rows.end
            && self.plan(slot).is_ok_and(fits)
    }

    /// Whether hits that may come from a stranger could be this piece's.
    pub fn may_give(&self, slot: &Slot, found: &Found) -> bool {
        self.plan(slot).is_ok_and(|plan| found.is_sound(&plan, self.own_len()))
    }

    /// The nominal seconds of one core that a piece takes, and those that are left beside a GPU.
    pub fn cost(&self, slot: &Slot) -> dispersed::Cost {
        let cost = |plan: dispersed::Plan| plan.cost(self.own_len(), slot.row_count() as u64);
        self.plan(slot).map(cost).unwrap_or_default()
    }

    pub fn search(&self, slot: &Slot, data: Data, seed: u64, compute: &Compute) -> Result<Found> {
        let start_s = self.start_s(slot);
        let piece = dispersed::Piece {
            samples: match data {
                Data::Voltages(voltages) => Samples::Voltages(voltages.polarisations),
                Data::Powers(powers) => Samples::Powers((&powers).into()),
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
