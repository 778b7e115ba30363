//! Excising the interference from a filterbank, in three passes over its channels.
//!
//! ```text
//! 1. each channel -> baseline, statistics -> the mask
//! 2. masked channels -> sums in sub-bands -> templates of the hum and of each undispersed burst
//! 3. each channel -> less its baseline and its share of each template -> a clean series
//! ```
//!
//! Only the third pass makes anything as large as the filterbank. It takes one channel at a time, and
//! needs nothing but the small model that the first two leave.

use std::ops::Range;

use rayon::prelude::*;

use super::baseline::Baseline;
use super::channels::{self, Statistics};
use super::series::{add_scaled, dot, part, runs, united};
use super::zero_dm::{self, Filtered, SUBBANDS, Sweep};
use super::{blips, hum};
use crate::compute::simd::Tier;

/// The blocks of all channels together from which their variances are measured, at least. Each channel
/// gets 128, which give its deviation to 0.8%.
const VARIANCE_BLOCKS: usize = 1 << 13;
/// Where a burst raises the mean channel by this many deviations, its own noise and its fine structure
/// are not negligible, so the filter cannot leave plain noise, and the samples are masked.
const OVERWHELMING: f32 = 1.0;

/// Hum with this share of a channel's variance has inflated its deviation by 1%, so that is measured again.
const LOUD_HUM: f32 = 0.02;
/// The deviations are also measured again if there is a burst in every so many samples, and so in a quarter of
/// the blocks that give the variance.
const CROWDED: usize = 256;

/// Fills or changes the samples of one channel.
type ByChannel<'a> = &'a (dyn Fn(usize, &mut [f32]) + Sync);

/// A filterbank to clean. Its channels are numbered from the highest down.
pub struct Filterbank<'a> {
    /// The samples in each channel.
    pub len: usize,
    pub sample_s: f64,
    /// Gives a channel as it was recorded, with NaN for what was not.
    pub read: ByChannel<'a>,
    /// Adds test signals to a channel's series, before anything is excised.
    pub plant: ByChannel<'a>,
    /// Whether the user has masked each channel.
    pub is_masked: Vec<bool>,
    /// The samples by which each channel lags the first, at the highest DM that is sought.
    pub delays: Vec<f64>,
    /// Slower changes than over so many samples are the receiver's.
    pub baseline: usize,
    /// Whether interference is masked in time and frequency.
    pub is_masking: bool,
    /// The frequencies whose hum is sought.
    pub hums_hz: Vec<f64>,
    /// The samples that a typical signal takes to cross the band. With 0, no burst is filtered.
    pub typical_sweep: f64,
    /// Whether pulses that sweep upwards are sought too.
    pub is_two_sided: bool,
    pub tier: Tier,
}

/// The shape in time of some interference, as the mean channel has it.
struct Template {
    first: usize,
    values: Vec<f32>,
    /// The scalar products of `values` with itself, and with the mean channel.
    energy: f32,
    in_mean: f32,
}

impl Template {
    fn new(first: usize, values: Vec<f32>, mean_channel: &[f32], tier: Tier) -> Self {
        let energy = dot(&values, &values, tier).max(f32::MIN_POSITIVE);
        Self { first, energy, in_mean: dot(&values, mean_channel, tier), values }
    }

    /// Subtracts as much of it as fits a channel best. Interference has a spectrum of its own, so that
    /// gain differs among the channels. Its mean over them is 1.
    fn subtract(&self, series: &mut [f32], tier: Tier) {
        let series = &mut series[self.first..][..self.values.len()];
        let gain = 1.0 + (dot(&self.values, series, tier) - self.in_mean) / self.energy;
        add_scaled(series, &self.values, -gain, tier);
    }
}

/// What is to be taken out of a filterbank.
pub struct Excision<'a> {
    filterbank: &'a Filterbank<'a>,
    /// The baseline of each channel, or `None` if it is masked throughout. Its gaps include the channel's blips.
    baselines: Vec<Option<Baseline>>,
    /// For each sub-band, a template for each frequency of hum.
    hums: Vec<Vec<Template>>,
    bursts: Vec<Template>,
    /// The samples that are masked in every channel, in order.
    blanked: Vec<Range<usize>>,
    /// The frequencies whose hum was found.
    pub hums_hz: Vec<f64>,
    /// What the zero-DM filter takes.
    pub filtered: Vec<Filtered>,
}

