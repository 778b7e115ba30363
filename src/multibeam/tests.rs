//! Searches of scenes, which have none of the stock app's quirks, on every backend.

use crate::math::Complex32;
use crate::math::random::Random;
use crate::multibeam::analyser::{Analyser, Options};
use crate::multibeam::engine::{Progress, Shortlist};
use crate::multibeam::exact::{Finding, Job};
use crate::multibeam::scene::Scene;
use crate::multibeam::screen::Device;
use crate::sah::signal::{Detail, Kind};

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
    let pool = Options::default().pool().unwrap();
    let search = |device| {
        let mut progress = Progress::new(Shortlist::default());
        Analyser::on(device, &pool).unwrap().run(&job, &mut progress, &()).unwrap();
        progress.collector
    };
    let reference = search(Device::Reference);
    for device in Device::all_tuned() {
        assert!(search(device) == reference, "{device:?} differs from the reference");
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
