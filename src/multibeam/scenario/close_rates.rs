//! Units whose rates lie close enough to share their transforms, with each signal where that errs most.
//!
//! | Signal | Lies |
//! |---|---|
//! | Spike | At the fastest rate: halfway between two coarse rates, or at the end of a table's reach |
//! | Gaussian, pulse, triplet | At the end of a table's reach. Their spectra meet the half bins at every offset |
//! | Autocorrelation | Between coarse rates, in the spectrum whose edge moves fastest, and mostly at an odd lag beside a carrier at that edge |

use std::f64::consts::PI;

use rustfft::FftPlanner;

use super::{Scenario, plant};
use crate::error::Result;
use crate::math::phase::Sweep;
use crate::math::{Complex32, random::Random};
use crate::multibeam::exact::{Job, Site};
use crate::multibeam::plan::{Length, Pair, Plan};
use crate::multibeam::setup::Setup;
use crate::multibeam::synth::Recipe;
use crate::sah::signal::Kind;
use crate::sah::workunit::{ChirpRange, Settings};

const LAGS_LEN: usize = 131_072;
/// The fastest rate's bend at a long length: enough for coarse rates to pay, and halfway between two.
const LONG_BEND: f64 = 31.5;
/// At a short length, one table's worth of rates each way, or this many if that is fewer.
const MOST_TABLE_STEPS: f64 = 180.0;
/// The carrier at the edge, in means of a bin: a little less than sends a pair to f32.
const EDGE_CARRIER: f32 = 200.0;

impl Scenario {
    /// The scenario of a seed. It is too large for the reference: see `Analyser::check_screen`.
    pub fn of_close_rates(seed: u64) -> Result<Self> {
        let random = &mut Random::new(seed);
        let short = [16_384, 4096, 8192, 2048, 16_384, 1024][seed as usize % 6];
        let long = random.pick(&[32_768, 65_536]);
        let analysis = Settings {
            analysis_fft_lengths: short | long | LAGS_LEN,
            chirp_resolution: random.pick(&[0.1665, 0.333]),
            max_signals: 20_000,
            chirps: vec![ChirpRange { limit_hz_per_s: 0.0, lengths: usize::MAX }],
            ..Settings::default()
        };
        // Beams of 5, 3 and 2 points, and at times a tracking unit.
        let angles = if short == 8192 { [0.42, 0.7, 0.01] } else { [0.28, 0.42, 0.7] };
        let mut recipe =
            Recipe { seed, angle_range_deg: random.pick(&angles), analysis, ..Recipe::default() };
        let sample_rate_hz = recipe.sample_rate_hz;
        let range = |length: &Length| {
            let per_bend = (sample_rate_hz / length.fft_len as f64).powi(2);
            let limit_hz_per_s = match length.fft_len == short {
                true => per_bend.min(MOST_TABLE_STEPS * length.step_hz_per_s),
                false => LONG_BEND * per_bend,
            };
            ChirpRange { limit_hz_per_s, lengths: length.fft_len }
        };
        recipe.analysis.chirps = Plan::new(&recipe.header()?)?.lengths.iter().map(range).collect();

        let header = recipe.header()?;
        let plan = Plan::new(&header)?;
        let mut planted = Vec::new();
        for kind in [Kind::Spike, Kind::Gaussian, Kind::Pulse, Kind::Triplet] {
            let fft_len =
                if kind == Kind::Spike { random.pick(&[short, long, LAGS_LEN]) } else { short };
            let suits =
                |pair: &Pair| plan.length(*pair).fft_len == fft_len && pair.searches.has(kind);
            let Some(fastest) = plan.pairs.iter().rposition(suits) else { continue };
            if let Some((site, signal)) =
                plant::signal_among(&header, &plan, [fastest], kind, None, random)
            {
                planted.push(site);
                recipe.signals.push(signal);
            }
        }

        let mut samples = recipe.to_unquantised_unit()?.samples().to_vec();
        let has_carrier = seed % 4 != 3;
        planted.push(plant_lag(&plan, &mut samples, has_carrier, random));
        let job = Job::of_setup(Setup::from(&header), &samples)?;
        Self::with_thresholds_at(job, planted, seed, has_carrier)
    }
}

/// Ripples the powers of the last spectrum at one of the fastest rates, so that one lag stands out.
fn plant_lag(
    plan: &Plan,
    samples: &mut [Complex32],
    has_carrier: bool,
    random: &mut Random,
) -> Site {
    let pairs = (0..plan.pairs.len()).filter(|&pair| plan.pairs[pair].searches.has(Kind::Autocorr));
    let pair = random.pick(&Vec::from_iter(pairs.rev().take(18)));
    let half_lag = random.pick(&[50, 1000, 15_000, 32_000]) + random.bits() as usize % 700;
    let lag = 2 * half_lag + usize::from(has_carrier);

    let first = samples.len() - LAGS_LEN;
    let (chirp, mut bins) = (plan.chirp(plan.pairs[pair]), vec![Complex32::ZERO; LAGS_LEN]);
    let mut planner = FftPlanner::new();
    Sweep { quadratic: chirp, linear: 0 }.rotate(&samples[first..], first, &mut bins);
    planner.plan_fft_inverse(LAGS_LEN).process(&mut bins);
    // A ripple of depth d scores d²·L/5: about 24.
    for (bin, z) in bins.iter_mut().enumerate() {
        let ripple = 0.03 * (PI * (bin as f64 + 0.5) * lag as f64 / LAGS_LEN as f64).cos();
        *z *= ((1.0 + ripple).sqrt() / LAGS_LEN as f64) as f32;
    }
    if has_carrier {
        bins[random.pick(&[1, 2, LAGS_LEN - 1, LAGS_LEN - 3])] +=
            (EDGE_CARRIER / LAGS_LEN as f32).sqrt();
    }
    planner.plan_fft_forward(LAGS_LEN).process(&mut bins);
    Sweep { quadratic: chirp.wrapping_neg(), linear: 0 }.rotate(
        &bins,
        first,
        &mut samples[first..],
    );
    Site::new(pair, Kind::Autocorr, first / LAGS_LEN, 0)
}
