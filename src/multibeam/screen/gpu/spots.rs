//! Choosing the sites whose scores the audit checks against the exact ones.
//!
//! Every round has a spot. So has the first chunk that uses each set of kernels in each precision,
//! which tests at their first use those that the start-up test does not reach.

use std::collections::HashSet;
use std::ops::Range;

use super::groups::Group;
use super::precision::Precision;
use super::round::Round;
use super::wire::Spot;
use crate::math::random::Random;
use crate::multibeam::exact::Site;
use crate::multibeam::plan::{Pair, Searches};
use crate::sah::signal::Kind;

/// One round in this many checks every search at its spot. The others check only the spike, which
/// costs the host a tenth as much.
const ROUNDS_BETWEEN_FULL_CHECKS: usize = 8;

/// A set of kernels in one precision. Spectra with no drift say nothing of the de-chirp.
/// Only spectra from a table are gated or not.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Trial {
    Spectra {
        precision: Precision,
        fft_len: usize,
        autocorrs: bool,
        drifts: bool,
        gated: Option<bool>,
    },
    Series {
        precision: Precision,
        kernels: String,
        searches: Searches,
        is_gated: bool,
    },
}

/// The spot of one chunk.
pub struct Choice {
    /// The chunk's number in its round.
    pub chunk: usize,
    /// The spot's slot in its round.
    pub slot: usize,
    pub spot: Spot,
    pub sites: Vec<Site>,
    trials: Vec<Trial>,
}

/// What has been checked on a device so far.
pub struct Spots {
    tried: HashSet<Trial>,
    rounds: usize,
    random: Random,
}

impl Spots {
    pub fn new() -> Self {
        Self { tried: HashSet::new(), rounds: 0, random: Random::new(0) }
    }

    /// Treats every set of kernels as unused.
    pub fn forget(&mut self) {
        self.tried.clear();
    }

    /// Notes that a spot's sites go to the audit.
    pub fn record(&mut self, choice: &Choice) {
        self.tried.extend(choice.trials.iter().cloned());
    }

    /// The spots of a round, given the groups of each of its chunks.
    pub fn choose(&mut self, round: Round, chunks: &[Range<usize>]) -> Vec<Choice> {
        let pair_of = |chunk: usize| round.pair(round.groups[chunks[chunk].start]);
        let numbers = Vec::from_iter(0..chunks.len());
        let by_length = numbers.chunk_by(|&a, &b| pair_of(a).length == pair_of(b).length);
        let by_length = Vec::from_iter(by_length);
        let of_one_length = self.random.pick(&by_length);
        let routine = self.random.pick(of_one_length);
        self.rounds += 1;
        let checks_all = self.rounds.is_multiple_of(ROUNDS_BETWEEN_FULL_CHECKS);

        let mut in_hand = HashSet::new();
        let mut choices = Vec::new();
        for (chunk, groups) in chunks.iter().enumerate() {
            let mut trials = trials_of(round, round.groups[groups.end - 1]);
            if !(chunk == routine && checks_all) {
                trials.retain(|trial| !self.tried.contains(trial) && in_hand.insert(trial.clone()));
            }
            if chunk == routine || !trials.is_empty() {
                choices.push(self.place(round, chunk, groups.clone(), trials));
            }
        }
        choices
    }

    /// A spot in a chunk, in a pair that drifts if there is one. It has a spike, and whatever else
    /// its trials call for.
    fn place(
        &mut self,
        round: Round,
        chunk: usize,
        groups: Range<usize>,
        trials: Vec<Trial>,
    ) -> Choice {
        let lanes = round.precision.lanes();
        let slots = groups.start * lanes..groups.end * lanes;
        let filled = slots.clone().filter_map(|slot| Some((slot, round.pair_in(slot)?)));
        let mut filled = Vec::from_iter(filled);
        // Only the first pair of a chunk can have no drift.
        if filled.len() > 1 && round.pair(round.groups[groups.start]).steps == 0 {
            filled.remove(0);
        }
        let (slot, index) = self.random.pick(&filled);
        let pair = round.plan.pairs[index];
        let length = round.plan.length(pair);
        let spectrum = self.any(0..length.spectra);
        let column = self.any(round.plan.bins(length));
        let segment = self.any(0..length.segments.map_or(1, |segments| segments.count));
        let bin = round.bin(slot, column);

        let tries_spectra = trials.iter().any(|trial| matches!(trial, Trial::Spectra { .. }));
        let tries_series = trials.iter().any(|trial| matches!(trial, Trial::Series { .. }));
        let site = |kind| match kind {
            _ if !pair.searches.has(kind) => None,
            Kind::Spike => Some(Site::new(index, kind, spectrum, 0)),
            Kind::Autocorr => tries_spectra.then(|| Site::new(index, kind, spectrum, 0)),
            Kind::Gaussian => tries_series.then(|| Site::new(index, kind, bin, 0)),
            Kind::Pulse | Kind::Triplet => {
                tries_series.then(|| Site::new(index, kind, bin, segment))
            }
        };
        let spot = Spot {
            slot: (slot - slots.start) as u32,
            spectrum: if pair.searches.has(Kind::Spike) { spectrum as u32 } else { u32::MAX },
            column: if tries_series { column as u32 } else { u32::MAX },
            segment: segment as u32,
        };
        let sites = Kind::ALL.into_iter().filter_map(site).collect();
        Choice { chunk, slot, spot, sites, trials }
    }

    fn any(&mut self, range: Range<usize>) -> usize {
        range.start + self.random.bits() as usize % range.len()
    }
}

/// The sets of kernels that screen a group.
fn trials_of(round: Round, group: Group) -> Vec<Trial> {
    let (pair, gated) = (round.pair(group), group.table.map(|table| table.is_gated));
    let Round { plan, precision, .. } = round;
    let Pair { steps, length, searches } = pair;
    let autocorrs = searches.has(Kind::Autocorr);
    let mut trials = vec![Trial::Spectra {
        precision,
        fft_len: plan.length(pair).fft_len,
        autocorrs,
        drifts: steps != 0,
        gated,
    }];
    if searches.follow_bins() {
        let kernels = round.kernels.profile(usize::from(length)).series_kernels.clone();
        trials.push(Trial::Series { precision, kernels, searches, is_gated: gated == Some(true) });
    }
    trials
}
