//! Planted tones come back from every format, at their sky frequencies and with their drifts.

use serde_json::json;

use crate::found::{Found, number, strongest_in_unit};
use crate::recorders::{self, Guppi, wav};
use crate::sky::{CENTER_HZ, Sky, Tone, tone};
use crate::work_folder::{WorkFolder, assert_has};

/// This rate gives seven sub-bands.
const RATE_HZ: f64 = 48_000.0;
const SPACING_HZ: f64 = RATE_HZ / 7.0;
const SAMPLES: usize = 21 * 8192;
const OFF_CENTRE: Tone = tone(15_321.7, -2.6, 60.0);
const ON_AN_EDGE: Tone = tone(-1.5 * SPACING_HZ, 0.3, 60.0);
const ACROSS_AN_EDGE: Tone = tone(0.5 * SPACING_HZ - 6.0, 3.4, 60.0);
const TONES: [Tone; 3] = [OFF_CENTRE, ON_AN_EDGE, ACROSS_AN_EDGE];
/// One bin of the longest spectrum, which lasts 3.4 s, and the drift that moves a tone by one.
const BIN_HZ: f64 = 0.3;
const BIN_HZ_PER_S: f64 = 0.09;

fn noise(seed: u64) -> Sky {
    Sky::noise(seed, RATE_HZ, SAMPLES)
}

fn sky() -> Sky {
    noise(1).with(&TONES)
}

/// Every search reads through the same code, so the quickest stands for all.
#[track_caller]
fn tones_come_back(work_folder: &WorkFolder, recording: &str) -> Found {
    let found = Found::by(work_folder, &format!("{recording} --only tracks"));
    found.has_just(&TONES, BIN_HZ, BIN_HZ_PER_S);
    found
}

/// Checks both searches, and `split` followed by `run`.
#[track_caller]
fn tones_come_back_every_way(name: &str, bytes: Vec<u8>, flags: &str) {
    let work_folder = &WorkFolder::new();
    work_folder.put(name, bytes);
    let recording = &format!("{name} {flags}");
    Found::by(work_folder, recording).has_just(&TONES, BIN_HZ, BIN_HZ_PER_S);

    let hz = CENTER_HZ + OFF_CENTRE.offset_hz;
    work_folder.ok(&format!(
        "split {recording} -o units --max-drift 4 --frequency-span {}:{hz}",
        hz - 1.0
    ));
    let spike = strongest_in_unit(work_folder, &work_folder.list("units")[0], "spike");
    // Between two bins, one spike is strongest at the drift that carries a bin to the tone.
    let hz = hz + OFF_CENTRE.drift_hz_per_s * 0.5 / BIN_HZ;
    assert!((number(&spike, "detection_frequency_hz") - hz).abs() < BIN_HZ, "{spike}");
    let drift_error = number(&spike, "drift_hz_per_s") - OFF_CENTRE.drift_hz_per_s;
    assert!(drift_error.abs() < 2.0 * BIN_HZ_PER_S, "{spike}");
}

#[track_caller]
fn tones_come_back_from(name: &str, bytes: Vec<u8>, flags: &str) -> Found {
    let work_folder = WorkFolder::new();
    work_folder.put(name, bytes);
    tones_come_back(&work_folder, &format!("{name} {flags}"))
}

#[test]
fn bare_samples() {
    let sky = sky();
    tones_come_back_every_way("sky.cu8", sky.cu8(), &sky.flags());
    tones_come_back_from("sky.cs8", sky.cs8(), &sky.flags());
    tones_come_back_from("sky.bin", sky.cs16(), &format!("--format cs16 {}", sky.flags()));
    tones_come_back_from("gqrx_20260101_120000_1420000000_48000_fc.raw", sky.cf32(), "");
    tones_come_back_from("sky_1420MHz_48ksps.cf32", sky.mirrored().cf32(), "--mirror");
}

