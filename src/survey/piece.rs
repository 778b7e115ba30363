//! The unit of work: a rectangle of a recording that says what it is and how to search it.
//!
//! Its file is gzip of one line of JSON and then the data, as 32-bit words: the lowest byte of every
//! word, then the next byte of every word, and so on, which is the order that packs best. A power
//! is an f32. The I or Q of a sample is a whole number n, stored as 2n or, if negative, as -2n - 1.
//! The samples of a whole band are as they were recorded, so each of their parts is an f32.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use super::plan::Pass;
use super::search::Search;
use super::stored::parse_versioned;
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::math::{Complex32, Span};
use crate::recording::{Channels, Data, LARGEST_PART, Powers, Rectangle, Slot, Subbands, Voltages};

const FORMAT_VERSION: u32 = 1;
/// The longest file, after gunzip: two polarisations of the longest scan, and the label.
pub const MOST_PIECE_BYTES: u64 = 260 << 20;
/// How far outside its own band a piece still answers, so that no signal falls between two.
const SEAM_HZ: f64 = 1.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Piece<S> {
    pub pass: Pass<S>,
    pub subband: isize,
    /// A checksum of the recording's values that it was made from.
    pub source_digest: u32,
    pub data: Data,
}

/// The first line of a piece's file.
#[derive(Serialize, Deserialize)]
struct Label<S> {
    format_version: u32,
    method: [u32; 2],
    pass: Pass<S>,
    subband: isize,
    source_digest: u32,
}

impl<S: Search> Pass<S> {
    /// Whether its pieces can travel. A sample takes two words, and a power one.
    pub fn fits_a_file(&self) -> bool {
        let words = self.slot.piece_len() * if self.slot.streams.is_empty() { 1 } else { 2 };
        4 * words as u64 + (1 << 20) <= MOST_PIECE_BYTES
    }

    /// About the size of a piece's file. Noise packs to 3.4 bytes a value as floats, and to 1.5 as
    /// whole numbers.
    pub fn file_bytes(&self) -> f64 {
        let is_whole_numbers = matches!(self.slot.subbands, Subbands::Voltages { .. });
        self.slot.piece_len() as f64 * if is_whole_numbers { 1.5 } else { 3.4 }
    }
}

impl<S: Search> Piece<S> {
    pub fn name(&self) -> String {
        self.pass.piece_name(self.subband)
    }

    pub fn rectangle(&self) -> Rectangle {
        self.pass.slot.rectangle(self.subband)
    }

    /// The frequencies whose signals go into its hits.
    pub fn answers_for_hz(&self) -> Span {
        self.rectangle().own_hz.widened(SEAM_HZ)
    }

    /// For any noise that is made up. It follows from the piece's place, and not from the settings
    /// or from any sample's bits.
    pub fn seed(&self, polarisation: usize) -> u64 {
        let slot = &self.pass.slot;
        let place =
            [slot.channel as u64, polarisation as u64, slot.rows.start, self.subband as u64];
        crc32fast::hash(place.map(u64::to_le_bytes).as_flattened()).into()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let label = Label {
            format_version: FORMAT_VERSION,
            method: self.pass.search.methods(),
            pass: self.pass.clone(),
            subband: self.subband,
            source_digest: self.source_digest,
        };
        let words: Vec<u32> = match &self.data {
            Data::Powers(powers) => powers.values.iter().map(|power| power.to_bits()).collect(),
            Data::Channels(channels) => {
                channels.to_spectra().into_iter().map(f32::to_bits).collect()
            }
            Data::Voltages(voltages)
                if matches!(self.pass.slot.subbands, Subbands::Whole { .. }) =>
            {
                voltages
                    .polarisations
                    .iter()
                    .flatten()
                    .flat_map(|z| [z.re, z.im].map(f32::to_bits))
                    .collect()
            }
            Data::Voltages(voltages) => {
                let parts = voltages.polarisations.iter().flatten().flat_map(|z| [z.re, z.im]);
                parts.map(|part| part as i32).map(|n| ((n << 1) ^ (n >> 31)) as u32).collect()
            }
        };
        let mut plain = serde_json::to_vec(&label).expect("a label has no maps");
        plain.push(b'\n');
        (0..4).for_each(|byte| plain.extend(words.iter().map(|word| word.to_le_bytes()[byte])));
        let mut file = GzEncoder::new(Vec::new(), Compression::fast());
        file.write_all(&plain).and_then(|()| file.finish()).expect("it goes into memory")
    }

