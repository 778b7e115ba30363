//! `extract`: a candidate's own data hold that candidate.

use crate::desk::{Desk, assert_has};
use crate::found::Found;
use crate::sky::{Sky, tone};
use crate::tracks::filterbank;

#[test]
fn voltages_come_out_as_sigmf_with_the_right_frequency_and_sense() {
    let (desk, tones) = (Desk::new(), [tone(15e3, 0.9, 40.0)]);
    desk.put("sky.cs8", Sky::noise(1, 48e3, 5 << 15).with(&tones).mirrored().cs8());
    let flags = "--only tracks --max-drift 1";
    desk.ok(&format!(
        "search sky.cs8 -o first --sample-rate 48k --center-frequency 1420M --mirror {flags}"
    ));
    desk.ok("merge first -o merged");
    desk.ok("extract merged 1 -o out/best");
    assert_eq!(desk.list("out"), ["best.sigmf-data", "best.sigmf-meta"]);
    Found::by(&desk, &format!("out/best.sigmf-meta {flags}")).has_just(&tones, 0.5, 0.2);

    assert_has(&desk.exits(2, "extract first 99 -o x").stderr, &["no rank 99"]);
    std::fs::rename(desk.path("sky.cs8"), desk.path("moved.cs8")).unwrap();
    assert_has(&desk.exits(2, "extract first 1 -o x").stderr, &["sky.cs8"]);
    desk.ok("extract first 1 -o x --recording moved.cs8");
    desk.put("sky.cs8", Sky::noise(2, 48e3, 5 << 15).cs8());
    assert_has(&desk.exits(2, "extract first 1 -o x").stderr, &["not what was searched"]);
}

#[test]
fn powers_come_out_as_a_narrow_filterbank() {
    let (desk, tones) = (Desk::new(), [tone(-1500.0, 0.31, 2.0)]);
    desk.put("scan.fil", filterbank(1, 0.0, &tones));
    desk.ok("search scan.fil -o first");
    desk.ok("extract first 1 -o best");
    assert!(desk.json(0, "inspect best.fil")["channels"].as_u64().unwrap() < 600);
    Found::by(&desk, "best.fil").has_just(&tones, 1.0, 0.03);
}