impl<'a> Excision<'a> {
    /// The first two passes.
    pub fn measure(filterbank: &'a Filterbank<'a>) -> Self {
        let &Filterbank { len, baseline, is_masking, tier, .. } = filterbank;
        let count = filterbank.delays.len();
        let blocks = (VARIANCE_BLOCKS / count).max(128);
        let measure = |row: &mut Vec<f32>, channel: usize| {
            if filterbank.is_masked[channel] {
                return (None, None);
            }
            (filterbank.read)(channel, row);
            let baseline = Baseline::measure(row, baseline, blocks, tier);
            let statistics =
                baseline.as_ref().filter(|_| is_masking && count > 1).map(|baseline| {
                    baseline.apply(row, tier);
                    (filterbank.plant)(channel, row);
                    Statistics::measure(row, tier)
                });
            (baseline, statistics)
        };
        let (baselines, statistics) =
            (0..count).into_par_iter().map_init(|| vec![0.0; len], measure).unzip();
        let mut excision = Self {
            filterbank,
            baselines,
            hums: Vec::new(),
            bursts: Vec::new(),
            blanked: Vec::new(),
            hums_hz: Vec::new(),
            filtered: Vec::new(),
        };
        excision.mask(statistics);
        if is_masking || filterbank.typical_sweep > 0.0 {
            excision.fit_templates();
            let is_loud =
                excision.hums.iter().flatten().any(|hum| hum.energy > LOUD_HUM * len as f32);
            if is_loud || excision.bursts.len() * CROWDED > len {
                excision.remeasure(blocks);
                excision.fit_templates();
            }
        }
        excision
    }

    /// The third pass, for one channel: sets `series` to its clean samples.
    pub fn clean(&self, channel: usize, series: &mut [f32]) {
        let Some(baseline) = self.read(channel, series) else { return series.fill(0.0) };
        let subband = ((channel + 1) * self.hums.len()).saturating_sub(1) / self.baselines.len();
        for template in self.hums.get(subband).into_iter().flatten().chain(&self.bursts) {
            template.subtract(series, self.filterbank.tier);
        }
        baseline.gaps.iter().chain(&self.blanked).for_each(|gap| series[gap.clone()].fill(0.0));
    }

    /// Whether any of a channel is left.
    pub fn is_live(&self, channel: usize) -> bool {
        self.baselines[channel].is_some()
    }

    /// The samples of a channel that are masked, in order.
    pub fn masked(&self, channel: usize) -> Vec<Range<usize>> {
        match &self.baselines[channel] {
            Some(baseline) => united([&baseline.gaps[..], &self.blanked].concat()),
            None => std::iter::once(0..self.filterbank.len).collect(),
        }
    }

    /// Sets each channel's deviation to that of its clean series.
    fn remeasure(&mut self, blocks: usize) {
        let Filterbank { len, tier, .. } = *self.filterbank;
        let measure = |series: &mut Vec<f32>, channel: usize| {
            self.clean(channel, series);
            self.baselines[channel]
                .as_ref()
                .map(|baseline| baseline.remeasured(series, blocks, tier))
        };
        let channels = (0..self.baselines.len()).into_par_iter();
        let deviations: Vec<_> = channels.map_init(|| vec![0.0; len], measure).collect();
        for (baseline, deviation) in
            self.baselines.iter_mut().flatten().zip(deviations.into_iter().flatten())
        {
            baseline.deviation = deviation;
        }
    }

    /// Sets `series` to a live channel, with no template subtracted yet.
    fn read(&self, channel: usize, series: &mut [f32]) -> Option<&Baseline> {
        let baseline = self.baselines[channel].as_ref()?;
        (self.filterbank.read)(channel, series);
        baseline.apply(series, self.filterbank.tier);
        (self.filterbank.plant)(channel, series);
        Some(baseline)
    }

