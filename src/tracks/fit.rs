//! The matched filter: the best boxcar of bins along a grid of paths. Only its numbers are reported.
//!
//! A *boxcar* is the mean power in m neighbouring bins of the spectrum along a path. In voltages that
//! spectrum is one transform of the whole span. A boxcar then holds as much noise as a sum of m short
//! spectra, but loses no power between bins or between spectra. The m that scores best also measures the
//! signal's width.

use super::path::Path;
use super::scan::{Batch, Extent, Scan, TimeBins};
use crate::compute::simd::MOST_LANES;
use crate::math::Span;

/// A boxcar along a path.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The path of the boxcar's middle, described at the middle of its time bins.
    pub path: Path,
    pub time_bins: TimeBins,
    pub width_hz: f64,
    /// The mean power in the boxcar, over that of the noise.
    pub mean: f64,
    /// The independent powers of noise in the boxcar: in noise, `mean` follows Gamma(terms)/terms.
    pub terms: f64,
    /// The figure that this boxcar was chosen by. In the follow-up, that is its excess.
    pub score: f64,
}

/// A boxcar with a smaller share of live cells counts as having this share. The few that it has lie beside a
/// signal that was taken out, and may hold the last of that signal's skirts.
const LEAST_LIVE_SHARE: f64 = 0.25;

impl Fit {
    /// The boxcar of `bins` bins along a path, in whose spectrum the powers exceed 1 by `rise` in all.
    /// Masked cells count neither for a signal nor against it.
    fn new(scan: &dyn Scan, path: Path, time_bins: &TimeBins, bins: usize, rise: f64) -> Self {
        let extent = scan.extent();
        let weight = scan.weight(path, time_bins, bins);
        let live_share = weight.live_share.max(LEAST_LIVE_SHARE);
        Self {
            path,
            time_bins: time_bins.clone(),
            width_hz: bins as f64 * extent.bin_hz(time_bins),
            mean: 1.0 + rise / (bins as f64 * live_share),
            terms: extent.terms(time_bins, bins) * live_share / weight.red_noise_factor,
            score: 0.0,
        }
    }

    pub fn strength(&self) -> f64 {
        (self.mean - 1.0) * self.width_hz
    }

    pub fn snr(&self) -> f64 {
        (self.mean - 1.0) * self.terms.sqrt()
    }
}

/// The paths and the boxcars to try around a path.
#[derive(Clone, Copy)]
pub struct Grid {
    pub drifts: usize,
    pub bends: usize,
    /// The step of the grid. Over the span, neighbouring drifts move apart by this much, and the sagittas of
    /// neighbouring bends differ by this much.
    pub step_hz: f64,
    pub widths_hz: Span,
    /// How far from the path the middle of a boxcar may lie.
    pub slack_hz: f64,
}

/// A grid in the units of one stretch of a scan: its trial paths, and its boxcars in bins.
pub struct Tries {
    pub trials: Vec<Path>,
    /// The bins in a boxcar, from the fewest up.
    pub widths: Vec<usize>,
    pub slack_bins: f64,
    /// How far from the path a boxcar can end.
    pub reach_hz: f64,
}

impl Grid {
    /// Lays the grid around a path of some drift.
    pub fn over(&self, extent: &Extent, time_bins: &TimeBins, drift_hz_per_s: f64) -> Tries {
        let bin_hz = extent.bin_hz(time_bins);
        let allowed = extent.widths_hz(time_bins, drift_hz_per_s);
        let in_bins = |hz: f64| (hz.max(allowed.low).min(allowed.high) / bin_hz).round() as usize;
        let widths =
            Vec::from_iter(widths(in_bins(self.widths_hz.low), in_bins(self.widths_hz.high)));
        Tries {
            trials: self.trials(extent.middle_s(time_bins), extent.span_s(time_bins), bin_hz),
            slack_bins: self.slack_hz / bin_hz,
            reach_hz: widths[widths.len() - 1] as f64 * bin_hz / 2.0 + self.slack_hz,
            widths,
        }
    }

    /// The small paths that are added to the main one. The least changes come first, and therefore win a tie.
    fn trials(&self, time_s: f64, span_s: f64, bin_hz: f64) -> Vec<Path> {
        let outwards = |index: usize| index.div_ceil(2) as f64 * [-1.0, 1.0][index % 2];
        let trial = |index: usize| {
            let sag_hz = outwards(index / self.drifts) * self.step_hz;
            // A bend raises the mean frequency by a third of its sagitta, which the offset takes back. The
            // trials also take turns at four offsets within a bin, so that a tone between bins is caught.
            let between_bins = [0.0, 0.5, -0.25, 0.25][(index + index / 4) % 4];
            Path {
                time_s,
                offset_hz: between_bins * bin_hz - sag_hz / 3.0,
                drift_hz_per_s: outwards(index % self.drifts) * self.step_hz / span_s,
                bend_hz_per_s2: 8.0 * sag_hz / (span_s * span_s),
            }
        };
        (0..self.drifts * self.bends).map(trial).collect()
    }
}

/// The boxcar of one width with the highest sum so far.
#[derive(Clone, Copy)]
struct Best {
    bins: usize,
    /// The summed power above the noise.
    sum: f32,
    trial: usize,
    /// How many bins above the path its middle lies.
    place: f64,
}

