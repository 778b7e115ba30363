//! The fast folding algorithm (FFA; Staelin 1969) on one series.
//!
//! A series is cut into m rows of p bins, the *base* period. The cyclic tree adds them with every
//! *drift* δ from 0 to m − 1 bins, which folds at p² / (p − δ/(m−1)) bins. Boxcar matched filters
//! then run along each profile. Every base is screened in 16-bit integers, and those that may pass are
//! folded again in f32, whose numbers decide.

use std::ops::Range;

use rayon::prelude::*;

use super::stretch::red_noise;
use super::train::Ephemeris;
use crate::compute::simd::Tier;
use crate::compute::tree::{Cyclic, Summand};
use crate::dispersed::chance;
use crate::dispersed::periods::{FoldOctave, Trial};
use crate::dispersed::plan::Plan;
use crate::math::{self, Span};

/// The widths of the boxcars, in bins. Each is about 1.5 times the last, so a flat pulse between two loses
/// about 10% of its S/N, and a round one less. Those over a third of the period are not tried.
const WIDTHS: [usize; 9] = [1, 2, 3, 4, 6, 9, 13, 19, 28];
/// The bins past one turn that the widest boxcar reads, rounded up to whole vectors.
const OVERHANG: usize = 32;

/// The folds of one octave through one stretch, and their threshold.
pub struct Grid<'a> {
    pub octave: &'a FoldOctave,
    /// The bins in a series.
    len: usize,
    /// The periods that are asked for, in bins.
    periods: Span,
    /// The trials factor: the boxcars of this octave, times the number of octaves, which share the false alarms.
    pub tries: f64,
    /// The most folds that noise may give, on average.
    false_alarms: f64,
}

/// The best boxcar that passes at one base.
#[derive(Clone, Copy)]
pub struct Peak {
    pub base: usize,
    drift: usize,
    phase: usize,
    width: usize,
    /// The S/N in white noise.
    pub raw_snr: f64,
    /// The S/N against the measured noise.
    snr: f64,
}

/// A trial's series with a mean of 0, and the deviation of one bin as each width of boxcar sees it.
struct Levelled {
    bins: Vec<f32>,
    deviations: [f64; WIDTHS.len()],
}

impl<'a> Grid<'a> {
    pub fn new(plan: &Plan, octave: &'a FoldOctave, samples: u64, false_alarms: f64) -> Self {
        let Span { low, high } = plan.settings.period_s.expect("an octave has periods");
        let periods = Span { low: low / octave.bin_s, high: high / octave.bin_s };
        let len = (samples >> octave.level) as usize;
        let mut grid = Self { octave, len, periods, tries: 0.0, false_alarms };
        // The trial at DM 0 lists nothing unflagged if it lies outside the range.
        let dms = plan.settings.dm.widened(octave.dm_step);
        let trials =
            octave.trials().filter(|trial| trial.dm != 0.0 || dms.holds(Span::around(0.0, 0.0)));
        let phases = |trial: &Trial| {
            trial.bases.clone().map(|base| base * grid.drifts(base).len()).sum::<usize>()
        };
        let boxcars = trials.map(|trial| phases(trial) as f64).sum::<f64>() * WIDTHS.len() as f64;
        grid.tries = boxcars.max(1.0) * plan.folds.octaves.len() as f64;
        grid
    }

    /// The drifts whose periods are asked for, and the next beyond each end.
    fn drifts(&self, base: usize) -> Range<usize> {
        let (turns, base) = (self.len / base, base as f64);
        let drift = |period: f64| (turns as f64 - 1.0) * (base - base * base / period);
        let last = (drift(self.periods.high).ceil() as usize).min(turns.saturating_sub(1));
        (drift(self.periods.low) as usize).min(last)..last + 1
    }

    /// The S/N that a pulse 4 bins wide needs at the shortest period.
    pub fn least_snr(&self) -> f64 {
        let base = self.octave.trials().map(|trial| trial.bases.start).min().unwrap_or(1);
        self.threshold(base, WIDTHS[3])
    }

    fn threshold(&self, base: usize, width: usize) -> f64 {
        let noise = (self.len / base * width) as f64 * self.octave.noise;
        chance::snr_with_chance(noise, self.false_alarms / self.tries)
    }

    /// ln of the chance that noise gives an S/N in one boxcar that fills a share of the turn.
    pub fn log_chance(&self, duty: f64, snr: f64) -> f64 {
        chance::log_chance((self.len as f64 * duty * self.octave.noise).max(1.0), snr)
    }

