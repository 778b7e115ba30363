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
mod mask;
mod outlook;
mod plan;
mod prepare;
mod scenario;
mod screen;
mod settings;
#[cfg(test)]
mod tests;

use std::ops::Range;

use rayon::prelude::*;

pub use band::{Band, lag};
pub use cluster::{MOST_PULSES, Track};
pub use describe::{Portrait, Pulse};
pub use fold::{Fold, Folding};
pub use found::Found;
pub use inject::Planted;
pub use outlook::Cost;
pub use plan::{Octave, Plan};
pub use prepare::Losses;
pub use scenario::{Scenario, check};
pub use settings::{FALSE_ALARMS, MOST_DM, Settings, TIMES_S};

use crate::compute::device::{Compute, Device};
use crate::compute::simd::Tier;
use crate::error::Result;
use crate::math::Complex32;
use crate::recording::Channels;
use exact::Prepared;
use fold::Series;

/// The version of the method, which goes into every piece's name.
pub const METHOD: u32 = 1;
/// The pulses of a piece that get a portrait.
const PORTRAITS: usize = 8;
/// The fewest voltages in a piece.
pub const LEAST_SAMPLES: usize = crate::rfi::whiten::Spectrum::LEAST_SAMPLES;

/// A stretch of time of a plan's whole band.
#[derive(Clone)]
pub struct Piece {
    /// As recorded: neither whitened nor cleaned.
    pub samples: Samples,
    /// The samples in which this piece's boxes start. The others overlap its neighbours.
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
        let describe = |(rank, accepted)| describe::describe(&prepared, accepted, rank < PORTRAITS);
        let series = plan.folded_octaves().map(|(number, octave)| {
            let bins = 0..prepared.bins(octave) as i64;
            prepared.with_rows(number, &Vec::from_iter(0..octave.trials), &bins, |rows, trial| {
                Series::new(&prepared.series(octave, rows, trial, &bins), octave.noise)
            })
        });
        Ok(Found {
            pulses: accepted.par_iter().enumerate().map(describe).collect(),
            losses: prepared.losses,
            series: series.collect(),
        })
    })
}
