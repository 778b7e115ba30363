//! `synth`: what a recipe plants is found where it was planted.

use crate::common;
use crate::work_folder::{WorkFolder, assert_has, column};

#[test]
fn each_planted_signal_comes_back() {
    const BASE_HZ: f64 = 1_420_019_531.25;
    let found = WorkFolder::with_result().json(0, "inspect small.result.sah");
    let signals = found["signals"].as_array().unwrap();
    for (kind, field, planted, tolerance) in [
        ("spike", "frequency_hz", BASE_HZ + 10.0, 0.02),
        ("gaussian", "frequency_hz", BASE_HZ - 5.0, 0.02),
        ("triplet", "period_s", 2.4, 1e-6),
        ("pulse", "period_s", 1.6, 1e-6),
        ("autocorr", "delay_s", 2.0 * 100.0 / 40.0, 1e-6),
    ] {
        let mut reported = signals.iter().filter(|s| s["kind"] == kind && s["best"] == false);
        assert!(
            reported.any(|s| (s[field].as_f64().unwrap() - planted).abs() < tolerance),
            "{kind}"
        );
    }
}

#[test]
fn a_short_unit_needs_no_settings_and_keeps_the_sign_of_a_drift() {
    let work_folder = WorkFolder::new();
    let recipe = r#"{"samples": 20000, "bits_per_sample": 2, "chirps": [[3, 16384]],
        "signals": [{"kind": "tone", "freq_hz": -1200, "drift_hz_per_s": 2, "power": 0.01}]}"#;
    work_folder.put("recipe.json", format!("\u{feff}{recipe}"));
    work_folder.ok("synth recipe.json -o units/a.wu");
    work_folder.ok("synth recipe.json -o units/b.wu");
    assert!(work_folder.read("units/a.wu") == work_folder.read("units/b.wu"));
    work_folder.put(
        "a.wu",
        crate::work_folder::with_field(&work_folder.read("units/a.wu"), "max_signals", "1000"),
    );
    work_folder.ok("run a.wu");
    let found = work_folder.json(0, "inspect a.result.sah");
    let best = found["signals"].as_array().unwrap().iter().find(|signal| signal["best"] == true);
    let value = |field: &str| best.unwrap()[field].as_f64().unwrap();
    assert!((value("frequency_hz") - 1_420_018_331.25).abs() < 0.6, "{best:?}");
    assert!((value("drift_hz_per_s") - 2.0).abs() < 0.7, "{best:?}");
}

#[test]
fn the_samples_recipes_give_units_like_the_samples() {
    let work_folder = WorkFolder::new();
    for name in ["drift-scan", "fast-slew", "tracking"] {
        let sample = common::repo(&format!("wu-samples/{name}.wu"));
        work_folder.ok(&format!("synth {:?} -o {name}.wu", sample.with_extension("injected.json")));
        let [new, old] = [format!("{name}.wu"), format!("{sample:?}")]
            .map(|path| work_folder.json(0, &format!("inspect {path}")));
        assert_eq!(column(&new["searches"], "kind"), column(&old["searches"], "kind"), "{name}");
        for field in ["name", "bits_per_sample", "sample_rate_hz", "angle_range_degrees"] {
            assert_eq!(new["observation"][field], old["observation"][field], "{name}");
        }
    }
}

#[test]
fn a_mistake_in_a_recipe_is_named() {
    let work_folder = WorkFolder::new();
    for (recipe, cause) in [
        (r#"{"sede": 1}"#, "`sede`"),
        (r#"{"samples": 1000000000000}"#, "the limit is"),
        (r#"{"sample_rate_hz": 0}"#, "sample_rate"),
        (r#"{"chirps": []}"#, "nothing to search"),
        (r#"{"signals": [{"kind": "tone", "freq_hz": 1, "power": -1}]}"#, "signal 1: power is -1"),
        (r#"{"signals": [{"kind": "tone", "freq_hz": 1.42e9, "power": 1}]}"#, "freq_hz"),
        (
            r#"{"signals": [{"kind": "echo", "delay_samples": 9, "gain": 1, "start_s": 200}]}"#,
            "start_s",
        ),
    ] {
        work_folder.put("recipe.json", recipe);
        assert_has(
            &work_folder.exits(2, "synth recipe.json -o new.wu").stderr,
            &["recipe.json", cause],
        );
    }
    assert_eq!(work_folder.list("."), ["recipe.json"]);
}
