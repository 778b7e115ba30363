//! GUPPI RAW: blocks of channelised voltages, each with its own header, in a run of files.

mod scan;
mod shape;

use std::path::Path;
use std::sync::Arc;

use super::Contents;
use super::cards::Cards;
use crate::error::Result;
use crate::recording::encoding::{Encoding, Number};
use crate::recording::{Hints, Position, Stream};
use crate::text::{counted, general, sexagesimal};
use scan::{Scan, ScanFile};
use shape::BlockShape;

/// After so many missing files, a scan is taken to have ended.
const MOST_MISSING: u64 = 16;

pub fn read(path: &Path, hints: &Hints, contents: &mut Contents) -> Result<()> {
    let files = follow_numbering(path, contents);
    contents.files = files.iter().map(|file| file.path.clone()).collect();
    let scan = Scan::read(&files, &mut contents.warnings)?;
    let (cards, shape) = (&scan.cards, scan.shape);
    let high_first = match shape.number {
        Number::Crumb => !hints.low_bits_first,
        number => number == Number::I4,
    };
    let encoding = Encoding { number: shape.number, high_first };
    contents.format = format!("GUPPI RAW, {encoding} I/Q, {}", counted(scan.blocks.len(), "block"));
    contents.header.center_hz = shape.center_mhz.map(|mhz| mhz * 1e6);
    let spacing_hz = read_rate(cards, shape, hints, contents)?;
    let extents = scan.extents(&mut contents.warnings)?;
    contents.header.start = scan.start(hints.sample_rate_hz.or(contents.header.sample_rate_hz))?;
    read_pointing(cards, contents)?;

    let per_antenna = shape.channels / shape.antennas;
    for channel in 0..shape.channels {
        let place = (channel % per_antenna) as f64 - (per_antenna - 1) as f64 / 2.0;
        for polarisation in 0..shape.polarisations {
            let lane = shape.lane(channel, polarisation);
            let mut stream = Stream::new(encoding, lane, Arc::clone(&extents));
            (stream.channel, stream.polarisation) = (channel as usize, polarisation as usize);
            (stream.offset_hz, stream.mirrored) = (place * spacing_hz, spacing_hz < 0.0);
            contents.streams.push(stream);
        }
    }
    Ok(())
}

/// A scan that begins in `NAME.0000.raw` goes on in `NAME.0001.raw`.
fn follow_numbering(path: &Path, contents: &mut Contents) -> Vec<ScanFile> {
    let stem = Path::new(path.file_stem().unwrap_or_default());
    let digits = stem.extension().and_then(|digits| digits.to_str()).filter(|d| d.len() == 4);
    let first = digits.and_then(|digits| digits.parse().ok());
    let mut files = vec![ScanFile { path: path.to_owned(), number: first.unwrap_or(0) }];
    let Some(mut last) = first else { return files };
    if last == 0 {
        contents.name = stem.with_extension("").to_string_lossy().into_owned();
    }
    let name = |number: u64| {
        let suffix = path.extension().unwrap_or_default();
        stem.with_extension(format!("{number:04}")).with_added_extension(suffix)
    };
    let is_there = |&number: &u64| path.with_file_name(name(number)).is_file();
    while let Some(number) = (last + 1..=last + 1 + MOST_MISSING).find(is_there) {
        let missing = (last + 1..number).map(|lost| format!("{} is missing", name(lost).display()));
        contents.warnings.extend(missing);
        files.push(ScanFile { path: path.with_file_name(name(number)), number });
        last = number;
    }
    files
}

/// Sets the sample rate, and gives the step from one channel to the next, which has a sign.
fn read_rate(
    cards: &Cards,
    shape: BlockShape,
    hints: &Hints,
    contents: &mut Contents,
) -> Result<f64> {
    let per_antenna = (shape.channels / shape.antennas) as f64;
    let by_band = cards.number("OBSBW")?.map(|mhz| mhz * 1e6 / per_antenna);
    let by_channel = cards.number("CHAN_BW")?.map(|mhz| mhz * 1e6);
    let by_time = cards.number("TBIN")?.map(f64::recip);
    let stated = [("TBIN", by_time), ("OBSBW", by_band), ("CHAN_BW", by_channel)];
    let rates = Vec::from_iter(stated.iter().filter_map(|&(name, hz)| Some((name, hz?.abs()))));
    contents.header.sample_rate_hz = rates.first().map(|&(_, hz)| hz);
    if rates.iter().any(|&(_, hz)| (hz / rates[0].1 - 1.0).abs() > 1e-4) {
        let claims = rates.iter().map(|&(name, hz)| format!("{name} gives {} Hz", general(hz, 9)));
        let claims = Vec::from_iter(claims).join(", ");
        let conflict = format!("the header contradicts itself on the sample rate ({claims})");
        match hints.sample_rate_hz {
            Some(_) => contents.warnings.push(conflict),
            None => contents.obstacle = Some(conflict + ": set --sample-rate"),
        }
    }
    Ok(by_band.or(by_channel).or(hints.sample_rate_hz).or(by_time).unwrap_or(0.0))
}

fn read_pointing(cards: &Cards, contents: &mut Contents) -> Result<()> {
    let ra_hours = sexagesimal(cards.text("RA_STR")).or(cards.number("RA")?.map(|ra| ra / 15.0));
    let dec_degrees = sexagesimal(cards.text("DEC_STR")).or(cards.number("DEC")?);
    contents.position = ra_hours.zip(dec_degrees).and_then(|(ra, dec)| Position::checked(ra, dec));
    cards.describe_telescope(contents);
    Ok(())
}
