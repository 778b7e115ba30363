//! Following up a trigger: refitting its frequency, Doppler drift, bend, width and span.
//!
//! A fit's score is its *excess*: the logarithm of how many chance tracks the search allows, over how many
//! noise gives that are as good as the fit. So a fit passes at an excess of 0. A *move* refits the drift, the
//! bend or the times. It is kept only if it raises the excess, in which the move's own trials have been
//! counted.

use super::chance::{Odds, mean_of_rarity, rarity};
use super::fit::{self, Fit, Grid};
use super::path::Path;
use super::scan::{Extent, Scan, TimeBins};
use crate::math::Span;

/// A first fit whose excess is further under 0 than this is given up. On its grid, a tone's path is off
/// by up to a tenth of the stage's bin at the ends, which for the narrowest boxcars loses up to a fifth
/// of the power. At a threshold of about 30, finer grids can thus win back about 6.
const SHORTFALL: f64 = 6.0;
/// How far under 0 the excess of a first fit over a window may lie, before it is given up. The limit is wider
/// than for a whole scan, because the signal may go on beyond the window, and because [`Odds`] charges
/// ln(80·8) ≈ 6.5 for the choice of an eighth of the scan, which a fit of the whole scan no longer pays. With
/// [`SHORTFALL`] that makes 12.5, and leaves 1.5 for the signal beyond.
const WINDOW_SHORTFALL: f64 = 14.0;
/// The narrowest boxcar of a first fit, in bins of its stage.
pub const NARROWEST_SHARE: f64 = 1.0 / 8.0;
/// A round of moves is the last if it gains less than this, and less than this share of the excess.
/// A gain of 0.5 is that of one standard error in one parameter, so smaller ones mean nothing.
const LEAST_GAIN: f64 = 0.5;
const LEAST_SHARE: f64 = 0.02;
/// The most rounds of moves, and of trimming the ends, which bound the time of one follow-up. A round can
/// halve a boxcar twice, so few are ever needed.
const MOST_ROUNDS: usize = 12;
const MOST_TRIMS: usize = 4;

/// The grid around a trigger from a stage with bins of `bin_hz`. Over the scan its drifts move up to 1.6 bins
/// more or less than the trigger does, and its boxcars lie within 0.7 bins of the path. That covers the error
/// of a trigger near the noise. The boxcars go down to an eighth of a bin, which bridges the gap to the next
/// longer stage. A window is there to catch what bends, so its grid has bends too.
pub fn first_grid(extent: &Extent, time_bins: &TimeBins, bin_hz: f64) -> Grid {
    let widths_hz = Span { low: NARROWEST_SHARE * bin_hz, high: 1.5 * bin_hz };
    let grid =
        Grid { drifts: 16, bends: 1, step_hz: bin_hz / 5.0, widths_hz, slack_hz: 0.7 * bin_hz };
    match extent.is_whole(time_bins) {
        true => grid,
        false => Grid { drifts: 11, bends: 16, step_hz: bin_hz / 4.0, ..grid },
    }
}

/// The excess under which a first fit is given up.
fn least_excess(extent: &Extent, time_bins: &TimeBins) -> f64 {
    if extent.is_whole(time_bins) { -SHORTFALL } else { -WINDOW_SHORTFALL }
}

/// The mean that a boxcar of so many bins must pass, for a first fit with some bend to be kept. The result is 1 if
/// any mean might do. A drift beyond the range only raises what is needed, and is left out.
pub fn passing_mean(
    extent: &Extent,
    odds: &Odds,
    time_bins: &TimeBins,
    bins: usize,
    bend_hz_per_s2: f64,
) -> f64 {
    let path = Path { bend_hz_per_s2, ..Path::default() };
    let threshold = odds.threshold(time_bins, bins as f64 * extent.bin_hz(time_bins), path);
    mean_of_rarity(
        extent.terms(time_bins, bins),
        (threshold + least_excess(extent, time_bins)).max(0.0),
    )
}

pub struct Follower<'a> {
    pub scan: &'a dyn Scan,
    pub odds: &'a Odds,
}

