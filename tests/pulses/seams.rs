//! Pulses and pulsars that lie across the seams between pieces, in either sideband.

use std::path::Path;

use serde_json::Value;

use crate::sky::{self, FLAGS, Pulse, RATE_HZ};
use crate::{WorkFolder, common, number, of_kind};

/// Pieces of 32.768 ms.
const SMALL_PIECES: &str = "--unit-samples 32768";
const SEAM_S: f64 = 32_768.0 / RATE_HZ;

fn assert_finds(catalogue: &Value, planted: &[Pulse]) {
    let found = of_kind(catalogue, "dispersed_pulse");
    assert_eq!(found.len(), planted.len(), "{found:#?}");
    for (found, pulse) in found.into_iter().zip(planted) {
        let width_s = (pulse.samples as f64 / RATE_HZ).max(number(found, "width_s"));
        let ideal_snr = pulse.energy / (pulse.samples as f64).sqrt();
        assert!((number(found, "time_s") - pulse.time_s).abs() <= width_s, "{pulse:?}: {found}");
        assert!(
            (number(found, "dm") - pulse.dm).abs() * sky::sweep_s() <= 2.0 * width_s,
            "{pulse:?}: {found}"
        );
        assert!((0.6..1.35).contains(&(number(found, "snr") / ideal_snr)), "{pulse:?}: {found}");
        assert_eq!(found["flags"].as_array().unwrap().contains(&"negative".into()), pulse.dm < 0.0);
    }
}

/// Some sweep through a seam, some lie right on one, and some are bright enough to pass at any DM.
fn across_seams() -> Vec<Pulse> {
    let pulses = [
        (-2e-3, 40.0, 64, 200.0),
        (1.5e-3, -30.0, 32, 150.0),
        (0.0, 25.0, 200, 300.0),
        (-3e-3, 44.0, 32, 1e5),
        (2e-3, -41.0, 100, 1e5),
        (0.0, 12.0, 40, 1e5),
    ];
    let pulse = |(seam, (from_seam_s, dm, samples, energy))| Pulse {
        time_s: f64::from(seam) * SEAM_S + from_seam_s,
        dm,
        samples,
        energy,
    };
    (1..).zip(pulses).map(pulse).collect()
}

#[test]
fn each_pulse_is_one_candidate_in_either_sideband_and_however_the_pieces_are_shared_out() {
    let work_folder = WorkFolder::new();
    let planted = across_seams();
    let voltages = sky::voltages(1 << 18, &planted, 1);
    sky::write(&work_folder.path("upper.cf32"), sky::parts(&voltages));
    sky::write(&work_folder.path("lower.cf32"), voltages.iter().flat_map(|z| [z.re, -z.im]));
    let flags = format!(
        "{FLAGS} {SMALL_PIECES} --dm -45:45 --resolution 16us --max-width 1ms --false-alarms 0.01"
    );

    assert_finds(
        &work_folder.pulses(Path::new("lower.cf32"), &format!("{flags} --mirror")),
        &planted,
    );
    std::fs::remove_dir_all(work_folder.path("found")).unwrap();
    let whole = work_folder.pulses(Path::new("upper.cf32"), &flags);
    assert_finds(&whole, &planted);
    assert_eq!(whole["pieces"], 8);

    work_folder
        .succeed(&format!("pulses upper.cf32 -o first {flags} --shard 0/2 --backend reference"));
    let partial = work_folder.succeed("merge first -o merged");
    assert!(partial.contains("4 pieces not searched yet"), "{partial}");
    work_folder.succeed(&format!("pulses upper.cf32 -o second {flags} --shard 1/2 --threads 1"));
    work_folder.succeed("merge second first -o merged");
    let resumed = work_folder.succeed(&format!("pulses upper.cf32 -o first {flags}"));
    assert!(resumed.contains("Resuming: 4 of 8 pieces are done"), "{resumed}");
    for name in ["candidates.json", "report.html", "upper.singlepulse", "upper.cand"] {
        for folder in ["merged", "first"] {
            assert!(
                work_folder.text(&format!("{folder}/{name}"))
                    == work_folder.text(&format!("found/{name}")),
                "{folder}/{name}"
            );
        }
    }
}

