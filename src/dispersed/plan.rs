//! The plan of a search for single pulses: which DMs are tried, and at which resolutions in time.
//!
//! A pulse reaches frequency f later than the top of the band, by DM·K·(1/f² − 1/top²). To find it,
//! the band is cut into narrow *rows* of power, and the rows are added along that curve. Each DM
//! that is tried is a *trial*, and gives one time series. Neighbouring trials differ by two bins of
//! delay across the band, so a pulse at any DM is smeared by one bin at most.
//!
//! A wide pulse needs neither short bins nor closely spaced trials. So the search is repeated with
//! bins twice as long, again and again. Each repetition is an *octave*, and costs a quarter as much
//! as the one before.
//!
//! A filterbank's rows are its channels. Voltages can do better, since dispersion within a row can
//! be removed coherently before the samples are squared. That is costly, so it is done once for each
//! *group* of neighbouring trials, at the group's middle DM. A *stage* is one way of cutting the band
//! into rows, with its groups. Short bins need wide rows and many groups. From the first octave in
//! which one group serves all DMs, the later octaves keep that stage and add its bins in pairs.
//!
//! Repeating fast radio bursts often fill only a part of the band, and the rest then adds nothing
//! but noise. So each octave of a filterbank is also searched in seven overlapping quarters of the band.

use std::ops::Range;

pub use super::band::{Band, POWER_NOISE, lag};
use super::chance::snr_with_chance;
use super::periods::FoldPlan;
pub use super::settings::Settings;
use crate::compute::tree::{self, Anchor};
use crate::error::{ErrorKind, Result};
use crate::math::{Span, round_half_up};
use crate::rfi::whiten::Spectrum;
use crate::text::{general, seconds};

/// The widths of the boxcars, in bins. All but the finest octave try the last two only.
pub const WIDTHS: [usize; 5] = [1, 2, 3, 4, 6];
/// The bins after its first that a boxcar may hold.
pub const BOXCAR_REACH: usize = 5;

/// A filterbank of fewer channels is not searched in quarters. With this many, the waterfall of a pulse
/// has enough rows to show whether it sweeps through its quarter.
const LEAST_CHANNELS_FOR_QUARTERS: usize = 64;
/// A quarter starts at every eighth of the band, so a burst of an eighth always lies within one.
const QUARTERS: usize = 7;
/// The quarters together may give this share of the false alarms that the whole band may. That fits
/// within the stated number, since neighbouring boxcars are far from independent.
const QUARTERS_SHARE: f64 = 0.25;

/// The samples of a row in each of the short transforms that dedisperse one group, by overlap-save.
pub const BLOCK: usize = 2048;
/// The samples at each end of a block that wrap around, and are dropped.
pub const BLOCK_MARGIN: usize = 128;
/// The samples of a block that are kept.
pub const HOP: usize = BLOCK - 2 * BLOCK_MARGIN;
/// The samples over which a filter with sharp edges rings.
const RINGING: usize = 32;

/// One way of cutting the band into rows of powers.
#[derive(Clone, Debug)]
pub struct Stage {
    /// The powers are summed in bins of 2^`level` samples.
    pub level: u32,
    /// The number of rows into which each channel is cut.
    pub cuts: usize,
    /// The width of a row.
    pub row_hz: f64,
    /// The middle of each row, from the highest down.
    pub rows_hz: Vec<f64>,
    /// How its trials share coherent dedispersion.
    pub grouping: Grouping,
}

/// Which trials are dedispersed together within the rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grouping {
    /// All the trials, in this and the later octaves, at one DM.
    One { dm: f64 },
    /// Each group of `trials` neighbouring trials, at its middle DM. A *batch* of `groups` neighbouring groups
    /// shares one long transform, after which short transforms remove the dispersion that is left for each group.
    Many { trials: usize, groups: usize },
}

impl Stage {
    /// A stage whose bins are 2^`level` samples.
    pub fn new(band: &Band, level: u32, cuts: usize, grouping: Grouping) -> Self {
        let row_hz = band.channel_hz / cuts as f64;
        Self { level, cuts, row_hz, rows_hz: band.rows_hz(cuts), grouping }
    }

    /// The rows' coordinates in the tree: 1/f².
    pub fn coordinates(&self) -> Vec<f64> {
        self.rows_hz.iter().map(|hz| 1.0 / (hz * hz)).collect()
    }

    /// The samples of a row by which its middle lags the top of the band.
    pub fn delay(&self, band: &Band, row: usize, dm: f64) -> f64 {
        dm * lag(self.rows_hz[row], band.top_hz()) * self.row_hz
    }

