//! Samples on standard input.

use std::io::Write;
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::common::Outcome;
use crate::found::{Found, number};
use crate::sky::{Sky, tone};
use crate::work_folder::{WorkFolder, assert_has};

const SEARCH: &str = "search - -o found --format cu8 --sample-rate 1k --center-frequency 1420M \
                      --only tracks --max-drift 0.1";

fn start(work_folder: &WorkFolder) -> Child {
    let mut search = work_folder.command(SEARCH);
    search.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn list(work_folder: &WorkFolder) -> Value {
    serde_json::from_str(&work_folder.read("found/candidates.json")).unwrap()
}

#[track_caller]
fn finish(work_folder: &WorkFolder, search: Child) -> Found {
    let printed = Outcome::from(search.wait_with_output().unwrap());
    assert_eq!(printed.code, Some(0), "{printed:?}");
    Found { printed, json: list(work_folder) }
}

fn wait_for_a_list(work_folder: &WorkFolder, search: &mut Child) {
    while !work_folder.path("found/report.html").exists() {
        assert!(search.try_wait().unwrap().is_none(), "the search ended with no list");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn a_stream_is_listed_as_it_goes_and_the_samples_of_its_candidate_are_kept() {
    let (work_folder, tones) = (WorkFolder::new(), [tone(-200.0, 0.05, 1.5)]);
    let bytes = Sky::noise(1, 1000.0, 700_000).with(&tones).cu8();
    let mut search = start(&work_folder);
    let mut radio = search.stdin.take().unwrap();
    radio.write_all(&bytes[..700_000]).unwrap();
    wait_for_a_list(&work_folder, &mut search);
    assert!(number(&list(&work_folder)["candidates"][0], "end_s") < 301.0);
    radio.write_all(&bytes[700_000..]).unwrap();
    drop(radio);

    let found = finish(&work_folder, search);
    found.has_just(&tones, 0.3, 0.002);
    assert!(number(found.convincing()[0], "end_s") > 690.0);
    assert_eq!(
        work_folder.list("found"),
        ["candidates.csv", "candidates.json", "hits", "report.html", "samples"]
    );
    let kept =
        work_folder.list("found/samples").into_iter().find(|name| name.ends_with("meta")).unwrap();
    work_folder.ok(&format!("search found/samples/{kept} -o again --only tracks --max-drift 0.1"));
    let again: Value = serde_json::from_str(&work_folder.read("again/candidates.json")).unwrap();
    assert!((number(&again["candidates"][0], "drift_hz_per_s") - 0.05).abs() < 0.002, "{again}");
}

#[cfg(unix)]
#[test]
fn ctrl_c_or_a_hang_up_finishes_what_has_come() {
    ["-INT", "-HUP"].into_iter().for_each(finishes_what_has_come);
}

#[cfg(unix)]
fn finishes_what_has_come(signal: &str) {
    let work_folder = WorkFolder::new();
    let mut search = start(&work_folder);
    let mut radio = search.stdin.take().unwrap();
    // More than a pipe holds, so the search has begun to read.
    radio.write_all(&Sky::noise(1, 1000.0, 200_000).with(&[tone(100.0, 0.0, 5.0)]).cu8()).unwrap();
    std::thread::sleep(Duration::from_millis(300));
    assert!(
        std::process::Command::new("kill")
            .args([signal, &search.id().to_string()])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(finish(&work_folder, search).convincing().len(), 1);
    assert_has(&work_folder.exits(2, SEARCH).stderr, &["holds the search of a stream"]);
}

#[test]
fn a_stream_that_starts_silent_goes_on_and_is_dated_by_its_first_sample() {
    let (work_folder, tones) = (WorkFolder::new(), [tone(-200.0, 0.05, 3.0)]);
    let mut search = start(&work_folder);
    let mut radio = search.stdin.take().unwrap();
    std::thread::sleep(Duration::from_secs(1));
    let sent = jiff::Timestamp::now();
    // One sample comes by itself, so that no time has to be allowed for its block.
    radio.write_all(&[127; 2]).unwrap();
    std::thread::sleep(Duration::from_millis(500));
    radio.write_all(&vec![127; 599_998]).unwrap();
    radio.write_all(&Sky::noise(1, 1000.0, 270_000).with(&tones).cu8()).unwrap();
    drop(radio);
    let found = finish(&work_folder, search);
    assert_has(&found.printed.stderr, &["skipped 0 to 300 s: every sample is zero, or the same"]);
    assert_eq!(
        (found.convincing().len(), &found.json["missing"][0]["times_s"]["low"]),
        (1, &0.0.into())
    );
    let start = found.json["recordings"][0]["start_time"]["value"].as_str().unwrap();
    assert!(
        start.parse::<jiff::Timestamp>().unwrap() > sent - Duration::from_millis(10),
        "{start}"
    );
}

#[test]
fn a_pulse_across_two_segments_is_listed_once_and_whole() {
    const RATE_HZ: f64 = 2000.0;
    // At 20 MHz, DM 1000 sweeps these 2 kHz in 2.07 s. A chirp of that rate is such a pulse.
    let sweep_s = 2.0 * 4148.808 * 1000.0 * 0.002 / 8000.0;
    let starts_s = [100.0, 291.5, 294.5, 299.0];
    let with_pulse = |sky: Sky, start_s: f64| {
        let drift = -RATE_HZ / sweep_s;
        let chirp = tone(0.5 * RATE_HZ - drift * start_s, drift, 100.0);
        sky.with_shaped(chirp, |time_s| f64::from((start_s..start_s + sweep_s).contains(&time_s)))
    };
    let work_folder = WorkFolder::new();
    work_folder.put(
        "sky.cu8",
        starts_s.into_iter().fold(Sky::noise(1, RATE_HZ, 800_000), with_pulse).cu8(),
    );
    let mut search = work_folder.command(
        "pulses - -o found --format cu8 --sample-rate 2k --center-frequency 20M --dm 900:1100 --false-alarms 0.001",
    );
    let printed =
        search.stdin(std::fs::File::open(work_folder.path("sky.cu8")).unwrap()).output().unwrap();
    let found = Found { printed: printed.into(), json: list(&work_folder) };
    let mut times_s =
        Vec::from_iter(found.candidates().iter().map(|pulse| number(pulse, "time_s")));
    times_s.sort_by(f64::total_cmp);
    let is_on_time =
        times_s.iter().zip(starts_s).all(|(found_s, start_s)| (found_s - start_s).abs() < 0.02);
    assert!(times_s.len() == 4 && is_on_time, "{:?}", found.printed);
    assert!(
        found.candidates().iter().all(|pulse| number(pulse, "snr") > 50.0),
        "{:?}",
        found.printed
    );
    assert_eq!(found.json["missing"], serde_json::json!([]));
}

#[test]
fn a_stream_that_lacks_its_facts_or_its_samples_is_refused() {
    let work_folder = WorkFolder::new();
    assert_has(&work_folder.exits(2, "search - -o found").stderr, &["--format", "--sample-rate"]);
    assert_has(&work_folder.exits(2, &format!("{SEARCH} --shard 0/2")).stderr, &["--shard"]);
    assert_has(&work_folder.exits(2, SEARCH).stderr, &["no samples came"]);
    let file =
        std::fs::File::open(crate::common::repo("tests/recordings/samples/sky.fil")).unwrap();
    let refused = Outcome::from(work_folder.command(SEARCH).stdin(file).output().unwrap());
    assert_has(&refused.stderr, &["begins with a header"]);
}
