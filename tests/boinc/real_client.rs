//! Tasks under the real, unmodified client.

use std::fs;
use std::process::Command;

use crate::client::Client;
use crate::common::repo;
use crate::support::{assert_has, inside, read, wait_until, wait_until_idle};

#[test]
fn a_task_is_run_uploaded_and_reported() {
    let Some(mut client) = Client::with_task("") else { return };
    client.install("--no-cuda");
    client.start();
    assert_has(client.succeeds(), "Searching on cpu");
    let report = client.report();
    assert!(inside(report, "final_cpu_time").unwrap().parse::<f64>().unwrap() > 0.0);
}

#[test]
fn a_task_is_suspended_and_resumed() {
    let Some(client) = Client::in_mid_task(|_| {}) else { return };
    let pid = client.task_pid();
    client.order("suspend");
    wait_until_idle(pid);
    assert!(!client.path("slots/0/boinc_finish_called").exists());
    client.order("resume");
    assert!(!client.succeeds().contains("Restarted"));
}

#[test]
fn a_task_outlasts_a_restart_of_the_client() {
    let Some(mut client) = Client::in_mid_task(|_| {}) else { return };
    client.quit();
    client.start();
    let log = client.succeeds();
    assert_has(log, "Stopped by the client.");
    assert_has(log, "Restarted at ");
}

#[test]
fn a_task_outlasts_the_death_of_the_client() {
    let Some(mut client) = Client::in_mid_task(|_| {}) else { return };
    client.kill();
    wait_until("the app to leave", || !client.path("slots/0/boinc_lockfile").exists());
    client.start();
    let log = client.succeeds();
    assert_has(log, "the client is gone");
    assert_has(log, "Restarted at ");
}

#[test]
fn a_task_is_aborted() {
    let Some(client) = Client::in_mid_task(|_| {}) else { return };
    client.order("abort");
    client.wait_for_line("Computation for task wu1_0 finished");
    client.ask(&["--project", &client.server.url(), "update"]);
    assert_has(client.report(), "<state>6</state>");
    assert_has(client.report(), "Aborted by the client.");
    assert_eq!(client.server.upload.get(), None);
}

#[test]
fn a_version_without_an_api_version_talks_through_system_v_memory() {
    let Some(client) = Client::in_mid_task(|client| {
        let path = client.project().join("app_info.xml");
        fs::write(&path, read(&path).replace("<api_version>7.20.5</api_version>", "")).unwrap();
    }) else {
        return;
    };
    assert!(!client.path("slots/0/boinc_mmap_file").exists());
    client.succeeds();
}

#[test]
fn a_gpu_task_with_no_usable_card_waits_and_tells_the_volunteer() {
    let Some(mut client) = Client::with_task("cuda") else { return };
    let mut compile = Command::new("cc");
    compile.args(["-shared", "-fPIC", "-o"]).arg(client.path("libcuda.so"));
    assert!(compile.arg(repo("tests/boinc/data/hollow_driver.c")).status().unwrap().success());
    client.install("--cuda");
    client.start();
    client.wait_for_line("postponed for 300 seconds: No usable NVIDIA GPU");
    assert_has(&client.ask(&["--get_tasks"]), "state: downloaded");
    assert!(!client.project().join("wu1_0_0").exists());
}

#[test]
fn a_task_queued_for_another_makers_gpu_is_finished_after_an_install() {
    let Some(mut client) = Client::with_task("opencl_ati5") else { return };
    let old = "<app_info><app_version><app_name>setiathome_v8</app_name>
        <version_num>900</version_num><plan_class>opencl_ati5</plan_class>
        <coproc><type>ATI</type><count>1</count></coproc></app_version></app_info>";
    fs::write(client.project().join("app_info.xml"), old).unwrap();
    client.install("--no-cuda");
    client.start();
    assert_has(client.succeeds(), "Searching on cpu");
}
