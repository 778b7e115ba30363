//! Folding at one period and DM, and fitting those two off the grid of trials.

use rayon::prelude::*;

use super::stretch::Subbands;
use super::train::Ephemeris;
use crate::math::{Span, phase};

/// A profile's phase bins for each bin of the series. With two, folding adds almost no blur to the series' own.
const PHASES_IN_BIN: f64 = 2.0;
/// The most parts into which the recording is cut.
const SUBINTEGRATIONS: usize = 24;

/// The sum at each phase of a turn, with the expected peak in the middle.
#[derive(Clone, Debug)]
pub struct Profile {
    pub sums: Vec<f64>,
    /// The variance that white noise gives each sum. Masked bins add none.
    pub variances: Vec<f64>,
}

/// A boxcar in a profile.
#[derive(Clone, Copy, Debug, Default)]
pub struct Boxcar {
    pub first: usize,
    pub width: usize,
    /// In white noise.
    pub snr: f64,
}

impl Profile {
    fn zeros(phases: usize) -> Self {
        Self { sums: vec![0.0; phases], variances: vec![0.0; phases] }
    }

    /// Folds a series whose bins have a `variance`. It starts at bin `first` of the recording.
    fn add(&mut self, series: &[f32], variance: f32, turns: Turns, first: usize) {
        let phases = self.sums.len() as u64;
        let step = phase::fixed(turns.in_bin);
        let mut phase = phase::fixed(turns.at_first).wrapping_add(step.wrapping_mul(first as u64));
        for &bin in series {
            let place = (((phase >> 32) * phases) >> 32) as usize;
            self.sums[place] += f64::from(bin);
            self.variances[place] += if bin == 0.0 { 0.0 } else { variance.into() };
            phase = phase.wrapping_add(step);
        }
    }

    /// The profile of the series of the whole band.
    pub fn of_series(series: &[f32], bin_s: f64, ephemeris: &Ephemeris) -> Self {
        let mut profile = Self::zeros(phases(ephemeris.period_s, bin_s));
        profile.add(series, 1.0, Turns::new(ephemeris, bin_s, 0.0), 0);
        profile
    }

    /// The sum of some profiles, each read so many phases later.
    pub fn sum<'a>(parts: impl IntoIterator<Item = (&'a Self, i64)>, phases: usize) -> Self {
        let mut total = Self::zeros(phases);
        for (part, shift) in parts {
            add_rotated(&mut total.sums, &part.sums, shift);
            add_rotated(&mut total.variances, &part.variances, shift);
        }
        total
    }

    /// The sums less their shares of the whole turn's sum.
    pub fn excesses(&self) -> Vec<f64> {
        let mean = self.sums.iter().sum::<f64>() / self.variance().max(f64::MIN_POSITIVE);
        self.sums.iter().zip(&self.variances).map(|(sum, variance)| sum - mean * variance).collect()
    }

    fn variance(&self) -> f64 {
        self.variances.iter().sum()
    }

    /// The excess and its variance in a boxcar, for each `(first, width)`. Taking away the mean of the
    /// turn, of variance T, leaves a boxcar of variance V with V·(1 − V/T).
    pub fn boxcars(&self) -> impl Fn(usize, usize) -> (f64, f64) + use<> {
        let [excesses, variances] =
            [&self.excesses(), &self.variances].map(|values| running(values));
        let total = self.variance().max(f64::MIN_POSITIVE);
        move |first, width| {
            let variance = variances[first + width] - variances[first];
            (excesses[first + width] - excesses[first], variance * (1.0 - variance / total))
        }
    }

    /// The boxcar of the highest S/N, up to a third of a turn wide.
    pub fn best_boxcar(&self) -> Boxcar {
        let (phases, boxcars) = (self.sums.len(), self.boxcars());
        let better = |best: Boxcar, width: usize| {
            (0..phases).fold(best, |best, first| {
                let (excess, variance) = boxcars(first, width);
                // Comparing squares needs no root.
                let is_better = excess > 0.0
                    && variance > 1e-6
                    && excess * excess > best.snr * best.snr * variance;
                if is_better {
                    Boxcar { first, width, snr: excess / variance.sqrt() }
                } else {
                    best
                }
            })
        };
        // First each width is half as much again as the last, and then they step by a twelfth.
        let fits = |width: &usize| (2..=phases / 3).contains(width);
        let widths =
            std::iter::successors(Some(2), |width| Some(width + width / 2)).take_while(fits);
        let best = widths.fold(Boxcar { width: 2, ..Boxcar::default() }, better);
        let near = (3 * best.width / 4..=4 * best.width / 3).step_by(best.width.div_ceil(12));
        near.filter(fits).fold(best, better)
    }
}

