//! Following the tones that stand out in single frames, however they drift or wander.
//!
//! Such *carriers* are mostly RFI. They must go before the long spectra are taken, which have no window and
//! would spread them far. A tone may be broad, or smeared by its drift, so it is a *run* of bright bins and
//! not one peak.

use std::ops::Range;

use crate::math::{self, Span};
use crate::rfi::chain::{self, ESTABLISHED, Sighting};
use crate::tracks::path::{Path, Point};
use crate::tracks::scan::Extent;
use crate::tracks::trace::{self, Trace};
use crate::tracks::track::{PROFILE_PARTS, Track};

/// A run starts at a bin this far above the mean. Noise in one polarisation passes it with a chance of
/// e^−11.5, or once in 100,000 bins.
const BRIGHT: f32 = 11.5;
/// A run ends where the mean of three bins is under this, as that of noise is 98 times in 100.
const QUIET: f32 = 2.5;
/// A bin that is brighter than this is taken out even if it is no tone. The long spectra have no
/// window, and would spread it far.
const GLARING: f32 = 60.0;
/// A carrier has runs in this share of its frames or more. Noise never does.
const LEAST_FILL: f64 = 0.6;
/// A tone stays in the data, for the matched filter to measure, unless its power is over 120 times the noise
/// in a bin, or it strays from a parabola by a bin (r.m.s.), or it drifts too fast for the search. Without a
/// window, a tone of that power leaks a tenth of the noise into bins eleven away: 120/(11π)².
const MOST_ENERGY: f64 = 120.0;
const MOST_SCATTER: f64 = 1.0;
/// A Hann window gives a steady tone's power this variance, in bins².
const WINDOW_VARIANCE: f64 = 1.0 / 3.0;

/// The shape of the spectrogram, in which frame i is centred on sample i·len/2.
pub struct Frames<'a> {
    pub len: usize,
    pub polarisations: usize,
    pub extent: &'a Extent,
    pub max_drift_hz_per_s: f64,
}

/// Neighbouring bright bins of one frame.
#[derive(Clone)]
pub struct BrightRun {
    frame: usize,
    bins: Range<usize>,
    /// The mean and the variance of the bins, weighted by their power.
    middle: f64,
    variance: f64,
    /// The summed power above the noise, in one polarisation.
    energy: f64,
    peak: f32,
}

/// The runs of one tone.
type Chain = chain::Chain<BrightRun>;

/// Returns the carriers that cannot stay in the data, and the bins of each frame to replace with noise.
/// `runs` has those of each frame.
pub fn find(frames: &Frames, runs: Vec<Vec<BrightRun>>) -> (Vec<Trace>, Vec<Vec<Range<usize>>>) {
    let glaring = |runs: &Vec<BrightRun>| {
        Vec::from_iter(runs.iter().filter(|run| run.peak > GLARING).map(|run| run.bins.clone()))
    };
    let mut bright = Vec::from_iter(runs.iter().map(glaring));
    let ended = chain::follow(runs.into_iter(), |chain| frames.is_carrier(chain));
    let traced = ended.iter().map(|chain| (chain, frames.trace(chain)));
    let (left, taken): (Vec<_>, Vec<_>) = traced.partition(|(_, trace)| frames.can_stay(trace));
    for run in left.iter().flat_map(|(chain, _)| &chain.own) {
        bright[run.frame]
            .retain(|bins| *bins != run.bins || f64::from(run.peak) > 4.0 * MOST_ENERGY);
    }
    for (chain, _) in &taken {
        cover(chain, frames.len, &mut bright);
    }
    (taken.into_iter().map(|(_, trace)| trace).collect(), bright)
}

impl Sighting for BrightRun {
    fn frame(&self) -> usize {
        self.frame
    }

    fn middle(&self) -> f64 {
        self.middle
    }

    fn deviation(&self) -> f64 {
        self.variance.sqrt()
    }

    fn span(&self) -> Span {
        Span { low: self.bins.start as f64, high: (self.bins.end - 1) as f64 }
    }

    fn power(&self) -> f64 {
        self.energy
    }
}

/// Marks a chain's bins, in the frames where it fell short too.
fn cover(chain: &Chain, len: usize, bright: &mut [Vec<Range<usize>>]) {
    for run in chain.own.iter().chain(&chain.shared) {
        bright[run.frame].push(run.bins.clone());
    }
    for [from, to] in chain.own.array_windows() {
        for (frame, bright) in (from.frame + 1..).zip(&mut bright[from.frame + 1..to.frame]) {
            let share = (frame - from.frame) as f64 / (to.frame - from.frame) as f64;
            let middle = (from.middle + share * (to.middle - from.middle)).round() as usize;
            bright.push(middle.saturating_sub(3)..(middle + 4).min(len));
        }
    }
}