    /// The samples of a row in each of its long transforms at a DM, and those dropped at each end.
    pub fn block_and_margin(&self, band: &Band, dm: f64) -> (usize, usize) {
        let smear = (dm.abs() * band.half_smear(self.cuts)).ceil() as usize;
        let margin = (smear + RINGING).next_multiple_of(16);
        // A long transform leaves the cache, which costs more than a wider share of margin.
        let least = if margin * self.cuts > 1 << 15 { 4 * margin } else { 8 * margin };
        (least.next_power_of_two().max(1024), margin)
    }
}

/// The series of one length of bin, one for each trial.
#[derive(Clone, Debug)]
pub struct Octave {
    /// A bin is 2^`level` samples.
    pub level: u32,
    /// The stage whose powers it adds.
    pub stage: usize,
    /// The rows of that stage that it adds: all, or a quarter of them.
    pub rows: Range<usize>,
    /// For a quarter of the band, the number of the same octave of the whole band.
    pub quarter_of: Option<usize>,
    /// The length of a bin.
    pub bin_s: f64,
    /// The mean of the noise in one bin of a series, which is also its variance.
    pub noise: f64,
    /// The number of trials.
    pub trials: usize,
    /// The DM from one trial to the next.
    pub dm_step: f64,
    lowest_dm: f64,
    /// The boxcars that are tried, as their widths in bins.
    pub widths: &'static [usize],
}

impl Octave {
    /// The DM of a trial.
    pub fn dm(&self, trial: usize) -> f64 {
        // Counting whole steps keeps DM 0 exact.
        match self.trials {
            1 => self.lowest_dm,
            _ => ((self.lowest_dm / self.dm_step).round() + trial as f64) * self.dm_step,
        }
    }
}

/// A group or a batch: some neighbouring trials of one octave, and the DM at which they are dedispersed together.
#[derive(Clone, Debug, PartialEq)]
pub struct Share {
    pub trials: Range<usize>,
    pub dm: f64,
}

/// Everything that a search of one band tries.
#[derive(Clone, Debug)]
pub struct Plan {
    pub band: Band,
    pub settings: Settings,
    pub stages: Vec<Stage>,
    /// First come the octaves of the range of DM, from the finest. If that range lacks DM 0, octaves of DM 0 alone
    /// follow. Last come the quarters of the band, for each of those octaves.
    pub octaves: Vec<Octave>,
    /// The periods and DMs that are folded.
    pub folds: FoldPlan,
}

impl Plan {
    /// The most samples in one transform.
    const LONGEST_TRANSFORM: usize = 1 << 24;
    const MOST_TRIALS: usize = 1 << 22;

    /// The plan for a stretch of `samples` in each channel. An error names the flag to change.
    pub fn new(band: Band, settings: Settings, samples: u64) -> Result<Self> {
        check(&band, &settings)?;
        let levels = levels(&band, &settings, samples)?;
        let folds = FoldPlan::new(&band, &settings, samples)?;
        let mut plan = Self { band, settings, stages: Vec::new(), octaves: Vec::new(), folds };
        let dm = plan.settings.dm;
        plan.add_range(dm, &levels)?;
        if dm.low > 0.0 || dm.high < 0.0 {
            // Interference is found best at DM 0, and then explains its echoes at the other DMs.
            plan.add_range(Span::around(0.0, 0.0), &levels)?;
        }
        plan.add_quarters();
        Ok(plan)
    }

    fn add_range(&mut self, dm: Span, levels: &Range<u32>) -> Result<()> {
        let mut is_settled = false;
        for level in levels.clone() {
            let bin_s = self.band.bin_s(level);
            let dm_step = self.band.dm_step(level);
            let (lowest_dm, trials) = trials_of(dm, dm_step);
            if !is_settled {
                let is_long = |stage: &Stage| {
                    let (block, _) = stage.block_and_margin(&self.band, dm.high.max(-dm.low));
                    self.band.is_coherent() && block * stage.cuts > Self::LONGEST_TRANSFORM
                };
                let stage = (trials <= Self::MOST_TRIALS).then(|| self.stage(dm, level));
                let Some(stage) = stage.filter(|stage| !is_long(stage)) else {
                    return refuse(format_args!(
                        "bins of {} are too fine for this range of DM in this band: raise \
                         --resolution, or narrow --dm",
                        seconds(bin_s)
                    ));
                };
                is_settled = matches!(stage.grouping, Grouping::One { .. });
                self.stages.push(stage);
            }
            self.octaves.push(Octave {
                level,
                stage: self.stages.len() - 1,
                rows: 0..self.stages[self.stages.len() - 1].rows_hz.len(),
                quarter_of: None,
                bin_s,
                noise: self.band.noise() * (1u64 << level) as f64,
                trials,
                dm_step,
                lowest_dm,
                widths: if level == levels.start { &WIDTHS } else { &WIDTHS[3..] },
            });
        }
        Ok(())
    }

