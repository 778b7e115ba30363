//! The spectra along a path: mixing it down to a few hertz, and transforming that for each trial.

use super::Bands;
use crate::compute::fft::{Complexes, Strip};
use crate::compute::simd::{MOST_LANES, Routine, Vector, vectorised};
use crate::math::{Complex32, phase};
use crate::tracks::path::Path;
use crate::tracks::scan::{Batch, Ticks};

/// The ticks for which a path keeps to one sub-band and one drift.
const RUN: usize = 32;

pub struct Spectra<'a> {
    pub bands: &'a Bands,
    pub path: Path,
    pub ticks: &'a Ticks,
    pub reach_hz: f64,
    pub trials: &'a [Path],
    pub take: &'a mut dyn FnMut(&[Batch]),
}

impl Routine for Spectra<'_> {
    type Output = ();

    fn run<V: Vector>(self) {
        let Self { bands, path, ticks, reach_hz, trials, take } = self;
        let span_s = bands.extent.span_s(ticks);
        let stray = |trial: &Path| {
            (trial.at(trial.time_s + span_s / 2.0).abs())
                .max(trial.at(trial.time_s - span_s / 2.0).abs())
        };
        let stray_hz = trials.iter().map(stray).fold(0.0, f64::max);
        // Adding neighbouring samples dims what lies far from the path, so there are points to spare.
        let wanted = (2.5 * (reach_hz + stray_hz / 2.0) * span_s) as usize;
        let points = wanted.next_power_of_two().clamp(Strip::LEAST, 1 << ticks.len().ilog2());
        let reach = ((reach_hz * span_s).ceil() as usize).min(points / 2 - 1);
        let series = mixed_down::<V>(bands, path, ticks, points);

        let strip = bands.strip(points);
        let scale = V::splat(((points * bands.polarisations) as f32).recip());
        let mut chirps = vec![Complexes::<V>::zero(); points];
        let mut rows = chirps.clone();
        let mut sums = vec![V::zero(); points];
        let mut spectra = vec![Batch::default(); 2 * reach + 1];
        for trials in trials.chunks(MOST_LANES) {
            for first in (0..MOST_LANES).step_by(V::LANES) {
                if first >= trials.len() {
                    let last = trials.len() - 1;
                    spectra.iter_mut().for_each(|batch| {
                        let power = batch[last];
                        batch[first..].fill(power);
                    });
                    break;
                }
                set_chirps(&trials[first..], span_s, &mut chirps);
                let (chirps, rows, sums, spectra, series) =
                    (&chirps, &mut rows, &mut sums, &mut spectra, &series);
                vectorised!(V, {
                    sums.fill(V::zero());
                    for series in series.chunks_exact(points) {
                        strip.first_pass(
                            rows,
                            #[inline(always)]
                            |n| chirps[n].times(Complexes::splat(series[n])),
                        );
                        strip.other_passes(
                            rows,
                            #[inline(always)]
                            |bin, z, _| sums[bin] = sums[bin] + z.norm(),
                        );
                    }
                    for (bin, batch) in spectra.iter_mut().enumerate() {
                        let powers = sums[bin.wrapping_sub(reach) & (points - 1)] * scale;
                        batch[first..][..V::LANES].copy_from_slice(powers.lanes());
                    }
                });
            }
            take(&spectra);
        }
    }
}

/// Sets each lane to the factors that undo one trial. Spare lanes repeat the last.
fn set_chirps<V: Vector>(trials: &[Path], span_s: f64, chirps: &mut [Complexes<V>]) {
    let term = |turns: &dyn Fn(&Path) -> f64| {
        let mut terms = V::zero();
        for (lane, term) in terms.lanes_mut().iter_mut().enumerate() {
            *term = turns(&trials[lane.min(trials.len() - 1)]) as f32;
        }
        terms
    };
    let linear = term(&|trial| trial.offset_hz * span_s);
    let quadratic = term(&|trial| trial.drift_hz_per_s * span_s * span_s / 2.0);
    let cubic = term(&|trial| trial.bend_hz_per_s2 * span_s * span_s * span_s / 6.0);
    let step = (chirps.len() as f32).recip();
    vectorised!(V, {
        for (n, chirp) in chirps.iter_mut().enumerate() {
            let u = V::splat((n as f32 + 0.5) * step - 0.5);
            *chirp = phasors(u * (linear + u * (quadratic + u * cubic)));
        }
    })
}

