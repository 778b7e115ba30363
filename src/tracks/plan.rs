//! The stages in which a scan is screened, as plain data.
//!
//! A *stage* has one coherence time τ. It cuts the scan into rows of that length, and each row's
//! spectrum into cells half a bin apart. Voltages are first de-chirped at coarse drift *rates*. A
//! Taylor tree then sums the cells along every line between one rate and the next, over the whole
//! scan or over each of several *windows* of it. A line's *total* is the number of cells that it moves
//! by, from its first row to its last.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use super::chance::{USUAL_DRIFT, mean_of_rarity};
use super::path::Path;
use super::scan::{DataKind, Extent, SMEAR_PER_WIDTH, TimeBins, WIDEST_CHANNELS};
use super::settings::Settings;
use crate::compute::fft::Strip;
use crate::compute::reused;
use crate::compute::tree::{Anchor, Schedule, Tree};

/// Neighbouring rates differ by this many cells a row, which is a drift of 4/τ² for rows of τ seconds. A tone
/// lies at most 2/τ² from the nearest rate, and so sweeps up to 2 bins within a row. Its peak then loses up
/// to 20% of its power, and 7% in the mean over drifts.
pub const RATE_STEP: i32 = 8;
/// The longest rows, unless the user says otherwise. In a sub-band of 9766 Hz that allows 2¹⁵ samples,
/// or 3.4 s. Time grows with the square of this.
const USUAL_COHERENCE_S: f64 = 4.2;
/// Unless the user sets the coherence time, a stage searches beyond [`USUAL_DRIFT`] only as far as this many
/// steps of the rate reach. Faster drifts are left to the stages with shorter rows.
///
/// Each rate covers half a step to either side, so 8 rates to each side of 0 reach 8.5 steps. The value lies
/// just under that, so that rounding up cannot add a ninth rate.
const USUAL_RATES: f64 = 8.49;
/// About the length of the shortest rows. In spectra of τ seconds, a Lorentzian line of width w has an S/N in
/// proportion to (x − 1 + e⁻ˣ)/x^1.5, with x = π·w·τ. That is highest at τ = 0.7/w, so these rows suit a line
/// 3 Hz wide.
const SHORTEST_S: f64 = 0.21;
/// The most rows in a window. With more, neither the sums nor the lines' numbers would fit 16 bits.
const MOST_ROWS: usize = 8192;
/// The chance that a sum of noise becomes a trigger, over a whole scan and over a window. The first is a
/// Gaussian tail of 4.6σ, while a track is reported from 7σ to 8σ. More triggers would find fainter tones,
/// and take longer.
const TRIGGER_CHANCE: f64 = 2.5e-6;
const WINDOW_TRIGGER_CHANCE: f64 = 1e-6;
/// A filterbank's triggers are quick to follow up, so it gets more of them. A sum of noise over the whole
/// scan becomes one with the first chance. Where few lines pass through a cell the chance is raised, until
/// the second share of the cells has a trigger.
const POWER_TRIGGER_CHANCE: f64 = 1.5e-5;
const TRIGGERS_IN_A_CELL: f64 = 5e-4;
/// A cell is clipped at this many times its mean, so that one bright cell does not carry a line. Noise
/// reaches the clip in one cell of e¹⁶, or nine million.
const CLIP: f64 = 16.0;

/// How a cell's power p becomes a whole number: min((p - `floor`)·`scale`, `most`), rounded. Whole numbers
/// add up to the same sum in any order, and so on every backend.
#[derive(Clone, Copy, Debug)]
pub struct Quantiser {
    pub floor: f32,
    pub scale: f32,
    pub most: f32,
}

impl Quantiser {
    /// `scaled` is (p - `floor`)·`scale`.
    #[inline(always)]
    pub fn round(self, scaled: f32) -> u16 {
        let clipped = if scaled < self.most { scaled } else { self.most };
        // From 2^23 up an f32 steps by 1, so its low bits are the rounded value.
        (clipped + 8_388_608.0).to_bits() as u16
    }
}

#[derive(Clone, Debug)]
pub struct Stage {
    /// The time bins in a row: samples of a sub-band of voltages, or 1 for a filterbank.
    pub len: usize,
    /// The rows in a window.
    pub rows: usize,
    pub windows: usize,
    /// The cells in a row. A row wraps around, so the lowest cell follows the highest.
    pub cells: usize,
    pub lowest_hz: f64,
    pub cell_hz: f64,
    /// The width of the bin whose power a cell holds. Bins overlap by half, so this is twice `cell_hz`,
    /// except in a filterbank's stage of single channels.
    pub bin_hz: f64,
    /// The number of coarse drift rates to each side of 0.
    most_rate: i32,
    /// The most cells that a line of the tree moves by, from the first row to the last.
    most_total: i32,
    /// The step from one line's total to the next line's.
    total_step: i32,
    pub quantiser: Quantiser,
    /// The least sum that is a trigger.
    pub level: u16,
    /// The mean power along a line whose sum is `level`, over that of the noise.
    level_mean: f64,
}

