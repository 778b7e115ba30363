//! Small pictures of power against frequency and time, with a signal's drift taken out.

use serde::{Deserialize, Serialize};

use super::{Data, Powers, Rectangle};
use crate::compute::fft::Transform;
use crate::math::line::Line;
use crate::math::phase::{self, Sweep};
use crate::math::{self, Complex32, Span};

/// The part of some data to show.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    /// The path that runs straight down the middle.
    pub line: Line,
    /// How fast that path's drift changes.
    pub bend_hz_per_s2: f64,
    /// About how wide a column is. A transform's length is the nearest power of two.
    pub bin_hz: f64,
    /// The most columns.
    pub bins: usize,
    /// The times. The part that the data hold is shown.
    pub times_s: Span,
    /// The most rows.
    pub rows: usize,
    /// How the spectra of one row are combined.
    pub pooling: Pooling,
}

/// How several spectra become one row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pooling {
    /// The mean, which brings out steady signals.
    Mean,
    /// The highest, which keeps short bursts.
    Peak,
}

/// A picture. Hits hold these, so it has the same bytes on every processor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waterfall {
    /// The path down its middle.
    pub line: Line,
    /// From its left edge to its right, as distances from that path.
    pub offsets_hz: Span,
    /// From its top to its bottom.
    pub times_s: Span,
    /// The powers of the darkest and the brightest shade, over the picture's median.
    pub powers: Span,
    /// The shades in a row.
    pub width: usize,
    /// Row by row, each less than [`Self::SHADES`].
    #[serde(with = "crate::text::base64")]
    pub shades: Vec<u8>,
}

impl Cut {
    /// All of some data, with no drift taken out.
    pub fn whole(rectangle: &Rectangle, bins: usize, rows: usize) -> Self {
        let Rectangle { times_s, middle_hz, width_hz, .. } = *rectangle;
        Self {
            line: Line { time_s: times_s.low, frequency_hz: middle_hz, drift_hz_per_s: 0.0 },
            bend_hz_per_s2: 0.0,
            bin_hz: width_hz / bins as f64,
            bins,
            times_s,
            rows,
            pooling: Pooling::Mean,
        }
    }

    /// The picture of a piece's data, which fill `rectangle`.
    pub fn of(&self, rectangle: &Rectangle, data: &Data) -> Waterfall {
        match data {
            Data::Voltages(voltages) => self.of_samples(rectangle, &voltages.polarisations),
            Data::Powers(powers) => self.of_powers(rectangle, powers),
            Data::Channels(_) => unreachable!("a pulse has a picture of its own kind"),
        }
    }

    /// The picture of the polarisations' powers together.
    pub fn of_samples(
        &self,
        rectangle: &Rectangle,
        polarisations: &[impl AsRef<[Complex32]>],
    ) -> Waterfall {
        let rate_hz = rectangle.width_hz;
        let samples = polarisations[0].as_ref().len();
        let nearest =
            ((std::f64::consts::SQRT_2 * rate_hz / self.bin_hz) as usize).clamp(2, samples);
        let len = 1 << nearest.ilog2();
        let grid = Grid {
            first_s: rectangle.times_s.low,
            spectrum_s: len as f64 / rate_hz,
            spectra: samples / len,
            bin_hz: rate_hz / len as f64,
            bins: self.bins.min(len),
        };
        let transform = Transform::of(len);
        let mut bins = vec![Complex32::ZERO; len];
        self.draw(grid, |spectrum, left_hz, drift_hz_per_s, powers| {
            // One rotation takes out the drift and brings the leftmost column to bin 0.
            let start_hz = left_hz - rectangle.middle_hz - 0.5 * drift_hz_per_s * grid.spectrum_s;
            let sweep = Sweep {
                quadratic: phase::fixed(0.5 * drift_hz_per_s / (rate_hz * rate_hz)),
                linear: phase::fixed(start_hz / rate_hz),
            };
            for samples in polarisations {
                sweep.rotate(&samples.as_ref()[spectrum * len..][..len], 0, &mut bins);
                transform.to_bins(&mut bins);
                powers.iter_mut().zip(&bins).for_each(|(power, bin)| *power += bin.norm_sqr());
            }
        })
    }

