//! Recordings that lack something or are damaged get a message that names the cause or the flag.

use serde_json::json;
use waterhole::fuzzing;
use waterhole::internals::Random;

use crate::recorders::{self, Guppi, wav};
use crate::sky::Sky;
use crate::work_folder::{WorkFolder, assert_has};

fn noise() -> Sky {
    Sky::noise(1, 1e4, 1 << 14)
}

fn guppi_with(keyword: &'static str, value: &str) -> Vec<u8> {
    let guppi = Guppi { cards: vec![(keyword, value.into())], ..Guppi::of_bits(8) };
    guppi.blocks(&[vec![noise()]]).concat()
}

/// Both commands refuse, and leave no unit and no candidates.
#[track_caller]
fn refused(work_folder: &WorkFolder, arguments: &str, words: &[&str]) {
    for command in ["split", "search"] {
        assert_has(&work_folder.exits(2, &format!("{command} {arguments} -o out")).stderr, words);
    }
    assert!(
        !work_folder.path("out").exists()
            || work_folder.list("out").iter().all(|name| name == "progress")
    );
}

#[test]
fn what_a_file_lacks_is_asked_for_by_its_flag() {
    let work_folder = WorkFolder::new();
    work_folder.put("sky.cu8", noise().cu8());
    work_folder.put("sky.bin", noise().cu8());
    let mono = [wav::format(wav::INTEGERS, 1, 16, 1e4), wav::chunk("data", &noise().cs16())];
    work_folder.put("mono.wav", wav::riff(&mono));
    work_folder.put("scan.raw", guppi_with("TBIN", "2E-4"));
    refused(&work_folder, "sky.cu8", &["sky.cu8", "set --sample-rate"]);
    refused(&work_folder, "sky.bin --sample-rate 10k", &["set --format"]);
    refused(&work_folder, "mono.wav", &["real, not I/Q", "set --samples real"]);
    refused(
        &work_folder,
        "scan.raw",
        &["TBIN gives 5000 Hz", "OBSBW gives 10000", "set --sample-rate"],
    );
    refused(&work_folder, "sky.cu8 --sample-rate 10k --motion drift-scan", &["set --beam-width"]);
    let no_frequency = work_folder.exits(2, "split sky.cu8 --sample-rate 10k -o out");
    assert_has(&no_frequency.stderr, &["set --center-frequency"]);
    assert_has(
        &work_folder.ok("split scan.raw --sample-rate 10k -o out").stderr,
        &["contradicts itself"],
    );
}

#[test]
fn a_part_that_is_not_there_is_named() {
    let work_folder = WorkFolder::new();
    work_folder.put("scan.raw", guppi_with("SRC_NAME", "'Vega'"));
    refused(&work_folder, "scan.raw --channels 1", &["--channels names 1"]);
    refused(&work_folder, "scan.raw --polarisations 1", &["--polarisations names 1"]);
    refused(&work_folder, "scan.raw --frequency-span 1M:2M", &["--frequency-span misses the band"]);
    refused(&work_folder, "scan.raw --time-span 9:", &["too short", "--time-span"]);
    assert_has(&work_folder.exits(2, "search scan.raw --off scan.raw -o out").stderr, &["--off"]);
}

#[test]
fn sigmf_metadata_as_other_tools_save_it_gives_the_same_description() {
    let (work_folder, meta) = (WorkFolder::new(), recorders::sigmf("cu8", 1e4));
    work_folder.put("sky.sigmf-data", noise().cu8());
    work_folder.put("sky.sigmf-meta", meta.to_string());
    let clean = work_folder.json(0, "inspect sky.sigmf-meta");
    let saved = format!("\u{feff}{meta:#}").replace('\n', "\r\n").replace(": 0", ": 0.0");
    work_folder.put("sky.sigmf-meta", saved.replace(":00Z", ":00"));
    assert_eq!(work_folder.json(0, "inspect sky.sigmf-meta"), clean);
}

#[test]
fn an_empty_recording_is_not_taken_for_a_work_unit() {
    let work_folder = WorkFolder::new();
    for (name, words) in [
        ("sky.sigmf-meta", "sky.sigmf-meta: the SigMF metadata is empty"),
        ("sky.cu8", "sky.cu8: the file is empty"),
    ] {
        work_folder.put(name, "");
        assert_has(&work_folder.exits(2, &format!("inspect {name}")).stderr, &[words]);
        refused(&work_folder, name, &[words]);
    }
}

#[test]
fn a_wav_chunk_of_odd_size_may_lack_its_padding() {
    let (work_folder, format) = (WorkFolder::new(), wav::format(wav::INTEGERS, 2, 16, 1e4));
    let samples = wav::chunk("data", &noise().cs16());
    let [padded, unpadded] =
        [wav::chunk("LIST", b"odd"), wav::sized("LIST", 3, b"odd")].map(|odd| {
            work_folder
                .put("sky.wav", wav::riff(&[odd.clone(), format.clone(), odd, samples.clone()]));
            work_folder.json(0, "inspect sky.wav")
        });
    assert_eq!(unpadded, padded);
}

