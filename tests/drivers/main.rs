//! Without a usable GPU, `auto` takes the CPU and says why, and the GPU's own backend fails
//! with the cause.
#![cfg(target_os = "linux")]

#[path = "../common/mod.rs"]
mod common;
mod opencl;
// These are only compiled here so that they are linted. The tests build each as a library.
#[cfg(clippy)]
mod opencl_stand_in;
#[cfg(clippy)]
mod stand_in;

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use common::Outcome;

static DRIVER_FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("stand-in-driver");
    std::fs::create_dir_all(&folder).unwrap();
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--crate-type=cdylib", "-o"]).arg(folder.join("libcuda.so"));
    assert!(rustc.arg(common::repo("tests/drivers/stand_in.rs")).status().unwrap().success());
    folder
});

/// The program, on a machine with a driver of this CUDA version, `cuInit` status and card.
fn with_driver(version: i32, init: i32, major: i32) -> impl Fn() -> Command {
    move || {
        let mut program = common::program();
        program.env("LD_LIBRARY_PATH", &*DRIVER_FOLDER);
        program.env("OCL_ICD_VENDORS", DRIVER_FOLDER.join("no-vendors"));
        for (name, value) in [("VERSION", version), ("INIT", init), ("MAJOR", major)] {
            program.env(format!("STAND_IN_{name}"), value.to_string());
        }
        program
    }
}

fn assert_passed_over(program: impl Fn() -> Command, backend: &str, device: &str, cause: &str) {
    let folder = tempfile::tempdir().unwrap();
    let result = folder.path().join("result.sah");
    let run = |backend| -> Outcome {
        let mut program = program();
        program.arg("run").arg(common::repo("wu-samples/fast-slew.wu")).arg("-o").arg(&result);
        program.args(["--backend", backend, "--device", device]).output().unwrap().into()
    };
    let gpu = run(backend);
    assert!(gpu.code == Some(2) && gpu.stderr.contains(cause) && !result.exists(), "{gpu:?}");
    let auto = run("auto");
    assert!(auto.code == Some(0) && auto.stderr.contains(cause) && result.exists(), "{auto:?}");
    assert!(auto.stderr.contains("using the CPU"), "{auto:?}");
}

#[test]
fn a_machine_without_the_gpu() {
    let devices = common::waterhole(&[&"devices"]);
    assert_eq!(devices.code, Some(0));
    let has_driver = !devices.stdout.contains("no NVIDIA driver");
    assert_passed_over(
        common::program,
        "cuda",
        "99",
        if has_driver { "GPU 99" } else { "no NVIDIA driver" },
    );
}

#[test]
fn a_driver_that_is_too_old() {
    assert_passed_over(
        with_driver(11_080, 0, 8),
        "cuda",
        "0",
        "it has CUDA 11.8, and 12.0 or later",
    );
}

#[test]
fn a_driver_that_does_not_start() {
    assert_passed_over(with_driver(12_000, 100, 8), "cuda", "0", "no device (code 100)");
}

#[test]
fn a_status_that_is_newer_than_the_program() {
    assert_passed_over(with_driver(13_000, 1226, 8), "cuda", "0", "(code 1226)");
}

#[test]
fn a_card_that_is_too_old() {
    assert_passed_over(with_driver(12_000, 0, 6), "cuda", "0", "GPU 0, Stand-in is too old");
}

#[test]
fn a_wrong_device_number() {
    assert_passed_over(with_driver(12_000, 0, 8), "cuda", "1", "there is no GPU 1");
}

#[test]
fn a_card_whose_memory_is_full() {
    assert_passed_over(with_driver(12_000, 0, 8), "cuda", "0", "out of memory");
}

#[test]
fn devices_lists_the_cards_as_the_driver_numbers_them() {
    let listed: Outcome =
        with_driver(12_000, 0, 6)().args(["devices", "--json"]).output().unwrap().into();
    let listed: serde_json::Value = serde_json::from_str(&listed.stdout).unwrap();
    let card = serde_json::json!({
        "number": 0, "name": "Stand-in", "capability": [6, 0], "memory_bytes": 4u64 << 30, "supported": false,
    });
    assert_eq!(listed["gpus"], serde_json::json!([card]));
}

#[test]
fn selftest_does_not_pass_a_card_that_it_cannot_open() {
    let tested: Outcome = with_driver(12_000, 0, 8)().arg("selftest").output().unwrap().into();
    assert!(tested.code == Some(2) && tested.stderr.contains("out of memory"), "{tested:?}");
}

#[test]
fn no_entry_point_panics_on_a_driver_that_lacks_most_functions() {
    let folder = tempfile::tempdir().unwrap();
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-o"]).arg(folder.path().join("libcuda.so"));
    assert!(
        compiler.arg(common::repo("tests/boinc/data/hollow_driver.c")).status().unwrap().success()
    );
    let program = || {
        let mut program = common::program();
        program.env("LD_LIBRARY_PATH", folder.path()).current_dir(folder.path());
        program.env("OCL_ICD_VENDORS", folder.path().join("no-vendors"));
        program
    };
    let cause = "the NVIDIA driver is broken, for it lacks cuDevicePrimaryCtxSetFlags";
    assert_passed_over(program, "cuda", "0", cause);
    for arguments in [&["selftest"][..], &["bench", "--backend", "cuda"]] {
        let outcome: Outcome = program().args(arguments).output().unwrap().into();
        assert!(outcome.code == Some(2) && outcome.stderr.contains(cause), "{outcome:?}");
    }
    let listed: Outcome = program().arg("devices").output().unwrap().into();
    assert!(listed.code == Some(0) && listed.stdout.contains("GPU 0, Hollow"), "{listed:?}");
}
