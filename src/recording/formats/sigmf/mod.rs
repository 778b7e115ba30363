//! SigMF: JSON metadata beside a file of samples, or both in a tar archive.

mod clock;
mod dataset;
mod metadata;

use std::ops::Range;
use std::path::Path;

use super::timeline::Timeline;
use super::{Claims, Contents, Interleaving};
use crate::error::Result;
use crate::recording::encoding::{Encoding, Number};
use crate::recording::{Hints, unusable};
use crate::text::counted;
use clock::Clock;
use dataset::Dataset;
use metadata::{Capture, Metadata};

pub fn read(path: &Path, hints: &Hints, contents: &mut Contents) -> Result<()> {
    let dataset = Dataset::open(path, contents)?;
    if hints.verify {
        dataset.verify(&mut contents.warnings)?;
    }
    let Metadata { global, captures } = &dataset.metadata;
    let (encoding, complex) =
        datatype(&global.datatype, &mut contents.warnings).ok_or_else(|| {
            let datatype = &global.datatype;
            unusable(format_args!(
                "core:datatype is {datatype:?}, not a type such as ci16_le or cu8"
            ))
        })?;
    let numbers = global.channels.unwrap_or(1).saturating_mul(1 + u64::from(complex));
    let frames = Interleaving::new(encoding, numbers, complex, hints, contents)?;
    frames.describe("SigMF", contents);
    contents.telescope = global.hardware.clone().unwrap_or_default();
    if let Some(name) = global.unknown_extension() {
        contents.obstacle = Some(format!(
            "the metadata requires the extension {name:?}, which is not supported: if that does \
             not change what the samples mean, mark it as optional in core:extensions"
        ));
    }

    let sample_rate_hz = stated_rate_hz(&dataset.metadata, &mut contents.warnings)?;
    let rate_hz = hints.sample_rate_hz.or(sample_rate_hz);
    let clock = Clock::read(captures, rate_hz, &mut contents.warnings)?;
    let center_hz = captures.iter().find_map(|capture| capture.frequency_hz);
    contents.header = Claims { sample_rate_hz, center_hz, start: clock.start, zone_assumed: false };

    let offsets_hz = offsets_hz(captures, center_hz, &mut contents.warnings);
    let mut timeline = Timeline::new(&dataset.file, frames.frame_bytes());
    for (index, bytes) in places(&dataset, frames, contents).into_iter().enumerate() {
        timeline.push(
            bytes.start,
            bytes.end - bytes.start,
            clock.jumps[index],
            offsets_hz[index],
        )?;
    }
    frames.fill(timeline.finish(clock.evidence, rate_hz, &mut contents.warnings), contents)
}

/// SDRangel gives each capture its rate, and leaves the global one as it was before a change.
fn stated_rate_hz(metadata: &Metadata, warnings: &mut Vec<String>) -> Result<Option<f64>> {
    let mut rates_hz = metadata.captures.iter().filter_map(|capture| capture.sample_rate_hz);
    let Some(rate_hz) = rates_hz.next() else { return Ok(metadata.global.sample_rate_hz) };
    if let Some(other_hz) = rates_hz.find(|&other_hz| other_hz != rate_hz) {
        return Err(unusable(format_args!(
            "sdrangel:sample_rate changes from {rate_hz} to {other_hz} Hz, and a recording must \
             have one rate"
        )));
    }
    if let Some(global_hz) = metadata.global.sample_rate_hz.filter(|&hz| hz != rate_hz) {
        warnings.push(format!(
            "sdrangel:sample_rate and core:sample_rate disagree: {rate_hz} Hz is used, and not \
             {global_hz} Hz"
        ));
    }
    Ok(Some(rate_hz))
}

/// Each capture's frequency, from the first. By the specification none is inherited, but recorders
/// leave it out of the capture that marks an overflow.
fn offsets_hz(
    captures: &[Capture],
    center_hz: Option<f64>,
    warnings: &mut Vec<String>,
) -> Vec<f64> {
    let Some(center_hz) = center_hz else { return vec![0.0; captures.len()] };
    if let silent @ 1.. = captures.iter().filter(|capture| capture.frequency_hz.is_none()).count() {
        let captures = counted(silent, "capture");
        warnings
            .push(format!("core:frequency is missing in {captures}: the tuning is taken to stay"));
    }
    let mut tuned_hz = center_hz;
    let offset_hz = |capture: &Capture| {
        tuned_hz = capture.frequency_hz.unwrap_or(tuned_hz);
        tuned_hz - center_hz
    };
    captures.iter().map(offset_hz).collect()
}

/// The bytes of each capture's samples, as far as the file has them.
fn places(dataset: &Dataset, frames: Interleaving, contents: &mut Contents) -> Vec<Range<u64>> {
    let Metadata { global, captures } = &dataset.metadata;
    let end = dataset.bytes.end.saturating_sub(global.trailing_bytes);
    let bytes_in = |samples: u64| samples.saturating_mul(frames.frame_bytes());
    let skipped = captures[0].index.saturating_sub(global.first_index);
    let mut next = dataset.bytes.start.saturating_add(bytes_in(skipped));
    let mut places = Vec::new();
    for (index, capture) in captures.iter().enumerate() {
        let offset = next.saturating_add(capture.header_bytes);
        let Some(room) = end.checked_sub(offset) else {
            let warning = "the samples end before the last capture, and are used up to there";
            contents.warnings.push(warning.into());
            break;
        };
        let stated = captures.get(index + 1).map(|later| bytes_in(later.index - capture.index));
        if stated.is_none() {
            frames.warn_of_part_sample(room, contents);
        }
        places.push(offset..offset + room.min(stated.unwrap_or(room)));
        next = offset.saturating_add(stated.unwrap_or(room));
    }
    places
}

/// The encoding of a `core:datatype`, and whether it is complex.
fn datatype(name: &str, warnings: &mut Vec<String>) -> Option<(Encoding, bool)> {
    let (kind, rest) = name.split_at_checked(1).filter(|(kind, _)| ["c", "r"].contains(kind))?;
    let (number, order) = rest.split_once('_').unwrap_or((rest, ""));
    let number = match number {
        "i8" => Number::I8,
        "u8" => Number::U8,
        "i16" => Number::I16,
        "u16" => Number::U16,
        "i32" => Number::I32,
        "u32" => Number::U32,
        "f16" => Number::F16,
        "f32" => Number::F32,
        "f64" => Number::F64,
        _ => return None,
    };
    let encoding = Encoding { number, high_first: order == "be" };
    if order.is_empty() && encoding.bits() > 8 {
        warnings.push(format!("core:datatype gives no byte order: it is taken as {name}_le"));
    }
    ["le", "be", ""].contains(&order).then_some((encoding, kind == "c"))
}
