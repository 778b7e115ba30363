//! Turning what the kernels wrote into flags and receipts.

use super::precision::{AUTOCORR_SLACK, SPIKE_SLACK};
use super::round::Round;
use super::wire;
use crate::backend::{Flag, Receipt};
use crate::error::{ErrorKind, Result};
use crate::search::Site;
use crate::signal::Kind;

/// `Kind` in `kernels/chunk.cuh`.
const KINDS: [Kind; 5] = [Kind::Spike, Kind::Autocorr, Kind::Gaussian, Kind::Pulse, Kind::Triplet];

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

    /// Flags the autocorrelations of a pair. Returns the number of spectra with all their lags.
    fn judge_lags(&mut self, round: Round, pair: usize, spectra: &[wire::Lags]) -> u64 {
        let length = usize::from(round.unit.job.plan.pairs[pair].length);
        let fft_len = round.unit.job.plan.lengths[length].fft_len;
        let means = &round.unit.lengths[length].layout.means;
        for (spectrum, (lags, mean)) in spectra.iter().zip(means).enumerate() {
            // The kernels take off the mean, which is all of lag 0.
            let total = lags.sum + (2.0 * fft_len as f32 * mean).powi(2);
            let bound = if total.is_finite() {
                AUTOCORR_SLACK.bound(lags.top / total * fft_len as f32)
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
        (Kind::Spike, _) => (flag.index as usize, SPIKE_SLACK.bound(flag.bound)),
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
