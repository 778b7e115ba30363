//! Bright signals that are no track: tones that last a spectrum or two, or that drift too fast.
//!
//! A sum through the whole scan dilutes them, and the follow-up sets them aside as bursts. So the
//! bright *patches* of each row are noted before the search. Those that no track explains afterwards
//! are joined from row to row, and reported.

use std::ops::Range;

use rayon::prelude::*;

use super::waterfall::Waterfall;
use crate::math::line::{Line, Point};
use crate::math::{self, Span};
use crate::tracks::chance::{Odds, mean_of_rarity, rarity};
use crate::tracks::scan::Scan;
use crate::tracks::trace::Trace;
use crate::tracks::track::{PROFILE_PARTS, Track};

/// The widths of the boxcars that find patches, in channels.
const WIDTHS: [usize; 4] = [1, 4, 16, 64];
/// The −ln of the chance that noise makes a boxcar part of a patch: about one in a million.
const LEAST_RARITY: f64 = 14.0;
/// What each patch after a signal's first loses of its rarity, for the places in which it could have lain.
const RARITY_OF_A_PLACE: f64 = 8.0;
/// One cell's tail is known less well than that of a long sum: smoothing in time makes its rarity
/// a third too high. So rarities are divided by this.
const TAIL_CAUTION: f64 = 1.5;
/// A signal is reported if noise gives it a thousand times less often than the search allows: this is ln
/// 1000.
const LEAST_EXCESS: f64 = 6.9;
/// A signal may be missing from this many rows in turn, as where it crosses a carrier.
const LONGEST_GAP: usize = 2;
/// The most such signals that are listed. A piece with more is crowded.
const MOST_SIGNALS: usize = 256;

/// Neighbouring bright channels of one row.
struct Patch {
    row: usize,
    channels: Range<usize>,
    /// Its power above the noise, in units of one channel's noise.
    energy: f64,
    /// The mean of its channels, weighted by that power.
    middle: f64,
    /// The width of a flat-topped line with the same sum of powers and of their squares.
    width: f64,
    /// The rarity of its rarest boxcar.
    rarity: f64,
}

/// The patches of a scan, in order of row and then of channel.
pub struct Patches(Vec<Patch>);

impl Patches {
    pub fn find(waterfall: &Waterfall) -> Self {
        let terms = WIDTHS.map(|width| waterfall.extent().terms(&(0..1), width));
        let means = terms.map(|terms| mean_of_rarity(terms, LEAST_RARITY) as f32);
        let of_row = |row: usize| {
            let cells = waterfall.row(row);
            let mut bright = Vec::new();
            waterfall.tier().vectorise(
                #[inline(always)]
                || bright_boxcars(cells, means, &mut bright),
            );
            bright.sort_by_key(|(channels, ..)| channels.start);
            let mut joined = Vec::<(Range<usize>, [f32; WIDTHS.len()])>::new();
            for (channels, level, mean) in bright {
                if joined.last().is_none_or(|(last, _)| channels.start > last.end + 2) {
                    joined.push((channels.clone(), [0.0; WIDTHS.len()]));
                }
                let (last, peaks) = joined.last_mut().expect("one was added");
                last.end = last.end.max(channels.end);
                peaks[level] = peaks[level].max(mean);
            }
            joined.into_iter().map(move |(channels, peaks)| {
                let rarities = terms.iter().zip(peaks).filter(|&(_, peak)| peak > 0.0);
                let rarities = rarities.map(|(&terms, peak)| rarity(terms, peak.into()));
                Patch::new(row, channels, cells, rarities.fold(0.0, f64::max))
            })
        };
        Self(waterfall.extent().all().into_par_iter().flat_map_iter(of_row).collect())
    }

    /// The signals that `tracks` do not explain, and whether there were too many to give them all.
    pub fn unexplained(
        mut self,
        waterfall: &Waterfall,
        tracks: &[Trace],
        odds: &Odds,
    ) -> (Vec<Trace>, bool) {
        let extent = waterfall.extent();
        let mut is_explained = vec![false; self.0.len()];
        for (trace, row) in
            tracks.iter().flat_map(|trace| extent.all().map(move |row| (trace, row)))
        {
            let time_s = extent.time_s(row as f64);
            if trace.track.times_s().gap_to(Span::around(time_s, 0.0)) > extent.time_bin_s {
                continue;
            }
            let reach_hz = trace.reach_hz + 2.0 * waterfall.channel_hz();
            let near = waterfall.channels_in(Span::around(trace.track.path().at(time_s), reach_hz));
            let first = self.0.partition_point(|p| (p.row, p.channels.end) < (row, near.start));
            let end = self.0.partition_point(|p| (p.row, p.channels.start) <= (row, near.end));
            is_explained[first..end].fill(true);
        }
        let mut is_explained = is_explained.into_iter();
        self.0.retain(|_| is_explained.next() == Some(false));

        let boxcars_per_hz = 4.0 / 3.0 * extent.time_bins as f64 / waterfall.channel_hz();
        let threshold = libm::log(boxcars_per_hz / odds.expected_per_hz);
        // Smoothing in time carries one peak of noise into so many rows, which are then one piece of evidence.
        let rows_alike = waterfall.red_noise_factor(0.0, 1);
        let excess = |signal: &[&Patch]| {
            let rarities = signal.iter().map(|patch| patch.rarity - RARITY_OF_A_PLACE);
            let together =
                (rarities.clone().sum::<f64>() / rows_alike).max(rarities.fold(0.0, f64::max));
            (together + RARITY_OF_A_PLACE) / TAIL_CAUTION - threshold
        };
        let signals = self.signals().into_iter().map(|signal| (excess(&signal), signal));
        let mut signals = Vec::from_iter(signals.filter(|&(excess, _)| excess >= LEAST_EXCESS));
        signals.sort_by(|a, b| b.0.total_cmp(&a.0));
        let kept = signals.iter().take(MOST_SIGNALS);
        let traces = kept.map(|(excess, signal)| trace(signal, *excess, waterfall)).collect();
        (traces, signals.len() > MOST_SIGNALS)
    }

