//! An oversampled polyphase filter bank.
//!
//! With M sub-bands, and one output for every D inputs,
//!
//! ```text
//! y_k[m] = Σ_n h[n - m·D] · x[n] · exp(+2πi·k·n / M)
//! ```
//!
//! so sub-band k is centred k·R/M above the middle of a band of width R, and is R/D wide. D is at
//! most 0.85·M, so neighbours overlap: each answers for the middle R/M of its band, where its gain
//! is flat and no alias falls. M is odd, so those parts tile the band exactly. The filter is centred
//! and adds no delay. Every sum has a fixed order and fuses nothing, so its bits are the same on
//! every processor.

use std::f64::consts::PI;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::compute::fft::{Complexes, OddTransform, gather};
use crate::compute::simd::{Routine, Tier, Vector, vectorised};
use crate::error::Result;
use crate::math::Complex32;

/// The width of an Arecibo unit, which the usual settings suit.
const USUAL_WIDTH_HZ: f64 = 9765.625;
const MOST_OWN_SHARE: f64 = 0.85;
/// The filter's length in outputs, and its Kaiser window: 70 dB down from 0.58 widths on.
const TAPS: usize = 32;
const KAISER_BETA: f64 = 7.0;
/// Puts half the power at a sub-band's edges, so that noise and its alias add up to a flat band.
const WIDENING: f64 = 1.026;

/// The sizes of a filter bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Division {
    /// M.
    pub subbands: usize,
    /// D.
    pub decimation: usize,
}

impl Division {
    /// The sub-bands nearest the usual width, in a number that transforms quickly.
    pub fn of(rate_hz: f64) -> Self {
        let is_smooth = |&count: &usize| OddTransform::factors(count).is_some();
        let divide = |subbands| Self {
            subbands,
            decimation: ((subbands as f64 * MOST_OWN_SHARE) as usize).max(1),
        };
        let misfit = |way: &Self| libm::log(rate_hz / way.decimation as f64 / USUAL_WIDTH_HZ).abs();
        let most = (2.0 * rate_hz / USUAL_WIDTH_HZ).ceil() as usize;
        let ways = (3..=most).filter(is_smooth).map(divide);
        ways.fold(divide(1), |best, way| if misfit(&way) < misfit(&best) { way } else { best })
    }

    /// Whether it gives sub-bands of a sensible width at this rate, which a file may not.
    pub fn is_valid_at(self, rate_hz: f64) -> bool {
        let width_hz = rate_hz / self.decimation as f64;
        self.subbands % 2 == 1
            && (self.subbands / 2..=self.subbands).contains(&self.decimation)
            && (1.0..=2.0 * USUAL_WIDTH_HZ).contains(&width_hz)
    }

    /// The values of k, from the lowest frequency up.
    pub fn numbers(self) -> RangeInclusive<isize> {
        let highest = self.subbands as isize / 2;
        -highest..=highest
    }

    /// A sub-band's place in transform order.
    pub fn place(self, number: isize) -> usize {
        number.rem_euclid(self.subbands as isize) as usize
    }

    /// The weights in the filter: whole rows of M.
    fn filter_len(self) -> usize {
        if self.subbands == 1 {
            1
        } else {
            (TAPS * self.decimation).next_multiple_of(self.subbands)
        }
    }

    /// The index of the first input that `count` outputs from `first` on need, and how many they do.
    pub fn inputs_for(self, first: u64, count: usize) -> (i64, usize) {
        let start = (first * self.decimation as u64) as i64 - (self.filter_len() / 2) as i64;
        (start, (count - 1) * self.decimation + self.filter_len())
    }
}

pub struct FilterBank {
    pub division: Division,
    /// h, with each weight twice so that it scales I and Q in one vector step.
    pub(super) weights: Vec<Complex32>,
    pub(super) transform: OddTransform,
    pub(super) tier: Tier,
}

