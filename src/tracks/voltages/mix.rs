//! The spectra along a path: mixing it down to a few hertz, and transforming that for each trial.

use super::bands::Bands;
use crate::compute::fft::{Complexes, Strip};
use crate::compute::simd::{MOST_LANES, Routine, Vector, prefetch, vectorised, with_room};
use crate::math::{Complex32, phase};
use crate::tracks::path::Path;
use crate::tracks::scan::{Batch, Extent, TimeBins};

/// The time bins in a *run*, for which a path is taken to keep to one sub-band and one drift.
pub const RUN: usize = 32;
/// About the time bins that are mixed down together, which stay in the first-level cache.
const BLOCK: usize = 32 * RUN;

/// The sizes of the spectra along a path.
#[derive(Clone, Copy)]
pub struct Sizes {
    /// The points in a transform.
    pub points: usize,
    /// The bins that are kept to each side of 0 Hz.
    pub reach: usize,
}

impl Sizes {
    pub fn new(extent: &Extent, time_bins: &TimeBins, reach_hz: f64, trials: &[Path]) -> Self {
        let span_s = extent.span_s(time_bins);
        let stray = |trial: &Path| {
            (trial.at(trial.time_s + span_s / 2.0).abs())
                .max(trial.at(trial.time_s - span_s / 2.0).abs())
        };
        let stray_hz = trials.iter().map(stray).fold(0.0, f64::max);
        // Adding neighbouring samples dims what lies far from the path, so there are points to spare.
        let wanted = (2.5 * (reach_hz + stray_hz / 2.0) * span_s) as usize;
        let points = wanted.next_power_of_two().clamp(Strip::LEAST, 1 << time_bins.len().ilog2());
        let reach = ((reach_hz * span_s).ceil() as usize).min(points / 2 - 1);
        Self { points, reach }
    }

    /// The bins in a spectrum.
    pub fn bins(self) -> usize {
        2 * self.reach + 1
    }
}

pub struct Spectra<'a> {
    pub bands: &'a Bands,
    pub path: Path,
    pub time_bins: &'a TimeBins,
    pub reach_hz: f64,
    pub trials: &'a [Path],
    pub take: &'a mut dyn FnMut(&[Batch]),
}

impl Routine for Spectra<'_> {
    type Output = ();

    fn run<V: Vector>(self) {
        let Self { bands, path, time_bins, reach_hz, trials, take } = self;
        let span_s = bands.extent.span_s(time_bins);
        let Sizes { points, reach } = Sizes::new(&bands.extent, time_bins, reach_hz, trials);
        let series = mixed_down::<V>(bands, path, time_bins, points);

        let strip = bands.strip(points);
        let scale = ((points * bands.polarisations) as f32).recip();
        with_room::<V, _>(2 * points + 2 * reach + 1, |room| {
            let (rows, sums) = room.split_at_mut(2 * points);
            let rows = Complexes::of_pairs(rows);
            let mut spectra = vec![Batch::default(); sums.len()];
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
                    let chirps = Chirps::<V>::new(&trials[first..], span_s, points);
                    chirps.sum_powers(&series, strip, rows, sums);
                    for (batch, &sum) in spectra.iter_mut().zip(&*sums) {
                        let powers = batch[first..].iter_mut().zip(sum.lanes());
                        powers.for_each(|(power, sum)| *power = sum * scale);
                    }
                }
                take(&spectra);
            }
        });
    }
}

/// The factors that undo some trials, one to a lane. Spare lanes repeat the last.
///
/// The factors are worked out as they are needed, since a table of them would not stay in the cache.
struct Chirps<V> {
    /// The phase in turns is a cubic in u, the time from the middle of the span over its length.
    linear: V,
    quadratic: V,
    cubic: V,
    /// From one point's u to the next.
    step: f32,
}

impl<V: Vector> Chirps<V> {
    fn new(trials: &[Path], span_s: f64, points: usize) -> Self {
        let mut terms = [V::zero(); 3];
        for lane in 0..V::LANES {
            let own = trials[lane.min(trials.len() - 1)].phase_terms(span_s);
            terms.iter_mut().zip(own).for_each(|(terms, own)| terms.lanes_mut()[lane] = own);
        }
        let [linear, quadratic, cubic] = terms;
        Self { linear, quadratic, cubic, step: (points as f32).recip() }
    }

    /// Sets `sums` to the powers of the bins around 0 Hz, added over the polarisations' series.
    fn sum_powers(
        &self,
        series: &[Complex32],
        strip: &Strip,
        rows: &mut [Complexes<V>],
        sums: &mut [V],
    ) {
        let points = rows.len();
        let reach = sums.len() / 2;
        vectorised!(V, {
            sums.fill(V::zero());
            for series in series.chunks_exact(points) {
                strip.first_pass(
                    rows,
                    #[inline(always)]
                    |n| self.at(n).times(Complexes::splat(series[n])),
                );
                strip.other_passes(
                    rows,
                    #[inline(always)]
                    |bin, z, _| {
                        if let Some(sum) = sums.get_mut((bin + reach) & (points - 1)) {
                            *sum = *sum + z.norm();
                        }
                    },
                );
            }
        })
    }

