//! `validate` on files and folders.

use serde_json::json;

use crate::work_folder::{WorkFolder, assert_has, column, gzip, small_unit, with_field};

#[test]
fn a_changed_field_is_named_with_the_nearest_signal() {
    let work_folder = WorkFolder::with_result();
    work_folder
        .put("other.sah", with_field(&work_folder.read("small.result.sah"), "period", "2.5"));
    let check = work_folder.exits(1, "validate small.result.sah other.sah").stdout;
    assert_has(
        &check,
        &["R2 line 132: triplet", "nearest is R1 line 132", "period differs: 2.5 against 2.4"],
    );
    assert!(check.ends_with("\nResult      : Weakly similar.\n"), "{check}");
    assert_eq!(check.matches("Result").count(), 1, "scripts look for that word");
}

#[test]
fn a_missing_signal_is_shown_with_its_distance_from_the_threshold() {
    let work_folder = WorkFolder::with_result();
    work_folder.put("strict.wu", with_field(&small_unit(), "spike_thresh", "30"));
    work_folder.ok("run strict.wu");
    let line = "validate small.result.sah strict.result.sah";
    let unmatched = &work_folder.json(1, line)["comparisons"][0]["unmatched"];
    assert_eq!(column(unmatched, "kind"), json!(["spike", "spike", "spike"]));
    assert_eq!(
        column(&unmatched[0]["nearest"]["differences"], "field"),
        json!(["ra", "time", "freq"])
    );
    assert_has(&work_folder.exits(1, line).stdout, &["% over its threshold of 24"]);
}

#[test]
fn q_is_set_by_the_worst_field() {
    let work_folder = WorkFolder::new();
    for (name, power) in [("a", 100.0), ("b", 99.99)] {
        work_folder
            .put(name, format!("<result><spike><peak_power>{power}</peak_power></spike></result>"));
    }
    assert!(work_folder.ok("validate a b").stdout.ends_with("Strongly similar,  Q= 99.00%\n"));
    assert_eq!(work_folder.json(0, "validate a b")["comparisons"][0]["worst_field"], "peak_power");
}

#[test]
fn signals_match_up_to_the_tolerance_in_both_frequency_and_drift() {
    let work_folder = WorkFolder::new();
    for (name, offset) in [("a", 0.0), ("near", 0.01), ("far", 0.0101)] {
        let spike =
            format!("<spike><freq>{offset}</freq><chirp_rate>{offset}</chirp_rate></spike>");
        work_folder.put(name, format!("<result>{spike}</result>"));
    }
    work_folder.ok("validate a near");
    assert!(work_folder.exits(1, "validate a far").stdout.ends_with("Different.\n"));
}

#[test]
fn folders_are_paired_by_name_and_a_lone_result_fails() {
    let work_folder = WorkFolder::with_result();
    let result = work_folder.read("small.result.sah");
    work_folder.put("ours/x.1.result.sah", &result);
    work_folder.put("ours/x.1.wu", small_unit());
    work_folder.put("theirs/x.1.result.sah.gz", gzip(&result));
    assert_has(&work_folder.ok("validate ours theirs").stdout, &["x.1", "1 of 1 unit"]);
    work_folder.ok("validate ours/x.1.result.sah theirs");

    work_folder.put("ours/y.result.sah", &result);
    work_folder.put("theirs/z.result.sah", &result);
    assert_has(
        &work_folder.exits(1, "validate ours theirs").stdout,
        &["no reference", "no result"],
    );

    work_folder.put("theirs/y.result.sah", "");
    let rows = &work_folder.json(2, "validate ours theirs")["comparisons"];
    assert_eq!(column(rows, "verdict"), json!(["strongly_similar", null, null]));
}

#[test]
fn a_result_that_stops_between_signals_gets_a_warning() {
    let work_folder = WorkFolder::with_result();
    work_folder
        .put("cut.sah", work_folder.read("small.result.sah").split_once("<best_spike>").unwrap().0);
    assert_has(
        &work_folder.exits(1, "validate cut.sah small.result.sah").stderr,
        &["cut.sah is cut off"],
    );
}
