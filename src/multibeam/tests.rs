//! Whole searches, on every backend that this machine has.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use sha2::{Digest, Sha256};

use crate::compute::device::{Compute, Device};
use crate::compute::gpu::fake::Fake;
use crate::compute::simd::Tier;
use crate::error::ErrorKind;
use crate::math::Complex32;
use crate::math::random::Random;
use crate::multibeam::analyser::{Analyser, Options};
use crate::multibeam::engine::{Progress, Shortlist, Tally};
use crate::multibeam::exact::{Finding, Job};
use crate::multibeam::scenario::Scenario;
use crate::multibeam::scene::Scene;
use crate::multibeam::screen;
use crate::sah::signal::{Detail, Kind};
use crate::sah::workunit::WorkUnit;

fn reference() -> Analyser {
    let pool = Options::default().pool().unwrap();
    Analyser::on(&Compute { device: Device::Reference, pool }).unwrap()
}

fn tuned() -> Vec<Analyser> {
    let pool = Options::default().pool().unwrap();
    let open = |device| Analyser::on(&Compute { device, pool: pool.clone() }).unwrap();
    screen::tuned_devices().unwrap().into_iter().map(open).collect()
}

proptest! {
    #![proptest_config(Config {
        cases: 12,
        rng_seed: RngSeed::Fixed(1420),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn no_screen_misses_a_signal_just_over_its_threshold(seed: u32) {
        let scenario = Scenario::new(u64::from(seed))?;
        let (expected, _) = reference().search(&scenario)?;
        for mut analyser in tuned() {
            analyser.check(&scenario, &expected)?;
        }
    }
}

#[test]
fn no_screen_misses_a_signal_where_shared_transforms_err_most() {
    // This seed has a table, two runs of coarse rates, and a carrier at the band's edge.
    let scenario = Scenario::of_close_rates(1).unwrap();
    for mut analyser in tuned() {
        analyser.check_screen(&scenario).unwrap();
    }
}

/// Strangers' results are compared for equality, so no processor, system or release may move a bit.
#[test]
fn a_result_has_its_pinned_bytes_on_every_tier() {
    let unit = WorkUnit::parse(include_bytes!("../../wu-samples/drift-scan.wu")).unwrap();
    let mut job = Job::new(&unit).unwrap();
    // The processor's tiers come first, so each confirms what it has screened.
    for (mut analyser, tier) in tuned().into_iter().zip(Tier::available().into_iter().cycle()) {
        job.tier = tier;
        let mut progress = Progress::new(Tally::default());
        analyser.run(&job, &mut progress, &()).unwrap();
        let result = progress.collector.analysis(&job).to_result(&unit);
        let hash =
            String::from_iter(Sha256::digest(result).iter().map(|byte| format!("{byte:02x}")));
        assert_eq!(
            hash, "d6b572d7639aa6a20338148d6feb04acf5180d3164655811ea9cc34c9b6301ad",
            "{analyser}"
        );
    }
}

#[test]
fn a_search_whose_gpu_is_lost_goes_on_on_the_cpu_only_if_it_may() {
    let scenario = Scenario::quick().unwrap();
    let pool = Options::default().pool().unwrap();
    let device = Device::Gpu(Arc::new(Fake::doomed()));
    let mut analyser = Analyser::on(&Compute { device, pool }).unwrap();
    assert_eq!(analyser.search(&scenario).unwrap_err().kind(), ErrorKind::DeviceLost);
    let mut analyser = analyser.or_on_cpu();
    analyser.search(&scenario).unwrap();
    assert!(analyser.to_string().starts_with("cpu"), "{analyser}");
}

/// A drift scan of a recording, which has none of the stock app's quirks.
const SCENE: Scene = Scene {
    sample_count: 70_001,
    sample_rate_hz: 8192.0,
    beam_crossing_s: Some(1.5),
    max_drift_hz_per_s: 0.05,
    leniency: 1.0,
};

/// Noise, and a signal in the very middle of the band whose amplitude follows the sample's number.
fn noise_with(amplitude: impl Fn(usize) -> f32) -> Vec<Complex32> {
    let mut random = Random::new(5);
    (0..SCENE.sample_count).map(|n| random.noise() + amplitude(n)).collect()
}

/// The best finding of a kind. Every backend must give the same shortlist.
fn best(kind: Kind, samples: &[Complex32]) -> Finding {
    let job = Job::of_scene(&SCENE, samples).unwrap();
    let search = |analyser: &mut Analyser| {
        let mut progress = Progress::new(Shortlist::default());
        analyser.run(&job, &mut progress, &()).unwrap();
        progress.collector
    };
    let reference = search(&mut reference());
    for mut analyser in tuned() {
        assert!(search(&mut analyser) == reference, "{analyser} differs from the reference");
    }
    let findings = reference.sites().flatten().filter(|finding| finding.site.kind == kind);
    findings
        .max_by(|a, b| a.score.total_cmp(&b.score))
        .unwrap_or_else(|| panic!("no {kind} was found"))
        .clone()
}

#[test]
fn signals_in_the_middle_of_the_band_are_found_there() {
    let transit = |n: usize| 0.14 * (-((n as f32 - 35_000.0) / 8000.0).powi(2)).exp();
    let bursts = |every: usize| move |n: usize| if n % every < 32 { 0.8 } else { 0.0 };
    for (kind, samples) in [
        (Kind::Spike, noise_with(|_| 0.04)),
        (Kind::Gaussian, noise_with(transit)),
        (Kind::Pulse, noise_with(bursts(1024))),
        (Kind::Triplet, noise_with(bursts(4096))),
    ] {
        assert_eq!(best(kind, &samples).signal.frequency_hz, 0.0, "{kind}");
    }
}

#[test]
fn an_echo_is_reported_with_its_true_delay() {
    let direct = noise_with(|_| 0.0);
    let mut samples = direct.clone();
    samples[1024..].iter_mut().zip(direct).for_each(|(sample, early)| *sample += 0.05 * early);
    assert_eq!(best(Kind::Autocorr, &samples).signal.detail, Detail::Autocorr { delay_s: 0.125 });
}
