//! What power through time shows, in blocks of a few milliseconds: clicks, and a steady rhythm.

use std::ops::Range;

use crate::math::{self, Complex32};
use crate::rfi::runs::runs;

pub const BLOCK: usize = 32;
/// A click has so many times the usual energy of the blocks around it, and lasts so many at most.
const CLICK_RISE: f32 = 4.0;
const CLICK_BLOCKS: usize = 3;
const NEIGHBOURS: usize = 32;
/// Fewer onsets may be evenly spaced by chance.
const FEWEST_ONSETS: usize = 3;

fn energies(samples: impl Iterator<Item = Complex32>) -> Vec<f32> {
    let powers = Vec::from_iter(samples.map(|sample| sample.norm_sqr()));
    powers.chunks(BLOCK).map(math::sum).collect()
}

/// Sparks and radar, which fill the whole band for a moment.
pub struct Clicks {
    /// The samples of each click.
    pub places: Vec<Range<usize>>,
    /// The clicks' energy over that of all else.
    pub share: f64,
}

impl Clicks {
    pub fn in_samples(samples: &[Complex32]) -> Self {
        let energies = energies(samples.iter().copied());
        let are_loud = energies.chunks(NEIGHBOURS).flat_map(|blocks| {
            let usual = math::median(&mut blocks.to_vec());
            blocks.iter().map(move |&energy| energy > CLICK_RISE * usual)
        });
        let mut clicks = runs(are_loud, 0);
        clicks.retain(|blocks| blocks.len() <= CLICK_BLOCKS);
        let total = |energies: &[f32]| energies.iter().copied().map(f64::from).sum::<f64>();
        let theirs: f64 = clicks.iter().map(|blocks| total(&energies[blocks.clone()])).sum();
        let place =
            |blocks: Range<usize>| BLOCK * blocks.start..samples.len().min(BLOCK * blocks.end);
        Self {
            places: clicks.into_iter().map(place).collect(),
            share: theirs / (total(&energies) - theirs),
        }
    }
}

/// The samples from one burst to the next, if all the bursts in a signal keep time. Some may be missing.
pub fn period(signal: impl Iterator<Item = Complex32>) -> Option<f64> {
    let energies = energies(signal);
    let level = 0.25 * math::largest(&energies);
    let bursts = runs(energies.iter().map(|&energy| energy > level), 1);
    // A burst that is on at the start has no onset.
    let onsets =
        Vec::from_iter(bursts.iter().filter(|run| run.start > 0).map(|run| run.start as f32));
    if onsets.len() < FEWEST_ONSETS {
        return None;
    }
    let steps = Vec::from_iter(onsets.array_windows().map(|[before, next]| next - before));
    let usual = math::median(&mut steps.clone());
    let turns: f32 = steps.iter().map(|step| (step / usual).round()).sum();
    let period = (onsets[onsets.len() - 1] - onsets[0]) / turns;
    let is_on_time =
        |&onset: &f32| math::wrap((onset - onsets[0]).into(), period.into()).abs() <= 2.0;
    let keeps_time =
        period > 8.0 && turns < 1.25 * steps.len() as f32 && onsets.iter().all(is_on_time);
    keeps_time.then(|| f64::from(period) * BLOCK as f64)
}
