//! The *prefilter*: the follow-up's first fit of a trigger, cut down to one number.
//!
//! That number is the trigger's *score*: the highest mean of any boxcar that the fit tries, over the
//! mean below which the follow-up gives up. Noise leaves nearly every trigger under 1, so a GPU that
//! works out scores spares the processor most of its fits.

use std::ops::Range;

use super::chance::Odds;
use super::path::Path;
use super::plan::{Stage, WindowedPath};
use super::scan::Scan;
use super::voltages::{Bands, Sizes};
use super::{fit, follow};
use crate::compute::simd::MOST_LANES;

/// The share by which a GPU's score may differ from the processor's. The two differ mainly in their phases,
/// which the matched filter rounds by up to about 1e-4 radian. An error of ε in every phase moves the
/// amplitude of a bin by about ε times that of the noise, and so a boxcar's power by about 2ε of itself. The
/// margin is ten times that.
pub const MARGIN: f32 = 2e-3;

/// The trials and the levels that the prefilter uses for the triggers of one stage.
pub struct Prefilter {
    /// The time bins in a window. The last window may be longer, and its triggers then get no score.
    pub len: usize,
    pub trials: Vec<Path>,
    pub sizes: Sizes,
    reach_hz: f64,
    /// The bins of each boxcar in a trial's spectrum, and the number of its width.
    pub boxcars: Vec<(Range<usize>, usize)>,
    /// For each trial and each width, one over the sum of a boxcar's powers that is a score of 1.
    pub weights: Vec<Vec<f32>>,
}

impl Prefilter {
    /// `None` if a window is too short to judge by one number.
    pub fn new(bands: &Bands, stage: &Stage, odds: &Odds) -> Option<Self> {
        let extent = &bands.extent;
        let window = stage.time_bins(0, extent);
        let fit::Tries { trials, widths, slack_bins, reach_hz } =
            follow::first_grid(extent, &window, stage.bin_hz).over(extent, &window, 0.0);
        let sizes = Sizes::new(extent, &window, reach_hz, &trials);
        let mut weights = Vec::new();
        for alike in trials.chunk_by(|a, b| a.bend_hz_per_s2.abs() == b.bend_hz_per_s2.abs()) {
            let weight = |&bins: &usize| {
                let mean =
                    follow::passing_mean(extent, odds, &window, bins, alike[0].bend_hz_per_s2);
                (bins <= sizes.bins() && mean > 1.0).then(|| (mean * bins as f64).recip() as f32)
            };
            weights.resize(
                weights.len() + alike.len(),
                widths.iter().map(weight).collect::<Option<Vec<_>>>()?,
            );
        }
        let of_width = |(width, &bins): (usize, &usize)| {
            fit::starts(bins, sizes.bins(), slack_bins)
                .map(move |start| (start..start + bins, width))
        };
        let boxcars = widths.iter().enumerate().flat_map(of_width).collect();
        Some(Self { len: window.len(), trials, sizes, reach_hz, boxcars, weights })
    }

    /// A trigger's score, from the spectra that the processor's matched filter takes.
    pub fn score(&self, bands: &Bands, (path, time_bins): &WindowedPath) -> f32 {
        let path = path.about(bands.extent.middle_s(time_bins));
        let (mut score, mut batches) = (0.0_f32, self.weights.chunks(MOST_LANES));
        let mut totals = Vec::new();
        bands.spectra(path, time_bins, self.reach_hz, &self.trials, &mut |spectra| {
            fit::accumulate(spectra, &mut totals);
            let weights = batches.next().unwrap_or_default();
            for (bins, width) in &self.boxcars {
                for (lane, weights) in weights.iter().enumerate() {
                    let rise = totals[bins.end][lane] - totals[bins.start][lane];
                    score = score.max((bins.len() as f32 + rise) * weights[*width]);
                }
            }
        });
        score
    }
}
