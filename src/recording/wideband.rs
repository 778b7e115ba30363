//! Slots that hold the whole chosen band at the recording's own resolution in time.

use std::ops::Range;

use rayon::prelude::*;

use super::channels::Channels;
use super::layout::{check_frequency_span, chosen_streams, refuse_channels};
use super::{Choices, Data, Filterbank, Recording, Slot, Stream, Subbands, Voltages, unusable};
use crate::compute::fft::{Floats, Planar};
use crate::compute::pages;
use crate::compute::simd::Tier;
use crate::error::Result;
use crate::math::{Complex32, Span};

/// The samples that one thread reads at a time.
const CHUNK: usize = 1 << 16;

/// The chosen band through one unbroken stretch of time.
pub struct Stretch {
    /// Its rows are all that were recorded.
    pub slot: Slot,
    /// The rows within the chosen times.
    pub chosen: Range<u64>,
    /// For voltages, the middle of each channel, from the highest down.
    pub centres_hz: Vec<f64>,
}

impl Stretch {
    /// Those that have any chosen time, from the first. There is at least one.
    pub fn all_of(recording: &Recording, choices: &Choices) -> Result<Vec<Self>> {
        let mut stretches = match &recording.filterbank {
            Some(filterbank) => vec![Self::of_powers(filterbank, choices)?],
            None => Self::of_voltages(recording, choices)?,
        };
        stretches.retain(|stretch| !stretch.chosen.is_empty());
        if stretches.is_empty() {
            return Err(unusable("--time-span holds no sample of it"));
        }
        Ok(stretches)
    }

    fn new(slot: Slot, centres_hz: Vec<f64>, choices: &Choices) -> Self {
        let row_at = |time_s: f64| {
            (((time_s - slot.origin_s) * slot.row_rate_hz()) as u64).min(slot.rows.end)
        };
        Self { chosen: row_at(choices.times_s.low)..row_at(choices.times_s.high), slot, centres_hz }
    }

    fn of_powers(filterbank: &Filterbank, choices: &Choices) -> Result<Self> {
        refuse_channels(choices)?;
        let Filterbank { row_s, channel_hz, .. } = *filterbank;
        let whole_hz = filterbank.band_hz();
        check_frequency_span(whole_hz, choices)?;
        let place = |hz: f64| (hz - whole_hz.low) / channel_hz;
        let first_channel = place(choices.frequencies_hz.low) as usize;
        let end = (place(choices.frequencies_hz.high).ceil() as usize).min(filterbank.channels);
        let edge_hz = |channel: usize| whole_hz.low + channel as f64 * channel_hz;
        let slot = Slot {
            channel: first_channel,
            polarisations: vec![0],
            streams: Vec::new(),
            origin_s: 0.0,
            rows: 0..filterbank.rows as u64,
            band_hz: Span { low: edge_hz(first_channel), high: edge_hz(end) },
            subbands: Subbands::Whole { row_s, channel_hz, channels: end - first_channel },
        };
        Ok(Self::new(slot, Vec::new(), choices))
    }

    fn of_voltages(recording: &Recording, choices: &Choices) -> Result<Vec<Self>> {
        let rate_hz = recording.usable_rate_hz()?;
        let center_hz = recording.observation.center_frequency_hz.value;
        let stream = |index: &usize| &recording.streams[*index];
        let band_hz = |stream: &Stream| stream.band_hz(center_hz, rate_hz);
        let middle_hz = |index: &usize| band_hz(stream(index)).middle();
        let mut chosen = chosen_streams(&recording.streams, choices, band_hz)?;
        chosen.sort_by(|a, b| {
            stream(a)
                .start_s
                .total_cmp(&stream(b).start_s)
                .then(middle_hz(b).total_cmp(&middle_hz(a)))
        });

        let stretch = |streams: &[usize]| {
            // Inputs that share a band are added as polarisations are.
            let channels = Vec::from_iter(streams.chunk_by(|a, b| middle_hz(a) == middle_hz(b)));
            if channels.iter().any(|channel| channel.len() != channels[0].len()) {
                return Err(unusable(
                    "its channels differ in their polarisations: choose some with --channels",
                ));
            }
            let first = stream(&streams[0]);
            let per_row = if first.lane.complex { 1 } else { 2 };
            let channel_hz = rate_hz / per_row as f64;
            let slot = Slot {
                channel: first.channel,
                polarisations: channels[0].iter().map(|index| stream(index).polarisation).collect(),
                streams: streams.to_vec(),
                origin_s: first.start_s,
                rows: 0..streams
                    .iter()
                    .map(|index| stream(index).sample_count())
                    .max()
                    .unwrap_or(0)
                    / per_row,
                band_hz: band_hz(first).join(band_hz(stream(&streams[streams.len() - 1]))),
                subbands: Subbands::Whole {
                    row_s: channel_hz.recip(),
                    channel_hz,
                    channels: channels.len(),
                },
            };
            Ok(Self::new(
                slot,
                channels.iter().map(|channel| middle_hz(&channel[0])).collect(),
                choices,
            ))
        };
        chosen.chunk_by(|a, b| stream(a).start_s == stream(b).start_s).map(stretch).collect()
    }
}

