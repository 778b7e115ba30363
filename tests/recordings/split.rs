//! The units that `split` writes.

use crate::found::{Found, number, strongest_in_unit};
use crate::recorders::Guppi;
use crate::sky::{CENTER_HZ, Sky, tone};
use crate::work_folder::{WorkFolder, assert_has};

const NOON_JD: f64 = 2_461_042.0;

/// The first number with this tag in each unit of the folder `units`, from the lowest up.
fn field(work_folder: &WorkFolder, tag: &str) -> Vec<f64> {
    let of_unit = |name: &String| {
        let unit = work_folder.read(format!("units/{name}"));
        let (_, rest) = unit.split_once(&format!("<{tag}>")).unwrap();
        rest.split_once('<').unwrap().0.parse().unwrap()
    };
    let mut values = Vec::from_iter(work_folder.list("units").iter().map(of_unit));
    values.sort_by(f64::total_cmp);
    values
}

fn starts_s(work_folder: &WorkFolder) -> Vec<f64> {
    field(work_folder, "time_recorded_jd").iter().map(|jd| (jd - NOON_JD) * 86_400.0).collect()
}

/// Splits into the folder `units`, and gives what was printed.
fn split(sky: &Sky, flags: &str) -> (WorkFolder, String) {
    let work_folder = WorkFolder::new();
    work_folder.put("sky.cs16", sky.cs16());
    let start = "--start-time 2026-01-01T12:00:00Z";
    let printed =
        work_folder.ok(&format!("split sky.cs16 -o units {} {start} {flags}", sky.flags()));
    (work_folder, printed.stdout + &printed.stderr)
}

#[test]
fn a_long_recording_gives_usual_units_that_overlap_and_reach_its_end() {
    let (work_folder, printed) = split(&Sky::noise(1, 1e4, 2_500_000), "");
    assert_eq!(field(&work_folder, "nsamples"), [1_048_576.0; 3]);
    assert_eq!(field(&work_folder, "wu_bits_per_sample"), [4.0; 3]);
    let (starts_s, length_s) = (starts_s(&work_folder), 104.8576);
    assert!(starts_s[0].abs() < 1e-3 && (starts_s[2] + length_s - 250.0).abs() < 1e-3);
    assert!(starts_s.array_windows().all(|[a, b]| b - a <= 0.8 * length_s), "{starts_s:?}");
    assert_has(&printed, &["10000 Hz (from --sample-rate)", "tracking (assumed", "Wrote 3 units"]);
}

#[test]
fn a_unit_is_the_same_whether_or_not_an_earlier_one_overlaps_it() {
    let sky = Sky::noise(1, 48e3, 200_000);
    let (all, _) = split(&sky, "--unit-samples 16384");
    let (last, _) = split(&sky, "--unit-samples 16384 --time-span 2.46005:");
    assert_eq!((all.list("units").len(), last.list("units").len()), (21, 7));
    for name in last.list("units").iter().map(|name| format!("units/{name}")) {
        assert!(all.read(&name) == last.read(&name), "{name}");
    }
}

#[test]
fn sub_bands_tile_the_band_at_any_rate() {
    for rate_hz in [3000.0, 44_100.0, 250e3] {
        let (work_folder, _) =
            split(&Sky::noise(1, rate_hz, 1 << 19), "--time-span :6 --unit-samples 16384");
        let (mut bases_hz, width_hz) =
            (field(&work_folder, "base"), field(&work_folder, "sample_rate")[0]);
        bases_hz.dedup();
        let spacing_hz = rate_hz / bases_hz.len() as f64;
        assert!(spacing_hz <= width_hz && width_hz < 12e3, "{rate_hz}");
        for (base_hz, n) in bases_hz.iter().zip(0..) {
            let middle_hz = CENTER_HZ - 0.5 * rate_hz + (f64::from(n) + 0.5) * spacing_hz;
            assert!((base_hz - middle_hz).abs() < 1e-3, "{rate_hz}: {bases_hz:?}");
        }
    }
}

#[test]
fn a_short_recording_gives_shorter_units_down_to_the_least() {
    let (work_folder, _) = split(&Sky::noise(1, 1e4, 1 << 14), "--bits 2");
    assert_eq!(field(&work_folder, "nsamples"), [16_384.0]);
    assert_eq!(field(&work_folder, "wu_bits_per_sample"), [2.0]);
    let refused = work_folder.exits(2, "split sky.cs16 -o none --sample-rate 10k --time-span 0.1:");
    assert_has(&refused.stderr, &["too short", "--time-span", "a piece needs 1.64 s"]);
}

