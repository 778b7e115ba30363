use std::borrow::Cow;
use std::sync::Arc;

use super::chance::Odds;
use super::prefilter::Prefilter;
use super::scan::Scan;
use super::screen::Screen;
use super::voltages::{Prepared, prepare, prepare_on};
use super::*;
use crate::compute::device::{Compute, Device, Options, gpus_to_test};
use crate::compute::gpu::OpenclCard;
use crate::compute::gpu::fake::Fake;
use crate::compute::gpu::faulty::Faulty;
use crate::compute::simd::Tier;
use crate::error::ErrorKind;
use crate::math::line::Line;
use crate::math::random::Random;
use crate::math::{Complex32, Span, phase};
use crate::recording::{Coarse, Data, Powers, Voltages};

const RATE_HZ: f64 = 1220.0;
const SCAN_S: f64 = 200.0;

fn on(device: Device) -> Compute {
    Compute { device, pool: Options::default().pool().unwrap() }
}

/// Every OpenCL device, each of which must open. With `WATERHOLE_NO_SKIP` there must be one.
fn gpus() -> Vec<Device> {
    let cards = OpenclCard::all().unwrap_or_default();
    assert!(
        !cards.is_empty() || std::env::var_os("WATERHOLE_NO_SKIP").is_none(),
        "no OpenCL device"
    );
    cards.iter().map(|card| Device::Gpu(card.open(false, None).unwrap())).collect()
}

struct Sky(Vec<Complex32>);

impl Sky {
    fn noise() -> Self {
        let mut random = Random::new(1);
        Self((0..(RATE_HZ * SCAN_S) as usize).map(|_| random.noise()).collect())
    }

    /// Times run from the middle of the scan.
    fn with(mut self, offset_hz: impl Fn(f64) -> f64, strength: impl Fn(f64) -> f64) -> Self {
        let mut turns = 0.0_f64;
        for (n, sample) in self.0.iter_mut().enumerate() {
            let time_s = n as f64 / RATE_HZ - SCAN_S / 2.0;
            turns = (turns - offset_hz(time_s) / RATE_HZ).fract();
            let amplitude = (strength(time_s) / RATE_HZ).sqrt() as f32;
            *sample += phase::cis_of_turns(turns) * amplitude;
        }
        self
    }

    fn data(self) -> Data {
        Data::Voltages(Voltages { rate_hz: RATE_HZ, polarisations: vec![self.0] })
    }

    /// From the lowest frequency up.
    fn tracks(self) -> Vec<Track> {
        let settings = Settings { max_drift_hz_per_s: 4.0, coherence_s: None, leniency: 1.0 };
        let compute = on(Device::Cpu(Tier::available()[0]));
        let mut tracks =
            search(Cow::Owned(self.data()), Span::ALL, &settings, &compute).unwrap().tracks;
        tracks.sort_by(|a, b| a.offset_hz.total_cmp(&b.offset_hz));
        tracks
    }
}

fn during(low: f64, high: f64, strength: f64) -> impl Fn(f64) -> f64 {
    move |time_s| if (low..high).contains(&time_s) { strength } else { 0.0 }
}

#[test]
fn every_device_gives_the_sums_and_the_tracks_of_the_reference() {
    let devices = Vec::from_iter(Tier::available().into_iter().map(Device::Cpu).chain(gpus()));
    for scenario in (0..4).map(Scenario::drawn) {
        let expected = scenario.search(&on(Device::Reference)).unwrap();
        for device in &devices {
            scenario.check(&on(device.clone()), &expected).unwrap();
        }
    }
}

#[test]
fn a_gpu_that_finds_nothing_fails_its_audit() {
    let idle = on(Device::Gpu(Arc::new(Fake::new(|_, _, _| Ok(())))));
    let settings = Settings { max_drift_hz_per_s: 1.0, coherence_s: None, leniency: 1.0 };
    let error = search(Cow::Owned(Sky::noise().data()), Span::ALL, &settings, &idle).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Fault, "{error}");
}

#[test]
fn a_gpu_that_leaves_out_any_step_of_flattening_or_summing_is_caught_by_the_audit() {
    let flattening =
        ["window_frames", "long_passes", "short_passes", "square", "divide", "overlap"];
    let summing = ["spectra", "load_rows", "add_pairs", "find_peaks", "pick_peaks"];
    // At this rate a frame is longer than a block of threads holds.
    let mut random = Random::new(1);
    let polarisations = vec![Vec::from_iter((0..1 << 17).map(|_| random.noise()))];
    let data = Data::Voltages(Voltages { rate_hz: 4000.0, polarisations });
    let settings = Settings { max_drift_hz_per_s: 1.0, coherence_s: Some(0.3), leniency: 1e4 };
    let search = |device| search(Cow::Borrowed(&data), Span::ALL, &settings, &on(device));
    let expected = search(Device::Cpu(Tier::available()[0])).unwrap();
    for gpu in gpus_to_test() {
        assert!(search(Device::Gpu(Arc::clone(&gpu))).unwrap() == expected, "{gpu}");
        for kernel in flattening.into_iter().chain(summing) {
            let error = search(Device::Gpu(Faulty::without(&gpu, kernel))).err();
            assert_eq!(error.map(|error| error.kind()), Some(ErrorKind::Fault), "{kernel}");
        }
    }
}