    /// Reads and checks a file's bytes, which may be foreign.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let plain =
            files::gunzip(bytes, MOST_PIECE_BYTES)?.ok_or_else(|| damaged("it is not gzip"))?;
        let end = memchr::memchr(b'\n', &plain).ok_or_else(|| damaged("it has no label"))?;
        let Label::<S> { method, pass, subband, source_digest, .. } =
            parse_versioned(&plain[..end], FORMAT_VERSION)?;
        let ours = pass.search.methods();
        if method != ours {
            let is_newer = method.iter().zip(ours).any(|(&asked, ours)| asked > ours);
            let (kind, release) = if is_newer {
                (ErrorKind::TooNew, "a newer")
            } else {
                (ErrorKind::TooOld, "an older")
            };
            return Err(
                kind.because(format_args!("the piece asks for the method of {release} waterhole"))
            );
        }
        if !(pass.is_valid() && pass.slot.subbands_in(Span::ALL).contains(&subband)) {
            return Err(damaged("its label cannot be real"));
        }
        let data = unpack(&plain[end + 1..], &pass.slot, subband)?;
        Ok(Self { pass, subband, source_digest, data })
    }
}

fn unpack(planes: &[u8], slot: &Slot, subband: isize) -> Result<Data> {
    let count = planes.len() / 4;
    let word =
        |index: usize| u32::from_le_bytes([0, 1, 2, 3].map(|byte| planes[byte * count + index]));
    let expect_words = |words: usize| {
        (planes.len() == 4 * words)
            .then_some(())
            .ok_or_else(|| damaged("its data do not fit its label"))
    };
    let powers = |row_s, channel_hz, channels: usize| {
        expect_words(channels * slot.row_count())?;
        let values = Vec::from_iter((0..count).map(|index| f32::from_bits(word(index))));
        if !values.iter().all(|power| power.is_finite()) {
            return Err(damaged("a power is not a number"));
        }
        Ok(Data::Powers(Powers {
            row_s,
            channel_hz,
            channels,
            coarse: slot.coarse(subband),
            values,
        }))
    };
    let voltages = |part: fn(u32) -> f32| {
        expect_words(2 * slot.piece_len())?;
        let rows = slot.row_count();
        let sample = |n: usize| Complex32::new(part(word(2 * n)), part(word(2 * n + 1)));
        let samples = |first: usize| (first..first + rows).map(sample).collect();
        let polarisations = (0..count / 2).step_by(rows).map(samples).collect();
        Ok(Data::Voltages(Voltages { rate_hz: slot.row_rate_hz(), polarisations }))
    };
    match slot.subbands {
        Subbands::Powers { row_s, channel_hz, .. } => {
            powers(row_s, channel_hz, slot.fine_channels(subband).len())
        }
        // A sample that was not recorded travels as NaN.
        Subbands::Whole { channels, .. } if slot.streams.is_empty() => {
            expect_words(slot.piece_len())?;
            let values = Vec::from_iter((0..count).map(|index| f32::from_bits(word(index))));
            Ok(Data::Channels(Channels::of_spectra(channels, &values)))
        }
        Subbands::Whole { .. } => voltages(|word| {
            Some(f32::from_bits(word)).filter(|part| part.abs() < 1e30).unwrap_or(0.0)
        }),
        Subbands::Voltages { .. } => voltages(|word| {
            (((word >> 1) as i32 ^ -((word & 1) as i32)) as f32).clamp(-LARGEST_PART, LARGEST_PART)
        }),
    }
}

fn damaged(cause: &str) -> Error {
    ErrorKind::Input.because(format_args!("the piece is damaged: {cause}"))
}
