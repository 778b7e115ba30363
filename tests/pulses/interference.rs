//! Pulsars and bursts under ordinary interference, and bright ones that careless cleaning would harm.

use std::f64::consts::TAU;
use std::path::Path;

use rustfft::num_complex::Complex64;
use serde_json::{Value, json};

use crate::common::third_party;
use crate::dish::{Dice, Sky, Source, convincing, finds_only, mains, worthy};
use crate::{WorkFolder, number, of_kind, sky};

const PULSAR: Source =
    Source { dm: 42.3, snr: 20.0, width_s: 0.01, time_s: 0.2, period_s: Some(0.4123) };
const BLIND: &str = "--dm 0:60 --period 0.38:0.45";

fn frbs() -> [Source; 4] {
    [0.0, 1.0, 2.0, 3.0].map(|n| Source {
        dm: 280.0 + 50.0 * n,
        snr: 20.0,
        width_s: 4e-3,
        time_s: 1.5 + 3.0 * n,
        period_s: None,
    })
}

fn ticks(snr: f64, period_s: f64) -> Source {
    Source { dm: 0.0, snr, width_s: 4e-3, time_s: 0.1, period_s: Some(period_s) }
}

/// The sources keep 85% of the S/N that they have in the same noise without the interference, nothing
/// else is worthy, and the list stays short. Gives the catalogue.
fn withstands(sky: Sky, sources: &[Source], spoil: impl FnOnce(Sky) -> Sky, flags: &str) -> Value {
    let sky = sky.with_sources(sources);
    let clean = finds_only(&sky.search(flags), sources);
    let catalogue = spoil(sky).search(flags);
    for ((snr, clean), source) in
        finds_only(&catalogue, sources).into_iter().zip(clean).zip(sources)
    {
        assert!(snr > 0.85 * clean && clean > 0.75 * source.snr, "{source:?}: {snr} and {clean}");
    }
    assert!(convincing(&catalogue).filter(|found| found["fold"].is_null()).count() <= 20);
    catalogue
}

#[test]
fn a_pulsar_outlasts_sloping_bursts_and_the_mains() {
    let bursts = Dice(1).bursts(12, 16.0, [0.001, 0.04], [0.5, 4.0]);
    let spoil = |sky: Sky| {
        sky.with(bursts, |channel| 0.5 + channel as f64 / 31.0)
            .with(|time_s| mains(60.0, time_s), |_| 0.7)
    };
    let excision = &withstands(Sky::uhf(1), &[PULSAR], spoil, BLIND)["excision"];
    assert_eq!(
        (&excision["hums"][0]["frequency_hz"], excision["bursts"].as_u64() >= Some(11)),
        (&json!(60.0), true)
    );
}

#[test]
fn a_pulsar_outlasts_keyed_humming_and_ticking_channels() {
    let only = |bad: usize| move |channel| f64::from(channel == bad);
    let spoil = |sky: Sky| {
        sky.with(Dice(2).bursts(5, 16.0, [0.02, 0.8], [3.0, 12.0]), only(5))
            .with(|time_s| (TAU * 7.3 * time_s).sin(), only(14))
            .with(|time_s| 1.5 * f64::from(time_s % 0.4 < 0.04), only(29))
    };
    assert_eq!(withstands(Sky::uhf(2), &[PULSAR], spoil, BLIND)["dead_share"], 3.0 / 32.0);
}

#[test]
fn a_spark_within_its_sweep_does_not_delete_a_burst() {
    let spark = |frb: Source| Source {
        dm: 0.0,
        snr: 300.0,
        width_s: 1e-3,
        time_s: frb.time_s + 0.1,
        ..frb
    };
    withstands(Sky::l_band(3), &frbs(), |sky| sky.with_sources(&frbs().map(spark)), "--dm 0:600");
}

