//! `run` on many units.

use std::process::Stdio;

use serde_json::json;

use crate::desk::{Desk, assert_has, column, gzip, small_unit, with_field};

/// `in/` holds a plain unit, a gzipped one that overflows and has no suffix, and other files.
fn desk() -> Desk {
    let desk = Desk::new();
    desk.put("in/a.wu", small_unit());
    desk.put("in/b.1.2", gzip(with_field(&small_unit(), "max_signals", "4")));
    desk.put("in/notes.txt", "from the spring");
    desk.put("in/c.3.4", "404 Not Found");
    desk.put("in/._a.wu", "what a Mac leaves behind");
    desk
}

#[test]
fn a_folder_gives_a_result_for_each_unit_and_one_table() {
    let desk = desk();
    let run = desk.ok("run in -o out/new --backend reference");
    assert_eq!(desk.list("out/new"), ["a.result.sah", "b.1.2.result.sah"]);
    let lines: Vec<Vec<_>> =
        run.stdout.lines().map(|line| line.split_whitespace().collect()).collect();
    assert_eq!(lines[1][..7], ["a", "0.4200°", "6", "3", "3", "2", "4"]);
    assert_eq!(lines[2].last(), Some(&"overflow"));
    assert_has(&run.stdout, &["Searched 2 units in", "on reference"]);
    assert_has(&run.stderr, &["not taken for work units in \"in\": \"c.3.4\"\n"]);
    assert_eq!(run.stderr.lines().filter(|line| line.starts_with("a: ")).count(), 18);
}

#[test]
fn a_bad_unit_is_reported_and_the_rest_go_on() {
    let desk = desk();
    desk.put("in/a2.wu", "");
    let units = &desk.json(2, "run missing.wu in -o out")["units"];
    assert_eq!(column(units, "status"), json!(["failed", "searched", "failed", "searched"]));
    assert_has(units[2]["error"].as_str().unwrap(), &["a2.wu", "empty"]);
    assert_eq!(desk.list("out"), ["a.result.sah", "b.1.2.result.sah"]);
}

#[test]
fn a_second_run_skips_what_is_finished_unless_forced() {
    let desk = desk();
    let [first, second, forced] = ["", "", "--force"]
        .map(|flag| desk.json(0, &format!("run in -o in {flag}"))["units"].take());
    assert_eq!(column(&second, "status"), json!(["skipped", "skipped"]));
    assert_eq!(column(&second, "counts"), column(&first, "counts"));
    assert_eq!(column(&second, "overflowed"), json!([false, true]));
    assert_eq!(column(&forced, "status"), json!(["searched", "searched"]));
}

#[test]
fn a_cut_off_result_and_that_of_a_changed_unit_are_redone() {
    let desk = desk();
    desk.ok("run in -o out");
    let whole = desk.read("out/a.result.sah");
    desk.put("out/a.result.sah", &whole[..whole.find("<spike>").unwrap()]);
    desk.put("in/b.1.2", with_field(&small_unit(), "max_signals", "5"));
    let units = &desk.json(0, "run in -o out")["units"];
    assert_eq!(column(units, "status"), json!(["searched", "searched"]));
    assert_eq!(desk.read("out/a.result.sah"), whole);
}

#[test]
fn namesakes_get_results_of_their_own_whatever_their_order() {
    let desk = desk();
    desk.put("other/a.wu.gz", gzip(with_field(&small_unit(), "name", "other")));
    let units = &desk.json(0, "run other in/a.wu ./in/a.wu -o out")["units"];
    assert_eq!(column(units, "name"), json!(["a-2", "a"]));
    assert_has(&desk.read("out/a-2.result.sah"), &["<name>other</name>"]);
    let units = &desk.json(0, "run in/a.wu other -o out")["units"];
    assert_eq!(column(units, "status"), json!(["skipped", "skipped"]));
}

