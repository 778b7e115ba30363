//! What is said and shown of a pulse that has been accepted.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::band::{Band, lag};
use super::chance;
use super::cluster::{Accepted, Track};
use super::exact::Prepared;
use super::parts::Brightest;
use super::plan::{BOXCAR_REACH, Grouping, Octave, Plan, Stage};

/// The pulses of a piece that get diagnostic plots.
const PLOTTED: usize = 8;
/// The most rows in a waterfall.
const ROWS: usize = 32;
/// The bins in a pulse's plots.
const BINS: usize = 64;
/// The trials to each side in the curve of S/N against DM.
pub const CURVE_TRIALS: usize = 24;
/// The trials, and the bins, to each side in which members are counted.
const MEMBER_TRIALS: usize = 4;
const MEMBER_BINS: usize = 6;

/// One single pulse.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pulse {
    /// The best boxcar. Its time runs from the piece's first own sample.
    #[serde(flatten)]
    pub track: Track,
    /// The track's raw S/N, divided by the red-noise factor of the series around it.
    pub snr: f64,
    /// −log₁₀ of the number as good that noise gives in this piece.
    pub significance: f64,
    /// How much less excess it could have had, and still passed.
    pub spare: f64,
    /// The time for which it stays over half its height, if that is far longer than the widest boxcar.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub full_width_s: Option<f64>,
    /// Whether it lies in a small part of the band, and is not dispersed within that.
    pub is_narrowband: bool,
    /// The boxcars that pass within 4 trials and 6 bins of it, itself included.
    pub members: usize,
    /// Only the leading pulses of a piece have them.
    #[serde(rename = "portrait")]
    pub diagnostics: Option<Diagnostics>,
}

/// The data of a candidate's diagnostic plots. All values are in deviations of the noise.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Diagnostics {
    /// The rows of the dedispersed waterfall, from the highest frequency down. For a fold they are
    /// the parts of the recording, from the first. Each is as long as the profile.
    pub waterfall: Vec<Vec<f32>>,
    /// The sum over the band, or over the turns, with the pulse in the middle.
    pub profile: Vec<f32>,
    /// The S/N at neighbouring trials, as pairs of DM and S/N.
    pub dm_curve: Vec<[f32; 2]>,
}

impl Pulse {
    /// Whether it crosses its band in under two of its own widths.
    pub fn is_undispersed(&self, sweep_s: f64) -> bool {
        let width_s = self.full_width_s.unwrap_or(self.track.width_s);
        Track { width_s, ..self.track }.is_undispersed(sweep_s)
    }

    /// The limits are loose. They keep a pulse from a foreign file near its piece, and fit to draw.
    pub(super) fn is_valid(&self, plan: &Plan, own: u64) -> bool {
        let Track { time_s, width_s, bin_s, excess, raw_snr, band_hz, .. } = self.track;
        let reach_s = (own + 16 * plan.alignment()) as f64 * plan.band.sample_s;
        let can_be_drawn = |Diagnostics { waterfall, profile, dm_curve }: &Diagnostics| {
            waterfall.len() <= ROWS
                && waterfall.iter().chain([profile]).all(|row| row.len() == BINS)
                && dm_curve.len() <= 2 * CURVE_TRIALS + 1
        };
        [time_s.abs(), width_s, bin_s].iter().all(|seconds| (0.0..=reach_s).contains(seconds))
            && [excess, raw_snr, self.snr].iter().all(|&value| value > 0.0)
            && band_hz.is_none_or(|band| 0.0 < band.low && band.low < band.high && band.high < 1e16)
            && self.diagnostics.as_ref().is_none_or(can_be_drawn)
    }
}

/// To a tenth, which is enough to draw and short to store.
pub fn coarsely(value: f64) -> f32 {
    ((value * 10.0).round() / 10.0) as f32
}

