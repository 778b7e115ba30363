//! A known pulsar through several nights. Its pulses are placed by PINT's phases and periods.

use serde_json::{Value, json};

use crate::common::{repo, third_party};
use crate::dish::{Dice, Sky, Source};
use crate::{WorkFolder, number};

const FLAGS: &str = "--par b.par --site 52.812,6.3962,25";
const ALL: &str = "n0.fil n1.fil n2.fil n3.fil";
const LENGTH_S: f64 = 150.0;
/// The reference rows of B0329+54 at 408 MHz, from January to July.
const ROWS: [usize; 4] = [0, 2, 3, 4];

/// Writes four nights. Each has an S/N, a clock that is ahead by some seconds, and a crystal's error.
fn observe(seed: u64, nights: [(f64, f64, f64); 4], spoil: impl Fn(Sky, u64) -> Sky) -> WorkFolder {
    observe_at(ROWS, seed, nights, spoil)
}

/// A night for each of some reference rows.
fn observe_at<const N: usize>(
    rows: [usize; N],
    seed: u64,
    nights: [(f64, f64, f64); N],
    spoil: impl Fn(Sky, u64) -> Sky,
) -> WorkFolder {
    let work_folder = WorkFolder::new();
    std::fs::copy(repo("wu-samples/B0329+54.par"), work_folder.path("b.par")).unwrap();
    let reference: Value = serde_json::from_str(include_str!("data/timing.json")).unwrap();
    for ((night, (snr, ahead_s, ppm)), row) in (0..).zip(nights).zip(rows) {
        let row = &reference["rows"][row];
        let start: jiff::Timestamp = format!("{}Z", row["utc"].as_str().unwrap()).parse().unwrap();
        let period_s = number(row, "apparent_period_s") * (1.0 + 1e-6 * ppm);
        let time_s = (1.0 - number(row, "phase")) * period_s;
        let pulsar = Source { dm: 26.7641, snr, width_s: 7e-3, time_s, period_s: Some(period_s) };
        let sky =
            Sky::noise([number(row, "frequency_mhz"), 0.5], 4, [1e-3, LENGTH_S], 4 * seed + night)
                .with_sources(&[pulsar]);
        let mjd = 40_587.0 + (start.as_second() as f64 + ahead_s) / 86_400.0;
        spoil(sky, night).write(&work_folder.path(&format!("n{night}.fil")), mjd);
    }
    work_folder
}

fn fold(work_folder: &WorkFolder, names: &str) -> Value {
    work_folder.succeed(&format!("pulses {names} {FLAGS} -o found"));
    serde_json::from_str::<Value>(&work_folder.text("found/candidates.json")).unwrap()["known_pulsar"]
        .take()
}

fn of_nights(pulsar: &Value, field: &str) -> Vec<f64> {
    pulsar["recordings"].as_array().unwrap().iter().map(|night| number(night, field)).collect()
}

#[test]
fn nights_too_faint_alone_add_in_phase_and_a_new_night_is_all_that_is_searched() {
    let work_folder = observe(1, [(4.5, 0.0, 0.0); 4], |sky, _| sky);
    let one = fold(&work_folder, "n1.fil");
    assert!(one["clocks"].is_null() && number(&one, "needed_s") > 0.0, "{one}");

    let printed = work_folder.succeed(&format!("pulses {ALL} {FLAGS} -o found"));
    assert!(
        printed.contains("Searching 3 pieces") && printed.contains("J0332+5434 is detected"),
        "{printed}"
    );
    let all = fold(&work_folder, ALL);
    assert!((number(&all, "snr") - 9.0).abs() < 2.0 && all["clocks"] == "good", "{all}");
    assert!((of_nights(&all, "period_s")[3] - 0.714_490_08).abs() < 2e-8, "{all}");
    assert_eq!(
        work_folder.text("found/profile.csv").lines().count(),
        1 + all["profile"].as_array().unwrap().len()
    );

    work_folder.succeed("merge found -o merged");
    assert_eq!(work_folder.text("merged/report.html"), work_folder.text("found/report.html"));
}

