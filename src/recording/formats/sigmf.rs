//! SigMF: JSON metadata beside a file of samples, or both in a tar archive.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::{Contents, Interleaving, suffix};
use crate::error::Result;
use crate::files::{self, MAX_FILE_BYTES};
use crate::recording::encoding::{Encoding, Number};
use crate::recording::{Hints, unreadable, unusable};

/// How far a capture's time may lie from the count of samples before it is a jump.
const CLOCK_JITTER_S: f64 = 1e-3;

#[derive(Deserialize)]
struct Metadata {
    global: Global,
    #[serde(default)]
    captures: Vec<Capture>,
}

#[derive(Deserialize)]
struct Global {
    #[serde(rename = "core:datatype")]
    datatype: String,
    #[serde(rename = "core:sample_rate")]
    sample_rate_hz: Option<f64>,
    #[serde(rename = "core:num_channels", default, deserialize_with = "whole")]
    channels: Option<u64>,
    #[serde(rename = "core:offset", default, deserialize_with = "whole")]
    first_index: u64,
    #[serde(rename = "core:dataset")]
    dataset: Option<PathBuf>,
    #[serde(rename = "core:trailing_bytes", default, deserialize_with = "whole")]
    trailing_bytes: u64,
    #[serde(rename = "core:hw")]
    hardware: Option<String>,
}

#[derive(Default, Deserialize)]
struct Capture {
    #[serde(rename = "core:sample_start", default, deserialize_with = "whole")]
    index: u64,
    #[serde(rename = "core:global_index", default, deserialize_with = "whole")]
    global_index: Option<u64>,
    #[serde(rename = "core:header_bytes", default, deserialize_with = "whole")]
    header_bytes: u64,
    #[serde(rename = "core:frequency")]
    frequency_hz: Option<f64>,
    #[serde(rename = "core:datetime")]
    datetime: Option<String>,
}

/// JSON has one type of number, so a count may be written as `1e6` or `2.0`.
fn whole<'de, D: Deserializer<'de>, T: From<u64> + Default>(
    json: D,
) -> std::result::Result<T, D::Error> {
    let Some(number) = Option::<serde_json::Number>::deserialize(json)? else {
        return Ok(T::default());
    };
    let real = number.as_f64().filter(|&real| real as u64 as f64 == real);
    let count = number.as_u64().or(real.map(|real| real as u64));
    count.map(T::from).ok_or_else(|| D::Error::custom(format_args!("{number} is not a count")))
}

/// Captures that follow each other with no retuning and no lost samples.
struct Stretch {
    start_s: f64,
    frequency_hz: Option<f64>,
    pieces: Vec<(u64, u64)>,
}

pub fn read(path: &Path, hints: &Hints, contents: &mut Contents) -> Result<()> {
    let (mut metadata, data, bytes) = match suffix(path).as_str() {
        "sigmf" => open_archive(path)?,
        _ => open_pair(path, contents)?,
    };
    if metadata.captures.is_empty() {
        metadata.captures.push(Capture::default());
    }
    let global = &metadata.global;
    let (encoding, complex) = datatype(&global.datatype).ok_or_else(|| {
        let datatype = &global.datatype;
        unusable(format_args!("core:datatype is {datatype:?}, not a type such as ci16_le or cu8"))
    })?;
    let numbers = global.channels.unwrap_or(1).saturating_mul(1 + u64::from(complex));
    let frames = Interleaving::new(encoding, numbers, complex, hints, contents)?;
    contents.format = frames.describe("SigMF");
    contents.telescope = global.hardware.clone().unwrap_or_default();
    contents.sample_rate_hz = global.sample_rate_hz;
    contents.center_hz = metadata.captures.iter().find_map(|capture| capture.frequency_hz);

    let bytes = bytes.start..bytes.end.saturating_sub(global.trailing_bytes).max(bytes.start);
    let pieces = metadata.pieces(bytes, frames, contents)?;
    let rate_hz = hints.sample_rate_hz.or(global.sample_rate_hz);
    for Stretch { start_s, frequency_hz, pieces } in
        metadata.stretches(pieces, rate_hz, contents)?
    {
        let offset_hz = match (frequency_hz, contents.center_hz) {
            (Some(hz), Some(center_hz)) => hz - center_hz,
            (_, None) => 0.0,
            (None, Some(_)) if hints.center_hz.is_some() => 0.0,
            (None, Some(_)) => {
                let warning = format!("the capture at {start_s:.3} s has no core:frequency");
                contents.warnings.push(warning + ", and is left out: set --center-frequency");
                continue;
            }
        };
        for mut stream in frames.streams(&data, &pieces) {
            (stream.start_s, stream.offset_hz) = (start_s, offset_hz);
            contents.streams.push(stream);
        }
    }
    Ok(())
}

