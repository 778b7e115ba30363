//! PSRFITS in search mode: a FITS file whose SUBINT table holds spectra through time.

mod fits;
mod subints;

use std::fs::File;
use std::path::Path;

use super::array::{Array, Axes, Kind, sample};
use super::cards::Cards;
use super::spectra::{Keys, accept_cut_off};
use super::time::time_of_mjd;
use super::{Contents, sign, timeline};
use crate::error::Result;
use crate::recording::{Hints, unreadable, unusable};
use crate::text::{counted, general};
use fits::{Column, Extension};
use subints::{Scaling, Subints};

/// Limits NCHAN and NSBLK, so that the bits of a subint fit in 64.
const SIDES: std::ops::RangeInclusive<u64> = 1..=1 << 26;
/// Times that leave room for more dropped subints than this, for each that is there, are damaged.
const MOST_DROPPED: usize = 100;

pub fn begins(head: &[u8]) -> bool {
    head.starts_with(b"SIMPLE  =")
}

pub fn read(path: &Path, hints: &Hints, contents: &mut Contents) -> Result<()> {
    let file = File::open(path).map_err(unreadable)?;
    let end = file.metadata().map_err(unreadable)?.len();
    let (primary, table) = headers(&file, end)?;
    let data = table.column("DATA")?.ok_or_else(|| unusable("the SUBINT table has no DATA"))?;
    let array = array(&table.cards, data)?;
    let Axes { rows: height, ifs, channels } = array.axes;
    let step_bytes = table.row_bytes()?;
    let count = table.rows()?.min(end.saturating_sub(table.offset) / step_bytes) as usize;
    if count == 0 {
        return Err(unusable("the PSRFITS file is cut off: it has headers, and no spectra"));
    }
    if (count as u64) < table.rows()? {
        accept_cut_off(count * height, hints, contents)?;
    }
    let mut subints = Subints {
        path: path.to_owned(),
        offset: table.offset,
        step_bytes,
        data_offset: data.offset,
        array,
        places: (0..count).collect(),
        scaling: None,
    };
    let stored = Axes { rows: count * height, ..array.axes };
    subints.array.cell.kind = kind(&table.cards, data, stored, &subints)?;
    let by_channel = |name| match table.floats(name)? {
        Some(column) if column.count < channels as u64 => Err(unusable(format_args!(
            "{name} has {} values, for {channels} channels",
            column.count
        ))),
        column => Ok(column),
    };
    subints.scaling = Some(Scaling {
        zero: (table.cards.optional("ZERO_OFF").unwrap_or(0.0).abs() - data.zero) as f32,
        scales: by_channel("DAT_SCL")?,
        offsets: by_channel("DAT_OFFS")?,
        weights: by_channel("DAT_WTS")?,
    });

    let row_s = table.cards.optional("TBIN").filter(|&row_s| row_s > 0.0);
    let row_s = row_s.ok_or_else(|| unusable("the SUBINT table has no TBIN above zero"))?;
    let late_s = place_in_time(&file, &table, row_s * height as f64, &mut subints, contents)?;
    // NSTOT counts the spectra that are not filling.
    let stated = table
        .cards
        .optional("NSTOT")
        .map(|total| (total as usize).saturating_sub(stored.rows - height));
    let in_last = match stated.filter(|rows| (1..height).contains(rows)) {
        Some(rows) => rows,
        None => subints.filled_in_last(&file)?,
    };
    let axes = Axes { rows: subints.places[count - 1] * height + in_last, ..array.axes };

    let is_pair = ifs == 2 || table.cards.text("POL_TYPE").starts_with("AABB");
    let mut keys =
        Keys { summed_ifs: Some(if is_pair { ifs.min(2) } else { 1 }), ..Keys::default() };
    keys.set("tsamp", row_s);
    keys.set("foff", table.cards.optional("CHAN_BW").unwrap_or(0.0));
    keys.set("refdm", primary.optional("CHAN_DM").unwrap_or(0.0));
    let centers =
        by_channel("DAT_FREQ")?.ok_or_else(|| unusable("the SUBINT table has no DAT_FREQ"))?;
    keys.set_frequencies(&centers.read(&file, table.offset, 0, channels)?)?;
    let signed = if subints.array.cell.kind == Kind::Signed { " signed" } else { "" };
    contents.format = format!("PSRFITS, {}-bit{signed}", array.cell.bits);
    keys.describe(axes, Box::new(subints), hints, contents)?;

    let [day, second, part] =
        ["STT_IMJD", "STT_SMJD", "STT_OFFS"].map(|key| primary.optional(key).unwrap_or(0.0));
    contents.header.start = time_of_mjd(day, &[second, part, late_s]);
    contents.point_at_text("RA", primary.text("RA"), primary.text("DEC"));
    primary.describe_telescope(contents);
    Ok(())
}

