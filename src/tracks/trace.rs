//! Describing a signal that has been found, and telling a track from a burst.

use std::f64::consts::PI;

use super::chance::rarity;
use super::fit::{self, Fit, Grid};
use super::path::Point;
use super::scan::{DataKind, Extent, Scan, TimeBins};
use super::track::{PROFILE_PARTS, Track};
use crate::math::Span;

/// A signal that is briefer than this, and than an eighth of the scan, is a burst. MultiBeam's spectra
/// of 3 and 7 s suit such a signal better than any sum along a track.
const BRIEFEST_S: f64 = 5.0;
/// A part of a track may hold a burst if it is this many standard deviations above the rest. With Gaussian
/// noise, one of the 16 parts is so high in one track of 2000.
const OUTSTANDING: f64 = 4.0;
/// The boxcar that gives a signal's width must hold this share of the power in the follow-up's boxcar. The
/// boxcar with the best signal-to-noise ratio holds 60% of a whole Lorentzian line, and more of any line with
/// weaker wings.
const CORE_SHARE: f64 = 0.65;
/// A boxcar of width x·w on a Lorentzian line of width w has a signal-to-noise ratio in proportion to
/// arctan(x)/√x, which is highest at x = 1.39.
const BOXCAR_PER_WIDTH: f64 = 1.4;

/// A track, and where its signal really ran.
#[derive(Clone)]
pub struct Trace {
    pub track: Track,
    /// The signal's *course*: its frequency at three times or more, in order of time.
    pub course: Vec<Point>,
    /// How far to each side of its course the signal was taken out of the scan.
    pub reach_hz: f64,
    /// Whether the signal was taken out in a way that spares other tones within that reach: a clean carrier
    /// that was subtracted, or a wide line that was flattened with the bandpass.
    pub spares_neighbours: bool,
}

impl Trace {
    pub fn new(track: Track, reach_hz: f64) -> Self {
        let point = |step: i32| {
            let time_s = track.times_s().low + track.span_s * f64::from(step) / 32.0;
            Point { time_s, offset_hz: track.path().at(time_s) }
        };
        Self { course: (0..=32).map(point).collect(), track, reach_hz, spares_neighbours: false }
    }
}

pub fn briefest_s(extent: &Extent) -> f64 {
    BRIEFEST_S.min(extent.span_s(&extent.all()) / 8.0)
}

pub fn is_brief(extent: &Extent, time_bins: &TimeBins) -> bool {
    extent.span_s(time_bins) < briefest_s(extent)
        || time_bins.len() < extent.time_bins.min(3 * extent.least_time_bins())
}

/// Whether a fit is brief, or passes only by its two brightest parts: any two bursts lie on a line.
pub fn is_burst(scan: &dyn Scan, fit: &Fit) -> bool {
    let extent = scan.extent();
    let parts = extent.parts(&fit.time_bins, PROFILE_PARTS);
    if is_brief(extent, &fit.time_bins) || parts.len() < 3 {
        return is_brief(extent, &fit.time_bins);
    }
    let mut boxcars =
        Vec::from_iter(parts.iter().map(|part| fit::along(scan, fit.path, part, fit.width_hz)));
    boxcars.sort_by(|a, b| b.mean.total_cmp(&a.mean));
    let (brightest, rest) = boxcars.split_at(2.min(boxcars.len() - 2));
    let usual = (rest.iter().map(|part| part.mean).sum::<f64>() / rest.len() as f64).max(1.0);
    let surplus = |part: &Fit| {
        let deviation = ((2.0 * usual - 1.0) / part.terms).sqrt();
        if part.mean > usual + OUTSTANDING * deviation { part.mean - usual } else { 0.0 }
    };
    let total = boxcars.iter().map(|part| part.mean - 1.0).sum::<f64>();
    let share = brightest.iter().map(surplus).sum::<f64>() / total.max(f64::MIN_POSITIVE);
    let mean = 1.0 + (fit.mean - 1.0) * (1.0 - share);
    // What is left of a very bright burst is its own skirts.
    share > 0.9 || rarity(fit.terms, fit.mean) - rarity(fit.terms, mean) > fit.score.max(0.0)
}

/// Refits with narrower boxcars, for the best signal-to-noise ratio. The follow-up chooses the boxcar with
/// the highest excess, which around a bright tone takes in all the skirts. A narrower one places the tone
/// more closely, and gives its width.
fn sharpened(scan: &dyn Scan, fit: &Fit) -> Fit {
    let bends = if fit.path.bend_hz_per_s2 == 0.0 { 1 } else { 5 };
    let mut sharpest = fit.clone();
    loop {
        let width_hz = sharpest.width_hz;
        let widths_hz = Span { low: width_hz / 6.0, high: width_hz };
        let grid = Grid {
            drifts: 16,
            bends,
            step_hz: width_hz / 10.0,
            widths_hz,
            slack_hz: width_hz / 2.0,
        };
        // A broad line's spectrum is speckled, and one speckle is not the line.
        let score = |other: &Fit| {
            if other.strength() > CORE_SHARE * fit.strength() { other.snr() } else { 0.0 }
        };
        let sharper = fit::best(scan, sharpest.path, &fit.time_bins, grid, score);
        if sharper.score > 0.0 {
            sharpest = sharper;
        }
        if sharpest.width_hz > width_hz / 2.0 {
            return sharpest;
        }
    }
}

