//! WAV files with I on the left and Q on the right: RIFF and RF64, with `auxi` and `kiwi` chunks.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use super::bytes::little_endian;
use super::kiwi::{self, Packet};
use super::timeline::Timeline;
use super::{Contents, Interleaving, auxi};
use crate::error::Result;
use crate::recording::encoding::{Encoding, Number};
use crate::recording::{Hints, unreadable, unusable};

/// The most of a chunk that is looked at.
const HEAD_BYTES: usize = 40;
const MOST_AUXI_BYTES: u64 = 1 << 16;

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
    let is_kiwi = chunks.data.iter().any(|data| data.time_s.is_some());
    frames.describe(if is_kiwi { "KiwiSDR WAV" } else { "WAV" }, contents);
    let packets = Vec::from_iter(chunks.data.iter().map(|data| Packet {
        samples: (data.bytes / frames.frame_bytes()) as f64,
        time_s: data.time_s,
    }));
    let rate_hz = kiwi::true_rate_hz(&packets, rate).unwrap_or(rate);
    contents.header = auxi::claims(&chunks.auxi);
    contents.header.sample_rate_hz = Some(rate_hz);

    let mut timeline = Timeline::new(path, frames.frame_bytes());
    for (data, jump) in chunks.data.iter().zip(kiwi::jumps(&packets, rate_hz)) {
        timeline.push(data.offset, data.bytes, jump, 0.0)?;
    }
    let rate_hz = hints.sample_rate_hz.or(Some(rate_hz));
    frames.fill(timeline.finish("the time stamps", rate_hz, &mut contents.warnings), contents)
}

fn encoding(format: &Chunk) -> Result<Encoding> {
    const EXTENSIBLE: u64 = 0xfffe;
    let tag = Some(format.number(0, 2)).filter(|&tag| tag != EXTENSIBLE);
    // Some writers give the bits that are used, such as 24 of 32. The size of a frame tells the rest.
    let by_frame =
        format.number(12, 2).checked_div(format.number(2, 2)).filter(|&bytes| bytes <= 4);
    let bytes = format.number(14, 2).div_ceil(8).max(by_frame.unwrap_or(0));
    let number = match (tag.unwrap_or(format.number(24, 2)), bytes) {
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
        little_endian(&self.head[offset..][..bytes])
    }

    /// Whether these bytes, with `room` to the end of the file, are a chunk and not samples.
    fn is_plausible(&self, room: u64) -> bool {
        matches!(&self.id, b"data" | b"kiwi")
            || self.id.iter().all(|byte| byte.is_ascii_alphanumeric() || b" _".contains(byte))
                && self.size <= room.min(1 << 24)
    }
}

/// The body of a `data` chunk.
struct Data {
    offset: u64,
    bytes: u64,
    /// From the `kiwi` chunk before it.
    time_s: Option<f64>,
}

#[derive(Default)]
struct Chunks {
    format: Option<Chunk>,
    auxi: Vec<u8>,
    data: Vec<Data>,
}

impl Chunks {
    fn walk(path: &Path, warnings: &mut Vec<String>) -> io::Result<Self> {
        let file = File::open(path)?;
        let end = file.metadata()?.len();
        let mut chunks = Self::default();
        let mut offset = 12;
        let mut long_size = None;
        let mut stamp_s = None;
        while let Some(chunk) = Chunk::at(&file, offset)? {
            let (body, mut size) = (offset + 8, chunk.size);
            match &chunk.id {
                b"fmt " => chunks.format = Some(chunk),
                b"auxi" if chunks.auxi.is_empty() => {
                    (&file).seek(SeekFrom::Start(body))?;
                    (&file).take(size.min(MOST_AUXI_BYTES)).read_to_end(&mut chunks.auxi)?;
                }
                b"ds64" => long_size = Some(chunk.number(8, 8)),
                b"kiwi" => {
                    let time_s = chunk.number(2, 4) as f64 + chunk.number(6, 4) as f64 / 1e9;
                    stamp_s = Some(time_s).filter(|&time_s| time_s > 0.0);
                }
                b"data" => {
                    size = long_size.filter(|_| size == u64::from(u32::MAX)).unwrap_or(size);
                    if let Some(fault) = fault_in_size(&file, size, body, end)? {
                        warnings.push(fault.into());
                        size = end - body;
                    }
                    chunks.data.push(Data { offset: body, bytes: size, time_s: stamp_s.take() });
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
