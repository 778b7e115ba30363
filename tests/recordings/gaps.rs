//! Lost samples leave a gap of their length, repeated ones count once, and jitter changes nothing.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use waterhole::internals::{Hints, Random};

use crate::opened::{Opened, of_cs8, widened};
use crate::recorders::{self, Guppi, wav};
use crate::sky::{CENTER_HZ, Complex32, Sky};
use crate::work_folder::{WorkFolder, assert_has};

const RATE_HZ: f64 = 1e4;
/// Every format here sends its samples in packets of this length.
const PACKET: usize = 512;
const PACKET_S: f64 = PACKET as f64 / RATE_HZ;
const ALL: &[usize] = &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11];
const WITH_GAPS: &[usize] = &[0, 1, 2, 6, 7, 9, 10, 11];
const WITH_REPEATS: &[usize] = &[0, 1, 2, 3, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11];

fn sky() -> Sky {
    Sky::noise(1, RATE_HZ, ALL.len() * PACKET)
}

/// Each packet as signed bytes.
fn packets() -> Vec<Vec<u8>> {
    sky().cs8().chunks(2 * PACKET).map(Vec::from).collect()
}

/// The packets that were sent, each at its own time, with zeros between.
fn in_place(sent: &[usize]) -> Vec<Complex32> {
    let mut samples = of_cs8(&sky().cs8());
    let packets = samples.chunks_mut(PACKET).enumerate();
    packets.filter(|(n, _)| !sent.contains(n)).for_each(|(_, lost)| lost.fill(Complex32::ZERO));
    samples
}

fn kiwi(sent: &[usize], mut time_s: impl FnMut(usize) -> f64) -> Opened {
    let packets = packets();
    let chunks = sent.iter().map(|&n| wav::stamped(time_s(n), &widened(&packets[n])));
    let format = wav::format(wav::INTEGERS, 2, 16, RATE_HZ);
    Opened::file("sky.wav", &wav::riff(&Vec::from_iter([format].into_iter().chain(chunks))))
}

/// A capture for each packet, with the fields that `mark` gives it.
fn sigmf(sent: &[usize], mut mark: impl FnMut(usize) -> Value) -> Opened {
    let mut metadata = recorders::sigmf("ci8", RATE_HZ);
    let capture = |(place, &n): (usize, &usize)| {
        let mut capture = mark(n);
        capture["core:sample_start"] = json!(place * PACKET);
        capture
    };
    metadata["captures"] = sent.iter().enumerate().map(capture).collect();
    let packets = packets();
    Opened::sigmf(&metadata, &Vec::from_iter(sent.iter().flat_map(|&n| packets[n].clone())))
}

fn dated(time_s: f64) -> Value {
    let time = Timestamp::constant(1_767_268_800, 0) + SignedDuration::from_secs_f64(time_s);
    json!({"core:datetime": format!("{time:.6}")})
}

