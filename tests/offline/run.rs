//! `run` on many units.

use std::process::Stdio;

use serde_json::json;

use crate::work_folder::{WorkFolder, assert_has, column, gzip, small_unit, with_field};

/// `in/` holds a plain unit, a gzipped one that overflows and has no suffix, and other files.
fn work_folder() -> WorkFolder {
    let work_folder = WorkFolder::new();
    work_folder.put("in/a.wu", small_unit());
    work_folder.put("in/b.1.2", gzip(with_field(&small_unit(), "max_signals", "4")));
    work_folder.put("in/notes.txt", "from the spring");
    work_folder.put("in/c.3.4", "404 Not Found");
    work_folder.put("in/._a.wu", "what a Mac leaves behind");
    work_folder
}

#[test]
fn a_folder_gives_a_result_for_each_unit_and_one_table() {
    let work_folder = work_folder();
    let run = work_folder.ok("run in -o out/new --backend reference");
    assert_eq!(work_folder.list("out/new"), ["a.result.sah", "b.1.2.result.sah"]);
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
    let work_folder = work_folder();
    work_folder.put("in/a2.wu", "");
    let units = &work_folder.json(2, "run missing.wu in -o out")["units"];
    assert_eq!(column(units, "status"), json!(["failed", "searched", "failed", "searched"]));
    assert_has(units[2]["error"].as_str().unwrap(), &["a2.wu", "empty"]);
    assert_eq!(work_folder.list("out"), ["a.result.sah", "b.1.2.result.sah"]);
}

#[test]
fn a_second_run_skips_what_is_finished_unless_forced() {
    let work_folder = work_folder();
    let [first, second, forced] = ["", "", "--force"]
        .map(|flag| work_folder.json(0, &format!("run in -o in {flag}"))["units"].take());
    assert_eq!(column(&second, "status"), json!(["skipped", "skipped"]));
    assert_eq!(column(&second, "counts"), column(&first, "counts"));
    assert_eq!(column(&second, "overflowed"), json!([false, true]));
    assert_eq!(column(&forced, "status"), json!(["searched", "searched"]));
}

#[test]
fn a_cut_off_result_and_that_of_a_changed_unit_are_redone() {
    let work_folder = work_folder();
    work_folder.ok("run in -o out");
    let whole = work_folder.read("out/a.result.sah");
    work_folder.put("out/a.result.sah", &whole[..whole.find("<spike>").unwrap()]);
    work_folder.put("in/b.1.2", with_field(&small_unit(), "max_signals", "5"));
    let units = &work_folder.json(0, "run in -o out")["units"];
    assert_eq!(column(units, "status"), json!(["searched", "searched"]));
    assert_eq!(work_folder.read("out/a.result.sah"), whole);
}

#[test]
fn namesakes_get_results_of_their_own_whatever_their_order() {
    let work_folder = work_folder();
    work_folder.put("other/a.wu.gz", gzip(with_field(&small_unit(), "name", "other")));
    let units = &work_folder.json(0, "run other in/a.wu ./in/a.wu -o out")["units"];
    assert_eq!(column(units, "name"), json!(["a-2", "a"]));
    assert_has(&work_folder.read("out/a-2.result.sah"), &["<name>other</name>"]);
    let units = &work_folder.json(0, "run in/a.wu other -o out")["units"];
    assert_eq!(column(units, "status"), json!(["skipped", "skipped"]));
}

#[test]
fn references_give_verdicts_and_the_exit_code() {
    let work_folder = work_folder();
    work_folder.ok("run in -o stock");
    assert_has(
        &work_folder.ok("run in -o out --reference stock").stdout,
        &["Strongly similar  100.0%"],
    );

    work_folder.put(
        "stock/a.result.sah",
        with_field(&work_folder.read("stock/a.result.sah"), "freq", "1"),
    );
    let units = &work_folder.json(1, "run in -o out --reference stock")["units"];
    assert_eq!(column(units, "verdict"), json!(["weakly_similar", "strongly_similar"]));

    std::fs::remove_file(work_folder.path("stock/a.result.sah")).unwrap();
    assert_has(&work_folder.exits(1, "run in -o out --reference stock").stdout, &["no reference"]);
}

#[test]
fn no_input_is_overwritten() {
    let work_folder = WorkFolder::with_result();
    for line in [
        "run small.wu -o ./small.wu",
        "run small.wu --csv small.wu",
        "run small.wu --reference .",
        "run small.wu -o new.sah --reference . --csv small.result.sah",
        "report small.result.sah -o small.result.sah",
    ] {
        assert_has(&work_folder.exits(2, line).stderr, &["also an input"]);
    }
    assert_eq!(work_folder.read("small.wu"), small_unit());
}

#[test]
fn an_output_that_cannot_be_written_is_refused_before_the_search() {
    let run = work_folder().exits(2, "run in -o in/notes.txt/out");
    assert_has(&run.stderr, &["cannot write", "notes.txt"]);
    assert!(!run.stderr.contains("spike"), "{}", run.stderr);
}

#[test]
fn a_folder_without_units_is_an_error() {
    assert_has(&work_folder().exits(2, "run .").stderr, &["no work units"]);
}

#[test]
fn the_csv_has_every_signal_of_new_and_skipped_units() {
    let work_folder = work_folder();
    work_folder.ok("run in/a.wu -o out/");
    work_folder.ok("run in -o out --csv signals.csv");
    let mut table = csv::Reader::from_path(work_folder.path("signals.csv")).unwrap();
    let rows: Vec<std::collections::HashMap<String, String>> =
        table.deserialize().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 18 + 5 + 4);
    let first =
        ["unit", "kind", "best", "detection_frequency_hz", "delay_s"].map(|name| &rows[0][name]);
    assert_eq!(first, ["a", "triplet", "false", "1420019546.25", ""]);
}

#[test]
fn gpus_that_do_not_open_leave_auto_the_cpu_and_fail_cuda() {
    let work_folder = work_folder();
    assert_has(&work_folder.ok("run in -o out --device 98,99").stderr, &["GPU 98", "GPU 99"]);
    work_folder.exits(2, "run in -o none --device 98,99 --backend cuda");
    assert!(work_folder.list("none").is_empty());
}

#[test]
fn a_closed_pipe_is_no_error() {
    let work_folder = WorkFolder::with_result();
    for line in ["run small.wu -o new.sah", "inspect small.result.sah --csv", "completions bash"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let stderr = Stdio::from(writer.try_clone().unwrap());
        assert!(
            work_folder.command(line).stdout(writer).stderr(stderr).status().unwrap().success(),
            "{line}"
        );
    }
    assert_eq!(work_folder.read("new.sah"), work_folder.read("small.result.sah"));
}

#[cfg(target_os = "linux")]
#[test]
fn an_answer_lost_to_a_full_disk_is_an_error() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let run = WorkFolder::with_result().command("inspect small.wu").stdout(full).output().unwrap();
    assert_eq!(run.status.code(), Some(2));
}

#[cfg(unix)]
#[test]
fn a_result_goes_through_a_link_and_down_a_pipe() {
    let work_folder = WorkFolder::with_result();
    work_folder.put("kept/old.sah", "");
    std::os::unix::fs::symlink("kept/old.sah", work_folder.path("link.sah")).unwrap();
    work_folder.ok("run small.wu -o link.sah");
    assert_eq!(work_folder.read("kept/old.sah"), work_folder.read("small.result.sah"));
    assert!(
        work_folder
            .ok("run small.wu -o /dev/stdout")
            .stdout
            .starts_with(&work_folder.read("small.result.sah"))
    );
}