    /// Groups the patches. A drifting tone moves by its own width in each row, so a patch joins the
    /// first that lies so near in one of the rows before.
    fn signals(&self) -> Vec<Vec<&Patch>> {
        let patches = &self.0;
        let mut signals = Vec::<Vec<&Patch>>::new();
        let mut numbers = Vec::with_capacity(patches.len());
        for patch in patches {
            let earlier = (1..=patch.row.min(LONGEST_GAP + 1)).find_map(|back| {
                let reach = back * patch.channels.len() + 2;
                let (row, lowest) = (patch.row - back, patch.channels.start.saturating_sub(reach));
                let first = patches.partition_point(|p| (p.row, p.channels.end) < (row, lowest));
                let near = &patches[first];
                (near.row == row && near.channels.start <= patch.channels.end + reach)
                    .then_some(first)
            });
            let number = earlier.map_or(signals.len(), |index| numbers[index]);
            signals.resize_with(signals.len().max(number + 1), Vec::new);
            signals[number].push(patch);
            numbers.push(number);
        }
        signals
    }
}

/// Adds the channels, the place in [`WIDTHS`] and the mean of each boxcar that passes its `least`.
#[inline(always)]
fn bright_boxcars(
    cells: &[f32],
    least: [f32; WIDTHS.len()],
    bright: &mut Vec<(Range<usize>, usize, f32)>,
) {
    const BLOCK: usize = 1024;
    let mut buffers = [[0.0; BLOCK / 4]; WIDTHS.len()];
    for (start, block) in (0..).step_by(BLOCK).zip(cells.chunks(BLOCK)) {
        let mut means = block;
        for (level, buffer) in buffers.iter_mut().enumerate() {
            if math::largest(means) > least[level] {
                let width = WIDTHS[level];
                let passing =
                    (start..).step_by(width).zip(means).filter(|(_, m)| **m > least[level]);
                bright.extend(passing.map(|(first, &mean)| (first..first + width, level, mean)));
            }
            for (mean, [a, b, c, d]) in buffer.iter_mut().zip(means.as_chunks().0) {
                *mean = 0.25 * ((a + b) + (c + d));
            }
            means = &buffer[..means.len() / 4];
        }
    }
}

impl Patch {
    fn new(row: usize, channels: Range<usize>, cells: &[f32], rarity: f64) -> Self {
        let sum = |term: fn(f64, f64) -> f64| {
            channels.clone().map(|c| term(c as f64, f64::from(cells[c]) - 1.0)).sum::<f64>()
        };
        let energy = sum(|_, rise| rise).max(f64::MIN_POSITIVE);
        let squares = sum(|_, rise| rise * rise);
        let middle = sum(|channel, rise| channel * rise * rise) / squares;
        Self { row, energy, middle, width: (energy * energy / squares).max(1.0), rarity, channels }
    }
}

fn trace(patches: &[&Patch], excess: f64, waterfall: &Waterfall) -> Trace {
    let extent = waterfall.extent();
    let channel_hz = waterfall.channel_hz();
    let rows = patches[0].row..patches[patches.len() - 1].row + 1;
    let energy = patches.iter().map(|patch| patch.energy).sum::<f64>();
    let width = patches.iter().map(|patch| patch.energy * patch.width).sum::<f64>() / energy;
    let width_hz = width * channel_hz;
    let point = |patch: &&Patch| Point {
        time_s: extent.time_s(patch.row as f64),
        frequency_hz: waterfall.offset_hz(patch.middle),
        weight: patch.energy,
        drift: None,
    };
    let mut line = Line::through(patches.iter().map(point));
    // One row shows no drift, but the drift cannot have swept more than the patch.
    line.drift_hz_per_s = if rows.len() > 1 { line.drift_hz_per_s } else { 0.0 };
    let span_s = extent.span_s(&rows);
    let rise = energy / (width * rows.len() as f64);
    let mut profile = vec![0.0; PROFILE_PARTS];
    for patch in patches {
        let share = (PROFILE_PARTS as f64 / extent.time_bins as f64).min(1.0);
        profile[patch.row * PROFILE_PARTS / extent.time_bins] +=
            (patch.energy * channel_hz * share) as f32;
    }
    let track = Track {
        time_s: extent.middle_s(&rows),
        span_s,
        offset_hz: line.at(extent.middle_s(&rows)),
        drift_hz_per_s: line.drift_hz_per_s,
        bend_hz_per_s2: 0.0,
        width_hz: (width_hz - extent.smear_hz(line.drift_hz_per_s)).max(channel_hz),
        bin_hz: width_hz,
        drift_error_hz_per_s: width_hz / span_s,
        power: 1.0 + rise,
        snr: rise * extent.terms(&rows, width.round() as usize).sqrt(),
        strength: rise * width_hz,
        excess,
        profile,
    };
    Trace::new(track, width_hz)
}
