//! Small units with varied headers, made from a seed.

use std::fmt;

use super::plant;
use crate::error::Result;
use crate::math::random::Random;
use crate::multibeam::exact::{Job, Site};
use crate::multibeam::plan::Plan;
use crate::multibeam::synth::{Planted, Recipe};
use crate::sah::signal::Kind;
use crate::sah::workunit::{ChirpRange, Settings};

/// A unit of unquantised samples, with a signal just over the threshold of each search that runs.
pub struct Scenario {
    /// The unit, ready to search.
    pub job: Job,
    /// The site of each signal.
    pub planted: Vec<Site>,
    seed: u64,
    has_carrier: bool,
}

impl Scenario {
    /// The scenario of a seed. Every third seed's signals lie beside a strong carrier.
    pub fn new(seed: u64) -> Result<Self> {
        let random = &mut Random::new(seed);
        let samples: usize = random.pick(&[1 << 17, 3 << 16, 1 << 18, 1 << 19]);
        let sample_rate_hz = random.pick(&[9765.625, 11_444.091_796_875, 8000.0]);
        let (shortest, longest): (usize, usize) =
            (random.pick(&[2, 8, 8, 8]), (1 << samples.ilog2()).min(1 << 18));
        let chunk = random.pick(&[8192, 32_768]);
        // Tracking, three drift scans, and a slew too fast for Gaussians.
        let beams = random.pick(&[0.2, 4.5, 8.4, 15.0, 30.0]);
        let beams_per_s = 0.05 * sample_rate_hz / samples as f64;
        let analysis = Settings {
            spikes_per_spectrum: random.pick(&[1, 2]),
            autocorr_fftlen: random.pick(&[1 << 17, 1 << 17, 1 << 15, 1 << 12]),
            gauss_pot_length: random.pick(&[64, 64, 16, 32, 100, 1024]),
            pulse_max: random.pick(&[2048, 8192, 20_000]),
            pot_overlap_factor: random.pick(&[0.5, 0.5, 0.25]),
            pot_t_offset: random.pick(&[1.0, 1.0, 1.5]),
            pot_min_slew: 4.0 * beams_per_s,
            pot_max_slew: 20.0 * beams_per_s,
            chirp_resolution: random.pick(&[0.1665, 0.333, 20.0]),
            analysis_fft_lengths: 2 * longest - shortest,
            bsmooth_chunk_size: chunk,
            bsmooth_boxcar_length: chunk / 4,
            ..Settings::default()
        };
        let recipe = Recipe {
            seed,
            samples,
            sample_rate_hz,
            angle_range_deg: 0.05 * beams,
            analysis,
            ..Recipe::default()
        };
        Self::from_recipe(recipe, 2, seed % 3 == 2)
    }

    /// A drift scan with all five kinds, drifting both ways, that takes a few milliseconds.
    pub fn quick() -> Result<Self> {
        let analysis = Settings {
            analysis_fft_lengths: 1 << 7 | 1 << 11 | 1 << 17,
            pot_max_slew: 1.0,
            chirp_resolution: 20.0,
            ..Settings::default()
        };
        Self::from_recipe(
            Recipe { seed: 2, samples: 1 << 17, analysis, ..Recipe::default() },
            1,
            false,
        )
    }

    /// Plants signals in a recipe's noise, searched to `steps` drift rates each way at each length.
    fn from_recipe(mut recipe: Recipe, steps: u32, has_carrier: bool) -> Result<Self> {
        let random = &mut Random::new(!recipe.seed);
        recipe.analysis.max_signals = 20_000;
        recipe.analysis.chirps = vec![ChirpRange { limit_hz_per_s: 0.0, lengths: usize::MAX }];
        let range = |length: &crate::multibeam::plan::Length| ChirpRange {
            limit_hz_per_s: (f64::from(steps) + 0.5) * length.step_hz_per_s,
            lengths: length.fft_len,
        };
        recipe.analysis.chirps = Plan::new(&recipe.header()?)?.lengths.iter().map(range).collect();

        // The carrier lies in the middle of a bin at every length from 8, where it leaks nothing.
        let carrier_turns = has_carrier.then(|| random.pick(&[0.125, 0.25, 0.75]));
        recipe.signals.extend(carrier_turns.map(|turns| Planted::Tone {
            freq_hz: turns * recipe.sample_rate_hz,
            drift_hz_per_s: 0.0,
            power: plant::CARRIER_POWER,
            start_s: 0.0,
            end_s: None,
        }));
        let header = recipe.header()?;
        let plan = Plan::new(&header)?;
        let (planted, signals): (Vec<Site>, Vec<Planted>) = Kind::ALL
            .into_iter()
            .filter_map(|kind| plant::signal(&header, &plan, kind, carrier_turns, random))
            .unzip();
        recipe.signals.extend(signals);

        let job = Job::new(&recipe.to_unquantised_unit()?)?;
        Self::with_thresholds_at(job, planted, recipe.seed, has_carrier)
    }

    /// Sets each search's thresholds just under its planted signal.
    pub(super) fn with_thresholds_at(
        mut job: Job,
        planted: Vec<Site>,
        seed: u64,
        has_carrier: bool,
    ) -> Result<Self> {
        let mut settings = job.setup.settings.clone();
        for &site in &planted {
            plant::lower_threshold_to(&job, site, &mut settings)?;
        }
        // The thresholds change which searches run, but not the list of pairs.
        job.setup.settings = settings;
        job.plan = Plan::of_setup(&job.setup)?;
        Ok(Self { job, planted, seed, has_carrier })
    }
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kinds: Vec<_> = self.planted.iter().map(|site| site.kind.name()).collect();
        let beside = if self.has_carrier { ", beside a carrier" } else { "" };
        write!(
            f,
            "seed {}: {} samples; {}{beside}",
            self.seed,
            self.job.plan.sample_count,
            kinds.join(", ")
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_scenario_needs_every_search_and_both_signs_of_drift() {
        let Scenario { job, planted, .. } = Scenario::quick().unwrap();
        assert!(planted.iter().map(|site| site.kind).eq(Kind::ALL));
        let steps = Vec::from_iter(planted.iter().map(|&site| job.pair(site).steps));
        assert!(
            steps.iter().any(|&step| step > 0) && steps.iter().any(|&step| step < 0),
            "{steps:?}"
        );
    }
}
