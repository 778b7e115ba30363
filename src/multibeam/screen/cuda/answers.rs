//! Turning what the kernels wrote into flags and receipts.

use std::collections::BTreeSet;

use super::precision::Precision;
use super::round::Round;
use super::wire;
use crate::error::{ErrorKind, Result};
use crate::multibeam::exact::Site;
use crate::multibeam::screen::{Flag, Receipt};
use crate::sah::signal::Kind;

/// `Kind` in `kernels/chunk.cuh`.
const KINDS: [Kind; 5] = [Kind::Spike, Kind::Autocorr, Kind::Gaussian, Kind::Pulse, Kind::Triplet];

/// Confirming more autocorrelations than this in vain costs more than screening their pairs again.
const MOST_DOUBTFUL: usize = 8;

/// The output of a round.
pub struct Answers {
    pub receipts: Vec<wire::Receipt>,
    pub lags: Vec<wire::Lags>,
    pub flags: Vec<wire::Flag>,
}

/// What the rounds of a batch have come to.
#[derive(Default)]
pub struct Outcome {
    /// A site may be here many times.
    pub flags: Vec<Flag>,
    pub receipts: Vec<(usize, Receipt)>,
    /// The pairs that must be screened again, in f32.
    pub blurred: Vec<usize>,
}

impl Outcome {
    pub fn add(&mut self, round: Round, answers: &Answers) -> Result<()> {
        let (plan, lanes) = (&round.unit.job.plan, round.precision.lanes());
        let pair_in = |slot: usize| round.groups[slot / lanes].lane(slot % lanes);

        let mut lags = answers.lags.as_slice();
        for (slot, receipt) in answers.receipts.iter().enumerate() {
            let own_lags;
            (own_lags, lags) = lags.split_at(round.lags_in(round.groups[slot / lanes]) / lanes);
            match pair_in(slot) {
                Some(pair) if receipt.blurred != 0 => self.blurred.push(pair),
                Some(pair) => {
                    let length = usize::from(plan.pairs[pair].length);
                    let scale = round.unit.lengths[length].layout.power_scale;
                    let energy =
                        f64::from(receipt.energy / scale) / plan.lengths[length].fft_len as f64;
                    let sites = u64::from(receipt.sites) + self.judge_lags(round, pair, own_lags);
                    self.receipts.push((pair, Receipt { energy, sites }));
                }
                None => {}
            }
        }

        for flag in &answers.flags {
            let slot = flag.slot as usize;
            let (Some(receipt), Some(&kind)) =
                (answers.receipts.get(slot), KINDS.get(flag.kind as usize))
            else {
                return Err(
                    ErrorKind::Fault.because(format_args!("{flag:?} lies outside the batch"))
                );
            };
            if let Some(pair) = pair_in(slot).filter(|_| receipt.blurred == 0) {
                self.flags.extend(translate(round, pair, kind, flag));
            }
        }
        Ok(())
    }

    /// Leaves to f32 a crowd of autocorrelations that f16 cannot tell from the highest, or from
    /// `report_floor`. An echo with a short delay scores alike at thousands of drift rates.
    pub fn give_up_close_calls(&mut self, report_floor: f32) {
        let autocorrs = self.flags.iter().filter(|flag| flag.site.kind == Kind::Autocorr);
        let top = autocorrs.clone().map(|flag| flag.bound).fold(0.0, f32::max);
        let slack = Precision::Half.autocorr_slack();
        let doubtful =
            slack.least_score(top).min(report_floor)..=top.min(slack.bound(report_floor));
        let close_calls = autocorrs.filter(|flag| doubtful.contains(&flag.bound));
        let pairs: BTreeSet<usize> = close_calls.map(|flag| flag.site.pair as usize).collect();
        if pairs.len() > MOST_DOUBTFUL {
            self.flags.retain(|flag| !pairs.contains(&(flag.site.pair as usize)));
            self.receipts.retain(|(pair, _)| !pairs.contains(pair));
            self.blurred.extend(pairs);
        }
    }