/// The sums of the first 0, 1, 2... values of a turn, through two turns.
fn running(values: &[f64]) -> Vec<f64> {
    let sums = values.iter().chain(values).scan(0.0, |sum, value| {
        *sum += value;
        Some(*sum)
    });
    std::iter::once(0.0).chain(sums).collect()
}

/// `sums[i] += values[i + shift]`, around the turn.
fn add_rotated(sums: &mut [f64], values: &[f64], shift: i64) {
    let (early, late) = values.split_at(shift.rem_euclid(values.len() as i64) as usize);
    let (first, second) = sums.split_at_mut(late.len());
    first.iter_mut().zip(late).for_each(|(sum, value)| *sum += value);
    second.iter_mut().zip(early).for_each(|(sum, value)| *sum += value);
}

fn phases(period_s: f64, bin_s: f64) -> usize {
    (PHASES_IN_BIN * period_s / bin_s).clamp(16.0, 2048.0) as usize
}

/// The pulsar's phase along a series, in turns.
#[derive(Clone, Copy)]
struct Turns {
    /// The phase in the middle of the first bin. A peak is at half a turn.
    at_first: f64,
    /// The step of the phase from one bin to the next.
    in_bin: f64,
}

impl Turns {
    /// For a series in which the signal lags the top of the band by `delay_s`.
    fn new(&Ephemeris { period_s, epoch_s, .. }: &Ephemeris, bin_s: f64, delay_s: f64) -> Self {
        Self {
            at_first: (0.5 * bin_s - delay_s - epoch_s) / period_s + 0.5,
            in_bin: bin_s / period_s,
        }
    }
}

/// A recording folded at one period and DM.
pub struct Folded {
    /// From the highest frequency down.
    pub by_subband: Vec<Profile>,
    /// From the first subintegration.
    pub by_time: Vec<Profile>,
    pub total: Profile,
}

impl Folded {
    pub fn new(subbands: &Subbands, ephemeris: &Ephemeris) -> Self {
        let bin_s = subbands.octave.bin_s;
        let phases = phases(ephemeris.period_s, bin_s);
        let turns = (subbands.len() as f64 * bin_s / ephemeris.period_s) as usize;
        let count = turns.clamp(1, SUBINTEGRATIONS);
        let fold = |((variance, series), delay_s): (&(f32, Vec<f32>), f64)| {
            let subintegration = |number: usize| {
                let bins = crate::rfi::excision::series::part(series.len(), count, number);
                let mut profile = Profile::zeros(phases);
                profile.add(
                    &series[bins.clone()],
                    *variance,
                    Turns::new(ephemeris, bin_s, delay_s),
                    bins.start,
                );
                profile
            };
            Vec::from_iter((0..count).map(subintegration))
        };
        let all: Vec<_> =
            subbands.all.par_iter().zip(subbands.delays_s(ephemeris.dm)).map(fold).collect();
        let sum = |parts: &mut dyn Iterator<Item = &Profile>| {
            Profile::sum(parts.map(|part| (part, 0)), phases)
        };
        let by_subband = Vec::from_iter(all.iter().map(|parts| sum(&mut parts.iter())));
        let by_time =
            (0..count).map(|time| sum(&mut all.iter().map(|parts| &parts[time]))).collect();
        Self { total: sum(&mut by_subband.iter()), by_subband, by_time }
    }
}

