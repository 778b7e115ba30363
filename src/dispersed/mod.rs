//! Dispersed pulses, single and repeating.
//!
//! ```text
//! a piece -> prepare -> rows of powers -> screen -> confirm and cluster -> pulses
//!                             '-> coarse series; those of all pieces -> fold -> folds
//! ```

mod cluster;
mod describe;
mod exact;
mod fold;
mod inject;
mod mask;
mod outlook;
mod plan;
mod prepare;
mod scenario;
mod screen;
#[cfg(test)]
mod tests;

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use cluster::{MOST_PULSES, Track};
pub use describe::{Portrait, Pulse};
pub use fold::{Fold, Folding};
pub use inject::Planted;
pub use outlook::Cost;
pub use plan::{Band, FALSE_ALARMS, MOST_DM, Octave, Plan, Settings, TIMES_S, lag};
pub use prepare::Losses;
pub use scenario::{Scenario, check};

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

/// What the search of one piece gives. It is the same on every backend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Found {
    /// By falling raw S/N. If there are [`MOST_PULSES`], weaker ones may have been left out.
    pub pulses: Vec<Pulse>,
    #[serde(flatten)]
    pub losses: Losses,
    /// For each octave that is folded, the own bins of each trial.
    pub series: Vec<Vec<Series>>,
}

impl Found {
    /// Whether a piece with so many own samples could give it. One from a file is trusted only if so.
    pub fn is_sound(&self, plan: &Plan, own: u64) -> bool {
        let fits = |(series, (_, octave)): (&Vec<Series>, (usize, &Octave))| {
            series.len() == octave.trials
                && series.iter().all(|series| series.is_sound(own >> octave.level))
        };
        let shares = [self.losses.blanked_share, self.losses.dead_share];
        self.series.len() == plan.folded_octaves().count()
            && self.series.iter().zip(plan.folded_octaves()).all(fits)
            && shares.iter().all(|share| (0.0..=1.0).contains(share))
            && self.pulses.len() <= MOST_PULSES
            && self.pulses.iter().all(|pulse| pulse.is_sound(plan, own))
    }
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
