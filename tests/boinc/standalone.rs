//! The app with no client: as a drop-in for the stock one, and under benchMT.

use std::fs;

use crate::common::{repo, waterhole};
use crate::slot::Slot;
use crate::support::{DRIFT_SCAN, OVERFLOW, assert_has, read, sample};

#[test]
fn a_run_leaves_the_stock_files_and_lines() {
    let slot = Slot::standalone(&DRIFT_SCAN.unit);
    let outcome = slot.run("-standalone --nographics");
    assert_eq!((outcome.code, &*outcome.stdout), (Some(0), ""));
    assert_eq!(slot.read("result.sah"), DRIFT_SCAN.result);
    assert_eq!(slot.read("boinc_finish_called"), "0\n");
    assert!(!slot.has("boinc_lockfile") && !slot.has("state.sah"));

    let log = slot.log();
    assert_eq!(log, outcome.stderr);
    for line in [
        "\nWork Unit Info:\n...............\nWU true angle range is :  0.420000\n",
        "time=76.77, period=1.049, d_freq=1420015487.67, score=1.565, chirp=0, fft_len=256 \n",
        "time=87.24, delay=4.9152, d_freq=1420019531.09, chirp=-0.0018485, fft_len=128k\n",
        "\nBest gaussian: peak=3.576",
        "\n\nFlopcounter: ",
        "\n\nSpike count:    5\nAutocorr count: 2\nPulse count:    5\nTriplet count:  2\n\
         Gaussian count: 6\n",
        "): called boinc_finish(0)\n",
    ] {
        assert_has(&log, line);
    }
    assert!(!log.contains("result_overflow"));
}

#[test]
fn an_overflow_is_a_success_that_the_log_announces() {
    let slot = Slot::standalone(&OVERFLOW.unit);
    assert_eq!(slot.run("-v 0").code, Some(0));
    assert_eq!(slot.read("result.sah"), OVERFLOW.result);
    assert_has(&slot.log(), "SETI@Home Informational message -9 result_overflow\nNOTE: ");
    assert!(!slot.log().contains("peak="));
}

#[test]
fn under_benchmt_the_log_goes_only_to_the_file() {
    let slot = Slot::standalone(&DRIFT_SCAN.unit);
    slot.write("init_data.xml", "<app_init_data><app_name>x</app_name></app_init_data>");
    let outcome = slot.run("");
    assert_eq!((outcome.code, &*outcome.stderr), (Some(0), ""));
    assert_eq!(slot.read("result.sah"), DRIFT_SCAN.result);
    assert_has(&slot.log(), "Spike count:    5");
}

#[test]
fn a_dangling_symlink_is_written_through() {
    let slot = Slot::standalone(&OVERFLOW.unit);
    fs::create_dir(slot.path("project")).unwrap();
    std::os::unix::fs::symlink("project/out", slot.path("result.sah")).unwrap();
    assert_eq!(slot.run("").code, Some(0));
    assert!(slot.path("result.sah").is_symlink());
    assert_eq!(slot.read("project/out"), OVERFLOW.result);
}

#[test]
fn bad_units_get_the_stock_codes() {
    let unit = sample("drift-scan");
    let (header, data) = unit.split_once("<data ").unwrap();
    let short =
        format!("{header}<data {}\n</data>", data.lines().take(9).collect::<Vec<_>>().join("\n"));
    for (unit, code, message) in [
        ("<soft_link>nowhere</soft_link>", -5, "Can't open file\nnowhere: "),
        (&unit.replace("<nsamples>1048576<", "<nsamples>0<"), -6, "Bad workunit header\n"),
        (&read(repo("validation/drift-scan.result.sah")), -6, "Bad workunit header\n"),
        (&short, -7, "Garbled encoded workunit\n"),
        (header, -112, "Unknown error\n"),
    ] {
        let slot = Slot::standalone(unit);
        assert_eq!(slot.run("").code, Some(256 + code), "{message}");
        assert_has(&slot.log(), &format!("SETI@home error {code} {message}"));
        assert_eq!(slot.read("boinc_finish_called"), format!("{code}\n"));
        assert!(!slot.log().contains(['<', '>']) && !slot.has("result.sah"));
    }
}

#[test]
fn a_result_that_cannot_be_created_is_found_out_before_the_search() {
    let slot = Slot::standalone(sample("drift-scan"));
    fs::create_dir(slot.path("result.sah")).unwrap();
    assert_eq!(slot.run("").code, Some(255));
    assert_has(&slot.log(), "SETI@home error -1 Can't create file");
    assert!(!slot.log().contains("Searching"));
}

#[test]
fn outside_a_slot_nothing_is_written() {
    let slot = Slot::standalone("");
    fs::remove_file(slot.path("work_unit.sah")).unwrap();
    for (flags, code, words) in [("", 251, "waterhole --help"), ("-sbs 256", 1, "bad arg: -sbs\n")]
    {
        let outcome = slot.run(flags);
        assert_eq!(outcome.code, Some(code));
        assert_has(&outcome.stderr, words);
    }
    assert_eq!(slot.path("").read_dir().unwrap().count(), 0);
}

#[test]
fn the_version_is_given_in_the_stock_words_too() {
    let outcome = waterhole(&[&"-version"]);
    assert_eq!(outcome.code, Some(0));
    assert_has(&outcome.stdout, env!("CARGO_PKG_VERSION"));
    assert_has(&outcome.stdout, "SETI@home client.\nVersion: 8.00\n");
}

#[test]
fn a_missing_gpu_is_a_failure_when_no_client_will_try_again() {
    let slot = Slot::standalone(sample("drift-scan"));
    let outcome = slot.run("-device 99");
    assert_eq!(outcome.code, Some(1));
    assert_has(&outcome.stderr, "No usable NVIDIA GPU");
    assert!(!slot.has("result.sah") && !slot.has("boinc_finish_called"));
}
