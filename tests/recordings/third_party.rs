//! Files from other programs and real receivers, against values from independent readers.

use std::path::PathBuf;

use waterhole::internals::{Hints, Recording};

use crate::common::third_party;
use crate::found::{Found, number};
use crate::sky::{Complex32, tone};
use crate::work_folder::{WorkFolder, assert_has};

const TWO_TONES: &str = "setigen_two_tones.0000.raw";
const KIWI: &str = "20200813T065220Z_77500_HB9ODP_iq.wav";

fn path(name: &str) -> Option<PathBuf> {
    third_party(&format!("recordings/{name}"))
}

fn quoted(name: &str) -> Option<String> {
    Some(shlex::try_quote(path(name)?.to_str()?).unwrap().into())
}

fn open(name: &str) -> Option<Recording> {
    Some(Recording::open(&path(name)?, &Hints::default()).unwrap())
}

/// All of a stream as I and Q, with `zero` added to each.
fn stream(recording: &Recording, index: usize, zero: f32) -> Vec<(i64, i64)> {
    let stream = &recording.streams[index];
    let mut samples = vec![Complex32::ZERO; stream.sample_count() as usize];
    stream.read(0, &mut samples).unwrap();
    samples.iter().map(|z| ((z.re + zero) as i64, (z.im + zero) as i64)).collect()
}

fn sums(samples: &[(i64, i64)]) -> (i64, i64) {
    samples.iter().fold((0, 0), |sum, sample| (sum.0 + sample.0, sum.1 + sample.1))
}

#[track_caller]
fn inspect_shows(name: &str, facts: &[&str], warnings: &[&str]) {
    let printed = WorkFolder::new().ok(&format!("inspect {}", quoted(name).unwrap()));
    assert_has(&printed.stdout, facts);
    assert_has(&printed.stderr, warnings);
}

#[test]
fn setigen_writes_four_bit_guppi() {
    let Some(recording) = open(TWO_TONES) else { return };
    let expected = [
        ([(-1, 0), (-3, -4), (2, 1), (3, 3)], (0, 3), (-4792, -866)),
        ([(3, 2), (4, -2), (-3, 1), (1, -1)], (-1, 0), (-254, 3074)),
        ([(0, 1), (3, -3), (-2, -3), (-1, 1)], (-2, 0), (-5874, -5258)),
        ([(0, 0), (1, 2), (2, -2), (0, -4)], (4, -1), (1161, 4337)),
    ];
    for (index, (first, of_second_block, total)) in expected.into_iter().enumerate() {
        let samples = stream(&recording, index, 0.0);
        assert_eq!(samples.len(), 1_114_112);
        assert_eq!(samples[..4], first);
        assert_eq!((samples[65_536], sums(&samples)), (of_second_block, total));
    }
    let offsets_hz = [0, 2].map(|index| recording.streams[index].offset_hz);
    assert_eq!(offsets_hz, [4882.8125, -4882.8125]);
    let facts = ["17 blocks", "9765.625 Hz", "114.085 s", "2026-01-01 12:00:00 UTC", "mirrored"];
    inspect_shows(TWO_TONES, &[&facts[..], &["RA 17.16777 h, Dec +12.1830°"]].concat(), &[]);
}

#[test]
fn puppi_blocks_overlap_and_its_header_contradicts_itself() {
    let Some(recording) = open("sample_puppi.raw") else { return };
    let [first, second, seventh] = [0, 1, 6].map(|index| stream(&recording, index, 0.0));
    assert_eq!(first.len(), 3904);
    assert_eq!(first[..3], [(-7, 12), (5, -3), (11, 2)]);
    assert_eq!(first[1023..1025], [(-19, 22), (-8, -8)]);
    assert_eq!(second[..3], [(14, 21), (21, -1), (10, -12)]);
    assert_eq!(seventh[..3], [(16, -5), (-6, -18), (-21, -6)]);
    let first_block = (0..8).flat_map(|index| stream(&recording, index, 0.0)[..1024].to_vec());
    assert_eq!(first_block.map(|(i, q)| i * i + q * q).sum::<i64>(), 3_198_321);
    let facts = ["4 channels, 2 polarisations", "250 Hz", "356.6875 MHz", "2018-01-14 14:11:33 "];
    inspect_shows("sample_puppi.raw", &facts, &["contradicts itself", "--sample-rate"]);
}

