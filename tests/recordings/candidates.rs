//! One candidate for each signal, whatever else is in the band.

use serde_json::{Value, json};
use waterhole::internals::Random;

use crate::found::{Found, number};
use crate::recorders::Guppi;
use crate::sky::{CENTER_HZ, Sky, Tone, tone};
use crate::tracks::has_kind;
use crate::work_folder::{WorkFolder, assert_has, column};

/// One sub-band.
const RATE_HZ: f64 = 9765.625;

/// 6.7 s, in which a tone's power is 6.7 times its strength, in bins of 0.15 Hz.
fn noise(seed: u64) -> Sky {
    Sky::noise(seed, RATE_HZ, 1 << 16)
}

fn flags(found: &Found, tone: Tone) -> &Value {
    &found.only(tone, 0.3, 0.05)["flags"]
}

#[test]
fn a_tone_of_any_strength_is_one_candidate_through_units_and_polarisations() {
    for strength in [30.0, 300.0, 3e4] {
        let (work_folder, tones) = (WorkFolder::new(), [tone(1234.5, -1.7, strength)]);
        let polarisations = [1, 2].map(|seed| Sky::noise(seed, RATE_HZ, 5 << 14).with(&tones));
        work_folder.put("scan.raw", Guppi::of_bits(16).blocks(&[polarisations.into()]).concat());
        let found = Found::by(&work_folder, "scan.raw --unit-samples 32768");
        found.has_just(&tones, 0.3, 0.05);
        let candidate = &found.candidates()[0];
        assert_eq!(
            (&found.json["units"], &candidate["polarisations"]),
            (&json!(6), &json!([0, 1]))
        );
        assert!(number(candidate, "end_s") - number(candidate, "start_s") > 5.0, "{candidate}");
    }
}

#[test]
fn a_fast_tone_is_one_candidate_through_sub_bands() {
    let tones = [tone(3300.0, 97.0, 100.0)];
    let sky = Sky::noise(1, 48e3, 3 * 48_000).with(&tones);
    Found::in_sky(&sky, "--max-drift 100 --frequency-span 1420M:1420.007M")
        .has_just(&tones, 0.6, 0.3);
}

#[test]
fn a_shorter_last_unit_covers_the_end() {
    let late = tone(-2100.0, 0.0, 40.0);
    let sky = Sky::noise(1, RATE_HZ, 300_000).with_shaped(late, |time_s| f64::from(time_s > 27.5));
    let found = Found::in_sky(&sky, "--max-drift 0");
    assert_has(&found.printed.stdout, &["2, of up to 262144 samples"]);
    found.has_just(&[late], 1.0, 0.05);
}

#[test]
fn tones_that_cross_stay_apart() {
    let tones = [tone(500.0, 2.0, 20.0), tone(512.0, -2.0, 12.0)];
    Found::in_sky(&noise(1).with(&tones), "").has_just(&tones, 0.15, 0.03);
}

#[test]
fn a_carrier_a_million_times_stronger_does_not_hide_a_tone() {
    let [carrier, faint] = [tone(1000.3, 0.0, 1e7), tone(1040.0, 0.8, 10.0)];
    let found = Found::in_sky(&noise(1).with(&[carrier, faint]), "");
    found.has_just(&[carrier, faint], 0.15, 0.03);
    assert_eq!(column(&found.json["candidates"], "notched"), json!([true, false]));
    assert_eq!(column(&found.json["candidates"], "flags"), json!([["zero_drift"], []]));
}

#[test]
fn a_hundred_carriers_do_not_end_the_search() {
    let mut random = Random::new(1);
    let carrier = |n| {
        let offset_hz = -4000.0 + 70.0 * f64::from(n) + random.between(0.0, 40.0);
        tone(offset_hz, 0.0, 10f64.powf(random.between(1.2, 3.0)))
    };
    let tones = Vec::from_iter((0..100).map(carrier).chain([tone(4000.0, -3.7, 10.0)]));
    let found = Found::in_sky(&noise(1).with(&tones), "");
    let unflagged = tones.iter().filter(|&&tone| flags(&found, tone) == &json!([]));
    assert_eq!(Vec::from_iter(unflagged.map(|tone| tone.offset_hz)), [4000.0]);
    assert_eq!(found.convincing().iter().filter(|c| has_kind(c, "spike")).count(), tones.len());
}

#[test]
fn a_unit_with_more_signals_than_are_kept_is_reported() {
    let mut random = Random::new(1);
    let burst = |sky: Sky, n| {
        let start_s = 0.1 * f64::from(n % 8);
        let gain = move |time_s| f64::from((start_s..start_s + 0.1).contains(&time_s));
        sky.with_shaped(tone(random.between(-4000.0, 4000.0), 0.0, 3000.0), gain)
    };
    let faint = tone(4500.0, 2.0, 15.0);
    let found = Found::in_sky(&(0..200).fold(noise(1), burst).with(&[faint]), "");
    assert_eq!(found.json["cut_short"][0]["reason"], "crowded");
    assert_has(&found.printed.stderr, &["weaker signals may be missing"]);
    found.only(faint, 0.15, 0.03);
}

