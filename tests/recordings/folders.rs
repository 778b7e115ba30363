//! Search folders: resuming in one, and opening one that an earlier release wrote.

use std::process::Stdio;
use std::time::Duration;

use crate::common::repo;
use crate::desk::{Desk, assert_has};
use crate::found::Found;
use crate::sky::{Sky, tone};

const SEARCH: &str = "sky.cs8 --sample-rate 48k --center-frequency 1420M";

fn desk_with_seven_units() -> Desk {
    let (desk, tones) = (Desk::new(), [tone(-20e3, 1.0, 40.0), tone(20e3, -1.0, 40.0)]);
    desk.put("sky.cs8", Sky::noise(1, 48e3, 5 << 15).with(&tones).cs8());
    desk
}

fn journal(desk: &Desk) -> String {
    format!("found/progress/{}", desk.list("found/progress")[0])
}

#[test]
fn a_killed_search_carries_on_to_the_same_files() {
    let desk = desk_with_seven_units();
    let mut search = desk.command(&format!("search {SEARCH} -o found --backend reference"));
    let mut search = search.stdout(Stdio::null()).spawn().unwrap();
    let has_begun = || desk.path("found/progress").read_dir().is_ok_and(|list| list.count() > 0);
    // Each recorded unit grows the file by more than its first line.
    while !has_begun() || desk.path(journal(&desk)).metadata().unwrap().len() < 100 {
        assert!(search.try_wait().unwrap().is_none(), "the search ended with nothing recorded");
        std::thread::sleep(Duration::from_millis(1));
    }
    search.kill().unwrap();
    search.wait().unwrap();
    desk.put(journal(&desk), desk.read(journal(&desk)) + r#"{"unit":{"slot":0,"sub"#);

    assert_has(&Found::by(&desk, SEARCH).printed.stdout, &["Resuming", "Searching"]);
    desk.ok(&format!("search {SEARCH} -o undisturbed"));
    for name in ["candidates.json", "candidates.csv", "report.html"] {
        assert!(desk.read(format!("found/{name}")) == desk.read(format!("undisturbed/{name}")));
    }
    assert_eq!(
        desk.list("found"),
        ["candidates.csv", "candidates.json", "progress", "report.html"]
    );
}

#[test]
fn only_work_on_the_same_samples_under_the_same_choices_is_used_again() {
    let desk = desk_with_seven_units();
    let resumes = |flags: &str| {
        Found::by(&desk, &format!("{SEARCH} {flags}")).printed.stdout.contains("Resuming")
    };
    assert!(!resumes("--max-drift 1"));
    assert!(!resumes("--max-drift 2"));
    assert!(!resumes("--max-drift 1 --mirror"));
    assert!(!resumes("--max-drift 1 --inject --inject-count 1"));
    assert!(resumes("--max-drift 1 --mask 1419M:1420M"));
    desk.put("sky.cs8", Sky::noise(2, 48e3, 5 << 15).cs8());
    assert!(!resumes("--max-drift 1"));
}

/// The stored search was cut off after the first of its two units, which holds the only tone.
#[test]
fn a_folder_of_version_1_resumes() {
    let (desk, stored) = (Desk::new(), repo("tests/recordings/data/version-1"));
    desk.put("sky.cs8", std::fs::read(stored.join("sky.cs8")).unwrap());
    for file in stored.join("progress").read_dir().unwrap().flatten() {
        let name = format!("found/progress/{}", file.file_name().display());
        desk.put(name, std::fs::read(file.path()).unwrap());
    }
    let search = "sky.cs8 --sample-rate 10k --center-frequency 1420M";
    let found = Found::by(&desk, search);
    assert_has(&found.printed.stdout, &["Resuming: 1 of 2 units"]);
    found.has_just(&[tone(1234.0, 0.0, 100.0)], 1.0, 1.0);
    assert_eq!(found.json["format_version"], 1);

    let newer = desk.read(journal(&desk)).replace(r#""format_version":1"#, r#""format_version":2"#);
    desk.put(journal(&desk), &newer);
    assert_has(&desk.exits(2, &format!("search {search} -o found")).stderr, &["newer waterhole"]);
    assert_eq!(desk.read(journal(&desk)), newer);
}