/// The file's first header, and the SUBINT table's.
fn headers(file: &File, end: u64) -> Result<(Cards, Extension)> {
    let primary = Extension::at(file, 0)?
        .ok_or_else(|| unusable("the FITS file is cut off or damaged: its header has no END"))?;
    match primary.cards.text("OBS_MODE") {
        "SEARCH" | "SRCH" => {}
        "" => return Err(unusable("this FITS file is not PSRFITS: it has no OBS_MODE")),
        mode => {
            return Err(unusable(format_args!(
                "OBS_MODE is {mode:?}, and only PSRFITS in SEARCH mode holds spectra through time"
            )));
        }
    }
    let table = primary.find("SUBINT", file, end)?;
    let table =
        table.ok_or_else(|| unusable("the PSRFITS file is cut off, or has no SUBINT table"))?;
    Ok((primary.cards, table))
}

/// How one subint holds its samples.
fn array(cards: &Cards, data: Column) -> Result<Array> {
    let axes = Axes {
        rows: cards.count("NSBLK", None, SIDES)? as usize,
        ifs: cards.count("NPOL", None, 1..=4)? as usize,
        channels: cards.count("NCHAN", None, SIDES)? as usize,
    };
    let array = Array { axes, cell: data.cell(cards.count("NBITS", None, 1..=32)?)? };
    let needed = (axes.rows as u64 * array.row_bits()).div_ceil(8);
    match needed == data.bytes {
        true => Ok(array),
        false => Err(unusable(format_args!(
            "DATA has {} bytes, and NSBLK, NPOL, NCHAN and NBITS call for {needed}",
            data.bytes
        ))),
    }
}

/// Whether the integers are signed. Writers often leave SIGNINT out, so the samples come first.
fn kind(cards: &Cards, data: Column, stored: Axes, unscaled: &Subints) -> Result<Kind> {
    let cell = unscaled.array.cell;
    let stated = if cards.optional("SIGNINT") == Some(1.0) { Kind::Signed } else { Kind::Unsigned };
    Ok(match cell.bits {
        ..8 => stated,
        // FITS's own bytes are unsigned, and its wider integers signed.
        8 if data.zero != 0.0 => Kind::Unsigned,
        16 if data.zero != 0.0 => Kind::Signed,
        8 | 16 => sign::shown_by(&sample(stored, unscaled, 0)?, cell.bits).unwrap_or(stated),
        _ => cell.kind,
    })
}

/// Leaves room for the subints that were dropped, and gives the time of the first spectrum from the
/// start of the observation, which may have begun in an earlier file.
fn place_in_time(
    file: &File,
    table: &Extension,
    subint_s: f64,
    subints: &mut Subints,
    contents: &mut Contents,
) -> Result<f64> {
    let count = subints.places.len();
    let mut middles_s = Vec::new();
    if let Some(column) = table.floats("OFFS_SUB")? {
        for subint in 0..count {
            middles_s.extend(column.read(file, subints.offset_of(subint), 0, 1)?);
        }
    }
    if middles_s.iter().all(|&middle_s| middle_s == 0.0) {
        return Ok(table.cards.optional("NSUBOFFS").unwrap_or(0.0) * subint_s);
    }
    if !middles_s.iter().all(|middle_s| middle_s.is_finite()) {
        return Err(unusable("the SUBINT table is damaged: an OFFS_SUB is not a number"));
    }
    let lateness = middles_s.iter().enumerate().map(|(subint, s)| s / subint_s - subint as f64);
    let jumps = timeline::jumps(&Vec::from_iter(lateness), |_| 0.5);
    let mut dropped: usize = 0;
    for (place, jump) in subints.places.iter_mut().zip(&jumps) {
        dropped = dropped.saturating_add(jump.round() as usize);
        *place = place.saturating_add(dropped);
    }
    let dropped_s = general(dropped as f64 * subint_s, 6);
    if dropped > MOST_DROPPED * count {
        return Err(unusable(format_args!(
            "the SUBINT table is damaged: by OFFS_SUB, {dropped_s} s are missing among {}",
            counted(count, "row")
        )));
    }
    if dropped > 0 {
        contents.warnings.push(format!(
            "by OFFS_SUB, {} of the table, {dropped_s} s in all, went missing: that time is masked",
            counted(dropped, "row")
        ));
    }
    if jumps.iter().any(|&jump| jump < 0.0) {
        let fault = "by OFFS_SUB, time stands still or goes back: the rows are taken as unbroken";
        contents.warnings.push(fault.into());
    }
    Ok(middles_s[0] - 0.5 * subint_s)
}