/// A trigger as the screen gives it: a line whose sum reached its stage's level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Site {
    pub sum: u16,
    pub rate: i32,
    pub total: i32,
    pub window: usize,
    /// The cell that the line passes through in the middle of its window.
    pub cell: usize,
}

/// A trigger's straight path, and the window or the whole scan in which it was found.
pub type WindowedPath = (Path, TimeBins);

impl Stage {
    pub fn rates(&self) -> RangeInclusive<i32> {
        -self.most_rate..=self.most_rate
    }

    /// The total of the tree's line with this number. Line 0 falls fastest.
    pub fn total(&self, line: u32) -> i32 {
        line as i32 * self.total_step - self.most_total
    }

    pub fn totals(&self) -> impl Iterator<Item = i32> {
        (0..).map(|line| self.total(line)).take_while(|&total| total <= self.most_total)
    }

    /// The coordinates of a window's rows.
    pub fn times(&self) -> Vec<f64> {
        (0..self.rows).map(|row| row as f64).collect()
    }

    /// The schedule that `lay_out` makes of the stage's tree, for the `sizes` that it is given. Pieces share it.
    pub fn schedule<S>(&self, sizes: S, lay_out: fn(&Tree, S) -> Schedule) -> Arc<Schedule>
    where
        S: Copy + PartialEq + Send + 'static,
    {
        let key = (self.rows, self.most_total, self.total_step, sizes, lay_out as usize);
        let tree = || Tree::new(&self.times(), self.totals(), Anchor::Middle);
        reused::plan(key, || lay_out(&tree(), sizes))
    }

    /// The cells that a rate has moved by in one row of a window.
    #[inline(always)]
    pub fn shift(&self, rate: i32, row: usize) -> i64 {
        i64::from(RATE_STEP * rate) * (row as i64 - self.rows as i64 / 2)
    }

    /// Whether some line of a rate that passes through the cells of `part` may touch `others`. A row is a circle.
    pub fn reaches(&self, rate: i32, part: &Range<usize>, others: &Range<usize>) -> bool {
        let reach = self.shift(rate, 0).unsigned_abs() as usize + self.most_total as usize;
        let after = |a: &Range<usize>, b: &Range<usize>| {
            (b.start as i64 - a.start as i64).rem_euclid(self.cells as i64) as usize
        };
        after(part, others) < part.len() + reach || after(others, part) < others.len() + reach
    }

    /// The time bins of a window. The last takes those that fill no row.
    pub fn time_bins(&self, window: usize, extent: &Extent) -> TimeBins {
        let len = self.rows * self.len;
        window * len..if window + 1 == self.windows { extent.time_bins } else { (window + 1) * len }
    }

    pub fn path(&self, site: Site, extent: &Extent) -> Path {
        let start = site.window * self.rows * self.len;
        let first_cell = site.cell as i64 + self.shift(site.rate, 0) - i64::from(site.total >> 1);
        let cells_per_row = f64::from(RATE_STEP * site.rate)
            + f64::from(site.total) / (self.rows - 1).max(1) as f64;
        Path {
            time_s: extent.middle_s(&(start..start + self.len)),
            offset_hz: self.lowest_hz + first_cell as f64 * self.cell_hz,
            drift_hz_per_s: cells_per_row * self.cell_hz / (self.len as f64 * extent.time_bin_s),
            bend_hz_per_s2: 0.0,
        }
    }

    pub fn windowed_path(&self, site: Site, extent: &Extent) -> WindowedPath {
        (self.path(site, extent), self.time_bins(site.window, extent))
    }

    /// The fastest drift among the stage's lines.
    pub fn max_drift_hz_per_s(&self, extent: &Extent) -> f64 {
        let site =
            Site { sum: 0, rate: self.most_rate, total: self.most_total, window: 0, cell: 0 };
        self.path(site, extent).drift_hz_per_s
    }

    /// The strength of a signal whose line just reaches the level.
    pub fn level_strength(&self) -> f64 {
        (self.level_mean - 1.0) * self.bin_hz
    }

    /// By how much the strength of a line with this sum exceeds the strength at the level.
    pub fn spare_strength(&self, sum: u16) -> f64 {
        f64::from(sum - self.level) / f64::from(self.quantiser.scale) / self.rows as f64
            * self.bin_hz
    }

