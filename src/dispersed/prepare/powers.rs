//! Giving every channel of a filterbank a mean of zero and the same deviation.

use std::ops::Range;

use rayon::prelude::*;

use super::Losses;
use crate::dispersed::exact::plane::Plane;
use crate::dispersed::inject::Planted;
use crate::dispersed::plan::{POWER_NOISE, Plan};
use crate::math::{self, Span};
use crate::recording::Channels;
use crate::rfi::level::{Level, STEPS_IN_BASELINE};

/// The most values whose median is taken.
const MOST_FOR_MEDIAN: usize = 8192;

/// A row for each channel, from the highest down, with a bin for each spectrum.
pub fn standardise(
    plan: &Plan,
    channels: &Channels,
    own: &Range<usize>,
    planted: &[Planted],
) -> (Plane, Losses) {
    let Plan { band, settings, .. } = plan;
    let row_of = |channel: usize| {
        let mut row = vec![0.0; channels.len()];
        channels.copy(channel, 0, &mut row);
        row
    };
    // In a few channels of few bits, a flat spectrum is no sign of lost data.
    let mut lost = vec![channels.count() >= 64; channels.len()];
    let highest = row_of(0);
    for channel in 1..channels.count() {
        if lost.contains(&true) {
            let pairs = row_of(channel).into_iter().zip(&highest);
            lost.iter_mut().zip(pairs).for_each(|(lost, (a, &b))| *lost &= a == b);
        }
    }
    let step = ((settings.baseline_s / band.sample_s) as usize).min(lost.len()) / STEPS_IN_BASELINE;

    let flattened = |channel: usize| {
        let channel_hz = Span::around(band.centres_hz[channel], 0.5 * band.channel_hz);
        let is_masked = settings.masks_hz.iter().any(|mask| mask.within(channel_hz).width() > 0.0);
        let mut row = (!is_masked).then(|| row_of(channel))?;
        let known = || row.iter().filter(|value| value.is_finite());
        let mean =
            known().map(|&value| f64::from(value)).sum::<f64>() / known().count().max(1) as f64;
        row.iter_mut().filter(|value| !value.is_finite()).for_each(|value| *value = mean as f32);
        flatten(&mut row, &lost, step.max(1)).map(|deviation| (row, deviation))
    };
    let deviations: Vec<_> =
        (0..channels.count()).into_par_iter().map(|channel| Some(flattened(channel)?.1)).collect();

    // The live channels make up for the variance that the dead ones lack.
    let live_share = deviations.iter().flatten().count() as f64 / deviations.len() as f64;
    let wanted = (POWER_NOISE / live_share).sqrt() as f32;
    let mut plane = Plane::new(channels.count(), channels.len());
    plane.par_rows_mut().enumerate().for_each(|(channel, mut counts)| {
        let Some((mut row, deviation)) = flattened(channel) else { return };
        row.iter_mut().for_each(|value| *value = *value / deviation * wanted);
        planted.iter().for_each(|pulse| pulse.add_to_powers(band, channel, &mut row, own.start));
        counts.store(0, &row);
    });
    let variance = |deviation: &Option<f32>| deviation.map_or(0.0, |_| live_share.recip() as f32);
    plane.variances = deviations.iter().map(variance).collect();
    let blanked = lost[own.clone()].iter().filter(|&&lost| lost).count();
    let losses =
        Losses { blanked_share: blanked as f64 / own.len() as f64, dead_share: 1.0 - live_share };
    (plane, losses)
}

/// Takes a channel's level out, and gives its deviation if it has any.
fn flatten(row: &mut [f32], lost: &[bool], step: usize) -> Option<f32> {
    fn kept<'a>(values: &'a [f32], lost: &'a [bool]) -> impl Iterator<Item = f32> + 'a {
        values.iter().zip(lost).filter(|(_, lost)| !**lost).map(|(&value, _)| value)
    }
    let count_kept = |lost: &[bool]| lost.iter().filter(|&&lost| !lost).count();
    let mean_of = |(values, lost): (&[f32], &[bool])| {
        let sum: f64 = kept(values, lost).map(f64::from).sum();
        (2 * count_kept(lost) > step).then(|| (sum / count_kept(lost) as f64) as f32)
    };
    let means = Vec::from_iter(row.chunks(step).zip(lost.chunks(step)).map(mean_of));
    let level = Level::new(&means, step)?;

    let count = count_kept(lost);
    let some =
        |row: &[f32]| Vec::from_iter(kept(row, lost).step_by(count.div_ceil(MOST_FOR_MEDIAN)));
    let mut raw = some(row);
    let commonest = math::median(&mut raw);
    let is_mostly_one_value =
        2 * raw.iter().filter(|&&value| value == commonest).count() > raw.len();
    for (place, (value, &lost)) in row.iter_mut().zip(lost).enumerate() {
        *value = if lost { 0.0 } else { *value - level.at(place) };
    }
    let squares: f64 = row.iter().map(|&value| f64::from(value) * f64::from(value)).sum();
    let plain = (squares / count as f64).sqrt() as f32;
    let robust = 1.4826 * math::median(&mut Vec::from_iter(some(row).into_iter().map(f32::abs)));
    // Bright pulses inflate the plain deviation, and coarse steps spoil the robust one.
    let deviation = if plain > 1.5 * robust && !is_mostly_one_value { robust } else { plain };
    (deviation > 0.0).then_some(deviation)
}
