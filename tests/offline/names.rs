//! Names from files stay text wherever they are written.

use crate::desk::{Desk, assert_has, small_unit, with_field};

/// A path, markup, a signal's tag, a terminal's escape and a change of writing direction.
const NAME_IN_XML: &str =
    "../../up&lt;script&gt;document.title=1&lt;/script&gt;&lt;spike&gt;&#27;[2J\u{202e}&amp;";

#[test]
fn a_headers_name_is_no_path_no_tag_and_no_escape() {
    let desk = Desk::new();
    desk.put("in/a.wu", with_field(&small_unit(), "name", NAME_IN_XML));
    desk.ok("run in -o out/deep/er");
    assert_eq!(
        (desk.list("out"), desk.list("out/deep/er")),
        (vec!["deep".into()], vec!["a.result.sah".into()])
    );
    assert_eq!(desk.read("out/deep/er/a.result.sah").matches("<spike>").count(), 6);
    assert_eq!(desk.json(0, "run in -o out/deep/er")["units"][0]["status"], "skipped");

    for line in ["inspect in/a.wu", "inspect out/deep/er/a.result.sah"] {
        assert_has(&desk.ok(line).stdout, &["../../up<script>", "<spike>\u{fffd}[2J\u{fffd}&"]);
    }
    desk.ok("report out/deep/er/a.result.sah --workunit in/a.wu");
    assert_has(&desk.read("a.html"), &["<h1>../../up&lt;script&gt;"]);
}

#[cfg(unix)]
#[test]
fn a_files_name_is_no_formula_and_no_escape() {
    use std::os::unix::ffi::OsStrExt;

    let desk = Desk::new();
    desk.put("in/=1+1,\"x\"\n\u{1b}[2J.wu", small_unit());
    desk.put("in/bad\u{1b}[2J.wu", "");
    if cfg!(target_os = "linux") {
        desk.put(std::ffi::OsStr::from_bytes(b"in/latin-\xe9.wu"), small_unit());
    }
    for run in [desk.exits(2, "run in -o out --csv all.csv"), desk.ok("validate out out --table")] {
        assert!(!(run.stdout + &run.stderr).contains('\u{1b}'));
    }
    let first = csv::Reader::from_path(desk.path("all.csv")).unwrap().records().next();
    assert_eq!(&first.unwrap().unwrap()[0], "'=1+1,\"x\"\u{fffd}\u{fffd}[2J");
}