    fn add_quarters(&mut self) {
        let Self { band, settings, .. } = self;
        let is_dispersed = settings.dm != Span::around(0.0, 0.0);
        if band.is_coherent()
            || band.centres_hz.len() < LEAST_CHANNELS_FOR_QUARTERS
            || !is_dispersed
        {
            return;
        }
        // The tree halves the band again and again, so these edges let a quarter share its sums.
        let mut edges = vec![0, band.centres_hz.len()];
        while edges.len() < QUARTERS + 2 {
            let halves = edges.windows(2).flat_map(|ends| [ends[0], ends[0].midpoint(ends[1])]);
            edges = halves.chain([band.centres_hz.len()]).collect();
        }
        for (number, whole) in self.octaves.clone().into_iter().enumerate() {
            let dm = if whole.stage == 0 { self.settings.dm } else { Span::around(0.0, 0.0) };
            for rows in edges.windows(3).map(|ends| ends[0]..ends[2]) {
                let noise = whole.noise * rows.len() as f64 / whole.rows.len() as f64;
                let quarter = Octave { rows, quarter_of: Some(number), noise, ..whole.clone() };
                let Span { low, high } = self.band_hz(&quarter);
                let dm_step = 2.0 * whole.bin_s / lag(low, high);
                let (lowest_dm, trials) = trials_of(dm, dm_step);
                self.octaves.push(Octave { trials, dm_step, lowest_dm, ..quarter });
            }
        }
    }

    /// The frequencies that an octave adds.
    pub fn band_hz(&self, octave: &Octave) -> Span {
        let Stage { rows_hz, row_hz, .. } = self.stage_of(octave);
        Span { low: rows_hz[octave.rows.end - 1], high: rows_hz[octave.rows.start] }
            .widened(0.5 * row_hz)
    }

    fn stage(&self, dm: Span, level: u32) -> Stage {
        let band = &self.band;
        if !band.is_coherent() {
            return Stage::new(band, level, 1, Grouping::One { dm: 0.0 });
        }
        let most = 1 << level;
        let suffices = |cuts: &usize| band.smear_s(*cuts) * dm.width() / 2.0 <= band.bin_s(level);
        if let Some(cuts) = (0..=level).map(|power| 1 << power).find(suffices) {
            let dm = dm.low.midpoint(dm.high);
            return Stage::new(band, level, band.cuts_for(dm, level, cuts), Grouping::One { dm });
        }
        // The outer trials of a group lie (trials/2)·dm_step from its DM, which smears the lowest row by one bin.
        let trials = round_half_up(band.sweep_s() / band.smear_s(most)).max(1.0);
        let group_dm = trials * 2.0 * band.bin_s(level) / band.sweep_s();
        // The DM by which a group may differ from its batch, if the smear is to fit a short transform's margin.
        let reach = (BLOCK_MARGIN - RINGING) as f64 / band.half_smear(most);
        let groups = ((2.0 * reach / group_dm) as usize).max(1);
        Stage::new(band, level, most, Grouping::Many { trials: trials as usize, groups })
    }

    /// The stage whose powers an octave adds.
    pub fn stage_of(&self, octave: &Octave) -> &Stage {
        &self.stages[octave.stage]
    }

    /// The group that a trial belongs to.
    pub fn group(&self, octave: &Octave, trial: usize) -> Share {
        match self.stage_of(octave).grouping {
            Grouping::One { dm } => Share { trials: 0..octave.trials, dm },
            Grouping::Many { trials, .. } => share(octave, trial, trials),
        }
    }

    /// The batch that a trial belongs to.
    pub fn batch(&self, octave: &Octave, trial: usize) -> Share {
        match self.stage_of(octave).grouping {
            Grouping::One { .. } => self.group(octave, trial),
            Grouping::Many { trials, groups } => share(octave, trial, trials * groups),
        }
    }

    /// The groups of some trials, in order.
    pub fn groups(&self, octave: &Octave, trials: Range<usize>) -> Vec<Share> {
        shares(trials, |trial| self.group(octave, trial))
    }

    /// The batches of an octave, in order.
    pub fn batches(&self, octave: &Octave) -> Vec<Share> {
        shares(0..octave.trials, |trial| self.batch(octave, trial))
    }