    /// Whether a chance is so small that noise gives too few of them.
    pub fn is_rare(&self, log_chance: f64) -> bool {
        log_chance <= libm::log(self.false_alarms / self.tries)
    }

    /// −log₁₀ of the number of folds with such a chance that noise gives. One that has passed keeps at
    /// least the threshold's.
    pub fn significance(&self, log_chance: f64) -> f64 {
        -(log_chance + libm::log(self.tries)).min(libm::log(self.false_alarms))
            / std::f64::consts::LN_10
    }

    /// A peak of the series at some DM.
    pub fn ephemeris(&self, peak: &Peak, dm: f64) -> Ephemeris {
        let (bin_s, base) = (self.octave.bin_s, peak.base as f64);
        let turns = (self.len / peak.base) as f64;
        Ephemeris {
            period_s: bin_s * base * base / (base - peak.drift as f64 / (turns - 1.0)),
            dm,
            epoch_s: (peak.phase as f64 + 0.5 * peak.width as f64) * bin_s,
            width_s: peak.width as f64 * bin_s,
        }
    }

    /// The peak of each of some rising bases that has one. Unless it `is_screened`, every base is
    /// folded in f32.
    pub fn peaks(
        &self,
        mut bins: Vec<f32>,
        bases: &[usize],
        is_screened: bool,
        tier: Tier,
    ) -> Vec<Peak> {
        // Masked bins add no noise to a fold.
        let live = bins.iter().filter(|&&bin| bin != 0.0).count();
        if live == 0 {
            return Vec::new();
        }
        let root_live = (live as f64 / bins.len() as f64).sqrt();
        let deviations = WIDTHS.map(|width| red_noise(&bins, width) * root_live);
        let mean = math::sum(&bins) / live as f32;
        bins.iter_mut().for_each(|bin| *bin = if *bin == 0.0 { 0.0 } else { *bin - mean });
        let series = Levelled { bins, deviations };
        let bases = if is_screened { self.screen(&series, bases, tier) } else { bases.to_vec() };
        let peak = |cyclic: &mut _, base| self.peak(&series, base, cyclic);
        bases.into_par_iter().map_init(|| Cyclic::new(tier), peak).flatten_iter().collect()
    }

    /// The bases at which a boxcar may pass.
    fn screen(&self, series: &Levelled, bases: &[usize], tier: Tier) -> Vec<usize> {
        // The threshold fills about two thirds of 16 bits, so a sum that stops at their end still passes.
        let most_turns = self.len / bases[0];
        let widest = series.deviations.iter().copied().fold(1.0, f64::max);
        let deviation = widest * ((most_turns * WIDTHS[WIDTHS.len() - 1]) as f64).sqrt();
        let scale = (f64::from(i16::MAX) / (12.0 * deviation)).min(64.0);
        let whole = |value: f32| (value + 0.5f32.copysign(value)) as i16;
        let counts = Vec::from_iter(series.bins.iter().map(|bin| whole(bin * scale as f32)));
        let sum_of = |counts: &[i16]| counts.iter().map(|&count| i64::from(count)).sum::<i64>();
        let sum = sum_of(&counts);
        // Rounding adds noise of variance 1/12, and the margin is 6 deviations of that. Fewer turns
        // than the most need a higher S/N.
        let least_snr: [f64; WIDTHS.len()] = std::array::from_fn(|place| {
            self.threshold(bases[0], WIDTHS[place]) * series.deviations[place] * scale
                - 6.0 / 12f64.sqrt()
        });
        let may_pass = |cyclic: &mut Cyclic<i16>, &base: &usize| {
            let turns = self.len / base;
            let mean = (sum - sum_of(&counts[turns * base..])) as f64 / base as f64;
            let floors = per_width(base, i16::MAX, |place, width| {
                ((width as f64 * mean + least_snr[place] * spread(turns, base, width)) as i16)
                    .saturating_sub(1)
            });
            let mut threes = Vec::new();
            let mut passes = false;
            // The boxcars that span two profiles are noise too, and only flag a little more.
            cyclic.fold(
                &counts,
                base,
                OVERHANG,
                #[inline(always)]
                |_, profiles, _| {
                    passes = passes || Boxcars::new(profiles, &mut threes).any_over(floors)
                },
            );
            passes.then_some(base)
        };
        bases.par_iter().map_init(|| Cyclic::new(tier), may_pass).flatten_iter().collect()
    }

