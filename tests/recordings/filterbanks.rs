//! SIGPROC and HDF5 filterbanks give their powers in order of frequency, or a reason why not.

use std::path::Path;

use waterhole::internals::{Hints, Recording};

use crate::common::third_party;
use crate::recorders::{sigproc, stored};
use crate::work_folder::{WorkFolder, assert_has};

pub fn open(path: &Path) -> Recording {
    Recording::open(path, &Hints::default()).unwrap()
}

pub fn opened(work_folder: &WorkFolder, file: Vec<u8>) -> Recording {
    work_folder.put("sky.fil", file);
    open(&work_folder.path("sky.fil"))
}

pub fn powers(recording: &Recording) -> Vec<f32> {
    let filterbank = recording.filterbank.as_ref().unwrap();
    filterbank.read(0..filterbank.rows, 0..filterbank.channels).unwrap().values
}

pub fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

#[test]
fn any_rectangle_is_read_at_each_depth_and_in_either_order() {
    let work_folder = WorkFolder::new();
    for bits in [1, 2, 4, 8, 16, 32] {
        // Six rows of two IFs of twelve channels.
        let code = |index: usize| (index * index * 37 / 5) % (1 << bits.min(16));
        let codes = Vec::from_iter((0..144).map(code));
        let bytes = match bits {
            32 => floats(&Vec::from_iter(codes.iter().map(|&code| code as f32))),
            16 => codes.iter().flat_map(|&code| (code as u16).to_le_bytes()).collect(),
            _ => (codes.chunks(8 / bits))
                .map(|codes| codes.iter().rfold(0, |byte, code| byte << bits | code) as u8)
                .collect(),
        };
        for (foff, lowest_hz) in [(0.5, 1420e6), (-0.5, 1414.5e6)] {
            let counts = [("nbits", bits as i32), ("nchans", 12), ("nifs", 2)];
            let recording = opened(&work_folder, sigproc(&counts, &[("foff", foff)], &bytes));
            let filterbank = recording.filterbank.unwrap();
            let read = filterbank.read(1..5, 3..10).unwrap();
            let expected = (1..5).flat_map(|row| {
                let columns =
                    (3..10).map(|channel| if foff > 0.0 { channel } else { 11 - channel });
                columns.map(move |c| (code(24 * row + c) + code(24 * row + 12 + c)) as f32)
            });
            assert_eq!(read.values, Vec::from_iter(expected), "{bits} bits, foff {foff}");
            assert_eq!((filterbank.lowest_hz, read.channel_hz), (lowest_hz, 5e5));
        }
    }
}

#[test]
fn of_four_ifs_only_the_total_power_is_used() {
    let (work_folder, counts) = (WorkFolder::new(), [("nbits", 32), ("nchans", 1), ("nifs", 4)]);
    let products = floats(&[5.0, 6.0, -1.0, 1.0, 7.0, 8.0, 1.0, -1.0]);
    assert_eq!(powers(&opened(&work_folder, sigproc(&counts, &[], &products))), [11.0, 15.0]);
    let stokes = floats(&[11.0, 1.0, -2.0, 2.0, 15.0, -1.0, 2.0, -2.0]);
    assert_eq!(powers(&opened(&work_folder, sigproc(&counts, &[], &stokes))), [11.0, 15.0]);
}

#[test]
fn a_masked_cell_gets_the_mean_of_its_channel() {
    let (work_folder, counts) = (WorkFolder::new(), [("nbits", 32), ("nchans", 2)]);
    let cells = floats(&[1.0, f32::NAN, f32::INFINITY, f32::NAN, 5.0, f32::NAN]);
    let recording = opened(&work_folder, sigproc(&counts, &[("foff", 1.0)], &cells));
    assert_eq!(powers(&recording), [1.0, 0.0, 3.0, 0.0, 5.0, 0.0]);
}

/// h5py wrote 5 rows of 2 IFs of 37 channels, each holding 50·row + 3·IF + column.
#[test]
fn hdf5_is_read_in_each_compression_and_layout() {
    let newer_layouts = ["room_to_grow.h5", "unlimited.h5", "bitshuffle_alone.h5"];
    for name in ["bitshuffle.h5", "gzip.h5", "plain.h5"].into_iter().chain(newer_layouts) {
        let recording = open(&stored(name));
        let read = recording.filterbank.as_ref().unwrap().read(1..4, 2..30).unwrap();
        let expected = (1..4).flat_map(|row| (2..30).map(move |c| 2 * (50 * row + 36 - c) + 3));
        assert_eq!(read.values, Vec::from_iter(expected.map(|sum| sum as f32)), "{name}");
        assert_eq!(recording.observation.target, "Vega");
    }
}

