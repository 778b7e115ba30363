//! The channels that are searched, and the law of dispersion across them.

use serde::{Deserialize, Serialize};

use crate::units::DISPERSION_CONSTANT;

/// The variance to which the samples of a filterbank are scaled.
///
/// Thresholds assume noise of Gamma(n), whose mean and variance are both n. A filterbank does not state its n, so
/// it counts as 10⁴, which is nearly Gaussian, unless cleaning finds the samples more skewed than that.
pub const POWER_NOISE: f64 = 1e4;

/// The seconds by which `low_hz` arrives after `high_hz`, for each unit of DM.
pub fn lag(low_hz: f64, high_hz: f64) -> f64 {
    DISPERSION_CONSTANT * (1.0 / (low_hz * low_hz) - 1.0 / (high_hz * high_hz))
}

/// The channels that are searched together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Band {
    /// The sky frequency in the middle of each channel, from the highest down.
    pub centres_hz: Vec<f64>,
    /// The width of each channel.
    pub channel_hz: f64,
    /// The time from one sample to the next.
    pub sample_s: f64,
    /// How many polarisations have voltages. A filterbank has none.
    pub polarisations: usize,
}

impl Band {
    /// The upper edge, to which all times refer.
    pub fn top_hz(&self) -> f64 {
        self.centres_hz[0] + 0.5 * self.channel_hz
    }

    /// The lower edge.
    pub fn bottom_hz(&self) -> f64 {
        self.centres_hz[self.centres_hz.len() - 1] - 0.5 * self.channel_hz
    }

    /// The time that a pulse takes to cross the band, for each unit of DM.
    pub fn sweep_s(&self) -> f64 {
        lag(self.bottom_hz(), self.top_hz())
    }

    /// Whether it has voltages, and not powers.
    pub fn is_coherent(&self) -> bool {
        self.polarisations > 0
    }

    /// The length of a bin of 2^`level` samples.
    pub fn bin_s(&self, level: u32) -> f64 {
        self.sample_s * (1u64 << level) as f64
    }

    /// The DM from one trial to the next, in bins of 2^`level` samples. Their sweeps differ by two bins, so a
    /// pulse between them is smeared by one at most.
    pub fn dm_step(&self, level: u32) -> f64 {
        2.0 * self.bin_s(level) / self.sweep_s()
    }

    /// The time by which the samples of a row of this width lead the middles of their bins. A voltage is taken
    /// at an instant, while a filterbank's power lasts until the next.
    pub(super) fn early_s(&self, row_hz: f64) -> f64 {
        if self.is_coherent() { 0.5 / row_hz } else { 0.0 }
    }

    /// The number of powers in one sample of the whole band, which is the mean and the variance of its noise.
    pub fn noise(&self) -> f64 {
        let each = if self.is_coherent() { self.polarisations as f64 } else { POWER_NOISE };
        each * self.centres_hz.len() as f64
    }

    /// The fewest powers that one sample of a filterbank can be the sum of: its channel's width times its length,
    /// which one polarisation gives. A time series is a sum of channels that its header does not describe.
    pub fn least_terms(&self) -> f64 {
        let least =
            if self.centres_hz.len() > 1 { self.channel_hz * self.sample_s } else { POWER_NOISE };
        least.clamp(1.0, POWER_NOISE)
    }

    /// The middle of each row, from the highest down, if every channel is cut into so many.
    pub(super) fn rows_hz(&self, cuts: usize) -> Vec<f64> {
        let row_hz = self.channel_hz / cuts as f64;
        let rows_of = |centre: &f64| {
            let top = centre + 0.5 * self.channel_hz;
            (0..cuts).map(move |cut| top - (cut as f64 + 0.5) * row_hz)
        };
        self.centres_hz.iter().flat_map(rows_of).collect()
    }

    /// The number of rows into which a channel of voltages is best cut for one DM, from `least` up.
    ///
    /// Narrower rows need shorter transforms. They blur a pulse little as long as a bin of 2^`level` samples
    /// still holds 4 samples of a row.
    pub(super) fn cuts_for(&self, dm: f64, level: u32, least: usize) -> usize {
        let mut cuts = least;
        while dm.abs() * self.half_smear(cuts) * cuts as f64 > 1024.0
            && dm.abs() * self.half_smear(cuts) > 96.0
            && 8 * cuts <= 1 << level
        {
            cuts *= 2;
        }
        cuts
    }

    /// The time that a pulse takes to cross the lowest row, for each unit of DM.
    pub(super) fn smear_s(&self, cuts: usize) -> f64 {
        lag(self.bottom_hz(), self.bottom_hz() + self.channel_hz / cuts as f64)
    }

    /// The samples of the lowest row by which its bottom lags its middle, for each unit of DM.
    pub(super) fn half_smear(&self, cuts: usize) -> f64 {
        self.smear_s(2 * cuts) * self.channel_hz / cuts as f64
    }
}
