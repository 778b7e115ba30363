//! Which pieces the chosen part of a recording gives.

use std::ops::{Range, RangeInclusive};

use super::cover::{Cover, Timing, UNIT_SAMPLES};
use super::filter_bank::Division;
use super::spectrometer::Spectrometer;
use super::{Filterbank, Motion, Origin, Recording, Slot, Stream, Subbands, explained, unusable};
use crate::error::Result;
use crate::math::Span;
use crate::text::counted;

/// The samples of one polarisation in a scan of voltages.
const SCAN_SAMPLES: RangeInclusive<u64> = 1 << 14..=1 << 24;
/// The spectra in a scan of a filterbank.
const SCAN_SPECTRA: RangeInclusive<u64> = 16..=1 << 13;
/// The powers that a piece of a filterbank answers for: 16 spectra of a million channels.
const PIECE_POWERS: usize = 1 << 24;
/// The fine channels beyond a track's reach that its bandpass is measured from.
const SPARE_CHANNELS: usize = 64;

/// The part of a recording to use.
#[derive(Clone, Debug)]
pub struct Choices {
    /// The channels. None means all.
    pub channels: Vec<RangeInclusive<usize>>,
    /// The polarisations. None means all.
    pub polarisations: Vec<RangeInclusive<usize>>,
    /// The sky frequencies.
    pub frequencies_hz: Span,
    /// The times, from the first sample.
    pub times_s: Span,
    /// The samples in a unit, in place of the usual number: one of [`UNIT_SAMPLES`].
    pub unit_samples: Option<usize>,
}

impl Default for Choices {
    /// Everything.
    fn default() -> Self {
        Self {
            channels: Vec::new(),
            polarisations: Vec::new(),
            frequencies_hz: Span::ALL,
            times_s: Span::ALL,
            unit_samples: None,
        }
    }
}

/// The slots that cover the chosen part of a recording.
#[derive(Debug)]
pub struct Layout {
    /// By stream and then by time. There is at least one.
    pub slots: Vec<Slot>,
    /// What the user should know of the cut.
    pub warnings: Vec<String>,
}

impl Layout {
    /// Decides on the slots, or says why there can be none.
    pub fn new(recording: &Recording, choices: &Choices, cover: Cover) -> Result<Self> {
        let observation = &recording.observation;
        let layout = if observation.motion.value == Motion::DriftScan
            && observation.beam_width_degrees.origin == Origin::Assumed
        {
            Err(unusable("a drift scan needs the width of its beam: set --beam-width"))
        } else if let Some(filterbank) = &recording.filterbank {
            Self::of_powers(recording, filterbank, choices, cover)
        } else {
            Self::of_voltages(recording, choices, cover)
        };
        layout.map_err(|error| explained(error.in_file(&recording.path), &observation.warnings))
    }

    fn of_voltages(recording: &Recording, choices: &Choices, cover: Cover) -> Result<Self> {
        let rate_hz = recording.usable_rate_hz()?;
        let division = Division::of(rate_hz);
        let timing = Timing {
            row_rate_hz: rate_hz / division.decimation as f64,
            crossing_s: recording.observation.crossing_s(),
        };
        let unit_samples = choices.unit_samples.unwrap_or(timing.usual_unit_samples());
        let center_hz = recording.observation.center_frequency_hz.value;
        let band_hz = |stream: &Stream| stream.band_hz(center_hz, rate_hz);
        let is_apart = matches!(cover, Cover::WorkUnits | Cover::UnitsApart);

        let mut slots = Vec::new();
        let mut longest = 0;
        let mut too_short = 0;
        let chosen = chosen_streams(&recording.streams, choices, band_hz)?;
        for streams in by_channel(&recording.streams, chosen, is_apart) {
            let members = || streams.iter().map(|&index| &recording.streams[index]);
            let first = &recording.streams[streams[0]];
            let samples = members().map(Stream::sample_count).max().unwrap_or(0);
            let all = samples / division.decimation as u64;
            let rows = chosen_rows(choices, first.start_s, timing, all);
            let count = rows.end - rows.start;
            longest = longest.max(count);
            if count < *UNIT_SAMPLES.start() as u64 {
                too_short += usize::from(count > 0);
                continue;
            }
            let spans = match cover {
                Cover::Scans { .. } => timing.scans(count, SCAN_SAMPLES),
                _ => timing.units(count, unit_samples, cover != Cover::WorkUnits),
            };
            slots.extend(spans.into_iter().map(|span| Slot {
                channel: first.channel,
                polarisations: members().map(|stream| stream.polarisation).collect(),
                streams: streams.clone(),
                origin_s: first.start_s,
                rows: rows.start + span.start..rows.start + span.end,
                band_hz: band_hz(first),
                subbands: Subbands::Voltages {
                    center_hz: center_hz + first.offset_hz,
                    rate_hz,
                    division,
                },
            }));
        }

        let needed =
            format!("a piece needs {:.2} s", *UNIT_SAMPLES.start() as f64 / timing.row_rate_hz);
        if slots.is_empty() {
            return Err(unusable(format_args!(
                "the recording is too short: it has {:.2} s of unbroken samples{}, and {needed}",
                longest as f64 / timing.row_rate_hz,
                within_time_span(choices)
            )));
        }
        let left_out = format!("left out {}: {needed}", counted(too_short, "short stream"));
        Ok(Self { slots, warnings: Vec::from_iter((too_short > 0).then_some(left_out)) })
    }

