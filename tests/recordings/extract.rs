//! `extract`: a candidate's own data hold that candidate.

use crate::found::Found;
use crate::sky::{Sky, tone};
use crate::tracks::filterbank;
use crate::work_folder::{WorkFolder, assert_has};

#[test]
fn voltages_come_out_as_sigmf_with_the_right_frequency_and_sense() {
    let (work_folder, tones) = (WorkFolder::new(), [tone(15e3, 0.9, 40.0)]);
    work_folder.put("sky.cs8", Sky::noise(1, 48e3, 5 << 15).with(&tones).mirrored().cs8());
    let flags = "--only tracks --max-drift 1";
    work_folder.ok(&format!(
        "search sky.cs8 -o first --sample-rate 48k --center-frequency 1420M --mirror {flags}"
    ));
    work_folder.ok("merge first -o merged");
    work_folder.ok("extract merged 1 -o out/best");
    assert_eq!(work_folder.list("out"), ["best.sigmf-data", "best.sigmf-meta"]);
    Found::by(&work_folder, &format!("out/best.sigmf-meta {flags}")).has_just(&tones, 0.5, 0.2);

    assert_has(&work_folder.exits(2, "extract first 99 -o x").stderr, &["no rank 99"]);
    std::fs::rename(work_folder.path("sky.cs8"), work_folder.path("moved.cs8")).unwrap();
    assert_has(&work_folder.exits(2, "extract first 1 -o x").stderr, &["sky.cs8"]);
    work_folder.ok("extract first 1 -o x --recording moved.cs8");
    work_folder.put("sky.cs8", Sky::noise(2, 48e3, 5 << 15).cs8());
    assert_has(&work_folder.exits(2, "extract first 1 -o x").stderr, &["not what was searched"]);
}

#[test]
fn powers_come_out_as_a_narrow_filterbank() {
    let (work_folder, tones) = (WorkFolder::new(), [tone(-1500.0, 0.31, 2.0)]);
    work_folder.put("scan.fil", filterbank(1, 0.0, &tones));
    work_folder.ok("search scan.fil -o first");
    work_folder.ok("extract first 1 -o best");
    assert!(work_folder.json(0, "inspect best.fil")["channels"].as_u64().unwrap() < 600);
    Found::by(&work_folder, "best.fil").has_just(&tones, 1.0, 0.03);
}