#[test]
fn an_undispersed_burst_that_outlasts_the_widest_boxcar_is_flagged_at_whatever_dm_it_is_found() {
    let catalogue =
        Sky::uhf(21).with(|time_s| f64::from(time_s % 2.7 > 2.2), |_| 0.6).search("--dm 0:100");
    assert!(worthy(&catalogue).is_empty() && convincing(&catalogue).count() >= 5, "{catalogue:#}");
}

#[test]
fn a_burst_in_an_eighth_of_the_band_has_no_flag_if_it_sweeps_through_that() {
    let sources = [frbs()[2], Source { snr: 80.0, ..frbs()[3] }];
    let spectrum = |middle: f64| move |channel| (-((channel as f64 - middle) / 4.0).powi(2)).exp2();
    let sky = Sky::l_band(22)
        .with_spectrum(&sources[0], spectrum(20.0))
        .with_spectrum(&sources[1], spectrum(45.0));
    let snrs = finds_only(&sky.search("--dm 0:600"), &sources);
    assert!(snrs.iter().zip(sources).all(|(snr, source)| *snr > 0.65 * source.snr), "{snrs:?}");
}

#[test]
fn bursts_cross_keyed_channels_and_blips_unharmed() {
    let spoil = |sky: Sky| {
        let keyed = sky.with(Dice(4).bursts(16, 16.0, [0.1, 0.3], [30.0, 35.0]), |channel| {
            f64::from((20..23).contains(&channel))
        });
        // A transmitter that hops visits each channel too seldom to condemn it.
        (0..20).fold(keyed, |sky, hop| {
            let start_s = 0.3 + 0.7 * hop as f64;
            sky.with(
                |time_s| 15.0 * f64::from((start_s..start_s + 0.02).contains(&time_s)),
                |channel| f64::from(channel == hop * 37 % 64),
            )
        })
    };
    let catalogue = withstands(Sky::l_band(4), &frbs(), spoil, "--dm 0:600");
    assert_eq!((convincing(&catalogue).count(), &catalogue["dead_share"]), (4, &json!(3.0 / 64.0)));
}

#[test]
fn undispersed_ticks_are_no_pulsar_even_if_the_dms_leave_out_zero() {
    let flags = "--dm 20:60 --period 0.38:0.45";
    let catalogue =
        withstands(Sky::uhf(5), &[PULSAR], |sky| sky.with_sources(&[ticks(20.0, 0.39)]), flags);
    let ticker = convincing(&catalogue).find(|found| ticks(20.0, 0.39).is_found_as(found)).unwrap();
    assert!(
        ticker["flags"] == json!(["undispersed"]) && number(ticker, "dm").abs() < 1.0,
        "{ticker}"
    );
}

#[test]
fn twelve_brighter_local_trains_do_not_crowd_a_pulsar_out() {
    let mut dice = Dice(6);
    let mut train =
        |_| Source { time_s: dice.between(0.0, 1.0), ..ticks(28.0, dice.between(1.0, 2.0)) };
    let trains = Vec::from_iter((0..12).map(&mut train));
    let pulsar = Source { snr: 16.0, period_s: Some(0.7), ..PULSAR };
    let sky = Sky::noise([1500.0, 16.0], 16, [1e-3, 40.0], 6);
    let catalogue =
        withstands(sky, &[pulsar], |sky| sky.with_sources(&trains), "--dm 0:100 --period 0.6:2");
    assert_eq!(of_kind(&catalogue, "fold").len(), 13);
}

#[test]
fn a_train_in_one_channel_of_few_is_flagged_as_narrowband() {
    let sky = Sky::noise([464.0, 2.0], 4, [1e-3, 16.0], 7)
        .with_spectrum(&ticks(40.0, 0.4), |channel| f64::from(channel == 2));
    let catalogue = sky.search(BLIND);
    let [fold] = of_kind(&catalogue, "fold")[..] else { panic!("{catalogue:#}") };
    assert_eq!(fold["flags"], json!(["narrowband"]));
}

