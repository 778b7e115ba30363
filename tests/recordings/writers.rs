//! Files are read as their writers make them, whatever the formats' definitions say.

use waterhole::internals::{Hints, Random, Recording};

use crate::common::repo;
use crate::filterbanks::{floats, open, opened, powers};
use crate::opened::{Opened, of_cs8};
use crate::recorders::{sigproc, stored};
use crate::sky::Sky;
use crate::work_folder::{WorkFolder, assert_has};

const CHANNELS: usize = 8;

/// Noise of deviation 1.
fn noise(seed: u64, count: usize) -> Vec<f32> {
    let mut random = Random::new(seed);
    (0..count).map(|_| random.noise().re * std::f32::consts::SQRT_2).collect()
}

fn word(text: &str) -> Vec<u8> {
    [&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat()
}

/// A SIGPROC file of rising channels, with some more bytes at the end of its header.
fn with_entries(bits: i32, entries: &[u8], spectra: &[u8]) -> Vec<u8> {
    let header = sigproc(&[("nbits", bits), ("nchans", CHANNELS as i32)], &[("foff", 1.0)], &[]);
    let end = word("HEADER_END");
    [&header[..header.len() - end.len()], entries, &end, spectra].concat()
}

#[test]
fn the_samples_tell_their_sign_whatever_the_header_says() {
    let work_folder = WorkFolder::new();
    for (bits, mean, deviation, is_signed) in [
        (8, 96.0, 24.0, false),
        (8, 128.0, 60.0, false),
        (8, 200.0, 8.0, false),
        (8, 12.0, 5.0, false),
        (8, 0.0, 20.0, true),
        (8, 0.0, 0.7, true),
        (8, 50.0, 20.0, true),
        (16, 32_768.0, 500.0, false),
        (16, 0.0, 500.0, true),
    ] {
        let half = (1 << (bits - 1)) as f32;
        let (least, most) = if is_signed { (-half, half - 1.0) } else { (0.0, 2.0 * half - 1.0) };
        let value = |noise: f32| (mean + deviation * noise).round().clamp(least, most);
        let mut values = Vec::from_iter(noise(1, 1024 * CHANNELS).into_iter().map(value));
        // RFI drives some samples to the limit, and others drop out.
        values.iter_mut().step_by(97).for_each(|value| *value = most);
        values.iter_mut().step_by(89).for_each(|value| *value = 0.0);
        let bytes = |&value: &f32| (value as i32).to_le_bytes().into_iter().take(bits as usize / 8);
        let bytes = Vec::from_iter(values.iter().flat_map(bytes));
        for mark in [&[][..], &[0], &[1], &[1, 0, 0, 0]] {
            let entry = if mark.is_empty() { Vec::new() } else { [&word("signed"), mark].concat() };
            let read = powers(&opened(&work_folder, with_entries(bits, &entry, &bytes)));
            assert!(read == values, "{bits} bits, {mean} ± {deviation}, marked {mark:?}");
        }
    }
}

/// Four IFs, each made from the noise of XX, of YY and of a cross term.
fn four_ifs(of_noise: impl Fn(f32, f32, f32) -> [f32; 4]) -> (Vec<u8>, Vec<[f32; 4]>) {
    let cells =
        Vec::from_iter(noise(2, 3 * 512).as_chunks().0.iter().map(|&[x, y, c]| of_noise(x, y, c)));
    let counts = [("nbits", 32), ("nchans", 1), ("nifs", 4)];
    (sigproc(&counts, &[], &floats(cells.as_flattened())), cells)
}

#[test]
fn stokes_parameters_are_told_from_products_at_unequal_gains() {
    let work_folder = WorkFolder::new();
    for (gain, offset) in [(1.1, 0.0), (2.0, 0.0), (0.5, 0.0), (1.1, 20.0)] {
        let (xx, yy) = (|noise: f32| gain * (100.0 + noise), |noise: f32| 100.0 + noise);
        let (file, cells) =
            four_ifs(|x, y, c| [xx(x) + yy(y), offset + xx(x) - yy(y), offset + c, offset - c]);
        assert!(
            powers(&opened(&work_folder, file)).into_iter().eq(cells.iter().map(|cell| cell[0]))
        );
        let (file, cells) = four_ifs(|x, y, c| [xx(x), yy(y), offset + c, offset - c]);
        assert!(
            powers(&opened(&work_folder, file))
                .into_iter()
                .eq(cells.iter().map(|cell| cell[0] + cell[1]))
        );
    }
}

#[test]
fn four_ifs_of_one_mean_need_a_flag_which_enters_the_checksum() {
    let work_folder = WorkFolder::new();
    for mean in [0.0, 128.0] {
        work_folder.put("sky.fil", four_ifs(|x, y, c| [x, y, c, -c].map(|noise| mean + noise)).0);
        assert_has(&work_folder.exits(2, "inspect sky.fil").stderr, &["--ifs products", "Stokes"]);
    }
    assert_eq!(work_folder.json(0, "inspect sky.fil --ifs products")["polarisations"], 2);
    assert_eq!(work_folder.json(0, "inspect sky.fil --ifs stokes")["polarisations"], 1);
    let [products, stokes] = ["products", "stokes"].map(|kind| {
        let hints = Hints { ifs: clap::ValueEnum::from_str(kind, false).ok(), ..Hints::default() };
        Recording::open(work_folder.path("sky.fil"), &hints).unwrap().checksum().unwrap()
    });
    assert_ne!(products, stokes);
}

#[test]
fn unknown_keys_of_any_size_are_passed_over() {
    let values: [&[u8]; 7] = [
        &[],
        &[1],
        &5_i32.to_le_bytes(),
        &0.25_f64.to_le_bytes(),
        &word("Lband"),
        &word("a b"),
        &word(""),
    ];
    let work_folder = WorkFolder::new();
    for value in values {
        let entries = [&word("colour"), value, &word("refdm"), &30_f64.to_le_bytes()].concat();
        let recording = opened(&work_folder, with_entries(8, &entries, &[9; CHANNELS]));
        assert_eq!(
            (recording.observation.reference_dm, powers(&recording)),
            (Some(30.0), vec![9.0; CHANNELS])
        );
    }
}

#[test]
fn subbands_keep_their_dm_and_barycentric_times_are_called_so() {
    let (work_folder, counts) =
        (WorkFolder::new(), [("nbits", 8), ("nchans", 8), ("data_type", 6), ("barycentric", 1)]);
    work_folder.put("sky.sub", sigproc(&counts, &[("refdm", 56.5)], &[9; 80]));
    let facts = work_folder.json(0, "inspect sky.sub");
    assert!(
        facts["channels"] == 8 && facts["reference_dm"] == 56.5 && facts["barycentric"] == true
    );
    work_folder.put("sky.fil", sigproc(&counts[..2], &[("refdm", 0.0)], &[9; 80]));
    let facts = work_folder.json(0, "inspect sky.fil");
    assert!(facts.get("reference_dm").or(facts.get("barycentric")).is_none());
}

#[test]
fn a_table_of_frequencies_is_read_if_it_is_even() {
    let work_folder = WorkFolder::new();
    let file = |last_mhz: f64| {
        let centers =
            (0..CHANNELS - 1).map(|channel| 900.0 - 2.0 * channel as f64).chain([last_mhz]);
        let table = centers.flat_map(|mhz| [&word("fchannel")[..], &mhz.to_le_bytes()].concat());
        with_entries(
            8,
            &[word("FREQUENCY_START"), table.collect(), word("FREQUENCY_END")].concat(),
            &[9; CHANNELS],
        )
    };
    let filterbank = opened(&work_folder, file(886.0)).filterbank.unwrap();
    assert_eq!((filterbank.lowest_hz, filterbank.channel_hz), (886e6, 2e6));
    work_folder.put("gap.fil", file(870.0));
    assert_has(&work_folder.exits(2, "inspect gap.fil").stderr, &["evenly spaced"]);
}

#[test]
fn a_right_ascension_over_24_is_in_degrees() {
    let work_folder = WorkFolder::new();
    let fil = |ra, dec| {
        opened(
            &work_folder,
            sigproc(&[("nbits", 8), ("nchans", 1)], &[("src_raj", ra), ("src_dej", dec)], &[9]),
        )
    };
    for (recording, warnings) in [
        (open(&stored("room_to_grow.h5")), 1),
        (fil(335.625, -11.5), 1),
        (fil(222_230.0, -113_000.0), 0),
    ] {
        let position = recording.observation.position.value;
        assert!((position.ra_hours - 22.375).abs() < 1e-12 && position.dec_degrees == -11.5);
        assert_eq!(recording.observation.warnings.len(), warnings);
    }
}

#[test]
fn valid_hdf5_with_another_filter_is_not_called_damaged() {
    for name in ["zstd", "lzf"] {
        let path = repo(&format!("tests/recordings/refused/{name}.h5"));
        let message = Recording::open(&path, &Hints::default()).unwrap_err().to_string();
        let cause = message.split_once("the HDF5 file").unwrap().1;
        assert!(
            cause.contains(name) && cause.contains("h5repack") && !cause.contains("damaged"),
            "{message}"
        );
    }
}

#[test]
fn a_file_that_shrinks_is_said_to_have_shrunk() {
    let work_folder = WorkFolder::new();
    for name in ["plain.h5", "bitshuffle.h5", "sky.fits"] {
        work_folder.put(name, std::fs::read(stored(name)).unwrap());
        let filterbank = open(&work_folder.path(name)).filterbank.unwrap();
        work_folder.put(name, "short");
        assert_has(&filterbank.read(0..1, 0..1).unwrap_err().to_string(), &["has shrunk"]);
    }
}

#[cfg(unix)]
#[test]
fn an_open_recording_holds_no_file_open() {
    let work_folder = WorkFolder::new();
    let names = Vec::from_iter((0..100).map(|number| format!("{number}.h5")));
    names.iter().for_each(|name| work_folder.put(name, std::fs::read(stored("gzip.h5")).unwrap()));
    let mut shell = std::process::Command::new("sh");
    shell.args([
        "-c",
        "ulimit -n 50 && exec \"$@\"",
        "sh",
        env!("CARGO_BIN_EXE_waterhole"),
        "search",
    ]);
    // The last file is opened while the others are all in hand.
    let output = shell
        .args(&names)
        .args(["absent.h5", "-o", "out"])
        .current_dir(work_folder.path(""))
        .output();
    assert_has(&String::from_utf8_lossy(&output.unwrap().stderr), &["absent.h5", "No such file"]);
}

#[test]
fn dada_with_no_ndim_is_complex_or_real_by_its_rate() {
    let bytes = Sky::noise(1, 1e4, 4096).cs8();
    let file = |lines: &str| {
        let mut header =
            format!("\u{feff}HEADER DADA\r\nNBIT 8\r\nTSAMP 100\r\n{lines}\r\n").into_bytes();
        header.resize(4096, 0);
        [header, bytes.clone()].concat()
    };
    for lines in ["BW 0.01", "STATE Analytic"] {
        Opened::file("sky.dada", &file(lines)).holds(&[&of_cs8(&bytes)]).warns(&[]);
    }
    assert_eq!(Opened::file("sky.dada", &file("BW 0.005")).streams[0].len(), bytes.len());
    let work_folder = WorkFolder::new();
    work_folder.put("sky.dada", file(""));
    assert_has(&work_folder.exits(2, "inspect sky.dada").stderr, &["NDIM", "--samples"]);
    assert_eq!(work_folder.json(0, "inspect sky.dada --samples iq")["samples"], 4096);
}

#[test]
fn c64_is_a_pair_of_32_bit_floats() {
    let sky = Sky::noise(1, 1e4, 4096);
    Opened::file("sky.c64", &sky.cf32()).holds(&[&sky.samples]).warns(&[]);
}

#[test]
fn samples_that_were_piped_as_text_are_refused() {
    let bytes = Sky::noise(1, 1e4, 1 << 14).cs8();
    let as_text = bytes.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
    let obstacle = |bytes| Opened::file("sky_10ksps.cs8", bytes).recording.observation.obstacle;
    assert_has(&obstacle(&as_text).unwrap(), &["text mode", "dos2unix"]);
    assert_eq!(obstacle(&bytes), None);
}

#[test]
fn a_time_with_no_zone_is_said_to_be_taken_as_utc() {
    let work_folder = WorkFolder::new();
    for (name, flags, is_assumed) in [
        ("sky_12-34-56_31-01-2026.cu8", "", true),
        ("sky_20260131_123456Z.cu8", "", false),
        ("sky_12-34-56_31-01-2026.cu8", "--start-time 2026-01-31T13:34:56+01:00", false),
        ("sky.cu8", "--start-time 2026-01-31T12:34:56", true),
    ] {
        work_folder.put(name, Sky::noise(1, 1e4, 4096).cu8());
        let printed = work_folder.ok(&format!("inspect {name} --sample-rate 10k {flags}")).stdout;
        assert_has(&printed, &["2026-01-31 12:34:56 UTC"]);
        assert_eq!(printed.contains("UTC is assumed"), is_assumed, "{printed}");
    }
}