#[test]
fn flags_choose_channels_polarisations_frequencies_and_times() {
    let (work_folder, noise) = (WorkFolder::new(), Sky::noise(1, 30e3, 12 * 8192));
    work_folder.put("scan.raw", Guppi::of_bits(8).blocks(&vec![vec![noise; 2]; 3]).concat());
    let part = "--channels 0,2 --polarisations 1 --frequency-span 1420.028M:1420.032M";
    work_folder.ok(&format!("split scan.raw -o units {part} --time-span 0.5:2.7"));
    assert_eq!(work_folder.list("units"), ["scan.c2.p1.t500.0.wu", "scan.c2.p1.t515.0.wu"]);
    assert_eq!(field(&work_folder, "base"), [CENTER_HZ + 30e3; 2]);
    assert_eq!(
        (field(&work_folder, "start_ra")[0], field(&work_folder, "start_dec")[0]),
        (12.5, -12.5)
    );
}

#[test]
fn a_burst_keeps_its_time_and_its_place_on_the_sky() {
    let gain = |time_s| f64::from((2.0..2.05).contains(&time_s));
    let sky = Sky::noise(1, 48e3, 5 << 15).with_shaped(tone(800.0, 0.0, 3000.0), gain);
    let motion = "--ra 5:30 --dec -20 --motion drift-scan --beam-width 2";
    let (work_folder, printed) = split(&sky, &format!("{motion} --max-drift 0"));
    assert_has(&printed, &["no Gaussians are sought"]);
    let spike = strongest_in_unit(&work_folder, "sky.c0.p0.t0.0.wu", "spike");
    assert!(((number(&spike, "time_jd") - NOON_JD) * 86_400.0 - 2.025).abs() < 0.03, "{spike}");
    assert!(((number(&spike, "ra_hours") - 5.5) * 3600.0 - 2.03).abs() < 0.05, "{spike}");
    assert_eq!(spike["dec_degrees"], -20.0);
}

/// A beam of 0.2° takes 48 s to cross, twice the longest that Berkeley's units allow for.
#[test]
fn a_slow_drift_scan_gets_the_gaussian_search() {
    let (crossing_s, source) = (47.87, tone(1500.0, 0.0, 6.0));
    let beam = |time_s: f64| 0.5f64.powf((2.0 * (time_s - 55.0) / crossing_s).powi(2));
    let sky = Sky::noise(1, 1e4, 1 << 20).with_shaped(source, beam);
    let flags = "--motion drift-scan --beam-width 0.2 --max-drift 0";
    let (work_folder, _) = split(&sky, flags);
    let gaussian = strongest_in_unit(&work_folder, "sky.c0.p0.t0.0.wu", "gaussian");
    assert!(((number(&gaussian, "time_jd") - NOON_JD) * 86_400.0 - 55.0).abs() < 8.0, "{gaussian}");

    let found = Found::by(&work_folder, &format!("sky.cs16 {} {flags}", sky.flags()));
    found.has_just(&[source], 0.5, 0.02);
    assert!(found.candidates()[0]["kinds"].as_array().unwrap().contains(&"gaussian".into()));
}

#[test]
fn lost_blocks_get_the_same_noise_every_time() {
    let (work_folder, blocks) =
        (WorkFolder::new(), Guppi::of_bits(8).blocks(&[vec![Sky::noise(1, 1e4, 1 << 16)]]));
    work_folder.put("scan.raw", [&blocks[..2], &blocks[6..]].concat().concat());
    work_folder.ok("split scan.raw -o a --threads 1");
    work_folder.ok("split scan.raw -o b --threads 3");
    assert!(work_folder.read("a/scan.c0.p0.t0.0.wu") == work_folder.read("b/scan.c0.p0.t0.0.wu"));
    assert!(Found::by(&work_folder, "scan.raw").convincing().is_empty());
}

#[test]
fn the_units_of_another_recording_of_the_same_name_are_not_written_over() {
    let sky = Sky::noise(1, 1e4, 1 << 14);
    let (work_folder, printed) = split(&sky, "");
    assert_has(&printed, &["stops at 30 signals", "boinc survey"]);
    let again = format!("split sky.cs16 -o units {} --bits 8", sky.flags());
    work_folder.ok(&again);
    let unit = format!("units/{}", work_folder.list("units")[0]);
    let before = work_folder.read(&unit);
    work_folder.put("sky.cs16", Sky::noise(2, 1e4, 1 << 14).cs16());
    assert_has(&work_folder.exits(2, &again).stderr, &[".wu: it exists"]);
    assert!(work_folder.read(&unit) == before);
}
