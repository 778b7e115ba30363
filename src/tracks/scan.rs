//! What the matched filter asks of a piece, be it of voltages or of powers.

use std::ops::Range;

use super::path::Path;
use crate::compute::simd::{MOST_LANES, Tier};
use crate::math::Span;

/// One value for each of a batch of trials.
pub type Batch = [f32; MOST_LANES];

/// A stretch of a scan, in its steps of time. A *time bin* is one sample of a sub-band of voltages, or one
/// row of a filterbank.
pub type TimeBins = Range<usize>;

/// The data of one piece, with the noise brought to a mean of 1, as the matched filter sees it.
pub trait Scan: Sync {
    fn extent(&self) -> &Extent;

    /// The SIMD tier with which the matched filter's loops are run.
    fn tier(&self) -> Tier;

    /// Gives `take` the spectra along `path` plus each of `trials`, a batch of trials at a time.
    ///
    /// A spectrum has an odd number of bins, and the path runs along the middle one. The spectrum reaches
    /// `reach_hz` to each side if it can, and noise has a mean of 1 in it. A *trial* is a small path that is
    /// added to `path`, and its `time_s` is the middle of `time_bins`. The last batch is filled up with the
    /// last trial.
    fn spectra(
        &self,
        path: Path,
        time_bins: &TimeBins,
        reach_hz: f64,
        trials: &[Path],
        take: &mut dyn FnMut(&[Batch]),
    );

    /// How the noise in a boxcar of `bins` bins along a path differs from that of independent, unmasked
    /// cells.
    fn weight(&self, _path: Path, _time_bins: &TimeBins, _bins: usize) -> Weight {
        Weight { live_share: 1.0, red_noise_factor: 1.0 }
    }

    /// Takes out all that lies within `reach_hz` of a path, and gives the reach that it cleared. Voltages are
    /// replaced by noise there, and a filterbank's cells are masked.
    fn blank(&mut self, path: Path, time_bins: &TimeBins, reach_hz: f64) -> f64;
}

/// How a boxcar's noise differs from that of as many independent cells.
#[derive(Clone, Copy, Debug)]
pub struct Weight {
    /// The share of its cells that are not masked.
    pub live_share: f64,
    /// The measured variance of the boxcar's sum, over that of independent cells. The factor is 1 or more.
    pub red_noise_factor: f64,
}

/// The size of a scan, and the kind of its data.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub time_bins: usize,
    pub time_bin_s: f64,
    pub band_hz: f64,
    pub kind: DataKind,
}

#[derive(Clone, Copy, Debug)]
pub enum DataKind {
    /// A spectrum is one transform of all its time bins.
    Voltages { polarisations: usize },
    /// A spectrum is the mean of its rows.
    Powers {
        channel_hz: f64,
        /// The independent powers of noise that one cell is the mean of.
        terms: f64,
        /// The correlation of the noise between neighbouring channels.
        correlation: f64,
    },
}

/// A tone that sweeps k channels within a row is looked for in boxcars of k/1.5 channels or more. Those
/// keep √(1/1.5) = 82% of its signal-to-noise ratio, and the next wider one does better.
pub const SMEAR_PER_WIDTH: f64 = 1.5;
/// The widest steady line that a boxcar is matched to: half a block of the bandpass, or 12 Hz in
/// voltages, which is about ten bins of their spectrogram. Wider ones are humps of the bandpass.
pub const WIDEST_CHANNELS: usize = 8;
const WIDEST_HZ: f64 = 12.0;

impl Extent {
    pub fn all(&self) -> TimeBins {
        0..self.time_bins
    }

    pub fn is_whole(&self, time_bins: &TimeBins) -> bool {
        time_bins.len() == self.time_bins
    }

    /// The time that a time bin stands for: a sample's instant, or the middle of a row. `time_bin` need not
    /// be whole.
    #[inline(always)]
    pub fn time_s(&self, time_bin: f64) -> f64 {
        match self.kind {
            DataKind::Voltages { .. } => time_bin * self.time_bin_s,
            DataKind::Powers { .. } => (time_bin + 0.5) * self.time_bin_s,
        }
    }