impl FilterBank {
    pub fn new(division: Division) -> Result<Self> {
        let len = division.filter_len();
        let weight = |n: usize| {
            let from_middle = n as f64 - (len / 2) as f64;
            let x = PI * WIDENING * from_middle / division.decimation as f64;
            let sinc = if x == 0.0 { 1.0 } else { libm::sin(x) / x };
            // One division, so that rounding cannot carry it past ±1.
            let reach = 2.0 * from_middle / len as f64;
            sinc * bessel_i0(KAISER_BETA * (1.0 - reach * reach).sqrt())
        };
        let weights = Vec::from_iter((0..len).map(weight));
        let gain: f64 = weights.iter().sum();
        let twice = |weight: &f64| Complex32::new(1.0, 1.0) * (weight / gain) as f32;
        Ok(Self {
            division,
            weights: weights.iter().map(twice).collect(),
            transform: OddTransform::new(division.subbands).expect("a division's size transforms"),
            tier: Tier::chosen()?,
        })
    }

    /// Turns inputs from index `first` on into some sub-bands, one after the other in `outputs`.
    /// Each gets the same number of instants, which is a multiple of 16.
    pub fn filter(
        &self,
        inputs: &[Complex32],
        first: i64,
        subbands: &[isize],
        outputs: &mut [Complex32],
    ) {
        let places = Vec::from_iter(subbands.iter().map(|&number| self.division.place(number)));
        self.tier.run(Filtering { bank: self, inputs, first, places: &places, outputs });
    }

    /// For the window of each instant in turn, `sums[j] = Σ h[n]·window[n]` over all n = j mod M.
    /// The instants' sums lie `pitch` apart, each twice over, so that any rotation of them is a run.
    #[inline(always)]
    fn fold<V: Vector>(&self, inputs: &[Complex32], sums: &mut [Complex32], pitch: usize) {
        // Eight vectors of sums hide the time that an addition takes.
        match self.division.subbands {
            256.. if V::LANES == 16 => self.fold_by::<64>(inputs, sums, pitch),
            128.. if V::LANES >= 8 => self.fold_by::<32>(inputs, sums, pitch),
            16.. => self.fold_by::<16>(inputs, sums, pitch),
            4.. => self.fold_by::<4>(inputs, sums, pitch),
            2.. => self.fold_by::<2>(inputs, sums, pitch),
            _ => self.fold_by::<1>(inputs, sums, pitch),
        }
    }

    /// N columns at a time, whose weights stay in the first-level cache for all the instants.
    #[inline(always)]
    fn fold_by<const N: usize>(&self, inputs: &[Complex32], sums: &mut [Complex32], pitch: usize) {
        let Division { subbands, decimation } = self.division;
        for column in (0..subbands).step_by(N).map(|column| column.min(subbands - N)) {
            for (instant, sums) in sums.chunks_mut(pitch).enumerate() {
                let window = &inputs[instant * decimation..][..self.weights.len()];
                let totals = self.fold_columns::<N>(window, column);
                sums[column..][..N].copy_from_slice(&totals);
                sums[subbands + column..][..N].copy_from_slice(&totals);
            }
        }
    }

    #[inline(always)]
    fn fold_columns<const N: usize>(&self, window: &[Complex32], at: usize) -> [Complex32; N] {
        let mut totals = [Complex32::ZERO; N];
        let mut start = at;
        while let Some(weights) = self.weights.get(start..start + N) {
            let inputs = &window[start..start + N];
            for ((total, input), weight) in totals.iter_mut().zip(inputs).zip(weights) {
                total.re += input.re * weight.re;
                total.im += input.im * weight.im;
            }
            start += self.division.subbands;
        }
        totals
    }
}

/// One call of [`FilterBank::filter`]. Neighbouring instants share a vector, one to a lane.
struct Filtering<'a> {
    bank: &'a FilterBank,
    inputs: &'a [Complex32],
    first: i64,
    /// The wanted sub-bands' places in transform order.
    places: &'a [usize],
    outputs: &'a mut [Complex32],
}

