//! PSRDADA voltages: a header of `KEYWORD value` lines, then samples by time, channel and
//! polarisation. Some writers put several such frames in one file.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::cards::Cards;
use super::contents::MOST_CHANNELS;
use super::time::time_of_mjd;
use super::timeline::Timeline;
use super::{Claims, Contents, Interleaving};
use crate::error::Result;
use crate::recording::encoding::{Encoding, Number};
use crate::recording::{Hints, Samples, unreadable, unusable};
use crate::text::general;

pub const USUAL_HEADER_BYTES: u64 = 4096;
const MOST_HEADER_BYTES: u64 = 1 << 20;
const ANY_SIZE: std::ops::RangeInclusive<u64> = 0..=1 << 60;

pub fn begins(head: &[u8]) -> bool {
    let keys = keys(head);
    keys.text("HEADER") == "DADA" || !keys.text("HDR_SIZE").is_empty()
}

pub fn read(path: &Path, hints: &Hints, contents: &mut Contents) -> Result<()> {
    let file = File::open(path).map_err(unreadable)?;
    let header = header_at(&file, 0)?.ok_or_else(|| unusable("no DADA header begins the file"))?;
    let (frames, channels) =
        layout(&header, hints, contents).map_err(|error| error.about("DADA"))?;
    frames.describe("DADA", contents);

    // A band that falls with the channel's number is mirrored within each channel too.
    let spacing_hz = header.number("BW")?.map(|mhz| mhz * 1e6 / channels as f64);
    let by_band = spacing_hz.map(|hz| hz.abs() * if frames.complex { 1.0 } else { 2.0 });
    let stated_hz = header.number("TSAMP")?.map(|microseconds| 1e6 / microseconds).or(by_band);
    if let (Some(by_time), Some(by_band)) = (stated_hz, by_band)
        && (by_time / by_band - 1.0).abs() > 1e-4
    {
        let [by_time, by_band] = [by_time, by_band].map(|hz| general(hz, 9));
        contents.warnings.push(format!(
            "TSAMP gives a sample rate of {by_time} Hz, and BW gives {by_band} Hz: TSAMP is used"
        ));
    }
    let rate_hz = hints.sample_rate_hz.or(stated_hz);
    let late_samples = header.count("OBS_OFFSET", Some(0), ANY_SIZE)? / frames.frame_bytes();
    contents.header = Claims {
        sample_rate_hz: stated_hz,
        center_hz: header.number("FREQ")?.map(|mhz| mhz * 1e6),
        start: start(&header, rate_hz.map_or(0.0, |rate_hz| late_samples as f64 / rate_hz))?,
        zone_assumed: false,
    };
    contents.point_at_text("RA", header.text("RA"), header.text("DEC"));
    contents.telescope = header.text("TELESCOPE").into();
    contents.target = header.text("SOURCE").into();

    let timeline = walk(path, &file, header, frames, contents)?;
    let stretches = timeline.finish("OBS_OFFSET", rate_hz, &mut contents.warnings);
    frames.fill(stretches, contents)?;
    let width_hz = rate_hz.map(|hz| if frames.complex { hz } else { 0.5 * hz });
    let spacing_hz = spacing_hz.or(width_hz).unwrap_or(0.0);
    for stream in &mut contents.streams {
        // Real samples stand still at the edge of their channel, and complex ones in its middle.
        let still = if frames.complex { 0.5 } else { 0.0 };
        stream.offset_hz = (stream.channel as f64 + still - 0.5 * channels as f64) * spacing_hz;
        stream.mirrored = spacing_hz < 0.0;
    }
    Ok(())
}

/// The text ends at the first zero byte, and a comment at the end of its line.
fn keys(header: &[u8]) -> Cards {
    let text = String::from_utf8_lossy(header.split(|&byte| byte == 0).next().unwrap_or_default());
    let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']).filter_map(|line| {
        let (keyword, value) = line.split('#').next()?.trim().split_once(char::is_whitespace)?;
        Some((keyword.to_owned(), value.trim().to_owned()))
    });
    Cards { values: lines.collect(), bytes: header.len() as u64 }
}

fn header_at(mut file: &File, offset: u64) -> Result<Option<Cards>> {
    let mut read = |len| {
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(offset))?;
        file.take(len).read_to_end(&mut bytes).map(|_| bytes)
    };
    let head = read(USUAL_HEADER_BYTES).map_err(unreadable)?;
    if !begins(&head) {
        return Ok(None);
    }
    let len = keys(&head).count("HDR_SIZE", Some(USUAL_HEADER_BYTES), 64..=MOST_HEADER_BYTES)?;
    let header = keys(&read(len).map_err(unreadable)?);
    match header.bytes == len {
        true => Ok(Some(header)),
        false => Err(unusable("the file is cut off inside a DADA header")),
    }
}

