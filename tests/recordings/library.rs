//! The library's front: arrays and files, with no command line.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::Value;
use waterhole::{Complex32, ErrorKind, Input, PulseSettings, Search, SpectraAxes, ToneSettings};

use crate::real_noise::{Line, Product};
use crate::recorders::sigproc;
use crate::sky::CENTER_HZ;
use crate::work_folder::WorkFolder;

const CHANNELS: usize = 4096;
const AXES: SpectraAxes =
    SpectraAxes { channels: CHANNELS, first_hz: CENTER_HZ, channel_hz: -2.5, spectrum_s: 16.0 };

fn scan(seed: u64, lines: &[Line]) -> Vec<f32> {
    Product::noise(seed, 16, CHANNELS, 2.5, 16.0).with(lines).cells
}

fn candidates(json: &str) -> Value {
    serde_json::from_str::<Value>(json).unwrap()["candidates"].take()
}

#[test]
fn an_array_of_spectra_gives_the_candidates_that_the_command_finds_in_its_file() {
    let (work_folder, cells) = (WorkFolder::new(), scan(1, &[Line(1500.0, 0.2, 8.0)]));
    let counts = [("nchans", CHANNELS as i32), ("nbits", 32), ("nifs", 1)];
    let bytes = Vec::from_iter(cells.iter().flat_map(|cell| cell.to_le_bytes()));
    work_folder.put("array.fil", sigproc(&counts, &[("tsamp", 16.0), ("foff", -2.5e-6)], &bytes));
    work_folder.ok("search array.fil -o found");

    let found = Search::new([Input::spectra(cells, AXES)]).tones(&ToneSettings::default()).unwrap();
    let mut of_file = candidates(&work_folder.read("found/candidates.json"));
    // Only the file's header has a position.
    for field in ["ra_hours", "dec_degrees"] {
        of_file
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|candidate| candidate[field] = Value::Null);
    }
    assert_eq!(candidates(&found.json), of_file);
    assert!((found.candidates[0].drift_hz_per_s - 0.2).abs() < 0.02);
    let cutout = &found.cutouts[&1];
    let in_column = |column| {
        cutout.values.iter().skip(column).step_by(cutout.columns.values.len()).sum::<f32>()
    };
    let brightest =
        (0..cutout.columns.values.len()).max_by(|&a, &b| in_column(a).total_cmp(&in_column(b)));
    assert!(cutout.columns.values[brightest.unwrap()].abs() < 5.0);
}

#[test]
fn samples_that_turn_anticlockwise_lie_above_the_centre() {
    let mut random = waterhole::internals::Random::new(1);
    let tone =
        |n: u32| Complex32::cis((std::f64::consts::TAU * (f64::from(n) * 0.125).fract()) as f32);
    let samples = Vec::from_iter((0..1 << 17).map(|n| random.noise() + tone(n) * 0.05));
    let mut settings = ToneSettings::default();
    (settings.multibeam, settings.max_drift_hz_per_s) = (false, 0.5);
    let found = Search::new([Input::samples(samples, 8000.0, CENTER_HZ)]).tones(&settings).unwrap();
    assert!(
        (found.candidates[0].frequency_hz - CENTER_HZ - 1000.0).abs() < 0.5,
        "{}",
        found.verdict
    );
}

#[test]
fn arrays_make_a_cadence() {
    let (sky, local) = (Line(1000.0, 0.0, 8.0), Line(3000.0, 0.0, 8.0));
    let scans = [scan(1, &[sky, local]), scan(2, &[local]), scan(3, &[sky, local])];
    let mut settings = ToneSettings::default();
    settings.cadence = true;
    let found =
        Search::new(scans.map(|cells| Input::spectra(cells, AXES))).tones(&settings).unwrap();
    assert_eq!([&found.events[0].verdict, &found.events[1].verdict], ["clean", "local"]);
}

#[test]
fn a_search_that_is_stopped_keeps_no_part_of_a_piece_and_goes_on_in_its_folder() {
    let work_folder = WorkFolder::new();
    let inputs = (1..=12).map(|seed| Input::spectra(scan(seed, &[Line(1500.0, 0.2, 8.0)]), AXES));
    let (mut search, settings) = (Search::new(inputs), ToneSettings::default());
    let whole = search.tones(&settings).unwrap();
    search.folder = Some(work_folder.path("found"));
    search.options.threads = Some(2.try_into().unwrap());
    let stop = Arc::clone(&search.stop);
    search.progress = Box::new(move |share| stop.store(share > 0.2, Ordering::Relaxed));
    assert_eq!(search.tones(&settings).unwrap_err().kind(), ErrorKind::Stopped);
    (search.stop, search.progress) = (Arc::default(), Box::new(|_| {}));
    assert_eq!(search.tones(&settings).unwrap().json, whole.json);
    assert_eq!(work_folder.read("found/candidates.json"), whole.json);
}

#[test]
fn a_refusal_names_the_field_and_no_flag() {
    let work_folder = WorkFolder::new();
    work_folder.put("bare.cs8", Vec::from_iter((0..1u64 << 16).map(|n| (n * n % 23) as u8)));
    let search = Search::new([work_folder.path("bare.cs8")]);
    let mut settings = ToneSettings::default();
    let unknown_rate = search.tones(&settings).unwrap_err();
    settings.max_drift_hz_per_s = f64::NAN;
    let refusals = [
        (unknown_rate, "set sample_rate_hz"),
        (search.tones(&settings).unwrap_err(), "max_drift_hz_per_s is NaN"),
        (search.pulses(&PulseSettings::new(9.0..=1.0)).unwrap_err(), "the end of dm is 1"),
        (
            Search::new([Input::spectra([1.0; 9], AXES)])
                .pulses(&PulseSettings::new(0.0..=1.0))
                .unwrap_err(),
            "array",
        ),
    ];
    for (error, words) in refusals {
        assert!(error.to_string().contains(words) && !error.to_string().contains("--"), "{error}");
    }
}
