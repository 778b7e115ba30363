//! The powers of one pair, a spectrum at a time.

use std::sync::Arc;

use rustfft::{Fft, FftPlanner};

use super::four_step::FourStep;
use super::powers::{BinOrder, Summary};
use super::samples::Samples;
use crate::compute::simd::{Vector, flat_mut, vectorised};
use crate::math::phase::Sweep;
use crate::math::{self, Complex32};

/// De-chirps and transforms at one FFT length.
pub enum Spectra<V> {
    FourStep(Box<FourStep<V>>),
    General(General),
}

/// rustfft, for any length.
pub struct General {
    chirp: u64,
    transform: Arc<dyn Fft<f32>>,
    bins: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

impl<V: Vector> Spectra<V> {
    pub fn new(fft_len: usize) -> Self {
        match FourStep::new(fft_len) {
            Some(four_step) => Self::FourStep(Box::new(four_step)),
            None => {
                let transform = FftPlanner::new().plan_fft_inverse(fft_len);
                let scratch = vec![Complex32::ZERO; transform.get_inplace_scratch_len()];
                let bins = vec![Complex32::ZERO; fft_len];
                Self::General(General { chirp: 0, transform, bins, scratch })
            }
        }
    }

    /// Sets the pair's [`chirp`](crate::multibeam::plan::Plan::chirp).
    pub fn set_chirp(&mut self, chirp: u64) {
        match self {
            Self::FourStep(four_step) => four_step.set_chirp(chirp),
            Self::General(general) => general.chirp = chirp,
        }
    }

    pub fn order(&self) -> BinOrder {
        match self {
            Self::FourStep(four_step) => four_step.order,
            Self::General(general) => BinOrder::in_order(general.bins.len()),
        }
    }

    /// Writes the powers of one spectrum at the start of `powers`.
    pub fn powers(&mut self, samples: &Samples<V>, spectrum: usize, powers: &mut [V]) -> Summary {
        match self {
            Self::FourStep(four_step) => four_step.powers(samples, spectrum, powers),
            Self::General(General { chirp, transform, bins, scratch }) => vectorised!(V, {
                let start = spectrum * bins.len();
                let sweep = Sweep { quadratic: *chirp, linear: 0 };
                sweep.rotate(&samples.plain[start..][..bins.len()], start, bins);
                transform.process_with_scratch(bins, scratch);
                let powers = &mut flat_mut(powers)[..bins.len()];
                powers.iter_mut().zip(bins).for_each(|(power, bin)| *power = bin.norm_sqr());
                Summary { highest: math::largest(powers), total: math::sum(powers) }
            }),
        }
    }
}
