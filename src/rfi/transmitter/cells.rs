//! A piece's power in cells of about 10 Hz by a tenth of a second, and what each should hold.

use std::ops::Range;

use crate::compute::fft::Spectrogram;
use crate::math::{self, Complex32};
use crate::rfi::bandpass::Bandpass;
use crate::rfi::ridge::{self, Lasting};
use crate::rfi::runs::runs;

/// The lower quartile of noise's power, over its mean: ln(4/3).
const QUARTILE: f32 = 0.2877;
/// A tone fills this many bins to each side, even at 200 Hz/s.
const LOBE_BINS: usize = 3;
/// Beyond that, it may put this share of its peak, over d², into a bin d away. A line 2 Hz wide
/// puts a fifth as much.
const WING_SHARE: f32 = 0.25;
const WING_BINS: usize = 64;
/// A tone is keyed if it is this far over the noise, yet under a hundredth of its usual power in
/// this share of its rows. Fading or narrow noise gets so low in 1.4% of them.
const KEYED_RISE: f32 = 1000.0;
const KEYED_SHARE: f64 = 0.06;
const FEWEST_NULLS: usize = 3;

/// Rows do not overlap: with a stride of 1, row r is frame 2r + 1 of a [`Spectrogram`].
/// Bins run from the lowest up.
pub struct Cells {
    pub rows: usize,
    pub bins: usize,
    /// The powers, with the receiver's gain taken out.
    powers: Vec<f32>,
    /// The receiver's gain in each row, or 0 if the row is silent.
    pub gains: Vec<f32>,
    /// The lower quartile of those gains.
    pub quiet_gain: f32,
    /// What each bin holds even in its quiet times. That includes steady tones and humps.
    pub standing: Vec<f32>,
    /// The noise under those tones and humps.
    pub noise: Vec<f32>,
    /// The most that lasting tones can have put in each cell. Empty until they have been followed.
    tones: Vec<f32>,
    /// The cells of the lasting tones that are keyed too quickly to fall apart into bursts.
    pub keyed: Vec<usize>,
}

impl Cells {
    /// The cells of one row in every `stride`.
    pub fn of(samples: &[Complex32], bins: usize, stride: usize) -> Self {
        let rows = samples.len() / bins / stride;
        let spectrogram = Spectrogram::new(samples, bins);
        let mut powers = Vec::with_capacity(rows * bins);
        for mut row in spectrogram.power_spectra((0..rows).map(|row| 2 * row * stride + 1)) {
            row.rotate_left(bins / 2);
            powers.append(&mut row);
        }
        let rough = quiet_levels(&powers, bins, 32);
        let mut ratios = Vec::new();
        let gain = |row: &mut [f32]| {
            ratios.clear();
            ratios.extend(row.iter().zip(&rough).step_by(2).map(|(power, level)| power / level));
            let gain = math::median(&mut ratios);
            let factor = if gain.is_normal() { gain.recip() } else { 0.0 };
            row.iter_mut().for_each(|power| *power *= factor);
            gain
        };
        let gains = Vec::from_iter(powers.chunks_mut(bins).map(gain));
        let quiet_gain = *gains.clone().select_nth_unstable_by(rows / 4, f32::total_cmp).1;
        let quiet = quiet_levels(&powers, bins, 128);
        let around = |bin: usize| {
            let near = bin.saturating_sub(bins / 6)..bins.min(bin + bins / 6);
            math::median(&mut quiet[near].to_vec())
        };
        let steps = Vec::from_iter((8..bins).step_by(16).map(around));
        let noise = Vec::from_iter((0..bins).map(|bin| steps[bin / 16]));
        let standing = quiet.iter().zip(&noise).map(|(quiet, noise)| quiet.max(*noise)).collect();
        Self {
            rows,
            bins,
            powers,
            gains,
            quiet_gain,
            standing,
            noise,
            tones: Vec::new(),
            keyed: Vec::new(),
        }
    }

