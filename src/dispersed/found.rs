//! What the search of one piece gives, and stores as its hits.

use serde::{Deserialize, Serialize};

use super::cluster::MOST_PULSES;
use super::describe::Pulse;
use super::fold::Series;
use super::plan::{Octave, Plan};
use super::prepare::Losses;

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
    pub fn is_valid(&self, plan: &Plan, own: u64) -> bool {
        let fits = |(series, (_, octave)): (&Vec<Series>, (usize, &Octave))| {
            series.len() == octave.trials
                && series.iter().all(|series| series.is_valid(own >> octave.level))
        };
        let shares = [self.losses.blanked_share, self.losses.dead_share];
        self.series.len() == plan.folded_octaves().count()
            && self.series.iter().zip(plan.folded_octaves()).all(fits)
            && shares.iter().all(|share| (0.0..=1.0).contains(share))
            && self.pulses.len() <= MOST_PULSES
            && self.pulses.iter().all(|pulse| pulse.is_valid(plan, own))
    }
}
