//! The spectra of many neighbouring drift rates, which share most of their transform.
//!
//! Within one spectrum, neighbouring rates move a signal by only a few bins. So the samples are
//! de-chirped once, at a group's middle rate, and cut into *channels* of 256 bins, each sampled
//! 320 times a spectrum. Each rate then needs only a short de-chirp and a 320-point transform of
//! each channel, a channel to a lane, with no tables of twiddles and no transposes.
//!
//! Let z be the samples at the middle rate, and δ a rate's difference from it. Take u as the time
//! from the middle T of the spectrum. The rest of the de-chirp's phase, δ·(T + u)², is δ·u² and a
//! shift of 2·δ·T·L bins. Most of the shift only renames the bins; call the remainder f. Then bin k
//! of channel c is
//!
//! ```text
//! Σ z[n]·exp(2πi·c·n·256/L)·g(n),   where g(n) = exp(2πi·(δ·u² + (k + f)·n/L)).
//! ```
//!
//! g turns slowly, so its values at every D = L/320 samples give it: g(n) = Σ g(m·D)·φ(n/D - m),
//! for a windowed sinc φ. Exchanging the two sums leaves `Σ y[c][m]·g(m·D)`, in which the channels
//! `y[c][m] = Σ z[n]·exp(2πi·c·n·256/L)·φ(n/D - m)` depend on neither δ nor k.

mod channels;
mod filter;

pub use filter::Filter;

use super::cosines::{self, Cosines};
use super::powers::Summary;
use super::samples::Samples;
use crate::compute::fft::{Columns, Complexes, shuffled};
use crate::compute::simd::{Vector, flat, transpose, vectorised};
use crate::math::Complex32;
use crate::math::phase::Sweep;
use crate::multibeam::plan::Length;
use crate::sah::signal::Kind;
use channels::Channels;

/// The bins of a channel.
const BINS: usize = 256;
/// A channel's samples in one spectrum.
const POINTS: usize = 320;
/// The width of φ, in those samples. They spill half as far past each end of the spectrum.
const TAPS: usize = 60;
/// A channel's samples in all.
const SPAN: usize = POINTS + TAPS;
/// φ is true to 3e-5 for 14 bins past a channel's edges. Up to 8 go to f, and these to δ·u².
const DRIFT_BINS: f64 = 6.0;

/// Whether a length is long enough to zoom, and wants no more of the powers than a zoom gives.
pub fn suits(&Length { fft_len, searches, .. }: &Length) -> bool {
    (32_768..=131_072).contains(&fft_len)
        && !searches.follow_bins()
        && (!searches.has(Kind::Autocorr) || fft_len == cosines::FFT_LEN)
}

/// The largest difference between two [chirps](crate::multibeam::plan::Plan::chirp) of one group.
pub fn widest_group(fft_len: usize) -> u64 {
    // At the spectrum's ends, δ·u² has a frequency of δ·L² bins.
    crate::math::phase::fixed(2.0 * DRIFT_BINS / (fft_len as f64).powi(2))
}

pub struct Zoom<V> {
    channels: Channels<V>,
    middle_chirp: u64,
    /// T, in samples.
    middle_sample: u64,
    /// The real and the imaginary parts of g, for the lowest k.
    factors: [Vec<V>; 2],
    columns: Columns,
    /// One strip's transform, which leaves the powers in the real parts.
    rows: Box<[Complexes<V>; POINTS]>,
}

impl<V: Vector> Zoom<V> {
    pub fn new(fft_len: usize) -> Self {
        Self {
            channels: Channels::new(fft_len),
            middle_chirp: 0,
            middle_sample: 0,
            factors: [(); 2].map(|()| vec![V::zero(); SPAN.div_ceil(V::LANES)]),
            columns: Columns::new::<16, 20>(),
            rows: Box::new([Complexes::zero(); POINTS]),
        }
    }

