//! The *prefilter*: the follow-up's first fit of a trigger over the whole scan, cut down to one number.
//!
//! That number is the trigger's *score*: the highest mean of any boxcar that the fit tries, over the
//! mean below which the follow-up gives up. Noise leaves nearly every trigger under 1, so a GPU that
//! works out scores spares the processor most of its fits.

use std::ops::Range;

use super::chance::Odds;
use super::fit::{self, Grid};
use super::follow;
use super::path::Path;
use super::plan::Stage;
use super::voltages::{Bands, Sizes};

/// The share by which a GPU's score may differ from the processor's. The two differ mainly in their phases,
/// which the matched filter rounds by up to about 1e-4 radian. An error of ε in every phase moves the
/// amplitude of a bin by about ε times that of the noise, and so a boxcar's power by about 2ε of itself. The
/// margin is ten times that.
pub const MARGIN: f32 = 2e-3;

/// The trials and the levels that the prefilter uses for all triggers of one stage.
pub struct Prefilter {
    grid: Grid,
    pub trials: Vec<Path>,
    pub sizes: Sizes,
    /// The bins in each width of boxcar, and the mean at which the follow-up keeps it.
    passing_means: Vec<(usize, f64)>,
    slack_bins: f64,
}

impl Prefilter {
    /// `None` for a stage of windows, or if the scan is too short to judge by one number.
    pub fn new(bands: &Bands, stage: &Stage, odds: &Odds) -> Option<Self> {
        if stage.windows != 1 {
            return None;
        }
        let extent = &bands.extent;
        let grid = follow::first_grid(stage.bin_hz);
        let tries = grid.over(extent, &extent.all(), 0.0);
        let sizes = Sizes::new(extent, &extent.all(), tries.reach_hz, &tries.trials);
        let with_mean = |&bins: &usize| (bins, follow::passing_mean(extent, odds, bins));
        let passing_means = Vec::from_iter(tries.widths.iter().map(with_mean));
        let is_valid = |&(bins, mean): &(usize, f64)| bins <= sizes.bins() && mean > 1.0;
        passing_means.iter().all(is_valid).then_some(Self {
            grid,
            trials: tries.trials,
            sizes,
            passing_means,
            slack_bins: tries.slack_bins,
        })
    }

    /// The bins of each boxcar in a trial's spectrum, and the sum of their powers that is a score of 1.
    pub fn boxcars(&self) -> impl Iterator<Item = (Range<usize>, f64)> {
        self.passing_means.iter().flat_map(|&(bins, mean)| {
            let starts = fit::starts(bins, self.sizes.bins(), self.slack_bins);
            starts.map(move |start| (start..start + bins, mean * bins as f64))
        })
    }

    /// A trigger's score, as the processor's matched filter gives it.
    pub fn score(&self, bands: &Bands, path: Path) -> f32 {
        let time_bins = bands.extent.all();
        let over_passing = |fit: &fit::Fit| {
            let bins = (fit.width_hz / bands.extent.bin_hz(&time_bins)).round() as usize;
            let passing = self.passing_means.iter().find(|(width, _)| *width == bins);
            fit.mean / passing.expect("the first fit tries these widths").1
        };
        fit::best(bands, path, &time_bins, self.grid, over_passing).score as f32
    }
}
