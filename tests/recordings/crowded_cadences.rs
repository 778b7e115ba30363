//! Cadences in a real band: an event is clean exactly where there is a signal from the sky.

use serde_json::{Value, json};

use crate::found::{Found, number};
use crate::real_noise::{Line, Product};
use crate::recorders::sigproc;
use crate::sky::CENTER_HZ;
use crate::work_folder::{WorkFolder, assert_has, column};

/// From the start of one scan to that of the next.
const PITCH_S: f64 = 318.0;
const CHANNEL_HZ: f64 = 2.794;
const CHANNELS: usize = 8192;

/// A line as the scan of this number has it.
fn in_scan(Line(channel, drift, strength): Line, scan: usize) -> Line {
    Line(channel - drift * PITCH_S * scan as f64 / CHANNEL_HZ, drift, strength)
}

/// A steady carrier that a line crosses in the middle of a scan.
fn crossing(line: Line, scan: usize, strength: f64) -> Line {
    Line(in_scan(line, scan).0 - line.1 * 146.0 / CHANNEL_HZ, 0.0, strength)
}

/// Writes a scan for each letter, of which A is the target, and returns their names. Each letter has a
/// position of its own. `paint` adds to the noise of a scan, given its number.
fn observe(
    work_folder: &WorkFolder,
    sources: &str,
    paint: impl Fn(Product, usize) -> Product,
) -> String {
    let write = |(scan, source): (usize, u8)| {
        let cells = paint(Product::noise(scan as u64, 16, CHANNELS, CHANNEL_HZ, 18.25), scan).cells;
        let counts = [("nchans", CHANNELS as i32), ("nbits", 32), ("nifs", 1)];
        let reals = [
            ("tsamp", 18.25),
            ("foff", -CHANNEL_HZ / 1e6),
            ("tstart", 61_041.5 + PITCH_S * scan as f64 / 86_400.0),
            ("src_raj", 1e4 * f64::from(source - b'A' + 1)),
            ("src_dej", 1e5),
        ];
        let name = format!("{}{scan}.fil", source as char);
        work_folder.put(
            &name,
            sigproc(&counts, &reals, &Vec::from_iter(cells.into_iter().flat_map(f32::to_le_bytes))),
        );
        name
    };
    Vec::from_iter(sources.bytes().enumerate().map(write)).join(" ")
}

/// Paints `on` into the scans of A, and `everywhere` into all.
fn lines<'a>(
    sources: &'a str,
    on: &'a [Line],
    everywhere: &'a [Line],
) -> impl Fn(Product, usize) -> Product + 'a {
    move |noise, scan| {
        let on = on.iter().filter(|_| sources.as_bytes()[scan] == b'A');
        noise.with(&Vec::from_iter(on.chain(everywhere).map(|&line| in_scan(line, scan))))
    }
}

fn search(
    sources: &str,
    paint: impl Fn(Product, usize) -> Product,
    flags: &str,
) -> (WorkFolder, Found) {
    let work_folder = WorkFolder::new();
    let names = observe(&work_folder, sources, paint);
    let found = Found::by(&work_folder, &format!("{names} --cadence --max-drift 1 {flags}"));
    (work_folder, found)
}

#[track_caller]
fn event(found: &Found, Line(channel, drift, _): Line) -> &Value {
    let is_it = |event: &&Value| {
        (number(event, "frequency_hz") - (CENTER_HZ - channel * CHANNEL_HZ)).abs() < 25.0
            && (number(event, "drift_hz_per_s") - drift).abs() < 0.02
    };
    let event = found.json["events"].as_array().unwrap().iter().find(is_it);
    event.unwrap_or_else(|| panic!("no event at channel {channel} in:\n{}", found.printed.stdout))
}

#[track_caller]
fn assert_just_clean(found: &Found, sky: &[Line]) {
    for &line in sky {
        assert_eq!(event(found, line)["verdict"], "clean", "{}", event(found, line));
    }
    let clean =
        found.json["events"].as_array().unwrap().iter().filter(|event| event["clean"] == true);
    assert_eq!(clean.count(), sky.len(), "{}", found.printed.stdout);
}