impl Follower<'_> {
    fn best(&self, path: Path, time_bins: &TimeBins, grid: Grid) -> Fit {
        fit::best(self.scan, path, time_bins, grid, |fit| {
            let threshold = self.odds.threshold(time_bins, fit.width_hz, fit.path);
            rarity(fit.terms, fit.mean) - threshold
        })
    }

    /// A fit near a trigger that passes the threshold, if there is one. The fit is refined only until it
    /// passes, since a bright signal has many triggers and only one of them needs the best fit.
    pub fn passing(&self, path: Path, time_bins: &TimeBins, bin_hz: f64) -> Option<Fit> {
        let fit = self.first_fit(path, time_bins, bin_hz)?;
        Some(if fit.score < 0.0 { self.climb(fit) } else { fit }).filter(|fit| fit.score >= 0.0)
    }

    /// The best boxcar near a trigger, unless it falls too far short to be worth refitting.
    pub fn first_fit(&self, path: Path, time_bins: &TimeBins, bin_hz: f64) -> Option<Fit> {
        let extent = self.scan.extent();
        let fit = self.best(path, time_bins, first_grid(extent, time_bins, bin_hz));
        if fit.score < least_excess(extent, time_bins) {
            return None;
        }
        Some(self.grown(fit)).filter(|fit| fit.score > -SHORTFALL)
    }

    /// Refits the drift, the bend and the times in turn, for as long as that raises the excess.
    pub fn climb(&self, mut fit: Fit) -> Fit {
        for _ in 0..MOST_ROUNDS {
            let before = fit.score;
            for step in [Self::straightened, Self::bent, Self::retimed] {
                let moved = step(self, &fit);
                fit = if moved.score > fit.score { moved } else { fit };
            }
            fit = self.grown(fit);
            if fit.score - before < LEAST_GAIN.max(LEAST_SHARE * before) {
                break;
            }
        }
        fit
    }

    /// A grid in steps of a quarter of a fit's width, with boxcars from a quarter as wide to twice as wide.
    fn around(fit: &Fit, drifts: usize, bends: usize) -> Grid {
        let width_hz = fit.width_hz;
        let widths_hz = Span { low: width_hz / 4.0, high: 2.0 * width_hz };
        Grid { drifts, bends, step_hz: width_hz / 4.0, widths_hz, slack_hz: width_hz }
    }

    /// The best straight path near a fit.
    fn straightened(&self, fit: &Fit) -> Fit {
        let path = fit.path.straight(self.scan.extent().span_s(&fit.time_bins));
        self.best(
            path,
            &fit.time_bins,
            Grid { step_hz: fit.width_hz / 6.0, ..Self::around(fit, 16, 1) },
        )
    }

    /// The best path near a fit whose drift may change.
    fn bent(&self, fit: &Fit) -> Fit {
        let grid = Self::around(fit, 3, 16);
        self.best(fit.path, &fit.time_bins, Grid { step_hz: fit.width_hz / 3.0, ..grid })
    }

    /// Lengthens a fit's span by half, again and again, and returns the best. At each step the drift and the
    /// bend are known well enough for a small grid to hold the longer fit. One step that lowers the excess by
    /// up to 3 is forgiven, but not two such steps in a row.
    fn grown(&self, mut best: Fit) -> Fit {
        let all = self.scan.extent().time_bins;
        let mut fit = best.clone();
        let mut was_better = true;
        while !self.scan.extent().is_whole(&fit.time_bins) {
            let len = (fit.time_bins.len() * 3).div_ceil(2).min(all);
            let start =
                fit.time_bins.start.saturating_sub((len - fit.time_bins.len()) / 2).min(all - len);
            let grid = Grid { step_hz: fit.width_hz / 2.0, ..Self::around(&fit, 11, 13) };
            let longer = self.best(fit.path, &(start..start + len), grid);
            let is_better = longer.score > best.score;
            if is_better {
                best = longer.clone();
            } else if !was_better || longer.score < best.score - 3.0 {
                break;
            }
            was_better = is_better;
            fit = longer;
        }
        best
    }

    /// Moves the ends of a fit to where its power starts and stops.
    fn retimed(&self, fit: &Fit) -> Fit {
        self.presence(fit, 1.0, 0.0)
            .map_or_else(|| fit.clone(), |time_bins| self.over(fit, &time_bins))
    }

    /// The fit over only the time in which its signal is clearly there, with the same excess.
    ///
    /// A narrow boxcar gains hardly any noise from more time, so the excess does not find the ends.
    /// A shorter time must win by 3% and by 1.5 standard deviations, which chance seldom gives.
    pub fn trimmed(&self, fit: &Fit) -> Fit {
        let mut trimmed = fit.clone();
        for _ in 0..MOST_TRIMS {
            let is_shorter = |time_bins: &TimeBins| time_bins.len() < trimmed.time_bins.len();
            let Some(time_bins) = self.presence(&trimmed, 1.03, 1.5).filter(is_shorter) else {
                break;
            };
            trimmed = Fit { score: fit.score, ..self.over(&trimmed, &time_bins) };
        }
        trimmed
    }

    fn over(&self, fit: &Fit, time_bins: &TimeBins) -> Fit {
        self.best(fit.path, time_bins, Self::around(fit, 16, 1))
    }

    /// The stretch of time in which the power on a fit's path has the best signal-to-noise ratio. It may
    /// reach half the fit's length beyond either end. Returns `None` unless that ratio exceeds `factor` times
    /// the ratio over the fit's own time, plus `lead`.
    fn presence(&self, fit: &Fit, factor: f64, lead: f64) -> Option<TimeBins> {
        let extent = self.scan.extent();
        let beyond = fit.time_bins.len().div_ceil(2);
        let before = fit.time_bins.start.saturating_sub(beyond)..fit.time_bins.start;
        let after = fit.time_bins.end..(fit.time_bins.end + beyond).min(extent.time_bins);
        let count = |time_bins: &TimeBins| {
            (16 * time_bins.len() + fit.time_bins.len() / 2) / fit.time_bins.len()
        };
        let parts = [
            extent.parts(&before, count(&before)),
            extent.parts(&fit.time_bins, 16),
            extent.parts(&after, count(&after)),
        ]
        .concat();
        let boxcars = Vec::from_iter(
            parts.iter().map(|part| fit::along(self.scan, fit.path, part, fit.width_hz)),
        );
        let mut best = None;
        let mut best_snr = 0.0;
        let mut own_snr = 0.0;
        for first in 0..boxcars.len() {
            let mut sum = 0.0;
            let mut terms = 0.0;
            for part in &boxcars[first..] {
                sum += part.mean * part.terms;
                terms += part.terms;
                let time_bins = parts[first].start..part.time_bins.end;
                let snr = (sum - terms) / terms.sqrt();
                if time_bins == fit.time_bins {
                    own_snr = snr;
                }
                if snr > best_snr {
                    best = Some(time_bins);
                    best_snr = snr;
                }
            }
        }
        best.filter(|_| best_snr > own_snr.max(0.0) * factor + lead)
    }
}
