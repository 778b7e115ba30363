//! A transmitter is one flagged candidate, and hides no tone. Messages help with what they can.

use std::f64::consts::TAU;

use serde_json::{Value, json};
use waterhole::internals::Random;

use crate::found::{Found, number};
use crate::sky::{CENTER_HZ, Complex32, Sky, Tone, tone};
use crate::work_folder::{WorkFolder, assert_has};

const RATE_HZ: f64 = 8000.0;
const FAINT: Tone = tone(-2500.0, 0.3, 12.0);
/// Ten times the noise of the whole band.
const LOUD: Tone = tone(700.0, 0.0, 8e4);
const QUICKLY: &str = "--max-drift 0.5";

/// 8.2 s.
fn noise() -> Sky {
    Sky::noise(1, RATE_HZ, 1 << 16)
}

/// With a loud transmitter whose frequency wanders as under a voice.
fn with_voice(mut sky: Sky, is_on: impl Fn(f64) -> bool) -> Sky {
    let mut random = Random::new(2);
    let notes = [(); 8].map(|()| random.between(10.0, 100.0));
    for (n, sample) in sky.samples.iter_mut().enumerate() {
        let time_s = n as f64 / RATE_HZ;
        let swing = notes.iter().map(|hz| 75.0 / hz * (TAU * hz * time_s).sin()).sum::<f64>();
        let phase = (TAU * LOUD.offset_hz * time_s + swing) % TAU;
        *sample += Complex32::from_polar(if is_on(time_s) { 3.0 } else { 0.0 }, phase as f32);
    }
    sky
}

fn has_flag(candidate: &Value, flag: &str) -> bool {
    candidate["flags"].as_array().unwrap().contains(&json!(flag))
}

/// Requires the faint tone with no flag, and one more candidate, which it gives.
#[track_caller]
fn transmitter_in(sky: Sky) -> (Value, Found) {
    let found = Found::in_sky(&sky.with(&[FAINT]), QUICKLY);
    assert_eq!(found.only(FAINT, 0.3, 0.05)["flags"], json!([]));
    let [transmitter, _] = found.convincing()[..] else { panic!("{}", found.printed.stdout) };
    assert!(has_flag(transmitter, "modulated"), "{transmitter}");
    (transmitter.clone(), found)
}

#[test]
fn a_voice_is_one_flagged_candidate_and_its_band_is_listed() {
    for on_s in [1.5, 9.0] {
        let (transmitter, found) =
            transmitter_in(with_voice(noise(), |time_s| time_s % 5.0 < on_s));
        let offset_hz = |object: &Value, field| number(object, field) - CENTER_HZ;
        assert!((offset_hz(&transmitter, "frequency_hz") - 700.0).abs() < 30.0, "{transmitter}");
        let bands = found.json["blanked"][0]["frequencies_hz"].as_array().unwrap();
        assert!(bands.iter().any(|b| offset_hz(b, "low") < 400.0 && offset_hz(b, "high") > 1000.0));
        assert_eq!(found.json["cut_short"], json!([]));
    }
}

#[test]
fn a_key_is_one_flagged_candidate_with_its_rhythm_if_it_has_one() {
    let mut random = Random::new(2);
    let dots = [(); 128].map(|()| random.pick(&[0.0, 1.0]));
    let (morse, _) =
        transmitter_in(noise().with_shaped(LOUD, |time_s| dots[(15.0 * time_s) as usize]));
    assert_eq!(morse["period_s"], Value::Null);
    let (beacon, _) =
        transmitter_in(noise().with_shaped(LOUD, |time_s| f64::from(time_s % 0.9 < 0.3)));
    assert!((number(&beacon, "period_s") - 0.9).abs() < 0.005, "{beacon}");
}

#[test]
fn loud_sparks_are_one_flagged_candidate() {
    let (mut sky, sparks) = (noise(), Sky::noise(2, RATE_HZ, 1 << 16).samples);
    for (n, (sample, spark)) in sky.samples.iter_mut().zip(sparks).enumerate() {
        *sample += spark * if n % 800 < 16 { 30.0 } else { 0.0 };
    }
    assert!((number(&transmitter_in(sky).0, "period_s") - 0.1).abs() < 0.001);
}

#[test]
fn a_carrier_absorbs_the_sidebands_of_a_hum() {
    let hum = |time_s: f64| (1.0 + 0.5 * (TAU * 120.0 * time_s).cos()).powi(2);
    let (carrier, _) = transmitter_in(noise().with_shaped(LOUD, hum));
    assert!((number(&carrier, "frequency_hz") - CENTER_HZ - 700.0).abs() < 0.3, "{carrier}");
}

#[test]
fn the_image_of_a_bright_tone_is_flagged_and_the_tone_is_not() {
    let bright = tone(700.0, 0.4, 1e6);
    let mut sky = noise().with(&[bright]);
    sky.samples.iter_mut().for_each(|sample| *sample += sample.conj() * 0.02);
    let found = Found::in_sky(&sky, QUICKLY);
    assert_eq!(found.only(bright, 0.3, 0.05)["flags"], json!([]));
    assert_eq!(found.only(tone(-700.0, -0.4, 0.0), 0.3, 0.05)["flags"], json!(["image"]));
}

#[test]
fn a_faint_tone_that_crosses_a_carrier_is_found() {
    let tones = [tone(1000.0, 0.0, 3000.0), tone(997.0, 0.4, 20.0)];
    let found = Found::in_sky(&Sky::noise(1, RATE_HZ, 1 << 17).with(&tones), QUICKLY);
    let drifts = Vec::from_iter(
        found.convincing().iter().map(|c| (10.0 * number(c, "drift_hz_per_s")).round()),
    );
    assert_eq!(drifts, [0.0, 4.0], "{}", found.printed.stdout);
}

#[test]
fn a_long_train_has_its_true_period_and_no_multiple() {
    let gain = |time_s: f64| f64::from(time_s % 0.37 < 0.026);
    let sky = Sky::noise(1, RATE_HZ, 1 << 17).with_shaped(tone(2000.0, 0.0, 600.0), gain);
    let found = Found::in_sky(&sky, "--max-drift 0");
    let [train] = found.convincing()[..] else { panic!("{}", found.printed.stdout) };
    assert!((number(train, "period_s") - 0.37).abs() < 0.005, "{train}");
}

#[test]
fn an_off_recording_of_another_band_and_a_crossing_that_no_unit_fits_are_told() {
    let (work_folder, sky) = (WorkFolder::new(), Sky::noise(1, RATE_HZ, 1 << 14));
    work_folder.put("on_1420MHz_8ksps.cf32", sky.cf32());
    work_folder.put("off_1421MHz_8ksps.cf32", sky.cf32());
    let files = "on_1420MHz_8ksps.cf32 --off off_1421MHz_8ksps.cf32";
    let found = Found::by(
        &work_folder,
        &format!("{files} --max-drift 0 --motion drift-scan --beam-width 5"),
    );
    assert_has(&found.printed.stderr, &["shares no band with the target", "no Gaussians"]);
    assert!(!found.printed.stderr.contains("--unit-samples"), "{}", found.printed.stderr);
}