    /// What a trial's DM exceeds its group's by. Groups of one size have exactly the same values.
    fn residual_dm(&self, octave: &Octave, trial: usize) -> f64 {
        let Share { trials, dm } = self.group(octave, trial);
        match self.stage_of(octave).grouping {
            Grouping::One { .. } => octave.dm(trial) - dm,
            Grouping::Many { .. } => {
                ((trial - trials.start) as f64 - 0.5 * (trials.len() - 1) as f64) * octave.dm_step
            }
        }
    }

    /// The bins by which a pulse at a trial's DM reaches the row `later` after `row`. The DM of the trial's group
    /// has been removed from the rows already.
    fn delay(&self, octave: &Octave, trial: usize, [row, later]: [usize; 2]) -> i32 {
        let rows_hz = &self.stage_of(octave).rows_hz;
        round_half_up(
            self.residual_dm(octave, trial) * lag(rows_hz[later], rows_hz[row]) / octave.bin_s,
        ) as i32
    }

    /// A trial's line through its rows. Its bins count from the stage's first row, as all others do.
    pub fn line(&self, octave: &Octave, trial: usize) -> tree::Line {
        let Range { start, end } = octave.rows;
        let [shift, total] =
            [[0, start], [start, end - 1]].map(|rows| self.delay(octave, trial, rows));
        tree::Line { rows: start..end, shift, total }
    }

    /// The bin of each row of the stage that goes into bin 0 of a trial's series. For the rows outside
    /// a quarter, it is the bin that would.
    pub fn shifts(&self, octave: &Octave, trial: usize) -> Vec<i32> {
        let coordinates = self.stage_of(octave).coordinates();
        let tree::Line { rows, shift, total } = self.line(octave, trial);
        let outside = |row: usize| self.delay(octave, trial, [0, row]);
        let inside = tree::shifts(&coordinates[rows.clone()], total, Anchor::First);
        let inside = inside.into_iter().map(|within| shift + within);
        (0..rows.start)
            .map(outside)
            .chain(inside)
            .chain((rows.end..coordinates.len()).map(outside))
            .collect()
    }

    /// The bins of the rows that some trials of one group need for some bins of their series.
    pub fn reach(&self, octave: &Octave, trials: &Range<usize>, bins: &Range<i64>) -> Range<i64> {
        let [first, last] = [trials.start, trials.end - 1].map(|trial| self.line(octave, trial));
        let [before, after] =
            [(first.shift + first.total).min(0), (last.shift + last.total).max(0)];
        bins.start + i64::from(before)..bins.end + i64::from(after)
    }

    /// When the middle of a boxcar passes the top of the band, from the start of bin 0.
    pub fn time_s(&self, octave: &Octave, trial: usize, bin: usize, width: usize) -> f64 {
        let stage = self.stage_of(octave);
        let early_s = self.band.early_s(stage.row_hz);
        let late_s = self.residual_dm(octave, trial) * lag(stage.rows_hz[0], self.band.top_hz());
        (bin as f64 + 0.5 * width as f64) * octave.bin_s - early_s - late_s
    }

    /// The octaves of the whole band, with their numbers.
    pub fn whole_band_octaves(&self) -> impl Iterator<Item = (usize, &Octave)> {
        self.octaves.iter().enumerate().filter(|(_, octave)| octave.quarter_of.is_none())
    }

    /// The octave of the whole band that has the shortest bins.
    pub fn finest(&self) -> &Octave {
        self.whole_band_octaves().next().expect("a plan has an octave").1
    }

    /// The trials factor of a boxcar in so many samples: its chance in noise, times this, is the false alarms.
    ///
    /// The factor is the octave's trials × widths × bins, over the octave's share of the false alarms. Each length
    /// of bin gets an equal share.
    pub fn tries(&self, octave: &Octave, samples: u64) -> f64 {
        let octaves = || {
            self.octaves.iter().filter(|other| other.rows == octave.rows || self.band.is_coherent())
        };
        let levels =
            octaves().map(|other| other.level).max().unwrap_or(0) + 1 - self.finest().level;
        let alike = octaves().filter(|other| other.level == octave.level);
        let trials: usize = alike.map(|other| other.trials).sum();
        let bins = samples as f64 * self.band.sample_s / octave.bin_s;
        let share =
            if octave.quarter_of.is_some() { QUARTERS_SHARE / QUARTERS as f64 } else { 1.0 };
        f64::from(levels) / share * (trials * octave.widths.len()) as f64 * bins
    }

    /// The S/N that a boxcar of so many `terms`, or powers of noise, needs in so many samples of white noise.
    pub fn least_snr(&self, octave: &Octave, terms: f64, samples: u64) -> f64 {
        snr_with_chance(terms, self.settings.false_alarms / self.tries(octave, samples))
    }