#[test]
fn real_samples_are_searched_as_the_band_that_they_hold() {
    let work_folder = WorkFolder::new();
    let planted = &across_seams()[..2];
    let mut spectrum = sky::voltages(1 << 17, planted, 2);
    let len = spectrum.len();
    let mut planner = rustfft::FftPlanner::new();
    planner.plan_fft_forward(len).process(&mut spectrum);
    spectrum.rotate_left(len / 2);
    spectrum.resize(2 * len, 0.0.into());
    planner.plan_fft_inverse(2 * len).process(&mut spectrum);
    sky::write(&work_folder.path("real.sigmf-data"), spectrum.iter().map(|z| z.re));
    let meta =
        r#"{"global": {"core:datatype": "rf32_le", "core:version": "1.0.0"}, "captures": []}"#;
    std::fs::write(work_folder.path("real.sigmf-meta"), meta).unwrap();
    let flags = "--samples real --sample-rate 2M --center-frequency 399.5M --dm -45:45 --resolution 16us --false-alarms 0.01";
    assert_finds(&work_folder.pulses(Path::new("real.sigmf-meta"), flags), planted);
}

#[test]
fn a_pulsar_too_faint_for_any_piece_is_folded_through_them_all() {
    const PERIOD_S: f64 = 7.3219e-3;
    let work_folder = WorkFolder::new();
    let turn = |turn| Pulse {
        time_s: 2e-3 + f64::from(turn) * PERIOD_S,
        dm: 30.0,
        samples: 200,
        energy: 28.0,
    };
    sky::write(
        &work_folder.path("sky.cf32"),
        sky::parts(&sky::voltages(1 << 19, &Vec::from_iter((0..70).map(turn)), 3)),
    );
    let flags = format!(
        "{FLAGS} {SMALL_PIECES} --dm 20:40 --period 3ms:20ms --max-width 1ms --false-alarms 0.01"
    );
    let catalogue = work_folder.pulses(Path::new("sky.cf32"), &flags);
    let [fold] = of_kind(&catalogue, "fold")[..] else { panic!("{catalogue:#}") };
    assert!((number(fold, "period_s") - PERIOD_S).abs() < 2e-6, "{fold}");
    assert!(
        (number(fold, "dm") - 30.0).abs() < 1.5 && (number(fold, "time_s") - 2e-3).abs() < 2e-4,
        "{fold}"
    );
    assert!((12.0..19.0).contains(&number(fold, "snr")), "{fold}");
}

#[test]
fn planted_pulses_come_back_if_they_are_bright_enough() {
    let work_folder = WorkFolder::new();
    sky::write(&work_folder.path("sky.cf32"), sky::parts(&sky::voltages(1 << 19, &[], 4)));
    let flags = format!(
        "{FLAGS} {SMALL_PIECES} --dm -20:60 --max-width 5ms --inject --inject-strengths 2,20 --inject-widths 0.2ms,1ms"
    );
    let catalogue = work_folder.pulses(Path::new("sky.cf32"), &flags);
    let cells = catalogue["injection"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(cells.iter().map(|cell| number(cell, "recovered"))),
        [0.0, 4.0, 0.0, 4.0]
    );
    let pulses = of_kind(&catalogue, "dispersed_pulse");
    assert!(
        pulses.iter().all(|pulse| pulse["flags"].as_array().unwrap().contains(&"injected".into()))
    );
    let mean_snr = pulses.iter().map(|pulse| number(pulse, "snr")).sum::<f64>() / 8.0;
    assert!((16.0..21.0).contains(&mean_snr), "{mean_snr}");
}

#[test]
fn shards_of_a_merge_share_the_folding_and_change_no_fold() {
    let (work_folder, sample) =
        (WorkFolder::new(), common::repo("wu-samples/pulsar_74MHz_25ksps.cu8"));
    let whole = work_folder.pulses(&sample, "--dm 0:100 --period 0.1:1");
    assert_eq!(of_kind(&whole, "fold").len(), 1);
    let merged = |folders: &str| {
        work_folder.succeed(&format!("merge found {folders} -o merged"));
        serde_json::from_str::<Value>(&work_folder.text("merged/candidates.json")).unwrap()
    };
    work_folder.succeed("merge found -o first --shard 0/2");
    work_folder.succeed("merge found -o second --shard 1/2");
    assert!(merged("first") == whole && merged("first second") == whole);

    // The stored example is of these trials, and says that none has a peak. A merge believes it, and
    // so sees the pulsar only from DM 0, which no shard screens.
    let share =
        work_folder.path("first/hits/shares").read_dir().unwrap().next().unwrap().unwrap().path();
    std::fs::copy(common::repo("tests/pulses/data/share-1.json.gz"), &share).unwrap();
    let snr = |catalogue: &Value| number(of_kind(catalogue, "fold")[0], "snr");
    assert!(snr(&merged("first")) < snr(&whole));
    std::fs::write(&share, "damaged").unwrap();
    assert_eq!(merged("first"), whole);
}