#[test]
fn an_rtl_sdr_at_its_usual_rate() {
    let tones = [tone(-654_321.0, 3.0, 100.0)];
    let (work_folder, sky) = (WorkFolder::new(), Sky::noise(1, 2.048e6, 3_600_000).with(&tones));
    work_folder.put("sky.cu8", sky.cu8());
    let part = "--frequency-span 1419.33M:1419.36M";
    // One bin of a spectrum of 1.7 s, and the drift that moves a tone by two.
    Found::by(&work_folder, &format!("sky.cu8 {} {part}", sky.flags())).has_just(&tones, 0.6, 0.72);
}

#[test]
fn wav_of_each_type_of_sample() {
    let sky = sky();
    let format = |tag, bits| wav::format(tag, 2, bits, RATE_HZ);
    let three_bytes = |part: f32| *((part * 1e5) as i32).to_le_bytes().first_chunk::<3>().unwrap();
    for (format, samples) in [
        (format(wav::INTEGERS, 8), sky.cu8()),
        (format(wav::INTEGERS, 16), sky.cs16()),
        (format(wav::FLOATS, 32), sky.cf32()),
        (wav::extensible_format(wav::INTEGERS, 24, RATE_HZ), sky.bytes(three_bytes)),
    ] {
        let file = wav::riff(&[format, wav::chunk("data", &samples), wav::chunk("LIST", b"odd")]);
        let found = tones_come_back_from("sky.wav", file, "--center-frequency 1420M");
        assert!(!found.printed.stderr.contains("warning"), "{}", found.printed.stderr);
    }
}

#[test]
fn wav_as_receivers_write_it() {
    let (samples, format) = (sky().cs16(), wav::format(wav::INTEGERS, 2, 16, RATE_HZ));
    let auxi = wav::riff(&[format.clone(), wav::auxi(), wav::chunk("data", &samples)]);
    let found = tones_come_back_from("sky.wav", auxi, "");
    assert_eq!(found.json["recordings"][0]["start_time"]["value"], "2026-01-01T12:00:00Z");

    tones_come_back_from("sky_1420MHz.wav", wav::rf64(format.clone(), &samples), "");
    tones_come_back_from("20260101T120000Z_1420000000_iq.wav", wav::kiwi(&samples, RATE_HZ), "");
    for unfilled in [0, u32::MAX] {
        let file = wav::riff(&[format.clone(), wav::sized("data", unfilled, &samples)]);
        assert_has(&tones_come_back_from("sky_1420MHz.wav", file, "").printed.stderr, &["warning"]);
    }
}

#[test]
fn sigmf() {
    let sky = sky();
    for (datatype, samples, named) in [
        ("ci16_le", sky.cs16(), "sky.sigmf-meta"),
        ("cf32_be", sky.bytes(f32::to_be_bytes), "sky.sigmf-data"),
        ("cu8", sky.cu8(), "sky.sigmf"),
    ] {
        let (work_folder, meta) =
            (WorkFolder::new(), recorders::sigmf(datatype, RATE_HZ).to_string());
        let pair = [("sky.sigmf-meta", meta.as_bytes()), ("sky.sigmf-data", &samples)];
        match named {
            "sky.sigmf" => work_folder.put(named, recorders::tar(&pair)),
            _ => pair.iter().for_each(|(name, bytes)| work_folder.put(name, bytes)),
        }
        tones_come_back(&work_folder, named);
    }
}

#[test]
fn each_sigmf_capture_has_its_own_frequency_and_time() {
    let (work_folder, later) = (WorkFolder::new(), tone(-4000.0, 1.5, 60.0));
    let mut meta = recorders::sigmf("ci16_le", RATE_HZ);
    meta["captures"].as_array_mut().unwrap().push(json!({
        "core:sample_start": SAMPLES,
        "core:frequency": CENTER_HZ + 1e6,
        "core:datetime": "2026-01-01T12:00:05Z",
    }));
    work_folder.put("sky.sigmf-meta", meta.to_string());
    work_folder.put("sky.sigmf-data", [sky().cs16(), noise(2).with(&[later]).cs16()].concat());
    let found = Found::by(&work_folder, "sky.sigmf-meta --only tracks");
    found.only(OFF_CENTRE, BIN_HZ, BIN_HZ_PER_S);
    let at_first_sample = tone(1e6 + later.offset_hz - 5.0 * later.drift_hz_per_s, 1.5, 60.0);
    found.only(at_first_sample, BIN_HZ + 5.0 * BIN_HZ_PER_S, BIN_HZ_PER_S);
}