#[test]
fn a_gpu_flattens_a_carrier_a_gap_and_a_wide_burst_to_the_processors_bits() {
    let mut sky = Sky::noise().with(|time_s| 20.0 * (time_s / 9.0).sin(), |_| 1e5);
    for tone in 0..200 {
        let offset_hz = 200.0 + 1.3 * f64::from(tone);
        sky = sky.with(|_| offset_hz, during(10.0, 14.0, 40.0));
    }
    sky.0[50_000..54_000].fill(Complex32::ZERO);
    let voltages = Voltages { rate_hz: RATE_HZ, polarisations: vec![sky.0] };
    let settings = Settings { max_drift_hz_per_s: 1.0, coherence_s: None, leniency: 1.0 };
    let tier = Tier::available()[0];
    let samples = |device| {
        let prepared = prepare_on(Cow::Borrowed(&voltages), &settings, tier, &on(device));
        prepared.unwrap().unwrap().1.bands.samples
    };
    let expected = samples(Device::Cpu(tier));
    for gpu in gpus_to_test() {
        assert!(*samples(Device::Gpu(Arc::clone(&gpu))) == *expected, "{gpu}");
    }
}

#[test]
fn a_gpu_rejects_most_triggers_but_none_that_the_follow_up_keeps() {
    let settings = Settings { max_drift_hz_per_s: 4.0, coherence_s: None, leniency: 100.0 };
    let Data::Voltages(voltages) = Sky::noise().data() else { unreachable!() };
    let (plan, Prepared { bands, .. }) =
        prepare(Cow::Owned(voltages), &settings, Tier::available()[0]).unwrap();
    let odds = Odds::new(plan.extent, &settings);
    let follower = follow::Follower { scan: &bands, odds: &odds };
    let windowed = plan.stages.iter().rfind(|stage| stage.windows > 1).unwrap();
    for (stage, is_long) in
        [(&plan.stages[0], true), (plan.stages.last().unwrap(), false), (windowed, false)]
    {
        let mut screen = Screen::new(&on(Device::Cpu(bands.tier())), None).unwrap();
        let prefilter = Prefilter::new(&bands, stage, &odds).unwrap();
        let sites = screen.sites(&bands, 0, stage).unwrap().into_iter();
        let mut triggers =
            Vec::from_iter(sites.map(|site| stage.windowed_path(site, &plan.extent)));
        triggers.retain(|(_, window)| window.len() == prefilter.len);
        let exact = screen.scores(&bands, 0, &prefilter, &triggers).unwrap();

        for ((path, window), &score) in triggers.iter().zip(&exact) {
            let is_kept = follower.first_fit(*path, window, stage.bin_hz).is_some();
            // The fit of a window must still pass once it has grown.
            let may_be_kept = is_kept || stage.windows > 1;
            assert!(
                (!is_kept || score > 1.0 - 1e-5) && (may_be_kept || score < 1.0 + 1e-5),
                "{score}"
            );
        }
        let passing = exact.iter().filter(|&&score| score > 1.0).count();
        if is_long {
            // This stage has few triggers, whose spectra outgrow a block of threads.
            assert!(prefilter.sizes.points > 2048 && passing < triggers.len());
        } else {
            assert!((5..triggers.len() / 2).contains(&passing), "{passing} of {}", triggers.len());
            assert!(stage.windows > 1 || passing < triggers.len() / 5);
        }

        let idle = on(Device::Gpu(Arc::new(Fake::new(|_, _, _| Ok(())))));
        let error = Screen::new(&idle, None).unwrap().rejected(&bands, 0, &prefilter, &triggers);
        assert_eq!(error.unwrap_err().kind(), ErrorKind::Fault);
        for gpu in gpus() {
            let mut screen = Screen::new(&on(gpu), None).unwrap();
            let scores = screen.scores(&bands, 0, &prefilter, &triggers).unwrap();
            let errors =
                scores.iter().zip(&exact).map(|(score, exact)| (score / exact - 1.0).abs());
            let worst = errors.fold(0.0, f32::max);
            println!(
                "{passing} of {} triggers are kept, and the worst error is {worst:e}",
                triggers.len()
            );
            assert!(worst < prefilter::MARGIN / 10.0, "{worst}");
        }
    }
}

#[test]
fn a_gpu_finds_the_processors_chance_tracks() {
    let settings = Settings { max_drift_hz_per_s: 1.0, coherence_s: None, leniency: 1e5 };
    let data = Sky::noise().data();
    let on_device =
        |device| search(Cow::Borrowed(&data), Span::ALL, &settings, &on(device)).unwrap();
    let expected = on_device(Device::Cpu(Tier::available()[0]));
    assert!(expected.tracks.len() > 10, "{expected:?}");
    gpus().into_iter().for_each(|gpu| assert_eq!(on_device(gpu), expected));
}

