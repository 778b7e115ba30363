//! One channel and polarisation of a recording, read at any place, whatever its format.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::encoding::{Encoding, Lane};
use super::medium::{Medium, Reader};
use crate::error::Result;
use crate::math::{self, Complex32, Span};
use crate::text::printable;

/// The most bytes read at once, which bounds memory when many lanes are interleaved.
const MOST_BYTES: u64 = 1 << 18;
/// A larger float is no voltage, and sums of it would overflow.
const LARGEST_VALUE: f32 = 1e30;
/// A float that is so many times as large as the few to each side of it is damaged, as by a flipped bit of its
/// exponent. A receiver's filter would have spread a real spark over its neighbours.
const SPIKE_RISE: f32 = 1e4;
const SPIKE_NEIGHBOURS: usize = 4;
/// Noise never repeats a sample so often. The receiver has stuck.
const STUCK_SAMPLES: usize = 256;

/// Bytes that hold consecutive samples of some streams.
#[derive(Clone, Debug)]
pub struct Extent {
    pub medium: Medium,
    pub offset: u64,
    /// The bytes that are there: too few for `samples`, if the file is cut off.
    pub bytes: u64,
    /// The index of its first sample.
    pub first: u64,
    pub samples: u64,
}

/// Evenly spaced samples of one band.
#[derive(Clone, Debug)]
pub struct Stream {
    /// The channel's place in the file.
    pub channel: usize,
    /// The polarisation's place in the file.
    pub polarisation: usize,
    /// The middle of the band, from the middle of the recording's.
    pub offset_hz: f64,
    /// The time of the first sample, from the recording's first.
    pub start_s: f64,
    /// Whether a higher frequency turns the samples clockwise, as in a work unit.
    pub mirrored: bool,
    pub(super) encoding: Encoding,
    pub(super) lane: Lane,
    /// In order. Where two overlap, the earlier is used.
    extents: Arc<[Extent]>,
    /// Whether the user has heard that some samples are not voltages.
    are_faults_told: Arc<AtomicBool>,
}

impl Stream {
    /// The only stream of a recording, or a pattern for several.
    pub(super) fn new(encoding: Encoding, lane: Lane, extents: Arc<[Extent]>) -> Self {
        Self {
            channel: 0,
            polarisation: 0,
            offset_hz: 0.0,
            start_s: 0.0,
            mirrored: false,
            encoding,
            lane,
            extents,
            are_faults_told: Arc::default(),
        }
    }

    pub(super) fn extents(&self) -> &[Extent] {
        &self.extents
    }

    /// Keeps `read` from warning of what the recording's warnings already say.
    pub(super) fn mark_faults_as_told(&self) {
        self.are_faults_told.store(true, Ordering::Relaxed);
    }

    /// Whether its samples are stored with no sign, so that their zero is only roughly known.
    pub fn is_unsigned(&self) -> bool {
        self.encoding.is_unsigned()
    }

    /// The number of samples, lost ones included.
    pub fn sample_count(&self) -> u64 {
        let last = self.extents.iter().rfind(|extent| self.held_in(extent) > 0);
        last.map_or(0, |extent| extent.first + self.held_in(extent))
    }

    /// The sky frequencies that it holds, in a recording with this centre and rate.
    pub(super) fn band_hz(&self, center_hz: f64, rate_hz: f64) -> Span {
        let middle = center_hz + self.offset_hz;
        let whole = Span::around(middle, 0.5 * rate_hz);
        match (self.lane.complex, self.mirrored) {
            (true, _) => whole,
            (false, false) => Span { low: middle, ..whole },
            (false, true) => Span { high: middle, ..whole },
        }
    }

    fn held_in(&self, extent: &Extent) -> u64 {
        let numbers = extent.bytes * 8 / self.encoding.bits();
        let after_first = numbers.checked_sub(self.lane.first + self.lane.width());
        after_first.map_or(0, |numbers| numbers / self.lane.stride + 1).min(extent.samples)
    }