/// How the samples lie, and the number of channels.
fn layout(header: &Cards, hints: &Hints, contents: &mut Contents) -> Result<(Interleaving, u64)> {
    let [state, order, instrument] = ["STATE", "ORDER", "INSTRUMENT"].map(|key| header.text(key));
    if !["", "Analytic", "Nyquist"].contains(&state) {
        return Err(unusable(format_args!("STATE is {state:?}, and only voltages can be read")));
    }
    if !["", "T", "TF", "TP", "TFP"].contains(&order) {
        return Err(unusable(format_args!("ORDER is {order:?}, and only TFP can be read")));
    }
    // These store many samples of one polarisation before those of the next.
    if ["MKBF", "CASPSR", "UWB", "CPSR2"].iter().any(|name| instrument.starts_with(name)) {
        return Err(unusable(format_args!("{instrument} has a layout that cannot be read")));
    }
    let number = match header.text("NBIT") {
        "8" => Number::I8,
        "16" => Number::I16,
        "32" | "-32" => Number::F32,
        bits => return Err(unusable(format_args!("NBIT is {bits:?}, not 8, 16 or 32"))),
    };
    let channels = header.count("NCHAN", Some(1), 1..=MOST_CHANNELS)?;
    let polarisations = header.count("NPOL", Some(1), 1..=2)?;
    header.count("NANT", Some(1), 1..=1)?;
    if order.is_empty() && channels > 1 && polarisations > 1 {
        let order = "samples are taken to run by time, then channel, then polarisation";
        contents.warnings.push(format!("the header has no ORDER: {order}"));
    }
    let frames = Interleaving {
        encoding: Encoding::little_endian(number),
        lanes: channels * polarisations,
        polarisations,
        complex: is_complex(header, channels, hints)?,
    };
    Ok((frames, channels))
}

/// Where `NDIM` is left out, the rate tells: a channel of width B takes B complex samples a second,
/// or 2B real ones.
fn is_complex(header: &Cards, channels: u64, hints: &Hints) -> Result<bool> {
    if !header.text("NDIM").is_empty() {
        return Ok(header.count("NDIM", None, 1..=2)? == 2);
    }
    let (band_mhz, sample_us) = (header.number("BW")?, header.number("TSAMP")?);
    let width_by_rate = band_mhz.zip(sample_us).map(|(mhz, us)| (mhz * us).abs() / channels as f64);
    let is_near =
        |ratio: f64| width_by_rate.is_some_and(|stated| (stated / ratio - 1.0).abs() < 0.01);
    match (hints.samples, header.text("STATE")) {
        (Some(samples), _) => Ok(samples == Samples::Iq),
        (None, "Analytic") => Ok(true),
        (None, "Nyquist") => Ok(false),
        _ if is_near(1.0) => Ok(true),
        _ if is_near(0.5) => Ok(false),
        _ => Err(unusable(
            "the header has no NDIM, and neither STATE nor BW and TSAMP tell whether the samples \
             are complex: set --samples iq or --samples real",
        )),
    }
}

/// The time of the sample that is `late_s` into the observation.
fn start(header: &Cards, late_s: f64) -> Result<Option<Timestamp>> {
    let text = header.text("UTC_START");
    let Ok(time) = DateTime::strptime("%Y-%m-%d-%H:%M:%S%.f", text) else {
        return Ok(header
            .text("MJD_START")
            .parse()
            .ok()
            .and_then(|mjd| time_of_mjd(mjd, &[late_s])));
    };
    let late_s = late_s + 1e-12 * header.number("PICOSECONDS")?.unwrap_or(0.0);
    let late = SignedDuration::try_from_secs_f64(late_s);
    Ok(late.and_then(|late| Offset::UTC.to_timestamp(time)?.checked_add(late)).ok())
}

/// `FILE_SIZE` ends a frame only if another header follows, since it is often left as it was.
fn walk(
    path: &Path,
    file: &File,
    mut header: Cards,
    frames: Interleaving,
    contents: &mut Contents,
) -> Result<Timeline> {
    let end = file.metadata().map_err(unreadable)?.len();
    let mut timeline = Timeline::new(path, frames.frame_bytes());
    let mut offset = header.bytes;
    let mut due = None;
    loop {
        let stated = header.count("FILE_SIZE", Some(0), ANY_SIZE)?;
        let next = if stated < end - offset { header_at(file, offset + stated)? } else { None };
        let bytes = if next.is_some() { stated } else { end - offset };
        let place = header.number("OBS_OFFSET")?;
        let jump_bytes = place.zip(due).map_or(0.0, |(place, due): (f64, f64)| place - due);
        timeline.push(offset, bytes, jump_bytes / frames.frame_bytes() as f64, 0.0)?;
        due = place.map(|place| place + bytes as f64);
        let Some(next) = next else {
            frames.warn_of_part_sample(bytes, contents);
            return Ok(timeline);
        };
        offset += bytes + next.bytes;
        header = next;
    }
}