impl Routine for Filtering<'_> {
    type Output = ();

    fn run<V: Vector>(self) {
        let Self { bank, inputs, first, places, outputs } = self;
        let Division { subbands, decimation } = bank.division;
        let instants = outputs.len() / places.len();
        let padded = subbands.next_multiple_of(V::LANES);
        let pitch = subbands + padded;
        let mut sums = vec![Complex32::ZERO; V::LANES * pitch];
        let mut points = vec![Complexes::<V>::zero(); padded];
        let mut spare = points.clone();
        vectorised!(V, {
            for instant in (0..instants).step_by(V::LANES) {
                bank.fold::<V>(&inputs[instant * decimation..], &mut sums, pitch);
                // The exponent counts from the stream's first sample, not from the window's.
                let rotated = |lane: usize| {
                    let start = first + ((instant + lane) * decimation) as i64;
                    lane * pitch + (-start).rem_euclid(subbands as i64) as usize
                };
                gather(&sums, rotated, &mut points);
                bank.transform.apply(&mut points, &mut spare);
                for (outputs, &place) in outputs.chunks_exact_mut(instants).zip(places) {
                    points[place].write(&mut outputs[instant..]);
                }
            }
        });
    }
}

/// I₀(x) = Σ ((x/2)^k / k!)².
fn bessel_i0(x: f64) -> f64 {
    let terms = (1..25).scan(1.0, |root, k| {
        *root *= x / 2.0 / f64::from(k);
        Some(*root * *root)
    });
    1.0 + terms.sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The gain of sub-band 2 for a tone some widths above its centre. The output must be that tone.
    fn gain(division: Division, widths: f64) -> f32 {
        let (bank, first, count) = (FilterBank::new(division).unwrap(), 1001, 16);
        let tone = |turns: f64| Complex32::cis((-2.0 * PI * turns.fract()) as f32);
        let turns = 2.0 / division.subbands as f64 + widths / division.decimation as f64;
        let (start, len) = division.inputs_for(first, count);
        let inputs = Vec::from_iter((start..).take(len).map(|n| tone(turns * n as f64)));
        let mut outputs = vec![Complex32::ZERO; count];
        bank.filter(&inputs, start, &[2], &mut outputs);
        let ratio = |m: usize| outputs[m] / tone(widths * (first + m as u64) as f64);
        assert!((0..count).all(|m| (ratio(m) - ratio(0).re).norm() < 1e-3), "at {widths} widths");
        ratio(0).norm()
    }

    #[test]
    fn a_sub_band_is_flat_and_free_of_aliases_where_it_answers_for_the_band() {
        for division in [48e3, 250e3, 2.4e6].map(Division::of) {
            for widths in [-0.425, -0.2, 0.0, 0.31, 0.425] {
                assert!((gain(division, widths) - 1.0).abs() < 0.002, "{division:?}, {widths}");
                assert!(gain(division, widths + 1.01) < 5e-4, "{division:?}, {widths}");
            }
            assert!((gain(division, 0.5).powi(2) - 0.5).abs() < 0.03, "{division:?}");
        }
    }

    #[test]
    fn the_filter_passes_a_tone_at_every_size() {
        let rates_hz = (0..200).map(|step| 9e3 * 1.04f64.powi(step)).chain([150e6]);
        let mut divisions = Vec::from_iter(rates_hz.map(Division::of));
        divisions.dedup();
        for division in divisions.into_iter().filter(|division| division.subbands > 1) {
            assert!((gain(division, 0.1) - 1.0).abs() < 0.002, "{division:?}");
        }
    }

    #[test]
    fn any_rate_gives_sub_bands_near_the_usual_width() {
        for rate_hz in (0..230).map(|step| 9e3 * 1.05f64.powi(step)) {
            let width_hz = rate_hz / Division::of(rate_hz).decimation as f64;
            assert!((6.9e3..13.9e3).contains(&width_hz), "{rate_hz} Hz gives {width_hz} Hz");
        }
    }
}