#[test]
fn references_give_verdicts_and_the_exit_code() {
    let desk = desk();
    desk.ok("run in -o stock");
    assert_has(&desk.ok("run in -o out --reference stock").stdout, &["Strongly similar  100.0%"]);

    desk.put("stock/a.result.sah", with_field(&desk.read("stock/a.result.sah"), "freq", "1"));
    let units = &desk.json(1, "run in -o out --reference stock")["units"];
    assert_eq!(column(units, "verdict"), json!(["weakly_similar", "strongly_similar"]));

    std::fs::remove_file(desk.path("stock/a.result.sah")).unwrap();
    assert_has(&desk.exits(1, "run in -o out --reference stock").stdout, &["no reference"]);
}

#[test]
fn no_input_is_overwritten() {
    let desk = Desk::with_result();
    for line in [
        "run small.wu -o ./small.wu",
        "run small.wu --csv small.wu",
        "run small.wu --reference .",
        "run small.wu -o new.sah --reference . --csv small.result.sah",
        "report small.result.sah -o small.result.sah",
    ] {
        assert_has(&desk.exits(2, line).stderr, &["also an input"]);
    }
    assert_eq!(desk.read("small.wu"), small_unit());
}

#[test]
fn an_output_that_cannot_be_written_is_refused_before_the_search() {
    let run = desk().exits(2, "run in -o in/notes.txt/out");
    assert_has(&run.stderr, &["cannot write", "notes.txt"]);
    assert!(!run.stderr.contains("spike"), "{}", run.stderr);
}

#[test]
fn a_folder_without_units_is_an_error() {
    assert_has(&desk().exits(2, "run .").stderr, &["no work units"]);
}

#[test]
fn the_csv_has_every_signal_of_new_and_skipped_units() {
    let desk = desk();
    desk.ok("run in/a.wu -o out/");
    desk.ok("run in -o out --csv signals.csv");
    let mut table = csv::Reader::from_path(desk.path("signals.csv")).unwrap();
    let rows: Vec<std::collections::HashMap<String, String>> =
        table.deserialize().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 18 + 5 + 4);
    let first =
        ["unit", "kind", "best", "detection_frequency_hz", "delay_s"].map(|name| &rows[0][name]);
    assert_eq!(first, ["a", "triplet", "false", "1420019546.25", ""]);
}

#[test]
fn gpus_that_do_not_open_leave_auto_the_cpu_and_fail_cuda() {
    let desk = desk();
    assert_has(&desk.ok("run in -o out --device 98,99").stderr, &["GPU 98", "GPU 99"]);
    desk.exits(2, "run in -o none --device 98,99 --backend cuda");
    assert!(desk.list("none").is_empty());
}

#[test]
fn a_closed_pipe_is_no_error() {
    let desk = Desk::with_result();
    for line in ["run small.wu -o new.sah", "inspect small.result.sah --csv", "completions bash"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let stderr = Stdio::from(writer.try_clone().unwrap());
        assert!(
            desk.command(line).stdout(writer).stderr(stderr).status().unwrap().success(),
            "{line}"
        );
    }
    assert_eq!(desk.read("new.sah"), desk.read("small.result.sah"));
}

#[cfg(target_os = "linux")]
#[test]
fn an_answer_lost_to_a_full_disk_is_an_error() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let run = Desk::with_result().command("inspect small.wu").stdout(full).output().unwrap();
    assert_eq!(run.status.code(), Some(2));
}

#[cfg(unix)]
#[test]
fn a_result_goes_through_a_link_and_down_a_pipe() {
    let desk = Desk::with_result();
    desk.put("kept/old.sah", "");
    std::os::unix::fs::symlink("kept/old.sah", desk.path("link.sah")).unwrap();
    desk.ok("run small.wu -o link.sah");
    assert_eq!(desk.read("kept/old.sah"), desk.read("small.result.sah"));
    assert!(
        desk.ok("run small.wu -o /dev/stdout").stdout.starts_with(&desk.read("small.result.sah"))
    );
}