impl Recording {
    /// The memory that a piece saves because its powers stay bytes, and do not become floats.
    pub fn bytes_spared(&self, slot: &Slot) -> usize {
        let has_bytes = self.filterbank.as_ref().is_some_and(Filterbank::has_bytes);
        let is_whole = matches!(slot.subbands, Subbands::Whole { .. });
        if has_bytes && is_whole { (size_of::<f32>() - 1) * slot.piece_len() } else { 0 }
    }
}

/// The values of a slot with so many channels, as they were recorded. Voltages have the slot's
/// streams in the place of their polarisations.
pub(super) fn read(recording: &Recording, slot: &Slot, channels: usize) -> Result<Data> {
    if let Some(filterbank) = &recording.filterbank {
        let (first, len) = (slot.rows.start as usize, slot.row_count());
        let rows = |some: Range<usize>| first + some.start..first + some.end;
        let chosen = || slot.channel..slot.channel + channels;
        let turned = match filterbank.has_bytes() {
            true => Channels::of_bytes(channels, len, filterbank.descending, |some| {
                filterbank.read_bytes(rows(some), chosen())
            }),
            false => Channels::of_floats(channels, len, |some| {
                Ok(filterbank.read_with_gaps(rows(some), chosen())?.values)
            }),
        };
        return turned.map(Data::Channels);
    }
    let tier = Tier::chosen()?;
    let samples_of = |&index: &usize| {
        let stream = &recording.streams[index];
        let mut samples = pages::zeros(slot.row_count());
        let hop = if stream.lane.complex { CHUNK } else { REAL_HOP };
        samples.par_chunks_mut(hop).enumerate().try_for_each(|(chunk, samples)| {
            let first = slot.rows.start as i64 + (chunk * hop) as i64;
            if stream.lane.complex {
                stream.read(first, samples)?
            } else {
                read_real(stream, first, samples, tier)?
            }
            if !stream.mirrored {
                samples.iter_mut().for_each(|sample| *sample = sample.conj());
            }
            Result::Ok(())
        })?;
        Ok(samples)
    };
    let polarisations = slot.streams.par_iter().map(samples_of).collect::<Result<_>>()?;
    Ok(Data::Voltages(Voltages { rate_hz: slot.row_rate_hz(), polarisations }))
}

/// The complex samples that one transform makes of real ones, and those that are kept of them.
const REAL_BLOCK: usize = 1 << 13;
const REAL_HOP: usize = REAL_BLOCK - 512;

/// The positive frequencies of a real stream, about their middle and at half its rate.
fn read_real(stream: &Stream, first: i64, samples: &mut [Complex32], tier: Tier) -> Result<()> {
    const LEN: usize = 2 * REAL_BLOCK;
    const MARGIN: usize = (REAL_BLOCK - REAL_HOP) / 2;
    let mut real = vec![Complex32::ZERO; LEN];
    stream.read(2 * (first - MARGIN as i64), &mut real)?;
    let [mut planar, mut spectrum] = [(); 2].map(|()| Floats::zeros(2 * LEN));
    planar.iter_mut().zip(&real).for_each(|(part, sample)| *part = sample.re);
    Planar::new(LEN, tier).forward(&planar, &mut spectrum);

    let [mut half, mut factors, mut complex] = [(); 3].map(|()| Floats::zeros(2 * REAL_BLOCK));
    for (half, spectrum) in half.chunks_mut(REAL_BLOCK).zip(spectrum.chunks(LEN)) {
        half.copy_from_slice(&spectrum[..REAL_BLOCK]);
        half.rotate_left(REAL_BLOCK / 2);
    }
    factors[..REAL_BLOCK].fill(1.0 / LEN as f32);
    Planar::new(REAL_BLOCK, tier).inverse(&half, &factors, &mut complex);
    for (n, sample) in (MARGIN..).zip(samples) {
        // What was lost stays zero, so that it is known for that.
        let is_lost = real[2 * n - 8..2 * n + 8].iter().all(|&sample| sample == Complex32::ZERO);
        *sample = if is_lost {
            Complex32::ZERO
        } else {
            Complex32::new(complex[n], complex[REAL_BLOCK + n])
        };
    }
    Ok(())
}
