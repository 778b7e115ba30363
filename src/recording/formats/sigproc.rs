//! SIGPROC filterbanks and time series: keys and their values, then spectra in order of time.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::spectra::{Axes, CHANNELS, IFS, Keys};
use super::{Contents, head};
use crate::error::Result;
use crate::recording::filterbank::Table;
use crate::recording::{Hints, Position, unreadable, unusable};
use crate::text::general;

const MOST_HEADER_BYTES: u64 = 1 << 16;
/// Short rows are read together, up to this many bytes at once.
const BATCH_BYTES: u64 = 1 << 18;
/// The `data_type` of a dedispersed time series. A filterbank's is 1, or 0 from some writers.
const TIME_SERIES: usize = 2;

pub fn begins(head: &[u8]) -> bool {
    head.starts_with(b"\x0c\0\0\0HEADER_START")
}

pub fn read(path: &Path, hints: &Hints, contents: &mut Contents) -> Result<()> {
    let head = head(path, MOST_HEADER_BYTES)?;
    let mut header = Header { rest: &head };
    let keys = header.keys()?;
    let offset = (head.len() - header.rest.len()) as u64;
    let is_series = keys.count("data_type", Some(1), 0..=TIME_SERIES)? == TIME_SERIES;
    // A time series may keep the channel count of the filterbank that it was made from.
    let channels = if is_series { 1 } else { keys.count("nchans", None, CHANNELS)? };
    let ifs = keys.count("nifs", Some(1), IFS)?;
    let cell = Cell::of(&keys)?;
    let row_bits = channels as u64 * ifs as u64 * cell.bits();
    let bits = 8 * path.metadata().map_err(unreadable)?.len().saturating_sub(offset);
    let axes = Axes { rows: (bits / row_bits) as usize, ifs, channels };

    let stated_rows = keys.get("nsamples").unwrap_or(0.0);
    if axes.rows > 0 && (bits % row_bits >= 8 || stated_rows > axes.rows as f64) {
        let fault = format!("the file is cut off after {} whole spectra", axes.rows);
        if !hints.allow_cut_off {
            return Err(unusable(fault + ": fetch it again, or set --allow-cut-off to use those"));
        }
        contents.warnings.push(fault + ", and is used up to there");
    }

    let kind = if is_series { "time series" } else { "filterbank" };
    contents.format = format!("SIGPROC {kind}, {}-bit", cell.bits());
    if let Some(dm) = keys.get("refdm").filter(|&dm| dm > 0.0) {
        contents.format += &format!(", dedispersed at DM {}", general(dm, 6));
    }
    contents.position = keys
        .coordinates()
        .and_then(|[ra, dec]| Position::checked(packed_sexagesimal(ra), packed_sexagesimal(dec)));
    let table = Spectra { path: path.to_owned(), offset, axes, cell };
    keys.describe(axes, Box::new(table), hints, contents)
}

/// The value of ddmmss.s, in its first unit.
fn packed_sexagesimal(packed: f64) -> f64 {
    let size = packed.abs();
    let whole = (size / 1e4).floor();
    let minutes = (size % 1e4 / 100.0).floor();
    (whole + minutes / 60.0 + size % 100.0 / 3600.0).copysign(packed)
}

/// The part of the header that is still to be read.
struct Header<'a> {
    rest: &'a [u8],
}

impl Header<'_> {
    /// A value does not give its length, so every key must be known.
    fn keys(&mut self) -> Result<Keys> {
        let mut keys = Keys::default();
        loop {
            let key = self.text()?;
            let number = match key.as_str() {
                "HEADER_START" => continue,
                "HEADER_END" => return Ok(keys),
                "source_name" => {
                    keys.source_name = self.text()?;
                    continue;
                }
                "rawdatafile" => {
                    self.text()?;
                    continue;
                }
                "telescope_id" | "machine_id" | "data_type" | "barycentric" | "pulsarcentric"
                | "nbits" | "nsamples" | "nchans" | "nifs" | "nbeams" | "ibeam" | "nbins"
                | "nfpc" => f64::from(i32::from_le_bytes(self.bytes()?)),
                "az_start" | "za_start" | "src_raj" | "src_dej" | "tstart" | "tsamp" | "fch1"
                | "foff" | "refdm" | "refrf" | "period" => f64::from_le_bytes(self.bytes()?),
                "signed" => f64::from(i8::from_le_bytes(self.bytes()?)),
                "FREQUENCY_START" => {
                    return Err(unusable(
                        "the header lists each channel's frequency, and only evenly spaced \
                         channels (fch1 and foff) can be searched",
                    ));
                }
                _ => return Err(unusable(format_args!("the header has an unknown key, {key:?}"))),
            };
            keys.numbers.insert(key, number);
        }
    }

    fn take(&mut self, len: usize) -> Result<&[u8]> {
        let cut_off = || unusable("the file is cut off or damaged: its header has no HEADER_END");
        self.rest.split_off(..len).ok_or_else(cut_off)
    }

    fn bytes<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N).map(|bytes| std::array::from_fn(|index| bytes[index]))
    }

    fn text(&mut self) -> Result<String> {
        let len = u32::from_le_bytes(self.bytes()?);
        Ok(String::from_utf8_lossy(self.take(len as usize)?).trim_end_matches('\0').into())
    }
}

