//! The mean spectrum of a piece, and the bandpass under it.
//!
//! Spectra are logarithms here, so that the factors of the model add. NaN marks a masked channel.

use std::ops::Range;

use rayon::prelude::*;

use super::cell::{Gamma, TILE, is_recorded, sums};
use crate::compute::simd::{Tier, prefetch};
use crate::math;
use crate::recording::Coarse;
use crate::rfi::baseline::{Scatter, baseline, even_parts, live_median};

/// A row departs from the others if its mean over a tile does by this many standard errors.
const DEPARTURE: f32 = 8.0;
/// In fewer rows, a channel has no level to tell a passing signal from.
const FEWEST_ROWS_TO_CLIP: f32 = 4.0;
/// The fewest coarse channels from which their shape is measured. With fewer, a steady tone in one of them
/// would become part of the shape.
const FEWEST_FOLDS: usize = 6;

/// The logarithm of each channel's mean power. `factors` holds one over each row's gain, for each of
/// the `segments`. A signal that only passes through a channel is left out of its mean.
pub fn log_means(
    powers: &[f32],
    segments: &[Range<usize>],
    factors: &[Vec<f32>],
    gamma: Gamma,
    tier: Tier,
) -> Vec<f32> {
    let bins = powers.len() / factors.len();
    let tiles = segments.iter().enumerate().flat_map(|(index, segment)| {
        even_parts(segment.clone(), TILE).map(move |tile| (index, tile))
    });
    let of_tile = |(segment, tile): (usize, Range<usize>)| {
        let rows = powers.chunks(bins).zip(factors);
        let mut rows = Vec::from_iter(rows.map(|(row, all)| (&row[tile.clone()], all[segment])));
        tier.vectorise(
            #[inline(always)]
            || {
                level_rows(&mut rows, gamma);
                column_logs(&rows, gamma)
            },
        )
    };
    Vec::from_iter(tiles).into_par_iter().flat_map_iter(of_tile).collect()
}

/// The rows of a tile lie too far apart for the processor to foresee the next. They also compete for the same
/// few places in the cache, so a second pass over many rows must fetch them again.
#[inline(always)]
fn fetch_ahead(rows: &[(&[f32], f32)], index: usize) {
    if let Some((ahead, _)) = rows.get(index + 4) {
        prefetch(ahead.as_ptr().cast::<[f32; TILE]>());
    }
}

/// Corrects the factor of each row of a tile that departs from the others. A burst would otherwise
/// leave a step in the mean spectrum, too low for a smooth curve to follow and too high to ignore.
#[inline(always)]
fn level_rows(rows: &mut [(&[f32], f32)], gamma: Gamma) {
    let mut means = Vec::with_capacity(rows.len());
    for (index, &(row, factor)) in rows.iter().enumerate() {
        fetch_ahead(rows, index);
        let [total, count] = sums(
            row,
            row,
            #[inline(always)]
            |power, _| if is_recorded(power) { [power, 1.0] } else { [0.0; 2] },
        );
        means.push(if 2.0 * count > row.len() as f32 { total * factor / count } else { f32::NAN });
    }
    let usual = live_median(&means, &mut Vec::new());
    let limit = DEPARTURE * usual * (gamma.variance / rows[0].0.len() as f32).sqrt();
    let departs = |row: &usize| (means[*row] - usual).abs() > limit;
    if !(0..rows.len()).any(|row| departs(&row)) {
        return;
    }
    // A bright tone also raises the mean of its row, but not the median.
    let median = |(row, factor): (&[f32], f32)| {
        factor * math::median(&mut Vec::from_iter(row.iter().copied().filter(|&p| is_recorded(p))))
    };
    let live = (0..rows.len()).filter(|&row| !means[row].is_nan());
    let mut medians =
        Vec::from_iter(live.step_by(rows.len().div_ceil(8)).map(|row| median(rows[row])));
    let usual_median = math::median(&mut medians);
    let mut uneven = Vec::new();
    for row in (0..rows.len()).filter(departs) {
        let ratio = usual_median / median(rows[row]);
        let ratio = if (ratio - 1.0).abs() > 0.5 * limit / usual { ratio } else { 1.0 };
        rows[row].1 *= ratio;
        uneven.extend(((means[row] * ratio - usual).abs() > limit).then_some(row));
    }
    // A row with a step or a bright signal in this tile is left out, if the others can spare it.
    if 4 * uneven.len() <= rows.len() {
        uneven.into_iter().for_each(|row| rows[row].1 = 0.0);
    }
}