#[test]
fn green_bank_headers_are_read_from_files_that_are_cut_short() {
    let Some(_) = path("sample_vegas.raw") else { return };
    let vegas = ["32 channels", "3125000 Hz", "1501.5625 to 1601.5625", "2021-04-28 22:15:37 "];
    inspect_shows("sample_vegas.raw", &vegas, &["ends inside a block"]);
    let blc = ["64 channels", "2929687.5 Hz", "11467.28515625 MHz", "2024-11-17 02:05:19.784 "];
    inspect_shows("sample_blc.raw", &blc, &["ends inside a block"]);
}

#[test]
fn a_kiwisdr_gives_every_chunk_and_its_true_rate() {
    let Some(recording) = open(KIWI) else { return };
    let samples = stream(&recording, 0, 0.0);
    assert_eq!(samples[..3], [(-10567, 913), (-10652, 902), (-10722, 1002)]);
    assert_eq!((samples.len(), sums(&samples)), (360_960, (-1_899_711_435, 2_991_503_330)));
    inspect_shows(KIWI, &["12001.08", "0.0775 MHz", "2020-08-13 06:52:20"], &[]);
}

#[test]
fn the_sigmf_logo_has_two_real_channels() {
    let Some(recording) = open("sigmf_logo.sigmf-meta") else { return };
    let channels = [0, 1].map(|index| stream(&recording, index, 0.0));
    let at = |n: usize| (channels[0][n].0, channels[1][n].0);
    assert_eq!([0, 1, 2, 100_000].map(at), [(-1, 0), (2, 0), (-2, 0), (8819, -2067)]);
    assert_eq!(channels.map(|samples| sums(&samples)), [(-14_266_661, 0), (347_585_780, 0)]);
    let facts = ["48000 Hz", "288000 samples", "2021-06-18 23:17:51.164"];
    inspect_shows("sigmf_logo.sigmf-data", &facts, &["real, not I/Q", "--samples"]);
}

#[test]
fn an_rtl_sdr_gives_unsigned_bytes() {
    let Some(path) = path("modes1.bin") else { return };
    let hints = Hints { format: clap::ValueEnum::from_str("cu8", false).ok(), ..Hints::default() };
    let samples = stream(&Recording::open(&path, &hints).unwrap(), 0, 127.5);
    assert_eq!(samples[..4], [(129, 127), (126, 125), (127, 125), (127, 128)]);
    assert_eq!((samples.len(), sums(&samples)), (356_868, (45_462_039, 45_459_605)));
}

#[test]
fn setigens_two_tones_lead_the_candidates() {
    let Some(file) = quoted(TWO_TONES) else { return };
    let found = Found::by(&WorkFolder::new(), &format!("{file} --max-drift 8 --only tracks"));
    let tones = [tone(-3600.0, -0.35, 0.0), tone(2900.0, 7.3, 0.0)];
    found.has_just(&tones, 0.2, 0.02);
    assert!(tones.iter().all(|&tone| number(found.only(tone, 0.2, 0.02), "rank") <= 2.0));
}

#[test]
fn a_real_carrier_at_the_tuning_frequency_is_listed_and_flagged() {
    let Some(file) = quoted(KIWI) else { return };
    let found = Found::by(&WorkFolder::new(), &format!("{file} --max-drift 0"));
    let carrier = &found.candidates()[0];
    assert!((number(carrier, "frequency_hz") - 77_500.0).abs() < 0.2, "{carrier}");
    assert_eq!(carrier["flags"], serde_json::json!(["zero_drift", "dc", "modulated"]));
}