#[test]
fn a_faint_tone_is_found_across_a_very_bright_carrier() {
    let sky = Sky::noise().with(|_| 100.0, |_| 1e7).with(|time_s| 140.0 - 1.3 * time_s, |_| 0.7);
    let [carrier, tone] = &sky.tracks()[..] else { panic!("there are two signals") };
    assert!((carrier.offset_hz - 100.0).abs() < 0.01 && carrier.strength > 5e6, "{carrier:?}");
    assert!((tone.offset_hz - 140.0).abs() < 0.02, "{tone:?}");
    assert!((tone.drift_hz_per_s + 1.3).abs() < 1e-3 && tone.width_hz < 0.05, "{tone:?}");
}

#[test]
fn a_wandering_carrier_and_a_satellites_pass_are_one_track_each() {
    for strength in [8.0, 25.0, 1e5] {
        let wander =
            |time_s: f64| -400.0 + 15.0 * (time_s / 20.0).sin() + 3.0 * (time_s / 7.0).cos();
        let pass = |time_s: f64| 200.0 - 300.0 * time_s / time_s.hypot(80.0);
        let tracks = Sky::noise().with(wander, |_| strength).with(pass, |_| strength).tracks();
        assert_eq!(tracks.len(), 2, "strength {strength}: {tracks:#?}");
        assert!(tracks.iter().all(|track| track.span_s > 0.8 * SCAN_S), "{tracks:#?}");
    }
}

#[test]
fn bursts_and_a_step_of_the_gain_are_no_tracks_but_a_brief_tone_is() {
    let mut sky = Sky::noise().with(|time_s| -300.0 + time_s, during(20.0, 60.0, 4.0));
    for (place, strength) in [80.0, 300.0, 1e6].into_iter().enumerate() {
        let start_s = -70.0 + 30.0 * place as f64;
        sky = sky.with(|_| 150.0 * place as f64, during(start_s, start_s + 1.0, strength));
    }
    sky.0[5000..5100].iter_mut().for_each(|sample| *sample *= 300.0);
    sky.0[90_000..].iter_mut().for_each(|sample| *sample *= 3.0);
    let tracks = sky.tracks();
    let [tone] = &tracks[..] else { panic!("{tracks:#?}") };
    assert!((tone.time_s - 140.0).abs() < 6.0 && (tone.span_s - 40.0).abs() < 10.0, "{tone:?}");
}

#[test]
fn a_probe_sees_a_tone_under_the_threshold_and_nothing_beside_it() {
    let data = Sky::noise().with(|time_s| 50.0 + 0.4 * time_s, |_| 0.13).data();
    let at = |frequency_hz| Prediction {
        line: Line { time_s: SCAN_S / 2.0, frequency_hz, drift_hz_per_s: 0.4002 },
        frequency_error_hz: 0.3,
        drift_error_hz_per_s: 5e-4,
        width_hz: 0.01,
        is_off: false,
        known: Vec::new(),
    };
    let [seen, unseen] = &probe(&data, &[at(50.1), at(80.0)])[..] else { panic!() };
    let (track, on, beside) = (&seen.track, seen.rarity, unseen.rarity);
    assert!(on > 5.0 && beside < 4.0, "{on} and {beside}");
    assert!((track.offset_hz - 50.0).abs() < 0.03, "{track:?}");
}

#[test]
fn data_of_any_shape_gives_a_result() {
    let compute = on(Device::Cpu(Tier::available()[0]));
    let mut random = Random::new(2);
    for case in 0..60 {
        let settings = Settings {
            max_drift_hz_per_s: random.pick(&[0.0, 0.3, 4.0, 1000.0]),
            coherence_s: random.pick(&[None, Some(0.01), Some(100.0)]),
            leniency: 1.0,
        };
        let scale = random.pick(&[0.0, 1e-12, 1.0, 1.0, 1e12]);
        let data = if case % 2 == 0 {
            let count = random.pick(&[0, 1, 511, 512, 777, 5000]);
            let samples = Vec::from_iter((0..count).map(|_| random.noise() * scale));
            let rate_hz = random.pick(&[3.0, 100.0, 12_000.0]);
            Data::Voltages(Voltages { rate_hz, polarisations: vec![samples] })
        } else {
            let channels = random.pick(&[1, 8, 17, 300]);
            let count = channels * random.pick(&[0, 1, 2, 5, 70]);
            let values = (0..count).map(|_| random.noise().norm_sqr() * scale).collect();
            let row_s = random.pick(&[1e-3, 1.0, 18.0]);
            Data::Powers(Powers {
                row_s,
                channel_hz: random.pick(&[0.1, 3.0, 1e5]),
                channels,
                coarse: random.pick(&[
                    None,
                    Some(Coarse { len: 2, offset: 1 }),
                    Some(Coarse { len: 260, offset: 259 }),
                ]),
                values,
            })
        };
        let found = search(Cow::Borrowed(&data), Span::ALL, &settings, &compute).unwrap();
        assert!(found.faintest_strength.is_finite(), "case {case}");
        assert!(found.tracks.iter().all(|track| track.excess < 12.0), "case {case}: {found:?}");
    }
}