/// The pulses of a piece, in the same order. Those that may be from the sky get their plots first.
pub fn all(prepared: &Prepared, accepted: &[Accepted]) -> Vec<Pulse> {
    let mut pulses: Vec<_> =
        accepted.par_iter().map(|one| describe(prepared, one, false)).collect();
    let sweep_s = prepared.plan.band.sweep_s();
    let looks_local = |pulse: &Pulse| {
        pulse.is_narrowband || pulse.is_undispersed(sweep_s) || pulse.track.dm < 0.0
    };
    let mut leading = Vec::from_iter(pulses.iter_mut().zip(accepted));
    leading.sort_by_key(|(pulse, _)| looks_local(pulse));
    leading.truncate(PLOTTED);
    leading.into_par_iter().for_each(|(pulse, one)| *pulse = describe(prepared, one, true));
    pulses
}

fn describe(prepared: &Prepared, accepted: &Accepted, is_leading: bool) -> Pulse {
    let &Accepted { flag, track, red_noise, spare } = accepted;
    let plan = prepared.plan;
    let number = usize::from(flag.octave);
    let octave = &plan.octaves[number];
    let [trial, width] = [flag.trial as usize, flag.width.into()];
    let first = i64::from(flag.first);
    let snr = track.raw_snr / red_noise;

    // The boxcar lies `before` bins into the stretch that is looked at.
    let before = if is_leading { (BINS - width) / 2 } else { MEMBER_BINS };
    let len = if is_leading { BINS } else { 2 * MEMBER_BINS + 1 + BOXCAR_REACH };
    let bins = first - before as i64..first + (len - before) as i64;
    let reach = if is_leading { CURVE_TRIALS } else { MEMBER_TRIALS };
    let trials =
        Vec::from_iter(trial.saturating_sub(reach)..(trial + reach + 1).min(octave.trials));
    let series = prepared.with_rows(number, &trials, &bins, |rows, trial| {
        prepared.series(octave, rows, trial, &bins)
    });

    let mut members = 0;
    let near =
        series.iter().zip(&trials).filter(|(_, other)| other.abs_diff(trial) <= MEMBER_TRIALS);
    for (series, _) in near {
        for (&width, need) in octave.widths.iter().zip(&prepared.thresholds[number]) {
            let near = sums(&series[before - MEMBER_BINS..], width).take(2 * MEMBER_BINS + 1);
            members += near.filter(|&excess| excess >= need * red_noise).count();
        }
    }

    let waterfall = waterfall(prepared, accepted, octave, &bins);
    let in_boxcar =
        Vec::from_iter(waterfall.iter().map(|row| row[before..][..width].iter().sum::<f32>()));
    // The waterfall has the whole band, even if the pulse was found in a quarter of it.
    let (noise, whole_noise) =
        (prepared.noises[number], prepared.noises[octave.quarter_of.unwrap_or(number)]);
    let is_narrowband = is_narrowband(&plan.band, &track, &in_boxcar, width as f64 * whole_noise);

    let diagnostics = is_leading.then(|| {
        let scaled = |bins: &[f32], noise: f64| {
            Vec::from_iter(bins.iter().map(|&excess| coarsely(f64::from(excess) / noise.sqrt())))
        };
        let point = |(series, &trial): (&Vec<f32>, &usize)| {
            let excess = sums(series, width).fold(0.0, f64::max);
            [octave.dm(trial) as f32, coarsely(snr * excess / track.excess)]
        };
        let row_noise = whole_noise / waterfall.len() as f64;
        Diagnostics {
            waterfall: waterfall.iter().map(|row| scaled(row, row_noise)).collect(),
            profile: scaled(&series[trial - trials[0]], noise),
            dm_curve: series.iter().zip(&trials).map(point).collect(),
        }
    });
    let terms = width as f64 * noise * prepared.cleaning.terms_share;
    let tries = plan.tries(octave, prepared.own as u64);
    let significance = chance::significance(terms, snr, tries);
    let full_width_s = full_width_s(prepared, accepted);
    Pulse { track, snr, significance, spare, full_width_s, is_narrowband, members, diagnostics }
}

