//! Small seeded searches, which hold a device to the reference.

use std::borrow::Cow;
use std::fmt;

use super::chance::Odds;
use super::plan::Site;
use super::prefilter::{MARGIN, Prefilter};
use super::screen::Screen;
use super::search::{Found, search};
use super::settings::Settings;
use super::track::Track;
use super::voltages::prepare_on;
use crate::compute::device::{Compute, Device};
use crate::compute::simd::Tier;
use crate::error::{ErrorKind, Result};
use crate::math::phase::{Sweep, fixed};
use crate::math::random::Random;
use crate::math::{Complex32, Span};
use crate::recording::{Data, Voltages};

/// The triggers of each stage that are prefiltered.
const PREFILTERED: usize = 25;

/// Noise with one drifting tone, and how to search it. It displays as what was drawn.
pub struct Scenario {
    seed: u64,
    voltages: Voltages,
    settings: Settings,
    /// The tone's frequency in the middle of the scan.
    offset_hz: f64,
    drift_hz_per_s: f64,
}

/// What a device makes of a scenario.
pub struct Outcome {
    /// The sites of every stage, down to a level that noise often reaches.
    sites: Vec<Site>,
    /// The prefilter's scores of the first sites of each stage.
    scores: Vec<f32>,
    found: Found,
}

impl Scenario {
    pub fn drawn(seed: u64) -> Self {
        let mut random = Random::new(seed);
        let rate_hz = random.between(300.0, 1300.0);
        let scan_s = random.between(12.0, 45.0);
        let settings = Settings {
            max_drift_hz_per_s: random.pick(&[0.1, 1.0, 4.0, 12.0]),
            coherence_s: random.pick(&[None, None, Some(1.0), Some(9.0)]),
            leniency: 1.0,
        };
        let offset_hz = random.between(-0.2, 0.2) * rate_hz;
        let fastest = settings.max_drift_hz_per_s.min(0.4 * rate_hz / scan_s);
        let drift_hz_per_s = random.between(-fastest, fastest);
        let first_hz = offset_hz - drift_hz_per_s * scan_s / 2.0;
        let sweep = Sweep {
            quadratic: fixed(-drift_hz_per_s / 2.0 / (rate_hz * rate_hz)),
            linear: fixed(-first_hz / rate_hz),
        };
        let amplitude = (120.0 / scan_s / rate_hz).sqrt() as f32;
        let mut tone = vec![Complex32::ZERO; (scan_s * rate_hz) as usize];
        sweep.rotate(&vec![Complex32::new(amplitude, 0.0); tone.len()], 0, &mut tone);
        let count = random.pick(&[1, 2]);
        let with_noise = |_| Vec::from_iter(tone.iter().map(|z| z + random.noise()));
        let polarisations = (0..count).map(with_noise).collect();
        Self {
            seed,
            voltages: Voltages { rate_hz, polarisations },
            settings,
            offset_hz,
            drift_hz_per_s,
        }
    }

    pub fn search(&self, compute: &Compute) -> Result<Outcome> {
        let lenient = Settings { leniency: 1e5, ..self.settings };
        let prepared =
            prepare_on(Cow::Borrowed(&self.voltages), &lenient, Tier::available()[0], compute)?;
        let (plan, prepared) = prepared.expect("a scenario is long enough");
        let mut screen = Screen::new(compute, prepared.on_device)?;
        let mut sites = Vec::new();
        let mut scores = Vec::new();
        let odds = Odds::new(plan.extent, &self.settings);
        for stage in &plan.stages {
            let of_stage = screen.sites(&prepared.bands, 0, stage)?;
            if let Some(prefilter) = Prefilter::new(&prepared.bands, stage, &odds) {
                let all = of_stage.iter().map(|&site| stage.windowed_path(site, &plan.extent));
                let some =
                    all.filter(|(_, window)| window.len() == prefilter.len).take(PREFILTERED);
                scores.extend(screen.scores(
                    &prepared.bands,
                    0,
                    &prefilter,
                    &Vec::from_iter(some),
                )?);
            }
            sites.extend(of_stage);
        }
        let data = Cow::Owned(Data::Voltages(self.voltages.clone()));
        let found = search(data, Span::ALL, &self.settings, compute)?;
        Ok(Outcome { sites, scores, found })
    }

    /// Fails unless a device gives the `expected` outcome, in which the tone is found.
    pub fn check(&self, compute: &Compute, expected: &Outcome) -> Result<()> {
        let outcome = self.search(compute)?;
        let is_tone = |track: &Track| {
            let middle_s =
                self.voltages.polarisations[0].len() as f64 / self.voltages.rate_hz / 2.0;
            (track.path().at(middle_s) - self.offset_hz).abs() < 0.5
                && (track.drift_hz_per_s - self.drift_hz_per_s).abs() < 0.1
        };
        let is_near = |(score, exact): (&f32, &f32)| (score / exact - 1.0).abs() < MARGIN / 4.0;
        let fault = if outcome.sites != expected.sites {
            "its sums along tracks differ"
        } else if !outcome.scores.iter().zip(&expected.scores).all(is_near) {
            "its prefilter scores differ"
        } else if outcome.found != expected.found {
            "its tracks differ"
        } else if !outcome.found.tracks.iter().any(is_tone) {
            "it misses the planted tone"
        } else {
            return Ok(());
        };
        Err(ErrorKind::Fault.because(format_args!("{compute} fails {self}: {fault}")))
    }
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Voltages { rate_hz, polarisations } = &self.voltages;
        write!(
            f,
            "the track search of seed {} ({} × {} samples at {rate_hz:.0} Hz, to {} Hz/s)",
            self.seed,
            polarisations.len(),
            polarisations[0].len(),
            self.settings.max_drift_hz_per_s
        )
    }
}

/// The start-up test of a GPU, against the processor. Any other device passes.
pub fn check(compute: &Compute) -> Result<()> {
    let Device::Gpu(_) = compute.device else { return Ok(()) };
    let processor = Compute { device: Device::Cpu(Tier::chosen()?), ..compute.clone() };
    let scenario = Scenario::drawn(0);
    scenario.check(compute, &scenario.search(&processor)?)
}