#[test]
fn real_voltages() {
    let tones = [OFF_CENTRE, ACROSS_AN_EDGE];
    let samples = noise(1).with(&tones.map(|tone| Tone { strength: 120.0, ..tone })).samples;
    let samples = Vec::from_iter(samples.iter().flat_map(|sample| sample.re.to_le_bytes()));
    let work_folder = WorkFolder::new();
    let format = wav::format(wav::FLOATS, 1, 32, RATE_HZ);
    work_folder.put("sky.wav", wav::riff(&[format, wav::chunk("data", &samples)]));
    let found =
        Found::by(&work_folder, "sky.wav --samples real --center-frequency 1420M --only tracks");
    found.has_just(&tones, BIN_HZ, BIN_HZ_PER_S);
}

/// Two channels. The tones are in the second polarisation of the upper, which is at the centre.
fn guppi_blocks(mut guppi: Guppi) -> Vec<Vec<u8>> {
    guppi.cards.push(("OBSFREQ", ((CENTER_HZ - 0.5 * RATE_HZ) / 1e6).to_string()));
    guppi.blocks(&[vec![noise(2), noise(3)], vec![noise(4), sky()]])
}

#[test]
fn guppi_of_each_depth() {
    for bits in [2, 4, 8, 16] {
        let file = guppi_blocks(Guppi::of_bits(bits)).concat();
        let found = tones_come_back_from("scan.0000.raw", file, "--polarisations 1");
        assert_eq!(found.json["pieces"], 2 * 7);
    }
    let file = guppi_blocks(Guppi { low_bits_first: true, ..Guppi::of_bits(2) }).concat();
    tones_come_back_from("scan.raw", file, "--channels 1 --polarisations 1 --low-bits-first");
}

#[test]
fn guppi_in_each_arrangement() {
    let plain = || Guppi::of_bits(8);
    let mirrored = guppi_blocks(Guppi { negative_bandwidth: true, ..plain() }).concat();
    tones_come_back_every_way("scan.raw", mirrored, "--channels 0 --polarisations 1");
    for guppi in [
        Guppi { direct_io: true, overlap: 512, ..plain() },
        Guppi { time_outermost: true, ..plain() },
    ] {
        let flags = "--channels 1 --polarisations 1";
        tones_come_back_from("scan.raw", guppi_blocks(guppi).concat(), flags);
    }
}

#[test]
fn each_antenna_of_a_guppi_array_has_the_whole_band() {
    let cards = vec![("NANTS", "2".into()), ("OBSBW", (RATE_HZ / 1e6).to_string())];
    let blocks = Guppi { cards, ..Guppi::of_bits(8) }.blocks(&[vec![noise(2)], vec![sky()]]);
    tones_come_back_from("scan.raw", blocks.concat(), "--channels 1");
}

#[test]
fn a_guppi_scan_in_several_files_with_lost_blocks_and_a_ragged_end() {
    let (work_folder, blocks) = (WorkFolder::new(), guppi_blocks(Guppi::of_bits(8)));
    work_folder.put("scan.0000.raw", [&blocks[..4], &blocks[6..10]].concat().concat());
    work_folder.put("scan.0001.raw", blocks[11..15].concat());
    let last = blocks[15..].concat();
    work_folder.put("scan.0002.raw", &last[..last.len() - 1001]);
    let found = tones_come_back(&work_folder, "scan.0000.raw --channels 1 --polarisations 1");
    assert_has(&found.printed.stdout, &["in 3 files"]);
    assert_has(&found.printed.stderr, &["3 lost blocks", "scan.0002.raw ends inside a block"]);

    let all_named = "scan.0002.raw scan.0000.raw scan.0001.raw --channels 1 --polarisations 1";
    assert_eq!(tones_come_back(&work_folder, all_named).json, found.json);
    let later = work_folder.json(0, "inspect scan.0001.raw");
    assert_has(later["start_time"]["value"].as_str().unwrap(), &["2026-01-01T12:00:01.877"]);
}