    /// Flags the autocorrelations of a pair. Returns the number of spectra with all their lags.
    fn judge_lags(&mut self, round: Round, pair: usize, spectra: &[wire::Lags]) -> u64 {
        let length = usize::from(round.unit.job.plan.pairs[pair].length);
        let fft_len = round.unit.job.plan.lengths[length].fft_len;
        let means = &round.unit.lengths[length].layout.means;
        for (spectrum, (lags, mean)) in spectra.iter().zip(means).enumerate() {
            // The kernels take off the mean, which is all of lag 0.
            let total = lags.sum + (2.0 * fft_len as f32 * mean).powi(2);
            let bound = if total.is_finite() {
                round.precision.autocorr_slack().bound(lags.top / total * fft_len as f32)
            } else {
                f32::INFINITY
            };
            if bound >= round.limits.floor[Kind::Autocorr] {
                self.flags.push(Flag { site: Site::new(pair, Kind::Autocorr, spectrum, 0), bound });
            }
        }
        spectra.iter().filter(|lags| lags.count as usize == fft_len / 2).count() as u64
    }
}

fn translate(round: Round, pair: usize, kind: Kind, flag: &wire::Flag) -> Option<Flag> {
    let (plan, limits) = (&round.unit.job.plan, round.limits);
    let length = usize::from(plan.pairs[pair].length);
    let bin = round.unit.lengths[length]
        .layout
        .route
        .bin(flag.index as usize, plan.lengths[length].fft_len);
    let (index, bound) = match (kind, &plan.gaussian) {
        (Kind::Spike, _) => (flag.index as usize, round.precision.spike_slack().bound(flag.bound)),
        (Kind::Gaussian, _) if flag.null_chi == f32::INFINITY => (bin, f32::INFINITY),
        (Kind::Gaussian, _) if flag.bound == f32::INFINITY => (bin, f32::NEG_INFINITY),
        (Kind::Gaussian, Some(model)) if !(flag.bound + flag.null_chi).is_nan() => {
            (bin, model.score(flag.bound.into(), flag.null_chi.into()))
        }
        (Kind::Gaussian, _) => (bin, f32::INFINITY),
        _ => (bin, flag.bound),
    };
    let bound = if bound.is_nan() { f32::INFINITY } else { bound };
    let matters = kind != Kind::Gaussian || limits.gate_pending || bound >= limits.floor[kind];
    matters.then(|| Flag { site: Site::new(pair, kind, index, flag.segment as usize), bound })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pairs left to f32 when each has an autocorrelation with one of these bounds.
    fn given_up(bounds: &[f32]) -> Vec<usize> {
        let flag = |(pair, &bound)| Flag { site: Site::new(pair, Kind::Autocorr, 0, 0), bound };
        let flags = bounds.iter().enumerate().map(flag).collect();
        let receipts = (0..bounds.len()).map(|pair| (pair, Receipt::default())).collect();
        let mut outcome = Outcome { flags, receipts, blurred: Vec::new() };
        outcome.give_up_close_calls(17.8);
        let kept = bounds.len() - outcome.blurred.len();
        assert_eq!((outcome.flags.len(), outcome.receipts.len()), (kept, kept));
        outcome.blurred
    }

    #[test]
    fn only_a_crowd_of_close_calls_is_screened_again() {
        let crowd = |bound, others: &[f32]| given_up(&[&[bound; 9], others].concat());
        assert_eq!(crowd(12.6, &[11.0]), Vec::from_iter(0..9));
        assert_eq!(crowd(17.9, &[30.0]), Vec::from_iter(0..9));
        assert!(crowd(12.6, &[14.0]).is_empty());
        assert!(crowd(30.0, &[]).is_empty());
        assert!(given_up(&[12.6; 8]).is_empty());
    }
}
