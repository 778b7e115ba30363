//! Small seeded searches, which hold a device to the reference.

use std::fmt;

use super::plan::{Band, Plan, Settings};
use super::{Found, Piece, Planted, Samples, search};
use crate::compute::device::{Compute, Device};
use crate::error::{ErrorKind, Result};
use crate::math::Span;
use crate::math::random::Random;
use crate::recording::Channels;

/// Noise with a few pulses in it, of either sign of DM.
pub struct Scenario {
    seed: u64,
    pub(super) plan: Plan,
    pub(super) piece: Piece,
}

impl Scenario {
    /// Seeds take turns at one channel, at several with two polarisations, and at a filterbank.
    pub fn new(seed: u64) -> Self {
        let mut random = Random::new(seed);
        let (channels, polarisations, samples) =
            [(1, 1, 1 << 15), (9, 2, 1 << 13), (67, 0, 1 << 12)][seed as usize % 3];
        let channel_hz = random.between(1e6, 2e6);
        let top_hz = random.between(300e6, 1500e6);
        let band = Band {
            centres_hz: (0..channels)
                .map(|channel| top_hz - f64::from(channel) * channel_hz)
                .collect(),
            channel_hz,
            sample_s: if polarisations > 0 { channel_hz.recip() } else { 1e-4 },
            polarisations,
        };
        let dm =
            random.between(60.0, 120.0) * (polarisations.max(1) as f64).powi(2) * band.sample_s
                / band.sweep_s();
        let settings = Settings {
            resolution_s: band.bin_s(random.pick(&[0, 0, 1])),
            max_width_s: band.bin_s(6),
            // Many candidates at the threshold make it likelier that a small error shows.
            false_alarms: 30.0,
            blank: false,
            ..Settings::new(Span { low: -0.5 * dm, high: dm })
        };
        let plant = |(place, snr): (usize, f64)| Planted {
            time_s: (place as f64 + random.between(0.4, 0.6)) / 4.0
                * samples as f64
                * band.sample_s,
            dm: random.between(settings.dm.low, settings.dm.high),
            width_s: band.bin_s(random.pick(&[1, 3, 5])),
            snr,
            seed: random.bits(),
        };
        let planted = [30.0, 40.0, 3000.0, 60.0].into_iter().enumerate().map(plant).collect();
        let mut noise = |count: usize| Vec::from_iter((0..count).map(|_| random.noise()));
        let channels = channels as usize;
        let data = match polarisations {
            0 => {
                let values: Vec<_> = noise(channels * samples).iter().map(|z| z.re).collect();
                Samples::Powers(Channels::of_spectra(channels, &values))
            }
            _ => Samples::Voltages((0..channels * polarisations).map(|_| noise(samples)).collect()),
        };
        let plan = Plan::new(band, settings, samples as u64).expect("a scenario can be searched");
        Self { seed, plan, piece: Piece { samples: data, own: 200..samples - 200, seed, planted } }
    }

    /// What a device finds in it.
    pub fn search(&self, compute: &Compute) -> Result<Found> {
        search(&self.plan, self.piece.clone(), compute)
    }

    /// Requires a device to find exactly what the reference did.
    pub fn check(&self, compute: &Compute, expected: &Found) -> Result<()> {
        let found = self.search(compute)?;
        if found == *expected {
            return Ok(());
        }
        Err(ErrorKind::Fault.because(format_args!(
            "{self}: {compute} found {} pulses, which are not the reference's {}",
            found.pulses.len(),
            expected.pulses.len()
        )))
    }
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the dispersed pulses of seed {}", self.seed)
    }
}

/// The start-up test of a GPU.
pub fn check(compute: &Compute) -> Result<()> {
    let reference = Compute { device: Device::Reference, ..compute.clone() };
    let mut scenarios = (1..3).map(Scenario::new);
    scenarios.try_for_each(|scenario| scenario.check(compute, &scenario.search(&reference)?))
}
