//! Giving every channel of a filterbank a mean of zero and the same deviation.

use std::ops::Range;

use rayon::prelude::*;

use super::Losses;
use crate::dispersed::exact::rows::Rows;
use crate::dispersed::inject::Planted;
use crate::dispersed::plan::{POWER_NOISE, Plan};
use crate::math::{self, Span};
use crate::recording::Powers;
use crate::rfi::level::{Level, STEPS_IN_BASELINE};

/// The channels that are gathered together, so that each line of the cache is read once.
const GATHERED: usize = 16;
/// The most values whose median is taken.
const MOST_FOR_MEDIAN: usize = 8192;

/// A row for each channel, from the highest down, with a bin for each spectrum.
pub fn standardise(
    plan: &Plan,
    powers: &Powers,
    own: &Range<usize>,
    planted: &[Planted],
) -> (Rows, Losses) {
    let Plan { band, settings, .. } = plan;
    let spectra = || powers.values.chunks_exact(powers.channels);
    // In a few channels of few bits, a flat spectrum is no sign of lost data.
    let is_lost =
        |spectrum: &[f32]| spectrum.len() >= 64 && spectrum.iter().all(|&v| v == spectrum[0]);
    let lost = Vec::from_iter(spectra().map(is_lost));
    let step = ((settings.baseline_s / band.sample_s) as usize).min(lost.len()) / STEPS_IN_BASELINE;

    let mut rows = vec![Vec::new(); powers.channels];
    rows.par_chunks_mut(GATHERED).enumerate().for_each(|(chunk, rows)| {
        rows.iter_mut().for_each(|row| row.reserve_exact(lost.len()));
        for spectrum in spectra() {
            let values = spectrum.iter().rev().skip(chunk * GATHERED);
            rows.iter_mut().zip(values).for_each(|(row, &value)| row.push(value));
        }
    });
    let flatten_unmasked = |(row, &centre_hz): (&mut Vec<f32>, &f64)| {
        let channel_hz = Span::around(centre_hz, 0.5 * band.channel_hz);
        let is_masked = settings.masks_hz.iter().any(|mask| mask.within(channel_hz).width() > 0.0);
        if is_masked { None } else { flatten(row, &lost, step.max(1)) }
    };
    let deviations: Vec<_> =
        rows.par_iter_mut().zip(&band.centres_hz).map(flatten_unmasked).collect();

    // The live channels make up for the variance that the dead ones lack.
    let live_share = deviations.iter().flatten().count() as f64 / deviations.len() as f64;
    let wanted = (POWER_NOISE / live_share).sqrt() as f32;
    rows.par_iter_mut().zip(deviations).enumerate().for_each(|(channel, (row, deviation))| {
        let Some(deviation) = deviation else { return row.fill(0.0) };
        row.iter_mut().for_each(|value| *value = (*value / deviation * wanted).clamp(-1e18, 1e18));
        planted.iter().for_each(|pulse| pulse.add_to_powers(band, channel, row, own.start));
    });
    let blanked = lost[own.clone()].iter().filter(|&&lost| lost).count();
    let losses =
        Losses { blanked_share: blanked as f64 / own.len() as f64, dead_share: 1.0 - live_share };
    (Rows { first: -(own.start as i64), rows }, losses)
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
