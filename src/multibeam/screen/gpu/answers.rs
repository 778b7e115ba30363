//! Turning what the kernels wrote into flags and receipts.

use std::collections::BTreeSet;

use super::precision::Precision;
use super::round::{Round, Written};
use super::wire::{Lags, RawFlag};
use crate::error::{ErrorKind, Result};
use crate::multibeam::exact::Site;
use crate::multibeam::screen::{FlaggedSite, Receipt, Screened, StageTimes};
use crate::sah::signal::Kind;

/// The kinds, as the kernels number them.
pub const KINDS: [Kind; 5] =
    [Kind::Spike, Kind::Autocorr, Kind::Gaussian, Kind::Pulse, Kind::Triplet];

/// Confirming more autocorrelations than this in vain costs more than screening their pairs again.
const MOST_DOUBTFUL: usize = 8;

/// What the rounds of a batch have come to.
#[derive(Default)]
pub struct Answers {
    /// A site may be here many times.
    pub flags: Vec<FlaggedSite>,
    pub spots: Vec<Site>,
    pub receipts: Vec<(usize, Receipt)>,
    /// The pairs that must be screened again, in f32.
    pub blurred: Vec<usize>,
}

impl Answers {
    pub fn add(&mut self, round: Round, written: &Written) -> Result<()> {
        let lanes = round.precision.lanes();
        self.spots.extend(&written.spots);

        let mut lags = written.lags.as_slice();
        for (slot, receipt) in written.receipts.iter().enumerate() {
            let own_lags;
            (own_lags, lags) = lags.split_at(round.lags_in(round.groups[slot / lanes]) / lanes);
            match round.pair_in(slot) {
                Some(pair) if receipt.blurred != 0 => self.blurred.push(pair),
                Some(pair) => {
                    let length = usize::from(round.plan.pairs[pair].length);
                    let total = receipt.energy / round.kernels.profile(length).power_scale;
                    let energy = f64::from(total) / round.plan.lengths[length].fft_len as f64;
                    let sites = u64::from(receipt.sites) + self.judge_lags(round, pair, own_lags);
                    self.receipts.push((pair, Receipt { energy, sites }));
                }
                None => {}
            }
        }

        for raw in &written.flags {
            let slot = raw.slot as usize;
            let (Some(receipt), Some(&kind)) =
                (written.receipts.get(slot), KINDS.get(raw.kind as usize))
            else {
                return Err(
                    ErrorKind::Fault.because(format_args!("{raw:?} lies outside the batch"))
                );
            };
            let Some(pair) = round.pair_in(slot).filter(|_| receipt.blurred == 0) else { continue };
            let has_spot = self.spots.iter().any(|spot| spot.pair as usize == pair);
            let flag = translate(round, pair, kind, raw, has_spot);
            // Only the host can score a Gaussian, so the kernels flag some that are too low.
            if round.limits.call_for(&flag) || self.spots.contains(&flag.site) {
                self.flags.push(flag);
            }
        }
        Ok(())
    }

    pub fn append(&mut self, other: Self) {
        self.flags.extend(other.flags);
        self.spots.extend(other.spots);
        self.receipts.extend(other.receipts);
        self.blurred.extend(other.blurred);
    }

    /// Each site once, with its highest bound, and the receipts in order.
    pub fn into_screened(self, times: StageTimes) -> Screened {
        let Self { mut flags, spots, mut receipts, .. } = self;
        flags.sort_unstable_by(|a, b| a.site.cmp(&b.site).then(b.bound.total_cmp(&a.bound)));
        flags.dedup_by_key(|flag| flag.site);
        // They come in a few long runs, which a stable sort merges.
        receipts.sort_by_key(|&(pair, _)| pair);
        let receipts = receipts.into_iter().map(|(_, receipt)| receipt).collect();
        Screened { flags, spots, receipts, times }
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
            self.spots.retain(|site| !pairs.contains(&(site.pair as usize)));
            self.receipts.retain(|(pair, _)| !pairs.contains(pair));
            self.blurred.extend(pairs);
        }
    }

    /// Flags the autocorrelations of a pair. Returns the number of spectra with all their lags.
    fn judge_lags(&mut self, round: Round, pair: usize, spectra: &[Lags]) -> u64 {
        let length = usize::from(round.plan.pairs[pair].length);
        let fft_len = round.plan.lengths[length].fft_len;
        let means = &round.kernels.profile(length).means;
        for (spectrum, (lags, mean)) in spectra.iter().zip(means).enumerate() {
            let bound = autocorr_bound(lags, fft_len, *mean, round.precision);
            let site = Site::new(pair, Kind::Autocorr, spectrum, 0);
            if bound >= round.limits.floor[Kind::Autocorr] || self.spots.contains(&site) {
                self.flags.push(FlaggedSite { site, bound });
            }
        }
        spectra.iter().filter(|lags| lags.count as usize == fft_len / 2).count() as u64
    }
}

/// A bound on the autocorrelations of a spectrum, given its mean power as the kernels see it.
pub fn autocorr_bound(lags: &Lags, fft_len: usize, mean: f32, precision: Precision) -> f32 {
    // The kernels take off the mean, which is all of lag 0.
    let total = lags.sum + (2.0 * fft_len as f32 * mean).powi(2);
    if total.is_finite() {
        precision.autocorr_slack().bound(lags.top / total * fft_len as f32)
    } else {
        f32::INFINITY
    }
}

fn translate(round: Round, pair: usize, kind: Kind, raw: &RawFlag, has_spot: bool) -> FlaggedSite {
    let index = raw.index as usize;
    let index = if kind == Kind::Spike { index } else { round.bin(raw.slot as usize, index) };
    let bound = match (kind, &round.plan.gaussian) {
        (Kind::Spike, _) => round.precision.spike_slack().bound(raw.bound),
        // A series that is too faint to judge, and one that matters only for setting the gate.
        (Kind::Gaussian, _) if raw.null_chi == f32::INFINITY => f32::INFINITY,
        (Kind::Gaussian, _) if raw.bound == f32::INFINITY => f32::NEG_INFINITY,
        // A score takes long to work out, and under low floors most fits fail this quicker test.
        (Kind::Gaussian, _) if raw.null_chi - raw.bound < round.criteria.lead && !has_spot => {
            f32::NEG_INFINITY
        }
        (Kind::Gaussian, Some(model)) if !(raw.bound + raw.null_chi).is_nan() => {
            model.score(raw.bound.into(), raw.null_chi.into())
        }
        (Kind::Gaussian, _) => f32::INFINITY,
        _ => raw.bound,
    };
    let bound = if bound.is_nan() { f32::INFINITY } else { bound };
    FlaggedSite { site: Site::new(pair, kind, index, raw.segment as usize), bound }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pairs left to f32 when each has an autocorrelation with one of these bounds.
    fn given_up(bounds: &[f32]) -> Vec<usize> {
        let flag =
            |(pair, &bound)| FlaggedSite { site: Site::new(pair, Kind::Autocorr, 0, 0), bound };
        let flags = bounds.iter().enumerate().map(flag).collect();
        let receipts = (0..bounds.len()).map(|pair| (pair, Receipt::default())).collect();
        let mut answers = Answers { flags, receipts, ..Answers::default() };
        answers.give_up_close_calls(17.8);
        let kept = bounds.len() - answers.blurred.len();
        assert_eq!((answers.flags.len(), answers.receipts.len()), (kept, kept));
        answers.blurred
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
