//! What is written never destroys what the user had, and never claims more than was done.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::common::repo;
use crate::folders::{copy_in, files_in};
use crate::found::{Found, number};
use crate::sky::{Sky, tone};
use crate::tracks::filterbank;
use crate::work_folder::{WorkFolder, assert_has, small_unit};

const THEIRS: &str = "a week's work\n";
const VOLTAGES: &str = "--sample-rate 10k --center-frequency 1420M";

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let read =
        |path: PathBuf| (path.strip_prefix(folder).unwrap().into(), std::fs::read(&path).unwrap());
    files_in(folder).into_iter().map(read).collect()
}

fn work_folder() -> WorkFolder {
    let work_folder = WorkFolder::new();
    let tones = [tone(-1500.0, 0.31, 3.0)];
    work_folder.put("on.fil", filterbank(1, 0.0, &tones));
    work_folder.put("off.fil", filterbank(2, 80.0, &[]));
    work_folder.put("sky.cs8", Sky::noise(1, 1e4, 1 << 15).with(&[tone(700.0, 0.0, 100.0)]).cs8());
    work_folder
}

fn pulsar() -> String {
    format!("{:?} --dm 0:100", repo("wu-samples/pulsar_74MHz_25ksps.cu8"))
}

#[test]
fn no_command_changes_a_users_file_that_has_the_name_of_one_of_its_own() {
    let work_folder = work_folder();
    work_folder.put("small.wu", small_unit());
    work_folder.ok("run small.wu");
    work_folder.ok("search on.fil -o tones");
    work_folder.ok(&format!("search sky.cs8 {VOLTAGES} --only tracks -o voltages"));
    work_folder.ok(&format!("pulses {} -o pulses", pulsar()));
    let commands = [
        "search on.fil off.fil --cadence -o OUT".into(),
        format!("pulses {} -o OUT", pulsar()),
        "merge tones -o OUT".into(),
        "extract tones 1 -o OUT/x".into(),
        "extract voltages 1 -o OUT/x".into(),
        "extract pulses 1 -o OUT/x".into(),
        format!("split sky.cs8 {VOLTAGES} -o OUT"),
        "run small.wu -o OUT/ --csv OUT/signals.csv".into(),
        "report small.result.sah -o OUT/page.html".into(),
        format!("synth {:?} -o OUT/new.wu", repo("src/multibeam/synth/small-recipe.json")),
    ];
    for (number, command) in commands.iter().enumerate() {
        let [own, full] = ["own", "full"].map(|folder| format!("{folder}{number}"));
        for _ in 0..2 {
            work_folder.ok(&command.replace("OUT", &own));
        }
        // Each file in turn is the user's, in a folder of its own and among the command's own files.
        for name in work_folder.list(&own).into_iter().filter(|name| name != "hits") {
            let ours = std::fs::read(work_folder.path(&own).join(&name)).unwrap();
            for folder in [format!("{full}-{name}"), own.clone()] {
                // SigMF's samples are known for ours by the metadata beside them.
                if folder == own && name.ends_with("sigmf-data") {
                    continue;
                }
                work_folder.put(Path::new(&folder).join(&name), THEIRS);
                let before = contents(&work_folder.path(&folder));
                let refused = work_folder.exits(2, &command.replace("OUT", &folder));
                assert_has(&refused.stderr, &["it exists", "--output"]);
                assert!(
                    contents(&work_folder.path(&folder)) == before,
                    "{command} changed {folder}"
                );
            }
            work_folder.put(Path::new(&own).join(&name), ours);
        }
    }
}

#[test]
fn recordings_with_the_names_of_their_tables_survive() {
    let work_folder = WorkFolder::new();
    let skies = [1, 2].map(|seed| Sky::noise(seed, 1e4, 1 << 15).cs8());
    work_folder.put("on.dat", &skies[0]);
    work_folder.put("off.dat", &skies[1]);
    let refused = work_folder
        .exits(2, &format!("search on.dat off.dat --cadence --format cs8 {VOLTAGES} -o ."));
    assert_has(&refused.stderr, &[".dat: it exists"]);
    assert!(contents(&work_folder.path("")).into_values().eq([skies[1].clone(), skies[0].clone()]));
}

#[test]
fn a_folder_takes_more_scans_and_other_settings_but_no_other_target_or_science() {
    let work_folder = work_folder();
    for flags in
        ["on.fil", "on.fil --off off.fil --max-drift 1", "on.fil --mask 1M:2M", "on.fil off.fil"]
    {
        work_folder.ok(&format!("search {flags} -o found"));
        work_folder.ok("merge found -o merged");
    }
    work_folder.put("new.fil", filterbank(3, 0.0, &[]));
    work_folder.ok("search new.fil -o new");
    for command in [
        "search new.fil --off off.fil -o found",
        "search on.fil -o found",
        &format!("pulses {} -o found", pulsar()),
        "merge new -o merged",
    ] {
        let before = contents(&work_folder.path(""));
        assert_has(&work_folder.exits(2, command).stderr, &["it holds another survey"]);
        assert!(contents(&work_folder.path("")) == before, "{command}");
    }
}

#[test]
fn a_folder_from_before_the_lists_had_checksums_is_widened_but_a_foreign_file_in_it_stays() {
    let work_folder = work_folder();
    work_folder.ok("search on.fil -o found --frequency-span 1419.998M:");
    let forget = || std::fs::remove_file(work_folder.path("found/hits/lists.json")).unwrap();
    forget();
    work_folder.ok("search on.fil -o found");
    forget();
    work_folder.put("found/on.dat", "# -------------------------- o --------------------------\n");
    assert_has(&work_folder.exits(2, "search on.fil -o found").stderr, &["on.dat: it exists"]);
}

