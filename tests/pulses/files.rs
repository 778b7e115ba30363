//! What a search writes beside `candidates.json`.

use std::path::Path;

use crate::sky::{self, FLAGS, Pulse};
use crate::{WorkFolder, common, number};

#[test]
fn the_table_the_page_and_the_lists_for_presto_and_heimdall_hold_the_pulse() {
    let work_folder = WorkFolder::new();
    let pulse = Pulse { time_s: 0.03, dm: 32.0, samples: 128, energy: 400.0 };
    sky::write(&work_folder.path("=&amp;.cf32"), sky::parts(&sky::voltages(1 << 16, &[pulse], 5)));
    let name = "=&amp;";
    let catalogue = work_folder.pulses(
        Path::new(&format!("{name}.cf32")),
        &format!("{FLAGS} --dm 0:50 --resolution 32us --false-alarms 0.01"),
    );
    let [time_s, dm, snr, width_s, members] = ["time_s", "dm", "snr", "width_s", "members"]
        .map(|field| number(&catalogue["candidates"][0], field));
    let numbers = |line: &str| {
        Vec::from_iter(line.split_whitespace().map(|word| word.parse::<f64>().unwrap()))
    };
    let assert_near = |found: Vec<f64>, expected: &[f64]| {
        assert_eq!(found.len(), expected.len());
        assert!(
            found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.006),
            "{found:?} for {expected:?}"
        );
    };

    let list = work_folder.text(&format!("found/{name}.singlepulse"));
    let [heading, line] = Vec::from_iter(list.lines())[..] else { panic!("{list}") };
    assert!(heading.starts_with('#'));
    let width = (width_s / 32e-6).round();
    assert_near(numbers(line), &[dm, snr, time_s, (time_s / 32e-6).round(), width]);

    let list = numbers(&work_folder.text(&format!("found/{name}.cand")));
    // heimdall counts the file's own samples.
    let (sample, width) = ((list[2] * sky::RATE_HZ).round(), (width_s * sky::RATE_HZ).round());
    assert!((list[2] - time_s - 0.5 * dm * sky::sweep_s()).abs() < 1e-5);
    let trial = (dm * sky::sweep_s() / 64e-6).round();
    assert_near(
        list[..7].into(),
        &[snr, sample, list[2], width.log2().floor(), trial, dm, members],
    );
    assert_eq!(list[8] - list[7], width);

    let table = work_folder.text("found/candidates.csv");
    assert!(table.lines().nth(1).unwrap().starts_with("1,'=&amp;,dispersed_pulse,0.0"), "{table}");
    let page = work_folder.text("found/report.html");
    assert!(page.contains("One candidate deserves a second look"));
    for part in ["DM against time", "<image", "The profile", "S/N against DM", "=&amp;amp;"] {
        assert!(page.contains(part), "{part}");
    }
    assert!(!page.contains("NaN"));
}

#[test]
fn stored_hits_of_version_1_merge_to_the_same_candidates() {
    let work_folder = WorkFolder::new();
    let stored = common::repo("tests/pulses/data/version-1");
    let outcome = common::waterhole(&[&"merge", &stored, &"-o", &work_folder.path("found")]);
    assert_eq!((outcome.code, &*outcome.stderr), (Some(0), ""));
    // That release listed the best trial, where a fold is now fitted and a DM kept within the range.
    let expected = std::fs::read_to_string(stored.join("candidates.csv")).unwrap();
    let found = work_folder.text("found/candidates.csv");
    assert_eq!(found.lines().count(), expected.lines().count());
    for (found, expected) in found.lines().zip(expected.lines()).skip(1) {
        let [found, expected] = [found, expected].map(|line| Vec::from_iter(line.split(',')));
        assert_eq!((&found[..3], &found[13..16]), (&expected[..3], &expected[13..16]));
        let is_fold = expected[2] == "fold";
        // The time, the width, the S/N and the period.
        for (column, tolerance) in [(3, 1e-3), (5, 1e-3), (6, 0.3), (7, 5e-5)] {
            let [found, expected] =
                [&found, &expected].map(|row| row[column].parse().unwrap_or(0.0));
            assert!(
                f64::abs(found - expected) <= f64::from(is_fold) * tolerance,
                "{found}, {expected}"
            );
        }
        let [found, expected] = [&found, &expected].map(|row| row[4].parse::<f64>().unwrap());
        assert_eq!(found, expected.clamp(38.0, 72.0));
    }
}

#[test]
fn stored_hits_of_method_2_merge_to_their_fold() {
    let work_folder = WorkFolder::new();
    let stored = common::repo("tests/pulses/data/method-2");
    let outcome = common::waterhole(&[&"merge", &stored, &"-o", &work_folder.path("found")]);
    assert_eq!((outcome.code, &*outcome.stderr), (Some(0), ""));
    let catalogue = serde_json::from_str(&work_folder.text("found/candidates.json")).unwrap();
    let [fold] = crate::of_kind(&catalogue, "fold")[..] else { panic!("{catalogue}") };
    assert!(
        (number(fold, "period_s") - 0.3141).abs() < 1e-4 && number(fold, "snr") > 15.0,
        "{fold}"
    );
    assert!((number(fold, "dm") - 40.0).abs() < 3.0 * number(fold, "dm_error"), "{fold}");
}

/// The pulse has speckles, and with the right noise beside it it would make a fold.
#[test]
fn the_sample_gives_its_pulsar_and_its_bright_pulse_once_each() {
    let sample = common::repo("wu-samples/pulsar_74MHz_25ksps.cu8");
    let catalogue = WorkFolder::new().pulses(&sample, "--dm 0:100 --period 0.1:1");
    let [fold, pulse] = &catalogue["candidates"].as_array().unwrap()[..] else {
        panic!("{catalogue}")
    };
    assert!((number(fold, "period_s") - 0.3141).abs() < 2e-4, "{fold}");
    assert!((number(fold, "dm") - 40.0).abs() < 6.0, "{fold}");
    assert!((number(pulse, "dm") - 70.0).abs() < 2.0 && pulse["fold"].is_null(), "{pulse}");
}
