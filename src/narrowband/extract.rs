//! Cutting out the data around a narrowband candidate, for other programs to open.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::error::{ErrorKind, Result};
use crate::math::Span;
use crate::recording::{Choices, Cover, Cutter, Data, Layout, Recording, Rectangle, Slot};
use crate::survey::excerpt::{Channel, Excerpt, fields_of};

/// A filterbank is cut to this many channels on each side of a candidate's path.
const SPARE_CHANNELS: f64 = 256.0;

/// Where a candidate was seen, in the fields of `candidates.json`.
#[derive(Deserialize)]
struct Sighting {
    rank: usize,
    recording: String,
    time_s: f64,
    detection_frequency_hz: f64,
    drift_hz_per_s: f64,
}

/// Writes the piece of the track search that holds each candidate: see [`crate::survey::Science::extract`].
pub fn write(
    recording: &Recording,
    origin_s: f64,
    wanted: &[(Value, PathBuf)],
    scratch: &Path,
) -> Result<Vec<Vec<PathBuf>>> {
    let read = wanted.iter().map(|(candidate, name)| Ok((fields_of(candidate)?, name)));
    let wanted: Vec<(Sighting, &PathBuf)> = read.collect::<Result<_>>()?;
    let fastest = wanted.iter().map(|(seen, _)| seen.drift_hz_per_s.abs()).fold(0.0, f64::max);
    let cover = Cover::Scans { max_drift_hz_per_s: 2.0 * fastest };
    let slots = Layout::new(recording, &Choices::default(), cover)?.slots;
    let places = wanted
        .iter()
        .map(|(seen, _)| locate(&slots, seen.detection_frequency_hz, seen.time_s - origin_s));
    let places: Vec<_> = places.collect::<Option<_>>().ok_or_else(|| {
        ErrorKind::Input
            .because("the candidate lies outside it: is it the one that was searched?")
            .in_file(&recording.path)
    })?;

    let mut written = vec![Vec::new(); wanted.len()];
    let mut cutter = Cutter::new(recording, scratch);
    for (index, slot) in slots.iter().enumerate() {
        let ours = || (0..wanted.len()).filter(|&n| places[n].0 == index);
        let mut subbands = Vec::from_iter(ours().map(|n| places[n].1));
        subbands.sort_unstable();
        subbands.dedup();
        if !subbands.is_empty() {
            cutter.filter(slot, &subbands)?;
        }
        for n in ours() {
            let (seen, name) = &wanted[n];
            let subband = places[n].1;
            let rectangle =
                Rectangle { times_s: slot.times_s().shifted(origin_s), ..slot.rectangle(subband) };
            let excerpt = Excerpt {
                observation: &recording.observation,
                rank: seen.rank,
                recording: &seen.recording,
                start_s: rectangle.times_s.low,
                name,
            };
            written[n] =
                write_piece(&excerpt, seen, slot, rectangle, cutter.order(slot, subband).data()?)?;
        }
    }
    Ok(written)
}

fn write_piece(
    excerpt: &Excerpt,
    seen: &Sighting,
    slot: &Slot,
    rectangle: Rectangle,
    data: Data,
) -> Result<Vec<PathBuf>> {
    let at =
        |time_s: f64| seen.detection_frequency_hz + seen.drift_hz_per_s * (time_s - seen.time_s);
    let path_hz = Span::between(at(rectangle.times_s.low), at(rectangle.times_s.high));
    match data {
        Data::Voltages(voltages) => {
            let numbered = voltages.polarisations.iter().zip(&slot.polarisations);
            let channels = numbered.map(|(samples, number)| Channel {
                part: if slot.polarisations.len() > 1 {
                    format!("p{number}.")
                } else {
                    String::new()
                },
                center_hz: rectangle.middle_hz,
                samples,
            });
            let label = format!("{:+.4} Hz/s", seen.drift_hz_per_s);
            excerpt.as_sigmf(
                voltages.rate_hz,
                &Vec::from_iter(channels),
                (path_hz.widened(10.0), &label),
            )
        }
        Data::Channels(_) => unreachable!("only the search for pulses takes a whole band"),
        Data::Powers(powers) => {
            let lowest_hz = rectangle.middle_hz - 0.5 * rectangle.width_hz;
            let Span { low, high } = path_hz.widened(SPARE_CHANNELS * powers.channel_hz);
            let [first, end] = [low, high]
                .map(|hz| (((hz - lowest_hz) / powers.channel_hz) as usize).min(powers.channels));
            Ok(vec![excerpt.as_filterbank(lowest_hz, first..end, [Ok(powers)].into_iter())?])
        }
    }
}

/// The slot whose middle is nearest a time, among those that hold a frequency, and its sub-band.
fn locate(slots: &[Slot], frequency_hz: f64, time_s: f64) -> Option<(usize, isize)> {
    let holding = slots
        .iter()
        .enumerate()
        .filter(|(_, slot)| slot.times_s().widened(1.0).holds(Span::around(time_s, 0.0)));
    let holding = holding.filter_map(|(index, slot)| {
        let subband = slot.subbands_in(Span::around(frequency_hz, 1e-3)).next()?;
        Some(((slot.times_s().middle() - time_s).abs(), (index, subband)))
    });
    holding.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, place)| place)
}