#[test]
fn the_target_is_the_position_that_recurs_or_the_one_that_is_named() {
    let sky = [Line(3000.0, 0.2, 5.0)];
    for sources in ["BACADA", "AACAD"] {
        let (work_folder, found) = search(sources, lines(sources, &sky, &[]), "");
        assert_just_clean(&found, &sky);
        assert!(
            work_folder.read("found/events.csv").lines().nth(1).unwrap().starts_with("1,clean,")
        );
    }
    assert_just_clean(&search("BA", lines("BA", &sky, &[]), "--target A1").1, &sky);
    let (work_folder, found) = search("BA", lines("BA", &sky, &[]), "");
    assert_just_clean(&found, &[]);
    assert_has(
        &work_folder.exits(2, "search B0.fil A1.fil --cadence --target Deneb -o x").stderr,
        &["names no scan"],
    );
}

#[test]
fn a_carrier_that_crosses_a_line_neither_vetoes_a_tone_from_the_sky_nor_fakes_one() {
    let sky = [Line(1500.0, 0.5, 6.0), Line(3000.0, -0.06, 6.0)];
    let once = Line(6000.0, 0.4, 6.0);
    let carriers = [
        crossing(sky[0], 1, 100.0),
        crossing(sky[1], 3, 20.0),
        crossing(once, 2, 100.0),
        crossing(once, 4, 5.0),
    ];
    let paint = |noise: Product, scan| {
        let first = Vec::from_iter((scan == 0).then_some(once));
        lines("ABACAD", &sky, &carriers)(noise.with(&first), scan)
    };
    let (_, found) = search("ABACAD", paint, "");
    assert_just_clean(&found, &sky);
    assert_eq!(event(&found, once)["on_scans"], 1);
    let of_sky = found.candidates().iter().filter(|c| c["event"] == event(&found, sky[1])["rank"]);
    let flags = Vec::from_iter(of_sky.map(|candidate| &candidate["flags"]));
    assert_eq!(flags, [&json!([]); 3]);
}

#[test]
fn a_tone_that_an_off_scan_has_faintly_or_only_for_a_while_is_local() {
    let on @ [sky, faint, fitful] =
        [Line(1000.0, 0.1, 8.0), Line(3000.0, -0.1, 8.0), Line(5000.0, 0.05, 8.0)];
    let paint = |noise: Product, scan| match scan {
        1 | 5 => noise.with(&[in_scan(Line(faint.0, faint.1, 0.7), scan)]),
        3 => noise.with_in_rows(in_scan(Line(fitful.0, fitful.1, 2.0), scan), |row| row / 4 == 2),
        _ => lines("ABACAD", &on, &[])(noise, scan),
    };
    let (_, found) = search("ABACAD", paint, "");
    assert_just_clean(&found, &[sky]);
    for local in [faint, fitful] {
        assert_eq!(
            (&event(&found, local)["verdict"], &event(&found, local)["flags"]),
            (&json!("local"), &json!(["seen_off"]))
        );
    }
}