/// The straight line along which a pulse runs through some profiles.
#[derive(Clone, Copy, Debug)]
pub struct Line {
    /// The phases by which it lies after the middle of the turn, where x is 0.
    pub offset: f64,
    /// The phases by which it moves for each unit of x.
    pub slope: f64,
}

impl Line {
    /// The best of the lines with some `slopes`, for a pulse that a boxcar of `width` phases fits.
    ///
    /// Each profile has an x: a subintegration's time to fit the period, or a sub-band's delay to fit the DM.
    /// The score is a Gaussian matched filter, whose peak is smooth, unlike a boxcar's.
    pub fn fit(profiles: &[Profile], xs: &[f64], width: usize, slopes: Span) -> Self {
        let rows =
            Vec::from_iter(profiles.iter().map(|profile| smoothed(profile.excesses(), width)));
        let phases = rows[0].len();
        // About the middle of the xs, the offset and the slope are independent.
        let middle = xs.iter().sum::<f64>() / xs.len() as f64;
        let xs = Vec::from_iter(xs.iter().map(|x| x - middle));
        let extent = 2.0 * xs.iter().fold(0.0, |most, x| x.abs().max(most));
        let step = 0.5 * width as f64 / extent.max(f64::MIN_POSITIVE);

        // First a grid on which the ends of the line move by half a width, and then steps that halve.
        let steps = (slopes.width() / step).ceil().max(1.0);
        let mut best = (f64::NEG_INFINITY, 0.0, 0.0);
        for slope in (0..=steps as usize).map(|n| slopes.low + slopes.width() * n as f64 / steps) {
            let mut sums = vec![0.0; phases];
            rows.iter()
                .zip(&xs)
                .for_each(|(row, x)| add_rotated(&mut sums, row, (slope * x).round() as i64));
            for (phase, &sum) in sums.iter().enumerate() {
                if sum > best.0 {
                    best = (sum, phase as f64, slope);
                }
            }
        }
        let scored = |phase: f64, slope: f64| {
            let slope = slope.clamp(slopes.low, slopes.high);
            let score =
                rows.iter().zip(&xs).map(|(row, x)| between(row, phase + slope * x)).sum::<f64>();
            (score, phase, slope)
        };
        best = scored(best.1, best.2);
        for size in (0..16).map(|halving| libm::exp2(-f64::from(halving / 2 + 1))) {
            let (_, phase, slope) = best;
            let [along, across] = [size * 0.5 * width as f64, size * step.min(slopes.width())];
            for (along, across) in [(along, 0.0), (-along, 0.0), (0.0, across), (0.0, -across)] {
                let next = scored(phase + along, slope + across);
                best = if next.0 > best.0 { next } else { best };
            }
        }
        let (_, phase, slope) = best;
        Self { offset: phase + 0.5 - 0.5 * phases as f64 - slope * middle, slope }
    }
}

/// A turn smoothed by three boxcars of about ¾ `width`. Together they are close to the Gaussian that a
/// boxcar of `width` fits best, whose deviation is `width`/2.8.
fn smoothed(mut values: Vec<f64>, width: usize) -> Vec<f64> {
    let (phases, reach) = (values.len(), (3 * width / 8).max(1));
    for _ in 0..3 {
        let running = running(&values);
        for (phase, value) in values.iter_mut().enumerate() {
            let first = (phase + phases - reach) % phases;
            *value = running[first + 2 * reach + 1] - running[first];
        }
    }
    values
}

/// The value of a turn at a fractional phase, on the parabola through the three nearest.
fn between(values: &[f64], phase: f64) -> f64 {
    let nearest = phase.round();
    let [before, at, after] = [-1, 0, 1]
        .map(|step| values[(nearest as i64 + step).rem_euclid(values.len() as i64) as usize]);
    let x = phase - nearest;
    at + 0.5 * x * (after - before + x * (after + before - 2.0 * at))
}