/// The logarithm of the mean of each column of a tile, whose rows come with their factors.
#[inline(always)]
fn column_logs(rows: &[(&[f32], f32)], gamma: Gamma) -> Vec<f32> {
    let width = rows[0].0.len();
    let [mut totals, mut counts, mut peaks] = [0; 3].map(|_| vec![0.0_f32; width]);
    for (index, &(row, factor)) in rows.iter().enumerate() {
        fetch_ahead(rows, index);
        let columns = totals.iter_mut().zip(&mut counts).zip(&mut peaks);
        for (((total, count), peak), power) in columns.zip(row) {
            let is_live = is_recorded(power * factor);
            let cell = if is_live { power * factor } else { 0.0 };
            *total += cell;
            *count += if is_live { 1.0 } else { 0.0 };
            *peak = if cell > *peak { cell } else { *peak };
        }
    }
    let clip = gamma.clip();
    let mut column = Vec::new();
    let log = |channel: usize| {
        let (total, count, peak) = (totals[channel], counts[channel], peaks[channel]);
        if count < FEWEST_ROWS_TO_CLIP || peak * (count - 1.0) < clip * (total - peak) {
            return libm::logf(total / count);
        }
        column.clear();
        let cells = rows.iter().map(|(row, factor)| row[channel] * factor);
        column.extend(cells.filter(|&cell| is_recorded(cell)));
        let limit = clip * math::median(&mut column.clone()) / gamma.quantile(0.0);
        column.retain(|&cell| cell <= limit);
        libm::logf(math::mean(&column))
    };
    (0..width).map(log).collect()
}

/// The bandpass, as a part that repeats in every coarse channel and a part that does not.
pub struct Bandpass {
    /// The response of the polyphase filter bank in each channel, or 0 if it cannot be measured.
    pub shape: Vec<f32>,
    /// The mean spectrum without the shape.
    pub spectrum: Vec<f32>,
    /// The smooth curve under `spectrum`. It may step from one segment to the next.
    pub slow: Vec<f32>,
    /// The noise of `spectrum`.
    pub scatter: Scatter,
}

impl Bandpass {
    pub fn under(
        mut spectrum: Vec<f32>,
        coarse: Option<Coarse>,
        segments: &[Range<usize>],
    ) -> Self {
        let scatter = Scatter::of(&spectrum);
        let slow_under = |spectrum: &[f32], scatter: Scatter| -> Vec<f32> {
            let curve = |segment: &Range<usize>| baseline(&spectrum[segment.clone()], scatter);
            segments.par_iter().flat_map_iter(curve).collect()
        };
        let Some(coarse) = coarse.filter(|coarse| spectrum.len() >= FEWEST_FOLDS * coarse.len)
        else {
            let slow = slow_under(&spectrum, scatter);
            return Self { shape: vec![0.0; spectrum.len()], spectrum, slow, scatter };
        };
        let less = |a: &[f32], b: &[f32]| Vec::from_iter(a.iter().zip(b).map(|(a, b)| a - b));
        let repeated = |shape: Vec<f32>| {
            Vec::from_iter((0..spectrum.len()).map(|channel| shape[coarse.place(channel)]))
        };
        // Each part is measured with the other taken out. At first a coarse channel is taken as level.
        let mut slow = Vec::new();
        for channels in coarse.ranges(spectrum.len()) {
            slow.resize(channels.end, live_median(&spectrum[channels], &mut Vec::new()));
        }
        let (first_shape, _) = fold(&less(&spectrum, &slow), coarse, scatter);
        let rest = less(&spectrum, &repeated(first_shape));
        let scatter = Scatter::of(&rest);
        let (shape, folds) = fold(&less(&spectrum, &slow_under(&rest, scatter)), coarse, scatter);
        let deviation = scatter.deviation / (folds as f32).sqrt();
        let shape = repeated(denoised(shape, Scatter { deviation, ..scatter }));
        spectrum = less(&spectrum, &shape);
        Self { slow: slow_under(&spectrum, scatter), shape, spectrum, scatter }
    }
}

/// The mean over the coarse channels at each place in them, without the values that lie 4σ from
/// their median. Also gives the number of coarse channels that are live at a typical place.
fn fold(spectrum: &[f32], coarse: Coarse, scatter: Scatter) -> (Vec<f32>, usize) {
    let mut stack = Vec::new();
    let mut live = Vec::new();
    let mut total_count = 0;
    let mean = |place: usize| {
        stack.clear();
        stack.extend(coarse.channels_at(place, spectrum.len()).map(|channel| spectrum[channel]));
        let median = live_median(&stack, &mut live);
        stack.retain(|value| (value - median).abs() < 4.0 * scatter.deviation);
        total_count += stack.len();
        if stack.is_empty() { median } else { math::mean(&stack) }
    };
    let shape = Vec::from_iter((0..coarse.len).map(mean));
    (shape, (total_count / coarse.len).max(1))
}

/// The smooth curve through a folded shape, which spares the cells the shape's own noise. Where the
/// shape has finer detail, such as a spur that every coarse channel shares, it stays as measured.
fn denoised(mut shape: Vec<f32>, scatter: Scatter) -> Vec<f32> {
    /// Over 16 channels, noise passes 2.5 times its mean square once in 1300 blocks.
    const BLOCK: usize = 16;
    const MOST_MISFIT: f32 = 2.5;
    let curve = baseline(&shape, scatter);
    for (shape, curve) in shape.chunks_mut(BLOCK).zip(curve.chunks(BLOCK)) {
        let squares = shape.iter().zip(curve).map(|(a, b)| (a - b) * (a - b));
        let misfit = squares.filter(|square| !square.is_nan()).sum::<f32>() / BLOCK as f32;
        if misfit < MOST_MISFIT * scatter.deviation * scatter.deviation {
            shape.copy_from_slice(curve);
        }
    }
    shape
}
