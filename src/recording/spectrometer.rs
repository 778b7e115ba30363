//! What the instrument did to a filterbank's powers: their scale, and its coarse channels.
//!
//! Headers seldom say, so both are measured, once for a file, from its first spectra.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::data::{Coarse, Powers};
use super::filterbank::Filterbank;
use crate::compute::simd::Tier;
use crate::error::Result;
use crate::math;

/// The cells that are read, and the most channels among them.
const SAMPLE_CELLS: usize = 1 << 22;
const SAMPLE_CHANNELS: usize = 1 << 21;
/// The cells that are calibrated together.
const CHUNK: usize = 512;
/// In a coarse channel of fewer fine ones, the DC spike is lost in the noise of its bin.
const FEWEST_FOR_A_SPIKE: usize = 64;
/// A DC spike stands this many standard deviations above both its neighbours.
const SPIKE_SIGMAS: f32 = 6.0;
/// The standard deviation of Gaussian noise, over the median of its absolute values.
const SIGMAS_PER_MEDIAN: f32 = 1.4826;

/// How stored numbers become powers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    /// They are powers.
    #[default]
    Linear,
    /// A power is 10^((number − `level`) / 10).
    Decibels { level: f32 },
    /// The mean was taken away, or there are only a few levels. A power is (number − `zero`)·`gain`.
    Offset { zero: f32, gain: f32 },
}

/// What a search for tones must know of a filterbank, beyond its axes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spectrometer {
    pub scale: Scale,
    /// Whether the noise spans so few whole numbers that it often repeats a value.
    pub has_few_levels: bool,
    pub coarse: Option<Coarse>,
    /// The place in each coarse channel of the spike that the digitiser's DC offset makes.
    pub dc_place: Option<usize>,
}

impl Spectrometer {
    /// Measures a filterbank. Also gives a sentence for each finding that the user should check.
    pub fn measure(filterbank: &Filterbank) -> Result<(Self, Vec<String>)> {
        let Filterbank { rows, channels, row_s, channel_hz, .. } = *filterbank;
        let stated = filterbank.coarse_len.filter(|&len| (2..=channels).contains(&len));
        // Two coarse channels cannot show more than the header does, so less is read.
        let is_settled = stated.is_some_and(|len| 2 * len >= SAMPLE_CHANNELS);
        let width = channels.min(if is_settled { 1 << 14 } else { SAMPLE_CHANNELS });
        let first = (channels - width) / 2;
        let height = (SAMPLE_CELLS / width).min(rows).min(64);
        let mut sample = filterbank.read_with_gaps(0..height, first..first + width)?;

        let mut found = Self::of_scale(&sample.values, (2.0 * row_s * channel_hz) as f32);
        found.calibrate(&mut sample, 0);
        let logs = log_spectrum(&sample);
        let repeating = Repeating::of(&logs);
        let len =
            stated.or_else(|| repeating.period().filter(|_| filterbank.coarse_len != Some(1)));
        if let Some(len) = len {
            // The transform puts 0 Hz at index len/2, in the file's own order of channels.
            let middle = if filterbank.descending { len - 1 - len / 2 } else { len / 2 };
            let spike = repeating.spike_place(len).filter(|_| len >= FEWEST_FOR_A_SPIKE);
            let is_whole = channels.is_multiple_of(len);
            // A cut-out may start anywhere in a coarse channel.
            let offset = match spike {
                Some(place) => (middle + len - (first + place) % len) % len,
                None if is_whole => 0,
                None => len - (first + repeating.edge_place(len)) % len,
            };
            found.coarse = Some(Coarse { len, offset: offset % len });
            let has_spike = spike.is_some() || (is_whole && stated.is_some());
            found.dc_place = (has_spike && len >= FEWEST_FOR_A_SPIKE).then_some(middle);
        }

        let mut warnings = Vec::from_iter(match found.scale {
            Scale::Decibels { .. } => Some("its values are taken for decibels".into()),
            Scale::Offset { .. } => Some(
                "its values have no true zero, so strengths rest on the radiometer equation".into(),
            ),
            Scale::Linear => None,
        });
        if let (None, Some(len)) = (stated, len) {
            let spikes = if found.dc_place.is_some() { ", and its DC spike is masked" } else { "" };
            warnings.push(format!(
                "the spectrum repeats every {len} channels, so that is taken for a coarse \
                 channel{spikes}: if it is not one, set --coarse-width"
            ));
        }
        Ok((found, warnings))
    }

