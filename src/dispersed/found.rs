//! What the search of one piece gives, and stores as its hits.

use serde::{Deserialize, Serialize};

use super::cluster::MOST_PULSES;
use super::describe::Pulse;
use super::periods::FoldOctave;
use super::plan::Plan;
use super::prepare::{Excised, Losses};
use super::series::Series;

/// What the search of one piece gives. It is the same on every backend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Found {
    /// The single pulses, about by falling raw S/N. If there are [`MOST_PULSES`], weaker ones may be left out.
    pub pulses: Vec<Pulse>,
    /// Whether interference filled the quarters of the band, so that weaker pulses in them were left out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub quarters_given_up: bool,
    #[serde(flatten)]
    pub losses: Losses,
    /// What was taken out before the search.
    #[serde(default)]
    pub excised: Excised,
    /// For each octave that is folded, the series of each group of trials.
    pub series: Vec<Vec<Series>>,
}

impl Found {
    /// Whether weaker pulses may be missing.
    pub fn is_cut_short(&self) -> bool {
        self.quarters_given_up || self.pulses.len() >= MOST_PULSES
    }

    /// Whether a piece with so many own samples could give it. One from a file is trusted only if so.
    pub fn is_valid(&self, plan: &Plan, own: u64) -> bool {
        let fits = |(series, octave): (&Vec<Series>, &FoldOctave)| {
            let bins = (own >> octave.level) as usize;
            series.len() == octave.groups.len()
                && series.iter().all(|series| series.is_valid(plan.folds.subbands.len(), bins))
        };
        let shares = [self.losses.blanked_share, self.losses.dead_share];
        self.series.len() == plan.folds.octaves.len()
            && self.series.iter().zip(&plan.folds.octaves).all(fits)
            && self.excised.is_valid()
            && shares.iter().all(|share| (0.0..=1.0).contains(share))
            && self.pulses.len() <= MOST_PULSES
            && self.pulses.iter().all(|pulse| pulse.is_valid(plan, own))
    }
}
