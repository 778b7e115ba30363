//! A unit made ready to search, and the exact powers of any part of it.

use std::ops::Range;

use rayon::prelude::*;

use super::smooth::smooth;
use crate::compute::fft::Transform;
use crate::compute::simd::Tier;
use crate::error::Result;
use crate::math::Complex32;
use crate::math::phase::Sweep;
use crate::multibeam::plan::{Pair, Plan};
use crate::multibeam::setup::Setup;
use crate::sah::workunit::WorkUnit;

/// A unit's plan and smoothed samples: all that the searches need.
pub struct Job {
    /// What the samples are, and what to search for.
    pub setup: Setup,
    /// The work to do.
    pub plan: Plan,
    /// The samples, with their spectrum flattened.
    pub samples: Vec<Complex32>,
    /// For each of the plan's lengths, the mean power of the bins of each spectrum.
    ///
    /// By Parseval's theorem that is the energy of its samples, which de-chirping keeps.
    pub spectrum_means: Vec<Vec<f32>>,
    /// For each length, the energy of the samples in its whole spectra.
    pub energies: Vec<f64>,
    /// The instructions that the plain loops are compiled for, which changes no result.
    pub tier: Tier,
}

impl Job {
    /// Plans and smooths a work unit, on the current thread pool.
    pub fn new(unit: &WorkUnit) -> Result<Self> {
        Self::of_setup(Setup::from(unit.header()), unit.samples())
    }

    /// Plans and smooths any samples, on the current thread pool. If they hold no noise, the error
    /// is of the kind `Payload`.
    pub fn of_setup(setup: Setup, samples: &[Complex32]) -> Result<Self> {
        assert_eq!(samples.len(), setup.sample_count);
        let plan = Plan::of_setup(&setup)?;
        let folds = plan.lengths.par_iter().filter_map(|length| length.folds.as_ref());
        let tabulate_thresholds = || folds.for_each(|folds| _ = folds.families());
        let (samples, ()) = rayon::join(|| smooth(samples, &setup), tabulate_thresholds);
        let samples = samples?;
        let spectrum_means = spectrum_means(&samples, &plan);
        let energies =
            spectrum_means.iter().map(|means| means.iter().copied().map(f64::from).sum()).collect();
        Ok(Self { setup, plan, samples, spectrum_means, energies, tier: Tier::chosen()? })
    }

    /// The same search of other samples, at drift rates up to `fastest_hz_per_s` at most. The
    /// thresholds stay as they are.
    pub fn again(&self, samples: &[Complex32], fastest_hz_per_s: f64) -> Result<Self> {
        let mut setup = self.setup.clone();
        for range in &mut setup.settings.chirps {
            range.limit_hz_per_s = range.limit_hz_per_s.min(fastest_hz_per_s);
        }
        Self::of_setup(setup, samples)
    }

    /// The de-chirped samples of some spectra.
    pub fn dechirp(&self, pair: Pair, spectra: Range<usize>) -> Vec<Complex32> {
        let fft_len = self.plan.length(pair).fft_len;
        let samples = &self.samples[spectra.start * fft_len..spectra.end * fft_len];
        let mut dechirped = vec![Complex32::ZERO; samples.len()];
        let sweep = Sweep { quadratic: self.plan.chirp(pair), linear: 0 };
        self.rotate(sweep, samples, spectra.start * fft_len, &mut dechirped);
        dechirped
    }

    /// The powers of one spectrum, in FFT order.
    pub fn spectrum(&self, pair: Pair, spectrum: usize) -> Vec<f32> {
        let mut bins = self.dechirp(pair, spectrum..spectrum + 1);
        Transform::of(bins.len()).to_bins(&mut bins);
        bins.iter().map(Complex32::norm_sqr).collect()
    }

    /// The powers of one bin in some spectra, each by a direct sum.
    pub fn series(&self, pair: Pair, bin: usize, spectra: Range<usize>) -> Vec<f32> {
        const PIECE: usize = 1024;
        let fft_len = self.plan.length(pair).fft_len;
        let sweep = Sweep {
            quadratic: self.plan.chirp(pair),
            linear: (bin as u64) << (64 - fft_len.ilog2()),
        };
        let first = spectra.start * fft_len;
        let mut sums = vec![[0.0f64; 2]; spectra.len()];
        let mut rotated = [Complex32::ZERO; PIECE];
        for (piece, samples) in self.samples[first..spectra.end * fft_len].chunks(PIECE).enumerate()
        {
            let rotated = &mut rotated[..samples.len()];
            self.rotate(sweep, samples, first + piece * PIECE, rotated);
            for (terms, [re, im]) in
                rotated.chunks(fft_len).zip(&mut sums[piece * PIECE / fft_len..])
            {
                for term in terms {
                    *re += f64::from(term.re);
                    *im += f64::from(term.im);
                }
            }
        }
        sums.iter().map(|[re, im]| (re * re + im * im) as f32).collect()
    }

    fn rotate(&self, sweep: Sweep, samples: &[Complex32], first: usize, rotated: &mut [Complex32]) {
        self.tier.vectorise(
            #[inline(always)]
            || sweep.rotate(samples, first, rotated),
        );
    }
}

/// Each length's sums are built from those of the length before.
fn spectrum_means(samples: &[Complex32], plan: &Plan) -> Vec<Vec<f32>> {
    let energy =
        |block: &[Complex32]| block.iter().map(|z| f64::from(z.norm_sqr())).sum::<f64>() as f32;
    let mut means =
        vec![samples.chunks_exact(plan.lengths[0].fft_len).map(energy).collect::<Vec<_>>()];
    for (index, [shorter, longer]) in plan.lengths.array_windows().enumerate() {
        let blocks = means[index].chunks_exact(longer.fft_len / shorter.fft_len);
        means.push(blocks.map(crate::math::sum).collect());
    }
    means
}