    /// Finds the scale of some cells, each of which should be the mean of `terms` powers.
    fn of_scale(cells: &[f32], terms: f32) -> Self {
        let finite = cells.chunks_exact(16).filter(|run| run.iter().any(|&cell| cell != run[0]));
        let mut values = Vec::new();
        let mut residuals = Vec::new();
        for run in finite.step_by((cells.len() >> 18).max(1)) {
            let start = values.len();
            values.extend(run.iter().filter(|cell| cell.is_finite()));
            // Among a few levels, zero is a value like any other.
            let is_live =
                |cell: &f32| *cell != 0.0 || run.iter().all(|v| v.fract() == 0.0 && *v < 16.0);
            let live = Vec::from_iter(values[start..].iter().copied().filter(is_live));
            let mean = math::mean(&live);
            residuals.extend(live.iter().map(|cell| cell - mean));
        }
        if residuals.is_empty() {
            return Self::default();
        }
        let is_whole = values.iter().all(|value| value.fract() == 0.0);
        let [lowest, first, level, last] = quantiles(&mut values, [1e-4, 0.01, 0.5, 0.99]);
        let [low, under, middle, over, high] =
            quantiles(&mut residuals, [0.02, 0.1, 0.5, 0.9, 0.98]);
        // Four fifths of Gaussian noise lie within 1.28σ, and the mean of a run takes a 16th of σ².
        let deviation = (over - under) / (2.0 * 1.2816 * (15.0_f32 / 16.0).sqrt());
        // Powers lean towards high values and their logarithms towards low ones. Noise gives this
        // measure of the lean a standard deviation of about 1/√count.
        let lean = (high + low - 2.0 * middle) / (high - low);
        let lean = lean * (residuals.len() as f32).sqrt();
        // In decibels, noise has a standard deviation of 4.34/√terms at any level, or √2 times that in
        // one polarisation. Powers would have one of level/√terms.
        let has_decibel_spread = (3.0..7.5).contains(&(deviation * terms.max(1.0).sqrt()));
        let is_decibels = level.abs() < 300.0
            && (last < 0.0
                || (lean < -5.0 && first < 0.0)
                || (has_decibel_spread
                    && !is_whole
                    && lean < if level > 15.0 { 5.0 } else { -5.0 }));

        let scale = if is_decibels {
            Scale::Decibels { level }
        } else if first < 0.0 || (is_whole && last < 16.0) {
            // The radiometer equation places the zero, but no power can lie under it.
            let zero = (level - deviation * terms.sqrt()).min(lowest - 0.01 * deviation);
            Scale::Offset { zero, gain: (level - zero).recip() }
        } else {
            Scale::Linear
        };
        Self { scale, has_few_levels: is_whole && deviation < 8.0, ..Self::default() }
    }

    /// Turns stored numbers into powers, and masked cells into zeros. Those are the NaNs, the zeros,
    /// the DC spikes, and the cells that a pipeline has filled with a constant. `first` is the
    /// filterbank's number for the lowest of the channels.
    pub fn calibrate(&self, powers: &mut Powers, first: usize) {
        Tier::available()[0].vectorise(
            #[inline(always)]
            || self.calibrate_inline(powers, first),
        );
    }

    #[inline(always)]
    fn calibrate_inline(&self, powers: &mut Powers, first: usize) {
        let Powers { channels, ref mut values, .. } = *powers;
        let mut filled = Vec::new();
        // One pass does it all. A triple reaches only forward, to cells that are still as they were stored.
        for start in (0..values.len()).step_by(CHUNK) {
            if !self.has_few_levels {
                add_filled_cells(values, start, channels, &mut filled);
            }
            let end = values.len().min(start + CHUNK);
            self.convert(&mut values[start..end]);
        }
        filled.into_iter().for_each(|cells| values[cells].fill(0.0));
        powers.coarse = self.coarse.map(|coarse| coarse.from(first));
        if let Some((coarse, place)) = powers.coarse.zip(self.dc_place) {
            for row in powers.values.chunks_mut(channels) {
                coarse.channels_at(place, channels).for_each(|channel| row[channel] = 0.0);
            }
        }
    }

