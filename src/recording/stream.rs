//! One channel and polarisation of a recording, read at any place, whatever its format.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use super::encoding::{Encoding, Lane};
use super::{unreadable, unusable};
use crate::error::Result;
use crate::math::Complex32;
use crate::math::Span;

/// The most bytes read at once, which bounds memory when many lanes are interleaved.
const MOST_BYTES: u64 = 1 << 18;
/// A larger float is no voltage, and sums of it would overflow.
const LARGEST_VALUE: f32 = 1e30;

/// Bytes of a file that hold consecutive samples of some streams.
#[derive(Clone, Debug)]
pub struct Extent {
    pub file: Arc<Path>,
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
}

impl Stream {
    /// The only stream of a recording, or a pattern for several.
    pub(super) fn new(encoding: Encoding, lane: Lane, extents: Arc<[Extent]>) -> Self {
        let (channel, polarisation, offset_hz, start_s, mirrored) = (0, 0, 0.0, 0.0, false);
        Self { channel, polarisation, offset_hz, start_s, mirrored, encoding, lane, extents }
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

    /// The stored values from sample `first` on. Those that are lost or beyond the ends are zero.
    pub fn read(&self, first: i64, samples: &mut [Complex32]) -> Result<()> {
        samples.fill(Complex32::ZERO);
        let (mut next, end) = (first.max(0) as u64, (first + samples.len() as i64).max(0) as u64);
        let passed = self.extents.partition_point(|extent| extent.first + extent.samples <= next);
        let wanted = self.extents[passed..].partition_point(|extent| extent.first < end);
        let most = (MOST_BYTES * 8 / (self.lane.stride * self.encoding.bits())).max(1);
        let mut bytes = Vec::new();
        for extents in self.extents[passed..][..wanted].chunk_by(|a, b| a.file == b.file) {
            let mut file = File::open(&extents[0].file).map_err(unreadable)?;
            for extent in extents {
                next = next.max(extent.first);
                let last = end.min(extent.first + self.held_in(extent));
                while next < last {
                    let count = most.min(last - next);
                    let piece = &mut samples[(next as i64 - first) as usize..][..count as usize];
                    self.read_piece(&mut file, extent, next, &mut bytes, piece)?;
                    next += count;
                }
            }
        }
        Ok(())
    }

    fn read_piece(
        &self,
        file: &mut File,
        extent: &Extent,
        first: u64,
        bytes: &mut Vec<u8>,
        samples: &mut [Complex32],
    ) -> Result<()> {
        let (bits, lane) = (self.encoding.bits(), self.lane);
        let from_bit = (lane.first + (first - extent.first) * lane.stride) * bits;
        let span_bits = ((samples.len() as u64 - 1) * lane.stride + lane.width()) * bits;
        bytes.resize((from_bit % 8 + span_bits).div_ceil(8) as usize, 0);
        file.seek(SeekFrom::Start(extent.offset + from_bit / 8))
            .and_then(|_| file.read_exact(bytes))
            .map_err(unreadable)?;
        self.encoding.decode(bytes, Lane { first: from_bit % 8 / bits, ..lane }, samples);

        let is_voltage = |sample: &Complex32| sample.l1_norm() < LARGEST_VALUE;
        if bits >= 32
            && let Some(index) = samples.iter().position(|sample| !is_voltage(sample))
        {
            return Err(unusable(format_args!(
                "sample {} is {:e}, which is no voltage: the file is damaged, or its samples are \
                 not floats (see --format)",
                first + index as u64,
                samples[index]
            )));
        }
        Ok(())
    }
}