#[test]
fn damage_is_named() {
    let work_folder = WorkFolder::new();
    let mut odd_type = recorders::sigmf("cf32_le", 1e4);
    odd_type["global"]["core:datatype"] = json!("complex64");
    work_folder.put("odd.sigmf-data", noise().cf32());
    for (name, bytes, words) in [
        ("empty.cu8", Vec::new(), "empty"),
        ("integers.cf32", noise().cs16(), "not floats"),
        ("dead.cu8", vec![128; 1 << 16], "every sample is the same: with no noise"),
        ("type.raw", guppi_with("DATATYPE", "'POSIT'"), "DATATYPE is \"POSIT\""),
        ("crc.sdriq", noise().cs16(), "CRC"),
        ("powers.dada", recorders::dada("STATE Intensity", &noise().cs8()), "only voltages"),
        ("order.dada", recorders::dada("ORDER FTP", &noise().cs8()), "ORDER is \"FTP\""),
        ("zeros.cs16", vec![0; 1 << 16], "every sample is zero"),
        ("packed.cu8.gz", crate::work_folder::gzip(noise().cu8()), "unpack it"),
        ("bits.raw", guppi_with("NBITS", "3"), "NBITS is 3"),
        ("size.raw", guppi_with("BLOCSIZE", "-1"), "BLOCSIZE is -1"),
        ("overlap.raw", guppi_with("OVERLAP", "8192"), "OVERLAP is 8192"),
        ("no-format.wav", wav::riff(&[wav::chunk("data", &noise().cs16())]), "`fmt `"),
        ("no-data.wav", wav::riff(&[wav::format(wav::INTEGERS, 2, 16, 1e4)]), "`data`"),
        ("odd.sigmf-meta", odd_type.to_string().into(), "complex64"),
        ("alone.sigmf-meta", recorders::sigmf("cu8", 1e4).to_string().into(), "alone.sigmf-data"),
    ] {
        work_folder.put(name, bytes);
        refused(&work_folder, &format!("{name} {}", noise().flags()), &[words]);
    }
}

#[test]
fn a_format_that_is_not_read_is_refused_by_name_whatever_format_is_set() {
    let (work_folder, samples) = (WorkFolder::new(), noise().cs8());
    let vdif_frame = |(bytes, number): (&[u8], u32)| {
        let words = [1000, 52 << 24 | number, (32 + 4096) / 8, 7 << 26, 0, 0, 0, 0];
        [words.map(u32::to_le_bytes).as_flattened(), bytes].concat()
    };
    let after = |start: &[u8]| [start, &samples].concat();
    for (bytes, name) in [
        (samples.chunks(4096).zip(0..).flat_map(vdif_frame).collect(), "VDIF"),
        (after(b"\xed\xde\xad\xab"), "Mark 5B"),
        (after(format!("{:80}", "SIMPLE  =                    T").as_bytes()), "FITS"),
        (after(b"\x93NUMPY\x01\0"), "NumPy"),
        (after(b"ZIQ_\x01\x08"), "ZIQ"),
        (crate::work_folder::gzip(&samples), "compressed"),
    ] {
        work_folder.put("sky.bin", bytes);
        let printed = work_folder.exits(2, "inspect sky.bin --format cs8").stderr;
        assert!(printed.contains(name) && !printed.contains("--format"), "{printed}");
    }
}

#[test]
fn a_warning_comes_before_the_error_that_it_explains() {
    let work_folder = WorkFolder::new();
    let unfinished = wav::sized("data", 4000, &[]);
    work_folder.put("sky.wav", wav::riff(&[wav::format(wav::INTEGERS, 2, 16, 1e4), unfinished]));
    work_folder.put("scan.raw", &guppi_with("SRC_NAME", "'Vega'")[..3000]);
    for (name, warning) in
        [("sky.wav", "ends inside its samples"), ("scan.raw", "ends inside a block")]
    {
        for command in ["split", "search"] {
            let printed = work_folder.exits(2, &format!("{command} {name} -o out")).stderr;
            assert_has(printed.split_once("error: ").unwrap().0, &[warning]);
        }
    }
}

#[test]
fn a_damaged_file_gives_an_error_or_can_be_read() {
    let mut random = Random::new(1);
    for entry in recorders::stored("").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let (suffix, whole) =
            (path.extension().unwrap().to_str().unwrap(), std::fs::read(&path).unwrap());
        assert!(fuzzing::recording(suffix, &whole), "{path:?}");
        let mut opened = 0;
        for _ in 0..300 {
            let mut bytes = whole.clone();
            for _ in 0..random.pick(&[1, 2, 8]) {
                bytes[random.between(0.0, whole.len() as f64) as usize] =
                    random.pick(b"\0\xff 019-e");
            }
            bytes.truncate(random.between(0.0, 4.0 * whole.len() as f64) as usize);
            opened += usize::from(fuzzing::recording(suffix, &bytes));
        }
        assert!((1..300).contains(&opened), "{path:?} opened {opened} times");
    }
}
