//! Cutting out the data around a pulse, as they were recorded, for other programs to open.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::segment::dedispersed_at;
use crate::dispersed::lag;
use crate::error::{ErrorKind, Result};
use crate::math::Span;
use crate::recording::{Choices, Cutter, Data, Recording, Slot, Stretch};
use crate::survey::excerpt::{Channel, Excerpt, fields_of};

/// The turns of a fold that are written, from its first peak.
const TURNS: f64 = 16.0;
/// On each side of a pulse, so many of its widths and samples show the noise, and let the excerpt be
/// searched again.
const SPARE_WIDTHS: f64 = 32.0;
const SPARE_SAMPLES: f64 = 512.0;
/// The powers that are in memory at once.
const BLOCK_VALUES: usize = 1 << 22;

/// A candidate, in the fields of `candidates.json`.
#[derive(Deserialize)]
struct Sighting {
    rank: usize,
    recording: String,
    time_s: f64,
    frequency_hz: f64,
    dm: f64,
    width_s: f64,
    period_s: Option<f64>,
}

/// Writes the whole band through a candidate's sweep: see [`crate::survey::Science::extract`].
pub fn write(
    recording: &Recording,
    origin_s: f64,
    candidate: &serde_json::Value,
    name: &Path,
    scratch: &Path,
) -> Result<Vec<PathBuf>> {
    let seen: Sighting = fields_of(candidate)?;
    let time_s = seen.time_s - origin_s;
    let distance_s = |stretch: &Stretch| stretch.slot.times_s().gap_to(Span::around(time_s, 0.0));
    let stretches = Stretch::all_of(recording, &Choices::default())?.into_iter();
    let nearest = stretches.min_by(|a, b| distance_s(a).total_cmp(&distance_s(b)));
    let Stretch { slot, centres_hz, .. } = nearest.expect("a recording has a stretch");

    // The time is that at the top of the searched band, which may lie inside the recorded one.
    let dm = seen.dm - dedispersed_at(&recording.observation).unwrap_or(0.0);
    let edges_hz = [slot.band_hz.high, slot.band_hz.low];
    let [top_s, bottom_s] = edges_hz.map(|hz| time_s + dm * lag(hz, seen.frequency_hz));
    let sweep_s = Span::between(top_s, bottom_s);
    let spare_s = (SPARE_WIDTHS * seen.width_s)
        .max(SPARE_SAMPLES / slot.row_rate_hz())
        .max(0.5 * sweep_s.width());
    let wanted_s =
        sweep_s.join(sweep_s.shifted(TURNS * seen.period_s.unwrap_or(0.0))).widened(spare_s);
    let row_at =
        |time_s: f64| (((time_s - slot.origin_s) * slot.row_rate_hz()) as u64).min(slot.rows.end);
    let slot = Slot { rows: row_at(wanted_s.low)..row_at(wanted_s.high), ..slot.clone() };
    if slot.rows.is_empty() {
        let cause = "the candidate lies outside it: is it the one that was searched?";
        return Err(ErrorKind::Input.because(cause).in_file(&recording.path));
    }

    let excerpt = Excerpt {
        observation: &recording.observation,
        rank: seen.rank,
        recording: &seen.recording,
        start_s: origin_s + slot.times_s().low,
        name,
    };
    if let Some(filterbank) = &recording.filterbank {
        let (end, step) = (slot.rows.end as usize, BLOCK_VALUES.div_ceil(filterbank.channels));
        let firsts = (slot.rows.start as usize..end).step_by(step);
        let blocks = firsts
            .map(|first| filterbank.read(first..end.min(first + step), 0..filterbank.channels));
        return Ok(vec![excerpt.as_filterbank(
            slot.band_hz.low,
            0..filterbank.channels,
            blocks,
        )?]);
    }
    let Data::Voltages(voltages) = Cutter::new(recording, scratch).order(&slot, 0).data()? else {
        unreachable!("what is no filterbank holds voltages");
    };
    let part = |letter, number: usize, count: usize| {
        if count > 1 { format!("{letter}{number}.") } else { String::new() }
    };
    let channels = voltages.polarisations.iter().zip(&slot.streams).enumerate().map(
        |(place, (samples, &stream))| {
            let stream = &recording.streams[stream];
            Channel {
                part: part('c', stream.channel, centres_hz.len())
                    + &part('p', stream.polarisation, slot.polarisations.len()),
                center_hz: centres_hz[place / slot.polarisations.len()],
                samples,
            }
        },
    );
    excerpt.as_sigmf(
        voltages.rate_hz,
        &Vec::from_iter(channels),
        (slot.band_hz, &format!("DM {:.2}", seen.dm)),
    )
}
