//! What a search for pulsars tries, and which series each piece stores for it.
//!
//! The fast folding algorithm (FFA) costs in proportion to the bins in a turn, so a series is
//! downsampled until a turn has 128 to 255. Each length of bin thus folds one *octave* of periods.
//!
//! A piece does not store the series of every trial DM. It stores those of 16 *sub-bands*, dedispersed
//! at the DM of a *group* of about 16 neighbouring trials, and a trial adds them with what is left of
//! its delays. That takes as much room as a series for every trial, but a sixteenth of the piece's additions.
//! It also lets a fold's DM be fitted, and its phase be plotted against frequency.

use std::ops::Range;

use super::band::{Band, lag};
use super::settings::{LEAST_TURNS, Settings};
use crate::error::{ErrorKind, Result};
use crate::math::Span;
use crate::rfi::excision::series::part;
use crate::text::seconds;

/// The fewest bins in a turn.
pub const LEAST_BINS: usize = 16;
/// The FFA's *base* periods: the bins in a turn, where the samples are fine enough. They resolve a duty cycle
/// of 1%.
const BASES: Range<usize> = 128..256;
/// The most bins by which the sweeps of a group's trials differ. Dedispersing at the group's middle DM then
/// leaves an outer trial 16 bins of sweep across the band, and so one bin within each of 16 sub-bands.
pub const GROUP_BINS: f64 = 32.0;
/// More trials than this in one octave would take centuries.
const MOST_TRIALS: f64 = 1e6;

/// The folds of one band. It has no octaves if none are asked for.
#[derive(Clone, Debug, Default)]
pub struct FoldPlan {
    /// From the highest frequency down.
    pub subbands: Vec<Subband>,
    /// The rows into which each channel of voltages is cut, at least, to make the sub-bands.
    pub cuts: usize,
    /// From the finest.
    pub octaves: Vec<FoldOctave>,
}

/// Some neighbouring rows of the band.
#[derive(Clone, Debug)]
pub struct Subband {
    /// Which of the channels × `cuts` rows it holds.
    pub rows: Range<usize>,
    /// The mean delay of its rows after the top of the band, for each unit of DM.
    pub delay_s: f64,
    /// The spread of the delays that dedispersion can remove within it, for each unit of DM.
    pub sweep_s: f64,
}

/// The series with one length of bin.
#[derive(Clone, Debug)]
pub struct FoldOctave {
    /// A bin is 2^`level` samples.
    pub level: u32,
    /// The length of a bin.
    pub bin_s: f64,
    /// The number of powers of noise in one bin of the whole band.
    pub noise: f64,
    /// The DM from one trial to the next. Midway between, a pulse is smeared by one bin.
    pub dm_step: f64,
    /// By rising DM.
    pub groups: Vec<Group>,
}

/// The trials that share one set of sub-band series.
#[derive(Clone, Debug)]
pub struct Group {
    /// The DM at which the sub-band series are dedispersed.
    pub dm: f64,
    pub trials: Vec<Trial>,
}

/// One series that is folded.
#[derive(Clone, Debug)]
pub struct Trial {
    pub dm: f64,
    /// The whole periods, in bins, from which it is folded.
    pub bases: Range<usize>,
}