    #[inline(always)]
    fn convert(&self, values: &mut [f32]) {
        let mut convert = |power: &dyn Fn(f32) -> f32| {
            let cells = values.iter_mut().filter(|value| self.has_few_levels || **value != 0.0);
            cells.for_each(|value| *value = power(*value));
        };
        match self.scale {
            Scale::Linear => {}
            Scale::Decibels { level } => convert(&|value| libm::exp10f((value - level) / 10.0)),
            Scale::Offset { zero, gain } => convert(&|value| (value - zero) * gain),
        }
        // Most chunks need no change, and are then not written back to memory.
        let is_power = |value: f32| (value > 0.0) & (value < f32::INFINITY);
        if values.iter().map(|&value| u32::from(!is_power(value))).sum::<u32>() > 0 {
            values
                .iter_mut()
                .for_each(|value| *value = if is_power(*value) { *value } else { 0.0 });
        }
    }

    /// Whether a measurement could have given it. One from a file is trusted only if so.
    pub fn is_valid(&self) -> bool {
        self.coarse.is_none_or(|Coarse { len, offset }| {
            (2..1 << 32).contains(&len) && offset < len && self.dc_place.is_none_or(|dc| dc < len)
        })
    }

    pub fn is_plain(&self) -> bool {
        *self == Self::default()
    }
}

fn quantiles<const N: usize>(values: &mut [f32], shares: [f64; N]) -> [f32; N] {
    let count = values.len() as f64;
    shares.map(|share| *values.select_nth_unstable_by((share * count) as usize, f32::total_cmp).1)
}

/// Adds the cells that are one of three equal neighbours, in frequency or in time, of which the first lies
/// in the chunk at `start`. Noise has none.
#[inline(always)]
fn add_filled_cells(values: &[f32], start: usize, channels: usize, filled: &mut Vec<Range<usize>>) {
    for step in [1, channels] {
        let Some(last) = values.get(start + 2 * step..) else { continue };
        let triples = values[start..].iter().zip(&values[start + step..]).zip(last).take(CHUNK);
        let are_equal = triples.map(|((a, b), c)| (a == b) & (b == c) & (*a != 0.0));
        if are_equal.clone().fold(false, |any, is| any | is) {
            let cells = (start..).zip(are_equal).filter(|&(_, is)| is).map(|(cell, _)| cell);
            for run in Vec::from_iter(cells).chunk_by(|a, b| a + 1 == *b) {
                let moved = |by: usize| run[0] + by * step..run[0] + by * step + run.len();
                filled.extend([0, 1, 2].map(moved));
            }
        }
    }
}

/// The logarithm of each channel's mean power. A masked channel repeats the one before it.
fn log_spectrum(powers: &Powers) -> Vec<f32> {
    let mut totals = vec![(0.0, 0.0_f32); powers.channels];
    for row in powers.values.chunks(powers.channels) {
        for ((total, count), &power) in totals.iter_mut().zip(row) {
            *total += power;
            *count += if power > 0.0 { 1.0 } else { 0.0 };
        }
    }
    let log = |last: &mut f32, &(total, count): &(f32, f32)| {
        *last = if (total / count).is_normal() { libm::logf(total / count) } else { *last };
        Some(*last)
    };
    totals.iter().scan(0.0, log).collect()
}

/// What may repeat from one coarse channel to the next, in the logarithm of a spectrum.
struct Repeating<'a> {
    logs: &'a [f32],
    /// The steps from each channel to the next, clipped so that no one carrier outweighs the rest.
    steps: Vec<f32>,
    /// The channels that stand far above both their neighbours.
    spikes: Vec<usize>,
    /// The standard deviation of one channel.
    error: f32,
}