#[test]
fn the_first_lines_of_the_page_tell_a_pulsar_from_a_ticker_and_from_what_the_band_cannot_tell() {
    let narrow = Sky::noise([1421.0, 0.1], 16, [1e-3, 16.0], 17);
    for (sky, source, dispersion, words) in [
        (Sky::uhf(17), PULSAR, "positive", "as a pulsar does"),
        (Sky::uhf(17), ticks(20.0, 0.4), "absent", "signs of local interference"),
        (narrow, PULSAR, "unknown", "may be a pulsar or local"),
    ] {
        let work_folder = WorkFolder::new();
        let fold = &sky.with_sources(&[source]).search_at(&work_folder, BLIND)["candidates"][0];
        assert!(
            (number(fold, "period_s") - source.period_s.unwrap()).abs()
                < 4.0 * number(fold, "period_error_s")
        );
        assert!((number(fold, "dm") - source.dm).abs() < 4.0 * number(fold, "dm_error"), "{fold}");
        let page = work_folder.text("found/report.html");
        assert!(fold["dispersion"] == dispersion && page.contains(words), "{fold}");
        assert!(page.contains("Phase against frequency") && !page.contains("NaN"));
    }
}

#[test]
fn a_harmonic_of_a_known_period_is_flagged_and_a_pulsar_beside_it_is_not() {
    let radar = Source { dm: 20.0, ..ticks(30.0, 0.39) };
    let catalogue = Sky::uhf(18)
        .with_sources(&[radar, PULSAR])
        .search(&format!("{BLIND} --known-periods 7,0.78"));
    finds_only(&catalogue, &[PULSAR]);
    assert_eq!(catalogue["candidates"][0]["flags"], json!(["known_period"]));
}

#[test]
fn the_mains_at_parkes_is_no_pulsar() {
    let Some(path) = third_party("pulses/parkes_4bit.fil") else { return };
    let catalogue = WorkFolder::new().pulses(&path, "--dm 50:80 --period 39ms:41ms");
    assert!(
        of_kind(&catalogue, "fold").iter().all(|fold| fold["flags"] != json!([])),
        "{catalogue}"
    );
}

#[test]
fn nothing_unflagged_lies_outside_the_ranges_when_a_pulsar_does() {
    let sky = Sky::uhf(8).with_sources(&[Source { snr: 35.0, ..PULSAR }]);
    for (flags, field, edge) in [
        ("--dm 30:50 --period 0.41:0.412", "period_s", 0.412),
        ("--dm 30:41.5 --period 0.4:0.42", "dm", 41.5),
    ] {
        let catalogue = sky.search(flags);
        assert_eq!(of_kind(&catalogue, "fold")[0][field], edge);
        let all = catalogue["candidates"].as_array().unwrap();
        assert!(all.iter().filter_map(|found| found[field].as_f64()).all(|value| value <= edge));
    }
}

#[test]
fn a_pulsar_of_76_seconds_needs_no_baseline_flag() {
    let source = Source { dm: 0.0, snr: 30.0, width_s: 4.5, time_s: 20.0, period_s: Some(75.9) };
    let sky = Sky::noise([408.0, 2.0], 1, [0.02, 3600.0], 9).with_sources(&[source]);
    assert!(finds_only(&sky.search("--dm 0 --period 50:100"), &[source])[0] > 23.0);
}

