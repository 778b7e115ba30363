//! Cadences: the target and another part of the sky in turn, as A B A C A D.

use serde_json::{Value, json};

use crate::found::{Found, number};
use crate::sky::{CENTER_HZ, Sky, Tone, tone};
use crate::tracks::filterbank;
use crate::work_folder::{WorkFolder, assert_has};

/// From the start of one scan to that of the next.
const PITCH_S: f64 = 80.0;
const SKY: Tone = tone(-400.0, 0.11, 1.0);
const EVERYWHERE: Tone = tone(-300.0, -0.05, 1.0);
const ONE_OFF: Tone = tone(-200.0, 0.07, 6.0);
const FAINT_WHEN_OFF: Tone = tone(-100.0, 0.03, 1.0);

/// The tones of a scan. `faint` is a share of the usual strength that the search would miss.
fn tones_in(scan: usize, strength: f64, faint: f64) -> Vec<Tone> {
    let scaled = |tone: Tone, by: f64| Tone { strength: tone.strength * strength * by, ..tone };
    match scan {
        2 => [SKY, EVERYWHERE, ONE_OFF, FAINT_WHEN_OFF].map(|tone| scaled(tone, 1.0)).into(),
        0 | 4 => [SKY, EVERYWHERE, FAINT_WHEN_OFF].map(|tone| scaled(tone, 1.0)).into(),
        _ => vec![scaled(EVERYWHERE, 1.0), scaled(FAINT_WHEN_OFF, faint)],
    }
}

#[track_caller]
fn event(found: &Found, tone: Tone) -> &Value {
    let is_near =
        |event: &&Value| (number(event, "frequency_hz") - CENTER_HZ - tone.offset_hz).abs() < 10.0;
    let near = Vec::from_iter(found.json["events"].as_array().unwrap().iter().filter(is_near));
    assert_eq!(near.len(), 1, "{tone:?} in:\n{}", found.printed.stdout);
    near[0]
}

#[track_caller]
fn assert_only_the_sky_signal_is_clean(found: &Found) {
    let counts = |tone| ["on_scans", "off_scans"].map(|field| number(event(found, tone), field));
    assert_eq!([SKY, EVERYWHERE, ONE_OFF].map(counts), [[3.0, 0.0], [3.0, 3.0], [1.0, 0.0]]);
    let events = found.json["events"].as_array().unwrap();
    assert_eq!(Vec::from_iter(events.iter().filter(|e| e["clean"] == true)), [event(found, SKY)]);
    assert_eq!(event(found, SKY)["rank"], 1);
    assert!((number(event(found, SKY), "frequency_hz") - CENTER_HZ - SKY.offset_hz).abs() < 1.0);
    assert!((number(event(found, SKY), "drift_hz_per_s") - SKY.drift_hz_per_s).abs() < 0.005);
    assert!(counts(FAINT_WHEN_OFF)[1] >= 1.0, "{}", event(found, FAINT_WHEN_OFF));
}

/// Only a probe can have seen the faint signal, if no off scan's list has it.
fn assert_no_off_scan_lists_the_faint_signal(work_folder: &WorkFolder, names: &[String]) {
    for name in names.iter().skip(1).step_by(2) {
        let list = work_folder.read(format!("found/{}.dat", name.split('.').next().unwrap()));
        let megahertz =
            |line: &str| line.split('\t').nth(3).unwrap().trim().parse::<f64>().unwrap();
        let mut offsets_hz = list.lines().skip(9).map(|line| megahertz(line) * 1e6 - CENTER_HZ);
        assert!(offsets_hz.all(|hz| (hz - FAINT_WHEN_OFF.offset_hz).abs() > 20.0), "{list}");
    }
}

#[test]
fn of_four_signals_in_filterbanks_only_that_from_the_sky_is_a_clean_event() {
    let work_folder = WorkFolder::new();
    let names = Vec::from_iter((0..6).map(|scan| format!("scan{scan}.fil")));
    for (scan, name) in names.iter().enumerate() {
        work_folder
            .put(name, filterbank(scan as u64, PITCH_S * scan as f64, &tones_in(scan, 1.0, 0.2)));
    }
    let found = Found::by(&work_folder, &format!("{} --cadence", names.join(" ")));
    assert_only_the_sky_signal_is_clean(&found);
    assert_no_off_scan_lists_the_faint_signal(&work_folder, &names);
    assert_has(&work_folder.read("found/report.html"), &["Event 1", "Off, scan1: not seen"]);

    // The probes' hits are kept too.
    names.iter().for_each(|name| std::fs::remove_file(work_folder.path(name)).unwrap());
    work_folder.ok("merge found -o merged");
    assert!(
        work_folder.read("merged/candidates.json") == work_folder.read("found/candidates.json")
    );
}

#[test]
fn of_four_signals_in_voltages_only_that_from_the_sky_is_a_clean_event() {
    let work_folder = WorkFolder::new();
    let name =
        |scan: usize| format!("s_20260101_12{:02}{:02}.cf32", scan * 80 / 60, scan * 80 % 60);
    let names = Vec::from_iter((0..6).map(name));
    for (scan, name) in names.iter().enumerate() {
        let later = |tone: Tone| Tone {
            offset_hz: tone.offset_hz + tone.drift_hz_per_s * PITCH_S * scan as f64,
            ..tone
        };
        let tones = Vec::from_iter(tones_in(scan, 2.0, 0.13).into_iter().map(later));
        work_folder.put(name, Sky::noise(scan as u64, 1000.0, 1 << 16).with(&tones).cf32());
    }
    let flags = "--cadence --sample-rate 1k --center-frequency 1420M --max-drift 0.2 --only tracks";
    let found = Found::by(&work_folder, &format!("{} {flags}", names.join(" ")));
    assert_only_the_sky_signal_is_clean(&found);
    assert_no_off_scan_lists_the_faint_signal(&work_folder, &names);
    let of_sky = found.candidates().iter().filter(|candidate| candidate["event"] == 1);
    assert_eq!(Vec::from_iter(of_sky.map(|candidate| &candidate["flags"])), [&json!([]); 3]);

    let shuffled = format!("search {} {} -o x {flags}", names[1], names[0]);
    assert_has(&work_folder.exits(2, &shuffled).stderr, &["in the order observed"]);
}