    pub fn middle_s(&self, time_bins: &TimeBins) -> f64 {
        self.time_s((time_bins.start + time_bins.end - 1) as f64 / 2.0)
    }

    pub fn span_s(&self, time_bins: &TimeBins) -> f64 {
        time_bins.len() as f64 * self.time_bin_s
    }

    pub fn times_s(&self, time_bins: &TimeBins) -> Span {
        Span::around(self.middle_s(time_bins), self.span_s(time_bins) / 2.0)
    }

    /// The fewest time bins that make a spectrum.
    pub fn least_time_bins(&self) -> usize {
        match self.kind {
            DataKind::Voltages { .. } => crate::compute::fft::Strip::LEAST,
            DataKind::Powers { .. } => 1,
        }
    }

    /// Cuts a stretch into `most` parts, or into as many as can have a spectrum.
    pub fn parts(&self, time_bins: &TimeBins, most: usize) -> Vec<TimeBins> {
        let count = most.min(time_bins.len() / self.least_time_bins());
        let edge = |part: usize| time_bins.start + part * time_bins.len() / count;
        (0..count).map(|part| edge(part)..edge(part + 1)).collect()
    }

    pub fn bin_hz(&self, time_bins: &TimeBins) -> f64 {
        match self.kind {
            DataKind::Voltages { .. } => self.span_s(time_bins).recip(),
            DataKind::Powers { channel_hz, .. } => channel_hz,
        }
    }

    /// The n for which the mean of so many bins of noise follows Gamma(n) / n.
    pub fn terms(&self, time_bins: &TimeBins, bins: usize) -> f64 {
        match self.kind {
            DataKind::Voltages { polarisations } => (bins * polarisations) as f64,
            DataKind::Powers { terms, correlation, .. } => {
                let shared = 2.0 * correlation * (1.0 - (bins as f64).recip());
                terms * (time_bins.len() * bins) as f64 / (1.0 + shared)
            }
        }
    }

    /// How far a tone moves within one row.
    pub fn smear_hz(&self, drift_hz_per_s: f64) -> f64 {
        match self.kind {
            DataKind::Voltages { .. } => 0.0,
            DataKind::Powers { .. } => drift_hz_per_s.abs() * self.time_bin_s,
        }
    }

    /// The narrowest and the widest boxcar in which a tone of some drift is looked for.
    pub fn widths_hz(&self, time_bins: &TimeBins, drift_hz_per_s: f64) -> Span {
        let bin_hz = self.bin_hz(time_bins);
        match self.kind {
            DataKind::Voltages { .. } => {
                let widest_hz = WIDEST_HZ.min(self.time_bin_s.recip() / 4.0);
                Span { low: 2.0 * bin_hz, high: widest_hz.max(2.0 * bin_hz) }
            }
            DataKind::Powers { .. } => {
                let smear_hz = self.smear_hz(drift_hz_per_s).min(self.band_hz / 4.0);
                let widest_hz = WIDEST_CHANNELS as f64 * bin_hz + 1.5 * smear_hz;
                Span { low: bin_hz.max(smear_hz / SMEAR_PER_WIDTH), high: widest_hz }
            }
        }
    }
}

/// The runs of marked bins, as frequencies. Bin 0 has its middle at `lowest_hz`.
pub fn marked_hz(marks: impl Iterator<Item = bool>, lowest_hz: f64, bin_hz: f64) -> Vec<Span> {
    let marks = Vec::from_iter(marks);
    let mut edge_hz = lowest_hz - bin_hz / 2.0;
    let run = |run: &[bool]| {
        let low = edge_hz;
        edge_hz += run.len() as f64 * bin_hz;
        run[0].then_some(Span { low, high: edge_hz })
    };
    marks.chunk_by(bool::eq).filter_map(run).collect()
}
