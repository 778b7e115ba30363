//! A cheap check of each batch, which catches missed work as confirming cannot. It says nothing of
//! whether the spectra are the right ones: that is for the spot checks.

use std::ops::Range;

use crate::error::{ErrorKind, Result};
use crate::multibeam::exact::Job;
use crate::multibeam::screen::{FlaggedSite, Screened};
use crate::sah::signal::Kind;

/// Four times the bias of a half-precision transform, and less than one spectrum in 128.
const ENERGY_TOLERANCE: f64 = 0.005;

pub fn check(job: &Job, pairs: Range<usize>, screened: &Screened) -> Result<()> {
    let fault = |cause: String| Err(ErrorKind::Fault.because(cause));
    if screened.receipts.len() != pairs.len() {
        return fault(format!(
            "{} of {} pairs were screened",
            screened.receipts.len(),
            pairs.len()
        ));
    }
    for (index, receipt) in pairs.clone().zip(&screened.receipts) {
        let pair = job.plan.pairs[index];
        let sites: usize = Kind::ALL.map(|kind| job.plan.sites(pair, kind)).iter().sum();
        if receipt.sites != sites as u64 {
            return fault(format!(
                "{} of the {sites} sites of pair {index} were examined",
                receipt.sites
            ));
        }
        let share = receipt.energy / job.energies[usize::from(pair.length)];
        if !(1.0 - ENERGY_TOLERANCE..=1.0 + ENERGY_TOLERANCE).contains(&share) {
            return fault(format!(
                "the spectra of pair {index} hold {share:.4} times the samples' energy"
            ));
        }
    }
    match screened.flags.iter().find(|flag| !exists(job, &pairs, flag)) {
        Some(flag) => fault(format!("{flag:?} lies outside the batch")),
        None => Ok(()),
    }
}

fn exists(job: &Job, pairs: &Range<usize>, &FlaggedSite { site, bound }: &FlaggedSite) -> bool {
    if bound.is_nan()
        || !pairs.contains(&(site.pair as usize))
        || !job.pair(site).searches.has(site.kind)
    {
        return false;
    }
    let length = job.plan.length(job.pair(site));
    let (indices, segments) = match site.kind {
        Kind::Spike | Kind::Autocorr => (0..length.spectra, 1),
        Kind::Gaussian => (job.plan.bins(length), 1),
        Kind::Pulse | Kind::Triplet => (job.plan.bins(length), length.segments().count),
    };
    indices.contains(&(site.index as usize)) && (site.segment as usize) < segments
}
