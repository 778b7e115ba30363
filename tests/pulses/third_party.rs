//! A real burst, a real pulsar, and pulses that other programs dispersed.

use serde_json::{Value, json};

use crate::common::third_party;
use crate::{WorkFolder, number, of_kind};

/// Time, DM, width and S/N, as a plain version of the method in numpy finds them.
type Expected = [f64; 4];

/// The S/N must be within 6%, the time within a width, and the DM within a trial or a width's sweep.
fn assert_near(found: &Value, [time_s, dm, width_s, snr]: Expected, sweep_s: f64, trial: f64) {
    assert!((number(found, "time_s") - time_s).abs() <= width_s, "{found}");
    assert!((number(found, "dm") - dm).abs() <= 1.01 * trial.max(width_s / sweep_s), "{found}");
    assert!((0.49..2.01).contains(&(number(found, "width_s") / width_s)), "{found}");
    assert!((number(found, "snr") / snr - 1.0).abs() < 0.06, "{found}");
}

fn assert_pulses(catalogue: &Value, expected: &[Expected], sweep_s: f64, trial: f64) {
    let found = of_kind(catalogue, "dispersed_pulse");
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    found
        .iter()
        .zip(expected)
        .for_each(|(found, &expected)| assert_near(found, expected, sweep_s, trial));
}

#[test]
fn frb_180417_is_the_only_candidate_in_its_filterbank() {
    let Some(path) = third_party("pulses/FRB180417.fil") else { return };
    let catalogue = WorkFolder::new().pulses(&path, "--dm 0:1000");
    assert_pulses(&catalogue, &[[2.02826, 475.73, 2.53e-3, 15.87]], 1.32e-3, 1.92);
    assert_eq!(catalogue["candidates"][0]["flags"], json!([]));
}

#[test]
fn j1807_is_one_fold_with_its_single_pulses_under_it() {
    let Some(path) = third_party("pulses/J1807-0847.tim") else { return };
    let catalogue = WorkFolder::new().pulses(&path, "--dm 0 --period 0.1:1");
    let [fold] = of_kind(&catalogue, "fold")[..] else { panic!("{catalogue}") };
    assert!((number(fold, "period_s") - 0.163_715_7).abs() < 5e-6, "{fold}");
    assert!((number(fold, "snr") / 249.9 - 1.0).abs() < 0.05, "{fold}");
    assert!((number(fold, "width_s") - 8.5e-3).abs() < 1e-3, "{fold}");
    assert_eq!(of_kind(&catalogue, "dispersed_pulse").len(), 133);
    assert_eq!((&fold["rank"], &fold["pulses"]), (&json!(1), &json!(133)));
    let best = &catalogue["candidates"][1];
    // The series was dedispersed at this DM, as its header says.
    assert_near(best, [19.8817, 112.3802, 2.6e-3, 56.5], 1.0, 0.0);
    assert_eq!(best["fold"], 1);
}

#[test]
fn five_pulses_are_found_among_radar_and_a_carrier() {
    let Some(path) = third_party("pulses/pulses_1420MHz_2400ksps.cu8") else { return };
    let work_folder = WorkFolder::new();
    let catalogue = work_folder.pulses(&path, "--dm -150:150 --resolution 1.7us");
    let expected = [
        [0.025_000_6, 56.55, 1.67e-6, 22.7],
        [0.062_498_5, -119.32, 1.67e-6, 24.3],
        [0.100_021_7, 107.3, 80e-6, 12.9],
        [0.137_500_6, 56.55, 1.67e-6, 7686.0],
        [0.175_123_4, 184.0, 1.28e-3, 11.0],
    ];
    assert_pulses(&catalogue, &expected, 6.96e-6, 0.479);
    let flags =
        of_kind(&catalogue, "dispersed_pulse").into_iter().map(|pulse| pulse["flags"].clone());
    assert_eq!(Value::from_iter(flags), json!([[], ["negative"], [], [], ["undispersed"]]));
    assert!((number(&catalogue, "blanked_share") - 0.0048).abs() < 1e-4);
    assert!((number(&catalogue, "dead_share") - 0.0098).abs() < 1e-4);

    let coherent = work_folder.pulses(&path, "--dm 56:58 --resolution 0.42us --max-width 10us");
    let expected = [[0.025, 56.785, 0.417e-6, 55.7], [0.137_500_2, 56.785, 0.833e-6, 13239.0]];
    assert_pulses(&coherent, &expected, 6.96e-6, 0.12);
}

#[test]
fn a_lower_sideband_in_four_channels_gives_two_pulses_and_their_dates() {
    let Some(path) = third_party("pulses/lower_sideband.0000.raw") else { return };
    let catalogue = WorkFolder::new().pulses(&path, "--dm -200:200 --resolution 2.6us");
    let expected = [[0.003_841_2, 70.97, 5.12e-6, 11.4], [0.011_530_5, 140.31, 30.7e-6, 15.1]];
    assert_pulses(&catalogue, &expected, 37.8e-6, 0.136);
    let pulse = &catalogue["candidates"][0];
    assert_eq!(pulse["mjd_day"], 61041);
    assert!(
        ((number(pulse, "mjd_fraction") - 0.5) * 86_400.0 - number(pulse, "time_s")).abs() < 1e-9
    );
}

#[test]
fn a_pulsar_at_74_mhz_is_one_fold() {
    let Some(path) = third_party("pulses/pulsar_74MHz_25ksps.cu8") else { return };
    let catalogue = WorkFolder::new().pulses(&path, "--dm 0:60 --resolution 1ms --period 0.4:2");
    let [fold] = of_kind(&catalogue, "fold")[..] else { panic!("{catalogue}") };
    // The trials are 20 apart, and the nearest gives S/N 15.1.
    assert!(
        (number(fold, "dm") - 26.76).abs() < 5.0 && (15.1..19.0).contains(&number(fold, "snr")),
        "{fold}"
    );
    assert!((number(fold, "time_s") - 0.25).abs() < 2e-3, "{fold}");
    assert!((number(fold, "period_s") - 0.714_52).abs() < 1e-4, "{fold}");
    let pulses = of_kind(&catalogue, "dispersed_pulse");
    assert_eq!(pulses.len(), 2);
    for (pulse, time_s) in pulses.into_iter().zip([13.108, 23.117]) {
        assert!((number(pulse, "time_s") - time_s).abs() < 0.01 && pulse["fold"] == 1, "{pulse}");
    }
}
