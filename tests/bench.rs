//! `waterhole bench`, and the setting that forces a SIMD tier.

mod common;

use common::{Outcome, program, repo, waterhole};
use serde_json::Value;

#[test]
fn generated_units_are_timed_and_their_planted_signals_found() {
    let outcome = waterhole(&[&"bench", &"--backend=cpu", &"--size=0.0005", &"--json"]);
    assert_eq!(outcome.code, Some(0), "{outcome:?}");
    let answer: Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert!(answer["backend"].as_str().unwrap().starts_with("cpu"), "{answer}");
    let units = answer["units"].as_array().unwrap();
    assert_eq!(units.len(), 3);
    for unit in units {
        let number = |value: &Value| value.as_f64().unwrap();
        assert!(number(&unit["check"]["found"]) >= 2.0, "{unit}");
        assert!(number(&unit["stage_seconds"]["spectra"]) > 0.0, "{unit}");
        assert!(number(&unit["cpu_seconds"]) > 0.0, "{unit}");
        let ratio = number(&unit["seconds"]) / number(&unit["rustfft_alone_seconds"]);
        assert!((ratio / number(&unit["ratio"]) - 1.0).abs() < 1e-6, "{unit}");
    }
}

#[test]
fn a_given_unit_passes_only_against_its_own_result() {
    let unit = repo("wu-samples/fast-slew.wu");
    let against = |path| waterhole(&[&"bench", &unit, &"--repeat=2", &"--reference", &repo(path)]);
    let (right, wrong) = (against("validation"), against("validation/tracking.result.sah"));
    assert!(right.code == Some(0) && right.stdout.contains("Strongly similar"), "{right:?}");
    assert!(wrong.code == Some(1) && wrong.stdout.contains("Different"), "{wrong:?}");
}

#[test]
fn a_tier_can_be_forced_and_an_unknown_one_is_refused() {
    let on = |tier| -> Outcome {
        let mut command = program();
        command.args(["bench", "--backend=cpu"]).arg(repo("wu-samples/fast-slew.wu"));
        command.env("WATERHOLE_SIMD", tier).output().unwrap().into()
    };
    let lowest = if cfg!(target_arch = "aarch64") { "neon" } else { "portable" };
    let (forced, unknown) = (on(lowest), on("mmx"));
    assert!(
        forced.code == Some(0) && forced.stdout.contains(&format!("cpu ({lowest}")),
        "{forced:?}"
    );
    assert!(unknown.code == Some(2) && unknown.stderr.contains("WATERHOLE_SIMD"), "{unknown:?}");
}
