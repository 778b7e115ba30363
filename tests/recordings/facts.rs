//! The rate, the frequency and the time come from headers and names, and a conflict is told.

use serde_json::json;
use waterhole::internals::{Hints, Recording};

use crate::opened::Opened;
use crate::recorders::{self, Guppi, wav};
use crate::sky::{CENTER_HZ, Sky};
use crate::work_folder::{WorkFolder, assert_has};

const NOON: &str = "2026-01-01T12:00:00Z";

fn noise() -> Sky {
    Sky::noise(1, 1e4, 8192)
}

fn wav_with(auxi: Vec<u8>) -> Vec<u8> {
    wav::riff(&[wav::format(wav::INTEGERS, 2, 16, 1e4), auxi, wav::chunk("data", &noise().cs16())])
}

#[test]
fn sdr_console_writes_xml_in_either_encoding() {
    let xml = r#"<?xml version="1.0"?><SDR-XML-Root><Definition UTC="01-01-2026 12:00:00"
        RadioCenterFreq="8420000000" SampleRate="10000"/></SDR-XML-Root>"#;
    for body in [xml.into(), Vec::from_iter(xml.encode_utf16().flat_map(u16::to_le_bytes))] {
        let opened = Opened::file("evening.wav", &wav_with(wav::chunk("auxi", &body)));
        assert_eq!((opened.warns(&[]).center_hz(), opened.start()), (8.42e9, NOON.into()));
    }
}

#[test]
fn satdumps_suffix_gives_the_type_of_the_samples() {
    let opened = Opened::file("2026-01-01_12-00-00_10000SPS_1420000000Hz.f32", &noise().cf32());
    opened.holds(&[&noise().samples]);
    assert_eq!((opened.rate_hz(), opened.center_hz()), (1e4, CENTER_HZ));
}

#[test]
fn a_frequency_that_has_overflowed_32_bits_is_mended() {
    for stored_hz in [8_420_000_123_u64 as u32, u32::MAX] {
        let opened = Opened::file("dish_8420000kHz_RF.wav", &wav_with(wav::auxi_of(12, stored_hz)));
        assert!((opened.warns(&["32 bits"]).center_hz() - 8.42e9).abs() < 200.0);
    }
    let negative_hz = 2_400_000_000_u32 as i32;
    let mut metadata = recorders::sigmf("cu8", 1e4);
    metadata["captures"][0]["core:frequency"] = json!(negative_hz);
    for opened in [
        Opened::sigmf(&metadata, &noise().cu8()),
        Opened::file(&format!("baseband_{negative_hz}Hz.cu8"), &noise().cu8()),
    ] {
        assert_eq!(opened.warns(&["32 bits"]).center_hz(), 2.4e9);
    }
}

#[test]
fn a_header_in_local_time_yields_to_a_name_in_utc() {
    let file = wav_with(wav::auxi_of(7, 1_420_000_000));
    assert_eq!(
        Opened::file("a.2026-01-01T12_00_00_000.wav", &file).warns(&["local"]).start(),
        NOON
    );
    let local_name =
        Opened::file("baseband_1420000000Hz_07-00-00_01-01-2026.wav", &wav_with(wav::auxi()));
    assert_eq!(local_name.warns(&["disagree", "--start-time"]).start(), NOON);
}

#[test]
fn sources_that_disagree_are_named_and_a_rounded_name_agrees() {
    let file = wav_with(wav::auxi_of(12, 1_420_405_752));
    Opened::file("sky_1420.4MHz_10ksps.wav", &file).warns(&[]);
    let opened = Opened::file("sky_1421.5MHz_20ksps.wav", &file);
    opened.warns(&["1420405752 Hz is used, and not 1421500000", "10000 Hz is used, and not 20000"]);
    let hints = Hints { center_hz: Some(1e9), ..Hints::default() };
    let opened = Opened::files(&[("sky.wav", &file)], &hints);
    assert_eq!(opened.warns(&["--center-frequency and the header disagree"]).center_hz(), 1e9);

    let mut metadata = recorders::sigmf("cu8", 5e3);
    metadata["captures"][0]["sdrangel:sample_rate"] = json!(10_000);
    let opened = Opened::sigmf(&metadata, &noise().cu8());
    assert_eq!(opened.warns(&["sdrangel:sample_rate"]).rate_hz(), 1e4);
}

