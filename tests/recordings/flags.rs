//! A flag says only what was measured.

use std::f64::consts::TAU;

use serde_json::{Value, json};
use waterhole::internals::Random;

use crate::found::{Found, number};
use crate::real_noise::{Line, Product};
use crate::sky::{Complex32, Sky, tone};
use crate::work_folder::{WorkFolder, assert_has};

#[track_caller]
fn candidate_on<'a>(found: &'a Found, product: &Product, line: Line) -> &'a Value {
    let on_line = found.convincing().into_iter().find(|candidate| product.holds(candidate, line));
    on_line.unwrap_or_else(|| panic!("no {line:?} in {}", found.printed.stdout))
}

#[test]
fn a_drift_is_flagged_if_it_is_zero_too_slow_or_beyond_the_range() {
    let lines =
        [(2000.0, -8.0, 100.0), (9000.0, 0.0, 5.0), (11_000.0, 0.05, 1e4), (14_000.0, 0.25, 5.0)];
    let lines = lines.map(|(channel, drift, strength)| Line(channel, drift, strength));
    let product = Product::fine(16_384).with(&lines);
    let found = product.search("--max-drift 0.3 --min-drift 0.1");
    let candidates = lines.map(|line| candidate_on(&found, &product, line));
    let expected = json!([["beyond_range"], ["zero_drift", "slow"], ["slow"], []]);
    assert_eq!(json!(candidates.map(|candidate| &candidate["flags"])), expected);
    for (candidate, Line(_, drift, _)) in candidates.into_iter().zip(lines) {
        let miss = (number(candidate, "drift_hz_per_s") - drift).abs();
        assert!(miss < 3.0 * number(candidate, "drift_error_hz_per_s"), "{candidate}");
    }
}

#[test]
fn a_drift_that_wide_channels_cannot_show_is_not_called_zero() {
    let line = Line(700.0, 0.0, 200.0);
    let product = Product::noise(1, 32, 2048, 2861.0, 9.0).with(&[line]);
    let found = product.search("");
    let candidate = candidate_on(&found, &product, line);
    assert!(number(candidate, "drift_error_hz_per_s") > 1.0, "{candidate}");
    assert_eq!(candidate["flags"], json!([]));
}

#[test]
fn the_teeth_of_a_comb_are_listed_under_the_strongest_and_a_tone_among_them_is_not() {
    let teeth = (0..40).filter(|n| n % 7 != 1);
    let teeth = Vec::from_iter(
        teeth.map(|n| Line(900.0 + 358.3 * f64::from(n), -0.45, 5.0 + f64::from(n % 5))),
    );
    let tone = Line(8250.0, 0.15, 4.0);
    let product = Product::fine(16_384).with(&teeth).with(&[tone]);
    let found = product.search("");
    let plain = Vec::from_iter(found.convincing().into_iter().filter(|c| c["flags"] == json!([])));
    let [lead, other] = plain[..] else { panic!("{}", found.printed.stdout) };
    assert!(product.holds(other, tone) && other["comb"].is_null(), "{other}");
    assert!((number(lead, "comb_spacing_hz") - 358.3 * product.channel_hz).abs() < 0.5, "{lead}");
    assert!(
        teeth.iter().all(|&tooth| candidate_on(&found, &product, tooth)["comb"] == lead["rank"])
    );
}

#[test]
fn the_limit_for_fast_drifts_is_the_strength_at_which_half_come_back() {
    let product = Product::fine(1 << 17);
    let limit = number(&product.search("").json, "faintest_fast_strength");
    let strengths = format!("{},{}", 0.7 * limit, 1.4 * limit);
    let flags =
        format!("--inject --inject-drifts 4 --inject-count 20 --inject-strengths {strengths}");
    let found = product.search(&flags);
    let recovered = [0, 1].map(|row| number(&found.json["injection"][row], "recovered"));
    assert!(recovered[0] < 7.0 && recovered[1] > 13.0, "{recovered:?} around {limit}");
}

#[test]
fn a_signal_that_is_keyed_or_shifted_keeps_its_drift_and_deserves_a_look() {
    let mut random = Random::new(3);
    let bits = [(); 512].map(|()| random.pick(&[0.0, 1.0]));
    let noise = || Sky::noise(1, 5000.0, 150_000);
    let keyed = noise().with_shaped(tone(700.0, 0.4, 8e4), |time_s| bits[(15.0 * time_s) as usize]);
    let mut shifted = noise();
    let mut turns = 0.0_f64;
    for (n, sample) in shifted.samples.iter_mut().enumerate() {
        let hz = 660.0 + 2.0 * n as f64 / 5000.0 + 80.0 * bits[n / 500];
        turns = (turns + hz / 5000.0).fract();
        *sample += Complex32::from_polar(0.7, (TAU * turns) as f32);
    }
    for (sky, drift) in [(keyed, 0.4), (shifted, 2.0)] {
        let found = Found::in_sky(&sky, "--only tracks");
        let [signal] = found.convincing()[..] else { panic!("{}", found.printed.stdout) };
        assert!((number(signal, "drift_hz_per_s") / drift - 1.0).abs() < 0.15, "{signal}");
        assert_eq!(signal["flags"], json!(["modulated"]));
        assert_has(&found.printed.stdout, &["deserves a"]);
    }
}

#[test]
fn real_samples_of_noise_hold_no_signal_where_the_spectrum_meets_its_mirror_image() {
    let header =
        "HEADER DADA\nHDR_SIZE 4096\nNBIT 8\nNPOL 1\nNDIM 1\nFREQ 1420.002\nBW 0.004\nTSAMP 125\n";
    for seed in 0..4 {
        let mut random = Random::new(seed);
        let mut file = header.as_bytes().to_vec();
        file.resize(4096, 0);
        file.extend((0..1 << 16).map(|_| (28.0 * random.noise().re).round() as i8 as u8));
        let work_folder = WorkFolder::new();
        work_folder.put("noise.dada", file);
        let found = Found::by(&work_folder, "noise.dada --max-drift 0.2");
        assert!(found.convincing().is_empty(), "{}", found.printed.stdout);
    }
}
