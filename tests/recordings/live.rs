//! Samples on standard input.

use std::io::Write;
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::common::Outcome;
use crate::desk::{Desk, assert_has};
use crate::found::{Found, number};
use crate::sky::{Sky, tone};

const SEARCH: &str = "search - -o found --format cu8 --sample-rate 1k --center-frequency 1420M \
                      --only tracks --max-drift 0.1";

fn start(desk: &Desk) -> Child {
    let mut search = desk.command(SEARCH);
    search.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn list(desk: &Desk) -> Value {
    serde_json::from_str(&desk.read("found/candidates.json")).unwrap()
}

#[track_caller]
fn finish(desk: &Desk, search: Child) -> Found {
    let printed = Outcome::from(search.wait_with_output().unwrap());
    assert_eq!(printed.code, Some(0), "{printed:?}");
    Found { printed, json: list(desk) }
}

fn wait_for_a_list(desk: &Desk, search: &mut Child) {
    while !desk.path("found/report.html").exists() {
        assert!(search.try_wait().unwrap().is_none(), "the search ended with no list");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn a_stream_is_listed_as_it_goes_and_the_samples_of_its_candidate_are_kept() {
    let (desk, tones) = (Desk::new(), [tone(-200.0, 0.05, 1.5)]);
    let bytes = Sky::noise(1, 1000.0, 700_000).with(&tones).cu8();
    let mut search = start(&desk);
    let mut radio = search.stdin.take().unwrap();
    radio.write_all(&bytes[..700_000]).unwrap();
    wait_for_a_list(&desk, &mut search);
    assert!(number(&list(&desk)["candidates"][0], "end_s") < 301.0);
    radio.write_all(&bytes[700_000..]).unwrap();
    drop(radio);

    let found = finish(&desk, search);
    found.has_just(&tones, 0.3, 0.002);
    assert!(number(found.convincing()[0], "end_s") > 690.0);
    assert_eq!(
        desk.list("found"),
        ["candidates.csv", "candidates.json", "hits", "report.html", "samples"]
    );
    let kept = desk.list("found/samples").into_iter().find(|name| name.ends_with("meta")).unwrap();
    desk.ok(&format!("search found/samples/{kept} -o again --only tracks --max-drift 0.1"));
    let again: Value = serde_json::from_str(&desk.read("again/candidates.json")).unwrap();
    assert!((number(&again["candidates"][0], "drift_hz_per_s") - 0.05).abs() < 0.002, "{again}");
}

#[cfg(unix)]
#[test]
fn ctrl_c_finishes_what_has_come() {
    let desk = Desk::new();
    let mut search = start(&desk);
    let mut radio = search.stdin.take().unwrap();
    // More than a pipe holds, so the search has begun to read.
    radio.write_all(&Sky::noise(1, 1000.0, 200_000).with(&[tone(100.0, 0.0, 5.0)]).cu8()).unwrap();
    std::thread::sleep(Duration::from_millis(300));
    assert!(
        std::process::Command::new("kill")
            .args(["-INT", &search.id().to_string()])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(finish(&desk, search).convincing().len(), 1);
    assert_has(&desk.exits(2, SEARCH).stderr, &["holds the search of a stream"]);
}

#[test]
fn a_stream_that_lacks_its_facts_or_its_samples_is_refused() {
    let desk = Desk::new();
    assert_has(&desk.exits(2, "search - -o found").stderr, &["--format", "--sample-rate"]);
    assert_has(&desk.exits(2, &format!("{SEARCH} --shard 0/2")).stderr, &["--shard"]);
    assert_has(&desk.exits(2, SEARCH).stderr, &["no samples came"]);
    let file =
        std::fs::File::open(crate::common::repo("tests/recordings/samples/sky.fil")).unwrap();
    let refused = Outcome::from(desk.command(SEARCH).stdin(file).output().unwrap());
    assert_has(&refused.stderr, &["begins with a header"]);
}