#[test]
fn poor_clocks_and_crystals_are_measured_and_good_ones_are_not_blamed_for_scintillation() {
    let ahead_s = [0.0, 0.1, -0.25, 0.3];
    for (clocks, ahead_s, snrs, ppm) in [
        ("good", [0.0; 4], [90.0, 8.0, 30.0, 0.0], [40.0; 4]),
        ("starts_differ", ahead_s, [40.0; 4], [-60.0; 4]),
        ("all_differ", ahead_s, [40.0; 4], [-90.0, 80.0, -60.0, 95.0]),
    ] {
        let pulsar = fold(
            &observe(2, std::array::from_fn(|n| (snrs[n], ahead_s[n], ppm[n])), |sky, _| sky),
            ALL,
        );
        assert_eq!(pulsar["clocks"], clocks, "{pulsar}");
        for (field, truths, most) in
            [("snr", snrs, 6.0), ("clock_offset_s", ahead_s, 4e-3), ("crystal_ppm", ppm, 25.0)]
        {
            let are_near = of_nights(&pulsar, field)
                .iter()
                .zip(truths)
                .all(|(found, truth)| (found - truth).abs() < most);
            assert!(are_near, "{field}: {}", pulsar["recordings"]);
        }
    }
}

#[test]
fn noise_with_sparks_and_ticks_is_no_pulsar_and_is_not_aligned_into_one() {
    let spoil = |sky: Sky, night| {
        let ticks = Source { dm: 0.0, snr: 40.0, width_s: 4e-3, time_s: 0.1, period_s: Some(1.0) };
        sky.with(Dice(night).bursts(30, LENGTH_S, [0.002, 0.04], [1.0, 20.0]), |_| 1.0)
            .with_sources(&[ticks])
    };
    let work_folder = observe(3, [(0.0, 0.0, 0.0); 4], spoil);
    let noise = fold(&work_folder, ALL);
    assert!(number(&noise, "significance") < 2.0 && number(&noise, "snr") < 5.0, "{noise}");
    assert_eq!(
        (&noise["clocks"], &noise["recordings"][1]["clock_offset_s"]),
        (&json!(null), &json!(null))
    );
    let page = work_folder.text("found/report.html");
    assert!(
        ["is not detected", "Phase against time", "Phase against frequency"]
            .iter()
            .all(|words| page.contains(words))
    );

    let pulsar = fold(&observe(3, [(6.0, 0.0, 0.0); 4], spoil), ALL);
    assert!(number(&pulsar, "snr") > 9.0 && pulsar["clocks"] == "good", "{pulsar}");
}

#[test]
fn a_pulsar_whose_every_pulse_is_a_burst_keeps_its_strength() {
    let pulsar = fold(&observe(4, [(300.0, 0.0, 0.0); 4], |sky, _| sky), "n0.fil");
    assert!((number(&pulsar, "snr") / 300.0 - 1.0).abs() < 0.1, "{pulsar}");
    assert!((number(&pulsar, "width_s") / 7e-3 - 1.0).abs() < 0.3, "{pulsar}");
}

#[test]
fn a_ticker_at_the_pulsars_period_is_not_the_pulsar() {
    let work_folder = observe_at([0], 1, [(0.0, 0.0, 0.0)], |sky, _| sky);
    let judge = |dm, period_s, flags: &str| {
        let source = Source { dm, snr: 30.0, width_s: 7e-3, time_s: 0.1, period_s: Some(period_s) };
        Sky::noise([408.0, 1.0], 16, [2e-3, 60.0], 1)
            .with_sources(&[source])
            .write(&work_folder.path("t.fil"), 61_041.75);
        let pulsar = fold(&work_folder, &format!("t.fil{flags}"));
        std::fs::remove_dir_all(work_folder.path("found")).unwrap();
        json!([pulsar["doubt"], pulsar["clocks"]])
    };
    assert_eq!(judge(26.76, 0.714_557, ""), json!([null, "good"]));
    assert_eq!(judge(0.0, 0.714_557, ""), json!(["undispersed", null]));
    assert_eq!(judge(26.76, 0.714_557, " --known-periods 1.4291"), json!(["known_period", null]));
}