    /// Allows for the tones that last an eighth of the time or more, however they drift.
    pub fn follow_tones(&mut self, samples: &[Complex32]) {
        let Self { rows, bins, .. } = *self;
        self.tones = vec![0.0; rows * bins];
        for ridge in
            ridge::find(samples, &Bandpass::of(samples), bins, Lasting::for_all(samples.len() / 8))
        {
            let course = ridge.course();
            let places = (course.first_frame..).zip(course.bins);
            let mut rises = Vec::new();
            let mut lobes = Vec::new();
            for (frame, bin) in places.filter(|&(frame, _)| frame % 2 == 1 && frame / 2 < rows) {
                let middle = (bin.round() as isize + bins as isize / 2).rem_euclid(bins as isize);
                let cell = |step: isize| {
                    frame / 2 * bins + (middle + step).rem_euclid(bins as isize) as usize
                };
                let peak = (-1..=1).map(|step| self.powers[cell(step)]).fold(0.0, f32::max);
                rises.push(peak / self.noise[middle as usize]);
                lobes.extend((-1..=1).map(cell));
                let reach = WING_BINS.min(bins / 2) as isize;
                for step in -reach..reach {
                    let is_lobe = step.unsigned_abs() <= LOBE_BINS;
                    let share = if is_lobe { 1.0 } else { WING_SHARE / (step * step) as f32 };
                    self.tones[cell(step)] += share * peak;
                }
            }
            if is_keyed(&rises) {
                self.keyed.append(&mut lobes);
            }
        }
    }

    pub fn powers(&self, row: usize, bins: Range<usize>) -> &[f32] {
        &self.powers[row * self.bins..][bins]
    }

    /// What lasting tones may have put in a cell.
    pub fn of_tones(&self, row: usize, bin: usize) -> f32 {
        self.tones.get(row * self.bins + bin).copied().unwrap_or(0.0)
    }

    /// Each cell's power over what it should hold, row by row. Noise has a mean of about 1.
    pub fn rises(&self) -> Vec<f32> {
        let rise = |row: usize| {
            let cells = self.powers(row, 0..self.bins).iter().zip(&self.standing).enumerate();
            cells.map(move |(bin, (power, standing))| power / (standing + self.of_tones(row, bin)))
        };
        let mut rises = Vec::with_capacity(self.powers.len());
        (0..self.rows).for_each(|row| rises.extend(rise(row)));
        rises
    }
}

/// Whether a tone is switched on and off. `rises` are its powers over the noise, row by row.
fn is_keyed(rises: &[f32]) -> bool {
    let mut sorted = rises.to_vec();
    sorted.sort_by(f32::total_cmp);
    let usual = sorted.get(3 * rises.len() / 4).copied().unwrap_or(0.0);
    let nulls = runs(rises.iter().map(|&rise| rise < 0.01 * usual), 0);
    let off = nulls.iter().map(Range::len).sum::<usize>();
    usual > KEYED_RISE
        && nulls.len() >= FEWEST_NULLS
        && off as f64 >= KEYED_SHARE * rises.len() as f64
}

/// The mean that each bin would have if its quietest quarter were noise, from at most so many rows.
fn quiet_levels(powers: &[f32], bins: usize, most_rows: usize) -> Vec<f32> {
    let rows = powers.chunks(bins).filter(|row| row[bins / 2 - 1] > 0.0);
    let rows = Vec::from_iter(rows.step_by((powers.len() / bins).div_ceil(most_rows)));
    let mut column = Vec::new();
    let level = |bin: usize| {
        column.clear();
        column.extend(rows.iter().map(|row| row[bin]));
        // Silence has no level, and any will do.
        column.push(f32::MAX);
        let place = rows.len() / 4;
        (*column.select_nth_unstable_by(place, f32::total_cmp).1 / QUARTILE).max(f32::MIN_POSITIVE)
    };
    (0..bins).map(level).collect()
}
