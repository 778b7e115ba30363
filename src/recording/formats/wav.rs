//! WAV files with I on the left and Q on the right: RIFF and RF64, with `auxi` and `kiwi` chunks.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::{Contents, Interleaving};
use crate::error::Result;
use crate::recording::encoding::{Encoding, Number};
use crate::recording::{Hints, unreadable, unusable};

/// The most of a chunk that is looked at.
const HEAD_BYTES: usize = 40;

pub fn begins(head: &[u8]) -> bool {
    matches!(head.get(..4), Some(b"RIFF" | b"RF64" | b"BW64")) && head.get(8..12) == Some(b"WAVE")
}

pub fn read(path: &Path, hints: &Hints, contents: &mut Contents) -> Result<()> {
    let chunks = Chunks::walk(path, &mut contents.warnings).map_err(unreadable)?;
    let format = chunks.format.ok_or_else(|| unusable("the WAV file has no `fmt ` chunk"))?;
    if chunks.data.is_empty() {
        return Err(unusable("the WAV file has no `data` chunk: it is cut off or damaged"));
    }
    let (channels, rate) = (format.number(2, 2), format.number(4, 4) as f64);
    let frames = Interleaving::new(encoding(&format)?, channels, channels > 1, hints, contents)?;
    contents.format = frames.describe(if chunks.stamps.is_empty() { "WAV" } else { "KiwiSDR WAV" });
    contents.sample_rate_hz = stamped_rate_hz(&chunks.stamps, frames, rate).or(Some(rate));
    contents.streams.extend(frames.streams(path, &chunks.data));
    // Some programs fill `auxi` with XML, which makes no date.
    if let Some((start, auxi)) = chunks.auxi.and_then(|auxi| Some((start_time(&auxi)?, auxi))) {
        contents.start = Some(start);
        contents.center_hz = Some(auxi.number(32, 4) as f64).filter(|&hz| hz > 0.0);
    }
    Ok(())
}

fn encoding(format: &Chunk) -> Result<Encoding> {
    const EXTENSIBLE: u64 = 0xfffe;
    let tag = Some(format.number(0, 2)).filter(|&tag| tag != EXTENSIBLE);
    let number = match (tag.unwrap_or(format.number(24, 2)), format.number(14, 2).div_ceil(8)) {
        (1, 1) => Number::U8,
        (1, 2) => Number::I16,
        (1, 3) => Number::I24,
        (1, 4) => Number::I32,
        (3, 4) => Number::F32,
        (3, 8) => Number::F64,
        (tag, bytes) => {
            return Err(unusable(format_args!(
                "the WAV samples are of type {tag} with {bytes} bytes, not plain integers or floats"
            )));
        }
    };
    Ok(Encoding::little_endian(number))
}

/// A Windows `SYSTEMTIME`, whose third field is the day of the week.
fn start_time(auxi: &Chunk) -> Option<Timestamp> {
    let field = |index: usize| auxi.number(2 * index, 2);
    let [month, day, hour, minute, second] = [1, 3, 4, 5, 6].map(|i| field(i).min(127) as i8);
    let nanos = field(7).min(1000) as i32 * 1_000_000;
    let time = DateTime::new(field(0) as i16, month, day, hour, minute, second, nanos);
    Offset::UTC.to_timestamp(time.ok()?).ok()
}

/// The true rate by a KiwiSDR's GNSS stamps. The first are stale, and the week may turn, so only
/// intervals that roughly fit the nominal rate count.
fn stamped_rate_hz(stamps: &[(u64, f64)], frames: Interleaving, nominal_hz: f64) -> Option<f64> {
    let interval = |[(bytes, time_s), (later_bytes, later_s)]: &[(u64, f64); 2]| {
        (((later_bytes - bytes) / frames.frame_bytes()) as f64, later_s - time_s)
    };
    let (samples, seconds) = stamps
        .array_windows()
        .map(interval)
        .filter(|(samples, seconds)| (samples / seconds / nominal_hz - 1.0).abs() < 1e-3)
        .reduce(|a, b| (a.0 + b.0, a.1 + b.1))?;
    Some(samples / seconds)
}