    /// The samples in the longest bin. A piece's own samples start at a multiple of it.
    pub fn alignment(&self) -> u64 {
        let folded = self.folds.octaves.iter().map(|octave| octave.level);
        1 << self.octaves.iter().map(|octave| octave.level).chain(folded).max().unwrap_or(0)
    }

    /// The samples that a piece needs before its own, and after them.
    pub fn overlaps(&self) -> [u64; 2] {
        let cuts = self.stages.iter().map(|stage| stage.cuts).max().unwrap_or(1);
        let ringing = if self.band.is_coherent() { Spectrum::REACH + RINGING * cuts } else { 0 };
        let sweep =
            |dm: f64| (dm.max(0.0) * self.band.sweep_s() / self.band.sample_s).ceil() as u64;
        // The outer trials reach 2 bins past the range, and a boxcar starts up to 1 bin off its time.
        let slack = ringing as u64 + 3 * self.alignment();
        let Span { low, high } = self.settings.dm;
        [sweep(-low) + slack, sweep(high) + slack + BOXCAR_REACH as u64 * self.alignment()]
    }
}

/// The lowest DM and the number of the trials that cover a range. They lie at multiples of the step.
fn trials_of(dm: Span, dm_step: f64) -> (f64, usize) {
    let steps = Span { low: (dm.low / dm_step).floor(), high: (dm.high / dm_step).ceil() };
    match dm.width() {
        0.0 => (dm.low, 1),
        _ => (steps.low * dm_step, (steps.width() as usize).saturating_add(1)),
    }
}

fn share(octave: &Octave, trial: usize, size: usize) -> Share {
    let first = trial / size * size;
    let trials = first..(first + size).min(octave.trials);
    Share { dm: octave.dm(first).midpoint(octave.dm(trials.end - 1)), trials }
}

fn shares(trials: Range<usize>, share_of: impl Fn(usize) -> Share) -> Vec<Share> {
    let next = |last: &Share| (last.trials.end < trials.end).then(|| share_of(last.trials.end));
    std::iter::successors(Some(share_of(trials.start)), next).collect()
}

/// The lengths of bin that are searched, as powers of two of a sample.
fn levels(band: &Band, settings: &Settings, samples: u64) -> Result<Range<u32>> {
    let length_s = samples as f64 * band.sample_s;
    let least = if band.is_coherent() { Spectrum::LEAST_SAMPLES } else { 64 };
    if samples < least as u64 {
        return refuse(format_args!(
            "{samples} samples are too few to search for pulses, which takes {least}: record \
                 for longer, or widen --time-span"
        ));
    }
    let dm = settings.farthest_dm();
    if dm * band.sweep_s() >= length_s {
        return refuse(format_args!(
            "at DM {dm} a pulse takes {} to cross the band, and the recording lasts {}: keep \
                 --dm under {}, or check --center-frequency",
            seconds(dm * band.sweep_s()),
            seconds(length_s),
            general(length_s / band.sweep_s(), 3)
        ));
    }
    let within = |most_s: f64| {
        (1..40).take_while(|&level| band.bin_s(level) <= most_s * (1.0 + 1e-9)).count() as u32
    };
    // The finest octave also has boxcars of one bin.
    let first = within(settings.resolution_s.min(settings.max_width_s).min(length_s / 64.0));
    let last = within(settings.max_width_s.min(length_s / 16.0) / 4.0).max(first);
    Ok(first..last + 1)
}

fn check(band: &Band, settings: &Settings) -> Result<()> {
    let is_in_order = band.centres_hz.is_sorted_by(|higher, lower| higher > lower);
    if !(settings.are_valid() && is_in_order && band.top_hz() < 1e16) {
        return refuse(format_args!("these settings cannot be real"));
    }
    // The delay grows without limit towards 0 Hz.
    if band.bottom_hz() < 1e-3 * band.top_hz() {
        return refuse(format_args!(
            "the band reaches down to {:.0} Hz, which is no sky frequency: set --center-frequency",
            band.bottom_hz()
        ));
    }
    if band.sweep_s() <= 0.0 {
        return refuse(format_args!(
            "the band is too narrow for its frequency: check --center-frequency"
        ));
    }
    if !band.is_coherent() && band.centres_hz.len() == 1 && settings.dm != Span::around(0.0, 0.0) {
        return refuse(format_args!(
            "one channel of powers has no dispersion left to remove: set --dm 0"
        ));
    }
    Ok(())
}

fn refuse<T>(cause: std::fmt::Arguments) -> Result<T> {
    Err(ErrorKind::Input.because(cause))
}
