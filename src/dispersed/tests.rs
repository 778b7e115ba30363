use super::exact::Prepared;
use super::scenario::Scenario;
use super::*;
use crate::compute::device::{Compute, Device};
use crate::compute::device::{Options, gpus_to_test};
use crate::compute::gpu::faulty::Faulty;
use crate::compute::simd::Tier;
use crate::error::ErrorKind;
use crate::math::Complex32;
use crate::math::Span;
use crate::math::random::Random;

const RATE_HZ: f64 = 2e6;

fn on(device: Device) -> Compute {
    Compute { device, pool: Options::default().pool().unwrap() }
}

fn cpu() -> Compute {
    on(Device::Cpu(Tier::available()[0]))
}

/// One channel, with DMs up to a sweep of so many samples in either direction.
fn plan(samples: usize, sweep: f64, level: u32, change: impl FnOnce(&mut Settings)) -> Plan {
    let band = Band {
        centres_hz: vec![600e6],
        channel_hz: RATE_HZ,
        sample_s: 1.0 / RATE_HZ,
        polarisations: 1,
    };
    let mut settings = Settings {
        resolution_s: band.bin_s(level),
        false_alarms: 0.01,
        ..Settings::new(Span::around(0.0, sweep * band.sample_s / band.sweep_s()))
    };
    change(&mut settings);
    Plan::new(band, settings, samples as u64).unwrap()
}

fn noise(samples: usize, seed: u64) -> Vec<Complex32> {
    let mut random = Random::new(seed);
    (0..samples).map(|_| random.noise()).collect()
}

fn found(plan: &Plan, samples: Vec<Complex32>, planted: Vec<Planted>) -> Found {
    let own = 0..samples.len();
    search(plan, Piece { samples: Samples::Voltages(vec![samples]), own, seed: 7, planted }, &cpu())
        .unwrap()
}

fn folds(plan: &Plan, samples: usize, found: &Found, is_screened: bool) -> Vec<Fold> {
    let mut archive = Archive::new(&std::env::temp_dir());
    archive.add(0..samples as u64, found.series.clone()).unwrap();
    let folding =
        Folding { plan, samples: samples as u64, false_alarms: plan.settings.false_alarms };
    folding.search_with(&archive, Tier::available()[0], is_screened).unwrap().all
}

#[test]
fn every_device_finds_what_the_reference_does() {
    let mut devices =
        Vec::from_iter(Tier::available().into_iter().map(|tier| on(Device::Cpu(tier))));
    devices.extend(gpus_to_test().into_iter().map(|gpu| on(Device::Gpu(gpu))));
    for scenario in (0..6).map(Scenario::new) {
        let expected = scenario.search(&on(Device::Reference)).unwrap();
        for planted in &scenario.piece.planted {
            let is_it =
                |pulse: &Pulse| (pulse.track.time_s - planted.time_s).abs() < 2.0 * planted.width_s;
            assert!(expected.pulses.iter().any(is_it), "{scenario}: {planted:?}");
        }
        for compute in &devices {
            assert!(scenario.search(compute).unwrap() == expected, "{scenario} on {compute}");
        }
    }
}

#[test]
fn a_gpu_that_leaves_out_any_step_of_dedispersion_is_caught_by_the_audit() {
    let of_voltages = ["dedisperse", "place_rows", "flag_boxcars"].map(|kernel| (1, kernel));
    let of_powers = ["place_counts", "add_floats", "flag_boxcars"].map(|kernel| (2, kernel));
    for gpu in gpus_to_test() {
        for (seed, kernel) in of_voltages.into_iter().chain(of_powers) {
            let compute = on(Device::Gpu(Faulty::without(&gpu, kernel)));
            let error = Scenario::new(seed).search(&compute).err();
            assert_eq!(error.map(|error| error.kind()), Some(ErrorKind::Fault), "{compute}");
        }
    }
}

#[test]
fn a_gpu_too_small_for_a_filterbank_finds_the_same_in_windows_of_it() {
    let scenario = Scenario::new(2);
    let expected = scenario.search(&cpu()).unwrap();
    for gpu in gpus_to_test() {
        let compute = on(Device::Gpu(Faulty::cramped(&gpu, 400 << 10)));
        assert!(scenario.search(&compute).unwrap() == expected, "{compute}");
    }
}