    /// The stored values from sample `first` on. Those that are lost or beyond the ends are zero,
    /// and so are NaNs, damaged floats and what a receiver gave while it was stuck.
    pub fn read(&self, first: i64, samples: &mut [Complex32]) -> Result<()> {
        let mut filled = 0;
        let (mut next, end) = (first.max(0) as u64, (first + samples.len() as i64).max(0) as u64);
        let passed = self.extents.partition_point(|extent| extent.first + extent.samples <= next);
        let wanted = self.extents[passed..].partition_point(|extent| extent.first < end);
        let most = (MOST_BYTES * 8 / (self.lane.stride * self.encoding.bits())).max(1);
        let mut bytes = Vec::new();
        for extents in
            self.extents[passed..][..wanted].chunk_by(|a, b| a.medium.is_same_as(&b.medium))
        {
            let reader = extents[0].medium.open()?;
            for extent in extents {
                next = next.max(extent.first);
                let last = end.min(extent.first + self.held_in(extent));
                while next < last {
                    let count = most.min(last - next);
                    let start = (next as i64 - first) as usize;
                    samples[filled..start].fill(Complex32::ZERO);
                    filled = start + count as usize;
                    let piece = &mut samples[start..filled];
                    self.read_piece(&reader, extent, next, &mut bytes, piece)?;
                    next += count;
                }
            }
        }
        samples[filled..].fill(Complex32::ZERO);
        silence_stuck_runs(samples);
        Ok(())
    }

    fn read_piece(
        &self,
        reader: &Reader,
        extent: &Extent,
        first: u64,
        bytes: &mut Vec<u8>,
        samples: &mut [Complex32],
    ) -> Result<()> {
        let (bits, lane) = (self.encoding.bits(), self.lane);
        let from_bit = (lane.first + (first - extent.first) * lane.stride) * bits;
        let span_bits = ((samples.len() as u64 - 1) * lane.stride + lane.width()) * bits;
        bytes.resize((from_bit % 8 + span_bits).div_ceil(8) as usize, 0);
        reader.read_at(extent.offset + from_bit / 8, bytes)?;
        self.encoding.decode(bytes, Lane { first: from_bit % 8 / bits, ..lane }, samples);

        if self.encoding.is_float() {
            let invalid = (0..samples.len()).filter(|&index| !is_voltage(&samples[index]));
            self.replace(&Vec::from_iter(invalid), "is NaN or infinite", extent, first, samples);
            self.replace(&spikes(samples), "is too large to be real", extent, first, samples);
        }
        Ok(())
    }

    /// Turns the damaged ones among some samples, from sample `first` on, into zeros.
    fn replace(
        &self,
        damaged: &[usize],
        fault: &str,
        extent: &Extent,
        first: u64,
        samples: &mut [Complex32],
    ) {
        damaged.iter().for_each(|&index| samples[index] = Complex32::ZERO);
        if let Some(&index) = damaged.first()
            && !self.are_faults_told.swap(true, Ordering::Relaxed)
        {
            tracing::warn!(
                "warning: {}: sample {} {fault}: it is replaced, like any others",
                printable(&extent.medium.to_string()),
                first + index as u64
            );
        }
    }
}

/// The places of the samples that are [`SPIKE_RISE`] times as large as all their neighbours. Beside
/// nothing but zeros, a sample's size cannot be judged.
fn spikes(samples: &[Complex32]) -> Vec<usize> {
    let is_spike = |&index: &usize| {
        let before = &samples[index.saturating_sub(SPIKE_NEIGHBOURS)..index];
        let after = &samples[index + 1..samples.len().min(index + 1 + SPIKE_NEIGHBOURS)];
        let level = math::peak(before).max(math::peak(after));
        level > 0.0 && samples[index].l1_norm() > SPIKE_RISE * level
    };
    // A spike is one side of a step, and steps are rare.
    let sizes = || samples.iter().map(Complex32::l1_norm);
    let is_step = |&(_, (a, b)): &(usize, (f32, f32))| a.max(b) > SPIKE_RISE * a.min(b);
    let steps = sizes().zip(sizes().skip(1)).enumerate().filter(is_step);
    let judged = steps.filter(|_| samples.len() > SPIKE_NEIGHBOURS);
    judged.map(|(index, (a, b))| index + usize::from(b > a)).filter(is_spike).collect()
}

/// False for NaN too.
pub(super) fn is_voltage(sample: &Complex32) -> bool {
    sample.l1_norm() < LARGEST_VALUE
}

/// Turns each long run of one value into zeros, which are treated as lost samples.
fn silence_stuck_runs(samples: &mut [Complex32]) {
    // Any such run holds a whole block, and most blocks are ruled out by their second sample.
    let is_stuck =
        |block: &[Complex32]| block.iter().all(|z| *z == block[0] && *z != Complex32::ZERO);
    if samples.chunks_exact(STUCK_SAMPLES / 2).any(is_stuck) {
        let runs = samples.chunk_by_mut(|a, b| a == b).filter(|run| run.len() >= STUCK_SAMPLES);
        runs.for_each(|run| run.fill(Complex32::ZERO));
    }
}
