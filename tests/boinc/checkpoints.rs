//! No ending loses a checkpoint, and no checkpoint changes a result.

use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::time::Instant;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::common::{Outcome, repo};
use crate::slot::Slot;
use crate::support::{DRIFT_SCAN, OVERFLOW, TRACKING, assert_has, read};

/// Of `wu-samples/drift-scan.wu`, part of the way through. Every release must resume from each.
fn stored(version: u32) -> String {
    read(repo(&format!("tests/boinc/data/version-{version}.state.sah")))
}

#[test]
fn a_checkpoint_of_every_format_version_is_resumed() {
    for version in 1..=2 {
        let slot = Slot::standalone(&DRIFT_SCAN.unit);
        slot.write("state.sah", stored(version));
        assert_eq!(slot.run("").code, Some(0));
        assert_has(&slot.log(), "Restarted at ");
        assert_eq!(slot.read("result.sah"), DRIFT_SCAN.result);
    }
}

#[test]
fn a_damaged_or_foreign_checkpoint_means_a_fresh_start_and_one_line() {
    let whole = stored(1);
    for (state, cause) in [
        (&*whole, "of another work unit"),
        (&whole[..whole.len() / 2], "damaged"),
        (&whole.replace("\"next_pair\":", "\"next_pair\":1"), "damaged"),
        (&whole.replace("checkpoint 1 ", "checkpoint 99 "), "unknown format version"),
        ("<ncfft>12</ncfft>\n", "not a waterhole checkpoint"),
    ] {
        let slot = Slot::standalone(&OVERFLOW.unit);
        slot.write("state.sah", state);
        assert_eq!(slot.run("").code, Some(0));
        assert_has(&slot.log(), &format!("{cause}; starting from the beginning\n"));
        assert_eq!(slot.log().matches("state.sah").count(), 1);
        assert_eq!(slot.read("result.sah"), OVERFLOW.result);
    }
}

#[test]
fn a_signal_ends_the_app_as_if_it_were_not_caught() {
    for signal in [libc::SIGINT, libc::SIGTERM] {
        let slot = Slot::standalone(&DRIFT_SCAN.unit);
        let mut app = slot.start_and_checkpoint();
        // SAFETY: the process is our child, and has not been reaped.
        unsafe { libc::kill(app.0.id() as i32, signal) };
        assert_eq!(app.wait().signal(), Some(signal));
        assert_has(&slot.log(), "Stopped by a signal.");
        assert!(slot.has("state.sah") && !slot.has("boinc_finish_called"));
    }
}

/// Runs the app where a write fails once its file has 2000 bytes.
fn run_on_full_disk(slot: &Slot) -> Outcome {
    let limit_files = || {
        // SAFETY: both calls only set this process's own attributes.
        unsafe {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 2000, rlim_max: 2000 });
        }
        Ok(())
    };
    let mut command = slot.command("--checkpoint-period 0");
    // SAFETY: the closure neither allocates nor locks.
    unsafe { command.pre_exec(limit_files) }.output().unwrap().into()
}

#[test]
fn a_full_disk_is_named_and_leaves_the_last_checkpoint_whole() {
    let slot = Slot::standalone(&DRIFT_SCAN.unit);
    slot.write("state.sah", stored(1));
    assert_eq!(run_on_full_disk(&slot).code, Some(253));
    assert_has(&slot.log(), "error -3 Can't write to file -- disk full?\ncannot write state.sah");
    assert_eq!(slot.read("state.sah"), stored(1));
}

#[test]
fn under_a_client_a_full_disk_only_postpones_the_task() {
    let slot = Slot::of_client(&DRIFT_SCAN.unit, "");
    slot.write("state.sah", stored(1));
    assert_eq!(run_on_full_disk(&slot).code, Some(0));
    assert_has(&slot.read("boinc_temporary_exit"), "disk full");
    assert!(!slot.has("boinc_finish_called"));
    assert_eq!(slot.read("state.sah"), stored(1));
}

/// `WATERHOLE_KILLS` sets the number of kills.
#[test]
fn kills_at_random_moments_never_change_a_result() {
    let wanted = std::env::var("WATERHOLE_KILLS").map_or(12, |kills| kills.parse().unwrap());
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[5; 32]);
    for case in [&*DRIFT_SCAN, &TRACKING, &OVERFLOW] {
        let (slot, start) = (Slot::standalone(&case.unit), Instant::now());
        assert_eq!(slot.run("").code, Some(0));
        let undisturbed = start.elapsed();

        let mut kills = 0;
        while 3 * kills < wanted || !slot.log().contains("Restarted at") {
            fs::remove_file(slot.path("result.sah")).unwrap();
            loop {
                let threads = random.random_range(1..=2);
                let mut app = slot.start(&format!("--checkpoint-period 0 --nthreads {threads}"));
                std::thread::sleep(undisturbed.mul_f64(random.random_range(0.0..0.8)));
                app.0.kill().unwrap();
                let status = app.wait();
                if status.success() || slot.has("result.sah") {
                    assert_eq!(slot.read("result.sah"), case.result, "{}", slot.log());
                }
                if status.success() {
                    break;
                }
                assert_eq!(status.signal(), Some(libc::SIGKILL), "{}", slot.log());
                kills += 1;
            }
        }
        assert!(!slot.log().contains("from the beginning"), "{}", slot.log());
        println!("{kills} kills, {} restarts", slot.log().matches("Restarted at").count());
    }
}
