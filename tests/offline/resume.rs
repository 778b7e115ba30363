//! `run` after Ctrl-C or a kill.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::desk::{Desk, assert_has};

const RUN: &str = "run slow.wu --backend reference --threads 1";
const CHECKPOINT: &str = "slow.result.sah.checkpoint";

/// Sends a signal to a run as soon as it has made progress, and gives the signal that it died of.
fn interrupt(desk: &Desk, signal: i32) -> Option<i32> {
    let mut run = desk.command(&format!("{RUN} --checkpoint-period 0"));
    let mut run = run.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !desk.path(CHECKPOINT).exists() {
        assert!(run.try_wait().unwrap().is_none(), "the run ended with no checkpoint");
        std::thread::sleep(Duration::from_millis(1));
    }
    let kill = format!("kill -{signal} {}", run.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    run.wait().unwrap().signal()
}

#[test]
fn a_stopped_run_carries_on_to_the_same_bytes() {
    let desk = Desk::new();
    let recipe = r#"{"samples": 131072, "chirps": [[30, 16384]], "analysis": {"spike_thresh": 15},
        "signals": [{"kind": "tone", "freq_hz": 100, "power": 0.0005}]}"#;
    desk.put("slow.json", recipe);
    desk.ok("synth slow.json -o slow.wu");
    desk.ok("run slow.wu -o undisturbed.sah");

    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGKILL] {
        assert_eq!(interrupt(&desk, signal), Some(signal));
        assert!(!desk.path("slow.result.sah").exists());
        assert_has(&desk.ok("run slow.wu").stderr, &["resuming"]);
        assert_eq!(desk.read("slow.result.sah"), desk.read("undisturbed.sah"), "{signal}");
        assert!(!desk.path(CHECKPOINT).exists());
        std::fs::remove_file(desk.path("slow.result.sah")).unwrap();
    }
}

#[test]
fn a_damaged_checkpoint_means_a_fresh_start() {
    let desk = Desk::with_result();
    desk.put("new.sah.checkpoint", "waterhole checkpoint 1 00000000\n{");
    assert_has(&desk.ok("run small.wu -o new.sah").stderr, &["damaged", "from the beginning"]);
    assert_eq!(desk.read("new.sah"), desk.read("small.result.sah"));
}