impl Frames<'_> {
    fn bin_hz(&self) -> f64 {
        self.extent.band_hz / self.len as f64
    }

    fn time_s(&self, frame: usize) -> f64 {
        frame as f64 / self.bin_hz() / 2.0
    }

    /// The bright runs in the flattened `powers` of one frame, which are summed over the polarisations.
    pub fn runs(&self, frame: usize, powers: &[f32]) -> Vec<BrightRun> {
        let noise = self.polarisations as f32;
        // A second polarisation adds 2.7 to the level that noise passes as often. A sum of two powers passes
        // x with a chance of (1 + x)·e^−x, which is e^−11.5 at x = 14.2.
        let bright = BRIGHT + 2.7 * (noise - 1.0);
        let is_quiet = |bins: &[f32]| bins.iter().sum::<f32>() < QUIET * noise * 3.0;
        let mut spans = Vec::<Range<usize>>::new();
        for (block, values) in
            powers.chunks(64).enumerate().filter(|(_, values)| math::largest(values) > bright)
        {
            for bin in (0..values.len()).filter(|&n| values[n] > bright).map(|n| 64 * block + n) {
                let floor = spans.last().map_or(0, |span| span.end);
                if bin < floor {
                    continue;
                }
                let below =
                    powers[floor..bin].windows(3).rev().take_while(|bins| !is_quiet(bins)).count();
                let above = powers[bin + 1..].windows(3).take_while(|bins| !is_quiet(bins)).count();
                let span = bin.saturating_sub(below + 2)..(bin + above + 3).min(self.len);
                match spans.last_mut() {
                    Some(last) if span.start <= last.end => last.end = span.end,
                    _ => spans.push(span),
                }
            }
        }
        let run = |bins: Range<usize>| {
            let weight = |bin: usize| f64::from((powers[bin] / noise - 1.0).max(0.0));
            let sum = |term: &dyn Fn(f64) -> f64| {
                bins.clone().map(|bin| weight(bin) * term(bin as f64)).sum::<f64>()
            };
            let energy = sum(&|_| 1.0);
            let middle = sum(&|bin| bin) / energy;
            let variance = sum(&|bin| (bin - middle) * (bin - middle)) / energy;
            BrightRun {
                frame,
                peak: math::largest(&powers[bins.clone()]) / noise,
                bins,
                middle,
                variance,
                energy,
            }
        };
        spans.into_iter().map(run).collect()
    }

    fn is_carrier(&self, chain: &Chain) -> bool {
        chain.own.len() >= ESTABLISHED
            && chain.fill() >= LEAST_FILL
            && self.time_s(chain.frames() - 2) >= trace::briefest_s(self.extent)
    }

    fn can_stay(&self, trace: &Trace) -> bool {
        let Trace { track, course, .. } = trace;
        let fastest = track.drift_hz_per_s.abs() + track.bend_hz_per_s2.abs() * track.span_s / 2.0;
        track.power < MOST_ENERGY
            && track.path().scatter_hz(course) < MOST_SCATTER * self.bin_hz()
            && fastest < self.max_drift_hz_per_s + self.bin_hz() / track.span_s
    }

    fn trace(&self, chain: &Chain) -> Trace {
        let bin_hz = self.bin_hz();
        let scan_s = self.extent.span_s(&self.extent.all());
        // The frames at its ends hold its start and its stop, or the other end of the scan.
        let runs = &chain.own[2..chain.own.len() - 2];
        let point = |run: &BrightRun| Point {
            time_s: self.time_s(run.frame),
            offset_hz: run.middle * bin_hz - self.extent.band_hz / 2.0,
        };
        let course = Vec::from_iter(runs.iter().map(point));
        let times_s = Span {
            low: self.time_s(chain.own[0].frame),
            high: self.time_s(chain.last_frame).min(scan_s),
        };
        let span_s = times_s.width();
        let mut path = Path::through(&course, times_s.low.midpoint(times_s.high));
        let scatter_hz = path.scatter_hz(&course);
        // Noise gives a parabola through a few points some bend, so a bend counts only well above the
        // scatter.
        let least_sag_hz =
            scatter_hz.max(0.05 * bin_hz) * (30.0 / (course.len() as f64).sqrt()).max(1.0);
        if path.sag_hz(span_s) < least_sag_hz {
            path = path.straight(span_s);
        }
        let median = |value: &dyn Fn(&BrightRun) -> f64| {
            f64::from(math::median(&mut Vec::from_iter(runs.iter().map(|run| value(run) as f32))))
        };
        // A drift adds 0.02·sweep² to the variance, for a sweep in bins a frame. A Hann window weights the
        // power at time u, from −½ to ½, by cos⁴(πu), under which u has the variance 1/12 − 5/(8π²) = 0.02.
        let own_variance = |run: &BrightRun| {
            let sweep = path.drift_at(self.time_s(run.frame)) / (bin_hz * bin_hz);
            run.variance - WINDOW_VARIANCE - 0.02 * sweep * sweep
        };
        let spread_hz2 = median(&own_variance).max(0.0) * bin_hz * bin_hz + scatter_hz * scatter_hz;
        let mut profile = [0.0; PROFILE_PARTS];
        for run in runs {
            let part = (self.time_s(run.frame) / scan_s * PROFILE_PARTS as f64) as usize;
            let share = self.time_s(PROFILE_PARTS) / scan_s;
            profile[part.min(PROFILE_PARTS - 1)] += (run.energy * bin_hz * share) as f32;
        }
        let energy = runs.iter().map(|run| run.energy).sum::<f64>() / runs.len() as f64;
        let terms = self.polarisations as f64 * span_s * bin_hz;
        let track = Track {
            time_s: path.time_s,
            span_s,
            offset_hz: path.offset_hz,
            drift_hz_per_s: path.drift_hz_per_s,
            bend_hz_per_s2: path.bend_hz_per_s2,
            width_hz: (2.0 * spread_hz2.sqrt()).max(span_s.recip()),
            bin_hz,
            drift_error_hz_per_s: scatter_hz.max(0.1 * bin_hz) / span_s,
            power: 1.0 + energy,
            snr: energy * terms.sqrt(),
            strength: energy * bin_hz,
            // The leading term of the rarity of a gamma variable. For so bright a tone the threshold is
            // negligible beside it, and is not subtracted.
            excess: terms * (energy - libm::log1p(energy)),
            profile: profile.to_vec(),
        };
        // What the window leaks beyond the runs is as steady as the carrier, and may still add up.
        let reach_hz = 0.8 * median(&|run| run.bins.len() as f64) * bin_hz;
        Trace { track, course, reach_hz, spares_neighbours: false }
    }
}
