//! Dispersed pulses, single and repeating.
//!
//! ```text
//! a piece -> prepare -> rows of powers -> screen -> confirm and cluster -> pulses
//!                             '-> coarse series; those of all pieces -> fold -> folds
//! ```

mod band;
mod chance;
mod cluster;
mod describe;
mod exact;
mod fold;
mod found;
mod inject;
mod outlook;
mod parts;
mod periods;
mod plan;
mod prepare;
mod scenario;
mod screen;
mod series;
mod settings;
mod subbands;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use band::{Band, lag};
pub use cluster::{MOST_PULSES, Track};
pub use describe::{Diagnostics, Pulse};
pub use fold::{Archive, Dispersion, Fold, Folding, Folds, Known};
pub use found::Found;
pub use inject::Planted;
pub use outlook::Cost;
pub use plan::{Octave, Plan};
pub use prepare::{Excised, Losses};
pub use scenario::{Scenario, check};
pub use settings::{FALSE_ALARMS, MOST_DM, MOST_KNOWN_PERIODS, Settings, TIMES_S};

use crate::compute::device::{Compute, Device};
use crate::compute::simd::Tier;
use crate::error::Result;
use crate::math::Complex32;
use crate::recording::Channels;
use exact::Prepared;

/// The version of the method, which goes into every piece's name.
pub const METHOD: u32 = 2;
/// The fewest voltages in a piece.
pub const LEAST_SAMPLES: usize = crate::rfi::whiten::Spectrum::LEAST_SAMPLES;

/// A stretch of time of a plan's whole band.
#[derive(Clone)]
pub struct Piece {
    /// As recorded: neither whitened nor cleaned.
    pub samples: Samples,
    /// The samples in which this piece's boxcars start. The others overlap its neighbours.
    pub own: Range<usize>,
    /// Decides the noise that stands in for what is blanked.
    pub seed: u64,
    /// The pulses to plant first. Their times run from the first own sample.
    pub planted: Vec<Planted>,
}

/// What a piece holds.
#[derive(Clone)]
pub enum Samples {
    /// Each channel from the highest down, and in it each polarisation, in a work unit's sense.
    Voltages(Vec<Vec<Complex32>>),
    /// From a filterbank or a time series.
    Powers(Channels),
}

/// The vector instructions of the exact routine, which do not change its bits.
fn host_tier(device: &Device) -> Result<Tier> {
    match device {
        Device::Cpu(tier) => Ok(*tier),
        Device::Reference | Device::Gpu(_) => Tier::chosen(),
    }
}

/// Searches one piece for single pulses, and makes its part of the series that are folded.
pub fn search(plan: &Plan, piece: Piece, compute: &Compute) -> Result<Found> {
    let tier = host_tier(&compute.device)?;
    compute.pool.install(|| {
        let prepared = Prepared::new(plan, piece, tier);
        let accepted = cluster::pulses(&prepared, &compute.device)?;
        Ok(Found {
            pulses: describe::all(&prepared, &accepted),
            losses: prepared.losses,
            series: subbands::series(&prepared),
            excised: prepared.excised,
        })
    })
}
