//! What is written never destroys what the user had, and never claims more than was done.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::common::repo;
use crate::desk::{Desk, assert_has, small_unit};
use crate::folders::{copy_in, files_in};
use crate::found::{Found, number};
use crate::sky::{Sky, tone};
use crate::tracks::filterbank;

const THEIRS: &str = "a week's work\n";
const VOLTAGES: &str = "--sample-rate 10k --center-frequency 1420M";

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let read =
        |path: PathBuf| (path.strip_prefix(folder).unwrap().into(), std::fs::read(&path).unwrap());
    files_in(folder).into_iter().map(read).collect()
}

fn desk() -> Desk {
    let desk = Desk::new();
    let tones = [tone(-1500.0, 0.31, 3.0)];
    desk.put("on.fil", filterbank(1, 0.0, &tones));
    desk.put("off.fil", filterbank(2, 80.0, &[]));
    desk.put("sky.cs8", Sky::noise(1, 1e4, 1 << 15).with(&[tone(700.0, 0.0, 100.0)]).cs8());
    desk
}

fn pulsar() -> String {
    format!("{:?} --dm 0:100", repo("wu-samples/pulsar_74MHz_25ksps.cu8"))
}

#[test]
fn no_command_changes_a_users_file_that_has_the_name_of_one_of_its_own() {
    let desk = desk();
    desk.put("small.wu", small_unit());
    desk.ok("run small.wu");
    desk.ok("search on.fil -o tones");
    desk.ok(&format!("search sky.cs8 {VOLTAGES} --only tracks -o voltages"));
    desk.ok(&format!("pulses {} -o pulses", pulsar()));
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
            desk.ok(&command.replace("OUT", &own));
        }
        // Each file in turn is the user's, in a folder of its own and among the command's own files.
        for name in desk.list(&own).into_iter().filter(|name| name != "hits") {
            let ours = std::fs::read(desk.path(&own).join(&name)).unwrap();
            for folder in [format!("{full}-{name}"), own.clone()] {
                // SigMF's samples are known for ours by the metadata beside them.
                if folder == own && name.ends_with("sigmf-data") {
                    continue;
                }
                desk.put(Path::new(&folder).join(&name), THEIRS);
                let before = contents(&desk.path(&folder));
                let refused = desk.exits(2, &command.replace("OUT", &folder));
                assert_has(&refused.stderr, &["it exists", "--output"]);
                assert!(contents(&desk.path(&folder)) == before, "{command} changed {folder}");
            }
            desk.put(Path::new(&own).join(&name), ours);
        }
    }
}

#[test]
fn recordings_with_the_names_of_their_tables_survive() {
    let desk = Desk::new();
    let skies = [1, 2].map(|seed| Sky::noise(seed, 1e4, 1 << 15).cs8());
    desk.put("on.dat", &skies[0]);
    desk.put("off.dat", &skies[1]);
    let refused =
        desk.exits(2, &format!("search on.dat off.dat --cadence --format cs8 {VOLTAGES} -o ."));
    assert_has(&refused.stderr, &[".dat: it exists"]);
    assert!(contents(&desk.path("")).into_values().eq([skies[1].clone(), skies[0].clone()]));
}

#[test]
fn a_folder_takes_more_scans_and_other_settings_but_no_other_target_or_science() {
    let desk = desk();
    for flags in
        ["on.fil", "on.fil --off off.fil --max-drift 1", "on.fil --mask 1M:2M", "on.fil off.fil"]
    {
        desk.ok(&format!("search {flags} -o found"));
        desk.ok("merge found -o merged");
    }
    desk.put("new.fil", filterbank(3, 0.0, &[]));
    desk.ok("search new.fil -o new");
    for command in [
        "search new.fil --off off.fil -o found",
        "search on.fil -o found",
        &format!("pulses {} -o found", pulsar()),
        "merge new -o merged",
    ] {
        let before = contents(&desk.path(""));
        assert_has(&desk.exits(2, command).stderr, &["it holds another survey"]);
        assert!(contents(&desk.path("")) == before, "{command}");
    }
}

#[test]
fn a_folder_from_before_the_lists_had_checksums_is_widened_but_a_foreign_file_in_it_stays() {
    let desk = desk();
    desk.ok("search on.fil -o found --frequency-span 1419.998M:");
    let forget = || std::fs::remove_file(desk.path("found/hits/lists.json")).unwrap();
    forget();
    desk.ok("search on.fil -o found");
    forget();
    desk.put("found/on.dat", "# -------------------------- o --------------------------\n");
    assert_has(&desk.exits(2, "search on.fil -o found").stderr, &["on.dat: it exists"]);
}

#[test]
fn another_apps_result_is_replaced_only_by_force() {
    let desk = Desk::with_result();
    let ours = desk.read("small.result.sah");
    let theirs = ours.replacen("<mean_power>", "<mean_power>1", 1);
    desk.put("small.result.sah", &theirs);
    assert_has(&desk.exits(2, "run small.wu").stderr, &["it exists"]);
    assert!(desk.read("small.result.sah") == theirs);
    desk.ok("run small.wu --force");
    assert!(desk.read("small.result.sah") == ours);
}