#[test]
fn a_total_power_series_is_folded_too() {
    let work_folder = observe_at([0], 1, [(0.0, 0.0, 0.0)], |sky, _| sky);
    let pulsar =
        Source { dm: 0.0, snr: 20.0, width_s: 0.01, time_s: 0.1, period_s: Some(0.714_557) };
    Sky::noise([408.0, 2.0], 1, [5e-3, LENGTH_S], 1)
        .with_sources(&[pulsar])
        .write(&work_folder.path("power.fil"), 61_041.75);
    let pulsar = fold(&work_folder, "power.fil");
    assert!((number(&pulsar, "snr") - 19.0).abs() < 3.5, "{pulsar}");
}

#[test]
fn each_mistake_is_named() {
    let work_folder = observe(5, [(20.0, 0.0, 0.0); 4], |sky, _| sky);
    std::fs::write(work_folder.path("binary.par"), work_folder.text("b.par") + "BINARY BT\n")
        .unwrap();
    std::fs::copy(work_folder.path("n0.fil"), work_folder.path("copy.fil")).unwrap();
    let bare =
        format!("{} --par b.par --site 52,6", repo("wu-samples/pulsar_74MHz_25ksps.cu8").display());
    for (flags, words) in [
        (&*bare, "it has no start time"),
        ("n0.fil --par b.par", "set --site"),
        (
            "n0.fil --par b.par --site -52.8,6.4",
            "It would be up if the latitude had the other sign",
        ),
        ("n0.fil --par binary.par --site Dwingeloo", "in a binary"),
        ("n0.fil copy.fil --par b.par --site 52,6", "a copy of another recording"),
        (
            "n0.fil n1.fil --par b.par --site 52,6 --start-time 2026-01-01T18:00:00Z",
            "the same start",
        ),
    ] {
        let outcome = work_folder.run(&format!("pulses {flags} -o refused"));
        assert!(outcome.code == Some(2) && outcome.stderr.contains(words), "{flags}: {outcome:?}");
    }
}

/// Green Bank's two rows lie two hours apart, across a leap second.
#[test]
fn a_longitude_of_the_wrong_sign_is_named_where_the_nights_show_it() {
    let work_folder = observe_at([7, 8], 1, [(30.0, 0.0, 0.0); 2], |sky, _| sky);
    let fold = |site| {
        work_folder.succeed(&format!("pulses n0.fil n1.fil --par b.par --site {site} -o found"))
    };
    let (right, wrong, note) =
        (fold("38.43,-79.84"), fold("38.43,79.84"), "longitude has the other sign");
    assert!(right.contains("The clocks agree") && !right.contains(note), "{right}");
    assert!(wrong.contains(note), "{wrong}");
}

#[test]
fn j1807_from_green_bank_folds_at_its_predicted_period() {
    let Some(path) = third_party("pulses/GBT_J1807-0847.dat") else { return };
    let (work_folder, reference) = (
        WorkFolder::new(),
        serde_json::from_str::<Value>(include_str!("data/timing.json")).unwrap(),
    );
    std::fs::write(work_folder.path("j.par"), reference["sources"]["J1807-0847"].as_str().unwrap())
        .unwrap();
    let pulsar = &work_folder.pulses(&path, "--par j.par")["known_pulsar"];
    assert!((of_nights(pulsar, "period_s")[0] - 0.163_712_186).abs() < 2e-9, "{pulsar}");
    assert!(
        number(pulsar, "snr") > 230.0 && of_nights(pulsar, "crystal_ppm")[0].abs() < 50.0,
        "{pulsar}"
    );
}
