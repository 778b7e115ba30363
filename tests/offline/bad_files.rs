//! A file that cannot be used gets exit code 2, no result, and a message that names the cause.

use crate::common;
use crate::work_folder::{WorkFolder, assert_has, gzip, small_unit, with_field};

#[track_caller]
fn assert_refused(unit: impl AsRef<[u8]>, words: &[&str]) {
    let work_folder = WorkFolder::new();
    work_folder.put("bad.wu", unit);
    let run = work_folder.exits(2, "run bad.wu");
    assert_has(&run.stderr, &["error: bad.wu: "]);
    assert_has(&run.stderr, words);
    assert_eq!(work_folder.list("."), ["bad.wu"]);
}

/// The small unit with another `<data>` element.
fn with_data(data: &[u8]) -> Vec<u8> {
    [small_unit().split_once("<data ").unwrap().0.as_bytes(), data, b"</data>\n</workunit>\n"]
        .concat()
}

#[test]
fn other_files_are_called_what_they_are() {
    assert_refused("", &["empty"]);
    assert_refused("<!DOCTYPE html>\n<HTML><body>404</body></HTML>", &["web page"]);
    assert_refused("<soft_link>../../projects/a</soft_link>\n", &["BOINC's link"]);
    assert_refused(
        WorkFolder::with_result().read("small.result.sah"),
        &["a result, not a work unit"],
    );
    let wide = format!("\u{feff}{}", small_unit());
    assert_refused(Vec::from_iter(wide.encode_utf16().flat_map(u16::to_le_bytes)), &["UTF-16"]);
}

#[test]
fn a_unit_cut_off_anywhere_is_refused() {
    let unit = small_unit();
    for end in ["<analysis_cfg>", "<data ", "encoding=", "</data>"] {
        assert_refused(&unit[..unit.find(end).unwrap()], &["cut off"]);
    }
    assert_refused(&gzip(&unit)[..1000], &["gzip", "cut off"]);
}

#[test]
fn a_bad_field_is_named_with_its_value() {
    for (field, text) in [
        ("spike_thresh", "1,5"),
        ("true_angle_range", "nan"),
        ("sample_rate", "inf"),
        ("sample_rate", "0"),
        ("nsamples", "0"),
        ("nsamples", "-4096"),
        ("nsamples", "4000000000"),
        ("wu_bits_per_sample", "3"),
        ("data_type", "ascii"),
        ("analysis_fft_lengths", "0"),
        ("gauss_pot_length", "0"),
        ("bsmooth_chunk_size", "0"),
        ("bsmooth_boxcar_length", "4096"),
        ("chirp_resolution", "0"),
        ("pot_overlap_factor", "1"),
        ("max_signals", "100001"),
    ] {
        assert_refused(with_field(&small_unit(), field, text), &[&format!("<{field}> is"), text]);
    }
}

/// A result would repeat such a header with its settings all 0.
#[test]
fn a_part_outside_its_group_is_refused() {
    assert_refused(small_unit().replace("<group_info>", ""), &["<group_info> is missing"]);
    let early_end = small_unit().replace("<analysis_cfg>", "</group_info><analysis_cfg>");
    assert_refused(early_end, &["<analysis_cfg> is missing or out of place"]);
}

#[test]
fn what_passes_a_limit_is_refused() {
    assert_refused(with_field(&small_unit(), "chirp_limit", "1e6"), &["<chirp_limit>", "limits"]);
    assert_refused(with_field(&small_unit(), "name", &"x".repeat(3 << 20)), &["limit of 2 MiB"]);
    assert_refused(gzip(vec![b' '; 1 << 20]).repeat(257), &["limit of 256 MiB"]);

    let work_folder = WorkFolder::new();
    std::fs::File::create(work_folder.path("huge.wu")).unwrap().set_len(257 << 20).unwrap();
    assert_has(&work_folder.exits(2, "run huge.wu").stderr, &["limit of 256 MiB"]);
    work_folder.put("flood.result.sah", "<spike></spike>".repeat(100_006));
    assert_has(
        &work_folder.exits(2, "inspect flood.result.sah").stderr,
        &["limit is 100000 signals"],
    );
}

#[test]
fn a_payload_that_an_editor_changed_is_refused() {
    let unit = std::fs::read_to_string(common::repo("wu-samples/fast-slew.wu")).unwrap();
    let trimmed: Vec<_> = unit.lines().map(str::trim_end).collect();
    assert_refused(trimmed.join("\n"), &["<data>", "trimmed"]);
    assert_refused(with_field(&small_unit(), "nsamples", "8192"), &["<data> is too short"]);

    let noise = &gzip(&unit)[..2048];
    let binary =
        |bytes: &[u8]| with_data(&[b"<data length=2048 encoding=\"binary\">", bytes].concat());
    assert!(waterhole::WorkUnit::parse(&binary(noise)).is_ok());
    let crlf = Vec::from_iter(noise.split(|&byte| byte == b'\n')).join(&b"\r\n"[..]);
    assert_refused(binary(&crlf), &["<data>", "line ends"]);
}

#[test]
fn a_constant_payload_is_refused() {
    for character in [" ", "A"] {
        let lines = format!("{}\n", character.repeat(64)).repeat(43);
        let data = format!("<data encoding=\"x-setiathome\">\n{lines}");
        assert_refused(with_data(data.as_bytes()), &["<data> is constant"]);
    }
}

#[test]
fn a_bad_result_is_never_similar() {
    let work_folder = WorkFolder::with_result();
    let result = work_folder.read("small.result.sah");
    for (contents, cause) in [
        ("", "empty"),
        ("<result>\n</result>", "no signals"),
        ("<html></html>", "web page"),
        (&small_unit(), "a work unit, not a result"),
        (&result[..result.find("</spike>").unwrap()], "cut off"),
        (&result.replacen("</spike>", "</pulse>", 1), "not closed"),
        (&with_field(&result, "peak_power", "nan"), "<peak_power> is \"nan\""),
    ] {
        work_folder.put("bad.sah", contents);
        for line in ["validate bad.sah bad.sah", "report bad.sah -o page.html"] {
            let run = work_folder.exits(2, line);
            assert_has(&run.stderr, &["bad.sah", cause]);
            assert_eq!(run.stdout, "");
        }
    }
    assert!(!work_folder.path("page.html").exists());
}
