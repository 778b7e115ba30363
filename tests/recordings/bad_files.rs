//! Recordings that lack something or are damaged get a message that names the cause or the flag.

use serde_json::json;
use waterhole::internals::{Hints, Random, Recording};

use crate::desk::{Desk, assert_has};
use crate::recorders::{self, Guppi, wav};
use crate::sky::{Complex32, Sky};

fn noise() -> Sky {
    Sky::noise(1, 1e4, 1 << 14)
}

fn guppi_with(keyword: &'static str, value: &str) -> Vec<u8> {
    let guppi = Guppi { cards: vec![(keyword, value.into())], ..Guppi::of_bits(8) };
    guppi.blocks(&[vec![noise()]]).concat()
}

/// Both commands refuse, and leave no unit and no candidates.
#[track_caller]
fn refused(desk: &Desk, arguments: &str, words: &[&str]) {
    for command in ["split", "search"] {
        assert_has(&desk.exits(2, &format!("{command} {arguments} -o out")).stderr, words);
    }
    assert!(!desk.path("out").exists() || desk.list("out").iter().all(|name| name == "progress"));
}

#[test]
fn what_a_file_lacks_is_asked_for_by_its_flag() {
    let desk = Desk::new();
    desk.put("sky.cu8", noise().cu8());
    desk.put("sky.bin", noise().cu8());
    let mono = [wav::format(wav::INTEGERS, 1, 16, 1e4), wav::chunk("data", &noise().cs16())];
    desk.put("mono.wav", wav::riff(&mono));
    desk.put("scan.raw", guppi_with("TBIN", "2E-4"));
    refused(&desk, "sky.cu8", &["sky.cu8", "set --sample-rate"]);
    refused(&desk, "sky.bin --sample-rate 10k", &["set --format"]);
    refused(&desk, "mono.wav", &["real, not I/Q", "set --samples real"]);
    refused(&desk, "scan.raw", &["TBIN gives 5000 Hz", "OBSBW gives 10000", "set --sample-rate"]);
    refused(&desk, "sky.cu8 --sample-rate 10k --motion drift-scan", &["set --beam-width"]);
    let no_frequency = desk.exits(2, "split sky.cu8 --sample-rate 10k -o out");
    assert_has(&no_frequency.stderr, &["set --center-frequency"]);
    assert_has(&desk.ok("split scan.raw --sample-rate 10k -o out").stderr, &["contradicts itself"]);
}

#[test]
fn a_part_that_is_not_there_is_named() {
    let desk = Desk::new();
    desk.put("scan.raw", guppi_with("SRC_NAME", "'Vega'"));
    refused(&desk, "scan.raw --channels 1", &["--channels names 1"]);
    refused(&desk, "scan.raw --polarisations 1", &["--polarisations names 1"]);
    refused(&desk, "scan.raw --frequency-span 1M:2M", &["--frequency-span misses the band"]);
    refused(&desk, "scan.raw --time-span 9:", &["too short", "--time-span"]);
    assert_has(&desk.exits(2, "search scan.raw --off scan.raw -o out").stderr, &["--off"]);
}

#[test]
fn sigmf_metadata_as_other_tools_save_it_gives_the_same_description() {
    let (desk, meta) = (Desk::new(), recorders::sigmf("cu8", 1e4));
    desk.put("sky.sigmf-data", noise().cu8());
    desk.put("sky.sigmf-meta", meta.to_string());
    let clean = desk.json(0, "inspect sky.sigmf-meta");
    let saved = format!("\u{feff}{meta:#}").replace('\n', "\r\n").replace(": 0", ": 0.0");
    desk.put("sky.sigmf-meta", saved.replace(":00Z", ":00"));
    assert_eq!(desk.json(0, "inspect sky.sigmf-meta"), clean);
}

#[test]
fn an_empty_recording_is_not_taken_for_a_work_unit() {
    let desk = Desk::new();
    for (name, words) in [
        ("sky.sigmf-meta", "sky.sigmf-meta: the SigMF metadata is empty"),
        ("sky.cu8", "sky.cu8: the file is empty"),
    ] {
        desk.put(name, "");
        assert_has(&desk.exits(2, &format!("inspect {name}")).stderr, &[words]);
        refused(&desk, name, &[words]);
    }
}

