//! SIGPROC filterbanks and time series: keys and their values, then spectra in order of time.

use std::path::Path;

use super::array::{Array, Axes, Cell, Contiguous, Kind, sample};
use super::bytes::head;
use super::spectra::{CHANNELS, IFS, Keys, accept_cut_off};
use super::{Contents, sign};
use crate::error::{Error, Result};
use crate::recording::medium::Medium;
use crate::recording::{Hints, unreadable, unusable};

const USUAL_HEADER_BYTES: u64 = 1 << 16;
/// A header that lists its channels takes 20 bytes for each. This has room for a million.
const MOST_HEADER_BYTES: u64 = 1 << 25;
/// The length of SIGPROC's own buffer for a key.
const MOST_KEY_BYTES: usize = 80;

pub fn begins(head: &[u8]) -> bool {
    head.starts_with(b"\x0c\0\0\0HEADER_START")
}

pub fn read(path: &Path, hints: &Hints, contents: &mut Contents) -> Result<()> {
    let mut start = head(path, USUAL_HEADER_BYTES)?;
    if memchr::memmem::find(&start, b"FREQUENCY_START").is_some() {
        start = head(path, MOST_HEADER_BYTES)?;
    }
    let mut header = Header { rest: &start };
    let keys = header.keys()?;
    let offset = (start.len() - header.rest.len()) as u64;
    let (kind, channels) = match keys.count("data_type", Some(1), 0..=255)? {
        0 | 1 => ("filterbank", keys.count("nchans", None, CHANNELS)?),
        // A time series may keep the channel count of the filterbank that it was made from.
        2 => ("time series", 1),
        6 => ("sub-bands", keys.count("nchans", None, CHANNELS)?),
        other => {
            return Err(unusable(format_args!(
                "data_type is {other}, and only filterbanks (1), time series (2) and sub-bands (6) \
                 can be searched, not folded profiles or Fourier spectra"
            )));
        }
    };
    let axes = Axes { rows: 0, ifs: keys.count("nifs", Some(1), IFS)?, channels };
    let mut array = Array { axes, cell: cell(&keys)? };
    let bits = 8 * path.metadata().map_err(unreadable)?.len().saturating_sub(offset);
    let rows = (bits / array.row_bits()) as usize;
    array.axes.rows = rows;
    let stated_rows = keys.get("nsamples").unwrap_or(0.0);
    if rows > 0 && (bits % array.row_bits() >= 8 || stated_rows > rows as f64) {
        accept_cut_off(rows, hints, contents)?;
    }

    let mut table = Contiguous { medium: Medium::file(path), offset, array };
    contents.format = format!("SIGPROC {kind}, {}-bit", array.cell.bits);
    if rows > 0 && matches!(array.cell.bits, 8 | 16) {
        let shown = sign::shown_by(&sample(array.axes, &table, 0)?, array.cell.bits);
        // Only a negative `signed` means one thing to all writers.
        let stated = keys.get("signed").filter(|&signed| signed < 0.0).map(|_| Kind::Signed);
        if shown.or(stated) == Some(Kind::Signed) {
            table.array.cell.kind = Kind::Signed;
            contents.format += " signed";
        }
    }
    keys.describe(array.axes, Box::new(table), hints, contents)
}

/// Integers count as unsigned until their samples have been seen.
fn cell(keys: &Keys) -> Result<Cell> {
    let bits = keys.count("nbits", None, 1..=32)? as u64;
    let kind = match bits {
        1 | 2 | 4 | 8 | 16 => Kind::Unsigned,
        32 => Kind::Float,
        _ => return Err(unusable(format_args!("nbits is {bits}, not 1, 2, 4, 8, 16 or 32"))),
    };
    Ok(Cell { kind, bits, high_first: false })
}

/// The part of the header that is still to be read.
struct Header<'a> {
    rest: &'a [u8],
}

impl Header<'_> {
    fn keys(&mut self) -> Result<Keys> {
        let mut keys = Keys::default();
        let mut centers_mhz = Vec::new();
        loop {
            let key = self.text()?;
            match key.as_str() {
                "HEADER_END" => break,
                "source_name" => keys.source_name = self.text()?,
                "rawdatafile" => _ = self.text()?,
                "telescope_id" | "machine_id" | "data_type" | "barycentric" | "pulsarcentric"
                | "nbits" | "nsamples" | "nchans" | "nifs" | "nbeams" | "ibeam" | "nbins"
                | "nfpc" => keys.set(&key, i32::from_le_bytes(self.bytes()?).into()),
                "az_start" | "za_start" | "src_raj" | "src_dej" | "tstart" | "tsamp" | "fch1"
                | "foff" | "refdm" | "refrf" | "period" => {
                    keys.set(&key, f64::from_le_bytes(self.bytes()?));
                }
                "fchannel" => centers_mhz.push(f64::from_le_bytes(self.bytes()?)),
                "signed" => {
                    keys.set(&key, i8::from_le_bytes(self.bytes()?).into());
                    // It has one byte from most writers, and four from some.
                    self.skip_to_key()?;
                }
                _ => self.skip_to_key()?,
            }
        }
        if !centers_mhz.is_empty() {
            keys.set_frequencies(&centers_mhz)?;
            keys.numbers.entry("nchans".into()).or_insert(centers_mhz.len() as f64);
        }
        Ok(keys)
    }

    /// A value does not give its length, so that of an unknown key ends where the next key begins:
    /// at a small length, with that many letters after it. A value that is a word passes for one
    /// more unknown key, which does no harm.
    fn skip_to_key(&mut self) -> Result<()> {
        let is_key = |bytes: &[u8]| {
            let (len, rest) = bytes.split_first_chunk()?;
            let len = Some(u32::from_le_bytes(*len) as usize)
                .filter(|len| (2..=MOST_KEY_BYTES).contains(len))?;
            Some(rest.get(..len)?.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_'))
        };
        let next = (0..self.rest.len()).find(|&place| is_key(&self.rest[place..]) == Some(true));
        self.take(next.ok_or_else(endless)?).map(drop)
    }

    fn take(&mut self, len: usize) -> Result<&[u8]> {
        self.rest.split_off(..len).ok_or_else(endless)
    }

    fn bytes<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N).map(|bytes| std::array::from_fn(|index| bytes[index]))
    }

    fn text(&mut self) -> Result<String> {
        let len = u32::from_le_bytes(self.bytes()?);
        Ok(String::from_utf8_lossy(self.take(len as usize)?).trim_end_matches('\0').into())
    }
}

fn endless() -> Error {
    unusable("the file is cut off or damaged: its header has no HEADER_END")
}