#[test]
fn what_a_kill_leaves_behind_goes_with_the_next_run_and_what_is_in_use_stays() {
    let desk = desk();
    desk.ok("search on.fil -o found");
    let before = contents(&desk.path("found"));
    let pass = desk.list("found/hits").into_iter().find(|name| name.len() == 20).unwrap();
    for place in [".waterholeAb3dE9", "hits/.waterhole000000", ".waterholeSPOOL1/stream"] {
        desk.put(format!("found/{place}"), "half");
    }
    desk.put(format!("found/hits/{pass}/.waterholezzzzzz"), "half");
    desk.put("found/.waterholeINUSE1", "half");
    let in_use = std::fs::File::open(desk.path("found/.waterholeINUSE1")).unwrap();
    in_use.lock().unwrap();
    desk.ok("search on.fil -o found");
    drop(in_use);
    std::fs::remove_file(desk.path("found/.waterholeINUSE1")).unwrap();
    assert!(contents(&desk.path("found")).keys().eq(before.keys()));
}

#[test]
fn recordings_whose_names_collide_as_file_names_get_a_table_each() {
    let desk = desk();
    for (from, to) in
        [("on.fil", "a\\b.fil"), ("off.fil", "a_b.fil")].into_iter().filter(|_| cfg!(unix))
    {
        std::fs::rename(desk.path(from), desk.path(to)).unwrap();
    }
    desk.ok(if cfg!(unix) {
        "search 'a\\b.fil' a_b.fil -o found"
    } else {
        "search on.fil off.fil -o found"
    });
    assert_eq!(desk.list("found").iter().filter(|name| name.ends_with(".dat")).count(), 2);
}

#[test]
fn an_extracted_pulse_is_found_again_in_its_own_samples_and_has_no_invented_date() {
    let desk = Desk::new();
    desk.ok(&format!("pulses {} -o found", pulsar()));
    desk.ok("extract found 1 -o pulse");
    assert!(!desk.read("pulse.sigmf-meta").contains("core:datetime"));
    desk.ok("pulses pulse.sigmf-meta --dm 0:100 --max-width 10ms -o again");
    let [first, again] = ["found", "again"].map(|folder| {
        serde_json::from_str::<Value>(&desk.read(format!("{folder}/candidates.json"))).unwrap()
                ["candidates"][0]
                .take()
    });
    assert!((number(&first, "dm") - number(&again, "dm")).abs() < 2.0, "{first} and {again}");
    assert!(number(&again, "snr") > 0.8 * number(&first, "snr"), "{first} and {again}");
}

#[test]
fn an_unfinished_survey_says_so_first_and_names_what_was_searched() {
    let desk = Desk::new();
    desk.put("sky.cs8", Sky::noise(1, 48e3, 5 << 15).cs8());
    desk.ok("search sky.cs8 --sample-rate 48k --center-frequency 1420M --only tracks -o found --shard 0/3");
    let words =
        ["Unfinished: only 2 of 7 pieces searched. So far: Nothing", " of 1419.976 to 1419.98"];
    assert_has(&desk.ok("merge found -o found").stdout, &words);
    assert_has(&desk.read("found/report.html"), &words);
    assert_has(&desk.read("found/candidates.json"), &words[..1]);
}

#[test]
fn a_result_that_is_cut_off_is_not_called_noise() {
    let desk = Desk::with_result();
    let whole = desk.read("small.result.sah");
    desk.put("cut.result.sah", &whole[..whole.find("</spike>").unwrap() + 9]);
    desk.ok("report cut.result.sah");
    let page = desk.read("cut.html");
    assert!(page.contains("<h2>This result is cut off") && !page.contains("what noise gives:"));
}

#[test]
fn a_list_of_masks_flags_what_the_same_bands_on_the_command_line_do() {
    let desk = desk();
    desk.put("rfi.csv", "\u{feff}from,to\r\n1419.998M,1419.999M\r\n");
    let found = Found::by(&desk, "on.fil --mask-file rfi.csv");
    assert_eq!(found.convincing()[0]["flags"], serde_json::json!(["masked"]));
    desk.put("rfi.csv", "1419.998M\n");
    assert_has(
        &desk.exits(2, "search on.fil --mask-file rfi.csv -o found").stderr,
        &["rfi.csv: line 1"],
    );
}

/// The hits are those of the sample recording, out to 0.3 Hz/s.
#[test]
fn a_stored_folder_is_not_taken_over_by_another_recording() {
    let desk = desk();
    copy_in(&desk, "tests/recordings/data/version-2", "stored");
    assert_has(&desk.exits(2, "search on.fil -o stored").stderr, &["of sky_1420MHz_20ksps"]);
}