#[test]
fn a_wav_chunk_of_odd_size_may_lack_its_padding() {
    let (desk, format) = (Desk::new(), wav::format(wav::INTEGERS, 2, 16, 1e4));
    let samples = wav::chunk("data", &noise().cs16());
    let [padded, unpadded] =
        [wav::chunk("LIST", b"odd"), wav::sized("LIST", 3, b"odd")].map(|odd| {
            desk.put("sky.wav", wav::riff(&[odd.clone(), format.clone(), odd, samples.clone()]));
            desk.json(0, "inspect sky.wav")
        });
    assert_eq!(unpadded, padded);
}

#[test]
fn damage_is_named() {
    let desk = Desk::new();
    let mut with_nan = noise();
    with_nan.samples[9000].re = f32::NAN;
    let mut odd_type = recorders::sigmf("cf32_le", 1e4);
    odd_type["global"]["core:datatype"] = json!("complex64");
    desk.put("odd.sigmf-data", noise().cf32());
    for (name, bytes, words) in [
        ("empty.cu8", Vec::new(), "empty"),
        ("nan.cf32", with_nan.cf32(), "sample 9000"),
        ("zeros.cs16", vec![0; 1 << 16], "every sample is zero"),
        ("packed.cu8.gz", crate::desk::gzip(noise().cu8()), "unpack it"),
        ("bits.raw", guppi_with("NBITS", "3"), "NBITS is 3"),
        ("size.raw", guppi_with("BLOCSIZE", "-1"), "BLOCSIZE is -1"),
        ("overlap.raw", guppi_with("OVERLAP", "8192"), "OVERLAP is 8192"),
        ("no-format.wav", wav::riff(&[wav::chunk("data", &noise().cs16())]), "`fmt `"),
        ("no-data.wav", wav::riff(&[wav::format(wav::INTEGERS, 2, 16, 1e4)]), "`data`"),
        ("odd.sigmf-meta", odd_type.to_string().into(), "complex64"),
        ("alone.sigmf-meta", recorders::sigmf("cu8", 1e4).to_string().into(), "alone.sigmf-data"),
    ] {
        desk.put(name, bytes);
        refused(&desk, &format!("{name} {}", noise().flags()), &[words]);
    }
}

#[test]
fn a_damaged_header_gives_an_error_or_streams_that_can_be_read() {
    let (desk, mut random, sky) = (Desk::new(), Random::new(1), Sky::noise(1, 1e4, 1024));
    let guppi = Guppi { block_samples: 256, overlap: 16, direct_io: true, ..Guppi::of_bits(4) };
    let meta = recorders::sigmf("ci16_le", 1e4).to_string();
    desk.put("sky.sigmf-data", sky.cs16());
    for (name, whole, header_bytes) in [
        ("sky.raw", guppi.blocks(&vec![vec![sky.clone(); 2]; 2]).concat(), 4000.0),
        ("sky.wav", wav::kiwi(&sky.cs16(), 1e4), 70.0),
        ("sky.wav", wav::rf64(wav::format(wav::INTEGERS, 2, 16, 1e4), &sky.cs16()), 80.0),
        ("sky.sigmf-meta", meta.clone().into_bytes(), meta.len() as f64),
    ] {
        let mut opened = 0;
        for _ in 0..1000 {
            let mut bytes = whole.clone();
            for _ in 0..random.pick(&[1, 2, 8]) {
                bytes[random.between(0.0, header_bytes) as usize] = random.pick(b"\0\xff 019-e");
            }
            let cut = random.between(0.0, 4.0 * whole.len() as f64) as usize;
            desk.put(name, &bytes[..cut.min(whole.len())]);
            let Ok(recording) = Recording::open(&desk.path(name), &Hints::default()) else {
                continue;
            };
            for stream in recording.streams.iter().take(4) {
                let last = stream.sample_count() as i64;
                stream.read(last - 500, &mut [Complex32::ZERO; 600]).unwrap();
            }
            opened += 1;
        }
        assert!((1..1000).contains(&opened), "{name} opened {opened} times");
    }
}
