//! Following the receiver's gain through time, by a running median that no pulse can move.

use crate::math;

/// The steps in the running median, less its middle one.
pub const STEPS_IN_BASELINE: usize = 32;

/// The smoothed level of a series, known in the middle of each of its steps.
pub struct Level {
    step: usize,
    medians: Vec<f32>,
}

impl Level {
    /// From the mean of each step of `step` values. A step that has no mean takes a neighbour's.
    pub fn new(means: &[Option<f32>], step: usize) -> Option<Self> {
        let known = Vec::from_iter(means.iter().flatten().copied());
        let last = known.len().checked_sub(1)?;
        let reflected = |place: isize| {
            let place = place.rem_euclid(2 * known.len() as isize) as usize;
            known[place.min(2 * known.len() - 1 - place)]
        };
        let mut passed = 0;
        let medians = means.iter().map(|mean| {
            let first = passed.min(last) as isize - STEPS_IN_BASELINE as isize / 2;
            passed += usize::from(mean.is_some());
            let mut window: [f32; STEPS_IN_BASELINE + 1] =
                std::array::from_fn(|i| reflected(first + i as isize));
            math::median(&mut window)
        });
        Some(Self { step, medians: medians.collect() })
    }

    /// The level at one place in the series.
    pub fn at(&self, place: usize) -> f32 {
        let steps = ((place as f64 + 0.5) / self.step as f64 - 0.5).max(0.0);
        let last = self.medians.len() - 1;
        let before = self.medians[(steps as usize).min(last)];
        let after = self.medians[(steps as usize + 1).min(last)];
        before + (after - before) * (steps - steps as usize as f64) as f32
    }

    /// The steps in which the gain jumps, and the level is therefore wrong.
    ///
    /// `scatter` is the deviation of one step's mean over the level. A steady slope is no jump.
    pub fn jumps(&self, scatter: f32) -> Vec<usize> {
        let change = |pair: &[f32]| (pair[1] - pair[0]).abs() / pair[0].min(pair[1]);
        let changes = Vec::from_iter(self.medians.windows(2).map(change));
        if changes.is_empty() {
            return Vec::new();
        }
        let limit = 4.0 * (scatter + math::median(&mut changes.clone()));
        (0..changes.len()).filter(|&i| changes[i] > limit).flat_map(|i| [i, i + 1]).collect()
    }
}