/// exp(2πi·`turns`), to 1e-4.
#[inline(always)]
fn phasors<V: Vector>(turns: V) -> Complexes<V> {
    // Adding 1.5·2^23 rounds to a whole number.
    let whole = (turns + V::splat(12_582_912.0)) - V::splat(12_582_912.0);
    // Taylor's series of a quarter of the angle, which is then doubled twice.
    let x = (turns - whole) * V::splat(std::f32::consts::FRAC_PI_2);
    let xx = x * x;
    let one = V::splat(1.0);
    let sin = x * (one + xx * (V::splat(-1.0 / 6.0) + xx * V::splat(1.0 / 121.5)));
    let cos =
        one + xx * (V::splat(-0.5) + xx * (V::splat(1.0 / 24.0) - xx * V::splat(1.0 / 727.0)));
    let quarter = Complexes { re: cos, im: sin };
    let half = quarter.times(quarter);
    half.times(half)
}

/// For each polarisation, `points` sums of neighbouring samples, in which the path stands still at
/// 0 Hz. Their noise is white, with a power of 1.
fn mixed_down<V: Vector>(
    bands: &Bands,
    path: Path,
    ticks: &Ticks,
    points: usize,
) -> Vec<Complex32> {
    let tick_s = bands.extent.tick_s;
    let len = ticks.len();
    let mut mixed = vec![Complex32::ZERO; bands.polarisations * len];
    let products = &mut mixed[..];
    vectorised!(V, {
        let fixed = |turns: f64| (turns * 4_294_967_296.0) as i64 as u32;
        for done in (0..len).step_by(RUN) {
            let first = ticks.start + done;
            let time_s = first as f64 * tick_s;
            let band = bands.band_of(path.at(time_s + RUN as f64 / 2.0 * tick_s) * tick_s);
            let middle = bands.middle(band);
            let start =
                fixed(path.turns_at(time_s)).wrapping_sub(fixed(middle * (first % 8) as f64));
            let linear = fixed(path.at(time_s) * tick_s - middle);
            let quadratic = fixed(path.drift_at(time_s) * tick_s * tick_s / 2.0);
            let mut mixer = [Complex32::ZERO; RUN];
            for (n, factor) in mixer.iter_mut().enumerate() {
                let n = n as u32;
                let slope = quadratic.wrapping_mul(n).wrapping_add(linear);
                *factor = phase::cis(slope.wrapping_mul(n).wrapping_add(start));
            }
            for polarisation in 0..bands.polarisations {
                let count = RUN.min(len - done);
                let samples = &bands.samples[bands.start(polarisation, band) + first..][..count];
                let products = &mut products[polarisation * len + done..][..count];
                for ((product, sample), factor) in products.iter_mut().zip(samples).zip(&mixer) {
                    *product = sample * factor;
                }
            }
        }
    });
    let fewest = len / points;
    let weights = [fewest, fewest + 1].map(|count| (count as f32).sqrt().recip());
    let mut series = Vec::with_capacity(bands.polarisations * points);
    for mixed in mixed.chunks(len) {
        let edge = |point: usize| (point * len) >> points.ilog2();
        series.extend((0..points).map(|point| {
            let samples = &mixed[edge(point)..edge(point + 1)];
            sum(samples) * weights[samples.len() - fewest]
        }));
    }
    series
}

/// In four running sums, so that no addition waits for the last.
fn sum(samples: &[Complex32]) -> Complex32 {
    let (fours, rest) = samples.as_chunks::<4>();
    let mut sums = [Complex32::ZERO; 4];
    for four in fours {
        sums = std::array::from_fn(|lane| sums[lane] + four[lane]);
    }
    sums.iter().chain(rest).sum()
}