    fn subbands(&self) -> Vec<Range<usize>> {
        let (channels, count) = (self.baselines.len(), self.baselines.len().min(SUBBANDS));
        (0..count).map(|subband| part(channels, count, subband)).collect()
    }

    /// The root of the number of live channels among some, or 1 if there are none.
    fn root(&self, channels: Range<usize>) -> f32 {
        (self.baselines[channels].iter().flatten().count().max(1) as f32).sqrt()
    }

    /// The series of some channels together.
    fn sum(&self, channels: Range<usize>) -> Vec<f32> {
        let Filterbank { len, tier, .. } = *self.filterbank;
        let gain = self.root(channels.clone()).recip();
        let [mut sums, mut series] = [(); 2].map(|()| vec![0.0; len]);
        for channel in channels {
            if self.read(channel, &mut series).is_some() {
                add_scaled(&mut sums, &series, gain, tier);
            }
        }
        sums
    }

    fn mask(&mut self, mut statistics: Vec<Option<Statistics>>) {
        let is_outlier = channels::outliers(&statistics);
        // A run may skip one channel, as a faint scintle does that only just stands out.
        let is_in_run = |at: usize| {
            is_outlier[at] || at > 0 && is_outlier[at - 1] && is_outlier.get(at + 1) == Some(&true)
        };
        let runs = runs(is_outlier.len(), is_in_run);
        let local = runs.into_par_iter().filter(|run| !self.is_scintle(run, &is_outlier));
        for channel in local.collect::<Vec<_>>().into_iter().flatten().filter(|&at| is_outlier[at])
        {
            (self.baselines[channel], statistics[channel]) = (None, None);
        }
        let blips = blips::find(&mut statistics, &self.filterbank.delays, self.filterbank.len);
        for (baseline, blips) in self.baselines.iter_mut().zip(blips) {
            if let Some(Baseline { gaps, .. }) = baseline {
                *gaps = united([&gaps[..], &blips].concat());
            }
        }
    }

    /// Whether what makes a run of channels outliers is dispersed: within the run, or from it to the
    /// channels on one side of it.
    fn is_scintle(&self, run: &Range<usize>, is_outlier: &[bool]) -> bool {
        let Filterbank { delays, tier, .. } = self.filterbank;
        let is_echoed = |upper: Range<usize>, lower: Range<usize>| {
            let most_lag = (delays[lower.end - 1] - delays[upper.start]) as usize;
            channels::is_echoed(&self.sum(upper), &self.sum(lower), most_lag, *tier)
        };
        let middle = run.start.midpoint(run.end);
        // Channels further off are delayed enough to show even at a low DM.
        let (gap, width) = (delays.len() / 4, (4 * run.len()).min(delays.len() / 8));
        let is_quiet = |channels: &Range<usize>| {
            is_outlier
                .get(channels.clone())
                .is_some_and(|all| !all.is_empty() && !all.contains(&true))
        };
        let below = run.end + gap..run.end + gap + width;
        let above = run.start.saturating_sub(gap + width)..run.start.saturating_sub(gap);
        run.len() >= 2
            && (is_echoed(run.start..middle, middle..run.end)
                || match is_quiet(&below) {
                    true => is_echoed(run.clone(), below),
                    false => is_quiet(&above) && is_echoed(above, run.clone()),
                })
    }

    /// The series of all channels together, from those of the sub-bands.
    fn zero_dm(&self, subbands: &[Vec<f32>]) -> Vec<f32> {
        let mut sums = vec![0.0; self.filterbank.len];
        for (series, weight) in subbands.iter().zip(self.weights()) {
            add_scaled(&mut sums, series, weight, self.filterbank.tier);
        }
        sums
    }

    /// The weight of each sub-band's series in that of all channels.
    fn weights(&self) -> Vec<f32> {
        let whole = self.root(0..self.baselines.len());
        self.subbands().into_iter().map(|channels| self.root(channels) / whole).collect()
    }

