//! The app under a stand-in for the client, which can look at every message.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::process::Command;

use crate::slot::{SLOWLY, Slot};
use crate::support::{DRIFT_SCAN, OVERFLOW, Process, assert_has, wait_until, wait_until_idle};

#[test]
fn the_result_goes_behind_the_link_and_the_last_status_says_done() {
    let fields = "<wu_cpu_time>100</wu_cpu_time><fraction_done_end>0.5</fraction_done_end>";
    let slot = Slot::of_client(&DRIFT_SCAN.unit, fields);
    assert_eq!(slot.run("").code, Some(0));
    assert_eq!(slot.read("project/out"), DRIFT_SCAN.result);
    assert_has(&slot.read("result.sah"), "<soft_link>");
    assert_eq!(slot.read("boinc_finish_called"), "0\n");
    let status = slot.status();
    assert!(status.fraction == 0.5 && status.cpu_s > 100.0, "{status:?}");
    assert!(!slot.has("project/waterhole_kernel_cache"));

    // As when a quit crosses the finish.
    assert_eq!(slot.run("").code, Some(0));
    assert_has(&slot.log(), "Restarted at 100.00 percent.");
    assert_eq!(slot.read("project/out"), DRIFT_SCAN.result);
}

#[test]
fn a_task_pauses_without_a_checkpoint_and_saves_its_work_on_quit() {
    let slot = Slot::of_client(&DRIFT_SCAN.unit, "<wu_cpu_time>7</wu_cpu_time>");
    slot.write("boinc_finish_called", "0\n");
    let mut app = slot.start("--backend reference");
    let progress_beyond = |fraction| loop {
        let status = slot.status();
        assert_eq!(status.checkpoint_cpu_s, 7.0);
        if status.fraction > fraction {
            break status.fraction;
        }
    };
    let mut fraction = 0.0;
    for order in ["<resume/>", "<quit/>"] {
        fraction = progress_beyond(fraction);
        slot.order("<suspend/>");
        wait_until_idle(app.0.id());
        assert!(!slot.has("state.sah"));
        slot.order(order);
    }
    assert_eq!(app.wait().code(), Some(0));
    assert!(slot.status().checkpoint_cpu_s > 7.0);
    assert!(!slot.has("boinc_finish_called") && !slot.has("project/out"));

    assert_eq!(slot.run("").code, Some(0));
    assert_has(&slot.log(), "Restarted at ");
    assert_eq!(slot.read("project/out"), DRIFT_SCAN.result);
}

#[test]
fn an_abort_is_exit_code_194() {
    let slot = Slot::of_client(&DRIFT_SCAN.unit, "");
    let mut app = slot.start(SLOWLY);
    slot.order("<abort/>");
    assert_eq!(app.wait().code(), Some(194));
    assert!(!slot.has("boinc_finish_called") && !slot.has("project/out"));
}

#[test]
fn a_task_leaves_when_its_client_dies() {
    let client = Process(Command::new("sleep").arg("600").spawn().unwrap());
    let slot =
        Slot::of_client(&DRIFT_SCAN.unit, &format!("<client_pid>{}</client_pid>", client.0.id()));
    let mut app = slot.start(SLOWLY);
    slot.order("<suspend/>");
    drop(client);
    assert_eq!(app.wait().code(), Some(0));
    assert_has(&slot.log(), "the client is gone");
    assert!(!slot.has("boinc_finish_called"));
}

#[test]
fn a_quit_is_obeyed_even_when_the_search_is_stuck() {
    let slot = Slot::of_client("", "");
    slot.write("work_unit.sah", "<soft_link>pipe</soft_link>");
    assert!(Command::new("mkfifo").arg(slot.path("pipe")).status().unwrap().success());
    let mut app = slot.start("");
    slot.order("<quit/>");
    assert_eq!(app.wait().code(), Some(0));
    assert!(!slot.has("boinc_finish_called"));
}

#[test]
fn a_task_waits_for_the_posix_lock_of_another_app() {
    let slot = Slot::of_client(&OVERFLOW.unit, "");
    let lock = File::create(slot.path("boinc_lockfile")).unwrap();
    // SAFETY: the descriptor is open.
    assert_eq!(unsafe { libc::lockf(lock.as_raw_fd(), libc::F_TLOCK, 0) }, 0);
    let mut app = slot.start("");
    wait_until("the app to wait", || slot.log().contains("Another process"));
    assert!(!slot.log().contains("Searching"));
    drop(lock);
    assert_eq!(app.wait().code(), Some(0));
    assert_eq!(slot.read("project/out"), OVERFLOW.result);
}

#[test]
fn a_gpu_task_with_no_card_is_postponed_and_never_takes_the_cpu() {
    for (gpu_type, maker, flags) in
        [("NVIDIA", "NVIDIA", ""), ("NVIDIA", "NVIDIA", "--backend auto"), ("ATI", "AMD", "")]
    {
        let gpu = format!("<gpu_type>{gpu_type}</gpu_type><gpu_device_num>99</gpu_device_num>");
        let slot = Slot::of_client(&DRIFT_SCAN.unit, &gpu);
        assert_eq!(slot.run(flags).code, Some(0));
        let mark = slot.read("boinc_temporary_exit");
        let ["300", reason, "notice"] = mark.lines().collect::<Vec<_>>()[..] else {
            panic!("{mark}")
        };
        assert!(
            reason.starts_with(&format!("No usable {maker} GPU")) && reason.len() < 255,
            "{reason}"
        );
        assert!(!slot.has("boinc_finish_called") && !slot.has("project/out"));
        assert!(slot.has("project/waterhole_kernel_cache"));
    }
}

#[test]
fn no_text_of_init_data_reaches_the_log() {
    let slot = Slot::of_client(&OVERFLOW.unit, "<ncpus>secret <checkpoint_period><comm_obj_name>");
    assert_eq!(slot.run("-verbose").code, Some(0));
    assert_has(&slot.log(), "ignoring ncpus");
    assert!(!slot.log().contains("secret"));
}

#[test]
fn memory_that_is_too_short_means_standalone() {
    let slot = Slot::of_client(&OVERFLOW.unit, "");
    slot.write("boinc_mmap_file", [0; 100]);
    assert_eq!(slot.run("").code, Some(0));
    assert_has(&slot.log(), "Will run in standalone mode.");
    assert_eq!(slot.read("project/out"), OVERFLOW.result);
    assert_eq!(slot.read("boinc_mmap_file").len(), 100);
}