/// How one power is stored.
#[derive(Clone, Copy, Debug)]
enum Cell {
    /// So many bits, with the first of a byte in its lowest.
    Packed(u8),
    U8,
    I8,
    U16,
    F32,
}

impl Cell {
    fn of(keys: &Keys) -> Result<Self> {
        Ok(match keys.count("nbits", None, 1..=32)? {
            bits @ (1 | 2 | 4) => Self::Packed(bits as u8),
            8 if keys.get("signed").is_some_and(|signed| signed > 0.0) => Self::I8,
            8 => Self::U8,
            16 => Self::U16,
            32 => Self::F32,
            bits => {
                return Err(unusable(format_args!("nbits is {bits}, not 1, 2, 4, 8, 16 or 32")));
            }
        })
    }

    fn bits(self) -> u64 {
        match self {
            Self::Packed(bits) => bits.into(),
            Self::U8 | Self::I8 => 8,
            Self::U16 => 16,
            Self::F32 => 32,
        }
    }

    /// Appends `count` powers, from a bit of `bytes` on.
    fn decode(self, bytes: &[u8], first_bit: usize, count: usize, values: &mut Vec<f32>) {
        let whole = &bytes[first_bit / 8..];
        match self {
            Self::Packed(bits) => {
                values.extend(unpacked(bytes, first_bit, count, bits).map(f32::from))
            }
            Self::U8 => values.extend(whole[..count].iter().map(|&byte| f32::from(byte))),
            Self::I8 => values.extend(whole[..count].iter().map(|&byte| f32::from(byte as i8))),
            Self::U16 => {
                let words = whole.as_chunks().0[..count].iter();
                values.extend(words.map(|&word| f32::from(u16::from_le_bytes(word))));
            }
            Self::F32 => {
                values.extend(whole.as_chunks().0[..count].iter().copied().map(f32::from_le_bytes));
            }
        }
    }
}

/// `count` numbers of so many `bits`, from a bit of `bytes` on.
fn unpacked(bytes: &[u8], first_bit: usize, count: usize, bits: u8) -> impl Iterator<Item = u8> {
    (0..count).map(move |index| {
        let bit = first_bit + index * usize::from(bits);
        (bytes[bit / 8] >> (bit % 8)) & ((1 << bits) - 1)
    })
}

#[derive(Debug)]
struct Spectra {
    path: PathBuf,
    /// The length of the header.
    offset: u64,
    axes: Axes,
    cell: Cell,
}

impl Table for Spectra {
    fn read(&self, rows: Range<usize>, if_index: usize, columns: Range<usize>) -> Result<Vec<f32>> {
        self.read_as(rows, if_index, columns, Cell::decode)
    }

    fn has_bytes(&self) -> bool {
        matches!(self.cell, Cell::Packed(_) | Cell::U8)
    }

    fn read_bytes(
        &self,
        rows: Range<usize>,
        if_index: usize,
        columns: Range<usize>,
    ) -> Result<Vec<u8>> {
        self.read_as(rows, if_index, columns, |cell, bytes, first_bit, count, values| match cell {
            Cell::Packed(bits) => values.extend(unpacked(bytes, first_bit, count, bits)),
            _ => values.extend(&bytes[first_bit / 8..][..count]),
        })
    }
}

impl Spectra {
    /// A rectangle, through a function like [`Cell::decode`].
    fn read_as<T>(
        &self,
        rows: Range<usize>,
        if_index: usize,
        columns: Range<usize>,
        decode: impl Fn(Cell, &[u8], usize, usize, &mut Vec<T>),
    ) -> Result<Vec<T>> {
        let Axes { ifs, channels, .. } = self.axes;
        let if_bits = channels as u64 * self.cell.bits();
        let row_bits = ifs as u64 * if_bits;
        let bit_at = |row: usize, column: usize| {
            row as u64 * row_bits + if_index as u64 * if_bits + column as u64 * self.cell.bits()
        };
        let batch_rows = (8 * BATCH_BYTES / row_bits).max(1) as usize;
        let mut file = File::open(&self.path).map_err(unreadable)?;
        let mut values = Vec::with_capacity(rows.len() * columns.len());
        let mut bytes = Vec::new();
        for first in rows.clone().step_by(batch_rows) {
            let end = rows.end.min(first + batch_rows);
            let first_byte = bit_at(first, columns.start) / 8;
            bytes.resize((bit_at(end - 1, columns.end).div_ceil(8) - first_byte) as usize, 0);
            file.seek(SeekFrom::Start(self.offset + first_byte))
                .and_then(|_| file.read_exact(&mut bytes))
                .map_err(unreadable)?;
            // Whole rows follow each other with no gap.
            let at_once = if columns.len() == ifs * channels { end - first } else { 1 };
            for row in (first..end).step_by(at_once) {
                let first_bit = (bit_at(row, columns.start) - 8 * first_byte) as usize;
                decode(self.cell, &bytes, first_bit, at_once * columns.len(), &mut values);
            }
        }
        Ok(values)
    }
}