/// The time for which a pulse in the longest bins stays over half its height, if that is over 1.5 boxcars.
///
/// A long burst of interference fills a boxcar at any DM whose sweep fits into it. Judged by that boxcar
/// alone, it would seem dispersed.
fn full_width_s(prepared: &Prepared, Accepted { flag, track, .. }: &Accepted) -> Option<f64> {
    let (number, width) = (usize::from(flag.octave), usize::from(flag.width));
    let octave = &prepared.plan.octaves[number];
    if prepared.plan.octaves.iter().any(|other| other.level > octave.level) {
        return None;
    }
    let bins = i64::from(flag.first) - BINS as i64..i64::from(flag.first) + BINS as i64;
    let of_trial = |rows: &_, trial| prepared.series(octave, rows, trial, &bins);
    let series = prepared.with_rows(number, &[flag.trial as usize], &bins, of_trial).swap_remove(0);
    let excesses = Vec::from_iter(sums(&series, width));
    let is_high = |excess: &&f64| **excess > 0.5 * track.excess;
    let (earlier, later) = excesses.split_at(BINS);
    let count =
        earlier.iter().rev().take_while(is_high).count() + later.iter().take_while(is_high).count();
    (2 * count > 3 * width).then_some(count as f64 * octave.bin_s)
}

/// Whether a pulse lies in so little of the band that its sweep through the rest was never seen. `parts`
/// are its excess in equal parts of the band, and `noise` is the variance of their sum.
///
/// Repeating fast radio bursts fill only a part of the band too, but sweep through that part.
fn is_narrowband(band: &Band, track: &Track, parts: &[f32], noise: f64) -> bool {
    let variance = noise / parts.len() as f64;
    let brightest =
        Brightest::among(&Vec::from_iter(parts.iter().map(|&excess| (excess.into(), variance))));
    let part_hz = (band.top_hz() - band.bottom_hz()) / parts.len() as f64;
    let [high_hz, low_hz] = [brightest.parts.start, brightest.parts.end - 1]
        .map(|part| band.top_hz() - (part as f64 + 0.5) * part_hz);
    let is_dispersed = track.dm.abs() * lag(low_hz, high_hz) >= 2.0 * track.width_s;
    parts.len() >= 8
        && 2 * brightest.parts.len() <= parts.len()
        && brightest.is_alone()
        && !is_dispersed
}

fn sums(values: &[f32], width: usize) -> impl Iterator<Item = f64> {
    values.windows(width).map(|window| window.iter().sum::<f32>().into())
}

/// Some bins of the band in up to [`ROWS`] equal parts, each with the pulse's delay taken out.
fn waterfall(
    prepared: &Prepared,
    accepted: &Accepted,
    octave: &Octave,
    bins: &Range<i64>,
) -> Vec<Vec<f32>> {
    let plan = prepared.plan;
    let stage = plan.stage_of(octave);
    let trial = accepted.flag.trial as usize;
    let parts = |rows: &super::exact::rows::Rows, shifts: &[i32]| {
        let count = shifts.len().min(ROWS);
        let edge = |part: usize| part * shifts.len() / count;
        Vec::from_iter((0..count).map(|part| rows.sum(edge(part)..edge(part + 1), shifts, bins)))
    };
    // A row can be no narrower than one over the length of a bin.
    let cuts = ROWS.div_ceil(plan.band.centres_hz.len()).next_power_of_two().min(1 << octave.level);
    if plan.band.is_coherent() && cuts > stage.cuts {
        let dm = accepted.track.dm;
        let finer = Stage::new(&plan.band, octave.level, cuts, Grouping::One { dm });
        // The series' own clock is that of its first row at its group's DM.
        let late = (plan.time_s(octave, trial, 0, 0) + 0.5 / finer.row_hz) / octave.bin_s;
        let shift = late.round() as i64;
        let rows = prepared.coherent(&finer).rows(dm, bins.start + shift..bins.end + shift);
        return parts(&rows, &vec![shift as i32; finer.rows_hz.len()]);
    }
    let number = accepted.flag.octave.into();
    let of_trial = |rows: &_, trial| parts(rows, &plan.shifts(octave, trial));
    prepared.with_rows(number, &[trial], bins, of_trial).swap_remove(0)
}
