//! `report`: the pictures show what the result says.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::common;
use crate::work_folder::{WorkFolder, assert_has, small_unit, with_field};

const SKETCH: &str = "need the work unit";

fn after<'a>(text: &'a str, start: &str, end: char) -> &'a str {
    text.split_once(start).unwrap().1.split_once(end).unwrap().0
}

/// In percent from the top left: each signal's marker must sit on the curve drawn from the samples.
fn assert_peaks_lie_on_their_curves(page: &str, name: &Path) {
    assert!(!page.contains(SKETCH), "{name:?}");
    for card in page.split("<article").skip(1).filter(|card| !card.contains("trace gaussian")) {
        let number = |text: &str| text.parse::<f64>().unwrap();
        let points =
            after(card, "points=\"", '"').split_whitespace().map(|p| p.split_once(',').unwrap());
        let curve: Vec<_> = points.map(|(x, y)| (number(x), number(y))).collect();
        let level = number(after(card, "class=\"level\" x2=\"100%\" y1=\"", '%'));
        let markers: Vec<_> = card.split("<use ").skip(1).collect();
        let heading = after(card, "</span>", '<');
        assert_eq!(markers.len(), if heading.contains("Triplet") { 3 } else { 1 });
        for marker in markers {
            let [x, y] = [" x=\"", " y=\""].map(|start| number(after(marker, start, '%')));
            assert!(curve.iter().any(|at| (at.0 - x).hypot(at.1 - y) < 0.1), "{name:?}: {heading}");
            assert!(y <= level || heading.contains("best only"), "{name:?}: {heading}");
        }
    }
}

#[test]
fn stock_results_are_found_again_in_their_units() {
    let work_folder = WorkFolder::new();
    let mut cases = Vec::from(["drift-scan", "fast-slew", "tracking"].map(|name| {
        [format!("validation/{name}.result.sah"), format!("wu-samples/{name}.wu")]
            .map(|p| common::repo(&p))
    }));
    if let Some(folder) = common::third_party("workunits/quick") {
        let case =
            |name| ["result.sah", "wu"].map(|suffix| folder.join(format!("{name}.{suffix}")));
        cases.extend(["overflow-mixed", "wide-chirp", "guppi-vlar", "v7-style"].map(case));
    }
    for [result, unit] in cases {
        work_folder.ok(&format!("report {result:?} --workunit {unit:?} -o page.html"));
        assert_peaks_lie_on_their_curves(&work_folder.read("page.html"), &unit);
        std::fs::remove_file(work_folder.path("page.html")).unwrap();
    }
}

/// The width of the picture in some markup, and the column of the brightest pixel of each row.
fn brightest_columns(markup: &str) -> (usize, Vec<usize>) {
    let file = BASE64_STANDARD.decode(after(markup, "href=\"data:image/png;base64,", '"')).unwrap();
    let mut reader = png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
    let mut shades = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut shades).unwrap().width as usize;
    let brightest = |row: &[u8]| {
        let top = Vec::from_iter((0..width).filter(|&at| Some(&row[at]) == row.iter().max()));
        top[top.len() / 2]
    };
    (width, shades.chunks(width).map(brightest).collect())
}

#[test]
fn a_drifting_tone_slants_in_the_band_and_runs_straight_in_its_cut_out() {
    let work_folder = WorkFolder::new();
    let recipe = r#"{"samples": 65536, "sample_rate_hz": 1024, "angle_range_deg": 0, "bits_per_sample": 16,
        "chirps": [[2.1, 1024]], "analysis": {"analysis_fft_lengths": 1024, "max_signals": 100000,
        "spike_thresh": 80, "pulse_fft_max": 0, "triplet_max": 0, "chirp_resolution": 2},
        "signals": [{"kind": "tone", "freq_hz": 100, "drift_hz_per_s": 2, "power": 0.1}]}"#;
    work_folder.put("recipe.json", recipe);
    work_folder.ok("synth recipe.json -o a.wu");
    work_folder.ok("run a.wu");
    work_folder.ok("report a.result.sah --workunit a.wu");
    let page = work_folder.read("a.html");

    let (width, band) = brightest_columns(&page);
    for (second, column) in band.into_iter().enumerate() {
        assert!(column.abs_diff(width / 2 + 100 + 2 * second + 1) <= 1, "{second} s: {column}");
    }
    let best = page.split("<article").skip(1).find(|card| card.contains("best")).unwrap();
    assert_has(best, &["+2.0000 Hz/s"]);
    let (width, cut_out) = brightest_columns(best);
    assert!(cut_out.len() > 20 && cut_out.iter().all(|&column| column == width / 2), "{cut_out:?}");
}

#[test]
fn without_the_unit_each_signal_still_has_a_picture() {
    let work_folder = WorkFolder::with_result();
    work_folder.ok("report small.result.sah");
    let page = work_folder.read("small.html");
    assert_eq!(page.matches("<figure>").count(), 2 + 18);
    assert_eq!(page.matches(SKETCH).count(), 6 + 3 + 4);
    assert_has(
        &page,
        &["trace model", "Time (s)", "Drift rate (Hz/s)", "Delay (s)", "Power (× mean)"],
    );
}

#[test]
fn another_units_samples_are_refused() {
    let work_folder = WorkFolder::with_result();
    work_folder.put("other.wu", with_field(&small_unit(), "name", "other"));
    let run = work_folder.exits(2, "report small.result.sah --workunit other.wu");
    assert_has(&run.stderr, &["\"small\"", "\"other\""]);
}
