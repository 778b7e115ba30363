//! The server's three hooks, on uploads from volunteers.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use crate::common::{Outcome, program, repo, third_party};
use crate::slot::Slot;
use crate::support::{DRIFT_SCAN, OVERFLOW, assert_has, gzip, inside, read};

struct Uploads(TempDir);

impl Uploads {
    fn new(files: &[(&str, &[u8])]) -> Self {
        let uploads = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, bytes)| fs::write(uploads.path(name), bytes).unwrap());
        uploads
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn call(&self, hook: &str) -> Outcome {
        program().arg("boinc").args(hook.split(' ')).current_dir(&self.0).output().unwrap().into()
    }
}

fn stock() -> String {
    read(repo("validation/drift-scan.result.sah"))
}

#[test]
fn our_result_validates_against_the_stock_one_in_either_order_gzipped_or_not() {
    let stock = stock();
    let uploads = Uploads::new(&[
        ("ours", &gzip(&DRIFT_SCAN.result)),
        ("stock", stock.as_bytes()),
        ("overflow", OVERFLOW.result.as_bytes()),
        ("weak", stock.replacen("<fft_len>128<", "<fft_len>64<", 1).as_bytes()),
    ]);
    for name in ["ours", "stock", "overflow", "weak"] {
        assert_eq!(uploads.call(&format!("check {name}")).code, Some(0), "{name}");
    }
    for (other, code) in [("stock", 0), ("weak", 1), ("overflow", 1), ("missing", 1)] {
        for call in [format!("compare ours {other}"), format!("compare {other} ours")] {
            assert_eq!(uploads.call(&call).code, Some(code), "{call}");
        }
    }
}

#[test]
fn no_volunteer_alone_can_alter_anything_that_is_kept() {
    let stock = stock();
    let value = |name| inside(&stock, name).unwrap();
    let with = |name: &'static str, new: &str| {
        stock.replacen(&format!("<{name}>{}<", value(name)), &format!("<{name}>{new}<"), 1)
    };
    let spike = format!("<spike>{}</spike>\n", value("spike"));
    let peak = inside(&spike, "peak_power").unwrap();
    let louder = spike.replace(peak, &(1000.0 * peak.parse::<f64>().unwrap()).to_string());
    let profile = stock.split_once("<pot ").unwrap().1.lines().nth(1).unwrap();
    for (index, forged) in [
        stock.replacen(&spike, &louder, 1),
        stock.replacen(&spike, &spike.repeat(2), 1),
        with("name", "another_unit"),
        stock.replacen("<name>", "<name></name><name>", 1),
        with("spike_thresh", "99"),
        with("detection_freq", "1"),
        with("null_chisqr", "99"),
        stock.replacen(profile, &profile.replace(',', ",1,"), 1),
        stock.replace("</result>", "<note>hello</note></result>"),
    ]
    .iter()
    .enumerate()
    {
        let uploads =
            Uploads::new(&[("ours", DRIFT_SCAN.result.as_bytes()), ("forged", forged.as_bytes())]);
        for call in ["compare ours forged", "compare forged ours"] {
            let outcome = uploads.call(call);
            assert_eq!(outcome.code, Some(1), "{index}: {outcome:?}");
            assert_has(&outcome.stdout, "Not alike: ");
        }
        let mut validate = program();
        validate.args(["validate", "ours", "forged"]).current_dir(&uploads.0);
        assert!(validate.output().unwrap().status.success(), "SETI@home's rule lets {index} pass");
    }
}

#[test]
fn the_stock_results_of_real_units_agree_with_ours() {
    let Some(folder) = third_party("workunits/quick") else { return };
    for name in ["arecibo-4bit-mid", "guppi-vlar", "overflow-mixed"] {
        let slot = Slot::standalone(fs::read(folder.join(format!("{name}.wu"))).unwrap());
        assert_eq!(slot.run("").code, Some(0));
        let stock = fs::read(folder.join(format!("{name}.result.sah"))).unwrap();
        let uploads =
            Uploads::new(&[("ours", slot.read("result.sah").as_bytes()), ("stock", &stock)]);
        let outcome = uploads.call("compare ours stock");
        assert_eq!(outcome.code, Some(0), "{name}: {outcome:?}");
    }
}