    /// The second pass.
    fn fit_templates(&mut self) {
        (self.bursts, self.filtered) = (Vec::new(), Vec::new());
        let subbands = self.fit_hum();
        self.fit_bursts(subbands);
    }

    /// Finds the hum, and gives the series of the sub-bands without it.
    fn fit_hum(&mut self) -> Vec<Vec<f32>> {
        let Filterbank { sample_s, tier, .. } = *self.filterbank;
        let mut subbands: Vec<_> =
            self.subbands().into_par_iter().map(|channels| self.sum(channels)).collect();
        self.hums = subbands.iter().map(|_| Vec::new()).collect();
        self.hums_hz.clear();
        for &hz in &self.filterbank.hums_hz {
            let zero_dm = self.zero_dm(&subbands);
            subbands.push(zero_dm);
            let found_hz = hum::find(&subbands, sample_s, hz, tier);
            let zero_dm = subbands.pop().expect("it was just pushed");
            let Some(found_hz) = found_hz else { continue };
            let before = subbands.clone();
            let hums = hum::Comb::new(&zero_dm, sample_s, found_hz).remove(&mut subbands);
            for (subband, (channels, (hum, series))) in
                self.subbands().into_iter().zip(hums.into_iter().zip(before)).enumerate()
            {
                let root = self.root(channels);
                let [hum, series] =
                    [hum, series].map(|all| Vec::from_iter(all.iter().map(|v| v / root)));
                self.hums[subband].push(Template::new(0, hum, &series, tier));
            }
            self.hums_hz.push(hz);
        }
        subbands
    }

    fn fit_bursts(&mut self, mut subbands: Vec<Vec<f32>>) {
        let &Filterbank { sample_s, typical_sweep, is_two_sided, tier, ref delays, .. } =
            self.filterbank;
        let mut zero_dm = self.zero_dm(&subbands);
        let mut blanked = Vec::new();
        if self.filterbank.is_masking {
            blanked = zero_dm::dropouts(&zero_dm, sample_s, tier);
            blanked.iter().for_each(|dip| zero_dm[dip.clone()].fill(0.0));
        }
        let whole = delays[delays.len() - 1].max(f64::MIN_POSITIVE);
        let delay = |channels: Range<usize>| delays[channels.start.midpoint(channels.end)] / whole;
        let delays = self.subbands().into_iter().map(delay).collect();
        let weights = self.weights();
        let around = |bins: Range<usize>| {
            let weighted = |(series, weight): (&Vec<f32>, &f32)| {
                series[bins.clone()].iter().map(|value| value * weight).collect()
            };
            subbands.iter().zip(&weights).map(weighted).collect()
        };
        let sweep = Sweep { delays, typical_bins: typical_sweep, narrowest: 1, is_two_sided };
        let root = self.root(0..self.baselines.len());
        for burst in sweep.undispersed(&zero_dm, sample_s, around, tier) {
            let first = burst.extent.start;
            let mean = Vec::from_iter(zero_dm[burst.extent.clone()].iter().map(|sum| sum / root));
            // A fainter burst may overlap this one, and then finds it gone.
            zero_dm[burst.extent.clone()].fill(0.0);
            let overwhelmed = runs(mean.len(), |at| mean[at] > OVERWHELMING);
            blanked.extend(overwhelmed.iter().map(|run| first + run.start..first + run.end));
            let template = Template::new(first, mean.clone(), &mean, tier);
            let take = |(series, weight): (&mut Vec<f32>, &f32)| {
                let series = &mut series[burst.extent.clone()];
                let gain = dot(&mean, series, tier) / template.energy;
                let taken = series.iter_mut().zip(&mean).map(|(value, &mean)| {
                    let taken = if mean > OVERWHELMING { *value } else { gain * mean };
                    *value -= taken;
                    weight * taken
                });
                taken.collect()
            };
            let subbands = subbands.iter_mut().zip(&weights).map(take).collect();
            self.filtered.push(Filtered { first, step: 1, subbands });
            self.bursts.push(template);
        }
        self.blanked = united(blanked);
    }
}
