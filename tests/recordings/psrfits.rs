//! PSRFITS in search mode.

use crate::common::third_party;
use crate::filterbanks::{open, powers};
use crate::work_folder::{WorkFolder, assert_has};

const CHANNELS: usize = 8;
/// The spectra in a row of the table. Each takes half a second.
const HEIGHT: usize = 4;

fn header(cards: &[(&str, String)]) -> Vec<u8> {
    let lines =
        cards.iter().map(|(key, value)| format!("{:80}", format!("{key:8}= {value} / a comment")));
    let text = String::from_iter(lines) + "END";
    format!("{text:0$}", (text.len() + 77).next_multiple_of(2880)).into_bytes()
}

/// A file whose band rises, in which channel 5 has no weight in row 1.
struct Psrfits {
    bits: usize,
    is_signed: bool,
    polarisations: usize,
    kind: &'static str,
    /// The place in time of each row.
    rows: &'static [usize],
    has_times: bool,
}

impl Psrfits {
    const USUAL: Self = Self {
        bits: 8,
        is_signed: false,
        polarisations: 1,
        kind: "AA+BB",
        rows: &[0, 1, 2],
        has_times: true,
    };

    fn stored(&self, spectrum: usize, polarisation: usize, channel: usize) -> i32 {
        let levels = 1 << self.bits.min(4);
        let code = (spectrum * spectrum + 3 * polarisation + 5 * channel + 1) as i32 % levels;
        if self.is_signed { code - levels / 2 } else { code }
    }

    fn scale(row: usize, polarisation: usize, channel: usize) -> f32 {
        (1 + row + 2 * polarisation + channel) as f32
    }

    fn weight(row: usize, channel: usize) -> f32 {
        if (row, channel) == (1, 5) { 0.0 } else { 0.5 }
    }

    /// The total power of so many polarisations, or `None` where it is masked.
    fn power(&self, summed: usize, spectrum: usize, channel: usize) -> Option<f32> {
        let (row, weight) = (spectrum / HEIGHT, Self::weight(spectrum / HEIGHT, channel));
        let one = |polarisation| {
            let scale = Self::scale(row, polarisation, channel);
            ((self.stored(spectrum, polarisation, channel) as f32 - 0.5) * scale + 100.0 * scale)
                * weight
        };
        (self.rows.contains(&row) && weight > 0.0).then(|| (0..summed).map(one).sum())
    }

    fn row(&self, row: usize) -> Vec<u8> {
        let cells = || (0..self.polarisations).flat_map(|p| (0..CHANNELS).map(move |c| (p, c)));
        let scales = || cells().map(|(p, c)| Self::scale(row, p, c));
        let floats = ((0..CHANNELS).map(|channel| 1400.0 + channel as f32))
            .chain((0..CHANNELS).map(|channel| Self::weight(row, channel)))
            .chain(scales().map(|scale| 100.0 * scale))
            .chain(scales());
        let spectra = row * HEIGHT..(row + 1) * HEIGHT;
        let codes =
            Vec::from_iter(spectra.flat_map(|s| cells().map(move |(p, c)| self.stored(s, p, c))));
        let packed = |codes: &[i32]| {
            codes.iter().fold(0, |byte, code| byte << self.bits | code & ((1 << self.bits) - 1))
                as u8
        };
        let data = match self.bits {
            32 => codes.iter().flat_map(|&code| (code as f32).to_be_bytes()).collect(),
            16 => codes.iter().flat_map(|&code| (code as i16).to_be_bytes()).collect(),
            bits => codes.chunks(8 / bits).map(packed).collect(),
        };
        let middle_s = if self.has_times { 21.0 + 2.0 * row as f64 } else { 0.0 };
        [middle_s.to_be_bytes().to_vec(), floats.flat_map(f32::to_be_bytes).collect(), data]
            .concat()
    }