impl<'a> Repeating<'a> {
    fn of(logs: &'a [f32]) -> Self {
        let mut steps = Vec::from_iter(logs.array_windows().map(|[a, b]| b - a));
        let sizes = steps.iter().step_by((steps.len() >> 14) | 1).map(|step| step.abs());
        let mut sizes = Vec::from_iter(sizes.filter(|&size| size > 0.0).chain([f32::MAX]));
        let error = SIGMAS_PER_MEDIAN * math::median(&mut sizes) / 2f32.sqrt();
        let is_spike =
            |&channel: &usize| steps[channel - 1].min(-steps[channel]) > SPIKE_SIGMAS * error;
        let spikes = (1..steps.len()).filter(is_spike).collect();
        let most = 2.0 * SPIKE_SIGMAS * error;
        steps.iter_mut().for_each(|step| *step = step.clamp(-most, most));
        Self { logs, steps, spikes, error }
    }

    /// The place at which three quarters of the coarse channels, and at least two, have a spike.
    fn spike_place(&self, len: usize) -> Option<usize> {
        let mut places = Vec::from_iter(self.spikes.iter().map(|spike| spike % len));
        places.sort_unstable();
        let commonest = places.chunk_by(usize::eq).max_by_key(|same| same.len())?;
        let chances = (self.logs.len() - commonest[0]).div_ceil(len);
        (commonest.len() >= 2 && 4 * commonest.len() >= 3 * chances).then_some(commonest[0])
    }

    /// The first place of a coarse channel: where the level jumps by a different step in each, or else
    /// where they are weakest.
    fn edge_place(&self, len: usize) -> usize {
        let most = |score: &dyn Fn(usize) -> f32| {
            let scores = (0..len.min(self.steps.len())).map(|place| (place, score(place)));
            scores.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
        };
        let count = (self.steps.len() / len).max(1);
        let sum = |values: &[f32], place: usize, term: fn(f32) -> f32| {
            values[place..].iter().step_by(len).take(count).map(|&value| term(value)).sum::<f32>()
        };
        let (before_jump, squares) = most(&|place| {
            let total = sum(&self.steps, place, |step| step);
            sum(&self.steps, place, |step| step * step) - total * total / count as f32
        });
        if squares > count as f32 * (SPIKE_SIGMAS * self.error).powi(2) {
            return before_jump + 1;
        }
        most(&|place| -sum(self.logs, place, |log| log)).0
    }

    /// The width of a coarse channel, if four or more show it by their spikes or by their shape.
    /// Transforms have lengths of the form 2ᵃ3ᵇ5ᶜ, so only those are tried.
    fn period(&self) -> Option<usize> {
        let odd_parts = [1, 3, 9].into_iter().flat_map(|n| (0..5).map(move |c| n * 5_usize.pow(c)));
        let lens = odd_parts.flat_map(|odd| (3..24).map(move |a| (odd as u64) << a));
        let range = FEWEST_FOR_A_SPIKE as u64..=self.logs.len() as u64 / 4;
        let mut lens =
            Vec::from_iter(lens.filter(|len| range.contains(len)).map(|len| len as usize));
        lens.sort_unstable();
        if let Some(&len) = lens.iter().find(|&&len| self.spike_place(len).is_some()) {
            return Some(len);
        }
        // The autocorrelation of the steps peaks at each multiple of the period. Noise gives it a
        // standard deviation of about 1.2/√count.
        let steps = &self.steps[..self.steps.len().min(1 << 17)];
        lens.retain(|&len| len <= steps.len() / 3);
        let echo = |lag: usize| {
            let products = steps.iter().zip(&steps[lag..]).map(|(a, b)| a * b);
            products.sum::<f32>() / (steps.len() - lag) as f32
        };
        let echoes = Vec::from_iter(lens.iter().map(|&len| (len, echo(len))));
        let &(best, highest) = echoes.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let is_period = |&&(len, echo): &&(usize, f32)| best % len == 0 && echo > 0.8 * highest;
        let &(len, _) = echoes.iter().find(is_period)?;
        // One slope or one hump also has steps that are alike, but at every lag.
        let least = 9.0 * echo(0) / (steps.len() as f32).sqrt();
        (highest - echo(len / 2).max(0.0) > least && echo(2 * len) > 0.5 * highest).then_some(len)
    }
}