fn guppi_blocks(cards: Vec<(&'static str, String)>) -> Vec<Vec<u8>> {
    Guppi { block_samples: PACKET, cards, ..Guppi::of_bits(8) }.blocks(&[vec![sky()]])
}

fn guppi(sent: &[usize]) -> Opened {
    let blocks = guppi_blocks(Vec::new());
    Opened::file("scan.raw", &Vec::from_iter(sent.iter().flat_map(|&n| blocks[n].clone())))
}

fn dada(sent: &[usize]) -> Opened {
    let packets = packets();
    let lines = |n| format!("FILE_SIZE {}\nOBS_OFFSET {}", 2 * PACKET, 2 * PACKET * n);
    let frames = sent.iter().flat_map(|&n| recorders::dada(&lines(n), &packets[n]));
    Opened::file("sky.dada", &Vec::from_iter(frames))
}

#[test]
fn every_format_keeps_a_gap_and_drops_a_repeat() {
    let formats: [fn(&[usize]) -> Opened; 5] = [
        // The GPS week turns after the fourth packet.
        |sent| kiwi(sent, |n| (604_799.8 + n as f64 * PACKET_S) % 604_800.0),
        |sent| sigmf(sent, |n| dated(n as f64 * PACKET_S)),
        |sent| sigmf(sent, |n| json!({"core:global_index": 7_000_000 + n * PACKET})),
        guppi,
        dada,
    ];
    for open in formats {
        open(ALL).holds(&[&in_place(ALL)]).warns(&[]);
        open(WITH_REPEATS).holds(&[&in_place(ALL)]).warns(&["repeated"]);
        let with_gaps = open(WITH_GAPS);
        with_gaps.holds(&[&in_place(WITH_GAPS)]);
        assert_eq!(with_gaps.recording.observation.warnings.len(), 1);
        assert_eq!(with_gaps.recording.observation.shape.samples, 12 * PACKET as u64);
    }
}

#[test]
fn a_clock_that_jitters_is_no_gap_and_hides_none() {
    let mut random = Random::new(1);
    let mut time_s = |n| 5000.0 + n as f64 * PACKET_S + random.between(0.0, 0.004);
    for sent in [ALL, WITH_GAPS] {
        assert_eq!(kiwi(sent, &mut time_s).holds(&[&in_place(sent)]).rate_hz(), RATE_HZ);
    }
    sigmf(ALL, |n| dated(time_s(n))).holds(&[&in_place(ALL)]).warns(&["core:datetime jitters"]);
    let length = sigmf(WITH_GAPS, |n| dated(time_s(n))).streams[0].len();
    assert!(length.abs_diff(ALL.len() * PACKET) < 80, "{length}");
}

#[test]
fn times_that_cannot_be_true_move_no_sample() {
    let whole = in_place(ALL);
    let wild = |n| if n == 0 || n == 5 { 77.0 } else { 5000.0 + n as f64 * PACKET_S };
    kiwi(ALL, wild).holds(&[&whole]);
    let set_back = |n| n as f64 * PACKET_S + if n < 6 { 5000.0 } else { 4000.0 };
    kiwi(ALL, set_back).holds(&[&whole]).warns(&["goes back in 1 place"]);
    sigmf(ALL, |n| dated(set_back(n))).holds(&[&whole]).warns(&["core:datetime", "goes back"]);
    sigmf(ALL, |_| dated(0.0)).holds(&[&whole]).warns(&["core:datetime", "stands still"]);
    let in_seconds = |n| json!({"core:datetime": format!("2026-01-01T12:00:0{}Z", n / 7)});
    sigmf(ALL, in_seconds).holds(&[&whole]).warns(&["whole seconds"]);
}

#[test]
fn a_missing_global_index_is_the_sample_start() {
    let sent = [0, 1, 2, 10, 11];
    let mark = |n| if n < 3 { json!({}) } else { json!({"core:global_index": n * PACKET}) };
    sigmf(&sent, mark).holds(&[&in_place(&sent)]).warns(&["core:global_index", "0.3584 s"]);
}

#[test]
fn a_capture_with_no_frequency_keeps_the_tuning_and_a_long_pause_starts_a_stretch() {
    let whole = in_place(ALL);
    let mark = |n| if n == 0 { json!({"core:frequency": CENTER_HZ}) } else { json!({}) };
    sigmf(ALL, mark).holds(&[&whole]).warns(&["core:frequency is missing in 11"]);
    let paused = sigmf(ALL, |n| dated(n as f64 * PACKET_S + if n < 4 { 0.0 } else { 3600.0 }));
    paused.holds(&[&whole[..4 * PACKET], &whole[4 * PACKET..]]);
    assert_eq!(paused.recording.streams[1].start_s, 3600.0 + 4.0 * PACKET_S);
}

#[test]
fn guppi_blocks_are_put_in_order_unless_they_are_of_two_scans() {
    guppi(&[0, 1, 3, 2, 4, 5, 6, 7, 8, 9, 10, 11]).holds(&[&in_place(ALL)]).warns(&["backward"]);
    let work_folder = WorkFolder::new();
    let other = Guppi { block_samples: PACKET, ..Guppi::of_bits(8) };
    let other = other.blocks(&[vec![Sky::noise(2, RATE_HZ, PACKET)]]);
    work_folder.put("scan.raw", [guppi_blocks(Vec::new()), other].concat().concat());
    assert_has(
        &work_folder.exits(2, "inspect scan.raw").stderr,
        &["PKTIDX", "not blocks of one scan"],
    );
}

#[test]
fn a_missing_file_of_a_scan_is_a_gap_with_or_without_a_packet_index() {
    for cards in [Vec::new(), vec![("PKTIDX", "0".into())]] {
        let blocks = guppi_blocks(cards);
        let (first, third) = (blocks[..4].concat(), blocks[8..].concat());
        Opened::files(&[("scan.0000.raw", &first), ("scan.0002.raw", &third)], &Hints::default())
            .holds(&[&in_place(&[0, 1, 2, 3, 8, 9, 10, 11])])
            .warns(&["scan.0001.raw is missing", "4 lost blocks"]);
    }
}

#[test]
fn piperblk_shows_a_gap_where_no_two_blocks_are_neighbours() {
    let blocks = guppi_blocks(vec![("PIPERBLK", "16".into())]);
    Opened::file("scan.raw", &[&blocks[0][..], &blocks[11]].concat()).holds(&[&in_place(&[0, 11])]);
}

#[test]
fn nans_and_a_stuck_receiver_are_gaps() {
    let (mut stored, mut read) = (sky(), sky().samples);
    stored.samples[100].re = f32::NAN;
    stored.samples[2000..2300].fill(Complex32::new(1.0, f32::INFINITY));
    stored.samples[4001..4400].fill(Complex32::new(0.5, 0.5));
    for gap in [100..101, 2000..2300, 4001..4400] {
        read[gap].fill(Complex32::ZERO);
    }
    Opened::file("sky.cf32", &stored.cf32()).holds(&[&read]).warns(&["NaN", "2 places"]);
}