#[test]
fn every_event_that_could_be_clean_is_probed() {
    let local = Vec::from_iter((0..320).map(|n| Line(100.0 + 24.0 * f64::from(n), 0.0, 4.0)));
    let faint = Vec::from_iter(local.iter().map(|line| Line(line.0, 0.0, 0.36)));
    let sky = Line(8100.0, 0.05, 2.0);
    let paint = |noise: Product, scan: usize| match scan % 2 {
        0 => noise.with(&[in_scan(sky, scan)]).with(&local),
        _ => noise.with(&faint),
    };
    let (work_folder, found) = search("ABACAD", paint, "");
    let clean = Vec::from_iter(
        found.json["events"].as_array().unwrap().iter().filter(|e| e["clean"] == true),
    );
    assert!(
        clean.len() < 32 && clean.iter().all(|event| event["probed"] == true),
        "{}",
        clean.len()
    );
    assert_eq!(event(&found, sky)["verdict"], "clean");
    assert_has(
        &work_folder.read("found/report.html"),
        &[r##"href="#event-1""##, r#"id="event-1""#],
    );
}

#[test]
fn an_event_is_undecided_where_the_off_scans_are_dead_masked_or_unsearched() {
    let on @ [dead, masked, sky] =
        [Line(2000.0, 0.1, 8.0), Line(5000.0, 0.1, 8.0), Line(7000.0, 0.1, 8.0)];
    let paint = |noise: Product, scan: usize| {
        let painted = lines("ABACAD", &on, &[])(noise, scan);
        painted.map(|_, channel, cell| if scan % 2 == 1 && channel < 4096 { 0.0 } else { cell })
    };
    let mask =
        format!("--mask {}:{}", CENTER_HZ - 5100.0 * CHANNEL_HZ, CENTER_HZ - 4900.0 * CHANNEL_HZ);
    let (work_folder, found) = search("ABACAD", paint, &mask);
    assert_just_clean(&found, &[sky]);
    assert_eq!([dead, masked].map(|line| &event(&found, line)["verdict"]), ["undecided"; 2]);
    assert_eq!(column(&event(&found, dead)["scans"], "answer")[1], "blind");
    assert_has(&found.printed.stdout, &["1 event could not be decided"]);

    work_folder.ok("search A0.fil B1.fil --cadence -o half --shard 0/2");
    let merged = work_folder.ok("merge half -o half");
    assert_has(&merged.stdout, &["Unfinished: only 1 of 2 pieces", "3 events, 0 clean"]);
}

#[test]
fn a_planted_line_runs_through_the_cadence_and_comes_back_as_one_clean_event() {
    let flags = "--inject --inject-strengths 8 --inject-drifts 0.2 --inject-count 4";
    let (work_folder, found) = search("ABACAD", |noise, _| noise, flags);
    assert_eq!(column(&found.json["event_injection"], "recovered"), json!([4]));
    assert_has(&found.printed.stdout, &["No signal was shown"]);

    work_folder.ok("extract found 1 --event -o stack/best");
    assert_eq!(
        work_folder.list("stack"),
        Vec::from_iter((1..=6).map(|scan| format!("best.{scan}.fil")))
    );
    let again = WorkFolder::new();
    let names = Vec::from_iter(
        work_folder
            .list("stack")
            .iter()
            .map(|name| format!("{:?}", work_folder.path("stack").join(name))),
    );
    let stack = Found::by(&again, &format!("{} --cadence", names.join(" ")));
    assert_eq!(stack.json["off_recordings"].as_array().unwrap().len(), 3);
}

/// Searches six scans of 32 spectra whose headers all give one start time, with a tone of some drift and of some strengths
/// in the target's scans and in the others.
fn undated(channel_hz: f64, drift: f64, pause_s: f64, strengths: [f64; 2]) -> Value {
    const ROW_S: f64 = 2.0;
    let work_folder = WorkFolder::new();
    for scan in 0..6 {
        let channel = 3500.0 - drift * (32.0 * ROW_S + pause_s) * scan as f64 / channel_hz;
        let noise = Product::noise(scan as u64, 32, 4096, channel_hz, ROW_S);
        let cells = noise.with(&[Line(channel, drift, strengths[scan % 2])]).cells;
        let counts = [("nchans", 4096), ("nbits", 32), ("nifs", 1)];
        let reals = [("tsamp", ROW_S), ("foff", -channel_hz / 1e6)];
        let bytes = Vec::from_iter(cells.into_iter().flat_map(f32::to_le_bytes));
        work_folder.put(format!("{scan}.fil"), sigproc(&counts, &reals, &bytes));
    }
    Found::by(&work_folder, "0.fil 1.fil 2.fil 3.fil 4.fil 5.fil --cadence").json["events"][0]
        .clone()
}

#[test]
fn pauses_of_unknown_length_neither_bend_an_events_drift_nor_hide_it_in_off_scans() {
    let event = undated(2.8, 3.5, 30.0, [40.0, 2.6]);
    assert!((number(&event, "drift_hz_per_s") - 3.5).abs() < 0.05, "{event}");
    assert_eq!(event["verdict"], "local", "{event}");
    assert_eq!(undated(2.8, 3.5, 30.0, [40.0, 0.0])["verdict"], "clean");
}

#[test]
fn a_tone_in_channels_wider_than_the_usual_probe_can_be_clean() {
    assert_eq!(undated(200.0, 0.0, 0.0, [400.0, 0.0])["verdict"], "clean");
}
