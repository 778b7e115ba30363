//! Power against frequency and time, with a drift taken out.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustfft::FftPlanner;

use super::axis::Axis;
use super::plot::Plot;
use crate::math::phase::{self, Sweep};
use crate::math::{self, Complex32};
use crate::sah::workunit::Header;

/// The part of a unit to show.
#[derive(Clone, Debug)]
pub struct Cut {
    /// The length of each transform: a power of two, and no more than the unit's samples.
    pub fft_len: usize,
    /// The drift to take out, so that a signal with this drift runs straight down.
    pub drift_hz_per_s: f64,
    /// The frequency in the middle, at the unit's first sample.
    pub center_hz: f64,
    /// The most bins across.
    pub bins: usize,
    /// The times from the unit's first sample. The part within the unit is shown.
    pub span_s: Range<f64>,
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

impl Cut {
    /// All of a unit, with no drift taken out.
    pub fn whole_band(header: &Header) -> Self {
        let fft_len = 1 << (header.sample_count / 16).clamp(2, 1024).ilog2();
        Self {
            fft_len,
            drift_hz_per_s: 0.0,
            center_hz: header.lowest_hz() + 0.5 * header.sample_rate_hz,
            bins: fft_len,
            span_s: 0.0..header.duration_s(),
            rows: 128,
            pooling: Pooling::Mean,
        }
    }

    /// The waterfall of a unit's samples, raw or smoothed. Across it is the frequency less
    /// `center_hz`, in Hz, and down it the time, in seconds.
    pub fn plot(&self, header: &Header, samples: &[Complex32]) -> Plot {
        let (len, bins) = (self.fft_len, self.bins.min(self.fft_len));
        let bin_hz = header.sample_rate_hz / len as f64;
        let spectra = samples.len() / len;
        let first = ((self.span_s.start * bin_hz) as usize).min(spectra - 1);
        let end = ((self.span_s.end * bin_hz).ceil() as usize).clamp(first + 1, spectra);
        let per_row = (end - first).div_ceil(self.rows);
        let rows = (end - first) / per_row;
        let left_bin = ((self.center_hz - header.base_hz) / bin_hz).round() - (bins / 2) as f64;

        // One rotation takes out the drift and brings the leftmost bin to bin 0.
        let sweep = Sweep {
            quadratic: phase::fixed(0.5 * self.drift_hz_per_s / header.sample_rate_hz.powi(2)),
            linear: phase::fixed(left_bin / len as f64),
        };
        let transform = FftPlanner::new().plan_fft_inverse(len);
        let mut block = vec![Complex32::ZERO; per_row * len];
        let mut powers = vec![0.0; rows * bins];
        let mut total = 0.0;
        for (row, pooled) in powers.chunks_mut(bins).enumerate() {
            let start = (first + row * per_row) * len;
            sweep.rotate(&samples[start..start + block.len()], start, &mut block);
            transform.process(&mut block);
            total += block.iter().map(|bin| f64::from(bin.norm_sqr())).sum::<f64>();
            for spectrum in block.chunks(len) {
                for (cell, power) in pooled.iter_mut().zip(spectrum.iter().map(Complex32::norm_sqr))
                {
                    *cell = match self.pooling {
                        Pooling::Mean => *cell + power / per_row as f32,
                        Pooling::Peak => power.max(*cell),
                    };
                }
            }
        }
        let mean = (total / (rows * block.len()) as f64) as f32;
        powers.iter_mut().for_each(|power| *power /= mean);

        let left_hz = header.base_hz + (left_bin - 0.5) * bin_hz - self.center_hz;
        let across =
            Axis::new(offset_label(self.center_hz), left_hz, left_hz + bins as f64 * bin_hz);
        let [top_s, bottom_s] = [first, first + rows * per_row].map(|index| index as f64 / bin_hz);
        picture(across, Axis::new("Time (s)", bottom_s, top_s), &powers, bins)
    }
}

/// The label of an axis of frequencies that are counted from `origin_hz`.
pub fn offset_label(origin_hz: f64) -> String {
    format!("Frequency (Hz from {:.6} MHz)", origin_hz / 1e6)
}

/// Colours run from the lowest power to the highest, but no further than a few times the noise's
/// spread, so that one carrier does not leave the rest black.
fn picture(across: Axis, down: Axis, powers: &[f32], width: usize) -> Plot {
    let mut sorted = powers.to_vec();
    sorted.sort_by(f32::total_cmp);
    let [low, median, upper] = [2, 50, 84].map(|percent| sorted[sorted.len() * percent / 100]);
    let high = math::largest(powers).min(median + 10.0 * (upper - median));
    let shade =
        |power: &f32| (((power - low) / (high - low) * SHADES as f32) as u8).min(SHADES - 1);
    let pixels: Vec<_> = powers.iter().map(shade).collect();
    let scale = png_url(&Vec::from_iter(0..SHADES), SHADES.into());
    let ends = [format!("Power {low:.1}"), format!("{high:.1} × mean")];
    Plot::of_image(across, down, &png_url(&pixels, width), &scale, [&ends[0], &ends[1]])
}

const SHADES: u8 = 48;

/// From night blue through teal to pale yellow, lighter at every step.
fn colour(shade: u8) -> [u8; 3] {
    const STOPS: [[f32; 3]; 5] = [
        [8.0, 12.0, 36.0],
        [26.0, 60.0, 122.0],
        [24.0, 138.0, 150.0],
        [140.0, 208.0, 110.0],
        [255.0, 248.0, 190.0],
    ];
    let along = f32::from(shade) / f32::from(SHADES) * (STOPS.len() - 1) as f32;
    let [from, to] = [0, 1].map(|next| STOPS[along as usize + next]);
    [0, 1, 2].map(|part| (from[part] + (to[part] - from[part]) * along.fract()) as u8)
}

fn png_url(shades: &[u8], width: usize) -> String {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width as u32, (shades.len() / width) as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(Vec::from_iter((0..SHADES).flat_map(colour)));
    encoder.set_filter(png::Filter::NoFilter);
    let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(shades));
    written.expect("whole rows go into memory");
    format!("data:image/png;base64,{}", BASE64_STANDARD.encode(file))
}