    /// Sets the quantiser and the level, for cells that are the mean of `terms` powers of noise. Only
    /// `live_share` of the rows hold any.
    fn levelled(mut self, terms: f64, live_share: f64, chance: f64, settings: &Settings) -> Self {
        let rows = self.rows as f64;
        let floor = (1.0 - 6.0 / terms.sqrt()).max(0.0);
        let usual = (f64::from(u16::MAX) / CLIP / rows).max(2.0);
        let scale = usual / (1.0 - floor);
        let most = (CLIP * usual).floor() as f32;
        self.quantiser = Quantiser { floor: floor as f32, scale: scale as f32, most };
        // A lenient search lowers the triggers half as far as the threshold, which keeps them well under it.
        let chance = (chance * settings.leniency.max(1.0).sqrt()).min(1e-3);
        let live_mean = mean_of_rarity(terms * rows * live_share, -libm::log(chance));
        self.level_mean = 1.0 + (live_mean - 1.0) * live_share;
        self.level = ((self.level_mean - floor) * scale * rows).ceil() as u16;
        self
    }
}

/// How voltages are cut into sub-bands, and the stages on them.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The samples in a frame of the spectrogram in which the noise is flattened.
    pub frame_len: usize,
    /// The piece's sample rate over that of a sub-band.
    pub decimation: usize,
    pub extent: Extent,
    pub max_drift_hz_per_s: f64,
    /// From the shortest rows to the longest. The quick stages thus take the bright tones out of the way of
    /// the sensitive ones.
    pub stages: Vec<Stage>,
}

/// A stage's lengths, before its rates, lines and level are worked out.
struct Step {
    /// The length of a row, in the piece's own samples.
    len: usize,
    /// About the rows in a window, if it is not the whole scan.
    window_rows: Option<usize>,
}

impl Plan {
    /// Returns `None` if the samples are too few for 32 rows of the shortest transform.
    pub fn new(
        samples: usize,
        rate_hz: f64,
        polarisations: usize,
        settings: &Settings,
    ) -> Option<Self> {
        let power_of_two = |count: f64| 1 << (count.max(1.0) as u64).ilog2();
        let coherence_s = settings.coherence_s.unwrap_or(USUAL_COHERENCE_S);
        let shortest_s = (SHORTEST_S * std::f64::consts::SQRT_2).min(coherence_s);
        let shortest: usize = power_of_two(shortest_s * rate_hz).max(Strip::LEAST);
        let shortest = shortest.min(power_of_two(samples as f64 / 32.0));
        if shortest < Strip::LEAST {
            return None;
        }
        let longest = power_of_two((coherence_s * rate_hz).min(samples as f64 / 4.0)).max(shortest);

        let drift_of = |len: usize| {
            let row_s = len as f64 / rate_hz;
            let usual = (USUAL_RATES * rate_step_hz_per_s(row_s)).max(USUAL_DRIFT);
            let most = if settings.coherence_s.is_some() { f64::INFINITY } else { usual };
            settings.max_drift_hz_per_s.min(most).min(rate_hz / 4.0 / row_s)
        };
        // Stages over the whole scan lie a factor of four apart in τ, and the follow-up's boxcars cover the
        // gap. That works only at drifts which the longer stage reaches, so where a stage of half its length
        // reaches further, the factor is two.
        let mut steps = Vec::new();
        let mut len = longest;
        while len > shortest {
            steps.push(Step { len, window_rows: None });
            let is_outrun = drift_of(len / 2) > drift_of(len);
            len = (len / if is_outrun { 2 } else { 4 }).max(shortest);
        }
        steps.push(Step { len: shortest, window_rows: None });
        // Windows catch what bends, what is brief, and what soon leaves the band.
        let windowed = [(2 * shortest, 48), (8 * shortest, 22)].into_iter();
        let windowed = windowed.filter(|&(len, rows)| len <= longest && 2 * rows * len <= samples);
        steps.extend(windowed.map(|(len, rows)| Step { len, window_rows: Some(rows) }));
        steps.sort_by_key(|step| (step.len, step.window_rows));

        // A tone's sweep within a row must fit in its sub-band. The screen uses the middle three quarters of
        // each, which leaves an eighth at each end for half the sweep. So a sub-band is four sweeps wide or
        // more.
        let sweep_hz = |step: &Step| drift_of(step.len) * step.len as f64 / rate_hz;
        let least_band_hz = 4.0 * steps.iter().map(sweep_hz).fold(0.0, f64::max);
        let decimation =
            power_of_two(rate_hz / least_band_hz.max(1e-9)).min(shortest / Strip::LEAST);
        let extent = Extent {
            time_bins: samples / decimation,
            time_bin_s: decimation as f64 / rate_hz,
            band_hz: rate_hz,
            kind: DataKind::Voltages { polarisations },
        };
        let stage = |step: &Step| {
            let row_s = step.len as f64 / rate_hz;
            let all_rows = samples / step.len;
            let windows =
                step.window_rows.map_or(all_rows.div_ceil(MOST_ROWS), |rows| all_rows / rows);
            let rows = all_rows / windows;
            let reach = drift_of(step.len) / rate_step_hz_per_s(row_s);
            let stage = Stage {
                len: step.len / decimation,
                rows,
                windows,
                cells: 2 * step.len,
                lowest_hz: -rate_hz / 2.0,
                cell_hz: 0.5 / row_s,
                bin_hz: row_s.recip(),
                most_rate: (reach - 0.5).ceil() as i32,
                most_total: 2
                    * (reach.min(0.5) * f64::from(RATE_STEP / 2) * (rows - 1) as f64).ceil() as i32,
                // A line is then off by at most a quarter of a bin at its ends, which costs 2%.
                total_step: 2,
                ..Stage::EMPTY
            };
            // Longer rows than usual have more lines, but should give no more triggers.
            let crowding = (row_s / USUAL_COHERENCE_S).max(1.0);
            let chance = if windows > 1 { WINDOW_TRIGGER_CHANCE } else { TRIGGER_CHANCE };
            stage.levelled(polarisations as f64, 1.0, chance / (crowding * crowding), settings)
        };
        let stages = steps.iter().map(stage).collect();
        Some(Self {
            frame_len: 4 * shortest,
            decimation,
            extent,
            max_drift_hz_per_s: settings.max_drift_hz_per_s,
            stages,
        })
    }
}