#[test]
fn a_train_of_pulses_is_one_candidate_with_its_period() {
    for strength in [600.0, 6000.0] {
        let gain = |time_s: f64| f64::from(time_s % 0.37 < 0.026);
        let found = Found::in_sky(&noise(1).with_shaped(tone(2000.0, 0.0, strength), gain), "");
        let [train] = found.convincing()[..] else { panic!("{}", found.printed.stdout) };
        assert!((number(train, "frequency_hz") - CENTER_HZ - 2000.0).abs() < 40.0, "{train}");
        assert!((number(train, "period_s") - 0.37).abs() < 0.005, "{train}");
    }
}

#[test]
fn sparks_from_the_mains_are_one_candidate_and_hide_no_tone() {
    let faint = tone(1000.0, 2.0, 12.0);
    let (mut sky, sparks) = (noise(1).with(&[faint]), noise(2).samples);
    for (n, (sample, spark)) in sky.samples.iter_mut().zip(sparks).enumerate() {
        *sample += spark * if n as f64 / RATE_HZ % 0.01 < 0.0008 { 1.5 } else { 0.0 };
    }
    let found = Found::in_sky(&sky, "");
    found.only(faint, 0.15, 0.03);
    assert_eq!(Vec::from_iter(found.convincing().iter().map(|c| &c["kind"])), ["pulse", "spike"]);
}

#[test]
fn an_echo_is_one_candidate_with_its_delay() {
    let mut sky = noise(1);
    (300..sky.samples.len()).rev().for_each(|n| {
        let echo = sky.samples[n - 300] * 0.06;
        sky.samples[n] += echo;
    });
    let found = Found::in_sky(&sky, "");
    let [echo] = found.convincing()[..] else { panic!("{}", found.printed.stdout) };
    assert_eq!(echo["kind"], "autocorr");
    assert!((number(echo, "delay_s") * RATE_HZ - 300.0).abs() < 1.5, "{echo}");
}

#[test]
fn a_wider_multibeam_search_loses_no_candidate() {
    let near_threshold =
        |n| tone(-3000.0 + 97.7 * f64::from(n), 0.03 * f64::from(n % 30 - 15), 4.5);
    let fast = [tone(3500.0, 6.5, 40.0), tone(-2500.0, -11.0, 300.0), tone(100.0, 2.0, 1e5)];
    let sky = noise(1).with(&Vec::from_iter((0..60).map(near_threshold).chain(fast)));
    let searches = [0.5, 3.0, 12.0]
        .map(|drift| Found::in_sky(&sky, &format!("--max-drift {drift} --only multibeam")));
    assert!(searches[0].candidates().len() > 20, "{}", searches[0].printed.stdout);
    for [narrow, wide] in searches.array_windows() {
        for candidate in narrow.candidates() {
            let is_as_good = |other: &Value| {
                let drifted_hz = number(other, "drift_hz_per_s") * number(candidate, "time_s");
                let miss_hz = number(other, "frequency_hz") + drifted_hz
                    - number(candidate, "detection_frequency_hz");
                miss_hz.abs() <= 1.0 + 2.0 * number(candidate, "resolution_hz")
                    && number(other, "power") >= number(candidate, "power")
            };
            assert!(wide.candidates().iter().any(is_as_good), "{candidate} is lost");
        }
    }
}

#[test]
fn what_looks_local_is_flagged_and_kept() {
    let tones @ [steady, dc, masked, also_off, _] = [
        tone(-3000.0, 0.0, 40.0),
        tone(0.0, 0.0, 1e4),
        tone(1500.0, 1.0, 30.0),
        tone(2500.0, -0.9, 20.0),
        tone(3500.0, 0.5, 10.0),
    ];
    let (work_folder, sky) = (WorkFolder::new(), noise(1).with(&tones));
    let a_minute_later = Tone { offset_hz: also_off.offset_hz - 54.0, ..also_off };
    work_folder.put("on_20260101_120000.cf32", sky.cf32());
    work_folder.put("off_20260101_120100.cf32", noise(2).with(&[a_minute_later]).cf32());
    let files = "on_20260101_120000.cf32 --off off_20260101_120100.cf32";
    let found =
        Found::by(&work_folder, &format!("{files} {} --mask 1420.001M:1420.002M", sky.flags()));
    found.has_just(&tones, 0.3, 0.05);
    assert_eq!(flags(&found, steady), &json!(["zero_drift"]));
    assert_eq!(flags(&found, dc), &json!(["zero_drift", "dc"]));
    assert_eq!(flags(&found, masked), &json!(["masked"]));
    assert_eq!(flags(&found, also_off), &json!(["seen_off"]));
    assert_eq!(flags(&found, tones[4]), &json!([]));
    let ranks = tones.map(|tone| number(found.only(tone, 0.3, 0.05), "rank"));
    assert_eq!(ranks, [2.0, 1.0, 3.0, 4.0, 5.0]);
}

