//! `run` after Ctrl-C or a kill.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::work_folder::{WorkFolder, assert_has};

const RUN: &str = "run slow.wu --backend reference --threads 1";
const CHECKPOINT: &str = "slow.result.sah.checkpoint";

/// Sends a signal to a run as soon as it has made progress, and gives the signal that it died of.
fn interrupt(work_folder: &WorkFolder, signal: i32) -> Option<i32> {
    let mut run = work_folder.command(&format!("{RUN} --checkpoint-period 0"));
    let mut run = run.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !work_folder.path(CHECKPOINT).exists() {
        assert!(run.try_wait().unwrap().is_none(), "the run ended with no checkpoint");
        std::thread::sleep(Duration::from_millis(1));
    }
    let kill = format!("kill -{signal} {}", run.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    run.wait().unwrap().signal()
}

#[test]
fn a_stopped_run_carries_on_to_the_same_bytes() {
    let work_folder = WorkFolder::new();
    let recipe = r#"{"samples": 131072, "chirps": [[30, 16384]], "analysis": {"spike_thresh": 15},
        "signals": [{"kind": "tone", "freq_hz": 100, "power": 0.0005}]}"#;
    work_folder.put("slow.json", recipe);
    work_folder.ok("synth slow.json -o slow.wu");
    work_folder.ok("run slow.wu -o undisturbed.sah");

    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGKILL] {
        assert_eq!(interrupt(&work_folder, signal), Some(signal));
        assert!(!work_folder.path("slow.result.sah").exists());
        assert_has(&work_folder.ok("run slow.wu").stderr, &["resuming"]);
        assert_eq!(
            work_folder.read("slow.result.sah"),
            work_folder.read("undisturbed.sah"),
            "{signal}"
        );
        assert!(!work_folder.path(CHECKPOINT).exists());
        std::fs::remove_file(work_folder.path("slow.result.sah")).unwrap();
    }
}

#[test]
fn a_damaged_checkpoint_means_a_fresh_start() {
    let work_folder = WorkFolder::with_result();
    work_folder.put("new.sah.checkpoint", "waterhole checkpoint 1 00000000\n{");
    assert_has(
        &work_folder.ok("run small.wu -o new.sah").stderr,
        &["damaged", "from the beginning"],
    );
    assert_eq!(work_folder.read("new.sah"), work_folder.read("small.result.sah"));
}
