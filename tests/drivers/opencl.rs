//! OpenCL, on whatever device the machine has, and behind a stand-in library that adds faults.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use crate::common::{self, Outcome};
use crate::{assert_passed_over, with_driver};

/// The stand-in, if the machine has a device for it to stand before.
static STAND_IN: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    listed(common::program())["opencl"].get(0)?;
    let library = scratch("libstand_in_opencl.so");
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--crate-type=cdylib", "-o"]).arg(&library);
    rustc.arg("-Clink-args=-Wl,--no-as-needed -l:libOpenCL.so.1");
    assert!(
        rustc.arg(common::repo("tests/drivers/opencl_stand_in.rs")).status().unwrap().success()
    );
    Some(library)
});

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

fn listed(mut program: Command) -> Value {
    let listed: Outcome = program.args(["devices", "--json"]).output().unwrap().into();
    serde_json::from_str(&listed.stdout).unwrap()
}

/// The program, on a machine with no CUDA and the stand-in's GPU.
fn with_fault(fault: &'static str) -> Option<impl Fn() -> Command> {
    let Some(library) = &*STAND_IN else {
        common::skip("OpenCL: install a driver, such as pocl-opencl-icd");
        return None;
    };
    Some(move || {
        let mut program = common::program();
        program.env("OPENCL_DYLIB_PATH", library).env("STAND_IN_FAULT", fault);
        program.env("CUDA_VISIBLE_DEVICES", "").env("WATERHOLE_CACHE", scratch(fault));
        // PoCL would otherwise compile each kernel twice.
        program.env("POCL_WORK_GROUP_SPECIALIZATION", "0");
        program
    })
}

/// Searches a sample. Gives what was printed, and the result.
fn run(mut program: Command, backend: &str) -> (Outcome, Option<Vec<u8>>) {
    let folder = tempfile::tempdir().unwrap();
    let result = folder.path().join("result.sah");
    program.arg("run").arg(common::repo("wu-samples/fast-slew.wu")).arg("-o").arg(&result);
    program.args(["--backend", backend]).env("WATERHOLE_LOG", "debug");
    (program.output().unwrap().into(), fs::read(result).ok())
}

fn assert_auto_says(program: Command, cause: &str) {
    let (auto, result) = run(program, "auto");
    assert!(auto.code == Some(0) && result.is_some(), "{auto:?}");
    let says = |line: &str| line.contains("using the CPU") && line.contains(cause);
    assert!(auto.stderr.lines().any(says), "{auto:?}");
}

#[test]
fn a_device_gives_the_cpus_bytes_from_source_from_the_cache_and_past_a_damaged_cache() {
    let Some(program) = with_fault("none") else { return };
    let (_, expected) = run(program(), "cpu");
    let assert_same = |logged: &str, not_logged: &str| {
        let (opencl, result) = run(program(), "opencl");
        assert!(result.is_some() && result == expected, "{opencl:?}");
        assert!(
            opencl.stderr.contains(logged) && !opencl.stderr.contains(not_logged),
            "{opencl:?}"
        );
    };
    _ = fs::remove_dir_all(scratch("none"));
    assert_same("built multibeam", "from the cache");
    assert_same("from the cache", "built multibeam");
    let smallest = fs::read_dir(scratch("none")).unwrap().map(|file| file.unwrap().path());
    let smallest = smallest.min_by_key(|path| path.metadata().unwrap().len()).unwrap();
    let bytes = fs::read(&smallest).unwrap();
    fs::write(&smallest, &bytes[..bytes.len() / 2]).unwrap();
    assert_same("built multibeam", "cannot build");
}

#[test]
fn a_card_on_two_platforms_is_listed_once_under_its_makers() {
    let Some(program) = with_fault("none") else { return };
    let listed = listed(program());
    let [card] = &listed["opencl"].as_array().unwrap()[..] else { panic!("{listed}") };
    assert_eq!((&card["platform"], &card["vendor"]), (&"Stand-in".into(), &"amd".into()));
    assert_eq!(card["number"], 0);
}

#[test]
fn other_makers_cards_are_numbered_after_nvidias() {
    let Some(program) = with_fault("none") else { return };
    let mut both = with_driver(12_000, 0, 8)();
    both.env_remove("OCL_ICD_VENDORS");
    both.envs(program().get_envs().map(|(name, value)| (name, value.unwrap())));
    assert_eq!(listed(both)["opencl"][0]["number"], 1);
}

#[test]
fn auto_never_takes_a_device_that_is_no_gpu() {
    let Some(_) = with_fault("none") else { return };
    let listed = listed(common::program());
    let is_processor = |card: &&Value| card["is_gpu"] == false;
    if let Some(card) = listed["opencl"].as_array().unwrap().iter().find(is_processor) {
        let number = card["number"].to_string();
        let mut program = common::program();
        program.arg("run").arg(common::repo("wu-samples/fast-slew.wu"));
        program.args(["--device", &number, "-o"]).arg(scratch("on-the-cpu.sah"));
        _ = fs::remove_file(scratch("on-the-cpu.sah"));
        let auto: Outcome = program.output().unwrap().into();
        let cause = format!("OpenCL has no GPU {number}");
        assert!(auto.code == Some(0) && auto.stderr.contains(&cause), "{auto:?}");
    }
}

#[test]
fn a_machine_without_opencl() {
    let program = || {
        let mut program = common::program();
        program.env("OCL_ICD_VENDORS", scratch("no-vendors")).env("CUDA_VISIBLE_DEVICES", "");
        program
    };
    assert_passed_over(program, "opencl", "0", "no OpenCL driver is installed");
}

#[test]
fn a_platform_without_devices() {
    let Some(program) = with_fault("empty") else { return };
    assert_passed_over(program, "opencl", "0", "the OpenCL driver has no device");
}

#[test]
fn a_device_with_too_little_local_memory() {
    let Some(program) = with_fault("small") else { return };
    assert_passed_over(program, "opencl", "0", "it has 16 KiB of local memory, and 32 are needed");
}

#[test]
fn a_driver_that_cannot_build_the_kernels() {
    let Some(program) = with_fault("unbuildable") else { return };
    assert_passed_over(&program, "opencl", "0", "Update the driver");
    let (opencl, _) = run(program(), "opencl");
    assert!(opencl.stderr.contains("the stand-in refuses"), "{opencl:?}");
}

#[test]
fn a_device_that_gives_wrong_answers() {
    let Some(program) = with_fault("wrong") else { return };
    assert_auto_says(program(), "gave wrong answers");
    let (opencl, result) = run(program(), "opencl");
    assert!(opencl.code == Some(1) && result.is_none(), "{opencl:?}");
    assert!(opencl.stderr.contains("the self-test failed"), "{opencl:?}");
}

#[test]
fn a_device_that_is_slower_than_the_processor() {
    let Some(program) = with_fault("slow") else { return };
    assert_auto_says(program(), "times as long as the CPU");
}

#[test]
fn a_device_that_is_lost() {
    let Some(program) = with_fault("lost") else { return };
    assert_auto_says(program(), "CL_OUT_OF_RESOURCES");
    let (opencl, result) = run(program(), "opencl");
    assert!(opencl.code == Some(1) && result.is_none(), "{opencl:?}");
    assert!(opencl.stderr.contains("CL_OUT_OF_RESOURCES"), "{opencl:?}");
}