fn rate_step_hz_per_s(row_s: f64) -> f64 {
    f64::from(RATE_STEP) / 2.0 / (row_s * row_s)
}

impl Stage {
    const EMPTY: Self = Self {
        len: 1,
        rows: 0,
        windows: 1,
        cells: 0,
        lowest_hz: 0.0,
        cell_hz: 0.0,
        bin_hz: 0.0,
        most_rate: 0,
        most_total: 0,
        total_step: 1,
        quantiser: Quantiser { floor: 0.0, scale: 0.0, most: 0.0 },
        level: 0,
        level_mean: 0.0,
    };

    /// The stages of a filterbank, whose bins are 1, 2, 4… channels.
    ///
    /// Each stage takes the drifts that smear a tone, within one row, over at most 1.5 of its bins. The
    /// widest come first, since the others would see a bright, fast tone as a burst in each row. With 64 rows
    /// or more, every second width also gets a stage of eight windows.
    pub fn of_channels(
        extent: &Extent,
        channels: usize,
        live_share: f64,
        settings: &Settings,
    ) -> Vec<Self> {
        let channel_hz = extent.bin_hz(&extent.all());
        let smear = extent.smear_hz(settings.max_drift_hz_per_s) / channel_hz;
        let widest = ((smear / SMEAR_PER_WIDTH).ceil() as usize)
            .clamp(WIDEST_CHANNELS, channels.max(WIDEST_CHANNELS));
        let widths = (0..=widest.next_power_of_two().ilog2()).rev().map(|power| 1_usize << power);
        let stage = |width: usize, windows: usize| {
            let step = width.div_ceil(2);
            let rows = extent.time_bins / windows;
            let cells_per_row = smear.min(SMEAR_PER_WIDTH * width as f64) / step as f64;
            let stage = Self {
                rows,
                windows,
                cells: channels / step,
                lowest_hz: (width as f64 - channels as f64) / 2.0 * channel_hz,
                cell_hz: step as f64 * channel_hz,
                bin_hz: width as f64 * channel_hz,
                most_total: (cells_per_row * (rows - 1) as f64).ceil() as i32,
                ..Self::EMPTY
            };
            let lines = f64::from(2 * stage.most_total + 1);
            let of_whole_scan = POWER_TRIGGER_CHANCE.max(TRIGGERS_IN_A_CELL / lines);
            let chance = if windows > 1 { WINDOW_TRIGGER_CHANCE } else { of_whole_scan };
            stage.levelled(
                extent.terms(&(0..1), width),
                if windows > 1 { 1.0 } else { live_share },
                chance,
                settings,
            )
        };
        let widths = widths.filter(|&width| 4 * width <= channels.max(4));
        let mut stages = Vec::from_iter(widths.clone().map(|width| stage(width, 1)));
        if extent.time_bins >= 64 {
            stages.extend(widths.step_by(2).map(|width| stage(width, 8)));
        }
        stages
    }
}