    /// The boxcar of the highest raw S/N that passes at a base, by the exact sums.
    fn peak(&self, series: &Levelled, base: usize, cyclic: &mut Cyclic<f32>) -> Option<Peak> {
        let (turns, drifts) = (self.len / base, self.drifts(base));
        let mean = f64::from(math::sum(&series.bins[..turns * base])) / base as f64;
        let mut best = per_width(base, f32::INFINITY, |_, _| f32::NEG_INFINITY);
        let mut places = [(0, 0); WIDTHS.len()];
        let mut threes = Vec::new();
        cyclic.fold(
            &series.bins,
            base,
            OVERHANG,
            #[inline(always)]
            |first, profiles, len| {
                for (drift, profile) in (first..).zip(profiles.chunks(len)) {
                    let boxcars = Boxcars::new(profile, &mut threes);
                    if !drifts.contains(&drift) || !boxcars.any_over(best) {
                        continue;
                    }
                    for phase in 0..base {
                        let sums = boxcars.at(phase);
                        for place in 0..WIDTHS.len() {
                            if sums[place] > best[place] {
                                best[place] = sums[place];
                                places[place] = (drift, phase);
                            }
                        }
                    }
                }
            },
        );
        let peaks = (0..WIDTHS.len()).filter(|&place| best[place].is_finite()).map(|place| {
            let (width, (drift, phase)) = (WIDTHS[place], places[place]);
            let raw_snr =
                (f64::from(best[place]) - width as f64 * mean) / spread(turns, base, width);
            Peak { base, drift, phase, width, raw_snr, snr: raw_snr / series.deviations[place] }
        });
        let passes =
            |peak: &Peak| self.is_rare(self.log_chance(peak.width as f64 / base as f64, peak.snr));
        peaks.filter(passes).min_by(|a, b| b.raw_snr.total_cmp(&a.raw_snr))
    }
}

/// `value(place, width)` for the widths that are tried at a base, and `untried` for the rest.
fn per_width<T: Copy>(
    base: usize,
    untried: T,
    value: impl Fn(usize, usize) -> T,
) -> [T; WIDTHS.len()] {
    std::array::from_fn(|place| {
        if 3 * WIDTHS[place] <= base { value(place, WIDTHS[place]) } else { untried }
    })
}

/// The deviation of a boxcar less its share of the profile's mean, in noise of variance 1.
fn spread(turns: usize, base: usize, width: usize) -> f64 {
    ((turns * width) as f64 * (1.0 - width as f64 / base as f64)).sqrt()
}

/// The boxcars of all [`WIDTHS`] in a profile. The wider ones are built from sums of three bins.
struct Boxcars<'a, T> {
    bins: &'a [T],
    threes: &'a [T],
}

impl<'a, T: Summand + PartialOrd> Boxcars<'a, T> {
    #[inline(always)]
    fn new(bins: &'a [T], threes: &'a mut Vec<T>) -> Self {
        threes.resize(bins.len(), T::default());
        for (three, ((&a, &b), &c)) in
            threes.iter_mut().zip(bins.iter().zip(&bins[1..]).zip(&bins[2..]))
        {
            *three = a.plus(b).plus(c);
        }
        Self { bins, threes }
    }

    #[inline(always)]
    fn at(&self, phase: usize) -> [T; WIDTHS.len()] {
        Self::of(&self.bins[phase..][..OVERHANG], &self.threes[phase..][..OVERHANG])
    }

    #[inline(always)]
    fn of(bins: &[T], threes: &[T]) -> [T; WIDTHS.len()] {
        let six = threes[0].plus(threes[3]);
        let nine = six.plus(threes[6]);
        let thirteen = nine.plus(threes[9]).plus(bins[12]);
        let nineteen = thirteen.plus(threes[13].plus(threes[16]));
        let widest = nineteen.plus(threes[19].plus(threes[22]).plus(threes[25]));
        [
            bins[0],
            bins[0].plus(bins[1]),
            threes[0],
            threes[0].plus(bins[3]),
            six,
            nine,
            thirteen,
            nineteen,
            widest,
        ]
    }

    /// Whether any boxcar before the overhang is over its width's floor. It has no branch, so it vectorises.
    #[inline(always)]
    fn any_over(&self, floors: [T; WIDTHS.len()]) -> bool {
        let windows =
            self.bins[..self.bins.len() - 1].windows(OVERHANG).zip(self.threes.windows(OVERHANG));
        let mut is_over = false;
        for (bins, threes) in windows {
            let sums = Self::of(bins, threes);
            for place in 0..WIDTHS.len() {
                is_over |= sums[place] > floors[place];
            }
        }
        is_over
    }
}