    /// Makes ready for one spectrum at the rates around `middle_chirp`.
    pub fn aim(
        &mut self,
        samples: &Samples<V>,
        filter: &Filter<V>,
        spectrum: usize,
        middle_chirp: u64,
    ) {
        let fft_len = self.channels.fft_len();
        self.middle_chirp = middle_chirp;
        self.middle_sample = (spectrum * fft_len + fft_len / 2) as u64;
        self.channels.cut(samples, filter, spectrum, middle_chirp);
    }

    /// Transforms the spectrum at one rate, and hands its powers to `cosines` if they are wanted.
    pub fn powers(&mut self, chirp: u64, mut cosines: Option<&mut Cosines<V>>) -> Summary {
        let first_bin = self.set_factors(chirp);
        let mut lanes = (V::zero(), V::zero());
        for strip in 0..self.channels.strips().len() {
            lanes = self.transform(strip, lanes);
            if let Some(cosines) = &mut cosines {
                self.hand_over(first_bin + strip * V::LANES * BINS, cosines);
            }
        }
        Summary::of_lanes(lanes.0, lanes.1)
    }

    /// Sets g, and gives the bin that the lowest k of channel 0 is: a multiple of the lanes.
    fn set_factors(&mut self, chirp: u64) -> usize {
        const TURN: f64 = 18_446_744_073_709_551_616.0;
        let (fft_len, delta) = (self.channels.fft_len(), chirp.wrapping_sub(self.middle_chirp));
        let shift = delta.wrapping_mul(2 * self.middle_sample) as f64 / TURN * fft_len as f64;
        let renamed = (shift / V::LANES as f64).round() as usize * V::LANES;
        let lowest = shift - renamed as f64 - (BINS / 2) as f64;
        let quadratic = delta as i64 as f64 / TURN * (fft_len as f64 / POINTS as f64).powi(2);
        let linear = lowest / POINTS as f64 - quadratic * SPAN as f64;
        let [quadratic, linear] = [quadratic, linear].map(crate::math::phase::fixed);
        let (sweep, [re, im]) = (Sweep { quadratic, linear }, &mut self.factors);
        vectorised!(V, {
            for (i, (re, im)) in re.iter_mut().zip(im).enumerate() {
                Complexes { re: *re, im: *im } =
                    Complexes::cis(|lane| sweep.at(i * V::LANES + lane));
            }
        });
        (2 * fft_len - renamed - BINS / 2) % fft_len
    }

    /// Finds one strip's powers, and takes them into the highest and the total of each lane.
    fn transform(&mut self, strip: usize, (mut highest, mut total): (V, V)) -> (V, V) {
        vectorised!(V, {
            let samples = &self.channels.strips()[strip];
            let [re, im] = &self.factors;
            let (re, im) = (&flat(re)[..SPAN], &flat(im)[..SPAN]);
            self.columns.transform_with::<V, 16, 20>(
                &mut *self.rows,
                #[inline(always)]
                |j, i, _| {
                    let factor = |j: usize| Complex32::new(re[j * 20 + i], im[j * 20 + i]);
                    let samples = &samples[i * (SPAN / 20)..];
                    let z = samples[j] * Complexes::splat(factor(j));
                    // The samples that spill past the transform's length wrap round.
                    if j < TAPS / 20 {
                        z.add_product(samples[j + 16], Complexes::splat(factor(j + 16)))
                    } else {
                        z
                    }
                },
                #[inline(always)]
                |m, _, z, place| {
                    if m < BINS / 16 {
                        let power = z.power();
                        place.update(|z| Complexes { re: power, ..z });
                        (highest, total) = (highest.max(power), total + power);
                    }
                },
            );
            (highest, total)
        })
    }

    /// Transposes the strip, whose first bin is `first_bin` modulo the length, for `cosines`.
    fn hand_over(&self, first_bin: usize, cosines: &mut Cosines<V>) {
        vectorised!(V, {
            for k in (0..BINS).step_by(V::LANES) {
                transpose(
                    |lane| self.rows[shuffled::<20, 16>(k) + 20 * lane].re,
                    #[inline(always)]
                    |channel, powers| cosines.set(first_bin + channel * BINS + k, powers),
                );
            }
        })
    }
}
