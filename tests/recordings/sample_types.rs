//! Each way of storing samples gives their values, in the right streams.

use waterhole::internals::{Hints, Recording};

use crate::opened::{Opened, of_cs8, widened};
use crate::recorders::{self, Guppi, wav};
use crate::sky::{CENTER_HZ, Complex32, Sky, tone};
use crate::work_folder::{WorkFolder, assert_has};

fn noise(seed: u64) -> Sky {
    Sky::noise(seed, 1e4, 4096)
}

/// The samples of two streams of signed bytes in turn.
fn alternating(one: &[u8], other: &[u8]) -> Vec<u8> {
    one.chunks(2).zip(other.chunks(2)).flat_map(|(a, b)| [a, b].concat()).collect()
}

/// One block of one stream, with other samples and these cards.
fn guppi_of(cards: &[(&'static str, &str)], samples: &[u8]) -> Vec<u8> {
    let mut cards = Vec::from_iter(cards.iter().map(|&(keyword, value)| (keyword, value.into())));
    cards.push(("BLOCSIZE", samples.len().to_string()));
    let guppi = Guppi { block_samples: 4096, cards, ..Guppi::of_bits(8) };
    let block = guppi.blocks(&[vec![noise(1)]]).concat();
    [&block[..block.len() - 8192], samples].concat()
}

#[test]
fn guppi_floats() {
    let single = guppi_of(&[("NBITS", "32"), ("DATATYPE", "'FLOAT'")], &noise(1).cf32());
    Opened::file("beam.raw", &single).holds(&[&noise(1).samples]).warns(&[]);
    let halves = [0x3c00_u16, 0xc100, 0x3400, 0x7bff].map(u16::to_le_bytes);
    let half = guppi_of(&[("NBITS", "16"), ("DATATYPE", "'FLOAT'")], halves.as_flattened());
    let values = [Complex32::new(1.0, -2.5), Complex32::new(0.25, 65_504.0)];
    Opened::file("beam.raw", &half).holds(&[&values]);
}

#[test]
fn direct_io_may_pad_a_blocks_samples_or_not() {
    let guppi = Guppi { block_samples: 1000, direct_io: true, ..Guppi::of_bits(8) };
    for padding in [0, 48] {
        let padded = |block: Vec<u8>| [block, vec![0; padding]].concat();
        let file = Vec::from_iter(guppi.blocks(&[vec![noise(1)]]).into_iter().flat_map(padded));
        Opened::file("scan.raw", &file).holds(&[&of_cs8(&noise(1).cs8()[..8000])]).warns(&[]);
    }
}

#[test]
fn sigmf_with_no_byte_order_is_little_endian() {
    let opened = Opened::sigmf(&recorders::sigmf("cf32", 1e4), &noise(1).cf32());
    opened.holds(&[&noise(1).samples]).warns(&["cf32_le"]);
}

#[test]
fn the_wrong_sign_is_mended_in_any_container() {
    let (signed, unsigned) = (noise(1).cs8(), noise(1).cu8());
    let as_wav = |bits, samples: &[u8]| {
        wav::riff(&[wav::format(wav::INTEGERS, 2, bits, 1e4), wav::chunk("data", samples)])
    };
    for opened in [
        Opened::file("sky.cu8", &signed),
        Opened::file("sky.wav", &as_wav(8, &signed)),
        Opened::sigmf(&recorders::sigmf("cu8", 1e4), &signed),
        Opened::sigmf(&recorders::sigmf("cu16_le", 1e4), &widened(&signed)),
    ] {
        opened.holds(&[&of_cs8(&signed)]).warns(&["-bit signed, not"]);
    }
    let right = Opened::file("sky.cu8", &unsigned);
    for (name, bytes) in [
        ("sky.cs8", unsigned.clone()),
        ("scan.raw", guppi_of(&[], &unsigned)),
        ("sky.dada", recorders::dada("", &unsigned)),
    ] {
        Opened::file(name, &bytes).holds(&[&right.streams[0]]).warns(&["8-bit unsigned, not"]);
    }
}

#[test]
fn a_chosen_format_is_kept_and_a_loud_signal_is_no_wrong_sign() {
    let work_folder = WorkFolder::new();
    work_folder.put("sky.iq", noise(1).cs8());
    let printed = work_folder.ok("inspect sky.iq --format cu8");
    assert_has(&printed.stdout, &["8-bit unsigned"]);
    assert_has(&printed.stderr, &["set --format cs8"]);
    let clipped = noise(1).bytes(|part| [(part * 400.0 + 128.0) as u8]);
    let full_scale = noise(1).with(&[tone(123.4, 0.0, 1e8)]).bytes(|x| [(x * 1.24 + 128.0) as u8]);
    for samples in [clipped, full_scale] {
        Opened::file("sky.cu8", &samples).warns(&[]);
    }
}

#[test]
fn sdriq_of_both_depths() {
    let bytes = noise(1).cs8();
    let in_32_bits = bytes.iter().flat_map(|&byte| i32::from(byte as i8).to_le_bytes()).collect();
    for (bits, start, samples) in
        [(16, 1_767_268_800, widened(&bytes)), (24, 1_767_268_800_000, in_32_bits)]
    {
        let file = recorders::sdriq(10_000, 8_420_000_000, start, bits, &samples);
        let opened = Opened::file("sky.bin", &file);
        opened.holds(&[&of_cs8(&bytes)]).warns(&[]);
        assert_eq!((opened.rate_hz(), opened.center_hz()), (1e4, 8.42e9));
        assert_eq!(opened.start(), "2026-01-01T12:00:00Z");
    }
}

#[test]
fn dada_gives_polarisations_channels_and_its_place_in_the_observation() {
    let [one, other] = [1, 2].map(|seed| noise(seed).cs8());
    let open = |lines| {
        let opened = Opened::file("sky.bin", &recorders::dada(lines, &alternating(&one, &other)));
        opened.holds(&[&of_cs8(&one), &of_cs8(&other)]).warns(&[]);
        let streams = opened.recording.streams.iter();
        (Vec::from_iter(streams.map(|s| (s.polarisation, s.offset_hz, s.mirrored))), opened)
    };
    let (streams, opened) =
        open("NPOL 2\nBW 0.01\nUTC_START 2026-01-01-12:00:00\nOBS_OFFSET 60000");
    assert_eq!(streams, [(0, 0.0, false), (1, 0.0, false)]);
    assert_eq!((opened.rate_hz(), opened.center_hz()), (1e4, CENTER_HZ));
    assert_eq!(opened.start(), "2026-01-01T12:00:01.5Z");
    assert_eq!(open("NCHAN 2\nBW -0.02").0, [(0, 5000.0, true), (0, -5000.0, true)]);

    let real = Opened::file("sky.dada", &recorders::dada("NDIM 1\nBW -0.005", &one));
    let band = real.warns(&[]).recording.observation.shape.band_hz.unwrap();
    assert_eq!([band.low, band.high], [CENTER_HZ - 2500.0, CENTER_HZ + 2500.0]);
}

#[test]
fn a_header_gives_no_infinite_rate_or_band() {
    let samples = noise(1).cs8();
    let timeless = Opened::file("sky.dada", &recorders::dada("TSAMP 1e-320", &samples));
    assert_eq!(timeless.recording.observation.sample_rate_hz, None);

    let work_folder = WorkFolder::new();
    work_folder.put("sky.dada", recorders::dada("NCHAN 2\nBW 2e306", &samples));
    let refusal = Recording::open(work_folder.path("sky.dada"), &Hints::default()).err().unwrap();
    assert_has(&refusal.to_string(), &["sky.dada", "bandwidth is infinite"]);
}

#[test]
fn two_channels_can_be_two_polarisations() {
    let [one, other] = [1, 2].map(|seed| noise(seed).cs8());
    let samples = widened(&alternating(&one, &other));
    let mut metadata = recorders::sigmf("ci16_le", 1e4);
    metadata["global"]["core:num_channels"] = 2.into();
    let metadata = metadata.to_string();
    let as_wav = |channels| {
        wav::riff(&[wav::format(wav::INTEGERS, channels, 16, 1e4), wav::chunk("data", &samples)])
    };
    let hints = Hints { dual_polarisation: true, ..Hints::default() };
    for files in [
        &[("sky.sigmf-meta", metadata.as_bytes()), ("sky.sigmf-data", &samples)][..],
        &[("sky.wav", &as_wav(4))],
        &[("sky.cs16", &samples)],
    ] {
        let opened = Opened::files(files, &hints);
        let shape = opened.holds(&[&of_cs8(&one), &of_cs8(&other)]).recording.observation.shape;
        assert_eq!((shape.channels, shape.polarisations), (1, 2));
    }
    let work_folder = WorkFolder::new();
    work_folder.put("sky.wav", as_wav(2));
    let refusal = Recording::open(work_folder.path("sky.wav"), &hints).unwrap_err();
    assert_has(&refusal.to_string(), &["--dual-polarisation needs two channels"]);
}