impl Metadata {
    fn parse(json: &[u8]) -> Result<Self> {
        if json.trim_ascii().is_empty() {
            return Err(unusable("the SigMF metadata is empty"));
        }
        serde_json::from_slice(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json))
            .map_err(|cause| unusable(format_args!("the SigMF metadata is not valid: {cause}")))
    }

    /// The offset and length of each capture's samples.
    fn pieces(
        &self,
        bytes: Range<u64>,
        frames: Interleaving,
        contents: &mut Contents,
    ) -> Result<Vec<(u64, u64)>> {
        if !self.captures.is_sorted_by_key(|capture| capture.index) {
            return Err(unusable("the captures are not in order of core:sample_start"));
        }
        let first_index = self.global.first_index.min(self.captures[0].index);
        let bytes_in = |samples: u64| samples.saturating_mul(frames.frame_bytes());
        let mut next = bytes.start.saturating_add(bytes_in(self.captures[0].index - first_index));
        let mut pieces = Vec::new();
        for (index, capture) in self.captures.iter().enumerate() {
            let offset = next.saturating_add(capture.header_bytes);
            let Some(room) = bytes.end.checked_sub(offset) else {
                let warning = "the samples end before the last capture, and are used up to there";
                contents.warnings.push(warning.into());
                break;
            };
            let stated = self.captures.get(index + 1).map(|c| bytes_in(c.index - capture.index));
            if stated.is_none() {
                frames.warn_of_part_sample(room, contents);
            }
            pieces.push((offset, room.min(stated.unwrap_or(room))));
            next = offset.saturating_add(stated.unwrap_or(room));
        }
        Ok(pieces)
    }

    /// Groups the captures, and sets the recording's start by the first one that has a time.
    fn stretches(
        &self,
        pieces: Vec<(u64, u64)>,
        rate_hz: Option<f64>,
        contents: &mut Contents,
    ) -> Result<Vec<Stretch>> {
        let seconds = |samples: f64| rate_hz.map_or(0.0, |rate_hz| samples / rate_hz);
        let mut stretches: Vec<Stretch> = Vec::new();
        let (mut previous, mut time_s) = (&self.captures[0], 0.0);
        for (capture, piece) in self.captures.iter().zip(pieces) {
            let stored = (capture.index - previous.index) as f64;
            let sent = capture.global_index.zip(previous.global_index);
            let sent = sent.map_or(stored, |(now, before)| now as f64 - before as f64);
            time_s += seconds(sent);
            let mut unbroken = sent == stored;
            if let Some(time) = capture.time()? {
                let counted = jiff::SignedDuration::try_from_secs_f64(time_s).unwrap_or_default();
                let start =
                    *contents.start.get_or_insert(time.checked_sub(counted).unwrap_or(time));
                let stamped_s = time.duration_since(start).as_secs_f64();
                if (stamped_s - time_s).abs() > CLOCK_JITTER_S {
                    (time_s, unbroken) = (stamped_s, false);
                }
            }
            let frequency_hz = capture.frequency_hz;
            match stretches.last_mut() {
                Some(last) if unbroken && last.frequency_hz == frequency_hz => {
                    last.pieces.push(piece);
                }
                _ => stretches.push(Stretch { start_s: time_s, frequency_hz, pieces: vec![piece] }),
            }
            previous = capture;
        }
        Ok(stretches)
    }
}

