//! Names from files stay text wherever they are written.

use crate::work_folder::{WorkFolder, assert_has, small_unit, with_field};

/// A path, markup, a signal's tag, a terminal's escape and a change of writing direction.
const NAME_IN_XML: &str =
    "../../up&lt;script&gt;document.title=1&lt;/script&gt;&lt;spike&gt;&#27;[2J\u{202e}&amp;";

#[test]
fn a_headers_name_is_no_path_no_tag_and_no_escape() {
    let work_folder = WorkFolder::new();
    work_folder.put("in/a.wu", with_field(&small_unit(), "name", NAME_IN_XML));
    work_folder.ok("run in -o out/deep/er");
    assert_eq!(
        (work_folder.list("out"), work_folder.list("out/deep/er")),
        (vec!["deep".into()], vec!["a.result.sah".into()])
    );
    assert_eq!(work_folder.read("out/deep/er/a.result.sah").matches("<spike>").count(), 6);
    assert_eq!(work_folder.json(0, "run in -o out/deep/er")["units"][0]["status"], "skipped");

    for line in ["inspect in/a.wu", "inspect out/deep/er/a.result.sah"] {
        assert_has(
            &work_folder.ok(line).stdout,
            &["../../up<script>", "<spike>\u{fffd}[2J\u{fffd}&"],
        );
    }
    work_folder.ok("report out/deep/er/a.result.sah --workunit in/a.wu");
    assert_has(&work_folder.read("a.html"), &["<h1>../../up&lt;script&gt;"]);
}

#[cfg(unix)]
#[test]
fn a_files_name_is_no_formula_and_no_escape() {
    use std::os::unix::ffi::OsStrExt;

    let work_folder = WorkFolder::new();
    work_folder.put("in/=1+1,\"x\"\n\u{1b}[2J.wu", small_unit());
    work_folder.put("in/bad\u{1b}[2J.wu", "");
    if cfg!(target_os = "linux") {
        work_folder.put(std::ffi::OsStr::from_bytes(b"in/latin-\xe9.wu"), small_unit());
    }
    for run in [
        work_folder.exits(2, "run in -o out --csv all.csv"),
        work_folder.ok("validate out out --table"),
    ] {
        assert!(!(run.stdout + &run.stderr).contains('\u{1b}'));
    }
    let first = csv::Reader::from_path(work_folder.path("all.csv")).unwrap().records().next();
    assert_eq!(&first.unwrap().unwrap()[0], "'=1+1,\"x\"\u{fffd}\u{fffd}[2J");
}