#[test]
fn a_cut_off_or_foreign_filterbank_is_refused_with_the_cause() {
    let work_folder = WorkFolder::new();
    let with = |count, reals: &[_]| sigproc(&[("nbits", 8), ("nchans", 8), count], reals, &[9; 80]);
    let fil = with(("nifs", 1), &[]);
    let h5 = std::fs::read(stored("bitshuffle.h5")).unwrap();
    let renamed = h5.windows(5).position(|bytes| bytes == b"data\0").unwrap();
    for (name, bytes, words) in [
        ("row.fil", fil[..fil.len() - 3].to_vec(), "cut off after 9 whole spectra"),
        ("rows.fil", with(("nsamples", 11), &[]), "cut off after 10 whole spectra"),
        ("bare.fil", fil[..fil.len() - 80].to_vec(), "no spectra"),
        ("header.fil", fil[..70].to_vec(), "no HEADER_END"),
        ("page.fil", b"Not found".to_vec(), "not a SIGPROC filterbank"),
        ("bits.fil", with(("nbits", 12), &[]), "nbits is 12"),
        ("folded.fil", with(("data_type", 3), &[]), "data_type is 3"),
        ("step.fil", with(("nifs", 1), &[("foff", 0.0)]), "foff is 0"),
        ("time.fil", with(("nifs", 1), &[("tsamp", f64::NAN)]), "tsamp is NaN"),
        ("half.h5", h5[..h5.len() / 2].to_vec(), "cut off"),
        ("start.h5", h5[..20].to_vec(), "cut off"),
        ("page.h5", b"Not found".to_vec(), "not an HDF5 filterbank"),
        ("other.h5", [&h5[..renamed], b"dada", &h5[renamed + 4..]].concat(), "not a filterbank"),
    ] {
        work_folder.put(name, bytes);
        assert_has(&work_folder.exits(2, &format!("inspect {name}")).stderr, &[name, words]);
    }
    assert_eq!(work_folder.json(0, "inspect row.fil --allow-cut-off")["samples"], 9);
    work_folder.put("whole.fil", fil);
    assert_has(
        &work_folder.exits(2, "split whole.fil -o out").stderr,
        &["work units need voltages"],
    );
}

#[test]
fn green_bank_data_is_the_same_in_both_forms() {
    let path = |name| third_party(&format!("filterbanks/{name}"));
    let (Some(fil), Some(h5)) = (path("green_bank.fil"), path("green_bank.h5")) else { return };
    let values = powers(&open(&fil));
    let mean = values.iter().map(|&value| f64::from(value)).sum::<f64>() / values.len() as f64;
    assert!((mean - 484_170.4).abs() < 0.1, "{mean}");
    assert_eq!(powers(&open(&h5)), values);
    for path in [fil, h5] {
        let printed = WorkFolder::new().ok(&format!("inspect '{}'", path.display())).stdout;
        assert_has(&printed, &["Green Bank", "DIAG_SGR_B2", "1024 channels", "32 spectra"]);
        assert_has(&printed, &["1.396983862 Hz by 1.431655765 s", "to 6664.000000572 MHz"]);
        assert_has(&printed, &["2018-12-13 17:12:37 UTC", "RA 17.78750 h, Dec -28.3831°"]);
    }
}

#[test]
fn pulsar_programs_write_bytes_and_time_series() {
    for (name, rows, channels, row_s) in
        [("FRB180417.fil", 5120, 336, 1.266_468_75e-3), ("J1807-0847.tim", 131_072, 1, 163.84e-6)]
    {
        let Some(path) = third_party(&format!("pulses/{name}")) else { return };
        let recording = open(&path);
        assert_eq!(powers(&recording).len(), rows * channels);
        let filterbank = recording.filterbank.unwrap();
        assert_eq!((filterbank.rows, filterbank.channels), (rows, channels));
        assert!((filterbank.row_s / row_s - 1.0).abs() < 1e-9);
    }
}
