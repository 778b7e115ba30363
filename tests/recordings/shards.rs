//! One survey in several processes, and merging their hits.

use serde_json::Value;

use crate::folders::{SEARCH, assert_same_lists, begin, hits_in, kill, work_folder_with_two_tones};
use crate::work_folder::{WorkFolder, assert_has};

fn merged(work_folder: &WorkFolder, folders: &str) -> (Value, String) {
    let printed = work_folder.ok(&format!("merge {folders} -o merged"));
    let json = serde_json::from_str(&work_folder.read("merged/candidates.json")).unwrap();
    (json, printed.stdout + &printed.stderr)
}

#[test]
fn three_shards_give_the_bytes_of_one_process_with_the_recording_gone() {
    let work_folder = work_folder_with_two_tones();
    work_folder.ok(&format!("search {SEARCH} -o whole"));
    kill(begin(&work_folder, "shared", "--shard 0/3"));
    for (shard, folder) in [(0, "shared"), (1, "apart"), (2, "shared")] {
        work_folder.ok(&format!("search {SEARCH} -o {folder} --shard {shard}/3"));
    }
    assert_eq!(hits_in(&work_folder, "shared").len() + hits_in(&work_folder, "apart").len(), 14);
    std::fs::remove_file(work_folder.path("sky.cs8")).unwrap();
    for folders in ["shared apart", "apart whole shared apart"] {
        merged(&work_folder, folders);
        assert_same_lists(&work_folder, "merged", "whole");
    }
}

#[test]
fn merging_lists_what_is_missing_and_names_what_it_leaves_out() {
    let work_folder = work_folder_with_two_tones();
    work_folder.ok(&format!("search {SEARCH} -o half --only multibeam --shard 0/2"));
    work_folder.ok(&format!("search {SEARCH} -o other --only multibeam --shard 0/7 --mirror"));
    let (json, printed) = merged(&work_folder, "other half");
    assert_has(
        &printed,
        &["Still missing", "other: left out the hits of 1 piece of another survey"],
    );
    let missing = json["missing"][0]["pieces"].as_u64().unwrap();
    assert_eq!(json["pieces"].as_u64().unwrap() + missing, 7);
    assert_eq!(json["missing"][0]["frequencies_hz"]["high"], 1_420_024_000.0);
    assert!(json["candidates"][0]["frequency_hz"].as_f64().unwrap() < 1420e6);

    // One piece's file under the name of another.
    let files = hits_in(&work_folder, "half");
    std::fs::copy(&files[0], &files[1]).unwrap();
    let (fewer, printed) = merged(&work_folder, "half");
    assert_has(&printed, &["the hits of another piece"]);
    assert_eq!(fewer["pieces"].as_u64().unwrap() + 1, json["pieces"]);
}

#[test]
fn a_folder_with_no_survey_or_a_share_that_does_not_exist_is_refused() {
    let work_folder = work_folder_with_two_tones();
    assert_has(&work_folder.exits(2, "merge . -o merged").stderr, &["survey.json"]);
    assert_has(
        &work_folder.exits(2, "merge nowhere -o merged").stderr,
        &["nowhere", "no such folder"],
    );
    assert_has(
        &work_folder.exits(2, &format!("search {SEARCH} -o x --shard 3/3")).stderr,
        &["from 0"],
    );
}

#[test]
fn folders_of_different_spans_add_up_and_another_surveys_lists_are_kept() {
    let work_folder = work_folder_with_two_tones();
    for (folder, flags) in [
        ("low", "--frequency-span :1419.985M"),
        ("high", "--frequency-span 1420.015M:"),
        ("other", "--frequency-span 1420.015M: --mirror"),
    ] {
        work_folder.ok(&format!("search {SEARCH} --only tracks -o {folder} {flags}"));
    }
    let (json, printed) = merged(&work_folder, "low high");
    assert_eq!(json["candidates"].as_array().unwrap().len(), 2, "{printed}");
    assert_has(&printed, &["Still missing"]);
    assert_has(&work_folder.exits(2, "merge low -o other").stderr, &["another survey"]);
}
