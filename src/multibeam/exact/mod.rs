//! The exact searches. Only their numbers reach a result.
//!
//! They use plain arithmetic in a fixed order, so a value depends on the samples, the pair and the
//! site alone: not on the processor, the backend or what else was flagged.

pub mod autocorr;
pub mod gaussian;
mod job;
mod locate;
pub mod pulse;
mod smooth;
pub mod spike;
pub mod triplet;

use serde::{Deserialize, Serialize};

pub use job::Job;

use crate::multibeam::plan::Pair;
use crate::sah::signal::{Kind, Signal};

/// The spectrum, series or segment of one pair that one search examines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    /// An index into the plan's pairs.
    pub pair: u32,
    /// The search.
    pub kind: Kind,
    /// The spectrum for a spike or an autocorrelation, else the bin.
    pub index: u32,
    /// The segment for a triplet or a pulse, else 0.
    pub segment: u32,
}

impl Site {
    /// A site from plain indices, which a plan's limits keep below 2^32.
    pub fn new(pair: usize, kind: Kind, index: usize, segment: usize) -> Self {
        Self { pair: pair as u32, kind, index: index as u32, segment: segment as u32 }
    }

    fn key(self) -> impl Ord {
        let (pass, turn): (u8, u8) = match self.kind {
            Kind::Spike => (0, 0),
            Kind::Autocorr => (0, 1),
            Kind::Gaussian => (1, 0),
            Kind::Triplet => (2, 0),
            Kind::Pulse => (2, 1),
        };
        (self.pair, pass, self.index, self.segment, turn)
    }
}

/// Sites sort in the order in which the stock app reaches them.
impl Ord for Site {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.key().cmp(&other.key())
    }
}

impl PartialOrd for Site {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

/// A signal that is reported, or that competes for the best of its kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// Where it was found.
    pub site: Site,
    /// Its rank within its kind: the peak power of a spike, an autocorrelation or a triplet, the
    /// log odds of a Gaussian, and a pulse's signal-to-noise ratio over its threshold.
    pub score: f32,
    /// Whether it passes the settings' thresholds.
    pub reportable: bool,
    /// Its time from the unit's first sample.
    pub offset_s: f64,
    /// Its fields in a result.
    pub signal: Signal,
}

impl Job {
    /// The pair that a site lies in.
    pub fn pair(&self, site: Site) -> Pair {
        self.plan.pairs[site.pair as usize]
    }

    /// Everything found at a site, in the stock order. Only Gaussians read or set the `gate`.
    pub fn search(&self, site: Site, gate: &mut f32) -> Vec<Finding> {
        match site.kind {
            Kind::Spike => spike::search(self, site),
            Kind::Autocorr => autocorr::search(self, site),
            Kind::Gaussian => gaussian::search(self, site, gate),
            Kind::Pulse => pulse::search(self, site),
            Kind::Triplet => triplet::search(self, site),
        }
    }
}
