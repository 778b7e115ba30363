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
mod half_bins;

pub use filter::Filter;
pub use half_bins::{COARSE_REACH, HalfBins};

use std::cell::Cell;

use super::cosines::{self, Cosines};
use super::powers::Summary;
use super::samples::Samples;
use crate::compute::fft::{Columns, Complexes, shuffled};
use crate::compute::simd::{Vector, flat, transpose, vectorised};
use crate::math::Complex32;
use crate::math::phase::Sweep;
use crate::multibeam::plan::Length;
use crate::multibeam::screen::sharing::{Shift, bend_of_chirp};
use crate::sah::signal::Kind;
use channels::Channels;

/// The bins of a channel.
pub const BINS: usize = 256;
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
    spectrum: usize,
    columns: Columns,
}

/// The real and the imaginary parts of g, for the lowest k.
struct Factors<V>([Vec<V>; 2]);

impl<V: Vector> Factors<V> {
    fn new() -> Self {
        Self([(); 2].map(|()| vec![V::zero(); SPAN.div_ceil(V::LANES)]))
    }

    /// For a rate, and the k + f that its lowest bin has.
    fn set(&mut self, zoom: &Zoom<V>, chirp: u64, lowest: f64) {
        let bend = bend_of_chirp(chirp.wrapping_sub(zoom.middle_chirp), zoom.channels.fft_len());
        let quadratic = 0.5 * bend / (POINTS as f64).powi(2);
        let linear = lowest / POINTS as f64 - quadratic * SPAN as f64;
        let [quadratic, linear] = [quadratic, linear].map(crate::math::phase::fixed);
        let (sweep, [re, im]) = (Sweep { quadratic, linear }, &mut self.0);
        vectorised!(V, {
            for (i, (re, im)) in re.iter_mut().zip(im).enumerate() {
                Complexes { re: *re, im: *im } =
                    Complexes::cis(|lane| sweep.at(i * V::LANES + lane));
            }
        });
    }
}

impl<V: Vector> Zoom<V> {
    pub fn new(fft_len: usize) -> Self {
        let columns = Columns::new::<16, 20>();
        Self { channels: Channels::new(fft_len), middle_chirp: 0, spectrum: 0, columns }
    }

    /// Makes ready for one spectrum at the rates around `middle_chirp`.
    pub fn aim(
        &mut self,
        samples: &Samples<V>,
        filter: &Filter<V>,
        spectrum: usize,
        middle_chirp: u64,
    ) {
        (self.middle_chirp, self.spectrum) = (middle_chirp, spectrum);
        self.channels.cut(samples, filter, spectrum, middle_chirp);
    }

    /// The strips of channels.
    pub fn strips(&self) -> usize {
        self.channels.strips().len()
    }

    /// Transforms the spectrum at one rate, and hands its powers to `cosines` if they are wanted.
    pub fn powers(&self, chirp: u64, mut cosines: Option<&mut Cosines<V>>) -> Summary {
        let fft_len = self.channels.fft_len();
        let shift =
            Shift::new(chirp.wrapping_sub(self.middle_chirp), fft_len, self.spectrum).bins();
        let renamed = (shift / V::LANES as f64).round() * V::LANES as f64;
        let mut factors = Factors::new();
        factors.set(self, chirp, shift - renamed - (BINS / 2) as f64);
        // The bin that the lowest k of channel 0 is: a multiple of the lanes.
        let first_bin = (-renamed - (BINS / 2) as f64).rem_euclid(fft_len as f64) as usize;

        // One strip's transform, which leaves the powers in the real parts.
        let mut rows = [Complexes::zero(); POINTS];
        let mut lanes = (V::zero(), V::zero());
        for strip in 0..self.strips() {
            lanes = self.transform(
                strip,
                &factors,
                &mut rows,
                lanes,
                #[inline(always)]
                |(highest, total), m, _, z, place| {
                    if m < BINS / 16 {
                        let power = z.power();
                        place.update(|z| Complexes { re: power, ..z });
                        (*highest, *total) = (highest.max(power), *total + power);
                    }
                },
            );
            if let Some(cosines) = &mut cosines {
                Self::hand_over(&rows, first_bin + strip * V::LANES * BINS, cosines);
            }
        }
        Summary::of_lanes(lanes.0, lanes.1)
    }

    /// Transforms one strip, and gives its bin 16·m + k to `output(state, m, k, bin, place in rows)`.
    fn transform<S>(
        &self,
        strip: usize,
        Factors([re, im]): &Factors<V>,
        rows: &mut [Complexes<V>; POINTS],
        state: S,
        mut output: impl FnMut(&mut S, usize, usize, Complexes<V>, &Cell<Complexes<V>>),
    ) -> S {
        vectorised!(V, {
            let mut state = state;
            let samples = &self.channels.strips()[strip];
            let (re, im) = (&flat(re)[..SPAN], &flat(im)[..SPAN]);
            self.columns.transform_with::<V, 16, 20>(
                rows,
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
                |m, k, z, place| output(&mut state, m, k, z, place),
            );
            state
        })
    }

    /// Transposes the strip, whose first bin is `first_bin` modulo the length, for `cosines`.
    fn hand_over(rows: &[Complexes<V>; POINTS], first_bin: usize, cosines: &mut Cosines<V>) {
        vectorised!(V, {
            for k in (0..BINS).step_by(V::LANES) {
                transpose(
                    |lane| rows[shuffled::<20, 16>(k) + 20 * lane].re,
                    #[inline(always)]
                    |channel, powers| cosines.set(first_bin + channel * BINS + k, powers),
                );
            }
        })
    }
}