impl FoldPlan {
    /// For a stretch of `samples` in each channel.
    pub fn new(band: &Band, settings: &Settings, samples: u64) -> Result<Self> {
        if let Some(bin_s) = settings.series_bin_s {
            return Ok(Self::of_one_series(band, settings, bin_s));
        }
        let Some(periods_s) = settings.period_s else { return Ok(Self::default()) };
        let mut octaves = Vec::new();
        for level in 0..40 {
            let bin_s = band.bin_s(level);
            let most_bins = (periods_s.high / bin_s).min(((samples >> level) / LEAST_TURNS) as f64);
            let bases = ((periods_s.low / bin_s) as usize).max(LEAST_BINS)
                ..(most_bins as usize).saturating_add(1).min(BASES.end);
            if !bases.is_empty() {
                let dm_step = band.dm_step(level);
                let trials = trials(band, settings, level, dm_step, bases)?;
                let noise = band.noise() * (1u64 << level) as f64;
                let octave = FoldOctave { level, bin_s, noise, dm_step, groups: Vec::new() };
                octaves.extend((!trials.is_empty()).then_some((octave, trials)));
            }
        }
        let Some((finest, _)) = octaves.first() else {
            return Err(ErrorKind::Input.because(format_args!(
                "--period must reach between {} and {}: a turn needs {LEAST_BINS} samples and must \
                 outlast the smearing in one channel, and a fold needs {LEAST_TURNS} turns",
                seconds(
                    (LEAST_BINS as f64 * band.sample_s).max(smear_s(band, settings.nearest_dm()))
                ),
                seconds(samples as f64 * band.sample_s / LEAST_TURNS as f64),
            )));
        };
        let cuts = cuts(band, settings, finest.level);
        let subbands = subbands(band, cuts, settings.subbands);
        let sweep_s = subbands.iter().map(|subband| subband.sweep_s).fold(0.0, f64::max);
        let grouped = |(octave, trials): (FoldOctave, Vec<Trial>)| {
            // The outer trials of a group are smeared by at most one bin within a sub-band.
            let width = if settings.subbands == 1 {
                0.0
            } else {
                octave.bin_s * (2.0 / sweep_s).min(GROUP_BINS / band.sweep_s())
            };
            FoldOctave { groups: groups(trials, width, settings.dm), ..octave }
        };
        Ok(Self { subbands, cuts, octaves: octaves.into_iter().map(grouped).collect() })
    }

    /// For a known pulsar: one group, with no trials.
    fn of_one_series(band: &Band, settings: &Settings, longest_bin_s: f64) -> Self {
        let level =
            (1..40).take_while(|&level| band.bin_s(level) <= longest_bin_s).last().unwrap_or(0);
        let octave = FoldOctave {
            level,
            bin_s: band.bin_s(level),
            noise: band.noise() * (1u64 << level) as f64,
            dm_step: band.dm_step(level),
            groups: vec![Group { dm: settings.dm.low, trials: Vec::new() }],
        };
        let cuts = cuts(band, settings, level);
        Self { subbands: subbands(band, cuts, settings.subbands), cuts, octaves: vec![octave] }
    }

    /// The bins of all the series that are stored for so many samples.
    pub fn series_len(&self, samples: u64) -> u64 {
        let of_octave = |octave: &FoldOctave| {
            (samples >> octave.level)
                .saturating_mul((octave.groups.len() * self.subbands.len()) as u64)
        };
        self.octaves.iter().map(of_octave).fold(0, u64::saturating_add)
    }

    /// The periods that some trial folds.
    pub fn periods_s(&self) -> Option<Span> {
        let of_octave = |octave: &FoldOctave| {
            let bases = octave
                .trials()
                .map(|trial| Span::between(trial.bases.start as f64, trial.bases.end as f64));
            bases
                .reduce(Span::join)
                .map(|bins| Span::between(bins.low * octave.bin_s, bins.high * octave.bin_s))
        };
        self.octaves.iter().filter_map(of_octave).reduce(Span::join)
    }
}

impl FoldOctave {
    /// By rising DM.
    pub fn trials(&self) -> impl Iterator<Item = &Trial> {
        self.groups.iter().flat_map(|group| &group.trials)
    }

    /// The number of the group whose DM is nearest.
    pub fn group_near(&self, dm: f64) -> usize {
        let distance = |&group: &usize| (self.groups[group].dm - dm).abs();
        (0..self.groups.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0)
    }
}

/// The number of rows into which each channel of voltages is cut, to make the sub-bands.
///
/// A row blurs time by one over its width, so rows stay wide enough for 4 of their samples in a bin of 2^`level`.
fn cuts(band: &Band, settings: &Settings, level: u32) -> usize {
    let wanted = settings.subbands.div_ceil(band.centres_hz.len()).next_power_of_two();
    if band.is_coherent() { wanted.min(1 << level.saturating_sub(2)) } else { 1 }
}

