//! `inspect`, `--help` and `completions`.

use serde_json::json;

use crate::common;
use crate::work_folder::{WorkFolder, assert_has, column};

#[test]
fn a_unit_is_described_with_its_searches() {
    let text = common::waterhole(&[&"inspect", &common::repo("wu-samples/tracking.wu")]).stdout;
    let facts =
        ["100 m dish", "2020-03-31 12:00:00 UTC", "RA 06h00m00s", "1500.005722 to", "4 bits"];
    assert_has(&text, &facts);
    assert_has(&text, &["x-setiathome", "Gaussian  not searched"]);
}

#[test]
fn the_work_of_a_real_unit_is_the_stock_apps() {
    let Some(folder) = common::third_party("workunits/short") else { return };
    let unit = WorkFolder::new().json(0, &format!("inspect {:?}", folder.join("PG0395_v8.wu")));
    assert_eq!([&unit["pairs"], &unit["drift_rates"]], [10213, 5513]);
    assert_eq!(column(&unit["searches"], "pairs").as_array().unwrap()[2..], [5480, 684, 1368]);
}

#[test]
fn a_results_signals_are_listed_with_their_units() {
    let work_folder = WorkFolder::with_result();
    let text = work_folder.ok("inspect small.result.sah").stdout;
    assert_has(
        &text,
        &["34.50 s", "1420019546.250 Hz", "+0.0000 Hz/s", "period 2.4 s", "6 spikes"],
    );
    let signals = &work_folder.json(0, "inspect small.result.sah")["signals"];
    assert_eq!([&signals[0]["kind"], &signals[22]["best"]], [&json!("triplet"), &json!(true)]);
    assert_eq!(work_folder.ok("inspect small.result.sah --csv").stdout.lines().count(), 1 + 23);
}

#[test]
fn help_has_examples_and_completions_have_the_flags() {
    let work_folder = WorkFolder::new();
    for command in ["", "run", "validate", "inspect", "report", "synth", "completions"] {
        assert_has(
            &work_folder.ok(&format!("{command} --help")).stdout,
            &["Examples:\n  waterhole "],
        );
    }
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert_has(&work_folder.ok(&format!("completions {shell}")).stdout, &["workunit"]);
    }
}