#[test]
fn a_bright_tone_that_drifts_by_a_few_hertz_is_not_flagged_as_steady() {
    let [drifting, steady] = [tone(-2000.0, 0.5, 1000.0), tone(3000.3, 0.0, 1000.0)];
    let keyed = |time_s: f64| f64::from(time_s % 2.5 < 1.0);
    let found = Found::in_sky(&noise(1).with(&[drifting, steady]), "");
    assert_eq!(flags(&found, drifting), &json!([]));
    assert_eq!(flags(&found, steady), &json!(["zero_drift"]));

    let drifting = Tone { drift_hz_per_s: 2.0, ..drifting };
    let found =
        Found::in_sky(&noise(2).with_shaped(drifting, keyed).with_shaped(steady, keyed), "");
    assert_eq!(found.only(drifting, 0.6, 0.1)["flags"], json!([]));
    assert_eq!(found.only(steady, 0.6, 0.1)["flags"], json!(["zero_drift"]));
}

#[test]
fn bursts_in_wide_bins_are_listed_where_they_were_seen() {
    // Each fills one bin of one spectrum. The line through them climbs at hundreds of Hz/s.
    let bin_hz = RATE_HZ / 256.0;
    let burst = |sky: Sky, (spectrum, bin): (f64, f64)| {
        let gain = move |time_s: f64| f64::from((time_s * bin_hz).floor() == spectrum);
        sky.with_shaped(tone(bin * bin_hz, 0.0, 4000.0), gain)
    };
    let sky = [(41.0, 52.0), (44.0, 53.0)].into_iter().fold(noise(1), burst);
    Found::in_sky(&sky, "").has_just(&[tone(52.5 * bin_hz, 0.0, 0.0)], 10.0, 0.0);
}

#[test]
fn a_step_of_the_gain_is_no_signal_and_hides_no_tone() {
    let tones = [tone(1000.0, 2.0, 12.0)];
    let mut sky = noise(1).with(&tones);
    sky.samples[15_000..].iter_mut().for_each(|sample| *sample *= 3.0);
    Found::in_sky(&sky, "").has_just(&tones, 0.15, 0.03);
}

#[test]
fn noise_gives_nothing_convincing() {
    let found = Found::in_sky(&noise(1), "");
    assert!(found.convincing().is_empty(), "{}", found.printed.stdout);
    assert!((1e-4..1.0).contains(&number(&found.json, "expected_by_chance")));
    assert_has(
        &found.printed.stdout,
        &["Searching 2 pieces", "take about", "noise alone would give"],
    );
}

#[test]
fn planted_tones_come_back_if_they_are_strong_enough() {
    let flags = "--inject --inject-strengths 0.3,12,5000 --inject-count 3";
    let found = Found::in_sky(&noise(1), flags);
    let table = &found.json["injection"];
    assert_eq!(column(table, "drift_hz_per_s"), json!([0.0, 1.0, 0.0, 1.0, 0.0, 1.0]));
    assert_eq!(column(table, "recovered"), json!([0, 0, 3, 3, 3, 3]));
    assert_has(&found.printed.stdout, &["0/3", "3/3"]);
    let is_injected = |c: &&Value| c["flags"].as_array().unwrap().contains(&json!("injected"));
    assert_eq!(found.convincing().into_iter().filter(is_injected).count(), 12);
    assert_eq!(found.convincing().len(), 12);
}

#[test]
fn the_table_and_the_page_hold_the_candidates_and_keep_a_name_as_text() {
    let (work_folder, sky) =
        (WorkFolder::new(), noise(1).with(&[tone(700.0, 1.25, 20.0), tone(-900.0, 0.0, 1e4)]));
    work_folder.put("=1+1,&amp;.cf32", sky.cf32());
    let found = Found::by(&work_folder, &format!("'=1+1,&amp;.cf32' {}", sky.flags()));
    let table = work_folder.read("found/candidates.csv");
    let rows = Vec::from_iter(csv::Reader::from_reader(table.as_bytes()).into_records().flatten());
    assert_eq!((rows.len(), found.candidates().len()), (2, 2));
    for (row, candidate) in rows.iter().zip(found.candidates()) {
        assert_eq!(&row[1], "'=1+1,&amp;");
        assert_eq!(row[3], format!("{:.3}", number(candidate, "frequency_hz")));
    }
    let page = work_folder.read("found/report.html");
    assert_has(&page, &["=1+1,&amp;amp;"]);
    assert_eq!(page.matches("Hz/s taken out").count(), 2);
}