#[test]
fn a_burst_in_an_eighth_of_the_band_keeps_most_of_its_snr_unless_it_is_undispersed() {
    const CHANNELS: usize = 128;
    let samples = 1 << 13;
    let centres_hz = Vec::from_iter((0..CHANNELS).map(|channel| 1500e6 - 2e6 * channel as f64));
    let band = Band { centres_hz, channel_hz: 2e6, sample_s: 1e-3, polarisations: 0 };
    let settings =
        Settings { dm: Span { low: 0.0, high: 800.0 }, ..plan(1 << 17, 1.0, 0, |_| ()).settings };
    let plan = Plan::new(band.clone(), Settings { resolution_s: 1e-3, ..settings }, samples as u64)
        .unwrap();
    let mut spectra =
        Vec::from_iter(noise(CHANNELS * samples, 8).iter().map(|z| z.re * 2f32.sqrt()));
    // Each has an S/N of 16 in its own 16 channels and 4 samples, and so under 6 in the whole band.
    for (time_s, dm, channels) in [(2.0, 600.0, 40..56), (5.0, 0.0, 90..106)] {
        for channel in channels {
            let first = ((time_s + dm * lag(band.centres_hz[channel], band.top_hz())) * 1e3).round()
                as usize;
            (first - 2..first + 2)
                .for_each(|sample| spectra[(sample + 1) * CHANNELS - 1 - channel] += 2.0);
        }
    }
    let channels = Samples::Powers(crate::recording::Channels::of_spectra(CHANNELS, &spectra));
    let piece = Piece { samples: channels, own: 0..samples, seed: 1, planted: Vec::new() };
    let found = search(&plan, piece, &cpu()).unwrap().pulses;
    let [Pulse { track, snr, is_narrowband: false, .. }] = found[..] else { panic!("{found:?}") };
    assert!((track.time_s - 2.0).abs() < 0.03 && (track.dm - 600.0).abs() < 100.0, "{track:?}");
    assert!(snr > 9.0 && track.band_hz.is_some_and(|band| band.holds(Span::around(1405e6, 10e6))));
}

#[test]
fn flags_that_do_not_fit_are_screened_again_for_the_same_list() {
    let Scenario { plan, piece, .. } = Scenario::new(2);
    let tier = Tier::available()[0];
    let prepared = Prepared::new(&plan, piece, tier);
    let [whole, cramped] = [1 << 20, 16].map(|room| {
        let (accepted, _) = cluster::pulses_with_room(&prepared, &Device::Cpu(tier), room).unwrap();
        Vec::from_iter(accepted.iter().map(|pulse| pulse.track))
    });
    assert_eq!(whole, cramped);
}

#[test]
fn a_pulse_of_any_brightness_is_one_candidate_at_its_own_time_and_dm() {
    let samples = 1 << 17;
    // The last sweeps so little that it lights the whole band at once, as radar does.
    for (seed, (sweep, width, snr)) in
        [(-2500.0, 8.0, 30.0), (1700.0, 100.0, 1e4), (900.0, 4.0, 1e6), (60.0, 2.0, 1e4)]
            .into_iter()
            .enumerate()
    {
        let plan = plan(samples, 3000.0, 2, |_| ());
        let dm = sweep / RATE_HZ / plan.band.sweep_s();
        let planted = Planted { time_s: 0.03, dm, width_s: width / RATE_HZ, snr, seed: 1 };
        let found = found(&plan, noise(samples, seed as u64), vec![planted]);
        let [Pulse { track, snr: found_snr, .. }] = &found.pulses[..] else {
            panic!(
                "{planted:?}: {:?}",
                Vec::from_iter(found.pulses.iter().map(|pulse| pulse.track))
            );
        };
        assert!((track.time_s - planted.time_s).abs() <= track.width_s, "{track:?}");
        assert!((track.dm - dm).abs() * plan.band.sweep_s() <= 2.0 * track.width_s, "{track:?}");
        // A pulse that is shorter than a bin gets the noise of the whole bin.
        let expected = snr * (planted.width_s / plan.finest().bin_s).min(1.0).sqrt();
        assert!((0.5..1.3).contains(&(found_snr / expected)), "{planted:?}: {found_snr}");
        assert_eq!(found.losses.blanked_share, 0.0);
    }
}

