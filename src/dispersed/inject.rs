//! Planting dispersed pulses in a piece, to measure what the search finds.

use serde::{Deserialize, Serialize};

use super::exact::chirp::Chirp;
use super::plan::{Band, POWER_NOISE, Plan, lag};
use crate::compute::fft::{Floats, Planar};
use crate::compute::simd::Tier;
use crate::math::random::Random;
use crate::math::{Complex32, Span, phase};
use crate::rfi::whiten::Spectrum;

/// A pulse with a flat top and a flat spectrum.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Planted {
    /// When its middle passes the top of the band.
    pub time_s: f64,
    pub dm: f64,
    pub width_s: f64,
    /// What a boxcar of just its width at just its DM would give, on average.
    pub snr: f64,
    /// Decides its waveform.
    pub seed: u64,
}

impl Planted {
    /// The times at which some of it is in a band.
    pub fn times_s(&self, band: &Band) -> Span {
        let sweep = Span::between(self.time_s, self.time_s + self.dm * band.sweep_s());
        Span { low: sweep.low - self.width_s, high: sweep.high + self.width_s }
    }

    /// Whether it could have been chosen for a piece that lasts `held_s`.
    pub fn is_valid(&self, plan: &Plan, held_s: f64) -> bool {
        (plan.settings.dm.low..=plan.settings.dm.high).contains(&self.dm)
            && (0.0..=held_s).contains(&self.width_s)
            && (0.0..=1e6).contains(&self.snr)
            && self.time_s.abs() < 1e12
    }

    fn samples(&self, band: &Band) -> f64 {
        (self.width_s / band.sample_s).round().max(1.0)
    }

    /// The pulse's power in each sample, over the mean of the noise.
    fn strength(&self, band: &Band) -> f64 {
        self.snr / (self.samples(band) * band.noise()).sqrt()
    }

    /// When it passes a frequency, in samples from the one that lies `lead` before time 0.
    fn place(&self, band: &Band, hz: f64, lead: usize) -> f64 {
        lead as f64 + (self.time_s + self.dm * lag(hz, band.top_hz())) / band.sample_s
    }

    /// Adds it to one stream, with the shape of the stream's own noise across the band.
    pub(super) fn add_to_voltages(
        &self,
        band: &Band,
        stream: usize,
        spectrum: &Spectrum,
        samples: &mut [Complex32],
        lead: usize,
        tier: Tier,
    ) {
        let centre_hz = band.centres_hz[stream / band.polarisations];
        let count = self.samples(band) as usize;
        let smear =
            self.dm.abs() * lag(centre_hz - 0.5 * band.channel_hz, centre_hz) / band.sample_s;
        let len = (count + 2 * smear as usize + Planar::LEAST).next_power_of_two();
        let start = (len - count) / 2;
        let first = self.place(band, centre_hz, lead) - 0.5 * (count - 1) as f64 - start as f64;

        let [mut planar, mut bins, mut factors] = [(); 3].map(|()| Floats::zeros(2 * len));
        let mut random = Random::new(self.seed ^ stream as u64);
        for n in start..start + count {
            Complex32 { re: planar[n], im: planar[len + n] } = phase::cis(random.bits() as u32);
        }
        let scale = self.strength(band).sqrt() as f32 / len as f32;
        Chirp::new(centre_hz, band.channel_hz, len).fill(
            -self.dm,
            first.floor() - first,
            scale,
            &mut factors,
            tier,
        );
        for (k, factor) in factors.iter_mut().enumerate() {
            *factor *= spectrum.floor[k % len / (len / spectrum.floor.len())].sqrt();
        }
        let fft = Planar::new(len, tier);
        fft.forward(&planar, &mut bins);
        fft.inverse(&bins, &factors, &mut planar);
        for (n, place) in (0..len).zip(first.floor() as i64..) {
            if let Some(sample) =
                usize::try_from(place).ok().and_then(|place| samples.get_mut(place))
            {
                *sample += Complex32::new(planar[n], planar[len + n]);
            }
        }
    }

    /// Adds it to the series of one channel of a filterbank, smeared as it is within that channel.
    pub(super) fn add_to_powers(&self, band: &Band, channel: usize, row: &mut [f32], lead: usize) {
        let [top, bottom] = [0.5, -0.5]
            .map(|side| self.place(band, band.centres_hz[channel] + side * band.channel_hz, lead));
        let width = libm::hypot(self.samples(band), bottom - top);
        let lit = Span::around(top.midpoint(bottom), 0.5 * width);
        let height = POWER_NOISE.sqrt() * self.strength(band) * self.samples(band) / width;
        let bins = row.iter_mut().enumerate().take(lit.high.ceil() as usize).skip(lit.low as usize);
        for (bin, value) in bins {
            *value += (height * lit.within(Span::around(bin as f64 + 0.5, 0.5)).width()) as f32;
        }
    }
}