    fn file(&self) -> Vec<u8> {
        let texts = |cards: &[(&'static str, &str)]| {
            Vec::from_iter(cards.iter().map(|&(key, text)| (key, text.to_owned())))
        };
        let primary = texts(&[
            ("SIMPLE", "T"),
            ("OBS_MODE", "'SEARCH  '"),
            ("STT_IMJD", "61041"),
            ("STT_SMJD", "43200"),
            ("STT_OFFS", "2.5D-1"),
            ("BMAJ", "'*'"),
        ]);
        let history = texts(&[
            ("XTENSION", "'BINTABLE'"),
            ("NAXIS", "2"),
            ("NAXIS1", "10"),
            ("NAXIS2", "288"),
            ("PCOUNT", "1"),
        ]);
        let mut table = texts(&[
            ("XTENSION", "'BINTABLE'"),
            ("EXTNAME", "'SUBINT'"),
            ("TFIELDS", "6"),
            ("TBIN", "0.5"),
            ("ZERO_OFF", "-0.5"),
            ("NSUBOFFS", "10."),
        ]);
        let cells = CHANNELS * self.polarisations;
        let counts = [
            ("NAXIS1", self.row(0).len()),
            ("NAXIS2", self.rows.len()),
            ("NSBLK", HEIGHT),
            ("NCHAN", CHANNELS),
            ("NPOL", self.polarisations),
            ("NBITS", self.bits),
            ("SIGNINT", self.is_signed.into()),
        ];
        table.extend(counts.map(|(key, count)| (key, count.to_string())));
        table.push(("POL_TYPE", format!("'{}'", self.kind)));
        let columns = [
            ("OFFS_SUB", 1, 'D'),
            ("DAT_FREQ", CHANNELS, 'E'),
            ("DAT_WTS", CHANNELS, 'E'),
            ("DAT_OFFS", cells, 'E'),
            ("DAT_SCL", cells, 'E'),
            ("DATA", HEIGHT * cells * self.bits / 8, 'B'),
        ];
        let keys = Vec::from_iter((1..=6).map(|n| [format!("TTYPE{n}"), format!("TFORM{n}")]));
        for ([name_key, form_key], (name, count, letter)) in keys.iter().zip(columns) {
            table.extend([
                (&**name_key, format!("'{name}'")),
                (form_key, format!("'{count}{letter}'")),
            ]);
        }
        let rows = self.rows.iter().flat_map(|&row| self.row(row)).collect();
        [header(&primary), header(&history), vec![0; 2 * 2880], header(&table), rows].concat()
    }

    /// Requires the right powers in a rectangle that crosses rows, and gives the warnings.
    #[track_caller]
    fn check(&self, summed: usize) -> Vec<String> {
        let work_folder = WorkFolder::new();
        work_folder.put("sky.fits", self.file());
        let recording = open(&work_folder.path("sky.fits"));
        let filterbank = recording.filterbank.unwrap();
        let end = (self.rows.last().unwrap() + 1) * HEIGHT;
        assert_eq!((filterbank.rows, filterbank.row_s, filterbank.lowest_hz), (end, 0.5, 1400e6));
        let read = filterbank.read_with_gaps(1..end - 1, 1..7).unwrap().values;
        let read = Vec::from_iter(
            read.into_iter().map(|power| Some(power).filter(|power| !power.is_nan())),
        );
        let expected =
            (1..end - 1).flat_map(|spectrum| (1..7).map(move |c| self.power(summed, spectrum, c)));
        assert_eq!(read, Vec::from_iter(expected), "{} bits of {}", self.bits, self.kind);
        assert_eq!(recording.observation.start_time.value.to_string(), "2026-01-01T12:00:20.25Z");
        recording.observation.warnings
    }
}

#[test]
fn each_depth_is_scaled_and_weighted_row_by_row() {
    for bits in [1, 2, 4, 8, 16, 32] {
        for is_signed in [false, true] {
            assert!(Psrfits { bits, is_signed, ..Psrfits::USUAL }.check(1).is_empty());
        }
    }
}

#[test]
fn two_polarisations_are_added_and_of_stokes_parameters_only_i_is_used() {
    for (polarisations, kind, summed) in [(2, "AABB", 2), (4, "AABBCRCI", 2), (4, "IQUV", 1)] {
        Psrfits { polarisations, kind, ..Psrfits::USUAL }.check(summed);
    }
}

#[test]
fn dropped_rows_are_masked_and_later_ones_keep_their_times() {
    let warnings = Psrfits { rows: &[0, 1, 4, 5, 7], ..Psrfits::USUAL }.check(1);
    assert_has(&warnings.concat(), &["3 rows", "6 s"]);
}

#[test]
fn rows_with_no_times_are_counted_from_the_first() {
    Psrfits { has_times: false, ..Psrfits::USUAL }.check(1);
}

#[test]
fn folded_or_cut_off_psrfits_is_refused_with_the_cause() {
    let (work_folder, file) = (WorkFolder::new(), Psrfits::USUAL.file());
    let mode = file.windows(6).position(|bytes| bytes == b"SEARCH").unwrap();
    for (bytes, words) in [
        ([&file[..mode], b"PSR   ", &file[mode + 6..]].concat(), "OBS_MODE is \"PSR\""),
        (file[..4000].to_vec(), "no SUBINT"),
        (file[..file.len() - 1].to_vec(), "cut off after 8 whole spectra"),
    ] {
        work_folder.put("sky.fits", bytes);
        assert_has(&work_folder.exits(2, "inspect sky.fits").stderr, &[words]);
    }
    assert_eq!(work_folder.json(0, "inspect sky.fits --allow-cut-off")["samples"], 8);
}

#[test]
fn a_burst_is_the_same_in_psrfits_once_the_filling_of_its_last_row_is_left_out() {
    let path = |suffix| third_party(&format!("pulses/FRB180417.{suffix}"));
    let (Some(fits), Some(fil)) = (path("fits"), path("fil")) else { return };
    assert!(powers(&open(&fits)) == powers(&open(&fil)));
}

/// The values were worked out with astropy, in double precision.
#[test]
fn parkes_stores_four_products_in_four_bits() {
    let Some(path) = third_party("pulses/parkes_4bit.sf") else { return };
    let recording = open(&path);
    let values = powers(&recording);
    assert_eq!(values.len(), 4096 * 416);
    for (spectrum, column, power) in
        [(0, 0, 381_615.94), (2048, 1, 578_295.87), (4095, 415, 1_155_157.96)]
    {
        assert!((f64::from(values[416 * spectrum + 415 - column]) / power - 1.0).abs() < 1e-6);
    }
    let start = recording.observation.start_time.value.round(jiff::Unit::Microsecond).unwrap();
    assert_eq!(start.to_string(), "2019-03-01T07:55:43.3605Z");
}