#[test]
fn masks_padding_and_dropouts_are_not_taken_for_quiet_noise() {
    let sources = &frbs()[..3];
    let spoilers: [fn(usize, usize, f64) -> f64; 3] = [
        |sample, channel, value| {
            if sample > 9000 && (8..24).contains(&channel) { f64::NAN } else { value }
        },
        |sample, channel, value| if sample > 9000 { 0.001 * channel as f64 } else { value },
        |sample, _, value| if sample % 700 < 5 { -100.0 } else { value },
    ];
    for spoil in spoilers {
        let mut sky = Sky::l_band(10).with_sources(sources);
        sky.values
            .iter_mut()
            .enumerate()
            .for_each(|(cell, value)| *value = spoil(cell / 64, cell % 64, *value));
        let catalogue = sky.search("--dm 0:600");
        assert!(finds_only(&catalogue, sources).iter().all(|snr| (15.0..22.0).contains(snr)));
        assert!(convincing(&catalogue).count() == 3 && number(&catalogue, "blanked_share") > 0.005);
    }
}

#[test]
fn bright_bursts_survive_however_short_their_sweep() {
    let kinds =
        [(9.0, 30.0, 2e-3), (9.0, 300.0, 2e-3), (300.0, 5000.0, 4e-3), (500.0, 1000.0, 0.04)];
    let source = |(n, (dm, snr, width_s))| Source {
        dm,
        snr,
        width_s,
        time_s: 4.0 * f64::from(n) - 2.5,
        period_s: None,
    };
    let sources = Vec::from_iter((1..).zip(kinds).map(source));
    let snrs = finds_only(&Sky::l_band(11).with_sources(&sources).search("--dm 0:1000"), &sources);
    assert!(
        snrs.iter().zip(&sources).all(|(snr, source)| *snr > 0.85 * source.snr - 2.0),
        "{snrs:?}"
    );
}

#[test]
fn a_bright_scintillating_pulsar_keeps_its_channels_its_fold_and_its_pulses() {
    let source = Source { snr: 130.0, ..PULSAR };
    let catalogue = Sky::uhf(12)
        .with_spectrum(&source, |channel| [1.0, 4.0, 1.0, 1.0, 1.0, 3.0, 1.0, 1.0][channel / 4])
        .search(BLIND);
    assert!(
        finds_only(&catalogue, &[source])[0] > 0.65 * source.snr && catalogue["dead_share"] == 0.0
    );
    assert!(of_kind(&catalogue, "dispersed_pulse").len() >= 37);
}

#[test]
fn the_zero_dm_filter_takes_nothing_from_the_fold_of_a_pulsar_whose_sweep_is_one_width() {
    for snr in [40.0, 150.0] {
        let source = Source { dm: 11.0, snr, ..PULSAR };
        let catalogue =
            Sky::l_band(19).with_sources(&[source]).search("--dm 0:300 --period 0.4:0.42");
        assert!(
            finds_only(&catalogue, &[source])[0] > 0.82 * snr,
            "{}",
            catalogue["candidates"][0]
        );
    }
}

#[test]
fn hum_that_is_louder_than_the_noise_costs_a_burst_little() {
    let spoil =
        |sky: Sky| sky.with(|time_s| mains(50.0, time_s), |channel| 2.0 + channel as f64 / 16.0);
    withstands(Sky::l_band(20), &frbs(), spoil, "--dm 0:600");
}

#[test]
fn a_pulsar_whose_dm_the_band_cannot_measure_has_no_flag() {
    for snr in [20.0, 100.0] {
        let source = Source { snr, ..PULSAR };
        let catalogue =
            Sky::noise([1421.0, 0.1], 16, [1e-3, 16.0], 13).with_sources(&[source]).search(BLIND);
        assert!(finds_only(&catalogue, &[source])[0] > 0.8 * snr);
        assert!(convincing(&catalogue).all(|found| found["flags"] == json!([])));
    }
}

