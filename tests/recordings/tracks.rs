//! The track search through the command line: faint, broad, bent and long signals, and filterbanks.

use std::f64::consts::{LN_2, TAU};

use serde_json::{Value, json};
use waterhole::internals::Random;

use crate::common::third_party;
use crate::found::{Found, number};
use crate::recorders::{Guppi, sigproc};
use crate::sky::{CENTER_HZ, Complex32, Sky, Tone, tone};
use crate::work_folder::{WorkFolder, assert_has, column};

/// A narrow band, so that minutes take few samples.
const RATE_HZ: f64 = 1000.0;

fn noise(seed: u64, seconds: f64) -> Sky {
    Sky::noise(seed, RATE_HZ, (seconds * RATE_HZ) as usize)
}

/// Adds a tone with more phase, in turns, as a function of time.
fn with_phase(mut sky: Sky, tone: Tone, mut more_turns: impl FnMut(f64) -> f64) -> Sky {
    for (n, sample) in sky.samples.iter_mut().enumerate() {
        let time_s = n as f64 / sky.rate_hz;
        let turns =
            (tone.offset_hz + 0.5 * tone.drift_hz_per_s * time_s) * time_s + more_turns(time_s);
        let amplitude = (tone.strength / sky.rate_hz).sqrt();
        *sample += Complex32::from_polar(amplitude as f32, (TAU * turns.fract()) as f32);
    }
    sky
}

pub fn has_kind(candidate: &Value, kind: &str) -> bool {
    candidate["kinds"].as_array().unwrap().contains(&json!(kind))
}

#[test]
fn damaged_samples_hide_no_tone_however_large_they_are() {
    let faint = tone(-200.0, 0.17, 1.5);
    for size in [1e5, 1e9, 1e15, 1e25] {
        // Lone ones are replaced as they are read, so MultiBeam finds nothing in them either.
        let mut sky = noise(1, 200.0).with(&[faint]);
        sky.samples.iter_mut().skip(777).step_by(40_000).for_each(|sample| sample.re = size);
        let found = Found::in_sky(&sky, "--max-drift 0.2");
        found.has_just(&[faint], 0.3, 0.003);
        assert_has(&found.printed.stderr, &["is too large to be real"]);

        let mut sky = noise(1, 200.0).with(&[faint]);
        sky.samples[77_777..77_780].fill(Complex32::new(size, 0.0));
        Found::in_sky(&sky, "--only tracks --max-drift 0.2").has_just(&[faint], 0.3, 0.003);
    }
}

#[test]
fn a_tone_too_faint_for_one_spectrum_is_only_a_track_and_a_bright_one_is_a_spike_too() {
    let tones @ [faint, bright] = [tone(-200.0, 0.17, 0.6), tone(150.0, -0.1, 10.0)];
    let found = Found::in_sky(&noise(1, 300.0).with(&tones), "--max-drift 0.2");
    found.has_just(&tones, 0.3, 0.003);
    assert_eq!(found.only(faint, 0.3, 0.003)["kinds"], json!(["track"]));
    let bright = found.only(bright, 0.3, 0.003);
    // Its track holds all of its power, and a spike only that of one spectrum.
    assert!(bright["kind"] == "track" && has_kind(bright, "spike"), "{bright}");
    assert!((0.1..0.4).contains(&number(&found.json, "faintest_strength")));
    assert_has(&found.printed.stdout, &["The faintest steady tone"]);
}

#[test]
fn two_polarisations_add() {
    let (work_folder, tones) = (WorkFolder::new(), [tone(1234.5, -0.3, 1.6)]);
    let polarisations = [1, 2].map(|seed| Sky::noise(seed, 9765.625, 1 << 18).with(&tones));
    work_folder.put("scan.raw", Guppi::of_bits(8).blocks(&[polarisations.into()]).concat());
    let significance = |flags: &str| {
        let found =
            Found::by(&work_folder, &format!("scan.raw --only tracks --max-drift 0.5 {flags}"));
        number(found.only(tones[0], 0.3, 0.03), "significance")
    };
    assert!(significance("") > significance("--polarisations 0") + 5.0);
}

#[test]
fn sixteen_broad_lines_are_sixteen_candidates_with_their_widths() {
    const WIDTH_HZ: f64 = 2.0;
    let mut random = Random::new(2);
    let mut sky = Sky::noise(1, 9765.625, 1 << 18);
    let step_turns = (2.0 * TAU * WIDTH_HZ / sky.rate_hz).sqrt() / TAU;
    for n in 0..16 {
        let mut walked = 0.0;
        sky = with_phase(sky, tone(-4000.0 + 520.0 * f64::from(n), 0.1, 40.0), |_| {
            walked += step_turns * f64::from(random.noise().re);
            walked
        });
    }
    let found = Found::in_sky(&sky, "--max-drift 0.3");
    assert_eq!(found.convincing().len(), 16, "{:#?}", found.convincing());
    let mut widths_hz =
        Vec::from_iter(found.convincing().iter().map(|line| number(line, "width_hz")));
    widths_hz.sort_by(f64::total_cmp);
    assert!((1.3..3.0).contains(&widths_hz[8]), "{widths_hz:?}");
}

