//! A *glance* at a seed over the whole scan: the first look of the follow-up, cut down to one number.
//!
//! That is the seed's *promise*: the highest mean of any box that the look tries, over the mean at
//! which the look would not give up. Noise leaves nearly every seed under 1, so a GPU that works out
//! promises spares the processor most of its looks.

use std::ops::Range;

use super::chance::Odds;
use super::fit::{self, Grid};
use super::follow;
use super::path::Path;
use super::plan::Rung;
use super::voltages::{Bands, Sizes};

/// A GPU's promise may fall short by this much. The two differ mainly in their phases, which the
/// exact routine rounds by up to about 1e-4 radian. An error of ε in every phase moves the amplitude
/// of a bin by about ε times that of the noise, and so a box's power by about 2ε of itself.
pub const MARGIN: f32 = 2e-3;

/// What the glances at the seeds of one rung share.
pub struct Glance {
    grid: Grid,
    pub trials: Vec<Path>,
    pub sizes: Sizes,
    /// The bins in each width of box, and the mean that gives hope in it.
    hopeful_means: Vec<(usize, f64)>,
    slack_bins: f64,
}

impl Glance {
    /// `None` for a rung of windows, or if the scan is too short to judge by one number.
    pub fn new(bands: &Bands, rung: &Rung, odds: &Odds) -> Option<Self> {
        if rung.windows != 1 {
            return None;
        }
        let extent = &bands.extent;
        let grid = follow::first_grid(rung.bin_hz);
        let tries = grid.over(extent, &extent.all(), 0.0);
        let sizes = Sizes::new(extent, &extent.all(), tries.reach_hz, &tries.trials);
        let with_mean = |&bins: &usize| (bins, follow::hopeful_mean(extent, odds, bins));
        let hopeful_means = Vec::from_iter(tries.widths.iter().map(with_mean));
        let is_sound = |&(bins, mean): &(usize, f64)| bins <= sizes.bins() && mean > 1.0;
        hopeful_means.iter().all(is_sound).then_some(Self {
            grid,
            trials: tries.trials,
            sizes,
            hopeful_means,
            slack_bins: tries.slack_bins,
        })
    }

    /// The bins of each box in a trial's spectrum, and the sum of their powers that is a promise of 1.
    pub fn boxes(&self) -> impl Iterator<Item = (Range<usize>, f64)> {
        self.hopeful_means.iter().flat_map(|&(bins, mean)| {
            let starts = fit::starts(bins, self.sizes.bins(), self.slack_bins);
            starts.map(move |start| (start..start + bins, mean * bins as f64))
        })
    }

    /// By the exact routine.
    pub fn promise(&self, bands: &Bands, path: Path) -> f32 {
        let ticks = bands.extent.all();
        let over_hopeful = |fit: &fit::Fit| {
            let bins = (fit.width_hz / bands.extent.bin_hz(&ticks)).round() as usize;
            let hopeful = self.hopeful_means.iter().find(|(width, _)| *width == bins);
            fit.mean / hopeful.expect("the look tries these widths").1
        };
        fit::best(bands, path, &ticks, self.grid, over_hopeful).score as f32
    }
}