    #[inline(always)]
    fn at(&self, point: usize) -> Complexes<V> {
        let u = V::splat((point as i32 as f32 + 0.5) * self.step - 0.5);
        phasors(u * (self.linear + u * (self.quadratic + u * self.cubic)))
    }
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
    time_bins: &TimeBins,
    points: usize,
) -> Vec<Complex32> {
    let len = time_bins.len();
    let edge = |point: usize| (point * len) >> points.ilog2();
    let fewest = len / points;
    let weights = [fewest, fewest + 1].map(|count| (count as f32).sqrt().recip());
    let points_at_once = BLOCK.div_ceil(fewest);
    let mut series = vec![Complex32::ZERO; bands.polarisations * points];
    let most_runs = points_at_once * (fewest + 1) / RUN + 2;
    let mut mixers = Vec::with_capacity(most_runs);
    let mut factors = vec![[Complex32::ZERO; RUN]; most_runs];
    let mut products = factors.clone();
    vectorised!(V, {
        for first in (0..points).step_by(points_at_once) {
            let block = first..points.min(first + points_at_once);
            let from = edge(block.start) / RUN * RUN;
            // Each step is a loop of its own, so that no run waits for the step before.
            mixers.clear();
            for time_bin in (from..edge(block.end)).step_by(RUN) {
                mixers.push(Mixer::new(bands, path, time_bins.start + time_bin));
            }
            for (mixer, factors) in mixers.iter().zip(&mut factors) {
                mixer.prefetch(bands);
                mixer.set(factors);
            }
            for (polarisation, series) in series.chunks_mut(points).enumerate() {
                let samples = &bands.samples[bands.start(polarisation, 0)..];
                for ((mixer, factors), products) in mixers.iter().zip(&factors).zip(&mut products) {
                    let pairs = samples[mixer.first_sample..].iter().zip(factors);
                    for (product, (sample, factor)) in products.iter_mut().zip(pairs) {
                        *product = sample * factor;
                    }
                }
                for point in block.clone() {
                    let terms =
                        &products.as_flattened()[edge(point) - from..edge(point + 1) - from];
                    series[point] = sum(terms) * weights[terms.len() - fewest];
                }
            }
        }
        series
    })
}

impl Bands {
    /// The sub-band from which a path is taken in the run that starts at some time.
    #[inline(always)]
    fn band_of_run(&self, path: Path, time_s: f64) -> usize {
        let time_bin_s = self.extent.time_bin_s;
        self.band_of(path.at(time_s + RUN as f64 / 2.0 * time_bin_s) * time_bin_s)
    }

    /// Sets the sub-band of each run of a straight path, from some time bin on.
    ///
    /// Such a path changes its sub-band only a few times, so each change is found by bisection. The path is
    /// followed for one turn a time bin, which is more than a sub-band, and less than the whole band.
    pub fn chart(&self, path: Path, first: usize, course: &mut [u32]) {
        let time_bin_s = self.extent.time_bin_s;
        let turns_per_run = (path.drift_hz_per_s * time_bin_s * time_bin_s).abs() * RUN as f64;
        let reach = if self.decimation > 1 { turns_per_run.recip() as usize } else { 0 }.max(1);
        self.tier.vectorise(
            #[inline(always)]
            || {
                let mut start = 0;
                while start < course.len() {
                    let band = self.band_of_run(path, (first + start * RUN) as f64 * time_bin_s);
                    let (mut last, mut end) = (start, start + reach.min(course.len() - start));
                    while last + 1 < end {
                        let run = last.midpoint(end);
                        let time_s = (first + run * RUN) as f64 * time_bin_s;
                        (last, end) = if self.band_of_run(path, time_s) == band {
                            (run, end)
                        } else {
                            (last, run)
                        };
                    }
                    course[start..end].fill(band as u32);
                    start = end;
                }
            },
        );
    }
}

/// What brings one run of a path to 0 Hz.
struct Mixer {
    /// Where the run starts among the samples of one polarisation.
    first_sample: usize,
    /// Its phase at time bin n is `start` + `linear`·n + `quadratic`·n², in units of 2^-32 turn.
    start: u32,
    linear: u32,
    quadratic: u32,
}

impl Mixer {
    /// For the run from a time bin on.
    #[inline(always)]
    fn new(bands: &Bands, path: Path, time_bin: usize) -> Self {
        let fixed = |turns: f64| (turns * 4_294_967_296.0) as i64 as u32;
        let time_bin_s = bands.extent.time_bin_s;
        let time_s = time_bin as f64 * time_bin_s;
        let band = bands.band_of_run(path, time_s);
        let middle = bands.middle(band);
        Self {
            first_sample: bands.start(0, band) + time_bin,
            start: fixed(path.turns_at(time_s)).wrapping_sub(fixed(middle * (time_bin % 8) as f64)),
            linear: fixed(path.at(time_s) * time_bin_s - middle),
            quadratic: fixed(path.drift_at(time_s) * time_bin_s * time_bin_s / 2.0),
        }
    }

    #[inline(always)]
    fn prefetch(&self, bands: &Bands) {
        for polarisation in 0..bands.polarisations {
            let first = bands.start(polarisation, 0) + self.first_sample;
            prefetch(bands.samples.as_ptr().wrapping_add(first).cast::<[Complex32; RUN]>());
        }
    }

    #[inline(always)]
    fn set(&self, factors: &mut [Complex32; RUN]) {
        for (n, factor) in (0..RUN as u32).zip(factors) {
            let slope = self.quadratic.wrapping_mul(n).wrapping_add(self.linear);
            *factor = phase::cis(slope.wrapping_mul(n).wrapping_add(self.start));
        }
    }
}

/// In four running sums, so that no addition waits for the last.
#[inline(always)]
fn sum(samples: &[Complex32]) -> Complex32 {
    let (fours, rest) = samples.as_chunks::<4>();
    let mut sums = [Complex32::ZERO; 4];
    for four in fours {
        sums = std::array::from_fn(|lane| sums[lane] + four[lane]);
    }
    rest.iter().fold(sums[0] + sums[1] + sums[2] + sums[3], |total, sample| total + sample)
}
