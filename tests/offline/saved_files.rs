//! Files as editors, downloads and other systems leave them give the same signals as clean ones.

use crate::common;
use crate::work_folder::{WorkFolder, gzip, small_unit, with_field};

/// The forms that units and results share.
fn forms(file: &str) -> Vec<(&'static str, Vec<u8>)> {
    let padded = with_field(file, "nsamples", "\n\t4096 ");
    let padded = with_field(&padded, "data_type", " encoded\n").replace("<freq>", "<freq> ");
    let crlf = file.replace('\n', "\r\n");
    vec![
        ("crlf", crlf.clone().into()),
        ("bom", format!("\u{feff}{file}").into()),
        ("declaration", format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{file}").into()),
        ("no final newline", file.trim_end().into()),
        ("blanks", padded.into()),
        ("gzip", gzip(file)),
        ("été à Arecibo", gzip(format!("\u{feff}{}", crlf.trim_end()))),
    ]
}

#[test]
fn units_give_the_same_result_however_they_were_saved() {
    let (work_folder, unit) = (WorkFolder::with_result(), small_unit());
    let old_value = "<!-- <spike_thresh>99</spike_thresh> --><spike_thresh>";
    let mut forms = forms(&unit);
    forms.push(("comment", unit.replace("<spike_thresh>", old_value).into()));
    forms.push(("quoted length", unit.replace("length=2776 ", "length = \" 2776\" ").into()));
    assert!(forms.last().unwrap().1 != unit.as_bytes());
    for (name, bytes) in &forms {
        work_folder.put(format!("in/{name}.wu"), bytes);
    }
    work_folder.put("in/suffix.wu.gz", gzip(&unit));
    work_folder.ok("run in -o out");
    assert_eq!(work_folder.list("out").len(), forms.len() + 1);
    for name in work_folder.list("out") {
        assert!(
            work_folder.read(format!("out/{name}")) == work_folder.read("small.result.sah"),
            "{name}"
        );
    }
}

/// Real payloads are short, and end in bytes that come from the closing tag.
#[test]
fn a_real_unit_keeps_its_last_samples_with_crlf_line_ends() {
    let Some(path) = common::third_party("workunits/quick/many-spikes.wu") else { return };
    let (work_folder, unit) = (WorkFolder::new(), std::fs::read_to_string(path).unwrap());
    let unit = with_field(&unit, "chirp_resolution", "10");
    work_folder.put("in/crlf.wu", unit.replace('\n', "\r\n"));
    work_folder.put("in/lf.wu", unit);
    work_folder.ok("run in");
    assert!(work_folder.read("crlf.result.sah") == work_folder.read("lf.result.sah"));
}

#[test]
fn results_hold_the_same_signals_however_they_were_saved() {
    let work_folder = WorkFolder::with_result();
    work_folder.put("overflow.wu", with_field(&small_unit(), "max_signals", "3"));
    work_folder.ok("run overflow.wu");
    for clean in ["small.result.sah", "overflow.result.sah"] {
        for (name, bytes) in forms(&work_folder.read(clean)) {
            work_folder.put("saved", bytes);
            let check = work_folder.ok(&format!("validate saved {clean}"));
            assert_eq!(check.stdout, "Result      : Strongly similar,  Q= 100.0%\n", "{name}");
            assert_eq!(check.stderr, "", "{name}");
        }
    }
}
