//! Searching the series of a whole recording for repeating pulses, by the fast folding algorithm.
//!
//! A series is cut into m rows of p bins, the *base* period. The cyclic tree adds them with every
//! *drift* δ from 0 to m − 1 bins, which folds at p² / (p − δ/(m−1)) bins. Every base is screened in
//! 16-bit integers, and those that may pass are folded again in f32, whose numbers are reported.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::describe::{CURVE_TRIALS, Portrait, coarsely};
use super::exact::roughness;
use super::mask::Mask;
use super::plan::{self, Octave, Plan};
use crate::compute::device::Device;
use crate::compute::simd::Tier;
use crate::compute::tree::{self, Anchor, Cyclic, Summand};
use crate::error::Result;
use crate::math::{self, Span};

/// The widths of the boxes, in bins. Those over a third of the period are not tried.
const WIDTHS: [usize; 9] = [1, 2, 3, 4, 6, 9, 13, 19, 28];
/// The fewest bins in a turn.
pub const LEAST_BINS: usize = 16;
/// The most candidates.
const MOST_FOLDS: usize = 8;
/// The most single pulses that are blanked because they feign a fold. Any more give flagged folds.
const MOST_BURSTS: usize = 16;
/// A turn that lies this many deviations above the others holds a single pulse.
const OUTSTANDING: f64 = 5.0;
/// The bins past one turn that the widest box reads, rounded up to whole vectors.
const OVERHANG: usize = 32;

/// A stretch of one trial's series, in deviations of white noise, as a piece hands it on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Series {
    /// What one count stands for.
    step: f32,
    #[serde(with = "words")]
    counts: Vec<i16>,
}

impl Series {
    /// From the excess in bins whose noise has a variance of `noise`.
    pub fn new(excesses: &[f32], noise: f64) -> Self {
        let deviation = noise.sqrt() as f32;
        let largest = excesses.iter().fold(0.0, |largest, excess| excess.abs().max(largest));
        let step = (largest / deviation / f32::from(i16::MAX)).max(1.0 / 256.0);
        let counts = excesses.iter().map(|excess| whole(excess / (deviation * step))).collect();
        Self { step, counts }
    }

    /// Whether it has so many bins, and a step that sums can bear.
    pub fn is_valid(&self, bins: u64) -> bool {
        self.counts.len() as u64 == bins && (0.0..1e18).contains(&self.step)
    }
}

/// The nearest whole number that 16 bits hold.
fn whole(value: f32) -> i16 {
    (value + 0.5f32.copysign(value)) as i16
}

/// Stores 16-bit numbers as Base64 of their bytes, the low one first.
mod words {
    use serde::{Deserializer, Serializer};

    use crate::text::base64;

    pub fn serialize<S: Serializer>(words: &[i16], to: S) -> Result<S::Ok, S::Error> {
        base64::serialize(&Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())), to)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<i16>, D::Error> {
        let bytes = base64::deserialize(from)?;
        Ok(bytes.as_chunks().0.iter().map(|&word| i16::from_le_bytes(word)).collect())
    }
}

/// One repeating pulse.
#[derive(Clone, Debug, PartialEq)]
pub struct Fold {
    pub period_s: f64,
    /// When its first peak passes the top of the band.
    pub time_s: f64,
    pub dm: f64,
    pub width_s: f64,
    /// The length of the bins in which it was found.
    pub bin_s: f64,
    pub snr: f64,
    /// −log₁₀ of the number as good that noise gives.
    pub significance: f64,
    /// Whether one turn holds over half the excess.
    pub is_one_pulse: bool,
    pub portrait: Portrait,
}

/// The series of all the pieces of one unbroken recording.
pub struct Folding<'a> {
    pub plan: &'a Plan,
    /// The samples in the recording.
    pub samples: u64,
    /// Each piece's first own sample, and its series by folded octave and trial. Where a piece is
    /// missing, the series are zero.
    pub pieces: Vec<(u64, &'a [Vec<Series>])>,
    /// The most folds that noise may give, on average.
    pub false_alarms: f64,
}

/// The base periods of one series that are still to be searched.
#[derive(Clone)]
struct Site<'a> {
    /// The octave's place among those that are folded.
    place: usize,
    octave: &'a Octave,
    trial: usize,
    bases: Vec<usize>,
}

/// The best box that passes at one base.
#[derive(Clone, Copy)]
struct Peak {
    base: usize,
    drift: usize,
    width: usize,
    raw_snr: f64,
    roughness: f64,
}