/// Searches two seconds of voltages in two pieces. Interference of some power is added to each sample.
fn search_voltages(pulsar: Option<Source>, power: impl Fn(f64) -> f64) -> Value {
    let turn = |source: Source, turn: u32| sky::Pulse {
        time_s: source.time_s + f64::from(turn) * source.period_s.unwrap(),
        dm: source.dm,
        samples: 1000,
        energy: source.snr * (1000.0f64 / 40.0).sqrt(),
    };
    let pulses =
        Vec::from_iter(pulsar.into_iter().flat_map(|source| (0..40).map(move |n| turn(source, n))));
    let mut voltages = sky::voltages(1 << 21, &pulses, 14);
    let mut dice = Dice(15);
    for (block, voltages) in voltages.chunks_mut(16).enumerate() {
        let size = (0.5 * power(16.0 * block as f64 / sky::RATE_HZ)).sqrt();
        if size > 0.01 {
            voltages
                .iter_mut()
                .for_each(|z| *z += size * Complex64::new(dice.normal(), dice.normal()));
        }
    }
    let work_folder = WorkFolder::new();
    sky::write(&work_folder.path("sky.cf32"), sky::parts(&voltages));
    let flags = format!(
        "{} --unit-samples 1048576 --dm 26.76 --period 50ms:52ms --resolution 0.3ms",
        sky::FLAGS
    );
    work_folder.pulses(Path::new("sky.cf32"), &flags)
}

const IN_VOLTAGES: Source =
    Source { dm: 26.76, snr: 20.0, width_s: 1e-3, time_s: 0.01, period_s: Some(0.0513) };

#[test]
fn broadband_bursts_in_voltages_neither_feign_a_pulsar_nor_hide_one() {
    let bursts = Dice(16).bursts(16, 2.0, [3e-4, 4e-3], [0.3, 2.0]);
    let alone = search_voltages(None, &bursts);
    assert!(of_kind(&alone, "fold").is_empty() && worthy(&alone).is_empty(), "{alone:#}");
    assert!(finds_only(&search_voltages(Some(IN_VOLTAGES), &bursts), &[IN_VOLTAGES])[0] > 15.0);
}

#[test]
fn impulses_of_the_mains_in_voltages_neither_fill_the_list_nor_hide_a_pulsar() {
    let catalogue = search_voltages(Some(IN_VOLTAGES), |time_s| mains(50.0, time_s));
    assert!(finds_only(&catalogue, &[IN_VOLTAGES])[0] > 14.0 && convincing(&catalogue).count() < 5);
}

#[test]
fn spectra_that_were_not_averaged_give_no_more_false_alarms_than_stated() {
    // Each cell is one power, so its noise is exponential. Gaussian thresholds would list about ten pulses.
    let mut sky = Sky::noise([410.0, 0.015625], 16, [64e-6, 3.84], 1);
    let mut dice = Dice(1);
    sky.values.fill_with(|| -dice.between(0.0, 1.0).ln());
    assert_eq!(sky.search("--dm 0:100")["candidates"], json!([]));
    // Neither a gap at the start nor masked channels change that.
    let late = sky.clone().with(|time_s| if time_s < 1.2 { f64::NAN } else { 0.0 }, |_| 1.0);
    assert_eq!(late.search("--dm 0:100 --mask 409.7M:409.9M")["candidates"], json!([]));
    let pulse = Source { dm: 80.0, snr: 16.0, width_s: 3e-4, time_s: 2.0, period_s: None };
    let catalogue = sky.with_sources(&[pulse]).search("--dm 0:100");
    assert!(finds_only(&catalogue, &[pulse])[0] > 13.0);
}

#[test]
fn more_blips_in_a_quarter_of_the_band_than_are_kept_stand_in_the_headline() {
    let ticks = |time_s: f64| 4.0 * f64::from((time_s * 1e3).round() % 40.0 == 0.0);
    let sky = Sky::noise([1500.0, 4.0], 64, [1e-3, 64.0], 1)
        .with(ticks, |channel| f64::from(channel < 8));
    let catalogue = sky.search("--dm 0:20 --no-excision --max-width 2ms");
    assert!(catalogue["candidates"].as_array().unwrap().len() < 1000);
    assert!(catalogue["verdict"].as_str().unwrap().contains("weaker ones may be missing"));
}