#[test]
fn a_bending_pass_is_one_candidate_with_its_bend() {
    const BEND: f64 = -0.005;
    let pass = tone(-100.0, 0.6, 20.0);
    let sky = with_phase(noise(1, 200.0), pass, |time_s| BEND * time_s.powi(3) / 6.0);
    let found = Found::in_sky(&sky, "--max-drift 0.7");
    let [candidate] = found.convincing()[..] else { panic!("{}", found.printed.stdout) };
    assert!((number(candidate, "bend_hz_per_s2") / BEND - 1.0).abs() < 0.05, "{candidate}");
    assert_eq!(candidate["flags"], json!([]));
}

#[test]
fn a_long_recording_gives_one_candidate_through_its_scans() {
    let tones = [tone(-300.0, 0.4, 0.7)];
    let found = Found::in_sky(&noise(1, 1200.0).with(&tones), "--only tracks --max-drift 0.5");
    found.has_just(&tones, 0.3, 0.001);
    let candidate = found.convincing()[0];
    assert!(number(candidate, "end_s") - number(candidate, "start_s") > 1100.0, "{candidate}");
}

#[test]
fn in_a_drift_scan_only_a_transit_follows_the_beam() {
    // At the equator, the sky turns through a degree in this time.
    const CROSSING_S: f64 = 239.3;
    let [source, local] = [tone(-100.0, 0.05, 4.0), tone(200.0, -0.02, 4.0)];
    let beam = |time_s: f64| (-4.0 * LN_2 * ((time_s - 470.0) / CROSSING_S).powi(2)).exp();
    let sky = noise(1, 900.0).with(&[local]).with_shaped(source, beam);
    let found =
        Found::in_sky(&sky, "--only tracks --max-drift 0.1 --motion drift-scan --beam-width 1");
    found.has_just(&[source, local], 0.5, 0.002);
    let follows = |tone| found.only(tone, 0.5, 0.002)["follows_beam"].clone();
    assert_eq!([source, local].map(follows), [true, false]);
}

#[test]
fn planted_broad_lines_come_back() {
    let flags =
        "--only tracks --max-drift 0.1 --inject --inject-strengths 0.05,6 --inject-widths 0,2";
    let found = Found::in_sky(&noise(1, 200.0), flags);
    assert_eq!(column(&found.json["injection"], "width_hz"), json!([0.0, 0.0, 2.0, 2.0]));
    assert_eq!(column(&found.json["injection"], "recovered"), json!([0, 4, 0, 4]));
}

/// Rows of 2 s and channels of 1 Hz, from 1420 MHz down, each the sum of 16 powers of noise.
/// `start_s` is counted from the time at which the tones have their offsets.
pub fn filterbank(seed: u64, start_s: f64, tones: &[Tone]) -> Vec<u8> {
    const CHANNELS: usize = 4096;
    let mut random = Random::new(seed);
    let mut noise = || (0..16).map(|_| random.noise().norm_sqr()).sum::<f32>() / 16.0;
    let mut powers = Vec::from_iter((0..32 * CHANNELS).map(|_| noise()));
    for (row, powers) in powers.chunks_mut(CHANNELS).enumerate() {
        for tone in tones {
            let hz = tone.offset_hz + tone.drift_hz_per_s * (start_s + 2.0 * row as f64 + 1.0);
            powers[(-hz).round() as usize] += tone.strength as f32;
        }
    }
    let counts = [("nchans", CHANNELS as i32), ("nbits", 32), ("nifs", 1), ("data_type", 1)];
    let reals = [("tsamp", 2.0), ("tstart", 61_041.5 + start_s / 86_400.0)];
    sigproc(&counts, &reals, &Vec::from_iter(powers.into_iter().flat_map(f32::to_le_bytes)))
}

#[test]
fn a_filterbank_is_searched_for_tracks_and_for_nothing_else() {
    let (work_folder, tones) =
        (WorkFolder::new(), [tone(-1500.0, 0.31, 0.7), tone(-3000.0, 0.0, 30.0)]);
    work_folder.put("scan.fil", filterbank(1, 0.0, &tones));
    let found = Found::by(&work_folder, "scan.fil");
    found.has_just(&tones, 1.0, 0.03);
    assert_eq!(column(&json!(found.convincing()), "flags"), json!([["zero_drift"], []]));
    assert_eq!(work_folder.read("found/scan.dat").lines().count(), 9 + found.candidates().len());
    assert_has(
        &work_folder.exits(2, "search scan.fil -o x --only multibeam").stderr,
        &["need voltages"],
    );

    let planted =
        Found::by(&work_folder, "scan.fil --inject --inject-strengths 0.02,3 --inject-drifts 1");
    assert_eq!(column(&planted.json["injection"], "recovered"), json!([0, 4]));
}

#[test]
fn green_banks_noise_gives_nothing_and_the_tone_planted_in_it_is_found() {
    let Some(folder) = third_party("filterbanks") else { return };
    let search = |name: &str| Found::by(&WorkFolder::new(), &format!("{:?}", folder.join(name)));
    for name in ["green_bank.fil", "green_bank.h5"] {
        assert!(search(name).convincing().is_empty(), "{name}");
    }
    // Channel 300 at the first row, and one more for every two rows.
    let planted = tone(6_663_999_999.873 - 300.0 * 1.396_984 - CENTER_HZ, -0.488, 0.0);
    search("planted.h5").has_just(&[planted], 1.4, 0.04);
}
