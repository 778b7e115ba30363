//! The signals that a recipe can plant.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::math::Complex32;
use crate::math::phase::{self, Sweep};
use crate::sah::workunit::Header;
use crate::text::real;

/// A signal to add to noise of power 1. Frequencies are from the band's base, at the first sample.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
#[allow(missing_docs, reason = "the fields carry their units")]
pub enum Planted {
    /// A drifting tone, which gives spikes.
    Tone {
        freq_hz: f64,
        #[serde(default)]
        drift_hz_per_s: f64,
        power: f64,
        #[serde(default)]
        start_s: f64,
        end_s: Option<f64>,
    },
    /// A tone that the beam crosses, which gives Gaussians.
    Transit {
        freq_hz: f64,
        #[serde(default)]
        drift_hz_per_s: f64,
        power: f64,
        centre_s: f64,
    },
    /// A tone switched on and off: three bursts give a triplet, and more give pulses.
    Bursts {
        freq_hz: f64,
        #[serde(default)]
        drift_hz_per_s: f64,
        power: f64,
        start_s: f64,
        period_s: f64,
        width_s: f64,
        count: usize,
    },
    /// A delayed copy of all that came before, which gives autocorrelations.
    Echo {
        delay_samples: usize,
        gain: f64,
        #[serde(default)]
        start_s: f64,
        end_s: Option<f64>,
    },
}

impl Planted {
    /// Refuses what would plant nothing, or something other than what was meant.
    pub(super) fn check(self, header: &Header) -> Result<(), String> {
        let within = |field: &str, value: f64, low: f64, high: f64| {
            let refuse =
                || format!("{field} is {}, not from {} to {}", real(value), real(low), real(high));
            (low..=high).contains(&value).then_some(()).ok_or_else(refuse)
        };
        let (rate, duration_s) = (header.sample_rate_hz, header.duration_s());
        let tone = |freq_hz, power| {
            within("freq_hz, counted from subband_base_hz,", freq_hz, -rate, rate)?;
            within("power", power, 0.0, 1e12)
        };
        let span = |start_s, end_s: Option<f64>| {
            within("start_s", start_s, 0.0, duration_s)?;
            within("end_s", end_s.unwrap_or(duration_s), start_s, 1e12)
        };
        match self {
            Self::Tone { freq_hz, power, start_s, end_s, .. } => {
                tone(freq_hz, power).and(span(start_s, end_s))
            }
            Self::Transit { freq_hz, power, centre_s, .. } => {
                tone(freq_hz, power).and(within("centre_s", centre_s, 0.0, duration_s))
            }
            Self::Bursts { freq_hz, power, start_s, period_s, width_s, .. } => tone(freq_hz, power)
                .and(span(start_s, None))
                .and(within("width_s", width_s, 1.0 / rate, 1e12))
                .and(within("period_s", period_s, width_s, 1e12)),
            Self::Echo { delay_samples, gain, start_s, end_s } => span(start_s, end_s)
                .and(within("delay_samples", delay_samples as f64, 1.0, header.sample_count as f64))
                .and(within("gain", gain, -1e3, 1e3)),
        }
    }

    pub(super) fn add_to(self, samples: &mut [Complex32], header: &Header) {
        let rate = header.sample_rate_hz;
        let index = |seconds: f64| ((seconds * rate).round() as usize).min(header.sample_count);
        let span =
            |start_s, end_s: Option<f64>| index(start_s)..end_s.map_or(header.sample_count, index);
        // The sign is that of a unit's mirrored spectrum: see `docs/symbols.md`.
        let sweep = |freq_hz: f64, drift_hz_per_s: f64| Sweep {
            quadratic: phase::fixed(-0.5 * drift_hz_per_s / (rate * rate)),
            linear: phase::fixed(-freq_hz / rate),
        };
        match self {
            Self::Tone { freq_hz, drift_hz_per_s, power, start_s, end_s } => {
                add_tone(samples, span(start_s, end_s), sweep(freq_hz, drift_hz_per_s), |_| power);
            }
            Self::Transit { freq_hz, drift_hz_per_s, power, centre_s } => {
                let beams_per_s = header.angle_range_degrees
                    / header.beam_in_band_degrees()
                    / header.duration_s();
                // The power halves at half a beam's width from the centre.
                let power = |n| {
                    power * libm::exp2(-4.0 * ((n as f64 / rate - centre_s) * beams_per_s).powi(2))
                };
                add_tone(samples, span(0.0, None), sweep(freq_hz, drift_hz_per_s), power);
            }
            Self::Bursts { freq_hz, drift_hz_per_s, power, start_s, period_s, width_s, count } => {
                let mut done = 0;
                for burst in 0..count.min(header.sample_count) {
                    let from_s = start_s + burst as f64 * period_s;
                    let burst = index(from_s).max(done)..index(from_s + width_s);
                    done = done.max(burst.end);
                    add_tone(samples, burst, sweep(freq_hz, drift_hz_per_s), |_| power);
                }
            }
            Self::Echo { delay_samples, gain, start_s, end_s } => {
                for n in span(start_s, end_s).rev().take_while(|&n| n >= delay_samples) {
                    samples[n] += samples[n - delay_samples] * gain as f32;
                }
            }
        }
    }
}

fn add_tone(
    samples: &mut [Complex32],
    span: Range<usize>,
    sweep: Sweep,
    power: impl Fn(usize) -> f64,
) {
    for n in span {
        samples[n] += phase::cis((sweep.at(n) >> 32) as u32) * power(n).sqrt() as f32;
    }
}