#[derive(Clone, Copy)]
struct Chunk {
    id: [u8; 4],
    size: u64,
    /// The start of the body, padded with zeros.
    head: [u8; HEAD_BYTES],
}

impl Chunk {
    fn at(mut file: &File, offset: u64) -> io::Result<Option<Self>> {
        let mut bytes = Vec::with_capacity(8 + HEAD_BYTES);
        file.seek(SeekFrom::Start(offset))?;
        file.take(8 + HEAD_BYTES as u64).read_to_end(&mut bytes)?;
        let Some((&[a, b, c, d, ref size @ ..], body)) = bytes.split_first_chunk::<8>() else {
            return Ok(None);
        };
        let size = u32::from_le_bytes(*size);
        let body = &body[..body.len().min(size as usize)];
        let head = std::array::from_fn(|index| body.get(index).copied().unwrap_or(0));
        Ok(Some(Self { id: [a, b, c, d], size: size.into(), head }))
    }

    fn number(&self, offset: usize, bytes: usize) -> u64 {
        self.head[offset..][..bytes].iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))
    }

    /// Whether these bytes, with `room` to the end of the file, are a chunk and not samples.
    fn is_plausible(&self, room: u64) -> bool {
        matches!(&self.id, b"data" | b"kiwi")
            || self.id.iter().all(|byte| byte.is_ascii_alphanumeric() || b" _".contains(byte))
                && self.size <= room.min(1 << 24)
    }
}

#[derive(Default)]
struct Chunks {
    format: Option<Chunk>,
    auxi: Option<Chunk>,
    /// The offset and length of each `data` chunk's body.
    data: Vec<(u64, u64)>,
    /// The bytes of samples before each `kiwi` chunk, and its time in the GPS week.
    stamps: Vec<(u64, f64)>,
}

impl Chunks {
    fn walk(path: &Path, warnings: &mut Vec<String>) -> io::Result<Self> {
        let file = File::open(path)?;
        let end = file.metadata()?.len();
        let (mut chunks, mut offset, mut long_size, mut total) = (Self::default(), 12, None, 0);
        while let Some(chunk) = Chunk::at(&file, offset)? {
            let (body, mut size) = (offset + 8, chunk.size);
            match &chunk.id {
                b"fmt " => chunks.format = Some(chunk),
                b"auxi" => chunks.auxi = Some(chunk),
                b"ds64" => long_size = Some(chunk.number(8, 8)),
                b"kiwi" => {
                    let time_s = chunk.number(2, 4) as f64 + chunk.number(6, 4) as f64 / 1e9;
                    chunks.stamps.push((total, time_s));
                }
                b"data" => {
                    size = long_size.filter(|_| size == u64::from(u32::MAX)).unwrap_or(size);
                    if let Some(fault) = fault_in_size(&file, size, body, end)? {
                        warnings.push(fault.into());
                        size = end - body;
                    }
                    chunks.data.push((body, size));
                    total += size;
                }
                _ => {}
            }
            offset = next_offset(&file, body, size, end)?;
        }
        Ok(chunks)
    }
}

/// Where the next chunk starts. One of odd size should be padded with a byte, but not every writer
/// does that, and then a chunk follows at once.
fn next_offset(file: &File, body: u64, size: u64, end: u64) -> io::Result<u64> {
    let body_end = body + size;
    let is_padded = !size.is_multiple_of(2)
        && !Chunk::at(file, body_end)?.is_some_and(|next| next.is_plausible(end - body_end - 8));
    Ok(body_end + u64::from(is_padded))
}

/// Why a `data` chunk must be taken to run to the end of the file, if it must.
fn fault_in_size(file: &File, size: u64, body: u64, end: u64) -> io::Result<Option<&'static str>> {
    if size > end - body {
        return Ok(Some("the file ends inside its samples, and is used up to there"));
    }
    let next = next_offset(file, body, size, end)?;
    let runs_on = Chunk::at(file, next)?.is_some_and(|chunk| !chunk.is_plausible(end - next - 8));
    Ok(runs_on.then_some("the samples run past their stated size, and are used to the file's end"))
}