#[test]
fn another_apps_result_is_replaced_only_by_force() {
    let work_folder = WorkFolder::with_result();
    let ours = work_folder.read("small.result.sah");
    let theirs = ours.replacen("<mean_power>", "<mean_power>1", 1);
    work_folder.put("small.result.sah", &theirs);
    assert_has(&work_folder.exits(2, "run small.wu").stderr, &["it exists"]);
    assert!(work_folder.read("small.result.sah") == theirs);
    work_folder.ok("run small.wu --force");
    assert!(work_folder.read("small.result.sah") == ours);
}

#[test]
fn what_a_kill_leaves_behind_goes_with_the_next_run_and_what_is_in_use_stays() {
    let work_folder = work_folder();
    work_folder.ok("search on.fil -o found");
    let before = contents(&work_folder.path("found"));
    let pass = work_folder.list("found/hits").into_iter().find(|name| name.len() == 20).unwrap();
    for place in [".waterholeAb3dE9", "hits/.waterhole000000", ".waterholeSPOOL1/stream"] {
        work_folder.put(format!("found/{place}"), "half");
    }
    work_folder.put(format!("found/hits/{pass}/.waterholezzzzzz"), "half");
    work_folder.put("found/.waterholeINUSE1", "half");
    let in_use = std::fs::File::open(work_folder.path("found/.waterholeINUSE1")).unwrap();
    in_use.lock().unwrap();
    work_folder.ok("search on.fil -o found");
    drop(in_use);
    std::fs::remove_file(work_folder.path("found/.waterholeINUSE1")).unwrap();
    assert!(contents(&work_folder.path("found")).keys().eq(before.keys()));
}

#[test]
fn recordings_whose_names_collide_as_file_names_get_a_table_each() {
    let work_folder = work_folder();
    for (from, to) in
        [("on.fil", "a\\b.fil"), ("off.fil", "a_b.fil")].into_iter().filter(|_| cfg!(unix))
    {
        std::fs::rename(work_folder.path(from), work_folder.path(to)).unwrap();
    }
    work_folder.ok(if cfg!(unix) {
        "search 'a\\b.fil' a_b.fil -o found"
    } else {
        "search on.fil off.fil -o found"
    });
    assert_eq!(work_folder.list("found").iter().filter(|name| name.ends_with(".dat")).count(), 2);
}

#[test]
fn an_extracted_pulse_is_found_again_in_its_own_samples_and_has_no_invented_date() {
    let work_folder = WorkFolder::new();
    work_folder.ok(&format!("pulses {} -o found", pulsar()));
    work_folder.ok("extract found 1 -o pulse");
    assert!(!work_folder.read("pulse.sigmf-meta").contains("core:datetime"));
    work_folder.ok("pulses pulse.sigmf-meta --dm 0:100 --max-width 10ms -o again");
    let [first, again] = ["found", "again"].map(|folder| {
        serde_json::from_str::<Value>(&work_folder.read(format!("{folder}/candidates.json")))
            .unwrap()["candidates"][0]
            .take()
    });
    assert!((number(&first, "dm") - number(&again, "dm")).abs() < 2.0, "{first} and {again}");
    assert!(number(&again, "snr") > 0.8 * number(&first, "snr"), "{first} and {again}");
}

#[test]
fn an_unfinished_survey_says_so_first_and_names_what_was_searched() {
    let work_folder = WorkFolder::new();
    work_folder.put("sky.cs8", Sky::noise(1, 48e3, 5 << 15).cs8());
    work_folder.ok("search sky.cs8 --sample-rate 48k --center-frequency 1420M --only tracks -o found --shard 0/3");
    let words =
        ["Unfinished: only 2 of 7 pieces searched. So far: Nothing", " of 1419.976 to 1419.98"];
    assert_has(&work_folder.ok("merge found -o found").stdout, &words);
    assert_has(&work_folder.read("found/report.html"), &words);
    assert_has(&work_folder.read("found/candidates.json"), &words[..1]);
}

#[test]
fn a_result_that_is_cut_off_is_not_called_noise() {
    let work_folder = WorkFolder::with_result();
    let whole = work_folder.read("small.result.sah");
    work_folder.put("cut.result.sah", &whole[..whole.find("</spike>").unwrap() + 9]);
    work_folder.ok("report cut.result.sah");
    let page = work_folder.read("cut.html");
    assert!(page.contains("<h2>This result is cut off") && !page.contains("what noise gives:"));
}

#[test]
fn a_list_of_masks_flags_what_the_same_bands_on_the_command_line_do() {
    let work_folder = work_folder();
    work_folder.put("rfi.csv", "\u{feff}from,to\r\n1419.998M,1419.999M\r\n");
    let found = Found::by(&work_folder, "on.fil --mask-file rfi.csv");
    assert_eq!(found.convincing()[0]["flags"], serde_json::json!(["masked"]));
    work_folder.put("rfi.csv", "1419.998M\n");
    assert_has(
        &work_folder.exits(2, "search on.fil --mask-file rfi.csv -o found").stderr,
        &["rfi.csv: line 1"],
    );
}

/// The hits are those of the sample recording, out to 0.3 Hz/s.
#[test]
fn a_stored_folder_is_not_taken_over_by_another_recording() {
    let work_folder = work_folder();
    copy_in(&work_folder, "tests/recordings/data/version-2", "stored");
    assert_has(&work_folder.exits(2, "search on.fil -o stored").stderr, &["of sky_1420MHz_20ksps"]);
}
