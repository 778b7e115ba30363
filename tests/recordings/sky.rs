//! Noise with signals in it, as ordinary I/Q: a higher frequency turns anticlockwise.

use std::f64::consts::TAU;

pub use rustfft::num_complex::Complex32;
use waterhole::internals::Random;

pub const CENTER_HZ: f64 = 1420e6;

/// A signal that is `offset_hz` above the centre at the first sample.
#[derive(Clone, Copy, Debug)]
pub struct Tone {
    pub offset_hz: f64,
    pub drift_hz_per_s: f64,
    /// Its power over that of the noise in 1 Hz.
    pub strength: f64,
}

pub const fn tone(offset_hz: f64, drift_hz_per_s: f64, strength: f64) -> Tone {
    Tone { offset_hz, drift_hz_per_s, strength }
}

#[derive(Clone)]
pub struct Sky {
    pub rate_hz: f64,
    pub samples: Vec<Complex32>,
}

impl Sky {
    /// Noise of power 1.
    pub fn noise(seed: u64, rate_hz: f64, count: usize) -> Self {
        let mut random = Random::new(seed);
        Self { rate_hz, samples: (0..count).map(|_| random.noise()).collect() }
    }

    pub fn with(self, tones: &[Tone]) -> Self {
        tones.iter().fold(self, |sky, &tone| sky.with_shaped(tone, |_| 1.0))
    }

    /// Adds a tone whose power is scaled by a function of time.
    pub fn with_shaped(mut self, tone: Tone, gain: impl Fn(f64) -> f64) -> Self {
        for (n, sample) in self.samples.iter_mut().enumerate() {
            let time_s = n as f64 / self.rate_hz;
            let turns = (tone.offset_hz + 0.5 * tone.drift_hz_per_s * time_s) * time_s;
            let amplitude = (tone.strength * gain(time_s) / self.rate_hz).sqrt();
            *sample += Complex32::from_polar(amplitude as f32, (TAU * turns.fract()) as f32);
        }
        self
    }

    /// As it is behind an oscillator that lies above the band.
    pub fn mirrored(mut self) -> Self {
        self.samples.iter_mut().for_each(|sample| *sample = sample.conj());
        self
    }

    /// Each I and Q in turn, as `encode` stores it.
    pub fn bytes<const N: usize>(&self, encode: impl Fn(f32) -> [u8; N]) -> Vec<u8> {
        self.samples.iter().flat_map(|sample| [sample.re, sample.im]).flat_map(encode).collect()
    }

    pub fn cf32(&self) -> Vec<u8> {
        self.bytes(f32::to_le_bytes)
    }

    pub fn cs16(&self) -> Vec<u8> {
        self.bytes(|part| ((part * 300.0).round() as i16).to_le_bytes())
    }

    pub fn cs8(&self) -> Vec<u8> {
        self.bytes(|part| ((part * 20.0).round() as i8).to_le_bytes())
    }

    pub fn cu8(&self) -> Vec<u8> {
        self.bytes(|part| [(part * 20.0 + 127.5).round() as u8])
    }

    /// The flags that a file with no header needs.
    pub fn flags(&self) -> String {
        format!("--sample-rate {} --center-frequency {CENTER_HZ}", self.rate_hz)
    }
}
