//! Finding the wide lines that a smooth bandpass takes in, so that they can still be reported.

use std::ops::Range;

use super::spectrum::Bandpass;
use crate::math;
use crate::rfi::baseline::{live_median, opening};
use crate::rfi::runs::runs;

/// The bandpass is smooth over this many channels, so one point stands for them.
const STEP: usize = 8;
/// The first window, in channels. Each next one is four times as wide, up to half a segment.
const NARROWEST_WINDOW: usize = 128;
/// A hump must stand this many times as high as the bandpass's usual ripple at its own scale.
const OVER_RIPPLE: f32 = 8.0;
/// A polyphase filter overshoots by about 1% near its edges, so lower humps are not believed.
const LEAST_RISE: f32 = 0.03;
/// The least mean of a hump over its core, as a share of its peak. A Gaussian has 0.81, and a train of
/// ripples has half.
const LEAST_FILL: f32 = 0.62;
/// A hump's summed power must lie this many standard deviations above the noise.
const LEAST_SNR: f64 = 10.0;

/// A stretch of the mean spectrum that stands above the level on both its sides.
pub struct Hump {
    /// The channels above half its height.
    pub core: Range<usize>,
    /// The channels in which it raises the bandpass.
    pub base: Range<usize>,
    /// Its mean power in the core, over that of the noise under it.
    pub rise: f32,
}

/// The humps, and the logarithm of the slow bandpass without them, which is called the floor.
pub fn find(bandpass: &Bandpass, segments: &[Range<usize>]) -> (Vec<Hump>, Vec<f32>) {
    let mut floor = bandpass.slow.clone();
    let mut humps = Vec::<Hump>::new();
    let mut window = NARROWEST_WINDOW;
    while let segments =
        Vec::from_iter(segments.iter().filter(|segment| segment.len() >= 2 * window))
        && !segments.is_empty()
    {
        let rises_of = |segment: &&Range<usize>| {
            let points = Vec::from_iter(floor[(*segment).clone()].iter().step_by(STEP).copied());
            let opened = opening(&points, window / STEP / 2);
            Vec::from_iter(points.iter().zip(opened).map(|(point, opened)| point - opened))
        };
        let rises = Vec::from_iter(segments.iter().map(rises_of));
        let all = Vec::from_iter(rises.iter().flatten().step_by(5).copied());
        let least = (OVER_RIPPLE * live_median(&all, &mut Vec::new())).max(LEAST_RISE);
        for (segment, rises) in segments.iter().zip(&rises) {
            let channel = |point: usize| segment.end.min(segment.start + point * STEP);
            let peaks = runs(rises.iter().map(|&rise| rise > 0.0), 0);
            for peak in peaks.iter().filter(|&peak| math::largest(&rises[peak.clone()]) > least) {
                let base = channel(peak.start.saturating_sub(1))..channel(peak.end);
                // The opening rests on the curve's lowest dips, so the flanks give the level.
                let reach = base.len() / 4 + STEP;
                let below = base.start.saturating_sub(reach).max(segment.start)..base.start + 1;
                let above = base.end - 1..segment.end.min(base.end + reach);
                let [below, above] =
                    [below, above].map(|flank| live_median(&floor[flank], &mut Vec::new()));
                let level = below.max(above);
                // The top of a wider hump is left for a wider window, which sees its full height.
                let Some(hump) = measure(bandpass, base.clone(), level, window) else { continue };
                if 3 * hump.core.len() <= window {
                    floor[base.clone()].iter_mut().for_each(|floor| *floor = floor.min(level));
                    // What a narrower window cut off may have been only this hump's tip.
                    let is_tip = |tip: &Hump| {
                        base.contains(&tip.core.start) && 4 * tip.core.len() > hump.core.len()
                    };
                    humps.retain(|tip| !is_tip(tip));
                    humps.push(hump);
                }
            }
        }
        window *= 4;
    }
    (humps, floor)
}

/// The hump that stands on `level` within `base`, if it is significant.
fn measure(bandpass: &Bandpass, base: Range<usize>, level: f32, window: usize) -> Option<Hump> {
    let rises_of = |logs: &[f32]| {
        Vec::from_iter(logs[base.clone()].iter().map(|log| libm::expm1f(log - level)))
    };
    let (smooth, measured) = (rises_of(&bandpass.slow), rises_of(&bandpass.spectrum));
    // A narrow line stands far above the smooth curve, which then follows only the line's wings.
    let noise = 6.0 * bandpass.scatter.deviation;
    // Only wings that double the noise are wider than the first window. A lower hump that is so wide
    // is a crest of the bandpass, on which the line happens to lie.
    let is_narrow = math::largest(&measured) > 3.0 * math::largest(&smooth) + noise
        && (window == NARROWEST_WINDOW || math::largest(&smooth) > 1.0);
    let rises = if is_narrow { &measured } else { &smooth };
    let half = 0.5 * math::largest(rises);
    let first = rises.iter().position(|&rise| rise >= half)?;
    let last = rises.iter().rposition(|&rise| rise >= half)?;
    let live = Vec::from_iter(measured[first..=last].iter().copied().filter(|rise| !rise.is_nan()));
    let rise = math::mean(&live);
    let is_filled = rise > LEAST_FILL * 2.0 * half && rise > 0.5 * LEAST_RISE;
    (is_filled && f64::from(rise) > LEAST_SNR * bandpass.scatter.of_mean(live.len()))
        .then(|| Hump { core: base.start + first..base.start + last + 1, base, rise })
}