    fn of_powers(&self, rectangle: &Rectangle, data: &Powers) -> Waterfall {
        let added = ((self.bin_hz / data.channel_hz).round() as usize).clamp(1, data.channels);
        let grid = Grid {
            first_s: rectangle.times_s.low,
            spectrum_s: data.row_s,
            spectra: data.values.len() / data.channels,
            bin_hz: added as f64 * data.channel_hz,
            bins: self.bins.min(data.channels / added),
        };
        let lowest_hz = rectangle.middle_hz - 0.5 * rectangle.width_hz;
        self.draw(grid, |spectrum, left_hz, _, powers| {
            let row = &data.values[spectrum * data.channels..][..data.channels];
            let first = ((left_hz - 0.5 * grid.bin_hz - lowest_hz) / data.channel_hz).round();
            // Beyond the band's edges, the last channel is repeated.
            let power =
                |channel: usize| row[((first + channel as f64) as usize).min(row.len() - 1)];
            for (column, sum) in powers.iter_mut().enumerate() {
                let start = first + (column * added) as f64;
                let inside = row.get(start as usize..).and_then(|rest| rest.get(..added));
                *sum = match inside.filter(|_| start >= 0.0) {
                    Some(cells) if added >= 64 => sum_in_lanes(cells),
                    _ => (column * added..(column + 1) * added).map(power).sum(),
                };
            }
        })
    }

    /// Pools spectra into rows. `add` is given a spectrum's number, the frequency of the leftmost
    /// column and the drift in its middle, and adds each column's power to a row of zeros.
    fn draw(&self, grid: Grid, mut add: impl FnMut(usize, f64, f64, &mut [f32])) -> Waterfall {
        let spectrum_at = |time_s: f64| (time_s - grid.first_s) / grid.spectrum_s;
        let first = (spectrum_at(self.times_s.low) as usize).min(grid.spectra - 1);
        let end = (spectrum_at(self.times_s.high).ceil() as usize).clamp(first + 1, grid.spectra);
        let per_row = (end - first).div_ceil(self.rows);
        let end = end - (end - first) % per_row;
        let left_hz = -((grid.bins / 2) as f64) * grid.bin_hz;
        let time_s = |spectrum: f64| grid.first_s + spectrum * grid.spectrum_s;

        let mut cells = vec![0.0f32; (end - first) / per_row * grid.bins];
        let mut powers = vec![0.0; grid.bins];
        for spectrum in first..end {
            let middle_s = time_s(spectrum as f64 + 0.5);
            let line = self.line.bent_to(middle_s, self.bend_hz_per_s2);
            powers.fill(0.0);
            add(spectrum, line.frequency_hz + left_hz, line.drift_hz_per_s, &mut powers);
            let row = &mut cells[(spectrum - first) / per_row * grid.bins..];
            for (cell, &power) in row.iter_mut().zip(&powers) {
                *cell = if self.pooling == Pooling::Mean { *cell + power } else { cell.max(power) };
            }
        }
        let low = left_hz - 0.5 * grid.bin_hz;
        let (powers, shades) = shade(&cells);
        Waterfall {
            line: self.line,
            offsets_hz: Span { low, high: low + grid.bins as f64 * grid.bin_hz },
            times_s: Span { low: time_s(first as f64), high: time_s(end as f64) },
            powers,
            width: grid.bins,
            shades,
        }
    }
}

/// Sixteen running sums, which vectors can keep.
fn sum_in_lanes(cells: &[f32]) -> f32 {
    let (rows, rest) = cells.as_chunks::<16>();
    let mut lanes = [0.0; 16];
    for row in rows {
        lanes.iter_mut().zip(row).for_each(|(sum, cell)| *sum += cell);
    }
    lanes.iter().chain(rest).sum()
}

/// The spectra that a picture is made from, and its columns.
#[derive(Clone, Copy)]
struct Grid {
    first_s: f64,
    spectrum_s: f64,
    spectra: usize,
    bin_hz: f64,
    bins: usize,
}

/// Shades run from the lowest power to the highest, but no further than a few times the noise's
/// spread, so that one carrier does not leave the rest black.
fn shade(cells: &[f32]) -> (Span, Vec<u8>) {
    // Masked cells are zero, and should not take the contrast from the rest.
    let mut sorted = Vec::from_iter(cells.iter().copied().filter(|&cell| cell != 0.0));
    sorted.resize(sorted.len().max(1), 0.0);
    sorted.sort_by(f32::total_cmp);
    let [low, median, upper] = [2, 50, 84].map(|percent| sorted[sorted.len() * percent / 100]);
    let high = math::largest(cells).min(median + 10.0 * (upper - median));
    let top = Waterfall::SHADES - 1;
    let shade = |power: &f32| (((power - low) / (high - low) * f32::from(top + 1)) as u8).min(top);
    let over_median = |power: f32| Some(f64::from(power / median)).filter(|r| r.is_finite());
    let [low, high] = [low, high].map(|power| over_median(power).unwrap_or(0.0));
    (Span { low, high }, cells.iter().map(shade).collect())
}

impl Waterfall {
    /// The number of shades.
    pub const SHADES: u8 = 48;

    /// Whether it can be drawn. One from a file may not be.
    pub fn is_whole(&self) -> bool {
        !self.shades.is_empty()
            && self.shades.len().is_multiple_of(self.width)
            && self.shades.iter().all(|&shade| shade < Self::SHADES)
    }
}