    fn of_powers(
        recording: &Recording,
        filterbank: &Filterbank,
        choices: &Choices,
        cover: Cover,
    ) -> Result<Self> {
        let Cover::Scans { max_drift_hz_per_s } = cover else {
            return Err(unusable(
                "a filterbank holds powers, and the MultiBeam search and work units need voltages",
            ));
        };
        refuse_channels(choices)?;
        let Filterbank { row_s, channels, channel_hz, .. } = *filterbank;
        let band_hz = filterbank.band_hz();
        check_frequency_span(band_hz, choices)?;
        let timing =
            Timing { row_rate_hz: row_s.recip(), crossing_s: recording.observation.crossing_s() };
        let rows = chosen_rows(choices, 0.0, timing, filterbank.rows as u64);
        let count = rows.end - rows.start;
        if count < 2 || channels < SPARE_CHANNELS {
            return Err(unusable(format_args!(
                "it has {} of {}{}, and the track search needs 2 of {SPARE_CHANNELS}",
                counted(count as usize, "row"),
                counted(channels, "channel"),
                within_time_span(choices)
            )));
        }

        let (spectrometer, warnings) = Spectrometer::measure(filterbank)?;
        let slot = |span: Range<u64>| {
            let spectra = (span.end - span.start) as usize;
            let step = 1 << (PIECE_POWERS / spectra).ilog2();
            let reach = 0.5 * max_drift_hz_per_s * spectra as f64 * row_s / channel_hz;
            let overlap = (reach.ceil() as usize).saturating_add(SPARE_CHANNELS).min(step / 2);
            Slot {
                channel: 0,
                polarisations: vec![0],
                streams: Vec::new(),
                origin_s: 0.0,
                rows: rows.start + span.start..rows.start + span.end,
                band_hz,
                subbands: Subbands::Powers {
                    row_s,
                    channel_hz,
                    channels,
                    step,
                    overlap,
                    spectrometer,
                },
            }
        };
        let slots = timing.scans(count, SCAN_SPECTRA).into_iter().map(slot).collect();
        Ok(Self { slots, warnings })
    }
}

/// The rows within `--time-span`, of `all` that start at `origin_s`.
fn chosen_rows(choices: &Choices, origin_s: f64, timing: Timing, all: u64) -> Range<u64> {
    let row_at = |time_s: f64| (((time_s - origin_s) * timing.row_rate_hz) as u64).min(all);
    row_at(choices.times_s.low)..row_at(choices.times_s.high)
}

fn within_time_span(choices: &Choices) -> &'static str {
    if choices.times_s == Span::ALL { "" } else { " within --time-span" }
}

/// The indices of the streams that hold any of the chosen part.
pub(super) fn chosen_streams(
    streams: &[Stream],
    choices: &Choices,
    band_hz: impl Fn(&Stream) -> Span,
) -> Result<Vec<usize>> {
    let mut chosen = Vec::from_iter(0..streams.len());
    let mut narrow = |flag, ranges: &[RangeInclusive<usize>], number: fn(&Stream) -> usize| {
        let last = streams.iter().map(number).max().unwrap_or(0);
        if let Some(beyond) = ranges.iter().map(|range| *range.end()).find(|&end| end > last) {
            let cause = format!("--{flag} names {beyond}, but they run from 0 to {last}");
            return Err(unusable(cause));
        }
        let is_named = |stream| ranges.iter().any(|range| range.contains(&number(stream)));
        chosen.retain(|&index| ranges.is_empty() || is_named(&streams[index]));
        Ok(())
    };
    narrow("channels", &choices.channels, |stream| stream.channel)?;
    narrow("polarisations", &choices.polarisations, |stream| stream.polarisation)?;

    let whole_hz = chosen.iter().map(|&index| band_hz(&streams[index])).reduce(Span::join);
    chosen.retain(|&index| band_hz(&streams[index]).within(choices.frequencies_hz).width() > 0.0);
    match whole_hz {
        Some(whole_hz) if chosen.is_empty() => Err(misses(whole_hz)),
        _ => Ok(chosen),
    }
}

pub(super) fn refuse_channels(choices: &Choices) -> Result<()> {
    if !(choices.channels.is_empty() && choices.polarisations.is_empty()) {
        return Err(unusable(
            "--channels and --polarisations are for voltages: choose a part of a filterbank \
                 with --frequency-span",
        ));
    }
    Ok(())
}

pub(super) fn check_frequency_span(band_hz: Span, choices: &Choices) -> Result<()> {
    if band_hz.within(choices.frequencies_hz).width() > 0.0 { Ok(()) } else { Err(misses(band_hz)) }
}

fn misses(Span { low, high }: Span) -> crate::error::Error {
    unusable(format_args!(
        "--frequency-span misses the band, which runs from {low:.0} to {high:.0} Hz"
    ))
}

/// Gathers the polarisations of each channel and stretch of time, unless each is to stand apart.
fn by_channel(streams: &[Stream], mut chosen: Vec<usize>, is_apart: bool) -> Vec<Vec<usize>> {
    let place = |&index: &usize| (streams[index].channel, streams[index].start_s.to_bits());
    if !is_apart {
        chosen.sort_by_key(place);
    }
    chosen.chunk_by(|a, b| !is_apart && place(a) == place(b)).map(Vec::from).collect()
}
