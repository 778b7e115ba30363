//! What the benchmarks and tests reach into. Not part of the API.

pub use crate::math::random::Random;
pub use crate::multibeam::screen::Kernel;
pub use crate::recording::{Data, Hints, Powers, Recording, Voltages};

use crate::compute::simd::Tier;
use crate::error::Result;
use crate::multibeam::exact::Job;
use crate::multibeam::screen::Limits;
use crate::multibeam::synth::Recipe;
use crate::sah::signal::PerKind;

/// A unit of 2^20 samples of noise, with one FFT length and no triplet search.
pub struct Noise(Job);

/// The limits partway through an ordinary unit.
const LIMITS: Limits = Limits {
    floor: PerKind([23.0, 17.0, -2.0, 0.95, 9.0]),
    gaussian_peak: 1.07,
    gate_pending: false,
};

impl Noise {
    /// A unit whose only search through time is for pulses, in one segment a bin.
    pub fn tracking(fft_len: usize) -> Result<Self> {
        Self::new(Recipe { angle_range_deg: 0.008, ..Recipe::default() }, fft_len)
    }

    /// A unit whose only search through time is for Gaussians.
    pub fn drifting(fft_len: usize) -> Result<Self> {
        let mut recipe = Recipe::default();
        recipe.analysis.pulse_fft_max = 0;
        Self::new(recipe, fft_len)
    }

    fn new(mut recipe: Recipe, fft_len: usize) -> Result<Self> {
        (recipe.analysis.analysis_fft_lengths, recipe.analysis.triplet_max) = (fft_len, 0);
        Job::new(&recipe.to_unquantised_unit()?).map(Self)
    }

    /// A closure that runs a kernel once, on the tier that `WATERHOLE_SIMD` chooses.
    pub fn kernel(&self, kernel: Kernel) -> Result<impl FnMut()> {
        Ok(kernel.prepare(Tier::chosen()?, &self.0, &LIMITS))
    }
}

/// The names of this processor's tiers of vector instructions.
pub fn tiers() -> Vec<&'static str> {
    Tier::available().into_iter().map(Tier::name).collect()
}
