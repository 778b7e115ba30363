//! PRESTO's `.dat`, with its `.inf`.

use crate::common::third_party;
use crate::filterbanks::{floats, open, powers};
use crate::recorders::stored;
use crate::work_folder::{WorkFolder, assert_has};

/// The stored `.inf`, beside 1024 samples that count up.
fn work_folder() -> WorkFolder {
    let work_folder = WorkFolder::new();
    work_folder.put("sky.inf", std::fs::read(stored("sky.inf")).unwrap());
    work_folder.put("sky.dat", floats(&Vec::from_iter((0..1024_u16).map(f32::from))));
    work_folder
}

#[test]
fn a_series_has_its_facts_from_the_inf_and_its_padding_is_masked() {
    let work_folder = work_folder();
    let recording = open(&work_folder.path("sky.dat"));
    let facts = &recording.observation;
    assert_eq!((facts.reference_dm, facts.barycentric), (Some(56.5), true));
    assert_eq!(
        (facts.center_frequency_hz.value, facts.position.value.dec_degrees),
        (1399.5e6, -0.75)
    );
    assert_eq!(facts.start_time.value.to_string(), "2026-01-01T12:00:00.000001Z");
    let cells = recording.filterbank.unwrap().read_with_gaps(400..1024, 0..1).unwrap().values;
    for (row, cell) in (400_u16..).zip(cells) {
        let is_padding = (500..600).contains(&row) || row >= 1000;
        assert!(if is_padding { cell.is_nan() } else { cell == f32::from(row) }, "{row}");
    }
}

#[test]
fn an_inf_that_an_editor_has_saved_says_the_same() {
    let work_folder = work_folder();
    let (clean, text) = (work_folder.json(0, "inspect sky.dat"), work_folder.read("sky.inf"));
    work_folder
        .put("sky.inf", format!("\u{feff}{}", text.replace('\n', "\r\n\r\n").replace("   ", "\t")));
    assert_eq!(work_folder.json(0, "inspect sky.dat"), clean);
    assert_eq!(work_folder.json(0, "inspect sky.inf"), clean);
}

#[test]
fn a_dat_is_bare_iq_if_the_user_says_so_and_must_otherwise_fit_its_inf() {
    let work_folder = work_folder();
    assert_eq!(work_folder.json(0, "inspect sky.dat --format cf32")["samples"], 512);
    for (name, len, words) in
        [("sky.dat", 8192, "--format"), ("sky.dat", 4000, "cut off"), ("iq.dat", 4096, ".inf")]
    {
        work_folder.put(name, vec![1; len]);
        assert_has(&work_folder.exits(2, &format!("inspect {name}")).stderr, &[words]);
    }
}

#[test]
fn green_banks_series_is_the_same_from_presto_and_sigproc() {
    let path = |name| third_party(&format!("pulses/{name}"));
    let (Some(dat), Some(tim)) = (path("GBT_J1807-0847.dat"), path("J1807-0847.tim")) else {
        return;
    };
    let recording = open(&dat);
    assert!(powers(&recording) == powers(&open(&tim)));
    assert_eq!(recording.observation.reference_dm, Some(112.3802));
    assert_eq!(recording.observation.center_frequency_hz.value, 920e6);
}