impl Capture {
    fn time(&self) -> Result<Option<Timestamp>> {
        let Some(text) = &self.datetime else { return Ok(None) };
        // SigMF times are UTC, and some writers leave out the Z.
        text.parse().or_else(|_| format!("{text}Z").parse()).map(Some).map_err(|_| {
            unusable(format_args!("core:datetime is {text:?}, not like 2026-01-31T23:59:00Z"))
        })
    }
}

/// The encoding of a `core:datatype`, and whether it is complex.
fn datatype(name: &str) -> Option<(Encoding, bool)> {
    let (kind, rest) = name.split_at_checked(1).filter(|(kind, _)| ["c", "r"].contains(kind))?;
    let (number, order) = rest.split_once('_').unwrap_or((rest, ""));
    let number = match number {
        "i8" => Number::I8,
        "u8" => Number::U8,
        "i16" => Number::I16,
        "u16" => Number::U16,
        "i32" => Number::I32,
        "u32" => Number::U32,
        "f32" => Number::F32,
        "f64" => Number::F64,
        _ => return None,
    };
    let encoding = Encoding { number, high_first: order == "be" };
    let ordered = ["le", "be"].contains(&order) || (order.is_empty() && encoding.bits() == 8);
    ordered.then_some((encoding, kind == "c"))
}

/// The metadata, the file that holds the samples, and their place in it.
type Opened = (Metadata, PathBuf, Range<u64>);

fn open_pair(path: &Path, contents: &mut Contents) -> Result<Opened> {
    let is_metadata = suffix(path) == "sigmf-meta";
    let meta = if is_metadata { path.to_owned() } else { path.with_extension("sigmf-meta") };
    let metadata = Metadata::parse(&files::read(&meta, MAX_FILE_BYTES)?)?;
    // `core:dataset` is a name in the same folder, never a path.
    let data = match metadata.global.dataset.as_deref().and_then(Path::file_name) {
        Some(name) => path.with_file_name(name),
        None => path.with_extension("sigmf-data"),
    };
    let bytes = data.metadata().map_err(|cause| unreadable(cause).in_file(&data))?.len();
    contents.files = vec![meta, data.clone()];
    Ok((metadata, data, 0..bytes))
}

fn open_archive(path: &Path) -> Result<Opened> {
    let (mut metas, mut datas) = (Vec::new(), Vec::new());
    let mut list = || {
        let file = File::open(path)?;
        let end = file.metadata()?.len();
        for entry in tar::Archive::new(file).entries_with_seek()? {
            let entry = entry?;
            let name = entry.path()?.into_owned();
            // macOS stores each file's attributes under its name, behind "._".
            if name.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._")) {
                continue;
            }
            let start = entry.raw_file_position();
            match suffix(&name).as_str() {
                "sigmf-data" => datas.push(start..start.saturating_add(entry.size()).min(end)),
                "sigmf-meta" => {
                    let mut json = Vec::new();
                    entry.take(MAX_FILE_BYTES).read_to_end(&mut json)?;
                    metas.push(json);
                }
                _ => {}
            }
        }
        io::Result::Ok(())
    };
    list().map_err(|cause| unusable(format_args!("not a plain tar archive: {cause}")))?;
    match (&metas[..], &datas[..]) {
        ([json], [bytes]) => Ok((Metadata::parse(json)?, path.to_owned(), bytes.clone())),
        _ => Err(unusable(format_args!(
            "the archive holds {} .sigmf-meta and {} .sigmf-data files, not one of each: \
             unpack it with tar, and name one recording",
            metas.len(),
            datas.len()
        ))),
    }
}