#[test]
fn noise_gives_fewer_false_candidates_than_stated() {
    const SEARCHES: usize = 24;
    let samples = 1 << 16;
    let plan = plan(samples, 400.0, 2, |settings| {
        settings.false_alarms = 1.0;
        settings.period_s = Some(Span { low: 1e-3, high: 4e-3 });
    });
    for is_two_bit in [false, true] {
        let mut counts = [0; 2];
        for seed in 0..SEARCHES as u64 {
            let mut noise = noise(samples, 100 + seed);
            if is_two_bit {
                let level =
                    |part: f32| if part.abs() > 0.69 { 3.34f32 } else { 1.0 }.copysign(part);
                let mut last = Complex32::ZERO;
                for (n, z) in noise.iter_mut().enumerate() {
                    // A sloping band, a carrier and a rising gain.
                    let carrier =
                        crate::math::phase::cis((n as u32).wrapping_mul(500_000_000)) * 0.3;
                    let sum = (*z + std::mem::replace(&mut last, *z) * 0.2 + carrier)
                        * (1.0 + 2e-7 * n as f32);
                    *z = Complex32::new(level(sum.re), level(sum.im));
                }
            }
            let found = found(&plan, noise, Vec::new());
            counts[0] += found.pulses.len();
            counts[1] += folds(&plan, samples, &found, true).len();
        }
        assert!(counts.iter().all(|&count| count <= SEARCHES), "2 bits {is_two_bit}: {counts:?}");
    }
}

#[test]
fn radar_jumps_of_gain_and_lost_samples_are_blanked_and_give_no_candidate() {
    let samples = 1 << 19;
    let mut data = noise(samples, 3);
    data[300_000..].iter_mut().for_each(|z| *z *= 1.3);
    data[100_000..104_000].fill(Complex32::ZERO);
    (5000..samples)
        .step_by(50_000)
        .for_each(|start| data[start..start + 20].iter_mut().for_each(|z| *z *= 20.0));
    let plan = plan(samples, 2000.0, 4, |settings| settings.baseline_s = 0.03);
    let found = found(&plan, data, Vec::new());
    assert_eq!(Vec::from_iter(found.pulses.iter().map(|pulse| pulse.track)), []);
    assert!((0.015..0.03).contains(&found.losses.blanked_share), "{:?}", found.losses);
}

#[test]
fn a_burst_in_a_sliver_of_the_band_is_flagged() {
    let samples = 1 << 19;
    let mut data = noise(samples, 4);
    for (n, z) in data[200_000..200_600].iter_mut().enumerate() {
        *z += crate::math::phase::cis((n as u32).wrapping_mul(900_000_000));
    }
    let found = found(&plan(samples, 100.0, 5, |_| ()), data, Vec::new());
    assert_eq!(Vec::from_iter(found.pulses.iter().map(|pulse| pulse.is_narrowband)), [true]);
}

#[test]
fn two_pulsars_are_two_folds_with_no_harmonics_whether_or_not_they_are_screened() {
    let samples = 1 << 19;
    let periods = [3001.7, 4567.3];
    let mut data = noise(samples, 5);
    for (n, z) in data.iter_mut().enumerate() {
        for (period, gain) in periods.into_iter().zip([1.6, 1.12]) {
            *z *= if (n as f64 / period + 0.5).fract() < 0.03 { gain } else { 1.0 };
        }
    }
    let plan = plan(samples, 0.0, 6, |settings| {
        settings.period_s = Some(Span { low: 5e-4, high: 8e-3 });
        settings.blank = false;
    });
    let found = found(&plan, data, Vec::new());
    let screened = folds(&plan, samples, &found, true);
    assert!(screened == folds(&plan, samples, &found, false));
    assert_eq!(
        screened.len(),
        2,
        "{:?}",
        Vec::from_iter(screened.iter().map(|fold| (fold.period_s, fold.snr)))
    );
    for (fold, period) in screened.iter().zip(periods) {
        assert!((fold.period_s * RATE_HZ - period).abs() < 1.0, "{}", fold.period_s);
        assert!((fold.time_s / fold.period_s - 0.515).abs() < 0.02 && !fold.looks_local());
    }
}