impl Folding<'_> {
    /// The folds, best first. Each is masked before the next is sought, so none is a harmonic.
    ///
    /// Every device but the reference, which folds every base exactly, screens on the processor.
    pub fn search(&self, device: &Device) -> Result<Vec<Fold>> {
        let tier = super::host_tier(device)?;
        let is_screened = !matches!(device, Device::Reference);
        let sites_of = |(place, (_, octave))| {
            let octave: &Octave = octave;
            (0..octave.trials).map(move |trial| Site {
                place,
                octave,
                trial,
                bases: octave.bases.clone().collect(),
            })
        };
        let mut sites = Vec::from_iter(self.plan.folded_octaves().enumerate().flat_map(sites_of));
        let mut folds = Vec::new();
        let mut known = Vec::new();
        while folds.len() < MOST_FOLDS {
            let peaks: Vec<_> =
                sites.par_iter().map(|site| self.peaks(site, &known, is_screened, tier)).collect();
            let all = sites
                .iter()
                .zip(&peaks)
                .flat_map(|(site, peaks)| peaks.iter().map(move |peak| (site, peak)));
            let Some((site, peak)) = all.min_by(|a, b| b.1.raw_snr.total_cmp(&a.1.raw_snr)) else {
                break;
            };
            match self.describe(site, peak, &known) {
                (_, Some(burst)) if known.len() - folds.len() < MOST_BURSTS => known.push(burst),
                (fold, _) => {
                    let Fold { period_s, time_s, width_s, .. } = fold;
                    known.push(Mask::Pulsar { period_s, time_s, width_s });
                    folds.push(fold);
                }
            }
            for (site, peaks) in sites.iter_mut().zip(&peaks) {
                site.bases = peaks.iter().map(|peak| peak.base).collect();
            }
            sites.retain(|site| !site.bases.is_empty());
        }
        Ok(folds)
    }

    /// The tries that a box of an octave competes with. Each octave gets an equal share.
    fn tries(&self, octave: &Octave) -> f64 {
        let bins = (self.samples >> octave.level) as f64 * octave.bases.len() as f64;
        (self.plan.folded_octaves().count() * octave.trials * WIDTHS.len()) as f64 * bins
    }

    /// The S/N that a narrow pulse needs in the first octave that is folded.
    pub fn least_snr(&self) -> Option<f64> {
        let (_, octave) = self.plan.folded_octaves().next()?;
        Some(self.threshold(octave, octave.bases.start, WIDTHS[3]))
    }

    fn threshold(&self, octave: &Octave, base: usize, width: usize) -> f64 {
        let turns = (self.samples >> octave.level) as usize / base;
        plan::snr_with_chance(
            (turns * width) as f64 * octave.noise,
            self.false_alarms / self.tries(octave),
        )
    }

    /// One whole series with a mean of 0 and what is `known` masked, and its roughness for each
    /// width, which is measured with them in it.
    fn series(&self, site: &Site, trial: usize, known: &[Mask]) -> (Vec<f32>, [f64; WIDTHS.len()]) {
        let Site { place, octave, .. } = *site;
        let mut series = vec![0.0; (self.samples >> octave.level) as usize];
        for (first, all) in &self.pieces {
            let Series { step, counts } = &all[place][trial];
            let bins = series.iter_mut().skip((first >> octave.level) as usize);
            bins.zip(counts).for_each(|(bin, &count)| *bin = f32::from(count) * step);
        }
        let deviation = octave.noise.sqrt() as f32;
        let roughness = WIDTHS.map(|width| roughness(&series, deviation, width, octave.noise));
        let first_s = self.plan.time_s(octave, trial, 0, 1);
        known.iter().for_each(|mask| mask.apply(&mut series, first_s, octave.bin_s));
        let mean = math::mean(&series);
        series.iter_mut().for_each(|bin| *bin -= mean);
        (series, roughness)
    }

    fn peaks(&self, site: &Site, known: &[Mask], is_screened: bool, tier: Tier) -> Vec<Peak> {
        let (series, roughness) = self.series(site, site.trial, known);
        let bases = if is_screened {
            self.screen(site, &series, &roughness, tier)
        } else {
            site.bases.clone()
        };
        let peak = |cyclic: &mut _, base| self.peak(site.octave, &series, &roughness, base, cyclic);
        bases.into_par_iter().map_init(|| Cyclic::new(tier), peak).flatten_iter().collect()
    }

    /// The bases at which a box may pass.
    fn screen(
        &self,
        site: &Site,
        series: &[f32],
        roughness: &[f64; WIDTHS.len()],
        tier: Tier,
    ) -> Vec<usize> {
        // The threshold fills about two thirds of 16 bits, so a sum that stops at their end still passes.
        let most_turns = series.len() / site.bases[0];
        let roughest = roughness.iter().copied().fold(1.0, f64::max);
        let deviation = roughest * ((most_turns * WIDTHS[WIDTHS.len() - 1]) as f64).sqrt();
        let scale = (f64::from(i16::MAX) / (12.0 * deviation)).min(64.0);
        let counts = Vec::from_iter(series.iter().map(|bin| whole(bin * scale as f32)));
        let sum_of = |counts: &[i16]| counts.iter().map(|&count| i64::from(count)).sum::<i64>();
        let sum = sum_of(&counts);
        // Rounding adds noise of variance 1/12, and the margin is 6 deviations of that. Fewer turns
        // than the most need a higher S/N.
        let least_snr: [f64; WIDTHS.len()] = std::array::from_fn(|place| {
            let threshold = self.threshold(site.octave, site.bases[0], WIDTHS[place]);
            threshold * roughness[place] * scale - 6.0 / 12f64.sqrt()
        });
        let may_pass = |cyclic: &mut Cyclic<i16>, &base: &usize| {
            let turns = counts.len() / base;
            let mean = (sum - sum_of(&counts[turns * base..])) as f64 / base as f64;
            let floors = per_width(base, i16::MAX, |place, width| {
                ((width as f64 * mean + least_snr[place] * spread(turns, base, width)) as i16)
                    .saturating_sub(1)
            });
            let mut threes = Vec::new();
            let mut passes = false;
            // The boxes that span two profiles are noise too, and only flag a little more.
            cyclic.fold(
                &counts,
                base,
                OVERHANG,
                #[inline(always)]
                |_, profiles, _| {
                    passes = passes || Boxes::new(profiles, &mut threes).any_over(floors)
                },
            );
            passes.then_some(base)
        };
        site.bases.par_iter().map_init(|| Cyclic::new(tier), may_pass).flatten_iter().collect()
    }

    /// The box of the highest raw S/N that passes at a base, by the exact sums.
    fn peak(
        &self,
        octave: &Octave,
        series: &[f32],
        roughness: &[f64; WIDTHS.len()],
        base: usize,
        cyclic: &mut Cyclic<f32>,
    ) -> Option<Peak> {
        let turns = series.len() / base;
        let mean = f64::from(math::sum(&series[..turns * base])) / base as f64;
        let mut best = per_width(base, f32::INFINITY, |_, _| f32::NEG_INFINITY);
        let mut drifts = [0; WIDTHS.len()];
        let mut threes = Vec::new();
        cyclic.fold(
            series,
            base,
            OVERHANG,
            #[inline(always)]
            |first, profiles, len| {
                for (drift, profile) in (first..).zip(profiles.chunks(len)) {
                    let boxes = Boxes::new(profile, &mut threes);
                    if !boxes.any_over(best) {
                        continue;
                    }
                    for sums in (0..base).map(|phase| boxes.at(phase)) {
                        for place in 0..WIDTHS.len() {
                            if sums[place] > best[place] {
                                best[place] = sums[place];
                                drifts[place] = drift;
                            }
                        }
                    }
                }
            },
        );
        let peaks = (0..WIDTHS.len()).filter(|&place| best[place].is_finite()).map(|place| {
            let width = WIDTHS[place];
            let raw_snr =
                (f64::from(best[place]) - width as f64 * mean) / spread(turns, base, width);
            Peak { base, drift: drifts[place], width, raw_snr, roughness: roughness[place] }
        });
        let least = -libm::log10(self.false_alarms);
        let passing = peaks.filter(|peak| self.significance(octave, peak) >= least);
        passing.min_by(|a, b| b.raw_snr.total_cmp(&a.raw_snr))
    }

    fn significance(&self, octave: &Octave, peak: &Peak) -> f64 {
        let turns = (self.samples >> octave.level) as usize / peak.base;
        let noise = (turns * peak.width) as f64 * octave.noise;
        plan::significance(noise, peak.raw_snr / peak.roughness, self.tries(octave))
    }

    /// The fold and, if it passes only by one bright pulse, the mask of that pulse.
    fn describe(&self, site: &Site, peak: &Peak, known: &[Mask]) -> (Fold, Option<Mask>) {
        let Site { octave, trial, .. } = *site;
        let &Peak { base, drift, width, roughness, .. } = peak;
        let (series, _) = self.series(site, trial, known);
        let turns = series.len() / base;
        let coordinates = Vec::from_iter((0..turns).map(|turn| turn as f64));
        let shifts = tree::shifts(&coordinates, drift as i32, Anchor::First);
        // The profile of some turns, less its mean.
        let profile_of = |series: &[f32], turns: std::ops::Range<usize>| {
            let mut profile = vec![0.0; base];
            for turn in turns {
                let (early, late) =
                    series[turn * base..][..base].split_at(shifts[turn] as usize % base);
                profile
                    .iter_mut()
                    .zip(late.iter().chain(early))
                    .for_each(|(sum, &bin)| *sum += f64::from(bin));
            }
            let mean = profile.iter().sum::<f64>() / base as f64;
            profile.iter_mut().for_each(|sum| *sum -= mean);
            profile
        };
        let in_box = |profile: &[f64], phase: usize| {
            (phase..phase + width).map(|bin| profile[bin % base]).sum::<f64>()
        };
        let best_phase = |profile: &[f64]| {
            (0..base)
                .min_by(|&a, &b| in_box(profile, b).total_cmp(&in_box(profile, a)))
                .unwrap_or(0)
        };
        let profile = profile_of(&series, 0..turns);
        let phase = best_phase(&profile);
        let excess = in_box(&profile, phase);
        let in_turn = |turn| (turn, in_box(&profile_of(&series, turn..turn + 1), phase));
        let (brightest, most) =
            (0..turns).map(in_turn).max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        let is_one_pulse = most > excess / 2.0;
        let of_rest = Peak { raw_snr: (excess - most) / spread(turns - 1, base, width), ..*peak };
        let is_feigned = most - excess / turns as f64 > OUTSTANDING * spread(1, base, width)
            && self.significance(octave, &of_rest) < -libm::log10(self.false_alarms);
        let burst = is_feigned.then(|| {
            let bin = brightest * base + (phase + shifts[brightest] as usize) % base;
            let sweep_s = self.plan.settings.dm.width() * self.plan.band.sweep_s();
            let reach_s = sweep_s + 2.0 * width as f64 * octave.bin_s;
            Mask::Burst(Span::around(self.plan.time_s(octave, trial, bin, width), reach_s))
        });

        let centred = |turns: std::ops::Range<usize>| {
            let deviation = (turns.len() as f64).sqrt();
            let mut profile = profile_of(&series, turns);
            profile.rotate_left((phase + width / 2 + base.div_ceil(2)) % base);
            Vec::from_iter(profile.iter().map(|sum| coarsely(sum / deviation)))
        };
        let point = |trial: usize| {
            let profile = profile_of(&self.series(site, trial, known).0, 0..turns);
            let snr =
                in_box(&profile, best_phase(&profile)) / spread(turns, base, width) / roughness;
            [octave.dm(trial) as f32, coarsely(snr)]
        };
        let parts = turns.min(24);
        let trials =
            trial.saturating_sub(CURVE_TRIALS)..(trial + CURVE_TRIALS + 1).min(octave.trials);
        let portrait = Portrait {
            waterfall: (0..parts)
                .map(|part| centred(part * turns / parts..(part + 1) * turns / parts))
                .collect(),
            profile: centred(0..turns),
            dm_curve: trials.into_par_iter().map(point).collect(),
        };
        let period_s =
            octave.bin_s * (base * base) as f64 / (base as f64 - drift as f64 / (turns - 1) as f64);
        let fold = Fold {
            period_s,
            time_s: self.plan.time_s(octave, trial, phase, width).rem_euclid(period_s),
            dm: octave.dm(trial),
            bin_s: octave.bin_s,
            width_s: width as f64 * octave.bin_s,
            snr: peak.raw_snr / roughness,
            significance: self.significance(octave, peak),
            is_one_pulse,
            portrait,
        };
        (fold, burst)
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

/// The deviation of a box less its share of the profile's mean, in noise of variance 1.
fn spread(turns: usize, base: usize, width: usize) -> f64 {
    ((turns * width) as f64 * (1.0 - width as f64 / base as f64)).sqrt()
}

/// The boxes of all [`WIDTHS`] in a profile. The wider ones are built from sums of three bins.
struct Boxes<'a, T> {
    bins: &'a [T],
    threes: &'a [T],
}

impl<'a, T: Summand + PartialOrd> Boxes<'a, T> {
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

    /// Whether any box before the overhang is over its width's floor. It has no branch, so it vectorises.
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