#[test]
fn guppi_packets_count_from_synctime() {
    let cards = [("SYNCTIME", 1_767_268_800 - 3600), ("PIPERBLK", 8192), ("PKTIDX", 36_000_000)];
    let cards = cards.map(|(keyword, value)| (keyword, value.to_string())).into();
    let file = Guppi { cards, ..Guppi::of_bits(8) }.blocks(&[vec![noise()]]).concat();
    assert_eq!(Opened::file("scan.raw", &file).start(), NOON);
}

#[test]
fn only_a_required_sigmf_extension_stands_in_the_way() {
    for optional in [true, false] {
        let mut metadata = recorders::sigmf("cu8", 1e4);
        metadata["global"]["core:extensions"] = json!([{"name": "packed", "optional": optional}]);
        let obstacle = Opened::sigmf(&metadata, &noise().cu8()).recording.observation.obstacle;
        assert_eq!(obstacle.is_some_and(|text| text.contains("\"packed\"")), !optional);
    }
}

#[test]
fn the_sha_512_is_checked_on_request() {
    const OF_ABC: &str = "ddaf35a193617abacc417349ae20413112e6fa4e89a97ea20a9eeee64b55d39a\
                          2192992a274fc1a836ba3c23a3feebbd454d4423643ce80e2a9ac94fa54ca49f";
    let (work_folder, mut metadata) = (WorkFolder::new(), recorders::sigmf("cu8", 1e4));
    metadata["global"]["core:sha512"] = json!(OF_ABC);
    let metadata = metadata.to_string();
    for (samples, code) in [(b"abc", 0), (b"abd", 2)] {
        let pair = [("sky.sigmf-meta", metadata.as_bytes()), ("sky.sigmf-data", samples)];
        pair.iter().for_each(|(name, bytes)| work_folder.put(name, bytes));
        work_folder.put("sky.sigmf", recorders::tar(&pair));
        work_folder.ok("inspect sky.sigmf-meta");
        work_folder.exits(code, "inspect sky.sigmf-meta --verify");
        work_folder.exits(code, "inspect sky.sigmf --verify");
    }
    assert_has(&work_folder.exits(2, "inspect sky.sigmf --verify").stderr, &["SHA-512"]);
}

#[test]
fn recordings_of_one_name_get_different_names_and_keep_their_checksums() {
    let work_folder = WorkFolder::new();
    let open = |files: &[&str]| {
        files.iter().for_each(|name| work_folder.put(name, noise().cs16()));
        let paths = Vec::from_iter(files.iter().map(|name| work_folder.path(name)));
        Recording::open_all(&Vec::from_iter(paths.iter().map(Into::into)), &Hints::default())
            .unwrap()
    };
    let names = |all: &[Recording]| Vec::from_iter(all.iter().map(|r| r.observation.name.clone()));
    let in_folders = open(&["mon/obs.cs16", "tue/obs.cs16", "tue/sun.cs16"]);
    assert_eq!(names(&in_folders), ["mon-obs", "tue-obs", "sun"]);
    assert_eq!(names(&open(&["a/obs.cs16", "a/obs.sc16"])), ["obs.cs16", "obs.sc16"]);
    assert_eq!(names(&open(&["a/x/obs.cs16", "b/x/obs.cs16"])), ["obs-1", "obs-2"]);
    let (alone, mut off) = (open(&["mon/obs.cs16"]), open(&["off/obs.cs16"]));
    Recording::name_apart(&mut off, &alone);
    assert_eq!(names(&off), ["off-obs"]);
    assert_eq!(in_folders[0].checksum().unwrap(), alone[0].checksum().unwrap());
}
