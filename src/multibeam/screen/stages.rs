//! Time by stage, for benchmarks.

use std::ops::{AddAssign, Index, IndexMut};
use std::time::{Duration, Instant};

/// A part of the analysis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// De-chirping, transforms, powers and the spike screen.
    Spectra,
    /// The cosine transform and its screen.
    Autocorrs,
    /// The Gaussian screen.
    Gaussians,
    /// The segments' means, and the triplet screen.
    Triplets,
    /// Folding.
    Pulses,
    /// The exact search of flagged sites, on the host.
    Confirming,
}

impl Stage {
    /// Every stage, in the order of work.
    pub const ALL: [Self; 6] = [
        Self::Spectra,
        Self::Autocorrs,
        Self::Gaussians,
        Self::Triplets,
        Self::Pulses,
        Self::Confirming,
    ];

    /// The name in tables and JSON.
    pub fn name(self) -> &'static str {
        ["spectra", "autocorrs", "gaussians", "triplets", "pulses", "confirming"][self as usize]
    }
}

/// The time in each stage, summed over threads.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct StageTimes([Duration; Stage::ALL.len()]);

impl StageTimes {
    /// Does `work`, and adds its time to `stage`.
    #[inline(always)]
    pub fn measure<T>(&mut self, stage: Stage, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let output = work();
        self[stage] += start.elapsed();
        output
    }

    /// Does `work`, and adds to `stage` whatever of its time it does not add to a stage itself.
    pub fn measure_rest<T>(&mut self, stage: Stage, work: impl FnOnce(&mut Self) -> T) -> T {
        let mut parts = Self::default();
        let output = self.measure(stage, || work(&mut parts));
        self[stage] = self[stage].saturating_sub(parts.0.iter().sum());
        *self += parts;
        output
    }
}

impl Index<Stage> for StageTimes {
    type Output = Duration;

    fn index(&self, stage: Stage) -> &Duration {
        &self.0[stage as usize]
    }
}

impl IndexMut<Stage> for StageTimes {
    fn index_mut(&mut self, stage: Stage) -> &mut Duration {
        &mut self.0[stage as usize]
    }
}

impl AddAssign for StageTimes {
    fn add_assign(&mut self, other: Self) {
        for stage in Stage::ALL {
            self[stage] += other[stage];
        }
    }
}