#[test]
fn bad_uploads_are_invalid_for_good_and_match_not_even_themselves() {
    let stock = stock();
    let padded = format!("{stock}{}", " ".repeat(2 << 20));
    let cases: [(&[u8], _); _] = [
        (b"", "not a result"),
        (&[0xff; 5000], "not a result"),
        (stock.split_once("<best_spike>").unwrap().0.as_bytes(), "cut off"),
        (&stock.replacen("<ra>", "<ra>nan", 99).into_bytes(), "not a finite number"),
        (padded.as_bytes(), "longer than the limit"),
        (&gzip(&padded), "longer than the limit"),
        (&gzip(gzip(&padded)), "gzipped twice"),
        (&gzip(&stock)[..999], "gzip data is damaged"),
        (&("<spike></spike>".repeat(60_000) + "</result>").into_bytes(), "more than"),
    ];
    for (upload, cause) in cases {
        let uploads = Uploads::new(&[("bad", upload)]);
        for call in ["check bad", "compare bad bad"] {
            let outcome = uploads.call(call);
            assert_eq!(outcome.code, Some(1), "{call}: {cause}");
            assert_has(&outcome.stderr, cause);
        }
    }
}

#[test]
fn a_missing_upload_folder_is_a_passing_fault() {
    let uploads = Uploads::new(&[("good", stock().as_bytes())]);
    for call in ["check unmounted/file", "compare good unmounted/file"] {
        assert_eq!(uploads.call(call).code, Some(3), "{call}");
    }
}

#[test]
fn assimilating_twice_leaves_one_copy_and_one_table() {
    let uploads = Uploads::new(&[("upload", &gzip(stock()))]);
    let unit = inside(&stock(), "name").unwrap().to_owned();
    for _ in 0..2 {
        assert_eq!(uploads.call("assimilate -o kept 12 upload").code, Some(0));
        assert_eq!(uploads.path("kept").read_dir().unwrap().count(), 3);
        assert_eq!(read(uploads.path("kept/12.result.sah")), stock());
        assert_eq!(read(uploads.path(&format!("kept/by_name/{unit}.12.result.sah"))), stock());
        let table = read(uploads.path("kept/12.csv"));
        assert_eq!(table.lines().count(), 1 + 20 + 5);
        assert_eq!(table.matches(&format!("\n{unit},gaussian,false,")).count(), 6);
        assert_eq!(table.matches(",false\n").count(), 20 + 5);
    }
}

#[test]
fn an_overflow_is_marked_and_a_forged_name_leads_nowhere() {
    let unit = inside(&OVERFLOW.result, "name").unwrap();
    let renamed = OVERFLOW.result.replacen(unit, "../../escaped", 1);
    let uploads =
        Uploads::new(&[("full", OVERFLOW.result.as_bytes()), ("odd", renamed.as_bytes())]);
    for call in ["12 full", "13 odd"] {
        assert_eq!(uploads.call(&format!("assimilate -o kept {call}")).code, Some(0));
    }
    assert_eq!(read(uploads.path("kept/12.csv")).matches(",true\n").count(), 16);
    assert!(uploads.path(&format!("kept/by_name/{unit}.12.overflow.result.sah")).exists());
    assert_eq!(uploads.path("kept/by_name").read_dir().unwrap().count(), 1);
    assert_eq!(uploads.path("").read_dir().unwrap().count(), 3);
}

#[test]
fn failed_jobs_are_noted_and_only_a_loss_stops_the_daemon() {
    let uploads = Uploads::new(&[("junk", b"junk"), ("good", stock().as_bytes())]);
    for (call, note, cause) in [
        ("--error 6 wu5 13 0", "13.error.txt", "too many errors; too many results that did not"),
        (
            "--error 1 wu6 18 0",
            "by_name/wu6.18.error.txt",
            "wu6: error mask 1; it could not be sent",
        ),
        ("--error 16 14", "14.error.txt", "cancelled"),
        ("15 junk", "15.error.txt", "not a result"),
    ] {
        assert_eq!(uploads.call(&format!("assimilate -o kept {call}")).code, Some(0), "{call}");
        assert_has(&read(uploads.path("kept").join(note)), cause);
    }
    for call in ["-o kept 16 missing", "-o junk 17 good", "-o kept ../18 good"] {
        assert_eq!(uploads.call(&format!("assimilate {call}")).code, Some(2), "{call}");
    }
}