/// The time that a pulse takes to cross the highest channel of a filterbank. No dedispersion removes it.
fn smear_s(band: &Band, dm: f64) -> f64 {
    let channel = lag(band.top_hz() - band.channel_hz, band.top_hz());
    if band.is_coherent() { 0.0 } else { dm.abs() * channel }
}

/// The trials of one level, each with those of `bases` that it folds there.
fn trials(
    band: &Band,
    settings: &Settings,
    level: u32,
    dm_step: f64,
    bases: Range<usize>,
) -> Result<Vec<Trial>> {
    let Span { low, high } = settings.dm;
    let is_grouped = settings.subbands > 1;
    let bin_s = band.bin_s(level);
    let bases_at = |dm: f64| {
        // Bins under half the smearing show nothing more. So as the DM rises, each period passes to
        // longer bins, until a turn has the fewest, and is given up once it is smeared out altogether.
        let smear = if is_grouped { smear_s(band, dm) / bin_s } else { 0.0 };
        let folded = match smear {
            ..1.0 if level > 0 => BASES,
            ..2.0 => LEAST_BINS..BASES.end,
            _ => (smear as usize).max(LEAST_BINS)..2 * LEAST_BINS,
        };
        bases.start.max(folded.start)..bases.end.min(folded.end)
    };
    let [first, last] = [(low / dm_step).floor(), (high / dm_step).ceil()];
    if last - first > MOST_TRIALS {
        return Err(ErrorKind::Input.because(
            "that would fold millions of DMs: raise the low end of --period, or narrow --dm",
        ));
    }
    let steps = 0..=if high > low { (last - first) as usize } else { 0 };
    let mut dms = Vec::from_iter(steps.map(|step| (first + step as f64) * dm_step));
    if is_grouped || high == low {
        dms.iter_mut().for_each(|dm| *dm = dm.clamp(low, high));
    }
    let mut trials = Vec::from_iter(dms.into_iter().map(|dm| Trial { dm, bases: bases_at(dm) }));
    trials.retain(|trial| !trial.bases.is_empty());
    // Interference is strongest at DM 0, where it is recognised and taken out of the other trials.
    if is_grouped && settings.nearest_dm() > 0.5 * dm_step && !trials.is_empty() {
        let bases = trials.iter().map(|trial| trial.bases.clone());
        let bases = bases.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default();
        trials.insert(if low > 0.0 { 0 } else { trials.len() }, Trial { dm: 0.0, bases });
    }
    Ok(trials)
}

/// Gathers trials into groups that span at most `width`. A group's DM lies in the range if a trial's does.
fn groups(trials: Vec<Trial>, width: f64, range: Span) -> Vec<Group> {
    let mut groups: Vec<Vec<Trial>> = Vec::new();
    for trial in trials {
        match groups.last_mut() {
            Some(group) if trial.dm - group[0].dm < width => group.push(trial),
            _ => groups.push(vec![trial]),
        }
    }
    let group = |trials: Vec<Trial>| {
        let middle = trials[0].dm.midpoint(trials[trials.len() - 1].dm);
        let dm = if trials.len() > 1 { middle.clamp(range.low, range.high) } else { middle };
        Group { dm, trials }
    };
    groups.into_iter().map(group).collect()
}

fn subbands(band: &Band, cuts: usize, most: usize) -> Vec<Subband> {
    let rows_hz = band.rows_hz(cuts);
    let count = rows_hz.len().min(most);
    // Within a row of voltages dispersion can be removed too, and within a channel of powers it cannot.
    let edge_hz = if band.is_coherent() { 0.5 * band.channel_hz / cuts as f64 } else { 0.0 };
    let subband = |number: usize| {
        let rows = part(rows_hz.len(), count, number);
        let own_hz = &rows_hz[rows.clone()];
        Subband {
            delay_s: own_hz.iter().map(|&hz| lag(hz, band.top_hz())).sum::<f64>()
                / rows.len() as f64,
            sweep_s: lag(own_hz[rows.len() - 1] - edge_hz, own_hz[0] + edge_hz),
            rows,
        }
    };
    (0..count).map(subband).collect()
}