/// The track of a fit, whose score is its excess.
pub fn describe(scan: &dyn Scan, fit: &Fit) -> Track {
    let sharpest = sharpened(scan, fit);
    let mut track = track_of(scan, fit, &sharpest);
    let extent = scan.extent();
    let widest_hz = extent.widths_hz(&fit.time_bins, fit.path.drift_hz_per_s).high;
    if sharpest.width_hz > 0.7 * widest_hz {
        // The line may be wider than any boxcar. Its own width and its smear add in quadrature.
        let smear_hz = extent.smear_hz(track.drift_hz_per_s);
        let square_hz2 = half_power_width_hz(scan, &sharpest).powi(2) - smear_hz * smear_hz;
        track.width_hz = track.width_hz.max(square_hz2.max(0.0).sqrt());
    }
    track
}

/// The full width over which the spectrum along a fit's path stays above half of the boxcar's own rise.
fn half_power_width_hz(scan: &dyn Scan, fit: &Fit) -> f64 {
    let (step, steps) = loud_steps(scan, fit, 4.0, |_| 1.0 + 0.5 * (fit.mean - 1.0));
    let bins = (2 + steps[0] + steps[1]) * step;
    bins as f64 * scan.extent().bin_hz(&fit.time_bins)
}

/// Walks outward from a path through its spectrum, in steps of the boxcar's width over `steps_in_width`.
/// Returns the bins in a step, and two counts, below the path and above it: how many steps in a row, after
/// the first, have a mean power above `loud(bins in a step)`.
fn loud_steps(
    scan: &dyn Scan,
    fit: &Fit,
    steps_in_width: f64,
    loud: impl Fn(usize) -> f64,
) -> (usize, [usize; 2]) {
    let bin_hz = scan.extent().bin_hz(&fit.time_bins);
    let powers = fit::spectrum(scan, fit.path, &fit.time_bins, 8.0 * fit.width_hz);
    let step = ((fit.width_hz / steps_in_width / bin_hz).round() as usize).max(1);
    let least_sum = loud(step) * step as f64;
    let is_loud = |bins: &&[f32]| f64::from(bins.iter().sum::<f32>()) > least_sum;
    let (below, above) = powers.split_at(powers.len() / 2);
    let steps_below = below.rchunks_exact(step).skip(1).take_while(is_loud).count();
    let steps_above = above[1..].chunks_exact(step).skip(1).take_while(is_loud).count();
    (step, [steps_below, steps_above])
}

/// A track with the power and the excess of `fit`, and the path and the width of `sharpest`.
pub fn track_of(scan: &dyn Scan, fit: &Fit, sharpest: &Fit) -> Track {
    let extent = scan.extent();
    let span_s = extent.span_s(&fit.time_bins);
    // The speckles of a broad line can mimic a bend of nearly its width.
    let is_bent = sharpest.path.sag_hz(span_s)
        > 0.7 * (sharpest.width_hz - extent.smear_hz(sharpest.path.drift_hz_per_s));
    let path = if is_bent { sharpest.path } else { sharpest.path.straight(span_s) };
    let spread_hz = sharpest.width_hz - extent.smear_hz(path.drift_hz_per_s);
    let parts = extent.parts(&extent.all(), PROFILE_PARTS);
    let strength = |part| fit::along(scan, path, part, fit.width_hz).strength() as f32;
    let strengths = Vec::from_iter(parts.iter().map(strength));
    Track {
        time_s: path.time_s,
        span_s,
        offset_hz: path.offset_hz,
        drift_hz_per_s: path.drift_hz_per_s,
        bend_hz_per_s2: path.bend_hz_per_s2,
        width_hz: (spread_hz / BOXCAR_PER_WIDTH).max(extent.bin_hz(&fit.time_bins)),
        bin_hz: fit.width_hz,
        // The ends of a track are placed to about 4/SNR of its width, but no finer than a quarter.
        drift_error_hz_per_s: sharpest.width_hz / span_s * (4.0 / fit.snr().max(4.0)).max(0.25),
        power: fit.mean,
        snr: fit.snr(),
        strength: fit.strength(),
        excess: fit.score,
        profile: (0..PROFILE_PARTS)
            .map(|part| strengths[part * parts.len() / PROFILE_PARTS])
            .collect(),
    }
}

/// How far to each side of its path a signal stands out of the noise.
pub fn reach_hz(scan: &dyn Scan, fit: &Fit) -> f64 {
    let extent = scan.extent();
    let loud = |step: usize| 1.0 + 2.5 / extent.terms(&fit.time_bins, step).sqrt();
    let (step, [below, above]) = loud_steps(scan, fit, 2.0, loud);
    let loud_hz = ((1 + below.max(above)) * step) as f64 * extent.bin_hz(&fit.time_bins);
    loud_hz.min(skirts_hz(extent, fit))
}

/// How far the skirts of a narrow tone in a filterbank can matter. What is loud beyond is another signal.
///
/// A tone of E times a channel's noise puts at most E/(πd)² into the channel d away. The next d channels
/// beyond that hold about E/(π²d), and with a standard error of σ in each their signal-to-noise ratio is
/// E/(π²σ·d^1.5). That is under 4, and gives no trigger, from d = (E/(4π²σ))^(2/3) on.
fn skirts_hz(extent: &Extent, fit: &Fit) -> f64 {
    /// The best boxcar on a clean tone is no wider than its smear and so many channels.
    const WIDEST_CLEAN: f64 = 4.0;
    let smear_hz = extent.smear_hz(fit.path.drift_hz_per_s);
    match extent.kind {
        DataKind::Powers { channel_hz, .. }
            if fit.width_hz - smear_hz <= WIDEST_CLEAN * channel_hz =>
        {
            let snr = fit.strength().max(0.0) / channel_hz * extent.terms(&fit.time_bins, 1).sqrt();
            let channels = libm::cbrt((snr / (4.0 * PI * PI)).powi(2));
            (0.5 * smear_hz + channels * channel_hz).max(0.5 * fit.width_hz + channel_hz)
        }
        _ => f64::INFINITY,
    }
}