/// The boxcar on a grid that `score` rates highest.
pub fn best(
    scan: &dyn Scan,
    path: Path,
    time_bins: &TimeBins,
    grid: Grid,
    score: impl Fn(&Fit) -> f64,
) -> Fit {
    let extent = scan.extent();
    let path = path.about(extent.middle_s(time_bins));
    let bin_hz = extent.bin_hz(time_bins);
    let Tries { trials, widths, slack_bins, reach_hz } =
        grid.over(extent, time_bins, path.drift_hz_per_s);
    let none_yet = |bins| Best { bins, sum: f32::MIN, trial: 0, place: 0.0 };
    let mut bests = Vec::from_iter(widths.into_iter().map(none_yet));

    let mut totals = Vec::new();
    let mut first_trial = 0;
    scan.spectra(path, time_bins, reach_hz, &trials, &mut |spectra| {
        scan.tier().vectorise(
            #[inline(always)]
            || {
                accumulate(spectra, &mut totals);
                for best in &mut bests {
                    best.improve(&totals, slack_bins, first_trial);
                }
            },
        );
        first_trial += MOST_LANES;
    });
    let fit = |best: &Best| {
        let mut path = path.plus(trials[best.trial]);
        path.offset_hz += best.place * bin_hz;
        let fit = Fit::new(scan, path, time_bins, best.bins, best.sum.into());
        Fit { score: score(&fit), ..fit }
    };
    let better = |a: Fit, b: Fit| if b.score > a.score { b } else { a };
    bests.iter().map(fit).reduce(better).expect("there is a width")
}

/// The numbers 1, 2, 3, 4, 6, 8, 12… from about `least` to about `most`. A line that falls between two
/// of these widths loses under a tenth of its signal-to-noise ratio.
fn widths(least: usize, most: usize) -> impl Iterator<Item = usize> {
    let next = |&bins: &usize| Some(bins + (1 << bins.ilog2().saturating_sub(1)));
    let all = std::iter::successors(Some(1), next);
    let first = all.clone().find(|&bins| 6 * bins >= 5 * least).unwrap_or(1);
    all.skip_while(move |&bins| bins < first)
        .take_while(move |&bins| bins == first || 5 * bins <= 6 * most)
}

/// The first bin of each boxcar of `bins` bins whose middle lies within `slack_bins` of the spectrum's
/// middle.
#[inline(always)]
pub fn starts(
    bins: usize,
    spectrum_bins: usize,
    slack_bins: f64,
) -> impl Iterator<Item = usize> + Clone {
    let last = spectrum_bins - bins;
    let lowest = (last as f64 / 2.0 - slack_bins).floor().max(0.0) as usize;
    (lowest..=last - lowest).step_by((bins / 8).max(1))
}

/// `totals[k]` is the power above the noise in the bins under k.
#[inline(always)]
pub fn accumulate(spectra: &[Batch], totals: &mut Vec<Batch>) {
    totals.resize(spectra.len() + 1, Batch::default());
    let mut total = Batch::default();
    for (to, powers) in totals[1..].iter_mut().zip(spectra) {
        for lane in 0..MOST_LANES {
            total[lane] += powers[lane] - 1.0;
        }
        *to = total;
    }
}

impl Best {
    #[inline(always)]
    fn improve(&mut self, totals: &[Batch], slack_bins: f64, first_trial: usize) {
        let bins = self.bins.min(totals.len() - 1);
        let centred = (totals.len() - 1 - bins) as f64 / 2.0;
        let starts = starts(bins, totals.len() - 1, slack_bins);
        let mut most = [f32::MIN; MOST_LANES];
        for start in starts.clone() {
            let (low, high) = (&totals[start], &totals[start + bins]);
            for lane in 0..MOST_LANES {
                let sum = high[lane] - low[lane];
                most[lane] = if sum > most[lane] { sum } else { most[lane] };
            }
        }
        let lane =
            (0..MOST_LANES).fold(0, |best, lane| if most[lane] > most[best] { lane } else { best });
        if most[lane] > self.sum {
            let is_it =
                |&start: &usize| totals[start + bins][lane] - totals[start][lane] == most[lane];
            self.place = starts.clone().find(is_it).map_or(0.0, |start| start as f64 - centred);
            self.sum = most[lane];
            self.trial = first_trial + lane;
        }
    }
}

/// The spectrum along one path, as [`Scan::spectra`] gives it.
pub fn spectrum(scan: &dyn Scan, path: Path, time_bins: &TimeBins, reach_hz: f64) -> Vec<f32> {
    let mut powers = Vec::new();
    let trial = Path { time_s: scan.extent().middle_s(time_bins), ..Path::default() };
    scan.spectra(path, time_bins, reach_hz, &[trial], &mut |spectra| {
        powers.extend(spectra.iter().map(|batch| batch[0]));
    });
    powers
}

/// The boxcar of about `width_hz`, and of one bin or more, that lies just on a path.
pub fn along(scan: &dyn Scan, path: Path, time_bins: &TimeBins, width_hz: f64) -> Fit {
    let extent = scan.extent();
    let bin_hz = extent.bin_hz(time_bins);
    let bins = ((width_hz / bin_hz).round() as usize).max(1);
    let mut shifted = path;
    shifted.offset_hz += if bins.is_multiple_of(2) { bin_hz / 2.0 } else { 0.0 };
    let powers = spectrum(scan, shifted, time_bins, (bins / 2) as f64 * bin_hz);
    let bins = bins.min(powers.len());
    let inside = &powers[powers.len() / 2 - bins / 2..][..bins];
    let rise = inside.iter().map(|&power| f64::from(power) - 1.0).sum();
    Fit::new(scan, path.about(extent.middle_s(time_bins)), time_bins, bins, rise)
}
